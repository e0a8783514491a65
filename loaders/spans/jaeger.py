"""Read the JSON of Jaeger's UI download and query API."""

from functools import partial
from typing import Any

from dig_tag.loaders.spans.otlp import read_attributes, read_links, read_service_and_project
from dig_tag.loaders.spans.span import (
    Attributes,
    Span,
    SpanBatch,
    SpanEvent,
    read_id,
    read_kind,
    read_text,
    read_time,
    require_ids,
)

_NS_PER_MICROSECOND = 1000


def is_jaeger_document(document: dict[str, Any]) -> bool:
    traces = document.get("data") or [document]
    first_trace = traces[0] if isinstance(traces, list) else None
    return isinstance(first_trace, dict) and "traceID" in first_trace and "spans" in first_trace


def read_document(document: dict[str, Any], batch: SpanBatch) -> None:
    for trace in document.get("data") or [document]:
        for item in trace.get("spans") or ():
            batch.read_span(item.get("operationName"), partial(_read_span, item, trace))


def _read_span(item: dict[str, Any], trace: dict[str, Any]) -> Span:
    process = item.get("process") or (trace.get("processes") or {}).get(item.get("processID"), {})
    service, project = read_service_and_project(
        _read_tags(process.get("tags")) | {"service.name": process.get("serviceName")}
    )
    trace_id, span_id = require_ids(item.get("traceID"), item.get("spanID"))
    references = item.get("references") or []
    parents = read_links(
        reference for reference in references if reference.get("refType") == "CHILD_OF"
    )
    parent = next((link.id for link in parents if link.trace_id == trace_id), None)
    tags, start = (
        _read_tags(item.get("tags")),
        read_time(item.get("startTime"), _NS_PER_MICROSECOND),
    )
    status_tags = [str(tags.pop(key, "")).lower() for key in ("error", "otel.status_code")]
    message = read_text(tags.pop("otel.status_description", None))
    return Span(
        trace_id,
        span_id,
        parent=parent or read_id(item.get("parentSpanID"), 8),
        name=read_text(item.get("operationName")),
        kind=read_kind(tags.pop("span.kind", None)),
        start=start,
        end=start and read_time(start + int(item.get("duration") or 0) * _NS_PER_MICROSECOND, 1),
        attributes=tags,
        events=[_read_log_event(log) for log in item.get("logs") or ()],
        links=[link for link in read_links(references) if link.id != parent],
        error=message if "true" in status_tags or "error" in status_tags else None,
        service=service,
        project=project,
    )


def _read_log_event(log: dict[str, Any]) -> SpanEvent:
    fields = _read_tags(log.get("fields"))
    timestamp_ns = read_time(log.get("timestamp"), _NS_PER_MICROSECOND)
    return SpanEvent(read_text(fields.pop("event", None)), timestamp_ns, fields)


def _read_tags(tags: Any) -> Attributes:
    return read_attributes({read_text(tag["key"]): tag.get("value") for tag in tags or ()})
