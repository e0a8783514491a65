import json

import pytest

from dig_tag.errors import BadInput
from dig_tag.loaders import detect_loader
from dig_tag.loaders.conversations import routing
from dig_tag.model import nodes, records
from tests.loaders.conversations.helpers import (
    create_source,
    load_run,
    load_runs,
    read_fixture,
)


def make_message(name, content, role="user"):
    return {"name": name, "role": role, "content": content}


def make_ledger(satisfied):
    answers = {
        "is_request_satisfied": satisfied,
        "is_in_loop": False,
        "is_progress_being_made": True,
    }
    entries = {key: {"reason": "I think so.", "answer": value} for key, value in answers.items()}
    return f"Updated Ledger:\n{json.dumps(entries, indent=2)}\nwarning: model mismatch"


def make_plan(heading, steps):
    return (
        f"{heading} plan:\n\nWe are working to address the following user request:\n\nHow tall?\n\n"
        f"1. GIVEN FACTS\n\nHere is the plan to follow as best as possible:\n\n{steps}"
    )


def make_log(*turns):
    return {"history": [{"role": role, "content": content} for role, content in turns]}


EXPERTS = {
    "question": "What is 6 times 7?",
    "system_prompt": {"Coder": "You write code.", "Silent": "You watch."},
    "history": [
        make_message("Coder", "Solve this: what is 6 times 7?", "assistant"),
        make_message("Checker", "```python\nprint(6 x 7)\n```"),
        make_message("Terminal", "exitcode: 1 (execution failed)\nCode output: SyntaxError"),
        make_message("Coder", "```python\nprint(6 * 7)\n```", "assistant"),
        make_message("Terminal", "exitcode: 0 (execution succeeded)\nCode output: 42"),
        make_message("Checker", "It is 42."),
        make_message("Terminal", "There is no code from the last 1 message for me to execute."),
        make_message("Checker", "TERMINATE"),
    ],
}
THOUGHT = "Orchestrator (thought)"
MAGENTIC = make_log(
    ("human", "How tall?"),
    (THOUGHT, make_plan("Initial", "1. **Search the web**\n   - for the tower\n2. Ask a friend")),
    (THOUGHT, make_ledger(False)),
    ("Orchestrator (-> WebSurfer)", "Look it up."),
    (THOUGHT, "Next speaker WebSurfer"),
    ("WebSurfer", "Here is a screenshot of [Tower](https://example.com/t_(a)). It says 300 m."),
    (THOUGHT, make_plan("New", "- Convert to feet")),
    ("Orchestrator (-> Assistant)", "Convert it."),
    ("Assistant", "984 ft"),
    (THOUGHT, make_ledger(True)),
    ("Orchestrator (termination condition)", "Done.\nFINAL ANSWER: 984\nSCENARIO.PY COMPLETE !#!#"),
)
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "function": {"name": "sky", "arguments": '{"at": "Oslo"}'}}],
    },
    {"role": "tool", "tool_call_id": "c1", "name": "sky", "content": "rain"},
    {"role": "assistant", "function_call": {"name": "wind", "arguments": "{oops"}},
    {"role": "function", "name": "wind", "content": "Error: bad arguments"},
    {"role": "assistant", "content": "Rain."},
]


@pytest.mark.parametrize("data", [EXPERTS, MAGENTIC])
def test_the_message_index_is_the_source_id_of_its_call_and_activation(data):
    run = load_run(data)
    for index, message in enumerate(data["history"]):
        if message["role"] != "human":
            [call] = [call for call in run.calls if call.source_id == str(index)]
            assert run.starts[call.activation].source_id == str(index)
            assert call.returned[0].payload["text"] == message["content"]


