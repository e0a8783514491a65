"""Commands that search all runs: `blame` and `search`."""

from typing import Annotated

import typer

import dig_tag
from dig_tag.cli.output import CsvOption, JsonOption, print_table, print_truncated_table
from dig_tag.cli.runs import ProjectOption

_DEFAULT_MATCH_LIMIT = 20
_MATCH_COLUMNS = ["run", "started", "title", "who", "excerpt"]


def show_writers(
    target: Annotated[
        str, typer.Argument(metavar="PATH|COMMIT", help="A file path or a commit hash.")
    ],
    project: ProjectOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show the run, prompt, agent, task and checks for a commit, or for each write of a file."""
    with dig_tag.connect() as store:
        table = store.blame_table(target, project=project)
    text_columns = ["run", "at", "agent", "checks", "task", "prompt"]
    if not (as_json or as_csv):
        checks_index = table.columns.index("checks")
        for row in table.rows:
            row[checks_index] = row[checks_index] or "none"
        for column in ("resource", "project"):
            if len({row[table.columns.index(column)] for row in table.rows}) > 1:
                text_columns.insert(2, column)
    print_table(table, as_json, as_csv, text_columns)


def show_matches(
    text: Annotated[
        list[str], typer.Argument(metavar="TEXT...", help='Words, or a "quoted phrase".')
    ],
    project: ProjectOption = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help=f"Maximum rows. [default: {_DEFAULT_MATCH_LIMIT} in text output]"),
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Find the runs in which one passage contains all the words, newest first."""
    use_default_limit = limit is None and not (as_json or as_csv)
    if use_default_limit:
        limit = _DEFAULT_MATCH_LIMIT + 1  # The extra row detects truncation.
    with dig_tag.connect() as store:
        table = store.search_table(" ".join(text), project=project, limit=limit)
    if use_default_limit:
        print_truncated_table(table, _DEFAULT_MATCH_LIMIT, _MATCH_COLUMNS)
    else:
        print_table(table, as_json, as_csv, _MATCH_COLUMNS)
