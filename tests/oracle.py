"""A naive DIG-TAG implementation that shares no code with the model, and a record generator.

`apply_record` takes a native record as a dict and returns whether the rules accept it.
"""

import json
from collections import Counter
from itertools import count

HEADER = {"record": "run", "schema": "dig-tag.records.v1"}
AGENTS = ("ana", "bo", "研究员", "o'neil")
VALUES = (
    None,
    "todo",
    "12",
    "",
    1,
    1.0,
    True,
    2**70,
    {"": [1, None, "a\0b"]},
    "\ud800",
    [],
    "null",
)
TASK_TOOLS = ("open", "edit", "update", "split", "join", "close", "attach", "observe")


class OracleRejection(Exception):
    pass


def require_condition(condition):
    if not condition:
        raise OracleRejection


class Oracle:
    def __init__(self):
        self.inbox, self.events, self.activations, self.versions = {}, {}, {}, {}
        self.actions, self.evidence, self.named_closed = [], {}, set()
        self.sends, self.calls = Counter(), 0

    def apply_record(self, record):
        try:
            getattr(self, "_apply_" + record["record"])(record)
        except OracleRejection:
            return False
        return True

    @property
    def identities(self):
        return list(dict.fromkeys(version["identity"] for version in self.versions.values()))

    @property
    def frontier(self):
        consumed = {id for action in self.actions for id in action["inputs"]}
        return [id for id in self.versions if id not in consumed]

    def list_available_events(self, activation):
        return self.activations[activation]["inputs"] + self.activations[activation]["returned"]

    def compute_closed_tasks(self):
        closed = set(self.named_closed)
        while True:
            before = len(closed)
            for action in self.actions:
                outputs = {self.versions[id]["identity"] for id in action["outputs"]}
                if action["tool"] in ("split", "join") and outputs <= closed:
                    closed |= {self.versions[id]["identity"] for id in action["inputs"]}
            if len(closed) == before:
                return closed

    def compute_ancestry(self, event):
        return find_reachable(event, lambda id: self.events[id]["available"])

    def compute_dependents(self, event):
        return sorted(id for id in self.events if event in self.compute_ancestry(id))

    def compute_lineage(self, version):
        return find_reachable(version, lambda id: self.versions[id]["inputs"])

    def list_pending_events(self, agent):
        seen_events = {
            e for a in self.activations.values() if a["agent"] == agent for e in a["inputs"]
        }
        return [event for event in self.inbox[agent] if event not in seen_events]

    def compute_answers(self):
        closed, flow = self.compute_closed_tasks(), Counter()
        lineages = {id: self.compute_lineage(id) for id in self.versions}
        for activation in self.activations.values():
            for event in activation["inputs"]:
                if producer := self.events[event]["agent"]:
                    flow[producer, activation["agent"]] += 1
        sizes = (self.inbox, self.activations, self.events, self.versions, self.actions)
        names = ("agents", "activations", "events", "versions", "actions")
        return {
            "counts": dict(
                zip(names, map(len, sizes), strict=True),
                calls=self.calls,
                evidence=len(self.evidence),
            ),
            "frontier": sorted(self.frontier),
            "open_frontier": sorted(
                id for id in self.frontier if self.versions[id]["identity"] not in closed
            ),
            "open_identities": sorted(set(self.identities) - closed),
            "closed_identities": sorted(closed),
            "versions": {
                id: {key: version[key] for key in ("identity", "tool", "activation", "agent")}
                | {
                    "lineage": lineages[id],
                    "descendants": sorted(other for other in lineages if id in lineages[other]),
                    "evidence": sorted(e for key, e in self.evidence.items() if key[2] == id),
                }
                for id, version in self.versions.items()
            },
            "ancestry": {id: self.compute_ancestry(id) for id in self.events},
            "interaction_edges": sorted([*pair, n] for pair, n in self.sends.items()),
            "flow_edges": sorted([*pair, n] for pair, n in flow.items()),
        }

    def _apply_agent(self, record):
        require_condition(record["name"])
        self.inbox.setdefault(record["name"], [])

    def _apply_inject(self, record):
        require_condition(all(agent in self.inbox for agent in record["to"]))
        self._deliver_event(self._add_event(None, []), record["to"])

    def _apply_route(self, record):
        require_condition(
            record["event"] in self.events and all(a in self.inbox for a in record["to"])
        )
        self._deliver_event(record["event"], record["to"])

    def _apply_task(self, record):
        self._add_version(None, record["spec"], record.get("state"), [], None, None)

    def _apply_start(self, record):
        agent = record["agent"]
        require_condition(agent in self.inbox)
        earlier = [a for a in self.activations.values() if a["agent"] == agent]
        require_condition(not any(a["open"] for a in earlier))
        own = [event for a in earlier for event in a["returned"]]
        inputs = record.get("inputs")
        if inputs is None:
            inputs = self.inbox[agent] + own
        require_condition(all(event in self.events for event in inputs))
        for event in inputs:
            if event not in own:
                self._deliver_event(event, [agent])
        activation = {"agent": agent, "inputs": list(dict.fromkeys(inputs)), "returned": []}
        self.activations[generate_id("h", self.activations)] = activation | {"open": True}

    def _apply_end(self, record):
        require_condition(self.activations.get(record["activation"], {}).get("open"))
        self.activations[record["activation"]]["open"] = False

    def _apply_call(self, record):
        id, tool, args = record["activation"], record["tool"], record.get("args", {})
        require_condition(self.activations.get(id, {}).get("open") and tool)
        activation, available = self.activations[id], self.list_available_events(id)
        returns = len(record.get("returned", ()))
        if "error" in record:
            pass
        elif tool == "send":
            require_condition(args["event"] in available and args["to"])
            require_condition(all(agent in self.inbox for agent in args["to"]))
            self._deliver_event(args["event"], args["to"])
            self.sends.update((activation["agent"], agent) for agent in args["to"])
        elif tool in TASK_TOOLS:
            self._apply_task_call(id, tool, args)
            returns = 1
        self.calls += 1
        activation["returned"] += [
            self._add_event(activation["agent"], available) for _ in range(returns)
        ]

    def _apply_task_call(self, issuer, tool, args):
        if tool == "attach":
            require_condition(
                args["target"] in self.versions and isinstance(args.get("source", ""), str)
            )
            payload = json.dumps(args.get("payload"), sort_keys=True)
            key = (args.get("source", issuer), payload, args["target"])
            self.evidence.setdefault(key, f"phi{len(self.evidence) + 1}")
        elif tool == "close":
            require_condition(args["identity"] in self.identities)
            self.named_closed.add(args["identity"])
            self.actions.append({"tool": tool, "inputs": [], "outputs": []})
        elif tool != "observe":
            inputs = args.get("tasks", [args["task"]] if "task" in args else [])
            require_condition(all(id in self.versions for id in inputs))
            parts = self._get_output_parts(tool, args, inputs)
            named = [part["identity"] for part in parts if part.get("identity") is not None]
            live = {self.versions[id]["identity"] for id in inputs if id in self.frontier}
            require_condition(
                len(set(named)) == len(named) and all(isinstance(p["spec"], dict) for p in parts)
            )
            require_condition(
                all(name and (name in live or name not in self.identities) for name in named)
            )
            outputs = [
                self._add_version(
                    p.get("identity"), p["spec"], p.get("state"), inputs, tool, issuer, named
                )
                for p in parts
            ]
            self.actions.append({"tool": tool, "inputs": inputs, "outputs": outputs})

    def _get_output_parts(self, tool, args, inputs):
        if tool in ("edit", "update"):
            old, changed = self.versions[inputs[0]], "spec" if tool == "edit" else "state"
            require_condition(changed in args)
            identity = old["identity"] if inputs[0] in self.frontier else None
            return [old | {"identity": identity, changed: args[changed]}]
        if tool == "split":
            require_condition(len(args["parts"]) >= 2)
            return args["parts"]
        if tool == "join":
            require_condition(
                len({self.versions[id]["identity"] for id in inputs}) == len(inputs) >= 2
            )
        return [args]

    def _add_version(self, identity, spec, state, inputs, tool, issuer, reserved=()):
        id, agent = generate_id("q", self.versions), issuer and self.activations[issuer]["agent"]
        self.versions[id] = {
            "identity": identity or generate_id("k", [*self.identities, *reserved]),
            "spec": spec,
            "state": state,
            "inputs": inputs,
            "tool": tool,
            "activation": issuer,
            "agent": agent,
        }
        return id

    def _add_event(self, agent, available):
        id = generate_id("e", self.events)
        self.events[id] = {"agent": agent, "available": available}
        return id

    def _deliver_event(self, event, agents):
        for agent in agents:
            if event not in self.inbox[agent]:
                self.inbox[agent].append(event)


