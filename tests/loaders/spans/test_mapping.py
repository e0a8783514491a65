"""The GenAI conventions, and cases from bug reports against other trace stores."""

import pytest

from dig_tag.loaders.spans.mapping import build_span_records
from dig_tag.loaders.spans.span import SpanEvent, SpanLink
from dig_tag.model import nodes
from dig_tag.model.values import decode_value
from tests.loaders.spans.helpers import (
    TRACE_ID,
    SpanGraph,
    make_agent_span,
    make_delegation_trace,
    make_message,
    make_model_span,
    make_span,
    make_tool_span,
    make_usage_attributes,
)


def test_a_delegation_is_a_job_with_a_reply():
    view = SpanGraph(make_delegation_trace())
    assert view.edges == {
        ("lead", "researcher", "delegation"): 1,
        ("researcher", "lead", "reply"): 1,
    }
    assert view.get_tasks("request") == [("When?", {"status": "answered", "answer": "In 1969."})]
    expected_state = {"status": "completed", "owner": "researcher", "result": "1969"}
    assert view.get_tasks("job") == [("Find the year", expected_state)]
    assert view.get_input_ids(view.graph.find_producer("m3/out").id) == ["m2/out"]
    assert (view.run.title, view.run.conversation, view.run.project) == ("When?", "c1", "shop")
    assert view.activations["b"].task == "b/task"


def test_no_call_is_added_and_no_content_is_repeated():
    view = SpanGraph(make_delegation_trace())
    assert set(view.calls) == {"m1", "m2", "m3", "t1", "t2"}
    assert not any(node.metadata for node in [*view.calls.values(), *view.activations.values()])


def test_delegating_tool_result_is_kept():
    spans = make_delegation_trace()
    spans[2].attributes["gen_ai.tool.call.result"] = "The researcher says 1969"
    assert SpanGraph(spans).payloads["b/result"] == {
        "text": "1969",
        "returned": "The researcher says 1969",
    }


def test_orphan_spans_get_a_placeholder_with_the_parent_id():
    partial_view = SpanGraph([span for span in make_delegation_trace() if span.id in ("t2", "m2")])
    assert list(partial_view.activations) == ["b"]
    assert "missing" in partial_view.activations["b"].flags[0]
    assert not partial_view.get_tasks("request")
    assert set(partial_view.payloads) <= set(SpanGraph(make_delegation_trace()).payloads)


@pytest.mark.parametrize("through_tools", [False, True])
def test_no_edge_crosses_a_missing_span(through_tools):
    spans = [
        make_agent_span("a", None, 0, 9, "shop"),
        make_agent_span("c", "t2" if through_tools else "b", 3, 4, "C"),
    ]
    if through_tools:
        spans += [
            make_tool_span("t1", "a", 1, 8, "ask_C", result="x"),
            make_tool_span("t2", "b", 2, 5, "ask"),
        ]
    view = SpanGraph(spans)
    assert "C" in view.agents
    assert view.run.flags == ["span b is missing"]
    assert not any("shop" in edge for edge in view.edges)


def test_a_repeated_span_counts_once_and_a_retry_twice():
    assert build_span_records(
        TRACE_ID, "otlp", make_delegation_trace() + make_delegation_trace()
    ) == build_span_records(TRACE_ID, "otlp", make_delegation_trace())
    retry = make_tool_span("t3", "b", 4, 4, "search", {"q": "moon"}, "July 1969")
    assert SpanGraph([*make_delegation_trace(), retry]).tools.count("search") == 2


def test_usage_is_counted_once():
    root = make_agent_span("a", None, 0, 9, "A", extra_attributes=make_usage_attributes(300, 30))
    calls = [
        make_model_span(
            f"m{index}",
            "a",
            index,
            index + 1,
            extra_attributes=make_usage_attributes(100 * index, 10 * index),
        )
        for index in (1, 2)
    ]
    for spans in ([root, *calls], [root], [root, make_model_span("m", "a", 1, 2)]):
        run = SpanGraph(spans).run
        assert (run.tokens_in, run.tokens_out) == (300, 30)


def test_a_model_call_recorded_twice_is_one():
    view = SpanGraph(
        [
            make_model_span("outer", None, 0, 3, "q", "a", make_usage_attributes(9, 1)),
            make_model_span("in", "outer", 1, 2, extra_attributes=make_usage_attributes(9, 1)),
        ]
    )
    assert (list(view.calls), view.run.tokens_in) == (["outer"], 9)


@pytest.mark.parametrize("result", ["a\0b", "x" * 5_000_000], ids=["nul", "5mb"])
def test_results_are_not_truncated(result):
    assert SpanGraph([make_tool_span("t", None, 0, 1, "read", result=result)]).payloads[
        "t/out"
    ] == {"text": result}


