"""Read OTLP trace requests in protobuf and JSON."""

import base64
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

lazy from google.protobuf.message import DecodeError
lazy from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from dig_tag.errors import BadInput
from dig_tag.loaders.spans.span import (
    MALFORMED_INPUT_ERRORS,
    SPAN_KINDS,
    Attributes,
    Span,
    SpanBatch,
    SpanEvent,
    SpanLink,
    describe_parse_error,
    get_first_value,
    make_storable,
    read_id,
    read_kind,
    read_text,
    read_time,
    require_ids,
)

_STATUS_CODE_ERROR = 2
_EMPTY_IDS = frozenset({b"", bytes(8), bytes(16)})
_HEX_ID_PAIR = re.compile(r"[0-9a-f]{32} [0-9a-f]{16}", re.IGNORECASE)
_PROJECT_KEYS = ("dig_tag.project", "openinference.project.name")
# Tempo uses `batches`, and OTLP before 0.15 used `instrumentationLibrarySpans`.
_RESOURCE_KEYS = ("resourceSpans", "resource_spans", "batches")
_SCOPE_KEYS = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
# An optional frame length, then the tags and lengths that start a request's first resource.
_PROTOBUF_PREFIX = re.compile(
    rb"(?P<frame>[\x00-\x09]...)?\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12]", re.DOTALL
)


def read_service_and_project(resource: Attributes) -> tuple[str | None, str | None]:
    project = next((resource[key] for key in _PROJECT_KEYS if key in resource), None)
    return read_text(resource.get("service.name")) or None, read_text(project) or None


def is_protobuf(data: bytes) -> bool:
    # JSON may also start with newlines, but never contains a span id's tag and length.
    return _PROTOBUF_PREFIX.match(data) is not None and b"\x12\x08" in data


def read_protobuf_file(data: bytes) -> SpanBatch:
    """Read one request, or a Collector file, in which each request has a 4-byte length prefix."""
    if data.startswith(b"\n"):
        return read_protobuf_request(data)
    batch, start = SpanBatch([], []), 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4])
        if end > len(data):
            batch.rejected.append(f"the request at byte {start} is truncated")
            break
        batch.merge_batch(read_protobuf_request(data[start + 4 : end]))
        start = end
    return batch


def read_protobuf_request(body: bytes) -> SpanBatch:
    """Read an `ExportTraceServiceRequest`."""
    try:
        request = TracesData.FromString(body)  # It has the same wire format.
    except DecodeError:
        raise BadInput("not an OTLP trace request in protobuf") from None
    batch = SpanBatch([], [])
    for resource_spans in request.resource_spans:
        service, project = read_service_and_project(
            _read_protobuf_attributes(resource_spans.resource.attributes)
        )
        for scope in resource_spans.scope_spans:
            for message in scope.spans:
                try:
                    batch.spans.append(_read_protobuf_span(message, service, project))
                except ValueError as reason:
                    batch.rejected.append(f"span {message.name!r:.80}: {reason}")
    return batch


def _read_protobuf_span(message: Any, service: str | None, project: str | None) -> Span:
    trace_id, span_id, parent = message.trace_id, message.span_id, message.parent_span_id
    if trace_id in _EMPTY_IDS or span_id in _EMPTY_IDS:
        raise ValueError(f"no {'trace' if trace_id in _EMPTY_IDS else 'span'} id")
    if len(trace_id) != 16 or len(span_id) != 8 or len(parent) > 8:
        raise ValueError(
            "expected a trace id of 16 bytes and span ids of 8 bytes, "
            f"got {len(trace_id)}, {len(span_id)} and {len(parent)} (parent)"
        )
    kind, status = message.kind, message.status
    span = Span(
        trace_id.hex(),
        span_id.hex(),
        None if parent in _EMPTY_IDS else parent.hex().zfill(16),
        message.name,
        SPAN_KINDS[kind] if 0 <= kind < len(SPAN_KINDS) else "internal",
        _read_protobuf_time(message.start_time_unix_nano),
        _read_protobuf_time(message.end_time_unix_nano),
        _read_protobuf_attributes(message.attributes),
        error=status.message if status.code == _STATUS_CODE_ERROR else None,
        service=service,
        project=project,
    )
    if events := message.events:
        span.events = [
            SpanEvent(
                event.name,
                _read_protobuf_time(event.time_unix_nano),
                _read_protobuf_attributes(event.attributes),
            )
            for event in events
        ]
    if links := message.links:
        span.links = [
            SpanLink(link.trace_id.hex(), link.span_id.hex())
            for link in links
            if link.trace_id not in _EMPTY_IDS and link.span_id not in _EMPTY_IDS
        ]
    return span


def _read_protobuf_time(nanoseconds: int) -> int | None:
    return nanoseconds if 0 < nanoseconds < 2**63 else None


def _read_protobuf_attributes(pairs: Iterable[Any]) -> Attributes:
    # Most values are strings, and `WhichOneof` is slower than reading that field.
    return {
        pair.key: (value := pair.value).string_value
        or value.int_value
        or _read_protobuf_value(value)
        for pair in pairs
    }


