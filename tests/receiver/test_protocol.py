import gzip
import json
import os
import socket

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag import BadInput
from dig_tag.store import spans


def build_tool_span(result="ok", trace=b"t" * 16, id=b"s" * 8):
    span = Span(trace_id=trace, span_id=id, name="execute_tool look", start_time_unix_nano=10**18)
    span.attributes.add(key="gen_ai.operation.name", value={"string_value": "execute_tool"})
    span.attributes.add(key="gen_ai.tool.call.result", value={"string_value": result})
    return span


def read_tool_results(store):
    rows = store.cypher("MATCH (:Call {kind: 'environment'})-[:RETURNED]->(e) RETURN e.payload")
    return sorted(payload["text"] for payload in rows["e.payload"])


def test_json_request_gets_json_response(receiver, store):
    span = {"traceId": "AB" * 16, "spanId": "Cd" * 8, "name": "work", "kind": 1, "novel": 1}
    span |= {"startTimeUnixNano": "1700000000000000001", "endTimeUnixNano": 1700000000000000002}
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    response = receiver.post_traces(
        gzip.compress(body.encode()),
        content_type="application/json; charset=utf-8",
        content_encoding="gzip",
    )
    assert (response.status_code, response.headers["content-type"]) == (200, "application/json")
    assert response.json() == {}
    receiver.wait_until_idle()
    rows = store.cypher("MATCH (r:Run) RETURN r.id, r.at.nanosecond")
    assert rows.values.tolist() == [["ab" * 16, 1]]


def test_an_empty_request_succeeds(receiver):
    response = receiver.post_traces(b"")
    assert (response.status_code, response.content) == (200, b"")


def test_a_span_with_no_trace_id_is_a_partial_success(receiver, store):
    # All three have the same span id.
    sent_spans = [
        build_tool_span("a"),
        build_tool_span("b", trace=b""),
        build_tool_span("c", trace=b"u" * 16),
    ]
    response = ExportTraceServiceResponse.FromString(
        receiver.post_traces(encode_request(sent_spans)).content
    )
    assert response.partial_success.rejected_spans == 1
    assert "no trace id" in response.partial_success.error_message
    receiver.wait_until_idle()
    assert read_tool_results(store) == ["a", "c"]


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (400, b"\xff\xff\xff", {}),
        (400, b"not gzip", {"content_encoding": "gzip"}),
        (
            400,
            gzip.compress(encode_request([build_tool_span()]))[:-9],
            {"content_encoding": "gzip"},
        ),
        (413, gzip.compress(bytes(2**26 + 1), 1), {"content_encoding": "gzip"}),
        (415, b"", {"content_type": "text/plain"}),
        (415, b"", {"content_encoding": "br"}),
        (403, b"", {"origin": "http://127.0.0.1:1"}),
    ],
    ids=["garbage", "not-gzip", "cut-gzip", "bomb", "type", "encoding", "web-page"],
)
def test_error_responses_have_a_message(receiver, store, status, body, headers):
    response = receiver.post_traces(body, **headers)
    assert response.status_code == status
    assert Status.FromString(response.content).message
    assert store.runs().empty


@pytest.mark.parametrize("body", ["{", "[1]", '{"resourceSpans": 3}', "[" * 100_000], ids=len)
def test_bad_json_is_refused_in_json(receiver, body):
    response = receiver.post_traces(body, content_type="application/json")
    assert response.status_code == 400 and response.json()["message"]


def test_results_are_stored_exactly_except_for_secrets(receiver, store):
    large, key = os.urandom(2_500_000).hex(), "ghp_" + "a1" * 18
    receiver.send_requests(
        encode_request(
            [
                build_tool_span(text, id=bytes([n + 1]) * 8)
                for n, text in enumerate(["x\0y", large, key])
            ]
        )
    )
    receiver.wait_until_idle()
    rows = read_tool_results(store)
    assert "x\0y" in rows and large in rows and key not in rows
    chunks_by_run = spans.read_chunks(store.db, [store.resolve_run_id("last")]).values()
    assert not any(
        key.encode() in chunk.decompress_content() for chunks in chunks_by_run for chunk in chunks
    )


def test_token_is_required_when_configured(launch_receiver, env, store):
    receiver, body = (
        launch_receiver(env | {"DIG_TAG_TOKEN": "sesame"}),
        GeneratedTraces(1, 5).encode_requests()[0],
    )
    assert receiver.post_traces(body).status_code == 401
    assert receiver.post_traces(body, authorization="Bearer wrong").status_code == 401
    assert store.runs().empty
    assert receiver.post_traces(body, authorization="Bearer sesame").status_code == 200
    receiver.wait_until_idle()


def test_non_loopback_host_requires_a_token(store, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("bound a socket"))
    with pytest.raises(BadInput, match="needs a bearer token"):
        store.serve(port=0, host="0.0.0.0")
