"""The same small run in each convention, and framework-specific span structures."""

import json

import pytest

from dig_tag.loaders.spans.span import SpanEvent
from dig_tag.model.values import decode_value
from tests.loaders.spans.helpers import (
    SpanGraph,
    make_agent_span,
    make_model_span,
    make_span,
    make_tool_span,
)


def make_monocle_content(kind, prompt, answer, extra_attributes):
    events = [SpanEvent("data.input", None, {"input": [prompt]})]
    events += [SpanEvent("data.output", None, {"response": answer})]
    events += [SpanEvent("metadata", None, {"prompt_tokens": 7, "completion_tokens": 2})] * (
        kind == "inference"
    )
    return {"span.type": kind} | extra_attributes, events


RUNS_BY_CONVENTION = {
    "openinference": [
        ({"openinference.span.kind": "AGENT", "agent.name": "A", "input.value": "Weather?"}, []),
        (
            {
                "openinference.span.kind": "TOOL",
                "tool.name": "look",
                "input.value": '{"at": "Oslo"}',
                "output.value": "rain",
            },
            [],
        ),
        (
            {
                "openinference.span.kind": "LLM",
                "llm.model_name": "m",
                "llm.token_count.prompt": 7,
                "llm.token_count.completion": 2,
                "llm.output_messages.0.message.role": "assistant",
                "llm.output_messages.0.message.contents.0.message_content.type": "text",
                "llm.output_messages.0.message.contents.0.message_content.text": "Wet",
            },
            [],
        ),
    ],
    "openllmetry": [
        (
            {
                "traceloop.span.kind": "agent",
                "traceloop.entity.name": "A",
                "traceloop.entity.input": '{"args": ["Weather?"], "kwargs": {}}',
            },
            [],
        ),
        (
            {
                "traceloop.span.kind": "tool",
                "traceloop.entity.name": "look",
                "traceloop.entity.output": '"rain"',
                "traceloop.entity.input": '{"args": [], "kwargs": {"at": "Oslo"}}',
            },
            [],
        ),
        (
            {
                "llm.request.type": "chat",
                "gen_ai.request.model": "m",
                "gen_ai.usage.prompt_tokens": "7",
                "gen_ai.usage.completion_tokens": "2",
                "gen_ai.completion.0.role": "assistant",
                "gen_ai.completion.0.content": "Wet",
            },
            [],
        ),
    ],
    "monocle": [
        make_monocle_content("agentic.invocation", "Weather?", "Wet", {"entity.1.name": "A"}),
        make_monocle_content(
            "agentic.tool.invocation", '{"at": "Oslo"}', "rain", {"entity.1.name": "look"}
        ),
        make_monocle_content(
            "inference", '{"user": "Weather?"}', '{"ai": "Wet"}', {"entity.2.name": "m"}
        ),
    ],
    "genai events": [
        (
            {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "A"},
            [SpanEvent("gen_ai.user.message", None, {"content": '[{"text": "Weather?"}]'})],
        ),
        (
            {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look"},
            [
                SpanEvent("gen_ai.tool.message", None, {"content": '{"at": "Oslo"}'}),
                SpanEvent("gen_ai.choice", None, {"message": '[{"text": "rain"}]'}),
            ],
        ),
        (
            {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": "m",
                "gen_ai.usage.input_tokens": 7,
                "gen_ai.usage.output_tokens": 2,
            },
            [SpanEvent("gen_ai.choice", None, {"message": '[{"text": "Wet"}]'})],
        ),
    ],
}


@pytest.mark.parametrize("convention", RUNS_BY_CONVENTION)
def test_each_convention_gives_the_same_run(convention):
    positions = [("a", None, 0, 9), ("t", "a", 1, 2), ("m", "a", 3, 4)]
    contents = zip(positions, RUNS_BY_CONVENTION[convention], strict=True)
    view = SpanGraph(
        [
            make_span(*position, attributes, events=events)
            for position, (attributes, events) in contents
        ]
    )
    assert view.agents == {"A"}
    assert [(call.tool, call.kind) for call in view.calls.values()] == [
        ("look", "environment"),
        ("m", "model"),
    ]
    assert decode_value(view.calls["t"].args) == {"at": "Oslo"}
    assert view.payloads["t/out"] == {"text": "rain"}
    assert (view.run.tokens_in, view.run.tokens_out) == (7, 2)
    assert view.get_tasks("request") == [("Weather?", {"status": "answered", "answer": "Wet"})]


def make_langgraph_trace(name, *nodes):
    """Each of `nodes` is a (name, superstep) pair, and makes one call."""
    spans = [make_span("g", None, 0, 99, {"openinference.span.kind": "CHAIN"}, name=name)]
    for index, (node, step) in enumerate(nodes):
        metadata = {"metadata": json.dumps({"langgraph_node": node, "langgraph_step": step})}
        spans.append(make_span(f"n{index}", "g", step, step + 1, metadata, name=node))
        position = f"c{index}", f"n{index}", step, step + 1
        spans.append(
            make_tool_span(*position, "look", extra_attributes=metadata)
            if node == "tools"
            else make_model_span(*position, extra_attributes=metadata)
        )
    return spans


def test_graph_nodes_fan_out_and_in():
    view = SpanGraph(
        make_langgraph_trace("LangGraph", ("plan", 1), ("left", 2), ("right", 2), ("merge", 3))
    )
    pairs = {("plan", "left"), ("plan", "right"), ("left", "merge"), ("right", "merge")}
    assert {edge[:2] for edge in view.edges} == pairs


def test_a_loop_of_model_and_tools_is_one_agent():
    view = SpanGraph(make_langgraph_trace("helper", ("agent", 1), ("tools", 2), ("agent", 3)))
    assert (view.agents, view.edges, len(view.calls)) == ({"helper"}, {}, 3)


def test_tool_node_calls_belong_to_the_preceding_agent():
    view = SpanGraph(
        make_langgraph_trace("LangGraph", ("scout", 1), ("tools", 2), ("scout", 3), ("writer", 4))
    )
    assert view.edges == {("scout", "writer", "handoff"): 1}
    assert view.graph.find_producer("c1/out").agent == "scout"
    assert view.get_input_ids("n2") == ["c1/out"]


def test_sibling_agent_is_reparented_under_its_tool():
    spans = [
        make_span("r", None, 0, 9),
        make_agent_span("a", "r", 0, 9, "boss"),
        make_agent_span("b", "r", 2, 3, "math"),
    ]
    assert ("boss", "math", "delegation") in SpanGraph(
        [*spans, make_tool_span("t", "a", 1, 4, "ask_math")]
    ).edges
    assert not SpanGraph([*spans, make_tool_span("t", "a", 1, 4, "sleep")]).edges


def test_subagent_name_and_end_time_are_corrected():
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, 60, "main"),
            make_tool_span(
                "t", "a", 1, 4, "Agent", {"subagent_type": "scout", "prompt": "Look"}, "Found"
            ),
            make_agent_span("b", "t", 1, 60, "Agent"),
            make_tool_span("u", "b", 2, 3, "Bash"),
        ]
    )
    assert ("scout", "main", "reply") in view.edges
    assert view.get_tasks("job") == [
        ("Look", {"status": "completed", "owner": "scout", "result": "Found"})
    ]
