import multiprocessing
import os
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

import dig_tag
from dig_tag import Conflict, NotFound
from dig_tag.store import deletion, live

SPAWN_CONTEXT = multiprocessing.get_context("spawn")


def update_after_barrier(address, name, barrier):
    with dig_tag.connect(address.uri, address.username, address.password) as store:
        with store.record("r") as run, run.activation(name) as agent:
            barrier.wait(100)
            agent.send(agent.update("q1", name), "lead")
        if name == "w0":
            store.record("r").activation(name).open("orphaned")
            os._exit(0)


def test_eight_processes_update_one_version_and_one_crashes(store, address):
    with store.record("r", agents=["lead"]) as run:
        task, received_events, barrier = run.inject_task("goal").task, [], SPAWN_CONTEXT.Barrier(8)
        run.subscribe("lead", received_events.append)
        names = [f"w{n}" for n in range(8)]
        workers = [
            SPAWN_CONTEXT.Process(target=update_after_barrier, args=(address, n, barrier))
            for n in names
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert [worker.exitcode for worker in workers] == [0] * 8
        *updates, orphaned_version = sorted(
            run.frontier(), key=lambda version: version.state is None
        )
        assert sorted(version.state for version in updates) == names
        assert len({version.task for version in updates}) == 8
        assert sum(version.task == task for version in updates) == 1
        with run.activation("w0") as activation:
            activation.close(orphaned_version)
    assert sorted(event.sender for event in received_events) == names
    rows = store.table("activations", run="r").to_dicts()
    assert [row["status"] for row in rows if row["agent"] == "w0"] == ["ended", "open", "ended"]
    assert list(store.runs()["status"]) == ["live"]
    store.record("r").finish()
    assert list(store.runs()["status"]) == ["complete"]


def test_task_call_returns_its_own_version_when_the_policy_loads_older_actions(store):
    with store.record("r") as run, run.activation("ana") as ana:
        ana.open("first")
    with store.record("r", policy="observation_with_history") as run, run.activation("bo") as bo:
        version = bo.open("second")
    assert (version.id, version.task, version.goal) == ("q2", "k2", "second")


class DroppingProxy:
    """A TCP proxy to the test database, which drops a connection at `drop_marker`."""

    def __init__(self, uri):
        self.target = urlsplit(uri).hostname, urlsplit(uri).port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"bolt://127.0.0.1:{self.listener.getsockname()[1]}"
        self.drop_marker, self.before_drop = None, lambda: None
        threading.Thread(target=self.accept_connections, daemon=True).start()

    def accept_connections(self):
        with suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.create_connection(self.target)
                for sockets in ((client, server), (server, client)):
                    sockets[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.forward_bytes, args=sockets, daemon=True).start()

    def forward_bytes(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.drop_marker and self.drop_marker in data:
                    self.drop_marker = None
                    self.before_drop()
                    break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()


@pytest.mark.parametrize("contended", [False, True], ids=["uncontended", "contended"])
@pytest.mark.parametrize("marker", [b"old_receipt", b"\x88bookmark\xd0"], ids=["request", "reply"])
def test_lost_connection_does_not_duplicate_a_call(store, address, contended, marker):
    proxy, other = DroppingProxy(address.uri), store.record("r")
    with (
        proxy.listener,
        dig_tag.connect(proxy.uri, address.username, address.password) as proxied_store,
    ):
        ana = proxied_store.record("r").activation("ana")
        task = ana.open("goal")
        if contended:
            other.inject("in between")
            ana.call("look")
        if marker != b"old_receipt":  # The reply to a commit contains its bookmark.
            proxy.before_drop = lambda: other.inject("on top of it")
        proxy.drop_marker = marker
        updated = ana.update(task, "done")
        assert proxy.drop_marker is None
        assert (updated.id, ana.update(updated, "revised").id) == ("q2", "q3")
    assert [row["version"] for row in store.table("versions", run="r").to_dicts()] == [
        "q1",
        "q2",
        "q3",
    ]


def test_uncontended_call_is_one_statement_and_the_cache_is_bounded(store, monkeypatch):
    with store.record("r") as run, run.activation("ana") as ana:
        task, once, statement_paths = ana.open("goal"), store.db.run_autocommit, []
        monkeypatch.setattr(
            store.db,
            "run_autocommit",
            lambda path, **p: statement_paths.append(path) or once(path, **p),
        )
        monkeypatch.setattr(store.db, "execute_write", None)
        ana.attach(task := ana.update(task, "done"), "checked")
        ana.send(ana.call("search", {}, "found"), "ana")
        assert statement_paths == ["live/commit"] * 4

        monkeypatch.setattr(live, "MAX_CACHE_KILOBYTES", 10)
        for n in range(10):
            task = ana.update(task, n)
        assert (task.task, task.id) == ("k1", "q12")
        assert len(run._journal._graph.nodes) < 20
        monkeypatch.undo()


def test_deleted_or_loading_run_rejects_writes(store):
    ana = store.record("r").activation("ana")
    store.db.write_rows("write/hide", run="r", loader=None)
    with pytest.raises(Conflict, match="being loaded"):
        ana.open("goal")
    with pytest.raises(Conflict, match="being loaded"):
        store.record("r")
    deletion.purge_hidden_run(store.db, "r")
    with pytest.raises(NotFound, match="was deleted"):
        ana.open("goal")
    store.record("r")
    with pytest.raises(NotFound, match="was deleted"):
        ana.open("goal")


def test_re_ingestion_keeps_live_additions_to_an_ingested_run(store, tmp_path):
    with dig_tag.record(path := tmp_path / "r.jsonl", "r") as run, run.activation("ana") as ana:
        ana.send(ana.split(ana.open("goal"), ["a", "b"])[0], "ana")
    store.ingest(path)
    with store.record("r") as run, run.activation("ana") as ana:
        assert run.inbox("ana")[0].sender == "ana"
        for part in run.frontier():
            ana.close(part)
    assert list(store.ingest(path)["status"]) == ["unchanged"]
    assert list(store.query("tasks", run="r")["closed"]) == [True] * 3
