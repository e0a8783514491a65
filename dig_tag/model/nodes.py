"""The nodes of a run's graph. A class is a label and its fields are the properties.

`name` is the caption. `seq` orders the records of a run. `at` and `ended_at` are nanoseconds here
and datetimes in Neo4j. The fields named in `values.ENCODED_FIELDS` hold encoded JSON values.
"""

from typing import Any, NamedTuple

from msgspec import Struct


class Link(NamedTuple):
    """A relationship, held by the node that owns it. `label` and `id` name the other end."""

    type: str
    label: str
    id: str
    properties: dict[str, Any] | None = None


class Node(Struct, kw_only=True, gc=False):
    id: str
    name: str
    links: list[Link] = []

    def get_linked_ids(self, type: str) -> list[str]:
        """Return the id at the other end of each owned relationship of `type`."""
        return [link.id for link in self.links if link.type == type]


class SourcedNode(Node, kw_only=True):
    seq: int
    inferred: bool = False
    source_id: str | None = None
    file: str | None = None
    line: int | None = None
    flags: list[str] | None = None
    at: int | None = None


class WorkNode(SourcedNode, kw_only=True):
    task: str | None = None
    ended_at: int | None = None
    error: str | None = None
    error_type: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cached: int | None = None
    cost: float | None = None
    metadata: str | None = None


class Run(Node, kw_only=True):
    format: str
    title: str | None = None
    project: str | None = None
    conversation: str | None = None
    at: int | None = None
    ended_at: int | None = None  # the latest time that any record gives
    tools: list[str] | None = None
    flags: list[str] | None = None
    metadata: str | None = None
    outcome: str | None = None
    score: float | None = None
    reported: str | None = None  # the source's own outcome record, which an annotation may override
    agents: int = 0
    activations: int = 0
    calls: int = 0
    events: int = 0
    versions: int = 0
    actions: int = 0
    evidence: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0
    cost: float | None = None
    seq: int = 0
    counters: list[int]  # the last number generated for each kind of id
    highest: list[int]  # the highest number in an explicit id


class Agent(Node, kw_only=True):
    seq: int
    latest: str | None = None  # the last activation of its default context


class Activation(WorkNode, kw_only=True):
    agent: str
    status: str = "open"  # then "ended" or "failed"
    context: str | None = None
    cumulative: bool
    turn: int  # how many cumulative activations its context has had, itself included
    inputs: list[str] | None = None  # as its record listed them
    previous: str | None = None
    latest: str | None = None  # the last activation of the context that it began
    calls: int = 0
    last_call: str | None = None
    last_returned: list[str] | None = None
    end_seq: int | None = None


class Call(WorkNode, kw_only=True):
    tool: str
    kind: str
    index: int
    args: str | None = None


class Event(Node, kw_only=True):
    payload: str | None = None
    origin: str
    at: int | None = None
    metadata: str | None = None
    index: int | None = None  # its index among the events that one call returned
    # The rest is for injected events; a returned event has it from its call.
    seq: int | None = None
    inferred: bool | None = None
    source_id: str | None = None
    file: str | None = None
    line: int | None = None
    flags: list[str] | None = None


class Task(Node, kw_only=True):
    seq: int
    kind: str | None = None
    closed: bool = False
    versions: int = 0


class TaskVersion(Node, kw_only=True):
    task: str
    index: int  # its index in its task's history
    seq: int
    goal: str | None = None
    rule: str | None = None
    state: str | None = None
    status: str | None = None
    frontier: bool = True
    at: int | None = None
    metadata: str | None = None


class TaskAction(Node, kw_only=True):
    op: str
    seq: int
    step: int  # 0 for a call's own operation, then its effects in order
    inferred: bool
    inputs: list[str]
    outputs: list[str]
    open_outputs: int | None = None  # of a split or join; at 0 its inputs' tasks close
    at: int | None = None


class Evidence(SourcedNode, kw_only=True):
    source: str
    payload: str | None = None
    target: str | None = None
    verdict: str | None = None
    fingerprint: int
    annotation: bool | None = None  # added by a user, perhaps to give the run's outcome and score
    outcome: str | None = None
    score: float | None = None


class Resource(Node, kw_only=True):
    kind: str


LABELS: dict[str, type[Node]] = {
    kind.__name__: kind
    for kind in (
        *(Run, Agent, Activation, Call, Event),
        *(Task, TaskVersion, TaskAction, Evidence, Resource),
    )
}

# Every relationship is owned by one end, and is written and replaced together with that node.
# These belong to their start node, and all others to their end node (cypher/read/owned.cypher).
OWNED_BY_START = frozenset(
    {"CONTINUES", "SENT", "DELIVERED_TO", "SENT_TO", "READ", "WROTE", "CLOSED", "ABOUT", "ATTACHED"}
)
