"""The `dig-tag evolve` commands that read and edit a library."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer

import dig_tag
from dig_tag.cli.confirmation import YesOption, confirm_run
from dig_tag.cli.output import (
    CsvOption,
    JsonOption,
    RunArgument,
    print_fields,
    print_json,
    print_table,
    print_text,
    print_to_stderr,
)
from dig_tag.cli.query_commands import parse_key_values
from dig_tag.cli.viewers import print_report_path
from dig_tag.errors import BadInput
lazy from dig_tag.evolution.library.ledger import LibraryChange
lazy from dig_tag.evolution.library.library import Library
lazy from dig_tag.store.library import list_libraries
lazy from dig_tag.store.queries import Table

LibraryOption = Annotated[
    str, typer.Option("--library", "-l", envvar="DIG_TAG_LIBRARY", help="The library's name.")
]
AtOption = Annotated[str | None, typer.Option(metavar="SNAPSHOT", help="A snapshot or a revision.")]
ReasonOption = Annotated[str, typer.Option(help="The reason to store in the history.")]
ItemArgument = Annotated[
    str, typer.Argument(metavar="ITEM", help="An id from `dig-tag evolve list`.")
]
OptionalItemArgument = Annotated[str | None, typer.Argument(metavar="[ITEM]")]
FieldsArgument = Annotated[
    list[str], typer.Argument(metavar="FIELD=VALUE...", help="Text, or FIELD:=JSON for a list.")
]
ChangesArgument = Annotated[
    list[str], typer.Argument(metavar="CHANGE...", help="Ids from `pending`.")
]


def init_library(
    pool: Annotated[
        Path | None, typer.Argument(metavar="[POOL]", help="A pool's directory.")
    ] = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Create a library from the starter pool, or import a pool in the EvoTeam authors' layout."""
    with _open_library(name) as library:
        print_change(library.init(pool), as_json, with_diffs=False)


def show_libraries(as_json: JsonOption = False, as_csv: CsvOption = False) -> None:
    """List the libraries in the store."""
    with dig_tag.connect() as store:
        rows = [[row.library, row.revision, row.frozen] for row in list_libraries(store.db)]
    print_table(Table(["library", "revision", "frozen"], rows), as_json, as_csv)


