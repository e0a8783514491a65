import base64
import io
import json
import random

import msgspec
import pytest

from dig_tag import loaders
from dig_tag.errors import BadInput
from dig_tag.loaders import NoRun, Source
from dig_tag.loaders.spans import otlp
from dig_tag.loaders.spans.span import Span, SpanSet, read_id
from tests.loaders.spans import exports
from tests.loaders.spans.helpers import START_TIME_NS, TRACE_ID, SpanGraph, make_delegation_trace

FILES = exports.build_export_files()


def load_bytes(data, name="trace.json"):
    source = Source(name, io.BytesIO(data))
    loader = loaders.detect_loader(source)
    return list(loader.load(source)) if loader else None, source


def build_graph(span_set):
    return SpanGraph(span_set.spans, span_set.trace_id, span_set.format)


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_run(name):
    [span_set], source = load_bytes(FILES[name])
    assert (span_set.format, source.warnings) == (name.partition(".")[0], [])
    assert msgspec.json.decode(msgspec.json.encode(span_set), type=SpanSet) == span_set
    actual, expected = build_graph(span_set), SpanGraph(make_delegation_trace())
    assert sorted(actual.tools) == ["delegate", "search"]
    assert (actual.run.tokens_in, actual.run.tokens_out) == (300, 30)
    assert actual.get_tasks("request") == expected.get_tasks("request")
    if span_set.format != "langsmith":  # LangSmith has no run type for an agent.
        assert (actual.run.id, span_set.trace_id) == ("run", TRACE_ID)
        assert (actual.edges, actual.get_tasks("job")) == (
            expected.edges,
            expected.get_tasks("job"),
        )
    if span_set.format in ("langfuse", "mlflow", "langsmith"):
        evidence = actual.evidence["right"]
        expected_status = "answered" if span_set.format == "langsmith" else "completed"
        assert (evidence.verdict, actual.get_version(evidence.target).status) == (
            "pass",
            expected_status,
        )


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(".pb")])
def test_byte_order_mark_and_crlf_are_accepted(name):
    saved = b"\xef\xbb\xbf\r\n" + FILES[name].replace(b"\n", b"\r\n\r\n")
    assert load_bytes(saved)[0] == load_bytes(FILES[name])[0]


@pytest.mark.parametrize(
    "encoded_id",
    ["00f067aa0ba902b7", "00F067AA0BA902B7", "0xf067aa0ba902b7", "APBnqgupArc=", 0xF067AA0BA902B7],
)
def test_id_encodings_are_normalised(encoded_id):
    assert read_id(encoded_id, 8) == "00f067aa0ba902b7"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("byte_count", [8, 16])
def test_both_base64_alphabets_are_decoded(encode, byte_count):
    raw_id = b"\xfb\xff\xbf".ljust(byte_count, b"\x01")  # Starts with "+/+/" or "-_-_".
    assert read_id(encode(raw_id).decode(), byte_count) == raw_id.hex()


def test_stored_span_encoding_is_stable():
    stored = {
        "trace_id": "t",
        "id": "s",
        "parent": "p",
        "name": "n",
        "kind": "client",
        "start": 1,
        "end": 2,
        "attributes": {"key": 1},
        "events": [["event", 1, {"key": 2}]],
        "links": [["t2", "s2"]],
        "error": "failed",
        "service": "shop",
        "project": "sales",
    }
    encoded = msgspec.msgpack.encode(stored)
    assert msgspec.msgpack.encode(msgspec.msgpack.decode(encoded, type=Span)) == encoded


def test_numbers_are_exact():
    item = exports.encode_otlp_span(exports.make_export_spans()[0]) | {"unknown": {}}
    item["attributes"] = [
        {"key": key, "value": {"intValue": value}}
        for key, value in (("a", "25"), ("b", 25), ("c", str(2**63 - 1)))
    ]
    [span] = otlp.read_json_request(exports.encode_otlp_request([item])).spans
    assert span.start == START_TIME_NS == 1700000000000000001
    assert span.attributes == {"a": 25, "b": 25, "c": 2**63 - 1}


