import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import asdict

from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag.loaders.spans.span import Span, SpanSet
from dig_tag.model.values import serialize_canonical
from dig_tag.receiver import backlog
from tests.receiver.conftest import count_delegations


def read_all_nodes(store):
    def describe_node(node):
        return asdict(node) | {"links": sorted(map(serialize_canonical, node.links))}

    graphs = {run: store.graph(run) for run in store.runs()["run"]}
    return {
        (run, ref): describe_node(node)
        for run, graph in graphs.items()
        for ref, node in graph.nodes.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_order_batching_and_duplication_do_not_change_the_graph(receiver, store, tmp_path, seed):
    rng, traces = random.Random(seed), GeneratedTraces(2, 30, seed)
    (tmp_path / "spans.pb").write_bytes(encode_request(traces.spans))
    store.ingest(tmp_path / "spans.pb")
    expected = read_all_nodes(store)
    for run in store.runs()["run"]:
        store.delete(run)

    spans = traces.spans + rng.sample(traces.spans, 15)
    rng.shuffle(spans)
    while spans:
        size = rng.randint(1, 30)
        receiver.send_requests(encode_request(spans[:size]))
        spans = spans[size:]
        if rng.random() < 0.7:
            receiver.wait_until_idle()
    receiver.wait_until_idle()
    assert read_all_nodes(store) == expected
    assert count_delegations(store) == traces.delegations
    assert set(store.ingest(tmp_path / "spans.pb")["status"]) == {"unchanged"}


def test_a_running_trace_is_visible_and_keeps_its_annotations(receiver, store):
    *early, root = GeneratedTraces(1).spans
    receiver.send_requests(encode_request(early))
    receiver.wait_until_idle()
    assert store.runs()["status"].tolist() == ["live"]
    version = store.query("versions", run="last")["version"].iloc[-1]
    store.annotate("last", version, verdict="fail", source="review")
    receiver.send_requests(encode_request([root]))
    receiver.wait_until_idle()
    assert store.runs()["status"].tolist() == ["complete"]
    assert store.query("evidence", run="last", version=version)["source"].tolist() == ["review"]


def test_two_receivers_share_traces(receiver, launch_receiver, env, store):
    traces, receivers = GeneratedTraces(6), [receiver, launch_receiver(env)]
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: receivers[n % 2].send_requests(encode_request(traces.spans[n::12])),
                range(12),
            )
        )
    for member in receivers:
        member.wait_until_idle()
    assert count_delegations(store) == traces.delegations
    assert len(store.runs()) == 6


def test_a_long_trace_is_derived_a_few_times_not_for_every_request(monkeypatch):
    monkeypatch.setattr(backlog.time, "monotonic", lambda: 0)
    queue, derived, total = backlog.DerivationBacklog(), 0, 0
    for _ in range(400):
        queue.add_traces([SpanSet("t", "otlp", [Span("t", "s", parent="root")] * 250)])
        total += 250
        if queue._list_due_runs():
            queue.complete_runs(queue.take_due_runs(), 1)
            derived += total
    assert total < derived < 4 * total


@pytest.mark.parametrize(("traces", "has_capacity"), [(1, True), (50, False)])
def test_senders_are_refused_for_many_traces_but_not_for_one_long_one(traces, has_capacity):
    queue = backlog.DerivationBacklog()
    queue.add_traces(
        SpanSet(f"t{n}", "otlp", [Span("t", "s")] * (5000 // traces)) for n in range(traces)
    )
    assert queue.wait_for_capacity(0.01) is has_capacity
