"""A kill at each phase of each write path. Every test asserts the state that the kill left."""

from functools import partial

import pytest

import dig_tag
from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag.loaders.spans import otlp
from dig_tag.receiver.ingestor import SpanIngestor
from dig_tag.store import deletion
from tests.killing import kill_at_statement
from tests.oracle import write_records
from tests.receiver.conftest import count_delegations
from tests.runs import build_update_chain

ONE_BATCH, SEVERAL_BATCHES = 3, 60


@pytest.fixture
def kill_at(store, address):
    return partial(kill_at_statement, address)


def get_statuses(store):
    """The status of every Run node, hidden ones included."""
    return store.cypher("MATCH (r:Run) RETURN r.status AS status")["status"].tolist()


def count_nodes(store, label=""):
    text = f"MATCH (n{label and ':'}{label}) WHERE NOT n:DigTagStore RETURN count(n) AS n"
    return store.cypher(text)["n"][0]


def ingest_file(store, path):
    list(store.iter_ingest(path, tags=["golden"]))


def receive_spans(store, body):
    ingestor = SpanIngestor(store.db, True, lambda: None)
    ingestor.accept_spans(otlp.read_protobuf_request(body).spans)
    ingestor.close()


def delete_run(store, run):
    store.delete(run)


def import_archive(store, path):
    list(store.iter_import(path))


def edit_library(store):
    store.library().edit("chairman", {"description": "Plans the work"})


NEW_RUN_PHASES = [
    (ONE_BATCH, "write/lock", 1, []),
    (ONE_BATCH, "write/grow", 1, []),
    (ONE_BATCH, "write/publish_runs", 1, []),
    (ONE_BATCH, "write/update_tags", 1, []),
    (SEVERAL_BATCHES, "write/hide", 1, []),
    (SEVERAL_BATCHES, "write/grow", 1, ["loading"]),
    (SEVERAL_BATCHES, "write/grow", 4, ["loading"]),
    (SEVERAL_BATCHES, "write/publish_runs", 1, ["loading"]),
    (SEVERAL_BATCHES, "write/update_tags", 1, ["loading"]),
]


@pytest.mark.parametrize("path_name", ["ingest", "import"])
@pytest.mark.parametrize(("length", "statement", "occurrence", "statuses"), NEW_RUN_PHASES)
def test_killed_new_run_is_invisible_and_loads_again(
    store, kill_at, tmp_path, path_name, length, statement, occurrence, statuses
):
    operation, path = (
        ingest_file,
        write_records(tmp_path / "r.jsonl", build_update_chain(length, id="r")),
    )
    if path_name == "import":
        operation(store, path)
        operation, path = import_archive, tmp_path / "store.zip"
        store.export_all(path)
        store.delete("r")
    kill_at(statement, occurrence, operation, path)
    assert get_statuses(store) == statuses
    assert store.runs().empty
    operation(store, path)
    assert store.runs(tag="golden")["calls"].tolist() == [length + 1]
    assert store.verify_table().rows == []


@pytest.mark.parametrize(
    ("length", "statement", "occurrence"),
    [
        *(
            (ONE_BATCH, name, 1)
            for name in ("write/delete_nodes_and_links", "write/grow", "write/publish_runs")
        ),
        *((SEVERAL_BATCHES, "write/grow", occurrence) for occurrence in (1, 4)),
        (SEVERAL_BATCHES, "write/publish_runs", 1),
    ],
)
def test_killed_update_keeps_the_stored_run(
    store, kill_at, tmp_path, length, statement, occurrence
):
    store.ingest(write_records(tmp_path / "r.jsonl", build_update_chain(1, id="r")))
    path = write_records(tmp_path / "r.jsonl", build_update_chain(length, id="r"))
    kill_at(statement, occurrence, ingest_file, path)
    assert store.runs()[["status", "calls"]].values.tolist() == [["complete", 2]]
    assert store.verify_table().rows == []
    assert store.ingest(path)["status"].tolist() == ["updated"]


@pytest.mark.parametrize(
    ("span_count", "statement", "occurrence", "statuses"),
    [
        (5, "read/span_chunks", 1, []),
        (5, "write/grow", 1, []),
        (5, "write/publish_runs", 1, []),
        (5, "write/mark_spans_derived", 1, ["complete"]),
        (100, "write/hide", 1, []),
        (100, "write/grow", 1, ["loading"]),
        (100, "write/grow", 4, ["loading"]),
        (100, "write/publish_runs", 1, ["loading"]),
        (100, "write/mark_spans_derived", 1, ["complete"]),
    ],
)
def test_acknowledged_spans_survive_a_kill(
    store, address, kill_at, span_count, statement, occurrence, statuses
):
    traces = GeneratedTraces(1, span_count)
    kill_at(statement, occurrence, receive_spans, encode_request(traces.spans))
    assert (get_statuses(store), count_nodes(store, "DigTagPending")) == (statuses, 1)
    deletion.purge_abandoned_runs(store.db)
    dig_tag.connect(address.uri, address.username, address.password).close()
    assert (get_statuses(store), count_nodes(store, "DigTagPending")) == (["complete"], 0)
    assert count_delegations(store) == traces.delegations
    assert store.verify_table().rows == []


@pytest.mark.parametrize(
    ("span_count", "statement", "occurrence", "statuses"),
    [
        (5, "write/delete_spans", 1, ["complete"]),
        (5, "write/drop_run", 1, ["complete"]),
        (100, "write/delete_node_batch", 1, ["complete"]),
        (100, "write/drop_run", 1, ["loading"]),
    ],
)
def test_killed_delete_leaves_the_run_whole_or_deleted(
    store, kill_at, tmp_path, span_count, statement, occurrence, statuses
):
    (path := tmp_path / "spans.pb").write_bytes(
        encode_request(GeneratedTraces(1, span_count).spans)
    )
    store.ingest(path, run="r")
    node_count = count_nodes(store)
    kill_at(statement, occurrence, delete_run, "r")
    assert get_statuses(store) == statuses
    deletion.purge_abandoned_runs(store.db)
    assert count_nodes(store) == (node_count if statuses == ["complete"] else 0)


@pytest.mark.parametrize(
    "statement", ["library/lock", "library/write_change", "library/write_versions"]
)
def test_killed_library_change_or_import_changes_nothing(store, kill_at, tmp_path, statement):
    store.library().init()
    store.export_all(archive := tmp_path / "store.zip")
    history = store.library().history()
    kill_at(statement, 1, edit_library)
    assert store.library().history() == history
    if statement != "library/lock":
        store.library().delete()
        kill_at(statement, 1, import_archive, archive)
        assert count_nodes(store) == 0
        import_archive(store, archive)
    edit_library(store)
    assert len(store.library().history()) == len(history) + 1
