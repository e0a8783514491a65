import json

import pytest

from dig_tag.loaders import NoRun
from tests.loaders.sessions.loaded_session import load_session
from tests.loaders.sessions.transcript_builders import (
    CWD,
    CodexRollout,
    build_codex_team,
    format_exit_output,
    write_jsonl,
)


@pytest.fixture(name="main")
def create_main_rollout():
    session = CodexRollout()
    session.add_prompt("Fix it")
    return session


@pytest.mark.parametrize("day", ["02", "03"])
def test_team_session_produces_tasks_messages_and_evidence(tmp_path, day):
    main, child = build_codex_team()
    file = child.write_files(tmp_path / "2026" / "03" / day)
    run = load_session(main.write_files(tmp_path / "2026" / "03" / "02"))
    assert (run.header.id, run.header.format, run.header.project) == (main.id, "codex", CWD)
    assert run.trace.companions == [str(file)]
    assert [call.tool for call in run.tool_calls if run.get_agent(call) == "Noether"] == [
        "apply_patch",
        "exec_command",
        "write_stdin",
    ]
    assert run.get_sends() == [
        ("main", "Noether", "delegation"),
        ("Noether", "main", "reply"),
        ("main", "Noether", "message"),
        ("Noether", "main", "reply"),
    ]
    assert (run.get_unread_messages(), run.get_agents_by_status("open")) == ({}, [])
    assert run.get_task_statuses("todo") == {"Round prices": "completed"}
    assert run.get_task_states("job")["Round to cents"]["result"] == "Tested."
    assert run.get_task_history("Fix the cart total")[-1] == ("join", "main", "answered")
    assert (run.get_resources("WROTE"), run.get_verdicts()) == (["cart.py"], [("cargo", "pass")])
    assert run.run.tokens_in == 100 * sum(call.kind == "model" for call in run.calls) == 1200
    with pytest.raises(NoRun, match=f"loaded with its session rollout-.*{main.id}"):
        load_session(file)


def test_missing_subagent_transcript_still_yields_replies(tmp_path):
    run = load_session(build_codex_team()[0].write_files(tmp_path))
    assert [kind for *_, kind in run.get_sends()] == ["delegation", "reply", "message", "reply"]
    assert (run.get_unread_messages(), run.get_agents_by_status("open")) == ({}, [])


@pytest.mark.parametrize("fork_indicator", ["turn ids", "ordinal", "pause"])
def test_standalone_fork_excludes_copied_lines(tmp_path, fork_indicator):
    _, child = build_codex_team()
    copied = sum(line["timestamp"] == child.lines[0]["timestamp"] for line in child.lines)
    if fork_indicator != "turn ids":
        for line in child.lines:
            line["payload"].pop("turn_id", None)
    if fork_indicator == "ordinal":
        child.lines[0]["payload"]["subagent_history_start_ordinal"] = copied
    run = load_session(child.write_files(tmp_path))
    assert (run.agents, len(run.tool_calls), run.run.tokens_in) == (["Noether"], 3, 500)
    assert list(run.get_task_states("request")) == ["Round to cents", "Now test it"]


def test_agents_addressed_by_path(tmp_path, main: CodexRollout):
    def add_agent_message(thread, kind, author, text):
        head = {"type": "input_text", "text": f"Message Type: {kind}\nSender: {author}\nPayload:\n"}
        encrypted = {"type": "encrypted_content", "encrypted_content": text}
        thread.add_item("agent_message", author=author, content=[head, encrypted])

    main.add_tool_call(
        "spawn_agent", {"task_name": "/root/review"}, task_name="review", message="c2VhbGVk"
    )
    child = main.create_subagent("Gauss", agent_path="/root/review")
    add_agent_message(child, "NEW_TASK", "/root", "c2VhbGVk")
    child.add_tool_call("send_message", "", target="/root", message="Halfway")
    child.add_answer("Fine.")
    add_agent_message(main, "MESSAGE", "/root/review", "Halfway")
    add_agent_message(main, "FINAL_ANSWER", "/root/review", "Fine.")
    main.add_answer("Reviewed.")
    child.write_files(tmp_path)
    run = load_session(main.write_files(tmp_path))
    assert [kind for *_, kind in run.get_sends()] == ["delegation", "message", "reply"]
    assert (run.agents, run.get_unread_messages()) == (["main", "review"], {})
    assert run.get_task_statuses("job") == {"review": "completed"}


