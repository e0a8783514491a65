"""Selection of the context for a new activation."""

from collections.abc import Container

from msgspec.structs import replace

from dig_tag.model import delivery, ids
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation
from dig_tag.model.records import Start


def assign_new_context(graph: Graph, start: Start) -> Start:
    """Allocate the activation's id in advance, because a context's id is its first activation's."""
    activation_id = ids.get_next_unused_id(graph, Activation)
    return replace(start, id=activation_id, context=activation_id, cumulative=True)


def assign_available_context(graph: Graph, start: Start, own_open_ids: Container[str]) -> Start:
    """Skip any context with an open activation of another writer, which may have crashed.

    The agent continues in the context `ID+`, and receives the inputs of activation `ID` again.
    """
    while latest := delivery.find_latest_activation(graph, start.agent, start.context):
        if latest.status != "open" or latest.id in own_open_ids:
            break
        successor_id = f"{latest.id}+"
        start = replace(start, context=successor_id)
        if graph.find_node(Activation, successor_id) is None:
            if start.inputs is None:
                inputs = graph.list_inputs(latest) + graph.list_pending_events(start.agent)
                start = replace(start, inputs=inputs, cumulative=True)
            return replace(start, id=successor_id)
    return start
