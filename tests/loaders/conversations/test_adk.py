import pytest

from dig_tag.errors import BadInput
from dig_tag.loaders import NoRun
from tests.loaders.conversations.helpers import (
    load_run,
    load_runs,
    read_fixture,
)


def make_event(author, *parts, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"author": author, "invocation_id": "i", "content": {"parts": parts}} | fields


def make_call(name, **args):
    return {"function_call": {"name": name, "args": args}}


def make_response(name, **result):
    return {"function_response": {"name": name, "response": result}}


@pytest.mark.parametrize("name", ["adk-transfer", "adk-transfer-snake"])
def test_transfer_and_agent_as_tool(name):
    run = load_run(read_fixture(name))
    assert (run.header.format, run.header.id, run.header.project) == ("adk", "transfer", "trips")
    assert run.edges == {
        ("desk", "guide", "delegation"): 1,
        ("guide", "desk", "reply"): 1,
        ("desk", "booker", "handoff"): 1,
    }
    assert run.tools == [
        ("desk", "guide", False),
        ("desk", "transfer_to_agent", False),
        ("booker", "price", False),
        ("booker", "price", True),
    ]
    assert run.get_input_texts("guide") == ["Sights of Oslo?"]
    assert run.get_input_texts("desk") == ["Plan a trip.", "The opera house."]
    assert run.answers == ["Oslo costs 90.", "Booked."]
    assert (run.graph.run.tokens_in, run.graph.run.tokens_out) == (50, 15)


def test_parallel_branches_exchange_no_messages():
    run = load_run(read_fixture("adk-parallel"))
    assert run.get_input_texts("trains") == run.get_input_texts("ferries") == ["Go north."]
    assert sorted(run.get_input_texts("writer")) == ["Ferry: 70.", "Train: 90."]
    assert run.answers == ["Take the ferry."]


def test_sub_agents_called_as_tools_own_their_calls():
    run = load_run(read_fixture("adk-modes"))
    assert set(run.edges) == {
        ("desk", "guide", "delegation"),
        ("guide", "desk", "reply"),
        ("desk", "clerk", "delegation"),
        ("clerk", "desk", "reply"),
    }
    assert ("guide", "price", False) in run.tools
    assert run.get_input_texts("clerk") == ["Book.", "Monday."]
    assert len(run.get_effects("open")) == 1
    assert not run.flags


def test_a_workflow_function_is_a_call():
    run = load_run(read_fixture("adk-workflow"))
    assert run.tools == [("wf", "shout", False)]
    assert run.get_input_texts("b") == ["ONE"]


def test_calls_without_ids_pair_by_name_in_order():
    run = load_run(
        [
            make_event(
                "a",
                make_call("get", cityName="x"),
                make_call("put"),
                make_call("get", cityName="y"),
            ),
            make_event(
                "a",
                make_response("put", ok=0),
                make_response("get", myValue=1),
                make_response("get", n=2),
            ),
        ]
    )
    pairs = [(call.args, call.returned[0].payload["result"]) for call in run.calls[1:]]
    assert pairs == [
        ({"cityName": "x"}, {"myValue": 1}),
        ({}, {"ok": 0}),
        ({"cityName": "y"}, {"n": 2}),
    ]
    assert len({call.source_id for call in run.calls}) == 4


def test_a_workflow_agent_without_events_forwards_its_handoff():
    transfer = make_call("transfer_to_agent", agent_name="flow")
    run = load_run(
        [
            make_event("user", "Go."),
            make_event("root", transfer),
            make_event("root", make_response("transfer_to_agent")),
            make_event("first", "one"),
            make_event("second", "two"),
        ]
    )
    assert list(run.edges) == [
        ("root", "flow", "handoff"),
        ("flow", "first", "message"),
        ("first", "second", "message"),
    ]


def test_chunks_duplicates_and_state_changes_add_no_calls():
    complete_event = make_event("a", "Hello", make_call("get"), id="e2")
    run = load_run(
        [
            {"author": "system", "id": "e1", "actions": {"state_delta": {"k": 1}}},
            make_event("a", "Hel", make_call("get"), partial=True),
            complete_event,
            complete_event,
        ]
    )
    assert run.agents == {"a"}
    assert [call.tool for call in run.calls] == ["model", "get"]
    assert run.flags == ["the source shows no result for it"]


def test_failures_and_artifacts():
    code = {"executableCode": {"code": "1/0", "language": "PYTHON"}}
    failed = {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "division by zero"}}
    run = load_run(
        [
            make_event("user", "Go."),
            make_event("a", code),
            make_event("a", failed),
            make_event("a", make_call("save")),
            make_event("a", make_response("save"), actions={"artifactDelta": {"plot.png": 0}}),
            make_event("a", errorCode="SAFETY", errorMessage="blocked"),
        ]
    )
    assert [call.error.message for call in run.calls if call.error] == [
        "division by zero",
        "blocked",
    ]
    assert [name for call in run.calls for name in call.writes] == ["artifact:plot.png"]
    assert run.answers == []


def test_a_file_may_contain_several_sessions():
    sessions = [read_fixture("adk-transfer"), read_fixture("adk-parallel")]
    for data in (sessions, {"sessions": sessions}):
        assert [run.header.id for run in load_runs(data)] == ["transfer", "parallel"]


def test_an_empty_session_raises_no_run():
    with pytest.raises(NoRun, match="no messages"):
        load_run({"id": "s", "appName": "app", "events": []})


def test_the_error_locates_a_malformed_event():
    with pytest.raises(BadInput, match=r"chat\.json, line 1: event 1: `parts` must be a list"):
        load_run([make_event("user", "Go."), {"author": "a", "content": {"parts": 3}}])


def test_content_and_counts_saved_as_text():
    content = '{"parts": [{"function_call": {"name": "get"}}]}'
    run = load_run([make_event("a", content=content, usage_metadata={"prompt_token_count": "12"})])
    assert (run.tools, run.graph.run.tokens_in) == ([("a", "get", False)], 12)
