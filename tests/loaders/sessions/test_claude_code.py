import json

import pytest

from dig_tag.errors import BadInput
from dig_tag.loaders import NoRun
from dig_tag.model import nodes
from tests.loaders.sessions.loaded_session import load_session, load_session_bytes
from tests.loaders.sessions.transcript_builders import (
    CWD,
    ClaudeTranscript,
    build_claude_team,
    format_notification,
    write_jsonl,
)


@pytest.fixture(name="main")
def create_main_transcript():
    session = ClaudeTranscript()
    session.add_user_message("Fix it")
    return session


def test_team_session_produces_tasks_messages_and_evidence(tmp_path):
    run = load_session(build_claude_team().write_files(tmp_path))
    assert (run.header.id, run.header.format, run.header.project) == ("s1", "claude-code", CWD)
    assert run.agents == ["main", "ann", "Explore"]
    assert run.get_sends() == [
        ("main", "ann", "delegation"),
        ("ann", "main", "reply"),
        ("main", "Explore", "delegation"),
        ("Explore", "main", "reply"),
        ("main", "ann", "message"),
    ]
    assert run.get_unread_messages() == {"ann": ["Thanks"]}
    assert run.get_task_history("Round prices") == [
        ("split", "main", "pending"),
        ("update", "main", "in_progress"),
        ("update", "ann", "completed"),
        ("update", "ann", "completed"),  # The sub-agent's result.
    ]
    assert run.get_task_statuses("job") == {"Review": "completed"}
    assert run.get_task_states("request") == {
        "Fix the cart total": {"status": "answered", "answer": "Fixed."},
        "Push it": {"status": "asked"},
    }
    assert [op for op, *_ in run.get_task_history("Fix the cart total")].count("join") == 2
    assert run.get_resources("WROTE") == ["cart.py", "commit:1a2b3c4"]
    assert run.get_resources("READ") == ["cart.py"]
    assert run.get_verdicts() == [("pytest", "pass"), ("user", "fail")]
    assert (
        run.get_evidence_payloads()[1].items()
        >= {"reaction": "rejected", "text": "not yet"}.items()
    )
    assert run.get_agents_by_status("open") == []


def test_gzipped_files_give_the_same_records(tmp_path):
    plain = load_session(build_claude_team().write_files(tmp_path / "a"))
    compressed = load_session(build_claude_team().write_files(tmp_path / "b", ".jsonl.gz"))
    assert (compressed.trace.records, compressed.trace.marks) == (
        plain.trace.records,
        plain.trace.marks,
    )
    assert len(compressed.trace.companions) == 2


def test_a_message_over_several_lines_is_one_call_with_its_last_usage(
    tmp_path, main: ClaudeTranscript
):
    main.add_text_response("Looking.", None, id="m", out=1)
    first, second = (
        main.add_tool_use("Glob", "m", pattern="a"),
        main.add_tool_use("Glob", "m", pattern="b"),
    )
    main.lines[-1]["message"]["usage"]["output_tokens"] = 40
    main.add_tool_result(second)
    main.add_tool_result(first)
    main.lines += main.lines[1:]  # Duplicate lines.
    run = load_session(main.write_files(tmp_path))
    assert [call.kind for call in run.calls] == ["model", "environment", "environment"]
    assert (run.run.tokens_in, run.run.tokens_cached, run.run.tokens_out) == (100, 90, 40)
    assert run.get_task_statuses("request") == {"Fix it": "asked"}
    assert run.get_agents_by_status("open") == ["main"]


def test_harness_text_is_not_a_prompt(tmp_path):
    main = ClaudeTranscript()
    main.add_user_message("<command-name>/model</command-name>")
    main.add_user_message("<local-command-stdout>Set model</local-command-stdout>")
    main.add_user_message("<command-name>/review</command-name><command-args>12</command-args>")
    main.add_user_message("Review the pull request", isMeta=True)
    main.add_text_response("Fine.")
    main.add_user_message("A summary of the past", isCompactSummary=True)
    main.add_user_message("<bash-input>ls</bash-input>")
    image = {"type": "image", "source": {"data": "AAAA"}}
    texts = ["<ide_opened_file>a.py</ide_opened_file>", "What is <task-notification>?"]
    main.add_user_message([*({"type": "text", "text": text} for text in texts), image])
    main.add_tool_call("Glob", pattern="*")
    main.add_line("attachment", attachment={"type": "queued_command", "prompt": "Be brief"})
    main.add_text_response("A tag.")
    main.add_user_message("<command-name>/exit</command-name>")
    run = load_session(main.write_files(tmp_path))
    assert run.get_task_statuses("request") == dict.fromkeys(
        ["/review 12", texts[1], "Be brief"], "answered"
    )
    assert run.get_injected_payloads("user")[1] == {
        "text": texts[1],
        "blocks": [image],
        "context": texts[:1],
    }
    assert {"text": "A summary of the past"} in run.get_injected_payloads("system")
    assert run.get_agents_by_status("open") == []


