"""Kills at random times under load, and a full disk.

By default only the database is killed, once. DIG_TAG_TEST_KILLS=50 runs the long version.
"""

import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

import dig_tag
from benchmarks import workloads
from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag.server import ManagedServer
from dig_tag.server.process import is_server_stopping
from dig_tag.store import bulk
from tests.conftest import QUICK_JVM_FLAGS, clear_store
from tests.killing import SMALL_BATCH_WEIGHT
from tests.oracle import write_records
from tests.receiver.conftest import ReceiverProcess, count_delegations, wait_until
from tests.runs import build_update_chain
from tests.test_kill_phases import get_statuses

ROOT = Path(__file__).parents[1]
KILL_COUNT = int(os.environ.get("DIG_TAG_TEST_KILLS", "1"))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    server = ManagedServer(tmp_path_factory.mktemp("home"))
    # Child processes restart this server, and they read its flags from the file.
    flags = "".join(f"server.jvm.additional={flag}\n" for flag in QUICK_JVM_FLAGS)
    server.layout.user_config_file.write_text(flags)
    yield server
    server.stop()


@pytest.fixture
def server(shared_server):
    """A running server with an empty store, which the test may kill."""
    with dig_tag.connect(home=shared_server.layout.home) as store:
        clear_store(store)
    return shared_server


def build_managed_env(server):
    return os.environ | {"DIG_TAG_HOME": str(server.layout.home)}


class RetryingSender:
    """A sender that retries as exporters do, and records what was acknowledged."""

    def __init__(self, env, log_directory):
        self.env, self.log_directory, self.acknowledged = env, log_directory, Counter()
        self.receiver, self.stop = ReceiverProcess(env, log_directory / "log"), threading.Event()

    def send_until_stopped(self):
        seed = 0
        while not self.stop.is_set():
            traces = GeneratedTraces(3, 30, seed := seed + 1)
            for body in traces.encode_requests(40):
                while not self._try_post(body):
                    time.sleep(0.1)
            self.acknowledged += traces.delegations
            self.stop.wait(2)

    def _try_post(self, body):
        # The client closes with its receiver.
        with suppress(httpx.HTTPError, RuntimeError):
            return self.receiver.post_traces(body).status_code == 200


def test_kills_cause_no_loss_duplicate_or_partial_run(server, tmp_path):
    rng, home = random.Random(0), server.layout.home
    env, call_counts = build_managed_env(server), {}
    sender = RetryingSender(env, tmp_path)
    with ThreadPoolExecutor(1) as pool:
        sender_future = pool.submit(sender.send_until_stopped)
        try:
            for index in range(KILL_COUNT):
                script = workloads.generate_team_run(f"file-{index}", 900, size=50, seed=index)
                path, call_counts[f"file-{index}"] = (
                    script.write_records(tmp_path / "run.jsonl"),
                    script.call_count,
                )
                ingest = [sys.executable, "-m", "dig_tag", "ingest", path]
                loader = subprocess.Popen(ingest, env=env, stdout=subprocess.DEVNULL)
                time.sleep(rng.uniform(0.5, 3))
                target = ("database", "loader", "receiver")[index % 3]
                if target == "loader":
                    loader.kill()
                elif target == "receiver":
                    sender.receiver.kill_process()
                    sender.receiver = ReceiverProcess(env, tmp_path / "log")
                else:
                    psutil.Process(server.status().pid).kill()
                acknowledged = loader.wait() == 0
                with dig_tag.connect(home=home) as store:
                    run = f"file-{index}"
                    visible_runs = store.table("runs").to_dicts()
                    if acknowledged or any(row["run"] == run for row in visible_runs):
                        assert len(store.table("calls", run=run).rows) == call_counts[run]
                    store.ingest(path)
                    recent = [
                        run,
                        *(row["run"] for row in visible_runs if row["format"] == "otlp"),
                    ][:10]
                    assert [
                        problem for id in recent for problem in store.verify_table(id).rows
                    ] == []
            sender.stop.set()
            sender_future.result()
            sender.receiver.kill_process()
            with dig_tag.connect(home=home) as store:
                assert count_delegations(store) == sender.acknowledged
                assert store.verify_table().rows == []
        finally:
            sender.stop.set()
            sender._try_post = lambda body: True
            sender.receiver.kill_process()


