"""Published sessions. These tests are skipped without the shared traces."""

from collections import Counter
from contextlib import suppress

import pytest

from dig_tag.loaders import NoRun
from tests.loaders.sessions.loaded_session import load_session
from tests.loaders.sessions.test_growth import check_prefixes, read_jsonl


def find_trace(shared, pattern):
    [path] = (shared / "traces").rglob(pattern)
    return path


def list_transcripts(shared, format):
    return [path for path in (shared / "traces" / format).rglob("*.jsonl") if path.stat().st_size]


def load_runs(shared, format):
    for path in list_transcripts(shared, format):
        with suppress(NoRun):
            yield path, load_session(path)


def iter_tool_use_ids(value):
    if isinstance(value, dict) and value.get("type") == "tool_use":
        yield value["id"]
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from iter_tool_use_ids(inner)


def test_each_tool_use_is_exactly_one_call(shared):
    expected_ids = {
        id
        for path in list_transcripts(shared, "claude-code")
        for id in iter_tool_use_ids(read_jsonl(path))
    }
    calls = [
        call.source_id for _, run in load_runs(shared, "claude-code") for call in run.tool_calls
    ]
    assert sorted(calls) == sorted(expected_ids)


def test_team_worktrees(shared):
    run = load_session(find_trace(shared, "ef958aa1*.jsonl"))
    names = ["alice", "bob", "carol", "alice2", "bob2", "carol2"]
    assert run.agents == ["main", *names]
    assert [to for _, to, kind in run.get_sends() if kind == "delegation"] == names
    assert (len(run.tool_calls), Counter(call.kind for call in run.calls)["model"]) == (117, 83)
    assert (run.run.tokens_in, run.run.tokens_out) == (2_856_814, 53_458)
    assert list(run.get_task_statuses("request").values()) == ["answered"] * 2
    assert list(run.get_task_statuses("todo").values()) == ["completed"] * 6
    history = run.get_task_history("Research teammates (bob)")
    assert next(agent for _, agent, status in history if status == "completed") == "bob"
    assert list(run.get_unread_messages()) == names[:3]
    assert {"work/research-plan-mode.md", "commit:ac1f1a4"} <= set(run.get_resources("WROTE"))
    assert (run.get_verdicts(), run.get_agents_by_status("open")) == ([], [])


def test_sound_recorder(shared):
    run = load_session(find_trace(shared, "7acd37a8*.jsonl"))
    unfinished = [
        goal
        for goal, status in run.get_task_statuses("todo").items()
        if status in ("pending", "in_progress")
    ]
    assert [goal.split()[0] for goal in unfinished] == ["Test", "Test"]
    assert [call.error_type for call in run.tool_calls if call.tool == "Edit"][-1] == "Error"
    assert run.agents == ["main"]


def test_codex_calls_and_tokens(shared):
    counts = []
    for path, run in load_runs(shared, "codex"):
        counts.append(len(run.tool_calls))
        infos = [line["payload"].get("info") for line in read_jsonl(path)]
        total = [info["total_token_usage"]["input_tokens"] for info in infos if info][-1]
        forked = run.header.conversation != run.header.id
        assert run.run.tokens_in < total if forked else run.run.tokens_in == total
        assert run.get_agents_by_status("open") == []
    assert sorted(counts) == [0, 3, 8, 33, 54]


@pytest.mark.parametrize("format", ["claude-code", "codex"])
def test_prefixes_have_stable_ids(shared, tmp_path, format):
    for path, run in load_runs(shared, format):
        if len(run.tool_calls) > 3:
            check_prefixes(path, tmp_path / path.stem, step=1 + len(read_jsonl(path)) // 12)
