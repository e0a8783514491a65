"""Confirmation for destructive commands."""

import sys
from typing import Annotated

import typer

from dig_tag.store import runs
from dig_tag.store.database import Database
from dig_tag.terminal import escape_control_characters

YesOption = Annotated[
    bool, typer.Option("--yes", "-y", help="Accept a prefix or `last` without confirmation.")
]


def confirm_run(db: Database, name: str, yes: bool, action: str) -> str:
    """Return the exact id of the run that `name` selects for `action`, such as "Delete".

    A prefix or `last` needs `yes`, or confirmation on a terminal.
    """
    interactive = sys.stdin.isatty() and sys.stderr.isatty()
    run = runs.resolve_run_id_strictly(db, name, yes or interactive)
    if run != name and not yes:
        typer.confirm(
            escape_control_characters(f"{name!r} selects run {run!r}. {action} it?"),
            abort=True,
            err=True,
        )
    return run
