"""Provenance for teams of LLM agents, on Neo4j. Start with `dig_tag.connect()`."""

from pathlib import Path
from typing import Unpack

from dig_tag.errors import BadInput, Conflict, DigTagError, NotFound, Rejected, Unavailable
lazy from dig_tag.api import Store
lazy from dig_tag.live import Options, Recorder
lazy from dig_tag.live.file_journal import FileJournal
lazy from dig_tag.local_key import read_or_create_key
lazy from dig_tag.server import ManagedServer
lazy from dig_tag.settings import Address, get_configured_address

__all__ = [
    "BadInput",
    "Conflict",
    "DigTagError",
    "NotFound",
    "Rejected",
    "Unavailable",
    "connect",
    "record",
]


def connect(
    uri: str | None = None,
    username: str = "neo4j",
    password: str = "",
    database: str | None = None,
    *,
    home: str | Path | None = None,
) -> Store:
    """Open the store at `uri`, else in `home`, else at NEO4J_URI, else in the default home.

    A home's Neo4j is started if need be, and stays up afterwards. `database` defaults to the
    server's home database. A database that has no store gets one, unless only NEO4J_URI names it:
    that variable may belong to another project, so Unavailable is raised.
    """
    if uri is not None:
        origin = "from the `uri` argument of connect()"
        return Store(Address(uri, username, password, database, origin))
    if home is None and (address := get_configured_address()):
        return Store(address, may_create=False)
    server = ManagedServer(Path(home) if home else None)
    return Store(server.start(), server)


def record(path: str | Path, run: str | None = None, **options: Unpack[Options]) -> Recorder:
    """Return a recorder that writes the run `run` to the native file `path`, with no database.

    An existing file is continued. Raises BadInput if it is not a native file, and Conflict if it
    holds another run or another recorder is writing it.
    """
    return Recorder(
        lambda header, id: FileJournal(Path(path), header, id), read_or_create_key, run, **options
    )
