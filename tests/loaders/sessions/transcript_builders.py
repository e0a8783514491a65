"""Builders for small Claude Code and Codex transcripts."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from itertools import count

START_TIME = datetime(2026, 3, 2, 9, tzinfo=UTC)
CWD = "/home/ada/shop"


def write_jsonl(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = "".join(json.dumps(line) + "\n" for line in lines).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


class TranscriptBuilder:
    """The builders of one session share `clock`, so timestamps follow the order of calls."""

    def __init__(self, clock=None):
        self.lines, self.clock = [], clock or count(1)

    def next_timestamp(self):
        tick = next(self.clock)
        return tick, (START_TIME + timedelta(seconds=tick)).isoformat().replace("+00:00", "Z")


class ClaudeTranscript(TranscriptBuilder):
    def __init__(self, session="s1", clock=None, **common):
        super().__init__(clock)
        self.common = {"sessionId": session, "cwd": CWD, "isSidechain": False} | common
        self.children = {}

    def create_subagent(self, agent, **common) -> ClaudeTranscript:
        session = self.common["sessionId"]
        child = ClaudeTranscript(session, self.clock, agentId=agent, isSidechain=True, **common)
        child.children, self.children[agent] = self.children, child
        return child

    def add_line(self, type, **fields):
        tick, time = self.next_timestamp()
        parent = self.lines[-1].get("uuid") if self.lines else None
        identity = {"type": type, "uuid": f"u{tick}", "parentUuid": parent, "timestamp": time}
        self.lines.append(identity | self.common | fields)
        return self.lines[-1]

    def add_user_message(self, content, **fields):
        return self.add_line("user", message={"role": "user", "content": content}, **fields)

    def add_response(self, block, stop_reason, id=None, output_tokens=5, **fields):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output_tokens}
        message = {"id": id or f"m{next(self.clock)}", "model": "opus", "stop_reason": stop_reason}
        return self.add_line(
            "assistant", message=message | {"content": [block], "usage": usage}, **fields
        )

    def add_text_response(self, text, stop_reason="end_turn", **fields):
        return self.add_response({"type": "text", "text": text}, stop_reason, **fields)

    def add_tool_use(self, tool, message_id=None, /, **args):
        id = f"t{next(self.clock)}"
        block = {"type": "tool_use", "id": id, "name": tool, "input": args}
        self.add_response(block, "tool_use", message_id)
        return id

    def add_tool_result(self, id, text="ok", error=False, **details):
        block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}
        return self.add_user_message([block], toolUseResult=details)

    def add_tool_call(self, tool, output="ok", error=False, /, **args):
        id = self.add_tool_use(tool, **args)
        self.add_tool_result(id, output, error)
        return id

    def write_files(self, directory, suffix=".jsonl"):
        session = self.common["sessionId"]
        for agent, child in self.children.items():
            write_jsonl(directory / session / "subagents" / f"agent-{agent}{suffix}", child.lines)
        return write_jsonl(directory / f"{session}{suffix}", self.lines)


class CodexRollout(TranscriptBuilder):
    def __init__(self, clock=None, **meta):
        super().__init__(clock)
        self.id, self.total = self.generate_id(), 0
        self.add_line("session_meta", id=self.id, cwd=CWD, **meta)

    def generate_id(self):
        return f"019c0000-{next(self.clock):04x}-7000-8000-000000000000"

    def create_subagent(self, nickname, fork=False, **spawn_fields) -> CodexRollout:
        spawn = {"parent_thread_id": self.id, "agent_nickname": nickname} | spawn_fields
        forked = {"forked_from_id": self.id} if fork else {}
        child = CodexRollout(self.clock, source={"subagent": {"thread_spawn": spawn}}, **forked)
        if fork:
            child.lines += [
                line | {"timestamp": child.lines[0]["timestamp"]} for line in self.lines
            ]
            child.total = self.total
        return child

    def add_line(self, wrapper, /, **payload):
        self.lines.append(
            {"timestamp": self.next_timestamp()[1], "type": wrapper, "payload": payload}
        )

    def add_item(self, type, **fields):
        self.add_line("response_item", type=type, **fields)

    def add_input_message(self, *texts, role="user"):
        self.add_item(
            "message", role=role, content=[{"type": "input_text", "text": t} for t in texts]
        )

    def add_prompt(self, text):
        turn = self.generate_id()
        self.add_line("event_msg", type="task_started", turn_id=turn)
        self.add_line("turn_context", turn_id=turn, model="gpt", cwd=CWD)
        self.add_input_message(text)
        self.add_line("event_msg", type="user_message", message=text)
        self.add_token_count(new_tokens=0)

    def add_token_count(self, new_tokens=100):
        self.total += new_tokens
        last = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 7}
        info = {"total_token_usage": {"input_tokens": self.total}, "last_token_usage": last}
        self.add_line("event_msg", type="token_count", info=info if self.total else None)

    def add_tool_use(self, tool, /, **args):
        id = f"call_{next(self.clock)}"
        self.add_item("function_call", name=tool, arguments=json.dumps(args), call_id=id)
        self.add_token_count()
        return id

    def add_tool_result(self, id, output):
        text = output if isinstance(output, str) else json.dumps(output)
        self.add_item("function_call_output", call_id=id, output=text)

    def add_tool_call(self, tool, output, /, **args):
        self.add_tool_result(id := self.add_tool_use(tool, **args), output)
        return id

    def add_answer(self, text):
        content = [{"type": "output_text", "text": text}]
        self.add_item("message", role="assistant", content=content, phase="final_answer")
        self.add_token_count()
        self.add_line("event_msg", type="task_complete")

    def write_files(self, directory):
        return write_jsonl(directory / f"rollout-2026-03-02T09-00-00-{self.id}.jsonl", self.lines)


def format_exit_output(status, output=""):
    return (
        f"Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code {status}\nOutput:\n{output}"
    )


def format_running_output(session, output=""):
    return f"Chunk ID: 1\nProcess running with session ID {session}\nOutput:\n{output}"


def build_claude_team() -> ClaudeTranscript:
    """A to-do given to a named sub-agent, a background job, a check, a commit and a rejection."""
    main = ClaudeTranscript()
    main.add_user_message("Fix the cart total")
    main.add_tool_call("TaskCreate", "Task #1 created successfully", subject="Round prices")
    main.add_tool_call("TaskUpdate", taskId="1", owner="ann", status="in_progress")
    spawn = main.add_tool_use("Agent", name="ann", description="Rounding", prompt="Round to cents")
    ann = main.create_subagent("a1", cwd=f"{CWD}/.claude/worktrees/agent-a1")
    ann.add_user_message("Round to cents")
    ann.add_tool_call("Edit", file_path=f"{CWD}/.claude/worktrees/agent-a1/cart.py")
    ann.add_tool_call("Bash", "=== 3 passed in 0.1s ===", command="pytest -q | tail -1")
    ann.add_tool_call("TaskUpdate", taskId="1", status="completed")
    ann.add_text_response("Rounded.")
    main.add_tool_result(spawn, "Rounded.", status="completed", agentId="a1")
    review = main.add_tool_use(
        "Agent", subagent_type="Explore", description="Review", prompt="Review it"
    )
    main.add_tool_result(review, "Async agent launched", status="async_launched", agentId="a2")
    reviewer = main.create_subagent("a2")
    reviewer.add_user_message("Review it")
    main.add_text_response("Waiting for the review.")
    reviewer.add_tool_call("Read", file_path=f"{CWD}/cart.py")
    reviewer.add_text_response("Looks right.")
    main.add_user_message(format_notification("a2", "completed", "<result>Looks right.</result>"))
    main.add_tool_call("SendMessage", to="ann", message="Thanks")
    main.add_tool_call(
        "Bash", "[main 1a2b3c4] Round prices", command='git commit -am "Round prices"'
    )
    main.add_text_response("Fixed.")
    main.add_user_message("Push it")
    rejection = "The user doesn't want to proceed with this tool use. ...the user said:\nnot yet"
    main.add_tool_call("Bash", rejection, True, command="git push")
    main.add_user_message([{"type": "text", "text": "[Request interrupted by user for tool use]"}])
    return main


def format_notification(task, status, rest=""):
    fields = f"<task-id>{task}</task-id>\n<status>{status}</status>\n{rest}"
    return f"<task-notification>\n{fields}\n</task-notification>"


def build_codex_team():
    """A plan, and a forked sub-agent that patches a file and is then asked for more."""
    main = CodexRollout()
    main.add_input_message(
        "<environment_context>\n<cwd>/home/ada/shop</cwd>\n</environment_context>"
    )
    main.add_prompt("Fix the cart total")
    main.add_tool_call(
        "update_plan", "Plan updated", plan=[{"step": "Round prices", "status": "in_progress"}]
    )
    spawn = main.add_tool_use(
        "spawn_agent", agent_type="worker", message="Round to cents", fork_context=True
    )
    child = main.create_subagent("Noether", fork=True)
    main.add_tool_result(spawn, {"agent_id": child.id, "nickname": "Noether"})
    wait = main.add_tool_use("wait_agent", targets=[child.id])
    child.add_prompt("Round to cents")
    patch = "*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch"
    child.add_tool_call(
        "apply_patch", {"output": "Success.", "metadata": {"exit_code": 0}}, input=patch
    )
    child.add_answer("Rounded.")
    main.add_tool_result(wait, {"status": {child.id: {"completed": "Rounded."}}})
    note = {"agent_path": child.id, "status": {"completed": "Rounded."}}
    main.add_input_message(f"<subagent_notification>\n{json.dumps(note)}\n</subagent_notification>")
    main.add_tool_call("send_input", {"submission_id": "1"}, target=child.id, message="Now test it")
    wait = main.add_tool_use("wait_agent", targets=[child.id])
    child.add_prompt("Now test it")
    child.add_tool_call("exec_command", format_running_output(7), cmd="cargo test")
    child.add_tool_call(
        "write_stdin", format_exit_output(0, "test result: ok. 4 passed; 0 failed"), session_id=7
    )
    child.add_answer("Tested.")
    main.add_tool_result(wait, {"status": {child.id: {"completed": "Tested."}}})
    main.add_tool_call(
        "update_plan", "Plan updated", plan=[{"step": "Round prices", "status": "completed"}]
    )
    main.add_answer("Fixed.")
    return main, child
