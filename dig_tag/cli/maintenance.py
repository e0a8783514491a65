"""Commands that maintain a store: `verify` and `prune`."""

from typing import Annotated

import typer

import dig_tag
from dig_tag.cli.output import CsvOption, JsonOption, print_table, print_to_stderr
from dig_tag.cli.runs import TagOption
lazy from dig_tag.store.queries import Table


def verify_graphs(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="The run to check. [default: all]")
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Check that each stored graph equals the graph derived from its records."""
    with dig_tag.connect() as store:
        problems = store.verify_table(run)
    if problems.rows or as_json or as_csv:
        print_table(problems, as_json, as_csv)
    if problems.rows:
        raise dig_tag.DigTagError(
            "the store is damaged; delete the listed runs and ingest them again"
        )
    print_to_stderr("No problems found.")


def prune_runs(
    older_than: Annotated[
        str | None, typer.Option(metavar="TIME", help="An age such as 90d, or a date.")
    ] = None,
    tag: TagOption = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="TAG", help="Keep runs with this tag. Repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs without deleting them.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Delete runs by age, by tag, or by both."""
    with dig_tag.connect() as store:
        run_ids = store.prune(older_than=older_than, tag=tag, keep=keep or (), dry_run=dry_run)
    status = "would be deleted" if dry_run else "deleted"
    print_table(Table(["run", "status"], [[run, status] for run in run_ids]), as_json, as_csv)
