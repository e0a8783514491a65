"""State machines that apply random records to recorders and to a naive oracle.

Every result and rejection is compared with the oracle. The store machine has several writers on
one run, each with its own cache, and mirrors each record to a file recorder.
"""

import json
import os
import uuid
from contextlib import suppress
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from msgspec import structs

import dig_tag
from dig_tag import Rejected
from dig_tag.live import Version
from dig_tag.loaders import native
from dig_tag.loaders.source import Source
from dig_tag.model import rules
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Agent
from dig_tag.model.replay import reconstruct_records
from dig_tag.store import live
from tests.answers import read_answers
from tests.live.driver import perform_record
from tests.oracle import Oracle, generate_random_record

# Raise DIG_TAG_TEST_SCALE for a longer search.
SCALE = int(os.environ.get("DIG_TAG_TEST_SCALE", "1"))
FILE_EXAMPLE_COUNT = 120 * SCALE
STORE_EXAMPLE_COUNT = 16 * SCALE
QUERIED_EXAMPLE_INTERVAL = 9  # Querying every answer costs more than writing the run.
POLICIES = (None, "observation", "observation_with_history")

seeds = st.integers(0, 2**32)


def is_expressible(record, oracle):
    """Return whether the recorder has a method call with the same meaning as `record`."""
    if record["record"] == "start":
        return record["agent"] in oracle.inbox  # The recorder adds an unknown agent.
    args = record.get("args", {})
    specs = [part["spec"] for part in [args, *args.get("parts", ())] if "spec" in part]
    return (
        ("activation" not in record or record["activation"] in oracle.activations)
        and all(isinstance(spec, dict) for spec in specs)
        and (record.get("tool") != "update" or "state" in args)
        and (record.get("tool") == "search" or "error" not in record)
    )


def describe_graph(graph):
    # A route with no new recipient advances `seq` but is not exported. An agent record has no
    # timestamp to restore its `seq` from, so only the agents' order is compared.
    agent_seqs = sorted(agent.seq for agent in graph.list_nodes(Agent))

    def describe_node(node):
        fields = structs.asdict(node) | {
            "links": sorted(map(encode_link, graph.get_owned_links(node)))
        }
        if type(node) is Agent:
            fields["seq"] = agent_seqs.index(node.seq)
        return {name: value for name, value in fields.items() if name != "highest"}

    def encode_link(link):
        properties = {k: v for k, v in (link.properties or {}).items() if v is not None}
        return json.dumps([*link[:3], properties], sort_keys=True)

    return {
        (*ref, name): value
        for ref, node in graph.nodes.items()
        for name, value in describe_node(node).items()
    }


def load_file_graph(path, run_id):
    """Replay a file. `rules.build` would also advance the id counters past every explicit id."""
    [trace] = native.load_traces(Source.from_path(path))
    graph = Graph(rules.create_run_node(run_id, trace.records[0]))
    for record in trace.records[1:]:
        rules.apply_record(graph, record)
    return graph


