"""The row types that the readers share. Each field is bound to the Cypher column of its name.

A `seq` is a position in the order of a run's records. A field that is named after a node, such as
`call` or `task`, holds that node's id. `file` and `line` locate the node in the run's source.
"""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

MAX_SEQ = 2**63 - 1
MAX_TEXT_LENGTH = 2**31 - 1  # The largest length that Cypher's `left` accepts.


class ResultRow(Struct, eq=False, gc=False):
    """Rows are hashed by identity, and must not form reference cycles."""


class IdRow(ResultRow):
    id: str


class NodeReference(ResultRow):
    kind: Literal["task", "version", "call", "event", "activation", "evidence", "action"]
    id: str


# Tasks, versions and actions


class TaskRow(ResultRow):
    """A task. `version` and the fields after it describe its latest version."""

    id: str
    kind: str | None
    name: str
    closed: bool
    opened_seq: int
    source_version: str | None  # The version that it was split, joined or branched from.
    parent: str | None  # The task of `source_version`.
    version: str
    version_seq: int
    status: str | None
    op: str | None


class VersionRow(ResultRow):
    """A node of the version graph. `op` is None for an injected version."""

    id: str
    task: str
    seq: int
    op: str | None
    inputs: list[str]


class VersionSummary(VersionRow):
    name: str
    status: str | None
    call: str | None
    inferred: bool


class TaskState(ResultRow):
    """A task as of the version `id`, without the version graph, which is slower to read."""

    id: str
    task: str
    seq: int
    name: str
    status: str | None
    task_kind: str | None
    task_closed: bool


class VersionContent(ResultRow):
    """The decoded values of a version, and its attribution."""

    id: str
    goal: Any
    rule: Any
    state: Any
    status: str | None
    inferred: bool
    agent: str | None
    activation: str | None
    call: str | None
    file: str | None
    line: int | None


class ActionRow(ResultRow):
    op: str
    inputs: list[str]
    outputs: list[str]


class ActionDetail(ActionRow):
    call: str
    closed_task: str | None


# Calls


class CallRow(ResultRow):
    id: str
    activation: str
    agent: str
    seq: int
    kind: str
    tool: str
    task: str | None
    failed: bool
    source_id: str | None
    file: str | None
    line: int | None


class CallDetail(CallRow):
    error: str | None
    event: str | None  # The last event that it returned.
    versions: list[str]  # Those that it made, newest first, then those that it gave evidence on.
    closed_task: str | None


class WritingCall(CallRow):
    at: datetime | None
    task_name: str | None
    assigned_seq: int  # When its task was delegated, if the task is a job; otherwise `seq`.


class CallText(ResultRow):
    """Encoded JSON, which may be truncated. `args` is empty for a model call."""

    id: str
    args: str
    error: str
    payloads: list[str]

    @property
    def result(self) -> str:
        return "\n".join(self.payloads)


class CallGroup(ResultRow):
    """The calls that share a task, an agent, a tool and an error type."""

    task: str | None
    agent: str
    tool: str
    is_tool: bool  # False for model calls and inferred calls.
    error_type: str | None
    call_count: int
    first_seq: int
    last_seq: int
    last_call: str


class ToolCount(ResultRow):
    tool: str
    failed: bool
    call_count: int


class UsageRow(ResultRow):
    """The usage of a call or, if `call` is None, the remaining usage of its activation."""

    call: str | None
    activation: str
    agent: str
    seq: int
    tool: str | None
    kind: str | None
    task: str | None
    failed: bool
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None


# Activations and their inputs


class InputRow(ResultRow):
    event: str
    call: str | None  # The call that returned the event, unless it was injected.


class InputDetail(ResultRow):
    event: str
    seq: int
    origin: str
    agent: str | None  # The agent whose call returned the event, unless it was injected.
    caption: str


class ActivationRow(ResultRow):
    id: str
    agent: str
    seq: int


class ActivationSummary(ActivationRow):
    source_id: str | None
    unprompted: bool  # It has no new input other than system prompts.
    continues: list[str]
    inputs: list[InputRow]


class ActivationContext(ResultRow):
    id: str
    continues: list[str]
    inputs: list[InputDetail]


class ActivationProgress(ResultRow):
    """The work that an activation had done by a given `seq`."""

    id: str
    file: str | None
    line: int | None
    error: str | None
    last_payload: str | None  # Encoded JSON.
    tool_counts: list[ToolCount]


# Events and deliveries


class PayloadRow(ResultRow):
    payload: str | None  # Encoded JSON.


class InjectedEvent(ResultRow):
    seq: int
    origin: str
    payload: str  # Encoded JSON.


class EventRow(InjectedEvent):
    """Any event. `call` returned it, unless it was injected. `payload` may be truncated."""

    id: str
    call: str | None
    source_id: str | None
    file: str | None
    line: int | None


class SendRow(ResultRow):
    call: str
    event: str
    recipient: str
    kind: str
    is_first: bool  # No earlier delivery brought this event to this recipient.


class DeliveryStep(ResultRow):
    """One send to one recipient."""

    sender: str
    recipient: str
    kind: str = "message"
    event: str | None = None
    call: str | None = None
    activation: str | None = None
    task: str | None = None
    run: str | None = None
    timestamp_ns: int | None = None


class UnreadMessage(ResultRow):
    seq: int
    event: str
    sender: str
    recipient: str
    caption: str
    file: str | None
    line: int | None
    task: str | None


class MentionRow(ResultRow):
    """A text that matches the patterns at `pattern_indexes`."""

    field: Literal["args", "result", "injected", "version"]
    owner: str  # The call, injected event or version.
    node: str  # The returned event if the text is its payload, and otherwise `owner`.
    pattern_indexes: list[int]


# Resources


class AccessRow(ResultRow):
    call: str
    resource: str
    is_write: bool


class WriteRow(ResultRow):
    seq: int
    resource: str
    resource_kind: str
    task: str | None
    activation: str


# Evidence


class EvidenceRow(ResultRow):
    id: str
    seq: int
    source: str
    verdict: str | None
    version: str | None  # None for evidence on the whole run.


class EvidenceSummary(EvidenceRow):
    call: str | None
    kind: str | None  # `test`, `build` or `lint` for an inferred check; `reaction` for a user's.


class EvidenceDetail(EvidenceRow):
    """Evidence with its decoded payload. `seq` and the attribution are of its last attachment."""

    payload: Any
    task: str | None
    agent: str | None
    file: str | None
    line: int | None


class CheckRow(EvidenceRow):
    """Evidence with a verdict, other than a user's reaction."""

    kind: str | None  # `test`, `build` or `lint` for a command.
    scope: list[str] | None  # The task and activation of `version`; None for the whole project.


class AttachmentRow(ResultRow):
    call: str | None
    version: str
    verdict: str | None
