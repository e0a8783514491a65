"""Generated runs of several shapes, as native records."""

import json
import random

WORDS = [
    "the",
    "of",
    "and",
    "to",
    "draft",
    "claim",
    "source",
    "table",
    "test",
    "passed",
    "failed",
    "revise",
    "section",
    "figure",
    "query",
    "module",
    "patch",
    "review",
    "missing",
    "deadline",
    "estimate",
    "revenue",
    "citation",
    "summary",
    "compare",
    "verify",
]


def generate_text(rng, size):
    words = (
        rng.choice(WORDS) if rng.random() < 0.9 else rng.randbytes(3).hex()
        for _ in range(size // 5)
    )
    return " ".join(words)[:size]


class WorkloadBuilder:
    """Builds records without ids, and tracks the sequential ids that the rules will assign."""

    def __init__(self, run, agents, seed=0):
        self.rng, self.now = random.Random(seed), 1.76e9 + seed * 1000
        self.records = [{"record": "run", "schema": "dig-tag.records.v1", "id": run, "title": run}]
        self.records += ({"record": "agent", "name": agent} for agent in agents)
        self.event_count = self.version_count = self.activation_count = self.call_count = 0
        self.records.append({"record": "inject", "event": self._build_event(80), "to": agents[:1]})

    def start_activation(self, agent):
        self.activation_count += 1
        self._add_record(record="start", agent=agent)

    def end_activation(self):
        self._add_record(record="end", activation=f"h{self.activation_count}")

    def call_tool(self, size=400):
        name, path = (
            self.rng.choice(("search", "read", "write")),
            f"src/{self.rng.randrange(200)}.py",
        )
        accesses = {"read": {"reads": [path]}, "write": {"writes": [path]}}.get(name, {})
        self._add_call(
            name,
            {"request": generate_text(self.rng, size // 3)},
            returned=[self._build_event(size)],
            **accesses,
        )

    def call_model(self, size=400):
        usage = {"tokens_in": self.rng.randint(200, 3000), "tokens_out": self.rng.randint(20, 400)}
        self._add_call(
            "small-model", {}, kind="model", usage=usage, returned=[self._build_event(size)]
        )

    def send_last_event(self, *to):
        self._add_call("send", {"event": f"e{self.event_count}", "to": list(to)})

    def add_task_call(self, tool, output_count=1, **args):
        """Add a task call, and return the ids of the versions that it produces."""
        self._add_call(tool, args)
        self.event_count += 1
        self.version_count += output_count
        return [f"q{n + 1}" for n in range(self.version_count - output_count, self.version_count)]

    def write_records(self, path):
        with path.open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in self.records)
        return path

    def _build_event(self, size):
        self.event_count += 1
        return {"payload": {"text": generate_text(self.rng, size)}}

    def _add_call(self, tool, args, **fields):
        self.call_count += 1
        self._add_record(
            record="call", activation=f"h{self.activation_count}", tool=tool, args=args, **fields
        )

    def _add_record(self, **record):
        self.now += self.rng.random()
        self.records.append(record | {"at": round(self.now, 6)})


def build_task_fields(goal):
    return {"spec": {"goal": goal, "rule": None}, "state": "todo"}


def generate_team_run(run, call_count, workers=8, size=400, seed=0) -> WorkloadBuilder:
    """Generate rounds in which a lead splits a task, workers update it, and the lead joins it.

    The lineage forks and merges in every round. About 60% of calls are to tools and models, 25%
    are task calls and 15% are sends.
    """
    names = [f"worker-{n}" for n in range(workers)]
    builder = WorkloadBuilder(run, ["lead", *names], seed)
    builder.start_activation("lead")
    [report_version] = builder.add_task_call("open", **build_task_fields("Write the report"))
    while builder.call_count < call_count:
        assignees = builder.rng.sample(names, 3)
        parts = builder.add_task_call(
            "split",
            3,
            task=report_version,
            parts=[build_task_fields(generate_text(builder.rng, 40)) for _ in assignees],
        )
        builder.send_last_event(*assignees)
        builder.end_activation()
        updated_versions = []
        for worker, part in zip(assignees, parts, strict=True):
            builder.start_activation(worker)
            for _ in range(builder.rng.randint(2, 4)):
                builder.call_model(size)
                builder.call_tool(size)
            updated_versions += builder.add_task_call(
                "update", task=part, state=generate_text(builder.rng, 80)
            )
            builder.add_task_call(
                "attach",
                0,
                target=updated_versions[-1],
                payload={"passed": builder.rng.random() < 0.9},
            )
            builder.send_last_event("lead")
            builder.end_activation()
        builder.start_activation("lead")
        [report_version] = builder.add_task_call(
            "join", tasks=updated_versions, **build_task_fields("Write the report")
        )
    builder.end_activation()
    return builder


def generate_chain_run(run, call_count) -> WorkloadBuilder:
    """Generate one activation that updates one task repeatedly."""
    builder = WorkloadBuilder(run, ["solo"])
    builder.start_activation("solo")
    [version] = builder.add_task_call("open", **build_task_fields("Count"))
    while builder.call_count < call_count:
        [version] = builder.add_task_call("update", task=version, state=builder.call_count)
    builder.end_activation()
    return builder


def generate_fan_out_run(run, agents) -> WorkloadBuilder:
    """Generate a run in which a lead sends one event to `agents` workers, and each replies."""
    names = [f"worker-{n}" for n in range(agents)]
    builder = WorkloadBuilder(run, ["lead", *names])
    builder.start_activation("lead")
    parts = builder.add_task_call(
        "split",
        agents,
        task=builder.add_task_call("open", **build_task_fields("All"))[0],
        parts=[build_task_fields(name) for name in names],
    )
    builder.send_last_event(*names)
    builder.end_activation()
    updated_versions = []
    for name, part in zip(names, parts, strict=True):
        builder.start_activation(name)
        updated_versions += builder.add_task_call("update", task=part, state="done")
        builder.send_last_event("lead")
        builder.end_activation()
    builder.start_activation("lead")
    builder.add_task_call("join", tasks=updated_versions, **build_task_fields("All"))
    builder.end_activation()
    return builder