def test_unnamed_agents_are_not_merged():
    view = SpanGraph(
        [
            make_span("r", None, 0, 9),
            make_agent_span("a", "r", 1, 2, None),
            make_agent_span("b", "r", 3, 4, None),
        ]
    )
    assert len(view.agents) == 2
    assert [activation.flags[0][:7] for activation in view.activations.values()] == ["unnamed"] * 2


def test_parallel_agents_have_no_edge_between_them():
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, 9, "A"),
            make_agent_span("b", "a", 1, 3, "B", "left", "a long enough answer from B"),
            make_agent_span("c", "a", 1, 5, "C", "right", "done"),
        ]
    )
    assert {edge[:2] for edge in view.edges} == {("A", "B"), ("A", "C"), ("B", "A"), ("C", "A")}
    # Not the continuation that receives B's reply.
    assert view.graph.find_producer("c/prompt").id == "a"


def test_a_background_agent_sends_no_reply():
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, 2, "A"),
            make_tool_span("t", "a", 1, 2, "spawn"),
            make_agent_span("b", "t", 1, 60, "B", "go", "done"),
        ]
    )
    assert view.edges == {("A", "B", "delegation"): 1}
    assert view.get_tasks("request")[0][1] == {"status": "answered"}


@pytest.mark.parametrize(
    "handoff, callee",
    [
        (make_tool_span("t", "a", 1, 2, "transfer_to_math_tutor"), {}),
        (make_tool_span("t", "a", 1, 2, "transfer_to_agent", {"agent_name": "Math Tutor"}), {}),
        (
            make_tool_span(
                "t", "a", 1, 2, "go", extra_attributes={"gen_ai.transfer.target.name": "Math Tutor"}
            ),
            {},
        ),
        (
            make_span(
                "t",
                "r",
                3,
                3,
                {"gen_ai.handoff.from_agent": "A", "gen_ai.handoff.to_agent": "Math Tutor"},
            ),
            {},
        ),
        (make_model_span("t", "a", 1, 2), {"graph.node.parent_id": "A"}),
    ],
)
@pytest.mark.parametrize("parent", ["r", "a"])
def test_handoff_is_inferred(handoff, callee, parent):
    second = make_agent_span("b", parent, 4, 6, "Math Tutor", answer="4", extra_attributes=callee)
    view = SpanGraph(
        [make_span("r", None, 0, 9), make_agent_span("a", "r", 0, 3, "A", "2+2?"), handoff, second]
    )
    if callee and parent == "a":  # The attribute only repeats the parent relationship.
        assert ("A", "Math Tutor", "delegation") in view.edges
        return
    assert view.agents == {"A", "Math Tutor"}
    assert view.edges == {("A", "Math Tutor", "handoff"): 1}
    assert view.get_input_ids("b") == ["t/out"]
    assert view.get_tasks("request") == [("2+2?", {"status": "answered", "answer": "4"})]


def test_an_agents_span_may_name_its_successor():
    first = make_agent_span(
        "a", "r", 0, 3, "A", extra_attributes={"gen_ai.agent.handoff.to_agent": "B"}
    )
    view = SpanGraph([make_span("r", None, 0, 9), first, make_agent_span("b", "r", 4, 5, "B")])
    assert view.edges == {("A", "B", "handoff"): 1}


def test_a_transfer_to_no_agent_is_an_ordinary_tool():
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, 3, "A"),
            make_tool_span("t", "a", 1, 2, "transfer_to_savings"),
        ]
    )
    assert (view.agents, view.edges) == ({"A"}, {})


def test_a_remote_agent_is_one_activation():
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, 9, "A"),
            make_agent_span("client", "a", 1, 8, "B", "go", kind="client"),
            make_span("http", "client", 1, 8, kind="server", service="far"),
            make_agent_span("callee", "http", 2, 7, "B", answer="done", service="far"),
            make_model_span("m", "callee", 3, 4),
        ]
    )
    assert [activation.agent for activation in view.activations.values()].count("B") == 1
    assert view.edges == {("A", "B", "delegation"): 1, ("B", "A", "reply"): 1}


@pytest.mark.parametrize("producer", ["publish", "a"])
@pytest.mark.parametrize("consumer", ["take", "b"])
def test_a_link_is_a_delivery(producer, consumer):
    spans = [
        make_span("r", None, 0, 9),
        make_agent_span("a", "r", 0, 3, "A"),
        make_span("publish", "a", 1, 2, kind="producer"),
        make_span("take", "r", 4, 8, kind="consumer"),
        make_agent_span("b", "take", 5, 7, "B"),
    ]
    next(span for span in spans if span.id == consumer).links = [SpanLink(TRACE_ID, producer)]
    view = SpanGraph(spans)
    assert view.edges == {("A", "B", "message"): 1}
    assert view.graph.find_producer(view.get_input_ids("b")[0]).agent == "A"


