"""A Neo4j start is slow, so these tests share two homes. Each test starts the servers it needs."""

import pytest

from dig_tag.server.ports import EPHEMERAL_PORTS
from tests.server.helpers import InstrumentedServer, set_preferred_ports, start_in_subprocess


@pytest.fixture(scope="package")
def primary(tmp_path_factory):
    """A server in a home with an unusual name, first started by two concurrent commands."""
    server = InstrumentedServer(tmp_path_factory.mktemp("primary") / "Zoë's 家 #1")
    # Any other home may take the default ports while this server is stopped.
    set_preferred_ports(server, EPHEMERAL_PORTS)
    try:
        commands = [start_in_subprocess(server), start_in_subprocess(server)]
        # The output ends only if the server has not inherited the pipe.
        server.initial_uris = [command.communicate(timeout=300)[0].strip() for command in commands]
        server.initial_status = server.status()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="package")
def secondary(tmp_path_factory):
    server = InstrumentedServer(tmp_path_factory.mktemp("secondary") / "home")
    set_preferred_ports(server, EPHEMERAL_PORTS)
    yield server
    server.stop()


@pytest.fixture
def new_server(tmp_path):
    """A server whose home does not exist yet."""
    server = InstrumentedServer(tmp_path / "home")
    yield server
    server.stop()
