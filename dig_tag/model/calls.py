"""Applying calls: their task operations, sends, returned events and resource accesses."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dig_tag.errors import Rejected
from dig_tag.model import activations, delivery, evidence, ids, nodes, records, tasks
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Link, Resource
from dig_tag.model.records import BUILT_IN_TOOLS, TASK_TOOLS, Effect, Object
from dig_tag.model.values import compute_short_hash, encode_value, escape_surrogates, format_caption

_SCHEME = re.compile(r"([a-z][a-z0-9+-]+):")


class OperationResult(NamedTuple):
    """The versions or the evidence that a task operation created."""

    versions: list[nodes.TaskVersion]
    evidence: nodes.Evidence | None = None


# Builds the payload of the event that a task call returns, after the call has been applied.
type ReturnPolicy = Callable[[Graph, Activation, nodes.Call, OperationResult], Object]


def build_produced_payload(
    graph: Graph, issuer: Activation, call: nodes.Call, result: OperationResult
) -> Object:
    if result.evidence:
        return {"evidence": evidence.describe_evidence(result.evidence)}
    return (
        {"versions": [tasks.describe_version(v) for v in result.versions]}
        if result.versions
        else {}
    )


def is_operation(record: records.Call) -> bool:
    """Whether the call itself is a task operation or a send that took effect."""
    return (
        record.tool in BUILT_IN_TOOLS
        and record.kind in (None, "task", "send")
        and not (record.inferred or record.error)
    )


def apply_call(
    graph: Graph, record: records.Call, seq: int, policy: ReturnPolicy, lenient: bool
) -> nodes.Call:
    """Record a call. When `lenient`, an effect that breaks a rule is flagged, not rejected."""
    activation = activations.get_open_activation(graph, record.activation)
    call = _create_call_node(graph, activation, record, seq)
    returned = record.returned or []
    if returned:
        ids.validate_unused_ids(graph, nodes.Event, [event.id for event in returned])
    if is_operation(record):
        _validate_returned_events(record)
        own_effect = Effect(tool=record.tool, args=record.args, made=record.made)
        result = _apply_operation(graph, activation, call, own_effect, 0)
        if call.kind == "task" and not returned:
            payload = policy(graph, activation, call, result)
            returned = [records.Event(payload=payload, at=call.at)]

    graph.add_node(call)
    graph.run.calls += 1
    activations.record_usage_and_error(graph.run, call, record.error, record.usage)
    activation.calls += 1
    activation.last_call = call.id
    activation.last_returned = _add_returned_events(graph, activation, call, returned) or None
    if record.error is None and (record.reads or record.writes):
        _link_resources(graph, call, "READ", record.reads)
        _link_resources(graph, call, "WROTE", record.writes)
    step = 1
    for effect in record.effects:
        try:
            _apply_operation(graph, activation, call, effect, step)
            step += 1
        except Rejected as reason:
            if not lenient:
                raise
            call.flags = [
                *(call.flags or ()),
                escape_surrogates(f"{effect.tool} had no effect: {reason}"),
            ]
    return call


def _create_call_node(
    graph: Graph, activation: Activation, record: records.Call, seq: int
) -> nodes.Call:
    tool = record.tool
    if not tool:
        raise Rejected("a call needs a non-empty `tool`")
    kind = record.kind or (
        "task" if tool in TASK_TOOLS else "send" if tool == "send" else "environment"
    )
    declared_tools = graph.run.tools
    if (
        kind == "environment"
        and declared_tools is not None
        and tool not in declared_tools
        and not record.error
    ):
        raise Rejected(f"environment tool {tool!r} is not declared; add it to the run's `tools`")
    id = record.id or f"{activation.id}.{activation.calls}"
    ids.validate_unused_ids(graph, nodes.Call, [id])
    return nodes.Call(
        id=id,
        name=format_caption(tool),
        tool=escape_surrogates(tool),
        kind=kind,
        index=activation.calls,
        args=encode_value(record.args),
        task=record.task,
        seq=seq,
        at=record.at,
        ended_at=record.ended_at,
        metadata=encode_value(record.metadata or None),
        **record.get_source_fields(),
        links=[
            Link("MADE", "Activation", activation.id),
            *activations.build_predecessor_links(activation),
        ],
    )


def _validate_returned_events(record: records.Call) -> None:
    if record.tool == "send" and record.returned:
        raise Rejected("send returns no event")
    if record.tool != "send" and record.returned is not None and len(record.returned) != 1:
        raise Rejected(f"{record.tool} returns exactly one event")


def _apply_operation(
    graph: Graph, issuer: Activation, call: nodes.Call, effect: Effect, step: int
) -> OperationResult:
    if effect.tool == "send":
        delivery.send_event(graph, issuer, call, effect, step)
    elif effect.tool == "attach":
        return OperationResult([], evidence.attach_evidence(graph, issuer, call, effect, step))
    elif effect.tool not in TASK_TOOLS:
        raise Rejected(f"an effect is `send` or a task tool, not {effect.tool!r}")
    elif effect.tool != "observe":
        return OperationResult(tasks.apply_task_action(graph, call, effect, step))
    return OperationResult([])


def _add_returned_events(
    graph: Graph, producer: Activation, call: nodes.Call, returned: list[records.Event]
) -> list[str]:
    origin = {"task": "tag", "model": "model"}.get(call.kind, "environment")
    explicit_ids = {event.id for event in returned}
    event_ids = []
    for index, record in enumerate(returned):
        event = delivery.create_event_node(graph, record, origin, explicit_ids)
        event.index = index or None
        event.links.append(Link("RETURNED", "Call", call.id))
        graph.add_returned_event(event, producer)
        event_ids.append(event.id)
    return event_ids


def _link_resources(graph: Graph, call: nodes.Call, link_type: str, names: list[str]) -> None:
    for name in sorted({escape_surrogates(name) for name in names}):
        id = (
            name
            if len(name) <= ids.MAX_ID_LENGTH
            else f"{name[:100]}#{compute_short_hash(name, 16)}"
        )
        if graph.find_node(Resource, id) is None:
            scheme = _SCHEME.match(name)
            kind = "file" if not scheme else "url" if "://" in name else scheme[1]
            links = [Link("TOUCHED", "Run", graph.run.id)]
            graph.add_node(Resource(id=id, name=name, kind=kind, links=links))
        call.links.append(Link(link_type, "Resource", id))