def test_a_broadcast_is_one_send():
    run = load_run(EXPERTS)
    assert run.agents == {"Coder", "Checker", "Terminal"}
    assert [len(args["to"]) for _, args in run.get_effects("send")] == [2] * 8
    assert run.get_input_texts("Coder")[:2] == ["You write code.", "What is 6 times 7?"]
    assert "You write code." not in run.get_input_texts("Checker")
    assert run.tools == [("Terminal", "execute_code", True), ("Terminal", "execute_code", False)]
    assert run.calls[2].args == {"code": "print(6 x 7)\n"}
    assert run.answers == ["It is 42."]


@pytest.mark.parametrize("length", [3, 4, 5])
def test_an_unfinished_chat_has_no_answer(length):
    assert load_run(EXPERTS | {"history": EXPERTS["history"][:length]}).answers == []


def test_magentic_one_thoughts_are_not_delivered():
    run = load_run(MAGENTIC)
    assert [
        (call.source_id, args["to"], args["kind"]) for call, args in run.get_effects("send")
    ] == [
        ("3", ["WebSurfer"], "delegation"),
        ("5", ["Orchestrator"], "reply"),
        ("7", ["Assistant"], "delegation"),
        ("8", ["Orchestrator"], "reply"),
    ]
    assert [url for call in run.calls for url in call.reads] == ["https://example.com/t_(a)"]
    assert run.answers == ["984"]


def test_magentic_one_plans_and_ledgers_are_tasks_not_evidence():
    run = load_run(MAGENTIC)
    tasks = [output for c in run.calls for e in c.effects if e.made for output in e.made.versions]
    latest = {o.identity: run.graph.get_node(nodes.TaskVersion, o.id) for o in tasks}
    assert {version.goal: version.status for version in latest.values()} == {
        "How tall?": "answered",
        "Search the web\n- for the tower": "cancelled",
        "Ask a friend": "cancelled",
        "Convert to feet": "completed",
        "Look it up.": "completed",
        "Convert it.": "completed",
    }
    states = [args["state"] for _, args in run.get_effects("update")]
    assert [s["is_request_satisfied"] for s in states if "is_in_loop" in s] == [False, True]
    assert run.graph.run.evidence == 0


def test_a_final_answer_after_a_crash_is_the_orchestrators():
    crash = "Hm.\nTraceback (most recent call last):\nFINAL ANSWER: 3"
    run = load_run({"history": [*MAGENTIC["history"][:5], {"role": "WebSurfer", "content": crash}]})
    assert (run.get_agent(run.calls[-1]), run.answers) == ("Orchestrator", ["3"])
    assert run.flags == ["the log breaks off here with a traceback"]


@pytest.mark.parametrize("data", [EXPERTS, MAGENTIC])
def test_benchmark_labels_are_ignored(data):
    labels = {"ground_truth": "x", "mistake_step": "1", "mistake_agent": "y", "is_correct": False}
    history = [message | labels for message in data["history"]]
    assert load_run(data | labels | {"history": history}).trace == load_run(data).trace


def test_openai_messages_as_a_list_and_as_lines():
    lines = "\r\n\r\n".join(map(json.dumps, OPENAI)).encode("utf-8-sig")
    for run in (load_run(OPENAI), load_run(lines), load_run({"messages": OPENAI})):
        assert run.agents == {"assistant"}
        assert run.tools == [("assistant", "sky", False), ("assistant", "wind", True)]
        assert [call.source_id for call in run.calls] == ["2", "c1", "4", "5", "6"]
        assert [r.source_id for r in run.get_records(records.Inject | records.Start)] == list(
            "0123456"
        )
        assert run.answers == ["Rain."]


def test_calls_in_content_blocks_and_response_items():
    tool_use = {"type": "tool_use", "id": "t1", "name": "sky", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "no", "is_error": True}
    run = load_run(
        [
            {"role": "user", "content": "Weather?"},
            {"role": "assistant", "content": [tool_use]},
            {"role": "user", "content": [result]},
            {"type": "function_call", "call_id": "t2", "name": "wind", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "t2", "output": "calm"},
        ]
    )
    assert run.tools == [("assistant", "sky", True), ("assistant", "wind", False)]


