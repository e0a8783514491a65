"""The Neo4j connection: transactions with retries, and translation of the driver's errors."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import neo4j
from neo4j import exceptions

from dig_tag.cypher import load_statement
from dig_tag.errors import DigTagError, Unavailable
from dig_tag.settings import Address
from dig_tag.store.drivers import DriverPool

Row = dict[str, Any]

RETRY_TIMEOUT_SECONDS = 10
FETCH_SIZE = 20_000


class Transaction:
    """Runs the statements in `cypher/`, by path."""

    def __init__(self, tx: neo4j.ManagedTransaction | neo4j.Transaction | neo4j.Session) -> None:
        self.driver_transaction = tx

    def run_statement(self, path: str, /, **parameters: Any) -> list[Row]:
        return list(self.stream_statement(path, **parameters))

    def stream_statement(self, path: str, /, **parameters: Any) -> Iterator[Row]:
        opaque_parameters = {name: _suppress_repr(value) for name, value in parameters.items()}
        result = self.run_cypher(_get_query_options(path) + load_statement(path), opaque_parameters)
        keys = result.keys()
        return (dict(zip(keys, record, strict=True)) for record in result)

    def plan_statement(self, path: str, /, **parameters: Any) -> None:
        """Put a statement in Neo4j's plan cache, for parameters of these types."""
        self.run_cypher(
            f"{_get_query_options(path)}EXPLAIN {load_statement(path)}", parameters
        ).consume()

    def run_cypher(self, cypher: str, parameters: Row) -> neo4j.Result:
        return self.driver_transaction.run(cypher, parameters)


