"""Loads a conversation into an in-memory graph, and summarises it for assertions."""

import io
import json
from collections import Counter
from pathlib import Path

from dig_tag import loaders
from dig_tag.model import nodes, records, rules

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"


def read_fixture(name):
    return json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text())


def create_source(data):
    content = data if isinstance(data, bytes) else json.dumps(data).encode()
    return loaders.Source("chat.json", io.BytesIO(content))


def load_runs(data):
    source = create_source(data)
    return [LoadedConversation(trace) for trace in loaders.detect_loader(source).load(source)]


def load_run(data):
    [run] = load_runs(data)
    return run


class LoadedConversation:
    def __init__(self, trace):
        self.trace, self.header = trace, trace.records[0]
        self.graph = rules.build("run", trace.records)
        self.calls = self.get_records(records.Call)
        self.agents = {agent.name for agent in self.get_records(records.AddAgent)}
        self.starts = {start.id: start for start in self.get_records(records.Start)}
        self.flags = [
            f for c in self.calls for f in self.graph.get_node(nodes.Call, c.id).flags or ()
        ]
        assert not [flag for flag in self.flags if "had no effect" in flag]

    def get_records(self, record_type):
        return [record for record in self.trace.records if isinstance(record, record_type)]

    def get_agent(self, call):
        return self.starts[call.activation].agent

    def get_effects(self, tool):
        return [(c, effect.args) for c in self.calls for effect in c.effects if effect.tool == tool]

    @property
    def edges(self):
        return Counter(
            (self.get_agent(call), recipient, args["kind"])
            for call, args in self.get_effects("send")
            for recipient in args["to"]
        )

    @property
    def tools(self):
        """Each tool call as (agent, tool, whether it failed)."""
        calls = [call for call in self.calls if call.kind == "environment"]
        return [(self.get_agent(call), call.tool, call.error is not None) for call in calls]

    @property
    def answers(self):
        states = [effect.args.get("state", {}) for call in self.calls for effect in call.effects]
        return [state["answer"] for state in states if "answer" in state]

    def get_input_texts(self, agent):
        events = [event for call in self.calls for event in call.returned or ()]
        events += [inject.event for inject in self.get_records(records.Inject)]
        texts = {event.id: event.payload.get("text") for event in events}
        return [texts[e] for s in self.starts.values() if s.agent == agent for e in s.inputs]
