"""One run's graph in memory, and the look-ups that the rules need.

The rules reach state only through these methods, so a live writer can implement them on Neo4j.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

from dig_tag.errors import Rejected
from dig_tag.model.nodes import (
    Activation,
    Agent,
    Call,
    Event,
    Evidence,
    Link,
    Node,
    Run,
    Task,
    TaskAction,
    TaskVersion,
)


class Graph:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.nodes: dict[tuple[str, str], Node] = {("Run", run.id): run}
        self._inboxes: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        self._pending: dict[str, dict[str, None]] = defaultdict(dict)
        self._presentations: dict[tuple[str, str], list[Activation]] = defaultdict(list)
        self._producers: dict[str, Activation] = {}
        self._evidence: dict[int, Evidence] = {}
        self._awaiting_actions: dict[str, list[TaskAction]] = defaultdict(list)
        self._delivery_counts: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
        self._open_task_nodes: list[Node] = []
        self._scanned_node_count = 0

    def find_node[N: Node](self, kind: type[N], id: str) -> N | None:
        return self.nodes.get((kind.__name__, id))  # type: ignore[return-value]

    def get_node[N: Node](self, kind: type[N], id: object) -> N:
        """Return the node of type `kind` with `id`, or raise `Rejected`."""
        node = self.find_node(kind, id) if isinstance(id, str) else None
        if node is None:
            raise Rejected(f"there is no {kind.__name__} {id!r} in this run")
        return node

    def list_nodes[N: Node](self, kind: type[N]) -> list[N]:
        return [node for node in self.nodes.values() if type(node) is kind]

    def add_node(self, node: Node) -> None:
        self.nodes[type(node).__name__, node.id] = node

    def get_owned_links(self, node: Node) -> list[Link]:
        """Every relationship that the node owns."""
        if type(node) is not Agent:
            return node.links
        return [
            *node.links,
            *(Link("PENDING_FOR", "Event", event) for event in self._pending[node.id]),
            *(Link("SENT_TO", "Agent", to, n) for to, n in self._delivery_counts[node.id].items()),
        ]

    def list_agent_ids(self) -> list[str]:
        return [agent.id for agent in self.list_nodes(Agent)]

    def is_in_inbox(self, agent: str, event: str) -> bool:
        return self.get_first_delivery(agent, event) is not None

    def get_first_delivery(self, agent: str, event: str) -> dict[str, Any] | None:
        """The properties of the event's first delivery to the agent."""
        return self._inboxes[agent].get(event)

    def list_inbox(self, agent: str, skip: int = 0) -> list[str]:
        """The events that reached the agent, in order of arrival, after the first `skip`."""
        inbox = self._inboxes[agent]
        return list(islice(reversed(inbox), max(len(inbox) - skip, 0)))[::-1]

    def add_delivery(self, event: Event, agent: str, properties: dict[str, Any]) -> None:
        self._inboxes[agent].setdefault(event.id, properties)
        event.links.append(Link("DELIVERED_TO", "Agent", agent, properties))

    def count_delivery(self, sender: str, recipient: str, delegates: bool) -> None:
        counts = self._delivery_counts[sender].setdefault(
            recipient, {"deliveries": 0, "delegations": 0}
        )
        counts["deliveries"] += 1
        counts["delegations"] += delegates

    def list_pending_events(self, agent: str) -> list[str]:
        """Events in the agent's inbox that were never its input, in order of arrival."""
        return list(self._pending[agent])

    def mark_pending(self, agent: str, event: str) -> None:
        self._pending[agent][event] = None

    def clear_pending(self, agent: str, events: Iterable[str]) -> None:
        for event in events:
            self._pending[agent].pop(event, None)

    def list_consuming_activations(self, agent: str, event: str) -> list[Activation]:
        """The agent's activations that have the event as a new or explicit input."""
        return self._presentations.get((agent, event), [])

    def add_input(self, event: str, activation: Activation) -> None:
        self._presentations[activation.agent, event].append(activation)
        activation.links.append(Link("INPUT_TO", "Event", event))

    def list_inputs(self, activation: Activation) -> list[str]:
        """The events that are new to an activation, or that were listed for it."""
        return activation.get_linked_ids("INPUT_TO")

    def find_producer(self, event: str) -> Activation | None:
        return self._producers.get(event)

    def add_returned_event(self, event: Event, producer: Activation) -> None:
        self.add_node(event)
        self._producers[event.id] = producer

    def find_duplicate_evidence(self, target: str | None, fingerprint: int) -> Evidence | None:
        return self._evidence.get(fingerprint)

    def add_evidence(self, evidence: Evidence) -> None:
        self.add_node(evidence)
        self._evidence[evidence.fingerprint] = evidence

    def list_awaiting_actions(self, task: str) -> list[TaskAction]:
        """The splits and joins that have an output in this open task."""
        return self._awaiting_actions[task]

    def await_closure(self, task: str, action: TaskAction) -> None:
        self._awaiting_actions[task].append(action)

    def list_newest_versions(self) -> list[TaskVersion]:
        """The outputs of the action that was added last, valid only directly after adding it."""
        action = next(node for node in reversed(self.nodes.values()) if type(node) is TaskAction)
        return [self.get_node(TaskVersion, id) for id in action.outputs]

    def list_task_nodes(self, history: bool) -> list[Node]:
        """Return at least the open tasks and versions; with `history`, actions and evidence too."""
        if history:
            return list(self.nodes.values())
        added = islice(reversed(self.nodes.values()), len(self.nodes) - self._scanned_node_count)
        self._scanned_node_count = len(self.nodes)
        self._open_task_nodes = [
            node for node in (*self._open_task_nodes, *added) if self._is_open_task_node(node)
        ]
        return self._open_task_nodes

    def _is_open_task_node(self, node: Node) -> bool:
        if type(node) is TaskVersion:
            return (node.frontier or not node.index) and not self.get_node(Task, node.task).closed
        return type(node) is Task and not node.closed

    def get_action_issuer(self, action: TaskAction) -> tuple[str, int]:
        """Return the activation id and the index of the call that performed `action`."""
        call = self.get_node(Call, action.links[0].id)
        return call.links[0].id, call.index
