"""The values that a recorder returns. Each is a copy, so mutating it does not alter the run."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from dig_tag.model import nodes
from dig_tag.model.graph import Graph
from dig_tag.model.records import Object
from dig_tag.model.values import decode_value


class Version(Struct, frozen=True):
    """One version of the task `task`.

    `event` is the id of the event that returned it; sending the version sends that event.
    `branched` is true if an edit or update of a stale version created it, in a new task.
    """

    id: str
    task: str
    goal: Any
    rule: Any
    state: Any
    event: str | None = None
    branched: bool = False

    @classmethod
    def from_node(
        cls, node: nodes.TaskVersion, event: str | None = None, branched: bool = False
    ) -> Version:
        values = decode_value(node.goal), decode_value(node.rule), decode_value(node.state)
        return cls(node.id, node.task, *values, event, branched)


class Evidence(Struct, frozen=True):
    """Evidence on the version `target`. `event` is the id of the event that returned it."""

    id: str
    target: str
    verdict: str | None
    event: str


class Feedback(Struct, frozen=True):
    """A tool result `value`, with the `origin` and `metadata` of the event that will hold it."""

    value: Any
    origin: str | None = None
    metadata: Object | None = None


class Event(Struct, frozen=True):
    """An event. `sender` and `kind` describe its first delivery, if an agent sent it."""

    id: str
    payload: Object
    origin: str
    sender: str | None = None
    kind: str | None = None

    @classmethod
    def from_graph(cls, graph: Graph, id: str, recipient: str | None = None) -> Event:
        node = graph.get_node(nodes.Event, id)
        delivery = (recipient and graph.get_first_delivery(recipient, id)) or {}
        sender, kind = delivery.get("sender"), delivery.get("kind")
        return cls(id, decode_value(node.payload), node.origin, sender, kind)

    @property
    def text(self) -> str:
        """The payload's `text`, or an empty string."""
        text = self.payload.get("text")
        return text if isinstance(text, str) else ""

    @property
    def versions(self) -> list[Version]:
        """The task versions in the payload, if a task call returned this event."""
        entries = self.payload.get("versions") or self.payload.get("frontier")
        return [
            Version(
                v["id"], v["identity"], v["spec"]["goal"], v["spec"]["rule"], v["state"], self.id
            )
            for v in (entries if entries and self.origin == "tag" else ())
        ]


type Sendable = Event | Version | Evidence | str
type AgentNames = str | Iterable[str]


def get_event_id(item: Sendable) -> Any:
    if isinstance(item, Version | Evidence):
        return item.event
    return item.id if isinstance(item, Event) else item


def get_version_id(version: Version | str) -> str:
    return version.id if isinstance(version, Version) else version


def get_task_id(task: Version | str | None) -> str | None:
    return task.task if isinstance(task, Version) else task