def test_link_to_another_trace_is_an_external_event():
    view = SpanGraph([make_agent_span("b", None, 0, 1, "B", links=[SpanLink("cd" * 16, "ef" * 8)])])
    assert view.payloads["b/link1"] == {"trace": "cd" * 16, "span": "ef" * 8}
    assert "b/link1" in view.get_input_ids("b")


def test_without_content_the_structure_remains():
    spans = make_delegation_trace()
    for span in spans:
        span.attributes = {
            key: value for key, value in span.attributes.items() if key.endswith(".name")
        }
    view = SpanGraph(spans)
    assert view.edges == SpanGraph(make_delegation_trace()).edges
    assert set(map(str, view.payloads.values())) == {"{}"}


TOOL_CALL_MESSAGE = make_message(
    "assistant", {"type": "tool_call", "id": "c1", "name": "convert", "arguments": {"usd": 1}}
)
TOOL_RESULT_MESSAGE = make_message(
    "tool", {"type": "tool_call_response", "id": "c1", "response": "83 INR"}
)


@pytest.mark.parametrize("has_request_span", [True, False])
def test_a_call_seen_only_in_messages_is_inferred(has_request_span):
    spans = [
        make_agent_span("a", None, 0, 9, "A"),
        make_model_span(
            "m2",
            "a",
            3,
            4,
            [make_message("user", "?"), TOOL_CALL_MESSAGE, TOOL_RESULT_MESSAGE],
            "83",
        ),
    ]
    spans += [make_model_span("m1", "a", 1, 2, "?", [TOOL_CALL_MESSAGE])] * has_request_span
    view = SpanGraph(spans)
    [call] = [call for call in view.calls.values() if call.tool == "convert"]
    assert (call.inferred, decode_value(call.args)) == (True, {"usd": 1})
    assert view.payloads[f"{call.id}/out"] == {"text": "83 INR"}
    assert call.index < view.calls["m2"].index


@pytest.mark.parametrize(
    "id", [{}, {"gen_ai.tool.call.id": "c1"}, {"gen_ai.tool.call.id": "other"}]
)
def test_a_call_with_a_span_is_not_inferred_again(id):
    view = SpanGraph(
        [
            make_model_span("m1", None, 1, 2, "?", [TOOL_CALL_MESSAGE]),
            make_tool_span("t", None, 2, 3, "convert", extra_attributes=id),
            make_model_span(
                "m2",
                None,
                3,
                4,
                [make_message("user", "?"), TOOL_CALL_MESSAGE, TOOL_RESULT_MESSAGE],
                "83",
            ),
        ]
    )
    assert list(view.calls) == ["m1", "t", "m2"]


def test_calls_of_an_earlier_turn_are_not_inferred():
    history = [
        make_message("user", "?"),
        TOOL_CALL_MESSAGE,
        TOOL_RESULT_MESSAGE,
        make_message("assistant", "83"),
        make_message("user", "Thanks"),
    ]
    view = SpanGraph([make_model_span("m", None, 0, 1, history, "Welcome")])
    assert list(view.calls) == ["m"]
    assert view.run.title == "Thanks"


def test_a_trace_with_no_agent_loads_under_its_service():
    assert SpanGraph([make_span("r", None, 0, 3), make_model_span("m", "r", 1, 2)]).agents == {
        "shop"
    }
    plain = SpanGraph([make_span("GET", None, 0, 3), make_span("SELECT", "GET", 1, 2)])
    assert (plain.agents, plain.tools) == ({"shop"}, ["SELECT", "GET"])


def test_output_quoted_in_a_peer_prompt_is_a_message():
    draft = "Roses are red, violets are blue."
    view = SpanGraph(
        [
            make_span("r", None, 0, 9),
            make_agent_span("a", "r", 0, 1, "poet", "A poem", draft),
            make_agent_span("b", "r", 2, 3, "critic", f"Review this: {draft}", "Fine"),
            make_agent_span("c", "r", 4, 5, "clerk", "File the papers", "Filed"),
        ]
    )
    assert view.edges == {("poet", "critic", "message"): 1}


def test_span_errors_fail_the_call_activation_and_run():
    exception_event = SpanEvent(
        "exception", None, {"exception.type": "Timeout", "exception.message": "slow"}
    )
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, 3, "A", "go", error="gave up"),
            make_tool_span("t", "a", 1, 2, "fetch", error="", events=[exception_event]),
        ]
    )
    assert (view.calls["t"].error_type, view.calls["t"].error) == ("Timeout", "slow")
    assert (view.activations["a"].status, view.run.outcome) == ("failed", "failure")
    assert view.get_tasks("request")[0][1]["status"] == "failed"


