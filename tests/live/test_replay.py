"""Replays the reference records through the recorder, which generates every id itself."""

import json

import msgspec
import pytest

from dig_tag.loaders.reference import LOADERS
from dig_tag.loaders.source import Source
from tests.answers import read_answers
from tests.live.driver import perform_record
from tests.test_conformance import CASES

TIME_KEYS = {"at", "created_at", "started_at", "ended_at"}
POLICIES = {
    "01": "observation",
    "03": "observation",
    "05": {"observe": "observation"},
    "07": "observation_with_history",
    "08": "observation",
}


def iter_records(path, document):
    """Yield the file's records in order, merging each task with the event that announces it."""
    [trace] = LOADERS[0].load(Source.from_path(path))
    records = msgspec.to_builtins(trace.records[1:])
    tasks = {r["version"]["id"]: r for r in records if r["record"] == "task"}
    announced = (tasks[id] for id in document["tag"]["versions"] if id in tasks)
    for record in records:
        if record["record"] == "inject" and record["event"]["origin"] == "tag":
            task = next(announced)
            yield task | {
                "to": record.get("to", []),
                "version": normalize_document(task["version"]),
            }
        elif record["record"] != "task":
            yield record


def normalize_document(value, key=None):
    if key == "inbox":
        return {agent: list(events) for agent, events in value.items() if events}
    if key == "routed":
        return {agent: events for agent, events in value.items() if events}
    if key == "histories":  # The reference omits the index of the current call.
        return {task: [v | {"index": None} for v in versions] for task, versions in value.items()}
    if isinstance(value, dict):
        return {
            k: normalize_document(v, k)
            for k, v in value.items()
            if k not in TIME_KEYS | {"counters"}
        }
    return [normalize_document(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("path", CASES)
def test_replay_gives_the_expected_answers_and_the_same_document(store, path, tmp_path):
    document = json.loads(path.read_text())
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    policy, activations = POLICIES.get(path.stem[:2], "produced"), {}
    with store.record("r", policy=policy, tools=document["environment_tools"]) as run:
        for record in iter_records(path, document):
            perform_record(run, activations, record)
    assert read_answers(store, "r", expected["ancestry"]) == expected

    store.export("r", tmp_path / "out.json", "dig-tag.v3")
    assert normalize_document(
        json.loads((tmp_path / "out.json").read_text())
    ) == normalize_document(document)
    store.ingest(tmp_path / "out.json", run="valid")