def test_to_do_tools_become_tasks():
    todos = json.dumps({"todos": [{"content": "Pack", "status": "completed"}]})
    call = {"id": "c1", "function": {"name": "TodoWrite", "arguments": todos}}
    run = load_run([OPENAI[1], OPENAI[2] | {"tool_calls": [call]}, OPENAI[3], OPENAI[6]])
    assert [len(run.get_effects(op)) for op in ("split", "close", "join")] == [1, 1, 1]


@pytest.mark.parametrize("key", [None, "chat_history"])
def test_ag2_leaves_the_tool_caller_unnamed(key):
    result = read_fixture("ag2-pair")
    run = load_run(result[key] if key else result)
    assert run.edges == {("admin", "booker", "message"): 3, ("booker", "admin", "message"): 3}
    assert run.tools == [
        ("booker", "price", False),
        ("booker", "price", True),
        ("admin", "execute_code", True),
    ]
    assert [c.source_id for c in run.calls] == ["0", "1", "call_Oslo", "call_Atlantis", *"2345"]


def test_an_old_ag2_result_has_no_names():
    result = read_fixture("ag2-pair")
    for message in result["chat_history"]:
        message.pop("name", None)
    run = load_run(result)
    assert [(agent, tool) for agent, tool, _ in run.tools] == [
        ("recipient", "price"),
        ("recipient", "price"),
        ("initiator", "execute_code"),
    ]


def test_ag2_group_chat():
    run = load_run(read_fixture("ag2-group"))
    assert run.agents == {"admin", "booker", "executor", "writer"}
    assert run.tools == [("booker", "price", False), ("booker", "price", True)]
    assert (run.header.title, run.answers) == ("Plan a trip.", ["Oslo costs 90."])


def test_named_recipients_and_transfers():
    transfer = {"id": "c", "function": {"name": "transfer_to_c", "arguments": "{}"}}
    run = load_run(
        [
            make_message("a", "Psst.") | {"recipient": "b"},
            make_message("b", None) | {"tool_calls": [transfer]},
            make_message("c", "Here.") | {"recipient": "chat_manager"},
        ]
    )
    assert "Psst." not in run.get_input_texts("c")
    assert run.edges["b", "c", "handoff"] == run.edges["c", "a", "message"] == 1


def test_conversations_with_the_same_first_message_have_distinct_seeds():
    def get_seed(data):
        return load_run(data).trace.seed

    assert get_seed(EXPERTS | {"question_ID": "a"}) != get_seed(EXPERTS | {"question_ID": "b"})
    assert get_seed(OPENAI) != get_seed([OPENAI[0], {"role": "user", "content": "Time?"}])
    first, second = load_runs(f"{json.dumps({'messages': OPENAI})}\n".encode() * 2)
    assert first.trace.seed != second.trace.seed


@pytest.mark.parametrize(
    "data",
    [[], {}, [{"name": "a.txt", "content": "x"}], [{"trajectory_id": "t", "failures": []}], 3],
)
def test_other_json_is_not_detected(data):
    assert detect_loader(create_source(data)) is None


def test_the_error_locates_a_malformed_message():
    lines = b'{"role": "user", "content": "Hi"}\n{"role": "assistant", "tool_calls": 1}\n'
    with pytest.raises(BadInput, match="line 2: message 1: `tool_calls` must be a list"):
        load_run(lines)


def test_a_broadcast_over_the_delivery_limit_is_rejected():
    agent_count = int(routing.MAX_DELIVERIES**0.5) + 1
    with pytest.raises(BadInput, match="exceed the limit"):
        load_run([make_message(f"agent{n}", "Hi") for n in range(agent_count)])


def test_peers_that_name_their_recipients_have_no_orchestrator():
    run = load_run(make_log(("A (-> B)", "one"), ("B (-> C)", "two"), ("C (-> A)", "three")))
    assert list(run.edges) == [("A", "B", "message"), ("B", "C", "message"), ("C", "A", "message")]
