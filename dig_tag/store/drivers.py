"""A pool of Neo4j drivers, each used by one session at a time.

After a failed statement, the driver (6.0 to 6.4) releases the connection and only then rolls back
on it. With a shared connection pool, that could end another thread's transaction or hang both
threads.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import neo4j

from dig_tag.settings import Address


class DriverPool:
    def __init__(self, address: Address, retry_seconds: float) -> None:
        self._address, self._retry_seconds = address, retry_seconds
        self._lock = threading.Lock()
        self._idle: list[neo4j.Driver] = []
        self._closed = False

    @contextmanager
    def acquire_driver(self) -> Iterator[neo4j.Driver]:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        driver = idle or self._create_driver()
        try:
            yield driver
        finally:
            with self._lock:
                self._idle.append(driver)
            if self._closed:
                self.close()

    def close(self) -> None:
        """Close the idle drivers. A driver in use is closed when it is released."""
        with self._lock:
            self._closed, idle, self._idle = True, self._idle, []
        for driver in idle:
            driver.close()

    def _create_driver(self) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(
            self._address.uri,
            auth=(self._address.username, self._address.password),
            connection_timeout=10,
            max_transaction_retry_time=self._retry_seconds,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
