"""Commands that display a run in a web browser: `report` and `browser`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated
lazy import webbrowser

import typer

import dig_tag
from dig_tag.cli.output import (
    JsonOption,
    RunArgument,
    print_fields,
    print_json,
    print_text,
    print_to_stderr,
)
lazy from dig_tag.server.browser import write_plugin


def write_report(
    run: RunArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            readable=False,
            help="The file. [default: dig-tag-RUN.html]",
        ),
    ] = None,
    open_file: Annotated[
        bool, typer.Option("--open", help="Open the file in a web browser.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a run's diagram, findings and costs as one self-contained HTML file."""
    with dig_tag.connect() as store:
        path = store.report(run := store.resolve_run_id(run), output)
    print_report_path(path, {"run": run}, open_file, as_json)


def print_report_path(path: Path, subject: dict[str, str], open_file: bool, as_json: bool) -> None:
    if str(path) == "-":
        return
    print_fields(subject | {"file": str(path)}, as_json)
    if open_file:
        _open_url(path.resolve().as_uri())


def open_neo4j_browser(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="The run to draw. [default: the latest]")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Your own server's Browser URL, if not on port 7474.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the URL.")] = False,
    plugin: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only write a plugin jar for your own server."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Open Neo4j Browser with a style sheet, a tour, favourites and a query that draws RUN."""
    if plugin:
        write_plugin(plugin)
        print_fields({"plugin": str(plugin)}, as_json)
        return
    with dig_tag.connect() as store:
        link = store.browser(run, url=url)
    if as_json:
        print_json(asdict(link))
        return
    opened = not no_open and _open_url(link.url)
    print_text(link.url.partition("?")[0] if opened else link.url)
    password_source = link.password_file or "NEO4J_PASSWORD"
    print_to_stderr(f"\nSign in as {link.username}, with the password in {password_source}")
    print_to_stderr("Then press Ctrl-Enter to run the query in the editor, or follow the tour.")


def _open_url(url: str) -> bool:
    if not (opened := webbrowser.open(url)):
        print_to_stderr("No web browser was found; open the URL or file manually.")
    return opened
