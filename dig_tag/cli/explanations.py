"""Commands that explain a run: `why`, `show` and `demo`."""

import gc
from typing import Annotated

import typer

import dig_tag
from dig_tag.cli.output import JsonOption, RunArgument, print_analysis, print_text

_SUGGESTED_COMMANDS = {
    "dig-tag show {run}": "its agents, tasks, messages and files",
    "dig-tag why {run} docs/notice.md": "who wrote a file, and from what",
    "dig-tag query": "the library of Cypher queries",
    "dig-tag ingest ~/.claude/projects": "load your own Claude Code sessions",
    "dig-tag why last": "explain the newest run",
}


def show_explanation(
    run: RunArgument,
    id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="A task (or the start of its goal), version, turn (turn-2), file, commit, event, "
            "call, activation or evidence. "
            "[default: the last answer that changed something]",
        ),
    ] = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="List every version, activation, call and input.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Explain a result: who produced it, from what, and on what evidence."""
    with dig_tag.connect() as store:
        # A lineage allocates many objects, and each collection would rescan all imported modules.
        gc.freeze()
        print_analysis(store.why(run, id, detail=detail), as_json)


def show_overview(run: RunArgument, as_json: JsonOption = False) -> None:
    """Summarize a run's agents, tasks, messages, files and anomalies."""
    with dig_tag.connect() as store:
        print_analysis(store.show(run), as_json)


def run_demo(as_json: JsonOption = False) -> None:
    """Load a small example run and explain its result."""
    with dig_tag.connect() as store:
        explanation = store.demo()
    if not as_json:
        print_text(
            f"A made-up run of five agents is stored. This is `dig-tag why {explanation.run}`:\n"
        )
    print_analysis(explanation, as_json)
    if not as_json:
        _print_suggestions(explanation.run)


def _print_suggestions(run: str) -> None:
    commands = [template.format(run=run) for template in _SUGGESTED_COMMANDS]
    width = max(map(len, commands))
    print_text("\nTry next")
    for command, description in zip(commands, _SUGGESTED_COMMANDS.values(), strict=True):
        print_text(f"  {command:{width}}  {description}")
