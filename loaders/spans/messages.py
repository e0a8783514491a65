"""Extract prompts, answers and tool calls from the message formats of different frameworks."""

from typing import Any, NamedTuple

from msgspec import Struct

from dig_tag.loaders.spans.span import decode_json_text, get_first_value, read_text
from dig_tag.model.records import Object

_ROLES_BY_ALIAS = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
# The keys that may contain an object's messages or text, in order of priority.
_REQUEST_KEYS = ("question", "task", "prompt", "query", "request", "user_prompt", "new_message")
_ANSWER_KEYS = ("final_answer", "final_output", "answer", "raw", "response", "result")
_CONTAINER_KEYS = (
    "messages",
    "contents",
    "choices",
    "candidates",
    "generations",
    "message",
    "content",
)
_CONTENT_KEYS_BY_ROLE = {
    "user": (*_REQUEST_KEYS, *_CONTAINER_KEYS, "input", "inputs", "text", "args", "kwargs"),
    "assistant": (*_ANSWER_KEYS, *_CONTAINER_KEYS, "output", "outputs", "update", "text"),
}
_TEXT_PART_TYPES = ("text", "input_text", "output_text")
_CALL_PART_TYPES = ("tool_call", "tool_use", "function_call", "tool-call", "function")
_RESULT_PART_TYPES = ("tool_call_response", "tool_result", "function_call_output", "tool-result")
_CALL_KEYS = ("toolUse", "function_call", "functionCall")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")
_CALL_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_PART_TYPES = (*_TEXT_PART_TYPES, *_CALL_PART_TYPES, *_RESULT_PART_TYPES)
_PLAIN_MESSAGE_KEYS = frozenset({"role", "parts", "content", "finish_reason"})
_MAX_DEPTH = 12


class MessageToolCall(NamedTuple):
    id: str
    name: str
    args: Any


class MessageToolResult(NamedTuple):
    id: str
    value: Any


class SpanMessage(Struct, gc=False):
    role: str
    text: str = ""
    calls: tuple[MessageToolCall, ...] = ()
    results: tuple[MessageToolResult, ...] = ()


def read_messages(value: Any, role: str, depth: int = 0) -> list[SpanMessage]:
    """Return the messages in `value`. `role` is "user" for an input, "assistant" for an output."""
    value = decode_json_text(value)
    if isinstance(value, str):
        return [SpanMessage(role, value)] if value else []
    if depth > _MAX_DEPTH or not value:
        return []
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES_BY_ALIAS:
            return [_build_message(_ROLES_BY_ALIAS[value[0]], value[1])]
        if all(map(_is_part, value)):
            return [_build_message(role, value)]
        return [message for item in value for message in read_messages(item, role, depth + 1)]
    return _read_object_messages(value, role, depth) if isinstance(value, dict) else []


def _read_object_messages(value: Object, role: str, depth: int) -> list[SpanMessage]:
    if "lc" in value and isinstance(value.get("kwargs"), dict):  # LangChain's serialisation format
        value = value["kwargs"]
    if _is_part(value):
        return [_build_message(role, [value])]
    role_alias = value.get("role") or value.get("type")
    if isinstance(role_alias, str) and (
        message_role := _ROLES_BY_ALIAS.get(role_alias) or _ROLES_BY_ALIAS.get(role_alias.lower())
    ):
        nested = value.get("data")
        return [_read_role_message(message_role, nested if isinstance(nested, dict) else value)]
    if len(value) == 1 and (
        message_role := _ROLES_BY_ALIAS.get(next(iter(value)))
    ):  # Monocle's {role: text}
        [content] = value.values()
        nested = decode_json_text(content)
        parts = nested if isinstance(nested, list) else [nested]
        is_parts = message_role == "assistant" and all(map(_is_part, parts))
        return [_build_message(message_role, parts if is_parts else content)]
    for key in _CONTENT_KEYS_BY_ROLE[role]:
        if key in value and (messages := read_messages(value[key], role, depth + 1)):
            return messages
    return []


def _read_role_message(role: str, value: Object) -> SpanMessage:
    message = _build_message(
        role, get_first_value(value, "parts", "content", "contents"), value.get("tool_call_id")
    )
    extra = value.get("additional_kwargs")
    calls = value.get("tool_calls") or (isinstance(extra, dict) and extra.get("tool_calls"))
    if isinstance(calls, list):  # These duplicate any calls in the content.
        message.calls = tuple(_read_tool_call(call) for call in calls if isinstance(call, dict))
    return message


