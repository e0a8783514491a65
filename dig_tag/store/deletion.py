"""Deleting runs, and the partial graphs that killed writers leave."""

from collections.abc import Iterable
from functools import partial

from dig_tag.concurrency import map_concurrently
from dig_tag.store import locks
from dig_tag.store.changes import get_key_prefix
from dig_tag.store.database import Database, StatementRefused, Transaction

MAX_NODES_PER_BATCH = 5000


def delete_run(db: Database, run: str) -> None:
    """Delete a run and its spans.

    The spans are deleted in the transaction that hides the run, so clean-up never has to delete
    any.
    """

    def hide_and_purge(tx: Transaction) -> bool:
        tx.run_statement("write/hide", run=run, loader=None)
        tx.run_statement("write/delete_spans", prefix=get_key_prefix(run))
        finished = _purge_batch(tx, run)
        tx.run_statement(
            "write/count_deletion"
        )  # Last, because concurrent deletes wait for its lock.
        return finished

    with locks.hold_lease(db, run):
        if not db.execute_write(hide_and_purge):
            purge_hidden_run(db, run)


def delete_runs(db: Database, run_ids: Iterable[str]) -> None:
    for _ in map_concurrently(partial(delete_run, db), run_ids):
        pass


def purge_if_abandoned(db: Database, run: str) -> None:
    """Delete the graph of `run` if it is `loading`.

    The caller holds the run's lease, so that status can only have been left by a killed writer.
    """
    if db.write_rows("write/revoke_loader", run=run):
        purge_hidden_run(db, run)


def purge_hidden_run(db: Database, run: str) -> None:
    while not db.execute_write(lambda tx: _purge_batch(tx, run)):
        pass


def _purge_batch(tx: Transaction, run: str) -> bool:
    """Delete one batch of the run's nodes, and return whether none remain."""
    [row] = tx.run_statement(
        "write/delete_node_batch", prefix=get_key_prefix(run), max_nodes=MAX_NODES_PER_BATCH
    )
    finished: bool = row["finished"]
    if finished:
        tx.run_statement("write/drop_run", run=run, prefix=get_key_prefix(run))
    return finished


def purge_abandoned_runs(db: Database) -> None:
    """Delete the partial graphs of killed writers. A run whose lease is held is skipped."""
    for row in db.read_rows("read/loading_runs"):
        try:
            with locks.hold_lease(db, row["run"], timeout=0.5):
                pass
        except StatementRefused as error:
            if "TimedOut" not in error.code and error.code != "LockClientStopped":
                raise
        else:
            with locks.hold_lease(db, row["run"]):
                purge_if_abandoned(db, row["run"])
