"""The tools for models, as plain callable_tool and through the MCP SDK's client."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from http.server import BaseHTTPRequestHandler, HTTPServer

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from dig_tag import BadInput, DigTagError
from dig_tag.live import ProvenanceTools, TeamTools
from dig_tag.live.callable_tool import MAX_REPLY_LENGTH
from dig_tag.store import restricted_queries

COMMAND = ["-m", "dig_tag", "mcp", "--run", "r", "--agent"]


def create_tool_caller(tools):
    by_name = {tool.name: tool for tool in tools}
    return lambda tool, /, **arguments: json.loads(by_name[tool](**arguments))


def test_two_servers_share_one_run(store, env):
    def create_client(*args, **options):
        server = StdioServerParameters(command=sys.executable, args=[*COMMAND, *args], env=env)
        return Client(server, **options)

    async def call_tool(client, tool, **arguments):
        result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else json.loads(result.content[0].text)

    async def run_scenario():
        async with (
            create_client("lead", "--teammate", "dev") as lead,
            create_client("dev", mode="legacy") as dev,
        ):
            for tool in (await lead.list_tools()).tools:
                jsonschema.Draft202012Validator.check_schema(tool.input_schema)
                assert tool.description and "$ref" not in json.dumps(tool.input_schema)
            assert await call_tool(lead, "open", goal="Ship") == {"task": "k1", "version": "q1"}
            inbox_task = asyncio.create_task(call_tool(dev, "inbox", wait=30))
            await call_tool(lead, "split", version="q1", parts=[{"goal": "Code"}, {"goal": "Docs"}])
            await call_tool(
                lead, "send", to="dev", text="Yours", versions=["q2"], kind="delegation"
            )
            [message] = (await inbox_task)["messages"]
            assert (message["from"], message["tasks"][0]["goal"]) == ("lead", "Code")

            await call_tool(dev, "update", version="q2", state={"status": "completed"})
            await call_tool(dev, "attach", version="q4", payload="3 passed", verdict="pass")
            stale = await call_tool(lead, "edit", version="q2", goal="Code, fast")
            assert "separate task" in stale["warning"]
            assert "`observe`" in await call_tool(lead, "update", version="k2", state="done")
            assert "dev" in await call_tool(lead, "send", to=["deb"], text="hello")
            assert "takes goal" in await call_tool(lead, "open", title="x")
            assert "there is no tool" in await call_tool(lead, "erase")

            await call_tool(lead, "close", task=stale["task"])
            joined = await call_tool(lead, "join", versions=["q4", "q3"], goal="Release")
            observation = await call_tool(dev, "observe")
            assert [task["version"] for task in observation["tasks"]] == [joined["version"]]
            assert "q4" in (await call_tool(dev, "why", id=joined["version"]))["lineage"]
            assert (await call_tool(dev, "query", name="delegations"))["rows"] == [
                ["lead", "dev", 1]
            ]
            assert (await call_tool(dev, "runs"))["rows"][0][0] == "r"
            assert "only reads" in await call_tool(dev, "cypher", text="CREATE (:Note)")

    asyncio.run(run_scenario())
    assert list(store.runs()["status"]) == ["complete"]
    assert store.query("calls", run="r")["error"].notna().sum() == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")
def test_a_terminated_server_leaves_its_run(store, env):
    command = [sys.executable, *COMMAND, "ana"]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE) as server:
        while list(store.runs()["agents"]) != [1]:
            assert server.poll() is None
            time.sleep(0.1)
        server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 0
    assert list(store.runs()["status"]) == ["complete"]


def test_other_tools_and_the_reply_limit_lose_no_message(open_recorder):
    with open_recorder() as run, TeamTools(run, "ana") as tools:
        call_tool, texts = (
            create_tool_caller(tools),
            [letter * 5000 for letter in "abc"] + ['"é' * 20_000],
        )
        for text in texts:
            run.inject(text, "ana")
        assert call_tool("observe")["unread"] == 4
        replies = [call_tool("inbox") for _ in range(4)]
        assert [len(reply["messages"]) for reply in replies] == [2, 1, 1, 0]
        assert replies[0]["messages"][1]["text"] == texts[1]
        [truncated] = replies[2]["messages"]
        assert truncated["text"].endswith("more characters)")

        full_text, page = "", {"next_offset": 0}
        while "next_offset" in page:
            page = call_tool("read", id=truncated["event"], offset=page["next_offset"])
            full_text += page["json"]
        assert json.loads(full_text) == {"text": texts[3]}
        assert len(call_tool("inbox", earlier=True)["messages"]) == 4
        assert call_tool("send", to="ana", event=truncated["event"]) == {"sent": truncated["event"]}
        assert "error" in call_tool("send", to="ana")


def test_replies_are_bounded(store):
    tools = ProvenanceTools(store)
    call_tool = create_tool_caller(tools)
    page = call_tool("cypher", text="UNWIND range(1, $n) AS n RETURN n", parameters={"n": 10**6})
    assert (len(page["rows"]), "more" in page) == (50, True)
    for text in ("RETURN range(1, 50000)", "RETURN reduce(s = 'x', n IN range(1, 20) | s + s)"):
        assert (
            1000
            < len(json.dumps(call_tool("cypher", text=text), separators=",:", ensure_ascii=False))
            <= MAX_REPLY_LENGTH
        )
    assert "lineage(run, version)" in call_tool("query")
    with pytest.raises(BadInput, match="was stopped"):
        slow_query = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a + b)"
        restricted_queries.run_restricted_query(store.db, slow_query, {}, 1, timeout=0.2)


def test_cypher_fetches_a_bounded_number_of_bytes(store):
    text = "UNWIND range(1, $count) AS n WITH n, $text + n AS text RETURN "
    parameters = {"count": 130, "text": "x" * 100_000}
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="first row exceeds"):
            restricted_queries.run_restricted_query(
                store.db, text + "collect(text)", parameters, 50
            )
        table, has_more = restricted_queries.run_restricted_query(
            store.db, text + "text", parameters, 50
        )
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (len(table.rows), has_more) == (19, True)
    assert peak_bytes < 8_000_000  # Either result is 13 MB.
    assert store.cypher("RETURN 1 AS n")["n"].tolist() == [1]


def test_an_agents_cypher_only_reads_the_graph(store):
    requests = []

    class CsvHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), CsvHandler) as csv_server:
        threading.Thread(target=csv_server.serve_forever, args=[0.05], daemon=True).start()
        load = f"LOAD CSV FROM 'http://127.0.0.1:{csv_server.server_port}/a.csv' AS row RETURN row"
        for text in (
            load,
            f"PROFILE {load}",
            f"CALL () {{ {load} }} RETURN row",
            load.replace("LOAD CSV", "load /* a comment */ csv"),
            "CALL db.labels()",
            "SHOW TRANSACTIONS",
            "SHOW USERS",
            "CREATE (:Note)",
            "CREATE INDEX FOR (n:Note) ON (n.text)",
        ):
            with pytest.raises(DigTagError, match=r"only reads|conflicting"):
                restricted_queries.run_restricted_query(store.db, text, {}, 1)
        csv_server.shutdown()
    assert requests == []
    allowed_query = "RETURN 'LOAD CSV' AS text, duration.between(date(), date()).days AS days"
    assert restricted_queries.run_restricted_query(store.db, allowed_query, {}, 1)[0].rows == [
        ["LOAD CSV", 0]
    ]