def test_an_outage_is_503_and_what_was_acknowledged_survives_a_kill(server, tmp_path):
    traces = GeneratedTraces(30)
    first, *rest = traces.encode_requests()
    receiver = ReceiverProcess(build_managed_env(server), tmp_path / "log")
    try:
        psutil.Process(server.status().pid).kill()
        assert receiver.post_traces(first).status_code == 503
        assert receiver.client.get("/health").status_code == 503
        server.start()
        wait_until(lambda: receiver.post_traces(first).status_code == 200)
        receiver.send_requests(*rest)
        database = psutil.Process(server.status().pid)
    finally:
        receiver.kill_process()
    database.kill()
    with dig_tag.connect(home=server.layout.home) as store:
        assert count_delegations(store) == traces.delegations
        assert store.runs()["status"].tolist() == ["complete"] * 30


def test_receiver_loses_no_span_to_a_backup_or_a_kill_while_loading(server, tmp_path):
    pause_file = tmp_path / "pause"
    env = build_managed_env(server) | {"PAUSE_FILE": str(pause_file), "PYTHONPATH": str(ROOT)}
    receiver = ReceiverProcess(env, tmp_path / "log", module="tests.receiver.pausing_cli")
    first, second = GeneratedTraces(1, 100, seed=1), GeneratedTraces(1, 100, seed=2)

    def pause_while_loading(traces):
        with dig_tag.connect(home=server.layout.home) as store:
            receiver.send_requests(encode_request(traces.spans))
            wait_until(pause_file.exists)
            assert "loading" in get_statuses(store)

    try:
        pause_while_loading(first)
        with ThreadPoolExecutor(1) as pool:
            backup = pool.submit(server.backup, tmp_path / "backup")
            wait_until(lambda: is_server_stopping(server.layout))
            pause_file.unlink()  # Neo4j waits for open transactions before it stops.
            backup.result()
        receiver.wait_until_idle()
        pause_while_loading(second)
    finally:
        receiver.kill_process()
    with dig_tag.connect(home=server.layout.home) as store:
        assert get_statuses(store) == ["complete", "complete"]
        assert count_delegations(store) == first.delegations + second.delegations


def test_a_delete_during_an_ingest(store, tmp_path):
    short, long = (
        write_records(tmp_path / f"{n}.jsonl", build_update_chain(n, id="r")) for n in (10, 1499)
    )
    for delay in (0, 0.3, 0.8):
        store.ingest(short)
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(store.ingest, long)
            time.sleep(delay)
            store.delete("r")
            loading.result()
        assert store.runs()["calls"].tolist() in ([], [1500])
        assert store.verify_table().rows == []
        with suppress(dig_tag.NotFound):
            store.delete("r")


def test_a_loader_that_lost_its_lease_publishes_no_partial_run(store, tmp_path, monkeypatch):
    """Another process begins to clean up just before the load would finish."""
    write = bulk.write_hidden_run

    def write_then_revoke(db, *arguments):
        write(db, *arguments)
        db.write_rows("write/revoke_loader", run="r")
        store.cypher("MATCH (e:Event) WITH e LIMIT 5 DETACH DELETE e", write=True)

    path = write_records(tmp_path / "run.jsonl", build_update_chain(60, id="r"))
    monkeypatch.setattr(bulk, "BATCH_WEIGHT", SMALL_BATCH_WEIGHT)
    with monkeypatch.context() as patch, pytest.raises(dig_tag.BadInput, match="load it again"):
        patch.setattr(bulk, "write_hidden_run", write_then_revoke)
        store.ingest(path)
    assert store.runs().empty
    assert store.ingest(path)["status"].tolist() == ["added"]
    assert store.verify_table().rows == []


@pytest.mark.skipif("DIG_TAG_TEST_KILLS" not in os.environ, reason="part of the long version")
def test_a_full_disk(tmp_path):
    (home := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "none", home]).returncode:
        pytest.skip("needs the right to mount a small file system")
    first, second = (
        workloads.generate_team_run(run, 8000).write_records(tmp_path / f"{run}.jsonl")
        for run in "ab"
    )
    try:
        with dig_tag.connect(home=home) as store:
            store.ingest(first)
            (home / "filler").write_bytes(bytes(psutil.disk_usage(home).free - 2**21))
            with pytest.raises(dig_tag.Unavailable, match="disk"):
                store.ingest(second)
        (home / "filler").unlink()
        ManagedServer(home).stop()
        with dig_tag.connect(home=home) as store:
            assert store.runs()["run"].tolist() == ["a"]
            assert store.ingest(second)["status"].tolist() == ["added"]
            assert store.verify_table().rows == []
    finally:
        ManagedServer(home).stop()
        subprocess.run(["umount", "--lazy", home], check=True)
