"""The interface to a recorder's storage: a run in Neo4j, or a file."""

from collections.abc import Callable
from typing import Protocol

from dig_tag.model.calls import ReturnPolicy
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Node
from dig_tag.model.records import Record


class Journal(Protocol):
    """Not thread-safe, except for `get_revision`."""

    run_id: str

    def run_transaction[T](self, operation: Callable[[Graph], T]) -> T:
        """Commit every record that `operation` applies, or none if it raises. It may be retried."""

    def apply_record(self, record: Record, policy: ReturnPolicy = ...) -> Node | None:
        """Apply `record` to the graph of the running transaction."""

    def get_revision(self) -> int | None:
        """Return a value that changes whenever any writer changes the run."""

    def close(self, force_complete: bool) -> None:
        """Stop writing. Mark the run complete if `force_complete` or if no activation is open."""
