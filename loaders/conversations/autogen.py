"""AutoGen AgentChat's JSON: task results, message lists, and the state of teams and agents."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from dig_tag.loaders.base import Loader, NoRun, Trace
from dig_tag.loaders.conversations import code_execution, fields, magentic, replay, routing
from dig_tag.loaders.conversations.fields import (
    RawConversation,
    get_object_list,
    get_string_field,
    require_object,
    select_fields,
)
from dig_tag.loaders.conversations.message import (
    HUMAN_NAMES,
    ChatMessage,
    ChatToolCall,
    ContextKey,
    ToolCallMatcher,
    create_unmatched_result,
)
from dig_tag.loaders.source import Source
from dig_tag.model.records import SCHEMA, Failure, Header, Object

_LIST_KEYS = ("messages", "message_thread", "chat_history", "history")
_WRAPPER_KEYS = ("task_result", "agent_state", "llm_context", "inner_team_state")
_RUNTIME_EVENT_TYPES = ("SelectSpeakerEvent", "SelectorEvent", "UserInputRequestedEvent")
_GENERATED_MESSAGE_TYPES = ("ToolCallSummaryMessage", "HandoffMessage")  # No model writes these.
_TYPE_SUFFIXES = ("Message", "Event")
_MAX_PARALLEL_CALLS = 1000


def _detect_format(source: Source) -> bool:
    data = source.first
    data = _unwrap_state(data[0] if isinstance(data, list) and data else data)
    first = fields.find_first_message(data, _LIST_KEYS)
    message_type = first.get("type")
    return (
        _is_team_state(data)
        or (message_type == "SystemMessage" and "content" in first and "role" not in first)
        or (
            isinstance(first.get("source"), str)
            and (
                "models_usage" in first
                or ("content" in first and str(message_type).endswith(_TYPE_SUFFIXES))
            )
        )
    )


def _load_traces(source: Source) -> Iterable[Trace]:
    conversations = fields.iter_conversations(source, _LIST_KEYS, _extract_conversation)
    traces = (_load_conversation(source, c) for c in conversations if c.items)
    return replay.collect_traces(source, traces)


def _unwrap_state(data: Any) -> Any:
    while isinstance(data, dict):
        key = next((key for key in _WRAPPER_KEYS if isinstance(data.get(key), dict)), None)
        if key is None:
            break
        data = data[key]
    return data


def _is_team_state(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("agent_states"), dict)


def _extract_conversation(data: Any) -> Any:
    """Unwrap `data`. For a team's state, the conversation is the manager's `message_thread`."""
    data = _unwrap_state(data)
    if not _is_team_state(data):
        return data
    states = [state for state in data["agent_states"].values() if isinstance(state, dict)]
    manager = next((state for state in states if "message_thread" in state), {})
    return data | {"message_thread": manager.get("message_thread", []), "task": manager.get("task")}


def _load_conversation(source: Source, conversation: RawConversation) -> Trace:
    reader, team = _AutoGenReader([item for item, _ in conversation.items]), conversation.wrapper
    for index, (item, line) in enumerate(conversation.items):
        with fields.locate_errors(source, line or conversation.line, f"message {index}"):
            reader.read_message(index, require_object(item, "a message"), line)
    members = dict(_iter_members(team))
    has_prompt = any(message.origin == "user" for message in reader.messages)
    if _is_team_state(team) and team["task"] and not has_prompt:
        reader.messages.insert(0, ChatMessage("task", None, text=str(team["task"])))
        reader.messages[0].mark_as_prompt()
    if not reader.messages:
        raise NoRun(f"{source.name}: contains only streaming chunks, and no complete message")
    with fields.locate_errors(source, conversation.line, "the team's state"):
        for agent, state in members.items():
            reader.recover_tool_calls(agent, state)
        messages = reader.merge_recovered_messages()
        routing.infer_request(messages)
        code_execution.mark_executions(messages)
        routing.route_agent_tools(messages, reader.matcher)
        if orchestrator := magentic.find_orchestrator(messages):
            stop_reason = get_string_field(team, "stop_reason")
            magentic.route_through_orchestrator(messages, orchestrator, stop_reason)
        else:
            routing.broadcast_messages(messages, members)
            routing.mark_answers(messages)
    metadata = select_fields(team, "team_id", "stop_reason")
    header = Header(schema=SCHEMA, format="autogen", metadata=metadata or None)
    units = [select_fields(item, "id", "source", "content") for item, _ in conversation.items]
    first = select_fields(conversation.items[0][0], "id", "created_at")
    # A restored team gets a new `team_id`, so the seed prefers the first message's id and time.
    return replay.build_trace(header, messages, units, [first or team.get("team_id"), units[0]])


def _iter_members(team: Object) -> Iterator[tuple[str, Any]]:
    """Yield each agent's name and state. Early versions append `/TEAM_ID` to the names."""
    for key, state in team["agent_states"].items() if _is_team_state(team) else ():
        agent = key.removesuffix(f"/{team.get('team_id')}")
        if isinstance(state, dict) and "agent_state" in state and agent.lower() not in HUMAN_NAMES:
            if _is_team_state(state["agent_state"]):
                yield from _iter_members(state["agent_state"])
            else:
                yield agent, _unwrap_state(state)


