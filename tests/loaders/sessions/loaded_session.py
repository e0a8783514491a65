"""Loads a session without a database, and exposes its graph as plain values."""

import io

from dig_tag import loaders
from dig_tag.model import nodes, rules
from dig_tag.model.values import decode_value


def load_session(path):
    return LoadedSession(loaders.Source.from_path(path))


def load_session_bytes(data):
    return LoadedSession(loaders.Source("standard input", io.BytesIO(data)))


class LoadedSession:
    def __init__(self, source):
        self.source = source
        [self.trace] = loaders.detect_loader(source).load(source)
        self.header = self.trace.records[0]
        self.graph = rules.build("run", self.trace.records)
        self.run, self.calls = self.graph.run, self.graph.list_nodes(nodes.Call)
        self.tool_calls = [call for call in self.calls if call.source_id]
        self.agents = [agent.id for agent in self.graph.list_nodes(nodes.Agent)]
        assert not [
            flag for call in self.calls for flag in call.flags or () if "had no effect" in flag
        ]

    def get_agent(self, call):
        return self.graph.get_node(nodes.Activation, call.links[0].id).agent

    def get_task_states(self, kind):
        """Return the last state of each task of `kind`, by goal."""
        last = {version.task: version for version in self.graph.list_nodes(nodes.TaskVersion)}
        return {
            decode_value(version.goal): decode_value(version.state)
            for task, version in last.items()
            if self.graph.get_node(nodes.Task, task).kind == kind
        }

    def get_task_statuses(self, kind):
        return {goal: state["status"] for goal, state in self.get_task_states(kind).items()}

    def get_task_history(self, goal):
        """Return (operation, agent, status) for each version of the task with `goal`."""
        versions = self.graph.list_nodes(nodes.TaskVersion)
        task = next(version.task for version in versions if decode_value(version.goal) == goal)
        action_by_output = {
            id: node for node in self.graph.list_nodes(nodes.TaskAction) for id in node.outputs
        }
        return [
            (
                action_by_output[version.id].op,
                self.get_agent(
                    self.graph.get_node(nodes.Call, action_by_output[version.id].links[0].id)
                ),
                version.status,
            )
            for version in versions
            if version.task == task
        ]

    def get_sends(self):
        return [
            (self.get_agent(call), to, link.properties["kind"])
            for call in self.calls
            for link in call.links
            if link.type == "SENT"
            for to in link.properties["to"]
        ]

    def get_unread_messages(self):
        pending = {agent: self.graph.list_pending_events(agent) for agent in self.agents}
        texts = {
            node: [self.get_event_payload(node)["text"] for node in events]
            for node, events in pending.items()
        }
        return {agent: messages for agent, messages in texts.items() if messages}

    def get_event_payload(self, event):
        return decode_value(self.graph.get_node(nodes.Event, event).payload)

    def get_injected_payloads(self, origin):
        return [
            decode_value(node.payload)
            for node in self.graph.list_nodes(nodes.Event)
            if node.origin == origin
        ]

    def get_resources(self, link_type):
        return [link.id for call in self.calls for link in call.links if link.type == link_type]

    def get_verdicts(self):
        return [(node.source, node.verdict) for node in self.graph.list_nodes(nodes.Evidence)]

    def get_evidence_payloads(self):
        return [decode_value(node.payload) for node in self.graph.list_nodes(nodes.Evidence)]

    def get_agents_by_status(self, status):
        return [
            node.agent for node in self.graph.list_nodes(nodes.Activation) if node.status == status
        ]
