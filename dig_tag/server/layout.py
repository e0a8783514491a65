"""The managed server's files under a home directory."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dig_tag.errors import Unavailable
from dig_tag.settings import Address

HOST = "127.0.0.1"
USERNAME = "neo4j"
DATABASE = "neo4j"


class Ports(NamedTuple):
    bolt: int
    http: int

    @property
    def uri(self) -> str:
        return f"bolt://{HOST}:{self.bolt}"

    @property
    def browser_url(self) -> str:
        return f"http://{HOST}:{self.http}/browser/"


class HomeLayout:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.user_config_file = home / "neo4j.conf"
        self.backup_directory = home / "backups"
        self.neo4j_home = root = home / "neo4j"
        self.config_file = root / "conf" / "neo4j.conf"
        self.console_log = root / "console.log"
        self.debug_log = root / "logs" / "debug.log"
        self.control_lock = root / "control.lock"
        self.password_file = root / "password"
        self.ports_file = root / "ports"
        # Holds the server's Neo4j version, from the end of a start until the next stop.
        self.ready_file = root / "ready"
        self.data_directory = data = root / "data"
        self.database_directory = data / "databases" / DATABASE
        self.transaction_directory = data / "transactions" / DATABASE
        self.store_lock = data / "databases" / "store_lock"
        # Inside the data directory, so that a restore replaces it together with the store.
        self.store_version_file = data / "neo4j-version"
        # These two exist only during a restore.
        self.replaced_data_directory = root / "data.old"
        self.staging_home = root / "restoring"

    def is_initialized(self) -> bool:
        """Whether `neo4j_home` exists. Unlike `Path.exists`, this raises if it is inaccessible."""
        try:
            self.neo4j_home.stat()
        except FileNotFoundError:
            return False
        return True

    def create_directories(self) -> None:
        for directory in (self.home, self.neo4j_home, self.config_file.parent):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read_ports(self) -> Ports | None:
        """Return the ports of the latest start."""
        try:
            bolt, http = map(int, read_optional_text(self.ports_file).split())
        except ValueError:
            return None
        return Ports(bolt, http)

    def read_address(self) -> Address | None:
        """Return the address of the latest start."""
        password, ports = read_optional_text(self.password_file).strip(), self.read_ports()
        if not (password and ports):
            return None
        return Address(
            ports.uri, USERNAME, password, DATABASE, f"the managed server of {self.home}"
        )

    def is_store_locked(self) -> bool:
        """Whether a Neo4j process has the store open. Returns False where that cannot be tested.

        The operating system releases Neo4j's file lock however the process exits, so the lock,
        unlike a pid file, is never stale.
        """
        if sys.platform == "win32":
            return False
        try:
            descriptor = os.open(self.store_lock, os.O_RDWR)
        except OSError:
            return False
        try:
            os.lockf(descriptor, os.F_TEST, 0)
        except BlockingIOError, PermissionError:
            return True
        except OSError:
            return False
        finally:
            os.close(descriptor)
        return False


def read_optional_text(path: Path) -> str:
    """Return the text of `path`, or an empty string if it does not exist."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""


@contextmanager
def translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"Cannot use the managed Neo4j's files: {error}. Check the free space and the "
            "permissions, or set DIG_TAG_HOME or DIG_TAG_CACHE to another directory."
        ) from error
