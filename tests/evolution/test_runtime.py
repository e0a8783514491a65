import asyncio
import sys
from contextlib import contextmanager

import pytest

from dig_tag import DigTagError
from dig_tag.evolution.budget import Budget
from dig_tag.evolution.common.mcp_toolsets import create_mcp_toolset
from dig_tag.evolution.llm import Llm
from dig_tag.evolution.runtime import recording
from dig_tag.evolution.tasks import Source, Task
from tests.evolution.helpers import SECRET
from tests.evolution.scripted_models import create_scripted_model, serve_scripted_model

TASK = Task("t", "What is the capital of Norway?", "Oslo")
CAPITALS = Source("capitals", [TASK])


def test_a_run_is_recorded_as_tasks_and_an_incomplete_handoff_is_refused(store, library):
    def act_as_member(prompt, results):
        if prompt["message"]["from"] == "researcher":
            assert prompt["message"]["rule"]["instruction"] == "Name the page."
            return {"to": "chairman", "text": f"Checked {prompt['message']['fields']['source']}."}
        if not results:
            assert "Try the index" not in str(prompt)
            return "load_skill", {"skill": "researcher/archives"}
        fields = {"source": "page 4"} if "needs: source" in results[-1].get("error", "") else {}
        return {"to": "verifier", "text": "Oslo", "rule": "pair/cite", "fields": fields}

    def act_as_chairman(prompt, results):
        if not results:
            return {"subtasks": [{"to": "researcher", "text": "Look."}], "recruit": ["verifier"]}
        if returned := results[-1].get("returned"):
            return "review", {"subtask": returned[0]["subtask"], "verdict": "pass"}
        return "finish", {"answer": results[1]["returned"][0]["text"]}

    trial = store.evolver(
        create_scripted_model(hand_off=act_as_member, assign=act_as_chairman)
    ).solve(TASK.question)
    assert (trial.answer, trial.team) == ("Checked page 4.", "pair")
    versions = store.query("versions", run=trial.run)
    assert list(versions.op) == ["open", "split", "split", "update", "update", "join"]
    assert all(store.query("tasks", run=trial.run).closed)
    calls = store.query("calls", run=trial.run)
    assert list(calls.error.dropna()) == ["rule pair/cite needs: source"]
    followed_query = "MATCH (:Call {kind: 'send'})-[:FOLLOWED]->(v) RETURN v.name AS v"
    assert list(store.cypher(followed_query).v) == ["pair/cite@1"]
    used = store.cypher("MATCH (:Run)-[:USED]->(v) RETURN v.item AS item")["item"]
    assert set(used) == {
        "chairman",
        "researcher",
        "verifier",
        "pair",
        "pair/cite",
        "researcher/archives",
    }
    assert "Checked page 4." in str(store.why(trial.run))
    assert [f for f in store.findings(trial.run).to_dicts() if f["severity"] != "info"] == []
    assert store.verify_table().rows == []


def test_members_work_concurrently_and_see_no_other_teams_rules(store, library):
    library.add("team", "other", {"description": "Two at once.", "members": ["researcher"]})
    barrier = asyncio.Barrier(2)

    async def wait_for_teammate() -> str:
        """Wait for the other."""
        await asyncio.wait_for(barrier.wait(), 20)
        return "met"

    def act_as_member(prompt, results):
        assert "rules" not in prompt
        return (
            {"to": "chairman", "text": results[0]["result"]}
            if results
            else ("wait_for_teammate", {})
        )

    def act_as_chairman(prompt, results):
        if results:
            return "finish", {"answer": " ".join(r["text"] for r in results[-1]["returned"])}
        return {"subtasks": [{"to": "researcher", "text": side} for side in ("left", "right")]}

    model = create_scripted_model(
        select_team={"team": "other"}, hand_off=act_as_member, assign=act_as_chairman
    )
    assert store.evolver(model, live=False).solve("Meet.", [wait_for_teammate]).answer == "met met"


def test_tools_come_from_the_environment_and_from_mcp(store, library, tmp_path):
    (tmp_path / "atlas.py").write_text(
        "from mcp.server.mcpserver import MCPServer\nserver = MCPServer('atlas')\n"
        "@server.tool()\ndef get_capital(country: str) -> str:\n    return country + ': Oslo'\n"
        "server.run()\n"
    )
    notes = []

    @contextmanager
    def open_environment(task):
        def write_note(text: str) -> None:
            notes.append(text)

        yield [write_note]
        notes.append("closed")

    def act_as_member(prompt, results):
        steps = [
            ("get_capital", {"country": "Norway"}),
            ("write_note", {"text": str(results[-1:])}),
        ]
        return steps[len(results)] if len(results) < 2 else {"to": "chairman", "text": "Done."}

    atlas = create_mcp_toolset("atlas", {"command": sys.executable, "args": ["atlas.py"]}, tmp_path)
    options = {"environment": open_environment, "evaluator": lambda task, answer: len(notes) / 4}
    source = Source("s", holdout=[TASK], tools=[atlas], **options)
    [trial] = store.evolver(create_scripted_model(hand_off=act_as_member), live=False).evaluate(
        [source]
    )
    assert trial.error is None
    assert "Norway: Oslo" in notes[0]
    assert (notes[1], trial.score, trial.outcome) == ("closed", 0.25, "failure")


