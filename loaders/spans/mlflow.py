"""Read MLflow traces, as `Trace.to_json()` writes them in MLflow 2 and 3."""

from functools import partial
from typing import Any

from dig_tag.loaders.spans import flat
from dig_tag.loaders.spans.span import Span, SpanBatch, decode_json_text, get_first_value, read_time
from dig_tag.loaders.spans.vendors import create_score_span, drop_empty_attributes, find_root_span


def is_mlflow_document(document: dict[str, Any]) -> bool:
    first_trace = _get_traces(document)[0]
    if not isinstance(first_trace, dict):
        return False
    info, data = first_trace.get("info"), first_trace.get("data")
    return isinstance(info, dict) and isinstance(data, dict) and "spans" in data


def read_document(document: dict[str, Any], batch: SpanBatch) -> None:
    for trace in _get_traces(document):
        info, start_index = trace["info"], len(batch.spans)
        for item in trace["data"]["spans"] or ():
            batch.read_span(item.get("name"), partial(_read_span, item))
        if spans := batch.spans[start_index:]:
            root = find_root_span(spans)
            metadata = get_first_value(info, "trace_metadata", "request_metadata") or {}
            root.attributes |= drop_empty_attributes(
                {"session.id": metadata.get("mlflow.trace.session")}
            )
            for item in info.get("assessments") or ():
                if item.get("feedback") and item.get("valid") is not False:
                    batch.read_span(
                        item.get("assessment_name"), partial(_read_assessment, item, root.trace_id)
                    )


def _get_traces(document: dict[str, Any]) -> list[Any]:
    traces = document.get("traces")
    return traces if isinstance(traces, list) and traces else [document]


def _read_span(item: dict[str, Any]) -> Span:
    """Decode each attribute's JSON text. Inputs and outputs stay encoded, as in MLflow's OTLP."""
    span = flat.read_span(item)
    span.attributes = drop_empty_attributes(
        {
            key: value
            if key in ("mlflow.spanInputs", "mlflow.spanOutputs")
            else decode_json_text(value, allow_scalars=True)
            for key, value in span.attributes.items()
        }
    )
    return span


def _read_assessment(item: dict[str, Any], trace_id: str) -> Span:
    return create_score_span(
        trace_id,
        item.get("assessment_id"),
        item.get("span_id"),
        read_time(item.get("create_time")),
        name=get_first_value(item, "assessment_name", "name"),
        value=item["feedback"].get("value"),
        explanation=item.get("rationale"),
        source=get_first_value(item.get("source") or {}, "source_id", "source_type"),
    )