def test_interrupted_response_and_api_error_are_not_answers(tmp_path, main: ClaudeTranscript):
    main.add_text_response("I will", None)
    main.add_user_message("[Request interrupted by user]")
    main.add_user_message("Again")
    main.add_text_response("API Error: 529", "stop_sequence", isApiErrorMessage=True)
    run = load_session(main.write_files(tmp_path))
    assert run.get_task_statuses("request") == {"Fix it": "asked", "Again": "asked"}
    assert [item["reaction"] for item in run.get_evidence_payloads()] == ["interrupted"]
    assert (run.get_agents_by_status("failed"), run.get_agents_by_status("open")) == (["main"], [])


def test_interrupted_prompt_stays_unanswered(tmp_path, main: ClaudeTranscript):
    main.add_user_message("[Request interrupted by user]")
    main.add_user_message("Fix the other one")
    main.add_text_response("Fixed.")
    run = load_session(main.write_files(tmp_path))
    assert run.get_task_statuses("request") == {"Fix it": "asked", "Fix the other one": "answered"}
    assert run.get_verdicts() == [("user", "fail")]


def test_failed_and_unfinished_calls_have_no_effects(tmp_path, main: ClaudeTranscript):
    main.add_tool_call(
        "Edit", "<tool_use_error>String not found</tool_use_error>", True, file_path="a.py"
    )
    main.add_tool_call("Bash", "This command requires approval", True, command="pytest")
    main.add_tool_call("Agent", "Agent type 'x' not found", True, subagent_type="x", prompt="Go")
    main.add_tool_call("TaskCreate", "InputValidationError", True, subject="Never")
    main.add_tool_use("Write", file_path="b.py")
    run = load_session(main.write_files(tmp_path))
    assert len(run.tool_calls) == 5
    assert (run.get_resources("WROTE"), run.get_verdicts(), run.get_task_states("todo")) == (
        [],
        [],
        {},
    )
    assert (run.agents, run.get_injected_payloads("system")) == (["main"], [])


def test_a_background_check_gets_its_verdict_later(tmp_path, main: ClaudeTranscript):
    for task in ("b1", "b2", "b3"):
        main.add_tool_result(
            main.add_tool_use("Bash", command="npm test"), "In background", backgroundTaskId=task
        )
    main.add_tool_call(
        "TaskOutput", "<status>completed</status><exit_code>0</exit_code>", task_id="b1"
    )
    main.add_user_message(
        format_notification("b2", "failed", '<summary>"Test" failed with exit code 1</summary>')
    )
    run = load_session(main.write_files(tmp_path))
    assert run.get_verdicts() == [("npm", "pass"), ("npm", "fail"), ("npm", "unknown")]


def test_in_progress_todo_does_not_apply_to_the_next_request(tmp_path, main: ClaudeTranscript):
    main.add_tool_call("TodoWrite", todos=[{"content": "Try it", "status": "in_progress"}])
    main.add_tool_call("Write", file_path="a.py")
    main.add_text_response("Done.")
    main.add_user_message("Something else")
    main.add_tool_call("Write", file_path="b.py")
    run = load_session(main.write_files(tmp_path))
    goals = [
        run.graph.get_node(nodes.Task, c.task).name for c in run.tool_calls if c.tool == "Write"
    ]
    assert goals == ["Try it", "Something else"]


