"""The journal that writes a live run to Neo4j, concurrently with any number of other writers.

Each writer caches the nodes that it has read or written. Without contention an operation is one
statement, which commits only if the run is still at the cached revision. Otherwise the operation
is repeated under the run's lock, on the stored state.

Each commit stores a random receipt on the run. After a lost reply, the writer looks for that
receipt to find out whether the commit succeeded.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from neo4j.exceptions import IncompleteCommit

from dig_tag.errors import Conflict, DigTagError, NotFound, Rejected, Unavailable
from dig_tag.model import records, rules
from dig_tag.model.calls import ReturnPolicy, build_produced_payload
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Node, Run
from dig_tag.store import annotations, locks
from dig_tag.store.changes import GraphChanges, get_key_prefix, require_found
from dig_tag.store.database import Database, Row, Transaction
from dig_tag.store.live_graph import LiveGraph, NodeRef, StatementRunner

MAX_CACHE_KILOBYTES = 20_000
MAX_COMMIT_RETRIES = 5


class _LockRequired(DigTagError):
    """The operation cannot be committed optimistically."""


class StoredJournal:
    def __init__(self, db: Database, header: records.Header, run_id: str) -> None:
        self.db, self.run_id = db, run_id
        self._graph: LiveGraph | None = None  # None when the cache is invalid.
        self._cached_stamp = (0, 0)  # The revision and last receipt of the cached graph.
        self._last_own_receipt = 0
        self._ingested = self._contended = self._locked = self._outcome_changed = False
        self._recent_refs: list[NodeRef] = []
        self._run_started_at: int | None = None
        new_run = rules.create_run_node(run_id, header)
        self._write_with_retry(lambda tx: self._create_or_join_run(tx, new_run, header.tags))

    def run_transaction[T](self, operation: Callable[[Graph], T]) -> T:
        attempts: dict[int, T] = {}  # The result of each attempt, by receipt.
        try:
            if self._graph and not self._contended:
                # A stale cache can cause a rejection, so only one under the lock is final.
                with suppress(DigTagError):
                    return self._run_optimistically(self._graph, operation, attempts)
                self._graph = None
            return self._accept_attempt(
                self._write_with_retry(partial(self._run_under_lock, operation, attempts)), attempts
            )
        except BaseException as error:
            self._graph = None
            if isinstance(error, UnicodeEncodeError):
                raise Rejected("a name or id is not valid Unicode") from None
            if isinstance(error, Unavailable) and attempts:
                raise Unavailable(f"{error}. The last call may have been recorded") from error
            raise

    def apply_record(
        self, record: records.Record, policy: ReturnPolicy = build_produced_payload
    ) -> Node | None:
        assert self._graph
        if isinstance(record, records.Outcome):
            if not self._locked:
                raise _LockRequired
            self._outcome_changed = True
        return rules.apply_record(self._graph, record, policy)

    def get_revision(self) -> int | None:
        rows = self.db.read_rows("live/revision", run=self.run_id)
        return rows[0]["revision"] if rows else None

    def close(self, force_complete: bool) -> None:
        def mark_complete(tx: Transaction) -> None:
            if tx.run_statement("live/lock", run=self.run_id):
                tx.run_statement("live/finish", run=self.run_id, force=force_complete)

        self._graph = None
        self._write_with_retry(mark_complete)

    def _write_with_retry[T](self, work: Callable[[Transaction], T]) -> T:
        """Run idempotent `work`, retrying a commit with no reply, which the driver does not."""
        for _ in range(MAX_COMMIT_RETRIES):
            try:
                return self.db.execute_write(work)
            except Unavailable as error:
                if not isinstance(error.__cause__, IncompleteCommit):
                    raise
        return self.db.execute_write(work)

    def _create_or_join_run(self, tx: Transaction, new_run: Run, tags: list[str]) -> None:
        [locked_run] = locks.lock_runs(tx, [self.run_id])
        if locked_run.status == "new":
            changes = GraphChanges()
            changes.update_node(self.run_id, new_run)
            changes.write_changes(tx)
            tx.run_statement("live/begin", run=self.run_id, prefix=get_key_prefix(self.run_id))
        self._run_started_at = self._lock_run(tx.run_statement)["at"]
        if tags:
            annotations.update_tags(tx, self.run_id, tags)

    def _run_optimistically[T](
        self, graph: LiveGraph, operation: Callable[[Graph], T], attempts: dict[int, T]
    ) -> T:
        graph.run_statement, self._locked = self.db.run_autocommit, False
        result = operation(graph)
        if changes := graph.take_changes():
            attempts[receipt := _generate_receipt()] = result
            if self._commit_changes(self.db.run_autocommit, changes, receipt):
                return self._accept_attempt(receipt, attempts)
        elif _get_stamp(self._lock_run(self.db.run_autocommit)) == self._cached_stamp:
            attempts[0] = result
            return self._accept_attempt(0, attempts)
        raise _LockRequired

    def _run_under_lock[T](
        self, operation: Callable[[Graph], T], attempts: dict[int, T], tx: Transaction
    ) -> int:
        """Return the receipt of the committed attempt, or 0 if `operation` changed nothing."""
        graph, self._graph = self._graph, None
        stored = self._lock_run(tx.run_statement)
        if committed := set(attempts).intersection(stored.get("receipts", ())):
            return committed.pop()  # An earlier attempt committed, but its reply was lost.
        self._contended = _get_stamp(stored) != self._cached_stamp and self._cached_stamp != (0, 0)
        if graph is None or attempts or _get_stamp(stored) != self._cached_stamp:
            graph = LiveGraph(msgspec.convert(stored, Run), tx.run_statement, self._ingested)
            graph.prefetch_nodes(self._recent_refs)
        self._graph, self._cached_stamp = graph, _get_stamp(stored)
        graph.run_statement, self._locked, self._outcome_changed = tx.run_statement, True, False
        try:
            result = operation(graph)
        except BaseException:
            self._graph = None
            raise
        changes = graph.take_changes()
        attempts[receipt := _generate_receipt() if changes else 0] = result
        if changes:
            require_found(
                self._commit_changes(tx.run_statement, changes, receipt), len(changes["known"])
            )
        if self._outcome_changed and stored.get("annotated"):
            annotations.reapply_annotations(tx, self.run_id)
        return receipt

    def _lock_run(self, run_statement: StatementRunner) -> Row:
        rows = run_statement("live/lock", run=self.run_id)
        stored: Row = rows[0]["properties"] if rows else {}
        if stored.get("status") == "loading":
            raise Conflict(
                f"run {self.run_id!r} is being loaded or deleted; try again when that has finished"
            )
        if not stored or self._run_started_at not in (None, stored["at"]):
            raise NotFound(
                f"run {self.run_id!r} was deleted; open a new recorder to begin it again"
            )
        self._ingested = rows[0]["ingested"]
        return stored

    def _commit_changes(
        self, run_statement: StatementRunner, changes: Row, receipt: int
    ) -> list[Row]:
        revision, last_receipt = self._cached_stamp
        return run_statement(
            "live/commit",
            run=self.run_id,
            revision=revision,
            receipt=receipt,
            last_receipt=last_receipt,
            old_receipt=self._last_own_receipt,
            lists=changes,
        )

    def _accept_attempt[T](self, receipt: int, attempts: dict[int, T]) -> T:
        if receipt:
            self._last_own_receipt, self._cached_stamp = (
                receipt,
                (self._cached_stamp[0] + 1, receipt),
            )
        if receipt and self._graph:
            self._recent_refs = self._graph.recent_refs
        if self._graph and self._graph.size_kilobytes > MAX_CACHE_KILOBYTES:
            self._graph = LiveGraph(self._graph.run, self.db.run_autocommit, self._ingested)
        return attempts[receipt]


def _get_stamp(stored: Row) -> tuple[int, int]:
    return stored["revision"], stored.get("receipts", [0])[-1]


def _generate_receipt() -> int:
    return secrets.randbits(62) + 1
