"""The `dig-tag db` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import dig_tag
from dig_tag import settings
from dig_tag.cli.output import JsonOption, print_fields, print_to_stderr
from dig_tag.errors import Conflict
from dig_tag.server import ManagedServer
lazy from dig_tag.api import Store
lazy from dig_tag.store import schema

app = typer.Typer(help="Initialize a store, and operate the managed Neo4j.", no_args_is_help=True)

BackupFileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="The backup file.", readable=False)
]


@app.command("init")
def initialize_store(as_json: JsonOption = False) -> None:
    """Create a store in the database that NEO4J_URI names. Its other data is left unchanged."""
    address = settings.get_configured_address()
    with Store(address) if address else dig_tag.connect() as store:
        print_fields(
            {
                "uri": store.db.address.uri,
                "database": store.db.address.database,
                "schema": schema.VERSION,
            },
            as_json,
        )


@app.command("start")
def start_server(as_json: JsonOption = False) -> None:
    """Start the managed server, unless it is running."""
    server = _get_managed_server()
    username = server.start().username
    credentials = {"username": username, "password_file": str(server.layout.password_file)}
    print_fields(asdict(server.status()) | credentials, as_json)


@app.command("stop")
def stop_server(as_json: JsonOption = False) -> None:
    """Stop the managed server. It restarts when a command needs it."""
    was_running = _get_managed_server().stop()
    print_fields({"running": False, "was_running": was_running}, as_json)


@app.command("status")
def show_status(as_json: JsonOption = False) -> None:
    """Show the managed server's state and address, without starting it."""
    server = _get_managed_server()
    print_fields(asdict(server.status()) | {"home": str(server.layout.home)}, as_json)


@app.command("backup")
def back_up_store(
    file: BackupFileArgument,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the whole store to a file. A running server is stopped and restarted."""
    _require_managed_server().backup(file, force=force)
    print_fields({"backup": str(file), "bytes": file.stat().st_size}, as_json)


@app.command("restore")
def restore_store(
    file: BackupFileArgument,
    force: Annotated[bool, typer.Option("--force", help="Replace the stored data.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Restore the store from a backup."""
    server = _require_managed_server()
    server.restore(file, force=force)
    print_fields({"restored": str(file), "home": str(server.layout.home)}, as_json)


def _get_managed_server() -> ManagedServer:
    if settings.get_configured_address():
        print_to_stderr(
            "This command applies only to the managed server. Other commands use NEO4J_URI."
        )
    return ManagedServer()


def _require_managed_server() -> ManagedServer:
    """Fail if NEO4J_URI is set, so that users do not assume their own server was backed up."""
    if settings.get_configured_address():
        raise Conflict(
            "Backup and restore apply only to the managed server, but NEO4J_URI names another. "
            "Use that server's own tools, or unset NEO4J_URI."
        )
    return ManagedServer()
