"""Conversion of a caller's Python values to the values that records hold."""

import reprlib
from collections.abc import Iterable
from typing import Any

import msgspec

from dig_tag.model.records import Object


def to_list(items: Any) -> list[Any]:
    """Return an iterable as a list, and wrap a string or any other single value in one."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def to_payload(value: Any) -> Object:
    """Return a dict unchanged. Wrap a string under `text`, and other values under `value`."""
    if isinstance(value, dict):
        return value
    return {"text" if isinstance(value, str) else "value": value}


def to_json_value(value: Any) -> Any:
    """Return a JSON-compatible copy of any `value`, so that its type never fails a tool call."""
    try:
        return msgspec.to_builtins(value, str_keys=True, enc_hook=_encode_unsupported_type)
    except TypeError, RecursionError:
        return {"repr": reprlib.repr(value)}


def _encode_unsupported_type(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(type(value), "model_dump") else str(value)
