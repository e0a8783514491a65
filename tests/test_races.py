"""Races between writers, readers and deletes, each forced to occur."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import pytest

from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag import BadInput, NotFound
from dig_tag.ingest import spans as span_runs
from dig_tag.loaders.spans import otlp
from dig_tag.loaders.spans.span import group_spans_by_trace
from dig_tag.store import bulk, consistency, deletion, saving, spans
from dig_tag.store.database import Database, StatementRefused, Transaction
from tests.killing import SMALL_BATCH_WEIGHT
from tests.oracle import write_records
from tests.receiver.conftest import wait_until
from tests.runs import build_update_chain

BLOCKED_TRANSACTIONS_QUERY = (
    "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"
)


@pytest.fixture
def write_chain(tmp_path):
    return lambda length: write_records(
        tmp_path / f"{length}.jsonl", build_update_chain(length, id="r")
    )


@pytest.fixture
def race_with_delete(store, monkeypatch):
    """Delete the run `r` while `action` waits for its lock, and return the result of `action`."""

    def run_race(action):
        purge, started = deletion._purge_batch, []

        def purge_with_a_waiter(tx, run):
            if not started:
                started.append(pool.submit(action))
                wait_until(lambda: len(store.cypher(BLOCKED_TRANSACTIONS_QUERY)))
            return purge(tx, run)

        monkeypatch.setattr(deletion, "_purge_batch", purge_with_a_waiter)
        with ThreadPoolExecutor(1) as pool:
            deletion.delete_run(store.db, "r")
            return started[0].result()

    return run_race


@pytest.fixture
def hook_next_save(monkeypatch):
    """Call `before` and `after` around the next save."""

    def install_hooks(before=lambda: None, after=lambda: None):
        save = saving.save_snapshots

        def save_with_hooks(db, snapshots):
            monkeypatch.setattr(saving, "save_snapshots", save)
            before()
            statuses = save(db, snapshots)
            after()
            return statuses

        monkeypatch.setattr(saving, "save_snapshots", save_with_hooks)

    return install_hooks


def is_empty(store):
    return store.cypher("MATCH (n) WHERE NOT n:DigTagStore RETURN n").empty


@pytest.mark.parametrize("length", [10, 20, 150])
def test_an_ingest_that_waited_adds_a_new_run(
    store, write_chain, race_with_delete, length, monkeypatch
):
    monkeypatch.setattr(bulk, "BATCH_WEIGHT", 200)  # Only the longest needs several batches.
    store.ingest(write_chain(10))
    path = write_chain(length)
    assert race_with_delete(lambda: store.ingest(path))["status"].tolist() == ["added"]
    assert store.runs()["calls"].tolist() == [length + 1]
    assert store.verify_table().rows == []


def test_a_delete_of_a_run_that_does_not_exist_locks_its_id(store, write_chain, race_with_delete):
    """Otherwise it could delete part of a new run with that id."""
    path = write_chain(10)
    assert race_with_delete(lambda: store.ingest(path))["status"].tolist() == ["added"]
    assert store.runs()["calls"].tolist() == [11]


def test_a_recorder_that_waited_begins_a_new_run(store, write_chain, race_with_delete):
    store.ingest(write_chain(10))
    race_with_delete(lambda: store.record("r")).activation("ana").open("goal")
    assert store.runs()["calls"].tolist() == [1]
    assert store.verify_table().rows == []


@pytest.mark.parametrize("writer", ["tag", "annotate", "call", "outcome"])
def test_other_writers_that_waited_find_no_run(store, write_chain, race_with_delete, writer):
    store.ingest(write_chain(10))
    ana = (run := store.record("r")).activation("ana")
    actions = {
        "tag": lambda: store.tag("r", "kept"),
        "annotate": lambda: store.annotate("r", outcome="success"),
        "call": lambda: ana.open("goal"),
        "outcome": lambda: run.finish("success"),
    }
    with pytest.raises(NotFound):
        race_with_delete(actions[writer])
    assert is_empty(store)


def test_verify_skips_a_run_that_it_waited_for(store, write_chain, race_with_delete):
    store.ingest(write_chain(10))
    assert race_with_delete(store.verify_table).rows == []
    assert is_empty(store)


def test_a_run_deleted_just_after_its_save_does_not_stop_the_ingest(
    store, write_chain, hook_next_save
):
    hook_next_save(after=lambda: store.delete("r"))
    assert store.ingest(write_chain(10), tags=["new"])["status"].tolist() == ["added"]
    assert is_empty(store)


def test_a_file_of_later_spans_does_not_restore_deleted_ones(store, tmp_path, hook_next_save):
    trace_spans = GeneratedTraces(1).spans
    (early := tmp_path / "early.pb").write_bytes(encode_request(trace_spans[:30]))
    (late := tmp_path / "late.pb").write_bytes(encode_request(trace_spans[30:]))
    store.ingest(early)
    hook_next_save(before=lambda: store.delete("last", yes=True))
    with pytest.raises(BadInput, match="load it again"):
        store.ingest(late)
    assert is_empty(store)
    assert store.ingest(late)["status"].tolist() == ["added"]


@pytest.mark.parametrize("batch_weight", [bulk.BATCH_WEIGHT, SMALL_BATCH_WEIGHT])
def test_received_spans_do_not_restore_a_deleted_run(
    store, hook_next_save, monkeypatch, batch_weight
):
    monkeypatch.setattr(bulk, "BATCH_WEIGHT", batch_weight)
    traces = group_spans_by_trace(
        otlp.read_protobuf_request(encode_request(GeneratedTraces(2, 50).spans)).spans, "otlp"
    )
    kept, deleted = (trace.trace_id for trace in traces)
    spans.store_pending_chunks(
        store.db, [span_runs.pack_chunk(trace.trace_id, trace, None) for trace in traces]
    )
    hook_next_save(before=lambda: deletion.delete_run(store.db, deleted))
    span_runs.derive_pending_runs(store.db, [kept, deleted])
    assert store.runs()["run"].tolist() == [kept]
    assert store.verify_table().rows == []


READERS = {
    "query": lambda store, path: store.table("calls", run="r").rows,
    "show": lambda store, path: str(store.show("r")),
    "why": lambda store, path: str(store.why("r")),
    "diagnose": lambda store, path: store.findings("r").rows,
    "recheck": lambda store, path: store.recheck("r"),
    "trace": lambda store, path: store.trace("r", "Write it"),
    "export": lambda store, path: store.export("r", path) or path.read_bytes(),
    "report": lambda store, path: store.report("r", path).read_bytes(),
}


@pytest.mark.parametrize("name", READERS)
def test_a_reader_gets_the_whole_answer_or_none(store, write_chain, tmp_path, monkeypatch, name):
    """The run is deleted before the reader's first statement, then before its second, and so on."""
    path, run_cypher = write_chain(3), Transaction.run_cypher

    def delete_then_run(tx, cypher, parameters):
        if next(statements) == 0:
            deletion.delete_run(store.db, "r")
        return run_cypher(tx, cypher, parameters)

    store.ingest(path)
    expected = READERS[name](store, tmp_path / "out")
    for statement_index in count():
        statements = count(-statement_index)
        with monkeypatch.context() as patch, suppress(NotFound):
            patch.setattr(Transaction, "run_cypher", delete_then_run)
            assert READERS[name](store, tmp_path / "out") == expected
        if store.ingest(path)["status"].tolist() == ["unchanged"]:
            break
    assert statement_index >= 2


