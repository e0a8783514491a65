"""Locks and leases on runs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dig_tag.store import runs
from dig_tag.store.database import Database, Transaction


class LockedRun(NamedTuple):
    """A run that the transaction has locked. Status `new` means that it created the node."""

    run: str
    status: str
    revision: int
    source: str | None
    annotated: bool
    manifest: bytes | None


def lock_runs(tx: Transaction, run_ids: Iterable[str]) -> list[LockedRun]:
    """Lock the runs, creating any that is new. Sorted order prevents deadlocks."""
    sorted_ids = sorted(run_ids)
    locked_runs = [LockedRun(**row) for row in tx.run_statement("write/lock", runs=sorted_ids)]
    if len(locked_runs) < len(sorted_ids):  # A run was deleted while its lock was awaited.
        return lock_runs(tx, sorted_ids)
    return locked_runs


def lock_visible_run(tx: Transaction, run: str) -> LockedRun:
    [locked_run] = lock_runs(tx, [run])
    if locked_run.status in ("new", "loading"):
        raise runs.create_not_found_error(run)
    return locked_run


@contextmanager
def hold_lease(db: Database, run: str, timeout: float = 0) -> Iterator[None]:
    """Hold the exclusive right to keep `run` in status `loading` across transactions.

    The lease is an uncommitted transaction, so it ends when its process does.
    """
    with db.open_uncommitted_transaction(timeout) as tx:
        tx.run_statement("write/acquire_lease", run=run)
        yield
