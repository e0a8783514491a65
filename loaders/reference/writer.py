"""Converts a run's graph to a `dig-tag.v3` document."""

from collections import defaultdict
from typing import Any

from dig_tag.errors import DigTagError
from dig_tag.loaders.reference.document import DefaultInputs
from dig_tag.model import evidence, ids, nodes, records, tasks, times
from dig_tag.model.graph import Graph
from dig_tag.model.records import Object
from dig_tag.model.replay import reconstruct_records
from dig_tag.model.values import decode_value


def build_reference_document(graph: Graph) -> Object:
    """Return the document for `graph`, without failed calls, which the format cannot represent."""
    return _ReferenceDocumentWriter(graph).build_document()


class _ReferenceDocumentWriter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        export_hints = graph.run.format in ("dig-tag.v3", "dig.v2") and decode_value(
            graph.run.metadata
        )
        export_hints = export_hints or {}
        self.exact_seconds: dict[str, float] = export_hints.get("seconds", {})
        self.inbox: dict[str, Object] = {agent: {} for agent in export_hints.get("inbox", ())}
        self.routed: dict[str, Object] = {agent: {} for agent in export_hints.get("routed", ())}
        self.arrival_times: dict[tuple[str, str], int | None] = {}
        self.available_events: dict[tuple[str, str | None], DefaultInputs] = defaultdict(
            DefaultInputs
        )
        self.tools = set(graph.run.tools or ())
        self.events: Object = {}
        self.activations: Object = {}
        self.versions: Object = {}
        self.actions: Object = {}

    def build_document(self) -> Object:
        graph, agents = self.graph, []
        self._write_inboxes()
        for record in reconstruct_records(graph):
            match record:
                case records.AddAgent():
                    agents.append(record.name)
                case records.Inject():
                    self._write_event(record.event, None)
                case records.InjectTask(version=records.Output(id=id)):
                    self._write_version(id)
                case records.Start():
                    self._write_activation(graph.get_node(nodes.Activation, record.id))
                case records.Call(error=None):
                    self._write_call(record)
        evidence_nodes = sorted(graph.list_nodes(nodes.Evidence), key=lambda node: node.seq)
        counters = list(zip(ids.PREFIXES.values(), graph.run.counters, strict=True))
        return {
            "schema": "dig-tag.v3",
            "agents": agents,
            "environment_tools": sorted(self.tools),
            "dig": {
                "created_at": self._to_seconds(graph.run.at),
                "events": self.events,
                "activations": self.activations,
                "inbox": self.inbox,
                "routed": self.routed,
                "counters": dict(counters[:2]),
            },
            "tag": {
                "versions": self.versions,
                "actions": self.actions,
                "evidence": {
                    node.id: evidence.describe_evidence(node)
                    | {"created_at": self._to_seconds(node.at)}
                    for node in evidence_nodes
                    if node.target in self.versions
                },
                "counters": dict(counters[2:]),
            },
        }

    def _to_seconds(self, time: int | None) -> float | None:
        return (
            None
            if time is None
            else self.exact_seconds.get(str(time), time / times.NANOSECONDS_PER_SECOND)
        )

    def _write_inboxes(self) -> None:
        first_deliveries = [
            (link.id, event.id, properties)
            for event in self.graph.list_nodes(nodes.Event)
            for link in event.links
            if link.type == "DELIVERED_TO"
            and (properties := link.properties)
            and properties["first"]
        ]
        first_deliveries.sort(
            key=lambda delivery: (
                delivery[2].get("at") or 0,
                delivery[2].get("seq") or 0,
                delivery[2]["position"],
            )
        )
        for agent, event, properties in first_deliveries:
            self.arrival_times[agent, event] = properties.get("at")
            self.inbox.setdefault(agent, {})[event] = self._to_seconds(properties.get("at"))
            if properties["how"] == "route":
                self.routed.setdefault(agent, {})[event] = properties["executor"]

    def _write_activation(self, activation: nodes.Activation) -> None:
        agent, inputs = activation.agent, activation.inputs
        if activation.cumulative:
            available_events = self.available_events[agent, activation.context]
            for link in activation.links:
                if link.type == "INPUT_TO":
                    available_events.add_event(link.id, self.arrival_times.get((agent, link.id)))
            inputs = list(available_events.get_sorted_events())
        metadata = decode_value(activation.metadata) or {}
        if activation.error_type is not None:
            error = {"type": activation.error_type, "message": activation.error or ""}
            metadata["dig"] = metadata.get("dig", {}) | {"error": error}
        self.activations[activation.id] = {
            "id": activation.id,
            "agent_id": agent,
            "inputs": inputs,
            "calls": [],
            "started_at": self._to_seconds(activation.at),
            "ended_at": self._to_seconds(activation.ended_at),
            "metadata": metadata,
        }

    def _write_call(self, call: records.Call) -> None:
        if call.effects or (call.kind in ("task", "send")) != (call.tool in records.BUILT_IN_TOOLS):
            raise DigTagError(
                f"dig-tag.v3 cannot hold this {self.graph.run.format} run, whose task actions and "
                "deliveries are not calls of their own; export it as native"
            )
        activation = self.graph.get_node(nodes.Activation, call.activation)
        calls: list[Any] = self.activations[activation.id]["calls"]
        index, returned = len(calls), call.returned or []
        calls.append(
            {
                "tool": call.tool,
                "args": call.args,
                "index": index,
                "returned": [event.id for event in returned],
                "at": self._to_seconds(call.at),
            }
        )
        for event in returned:
            self._write_event(event, {"activation_id": activation.id, "call_index": index})
            self.available_events[activation.agent, activation.context].add_event(
                event.id or "", event.at
            )
        if call.tool not in records.BUILT_IN_TOOLS:
            self.tools.add(call.tool)
        elif call.made and call.made.id and call.tool != "attach":
            outputs = [self._write_version(version.id) for version in call.made.versions]
            action = {"issuer": activation.id, "call_index": index, "outputs": outputs}
            self.actions[call.made.id] = {"id": call.made.id} | action

    def _write_event(self, event: records.Event, producer: Object | None) -> None:
        self.events[event.id or ""] = {
            "id": event.id,
            "payload": event.payload,
            "origin": event.origin,
            "producer": producer,
            "created_at": self._to_seconds(event.at),
            "metadata": event.metadata or {},
        }

    def _write_version(self, id: str | None) -> str:
        version = self.graph.get_node(nodes.TaskVersion, id)
        self.versions[version.id] = tasks.describe_version(version) | {
            "created_at": self._to_seconds(version.at)
        }
        return version.id
