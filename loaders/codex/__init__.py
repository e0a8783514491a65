"""Codex rollouts, with their sub-agents."""

from collections.abc import Iterator

from dig_tag.loaders.base import Loader, Trace
from dig_tag.loaders.source import Source
lazy from dig_tag.loaders.codex.session import read_session

_WRAPPER_TYPES = ("session_meta", "response_item", "turn_context", "event_msg")
_LEGACY_HEADER_KEYS = frozenset({"id", "timestamp", "instructions", "git", "cwd", "model_provider"})


def detect_codex(source: Source) -> bool:
    first = source.first_item
    if not isinstance(first, dict):
        return False
    if first.get("type") in _WRAPPER_TYPES:
        return "payload" in first
    is_legacy_header = {"id", "timestamp"} < first.keys() <= _LEGACY_HEADER_KEYS
    is_index_entry = first.keys() in (
        {"session_id", "ts", "text"},
        {"id", "thread_name", "updated_at"},
    )
    return is_legacy_header or is_index_entry or first.get("record_type") == "state"


def load_codex(source: Source) -> Iterator[Trace]:
    yield read_session(source)


LOADERS = (Loader("codex", detect_codex, load_codex),)
