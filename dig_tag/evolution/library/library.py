"""The public interface of a library: reading, editing, rolling back, approving and exporting."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dig_tag.errors import BadInput, Conflict, NotFound
from dig_tag.evolution.common.text import diff_lines
from dig_tag.evolution.common.validation import validate_input
from dig_tag.evolution.library.items import (
    BODY_CLASSES,
    NAME_PATTERN,
    ItemEdit,
    ItemVersion,
    LibraryState,
    Rule,
    Team,
)
from dig_tag.evolution.library.ledger import Ledger, LibraryChange, LibraryFrozen
from dig_tag.evolution.library.merging import merge_bodies
from dig_tag.evolution.library.reconciliation import find_duplicate_item
from dig_tag.evolution.library.report_data import build_report_data
from dig_tag.evolution.library.starter import STARTER_AGENTS, STARTER_SETTINGS
from dig_tag.store import library as library_store
from dig_tag.store import runs
from dig_tag.store.database import Database, Row
lazy from dig_tag.evolution.library.exports import export_brief, export_pool, export_skills
lazy from dig_tag.evolution.library.pool_format import read_pool
lazy from dig_tag.report.library import write_library_report

type RevisionSelector = str | int | None  # A snapshot name, a revision, or None for the latest.


class Library:
    """A named library of agents, teams, rules and skills. Every edit creates a new version.

    `at` is a snapshot name or a revision, by default the latest revision. Items, changes and
    snapshots are selected by exact id. Methods raise NotFound if the library or one of these does
    not exist. Methods that create versions return the `LibraryChange`; they raise Conflict if the
    library is frozen, and Rejected if the result would be inconsistent.

    `creator` is set by a built-in command that owns what it creates, such as the demo. It marks
    the libraries and runs that are created through this object.
    """

    def __init__(self, db: Database, name: str = "main", creator: str | None = None) -> None:
        self.db, self.name, self.creator = db, _validate_name(name, "library"), creator
        self.ledger = Ledger(db, name)

    # Creating and deleting

    def init(self, pool: str | Path | None = None) -> LibraryChange:
        """Create the library from the directory `pool`, or by default from the starter pool.

        Raises Conflict if the library exists, and BadInput if `pool` cannot be read.
        """
        if pool is not None:
            settings, edits = read_pool(Path(pool))
            change = LibraryChange("import", edits)
        else:
            reason = "In the starter pool."
            edits = [ItemEdit(name, agent, reason) for name, agent in STARTER_AGENTS.items()]
            settings, change = STARTER_SETTINGS, LibraryChange("init", edits)
        return self.ledger.create_library(settings, change, self.creator)

    def is_initialized(self) -> bool:
        return any(stored.library == self.name for stored in library_store.list_libraries(self.db))

    def ensure_initialized(self) -> None:
        if not self.is_initialized():
            with suppress(Conflict):  # A concurrent evolver created it.
                self.init()

    def copy(self, name: str, at: RevisionSelector = None) -> Library:
        """Return a new library `name` with this library's history up to `at`.

        Raises Conflict if `name` exists.
        """
        new_library, revision = Library(self.db, name, self.creator), self.read_state(at).revision
        library_store.copy_library(self.db, self.name, name, revision, self.creator)
        return new_library

    def delete(self) -> None:
        """Delete the library with all its history. Its runs are not deleted."""
        library_store.delete_library(self.db, self.name)

    # Reading

    def read_state(self, at: RevisionSelector = None) -> LibraryState:
        latest = self.ledger.read_state()
        if at is None:
            return latest
        revision = int(at) if str(at).isdecimal() else self.read_snapshots().get(str(at), 0)
        if not 1 <= revision <= latest.revision:
            raise NotFound(
                f"there is no snapshot or revision {at!r}; see `dig-tag evolve snapshot`"
            )
        return self.ledger.read_state(revision)

    def items(
        self, kind: str | None = None, at: RevisionSelector = None, retired: bool = False
    ) -> list[Row]:
        """Return a dict for each active item of `kind`, and with `retired` for retired ones too.

        `runs` and `failures` count the learned runs that used the item. Raises BadInput unless
        `kind` is None, `agent`, `team`, `rule` or `skill`.
        """
        versions = sorted(self.read_state(at).versions.values(), key=lambda v: v.body.kind)
        selected_kind = _validate_kind(kind.removesuffix("s")) if kind else None
        return [
            _summarize_item(version)
            for version in versions
            if selected_kind in (None, version.body.kind)
            and (retired or version.status == "active")
        ]

    def read_version(self, item: str, number: int | None = None) -> ItemVersion:
        latest = self.read_state().get_version(item)
        if number is None:
            return latest
        if not 1 <= number <= latest.number:
            raise NotFound(f"{item} has no version {number}; its latest is {latest.number}")
        return self._read_versions(item)[number - 1]

    def history(self, item: str | None = None) -> list[Row]:
        """Return a dict for each version of `item`, or of all items, oldest first.

        Its keys are the columns of `item_causes` and `item_outcomes`, with `diff` and `body`.
        """
        state = self.read_state()
        if item:
            state.get_version(item)  # Raises NotFound for an unknown item.
        entries = library_store.read_history(self.db, self.name, item)
        bodies = {(v.item, v.number): v.body for v in self._read_versions(item)}
        rows, previous_texts = [], dict[str, str]()
        for cause, outcomes in entries:
            diff = diff_lines(previous_texts.get(cause["item"], ""), cause["text"])
            previous_texts[cause["item"]] = cause["text"]
            body = bodies[cause["item"], cause["version"]].model_dump()
            rows.append(cause | {"diff": diff} | outcomes | {"body": body})
        return rows

    def diff(self, item: str, old: int | None = None, new: int | None = None) -> str:
        """Return the diff of `item` from version `old` to version `new`.

        `new` defaults to the latest version, and `old` to the version before `new`.
        """
        new_version = self.read_version(item, new)
        old = new_version.number - 1 if old is None else old
        old_text = self.read_version(item, old).to_text() if old else ""
        return diff_lines(old_text, new_version.to_text())

    def compare(self, old: RevisionSelector, new: RevisionSelector = None) -> list[Row]:
        """Return `item` and `diff` for each item that differs between `old` and `new`."""
        old_texts, new_texts = (
            {item: version.to_text() for item, version in self.read_state(at).versions.items()}
            for at in (old, new)
        )
        return [
            {"item": item, "diff": diff_lines(old_texts.get(item, ""), new_texts.get(item, ""))}
            for item in old_texts | new_texts
            if old_texts.get(item, "") != new_texts.get(item, "")
        ]

    def changes(self, status: str | None = None, run: str | None = None) -> list[LibraryChange]:
        """Return the changes, oldest first, filtered by `status` and by the `run` that caused them.

        `status` is `applied`, `pending` or `rejected`. `run` is an id, a unique prefix or `last`.
        """
        self.read_state()  # Raises NotFound for an unknown library.
        if run and not self.has_learned_from(run):
            run = runs.resolve_run_id(self.db, run)
        return self.ledger.read_changes(status=status, run=run)

    def has_learned_from(self, run: str) -> bool:
        """Return whether a change was caused by the run with this exact id, even if deleted."""
        return bool(self.ledger.read_changes(run=run))

    def find_duplicates(self) -> list[tuple[str, str]]:
        """Return the pairs of active items that are near-duplicates."""
        state, pairs = self.read_state(), set()
        for item, version in state.versions.items():
            duplicate = version.status == "active" and find_duplicate_item(
                state, version.body, item
            )
            if duplicate:
                pairs.add((min(item, duplicate), max(item, duplicate)))
        return sorted(pairs)

    def read_snapshots(self) -> dict[str, int]:
        return library_store.read_snapshots(self.db, self.name)

    # Editing

    def add(
        self, kind: str, name: str, fields: Mapping[str, Any], reason: str = ""
    ) -> LibraryChange:
        """Add an item of `kind` with `fields`, and store `reason` in its history.

        Its id is `name`, prefixed with the team of a rule or the agent of a skill. Raises BadInput
        for an invalid `kind`, `name` or field, and Conflict if the id exists.
        """
        body = validate_input(BODY_CLASSES[_validate_kind(kind)], fields, f"the {kind} {name}")
        item = "/".join(filter(None, (body.owner, _validate_name(name, kind))))

        def build_change(state: LibraryState) -> LibraryChange:
            if item in state.versions:
                raise Conflict(
                    f"there is already an item {item!r}; edit it, or choose another name"
                )
            return LibraryChange("add", [ItemEdit(item, body, reason)])

        return self.ledger.commit_change(build_change)

    def edit(
        self, item: str, fields: Mapping[str, Any], reason: str = "", base: int | None = None
    ) -> LibraryChange:
        """Replace `fields` of `item`, and keep what others changed since version `base`.

        `base` defaults to the latest version. Raises BadInput for an invalid field.
        """
        base_body = self.read_version(item, base).body
        body = validate_input(type(base_body), base_body.model_dump() | dict(fields), item)

        def build_change(state: LibraryState) -> LibraryChange:
            status = state.get_version(item).status
            return LibraryChange("edit", [ItemEdit(item, body, reason, base_body, status)])

        return self.ledger.commit_change(build_change)

    def retire(self, item: str, reason: str = "") -> LibraryChange:
        """Take `item` out of use, and store `reason` in its history. `rollback` reverses this."""
        return self.ledger.commit_change(
            lambda state: LibraryChange(
                "retire", [ItemEdit.create_retirement(state.get_version(item), reason)]
            )
        )

    def merge(self, team: str, into: str, reason: str = "") -> LibraryChange:
        """Retire `team`, and move its members and rules to the active team `into`."""
        reason = reason or f"{team} was merged into {into}."
        return self.ledger.commit_change(
            lambda state: LibraryChange("merge", _build_merge_edits(state, team, into, reason))
        )

    def rollback(self, item: str, to: int | None = None) -> LibraryChange:
        """Give `item` the content of version `to`, by default the previous one; 0 retires it."""
        to = self.read_version(item).number - 1 if to is None else to
        if to == 0:
            return self.retire(item, "Rolled back to before it existed.")
        target = self.read_version(item, to)
        return self.ledger.commit_change(
            lambda state: LibraryChange(
                "rollback", [_build_rollback_edit(state.get_version(item), target)]
            )
        )

    def restore(self, at: str | int) -> LibraryChange:
        """Roll every item back to `at`, and retire the items that were added after it."""
        targets, reason = self.read_state(at).versions, f"Rolled back to {at}, before it existed."

        def build_change(state: LibraryState) -> LibraryChange:
            edits = [
                _build_rollback_edit(latest, targets[item])
                if item in targets
                else ItemEdit.create_retirement(latest, reason)
                for item, latest in state.versions.items()
            ]
            return LibraryChange("rollback", edits)

        return self.ledger.commit_change(build_change)

    def undo(self, run: str, *, yes: bool = False) -> LibraryChange:
        """Reverse the changes that `run` caused, keep later ones, and retire the items it created.

        `run` is an exact id, which may be that of a deleted run. With `yes` it may also be a unique
        prefix or `last`. Raises NotFound otherwise, or if `run` caused no change.
        """
        if self.read_state().frozen:  # Checked first, because rejecting a change is irreversible.
            raise LibraryFrozen(self.name)
        if not self.has_learned_from(run):
            run = runs.resolve_run_id_strictly(self.db, run, yes)
        if not (changes := self.ledger.read_changes(run=run)):
            raise NotFound(f"library {self.name!r} has learned nothing from run {run!r}")
        reason = f"Undid what run {run} taught."
        for change in changes:
            if change.status == "pending":
                self.reject(change.id, reason)

        def build_change(state: LibraryState) -> LibraryChange:
            edits = [
                _invert_edit(edit, state.get_version(edit.item), reason)
                for change in reversed(changes)
                if change.status == "applied"
                for edit in change.edits
            ]
            return LibraryChange("undo", edits)

        return self.ledger.commit_change(build_change)

    def approve(self, change: str) -> LibraryChange:
        """Apply the change with the id `change`. Raises Conflict if it is not pending."""
        return self.ledger.decide_change(change, approve=True)

    def reject(self, change: str, reason: str | None = None) -> LibraryChange:
        """Reject the change with the id `change`, and add `reason` to its notes.

        Raises Conflict if it is not pending.
        """
        return self.ledger.decide_change(change, approve=False, note=reason)

    def snapshot(self, name: str, at: RevisionSelector = None) -> int:
        """Give the revision `at` the permanent `name`, and return that revision.

        Raises BadInput if `name` is invalid, and Conflict if it names another revision.
        """
        if _validate_name(name, "snapshot").isdecimal():
            raise BadInput(f"snapshot name {name!r} would be read as a revision; include a letter")
        revision = self.read_state(at).revision
        stored_revision = library_store.write_snapshot(self.db, self.name, name, revision)
        if stored_revision != revision:
            raise Conflict(
                f"snapshot {name!r} already names revision {stored_revision}; choose another name"
            )
        return revision

    def freeze(self, frozen: bool = True) -> None:
        """Make the library refuse every change, or with `frozen=False` accept changes again."""
        library_store.set_frozen(self.db, self.name, frozen)

    # Exporting

    def export(
        self,
        path: str | Path,
        format: str = "pool",
        at: RevisionSelector = None,
        team: str | None = None,
    ) -> None:
        """Write a new directory (`format` is `pool` or `skills`) or `team`'s Markdown `brief`.

        Only the owner can read the output. Raises BadInput for an unknown `format` or a directory
        that is not empty, and DigTagError if `path` cannot be written.
        """
        state = self.read_state(at)
        if format == "pool":
            export_pool(state, self.history(), Path(path))
        elif format == "skills":
            export_skills(state, Path(path))
        elif format == "brief":
            export_brief(state, team, Path(path))
        else:
            raise BadInput(f"a library is exported as pool, skills or brief, not {format!r}")

    def report(self, path: str | Path | None = None) -> Path:
        """Write the history as HTML to `path`, by default `dig-tag-library-NAME.html`.

        Returns the path. Raises DigTagError if it cannot be written.
        """
        data = build_report_data(
            self.read_state(),  # Read first, so that the other reads cover its revision.
            self.history(),
            self.ledger.read_changes(),
            self.read_snapshots(),
            library_store.read_learned_runs(self.db, self.name),
        )
        return write_library_report(self.name, data, path)

    def _read_versions(self, item: str | None) -> list[ItemVersion]:
        stored_versions = library_store.read_versions(self.db, self.name, item)
        return [ItemVersion.from_stored(stored) for stored in stored_versions]


def _summarize_item(version: ItemVersion) -> Row:
    body = version.body
    return {
        "item": version.item,
        "kind": body.kind,
        "version": version.number,
        "status": version.status,
        "runs": version.total_run_count,
        "failures": version.total_failure_count,
        "summary": getattr(body, "instruction", None) or getattr(body, "description", ""),
        "body": body.model_dump(),
    }


def _build_merge_edits(state: LibraryState, team: str, into: str, reason: str) -> list[ItemEdit]:
    teams = state.get_active(Team)
    if team == into or not {team, into} <= teams.keys():
        raise NotFound(
            f"{team!r} and {into!r} must be two different active teams; "
            "`dig-tag evolve list` shows them"
        )
    edits = [
        ItemEdit.create_retirement(state.get_version(team), reason),
        ItemEdit(into, merge_bodies(None, teams[into], teams[team]), reason, teams[into]),
    ]
    for item, rule in state.get_active(Rule, team=team).items():
        moved_rule = rule.model_copy(update={"team": into})
        edits.append(ItemEdit.create_retirement(state.get_version(item), reason))
        if duplicate := find_duplicate_item(state, moved_rule):
            base = state.get_version(duplicate).body
            edits.append(ItemEdit(duplicate, merge_bodies(None, base, moved_rule), reason, base))
        else:
            edits.append(ItemEdit(f"{into}/{item.rpartition('/')[2]}", moved_rule, reason))
    return edits


def _build_rollback_edit(latest: ItemVersion, target: ItemVersion) -> ItemEdit:
    reason = f"Rolled back to version {target.number}."
    return ItemEdit(latest.item, target.body, reason, latest.body, target.status)


def _invert_edit(edit: ItemEdit, latest: ItemVersion, reason: str) -> ItemEdit:
    if edit.base is None:
        return ItemEdit.create_retirement(latest, reason)
    status = "active" if edit.status == "retired" else latest.status
    return ItemEdit(edit.item, edit.base, reason, edit.body, status)


def _validate_kind(kind: str) -> str:
    if kind not in BODY_CLASSES:
        raise BadInput(f"an item's kind is one of {', '.join(BODY_CLASSES)}, not {kind!r}")
    return kind


def _validate_name(name: str, noun: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise BadInput(f"{noun} name {name!r} must be up to 100 letters, digits, - _ and dots")
    return name