def test_json_and_protobuf_give_the_same_spans():
    document = exports.encode_otlp_request(
        [exports.encode_otlp_span(span) for span in exports.make_export_spans()]
    )
    assert (
        otlp.read_json_request(document)
        == otlp.read_protobuf_request(FILES["otlp.pb"])
        == (exports.make_export_spans(), [])
    )
    assert otlp.read_json_request({}) == otlp.read_protobuf_request(b"") == ([], [])


def test_otlp_requests_require_hex_ids():
    batch = otlp.read_json_request(
        exports.encode_otlp_request(
            [exports.encode_otlp_span(exports.make_export_spans()[0], exports.encode_base64_id)]
        )
    )
    assert (batch.spans, "32 hex digits" in batch.rejected[0]) == ([], True)


def test_only_the_span_without_a_trace_id_is_rejected():
    input_spans = exports.make_export_spans()[:3]
    input_spans[1].trace_id = ""
    document = exports.encode_otlp_request([exports.encode_otlp_span(span) for span in input_spans])
    for batch in (
        otlp.read_json_request(document),
        otlp.read_protobuf_request(exports.encode_protobuf(input_spans)),
    ):
        assert (len(batch.spans), batch.rejected) == (2, ["span 'm1': no trace id"])
    [span_set], source = load_bytes(exports.encode_json_lines([document]))
    assert len(span_set.spans) == 2
    assert source.warnings == ["trace.json, line 1: span 'm1': no trace id (skipped)"]


def test_one_span_id_in_two_traces():
    one, other = exports.make_export_spans()[0], exports.make_export_spans()[0]
    other.trace_id = "cd" * 16
    span_sets, _ = load_bytes(exports.encode_protobuf([one, other]))
    assert [span_set.spans for span_set in span_sets] == [[one], [other]]


@pytest.mark.parametrize(
    "document", [[], "x", {"resourceSpans": 1}, {"resourceSpans": [{"resource": 3}]}]
)
def test_undecodable_json(document):
    with pytest.raises(BadInput, match="not an OTLP trace request"):
        otlp.read_json_request(document)


def test_undecodable_protobuf():
    with pytest.raises(BadInput, match="not an OTLP trace request"):
        otlp.read_protobuf_request(b"\xff\xff\xff")


def test_truncated_collector_file_loads_with_a_warning():
    [span_set], source = load_bytes(FILES["otlp.collector.pb"][:-5])
    assert (len(span_set.spans), "is truncated" in source.warnings[0]) == (6, True)


def test_file_without_spans_raises_no_run():
    with pytest.raises(NoRun):
        load_bytes(b'{"resourceSpans": []}')


def test_values_that_cannot_be_stored_become_text():
    item = exports.encode_console_span(exports.make_export_spans()[0])
    item["attributes"] = {"big": 10**30, "nan": float("nan"), "half": "\ud800"}
    [span_set], _ = load_bytes(exports.encode_json_lines([item]))
    assert span_set.spans[0].attributes == {"big": str(10**30), "nan": "NaN", "half": "\\ud800"}
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(span_set), type=SpanSet) == span_set


def iterate_fields(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from iterate_fields(child)


@pytest.mark.parametrize("name", [name for name in FILES if "json" in name])
def test_field_of_the_wrong_type_is_reported_or_tolerated(name):
    rng, loaded_count = random.Random(name), 0
    for _ in range(40):
        documents = [json.loads(line) for line in FILES[name].splitlines()]
        for container, key in rng.sample(list(iterate_fields(documents)), 2):
            container[key] = rng.choice(
                [None, "x", "", -1, 1e300, True, [], [1], [{}], {}, {"a": 1}]
            )
        try:
            span_sets, _ = load_bytes(exports.encode_json_lines(documents))
        except BadInput as error:
            assert str(error).startswith("trace.json")
            continue
        for span_set in span_sets or ():
            assert (
                msgspec.msgpack.decode(msgspec.msgpack.encode(span_set), type=SpanSet) == span_set
            )
            loaded_count += bool(build_graph(span_set).agents)
    assert loaded_count
