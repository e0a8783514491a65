"""Building the data of a library's HTML report."""

from collections import defaultdict

from dig_tag.evolution.library.items import ItemVersion, LibraryState
from dig_tag.evolution.library.ledger import LibraryChange
from dig_tag.model.values import format_caption
from dig_tag.store.database import Row
from dig_tag.store.library import LearnedRun

_SUMMARY_FIELDS = ("description", "instruction", "members")
_VERSION_KEYS = ("version", "diff", "runs_before", "score_before", "runs_after", "score_after")
_CHANGE_KEYS = (
    *("id", "kind", "status", "revision", "at", "run", "run_deleted"),
    *("model", "cost", "notes", "edits"),
)


def build_report_data(
    state: LibraryState,
    history: list[Row],
    changes: list[LibraryChange],
    snapshots: dict[str, int],
    learned_runs: list[LearnedRun],
) -> Row:
    """Omit the changes and runs after `state.revision`, which a concurrent evolver may add."""
    versions_by_change: dict[str, list[Row]] = defaultdict(list)
    for version in history:
        versions_by_change[version["change"]].append(version)
    change_rows = [
        _describe_change(change, versions_by_change[change.id])
        for change in changes
        if (change.revision or int(change.id[1:])) <= state.revision
    ]
    return {
        "library": {"name": state.library, "revision": state.revision, "frozen": state.frozen},
        "items": [_describe_item(version) for version in state.versions.values()],
        "changes": [row for row in change_rows if row["edits"] or row["notes"]],
        "reflected": len({row["run"] for row in change_rows} - {None}),
        "snapshots": list(snapshots.items()),
        "runs": [
            run._asdict() | {"title": format_caption(run.title or "", 120)}
            for run in learned_runs
            if run.revision <= state.revision
        ],
    }


def _describe_item(version: ItemVersion) -> Row:
    body = version.body
    return {
        "id": version.item,
        "kind": body.kind,
        "version": version.number,
        "status": version.status,
        "runs": version.total_run_count,
        "failures": version.total_failure_count,
        "text": body.to_text(),
        "body": body.model_dump(include={*body.immutable_fields, *_SUMMARY_FIELDS}),
    }


def _describe_change(change: LibraryChange, versions: list[Row]) -> Row:
    """An applied change shows the `versions` that it created, and any other its proposed edits."""
    row, versions_by_item = change.to_dict(), {version["item"]: version for version in versions}
    for edit_row, edit in zip(row["edits"], change.edits, strict=True):
        edit_row["owner"] = edit.body.owner or edit.item
        if version := versions_by_item.get(edit.item):
            edit_row |= {key: version[key] for key in _VERSION_KEYS}
            if version["version"] > 1 and edit_row["action"] == "create":
                edit_row["action"] = "revise"
    outcome = versions[0]["run_outcome"] if versions else None
    return {key: row[key] for key in _CHANGE_KEYS} | {"outcome": outcome}
