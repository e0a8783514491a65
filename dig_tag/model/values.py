"""Lossless encoding of JSON values as Neo4j strings that Cypher can search."""

import json
from typing import Any

import msgspec
import xxhash

from dig_tag.errors import Rejected

MAX_DEPTH = 200
MAX_VALUE_LENGTH = 128_000_000  # Neo4j needs several times a value's size in its heap
CAPTION_LENGTH = 60
ENCODED_FIELDS = frozenset({"args", "detail", "goal", "metadata", "payload", "rule", "state"})

_JSON_FIRST_CHARACTERS = frozenset('{["-0123456789') | {""}
_JSON_KEYWORDS = frozenset({"true", "false", "null", "NaN", "Infinity"})
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_encode_json_fast = msgspec.json.Encoder().encode
_encode_canonical = msgspec.json.Encoder(order="deterministic").encode


def _is_json_like(text: str) -> bool:
    return text[:1] in _JSON_FIRST_CHARACTERS or text in _JSON_KEYWORDS


def escape_surrogates(text: str) -> str:
    """Replace each lone surrogate, which Neo4j rejects, by its JSON escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def serialize_json(value: Any) -> str:
    try:
        data = _encode_json_fast(value)
        if b"null" not in data:  # which is also how msgspec writes NaN and infinity
            return data.decode()
    except UnicodeEncodeError:
        pass
    return escape_surrogates(_encode_json(value))


def encode_value(value: Any) -> str | None:
    """Return JSON text, except for None and for strings that cannot be mistaken for JSON."""
    if value is None:
        return None
    is_plain_text = (
        isinstance(value, str) and not _is_json_like(value) and escape_surrogates(value) == value
    )
    text: str = value if is_plain_text else serialize_json(value)
    if len(text) > 2 * MAX_DEPTH:
        if len(text) > MAX_VALUE_LENGTH:
            raise Rejected(
                f"a value has {len(text):,} characters, over the limit of {MAX_VALUE_LENGTH:,}; "
                "keep it in a file, and record the file's name"
            )
        if not is_plain_text and text.count("{") + text.count("[") > MAX_DEPTH:
            _validate_depth(value)
    return text


def decode_value(text: str | None) -> Any:
    return json.loads(text) if text is not None and _is_json_like(text) else text


def _validate_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return
        level = [x for c in containers for x in (c.values() if isinstance(c, dict) else c)]
    raise Rejected(f"a value is nested more than {MAX_DEPTH} levels deep; flatten it")


def serialize_canonical(value: Any) -> bytes:
    """Bytes that are equal for equal values or records, whatever the order of their keys."""
    try:
        return _encode_canonical(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), sort_keys=True).encode()


def fingerprint(value: Any) -> int:
    """Return a 63-bit hash of the JSON value `value`, independent of key order."""
    return xxhash.xxh3_64_intdigest(serialize_canonical(value)) >> 1


def compute_short_hash(value: Any, length: int = 8) -> str:
    return xxhash.xxh3_128_hexdigest(serialize_canonical(value))[:length]


def format_caption(text: str, length: int = CAPTION_LENGTH) -> str:
    """Return the start of `text` as one line of at most `length` characters."""
    start = " ".join(text[: 2 * length].split())
    return escape_surrogates(start if len(start) <= length else start[: length - 1] + "…")