def _read_protobuf_value(value: Any) -> Any:
    match field := value.WhichOneof("value"):
        case "array_value":
            return [_read_protobuf_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _read_protobuf_attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return make_storable(getattr(value, field)) if field else None


def is_otlp_document(document: dict[str, Any]) -> bool:
    request = _unwrap_api_response(document)
    batches = request.get("batches")
    if isinstance(batches, list) and batches:
        return isinstance(batches[0], dict) and any(key in batches[0] for key in _SCOPE_KEYS)
    return "resourceSpans" in request or "resource_spans" in request


def read_document(document: dict[str, Any], batch: SpanBatch) -> None:
    batch.merge_batch(read_json_request(_unwrap_api_response(document), allow_non_hex_ids=True))


def _unwrap_api_response(document: dict[str, Any]) -> dict[str, Any]:
    # The envelopes of Tempo's and Jaeger's APIs.
    request = get_first_value(document, "trace", "result")
    return request if isinstance(request, dict) else document


def read_json_request(document: Any, allow_non_hex_ids: bool = False) -> SpanBatch:
    """Read a decoded JSON request. OTLP requires hex ids, but files may use other encodings."""
    batch = SpanBatch([], [])
    try:
        for resource_spans in _iterate_objects(document, *_RESOURCE_KEYS):
            resource = read_attributes((resource_spans.get("resource") or {}).get("attributes"))
            for scope in _iterate_objects(resource_spans, *_SCOPE_KEYS):
                for item in _iterate_objects(scope, "spans"):
                    batch.read_span(
                        item.get("name"),
                        partial(_read_json_span, item, resource, allow_non_hex_ids),
                    )
    except MALFORMED_INPUT_ERRORS as error:
        raise BadInput(
            f"not an OTLP trace request in JSON ({describe_parse_error(error)})"
        ) from None
    return batch


def _iterate_objects(parent: Any, *keys: str) -> Iterator[dict[str, Any]]:
    if not isinstance(parent, dict):
        raise ValueError(f"expected an object, got {type(parent).__name__}")
    for key in keys:
        items = parent.get(key)
        if items is None:
            continue
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError(f"`{key}` must be a list of objects")
        yield from items


def _read_json_span(item: dict[str, Any], resource: Attributes, allow_non_hex_ids: bool) -> Span:
    service, project = read_service_and_project(resource)
    raw_ids = (
        get_first_value(item, "traceId", "trace_id"),
        get_first_value(item, "spanId", "span_id"),
    )
    ids = require_ids(*raw_ids)
    if not allow_non_hex_ids and not _HEX_ID_PAIR.fullmatch("{} {}".format(*raw_ids)):
        raise ValueError("expected a trace id of 32 hex digits and a span id of 16 hex digits")
    return Span(
        *ids,
        parent=read_id(get_first_value(item, "parentSpanId", "parent_span_id"), 8),
        name=read_text(item.get("name")),
        kind=read_kind(item.get("kind")),
        start=read_time(get_first_value(item, "startTimeUnixNano", "start_time_unix_nano"), 1),
        end=read_time(get_first_value(item, "endTimeUnixNano", "end_time_unix_nano"), 1),
        attributes=read_attributes(item.get("attributes")),
        events=[
            SpanEvent(
                read_text(event.get("name")),
                read_time(get_first_value(event, "timeUnixNano", "time_unix_nano"), 1),
                read_attributes(event.get("attributes")),
            )
            for event in _iterate_objects(item, "events")
        ],
        links=read_links(_iterate_objects(item, "links")),
        error=read_status(item.get("status")),
        service=service,
        project=project,
    )


def read_links(links: Iterable[dict[str, Any]]) -> list[SpanLink]:
    span_links = []
    for link in links:
        link = link.get("context") or link
        trace_id = read_id(get_first_value(link, "traceId", "trace_id", "TraceId", "traceID"), 16)
        span_id = read_id(get_first_value(link, "spanId", "span_id", "SpanId", "spanID"), 8)
        if trace_id and span_id:
            span_links.append(SpanLink(trace_id, span_id))
    return span_links


def read_status(status: Any) -> str | None:
    """Return the message of an error status, or None for any other status."""
    if not isinstance(status, dict):
        status = {"code": status}
    code = get_first_value(status, "code", "status_code", "statusCode")
    if str(code) == str(_STATUS_CODE_ERROR) or str(code).upper().endswith("ERROR"):
        return read_text(get_first_value(status, "message", "description"))
    return None


def read_attributes(pairs: Any) -> Attributes:
    """Read OTLP's list of keys and typed values, or a plain object."""
    if not isinstance(pairs, dict):
        pairs = _read_json_pairs(pairs)
    attributes: Attributes = make_storable(pairs)
    return attributes


def _read_json_pairs(pairs: Any) -> Attributes:
    return {read_text(pair.get("key")): _read_json_value(pair.get("value")) for pair in pairs or ()}


def _read_json_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    for field, content in value.items():
        match None if content is None else field:
            case "stringValue" | "string_value" | "boolValue" | "bool_value":
                return content
            case "bytesValue" | "bytes_value":
                return content
            case "intValue" | "int_value":
                return int(content)
            case "doubleValue" | "double_value":
                return float(content)
            case "arrayValue" | "array_value":
                return [_read_json_value(item) for item in content.get("values") or ()]
            case "kvlistValue" | "kvlist_value":
                return _read_json_pairs(content.get("values"))
    return None
