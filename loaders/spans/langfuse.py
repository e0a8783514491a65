"""Read Langfuse exports: a trace from the UI or the API, or rows of observations and scores."""

import re
from functools import partial
from typing import Any

from dig_tag.loaders.spans.span import (
    Span,
    SpanBatch,
    decode_json_text,
    get_first_value,
    read_id,
    read_text,
    read_time,
    require_ids,
)
from dig_tag.loaders.spans.vendors import create_score_span, drop_empty_attributes, find_root_span

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])[A-Z]")


def is_langfuse_document(document: dict[str, Any]) -> bool:
    first_row = _get_rows(document)[0]
    return (
        _is_observation(first_row)
        or _is_score(first_row)
        or (
            isinstance(first_row.get("observations"), list)
            and ("trace" in first_row or "timestamp" in first_row)
        )
    )


def read_document(document: dict[str, Any], batch: SpanBatch) -> None:
    for row in _get_rows(document):
        if _is_observation(row):
            batch.read_span(row.get("name"), partial(_read_observation, row, None))
        elif _is_score(row):
            batch.read_span(row.get("name"), partial(_read_score, row, None))
        else:
            _read_trace(_convert_keys_to_snake_case(row.get("trace") or {}), row, batch)


def _convert_keys_to_snake_case(item: dict[str, Any]) -> dict[str, Any]:
    """The API uses camelCase keys, and the Python SDK uses snake_case."""
    return {_CAMEL_CASE_BOUNDARY.sub(r"_\g<0>", key).lower(): value for key, value in item.items()}


def _get_rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    page = document.get("data")
    is_page = isinstance(page, list) and page and all(isinstance(row, dict) for row in page)
    return [
        _convert_keys_to_snake_case(row) for row in (document["data"] if is_page else [document])
    ]


def _is_observation(row: dict[str, Any]) -> bool:
    return {"trace_id", "type", "start_time", "parent_observation_id"} <= row.keys()


def _is_score(row: dict[str, Any]) -> bool:
    return {"trace_id", "data_type", "name"} <= row.keys()


def _read_trace(nested_trace: dict[str, Any], row: dict[str, Any], batch: SpanBatch) -> None:
    trace, start_index = (
        nested_trace | {key: value for key, value in row.items() if value},
        len(batch.spans),
    )
    for item in trace.get("observations") or ():
        if isinstance(item, dict):  # A trace listing contains only observation ids.
            batch.read_span(
                item.get("name"),
                partial(_read_observation, _convert_keys_to_snake_case(item), trace.get("id")),
            )
    if len(batch.spans) == start_index:
        trace_observation = {"id": trace.get("id"), "name": trace.get("name"), "type": "span"}
        trace_observation["start_time"] = trace.get("timestamp")
        batch.read_span(
            trace.get("name"), partial(_read_observation, trace_observation, trace.get("id"))
        )
    if spans := batch.spans[start_index:]:
        root = find_root_span(spans)
        root.attributes |= drop_empty_attributes(
            {
                "langfuse.trace.name": trace.get("name"),
                "langfuse.trace.input": _decode_exported_value(trace.get("input")),
                "langfuse.trace.output": _decode_exported_value(trace.get("output")),
                "session.id": trace.get("session_id"),
            }
        )
    for item in trace.get("scores") or ():
        if isinstance(item, dict):
            batch.read_span(
                item.get("name"),
                partial(_read_score, _convert_keys_to_snake_case(item), trace.get("id")),
            )


def _decode_exported_value(value: Any) -> Any:
    """The UI download JSON-encodes each value a second time."""
    return decode_json_text(value, allow_scalars=True)


def _read_observation(item: dict[str, Any], trace_id: object) -> Span:
    metadata = decode_json_text(_decode_exported_value(item.get("metadata")))
    metadata = dict(metadata) if isinstance(metadata, dict) else {"value": metadata}
    otel_attributes, resource = (
        decode_json_text(metadata.pop(key, {})) for key in ("attributes", "resourceAttributes")
    )
    metadata.pop("scope", None)
    usage, details = item.get("usage") or {}, item.get("usage_details") or {}
    attributes = {
        "langfuse.observation.type": read_text(item.get("type")).lower(),
        "langfuse.observation.input": _decode_exported_value(item.get("input")),
        "langfuse.observation.output": _decode_exported_value(item.get("output")),
        "langfuse.observation.model.name": get_first_value(item, "model", "provided_model_name"),
        "langfuse.observation.usage_details": details
        or {key: usage[key] for key in ("input", "output") if usage.get(key)},
        "langfuse.observation.cost_details": item.get("cost_details"),
        "metadata": {key: value for key, value in metadata.items() if value is not None},
        "session.id": item.get("session_id"),
    }
    service = read_text(resource.get("service.name") if isinstance(resource, dict) else None)
    return Span(
        *require_ids(item.get("trace_id") or trace_id, item.get("id")),
        parent=read_id(item.get("parent_observation_id"), 8),
        name=read_text(item.get("name")),
        start=read_time(item.get("start_time")),
        end=read_time(item.get("end_time")),
        attributes=drop_empty_attributes(
            (otel_attributes if isinstance(otel_attributes, dict) else {}) | attributes
        ),
        error=read_text(item.get("status_message")) if item.get("level") == "ERROR" else None,
        service=None if service.startswith("unknown_service") else service or None,
    )


def _read_score(item: dict[str, Any], trace_id: object) -> Span:
    value, is_boolean = item.get("value"), item.get("data_type") == "BOOLEAN"
    return create_score_span(
        require_ids(item.get("trace_id") or trace_id, "score")[0],
        item.get("id"),
        item.get("observation_id"),
        read_time(item.get("timestamp")),
        name=item.get("name"),
        value=bool(value) if is_boolean and value is not None else value,
        label=item.get("string_value"),
        explanation=item.get("comment"),
        source=item.get("source"),
    )
