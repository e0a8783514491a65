"""Cluster features that one server can test: routing, TLS, named databases, bookmarks, retries."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

import dig_tag
from benchmarks.traces import GeneratedTraces
from dig_tag.server import ManagedServer, config
from tests.receiver.conftest import ReceiverProcess

SETTINGS = """
initial.dbms.default_database=traces
server.bolt.tls_level=REQUIRED
dbms.ssl.policy.bolt.enabled=true
dbms.ssl.policy.bolt.client_auth=NONE
dbms.ssl.policy.bolt.base_directory={directory}
"""


@pytest.fixture(scope="module")
def remote_variables(tmp_path_factory):
    """The environment variables that select a user's own server."""
    home, authority = tmp_path_factory.mktemp("remote"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_pem.write_to_path(home / "private.key")
    certificate.cert_chain_pems[0].write_to_path(home / "public.crt")
    authority.cert_pem.write_to_path(home / "authority.pem")
    (home / "neo4j.conf").write_text(SETTINGS.format(directory=home.as_posix()))
    server = ManagedServer(home)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(config, "RESERVED_SETTINGS", ())
            address = server.start()
            uri = address.uri.replace("bolt:", "neo4j+s:")
            # An explicit address initializes the store, which NEO4J_URI alone may not do.
            patch.setenv("SSL_CERT_FILE", str(home / "authority.pem"))
            dig_tag.connect(uri, address.username, address.password, "traces").close()
        yield {
            "NEO4J_URI": uri,
            "NEO4J_PASSWORD": address.password,
            "NEO4J_DATABASE": "traces",
            "SSL_CERT_FILE": str(home / "authority.pem"),
        }
    finally:
        server.stop()


@pytest.fixture
def store(remote_variables, monkeypatch):
    for name, value in remote_variables.items():
        monkeypatch.setenv(name, value)
    with dig_tag.connect() as store:
        yield store


def run_command(*args, **variables):
    command = [sys.executable, "-m", "dig_tag", *args]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_file_ingest_the_recorder_and_two_receivers(store, tmp_path):
    assert run_command("demo").returncode == 0
    with store.record("live") as run, run.activation("a") as agent:
        agent.open("Write")
    traces = GeneratedTraces(3, 30)
    receivers = [ReceiverProcess(dict(os.environ), tmp_path / name) for name in "ab"]
    try:
        for index, body in enumerate(traces.encode_requests(20)):
            receivers[index % 2].send_requests(body)
        for receiver in receivers:
            receiver.wait_until_idle()
    finally:
        for receiver in receivers:
            receiver.kill_process()
    assert len(json.loads(run_command("runs", "--json").stdout)) == 5
    store.delete("demo")
    assert {(a, b): n for a, b, n in store.table("delegations").rows} == traces.delegations
    assert store.verify_table().rows == []


def test_a_write_leaves_a_bookmark_for_later_reads(store):
    earlier_bookmarks = store.db._bookmarks.get_bookmarks()
    store.cypher("CREATE (:Note)", write=True)
    assert store.db._bookmarks.get_bookmarks() - earlier_bookmarks


def test_a_transaction_that_is_a_deadlock_victim_is_retried(store):
    store.cypher("CREATE (:Count {id: 0, n: 0}), (:Count {id: 1, n: 0})", write=True)
    barrier, attempts = threading.Barrier(2), []

    def increment_both(first_id):
        def run_transaction(tx):
            attempts.append(first_id)
            for id in (first_id, 1 - first_id):
                tx.run_cypher("MATCH (c:Count {id: $id}) SET c.n = c.n + 1", {"id": id}).consume()
                if id == first_id and attempts.count(first_id) == 1:
                    barrier.wait(20)

        store.db.execute_write(run_transaction)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(increment_both, (0, 1)))
    assert len(attempts) > 2
    assert store.cypher("MATCH (c:Count) RETURN c.n AS n")["n"].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"NEO4J_DATABASE": "neo4j"}, "NEO4J_DATABASE"),
        ({"NEO4J_PASSWORD": "wrong"}, "NEO4J_PASSWORD"),
        ({"SSL_CERT_FILE": os.devnull}, "certificate"),
    ],
)
def test_an_incorrect_setting_is_named(store, variables, cause):
    result = run_command("runs", **variables)
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr
