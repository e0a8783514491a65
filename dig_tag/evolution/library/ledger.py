"""The write path of a library. Each change is atomic, and is based on the locked latest state."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self, Unpack

from dig_tag.errors import Conflict, NotFound, Rejected
from dig_tag.evolution.common.text import diff_lines
from dig_tag.evolution.library.items import ItemEdit, ItemVersion, LibraryState, PoolSettings
from dig_tag.evolution.library.reconciliation import EditRefused, reconcile_edits
from dig_tag.model.secrets import Redactor
from dig_tag.model.values import escape_surrogates, serialize_json
from dig_tag.store import library as library_store
from dig_tag.store.database import Database, Row, Transaction
from dig_tag.store.redaction import create_redactor

LEARNED_KINDS = ("reflection", "retirement")  # The kinds of change that no user wrote.


class LibraryFrozen(Conflict):
    def __init__(self, library: str) -> None:
        super().__init__(f"library {library!r} is frozen; run `dig-tag evolve unfreeze` first")


@dataclass
class LibraryChange:
    """`status` is `applied`, `pending` or `rejected`. `task` is the fingerprint of a run's task."""

    kind: str
    edits: list[ItemEdit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    status: str = "applied"
    id: str = ""
    revision: int | None = None
    at: str = ""
    run: str | None = None
    run_deleted: bool = False
    task: str | None = None
    model: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None

    @classmethod
    def from_stored(cls, stored: library_store.StoredChange) -> Self:
        fields = dict(stored.change)
        edits = [ItemEdit.from_dict(edit) for edit in json.loads(fields.pop("proposed"))]
        return cls(edits=edits, run_deleted=stored.run_deleted, **fields)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON data. Each edit has its action, reason, citations and diff."""
        return {"id": self.id} | vars(self) | {"edits": list(map(_describe_edit, self.edits))}


@dataclass
class LibraryUse:
    """A run's use of a library. Each of `versions` is written `item@number`."""

    run: str
    properties: Row
    versions: Iterable[str]


class Ledger:
    def __init__(self, db: Database, library: str) -> None:
        self.db, self.library = db, library

    def read_state(self, revision: int | None = None) -> LibraryState:
        return self.db.execute_read(lambda tx: self._read_state(tx, revision))

    def read_changes(self, **filters: Unpack[library_store.ChangeFilter]) -> list[LibraryChange]:
        rows = self.db.execute_read(
            lambda tx: library_store.read_changes(tx, self.library, **filters)
        )
        return [LibraryChange.from_stored(row) for row in rows]

    def create_library(
        self, pool: PoolSettings, first_change: LibraryChange, creator: str | None
    ) -> LibraryChange:
        redactor = create_redactor(self.db)
        pool_json = serialize_json(redactor.redact_record(pool.model_dump()))

        def create_and_write(tx: Transaction) -> LibraryChange:
            library_store.create_library(tx, self.library, pool_json, creator)
            return self._write_change(tx, self._read_state(tx), first_change, redactor)

        return self.db.execute_write(create_and_write)

    def commit_change(
        self,
        change: LibraryChange | Callable[[LibraryState], LibraryChange],
        use: LibraryUse | None = None,
    ) -> LibraryChange:
        """Store `change`, which may be a function of the locked latest state.

        The run of `use` counts in its items' run and failure counts from the new revision on.
        """
        redactor = create_redactor(self.db)

        def lock_and_write(tx: Transaction) -> LibraryChange:
            state = self._lock_state(tx)
            proposed = change(state) if callable(change) else change
            written = self._write_change(tx, state, proposed, redactor)
            if use:
                self._write_use(tx, use, counted_revision=state.revision + 1)
            return written

        return self.db.execute_write(lock_and_write)

    def decide_change(
        self, change_id: str, approve: bool, note: str | None = None
    ) -> LibraryChange:
        """Apply or reject a pending change. A frozen library allows only rejection."""
        redactor = create_redactor(self.db)

        def lock_and_write(tx: Transaction) -> LibraryChange:
            state = self._lock_state(tx, allow_frozen=not approve)
            rows = library_store.read_changes(tx, self.library, id=change_id)
            if not rows:
                raise NotFound(f"there is no change {change_id!r}; `dig-tag evolve log` lists them")
            if (change := LibraryChange.from_stored(rows[0])).status != "pending":
                raise Conflict(f"change {change_id} is not pending; it was {change.status}")
            if note:
                change.notes.append(redactor.redact_record(note))
            change.status = "applied" if approve else "rejected"
            return self._write_change(tx, state, change, redactor)

        return self.db.execute_write(lock_and_write)

    def record_use(self, use: LibraryUse) -> None:
        """Link a run to the versions that it used, without adding it to their counts."""
        self.db.execute_write(lambda tx: self._write_use(tx, use))

    def _write_use(
        self, tx: Transaction, use: LibraryUse, counted_revision: int | None = None
    ) -> None:
        # Lock the library before the run, as `commit_change` does, to avoid a deadlock.
        library_store.lock_library(tx, self.library)
        properties = use.properties | {"counted": counted_revision}
        library_store.write_use(tx, self.library, use.run, properties, sorted(use.versions))

    def _read_state(self, tx: Transaction, revision: int | None = None) -> LibraryState:
        stored = library_store.read_state(tx, self.library, revision)
        versions = {version.item: ItemVersion.from_stored(version) for version in stored.versions}
        pool = PoolSettings.model_validate_json(stored.pool)
        return LibraryState(self.library, stored.revision, pool, versions, stored.frozen)

    def _lock_state(self, tx: Transaction, allow_frozen: bool = False) -> LibraryState:
        if library_store.lock_library(tx, self.library)["frozen"] and not allow_frozen:
            raise LibraryFrozen(self.library)
        return self._read_state(tx)

    def _write_change(
        self, tx: Transaction, state: LibraryState, change: LibraryChange, redactor: Redactor
    ) -> LibraryChange:
        is_new, revision = not change.id, state.revision + 1
        change = replace(change, id=change.id or f"c{revision}")
        change.at = change.at or datetime.now(UTC).isoformat()
        if change.status != "rejected":
            edits = [
                ItemEdit.from_dict(redactor.redact_record(edit.to_dict())) for edit in change.edits
            ]
            try:
                change.edits, notes = reconcile_edits(state, edits, change.kind in LEARNED_KINDS)
            except EditRefused as refusal:
                raise Rejected(f"cannot change the library: {refusal}") from None
            change.notes = change.notes + notes
            if change.status == "applied" or not change.edits:
                change.status, change.revision = "applied", revision
        versions = [_build_version_row(state, edit) for edit in change.edits if change.revision]
        row = {key: v for key, v in vars(change).items() if key not in ("edits", "run_deleted")}
        row["proposed"] = serialize_json([edit.to_dict() for edit in change.edits])
        library_store.lock_library(tx, self.library, revision=revision)
        library_store.write_change(tx, self.library, row, versions, link_run=is_new)
        return change


def _describe_edit(edit: ItemEdit) -> dict[str, Any]:
    return {
        "item": edit.item,
        "kind": edit.body.kind,
        "action": "retire" if edit.status == "retired" else "revise" if edit.base else "create",
        "reason": edit.reason,
        "cites": edit.cites,
        "diff": diff_lines(edit.base.to_text() if edit.base else "", edit.body.to_text()),
    }


def _build_version_row(state: LibraryState, edit: ItemEdit) -> Row:
    latest, body = state.versions.get(edit.item), edit.body
    version = ItemVersion(edit.item, latest.number + 1 if latest else 1, edit.status, body)
    return body.model_dump(include={*body.immutable_fields, "members"}) | {
        "item": edit.item,
        "kind": body.kind,
        "number": version.number,
        "status": edit.status,
        "body": serialize_json(body.model_dump(exclude_defaults=True)),
        "text": escape_surrogates(version.to_text()),
        "reason": escape_surrogates(edit.reason),
        "cites": edit.cites,
    }
