"""A mock of OpenAI's API on loopback, so that each framework can use its real model client."""

import json
import threading
import uuid
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class ScriptedToolCall(NamedTuple):
    name: str
    arguments: str


# A script entry is a text, a list of tool calls, or a function from the request body to either.
type ScriptedReply = str | list[ScriptedToolCall]
type ScriptEntry = ScriptedReply | Callable[[str], ScriptedReply]


def make_tool_call(name: str, /, **arguments: Any) -> list[ScriptedToolCall]:
    """Return a reply with one tool call. Concatenate replies to request parallel calls."""
    return [ScriptedToolCall(name, json.dumps(arguments))]


class ScriptedApi(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _ScriptedApiHandler)
        self.scripts: list[list[ScriptEntry]] = []
        self.usage: list[tuple[int, int]] = []  # Input and output tokens of each request.
        self.tool_call_count = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def add_script(self, *entries: ScriptEntry) -> dict[str, Any]:
        """Return the client settings of a model that gives the replies in `entries`, in order."""
        self.scripts.append(list(entries))
        url = f"http://127.0.0.1:{self.server_port}/{len(self.scripts) - 1}"
        return {"base_url": url, "api_key": "none"}


class _ScriptedApiHandler(BaseHTTPRequestHandler):
    server: ScriptedApi

    def do_POST(self) -> None:
        _, script_index, endpoint = self.path.split("/", 2)
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        entry = self.server.scripts[int(script_index)].pop(0)
        reply = entry(request) if callable(entry) else entry
        usage = len(request) // 4, len(str(reply)) // 4 + 1
        self.server.usage.append(usage)
        self.server.tool_call_count += len(reply) if isinstance(reply, list) else 0
        build_body = _build_response if endpoint == "responses" else _build_chat_completion
        body = {"id": _generate_id("reply"), "model": json.loads(request)["model"]} | build_body(
            reply, *usage
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: Any) -> None:
        pass


def _generate_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _build_chat_completion(reply: ScriptedReply, tokens_in: int, tokens_out: int) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply}
    if isinstance(reply, list):
        calls = [
            {"id": _generate_id("call"), "type": "function", "function": tool_call._asdict()}
            for tool_call in reply
        ]
        message |= {"content": None, "tool_calls": calls}
    reason = "stop" if message["content"] else "tool_calls"
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": tokens_in,
            "completion_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
        },
    }


def _build_response(reply: ScriptedReply, tokens_in: int, tokens_out: int) -> dict[str, Any]:
    items: list[dict[str, Any]]
    if isinstance(reply, list):
        items = [
            {"type": "function_call", "call_id": _generate_id("call"), **tool_call._asdict()}
            for tool_call in reply
        ]
    else:
        text = {"type": "output_text", "text": reply, "annotations": []}
        items = [{"type": "message", "role": "assistant", "content": [text]}]
    return {
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [item | {"id": _generate_id("item"), "status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
