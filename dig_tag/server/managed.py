"""The managed server's public interface.

Every command calls `start`, so whatever a running server does not need is imported lazily.
"""

from dataclasses import dataclass
from pathlib import Path

from dig_tag import settings
from dig_tag.server.jars import get_neo4j_version
from dig_tag.server.layout import HomeLayout, read_optional_text, translate_os_errors
from dig_tag.settings import Address
lazy from dig_tag.server.backups import back_up_store, restore_store
lazy from dig_tag.server.control import ensure_server_running, lock_home
lazy from dig_tag.server.process import find_server_process, stop_server


@dataclass(frozen=True, slots=True)
class ServerStatus:
    running: bool
    pid: int | None = None
    uri: str | None = None
    browser_url: str | None = None


class ManagedServer:
    """The Neo4j server of one home directory. It outlives the process that starts it.

    Every method raises `Unavailable` if the home's files cannot be read or written.

    Args:
        home: The directory that holds the store. Defaults to `DIG_TAG_HOME`.
    """

    def __init__(self, home: Path | None = None) -> None:
        self.layout = HomeLayout(
            Path(home or settings.get_home_directory()).expanduser().absolute()
        )

    def start(self) -> Address:
        """Start the server unless it is running, and wait until it accepts connections.

        A server of an older Neo4j version is stopped, and its store is backed up and upgraded.

        Returns:
            The server's address and credentials.

        Raises:
            BadInput: The home's `neo4j.conf` is malformed.
            Unavailable: Java is missing, or the download, the backup or the start failed.
        """
        layout = self.layout
        with translate_os_errors():
            if (
                layout.is_store_locked()
                and read_optional_text(layout.ready_file) == get_neo4j_version()
                and (address := layout.read_address())
            ):
                return address
            with lock_home(layout):
                return ensure_server_running(layout)

    def stop(self) -> bool:
        """Stop the server, and return whether it was running."""
        with translate_os_errors():
            if not self.layout.is_initialized():
                return False
            with lock_home(self.layout):
                return stop_server(self.layout)

    def status(self) -> ServerStatus:
        """Return whether the server is running, and where. Starts and creates nothing."""
        with translate_os_errors():
            ports = self.layout.read_ports()
        if ports and (process := find_server_process(self.layout)):
            return ServerStatus(True, process.pid, ports.uri, ports.browser_url)
        return ServerStatus(running=False)

    def backup(self, path: Path | str, *, force: bool = False) -> None:
        """Write the whole store to a file. A running server is stopped and started again.

        Args:
            path: The file to write.
            force: Whether to replace an existing file.

        Raises:
            NotFound: The home has no store.
            Conflict: `path` exists and `force` is false.
            BadInput: `path` cannot be written.
        """
        with translate_os_errors():
            back_up_store(self.layout, Path(path), force)

    def restore(self, path: Path | str, *, force: bool = False) -> None:
        """Replace the store with a backup. A running server is stopped and started again.

        Args:
            path: A file written by `backup`.
            force: Whether to replace a store that holds data.

        Raises:
            Conflict: The store holds data and `force` is false.
            BadInput: `path` is unreadable or is not a valid backup. The store is unchanged.
        """
        with translate_os_errors():
            restore_store(self.layout, Path(path), force)