class RecorderMachine(RuleBasedStateMachine):
    """The rules that both machines share. A subclass defines `open_writer` and `verify_run`."""

    writer_count = 1
    initial_record_count = 60

    def __init__(self, directory, call_counts):
        super().__init__()
        # Only a passed example is counted, so Hypothesis replays a failure with the same index.
        self.example_index, self.call_counts = len(call_counts), call_counts
        self.run_id = uuid.uuid4().hex
        self.path = directory / f"{self.run_id}.jsonl"
        self.oracle, self.writers = Oracle(), []
        self.activations, self.writer_index_by_activation = {}, {}
        self.closed_activation_ids = set()  # Activations whose recorder is closed.
        self.is_consistent = False

    @initialize(seed=seeds)
    def start_run(self, seed):
        # With a constant clock, timestamps count the records, so two runs can be compared exactly.
        self.options = {"policy": POLICIES[self.example_index % 3], "clock": lambda: 1}
        self.writers = [self.open_writer() for _ in range(self.writer_count)]
        # Hypothesis prefers short examples, which would give the writers little state to share.
        for batch_index in range(self.initial_record_count // 6):
            self.write_records(batch_index, f"{self.example_index} {seed}", 6)

    @rule(writer_index=st.integers(0, 2), seed=seeds, record_count=st.integers(1, 12))
    def write_records(self, writer_index, seed, record_count):
        rng = Random(f"{seed} {writer_index} {self.oracle.calls} {len(self.oracle.events)}")
        for _ in range(record_count):
            if is_expressible(record := generate_random_record(rng, self.oracle), self.oracle):
                self.apply_record(writer_index % self.writer_count, record)

    @rule(writer_index=st.integers(0, 2))
    def compare_reads(self, writer_index):
        run, oracle = self.writers[writer_index % self.writer_count], self.oracle
        assert run.agents() == list(oracle.inbox)
        assert run.waiting(oracle.inbox) == [
            name for name in oracle.inbox if oracle.list_pending_events(name)
        ]
        for agent, inbox in oracle.inbox.items():
            assert [event.id for event in run.pending(agent)] == oracle.list_pending_events(agent)
            assert [event.id for event in run.inbox(agent)] == inbox
        self.assert_versions(run.frontier(), self.get_open_frontier())

    @rule(writer_index=st.integers(0, 2))
    def reopen_writer(self, writer_index):
        writer_index %= self.writer_count
        for activation_id, owner_index in list(self.writer_index_by_activation.items()):
            if owner_index != writer_index:
                continue
            if self.oracle.activations[activation_id]["open"]:
                self.apply_record(writer_index, {"record": "end", "activation": activation_id})
            self.closed_activation_ids.add(activation_id)
        self.writers[writer_index].close()
        self.writers[writer_index] = self.open_writer()

    def apply_record(self, writer_index, record):
        if record.get("activation") in self.closed_activation_ids:
            return
        oracle, self.is_consistent = self.oracle, False
        for activation_id, activation in oracle.activations.items():
            if activation["open"] and activation["agent"] == record.get("agent"):
                # Any other writer would start a new context, which the oracle does not model.
                writer_index = self.writer_index_by_activation[activation_id]
        version_count = len(oracle.versions)
        if oracle.apply_record(record):
            result = self.perform_record(writer_index, record)
            if record["record"] == "task":
                oracle.apply_record({"record": "inject", "to": []})  # The event that announces it.
            if record["record"] == "start":
                self.writer_index_by_activation[result.id] = writer_index
            self.assert_result(record, result, list(oracle.versions)[version_count:])
        else:
            with pytest.raises(Rejected):
                self.perform_record(writer_index, record)
            if record["record"] == "call":
                oracle.apply_record(record | {"error": "rejected", "returned": []})
        self.is_consistent = True

    def perform_record(self, writer_index, record):
        return perform_record(self.writers[writer_index], self.activations, record)

    def assert_result(self, record, result, new_version_ids):
        oracle = self.oracle
        match record.get("tool", record["record"]):
            case "task" | "open" | "edit" | "update" | "split" | "join":
                versions = [result] if isinstance(result, Version) else result
                self.assert_versions(versions, new_version_ids)
                assert {version.event for version in versions} == {list(oracle.events)[-1]}
            case "observe":
                self.assert_versions(result.versions, self.get_open_frontier())
            case "attach":
                source = record["args"].get("source", record["activation"])
                payload = json.dumps(record["args"]["payload"], sort_keys=True)
                assert result.id == oracle.evidence[source, payload, result.target]
            case "inject" | "close":
                assert result.id == list(oracle.events)[-1]
            case "start":
                assert result.id == list(oracle.activations)[-1]
                input_ids = {event.id for event in result.inputs}
                available_ids = set(oracle.activations[result.id]["inputs"])
                assert input_ids <= available_ids
                assert "inputs" not in record or input_ids == available_ids

    def assert_versions(self, versions, expected_ids):
        expected = [(id, self.oracle.versions[id]) for id in expected_ids]
        assert [(v.id, v.task, json.dumps([v.goal, v.state])) for v in versions] == [
            (id, v["identity"], json.dumps([v["spec"]["goal"], v["state"]])) for id, v in expected
        ]

    def get_open_frontier(self):
        oracle, closed_tasks = self.oracle, self.oracle.compute_closed_tasks()
        return [id for id in oracle.frontier if oracle.versions[id]["identity"] not in closed_tasks]

    def assert_counts(self, graph):
        names = ("activations", "events", "versions", "actions", "evidence")
        expected = {name: len(getattr(self.oracle, name)) for name in names}
        expected |= {"agents": len(self.oracle.inbox), "calls": self.oracle.calls}
        assert {name: getattr(graph.run, name) for name in expected} == expected

    def teardown(self):
        try:
            if self.is_consistent:  # Otherwise a second failure would hide the first.
                # A final route with no new recipient would advance the clock but store nothing.
                self.apply_record(0, {"record": "inject", "event": {"payload": {}}, "to": []})
                self.compare_reads(0)
                self.verify_run()
                self.call_counts.append(self.oracle.calls)
        finally:
            self.close_writers()

    def close_writers(self):
        for writer in self.writers:
            writer.close()


class FileMachine(RecorderMachine):
    def open_writer(self):
        return dig_tag.record(self.path, self.run_id, **self.options)

    def verify_run(self):
        loaded = load_file_graph(self.path, self.run_id)
        self.assert_counts(loaded)
        in_memory = self.writers[0]._journal.run_transaction(describe_graph)
        assert in_memory == describe_graph(loaded)


class StoreMachine(RecorderMachine):
    writer_count = 3
    initial_record_count = 42

    def __init__(self, directory, call_counts, store):
        super().__init__(directory, call_counts)
        self.store, self.mirror, self.mirror_activations = store, None, {}

    def open_writer(self):
        self.mirror = self.mirror or dig_tag.record(self.path, self.run_id, **self.options)
        return self.store.record(self.run_id, **self.options)

    def perform_record(self, writer_index, record):
        with suppress(Rejected):
            perform_record(self.mirror, self.mirror_activations, record)
        return super().perform_record(writer_index, record)

    def verify_run(self):
        stored = self.store.graph(self.run_id)
        self.assert_counts(stored)
        assert describe_graph(stored) == describe_graph(load_file_graph(self.path, self.run_id))
        rebuilt = rules.build(self.run_id, reconstruct_records(stored))
        assert describe_graph(stored) == describe_graph(rebuilt)
        if self.example_index % QUERIED_EXAMPLE_INTERVAL == 0:
            assert (
                read_answers(self.store, self.run_id, self.oracle.events)
                == self.oracle.compute_answers()
            )

    def close_writers(self):
        super().close_writers()
        if self.mirror:
            self.mirror.close()


def run_examples(create_machine, example_count, step_count):
    """Run seeded examples, and return the number of calls in each."""
    call_counts = []
    run_state_machine_as_test(
        lambda: create_machine(call_counts),
        settings=settings(
            max_examples=example_count,
            stateful_step_count=step_count,
            derandomize=True,
            report_multiple_bugs=False,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    return call_counts


def test_file_recorder_agrees_with_the_oracle(tmp_path):
    call_counts = run_examples(lambda counts: FileMachine(tmp_path, counts), FILE_EXAMPLE_COUNT, 20)
    assert len(call_counts) >= FILE_EXAMPLE_COUNT
    assert sum(call_counts) > 30 * FILE_EXAMPLE_COUNT


def test_store_writers_agree_with_the_oracle_and_the_file_recorder(store, tmp_path, monkeypatch):
    default_cache_kilobytes = live.MAX_CACHE_KILOBYTES

    def create_machine(call_counts):
        # Every fourth example evicts the writers' caches after a few records.
        cache_kilobytes = 10 if len(call_counts) % 4 == 3 else default_cache_kilobytes
        monkeypatch.setattr(live, "MAX_CACHE_KILOBYTES", cache_kilobytes)
        return StoreMachine(tmp_path, call_counts, store)

    call_counts = run_examples(create_machine, STORE_EXAMPLE_COUNT, 8)
    assert len(call_counts) >= STORE_EXAMPLE_COUNT
    assert sum(call_counts) > 15 * STORE_EXAMPLE_COUNT
