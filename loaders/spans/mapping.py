"""Convert the spans of one trace to records."""

from collections.abc import Iterable

from dig_tag.loaders.spans.record_builder import SpanRecordBuilder
from dig_tag.loaders.spans.results import get_step_failure
from dig_tag.loaders.spans.span import Span, read_text
from dig_tag.loaders.spans.structure import TraceStructure, infer_trace_structure
from dig_tag.model.records import SCHEMA, Header, Outcome, Record


def build_span_records(trace_id: str, format: str, spans: Iterable[Span]) -> list[Record]:
    """Return the records of one run. The order and repetition of `spans` have no effect."""
    structure = infer_trace_structure(spans)
    records = SpanRecordBuilder(
        _build_header(trace_id, format, structure), structure
    ).build_records()
    for step in structure.steps:
        is_root = (
            step.parent is None and step.missing_parent_id is None and step.role != "evaluation"
        )
        if is_root and (failure := get_step_failure(step)):
            detail = failure.message or failure.type
            records.append(Outcome(outcome="failure", detail=detail, at=step.span.end))
            break
    # Break the reference cycles, so that the tree is freed without the garbage collector.
    for step in structure.steps + structure.agents:
        step.children.clear()
        step.facts.clear()
    return records


def _build_header(trace_id: str, format: str, structure: TraceStructure) -> Header:
    steps = structure.steps
    missing_span_ids = sorted(
        {
            step.missing_parent_id
            for step in steps
            if step.missing_parent_id and step.role != "evaluation"
        }
    )
    project = next((step.span.project for step in steps if step.span.project), None)
    service = next((step.span.service for step in steps if step.span.service), "")
    conversation = next(filter(None, (step.facts.get("conversation") for step in steps)), None)
    root_title = steps[0].facts.get("title") or steps[0].span.name if steps else None
    request_text = structure.request and structure.request.request_payload.get("text")
    return Header(
        schema=SCHEMA,
        id=trace_id,
        format=format,
        title=read_text(request_text or root_title) or None,
        project=project or (None if service.startswith("unknown_service") else service or None),
        conversation=read_text(conversation) or None,
        at=min(
            (step.span.start for step in steps if step.parent is None and step.span.start),
            default=None,
        ),
        flags=[f"span {span_id} is missing" for span_id in missing_span_ids],
    )
