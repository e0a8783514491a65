"""Reads fields of untrusted JSON. A wrong type raises `ValueError`; see `locate_errors`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from dig_tag.loaders.source import Source
from dig_tag.model import times
from dig_tag.model.records import Object, Usage
from dig_tag.model.values import serialize_json


class RawConversation(NamedTuple):
    wrapper: Object  # The object that contains the message list, or an empty one.
    items: list[tuple[Any, int | None]]  # Each message, with its line if it is a top-level value.
    line: int


def iter_conversations(
    source: Source, list_keys: tuple[str, ...], unwrap: Callable[[Any], Any] = lambda data: data
) -> Iterator[RawConversation]:
    """Yield each message list, bare or under one of `list_keys`, then the top-level messages."""
    top_level_messages: list[tuple[Any, int | None]] = []
    for line, value in source.values:
        data: Any = [*map(unwrap, value)] if isinstance(value, list) else unwrap(value)
        if isinstance(data, dict) and find_list_key(data, list_keys) is None:
            top_level_messages.append((data, line))
            continue
        conversations: list[Any] = data if _is_conversation_list(data, list_keys) else [data]
        for conversation in conversations:
            key = find_list_key(conversation, list_keys)
            items = conversation[key] if key else conversation
            if not isinstance(items, list):
                raise source.error(line, f"expected messages in a list or under `{list_keys[0]}`")
            yield RawConversation(conversation if key else {}, [(i, None) for i in items], line)
    if top_level_messages:
        yield RawConversation({}, top_level_messages, top_level_messages[0][1] or 1)


def find_first_message(data: Any, list_keys: tuple[str, ...]) -> Object:
    """Return the message that format detection inspects, or an empty object."""
    for _ in range(3):
        if key := find_list_key(data, list_keys):
            data = data[key]
        if isinstance(data, list) and data:
            data = data[0]
    return data if isinstance(data, dict) else {}


def find_list_key(data: Any, list_keys: tuple[str, ...]) -> str | None:
    if isinstance(data, dict):
        return next((key for key in list_keys if isinstance(data.get(key), list)), None)
    return None


def _is_conversation_list(data: Any, list_keys: tuple[str, ...]) -> bool:
    if not (isinstance(data, list) and data):
        return False
    return isinstance(data[0], list) or find_list_key(data[0], list_keys) is not None


@contextmanager
def locate_errors(source: Source, line: int, location: str) -> Iterator[None]:
    """Convert a `ValueError` to a `BadInput` that names `source`, `line` and `location`."""
    try:
        yield
    except ValueError as error:
        raise source.error(line, f"{location}: {error}") from None


def require_object(value: Any, name: str) -> Object:
    """Return the object `value`, or an empty one for None. `name` is used in the error."""
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{name} must be an object")
    return value or {}


def get_object_list(data: Object, key: str) -> list[Object]:
    value = data.get(key) or []
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise ValueError(f"`{key}` must be a list of objects")
    return value


def get_string_field(data: Object, *keys: str) -> str:
    """Return the first non-empty value among `keys` as a string, or the empty string."""
    for key in keys:
        value = data.get(key)
        if isinstance(value, dict | list):
            raise ValueError(f"`{key}` must be a string")
        if value is not None and value != "":
            return str(value)
    return ""


def select_fields(data: Object, *keys: str) -> Object:
    """Return the entries of `data` for `keys`, omitting null and empty values."""
    return {key: data[key] for key in keys if data.get(key) not in (None, "", [], {})}


def sum_token_counts(data: Object, *keys: str) -> int | None:
    counts = [text.removesuffix(".0") for key in keys if (text := get_string_field(data, key))]
    if not all(text.isdecimal() and len(text) < 15 for text in counts):
        raise ValueError(f"`{keys[0]}` must be a token count (a non-negative integer)")
    return sum(map(int, counts)) if counts else None


def parse_openai_usage(value: Any) -> Usage | None:
    counts = require_object(value, "the token usage")
    if not counts:
        return None
    return Usage(
        tokens_in=sum_token_counts(counts, "prompt_tokens"),
        tokens_out=sum_token_counts(counts, "completion_tokens"),
    )


def parse_timestamp(value: Any, flags: list[str]) -> int | None:
    """Parse `value`, or append to `flags` if it is invalid. Ordering does not depend on it."""
    if value is None or value == "":
        return None
    if isinstance(value, int | float) and 10**11 < value < 10**14:  # Milliseconds.
        value /= 1000
    try:
        return times.parse_time(value)
    except ValueError, OverflowError:
        flags.append(
            f"its time, {serialize_json(value)}, is neither ISO 8601 nor seconds since the epoch"
        )
        return None


def parse_arguments(value: Any) -> Object:
    """Parse tool arguments, which may be a JSON string. Wrap any non-object in `arguments`."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value or "{}")
    return value if isinstance(value, dict) else {} if value is None else {"arguments": value}


def parse_content(value: Any) -> tuple[str, Object]:
    """Split a message's content into its text and a payload of its other parts, such as images."""
    if value is None or isinstance(value, str):
        return value or "", {}
    if not isinstance(value, list):
        return serialize_json(value), {}
    texts = [part.get("text") if isinstance(part, dict) else part for part in value]
    others = [part for part, text in zip(value, texts, strict=True) if not isinstance(text, str)]
    return "\n".join(t for t in texts if isinstance(t, str)), {"parts": others} if others else {}
