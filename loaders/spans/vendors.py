"""Functions shared by the Langfuse, LangSmith and MLflow readers."""

from typing import Any

from dig_tag.loaders.spans.span import Span, make_storable, read_id, read_text
from dig_tag.model.secrets import hash_without_secrets


def create_score_span(
    trace_id: str,
    score_id: object,
    scored_span_id: object,
    timestamp_ns: int | None,
    *,
    name: Any,
    value: Any,
    label: Any = None,
    explanation: Any = None,
    source: Any = None,
) -> Span:
    """Create an evaluation span for a score. `scored_span_id` is None for a score of the trace."""
    if isinstance(value, str) and label is None:
        value, label = None, value
    attributes = {
        "gen_ai.evaluation.name": read_text(name) or "score",
        "gen_ai.evaluation.score.value": value,
        "gen_ai.evaluation.score.label": label,
        "gen_ai.evaluation.explanation": explanation,
        "gen_ai.evaluation.source": source,
    }
    attributes = make_storable(
        {key: value for key, value in attributes.items() if value is not None}
    )
    return Span(
        trace_id,
        read_id(score_id, 8)
        or "score-"
        + hash_without_secrets([attributes, read_text(scored_span_id), timestamp_ns], 16),
        parent=read_id(scored_span_id, 8),
        name=read_text(name),
        start=timestamp_ns,
        end=timestamp_ns,
        attributes=attributes,
    )


def find_root_span(spans: list[Span]) -> Span:
    """Return the earliest span with no parent, or else the earliest span."""
    return min(spans, key=lambda span: (span.parent is not None, span.start or 0, span.id))


def drop_empty_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the non-empty `attributes` in storable form."""
    stored: dict[str, Any] = make_storable(
        {key: value for key, value in attributes.items() if value not in (None, "", {}, [])}
    )
    return stored
