import os
import subprocess
import sys
import time

import neo4j
import psutil

from dig_tag.server import ManagedServer
from dig_tag.server.background import is_alive

START_SCRIPT = "from dig_tag.server import ManagedServer; print(ManagedServer().start().uri)"


class InstrumentedServer(ManagedServer):
    """A managed server that tests can query and kill."""

    def run_query(self, query, **parameters):
        """Return the first column. There is no retry, because a started server must respond."""
        address = self.start()
        auth = (address.username, address.password)
        with (
            neo4j.GraphDatabase.driver(address.uri, auth=auth) as driver,
            driver.session(database=address.database) as session,
        ):
            return session.run(query, parameters).value()

    def add_note(self, text):
        self.run_query("CREATE (:Note {text: $text})", text=text)

    def list_notes(self):
        return self.run_query("MATCH (n:Note) RETURN n.text ORDER BY n.text")

    def kill_process(self):
        process = psutil.Process(self.status().pid)
        process.kill()
        wait_until(lambda: not is_alive(process) and not self.layout.is_store_locked())


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition still false after {timeout_seconds} s"
        time.sleep(0.01)


def set_preferred_ports(server, ports):
    server.layout.create_directories()
    server.layout.ports_file.write_text(f"{ports.bolt} {ports.http}")


def start_in_subprocess(server, script=START_SCRIPT):
    """Run `script` in its own session, in a locale that cannot encode the home's name."""
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"DIG_TAG_HOME": str(server.layout.home), "LC_ALL": "C"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def run_db_command(server, *arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NEO4J_URI"}
    return subprocess.run(
        [sys.executable, "-m", "dig_tag", "db", *arguments],
        env=inherited | {"DIG_TAG_HOME": str(server.layout.home)} | variables,
        capture_output=True,
        text=True,
    )
