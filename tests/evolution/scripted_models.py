"""Models that follow a script, in process or over HTTP. They test control flow, not quality.

A script maps an action to its arguments, to a tuple of another action and its arguments, or to a
function of the first message (`prompt`) and the later ones (`results`) that returns either.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_ai import messages
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from dig_tag.evolution.llm import Llm


def assign_then_finish(prompt, results):
    if any("returned" in result for result in results):
        return "finish", {"answer": "Oslo"}
    return {"subtasks": [{"to": "researcher", "text": "Look."}], "recruit": ["verifier"]}


DEFAULT_SCRIPT = {
    "select_team": {"team": "pair"},
    "compose_team": {"members": ["researcher", "verifier"]},
    "judge_team": {"action": "leave"},
    "judge_rules": {"lessons": []},
    "judge_agent": {"action": "leave"},
    "hand_off": {"to": "chairman", "text": "It is Oslo."},
    "assign": assign_then_finish,
    "finish": {"answer": "Oslo"},
}


def choose_action(script, available_actions, received):
    name = next(name for name in DEFAULT_SCRIPT if name in available_actions)
    entry = (DEFAULT_SCRIPT | script)[name]
    reply = entry(received[0], received[1:]) if callable(entry) else entry
    return reply if isinstance(reply, tuple) else (name, reply)


def create_scripted_model(**script):
    """Each call costs one cent."""

    def generate_response(history, info):
        requests = [message for message in history if isinstance(message, messages.ModelRequest)]
        received = [json.loads(part.content) for request in requests for part in request.parts]
        actions = [tool.name for tool in info.function_tools]
        call = messages.ToolCallPart(*choose_action(script, actions, received))
        return messages.ModelResponse([call], usage=RequestUsage(input_tokens=9, output_tokens=1))

    return Llm(FunctionModel(generate_response, model_name="scripted"), price=(1000, 1000))


def list_available_actions(request):
    if "tools" in request:
        return [tool["function"]["name"] for tool in request["tools"]]
    step = request["response_format"]["json_schema"]["schema"]["properties"]["step"]
    return [option["properties"]["action"]["enum"][0] for option in step.get("anyOf", [step])]


def build_completion(request, script, override_text):
    texts = [m["content"] for m in request["messages"] if m["role"] in ("user", "tool")]
    received = [json.loads(line) for line in "\n".join(texts).split("\n")]
    name, arguments = choose_action(script, list_available_actions(request), received)
    if override_text:
        message = {"content": override_text}
    elif "tools" in request:
        function = {"name": name, "arguments": json.dumps(arguments)}
        message = {
            "tool_calls": [{"id": f"c{len(texts)}", "type": "function", "function": function}]
        }
    else:
        message = {"content": json.dumps({"step": {"action": name, "arguments": arguments}})}
    return {
        "id": "x",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [
            {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
        ],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10},
    }


@contextmanager
def serve_scripted_model(get_fault=lambda actions: None, **script):
    """Yield an OpenAI-compatible URL on loopback.

    `get_fault(actions)` returns None, an HTTP status, "hang", or the text of an invalid reply.
    """
    stopped = threading.Event()

    class CompletionHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            fault = get_fault(list_available_actions(request))
            if fault == "hang":
                stopped.wait()
            elif isinstance(fault, int):
                self.send_json(fault, {"error": {"message": "not now"}})
            else:
                self.send_json(200, build_completion(request, script, fault))

        def send_json(self, status, body):
            with suppress(OSError):
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), CompletionHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            stopped.set()
            server.shutdown()
