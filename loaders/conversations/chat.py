"""Plain lists of OpenAI-style messages, as AG2 and the Who&When benchmark save them.

Only the fields named in this module are read, so a benchmark's labels cannot reach the graph.
"""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from dig_tag.loaders.base import Loader, Trace
from dig_tag.loaders.conversations import code_execution, fields, magentic, replay, routing
from dig_tag.loaders.conversations.fields import (
    RawConversation,
    get_object_list,
    get_string_field,
    select_fields,
)
from dig_tag.loaders.conversations.message import (
    HUMAN_NAMES,
    UNMATCHED_RESULT_FLAG,
    ChatMessage,
    ChatToolCall,
    ContextKey,
    ToolCallMatcher,
    create_unmatched_result,
)
from dig_tag.loaders.source import Source
from dig_tag.model.records import SCHEMA, Failure, Header, Object

_LIST_KEYS = ("messages", "chat_history", "history")
_NAME_KEYS = ("name", "sender", "speaker", "agent")
_CALL_KEYS = ("tool_calls", "function_call")
_REASONING_KEYS = ("reasoning_content", "reasoning", "summary", "refusal")
_IDENTITY_KEYS = ("id", "timestamp", "created_at")
_RESULT_ROLES = ("tool", "function", "function_call_output")
_GENERIC_ROLES = HUMAN_NAMES | {"assistant"}
_ANNOTATED_ROLE = re.compile(
    r"([^()]+) \((?:-> ([^()]+)|(thought|termination condition|final answer))\)"
)
_ERROR_PREFIX = re.compile(r"Error\b[^\n:]{0,40}:")


def _detect_format(source: Source) -> bool:
    first = fields.find_first_message(source.first, _LIST_KEYS)
    has_wrapper = fields.find_list_key(source.first, _LIST_KEYS) is not None
    sender_keys = ("role", *_NAME_KEYS) if has_wrapper else ("role", "sender", "speaker")
    return any(isinstance(first.get(key), str) for key in sender_keys) and any(
        key in first for key in ("content", *_CALL_KEYS)
    )


def _load_traces(source: Source) -> Iterable[Trace]:
    conversations = fields.iter_conversations(source, _LIST_KEYS)
    traces = (_load_conversation(source, c) for c in conversations if c.items)
    return replay.collect_traces(source, traces)


def _load_conversation(source: Source, conversation: RawConversation) -> Trace:
    reader = _ChatReader(conversation.wrapper)
    for index, (item, line) in enumerate(conversation.items):
        with fields.locate_errors(source, line or conversation.line, f"message {index}"):
            reader.read_message(index, fields.require_object(item, "a message"), line)
    with fields.locate_errors(source, conversation.line, "the conversation"):
        messages = reader.route_messages()
    identifiers = select_fields(conversation.wrapper, "question_ID", "chat_id", "id")
    metadata = identifiers | select_fields(conversation.wrapper, "summary", "cost")
    header = Header(schema=SCHEMA, format="chat", metadata=metadata or None)
    units = [
        select_fields(item, "role", *_NAME_KEYS, *_IDENTITY_KEYS, "content", *_CALL_KEYS)
        for item, _ in conversation.items
    ]
    # Many conversations share a system prompt, so the seed includes the first other message.
    first_index = next((n for n, unit in enumerate(units) if not _is_system_message(unit)), 0)
    return replay.build_trace(header, messages, units, [identifiers, units[: first_index + 1]])


