"""Commands that list, annotate, export and delete runs."""

import json
from contextlib import suppress
from typing import Annotated, Any, cast

import typer

import dig_tag
from dig_tag.cli.confirmation import YesOption, confirm_run
from dig_tag.cli.output import (
    CsvOption,
    JsonOption,
    RunArgument,
    print_fields,
    print_table,
    print_truncated_table,
)

ProjectOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Only projects whose name contains TEXT.")
]
ConversationOption = Annotated[
    str | None, typer.Option(metavar="ID", help="Only runs of this conversation.")
]
TagOption = Annotated[str | None, typer.Option(help="Only runs with this tag.")]

_DEFAULT_RUN_LIMIT = 50
_RUN_COLUMNS = ["run", "started", "format", "agents", "calls", "title"]


def list_runs(
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A date or time, or an age such as 7d or 12h."),
    ] = None,
    project: ProjectOption = None,
    conversation: ConversationOption = None,
    tag: TagOption = None,
    limit: Annotated[
        int | None,
        typer.Option(min=0, help=f"Maximum rows. [default: {_DEFAULT_RUN_LIMIT} in text output]"),
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the stored runs, newest first."""
    use_default_limit = limit is None and not (as_json or as_csv)
    if use_default_limit:
        limit = _DEFAULT_RUN_LIMIT + 1  # The extra row detects truncation.
    filters = {"since": since, "project": project, "conversation": conversation, "tag": tag}
    with dig_tag.connect() as store:
        table = store.table("runs", limit=limit, **filters)
    if use_default_limit:
        print_truncated_table(table, _DEFAULT_RUN_LIMIT, _RUN_COLUMNS)
    else:
        print_table(table, as_json, as_csv, _RUN_COLUMNS)


def annotate_run(
    run: RunArgument,
    version: Annotated[
        str | None, typer.Argument(metavar="[VERSION]", help="The task version. [default: the run]")
    ] = None,
    verdict: Annotated[str | None, typer.Option(help="pass, fail or unknown.")] = None,
    payload: Annotated[str | None, typer.Option(help="Details, as JSON or text.")] = None,
    source: Annotated[str, typer.Option(help="The evidence's source, such as ci.")] = "user",
    outcome: Annotated[str | None, typer.Option(help="The run's outcome, such as success.")] = None,
    score: Annotated[float | None, typer.Option(help="The run's score.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Attach an outcome or evidence, such as a CI result, to a run."""
    parsed_payload: Any = payload
    with suppress(ValueError):
        parsed_payload = json.loads(payload or "")
    fields = {
        "payload": parsed_payload,
        "verdict": cast(Any, verdict),
        "outcome": outcome,
        "score": score,
    }
    with dig_tag.connect() as store:
        evidence_id = store.annotate(
            run := store.resolve_run_id(run), version, source=source, **fields
        )
    print_fields({"run": run, "version": version, "evidence": evidence_id}, as_json)


def tag_run(
    run: RunArgument,
    tags: Annotated[list[str], typer.Argument(metavar="TAG...")],
    remove: Annotated[bool, typer.Option("--remove", help="Remove the tags.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Tag a run, to find and compare groups of runs."""
    with dig_tag.connect() as store:
        run = store.resolve_run_id(run)
        current_tags = store.tag(run, remove=tags) if remove else store.tag(run, *tags)
    print_fields({"run": run, "tags": current_tags}, as_json)


def export_runs(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]")] = None,
    format: Annotated[
        str, typer.Option("--as", help="native, dig-tag.v3, prov, graphml, parquet or csv.")
    ] = "native",
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Gzipped if it ends in .gz.")
    ] = "-",
    table: Annotated[
        str | None,
        typer.Option(
            help="For parquet and csv: calls (the default), events, versions, relationships and "
            "so on. With -o DIRECTORY/, each table gets a file."
        ),
    ] = None,
    export_all: Annotated[
        bool,
        typer.Option("--all", help="Export the whole store, as a zip file for `dig-tag import`."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a run to a file, or to standard output."""
    if export_all != (run is None) or (
        export_all and (output == "-" or format != "native" or table)
    ):
        raise dig_tag.BadInput(
            "expected either RUN, or --all with -o FILE and without --as or --table"
        )
    with dig_tag.connect() as store:
        if run is None:
            print_fields({"runs": store.export_all(output), "file": output}, as_json)
            return
        store.export(run := store.resolve_run_id(run), output, format, table=table)
    if output != "-":
        print_fields({"run": run, "format": format, "file": output}, as_json)


def delete_run(run: RunArgument, yes: YesOption = False, as_json: JsonOption = False) -> None:
    """Delete a run and all of its data. A prefix or `last` needs confirmation, or --yes."""
    with dig_tag.connect() as store:
        run = confirm_run(store.db, run, yes, "Delete")
        print_fields({"run": store.delete(run), "status": "deleted"}, as_json)