def generate_id(prefix, taken):
    return next(id for n in count(1) if (id := f"{prefix}{n}") not in taken)


def find_reachable(start, parents):
    seen, stack = set(), [start]
    while stack:
        new = set(parents(stack.pop())) - seen
        seen |= new
        stack += new
    return sorted(seen)


def generate_random_record(rng, oracle):
    """Usually valid, and otherwise wrong in one of the ways that the rules reject."""

    def choose_option(options, invalid="missing"):
        options = list(options)
        return rng.choice(options) if options and rng.random() < 0.96 else invalid

    def choose_options(options, max_count):
        return [choose_option(options) for _ in range(rng.randint(0, max_count))]

    def choose_version():
        return choose_option(oracle.frontier if rng.random() < 0.7 else oracle.versions)

    def generate_part(inputs=()):
        own = [oracle.versions[id]["identity"] for id in inputs if id in oracle.versions]
        identity = choose_option([None, None, f"k{rng.randint(1, 30)}", *own, *own], "")
        spec = choose_option([{"goal": rng.choice(VALUES), "rule": rng.choice(VALUES)}])
        return {"identity": identity, "spec": spec, "state": rng.choice(VALUES)}

    def generate_event():
        return {"payload": {"value": rng.choice(VALUES)}}

    running = [id for id, activation in oracle.activations.items() if activation["open"]]
    kind = rng.choices(
        ("agent", "inject", "route", "task", "start", "end", "call"),
        (20 if len(oracle.inbox) < 2 else 1, 1, 1, 0.5, 4, 3 * bool(running), 16 * bool(running)),
    )[0]
    record, activation = {"record": kind}, choose_option(running, choose_option(oracle.activations))
    if kind == "agent":
        return record | {"name": rng.choice(AGENTS)}
    if kind == "inject":
        return record | {"event": generate_event(), "to": choose_options(oracle.inbox, 2)}
    if kind == "route":
        return record | {
            "event": choose_option(oracle.events),
            "to": choose_options(oracle.inbox, 2),
        }
    if kind == "task":
        return record | {"spec": {"goal": "given"}, "state": rng.choice(VALUES)}
    if kind == "start":
        explicit = {"inputs": choose_options(oracle.events, 3)} if rng.random() < 0.3 else {}
        return record | {"agent": choose_option(oracle.inbox)} | explicit
    if kind == "end":
        return record | {"activation": activation}

    tool, task, tasks = rng.choice([*TASK_TOOLS, "send", "send", "search"]), choose_version(), []
    if tool == "join":
        tasks = [choose_version() for _ in range(choose_option([2, 2, 3], 1))]
    seen_events = (
        oracle.list_available_events(activation) if activation in oracle.activations else []
    )
    args = {
        "open": {"spec": generate_part()["spec"], "state": rng.choice(VALUES)},
        "edit": {"task": task, "spec": generate_part()["spec"]},
        "update": choose_option([{"task": task, "state": rng.choice(VALUES)}], {"task": task}),
        "split": {
            "task": task,
            "parts": [generate_part([task]) for _ in range(choose_option([2, 2, 3], 1))],
        },
        "join": generate_part(tasks) | {"tasks": tasks},
        "close": {"identity": choose_option(oracle.identities)},
        "attach": {"target": task, "payload": rng.choice(VALUES[3:7])}
        | choose_option([{}, {"source": "ci"}], {"source": 7}),
        "send": {
            "event": choose_option(seen_events if rng.random() < 0.8 else oracle.events),
            "to": choose_options(oracle.inbox, 3),
        },
    }.get(tool, {})
    record |= {"activation": activation, "tool": tool, "args": args}
    if tool == "search":
        record["returned"] = [generate_event() for _ in range(rng.randint(0, 2))]
    if rng.random() < 0.04:
        record["error"] = {"type": "Timeout", "message": "no answer"}
    return record


def generate_random_run(rng, length):
    """An oracle, and the records that it accepted, header first."""
    oracle, records = Oracle(), [HEADER]
    while len(records) <= length:
        if oracle.apply_record(record := generate_random_record(rng, oracle)):
            records.append(record)
    return oracle, records


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