def test_legacy_rollout_without_payload_wrappers(tmp_path):
    def build_message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "text", "text": text}]}

    command = {"command": ["bash", "-lc", f"cat {CWD}/a.py && pytest"]}
    output = {"output": "1 failed in 0.1s", "metadata": {"exit_code": 1}}
    patch = ["apply_patch", "*** Begin Patch\n*** Add File: b.py\n+it's\n*** End Patch"]
    lines = [
        {"id": "old", "timestamp": "2025-08-01T10:00:00Z", "instructions": None},
        {"record_type": "state"},
        build_message("user", f"<environment_context><cwd>{CWD}</cwd></environment_context>"),
        build_message("user", "Test it"),
        {
            "type": "function_call",
            "name": "shell",
            "call_id": "a",
            "arguments": json.dumps(command),
        },
        {"type": "function_call_output", "call_id": "a", "output": json.dumps(output)},
        {"type": "local_shell_call", "call_id": "b", "action": {"command": patch}},
        {"type": "function_call_output", "call_id": "b", "output": "Exit code: 0\nOutput:\nDone"},
        build_message("assistant", "One failed."),
    ]
    run = load_session(write_jsonl(tmp_path / "rollout.jsonl", lines))
    assert (run.header.id, run.header.project, len(run.tool_calls)) == ("old", CWD, 2)
    assert (run.get_verdicts(), run.get_resources("WROTE")) == ([("pytest", "fail")], ["b.py"])
    assert run.get_task_states("request") == {
        "Test it": {"status": "answered", "answer": "One failed."}
    }


def test_tool_failures_and_user_rejections(tmp_path, main: CodexRollout):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"
    main.add_tool_call("apply_patch", "apply_patch verification failed: no such line", input=patch)
    main.add_tool_call("exec_command", format_exit_output(1), cmd="rg nothing")
    main.add_tool_call("exec_command", format_exit_output(0, "rejected by user"), cmd="cat log")
    main.add_tool_call(
        "spawn_agent", "collab spawn failed: agent thread limit reached", message="Go"
    )
    main.add_tool_call("exec_command", "exec command rejected by user", cmd="pytest")
    main.add_tool_call("exec_command", format_exit_output(0), cmd="ls")
    main.add_line("event_msg", type="turn_aborted", reason="interrupted")
    run = load_session(main.write_files(tmp_path))
    assert [c.error_type for c in run.tool_calls] == [
        "Error",
        None,
        None,
        "Error",
        "Rejected",
        None,
    ]
    assert [item["reaction"] for item in run.get_evidence_payloads()] == ["rejected", "interrupted"]
    assert (run.get_resources("WROTE"), run.agents, run.get_agents_by_status("open")) == (
        [],
        ["main"],
        [],
    )


def test_prompts_are_separated_from_harness_markup(tmp_path):
    main = CodexRollout()
    main.add_input_message("Sandbox rules", role="developer")
    main.add_input_message("# AGENTS.md instructions for /home/ada/shop")
    main.add_prompt("<my_task>Tidy up</my_task>")
    main.add_answer("Tidy.")
    main.add_prompt(
        "# Context from my IDE setup:\n## Open tabs: a.py\n## My request for Codex:\nRename it\n"
    )
    main.add_item("web_search_call", status="completed", action={"query": "names"})
    main.add_answer("Renamed.")
    run = load_session(main.write_files(tmp_path))
    assert run.get_task_statuses("request") == {
        "<my_task>Tidy up</my_task>": "answered",
        "Rename it": "answered",
    }
    assert [call.tool for call in run.tool_calls] == ["web_search"]


@pytest.mark.parametrize("has_token_count_events", [False, True])
def test_usage_records_are_counted_once(tmp_path, main: CodexRollout, has_token_count_events):
    usage = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 7}
    for id in ("a", "b"):
        main.add_item("function_call", name="list_dir", arguments="{}", call_id=id)
        for _ in range(2):
            main.add_line("token_usage_record", response_id=id, usage=usage)
        main.add_tool_result(id, "")
        if has_token_count_events:
            main.add_token_count()
    run = load_session(main.write_files(tmp_path))
    assert [call.tokens_in for call in run.calls] == [100, None, 100, None]


def test_exec_script_yields_patches_and_checks(tmp_path, main: CodexRollout):
    patch = json.dumps("*** Begin Patch\n*** Update File: a.py\n*** End Patch")
    script = f'await tools.apply_patch({patch}); text(await tools.exec_command({{cmd:"pytest"}}))'
    main.add_item("custom_tool_call", name="exec", call_id="x", input=script)
    output = [
        {"type": "input_text", "text": text} for text in ("Script completed", "2 passed in 1s")
    ]
    main.add_item("custom_tool_call_output", call_id="x", output=output)
    run = load_session(main.write_files(tmp_path))
    assert (run.get_resources("WROTE"), run.get_verdicts()) == (["a.py"], [("pytest", "pass")])
