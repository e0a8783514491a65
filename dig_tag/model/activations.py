"""Opening and ending activations.

Inputs are cumulative, but only new inputs are linked. Earlier inputs are reached through PRECEDES,
which links each call or activation to its predecessor in the same context.
"""

from dig_tag.errors import Rejected
from dig_tag.model import delivery, ids, records
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Agent, Event, Link, Run, WorkNode
from dig_tag.model.values import encode_value, escape_surrogates, format_caption


def start_activation(graph: Graph, record: records.Start, seq: int) -> Activation:
    agent = graph.get_node(Agent, record.agent)
    ids.validate_unused_ids(graph, Activation, [record.id])
    previous = _find_previous_activation(graph, record)
    explicit_inputs = None if record.inputs is None else list(dict.fromkeys(record.inputs))
    for event in explicit_inputs or ():
        graph.get_node(Event, event)

    cumulative = explicit_inputs is None or record.cumulative
    activation = Activation(
        id=ids.assign_id(graph, Activation, record.id),
        name=format_caption(agent.id),
        agent=agent.id,
        context=record.context,
        cumulative=cumulative,
        turn=(previous.turn if previous else 0) + cumulative,
        inputs=explicit_inputs,
        previous=previous.id if previous else None,
        task=record.task,
        seq=seq,
        at=record.at,
        metadata=encode_value(record.metadata or None),
        **record.get_source_fields(),
        links=[Link("RAN", "Agent", agent.id)],
    )
    graph.add_node(activation)
    graph.run.activations += 1
    context_node = agent if record.context is None else graph.get_node(Activation, record.context)
    context_node.latest = activation.id
    _assign_inputs(graph, activation, previous)
    return activation


def end_activation(graph: Graph, record: records.End, seq: int) -> Activation:
    activation = get_open_activation(graph, record.activation)
    activation.status = "failed" if record.error else "ended"
    activation.ended_at, activation.end_seq = record.at, seq
    record_usage_and_error(graph.run, activation, record.error, record.usage)
    return activation


def get_open_activation(graph: Graph, id: str) -> Activation:
    activation = graph.get_node(Activation, id)
    if activation.status != "open":
        raise Rejected(f"activation {id!r} has ended; open a new one")
    return activation


def build_predecessor_links(activation: Activation) -> list[Link]:
    """Return the PRECEDES links for the next call or activation after `activation`."""
    if activation.last_returned:
        return [Link("PRECEDES", "Event", event) for event in activation.last_returned]
    if activation.last_call is not None:
        return [Link("PRECEDES", "Call", activation.last_call)]
    return [Link("PRECEDES", "Activation", activation.id)]


def record_usage_and_error(
    run: Run, work: WorkNode, error: records.Failure | None, usage: records.Usage | None
) -> None:
    if error is not None:
        work.error, work.error_type = (
            escape_surrogates(error.message),
            escape_surrogates(error.type),
        )
    if usage is not None:
        work.tokens_in, work.tokens_out = usage.tokens_in, usage.tokens_out
        work.tokens_cached, work.cost = usage.tokens_cached, usage.cost
        run.tokens_in += usage.tokens_in or 0
        run.tokens_out += usage.tokens_out or 0
        run.tokens_cached += usage.tokens_cached or 0
        if usage.cost is not None:
            run.cost = (run.cost or 0.0) + usage.cost


def _find_previous_activation(graph: Graph, record: records.Start) -> Activation | None:
    if record.context is not None:
        if record.context == record.id:
            return None
        first = graph.get_node(Activation, record.context)
        if first.context != first.id or first.agent != record.agent:
            raise Rejected(f"activation {first.id!r} did not begin a context of {record.agent!r}")
    previous = delivery.find_latest_activation(graph, record.agent, record.context)
    if previous is not None and previous.status == "open":
        raise Rejected(
            f"agent {record.agent!r} already has the open activation {previous.id!r}; "
            "end it first, or begin a fresh context"
        )
    return previous


def _assign_inputs(graph: Graph, activation: Activation, previous: Activation | None) -> None:
    agent = activation.agent
    for event in activation.inputs or ():
        producer = graph.find_producer(event)
        if not graph.is_in_inbox(agent, event) and (producer is None or producer.agent != agent):
            delivery.route_event(
                graph, records.Route(event=event, to=[agent], at=activation.at), None
            )
    inputs = graph.list_pending_events(agent) if activation.inputs is None else activation.inputs
    graph.clear_pending(agent, inputs)
    if activation.cumulative:
        candidate_inputs = dict.fromkeys(
            _link_continued_activations(graph, activation, previous) + inputs
        )
        inputs = [e for e in candidate_inputs if not delivery.is_in_context(graph, activation, e)]
    for event in inputs:
        graph.add_input(event, activation)


def _link_continued_activations(
    graph: Graph, activation: Activation, previous: Activation | None
) -> list[str]:
    """Continue the last cumulative activation and each explicit one since; return their inputs."""
    inputs: list[str] = []
    while previous is not None:
        activation.links += [
            Link("CONTINUES", "Activation", previous.id),
            *build_predecessor_links(previous),
        ]
        if previous.cumulative:
            break
        inputs += previous.inputs or ()
        previous = graph.get_node(Activation, previous.previous) if previous.previous else None
    return inputs