def test_an_agent_that_has_not_ended_has_not_answered():
    view = SpanGraph(
        [
            make_agent_span("a", None, 0, None, "A", "go"),
            make_model_span("m", "a", 1, 2, "go", "thinking"),
        ]
    )
    assert view.activations["a"].status == "open"
    assert view.get_tasks("request") == [("go", {"status": "asked"})]


def test_evaluations_are_evidence_on_the_evaluated_version():
    result = {"gen_ai.evaluation.name": "facts", "gen_ai.evaluation.score.label": "incorrect"}
    spans = make_delegation_trace()
    spans[5].events = [SpanEvent("gen_ai.evaluation.result", None, result)]
    spans += [
        make_span(
            "guard", "a", 2, 2, {"openinference.span.kind": "GUARDRAIL", "output.value": "passed"}
        ),
        make_span(
            "s",
            None,
            99,
            99,
            {"gen_ai.evaluation.name": "toxicity", "gen_ai.evaluation.score.value": True},
        ),
    ]
    view = SpanGraph(spans)
    actual = {
        source: (evidence.verdict, view.get_version(evidence.target).status)
        for source, evidence in view.evidence.items()
    }
    assert actual == {
        "facts": ("fail", "completed"),
        "guard": ("pass", "asked"),
        "toxicity": ("unknown", "answered"),
    }


def test_evaluator_output_is_not_the_answer():
    evaluator = make_span("e", "a", 3, 6, {"openinference.span.kind": "EVALUATOR"})
    calls = [
        make_model_span("m", "a", 1, 2, "2+2?", "4"),
        make_model_span("j", "e", 4, 5, "Is it right?", "Yes"),
    ]
    view = SpanGraph([make_agent_span("a", None, 0, 9, "A"), evaluator, *calls])
    assert view.get_version(view.evidence["e"].target).state == '{"status":"answered","answer":"4"}'


def test_to_do_tools_are_task_operations():
    def make_todo_span(id, time, status):
        return make_tool_span(
            id, "a", time, time, "write_todos", {"todos": [{"content": "Look", "status": status}]}
        )

    spans = [make_agent_span("a", None, 0, 9, "A", "go", "done"), make_model_span("m", "a", 2, 3)]
    view = SpanGraph(
        [*spans, make_todo_span("p1", 1, "in_progress"), make_todo_span("p2", 4, "completed")]
    )
    assert view.get_tasks("todo") == [("Look", {"status": "completed"})]
    assert view.graph.get_node(nodes.Task, view.calls["m"].task).kind == "todo"
    assert view.graph.list_nodes(nodes.TaskAction)[-1].op == "join"


@pytest.mark.parametrize(
    "span_factory", [make_span, lambda *args: make_agent_span(*args, f"A{int(args[0]) % 2}")]
)
def test_deep_nesting_needs_no_recursion(span_factory):
    depth = 20_000 if span_factory is make_span else 3_000
    spans = [
        span_factory(str(index), str(index - 1) if index else None, 0, 1) for index in range(depth)
    ]
    assert "leaf" in SpanGraph([*spans, make_model_span("leaf", str(depth - 1), 0, 1)]).calls


def test_parent_cycle_is_broken_and_flagged():
    view = SpanGraph(
        [
            make_agent_span("a", "b", 0, 9, "A"),
            make_agent_span("b", "a", 1, 2, "B"),
            make_model_span("m", "m", 5, 1),
        ]
    )
    assert "own ancestor" in view.activations["a"].flags[0]
    assert "m" in view.calls


@pytest.mark.parametrize("size", [10, 100])
def test_a_late_parent_changes_few_nodes_however_many_calls_it_has(size):
    calls = [
        make_tool_span(f"t{index}", "a", index + 1, index + 2, "look", result="seen")
        for index in range(size)
    ]
    before = SpanGraph(calls).graph.nodes
    after = SpanGraph(
        [*calls, make_agent_span("a", None, 0, size + 3, "A", "Look", "Done")]
    ).graph.nodes
    assert sum(after.get(key) != node for key, node in before.items()) <= 4


def test_a_caller_is_never_moved_under_its_own_tool():
    """The timestamps are equal, so they do not show which agent started first."""
    handoff_attributes = {"gen_ai.handoff.from_agent": "A"}
    spans = [
        make_span("r", None, 0, 9),
        make_agent_span("a", "r", 1, 2, "A"),
        make_tool_span("t", "a", 1, 2, "ask_helper"),
        make_tool_span("h", "a", 1, 2, "handoff", extra_attributes=handoff_attributes),
        make_agent_span("b", "r", 2, 2, "helper"),
    ]
    assert SpanGraph(spans).edges[("A", "helper", "delegation")] == 1