class _AutoGenReader:
    def __init__(self, items: list[Any]) -> None:
        self.result_indexes = {
            str(result.get("call_id")): index
            for index, item in enumerate(items)
            if isinstance(item, dict) and _is_list_with_key(item.get("content"), "call_id")
            for result in item["content"]
            if isinstance(result, dict)
        }
        self.running_agent_tools: dict[str, ChatToolCall] = {}  # Innermost last.
        # Contexts whose current turn has already listed its tool calls.
        self.contexts_with_calls: set[ContextKey] = set()
        self.recovered_before: dict[ChatMessage, list[ChatMessage]] = defaultdict(list)
        self.messages: list[ChatMessage] = []
        self.matcher = ToolCallMatcher()
        self.thought: ChatMessage | None = None

    def read_message(self, index: int, item: Object, line: int | None) -> None:
        message_type, content = get_string_field(item, "type"), item.get("content")
        message = ChatMessage(f"m{index}", str(index), get_string_field(item, "source"), line=line)
        message.at = fields.parse_timestamp(item.get("created_at"), message.flags)
        message.usage = fields.parse_openai_usage(item.get("models_usage"))
        message.metadata = select_fields(item, "id", "metadata") or None
        if message_type == "ModelClientStreamingChunkEvent":  # The complete message follows.
            return
        if _is_list_with_key(content, "call_id"):
            self._read_results(message, get_object_list(item, "content"))
            return
        if not message.agent and message_type != "SystemMessage":
            raise ValueError("`source` is missing")
        if not select_fields(item, "result") and "content" not in item:
            raise ValueError("`content` is missing; save each message with its `dump()` method")
        if message.agent == "user" and self._match_agent_tool_task(index, content):
            return
        message.parent_call_id = self._find_parent_call_id(message.agent)
        message.extra_payload = select_fields(item, "thought", "target")
        if _is_list_with_key(content, "arguments"):
            self._read_calls(message, get_object_list(item, "content"))
            message.is_private = True
        else:
            message.text, parts = fields.parse_content(content)
            message.extra_payload |= parts
            self._read_typed_fields(message, message_type, item)
        self._add_message(message, message_type)

    def _read_typed_fields(self, message: ChatMessage, message_type: str, item: Object) -> None:
        message.is_private = message_type.endswith("Event")
        if message_type == "SystemMessage":
            message.origin = "system"
        elif message_type in _RUNTIME_EVENT_TYPES:
            message.extra_payload |= {"event": message_type, "source": message.agent}
            message.origin, message.agent = "environment", ""
        elif message.agent.lower() in HUMAN_NAMES:
            message.mark_as_prompt()
        elif message_type == "MemoryQueryEvent":
            message.call_kind, message.tool = "environment", "memory"
        elif message_type == "CodeExecutionEvent":
            result = require_object(item.get("result"), "`result`")
            message.text = get_string_field(result, "output")
            exit_code = int(get_string_field(result, "exit_code") or 0)
            code_execution.mark_as_execution(message, exit_code)
        elif message_type in _GENERATED_MESSAGE_TYPES and not message.usage:
            message.call_kind, message.tool = "send", "message"
            has_calls = message.context_key in self.contexts_with_calls
            if not has_calls and select_fields(item, "tool_calls"):
                calls_message = ChatMessage(
                    f"{message.id}/calls", message.source_id, *message.context_key, is_private=True
                )
                calls_message.call_kind, calls_message.at = None, message.at
                self.messages.append(calls_message)
                self._read_calls(calls_message, get_object_list(item, "tool_calls"))
                self._read_results(calls_message, get_object_list(item, "results"))
        target = get_string_field(item, "target")
        if target and target.lower() not in HUMAN_NAMES and not message.origin:
            message.recipients[ContextKey(target, message.parent_call_id)] = "handoff"

    def _add_message(self, message: ChatMessage, message_type: str) -> None:
        """Append `message`, merging a preceding `ThoughtEvent` of the same context into it."""
        thought, self.thought = self.thought, message if message_type == "ThoughtEvent" else None
        if thought and thought.context_key == message.context_key and not self.thought:
            self.messages.pop()
            message.extra_payload["thought"] = thought.text
        if not message.is_private:
            self.contexts_with_calls.discard(message.context_key)
        self.messages.append(message)

    def _read_calls(self, message: ChatMessage, calls: list[Object]) -> None:
        for call in calls:
            args = fields.parse_arguments(call.get("arguments"))
            call_id, tool = get_string_field(call, "id"), get_string_field(call, "name")
            self.matcher.add_call(message, call_id, tool, args)
        self.contexts_with_calls.add(message.context_key)

    def _read_results(self, message: ChatMessage, results: list[Object]) -> None:
        self.thought = None
        for number, result in enumerate(results):
            value = result.get("content")
            error = Failure(message=str(value)) if result.get("is_error") else None
            call_id, tool = get_string_field(result, "call_id"), get_string_field(result, "name")
            if tool_call := self.matcher.match_result(call_id, tool, value, error, message.at):
                self.running_agent_tools.pop(tool_call.id, None)
            else:
                self.messages.append(create_unmatched_result(message, number, result))

    def _match_agent_tool_task(self, index: int, text: Any) -> bool:
        """Match a `user` message to a pending agent tool call whose `task` argument is `text`."""
        for tool_call in islice(reversed(self.matcher.pending_calls.values()), _MAX_PARALLEL_CALLS):
            returns_later = self.result_indexes.get(tool_call.source_id, -1) > index
            if (
                returns_later
                and tool_call.id not in self.running_agent_tools
                and tool_call.args.get("task") == text
            ):
                self.running_agent_tools[tool_call.id] = tool_call
                return True
        return False

    def _find_parent_call_id(self, agent: str) -> str:
        """While an agent tool is running, attribute every message to its call."""
        calls = [*reversed(self.running_agent_tools.values())]
        named_call_id = next((tool_call.id for tool_call in calls if tool_call.tool == agent), None)
        return named_call_id or (calls[0].id if calls else "")

    def recover_tool_calls(self, agent: str, state: Any) -> None:
        """Add the tool calls that the agent's `state` has and the team's thread omits."""
        turns = [message for message in self.messages if message.agent == agent]
        known_ids = Counter(call.source_id for message in turns for call in message.tool_calls)
        turns_by_text = {message.text: message for message in turns}
        recovered: list[ChatMessage] = []
        call_index = -1
        items = get_object_list(require_object(state, "an agent's state"), "messages")
        for number, item in enumerate(items):
            content = item.get("content")
            if _is_list_with_key(content, "arguments"):
                calls = get_object_list(item, "content")
                ids = Counter(get_string_field(call, "id") for call in calls)
                if ids <= known_ids or ("" in ids and known_ids):
                    known_ids.subtract(ids)
                    continue
                recovered.append(
                    ChatMessage(f"{agent}/context{number}", None, agent, is_private=True)
                )
                self._read_calls(recovered[-1], calls)
                call_index = number
            elif _is_list_with_key(content, "call_id") and recovered and call_index == number - 1:
                self._read_results(recovered[-1], get_object_list(item, "content"))
            elif recovered and item.get("source") == agent and str(content) in turns_by_text:
                self.recovered_before[turns_by_text[str(content)]] += recovered
                recovered = []
        for message in recovered:
            message.flags.append("only the agent's own state has it, so its place is a guess")
        self.recovered_before[turns[-1] if turns else self.messages[-1]] += recovered

    def merge_recovered_messages(self) -> list[ChatMessage]:
        return [
            m for anchor in self.messages for m in (*self.recovered_before.get(anchor, ()), anchor)
        ]


def _is_list_with_key(content: Any, key: str) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and key in first


LOADERS = (Loader("autogen", _detect_format, _load_traces),)
