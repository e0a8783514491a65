"""Backup and restore. Community Edition supports both only while the server is stopped."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

lazy import httpx

from dig_tag.cypher import load_statement
from dig_tag.errors import BadInput, Conflict, NotFound, Unavailable
from dig_tag.files import open_atomic
from dig_tag.server.admin import AdminToolError, dump_database, load_database
from dig_tag.server.control import clean_up_restore, ensure_server_running, lock_home
from dig_tag.server.distribution import find_java, install_distribution
from dig_tag.server.dump_format import write_store_dump
from dig_tag.server.jars import get_neo4j_version
from dig_tag.server.layout import DATABASE, HOST, HomeLayout
from dig_tag.server.ports import EPHEMERAL_PORTS
from dig_tag.server.process import find_server_process, stop_server
from dig_tag.server.upgrade import (
    read_store_version,
    record_store_version,
    wait_until_store_unlocked,
)

QUERY_TIMEOUT_SECONDS = 60


def back_up_store(layout: HomeLayout, path: Path, force: bool) -> None:
    if not layout.is_initialized():
        raise NotFound(f"There is no store in {layout.home} to back up. Check DIG_TAG_HOME.")
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not a regular file. Name a file for the backup.")
    if path.exists() and not force:
        raise Conflict(f"{path} exists. Choose another name, or replace it with --force.")
    with lock_home(layout):
        if read_store_version(layout) in (None, get_neo4j_version()):
            _back_up_current_store(layout, path)
        else:
            with _pause_server(layout):
                wait_until_store_unlocked(layout)
                _write_backup_file(path, partial(write_store_dump, layout))


def restore_store(layout: HomeLayout, path: Path, force: bool) -> None:
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Name a backup file.") from None
    with file, lock_home(layout):
        if not force:
            _require_empty_store(layout)
        try:
            staging = _stage_backup(layout, file)
            if not force and find_server_process(layout):
                _require_empty_store(layout)  # A client may have written during the staging.
            with _pause_server(layout):
                if layout.data_directory.exists():
                    layout.data_directory.rename(layout.replaced_data_directory)
                staging.password_file.replace(layout.password_file)
                staging.data_directory.rename(layout.data_directory)
                record_store_version(layout)
        finally:
            clean_up_restore(layout)


@contextmanager
def _pause_server(layout: HomeLayout) -> Iterator[None]:
    was_running = stop_server(layout)
    try:
        yield
    finally:
        clean_up_restore(layout)
        if was_running:
            ensure_server_running(layout)


def _back_up_current_store(layout: HomeLayout, path: Path) -> None:
    write_dump = partial(dump_database, layout, install_distribution())
    with _pause_server(layout):
        try:
            _write_backup_file(path, write_dump)
        except AdminToolError:
            # The admin tool refuses a killed server's store until a start has recovered it.
            ensure_server_running(layout)
            stop_server(layout)
            _write_backup_file(path, write_dump)


def _write_backup_file(path: Path, write_dump: Callable[[IO[bytes]], None]) -> None:
    try:
        with open_atomic(path.resolve()) as file:
            write_dump(file)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def _stage_backup(layout: HomeLayout, file: IO[bytes]) -> HomeLayout:
    """Load the backup in `file` into a temporary home, and check that Neo4j can open it."""
    find_java()  # A missing Java must not be reported as an invalid backup.
    staging, distribution = HomeLayout(layout.staging_home), install_distribution()
    staging.create_directories()
    if layout.password_file.exists():
        shutil.copy(layout.password_file, staging.password_file)  # Running clients stay authorized.
    record_store_version(staging)  # `file` is already the backup of an older store.
    try:
        load_database(staging, distribution, file)
        ensure_server_running(staging, EPHEMERAL_PORTS)
    except Unavailable as error:
        cause = str(error).splitlines()[0]
        raise BadInput(
            f"Cannot restore {file.name}. {cause}\nThe store is unchanged. "
            "Use a complete file written by `dig-tag db backup`."
        ) from None
    stop_server(staging)
    return staging


def _require_empty_store(layout: HomeLayout) -> None:
    if layout.database_directory.exists() and _has_data(layout):
        raise Conflict(
            f"The store in {layout.home} holds data that a restore would replace. Restore into "
            "a new DIG_TAG_HOME, or replace the data with --force."
        )


def _has_data(layout: HomeLayout) -> bool:
    """Query over HTTP, because only the `store` package may use the Bolt driver."""
    was_running = find_server_process(layout)
    address, ports = ensure_server_running(layout), layout.read_ports()
    assert ports
    try:
        response = httpx.post(
            f"http://{HOST}:{ports.http}/db/{DATABASE}/query/v2",
            json={"statement": load_statement("read/has_data")},
            auth=(address.username, address.password),
            timeout=QUERY_TIMEOUT_SECONDS,
            trust_env=False,
        )
        return bool(response.raise_for_status().json()["data"]["values"][0][0])
    except httpx.HTTPError as error:
        raise Unavailable(
            f"Cannot determine whether the store holds data: {str(error).splitlines()[0]}. "
            "To replace it anyway, use --force."
        ) from error
    finally:
        if not was_running:
            stop_server(layout)
