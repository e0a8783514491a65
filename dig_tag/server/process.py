"""The server's process: finding, launching and stopping it."""

import json
import re
import time
from contextlib import suppress

import psutil

from dig_tag.errors import Unavailable
from dig_tag.files import write_text_atomically
from dig_tag.server.background import is_alive, spawn_detached
from dig_tag.server.jars import get_neo4j_version
from dig_tag.server.layout import DATABASE, HomeLayout, Ports, read_optional_text
from dig_tag.server.ports import EPHEMERAL_PORTS, reserve_ports
lazy from dig_tag.server.class_archive import get_archive_flags, schedule_archive_build
lazy from dig_tag.server.config import build_config
lazy from dig_tag.server.distribution import Distribution, find_java

MAIN_CLASS = "org.neo4j.server.Neo4jCommunity"
NEO4J_5_MAIN_CLASS = "org.neo4j.server.CommunityEntryPoint"
MAX_LAUNCH_ATTEMPTS = 3
START_TIMEOUT_SECONDS = 300
STOP_TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.02
# Stack frames, progress, and the JVM's warnings, including those about its class archive.
IGNORED_LOG_LINE = re.compile(r"\s|$|.* INFO |WARNING: |\[.*\]\[(cds|aot|pagesize)")


def find_server_process(layout: HomeLayout) -> psutil.Process | None:
    """Find this home's server, of any version, by its main class and working directory."""
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            is_neo4j = not {MAIN_CLASS, NEO4J_5_MAIN_CLASS}.isdisjoint(process.cmdline())
            if is_neo4j and layout.neo4j_home.samefile(process.cwd()):
                return process
    return None


def launch_server(layout: HomeLayout, distribution: Distribution, preferred_ports: Ports) -> None:
    """Start the server, on `preferred_ports` if they are free, and wait until it has started."""
    for attempts_left in reversed(range(MAX_LAUNCH_ATTEMPTS)):
        try:
            with reserve_ports(preferred_ports) as ports:
                process = _spawn_server(layout, distribution, ports)
                wait_until_started(layout, process)
        except Unavailable:
            # A program other than dig-tag can still bind a reserved port before Neo4j does.
            if not attempts_left or "already in use" not in read_optional_text(layout.console_log):
                raise
            preferred_ports = EPHEMERAL_PORTS
        else:
            schedule_archive_build(distribution, process, layout.neo4j_home)
            return


def wait_until_started(layout: HomeLayout, process: psutil.Process) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not re.search(r"(?m)INFO +Started\.$", read_optional_text(layout.console_log)):
        if not is_alive(process):
            cause = _extract_cause(read_optional_text(layout.console_log))
            raise Unavailable(
                f"Neo4j failed to start: {cause}\nIts log is {layout.console_log}; "
                f"your own settings are read from {layout.user_config_file}."
            )
        if time.monotonic() > deadline:
            raise Unavailable(
                f"Neo4j is still starting after {START_TIMEOUT_SECONDS} s. See "
                f"{layout.console_log}, then try again to keep waiting, or run `dig-tag db stop`."
            )
        time.sleep(POLL_INTERVAL_SECONDS)
    _check_database_started(layout)
    write_text_atomically(layout.ready_file, get_neo4j_version())


def is_server_stopping(layout: HomeLayout) -> bool:
    return "shutdown initiated" in read_optional_text(layout.console_log)


def stop_server(layout: HomeLayout) -> bool:
    """Stop the server, and kill it after the timeout. Returns whether it was running."""
    layout.ready_file.unlink(missing_ok=True)
    was_running = False
    # An older dig-tag does not recognize this version's server, and may have launched a second.
    while process := find_server_process(layout):
        was_running = True
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            while is_alive(process):
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(POLL_INTERVAL_SECONDS)
    return was_running


def _spawn_server(layout: HomeLayout, distribution: Distribution, ports: Ports) -> psutil.Process:
    config = build_config(layout, ports)
    write_text_atomically(layout.config_file, config.text)
    write_text_atomically(layout.ports_file, f"{ports.bolt} {ports.http}\n")
    # Both logs are searched for the outcome, so they must cover only this start.
    write_text_atomically(layout.console_log, "")
    with suppress(FileNotFoundError):
        layout.debug_log.replace(layout.debug_log.with_suffix(".previous.log"))
    command = [find_java(), *get_archive_flags(distribution), *config.jvm_flags, MAIN_CLASS]
    command += [f"--home-dir={layout.neo4j_home}", f"--config-dir={layout.config_file.parent}"]
    environment = distribution.build_environment(layout.neo4j_home)
    with layout.console_log.open("ab") as log:
        return spawn_detached(
            [*command, "--console-mode"], layout.neo4j_home, environment, log.fileno()
        )


def _check_database_started(layout: HomeLayout) -> None:
    """Neo4j reports a successful start even if it could not open the store."""
    for line in read_optional_text(layout.debug_log).splitlines():
        if re.search(rf"Failed to start \S*\[{DATABASE}\]", line):
            stop_server(layout)
            with suppress(ValueError, KeyError):  # Each line is JSON unless the user changed that.
                line = json.loads(line)["stacktrace"]
            raise Unavailable(
                f"Neo4j cannot open its store: {_extract_cause(line)}\nIts log is "
                f"{layout.debug_log}. If the store is corrupt, run `dig-tag db restore --force "
                "FILE` with a backup."
            )


def _extract_cause(log: str) -> str:
    """Return the root cause of a Java stack trace, or else the first lines that report errors."""
    if causes := re.findall(r"(?m)^Caused by: (.*)", log):
        return str(causes[-1])
    lines = [line for line in log.splitlines() if not IGNORED_LOG_LINE.match(line)]
    return "\n".join(lines[:4]) or "it exited without a message, as it does when killed"
