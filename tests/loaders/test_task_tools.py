"""The conversion of to-do tool calls to task operations."""

import pytest

from dig_tag.errors import BadInput
from dig_tag.loaders.builder import RunBuilder
from dig_tag.loaders.tools import TaskTools, load_tool_mappings
from dig_tag.model import nodes, rules
from dig_tag.model.records import SCHEMA, Header


class TodoAgent:
    def __init__(self):
        # In the native format, the rules reject an invalid effect instead of flagging it.
        self.run = RunBuilder(Header(schema=SCHEMA))
        self.context, self.tools = self.run.context("c", "agent"), TaskTools(self.run.tasks)
        self.run.tasks.open(self.call_tool("model"), "request", "Go", {}, "request")

    def call_tool(self, tool, result=None, **args):
        call = self.context.call(f"c{len(self.run.records)}", tool, kind="environment", args=args)
        self.tools.apply(self.context, call, result, "request")
        return call

    def call_and_list_effects(self, tool, result=None, **args):
        return [effect.tool for effect in self.call_tool(tool, result, **args).effects]

    def write_todos(self, *items):
        return self.call_and_list_effects(
            "TodoWrite", todos=[{"content": c, "status": s} for c, s in items]
        )

    def answer_request(self):
        parts = self.tools.todos.subtasks.pop_finished(None)
        self.run.tasks.join(self.call_tool("model"), "request", parts, {"status": "answered"})

    def list_todos(self):
        graph = rules.build("run", self.run.records)
        last = {v.task: v for v in graph.list_nodes(nodes.TaskVersion) if v.task != "request"}
        return [(version.goal, version.status) for version in last.values()]


@pytest.fixture
def user_config_path(tmp_path, monkeypatch):
    monkeypatch.setenv("DIG_TAG_HOME", str(tmp_path))
    return tmp_path / "tools.toml"


def test_snapshots_become_actions():
    agent = TodoAgent()
    assert agent.write_todos(("Read the cart code", "pending"), ("Test", "pending")) == ["split"]
    assert agent.write_todos(("Test", "pending"), ("Read the cart code", "pending")) == []
    assert agent.write_todos(("Read the cart code", "In Progress"), ("Test", "pending")) == [
        "update"
    ]
    assert agent.write_todos(("Read the tax code", "in_progress"), ("Test", "pending")) == ["edit"]
    assert agent.write_todos(("Read the tax code", "done"), ("Test", "pending")) == [
        "update",
        "close",
    ]
    assert agent.write_todos(("Ship", "pending")) == ["update", "close", "split"]
    assert agent.list_todos() == [
        ("Read the tax code", "completed"),
        ("Test", "cancelled"),
        ("Ship", "pending"),
    ]


def test_duplicate_and_repeated_items_are_separate_tasks():
    agent = TodoAgent()
    agent.write_todos(("Test", "completed"), ("Test", "pending"))
    agent.write_todos(("Test", "completed"), ("Test", "completed"))
    agent.answer_request()
    assert agent.write_todos(("Test", "completed"), ("Test", "completed")) == []
    assert agent.write_todos(("Test", "pending")) == ["split"]
    assert [status for _, status in agent.list_todos()] == ["completed", "completed", "pending"]


def test_a_task_reopened_after_the_answer_branches():
    agent = TodoAgent()
    agent.call_tool("TaskCreate", {"task": {"id": 7}}, subject="Round")
    agent.call_tool("TaskUpdate", taskId="7", status="completed")
    agent.answer_request()
    agent.call_tool("TaskUpdate", taskId="7", status="in_progress")
    agent.call_tool("TaskUpdate", taskId="7", status="deleted")
    assert agent.list_todos() == [("Round", "completed"), ("Round", "cancelled")]


def test_an_unknown_id_and_an_unreadable_list_are_flagged():
    agent = TodoAgent()
    assert "does not show" in agent.call_tool("TaskUpdate", taskId="3", status="completed").flags[0]
    assert "could not be read" in agent.call_tool("TodoWrite", todos="later").flags[0]
    assert agent.list_todos() == [("Task 3", "completed")]


def test_user_mappings_extend_and_replace_built_in_ones(user_config_path):
    user_config_path.write_text(
        '\ufeff[tools.file_ticket]\r\nop = "open"\r\nid = "result.key"\r\ngoal = "headline"\r\n'
        '[tools.move]\nop = "update"\nid = "key"\nstatus = "to"\n'
        'statuses = {Shipped = "completed"}\n'
        '[tools.review]\nop = "attach"\nid = "key"\nverdict = "result.approved"\n'
        '[tools.TodoWrite]\nop = "none"\n'
    )
    agent = TodoAgent()
    assert agent.call_and_list_effects("file_ticket", '{"key": "SHOP-1"}', headline="Round") == [
        "split"
    ]
    [evidence] = agent.call_tool("review", {"approved": False}, key="SHOP-1").effects
    assert evidence.args["verdict"] == "fail"
    assert agent.call_and_list_effects("move", key="SHOP-1", to="Shipped") == ["update", "close"]
    assert agent.write_todos(("Ignored", "pending")) == []
    assert agent.list_todos() == [("Round", "completed")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[tools.a\n", "not valid TOML.*line 1"),
        ('[tool.a]\nop = "open"', "unknown key `tool`"),
        ('[tools.a]\nop = "finish"', r"\[tools.a\].*'finish'"),
        ('[tools.a]\nop = "open"\ngaol = "x"', "unknown field `gaol`"),
        ('[tools.a]\nop = "open"\nid_pattern = "x"', "exactly one group"),
    ],
)
def test_the_error_for_an_invalid_file_names_the_cause(user_config_path, text, cause):
    user_config_path.write_text(text)
    with pytest.raises(BadInput, match=f"tools.toml.*{cause}"):
        load_tool_mappings()


def test_the_file_in_dig_tag_tools_must_exist(user_config_path, monkeypatch):
    monkeypatch.setenv("DIG_TAG_TOOLS", str(user_config_path))
    with pytest.raises(BadInput, match="correct or unset DIG_TAG_TOOLS"):
        load_tool_mappings()