def add_delegation(
    main: ClaudeTranscript, agent, prompt="Look", **args
) -> tuple[str, ClaudeTranscript]:
    spawn = main.add_tool_use(
        "Task", subagent_type="Explore", description=prompt, prompt=prompt, **args
    )
    child = main.create_subagent(agent)
    child.add_user_message(prompt)
    child.add_tool_call("Grep", pattern=agent)
    child.add_text_response(f"Found {agent}")
    return spawn, child


@pytest.mark.parametrize("layout", ["nested", "beside", "inline", "progress", "both", "missing"])
def test_subagent_replies_in_every_file_layout(tmp_path, main: ClaudeTranscript, layout):
    spawn, child = add_delegation(main, "a1")
    if layout == "inline":
        main.lines += [line | {"agentId": None} for line in child.lines]
    if layout in ("progress", "both"):
        for line in child.lines[:-1]:
            data = {"type": "agent_progress", "agentId": "a1", "message": line}
            main.add_line("progress", data=data, parentToolUseID=spawn)
    if layout == "beside":
        write_jsonl(tmp_path / "agent-a1.jsonl", child.lines)
    if layout not in ("nested", "both"):
        main.children.clear()
    main.add_tool_result(spawn, "Found a1")
    main.add_text_response("Done.")
    run = load_session(main.write_files(tmp_path))
    assert [call.tool for call in run.tool_calls] == ["Task"] + ["Grep"] * (layout != "missing")
    assert run.get_sends() == [("main", "Explore", "delegation"), ("Explore", "main", "reply")]
    assert run.get_task_history("Look")[-1] == ("update", "Explore", "completed")
    assert (run.get_unread_messages(), run.get_agents_by_status("open")) == ({}, [])


def test_name_spawned_twice_has_two_contexts_despite_clock_skew(tmp_path, main: ClaudeTranscript):
    spawned = [add_delegation(main, agent) for agent in ("a1", "a2")]
    for (spawn, child), agent in zip(spawned, ("a1", "a2"), strict=True):
        main.add_tool_result(spawn, "Found", agentId=agent)
        for line in child.lines:
            line["timestamp"] = line["timestamp"].replace("2026", "2027")
    main.add_text_response("Done.")
    run = load_session(main.write_files(tmp_path))
    contexts = {a.context for a in run.graph.list_nodes(nodes.Activation) if a.agent == "Explore"}
    assert (len(contexts), run.agents) == (2, ["main", "Explore"])
    assert not any(call.inferred for call in run.calls)
    assert (run.get_agent(run.calls[-1]), run.get_unread_messages()) == ("main", {})


def test_a_resumed_subagent_continues_its_context(tmp_path, main: ClaudeTranscript):
    spawn, child = add_delegation(main, "a1")
    main.add_tool_result(spawn, "Found a1", agentId="a1")
    second_spawn = main.add_tool_use("Task", resume="a1", description="More", prompt="Look again")
    child.add_user_message("Look again")
    child.add_text_response("Found more")
    main.add_tool_result(second_spawn, "Found more", agentId="a1")
    main.add_tool_call("SendMessage", to="a1", message="And the rest?")
    child.add_user_message("The coordinator says: And the rest?")
    child.add_text_response("That is all")
    main.add_user_message(format_notification("a1", "completed", "<result>That is all</result>"))
    main.add_text_response("Done.")
    run = load_session(main.write_files(tmp_path))
    assert run.agents == ["main", "Explore"]
    assert [job["result"] for job in run.get_task_states("job").values()] == [
        "Found a1",
        "That is all",
    ]
    assert (
        run.get_unread_messages(),
        run.get_injected_payloads("external"),
        run.get_agents_by_status("open"),
    ) == ({}, [], [])


@pytest.mark.parametrize("has_final_response", [False, True])
def test_handback_tool_returns_the_result(tmp_path, main: ClaudeTranscript, has_final_response):
    spawn = main.add_tool_use("Agent", description="Look", prompt="Look")
    main.add_tool_result(spawn, "Async agent launched", agentId="a1")
    child = main.create_subagent("a1")
    child.add_user_message("Look")
    child.add_tool_call("SubagentHandback", message="Found it")
    if has_final_response:
        child.add_text_response("Reported.")
    main.add_user_message(
        '<agent-message from="a1">\n[Subagent hand-back] Found it\n</agent-message>'
    )
    main.add_user_message(format_notification("a1", "completed"))
    main.add_text_response("Done.")
    run = load_session(main.write_files(tmp_path))
    assert [kind for *_, kind in run.get_sends()] == ["delegation", "reply"]
    assert (run.get_task_states("job")["Look"]["result"], list(run.get_task_states("request"))) == (
        "Found it",
        ["Fix it"],
    )
    assert (run.get_unread_messages(), run.get_agents_by_status("open")) == ({}, [])


