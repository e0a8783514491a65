"""Seeded corruption of valid files: each loads or is rejected with a message."""

import json
import random

import pytest

from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag.demo import DEMO_PATH as DEMO
from dig_tag.errors import Rejected
from dig_tag.ingest import reading
from dig_tag.loaders.base import Trace
from dig_tag.loaders.reference.writer import build_reference_document
from dig_tag.loaders.spans.mapping import build_span_records
from dig_tag.model import records, rules
from tests.oracle import generate_random_run
from tests.test_against_oracle import convert_record

UNEXPECTED_VALUES = (None, "", "q1", -1, 2**70, 1e300, True, [], [[]], {}, {"": None}, "\ud800")


def corrupt_value(rng, value):
    """Return a copy of `value` with one part replaced or removed."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(UNEXPECTED_VALUES)
    copy = value.copy()
    key = rng.choice(list(copy)) if isinstance(copy, dict) else rng.randrange(len(copy))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = corrupt_value(rng, copy[key])
    return copy


def try_loading(path):
    for result, trace in reading.read_file(str(path), True, None):
        if trace is None:
            assert path.name in result.error and "loader failed" not in result.error
            return "rejected"
        has_records = isinstance(trace, Trace)
        try:
            rules.build(
                "r", trace.records if has_records else build_span_records("r", "otlp", trace.spans)
            )
        except Rejected:
            assert has_records
            return "rejected"
    return "loaded"


def generate_reference_document():
    lines = [
        convert_record(r) for r in generate_random_run(random.Random(1), 60)[1] if "error" not in r
    ]
    graph = rules.build("r", lines[:1])
    for time, line in enumerate(lines[1:]):
        if isinstance(line, records.End):
            line.at = time
        try:
            rules.apply_record(graph, line)
        except Rejected:  # It refers to the result of a failed call.
            continue
    return [build_reference_document(graph)]


@pytest.mark.parametrize("format", ["native", "dig-tag.v3"])
def test_corrupted_json_loads_or_is_rejected(tmp_path, format):
    rng, path = random.Random(0), tmp_path / "run.jsonl"
    lines = (
        generate_reference_document()
        if format != "native"
        else list(map(json.loads, DEMO.read_text().splitlines()))
    )
    outcomes = set()
    for _ in range(400):
        corrupted, index = list(lines), rng.randrange(len(lines))
        corrupted[index] = corrupt_value(rng, corrupted[index])
        path.write_text("".join(json.dumps(line) + "\n" for line in corrupted))
        outcomes.add(try_loading(path))
    assert outcomes == {"loaded", "rejected"}


def test_corrupted_protobuf_loads_or_is_rejected(tmp_path):
    rng, path, body = (
        random.Random(0),
        tmp_path / "spans.pb",
        encode_request(GeneratedTraces(1, 14).spans),
    )
    outcomes = set()
    for _ in range(400):
        corrupted = bytearray(body)
        corrupted[rng.randrange(len(body))] = rng.randrange(256)
        path.write_bytes(corrupted)
        outcomes.add(try_loading(path))
    assert outcomes == {"loaded", "rejected"}
