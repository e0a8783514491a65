"""The `mcp` command."""

from typing import Annotated

import typer

lazy from dig_tag.mcp.server import serve_stdio


def mcp(
    run: Annotated[
        str | None,
        typer.Option(
            envvar="DIG_TAG_RUN", help="The team's run. [default: one for the working directory]"
        ),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(envvar="DIG_TAG_AGENT", help="This agent's name. [default: a new one]"),
    ] = None,
    teammate: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An agent to send to before it has joined. Repeatable."),
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer only the provenance tools.")
    ] = False,
) -> None:
    """Give an agent the task, message and provenance tools, as an MCP server over stdio."""
    serve_stdio(run, agent, teammate or [], read_only)