class Database:
    """A thread-safe connection. Every transaction sees what earlier ones wrote.

    `restart_server` starts the server again after it has died, and returns its address.
    """

    def __init__(
        self,
        address: Address,
        retry_seconds: float = RETRY_TIMEOUT_SECONDS,
        restart_server: Callable[[], Address] | None = None,
    ) -> None:
        self.address, self._retry_seconds, self._restart_server = (
            address,
            retry_seconds,
            restart_server,
        )
        self._drivers = DriverPool(address, retry_seconds)
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._redaction_key: bytes | None = None

    def get_redaction_key(self) -> bytes:
        if self._redaction_key is None:
            self._redaction_key = bytes(self.write_rows("schema/redaction_key")[0]["key"])
        return self._redaction_key

    def change_address(self, address: Address) -> None:
        """Connect to the same database at a new `address`."""
        self.address, old_drivers = address, self._drivers
        self._drivers = DriverPool(address, self._retry_seconds)
        old_drivers.close()

    def close(self) -> None:
        self._drivers.close()

    def verify_connectivity(self) -> None:
        """Raise Unavailable immediately if Neo4j is unreachable; a transaction would retry."""

        def verify_driver() -> None:
            with self._drivers.acquire_driver() as driver:
                driver.verify_connectivity()

        self._retry_after_restart(verify_driver)

    def execute_read[T](
        self,
        work: Callable[[Transaction], T],
        timeout: float | None = None,
        fetch_size: int = FETCH_SIZE,
    ) -> T:
        return self._run_in_session(
            lambda session: session.execute_read(_create_unit_of_work(work, timeout)), fetch_size
        )

    def execute_write[T](self, work: Callable[[Transaction], T], timeout: float | None = None) -> T:
        """Run `work` in one transaction. It is run again after a transient failure."""
        return self._run_in_session(
            lambda session: session.execute_write(_create_unit_of_work(work, timeout))
        )

    def read_rows(self, path: str, /, **parameters: Any) -> list[Row]:
        return self.execute_read(lambda tx: tx.run_statement(path, **parameters))

    def write_rows(self, path: str, /, **parameters: Any) -> list[Row]:
        return self.execute_write(lambda tx: tx.run_statement(path, **parameters))

    def run_autocommit(self, path: str, /, **parameters: Any) -> list[Row]:
        """Run and commit a statement in one round trip. After a failure it may have committed."""
        with self._translate_errors(), self.open_session() as session:
            return Transaction(session).run_statement(path, **parameters)

    @contextmanager
    def open_uncommitted_transaction(self, timeout: float = 0) -> Iterator[Transaction]:
        """Yield a transaction that is rolled back at the end. A `timeout` of 0 means none."""
        with self._translate_errors(), self.open_session() as session:
            tx = session.begin_transaction(timeout=timeout)
            try:
                yield Transaction(tx)
            finally:
                tx.close()

    @contextmanager
    def open_session(self, fetch_size: int = FETCH_SIZE) -> Iterator[neo4j.Session]:
        with (
            self._drivers.acquire_driver() as driver,
            driver.session(
                database=self.address.database,
                bookmark_manager=self._bookmarks,
                fetch_size=fetch_size,
            ) as session,
        ):
            yield session

    def _run_in_session[T](
        self, work: Callable[[neo4j.Session], T], fetch_size: int = FETCH_SIZE
    ) -> T:
        def run_work() -> T:
            with self.open_session(fetch_size) as session:
                return work(session)

        return self._retry_after_restart(run_work)

    def _retry_after_restart[T](self, operation: Callable[[], T]) -> T:
        with self._translate_errors():
            try:
                return operation()
            except exceptions.ServiceUnavailable as error:
                if self._restart_server is None or isinstance(error, exceptions.IncompleteCommit):
                    raise
            time.sleep(0.5)  # A process that was just killed briefly appears to be alive.
            self.change_address(self._restart_server())
            return operation()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        location = self.address.describe_location()
        try:
            yield
        except exceptions.AuthError:
            raise Unavailable(
                f"{location} refused the credentials; check NEO4J_USERNAME and NEO4J_PASSWORD"
            ) from None
        except exceptions.ConfigurationError as error:
            raise Unavailable(f"cannot use {location}: {error}; check NEO4J_URI") from None
        except exceptions.DriverError as error:
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            certificate_hint = " and that its certificate is trusted" * (
                "+s://" in self.address.uri
            )
            raise Unavailable(
                f"cannot reach {location}: {cause.rstrip('.:')}. "
                f"Check that it is running{certificate_hint}, and try again"
            ) from error
        except exceptions.ClientError as error:
            code = (error.code or "").rpartition(".")[2]
            if code == "DatabaseNotFound":
                raise Unavailable(f"{location}: {error.message} Check NEO4J_DATABASE") from None
            raise StatementRefused(code, error.message or code) from None
        except exceptions.DatabaseError as error:
            raise Unavailable(
                f"{location} failed: {error.message or error.code:.100}… If its disk is full, "
                "free some space and restart it (`dig-tag db stop`); its log has the cause"
            ) from error
        except exceptions.Neo4jError as error:
            if "OutOfMemory" in (error.code or ""):
                raise TransactionTooLarge(
                    f"{location} has too little memory for this; raise its "
                    "server.memory.heap.max_size (docs/server.md)"
                ) from error
            raise Unavailable(f"{location} failed: {error.message}") from error


class TransactionTooLarge(Unavailable):
    """A transaction did not fit Neo4j's heap, and was rolled back."""


class StatementRefused(DigTagError):
    """Neo4j refused a statement. `code` is the last part of its status code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"Neo4j refused the query: {message}")
        self.code = code


class _OpaqueList(list[Any]):
    __repr__ = object.__repr__


class _OpaqueDict(dict[str, Any]):
    __repr__ = object.__repr__


def _suppress_repr(value: Any) -> Any:
    """Wrap a container in one with a constant-time `repr`.

    The driver formats every parameter for its debug log, even when that log is disabled.
    """
    return (
        _OpaqueDict(value)
        if type(value) is dict
        else _OpaqueList(value)
        if type(value) is list
        else value
    )


def _get_query_options(path: str) -> str:
    """Disable replanning for writes: they look nodes up by key whatever the statistics are."""
    return "CYPHER replan=skip " if path.startswith("write/") or path == "live/commit" else ""


def _create_unit_of_work[T](
    work: Callable[[Transaction], T], timeout: float | None
) -> Callable[[neo4j.ManagedTransaction], T]:
    return neo4j.unit_of_work(timeout=timeout)(lambda tx: work(Transaction(tx)))