def test_a_reader_starts_again_when_the_run_is_replaced(store, write_chain):
    store.ingest(write_chain(3))

    def count_calls(run):
        calls = len(store.table("calls", run=run).rows)
        if calls == 4:
            store.delete(run)
            store.ingest(write_chain(5))
        return calls

    assert consistency.read_run_consistently(store.db, "r", count_calls) == 6


def test_a_reader_does_not_retry_for_a_growing_run(store):
    ana = store.record("r").activation("ana")
    consistency.read_run_consistently(store.db, "r", lambda run: ana.open("goal"))
    assert store.runs()["calls"].tolist() == [1]


def test_a_failed_transaction_does_not_roll_back_another_threads_transaction(store, address):
    begun, failed = threading.Event(), threading.Event()

    def write_node(tx):
        tx.run_cypher("CREATE (:Kept)", {}).consume()
        begun.set()
        failed.wait(30)

    def fail_statement(tx):
        try:
            tx.run_cypher("RETURN 1 / 0", {}).consume()
        finally:
            futures.append(pool.submit(db.execute_write, write_node))
            begun.wait(30)

    db, futures = Database(address, retry_seconds=0), []
    with closing(db), ThreadPoolExecutor(1) as pool:
        with pytest.raises(StatementRefused, match="zero"):
            db.execute_write(fail_statement)
        failed.set()
        futures[0].result()
    assert len(store.cypher("MATCH (n:Kept) RETURN n")) == 1


def test_a_read_of_several_runs_is_repeated_if_a_delete_overlaps_it(store, write_chain):
    store.ingest(write_chain(3))
    store.ingest(write_chain(1), run="other")

    def count_calls_by_run():
        run_ids = store.runs()["run"].tolist()
        if "r" in run_ids:
            store.delete("r")
        text = "MATCH (c:Call {run: $run}) RETURN count(c) AS n"
        return {run: store.cypher(text, run=run)["n"][0] for run in run_ids}

    assert consistency.read_store_consistently(store.db, count_calls_by_run) == {"other": 2}
