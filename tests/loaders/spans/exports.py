"""Serialise spans as each format's own exporter does."""

import base64
import json
import uuid

from msgspec.structs import replace
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from dig_tag.model.times import format_iso_time
from tests.loaders.spans.helpers import TRACE_ID, make_delegation_trace


def make_hex_id(name):
    return name and name.encode().hex().zfill(16)


def make_export_spans():
    return [
        replace(span, id=make_hex_id(span.id), parent=make_hex_id(span.parent))
        for span in make_delegation_trace()
    ]


def encode_base64_id(id):
    return id and base64.b64encode(bytes.fromhex(id)).decode()


def encode_otlp_attributes(attributes):
    def encode_value(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    return [{"key": key, "value": encode_value(value)} for key, value in attributes.items()]


def encode_otlp_span(span, encode_id=str.upper):
    return {
        "traceId": encode_id(span.trace_id),
        "spanId": encode_id(span.id),
        "parentSpanId": encode_id(span.parent or ""),
        "name": span.name,
        "kind": 1,
        "startTimeUnixNano": str(span.start),
        "endTimeUnixNano": span.end,
        "attributes": encode_otlp_attributes(span.attributes),
    }


def encode_otlp_request(items, key="resourceSpans"):
    resource = {"attributes": encode_otlp_attributes({"service.name": "shop"})}
    return {key: [{"resource": resource, "scopeSpans": [{"spans": items}]}]}


def encode_protobuf(spans):
    data = TracesData()
    group = data.resource_spans.add()
    group.resource.attributes.add(key="service.name", value=AnyValue(string_value="shop"))
    scope = group.scope_spans.add()
    for span in spans:
        values = {
            key: {"int_value" if isinstance(value, int) else "string_value": value}
            for key, value in span.attributes.items()
        }
        scope.spans.add(
            trace_id=bytes.fromhex(span.trace_id),
            span_id=bytes.fromhex(span.id),
            parent_span_id=bytes.fromhex(span.parent or ""),
            name=span.name,
            start_time_unix_nano=span.start,
            end_time_unix_nano=span.end,
            attributes=[
                KeyValue(key=key, value=AnyValue(**value)) for key, value in values.items()
            ],
        )
    return data.SerializeToString()


def add_length_prefix(body):
    return len(body).to_bytes(4) + body


def encode_json_lines(documents, indent=None):
    return "".join(json.dumps(document, indent=indent) + "\n" for document in documents).encode()


def encode_console_span(span):
    return {
        "name": span.name,
        "context": {"trace_id": f"0x{span.trace_id}", "span_id": f"0x{span.id}"},
        "kind": "SpanKind.INTERNAL",
        "parent_id": span.parent and f"0x{span.parent}",
        "start_time": format_iso_time(span.start),
        "end_time": format_iso_time(span.end),
        "status": {"status_code": "UNSET"},
        "attributes": span.attributes,
        "resource": {"attributes": {"service.name": "shop"}},
    }


def encode_sdk_span(span):
    return encode_console_span(span) | {
        "context": {"trace_id": int(span.trace_id, 16), "span_id": int(span.id, 16)},
        "parent_id": None,
        "parent": span.parent and {"span_id": int(span.parent, 16)},
        "start_time": span.start,
        "end_time": span.end,
    }


def encode_clickhouse_row(span):
    return {
        "Timestamp": format_iso_time(span.start).replace("T", " ").removesuffix("Z"),
        "TraceId": span.trace_id,
        "SpanId": span.id,
        "ParentSpanId": span.parent or "",
        "SpanName": span.name,
        "ServiceName": "shop",
        "SpanAttributes": {key: str(value) for key, value in span.attributes.items()},
        "Duration": str(span.end - span.start),
        "Events.Name": [],
    }


def encode_jaeger_span(span):
    parent = {
        "refType": "CHILD_OF",
        "traceID": span.trace_id,
        "spanID": (span.parent or "").lstrip("0").zfill(8),
    }
    return {
        "traceID": span.trace_id,
        "spanID": span.id,
        "operationName": span.name,
        "references": [parent] if span.parent else [],
        "startTime": span.start // 1000,
        "duration": (span.end - span.start) // 1000,
        "tags": [{"key": key, "value": value} for key, value in span.attributes.items()],
        "processID": "p1",
    }


def extract_vendor_fields(span):
    """Return the kind, name, input, output and token counts, which all vendors' tracers keep."""
    attributes = span.attributes
    kind = ["invoke_agent", "chat", "execute_tool"].index(attributes["gen_ai.operation.name"])
    name = attributes.get("gen_ai.agent.name") or attributes.get("gen_ai.tool.name") or "m"
    input = json.loads(
        attributes.get("gen_ai.input.messages") or attributes["gen_ai.tool.call.arguments"]
    )
    output = attributes.get("gen_ai.tool.call.result") or json.loads(
        attributes["gen_ai.output.messages"]
    )
    usage = (
        attributes.get("gen_ai.usage.input_tokens", 0),
        attributes.get("gen_ai.usage.output_tokens", 0),
    )
    return kind, name, input, output, usage


def encode_langfuse_observation(span):
    kind, name, input, output, usage = extract_vendor_fields(span)
    return {
        "id": span.id,
        "traceId": span.trace_id,
        "parentObservationId": span.parent,
        "type": ["AGENT", "GENERATION", "TOOL"][kind],
        "name": name,
        "startTime": format_iso_time(span.start),
        "endTime": format_iso_time(span.end),
        "input": json.dumps(input),
        "output": json.dumps(output),
        "usageDetails": {
            "input": usage[0] // 2,
            "input_cache_read": usage[0] // 2,
            "output": usage[1],
        },
    }


def encode_mlflow_span(span):
    kind, name, input, output, usage = extract_vendor_fields(span)
    attributes = {
        "mlflow.spanType": ["AGENT", "CHAT_MODEL", "TOOL"][kind],
        "mlflow.spanInputs": input,
        "mlflow.spanOutputs": output,
        "mlflow.chat.tokenUsage": {"input_tokens": usage[0], "output_tokens": usage[1]},
    }
    return {
        "trace_id": encode_base64_id(span.trace_id),
        "span_id": encode_base64_id(span.id),
        "parent_span_id": encode_base64_id(span.parent),
        "name": name,
        "start_time_unix_nano": span.start,
        "end_time_unix_nano": span.end,
        "status": {"code": "STATUS_CODE_OK"},
        "attributes": {key: json.dumps(value) for key, value in attributes.items()},
    }


def make_run_id(id):
    return id and str(uuid.UUID(id.zfill(32)))


def encode_langsmith_operations(span):
    kind, name, input, output, usage = extract_vendor_fields(span)
    ids = {
        "id": make_run_id(span.id),
        "trace_id": make_run_id(make_hex_id("a")),
        "parent_run_id": make_run_id(span.parent),
    }
    post = {"operation": "post", "name": name, "run_type": ["chain", "llm", "tool"][kind]}
    post |= {
        "start_time": format_iso_time(span.start),
        "inputs": input if kind == 2 else {"messages": input},
    }
    outputs = {
        "output": output,
        "usage_metadata": {"input_tokens": usage[0], "output_tokens": usage[1]},
    }
    patch = {
        "operation": "patch",
        "end_time": format_iso_time(span.end),
        "outputs": outputs,
        "error": None,
    }
    return [ids | patch, ids | post]


SCORE = {"id": "s", "traceId": TRACE_ID, "observationId": make_hex_id("b"), "name": "right"}
SCORE |= {"dataType": "BOOLEAN", "value": 1}
ASSESSMENT = {"assessment_name": "right", "span_id": make_hex_id("b"), "feedback": {"value": "yes"}}
FEEDBACK = {"run_id": make_run_id(make_hex_id("a")), "key": "right", "score": True}


def build_export_files():
    """Return the content of each file by its name, which starts with its format."""
    spans = make_export_spans()
    observations = [encode_langfuse_observation(span) for span in spans]
    trace = {"id": TRACE_ID, "timestamp": "2023-11-14T22:13:20Z", "scores": [SCORE]}
    processes = {"p1": {"serviceName": "shop"}}
    return {
        "otlp.json": encode_json_lines(
            [encode_otlp_request([encode_otlp_span(span) for span in spans])]
        ),
        "otlp.collector.jsonl": encode_json_lines(
            [
                {"resourceLogs": []},
                *(encode_otlp_request([encode_otlp_span(span)]) for span in spans),
            ]
        ),
        "otlp.tempo.json": encode_json_lines(
            [
                encode_otlp_request(
                    [encode_otlp_span(span, encode_base64_id) for span in spans], "batches"
                )
            ]
        ),
        "otlp.tempo2.json": encode_json_lines(
            [
                {
                    "trace": encode_otlp_request(
                        [encode_otlp_span(span, encode_base64_id) for span in spans]
                    )
                }
            ]
        ),
        "otlp.pb": encode_protobuf(spans),
        "otlp.collector.pb": b"".join(add_length_prefix(encode_protobuf([span])) for span in spans),
        "otel-spans.console.log": encode_json_lines(map(encode_console_span, spans), indent=4),
        "otel-spans.objects.json": encode_json_lines(
            [{"spans": [encode_sdk_span(span) for span in spans]}]
        ),
        "otel-spans.clickhouse.json": encode_json_lines(
            [[encode_clickhouse_row(span) for span in spans]]
        ),
        "jaeger.json": encode_json_lines(
            [
                {
                    "data": [
                        {
                            "traceID": TRACE_ID,
                            "spans": [encode_jaeger_span(span) for span in spans],
                            "processes": processes,
                        }
                    ]
                }
            ]
        ),
        "langfuse.ui.json": encode_json_lines([{"trace": trace, "observations": observations}]),
        "langfuse.api.json": encode_json_lines([trace | {"observations": observations}]),
        "langfuse.rows.jsonl": encode_json_lines([*observations, SCORE]),
        "mlflow.json": encode_json_lines(
            [
                {
                    "info": {"assessments": [ASSESSMENT]},
                    "data": {"spans": [encode_mlflow_span(span) for span in spans]},
                }
            ]
        ),
        "langsmith.jsonl": encode_json_lines(
            [*(row for span in spans for row in encode_langsmith_operations(span)), FEEDBACK]
        ),
    }
