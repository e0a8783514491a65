"""Identify the agents among LangGraph's nodes, and their predecessors.

Each node is an agent, unless the graph is only a loop of a model and its tools. In that case the
graph is the agent.
"""

import re
from itertools import groupby

from dig_tag.loaders.spans.classification import convert_to_tool, parse_span_name
from dig_tag.loaders.spans.span import decode_json_text, read_text
from dig_tag.loaders.spans.step import SpanStep
from dig_tag.loaders.spans.usage import read_count

_MODEL_NODES = frozenset({"agent", "model", "call_model", "model_request", "llm", "llm_call"})
_TOOL_NODES = frozenset({"tools", "tool", "tool_node", "action"})
_INTERNAL_NODE_PATTERN = re.compile(
    r"__\w+__|(pre|post)_model_hook|generate_structured_response|.*\.(before|after)_(model|agent)"
)


def classify_graph_nodes(steps: list[SpanStep]) -> None:
    nodes_by_graph: dict[SpanStep | str | None, list[SpanStep]] = {}
    for step in steps:
        if "workflow_nodes" in step.facts:  # OpenLLMetry's duplicate, empty span for a graph.
            step.role = "other"
        elif "metadata" in step.facts or "node" in step.facts:
            _read_metadata(step)
            if _is_node(step):
                step.role, step.name = "other", parse_span_name(step.span)
                nodes_by_graph.setdefault(step.parent or step.missing_parent_id, []).append(step)
            elif "node" in step.facts:
                _classify_node_descendant(step)
    for graph, nodes in nodes_by_graph.items():
        nodes = [node for node in nodes if not _INTERNAL_NODE_PATTERN.fullmatch(node.name)]
        if any(node.name not in _MODEL_NODES | _TOOL_NODES for node in nodes):
            _classify_agent_nodes(nodes)
            if (
                isinstance(graph, SpanStep)
                and graph.role == "agent"
                and "predecessors" not in graph.facts
            ):
                graph.role = "other"  # The graph only runs its nodes.
        elif isinstance(graph, SpanStep):
            _classify_tool_loop(graph)


def _read_metadata(step: SpanStep) -> None:
    metadata = decode_json_text(step.facts.pop("metadata", None))
    if isinstance(metadata, dict):
        for fact in ("node", "step", "triggers"):
            if f"langgraph_{fact}" in metadata:
                step.facts[fact] = metadata[f"langgraph_{fact}"]
        if "thread_id" in metadata:
            step.facts.setdefault("conversation", metadata["thread_id"])


def _is_node(step: SpanStep) -> bool:
    """A node's descendants inherit its metadata, so only the outermost such span is the node."""
    facts, parent = step.facts, step.parent
    if step.role not in ("other", "agent") or parse_span_name(step.span) != facts.get("node"):
        return False
    return not parent or any(parent.facts.get(fact) != facts.get(fact) for fact in ("node", "step"))


def _classify_node_descendant(step: SpanStep) -> None:
    if step.role == "agent" and "name_from_span" in step.facts:
        if step.name in _MODEL_NODES or step.name.startswith(("Runnable", "should_")):
            # Some tracers report any chain with "agent" in its name as an agent.
            step.role = "other"
    elif step.role == "other" and isinstance(step.output, dict) and "tool_call_id" in step.output:
        convert_to_tool(step)


def _classify_tool_loop(graph: SpanStep) -> None:
    if graph.role == "other" and "predecessors" not in graph.facts:
        if graph.name not in ("LangGraph", ""):
            graph.role = "agent"
        elif graph.enclosing_tool:
            graph.role, graph.name = "agent", graph.enclosing_tool.name


def _classify_agent_nodes(nodes: list[SpanStep]) -> None:
    """Mark `nodes` as agents. Nodes of one superstep run in parallel, after the previous one."""
    previous_agents: list[SpanStep] = []
    for _, group in groupby(nodes, lambda node: read_count(node.facts.get("step")) or node.span.id):
        current_agents = []
        for node in group:
            if node.name in _TOOL_NODES and previous_agents:
                _reparent_tool_calls(previous_agents[-1], node)
            else:
                node.role, node.facts["predecessors"] = (
                    "agent",
                    _find_predecessors(node, previous_agents),
                )
                node.facts.pop("name_from_span", None)
                current_agents.append(node)
        previous_agents = current_agents or previous_agents


def _find_predecessors(node: SpanStep, previous_agents: list[SpanStep]) -> list[SpanStep]:
    """The triggers of a join node name the nodes that it waited for."""
    trigger_names = set(re.split(r"[^\w-]+", read_text(node.facts.get("triggers")))) - {node.name}
    return [agent for agent in previous_agents if agent.name in trigger_names] or previous_agents


def _reparent_tool_calls(agent: SpanStep, tool_node: SpanStep) -> None:
    """Move the calls of `tool_node` under `agent`, which requested them."""
    for child in tool_node.children:
        child.parent = agent
    agent.children += tool_node.children
    tool_node.children = []
