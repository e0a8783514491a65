"""Google ADK sessions and lists of their events, in snake_case or camelCase."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from dig_tag.loaders.base import Loader, Trace
from dig_tag.loaders.conversations import branches, code_execution, fields, replay, routing
from dig_tag.loaders.conversations.fields import (
    RawConversation,
    get_object_list,
    get_string_field,
    select_fields,
    sum_token_counts,
)
from dig_tag.loaders.conversations.message import (
    ChatMessage,
    ChatToolCall,
    ContextKey,
    ToolCallMatcher,
    create_unmatched_result,
)
from dig_tag.loaders.source import Source
from dig_tag.model.records import SCHEMA, Failure, Header, Object, Usage
from dig_tag.model.values import serialize_json

_LIST_KEYS = ("events", "sessions")
_EVENT_KEYS = ("invocation_id", "invocationId", "actions")
_TRANSFER_TOOLS = ("transfer_to_agent", "transfer_to_other_agent")
_EXECUTION_RESULT = "code_execution_result"
_KNOWN_PART_KEYS = frozenset(
    {
        "text",
        "thought",
        "thought_signature",
        "function_call",
        "function_response",
        "executable_code",
        _EXECUTION_RESULT,
    }
)


def _detect_format(source: Source) -> bool:
    session, first = source.first, fields.find_first_message(source.first, _LIST_KEYS)
    has_events = isinstance(session, dict) and "events" in session
    if has_events and select_fields(session, "app_name", "appName"):
        return True
    content = first.get("content")
    has_parts = isinstance(content, dict) and "parts" in content and "role" in content
    has_event_key = any(key in first for key in _EVENT_KEYS)
    return isinstance(first.get("author"), str) and (has_parts or has_event_key)


def _load_traces(source: Source) -> Iterable[Trace]:
    conversations = fields.iter_conversations(source, ("events",), _unwrap_sessions)
    traces = (_load_conversation(source, c) for c in conversations if c.items)
    return replay.collect_traces(source, traces)


def _unwrap_sessions(data: Any) -> Any:
    return data["sessions"] if fields.find_list_key(data, _LIST_KEYS) == "sessions" else data


def _load_conversation(source: Source, conversation: RawConversation) -> Trace:
    events = [item for item, _ in conversation.items if isinstance(item, dict)]
    reader = _AdkReader({str(event.get("author")) for event in events})
    last_complete_events = {
        str(event.get("author")): id(event) for event in events if not event.get("partial")
    }
    for index, (item, line) in enumerate(conversation.items):
        with fields.locate_errors(source, line or conversation.line, f"event {index}"):
            event = _normalize_keys(item, "an event")
            author = str(event.get("author"))
            if last_complete_events.get(author) == id(item):
                del last_complete_events[author]
            # Skip a streaming chunk if a later complete event repeats it.
            if not (event.get("partial") and author in last_complete_events):
                reader.read_event(index, event, line)
    messages = reader.messages
    routing.route_agent_tools(messages, reader.matcher)
    messages = branches.route_by_branch(messages, reader.branch_names)
    routing.mark_answers(messages)
    with fields.locate_errors(source, conversation.line, "the session"):
        session = _normalize_keys(conversation.wrapper, "a session")
        header = Header(
            schema=SCHEMA,
            id=get_string_field(session, "id", "session_id") or None,
            format="adk",
            project=get_string_field(session, "app_name") or None,
            metadata=select_fields(session, "user_id", "state", "context") or None,
        )
    units = reader.source_units
    return replay.build_trace(header, messages, units, units[:1], activation_per_message=False)


class _AdkReader:
    def __init__(self, authors: set[str]) -> None:
        self.authors = authors - {"user"}
        self.messages: list[ChatMessage] = []
        self.branch_names: dict[ChatMessage, str] = {}
        self.matcher = ToolCallMatcher()
        self.source_units: list[Any] = []
        self.events_by_id: dict[str, Object] = {}
        self.calls_with_events: set[str] = set()  # Agent tools whose events are in the session.

    def read_event(self, index: int, event: Object, line: int | None) -> None:
        source_id, author = get_string_field(event, "id"), get_string_field(event, "author")
        if not author:
            raise ValueError("`author` is missing")
        if self.events_by_id.get(source_id) == event and source_id:
            return
        has_unique_id = source_id and source_id not in self.events_by_id
        message_id = source_id if has_unique_id else f"event{index}"
        self.events_by_id[message_id] = event
        message = ChatMessage(message_id, source_id or str(index), author, line=line)
        message.parent_call_id = self._find_parent_call_id(event)
        message.at = fields.parse_timestamp(event.get("timestamp"), message.flags)
        content = event.get("content")
        if isinstance(content, str):  # ADK's database stores `content` as a JSON string.
            decoded = fields.parse_arguments(content)
            content = decoded if "parts" in decoded else {"parts": [{"text": content}]}
        raw_parts = get_object_list(_normalize_keys(content, "`content`"), "parts")
        parts = [_normalize_keys(part, "a part") for part in raw_parts]
        actions = _normalize_keys(event.get("actions"), "`actions`")
        actions = select_fields(actions, *actions)
        self.branch_names[message] = get_string_field(event, "branch")
        self._read_text(message, event, parts)
        if not event.get("partial"):
            self.source_units.append([source_id, author, message.text])

        has_content = bool(message.text or message.extra_payload or message.error or message.usage)
        for part in parts:
            self._read_call(message, part)
        if has_content or message.tool_calls:
            self._add_message(message, actions)
        matched = [call for i, p in enumerate(parts) if (call := self._read_result(message, i, p))]
        if matched:
            matched[-1].metadata = {"actions": actions} if actions else None
            matched[-1].writes = _list_artifacts(actions)
        elif actions and not (has_content or message.tool_calls):
            self._add_actions(message, actions)
        self._add_handoff(message, matched, get_string_field(actions, "transfer_to_agent"))

    def _find_parent_call_id(self, event: Object) -> str:
        """An agent that is called as a tool runs on the branch `NAME@CALL_ID`."""
        branch = get_string_field(event, "branch").split(".")
        source_ids = [get_string_field(event, "isolation_scope")]
        source_ids += [segment.partition("@")[2] for segment in reversed(branch)]
        calls = self.matcher.calls_by_source_id
        call_id = next((calls[source_id].id for source_id in source_ids if source_id in calls), "")
        self.calls_with_events.add(call_id)
        return call_id

    def _read_text(self, message: ChatMessage, event: Object, parts: list[Object]) -> None:
        transcriptions = [
            _normalize_keys(event.get(f"{direction}_transcription"), "a transcription")
            for direction in ("input", "output")
        ]
        texts = [
            (get_string_field(part, "text"), bool(part.get("thought")))
            for part in parts + transcriptions
        ]
        message.text = "\n".join(text for text, thought in texts if text and not thought)
        extra = {
            "thought": "\n".join(text for text, thought in texts if text and thought),
            "parts": [part for part in parts if not _KNOWN_PART_KEYS.issuperset(part)],
            "grounding": event.get("grounding_metadata"),
        }
        message.extra_payload = select_fields(extra, *extra)
        message.tool = get_string_field(event, "model_version") or message.tool
        message.usage = _parse_usage(event.get("usage_metadata"))
        message.reads = _list_grounding_uris(extra["grounding"])
        code = get_string_field(event, "error_code")
        cause = get_string_field(event, "error_message")
        if (code or cause) and code != "STOP":
            message.error = Failure(type=code or "Error", message=cause)
        if event.get("output") is not None and not parts:  # A workflow function.
            path = get_string_field(_normalize_keys(event.get("node_info"), "`node_info`"), "path")
            message.call_kind = "environment"
            message.tool = path.rpartition("/")[2].partition("@")[0] or "function"
            output = event["output"]
            message.text = output if isinstance(output, str) else serialize_json(output)

    def _add_message(self, message: ChatMessage, actions: Object) -> None:
        message.metadata = {"actions": actions} if actions else None
        if message.agent == "user" and not message.tool_calls:
            message.mark_as_prompt()
        self.messages.append(message)

    def _add_actions(self, message: ChatMessage, actions: Object) -> None:
        """Add an event in which a callback or the application, not a model, changed the session."""
        message.extra_payload = {"author": message.agent, "actions": actions}
        if get_string_field(actions, "transfer_to_agent") and message.agent != "user":
            message.call_kind, message.tool = "send", "transfer"
        else:
            message.origin, message.agent, message.is_private = "environment", "", True
        self.messages.append(message)

    def _read_call(self, message: ChatMessage, part: Object) -> None:
        if call := _normalize_keys(part.get("function_call"), "`function_call`"):
            args = fields.parse_arguments(call.get("args"))
            call_id, tool = get_string_field(call, "id"), get_string_field(call, "name")
            self.matcher.add_call(message, call_id, tool, args)
        elif code := _normalize_keys(part.get("executable_code"), "`executable_code`"):
            self.matcher.add_call(message, "", code_execution.EXECUTION_TOOL, code)

    def _read_result(self, message: ChatMessage, number: int, part: Object) -> ChatToolCall | None:
        if response := _normalize_keys(part.get("function_response"), "`function_response`"):
            call_id, tool = get_string_field(response, "id"), get_string_field(response, "name")
            result = response.get("response")
            if response.get("parts"):
                result = {"response": result, "parts": response["parts"]}
            error = _parse_failure(result)
        elif response := _normalize_keys(part.get(_EXECUTION_RESULT), f"`{_EXECUTION_RESULT}`"):
            call_id, tool = "", code_execution.EXECUTION_TOOL
            result = get_string_field(response, "output")
            outcome = get_string_field(response, "outcome")
            has_failed = outcome in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
            error = Failure(type=outcome, message=result) if has_failed else None
        else:
            return None
        tool_call = self.matcher.match_result(call_id, tool, result, error, message.at)
        if tool_call is None:
            unmatched = create_unmatched_result(message, number, response)
            if earlier_call := self.matcher.calls_by_source_id.get(call_id):
                # A long-running tool returned another result.
                caller = self.matcher.messages_by_call_id[earlier_call.id]
                unmatched.flags, unmatched.recipients = [], {caller.context_key: ""}
            unmatched.is_private = True
            self.messages.append(unmatched)
        elif tool_call.id not in self.calls_with_events and self._is_agent_tool(tool_call):
            self.messages.append(_create_placeholder_message(tool_call))
        return tool_call

    def _is_agent_tool(self, tool_call: ChatToolCall) -> bool:
        """Infer an `AgentTool` from the call's shape, because the session omits its events."""
        tool, args, result = tool_call.tool, tool_call.args, tool_call.result
        takes_only_request = [*args] == ["request"] and isinstance(args["request"], str)
        returns_text = isinstance(result, dict) and isinstance(result.get("result"), str)
        has_agent_suffix = tool.lower().endswith("agent")
        return tool in self.authors or (takes_only_request and (returns_text or has_agent_suffix))

    def _add_handoff(self, message: ChatMessage, matched: list[ChatToolCall], target: str) -> None:
        call = next((call for call in matched if call.tool in _TRANSFER_TOOLS), None)
        if call and not call.error:
            target = target or get_string_field(call.args, "agent_name")
        call = call or (matched[-1] if matched else None)  # Any tool can set the action.
        if target and target != message.agent:
            (call or message).recipients[ContextKey(target, message.parent_call_id)] = "handoff"


