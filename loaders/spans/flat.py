"""Read flat span dumps: console exporters, SDK objects, Phoenix, Zipkin and ClickHouse rows."""

import json
from functools import partial
from typing import Any

from dig_tag.loaders.spans.otlp import (
    read_attributes,
    read_links,
    read_service_and_project,
    read_status,
)
from dig_tag.loaders.spans.span import (
    Attributes,
    Span,
    SpanBatch,
    SpanEvent,
    get_first_value,
    read_id,
    read_kind,
    read_text,
    read_time,
    require_ids,
)

_TRACE_ID_KEYS = ("trace_id", "traceId", "TraceId", "context.trace_id")
_SPAN_ID_KEYS = ("span_id", "spanId", "SpanId", "context.span_id")
_PARENT_ID_KEYS = ("parent_span_id", "parent_id", "parentSpanId", "parentId", "ParentSpanId")
_NAME_KEYS = ("name", "span_name", "SpanName")
_START_KEYS = (
    "start_time",
    "startTime",
    "start_time_unix_nano",
    "startTimeUnixNano",
    "start_timestamp",
)
_END_KEYS = ("end_time", "endTime", "end_time_unix_nano", "endTimeUnixNano", "end_timestamp")
_TIMESTAMP_KEYS = ("timestamp", "Timestamp", "time", "time_unix_nano", "timeUnixNano")
_ATTRIBUTE_KEYS = ("attributes", "span_attributes", "SpanAttributes", "Attributes")
_CHILD_KEYS = ("spans", "child_spans", "children", "data")
# Phoenix exports the dotted attribute names in these namespaces as nested objects.
_NESTED_NAMESPACES = (
    "openinference",
    "llm",
    "input",
    "output",
    "tool",
    "agent",
    "graph",
    "session",
)


def is_flat_document(document: dict[str, Any]) -> bool:
    return any(_is_span(item) for item in [document, *_get_children(document)[:20]])


def read_document(document: dict[str, Any], batch: SpanBatch) -> None:
    stack = [document]
    while stack:
        item = stack.pop()
        children = _get_children(item)
        if _is_span(item) or not any(key in item for key in _CHILD_KEYS):
            batch.read_span(get_first_value(item, *_NAME_KEYS), partial(read_span, item))
        stack += reversed(children)


def _get_children(item: dict[str, Any]) -> list[dict[str, Any]]:
    children = get_first_value(item, *_CHILD_KEYS)
    return (
        [child for child in children if isinstance(child, dict)]
        if isinstance(children, list)
        else []
    )


def _merge_span_context(item: dict[str, Any]) -> dict[str, Any]:
    context = get_first_value(item, "context", "spanContext", "SpanContext")
    return item | context if isinstance(context, dict) else item


def _is_span(item: dict[str, Any]) -> bool:
    item = _merge_span_context(item)
    has_id = get_first_value(item, *_SPAN_ID_KEYS) is not None or (
        "traceId" in item and "id" in item
    )
    return (
        has_id
        and get_first_value(item, *_NAME_KEYS) is not None
        and get_first_value(item, *_START_KEYS, *_TIMESTAMP_KEYS) is not None
    )


def read_span(item: dict[str, Any]) -> Span:
    item = _merge_span_context(item)
    parent = get_first_value(item, *_PARENT_ID_KEYS, "parent", "parentSpanContext")
    resource = _read_object(
        get_first_value(item, "resource", "resource_attributes", "ResourceAttributes")
    )
    service, project = read_service_and_project(
        read_attributes(resource.get("attributes", resource))
    )
    service = service or get_first_value(item, "service_name", "ServiceName")
    service = service or _read_object(item.get("localEndpoint")).get("serviceName")
    start = _read_timestamp(get_first_value(item, *_START_KEYS, *_TIMESTAMP_KEYS))
    status = item.get("status") or {
        "code": get_first_value(item, "status_code", "StatusCode", "otel_status_code"),
        "message": get_first_value(item, "status_message", "StatusMessage", "otel_status_message"),
    }
    return Span(
        *require_ids(
            get_first_value(item, *_TRACE_ID_KEYS), get_first_value(item, *_SPAN_ID_KEYS, "id")
        ),
        parent=read_id(
            get_first_value(parent, *_SPAN_ID_KEYS) if isinstance(parent, dict) else parent, 8
        ),
        name=read_text(get_first_value(item, *_NAME_KEYS)),
        kind=_read_span_kind(item),
        start=start,
        end=_read_timestamp(get_first_value(item, *_END_KEYS)) or _compute_end_time(item, start),
        attributes=_read_span_attributes(item),
        events=_read_events(item),
        links=read_links(
            get_first_value(item, "links", "Links") or _transpose_columns(item, "Links", "SpanId")
        ),
        error=read_status(status),
        service=read_text(service) or None,
        project=project,
    )


