"""The Typer application, with its commands in the order that `--help` lists them."""

import logging
import sys
from typing import Annotated
lazy from importlib import metadata

import typer

from dig_tag.cli import (
    db,
    diagnosis,
    evolve,
    experiments,
    explanations,
    ingestion,
    maintenance,
    mcp,
    query_commands,
    runs,
    search,
    structure,
    viewers,
)
from dig_tag.cli.output import StderrLogHandler, print_to_stderr
from dig_tag.errors import DigTagError

app = typer.Typer(
    help="Provenance for teams of LLM agents: who produced this, from what, and what must be "
    "rechecked. Start with `dig-tag demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # It would print local variables, including passwords.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(metadata.version("dig-tag"))
        raise typer.Exit


@app.callback()
def declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command("demo")(explanations.run_demo)
app.command("ingest")(ingestion.ingest_traces)
app.command("runs")(runs.list_runs)
app.command("show")(explanations.show_overview)
app.command("why")(explanations.show_explanation)
app.command("diagnose")(diagnosis.show_findings)
app.command("recheck")(diagnosis.show_suspects)
app.command("trace")(diagnosis.show_value_path)
app.command("blame")(search.show_writers)
app.command("search")(search.show_matches)
app.command("topology")(structure.show_topology)
app.command("phases")(structure.show_phases)
app.command("diff")(structure.compare_runs)
app.command("decisions")(structure.list_decisions)
app.command("recommend")(structure.rank_agents)
app.command("experiments")(experiments.reproduce_experiments)
app.command("report")(viewers.write_report)
app.command("browser")(viewers.open_neo4j_browser)
app.command("query")(query_commands.execute_query)
app.command("cypher")(query_commands.execute_cypher)
app.command("annotate")(runs.annotate_run)
app.command("tag")(runs.tag_run)
app.command("export")(runs.export_runs)
app.command("import")(ingestion.import_store)
app.command("delete")(runs.delete_run)
app.command("prune")(maintenance.prune_runs)
app.command("verify")(maintenance.verify_graphs)
app.command("serve")(ingestion.receive_traces)
app.command("mcp")(mcp.mcp)
app.add_typer(evolve.app, name="evolve")
app.add_typer(db.app, name="db")


def run_app() -> None:
    logging.getLogger("dig_tag").addHandler(StderrLogHandler())
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # Hides its retry warnings.
    try:
        app(prog_name="dig-tag")
    except DigTagError as error:
        print_to_stderr(f"Error: {error}")
        sys.exit(1)
