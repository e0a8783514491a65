import pytest

from dig_tag.errors import BadInput
from tests.loaders.conversations.helpers import (
    load_run,
    read_fixture,
)

ORCHESTRATOR = "MagenticOneOrchestrator"


def test_a_swarm_has_handoffs_and_no_user_agent():
    run = load_run(read_fixture("autogen-swarm-state"))
    assert run.header.format == "autogen"
    assert run.agents == {"desk", "booker"}
    assert [edge for edge in run.edges if edge[2] != "message"] == [("desk", "booker", "handoff")]
    assert run.tools == [
        ("desk", "transfer_to_booker", False),
        ("booker", "price", False),
        ("booker", "price", True),
        ("booker", "transfer_to_user", False),
    ]
    assert run.answers == ["90\n'Atlantis'", "Booked. TERMINATE"]
    assert (run.graph.run.tokens_in, run.graph.run.tokens_out) == (40, 8)


def test_an_agent_used_as_a_tool_is_outside_the_group():
    run = load_run(read_fixture("autogen-tool-result"))
    assert set(run.edges) == {
        ("desk", "guide", "delegation"),
        ("guide", "desk", "reply"),
        ("desk", "critic", "message"),
        ("critic", "desk", "message"),
    }
    assert run.tools == [("desk", "guide", False), ("guide", "price", False)]
    assert run.get_input_texts("guide") == ["Sights?"]
    assert len(run.get_effects("open")) == 1


@pytest.mark.parametrize("name", ["autogen-magentic-result", "autogen-magentic-state"])
def test_magentic_one_has_a_star_topology(name):
    run = load_run(read_fixture(name))
    assert list(run.edges.elements()) == [
        (ORCHESTRATOR, "booker", "delegation"),
        ("booker", ORCHESTRATOR, "reply"),
        (ORCHESTRATOR, "writer", "delegation"),
        ("writer", ORCHESTRATOR, "reply"),
    ]
    assert run.tools == [("booker", "price", False)]
    assert run.header.title == "Plan a trip."
    assert run.answers == ["Oslo, for 90."]


def test_tool_calls_missing_from_the_thread_come_from_the_agents_state():
    state = read_fixture("autogen-magentic-state")
    for message in state["agent_states"][ORCHESTRATOR]["message_thread"]:
        message.pop("tool_calls", None)
    run = load_run(state)
    assert run.tools == [("booker", "price", False)]
    assert [c.returned[0].payload for c in run.calls if c.tool == "price"] == [{"text": "90"}]


def test_executed_code_can_fail():
    run = load_run(read_fixture("autogen-code-result"))
    assert run.tools == [("runner", "execute_code", True), ("both", "execute_code", False)]
    assert [call.args["code"] for call in run.calls if call.args] == ["exit 3\n", "echo 4\n"]


def test_a_single_agent_state_loads():
    run = load_run(read_fixture("autogen-agent-state"))
    assert run.tools == [("booker", "price", False), ("booker", "price", True)]
    assert run.answers == ["Oslo costs 90."]


def test_a_result_its_list_and_its_wrapper_give_equal_records():
    result = read_fixture("autogen-tool-result")
    expected = load_run(result).trace.records[1:]
    assert load_run(result["messages"]).trace.records[1:] == expected
    assert load_run({"task_result": result, "duration": 1}).trace.records[1:] == expected


def test_a_prompt_after_a_call_that_never_returned_is_a_prompt():
    messages = read_fixture("autogen-tool-result")["messages"][:5]
    assert len(load_run([*messages, {"source": "desk", "content": "Hm."}]).get_effects("open")) == 2


def test_the_error_for_missing_content_suggests_dump():
    with pytest.raises(BadInput, match=r"message 0: `content` is missing.*dump"):
        load_run({"messages": [{"source": "user", "models_usage": None}]})
