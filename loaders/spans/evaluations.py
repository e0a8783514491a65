"""Convert evaluation spans, evaluation events and vendors' scores to evidence records."""

from collections.abc import Iterator
from typing import Any

from dig_tag.loaders.spans.span import Attributes, get_first_value, read_text
from dig_tag.loaders.spans.step import SpanStep
from dig_tag.model.records import AddEvidence, Verdict

_EVALUATION_PREFIX = "gen_ai.evaluation."
_PAYLOAD_FIELDS = {"score": "score.value", "label": "score.label"} | {
    name: name for name in ("explanation", "source")
}
_VERDICTS_BY_LABEL: dict[str, Verdict] = {
    **dict.fromkeys(("pass", "passed", "correct", "approved"), "pass"),
    **dict.fromkeys(("fail", "failed", "incorrect", "rejected"), "fail"),
}
_VERDICTS_BY_BOOLEAN: dict[str, Verdict] = {
    "true": "pass",
    "yes": "pass",
    "false": "fail",
    "no": "fail",
}
# For a metric whose name contains one of these, a true result does not mean "pass".
_NEGATIVE_METRIC_TERMS = (
    "halluc",
    "toxic",
    "harm",
    "bias",
    "pii",
    "inject",
    "jailbreak",
    "error",
    "refus",
)


def extract_evidence(step: SpanStep) -> Iterator[AddEvidence]:
    span = step.span
    if step.role == "evaluation":
        result = {} if step.output is None else {"output": step.output}
        result |= {} if span.error is None else {"error": span.error}
        yield _build_evidence(
            step, span.id, step.name, span.attributes, result, span.end or span.start
        )
    for number, event in enumerate(span.events, 1):
        if event.name == _EVALUATION_PREFIX + "result":
            name = read_text(event.attributes.get(_EVALUATION_PREFIX + "name")) or "evaluation"
            id = f"{span.id}/evaluation{number}"
            yield _build_evidence(step, id, name, event.attributes, {"span": span.id}, event.at)


def _build_evidence(
    step: SpanStep,
    id: str,
    name: str,
    attributes: Attributes,
    extra_payload: Attributes,
    timestamp_ns: int | None,
) -> AddEvidence:
    payload = {
        key: attributes[_EVALUATION_PREFIX + suffix]
        for key, suffix in _PAYLOAD_FIELDS.items()
        if _EVALUATION_PREFIX + suffix in attributes
    }
    if step.role == "evaluation" and step.span.parent:
        payload["span"] = step.span.parent
    payload |= extra_payload
    verdict = _infer_verdict(name, payload)
    return AddEvidence(
        id=id,
        source=name,
        payload=payload,
        verdict=verdict,
        at=timestamp_ns,
        source_id=step.span.id,
    )


def _infer_verdict(name: str, payload: Attributes) -> Verdict:
    """Use labels and booleans only, because a high numeric score may be good or bad."""
    output = payload.get("output")
    output_fields: Any = output if isinstance(output, dict) else {}
    if isinstance(output_fields.get("passed"), bool):
        return "pass" if output_fields["passed"] else "fail"
    candidates = [
        payload.get("label"),
        payload.get("score"),
        get_first_value(output_fields, "verdict", "label"),
        output,
    ]
    for label in (
        str(candidate).strip().lower()
        for candidate in candidates
        if isinstance(candidate, str | bool)
    ):
        if label in _VERDICTS_BY_LABEL:
            return _VERDICTS_BY_LABEL[label]
        if label in _VERDICTS_BY_BOOLEAN and not any(
            term in name.lower() for term in _NEGATIVE_METRIC_TERMS
        ):
            return _VERDICTS_BY_BOOLEAN[label]
    return "unknown"