def _is_part(value: Any) -> bool:
    if not isinstance(value, dict) or "role" in value:
        return False
    if "type" in value:
        return value["type"] in _PART_TYPES
    keys = (*_CALL_KEYS, *_RESULT_KEYS, "tool.name")
    return any(key in value for key in keys) or (len(value) == 1 and "text" in value)


def _build_message(role: str, content: Any, call_id: Any = None) -> SpanMessage:
    message, texts = SpanMessage(role), []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict):
            part_type = part.get("type")
            if part_type in _CALL_PART_TYPES or "tool.name" in part:
                message.calls += (_read_tool_call(part),)
            elif part_type in _RESULT_PART_TYPES:
                message.results += (_read_tool_result(part),)
            elif isinstance(nested := get_first_value(part, *_CALL_KEYS), dict):
                message.calls += (_read_tool_call(nested),)
            elif isinstance(nested := get_first_value(part, *_RESULT_KEYS), dict):
                message.results += (_read_tool_result(nested),)
            elif part_type is None or part_type in _TEXT_PART_TYPES:
                texts.append(read_text(get_first_value(part, "text", "content")))
    message.text = "\n".join(part_text for part_text in texts if part_text not in ("", '""'))
    if role == "tool" and not message.results:
        message.results = (MessageToolResult(read_text(call_id), content),)
    return message


def _read_tool_call(value: Object) -> MessageToolCall:
    function = value["function"] if isinstance(value.get("function"), dict) else value
    name = read_text(get_first_value(function, "name", "tool.name", "toolName"))
    args = decode_json_text(get_first_value(function, "arguments", "args", "input", "tool.args"))
    return MessageToolCall(read_text(get_first_value(value, *_CALL_ID_KEYS)), name, args)


def _read_tool_result(value: Object) -> MessageToolResult:
    result = get_first_value(value, "response", "result", "output", "content")
    return MessageToolResult(read_text(get_first_value(value, *_CALL_ID_KEYS)), result)


def _get_plain_text(value: Any) -> str | None:
    """Return the text of a `value` that contains nothing else, such as one single-part message."""
    if type(value) is list and len(value) == 1:
        value = value[0]
    if type(value) is dict and "role" in value and value.keys() <= _PLAIN_MESSAGE_KEYS:
        value = value.get("parts") or value.get("content")
        if type(value) is list and len(value) == 1:
            value = value[0]
    if type(value) is dict and len(value) == 1 + (value.get("type") == "text"):
        value = value.get("text") or (value.get("content") if "type" in value else None)
    return value if type(value) is str else None


def get_last_text(value: Any, role: str) -> str:
    """Return the text of the last message from `role` in `value`."""
    messages = read_messages(value, role)
    candidates = [message for message in messages if message.role == role]
    if not candidates and role == "assistant":  # A graph node may answer with the "user" role.
        candidates = [message for message in messages[1:] if message.role == "user"]
    return next(
        (
            message.text
            for message in reversed(candidates)
            if message.text and not _is_transfer_back(message)
        ),
        "",
    )


def _is_transfer_back(message: SpanMessage) -> bool:
    """LangGraph's supervisor appends such a message to a worker's answer."""
    return bool(message.calls) and message.calls[0].name.startswith("transfer_back_to_")


def build_message_payload(value: Any, role: str) -> Object:
    """Build an event payload: the main text, and all of `value` if it contains more."""
    if value is None:
        return {}
    if (plain_text := _get_plain_text(value)) is not None:
        return {"text": plain_text}
    main_text, key = get_last_text(value, role), "input" if role == "user" else "output"
    return {"text": main_text, key: value} if main_text else {key: value}


def build_tool_result_payload(value: Any) -> Object:
    """Build the event payload of a tool result, which is data and not a list of messages."""
    if value is None:
        return {}
    if (plain_text := _get_plain_text(value)) is not None:
        return {"text": plain_text}
    if type(value) is dict and "goto" in value:  # A LangGraph Command, with the whole conversation.
        messages = read_messages(value.get("update"), "assistant")
        if messages and messages[-1].role == "tool" and messages[-1].text:
            return {"text": messages[-1].text, "output": value}
    return {"output": value}
