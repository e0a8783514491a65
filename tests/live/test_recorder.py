"""The recorder's Python interface, on Neo4j and on a file."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dig_tag
from dig_tag import Conflict, Rejected
from dig_tag.live import current, tool

SECRET = "sk-ant-" + "a1B2" * 8


def test_documented_examples(store, env, monkeypatch, capsys):
    for name in ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD"):
        monkeypatch.setenv(name, env[name])
    for name in ("recorder", "mcp"):
        page = (Path(__file__).parents[2] / f"docs/{name}.md").read_text(encoding="utf-8")
        exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})
    assert capsys.readouterr().out.strip() in page.split("# ")[-1]
    [run] = store.table("runs", run="survey").to_dicts()
    assert (run["status"], run["outcome"], run["tokens_in"]) == ("complete", "success", 900)
    assert all(task["closed"] for task in store.table("tasks", run="survey").to_dicts())
    assert store.table("delegations", run="survey").rows == [["planner", "worker", 1]]


def test_rejected_call_changes_no_task_and_is_recorded(open_recorder, query_run):
    nested = []
    for _ in range(197):  # Within the depth limit as an argument, but not in the returned event.
        nested = [nested]
    with open_recorder() as run, run.activation("ana") as ana:
        task = ana.open("goal")
        for make_invalid_call in (
            lambda: ana.update("q99", "done"),
            lambda: ana.split(task, ["only one"]),
            lambda: ana.split(task, [{"goal": "a", "owner": "bo"}, "b"]),
            lambda: ana.update(task, object()),
            lambda: ana.update(task, [nested]),
            lambda: ana.send(task, "nobody"),
            lambda: ana.attach(task, verdict="great"),
            lambda: ana.model("m", tokens_in=-1),
            lambda: ana.call("open"),
            lambda: ana.split(task, [{"goal": "a", "identity": "\ud800"}, "b"]),
        ):
            with pytest.raises(Rejected):
                make_invalid_call()
        assert ana.update(task, "done").id == "q2"
    assert [row["version"] for row in query_run("versions")] == ["q1", "q2"]
    assert [bool(call["error"]) for call in query_run("calls")] == [False, *[True] * 10, False]


def test_failed_activation_keeps_its_calls(open_recorder, query_run):
    with open_recorder() as run:
        with pytest.raises(ZeroDivisionError), run.activation("ana") as ana:
            ana.open("goal")
            raise ZeroDivisionError("no")
        with pytest.raises(Rejected, match="has ended"):
            ana.open("late")
    [row] = query_run("activations")
    assert (row["status"], row["calls"], row["error"]) == ("failed", 1, "no")


def test_values_are_copied_and_secrets_redacted(open_recorder, query_run):
    state = {"notes": [SECRET]}
    with open_recorder(title=SECRET) as run, run.activation("ana") as ana:
        version = ana.open("goal", state)
        ana.call("env", {"key": SECRET}, SECRET, error=SECRET)
        state["notes"].append("mine")
        version.state["notes"].append("theirs")
        [[note]] = ana.edit(version, "new goal").state.values()
    assert note.startswith("[REDACTED:")
    assert SECRET not in str([query_run(query) for query in ("runs", "calls", "events")])


def test_tools_are_ordinary_functions(open_recorder, query_run, store):
    @tool(reads="{source}", writes=lambda source, targets: targets)
    def copy_file(source, targets):
        targets.clear()
        return Path(source)

    @tool
    async def fetch_url(url):
        raise TimeoutError("slow")

    assert copy_file("a", []) == Path("a")  # Outside an activation nothing is recorded.
    with open_recorder() as run, run.activation("ana") as ana:
        assert copy_file("a.txt", targets=["b.txt"]) == Path("a.txt")
        assert ana.last.text == "a.txt"
        with pytest.raises(TimeoutError):
            asyncio.run(fetch_url("x"))
    assert current() is None
    assert [call["error"] for call in query_run("calls")] == [None, "slow"]
    [args] = store.cypher("MATCH (c:Call {tool: 'copy_file'}) RETURN c.args AS args")["args"]
    assert args == {"source": "a.txt", "targets": ["b.txt"]}
    assert {row["resource"] for row in query_run("resources")} == {"a.txt", "b.txt"}


def test_an_undeclared_tool_does_not_run(open_recorder, query_run):
    executions = []
    with open_recorder(tools=["search"]) as run, run.activation("ana"), pytest.raises(Rejected):
        tool(name="erase")(lambda: executions.append(1))()
    assert executions == []
    assert "not declared" in query_run("calls")[0]["error"]


def test_contexts_and_inputs(open_recorder):
    with open_recorder(agents=["ana", "bo"]) as run:
        first, second = run.inject("one", "ana"), run.inject("two", "ana")
        with run.activation("ana", [first], fresh=True) as a, run.activation("ana") as b:
            assert [e.text for e in a.inputs + b.inputs] == ["one", "two"]
            with pytest.raises(Rejected, match="already has the open"):
                run.activation("ana")
            with pytest.raises(Rejected, match="not available"):
                a.send(second, "bo")
        with run.activation("ana", context=a.context) as continued:
            continued.send(first, "bo", "handoff")
        [event] = run.pending("bo")
        assert (event.text, event.sender, event.kind) == ("one", "ana", "handoff")


def test_reopened_run_continues_an_open_activation_in_a_new_context(open_recorder, query_run):
    with open_recorder(agents=["ana"], policy="observation") as run:
        run.inject("one", "ana")
        task = run.activation("ana", fresh=True, inputs=[]).open("goal")
        run.activation("ana")
    with pytest.raises(Conflict, match="closed"):
        run.inject("late")
    with open_recorder() as run:
        run.inject("two", "ana")
        with run.activation("ana") as ana:
            assert [event.text for event in ana.inputs] == ["one", "two"]
            assert ana.update(task, "done").task == task.task
        with run.activation("ana") as later:
            assert (later.context, later.inputs) == (ana.id, [])
    statuses = [row["status"] for row in query_run("activations")]
    assert statuses == ["open", "open", "ended", "ended"]
    assert "open" in query_run("events")[1]["payload"]


def test_threads_share_a_recorder(open_recorder, query_run):
    with open_recorder() as run, ThreadPoolExecutor(4) as pool:
        task = run.inject_task("goal")
        update_task = run.agent("ana", fresh=True)(lambda ana, n: ana.update(task, n))
        versions = list(pool.map(update_task, range(8)))
    assert [v.state for v in versions] == list(range(8))
    assert sum(not v.branched for v in versions) == 1
    assert len(query_run("tasks")) == 8


def test_serve_activates_agents_until_all_are_idle(open_recorder, query_run):
    async def handle_ping(agent):
        if (count := agent.inputs[0].payload["value"]) < 4:
            agent.say(count + 1, "pong")

    def handle_pong(agent):
        current().say(agent.inputs[0].payload["value"] + 1, agent.inputs[0].sender)

    received_values = []
    with open_recorder(agents=["ping", "pong"]) as run:
        run.subscribe("ping", lambda event: received_values.append(event.payload["value"]))
        run.inject(0, "ping")
        asyncio.run(run.serve({"ping": handle_ping, "pong": handle_pong}))
        run.inject("not a count", "pong")
        with pytest.raises(KeyError):
            asyncio.run(run.serve({"pong": handle_pong}))
    assert received_values == [0, 2, 4]
    assert [row["agent"] for row in query_run("activations")] == ["ping", "pong"] * 3


@pytest.mark.parametrize(
    "options", [{"policy": "all"}, {"policy": {"send": "produced"}}, {"tools": ["open"]}]
)
def test_invalid_options_create_no_run_or_file(store, tmp_path, options):
    with pytest.raises(Rejected):
        store.record("r", **options)
    with pytest.raises(Rejected):
        dig_tag.record(tmp_path / "r.jsonl", **options)
    assert store.table("runs").rows == []
    assert not (tmp_path / "r.jsonl").exists()


def test_v3_export_omits_failed_calls(store, tmp_path):
    with store.record("r", agents=["bo"]) as run, run.activation("ana") as ana:
        with pytest.raises(Rejected):
            ana.close("k9")
        ana.model("m", "prompt", "reply", tokens_in=5)
        ana.send(ana.open("goal"), "bo", "delegation")
    store.export("r", tmp_path / "out.json", "dig-tag.v3")
    calls = json.loads((tmp_path / "out.json").read_text())["dig"]["activations"]["h1"]["calls"]
    assert [(call["index"], call["tool"]) for call in calls] == [(0, "m"), (1, "open"), (2, "send")]
    store.ingest(tmp_path / "out.json", run="copy")
    assert store.table("topology", run="copy").rows == [["ana", "bo", 1]]