def list_items(
    kind: Annotated[str | None, typer.Argument(help="agents, teams, rules or skills.")] = None,
    retired: Annotated[bool, typer.Option("--retired", help="Include retired items.")] = False,
    at: AtOption = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List a library's items, with their run and failure counts."""
    with _open_library(name) as library:
        items = library.items(kind, at, retired)
    status_column = ["status"] if retired else []
    columns = ["item", "kind", "version", *status_column, "runs", "failures", "summary"]
    table = Table(list(items[0] if items else columns), [list(item.values()) for item in items])
    print_table(table, as_json, as_csv, columns)


def show_item(
    item: ItemArgument, name: LibraryOption = "main", as_json: JsonOption = False
) -> None:
    """Show an item, and for each version its cause, its diff and the scores before and after."""
    with _open_library(name) as library:
        history = library.history(item)
    if as_json:
        return print_json(history[-1] | {"history": history})
    lines = [f"{history[-1]['kind']} {item}", indent(history[-1]["text"], "  ")]
    for version in reversed(history):
        lines += ["", *_format_version(version)]
    return print_text("\n".join(lines))


def show_diff(
    item: OptionalItemArgument = None,
    old: Annotated[
        str | None, typer.Option("--from", help="A version; with no item, a snapshot.")
    ] = None,
    new: Annotated[
        str | None, typer.Option("--to", help="As for --from. [default: the latest]")
    ] = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Compare two versions of an item or, with no item, two snapshots of the library."""
    if not (item or old):
        raise BadInput("name an item, or a snapshot with --from")
    with _open_library(name) as library:
        if item:
            diff = library.diff(item, _parse_version_number(old), _parse_version_number(new))
            rows = [{"item": item, "diff": diff}]
        else:
            rows = library.compare(old, new)
    if as_json:
        return print_json(rows)
    text = "\n".join(f"{row['item']}\n{indent(row['diff'], '  ')}" for row in rows if row["diff"])
    return print_text(text) if text else print_to_stderr("No difference.")


def show_log(
    run: Annotated[str | None, typer.Option(help="Only the changes that this run caused.")] = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """List a library's changes, and what the guards refused."""
    with _open_library(name) as library:
        changes = library.changes(run=run)
    if not (as_json or run):
        changes = [change for change in changes if change.edits or change.notes]
    _print_changes(changes, as_json, with_diffs=bool(run))


def show_pending(name: LibraryOption = "main", as_json: JsonOption = False) -> None:
    """Show the changes that wait for approval."""
    with _open_library(name) as library:
        _print_changes(library.changes("pending"), as_json)


def approve_changes(
    changes: ChangesArgument, name: LibraryOption = "main", as_json: JsonOption = False
) -> None:
    """Apply pending changes."""
    with _open_library(name) as library:
        _print_changes([library.approve(change) for change in changes], as_json, with_diffs=False)


def reject_changes(
    changes: ChangesArgument,
    reason: ReasonOption = "",
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Reject pending changes."""
    with _open_library(name) as library:
        rejected = [library.reject(change, reason) for change in changes]
    _print_changes(rejected, as_json, with_diffs=False)


def add_item(
    kind: Annotated[str, typer.Argument(help="agent, team, rule or skill.")],
    item_name: Annotated[str, typer.Argument(metavar="NAME")],
    fields: FieldsArgument,
    reason: ReasonOption = "",
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Add an item."""
    with _open_library(name) as library:
        print_change(library.add(kind, item_name, parse_key_values(fields), reason), as_json)


def edit_item(
    item: ItemArgument,
    fields: FieldsArgument,
    reason: ReasonOption = "",
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Replace some of an item's fields, as a new version."""
    with _open_library(name) as library:
        print_change(library.edit(item, parse_key_values(fields), reason), as_json)


def retire_item(
    item: ItemArgument,
    reason: ReasonOption = "",
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Take an item out of use. `rollback` restores it."""
    with _open_library(name) as library:
        print_change(library.retire(item, reason), as_json)


def merge_teams(
    team: str,
    into: str,
    reason: ReasonOption = "",
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Retire a team, and move its members and rules to another."""
    with _open_library(name) as library:
        print_change(library.merge(team, into, reason), as_json)


def roll_back(
    item: OptionalItemArgument = None,
    to: Annotated[str | None, typer.Option(help="A version; with no item, a snapshot.")] = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Roll one item back, by default by one version, or the whole library to a snapshot."""
    with _open_library(name) as library:
        # An empty ITEM, as from an unset shell variable, must not select the whole library.
        if item is not None:
            change = library.rollback(item, _parse_version_number(to))
        elif to is not None:
            change = library.restore(to)
        else:
            raise BadInput("name an item, or a snapshot with --to")
    print_change(change, as_json, with_diffs=item is not None)


def undo_run(
    run: RunArgument,
    yes: YesOption = False,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Reverse the changes that one run caused. A prefix or `last` needs confirmation, or --yes."""
    with _open_library(name) as library:
        if not library.has_learned_from(run):  # The exact id of a deleted run is also accepted.
            run = confirm_run(library.db, run, yes, "Undo what was learned from")
        print_change(library.undo(run), as_json)


def create_or_list_snapshots(
    snapshot: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Give the latest revision a permanent name; with no name, list the snapshots."""
    with _open_library(name) as library:
        library.read_state()  # Raises NotFound for an unknown library.
        revisions = {snapshot: library.snapshot(snapshot)} if snapshot else library.read_snapshots()
    rows = [list(entry) for entry in revisions.items()]
    print_table(Table(["snapshot", "revision"], rows), as_json, as_csv)


def freeze_library(name: LibraryOption = "main", as_json: JsonOption = False) -> None:
    """Make a library refuse every change. It can still be used."""
    _set_frozen(name, True, as_json)


def unfreeze_library(name: LibraryOption = "main", as_json: JsonOption = False) -> None:
    """Let a frozen library change again."""
    _set_frozen(name, False, as_json)


def export_library(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A new directory, or a brief's file.")
    ],
    format: Annotated[str, typer.Option("--as", help="pool, skills or brief.")] = "pool",
    team: Annotated[str | None, typer.Option(help="The team of a brief.")] = None,
    at: AtOption = None,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Write the library as a pool, its skills as Agent Skills, or a team as a Markdown brief."""
    with _open_library(name) as library:
        library.export(output, format, at, team)
    print_fields({"library": name, "format": format, "path": str(output)}, as_json)


def write_report(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            readable=False,
            help="[default: dig-tag-library-NAME.html]",
        ),
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--open", help="Open it in your web browser.")
    ] = False,
    name: LibraryOption = "main",
    as_json: JsonOption = False,
) -> None:
    """Write each team's and agent's history, with diffs, causes and outcomes, as one HTML file."""
    with _open_library(name) as library:
        path = library.report(output)
    print_report_path(path, {"library": name}, open_browser, as_json)


def delete_library(
    name: Annotated[str, typer.Argument(metavar="LIBRARY")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm: this cannot be undone.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete a library with all its history. Its runs are not deleted."""
    if not yes:
        raise BadInput("deleting a library cannot be undone; add --yes")
    with _open_library(name) as library:
        library.delete()
    print_fields({"library": name, "status": "deleted"}, as_json)


LIBRARY_COMMANDS: dict[str, Callable[..., None]] = {
    "init": init_library,
    "list": list_items,
    "show": show_item,
    "diff": show_diff,
    "log": show_log,
    "pending": show_pending,
    "approve": approve_changes,
    "reject": reject_changes,
    "add": add_item,
    "edit": edit_item,
    "retire": retire_item,
    "merge": merge_teams,
    "rollback": roll_back,
    "undo": undo_run,
    "snapshot": create_or_list_snapshots,
    "freeze": freeze_library,
    "unfreeze": unfreeze_library,
    "export": export_library,
    "report": write_report,
    "libraries": show_libraries,
    "delete": delete_library,
}


def print_change(change: LibraryChange, as_json: bool, with_diffs: bool = True) -> None:
    data = change.to_dict()
    if as_json:
        return print_json(data)
    cause = _format_cause(change.run, change.run_deleted)
    lines = [f"{change.id}: {change.kind}{cause}, {change.status if change.edits else 'no change'}"]
    for edit in data["edits"]:
        cites = f" (cites {', '.join(edit['cites'])})" if edit["cites"] else ""
        lines.append(f"  {edit['action']} {edit['kind']} {edit['item']}  {edit['reason']}{cites}")
        if with_diffs and edit["diff"]:
            lines.append(indent(edit["diff"], "    "))
    lines += [f"  {text}" for text in change.notes]
    return print_text("\n".join(line.rstrip() for line in lines))


def _print_changes(
    changes: Sequence[LibraryChange], as_json: bool, with_diffs: bool = True
) -> None:
    if as_json:
        return print_json([change.to_dict() for change in changes])
    for change in changes:
        print_change(change, False, with_diffs)
    return None if changes else print_to_stderr("No changes.")


def _format_version(row: dict[str, Any]) -> list[str]:
    """`row` is one entry of `Library.history()`."""
    cause = row["cause"] + _format_cause(row["run"], row["run_deleted"])
    cites = f", citing {', '.join(row['cites'])}" if row["cites"] else ""
    scores = [
        f"{period}: {row[f'score_{period}']:.2f} over {count} run{'' if count == 1 else 's'}"
        for period in ("before", "after")
        if (count := row[f"runs_{period}"]) and row[f"score_{period}"] is not None
    ]
    details = [row["reason"], scores and "Score " + "; ".join(scores)]
    if row["version"] > 1:
        details += [line for line in row["diff"].splitlines() if line[0] != " "]
    heading = f"version {row['version']} ({row['change']}): {cause}{cites}"
    return [heading, *(f"  {detail}" for detail in details if detail)]


def _format_cause(run: str | None, is_deleted: bool) -> str:
    return f" on {'deleted ' if is_deleted else ''}run {run}" if run else ""


@contextmanager
def _open_library(name: str) -> Iterator[Library]:
    with dig_tag.connect() as store:
        yield store.library(name)


def _set_frozen(name: str, frozen: bool, as_json: bool) -> None:
    with _open_library(name) as library:
        library.freeze(frozen)
    print_fields({"library": name, "frozen": frozen}, as_json)


def _parse_version_number(text: str | None) -> int | None:
    if text is not None and not text.isdecimal():
        raise BadInput(f"an item's version is a number, not {text!r}")
    return None if text is None else int(text)
