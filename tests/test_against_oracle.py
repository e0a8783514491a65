"""Seeded random runs: the rules and the graph's answers agree with a naive oracle."""

import copy
import json
import random

import msgspec
import pytest

from dig_tag.errors import Rejected
from dig_tag.model import records, rules
from dig_tag.model.replay import reconstruct_records
from dig_tag.store import bulk
from tests.answers import read_answers
from tests.oracle import HEADER, Oracle, generate_random_record, generate_random_run, write_records


def convert_record(record):
    return msgspec.convert(record, records.Record)


@pytest.mark.parametrize("seed", range(25))
def test_the_same_records_are_rejected_and_change_nothing(seed):
    rng, oracle, graph = random.Random(seed), Oracle(), rules.build("r", [convert_record(HEADER)])
    rejections = 0
    for _ in range(150):
        record = generate_random_record(rng, oracle)
        if oracle.apply_record(record):
            rules.apply_record(graph, convert_record(record))
            continue
        before = repr(graph.nodes)
        with pytest.raises(Rejected):
            rules.apply_record(graph, convert_record(record))
        assert repr(graph.nodes) == before
        rejections += 1
    assert rejections > 5


@pytest.mark.parametrize("seed", range(25))
def test_reconstructed_records_rebuild_the_same_graph(seed):
    graph = rules.build(
        "r", [convert_record(r) for r in generate_random_run(random.Random(seed), 150)[1]]
    )
    reconstructed = reconstruct_records(graph)
    assert reconstruct_records(rules.build("r", copy.deepcopy(reconstructed))) == reconstructed
    assert rules.build("r", reconstructed).nodes.keys() == graph.nodes.keys()


@pytest.mark.parametrize("seed", range(6))
def test_query_results_match_the_oracle(store, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    oracle, lines = generate_random_run(rng, 90)
    path = tmp_path / "run.jsonl"
    if seed % 2:  # Several batches, as for a large run.
        monkeypatch.setattr(bulk, "BATCH_WEIGHT", 12)
    else:  # Incremental updates, as for a growing run.
        for length in sorted(rng.sample(range(2, 90), 3)):
            store.ingest(write_records(path, lines[:length]), run="r")
    store.ingest(write_records(path, lines), run="r")

    assert read_answers(store, "r", oracle.events) == oracle.compute_answers()
    for event in rng.sample(list(oracle.events), 8):
        found = store.query("dependents", run="r", event=event)
        assert sorted(found["event"]) == oracle.compute_dependents(event)
    for row in store.table("versions", run="r").to_dicts():
        version = oracle.versions[row["version"]]
        assert repr([row["goal"], row["state"]]) == repr(
            [version["spec"]["goal"], version["state"]]
        )
    deliveries = store.table("deliveries", run="r").to_dicts()
    pending = {(row["recipient"], row["event"]) for row in deliveries if row["pending"]}
    assert pending == {
        (agent, e) for agent in oracle.inbox for e in oracle.list_pending_events(agent)
    }
    for row in rng.sample([r for r in store.table("events", run="r").to_dicts() if r["call"]], 8):
        context = store.query("context", run="r", call=row["call"])
        assert sorted(context["event"]) == sorted(oracle.events[row["event"]]["available"])


@pytest.mark.parametrize("seed", range(3))
def test_a_run_round_trips_through_dig_tag_v3(store, tmp_path, seed):
    """With seed 0 all timestamps are equal, so only dependencies determine the order."""
    rng, oracle, lines = random.Random(seed), Oracle(), [HEADER | {"at": 1.7e9}]
    while len(lines) < 90:
        record = generate_random_record(rng, oracle)
        if "error" not in record and oracle.apply_record(record):
            at = {"at": 1.7e9 + seed * len(lines) / 7}
            for timed in (
                record.get("event") if record["record"] == "inject" else None,
                *record.get("returned", ()),
            ):
                timed and timed.update(at)
            lines.append(record if record["record"] in ("agent", "inject", "task") else record | at)
    store.ingest(write_records(tmp_path / "run.jsonl", lines), run="native")
    store.export("native", tmp_path / "first.json", "dig-tag.v3")
    store.ingest(tmp_path / "first.json", run="v3")
    store.export("v3", tmp_path / "second.json", "dig-tag.v3")

    assert read_answers(store, "v3", oracle.events) == oracle.compute_answers()
    first, second = (json.loads((tmp_path / f"{n}.json").read_text()) for n in ("first", "second"))
    assert first == second