def _read_object(value: Any) -> dict[str, Any]:
    """Return `value` as a dict. Database tables store objects as JSON text."""
    value = json.loads(value) if isinstance(value, str) and value else value
    return value if isinstance(value, dict) else {}


def _read_span_kind(item: dict[str, Any]) -> str:
    kind = get_first_value(item, "kind", "span_kind", "SpanKind")
    # The SDKs' enum starts at 0 for "internal", and OTLP's at 1.
    is_sdk_enum = (
        isinstance(kind, int) and get_first_value(item, "startTimeUnixNano", _START_KEYS[2]) is None
    )
    return read_kind(kind + 1 if is_sdk_enum else kind)


def _read_timestamp(value: Any) -> int | None:
    if isinstance(value, list):  # JavaScript's [seconds, nanoseconds]
        return read_time(int(value[0]) * 10**9 + int(value[1]), 1)
    return read_time(value)


def _compute_end_time(item: dict[str, Any], start: int | None) -> int | None:
    for key, unit_ns in (("Duration", 1), ("duration", 1000)):  # ClickHouse; Zipkin and JavaScript
        duration = item.get(key)
        if isinstance(duration, str) and duration.isdecimal():
            duration = int(duration)
        if start and isinstance(duration, int | float):
            return read_time(start + round(duration * unit_ns), 1)
    return None


def _read_span_attributes(item: dict[str, Any]) -> Attributes:
    raw_attributes = get_first_value(item, *_ATTRIBUTE_KEYS) or _read_object(item.get("tags"))
    attributes = read_attributes(
        raw_attributes if isinstance(raw_attributes, list) else _read_object(raw_attributes)
    )
    columns = {
        key.removeprefix("attributes."): value
        for key, value in item.items()
        if key.startswith("attributes.") and value is not None
    }
    attributes |= read_attributes(columns)
    for key in [key for key in attributes if key in (*_NESTED_NAMESPACES, "gen_ai")]:
        if isinstance(attributes[key], dict):
            _flatten_attribute(key, attributes.pop(key), attributes)
    kind = item.get("span_kind")
    if kind in ("AGENT", "LLM", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "GUARDRAIL"):
        attributes.setdefault("openinference.span.kind", kind)
    return attributes


def _flatten_attribute(name: str, value: Any, attributes: Attributes) -> None:
    if isinstance(value, dict) and not name.endswith((".value", ".arguments", ".result")):
        for key, nested_value in value.items():
            _flatten_attribute(f"{name}.{key}", nested_value, attributes)
    else:
        attributes[name] = value


def _read_events(item: dict[str, Any]) -> list[SpanEvent]:
    events = get_first_value(item, "events", "span_events", "Events") or _transpose_columns(
        item, "Events", "Name"
    )
    return [
        SpanEvent(
            read_text(get_first_value(event, "name", "event_name", "Name")),
            _read_timestamp(get_first_value(event, *_TIMESTAMP_KEYS)),
            read_attributes(get_first_value(event, *_ATTRIBUTE_KEYS)),
        )
        for event in events
    ]


def _transpose_columns(item: dict[str, Any], group: str, key: str) -> list[dict[str, Any]]:
    """Rebuild the list of objects that ClickHouse stores as one `group.field` array per field."""
    columns = {
        name.removeprefix(f"{group}."): values
        for name, values in item.items()
        if name.startswith(f"{group}.") and isinstance(values, list)
    }
    return [
        {name: values[index] for name, values in columns.items() if index < len(values)}
        for index in range(len(columns.get(key, ())))
    ]
