"""Evidence: a set of (source, payload, target), on exact versions."""

from typing import Any

from dig_tag.errors import Rejected
from dig_tag.model import ids, records
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Call, Evidence, Link, TaskVersion
from dig_tag.model.records import Made, Object
from dig_tag.model.values import (
    compute_short_hash,
    decode_value,
    encode_value,
    escape_surrogates,
    fingerprint,
    format_caption,
)


def attach_evidence(
    graph: Graph, issuer: Activation, call: Call, effect: records.Effect, step: int
) -> Evidence:
    args, made = effect.args, effect.made or Made()
    target = graph.get_node(TaskVersion, args.get("target"))
    source = issuer.id if args.get("source") is None else args["source"]
    if not isinstance(source, str):
        raise Rejected("the `source` of evidence must be text")
    record = records.AddEvidence(
        id=made.id,
        source=source,
        payload=args.get("payload"),
        target=target.id,
        verdict=args.get("verdict"),
        at=call.at if made.at is None else made.at,
        inferred=effect.inferred,
    )
    evidence = add_evidence(graph, record, call.seq)
    properties = {"step": step, "inferred": effect.inferred}
    call.links.append(Link("ATTACHED", "Evidence", evidence.id, properties))
    return evidence


def add_evidence(graph: Graph, record: records.AddEvidence, seq: int) -> Evidence:
    """Add evidence, or return the equal evidence that is already there."""
    if record.target is not None:
        graph.get_node(TaskVersion, record.target)
    if record.verdict is not None and record.verdict not in records.VERDICTS:
        raise Rejected(f"a `verdict` is one of {', '.join(records.VERDICTS)}")
    verdict = record.verdict or extract_verdict(record.payload)
    payload, source = encode_value(record.payload), escape_surrogates(record.source)
    key = fingerprint([source, record.payload, record.target, verdict])
    if duplicate := graph.find_duplicate_evidence(record.target, key):
        return duplicate
    if record.id and (existing := graph.find_node(Evidence, record.id)):
        # The authors' implementation treats 1, 1.0 and true as duplicates, with one id.
        content = (existing.source, decode_value(existing.payload), existing.target)
        if content == (source, record.payload, record.target):
            return existing
    ids.validate_unused_ids(graph, Evidence, [record.id])
    target_key = ("Run", graph.run.id) if record.target is None else ("TaskVersion", record.target)
    evidence = Evidence(
        id=ids.assign_id(graph, Evidence, record.id),
        name=format_caption(f"{verdict}: {source}" if verdict else source),
        source=source,
        payload=payload,
        target=record.target,
        verdict=verdict,
        fingerprint=key,
        seq=seq,
        at=record.at,
        **record.get_source_fields(),
        links=[Link("ABOUT", *target_key)],
    )
    graph.add_evidence(evidence)
    graph.run.evidence += 1
    return evidence


def create_annotation_node(record: records.Annotation, now: int) -> Evidence:
    """A user's annotation. Its id is a hash of its content, so duplicates share a node."""
    verdict = record.verdict or extract_verdict(record.payload)
    content = [record.source, record.payload, record.target, verdict, record.outcome, record.score]
    at = now if record.at is None else record.at
    return Evidence(
        id=f"note-{compute_short_hash(content, 12)}",
        name=format_caption(f"{verdict or record.outcome or 'note'}: {record.source}"),
        source=escape_surrogates(record.source),
        payload=encode_value(record.payload),
        target=record.target,
        verdict=verdict,
        fingerprint=fingerprint(content),
        annotation=True,
        outcome=record.outcome and escape_surrogates(record.outcome),
        score=record.score,
        seq=at,
        at=at,
    )


def extract_verdict(payload: Any) -> str | None:
    """The verdict that a payload states itself, as `verdict` or as a boolean `passed`."""
    if not isinstance(payload, dict):
        return None
    if payload.get("verdict") in records.VERDICTS:
        return str(payload["verdict"])
    if isinstance(payload.get("passed"), bool):
        return "pass" if payload["passed"] else "fail"
    return None


def describe_evidence(evidence: Evidence) -> Object:
    """Return `evidence` in the form that agents receive."""
    return {
        "id": evidence.id,
        "source": evidence.source,
        "payload": decode_value(evidence.payload),
        "target": evidence.target,
        "created_at": None if evidence.at is None else evidence.at / 10**9,
    }
