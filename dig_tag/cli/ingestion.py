"""Commands that load traces: `ingest`, `import` and `serve`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console

import dig_tag
from dig_tag.cli.output import CsvOption, JsonOption, print_table, print_text, print_to_stderr
lazy from dig_tag.api import build_results_table
lazy from dig_tag.ingest.reading import IngestResult

NoRedactOption = Annotated[
    bool, typer.Option("--no-redact", help="Store secrets without redaction.")
]


def ingest_traces(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files or directories; - is standard input."),
    ],
    run: Annotated[str | None, typer.Option(metavar="ID", help="The run id to use.")] = None,
    format: Annotated[
        str | None, typer.Option(help="The trace format. [default: detected]")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Tag each run. Repeatable.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Follow the files as they grow.")] = False,
    no_redact: NoRedactOption = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Load traces. Loading is idempotent, and a longer copy of a trace updates its run."""
    options = {"run": run, "format": format, "redact": not no_redact, "tags": tag or ()}
    with dig_tag.connect() as store:
        if watch:
            _print_changes(store.watch(*paths, **options), as_json, as_csv)
        results = _collect_with_progress(store.iter_ingest(*paths, **options))
    _print_results(results, as_json, as_csv)


def import_store(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An archive from `dig-tag export --all`.")
    ],
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Load the runs and evolution libraries of another store."""
    with dig_tag.connect() as store:
        results = list(store.iter_import(file))
    _print_results(results, as_json, as_csv)


def receive_traces(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 selects a free port.")] = 4318,
    host: Annotated[
        str, typer.Option(help="A non-loopback address requires DIG_TAG_TOKEN.")
    ] = "127.0.0.1",
    no_redact: NoRedactOption = False,
) -> None:
    """Receive OpenTelemetry traces over OTLP/HTTP, until interrupted."""

    def print_endpoint(url: str) -> None:
        print_to_stderr(f"Receiving at {url}/v1/traces. Set OTEL_EXPORTER_OTLP_ENDPOINT={url}")

    token = os.environ.get("DIG_TAG_TOKEN")
    with dig_tag.connect() as store:
        store.serve(port, host, token=token, redact=not no_redact, ready=print_endpoint)


def _print_changes(results: Iterator[IngestResult], as_json: bool, as_csv: bool) -> None:
    """Print a line for each changed run, as JSON Lines if `as_json` is set."""
    if as_csv:
        raise typer.BadParameter("--watch and --csv cannot be combined")
    print_to_stderr("Watching. Press Ctrl-C to stop.")
    for result in results:
        if result.status in ("skipped", "unchanged"):
            continue
        if as_json:
            typer.echo(json.dumps(build_results_table([result]).to_dicts()[0]))
        elif result.error:
            print_to_stderr(f"Error: {result.error}")
        else:
            suffix = f"  ({result.redacted} redacted)" * bool(result.redacted)
            print_text(f"{result.run}  {result.status}  {result.source}{suffix}")


def _collect_with_progress(pending: Iterator[IngestResult]) -> list[IngestResult]:
    if not sys.stderr.isatty():
        return list(pending)
    results = []
    with Console(stderr=True).status("Loading") as status:
        for result in pending:
            results.append(result)
            status.update(f"Loading ({len(results):,} done)")
    return results


def _print_results(results: list[IngestResult], as_json: bool, as_csv: bool) -> None:
    # A directory may hold many files that are not traces, so text output only counts them.
    hide_skipped = not (as_json or as_csv) and any(result.status != "skipped" for result in results)
    listed_results = [
        result for result in results if not (hide_skipped and result.status == "skipped")
    ]
    print_table(
        build_results_table(listed_results), as_json, as_csv, ["run", "status", "format", "source"]
    )
    for result in listed_results:
        if result.status == "failed" or (result.error and not (as_json or as_csv)):
            print_to_stderr(
                f"{'Error' if result.status == 'failed' else 'Skipped'}: {result.error}"
            )
    if len(results) > 1:
        counts = Counter(result.status for result in results)
        print_to_stderr(", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
    if redaction_count := sum(result.redacted for result in results):
        print_to_stderr(f"Redacted {redaction_count:,} secret{'s' * (redaction_count > 1)}.")
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)
