"""Commands about a team's structure, and the routing that can be learned from it."""

import re
from typing import Annotated, Any, cast

import typer

import dig_tag
from dig_tag.cli.output import (
    CsvOption,
    JsonOption,
    RunArgument,
    print_fields,
    print_table,
    print_text,
    print_to_stderr,
)
from dig_tag.cli.runs import ConversationOption, TagOption
from dig_tag.terminal import format_table

RunsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[RUN]...", help="Runs, tag:NAME or conversation:ID. [default: all]"),
]

_EDGE_COLUMNS = ["sender", "recipient", "deliveries", "probability"]
_MAX_EDGES_PER_PHASE = 20  # Applies to text output only.


def show_topology(
    runs: RunsArgument = None,
    run: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
    tag: TagOption = None,
    conversation: ConversationOption = None,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=AGENT,...", help="Merge agents into one, as in 'workers=w*'. Repeatable."
        ),
    ] = None,
    by: Annotated[str, typer.Option(help="Break down by agent, task or run.")] = "agent",
    task: Annotated[str | None, typer.Option(help="Only deliveries about this task.")] = None,
    steps: Annotated[
        str | None, typer.Option(metavar="START:END", help="Zero-based steps; END is exclusive.")
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show who sends to whom, with routing probabilities, and name the pattern."""
    options: dict[str, Any] = {
        "groups": _parse_groups(group or []),
        "steps": _parse_step_range(steps),
        "task": task,
    }
    selectors = [*(runs or ()), *(run or ())]
    with dig_tag.connect() as store:
        table = store.topology_table(
            *selectors, tag=tag, conversation=conversation, by=cast(Any, by), **options
        )
    patterns = {row[-1] for row in table.rows}
    if as_json or as_csv or len(patterns) != 1 or None in patterns:
        return print_table(table, as_json, as_csv)
    print_text(f"Pattern: {patterns.pop()}\n")
    return print_table(table, as_json, as_csv, table.columns[:-1])


def show_phases(
    run: RunArgument,
    boundaries: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP,...", help="The steps that start phases. [default: detected]"),
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Split a run where its routing changes, and show each phase's edges."""
    try:
        boundary_steps = [
            int(step) for text in boundaries or () for step in text.replace(",", " ").split()
        ]
    except ValueError:
        raise typer.BadParameter(
            f"--boundaries takes steps, as in 140,360, not {boundaries!r}"
        ) from None
    with dig_tag.connect() as store:
        table = store.phases_table(run, boundary_steps if boundaries else None)
    if as_csv:
        table.rows = [[*row[:3], *edge.values()] for row in table.rows for edge in row[3]]
        table.columns = [*table.columns[:3], *_EDGE_COLUMNS]
    if as_json or as_csv:
        return print_table(table, as_json, as_csv)
    for number, (start, end, pattern, edges) in enumerate(table.rows, 1):
        separator = "\n" * (number > 1)
        print_text(
            f"{separator}Phase {number}: steps {start}:{end}" + f", {pattern}" * bool(pattern)
        )
        print_text(
            format_table(
                _EDGE_COLUMNS, [list(edge.values()) for edge in edges[:_MAX_EDGES_PER_PHASE]]
            )
        )
        if len(edges) > _MAX_EDGES_PER_PHASE:
            print_text(f"and {len(edges) - _MAX_EDGES_PER_PHASE:,} more edges; --json has all")
    return None if table.rows else print_to_stderr("No agent sends to another in this run.")


def compare_runs(
    first_selector: Annotated[
        str, typer.Argument(metavar="A", help="A run, tag:NAME or conversation:ID.")
    ],
    second_selector: Annotated[
        str, typer.Argument(metavar="B", help="As for A. Groups are averaged per run.")
    ],
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Compare two runs or groups of runs: agents, edges, task structure, failures and cost."""
    with dig_tag.connect() as store:
        table = store.diff_table(first_selector, second_selector)
    if as_json or as_csv:
        return print_table(table, as_json, as_csv)
    differing_rows = [row for row in table.rows if not row[-1]]
    aspects = dict.fromkeys(row[0] for row in table.rows)
    if equal_aspects := [
        aspect for aspect in aspects if all(row[0] != aspect for row in differing_rows)
    ]:
        print_text(f"The same: {', '.join(equal_aspects)}." + "\n" * bool(differing_rows))
    column_count = 6 if any(row[5] is not None for row in differing_rows) else 5
    if differing_rows:
        print_text(
            format_table(
                table.columns[:column_count], [row[:column_count] for row in differing_rows]
            )
        )
    return None


def list_decisions(
    runs: RunsArgument = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write a Parquet file.")
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List each choice of call or recipient, with its context, effect, outcome and cost."""
    with dig_tag.connect() as store:
        table = store.decisions_table(*runs or (), parquet=output)
    if output is not None:
        return print_fields({"file": output, "format": "parquet", "rows": len(table.rows)}, as_json)
    text_columns = [
        "call",
        "agent",
        "task_kind",
        "tool",
        "recipient",
        "effect",
        "verdict",
        "success",
    ]
    return print_table(
        table, as_json, as_csv, text_columns if runs and len(runs) == 1 else ["run", *text_columns]
    )


def rank_agents(
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="A kind of task. [default: every kind]")
    ] = None,
    reviewer: Annotated[
        bool, typer.Option("--reviewer", help="Rank reviewers by accuracy.")
    ] = False,
    goal: Annotated[
        str | None, typer.Option(help="Only tasks whose goal contains this text.")
    ] = None,
    runs: Annotated[
        list[str] | None,
        typer.Option(
            "--from", metavar="RUN", help="A run, tag:NAME or conversation:ID. Repeatable."
        ),
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Rank agents for a kind of task by their assignments' outcomes, with 95% intervals."""
    role = "review" if reviewer else "work"
    with dig_tag.connect() as store:
        table = store.recommend_table(kind, *runs or (), role=role, goal=goal)
    print_table(table, as_json, as_csv)


def _parse_groups(options: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for option in options:
        name, _, members = option.partition("=")
        if not (name and members):
            raise typer.BadParameter(f"--group takes NAME=AGENT,..., not {option!r}")
        groups.setdefault(name.strip(), []).extend(member.strip() for member in members.split(","))
    return groups


def _parse_step_range(text: str | None) -> tuple[int, int | None] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{0,18}):(\d{0,18})", text.strip())):
        raise typer.BadParameter(f"--steps takes START:END, as in 140:360, not {text!r}")
    return int(match[1] or 0), int(match[2]) if match[2] else None
