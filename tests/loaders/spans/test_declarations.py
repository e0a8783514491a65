import json

import pytest

from dig_tag.loaders.spans.span import SpanEvent
from dig_tag.model import nodes
from tests.loaders.spans.helpers import SpanGraph, make_agent_span, make_span, make_tool_span


def make_task_attributes(op, id, **fields):
    values = {"op": op, "id": id} | fields
    return {
        f"dig_tag.task.{key}": json.dumps(value) if isinstance(value, dict) else value
        for key, value in values.items()
    }


def test_every_operation():
    parts = json.dumps([{"id": "text", "goal": "Write"}, {"id": "art", "goal": "Draw"}])
    evidence_attributes = {"dig_tag.evidence.task": "text", "dig_tag.evidence.verdict": "pass"}
    evidence_attributes |= {
        "dig_tag.evidence.source": "editor",
        "dig_tag.evidence.payload": '{"typos": 0}',
    }
    join_attributes = make_task_attributes("join", "book", inputs=["text", "art"], state="bound")
    view = SpanGraph(
        [
            make_agent_span(
                "a",
                None,
                0,
                9,
                "A",
                extra_attributes=make_task_attributes("open", "book", goal="A book", rule="Rhymes"),
            ),
            make_span("s1", "a", 1, 1, make_task_attributes("split", "book", parts=parts)),
            make_span("s2", "a", 2, 2, make_task_attributes("edit", "art", goal="Paint")),
            make_tool_span(
                "t",
                "a",
                3,
                4,
                "write",
                extra_attributes=make_task_attributes("update", "text", state={"words": 9}),
            ),
            make_span("s3", "a", 5, 5, evidence_attributes),
            make_span(
                "s4",
                "a",
                6,
                7,
                events=[
                    SpanEvent("x", None, item)
                    for item in (join_attributes, make_task_attributes("close", "book"))
                ],
            ),
        ]
    )
    actions = [
        action.op for action in view.graph.list_nodes(nodes.TaskAction) if not action.inferred
    ]
    assert actions == ["open", "split", "edit", "update", "join", "close"]
    assert view.get_tasks("declared") == [
        ("A book", "bound"),
        ("Write", {"words": 9}),
        ("Paint", None),
    ]
    rules = {
        (item.task, item.rule)
        for item in view.graph.list_nodes(nodes.TaskVersion)
        if item.task != "a/task"
    }
    assert rules == {("book", "Rhymes"), ("text", None), ("art", None)}
    assert view.graph.get_node(nodes.Task, "book").closed
    evidence = view.evidence["editor"]
    assert (evidence.verdict, evidence.target, evidence.inferred) == ("pass", "t/update", False)
    assert view.calls["t"].task == "text"
    assert {call.source_id for call in view.calls.values()} == {"a", "s1", "s2", "s3", "s4", "t"}


@pytest.mark.parametrize(
    "attributes, expected_message",
    [
        (make_task_attributes("update", "ghost", state="x"), "no earlier span opens task 'ghost'"),
        (make_task_attributes("finish", "x"), "is one of open"),
        (make_task_attributes("open", "a/b"), "no slash"),
        ({"dig_tag.evidence.verdict": "great"}, "is one of pass"),
    ],
)
def test_invalid_declaration_is_flagged(attributes, expected_message):
    view = SpanGraph([make_agent_span("a", None, 0, 9, "A"), make_span("s", "a", 1, 2, attributes)])
    assert expected_message in view.calls["s"].flags[0]
    assert not view.get_tasks("declared")
    assert not view.evidence
