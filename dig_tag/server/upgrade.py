"""The backup that precedes a store's upgrade.

Neo4j upgrades an older store irreversibly when it opens it. The steps are: stop the old server,
write the backup, record the new version, launch the new server. Each can be repeated after a kill.
"""

import os
import re
import sys
import time

from dig_tag.errors import Unavailable
from dig_tag.files import open_atomic, write_text_atomically
from dig_tag.server.dump_format import write_store_dump
from dig_tag.server.jars import get_neo4j_version
from dig_tag.server.layout import HomeLayout, read_optional_text

UNRECORDED_VERSION = "5.26"  # dig-tag 0.1.0 ran this version, and wrote no version file.
STORE_LOCK_TIMEOUT_SECONDS = 5
_SUCCESSFUL_START = re.compile(r"=+ Neo4j ([\d.]+) =+$.*INFO +Started\.$", re.MULTILINE | re.DOTALL)


def read_store_version(layout: HomeLayout) -> str | None:
    """Return the Neo4j version that the store belongs to, or None if there is no store."""
    if not layout.database_directory.exists():
        return None
    versions = [read_optional_text(layout.store_version_file).strip() or UNRECORDED_VERSION]
    # After an upgrade that was killed before the launch, the old server can still run, and its
    # writes are missing from the existing backup.
    versions += _SUCCESSFUL_START.findall(read_optional_text(layout.console_log))
    return min(versions, key=_parse_version)


def record_store_version(layout: HomeLayout) -> None:
    """Assign the store to the current Neo4j version, which may then open it with no backup."""
    layout.data_directory.mkdir(mode=0o700, exist_ok=True)
    write_text_atomically(layout.store_version_file, get_neo4j_version() + "\n")
    layout.console_log.unlink(missing_ok=True)


def reject_newer_store(layout: HomeLayout) -> None:
    store_version, server_version = read_store_version(layout), get_neo4j_version()
    if store_version and _parse_version(store_version) > _parse_version(server_version):
        raise Unavailable(
            f"The store in {layout.home} belongs to Neo4j {store_version}, and this dig-tag runs "
            f"Neo4j {server_version}, which cannot open it. Upgrade dig-tag, or run `dig-tag db "
            f"restore --force FILE` with an older backup from {layout.backup_directory}."
        )


def prepare_store_upgrade(layout: HomeLayout) -> None:
    """Back up a store of an older version, and record the current one. The server is stopped."""
    store_version = read_store_version(layout)
    if store_version == get_neo4j_version():
        return
    if store_version:
        _back_up_old_store(layout, store_version)
    record_store_version(layout)


def wait_until_store_unlocked(layout: HomeLayout) -> None:
    """A killed JVM holds its lock briefly. A server in a container may hold it indefinitely."""
    deadline = time.monotonic() + STORE_LOCK_TIMEOUT_SECONDS
    while layout.is_store_locked():
        if time.monotonic() > deadline:
            raise Unavailable(
                f"Cannot back up the store: a process that dig-tag cannot stop holds "
                f"{layout.store_lock}. Stop that Neo4j server and try again."
            )
        time.sleep(0.02)


def _back_up_old_store(layout: HomeLayout, store_version: str) -> None:
    wait_until_store_unlocked(layout)
    directory = layout.backup_directory
    timestamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    path = directory / f"neo4j-{store_version}-{timestamp}.dump"
    print(f"Backing up the Neo4j {store_version} store before its upgrade...", file=sys.stderr)
    try:
        directory.mkdir(mode=0o700, exist_ok=True)
        for partial_file in directory.glob(".*.part"):
            partial_file.unlink()
        with open_atomic(path) as file:
            write_store_dump(layout, file)
        _sync_directories(layout)
    except OSError as error:
        raise Unavailable(
            f"Cannot back up the Neo4j {store_version} store to {directory}: {error}. The store "
            "is unchanged, and is not upgraded without a backup. Free disk space, or make that "
            "directory a symbolic link to another disk, and try again."
        ) from error
    print(
        f"The backup is {path}\nUpgrading the store to Neo4j {get_neo4j_version()}. This cannot "
        "be undone, but the previous dig-tag version can restore that backup.",
        file=sys.stderr,
    )


def _sync_directories(layout: HomeLayout) -> None:
    """Make the backup's directory entries durable before the version file is written."""
    if sys.platform != "win32":
        for directory in (layout.backup_directory, layout.home):
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
