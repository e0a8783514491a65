"""Commands that locate faults in a run: `diagnose`, `recheck` and `trace`."""

from collections import defaultdict
from typing import Annotated, Any

import typer

import dig_tag
from dig_tag.cli.output import (
    CsvOption,
    JsonOption,
    RunArgument,
    print_json,
    print_table,
    print_text,
    print_to_stderr,
)

_MAX_LISTED_ITEMS = 20


def show_findings(run: RunArgument, as_json: JsonOption = False, as_csv: CsvOption = False) -> None:
    """Find coordination faults, such as unread messages, failed checks and lost writes."""
    with dig_tag.connect() as store:
        table = store.findings(run)
    if as_json or as_csv:
        return print_table(table, as_json, as_csv)
    findings_by_kind = defaultdict(list)
    for row in table.to_dicts():
        findings_by_kind[row["severity"], row["kind"]].append(row)
    for (severity, kind), rows in findings_by_kind.items():
        print_text(f"{severity}: {kind}")
        for row in rows[:_MAX_LISTED_ITEMS]:
            print_text(f"  {row['message']}{_format_source_location(row)}")
        if len(rows) > _MAX_LISTED_ITEMS:
            print_text(f"  and {len(rows) - _MAX_LISTED_ITEMS} more; --json gives them all")
    return None if findings_by_kind else print_to_stderr("No findings.")


def show_suspects(
    run: RunArgument,
    id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="Failed evidence, or an incorrect version, event or call. "
            "[default: the failed checks, else the final answer]",
        ),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="Maximum suspects.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Rank the steps that may have caused a fault, and list what depends on it."""
    with dig_tag.connect() as store:
        result = store.recheck(run, id, limit=limit)
    if as_json:
        return print_json(result)
    if not result["start"]:
        return print_to_stderr("The run has no calls, so there is nothing to recheck.")
    print_text("From " + ", ".join(f"{start['kind']} {start['id']}" for start in result["start"]))
    print_text(
        "\nSuspects (places to look, not verdicts)" if result["suspects"] else "\nNo suspects"
    )
    for rank, row in enumerate(result["suspects"], 1):
        print_text(f"{rank:3}. {_format_call(row)}\n     {_collapse_whitespace(row['reason'])}")
    tainted_ids = defaultdict(list)
    for row in result["tainted"]:
        tainted_ids[row["kind"]].append(row["id"])
    print_text("\nTainted" if tainted_ids else "\nNothing is tainted")
    for kind, ids in tainted_ids.items():
        remainder = (
            f" and {len(ids) - _MAX_LISTED_ITEMS} more" if len(ids) > _MAX_LISTED_ITEMS else ""
        )
        print_text(
            f"  {kind:9} {_collapse_whitespace(', '.join(ids[:_MAX_LISTED_ITEMS]))}{remainder}"
        )
    return None


def show_value_path(
    run: RunArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A value, claim or file name.")],
    as_json: JsonOption = False,
) -> None:
    """Show where a value first entered a run, and how it reached the result."""
    with dig_tag.connect() as store:
        result = store.trace(run, text)
    if as_json:
        return print_json(result)
    print_text(_collapse_whitespace(result["summary"]))
    chain = result["chain"]
    if result["origin"] != chain[0]:
        print_text(f"\nFirst seen\n{_format_path_step(result['origin'])}")
    print_text("\nPath")
    if len(chain) > 2 * _MAX_LISTED_ITEMS:
        print_text(
            "\n".join(map(_format_path_step, chain[:_MAX_LISTED_ITEMS]))
            + f"\n  ({len(chain) - 2 * _MAX_LISTED_ITEMS} more steps)"
        )
        chain = chain[-_MAX_LISTED_ITEMS:]
    return print_text("\n".join(map(_format_path_step, chain)))


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _format_source_location(row: dict[str, Any]) -> str:
    if row["line"] is None:
        return ""
    return f" (line {row['line']}" + (
        f" of {row['file'].rpartition('/')[2]})" if row["file"] else ")"
    )


def _format_call(row: dict[str, Any]) -> str:
    call_id, location = row["source_id"] or row["call"], _format_source_location(row)
    return _collapse_whitespace(f"{row['agent']}, {row['tool']} {call_id}{location}")


def _format_path_step(row: dict[str, Any]) -> str:
    subject = (
        _format_call(row) if row["agent"] else f"event {row['event']}{_format_source_location(row)}"
    )
    action = f"{row['how']} it" + (f" ({row['resource']})" if row["resource"] else "")
    return f"  {_collapse_whitespace(f'{subject}: {action}')}" + (
        f"\n      {row['excerpt']}" if row["excerpt"] else ""
    )
