"""Event delivery by inject, route and send, and event availability to an activation."""

from typing import Any

from msgspec.structs import replace

from dig_tag.errors import Rejected
from dig_tag.model import ids, nodes, records
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Agent, Link
from dig_tag.model.values import encode_value, format_caption


def create_event_node(
    graph: Graph, event: records.Event, origin: str, reserved: set[str | None]
) -> nodes.Event:
    payload = encode_value(event.payload) or ""
    text = event.payload.get("text")
    graph.run.events += 1
    return nodes.Event(
        id=ids.assign_id(graph, nodes.Event, event.id, reserved),
        name=format_caption(text if text and isinstance(text, str) else payload),
        payload=payload,
        origin=origin if event.origin is None else event.origin,
        at=event.at,
        metadata=encode_value(event.metadata or None),
    )


def inject_event(graph: Graph, record: records.Inject, seq: int) -> nodes.Event:
    ids.validate_unused_ids(graph, nodes.Event, [record.event.id])
    _require_agents(graph, record.to)
    event = replace(
        create_event_node(graph, record.event, "external", set()),
        seq=seq,
        **record.get_source_fields(),
    )
    event.links.append(Link("INJECTED", "Run", graph.run.id))
    graph.add_node(event)
    _deliver_event(
        graph, event, record.to, event.at, record.arrivals, {"how": "inject", "seq": seq}
    )
    return event


def route_event(graph: Graph, record: records.Route, seq: int | None) -> None:
    """Deliver to the agents that lack the event. `seq` is None if a `start` implies the route."""
    event = graph.get_node(nodes.Event, record.event)
    _require_agents(graph, record.to)
    if not record.executor:
        raise Rejected("a route needs a non-empty executor")
    new_recipients = [
        agent for agent in dict.fromkeys(record.to) if not graph.is_in_inbox(agent, event.id)
    ]
    properties = {"how": "route", "executor": record.executor, "seq": seq}
    _deliver_event(graph, event, new_recipients, record.at, {}, properties)


def send_event(
    graph: Graph, sender: Activation, call: nodes.Call, effect: records.Effect, step: int
) -> None:
    event = graph.get_node(nodes.Event, effect.args.get("event"))
    to, kind = effect.args.get("to"), effect.args.get("kind") or "message"
    if not to or not isinstance(to, list):
        raise Rejected("send needs a list of one or more recipients in `to`")
    if kind not in records.DELIVERY_KINDS:
        raise Rejected(f"the `kind` of a send is one of {', '.join(records.DELIVERY_KINDS)}")
    _require_agents(graph, to)
    if not is_available(graph, sender, event.id):
        raise Rejected(
            f"event {event.id!r} is not available to activation {sender.id!r}; "
            "send one of its inputs, or an event that one of its calls returned"
        )
    send_properties = {"kind": kind, "inferred": effect.inferred, "step": step}
    call.links.append(Link("SENT", "Event", event.id, send_properties | {"to": list(to)}))
    properties = send_properties | {
        "how": "send",
        "sender": sender.agent,
        "call": call.id,
        "seq": call.seq,
    }
    _deliver_event(
        graph, event, to, call.at, effect.made.arrivals if effect.made else {}, properties
    )
    for agent in to:
        graph.count_delivery(sender.agent, agent, kind in ("delegation", "handoff"))


def is_available(graph: Graph, activation: Activation, event: str) -> bool:
    if graph.find_producer(event) is activation or event in (activation.inputs or ()):
        return True
    return activation.cumulative and is_in_context(graph, activation, event)


def is_in_context(graph: Graph, activation: Activation, event: str) -> bool:
    """Whether the activation's context returned `event` or has it as a cumulative input."""
    agent, context = activation.agent, activation.context
    producer = graph.find_producer(event)
    if producer is not None and producer.agent == agent and producer.context == context:
        return True
    return any(
        a.cumulative and a.context == context
        for a in graph.list_consuming_activations(agent, event)
    )


def find_latest_activation(graph: Graph, agent: str, context: str | None) -> Activation | None:
    """Return the last activation of `context`, or of the default context if it is None."""
    context_node = (
        graph.get_node(Agent, agent) if context is None else graph.get_node(Activation, context)
    )
    return None if context_node.latest is None else graph.get_node(Activation, context_node.latest)


def _require_agents(graph: Graph, agents: list[str]) -> None:
    for agent in agents:
        graph.get_node(Agent, agent)


def _deliver_event(
    graph: Graph,
    event: nodes.Event,
    to: list[str],
    at: int | None,
    arrivals: dict[str, int],
    properties: dict[str, Any],
) -> None:
    for position, agent in enumerate(to):
        first = not graph.is_in_inbox(agent, event.id)
        arrival = {"first": first, "position": position, "at": arrivals.get(agent, at)}
        graph.add_delivery(event, agent, properties | arrival)
        if first and not _is_own_seen_event(graph, agent, event.id):
            graph.mark_pending(agent, event.id)


def _is_own_seen_event(graph: Graph, agent: str, event: str) -> bool:
    """Whether this is the agent's own event, and one that it has already had as an input."""
    producer = graph.find_producer(event)
    if producer is None or producer.agent != agent:
        return False
    last = find_latest_activation(graph, agent, producer.context) or producer
    return last.turn > producer.turn or bool(graph.list_consuming_activations(agent, event))
