"""Span factories, and a summary of the graph that spans produce."""

import json
from collections import Counter

from dig_tag.loaders.spans.mapping import build_span_records
from dig_tag.loaders.spans.span import Span
from dig_tag.model import nodes, rules
from dig_tag.model.values import decode_value

TRACE_ID = "ab" * 16
START_TIME_NS = 1_700_000_000_000_000_001
SECOND = 10**9


def make_span(id, parent, start, end, attributes=None, **fields):
    """`start` and `end` are seconds after START_TIME_NS."""
    fields = {"name": id, "service": "shop"} | fields
    start, end = (
        None if seconds is None else START_TIME_NS + round(seconds * SECOND)
        for seconds in (start, end)
    )
    return Span(TRACE_ID, id, parent, start=start, end=end, attributes=attributes or {}, **fields)


def make_message(role, *parts):
    parts = [{"type": "text", "content": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "parts": parts}


def make_content_attributes(prompt, answer):
    messages = {"input": ("user", prompt), "output": ("assistant", answer)}
    return {
        f"gen_ai.{direction}.messages": json.dumps(
            [make_message(role, text)] if isinstance(text, str) else text
        )
        for direction, (role, text) in messages.items()
        if text is not None
    }


def make_usage_attributes(tokens_in, tokens_out):
    return {"gen_ai.usage.input_tokens": tokens_in, "gen_ai.usage.output_tokens": tokens_out}


def make_agent_span(
    id, parent, start, end, name, prompt=None, answer=None, extra_attributes=None, **fields
):
    attributes = (
        {"gen_ai.operation.name": "invoke_agent"}
        | make_content_attributes(prompt, answer)
        | (extra_attributes or {})
    )
    if name:
        attributes["gen_ai.agent.name"] = name
    return make_span(id, parent, start, end, attributes, name="invoke_agent", **fields)


def make_model_span(
    id, parent, start, end, prompt=None, answer=None, extra_attributes=None, **fields
):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    return make_span(
        id,
        parent,
        start,
        end,
        attributes | make_content_attributes(prompt, answer) | (extra_attributes or {}),
        **fields,
    )


def make_tool_span(
    id, parent, start, end, name, args=None, result=None, extra_attributes=None, **fields
):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    if args is not None:
        attributes["gen_ai.tool.call.arguments"] = json.dumps(args)
    if result is not None:
        attributes["gen_ai.tool.call.result"] = result
    return make_span(id, parent, start, end, attributes | (extra_attributes or {}), **fields)


def make_delegation_trace():
    """A lead agent delegates to a researcher, which calls a search tool."""
    return [
        make_agent_span(
            "a", None, 0, 10, "lead", "When?", "In 1969.", {"gen_ai.conversation.id": "c1"}
        ),
        make_model_span("m1", "a", 1, 2, "When?", "I will ask.", make_usage_attributes(100, 10)),
        make_tool_span("t1", "a", 2, 7, "delegate", {"request": "Find the year"}, "1969"),
        make_agent_span("b", "t1", 3, 6, "researcher", "Find the year", "1969"),
        make_tool_span("t2", "b", 3, 4, "search", {"q": "moon"}, "July 1969"),
        make_model_span("m2", "b", 4, 5, "Find the year", "1969", make_usage_attributes(200, 20)),
        make_model_span("m3", "a", 8, 9, "When?", "In 1969."),
    ]


class SpanGraph:
    def __init__(self, spans, trace_id=TRACE_ID, format="otlp"):
        self.records = build_span_records(trace_id, format, spans)
        self.graph = graph = rules.build("run", self.records)
        self.run = graph.run
        self.agents = {node.id for node in graph.list_nodes(nodes.Agent)}
        self.activations = {node.id: node for node in graph.list_nodes(nodes.Activation)}
        self.calls = {node.id: node for node in graph.list_nodes(nodes.Call)}
        self.payloads = {
            node.id: decode_value(node.payload) for node in graph.list_nodes(nodes.Event)
        }
        self.evidence = {node.source: node for node in graph.list_nodes(nodes.Evidence)}
        self.tools = [
            call.tool for call in self.calls.values() if call.kind != "model" and call.source_id
        ]
        self.edges = Counter(
            (link.properties["sender"], link.id, link.properties["kind"])
            for event in graph.list_nodes(nodes.Event)
            for link in event.links
            if link.type == "DELIVERED_TO" and link.properties["how"] == "send"
        )
        assert not [
            flag
            for call in self.calls.values()
            for flag in call.flags or ()
            if "had no effect" in flag
        ]

    def get_tasks(self, kind):
        """Return the goal and the latest state of each task of `kind`."""
        task_ids = {task.id for task in self.graph.list_nodes(nodes.Task) if task.kind == kind}
        latest_versions = {
            version.task: version
            for version in self.graph.list_nodes(nodes.TaskVersion)
            if version.task in task_ids
        }
        return [
            (decode_value(version.goal), decode_value(version.state))
            for version in latest_versions.values()
        ]

    def get_input_ids(self, activation):
        return [link.id for link in self.activations[activation].links if link.type == "INPUT_TO"]

    def get_version(self, id):
        return self.graph.get_node(nodes.TaskVersion, id)
