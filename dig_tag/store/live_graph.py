"""A Graph over a stored run, which loads nodes on demand and tracks changes to them."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import astuple

from dig_tag.model.graph import Graph
from dig_tag.model.nodes import (
    LABELS,
    Activation,
    Call,
    Event,
    Evidence,
    Link,
    Node,
    Run,
    TaskAction,
    TaskVersion,
)
from dig_tag.store.changes import GraphChanges, build_node_reference, get_key_prefix
from dig_tag.store.database import Row

type NodeRef = tuple[str, str]  # A label and an id.
type StatementRunner = Callable[..., list[Row]]  # Takes a statement's path and parameters.
_PREFETCH_LABELS = ("Activation", "Agent", "Task", "TaskVersion")
_MAX_PREFETCH_COUNT = 12


class LiveGraph(Graph):
    """Valid for one revision of its run, and for the revisions that its own changes create.

    The base class is the cache. It is complete for each node that this instance created.
    """

    def __init__(self, run: Run, run_statement: StatementRunner, ingested: bool) -> None:
        super().__init__(run)
        self.run_statement = run_statement
        self.size_kilobytes = 0  # An estimate of the cache's size.
        self._ingested = ingested
        self._key_prefix = get_key_prefix(run.id)
        self._created_refs: set[NodeRef] = set()
        self._loaded_queries: set[tuple[str, ...]] = set()
        self.recent_refs: list[NodeRef] = []  # The nodes that the next operation is likely to use.
        self._issuers: dict[str, tuple[str, int]] = {}
        self._reset_changes()

    def _reset_changes(self) -> None:
        self._added: dict[NodeRef, Node] = {}
        self._snapshots: dict[NodeRef, tuple[Any, ...]] = {
            ("Run", self.run.id): _take_snapshot(self.run)
        }
        self._added_pending: dict[NodeRef, None] = {}
        self._removed_pending: set[NodeRef] = set()
        self._delivery_counts.clear()

    def take_changes(self) -> Row | None:
        """Return and reset the changes, as the `$lists` of `cypher/live/commit.cypher`."""
        run, changes, stored = (
            self.run.id,
            GraphChanges(),
            [self.nodes[ref] for ref in self._snapshots],
        )
        changed = bool(self._added)
        for node in self._added.values():
            changes.create_node(run, node)
        for node, snapshot in zip(stored, self._snapshots.values(), strict=True):
            values = zip(node.__struct_fields__, astuple(node), snapshot, strict=True)
            differing = (name for name, new, old in values if new is not old and new != old)
            if fields := [name for name in differing if name != "links"]:
                changes.update_node(run, node, fields)
                changed = True
        for agent, event in self._added_pending:
            self.nodes["Agent", agent].links.append(Link("PENDING_FOR", "Event", event))
        for node in (*self._added.values(), *stored):
            if node.links:
                changes.add_links(run, node, node.links)
                node.links = []
        key_prefix = self._key_prefix
        released = [
            (key_prefix + agent, key_prefix + event) for agent, event in self._removed_pending
        ]
        traffic = [
            (key_prefix + sender, key_prefix + to, counts["deliveries"], counts["delegations"])
            for sender, sent in self._delivery_counts.items()
            for to, counts in sent.items()
        ]
        used = (ref for ref in (*self._snapshots, *self._added) if ref[0] in _PREFETCH_LABELS)
        self.recent_refs = list(islice(used, _MAX_PREFETCH_COUNT))
        self._reset_changes()
        return (
            changes.to_parameter_lists() | {"released": released, "traffic": traffic}
            if changed
            else None
        )

    def prefetch_nodes(self, refs: list[NodeRef]) -> None:
        """Read nodes in one round trip."""
        known = [build_node_reference(self.run.id, *ref) for ref in refs]
        for row in self.run_statement("live/nodes", lists={"known": known}) if known else ():
            [label] = LABELS.keys() & row["labels"]
            self._cache_node(LABELS[label], row["properties"])

    def find_node[N: Node](self, kind: type[N], id: str) -> N | None:
        ref = kind.__name__, id
        # Only an ingested run has explicit call ids, so elsewhere a generated one is unused.
        if ref not in self.nodes and (kind is not Call or self._ingested):
            self.prefetch_nodes([ref])
        node = super().find_node(kind, id)
        return None if node is None else self._track_node(node)

    def add_node(self, node: Node) -> None:
        ref = type(node).__name__, node.id
        self._added[ref] = node
        self._created_refs.add(ref)
        self._insert_node(node)

    def list_agent_ids(self) -> list[str]:
        return [
            row["properties"]["id"] for row in self.run_statement("live/agents", run=self.run.id)
        ]

    def get_first_delivery(self, agent: str, event: str) -> Row | None:
        self._load_event_once(agent, event)
        return super().get_first_delivery(agent, event)

    def list_inbox(self, agent: str, skip: int = 0) -> list[str]:
        return self._load_events("live/inbox", agent, agent, skip=skip)

    def list_inputs(self, activation: Activation) -> list[str]:
        if ("Activation", activation.id) in self._added:
            return super().list_inputs(activation)
        return self._load_events("live/inputs", activation.id, activation.agent)

    def list_pending_events(self, agent: str) -> list[str]:
        if self._register_query("pending", "Agent", agent):
            stored = self._load_events("live/pending", agent, agent)
            unread = (event for event in stored if (agent, event) not in self._removed_pending)
            self._pending[agent] = dict.fromkeys(unread) | self._pending[agent]
        return super().list_pending_events(agent)

    def mark_pending(self, agent: str, event: str) -> None:
        super().mark_pending(agent, event)
        self._added_pending[agent, event] = None
        self.size_kilobytes += 1

    def clear_pending(self, agent: str, events: Iterable[str]) -> None:
        for event in events:
            super().clear_pending(agent, [event])
            if self._added_pending.pop((agent, event), True):
                self._removed_pending.add((agent, event))

    def list_consuming_activations(self, agent: str, event: str) -> list[Activation]:
        self._load_event_once(agent, event)
        return super().list_consuming_activations(agent, event)

    def add_input(self, event: str, activation: Activation) -> None:
        self._load_event_once(activation.agent, event)
        super().add_input(event, activation)

    def find_producer(self, event: str) -> Activation | None:
        if self._register_query("producer", "Event", event):
            self._load_event_once("", event)
        return super().find_producer(event)

    def find_duplicate_evidence(self, target: str | None, fingerprint: int) -> Evidence | None:
        about = ("Run", self.run.id) if target is None else ("TaskVersion", target)
        if fingerprint not in self._evidence and about not in self._created_refs:
            lists = {"known": [build_node_reference(self.run.id, *about)]}
            for row in self.run_statement(
                "live/same_evidence", lists=lists, fingerprint=fingerprint
            ):
                self._evidence[fingerprint] = self._cache_node(Evidence, row["properties"])
        return super().find_duplicate_evidence(target, fingerprint)

    def list_awaiting_actions(self, task: str) -> list[TaskAction]:
        if self._register_query("awaiting", "Task", task):
            rows = self.run_statement("live/awaiting", key=self._key_prefix + task)
            stored = [self._cache_node(TaskAction, row["properties"]) for row in rows]
            self._awaiting_actions[task] = list(
                {a.id: a for a in stored + self._awaiting_actions[task]}.values()
            )
        return [self._track_node(action) for action in super().list_awaiting_actions(task)]

    def list_newest_versions(self) -> list[TaskVersion]:
        # `self.nodes` is in load order, and a return policy may have loaded older actions since.
        action = next(node for node in reversed(self._added.values()) if type(node) is TaskAction)
        return [self.get_node(TaskVersion, id) for id in action.outputs]

    def list_task_nodes(self, history: bool) -> list[Node]:
        by_ref = dict(self._added)
        for row in self.run_statement("live/board", run=self.run.id, history=history):
            node = self._cache_node(LABELS[row["label"]], row["properties"])
            by_ref[row["label"], node.id] = node
            if row["issuer"]:
                self._issuers[node.id] = tuple(row["issuer"])
        return list(by_ref.values())

    def get_action_issuer(self, action: TaskAction) -> tuple[str, int]:
        return self._issuers[action.id]

    def _register_query(self, query_name: str, label: str, id: str) -> bool:
        """Mark `query_name` as loaded for a node, and return whether it must be run in Neo4j."""
        if (label, id) in self._created_refs or (query_name, id) in self._loaded_queries:
            return False
        self._loaded_queries.add((query_name, id))
        return True

    def _load_event_once(self, agent: str, event: str) -> None:
        if ("Event", event) not in self._created_refs and (
            "event",
            agent,
            event,
        ) not in self._loaded_queries:
            self._load_events("live/event_by_key", event, agent)

    def _load_events(self, path: str, id: str, agent: str, **parameters: Any) -> list[str]:
        """Cache the rows of a statement that ends in `live/event`, and return the event ids."""
        events = []
        for row in self.run_statement(path, key=self._key_prefix + id, agent=agent, **parameters):
            events.append(event := self._cache_node(Event, row["event"]).id)
            if ("Event", event) in self._created_refs or (
                "event",
                agent,
                event,
            ) in self._loaded_queries:
                continue
            self._loaded_queries |= {("event", agent, event), ("producer", event)}
            if row["producer"]:
                self._producers[event] = self._cache_node(Activation, row["producer"])
            if row["arrival"]:
                self._inboxes[agent][event] = row["arrival"]
            activations = [
                self._cache_node(Activation, properties) for properties in row["presentations"]
            ]
            self._presentations[agent, event] = activations
        return events

    def _cache_node[N: Node](self, kind: type[N], properties: Row) -> N:
        """Return the cached node, which is never older than `properties`, adding it if absent."""
        node = super().find_node(kind, properties["id"])
        if node is None:
            self._insert_node(node := msgspec.convert(properties, kind))
        return self._track_node(node)

    def _insert_node(self, node: Node) -> None:
        super().add_node(node)
        self.size_kilobytes += 1 + sum(len(v) for v in astuple(node) if type(v) is str) // 1024

    def _track_node[N: Node](self, node: N) -> N:
        """Snapshot `node` on first access, because the caller may mutate it."""
        ref = type(node).__name__, node.id
        if ref not in self._snapshots and ref not in self._added:
            self._snapshots[ref] = _take_snapshot(node)
        return node


def _take_snapshot(node: Node) -> tuple[Any, ...]:
    return tuple([list(value) if type(value) is list else value for value in astuple(node)])
