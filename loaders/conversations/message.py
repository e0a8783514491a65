"""The format-independent model of a conversation: messages, tool calls and recipients."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dig_tag.loaders.todos import TodoItem
from dig_tag.model.records import CallKind, Failure, Object, Usage

HUMAN_NAMES = frozenset({"user", "human"})
UNMATCHED_RESULT_FLAG = "no waiting tool call matches this result"


class ContextKey(NamedTuple):
    """Identifies an agent's default context, or its context for the tool call `parent_call_id`."""

    agent: str
    parent_call_id: str = ""


type Recipients = dict[ContextKey, str]  # The values are delivery kinds.


@dataclass(eq=False, slots=True)
class ChatToolCall:
    id: str  # Unique in the conversation, unlike `source_id`.
    source_id: str
    tool: str
    args: Object
    has_result: bool = False
    result: Any = None
    error: Failure | None = None
    ended_at: int | None = None
    recipients: Recipients = field(default_factory=dict)
    writes: list[str] = field(default_factory=list)
    metadata: Object | None = None
    flags: list[str] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class ChatMessage:
    """An agent's turn or, if `origin` is set, an event from outside the run."""

    id: str
    source_id: str | None
    agent: str = ""
    parent_call_id: str = ""  # The tool call that invoked the agent, if it is used as a tool.
    origin: Literal["user", "system", "environment"] | None = None
    text: str = ""
    extra_payload: Object = field(default_factory=dict)
    # The call that returned the message. If `call_kind` is None, the turn has only `tool_calls`.
    call_kind: CallKind | None = "model"
    tool: str = "model"
    args: Object = field(default_factory=dict)
    tool_calls: list[ChatToolCall] = field(default_factory=list)
    recipients: Recipients = field(default_factory=dict)
    is_private: bool = False  # A private message is not broadcast, and is never an answer.
    plan: list[TodoItem] | None = None
    progress: Object | None = None  # The state that the message reports for the request.
    request_goal: str | None = None  # Set if the message makes a request.
    answer: str | None = None
    reads: list[str] = field(default_factory=list)
    error: Failure | None = None
    usage: Usage | None = None
    at: int | None = None
    line: int | None = None
    inferred: bool = False
    flags: list[str] = field(default_factory=list)
    metadata: Object | None = None

    @property
    def context_key(self) -> ContextKey:
        return ContextKey(self.agent, self.parent_call_id)

    @property
    def is_public(self) -> bool:
        """Whether an agent addressed the message to the top-level conversation."""
        return not (self.origin or self.is_private or self.parent_call_id)

    def mark_as_prompt(self) -> None:
        self.origin, self.agent = "user", ""
        self.request_goal = None if self.parent_call_id else self.text


class ToolCallMatcher:
    """Matches each result to a call by id, or else to the oldest pending call of the same tool."""

    def __init__(self) -> None:
        self.pending_calls: dict[str, ChatToolCall] = {}  # By `ChatToolCall.id`, oldest first.
        self.messages_by_call_id: dict[str, ChatMessage] = {}
        self.calls_by_source_id: dict[str, ChatToolCall] = {}  # The latest call with each id.
        self._queues: dict[tuple[str, str], deque[ChatToolCall]] = defaultdict(deque)

    def add_call(self, message: ChatMessage, source_id: str, tool: str, args: Object) -> None:
        if not tool:
            raise ValueError("a tool call has no `name`")
        index = len(message.tool_calls)
        source_id = source_id or f"{message.source_id or message.id}.{index}"
        call = ChatToolCall(f"{message.id}/tool{index}", source_id, tool, args)
        message.tool_calls.append(call)
        self.pending_calls[call.id] = self.calls_by_source_id[source_id] = call
        self.messages_by_call_id[call.id] = message
        for key in (("id", source_id), ("tool", tool), ("tool", "")):
            self._queues[key].append(call)

    def match_result(
        self, source_id: str, tool: str, result: Any, error: Failure | None, at: int | None
    ) -> ChatToolCall | None:
        """Store the result on the matching pending call and return that call, if there is one."""
        queue = self._queues["id", source_id] if source_id else self._queues["tool", tool]
        while queue and queue[0].has_result:
            queue.popleft()
        if not queue:
            return None
        call = self.pending_calls.pop(queue.popleft().id)
        call.has_result, call.result, call.error, call.ended_at = True, result, error, at
        return call


def create_unmatched_result(container: ChatMessage, index: int, result: Any) -> ChatMessage:
    """Represent a result whose call is not in the source as an event from the environment."""
    return ChatMessage(
        f"{container.id}/result{index}",
        container.source_id,
        origin="environment",
        extra_payload={"result": result},
        at=container.at,
        line=container.line,
        flags=[UNMATCHED_RESULT_FLAG],
    )
