"""The reference formats, tested on documents exported from a small run."""

import json

import pytest

import dig_tag
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run


@pytest.fixture
def reference_document(store, tmp_path):
    records = build_simple_run(
        build_call_record("look") | {"returned": [{"payload": {"n": 2**70}, "at": 0.1 + 0.2}]},
        build_call_record("update", task="q1", state="done"),
        build_call_record("attach", target="q2", payload=1, source="ci"),
        build_call_record("send", event="e3", to=["editor"]),
        {"record": "end", "activation": "h1", "at": 9, "error": {"message": "crashed"}},
        {"record": "start", "agent": "editor"},
    )
    store.ingest(write_records(tmp_path / "run.jsonl", records), run="source")
    store.export("source", tmp_path / "run.json", "dig-tag.v3")
    return json.loads((tmp_path / "run.json").read_text())


@pytest.fixture
def ingest_document(store, tmp_path):
    def ingest_document(reference_document):
        (tmp_path / "in.json").write_text(json.dumps(reference_document, indent=1, sort_keys=True))
        return store.ingest(tmp_path / "in.json", run="r")

    return ingest_document


def test_document_round_trips(store, reference_document, ingest_document, tmp_path):
    reference_document["dig"]["events"]["e3"]["created_at"] = 0.1 + 0.2  # Sub-nanosecond precision.
    calls = reference_document["dig"]["activations"]["h1"]["calls"]
    repeated_call = calls[3] | {
        "index": 5,
        "returned": ["e9"],
        "args": calls[3]["args"] | {"payload": True},
    }
    calls.append(repeated_call)  # The reference implementation treats True as a duplicate of 1.
    producer = {"activation_id": "h1", "call_index": 5}
    reference_document["dig"]["events"]["e9"] = reference_document["dig"]["events"]["e5"] | {
        "id": "e9",
        "producer": producer,
    }
    ingest_document(reference_document)
    store.export("r", tmp_path / "out.json", "dig-tag.v3")
    assert json.loads((tmp_path / "out.json").read_text()) == reference_document


def test_dig_v2_document_loads(store, reference_document, ingest_document):
    del reference_document["tag"]
    assert ingest_document(reference_document | {"schema": "dig.v2"})["format"].tolist() == [
        "dig.v2"
    ]
    assert store.table("flow", run="r").rows == [["writer", "editor", 1]]
    assert store.query("versions", run="r").empty


def test_tag_v2_document_loads(store, reference_document, ingest_document):
    tag, calls = reference_document["tag"], reference_document["dig"]["activations"]["h1"]["calls"]
    tag["calls"] = {
        id: calls[action["call_index"]] | {"returned": []} for id, action in tag["actions"].items()
    }
    tag["actions"] = {id: action | {"issuer": "writer"} for id, action in tag["actions"].items()}
    ingest_document({"schema": "tag.v2", "issued": 5, "tag": tag})
    history = store.query("history", run="r", task="k1")[["version", "op", "agent"]]
    assert history.values.tolist() == [["q1", "open", "writer"], ["q2", "update", "writer"]]
    assert store.query("evidence", run="r", version="q2")["payload"].tolist() == [1]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("schema", "dig-tag.v4", "'dig-tag.v4' is not one of"),
        ("dig activations h2 inputs", ["e99"], "input 'e99'"),
        ("dig activations h2 agent_id", "stranger", "never reached"),
        ("dig activations h1 calls 1 returned", ["e99"], "returned 'e99'"),
        (
            "dig activations h1 calls 1 tool",
            "undeclared",
            "call 1 of activation h1: .*not declared",
        ),
        ("dig activations h1 calls 4 args to", [], "never delivered"),
        ("dig inbox editor e99", 1.0, "holds 'e99'"),
        ("dig events e1 payload", "text", "Expected `object`"),
        ("tag actions a1 outputs", ["q99"], "output 'q99'"),
        ("tag versions q2 state", "tampered", "q2 is not what its update call would make"),
        ("tag versions q2 identity", "k7", "is of 'k1', not 'k7'"),
    ],
)
def test_invalid_document_is_rejected(
    store, reference_document, ingest_document, path, value, message
):
    *keys, last = (int(key) if key.isdigit() else key for key in path.split())
    container = reference_document
    for key in keys:
        container = container[key]
    container[last] = value
    with pytest.raises(dig_tag.BadInput, match=message):
        ingest_document(reference_document)
    assert store.runs()["run"].tolist() == ["source"]
