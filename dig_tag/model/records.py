"""The records that describe a run. The native file format holds one record per line."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dig_tag.errors import Rejected

SCHEMA = "dig-tag.records.v1"

Id = Annotated[str, Meta(min_length=1, max_length=1000)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
# Nanoseconds since the epoch. `loaders/native.py` converts the file representation.
Time = Annotated[int, Meta(title="Time")]
Object = dict[str, Any]
CallKind = Literal["task", "send", "environment", "model"]
Verdict = Literal["pass", "fail", "unknown"]

TASK_TOOLS = frozenset({"open", "edit", "update", "split", "join", "close", "attach", "observe"})
BUILT_IN_TOOLS = TASK_TOOLS | {"send"}
VERDICTS = ("pass", "fail", "unknown")
DELIVERY_KINDS = ("message", "delegation", "handoff", "reply")


class RecordPart(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A piece of a record."""


class Failure(RecordPart):
    """Why a call or an activation failed."""

    type: str = "Error"
    message: str = ""


class Usage(RecordPart):
    """Tokens and cost in US dollars. `tokens_in` includes `tokens_cached`."""

    tokens_in: Count | None = None
    tokens_out: Count | None = None
    tokens_cached: Count | None = None
    cost: float | None = None


class Event(RecordPart):
    """A piece of information that can reach an agent."""

    payload: Object
    id: Id | None = None
    origin: str | None = None
    at: Time | None = None
    metadata: Object | None = None


class Output(RecordPart):
    """Names for a version that an operation makes. `kind` labels the task, if it is a new one."""

    id: Id | None = None
    identity: Id | None = None
    kind: str | None = None
    at: Time | None = None
    metadata: Object | None = None


class Made(RecordPart):
    """Names and times for what an operation makes. Whatever is left out is minted.

    `id` and `at` are the action's or the evidence's. `arrivals` says when a send reached whom.
    """

    id: Id | None = None
    at: Time | None = None
    versions: list[Output] = []
    arrivals: dict[str, Time] = {}


class Effect(RecordPart):
    """A task operation or a send that another call amounts to."""

    tool: str
    args: Object
    made: Made | None = None
    inferred: bool = False


class TaggedRecord(RecordPart, tag_field="record"):
    """A record."""


class SourcedRecord(TaggedRecord, kw_only=True):
    """A record that can point back to the trace it was read from."""

    source_id: str | None = None
    file: str | None = None
    line: Count | None = None
    inferred: bool = False
    flags: list[str] = []

    def get_source_fields(self) -> dict[str, Any]:
        """These fields, as a node holds them."""
        return {
            "source_id": self.source_id,
            "file": self.file,
            "line": self.line,
            "inferred": self.inferred,
            "flags": self.flags or None,
        }


class Header(TaggedRecord, tag="run", kw_only=True):
    """The first record of a run. When `tools` is given, no other environment tool may be called."""

    schema: str
    id: Id | None = None
    format: str = "native"
    title: str | None = None
    project: str | None = None
    conversation: str | None = None
    at: Time | None = None
    tools: list[str] | None = None
    counters: dict[str, Count] = {}
    tags: list[str] = []
    flags: list[str] = []
    metadata: Object | None = None


class AddAgent(TaggedRecord, tag="agent", kw_only=True):
    """An agent joins the run. Adding it again changes nothing."""

    name: Id


class Inject(SourcedRecord, tag="inject", kw_only=True):
    """An event enters the run from outside."""

    event: Event
    to: list[Id] = []
    arrivals: dict[str, Time] = {}


class InjectTask(TaggedRecord, tag="task", kw_only=True):
    """A task enters the run from outside, with no action behind its first version."""

    spec: Object
    state: Any = None
    version: Output | None = None


class Route(TaggedRecord, tag="route", kw_only=True):
    """The runtime hands an existing event to agents."""

    event: Id
    to: list[Id]
    executor: str = "runtime"
    at: Time | None = None


class Start(SourcedRecord, tag="start", kw_only=True):
    """An activation opens.

    `context` is the id of the activation that began its context: its own id begins a fresh one,
    and none means the agent's default context. Without `inputs` it is given all that its context
    had and all that is pending for its agent. With `inputs` it is given only those or, when
    `cumulative`, those and all that its context had.
    """

    agent: Id
    id: Id | None = None
    context: Id | None = None
    inputs: list[Id] | None = None
    cumulative: bool = False
    task: Id | None = None
    at: Time | None = None
    metadata: Object | None = None


class Call(SourcedRecord, tag="call", kw_only=True):
    """An activation calls a tool or a model.

    `send` and the eight task tools take effect from `args`, unless the call has an `error`, is
    `inferred`, or its `kind` says that it is another tool of that name. `task` is the task that
    the call's cost belongs to.
    """

    activation: Id
    tool: str
    args: Object = {}
    id: Id | None = None
    kind: CallKind | None = None
    returned: list[Event] | None = None
    made: Made | None = None
    effects: list[Effect] = []
    reads: list[str] = []
    writes: list[str] = []
    error: Failure | None = None
    usage: Usage | None = None
    task: Id | None = None
    at: Time | None = None
    ended_at: Time | None = None
    metadata: Object | None = None


class End(TaggedRecord, tag="end", kw_only=True):
    """An activation ends. `usage` is what it spent beyond its calls."""

    activation: Id
    error: Failure | None = None
    usage: Usage | None = None
    at: Time | None = None


class AddEvidence(SourcedRecord, tag="evidence", kw_only=True):
    """Evidence that no call attached. Without a `target` version it is about the run."""

    source: str
    payload: Any = None
    target: Id | None = None
    verdict: Verdict | None = None
    id: Id | None = None
    at: Time | None = None


class Outcome(TaggedRecord, tag="outcome", kw_only=True):
    """How the run turned out, such as `success` or `failure`. The last one counts."""

    outcome: str
    score: float | None = None
    detail: Any = None
    at: Time | None = None


class Annotation(TaggedRecord, tag="annotation", kw_only=True):
    """Evidence or an outcome that a user added to a stored run. It outlives re-ingestion."""

    source: str
    payload: Any = None
    target: Id | None = None
    verdict: Verdict | None = None
    outcome: str | None = None
    score: float | None = None
    at: Time | None = None


Record = (
    Header
    | AddAgent
    | Inject
    | InjectTask
    | Route
    | Start
    | Call
    | End
    | AddEvidence
    | Outcome
    | Annotation
)


def create_validated_record[P: RecordPart](kind: type[P], /, **fields: Any) -> P:
    """A record from a caller's values, checked as if it had been read from a file."""
    try:
        return msgspec.convert(msgspec.to_builtins(fields, str_keys=True), kind)
    except (msgspec.ValidationError, TypeError) as error:
        raise Rejected(str(error)) from None
