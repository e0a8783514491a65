"""Neo4j's admin tool, which works on the files of a stopped server."""

import re
import secrets
import shutil
import subprocess
from typing import IO

from dig_tag.errors import Unavailable
from dig_tag.files import write_text_atomically
from dig_tag.server.config import format_settings
from dig_tag.server.distribution import Distribution, find_java
from dig_tag.server.layout import DATABASE, HomeLayout, read_optional_text
from dig_tag.server.tuning import JVM_ACCESS_FLAGS, NO_BROADCAST_SETTINGS

MAIN_CLASS = "org.neo4j.cli.AdminTool"
JVM_FLAGS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", *JVM_ACCESS_FLAGS)
IGNORED_OUTPUT = re.compile(
    r"\s|$|Files: |Done: |Run with |WARNING: |\w+ failed for databases|.* INFO "
)


class AdminToolError(Unavailable):
    """The admin tool exited with an error."""


def ensure_password(layout: HomeLayout, distribution: Distribution) -> None:
    """Generate a password if the home has none, and make it Neo4j's initial password."""
    password = read_optional_text(layout.password_file).strip()
    if not password:
        # Neo4j recreates the system database, which holds only the accounts.
        for directory in ("databases/system", "transactions/system", "dbms"):
            shutil.rmtree(layout.data_directory / directory, ignore_errors=True)
        password = secrets.token_hex(16)
        write_text_atomically(layout.password_file, password + "\n")
    if not (layout.data_directory / "dbms" / "auth.ini").exists():
        # An argument file keeps the password out of the process list.
        argument_file = layout.neo4j_home / "arguments"
        write_text_atomically(argument_file, f"{MAIN_CLASS} dbms set-initial-password {password}")
        try:
            _run_admin_tool(layout, distribution, [f"@{argument_file.name}"])
        finally:
            argument_file.unlink()


def dump_database(layout: HomeLayout, distribution: Distribution, file: IO[bytes]) -> None:
    arguments = [MAIN_CLASS, "database", "dump", DATABASE, "--to-stdout"]
    _run_admin_tool(layout, distribution, arguments, stdout=file)


def load_database(layout: HomeLayout, distribution: Distribution, file: IO[bytes]) -> None:
    arguments = [MAIN_CLASS, "database", "load", DATABASE, "--from-stdin"]
    _run_admin_tool(layout, distribution, arguments, stdin=file)


def _run_admin_tool(
    layout: HomeLayout,
    distribution: Distribution,
    arguments: list[str],
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
) -> None:
    # The user's settings are omitted, so that an invalid one cannot prevent a backup.
    write_text_atomically(layout.config_file, format_settings(NO_BROADCAST_SETTINGS))
    result = subprocess.run(
        [find_java(), *JVM_FLAGS, *arguments],
        cwd=layout.neo4j_home,
        env=distribution.build_environment(layout.neo4j_home),
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        umask=0o077,
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").splitlines()
        cause = " ".join([line for line in lines if not IGNORED_OUTPUT.match(line)][:2])
        raise AdminToolError(
            f"Neo4j's admin tool failed: {cause or f'exit status {result.returncode}'}"
        )
