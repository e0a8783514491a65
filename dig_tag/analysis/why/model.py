"""The data of an explanation. The field names are the keys of its JSON form."""

from dataclasses import dataclass, field
from typing import Any, Literal

SETTLED_STATUSES = ("answered", "completed", "failed", "cancelled")


@dataclass(kw_only=True)
class ReceivedEvent:
    """An input of an activation. `sender` is the agent that produced it, or else its origin."""

    event: str
    sender: str
    origin: str
    text: str


@dataclass(kw_only=True)
class Attribution:
    agent: str | None = None
    activation: str | None = None
    call: str | None = None
    file: str | None = None
    line: int | None = None
    received: list[ReceivedEvent] = field(default_factory=list)
    continues: list[str] = field(default_factory=list)  # Activations whose inputs it also had.


@dataclass(kw_only=True)
class LineageStep(Attribution):
    """A version in the lineage. `lane` is its path in the tree, with one number for each level."""

    version: str
    task: str
    op: str | None
    inputs: list[str]
    branched: bool
    goal: Any
    state: Any
    inferred: bool
    wrote: list[str] = field(default_factory=list)
    lane: tuple[int, ...]


@dataclass(kw_only=True)
class CollapsedSteps:
    """Consecutive versions that are omitted from the tree."""

    left_out: int
    newest: str
    oldest: str
    ops: dict[str, int]
    lane: tuple[int, ...]


@dataclass(kw_only=True)
class WorkSummary:
    """The number of calls and of failed calls for each tool, and the resources written."""

    tools: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)
    wrote: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class TaskPart(WorkSummary):
    """A task that contributed to the result. It is `joined` if joins lead from it to the result."""

    task: str
    kind: str | None
    goal: Any
    status: str | None
    joined: bool
    turn: int | None = None
    result: Any = None  # What its agent reported.
    agents: list[str] = field(default_factory=list)
    depth: int = 0


@dataclass(kw_only=True)
class TrailEntry(Attribution, WorkSummary):
    """An activation whose work could have reached the result."""

    said: str | None
    error: str | None


@dataclass(kw_only=True)
class AssessedEvidence:
    """`exact` evidence is on the explained version; `current` evidence is on unchanged work."""

    evidence: str
    source: str
    verdict: str | None
    payload: Any
    version: str | None
    task: str | None
    agent: str | None
    file: str | None
    line: int | None
    standing: Literal["exact", "current", "outdated"]
    changed_in: str | None = None  # The later version whose content differs.
    written_since: list[str] = field(default_factory=list)  # The most recently written files.
    repeated: bool = False  # The same check ran again later.
    when: Literal["earlier", "later"] | None = None  # Set if the check ran for another task.

    def get_payload_field(self, key: str) -> Any:
        return self.payload.get(key) if isinstance(self.payload, dict) else None


@dataclass(kw_only=True)
class ResultWarning:
    kind: str
    message: str
    ids: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class OtherResult:
    """Another turn or result of the run. Passing `id` to `why` explains it."""

    id: str
    goal: str
    status: str | None
    wrote: list[str] = field(default_factory=list)


@dataclass(kw_only=True, repr=False)
class ExplanationData(Attribution):
    run: str
    via: str | None = None  # How the requested id was resolved to this result.
    version: str | None = None
    task: str | None = None
    kind: str | None = None
    op: str | None = None
    event: str | None = None  # The explained event, if there is no version.
    goal: Any = None
    state: Any = None
    part_of: Any = None  # The goal of the request that the result serves or continues.
    outcome: str | None = None  # Of the whole run.
    inferred: bool = False
    detail: bool = False
    seconds: float | None = None
    agents: list[str] = field(default_factory=list)
    tool_calls: int | None = None
    lineage: list[str] = field(default_factory=list)  # Complete, newest first.
    steps: list[LineageStep | CollapsedSteps] = field(default_factory=list)
    parts: list[TaskPart] = field(default_factory=list)
    trail: list[TrailEntry] = field(default_factory=list)
    parts_left_out: int = 0
    trail_left_out: int = 0
    evidence: list[AssessedEvidence] = field(default_factory=list)
    warnings: list[ResultWarning] = field(default_factory=list)
    turn: int | None = None
    others: list[OtherResult] = field(default_factory=list)