def _create_placeholder_message(tool_call: ChatToolCall) -> ChatMessage:
    result = tool_call.result
    text = result["result"] if isinstance(result, dict) and [*result] == ["result"] else result
    return ChatMessage(
        f"{tool_call.id}/agent",
        None,
        tool_call.tool,
        tool_call.id,
        text=text if isinstance(text, str) else serialize_json(result),
        call_kind="send",
        tool="message",
        at=tool_call.ended_at,
        inferred=True,
        flags=["taken for an agent used as a tool; the session does not show its own work"],
    )


def _parse_failure(result: Any) -> Failure | None:
    if not isinstance(result, dict):
        return None
    status = str(result.get("status")).lower()
    if not (result.get("error") or result.get("isError") or status in ("error", "failed")):
        return None
    cause = result.get("error_message") or result.get("error") or result.get("message") or result
    return Failure(message=cause if isinstance(cause, str) else serialize_json(cause))


def _list_artifacts(actions: Object) -> list[str]:
    artifacts = actions.get("artifact_delta")
    return [f"artifact:{name}" for name in artifacts] if isinstance(artifacts, dict) else []


def _list_grounding_uris(value: Any) -> list[str]:
    chunks = get_object_list(_normalize_keys(value, "`grounding_metadata`"), "grounding_chunks")
    pages = (_normalize_keys(chunk.get("web"), "`web`") for chunk in chunks)
    return [uri for page in pages if (uri := get_string_field(page, "uri"))]


def _parse_usage(value: Any) -> Usage | None:
    counts = _normalize_keys(value, "`usage_metadata`")
    if not counts:
        return None
    return Usage(
        tokens_in=sum_token_counts(counts, "prompt_token_count", "tool_use_prompt_token_count"),
        tokens_out=sum_token_counts(counts, "candidates_token_count", "thoughts_token_count"),
        tokens_cached=sum_token_counts(counts, "cached_content_token_count"),
    )


def _normalize_keys(value: Any, name: str) -> Object:
    """Convert top-level keys to snake_case and drop nulls. Nested keys may be user data."""
    return {
        _to_snake_case(k): v for k, v in fields.require_object(value, name).items() if v is not None
    }


@lru_cache(maxsize=1024)
def _to_snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


LOADERS = (Loader("adk", _detect_format, _load_traces),)