def test_an_interrupted_subagent_is_cancelled(tmp_path, main: ClaudeTranscript):
    spawn, child = add_delegation(main, "a1")
    child.lines.pop()
    main.add_tool_result(spawn, "[Request interrupted by user for tool use]", error=True)
    main.add_user_message("[Request interrupted by user for tool use]")
    run = load_session(main.write_files(tmp_path))
    assert run.get_task_statuses("job") == {"Look": "cancelled"}
    assert (run.get_verdicts(), run.get_agents_by_status("open")) == ([("user", "fail")], [])


def test_teammate_messages_are_delivered(tmp_path, main: ClaudeTranscript):
    def format_teammate_message(sender, text):
        return f'<teammate-message teammate_id="{sender}" color="red">\n{text}\n</teammate-message>'

    for name in ("ann", "ben"):
        spawn = main.add_tool_use(
            "Agent", name=name, team_name="t", description=name, prompt=f"Go {name}"
        )
        main.add_tool_result(spawn, "Spawned", status="teammate_spawned", agent_id=f"{name}@t")
    ann = main.create_subagent("a1")
    ann.add_user_message(format_teammate_message("team-lead", "Go ann"))
    ann.add_tool_call("SendMessage", type="message", recipient="team-lead", content="Mine is done")
    ann.add_text_response("Idle now.")
    idle = format_teammate_message("ann", '{"type": "idle_notification"}')
    main.add_user_message(
        "\n".join(
            [
                format_teammate_message("ann", "Mine is done"),
                idle,
                format_teammate_message("ben", "So is mine"),
            ]
        )
    )
    main.add_tool_call("SendMessage", type="broadcast", content="Stop")
    ann.add_user_message(format_teammate_message("team-lead", "Stop"))
    ann.add_text_response("Stopping.")
    main.add_text_response("Done.")
    run = load_session(main.write_files(tmp_path))
    assert run.get_sends()[2:] == [
        ("ann", "main", "message"),
        ("ben", "main", "reply"),
        ("main", "ann", "message"),
        ("main", "ben", "message"),
    ]
    assert list(run.get_task_states("request")) == ["Fix it"]
    assert run.get_task_statuses("job") == {"ann": "completed", "ben": "completed"}
    assert run.get_unread_messages() == {"ben": ["Stop"]}


def test_a_forked_subagent_does_not_repeat_its_parent(tmp_path, main: ClaudeTranscript):
    main.add_tool_call("Glob", pattern="*")
    spawn, child = add_delegation(main, "a1")
    child.lines[:0] = [line | {"isSidechain": True, "agentId": "a1"} for line in main.lines]
    main.add_tool_result(spawn, "Found a1", agentId="a1")
    assert [call.tool for call in load_session(main.write_files(tmp_path)).tool_calls] == [
        "Glob",
        "Task",
        "Grep",
    ]


def test_a_forked_or_resumed_session_does_not_repeat_the_earlier_one(
    tmp_path, main: ClaudeTranscript
):
    main.add_tool_call("Glob", pattern="*")
    later = ClaudeTranscript("s2", main.clock)
    later.add_user_message("Go on")
    later.add_tool_call("Grep", pattern="x")
    own_lines = later.lines

    later.lines = main.lines + own_lines
    assert (
        len(load_session(later.write_files(tmp_path)).tool_calls) == 2
    )  # The earlier file is absent.
    main.write_files(tmp_path)
    resumed = load_session(later.write_files(tmp_path))
    assert (resumed.header.id, resumed.header.conversation, len(resumed.tool_calls)) == (
        "s2",
        "s1",
        1,
    )

    copy = {"sessionId": "s2", "forkedFrom": {"sessionId": "s1"}}
    later.lines = [line | copy for line in main.lines] + own_lines
    assert list(load_session(later.write_files(tmp_path / "apart")).get_task_states("request")) == [
        "Go on"
    ]


