"""Claude Code sessions, with their sub-agents."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from dig_tag.loaders.base import Loader, Trace
from dig_tag.loaders.source import Source
lazy from dig_tag.loaders.claude_code.session import read_session

# Line types without conversation content, and a key that each must have.
_METADATA_LINE_KEYS = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "fork-context-ref": "agentId",
} | dict.fromkeys(
    (
        *("queue-operation", "permission-mode", "mode", "last-prompt", "custom-title", "ai-title"),
        *("agent-name", "agent-setting", "attachment", "progress", "pr-link", "bridge-session"),
    ),
    "sessionId",
)
_DETECTION_LINE_COUNT = 50


def detect_claude_code(source: Source) -> bool:
    return any(
        _is_claude_code_line(value.data) for value in islice(source.items, _DETECTION_LINE_COUNT)
    )


def _is_claude_code_line(line: Any) -> bool:
    if not isinstance(line, dict):
        return False
    line_type = line.get("type")
    if not isinstance(line_type, str):  # A sub-agent's meta.json, or the prompt history.
        return "agentType" in line or {"display", "pastedContents"} <= line.keys()
    if line_type in ("user", "assistant"):
        has_content = isinstance(line.get("message"), dict) and "content" in line["message"]
        return has_content and bool({"uuid", "sessionId", "parent_tool_use_id"} & line.keys())
    if line_type == "system":
        return {"sessionId", "isSidechain"} <= line.keys()
    return line_type in _METADATA_LINE_KEYS and _METADATA_LINE_KEYS[line_type] in line


def load_claude_code(source: Source) -> Iterator[Trace]:
    yield read_session(source)


LOADERS = (Loader("claude-code", detect_claude_code, load_claude_code),)