@pytest.mark.parametrize("budget", [Budget(steps=16), Budget(cost=0.155)])
def test_a_budget_stops_the_work_and_covers_reflection(store, library, budget):
    looping_model = create_scripted_model(
        assign={"subtasks": [{"to": "researcher", "text": "Again."}]}
    )
    [trial] = store.evolver(looping_model, budget=budget, live=False).learn([CAPITALS])
    assert (trial.score, "budget" in trial.error) == (0, True)
    assert (trial.cost, trial.reflection_cost) == pytest.approx((0.12, 0.04))


def test_reflection_that_is_over_budget_changes_nothing(store, library):
    before = library.read_state().revision
    [trial] = store.evolver(create_scripted_model(), budget=Budget(steps=5), live=False).learn(
        [CAPITALS]
    )
    assert (trial.score, library.read_state().revision) == (1, before)
    assert "budget" in trial.notes[0]


def revise_team(prompt, results):
    return {"action": "revise", "description": "Better.", "cites": [prompt["turns"][0]["id"]]}


def learn_over_http(store, url, **options):
    return store.evolver(Llm("m", url, price=(1, 1), **options), live=False).learn([CAPITALS])[0]


@pytest.mark.parametrize("actions", ["tools", "json"])
def test_the_loop_runs_over_http_and_retries_a_rate_limit(store, library, actions):
    faults = iter([429, None, "not JSON"])
    with serve_scripted_model(lambda actions: next(faults, None), judge_team=revise_team) as url:
        trial = learn_over_http(store, url, actions=actions)
    assert (trial.score, trial.changed) == (1, ["pair"])


def test_rate_limits_timeouts_and_invalid_output_leave_the_library_unchanged(store, library):
    before = library.read_state()
    for fault, action, outcome in [
        (429, "hand_off", "error"),
        ("hang", "assign", "error"),
        ("{broken", "assign", "failure"),
        ('{"step": {"action": "hand_off", "arguments": {}}}', "hand_off", "success"),
        (429, "judge_rules", "success"),
        ("hang", "judge_rules", "success"),
        ("[]", "judge_rules", "success"),
    ]:
        with serve_scripted_model(
            lambda actions, f=fault, action=action: f if action in actions else None,
            judge_team=revise_team,
        ) as url:
            timeout = 1 if fault == "hang" else 60
            trial = learn_over_http(store, url, actions="json", timeout=timeout, retries=0)
        assert trial.outcome == outcome or (fault, trial.outcome) == ("hang", "error")
        assert "nothing was learned" in trial.notes[0]
        assert library.read_state() == before
    with serve_scripted_model(lambda actions: 401) as url, pytest.raises(DigTagError, match="401"):
        learn_over_http(store, url)


@pytest.mark.parametrize("live", [True, False])
def test_secrets_are_redacted_in_the_run_and_in_messages_between_agents(store, library, live):
    received = []

    def act_as_chairman(prompt, results):
        if not results:
            return {"subtasks": [{"to": "researcher", "text": f"Use {SECRET}"}]}
        received.append(results[-1]["returned"][0]["text"])
        return "finish", {"answer": f"It is {SECRET}"}

    def act_as_member(prompt, results):
        received.extend([prompt["subtask"], prompt["message"]["text"]])
        return {"to": "chairman", "text": f"Found {SECRET}"}

    model = create_scripted_model(assign=act_as_chairman, hand_off=act_as_member)
    trial = store.evolver(model, live=live).solve(f"Is {SECRET} valid?")
    assert ["[REDACTED" in text for text in (*received, trial.answer)] == [True] * 4
    stored_text = str(store.cypher("MATCH (n) RETURN properties(n) AS p")["p"].tolist())
    assert "Is [REDACTED" in stored_text
    assert SECRET not in stored_text


def test_a_temporary_run_file_is_private_and_is_redacted_by_ingest(store, library, monkeypatch):
    ingest_run_file, observed = recording._ingest_run_file, []

    def inspect_and_ingest(db, path):
        observed.append((path, path.parent.stat().st_mode & 0o777, SECRET in path.read_text()))
        ingest_run_file(db, path)

    monkeypatch.setattr(recording, "_ingest_run_file", inspect_and_ingest)
    trial = store.evolver(create_scripted_model(), live=False).solve(f"Is {SECRET} valid?")
    [(path, directory_mode, contains_secret)] = observed
    assert (directory_mode, contains_secret, path.parent.is_dir()) == (0o700, True, False)
    assert "Is [REDACTED" in str(store.why(trial.run))