def test_unspawned_thread_is_an_agent_only_if_it_used_tools(tmp_path, main: ClaudeTranscript):
    main.create_subagent("idle").add_text_response("Ready to help.")
    main.create_subagent("busy").add_tool_call("Grep", pattern="x")
    run = load_session(main.write_files(tmp_path))
    assert (run.agents, len(run.tool_calls), run.get_sends()) == (["main", "subagent"], 1, [])


def test_calls_with_redacted_ids_stay_distinct(tmp_path, main: ClaudeTranscript):
    ids = [main.add_tool_call("Read", file_path=name) for name in ("a.py", "a.py", "b.py")]
    text = main.write_files(tmp_path).read_text()
    for id in ids:
        text = text.replace(f'"{id}"', '"REDACTED"')
    assert load_session_bytes(text.encode()).get_resources("READ") == ["a.py", "a.py", "b.py"]


def test_subagent_file_is_a_run_only_without_its_session(tmp_path):
    session = build_claude_team().write_files(tmp_path)
    file = tmp_path / "s1" / "subagents" / "agent-a1.jsonl"
    with pytest.raises(NoRun, match=r"loaded with its session s1\.jsonl"):
        load_session(file)
    session.unlink()
    run = load_session(file)
    assert (run.header.id, run.header.conversation, len(run.tool_calls)) == ("agent-a1", "s1", 3)


@pytest.mark.parametrize("complete_line_count", [1, 0])
def test_truncated_companion_line_is_a_warning(tmp_path, complete_line_count):
    session = build_claude_team().write_files(tmp_path)
    file = tmp_path / "s1" / "subagents" / "agent-a2.jsonl"
    file.write_text("".join(file.read_text().splitlines(True)[: complete_line_count + 1])[:-30])
    run = load_session(session)
    assert run.source.warnings == [f"{file}, line {complete_line_count + 1}: cut off, so left out"]
    assert run.get_task_statuses("job") == {"Review": "completed"}


def test_metadata_file_links_subagent_and_is_not_fingerprinted(tmp_path, main: ClaudeTranscript):
    spawn, child = add_delegation(main, "a1")
    child.lines[0]["message"]["content"] = "Not the words of the spawn"
    session, meta = main.write_files(tmp_path), tmp_path / "s1" / "subagents" / "agent-a1.meta.json"
    before = load_session(session)
    meta.write_text(json.dumps({"agentType": "Explore", "toolUseId": spawn}))
    after = load_session(session)
    assert (len(before.agents), after.agents) == (3, ["main", "Explore"])
    assert before.trace.marks == after.trace.marks


def test_custom_title_takes_precedence(tmp_path, main: ClaudeTranscript):
    main.lines.append({"type": "summary", "summary": "Of another session", "leafUuid": "x"})
    assert load_session(main.write_files(tmp_path)).header.title == "Fix it"
    main.lines.append({"type": "custom-title", "customTitle": "Mine"})
    main.lines.append({"type": "ai-title", "aiTitle": "Suggested"})
    assert load_session(main.write_files(tmp_path)).header.title == "Mine"


@pytest.mark.parametrize(
    "line",
    [
        {"type": "summary", "summary": "Old", "leafUuid": "x"},
        {"type": "file-history-snapshot", "snapshot": {}},
        {"type": "permission-mode", "sessionId": "s1"},
        {"agentType": "Explore", "description": "Look"},
        {"display": "hello", "pastedContents": {}, "timestamp": 1},
    ],
)
def test_files_without_a_conversation_are_skipped(line):
    with pytest.raises(NoRun):
        load_session_bytes(json.dumps(line).encode())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ([1], "must be a JSON object"),
        ({"type": "assistant", "message": 3}, "needs a `message`"),
        ({"type": "user", "message": {"content": "x"}, "timestamp": "soon"}, "not an ISO 8601"),
        ({"type": "assistant", "message": {"content": [{"type": "tool_use"}]}}, "needs an `id`"),
    ],
)
def test_malformed_line_error_has_the_line_number(tmp_path, main: ClaudeTranscript, line, cause):
    main.lines.append(line)
    with pytest.raises(BadInput, match=rf"s1\.jsonl, line 2: .*{cause}"):
        load_session(main.write_files(tmp_path))
