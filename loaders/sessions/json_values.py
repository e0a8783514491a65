"""Lenient access to transcript JSON. Schemas vary by version, so a wrong type reads as empty."""

import json
from typing import Any

from dig_tag.model.records import Object

_MAX_COUNT = 2**40


def try_parse_json(text: Any) -> Any:
    """Return the value that `text` encodes, or None if it is not a string of valid JSON."""
    try:
        return json.loads(text)
    except TypeError, ValueError, RecursionError:
        return None


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(*values: Any) -> str:
    """Return the first of `values` that is a non-empty string, or an empty string."""
    for value in values:
        if value and isinstance(value, str):
            return value
    return ""


def as_count(value: Any) -> int:
    try:
        count = int(value or 0)
    except TypeError, ValueError, OverflowError:
        return 0
    return count if 0 <= count < _MAX_COUNT else 0


def split_content(content: Any) -> tuple[list[str], list[Any]]:
    """Return the texts of a message or tool result, and its other blocks, such as images."""
    texts, other_blocks = [], []
    for block in content if isinstance(content, list) else [] if content is None else [content]:
        text = block.get("text") if isinstance(block, dict) else block
        if isinstance(text, str):
            texts.append(text)
        else:
            other_blocks.append(block)
    return texts, other_blocks


def build_payload(content: Any) -> Object:
    texts, other_blocks = split_content(content)
    return {"text": "\n".join(texts)} | ({"blocks": other_blocks} if other_blocks else {})


def extract_tag_text(text: str, tag: str) -> str:
    """Return the text between the first `<tag>` and the last `</tag>`."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()
