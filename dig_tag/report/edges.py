"""The timeline's edges: version lineage, the effects of calls on tasks, and messages."""

from dig_tag.model.nodes import Agent, Event, TaskAction, TaskVersion
from dig_tag.report.layout import TimelineLayout, get_node_key


def add_edges(layout: TimelineLayout) -> None:
    _add_task_edges(layout)
    _add_message_edges(layout)


def _add_task_edges(layout: TimelineLayout) -> None:
    add_edge, marks = layout.scene.add_edge, layout.mark_indices
    latest_mark_by_task: dict[str, int] = {}
    actions = sorted(
        layout.graph.list_nodes(TaskAction), key=lambda action: (action.seq, action.step)
    )
    for action in actions:
        effect_marks = [marks["TaskVersion", id] for id in action.outputs]
        for id, mark in zip(action.outputs, effect_marks, strict=True):
            latest_mark_by_task[layout.graph.get_node(TaskVersion, id).task] = mark
            for input_id in action.inputs:
                add_edge("lineage", marks["TaskVersion", input_id], mark, action.inferred)
        for task in action.get_linked_ids("CLOSED"):
            effect_marks.append(marks[get_node_key(action)])
            if task in latest_mark_by_task:
                add_edge("about", latest_mark_by_task[task], effect_marks[-1], action.inferred)
        for id in action.get_linked_ids("PERFORMED"):
            add_edge("action", marks["Call", id], min(effect_marks), action.inferred)
    for evidence in layout.evidence:
        if (target := marks.get(("TaskVersion", evidence.target or ""))) is not None:
            add_edge("about", target, marks[get_node_key(evidence)], evidence.inferred)
    for call in layout.calls:
        for id in call.get_linked_ids("ATTACHED"):
            add_edge("action", marks[get_node_key(call)], marks["Evidence", id], call.inferred)


def _add_message_edges(layout: TimelineLayout) -> None:
    """Connect each event's send, or else its origin, to the activations that first received it."""
    graph, scene, marks = layout.graph, layout.scene, layout.mark_indices
    origins: dict[str, int] = {}  # The mark index, by event id.
    sends: dict[tuple[str, str], tuple[int, bool]] = {}  # (mark, inferred), by event and recipient.
    for event in graph.list_nodes(Event):
        call_ids = event.get_linked_ids("RETURNED")
        origins[event.id] = marks[("Call", call_ids[0]) if call_ids else get_node_key(event)]
        for link in event.links:
            delivery = link.properties or {}
            if link.type == "DELIVERED_TO" and delivery.get("first") and delivery.get("call"):
                sends[event.id, link.id] = marks["Call", delivery["call"]], delivery["inferred"]
    inferred_by_edge: dict[tuple[int, int], bool] = {}
    for activation in layout.activations:
        end = marks[get_node_key(activation)]
        for id in activation.get_linked_ids("INPUT_TO"):
            origin = origins[id], scene.marks[origins[id]].inferred
            start, inferred = sends.get((id, activation.agent), origin)
            if scene.marks[start].row != scene.marks[end].row:
                inferred_by_edge[start, end] = inferred
    for agent in graph.list_nodes(Agent):
        for id in [link.id for link in graph.get_owned_links(agent) if link.type == "PENDING_FOR"]:
            start, inferred = sends.get((id, agent.id), (origins[id], False))
            event, row, x = (
                graph.get_node(Event, id),
                layout.agent_rows[agent.id],
                scene.marks[start].x,
            )
            end = layout.add_mark(event, "unread", "send", row, x=x, inferred=inferred)
            inferred_by_edge[start, end] = inferred
    for (start, end), inferred in inferred_by_edge.items():
        scene.add_edge("message", start, end, inferred)