class _ChatReader:
    def __init__(self, wrapper: Object) -> None:
        self.wrapper = wrapper
        self.messages: list[ChatMessage] = []
        self.matcher = ToolCallMatcher()
        self.unnamed_roles: dict[ChatMessage, str] = {}
        self.explicit_recipients: dict[ChatMessage, list[str]] = {}
        self.matched_calls: dict[ChatMessage, list[ChatToolCall]] = {}
        self.annotated_speakers: set[str] = set()  # A sole annotated speaker is an orchestrator.

    def read_message(self, index: int, item: Object, line: int | None) -> None:
        agent = get_string_field(item, *_NAME_KEYS)
        message = ChatMessage(f"m{index}", str(index), agent, line=line)
        timestamp = item.get("timestamp", item.get("created_at"))
        message.at = fields.parse_timestamp(timestamp, message.flags)
        message.text, message.extra_payload = fields.parse_content(item.get("content"))
        message.extra_payload |= select_fields(item, *_REASONING_KEYS)
        message.metadata = select_fields(item, "id") or None
        message.tool = get_string_field(item, "model") or message.tool
        message.usage = fields.parse_openai_usage(item.get("usage"))
        role = get_string_field(item, "role", "type")
        if not (role or message.agent):
            raise ValueError("`role` and `name` are both missing")
        self.messages.append(message)
        if _is_system_message(item):
            message.origin, message.agent = "system", ""
        elif results := _extract_results(item, role.lower(), message):
            self._read_results(message, results, by_agent="tool_responses" in item)
        else:
            self._read_speaker(message, item, role)
            for call in _extract_calls(item, role, message):
                self._read_call(message, call)

    def _read_speaker(self, message: ChatMessage, item: Object, role: str) -> None:
        recipients = item.get("recipient") or item.get("receiver") or item.get("to")
        if role == "function_call":  # The item's `name` is the tool's, not the agent's.
            message.agent, role = "", "assistant"
        if role == "reasoning":
            message.is_private, role = True, "assistant"
        if match := _ANNOTATED_ROLE.fullmatch(role):
            message.agent, recipients, annotation = match.groups()
            message.is_private = annotation is not None and annotation != "final answer"
            self.annotated_speakers.add(message.agent)
        if recipients:
            names = recipients if isinstance(recipients, list) else [recipients]
            self.explicit_recipients[message] = [n for n in names if isinstance(n, str) and n]
        # Under an orchestrator, `Assistant` is a worker's name.
        if not (message.agent or self.annotated_speakers) and role.lower() in _GENERIC_ROLES:
            self.unnamed_roles[message] = role = role.lower()
        message.agent = message.agent or role

    def _read_call(self, message: ChatMessage, call: Object) -> None:
        nested = fields.require_object(call.get("function") or call.get("custom"), "`function`")
        function = nested or call
        args = next((function[k] for k in ("arguments", "args", "input") if k in function), None)
        call_id, tool = get_string_field(call, "call_id", "id"), get_string_field(function, "name")
        self.matcher.add_call(message, call_id, tool, fields.parse_arguments(args))
        if message.text == "None":  # An AG2 group chat converts null content to a string.
            message.text = ""

    def _read_results(self, message: ChatMessage, results: list[Object], by_agent: bool) -> None:
        """If `by_agent`, as in AG2, `name` is the executing agent's. Otherwise it is the tool's."""
        matched = self.matched_calls[message] = []
        for number, result in enumerate(results):
            value = result.get("content", result.get("output"))
            text = fields.parse_content(value)[0]
            is_error = result.get("is_error") or result.get("status") == "error"
            error = Failure(message=text) if is_error or _ERROR_PREFIX.match(text) else None
            call_id = get_string_field(result, "tool_call_id", "tool_use_id", "call_id")
            tool = get_string_field(result, "name")
            if tool_call := self.matcher.match_result(call_id, tool, value, error, message.at):
                matched.append(tool_call)
            elif len(results) > 1:
                self.messages.append(create_unmatched_result(message, number, result))
            else:
                message.extra_payload |= {} if message.text else {"result": value}
                message.flags.append(UNMATCHED_RESULT_FLAG)
        if by_agent and message.agent:
            message.call_kind, message.tool = "send", "message"
        elif not matched:
            message.origin, message.agent = "environment", ""
        else:  # Move the calls to this message, so that they can be found by its index.
            message.agent, message.call_kind = "", None
            for tool_call in matched:
                caller = self.matcher.messages_by_call_id[tool_call.id]
                caller.tool_calls.remove(tool_call)
                if tool_call.source_id.startswith(f"{caller.source_id}."):  # The id was generated.
                    tool_call.source_id = str(message.source_id)
                message.tool_calls.append(tool_call)

    def route_messages(self) -> list[ChatMessage]:
        self._name_speakers()
        self._mark_prompts()
        messages = [*self._read_system_prompts(), *self._read_question(), *self.messages]
        routing.infer_request(messages)
        code_execution.mark_executions(messages)
        orchestrator = min(self.annotated_speakers) if len(self.annotated_speakers) == 1 else None
        orchestrator = orchestrator or magentic.find_orchestrator(messages)
        if orchestrator:
            for message, names in self.explicit_recipients.items():
                message.recipients = {ContextKey(name): "message" for name in names}
            magentic.route_through_orchestrator(messages, orchestrator)
        else:
            self._route_group_chat(messages)
            routing.mark_answers(messages)
        return messages

    def _name_speakers(self) -> None:
        """Name the speakers that AG2 leaves unnamed, and the callers of moved tool calls."""
        agent_names = {m.agent for m in self.messages if m.agent and m not in self.unnamed_roles}
        is_chat_result = "chat_history" in self.wrapper and "summary" in self.wrapper
        is_two_agent_chat = len(agent_names) == 2 and (
            is_chat_result or any(m.call_kind for m in self.matched_calls)
        )
        for previous, message in pairwise([ChatMessage("", None), *self.messages]):
            role, has_calls = self.unnamed_roles.get(message), "tool_calls" in message.extra_payload
            if role and has_calls and is_two_agent_chat and previous.agent in agent_names:
                [message.agent] = agent_names - {previous.agent}  # The two agents alternate.
            elif role and is_chat_result:  # The initiator has the role `assistant`.
                is_recipient = previous.agent != "recipient" if has_calls else role != "assistant"
                message.agent = "recipient" if is_recipient else "initiator"
        for message, tool_calls in self.matched_calls.items():
            if message.call_kind is None:
                message.agent = self.matcher.messages_by_call_id[tool_calls[0].id].agent

    def _mark_prompts(self) -> None:
        """Distinguish the user from an agent that is named `user` but runs tools or code."""
        reports = {m for m in self.messages if code_execution.parse_exit_code(m.text) is not None}
        tool_users = {m.agent for m in self.matched_calls}
        tool_users |= {m.agent for m in self.messages if m.tool_calls or m in reports}
        for message in self.messages:
            if message.agent.lower() not in HUMAN_NAMES:
                continue
            is_unnamed = message in self.unnamed_roles
            if is_unnamed and message in reports:
                message.agent = "executor"
            elif (is_unnamed and not message.tool_calls) or message.agent not in tool_users:
                message.mark_as_prompt()

    def _read_system_prompts(self) -> list[ChatMessage]:
        prompts = self.wrapper.get("system_prompt")
        speakers = set(routing.list_speakers(self.messages))
        if not isinstance(prompts, dict):
            return [_create_external_message("system", "system", prompts)] if prompts else []
        messages = []
        for number, (agent, text) in enumerate(prompts.items()):
            messages.append(message := _create_external_message(f"system{number}", "system", text))
            message.is_private, message.metadata = True, {"agent": agent}
            message.recipients = {ContextKey(agent): "message"} if agent in speakers else {}
        return messages

    def _read_question(self) -> list[ChatMessage]:
        """Return the wrapper's `question` as a prompt, unless the list already has a prompt."""
        question = self.wrapper.get("question")
        if not question or any(message.origin == "user" for message in self.messages):
            return []
        message = _create_external_message("question", "user", question)
        message.mark_as_prompt()
        return [message]

    def _route_group_chat(self, messages: list[ChatMessage]) -> None:
        agents = dict.fromkeys(routing.list_speakers(messages))
        agents_by_transfer_tool = {
            f"transfer_to_{agent}".lower().replace(" ", "_"): agent for agent in agents
        }
        direct_messages = set()
        for message in messages:
            names = self.explicit_recipients.get(message, [])
            # A recipient that sends no message is the chat manager, which broadcasts.
            if any(name in agents or name.lower() in HUMAN_NAMES for name in names):
                direct_messages.add(message)
                message.recipients = {ContextKey(n): "message" for n in names if n in agents}
            for tool_call in message.tool_calls:
                target = agents_by_transfer_tool.get(re.sub(r"_\d+$", "", tool_call.tool.lower()))
                target = agents_by_transfer_tool.get(tool_call.tool.lower(), target)
                if target and target != message.agent and not tool_call.error:
                    message.recipients[ContextKey(target)] = "handoff"
        routing.broadcast_messages([m for m in messages if m not in direct_messages], agents)


