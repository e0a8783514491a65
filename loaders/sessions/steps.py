"""The format-independent model of a coding session: one thread of steps for each context."""

from dataclasses import dataclass, field
from typing import Any, Literal

from dig_tag.model.records import Failure, Object, Usage

MAIN = "main"
REJECTED, INTERRUPTED = "Rejected", "Interrupted"  # Failure types that the user causes.
type SubagentStatus = Literal["completed", "failed", "cancelled"]


@dataclass(slots=True, kw_only=True)
class SessionStep:
    id: str
    at: int | None
    file: str | None
    line: int


@dataclass(slots=True, kw_only=True)
class PromptStep(SessionStep):
    """A user's prompt or, in a sub-agent's thread, an instruction from its parent."""

    text: str
    extra: Object = field(default_factory=dict)  # Additional payload, such as images.


@dataclass(slots=True, kw_only=True)
class NoticeStep(SessionStep):
    """Input from the harness, such as a skill's text or a compaction summary."""

    payload: Object


@dataclass(slots=True, kw_only=True)
class IncomingMessageStep(SessionStep):
    """A message from another agent, as received by this thread."""

    sender: str
    text: str


@dataclass(slots=True, kw_only=True)
class SubagentResultStep(SessionStep):
    """The result of the sub-agent that has the alias `agent_alias`."""

    agent_alias: str
    text: str
    status: SubagentStatus = "completed"
    is_received: bool = True  # False if it is queued, and the parent has not received it yet.


@dataclass(slots=True, kw_only=True)
class TurnEndStep(SessionStep):
    """The end of a turn."""

    error: Failure | None = None


@dataclass(slots=True, kw_only=True)
class InterruptionStep(SessionStep):
    text: str


@dataclass(slots=True, kw_only=True)
class ModelResponseStep(SessionStep):
    """One response of the model. It is `final` if it answers the prompt or the job."""

    model: str
    texts: list[str] = field(default_factory=list)
    reasoning_texts: list[str] = field(default_factory=list)
    blocks: list[Any] = field(default_factory=list)
    usage: Usage | None = None
    ended_at: int | None = None
    error: Failure | None = None
    final: bool = False

    @property
    def text(self) -> str:
        return "\n\n".join(text for text in self.texts if text.strip())


@dataclass(slots=True)
class ShellExecution:
    """An executed command line. `output` includes what later polling calls returned."""

    command: str
    output: str = ""
    status: int | None = None
    finished: bool = True


@dataclass(slots=True)
class OutgoingMessage:
    to: str  # An alias, or "*" for a broadcast.
    text: str


@dataclass(slots=True)
class SubagentSpawn:
    """A job delegated to a sub-agent. `thread` is None if its transcript is missing."""

    name: str
    title: str
    prompt: str
    aliases: list[str] = field(default_factory=list)
    thread: AgentThread | None = None
    resumed_alias: str | None = None  # The alias of an existing sub-agent that takes the job.
    sends_reply: bool = True  # False for a teammate, whose final response is not delivered.


@dataclass(slots=True, kw_only=True)
class ToolUseStep(SessionStep):
    source_id: str
    name: str
    args: Object
    cwd: str = ""
    result: Object | None = None  # None if the transcript has no result.
    ended_at: int | None = None
    error: Failure | None = None
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    shell: ShellExecution | None = None
    outgoing_message: OutgoingMessage | None = None
    spawn: SubagentSpawn | None = None
    handback: str = ""  # A sub-agent's result, if this tool call returns it to the parent.


@dataclass(slots=True)
class AgentThread:
    """The steps of one context. `name` is used only if no spawn provides one."""

    id: str
    name: str
    steps: list[SessionStep] = field(default_factory=list)
    worktree: str | None = None

    def get_tool_uses(self) -> list[ToolUseStep]:
        return [step for step in self.steps if isinstance(step, ToolUseStep)]
