"""Storing a run's graph: all of it if the run is new, and otherwise the difference."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from dig_tag.errors import Conflict
from dig_tag.model.values import escape_surrogates
from dig_tag.store import annotations, bulk, deletion, locks, search_index
from dig_tag.store.changes import GraphChanges, get_key_prefix
from dig_tag.store.database import Database, Row, Transaction, TransactionTooLarge
from dig_tag.store.differences import apply_difference, find_replaceable_manifest
from dig_tag.store.locks import LockedRun
from dig_tag.store.manifest import Manifest
from dig_tag.store.snapshots import RunSnapshot

type SaveStatus = Literal["added", "updated", "unchanged"]
type SaveOutcome = SaveStatus | Conflict | TransactionTooLarge


class _LeaseRequired(Exception):
    """Rolls back a save that needs the run's lease."""


def save_snapshots(db: Database, snapshots: Sequence[RunSnapshot]) -> list[SaveOutcome]:
    """Store snapshots of distinct runs, in one transaction if they are small.

    Returns the status or the error of each snapshot.
    """
    if len(snapshots) > 1:
        with suppress(_LeaseRequired, Conflict, TransactionTooLarge):
            return db.execute_write(lambda tx: _save_in_transaction(tx, snapshots))
    return [_save_single_snapshot(db, snapshot) for snapshot in snapshots]


def _save_single_snapshot(db: Database, snapshot: RunSnapshot) -> SaveOutcome:
    try:
        with suppress(_LeaseRequired):
            return db.execute_write(lambda tx: _save_in_transaction(tx, [snapshot]))[0]
        with locks.hold_lease(db, snapshot.run):
            deletion.purge_if_abandoned(db, snapshot.run)
            return _save_in_batches(db, snapshot)
    except _LeaseRequired:  # The lease was lost.
        return _create_conflict_error(snapshot)
    except (Conflict, TransactionTooLarge) as error:
        return error


def _save_in_transaction(tx: Transaction, snapshots: Sequence[RunSnapshot]) -> list[SaveOutcome]:
    locked_runs = {
        locked_run.run: locked_run
        for locked_run in locks.lock_runs(tx, (snapshot.run for snapshot in snapshots))
    }
    statuses: list[SaveOutcome] = []
    updates: list[tuple[LockedRun, Manifest | None, RunSnapshot]] = []
    for snapshot in snapshots:
        locked_run = locked_runs[snapshot.run]
        if locked_run.status == "loading" or (
            locked_run.status == "new" and len(snapshot.batches) > 1
        ):
            raise _LeaseRequired
        if locked_run.status == "new":
            statuses.append("added")
            updates.append((locked_run, None, snapshot))
        elif old := find_replaceable_manifest(tx, locked_run, snapshot):
            statuses.append("unchanged" if old.nodes == snapshot.manifest.nodes else "updated")
            updates.append((locked_run, old, snapshot))
        else:
            statuses.append("unchanged")
    if updates:
        _require_spans(tx, [snapshot for _, _, snapshot in updates])
        _write_snapshots(tx, updates)
    for snapshot in snapshots:
        _write_user_data(tx, snapshot)
    return statuses


def _save_in_batches(db: Database, snapshot: RunSnapshot) -> SaveOutcome:
    # A restart or a leader change ends the lease silently, and another writer may then clean up.
    # Each transaction therefore checks that the run still has this `loader_id`.
    loader_id = secrets.randbits(63)

    def require_ownership(tx: Transaction) -> None:
        if not tx.run_statement("read/loader_ownership", run=snapshot.run, loader_id=loader_id):
            raise _create_conflict_error(snapshot)

    def begin_load(tx: Transaction) -> SaveOutcome | None:
        [locked_run] = locks.lock_runs(tx, [snapshot.run])
        if locked_run.status != "new" or len(snapshot.batches) == 1:
            return _save_in_transaction(tx, [snapshot])[0]
        _require_spans(tx, [snapshot])
        tx.run_statement("write/hide", run=snapshot.run, loader=loader_id)
        return None

    def finish_load(tx: Transaction) -> None:
        [locked_run] = locks.lock_runs(tx, [snapshot.run])
        require_ownership(tx)
        _write_snapshots(tx, [(locked_run, snapshot.manifest, snapshot)])
        _write_user_data(tx, snapshot)

    if status := db.execute_write(begin_load):
        return status
    bulk.write_hidden_run(db, snapshot.graph, snapshot.batches, require_ownership)
    db.execute_write(finish_load)
    return "added"


def _require_spans(tx: Transaction, snapshots: list[RunSnapshot]) -> None:
    """Raise Conflict if a run was deleted after its spans were read; it must stay deleted."""
    keys = [key for snapshot in snapshots for key in snapshot.base_chunk_keys]
    if keys and tx.run_statement("read/count_span_chunks", keys=keys)[0]["found"] < len(keys):
        # `save_snapshots` then saves each snapshot separately.
        raise _create_conflict_error(snapshots[0])


def _create_conflict_error(snapshot: RunSnapshot) -> Conflict:
    return Conflict(f"run {snapshot.run!r} was changed while it was loading; load it again")


def _write_snapshots(
    tx: Transaction, updates: list[tuple[LockedRun, Manifest | None, RunSnapshot]]
) -> None:
    """Update locked runs from the state in their old manifests to their snapshots."""
    changes = GraphChanges()
    for _, old, snapshot in updates:
        apply_difference(tx, changes, old.nodes if old else {}, snapshot)
    changes.write_changes(tx)
    tx.run_statement(
        "write/publish_runs",
        runs=[_build_publish_row(locked_run, snapshot) for locked_run, _, snapshot in updates],
    )
    if chunks := [chunk for _, _, snapshot in updates for chunk in snapshot.spans]:
        tx.run_statement("write/store_spans", chunks=chunks)
    for locked_run, _, _ in updates:
        if locked_run.annotated:
            annotations.reapply_annotations(tx, locked_run.run)


def _write_user_data(tx: Transaction, snapshot: RunSnapshot) -> None:
    """Write annotations and tags in the run's transaction.

    A run that lost its tags to a kill could later be pruned.
    """
    if snapshot.annotations:
        annotations.add_annotations(tx, snapshot.run, snapshot.annotations, check_targets=False)
    if snapshot.tags:
        annotations.update_tags(tx, snapshot.run, snapshot.tags)


def _build_publish_row(locked_run: LockedRun, snapshot: RunSnapshot) -> Row:
    snapshot.manifest.revision = locked_run.revision + 1
    return {
        "run": snapshot.run,
        "status": snapshot.status,
        "prefix": get_key_prefix(snapshot.run),
        "source": escape_surrogates(snapshot.source),
        "revision": snapshot.manifest.revision,
        "stored_at": int(snapshot.stored_at * 1000),
        "manifest": snapshot.manifest.to_bytes(),
        "words": search_index.build_search_index(snapshot.graph) if snapshot.searchable else None,
    }
