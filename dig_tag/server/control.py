"""Changes to the server's state, which one command at a time may make."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from dig_tag.server.admin import ensure_password
from dig_tag.server.config import is_config_current
from dig_tag.server.distribution import find_java, install_distribution
from dig_tag.server.layout import HomeLayout, Ports
from dig_tag.server.ports import DEFAULT_PORTS
from dig_tag.server.process import (
    find_server_process,
    is_server_stopping,
    launch_server,
    stop_server,
    wait_until_started,
)
from dig_tag.server.upgrade import prepare_store_upgrade, reject_newer_store
from dig_tag.settings import Address


@contextmanager
def lock_home(layout: HomeLayout) -> Iterator[None]:
    layout.create_directories()
    with filelock.FileLock(layout.control_lock, mode=0o600):
        clean_up_restore(layout)
        yield


def ensure_server_running(layout: HomeLayout, preferred_ports: Ports | None = None) -> Address:
    """Start the server unless this Neo4j version is running. The caller holds `lock_home`."""
    process = find_server_process(layout)
    if (
        process
        and layout.read_address()
        and is_config_current(layout)
        and not is_server_stopping(layout)
    ):
        wait_until_started(layout, process)  # The command that launched it may have been killed.
    else:
        # A server of another version is left running if one of these three steps fails.
        reject_newer_store(layout)
        find_java()
        distribution = install_distribution()
        stop_server(layout)
        prepare_store_upgrade(layout)
        ensure_password(layout, distribution)
        launch_server(layout, distribution, preferred_ports or layout.read_ports() or DEFAULT_PORTS)
    address = layout.read_address()
    assert address
    return address


def clean_up_restore(layout: HomeLayout) -> None:
    """Leave exactly one complete store, at whichever step a restore ended."""
    if layout.replaced_data_directory.exists():
        if layout.data_directory.exists():
            shutil.rmtree(layout.replaced_data_directory)
        else:
            layout.replaced_data_directory.rename(layout.data_directory)
    if layout.staging_home.exists():
        stop_server(HomeLayout(layout.staging_home))
        shutil.rmtree(layout.staging_home)
