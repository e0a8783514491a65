"""A builder for small native runs with explicit ids, for tests and benchmarks."""

import json

from dig_tag.model.records import SCHEMA


class ScenarioBuilder:
    """Methods return the ids that they create. Calls belong to the current activation."""

    def __init__(self, run, *agents, prompt="Do the work", **header):
        self.run, self.open_activations, self.activation_id, self._id_count = run, {}, None, 0
        self.records = [{"record": "run", "schema": SCHEMA, "id": run, **header}]
        self.records += ({"record": "agent", "name": agent} for agent in agents)
        self.inject_prompt(prompt, agents[0])

    def inject_prompt(self, text, *to):
        event = {"id": self._next_id("e"), "payload": {"text": text}, "origin": "user"}
        self.records.append({"record": "inject", "event": event, "to": list(to)})
        return event["id"]

    def start_activation(self, agent, **start):
        """Start an activation of `agent`, which consumes its pending events."""
        self.end_activation(agent)
        self.activation_id = self.open_activations[agent] = self._next_id("h")
        self.records.append({"record": "start", "id": self.activation_id, "agent": agent, **start})
        return self.activation_id

    def resume_activation(self, agent):
        self.activation_id = self.open_activations[agent]

    def end_activation(self, agent, **fields):
        if activation := self.open_activations.pop(agent, None):
            self.records.append({"record": "end", "activation": activation, **fields})

    def add_call(self, tool, args=None, **fields):
        call = {
            "record": "call",
            "activation": self.activation_id,
            "id": self._next_id("c"),
            "tool": tool,
        }
        self.records.append(call | {"args": args or {}} | fields)
        return call["id"]

    def call_tool(self, tool, result="ok", args=None, **fields):
        event = {"id": self._next_id("e"), "payload": {"text": result}}
        self.add_call(tool, args, returned=[event], **fields)
        return event["id"]

    def call_model(self, text, *to, kind="message", **fields):
        event = self.call_tool("model", text, kind="model", **fields)
        if to:
            self.send_event(event, *to, kind=kind)
        return event

    def send_event(self, event, *to, kind="message"):
        return self.add_call("send", {"event": event, "to": list(to), "kind": kind})

    def read_file(self, path, content="ok"):
        return self.call_tool("read", content, {"path": path}, reads=[path])

    def write_file(self, path, content=""):
        return self.add_call("write", {"path": path, "content": content}, writes=[path])

    def open_task(self, goal, state=None, kind=None):
        return self._add_task_action("open", {"spec": {"goal": goal}, "state": state}, kind=kind)[0]

    def update_task(self, version, state):
        return self._add_task_action("update", {"task": version, "state": state})[0]

    def split_task(self, version, *goals):
        parts = [{"spec": {"goal": goal}} for goal in goals]
        return self._add_task_action("split", {"task": version, "parts": parts}, len(parts))

    def join_tasks(self, versions, state=None):
        args = {"tasks": list(versions), "spec": {"goal": "Whole"}, "state": state}
        return self._add_task_action("join", args)[0]

    def close_task(self, first_version):
        return self.add_call("close", {"identity": f"task-{first_version}"})

    def attach_verdict(self, version, verdict, payload=None, source="review"):
        args = {"target": version, "source": source, "verdict": verdict, "payload": payload}
        self.add_call("attach", args, made={"id": (id := self._next_id("phi"))})
        return id

    def run_tests(self, version, verdict, output=""):
        """Add a test command in the form that the coding-session loaders produce."""
        id = self._next_id("phi")
        payload = {"check": "test", "command": "pytest", "summary": output, "source_id": id}
        args = {"target": version, "source": "pytest", "verdict": verdict, "payload": payload}
        attach = {"tool": "attach", "args": args, "made": {"id": id}, "inferred": True}
        self.call_tool("shell", output, {"command": "pytest"}, effects=[attach])
        return id

    def save_records(self, directory, finished=True):
        for agent in list(self.open_activations) if finished else ():
            self.end_activation(agent)
        path = directory / f"{self.run}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path

    def _add_task_action(self, op, args, count=1, kind=None):
        """Add the task call `op`. A new task's id is `task-` and the id of its first version."""
        ids = [self._next_id("q") for _ in range(count)]
        outputs = [
            {"id": id} if op == "update" else {"id": id, "identity": f"task-{id}", "kind": kind}
            for id in ids
        ]
        self.add_call(op, args, made={"versions": outputs})
        return ids

    def _next_id(self, prefix):
        self._id_count += 1
        return f"{prefix}-{self._id_count}"