def _extract_calls(item: Object, role: str, message: ChatMessage) -> list[Object]:
    if role == "function_call":
        return [item]
    calls = [*get_object_list(item, "tool_calls"), *_pop_content_parts(message, "tool_use")]
    if legacy_call := fields.require_object(item.get("function_call"), "`function_call`"):
        calls = calls or [legacy_call]
    if calls:
        message.extra_payload["tool_calls"] = calls
    return calls


def _extract_results(item: Object, role: str, message: ChatMessage) -> list[Object]:
    own_results = [item] if role in _RESULT_ROLES else []
    blocks = _pop_content_parts(message, "tool_result")
    if blocks and (message.text or message.extra_payload):  # The message also has user content.
        blocks[-1] = blocks[-1] | {"content": item["content"]}
    return get_object_list(item, "tool_responses") or blocks or own_results


def _pop_content_parts(message: ChatMessage, part_type: str) -> list[Object]:
    matching, remaining = list[Object](), []
    for part in message.extra_payload.pop("parts", []):
        if isinstance(part, dict) and part.get("type") == part_type:
            matching.append(part)
        else:
            remaining.append(part)
    message.extra_payload |= {"parts": remaining} if remaining else {}
    return matching


def _is_system_message(item: Object) -> bool:
    return get_string_field(item, "role").lower() in ("system", "developer")


def _create_external_message(message_id: str, origin: Any, content: Any) -> ChatMessage:
    text, extra = fields.parse_content(content)
    return ChatMessage(message_id, None, origin=origin, text=text, extra_payload=extra)


LOADERS = (Loader("chat", _detect_format, _load_traces),)
