"""One real Neo4j for each test process.

It is a container where Docker runs, and otherwise a managed server. DIG_TAG_TEST_HOME names a home
whose server is used and left running; DIG_TAG_TEST_URI and DIG_TAG_TEST_PASSWORD name any other
server. Tests delete everything in the database.
"""

import io
import json
import logging
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings as hypothesis_settings
from xdist.scheduler import LoadFileScheduling
lazy from testcontainers.neo4j import Neo4jContainer

import dig_tag
from dig_tag.cli import main
from dig_tag.server import ManagedServer
from dig_tag.server import config as server_config
from dig_tag.settings import Address

SHARED = Path(__file__).parents[2] / "shared"
# Test servers are too short-lived for Java's optimizing compiler to repay its CPU time.
QUICK_JVM_FLAGS = ("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m")
# These start servers of their own. They run first, so that the workers finish together.
SLOW_TESTS = (
    "tests/server/",
    "tests/test_crashes",
    "tests/test_released",
    "tests/live/test_writers",
)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """Run in one process if the server is given, since workers cannot share a database."""
    return 0 if os.environ.keys() & {"DIG_TAG_TEST_URI", "DIG_TAG_TEST_HOME"} else None


class FileScheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        """Keep tests/server on one worker, because its modules share servers."""
        return "server" if nodeid.startswith("tests/server/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return FileScheduling(config, log)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_TESTS))


def is_docker_running():
    try:
        return subprocess.run(["docker", "info"], capture_output=True, timeout=20).returncode == 0
    except OSError, subprocess.TimeoutExpired:
        return False


@contextmanager
def start_neo4j(home):
    if uri := os.environ.get("DIG_TAG_TEST_URI"):
        yield Address(uri, "neo4j", os.environ["DIG_TAG_TEST_PASSWORD"])
    elif persistent_home := os.environ.get("DIG_TAG_TEST_HOME"):
        yield ManagedServer(Path(persistent_home)).start()
    elif is_docker_running():
        with Neo4jContainer("neo4j:5.26-community") as container:
            yield Address(container.get_connection_url(), container.username, container.password)
    else:
        server = ManagedServer(home)
        try:
            yield server.start()
        finally:
            server.stop()


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("NEO4J_URI", "NEO4J_DATABASE", "DIG_TAG_TOOLS", "DIG_TAG_TOKEN"):
            patch.delenv(name, raising=False)
        patch.setenv("DIG_TAG_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setattr(server_config, "JVM_FLAGS", (*server_config.JVM_FLAGS, *QUICK_JVM_FLAGS))
        # Tests keep emptying the store, and each change of its statistics would cause replanning.
        patch.setitem(server_config.DEFAULT_SETTINGS, "dbms.cypher.min_replan_interval", "1h")
        yield


@pytest.fixture(scope="session")
def address(tmp_path_factory, isolated_environment):
    with start_neo4j(tmp_path_factory.mktemp("neo4j")) as server_address:
        yield server_address


@pytest.fixture(scope="session")
def shared_store(address):
    """The store without clearing it, for fixtures of a wider scope than one test."""
    with dig_tag.connect(address.uri, address.username, address.password) as store:
        yield store


def clear_store(store):
    batch = "MATCH (n) WHERE NOT n:DigTagStore WITH n LIMIT 20000"
    while store.cypher(f"{batch} DETACH DELETE n RETURN count(*) AS n", write=True)["n"][0]:
        pass
    return store


@pytest.fixture
def store(shared_store):
    return clear_store(shared_store)


@pytest.fixture(scope="session")
def env(address, shared_store, isolated_environment):
    """The environment in which a command uses the test database, whose store exists."""
    return os.environ | {
        "NEO4J_URI": address.uri,
        "NEO4J_USERNAME": address.username,
        "NEO4J_PASSWORD": address.password,
    }


def invoke_main(args, env, stdin):
    """Call the command's entry point in this process, and return its status and output."""
    buffers = {"stdin": io.BytesIO(stdin), "stdout": io.BytesIO(), "stderr": io.BytesIO()}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        for name, buffer in buffers.items():
            patch.setattr(sys, name, io.TextIOWrapper(buffer, "utf-8", write_through=True))
        for logger_name in ("dig_tag", "neo4j"):
            patch.setattr(logging.getLogger(logger_name), "handlers", [])
        patch.setattr(sys, "argv", ["dig-tag", *map(str, args)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = (buffers[name].getvalue().decode() for name in ("stdout", "stderr"))
    return SimpleNamespace(returncode=exit_info.value.code or 0, stdout=stdout, stderr=stderr)


@pytest.fixture
def cli(store, env):
    """Runs a command, checks its exit status, and parses the output of `--json`."""

    def run_command(*args, status=0, input=None):
        result = invoke_main(args, env, input or b"")
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        result.json = json.loads(result.stdout) if "--json" in args and result.stdout else None
        return result

    return run_command


@pytest.fixture(scope="session")
def shared():
    """Real traces and reference answers, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("no ../shared directory")
    return SHARED
