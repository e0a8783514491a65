"""A limit on the bytes that a transaction receives.

Neither Cypher nor the driver can bound the size of one value, and the driver buffers a row whole.
So this counts at the driver's socket, which is not public API: `neo4j` is pinned to one major
version, and a test covers it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dig_tag.store.database import Transaction


class ReceiveLimitExceeded(Exception):
    """The transaction's connection was closed."""


class _CountingSocket:
    def __init__(self, connection: Any, max_bytes: int) -> None:
        self.socket = connection.inbox._socket
        self._connection, self._remaining_bytes = connection, max_bytes

    def recv_into(self, buffer: memoryview, size: int) -> int:
        if size > self._remaining_bytes:
            self._connection.kill()  # Closing it in order would first read the rest.
            raise ReceiveLimitExceeded
        received: int = self.socket.recv_into(buffer, size)
        self._remaining_bytes -= received
        return received


@contextmanager
def limit_received_bytes(tx: Transaction, max_bytes: int) -> Iterator[None]:
    """Raise ReceiveLimitExceeded rather than receive more than `max_bytes` in the block."""
    connection: Any = tx.driver_transaction._connection
    counting_socket = connection.inbox._socket = _CountingSocket(connection, max_bytes)
    try:
        yield
    finally:
        connection.inbox._socket = counting_socket.socket
