"""Infers the recipients of each message, and which message answers each request."""

import re
from collections.abc import Iterable
from itertools import pairwise

from dig_tag.loaders.conversations.code_execution import (
    EXECUTION_TOOL,
    extract_code,
    is_no_code_notice,
)
from dig_tag.loaders.conversations.message import (
    HUMAN_NAMES,
    ChatMessage,
    ContextKey,
    ToolCallMatcher,
)

MAX_DELIVERIES = 5_000_000

_TERMINATION_ONLY = re.compile(r"[\W_]*+(?:(?:TERMINATE|APPROVED?)\W*+)?")


def list_speakers(messages: list[ChatMessage]) -> list[str]:
    return list(dict.fromkeys(m.agent for m in messages if not (m.origin or m.parent_call_id)))


def infer_request(messages: list[ChatMessage]) -> None:
    """If no message is from the user, make the first public message the request."""
    first = next((m for m in messages if m.origin == "user" or m.is_public), None)
    if first and first.text and not any(message.origin == "user" for message in messages):
        first.request_goal = first.text


def broadcast_messages(messages: list[ChatMessage], members: Iterable[str] = ()) -> None:
    """Address each top-level message to all other speakers and `members` of a group chat."""
    keys = [ContextKey(agent) for agent in dict.fromkeys([*list_speakers(messages), *members])]
    if len(keys) * len(messages) > MAX_DELIVERIES:
        raise ValueError(
            f"{len(messages):,} messages to {len(keys):,} agents exceed the limit of "
            f"{MAX_DELIVERIES:,} deliveries; split the conversation"
        )
    for message in messages:
        if not (message.is_private or message.parent_call_id):
            sender = message.context_key
            others = {key: "message" for key in keys if key != sender}
            message.recipients = others | message.recipients


def route_agent_tools(messages: list[ChatMessage], matcher: ToolCallMatcher) -> None:
    """Make each call of an agent as a tool a delegation, and the agent's last message the reply."""
    messages_by_parent: dict[str, list[ChatMessage]] = {}
    for message in messages:
        if message.parent_call_id:
            messages_by_parent.setdefault(message.parent_call_id, []).append(message)
    for call in (c for m in messages for c in m.tool_calls if c.id in messages_by_parent):
        turns = [message for message in messages_by_parent[call.id] if not message.origin]
        if not turns:
            continue
        call.recipients[turns[0].context_key] = "delegation"
        for message, next_message in pairwise(messages_by_parent[call.id]):
            if not next_message.origin and next_message.context_key != message.context_key:
                message.recipients.setdefault(next_message.context_key, "message")
        if call.has_result:
            reply = turns[-1]
            reply.recipients[matcher.messages_by_call_id[call.id].context_key] = "reply"
            reply.error = reply.error or call.error
            if call.result not in (reply.text, {"result": reply.text}):
                reply.extra_payload["result"] = call.result


def mark_answers(messages: list[ChatMessage]) -> None:
    """Make the last substantive message of each request its answer, unless work was unfinished."""
    executes_code = any(message.tool == EXECUTION_TOOL for message in messages)
    is_decided = is_terminated = False
    for message in reversed(messages):
        if message.is_public and message.text.rstrip().endswith("TERMINATE"):
            is_terminated = True
        if not (is_decided or message.parent_call_id) and (
            _has_work_calls(message) or _is_substantive(message)
        ):
            is_decided = True
            has_pending_code = executes_code and not is_terminated and extract_code(message.text)
            is_working = _has_work_calls(message) or message.tool == EXECUTION_TOOL or message.error
            if not (is_working or has_pending_code or "handoff" in message.recipients.values()):
                message.answer = message.text
        if message.request_goal is not None:
            is_decided = is_terminated = False
            if not message.origin:
                message.answer = None


def _is_substantive(message: ChatMessage) -> bool:
    if not message.is_public or is_no_code_notice(message.text):
        return False
    target = str(message.extra_payload.get("target")).lower()
    if message.call_kind == "send" and target in HUMAN_NAMES:
        return False  # The framework generates this message when it hands off to the user.
    return bool(message.error or not _TERMINATION_ONLY.fullmatch(message.text))


def _has_work_calls(message: ChatMessage) -> bool:
    """Ignore transfers and loop exits, which some agents call in order to stop."""
    return any(not c.tool.startswith(("transfer_to_", "exit_loop")) for c in message.tool_calls)
