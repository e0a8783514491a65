"""Maps tool calls to task operations, as configured by the built-in and the user's `tools.toml`."""

import json
import os
import re
import tomllib
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import msgspec

from dig_tag import settings
from dig_tag.errors import BadInput
from dig_tag.loaders.builder import Context, TaskBoard
from dig_tag.loaders.todos import TodoItem, TodoTracker
from dig_tag.model.records import BUILT_IN_TOOLS, Call, Verdict

FieldPaths = str | tuple[str, ...]  # Dotted paths. The first one that has a value is used.
TodoStatus = Literal["pending", "in_progress", "completed", "failed", "cancelled"]

_STATUS_SYNONYMS = {
    "pending": "todo open not_started new queued",
    "in_progress": "active started doing running inprogress",
    "completed": "complete done finished resolved closed success",
    "failed": "error errored",
    "cancelled": "canceled deleted removed skipped",
}
_STATUS_BY_SYNONYM = {
    synonym: status for status, synonyms in _STATUS_SYNONYMS.items() for synonym in synonyms.split()
}
_VERDICT_BY_SYNONYM: dict[str, Verdict] = {
    **dict.fromkeys(("pass", "passed", "true", "ok", "success", "approved"), "pass"),
    **dict.fromkeys(("fail", "failed", "false", "error", "failure", "rejected"), "fail"),
}
_GOAL_PATHS = ("content", "step", "title", "subject", "description", "text", "goal", "task")


class ToolMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One `[tools.NAME]` table. Paths address the call's arguments, or its result as `result`."""

    op: Literal["snapshot", "open", "update", "close", "attach", "none"]
    items: FieldPaths = ("todos", "items", "tasks", "plan", "steps")
    id: FieldPaths = ("id", "task_id", "result.id")
    id_pattern: str | None = None
    goal: FieldPaths = _GOAL_PATHS
    status: FieldPaths = "status"
    owner: FieldPaths = ("owner", "assignee")
    verdict: FieldPaths = ("result.verdict", "result.passed", "verdict", "passed", "result")
    statuses: dict[str, TodoStatus] = {}


def load_tool_mappings() -> dict[str, ToolMapping]:
    """Return the built-in mappings, overridden by the user's, by tool name."""
    override = os.environ.get("DIG_TAG_TOOLS")
    path = Path(override).expanduser() if override else settings.get_home_directory() / "tools.toml"
    try:
        return _merge_user_mappings(path, path.read_bytes())
    except OSError as error:
        if override or path.exists():
            hint = "correct or unset DIG_TAG_TOOLS" if override else "make it readable or remove it"
            raise BadInput(f"{path}: {error.strerror}; {hint}") from None
        return _merge_user_mappings(path, b"")


@lru_cache(maxsize=1)
def _merge_user_mappings(path: Path, data: bytes) -> dict[str, ToolMapping]:
    built_in_data = (files("dig_tag.loaders") / "tools.toml").read_bytes()
    return _parse_mappings("tools.toml", built_in_data) | _parse_mappings(str(path), data)


def _parse_mappings(file_name: str, data: bytes) -> dict[str, ToolMapping]:
    try:
        config = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise BadInput(f"{file_name}: not valid TOML in UTF-8: {error}") from None
    tables = config.pop("tools", {})
    if config or not isinstance(tables, dict):
        unknown_key = min(config or ["tools"])
        raise BadInput(f"{file_name}: unknown key `{unknown_key}`; expected [tools.NAME] tables")
    mappings = {}
    for tool, table in tables.items():
        try:
            mappings[tool] = mapping = msgspec.convert(table, ToolMapping)
            if mapping.id_pattern and re.compile(mapping.id_pattern).groups != 1:
                raise re.error("`id_pattern` must have exactly one group, which captures the id")
        except (msgspec.ValidationError, re.error) as error:
            hint = "`op` is snapshot, open, update, close, attach or none"
            hint += f", and the other keys are {', '.join(ToolMapping.__struct_fields__[1:])}"
            raise BadInput(f"{file_name}, [tools.{tool}]: {error}; {hint}") from None
    return mappings


class TaskTools:
    """Converts the to-do tool calls of one run to task operations.

    Args:
        board: The run's `RunBuilder.tasks`.

    Raises:
        BadInput: The user's `tools.toml` is unreadable or invalid.
    """

    def __init__(self, board: TaskBoard) -> None:
        self.todos = TodoTracker(board)
        self._mappings = load_tool_mappings()
        self._tasks_by_key: dict[str, str] = {}  # Keys are shared by all agents of the run.

    def apply(
        self,
        context: Context,
        call: Call,
        result: Any = None,
        parent: str | None = None,
        group: str | None = None,
    ) -> bool:
        """Add the task operations of `call`, and set its kind to `task`. Apply calls in order.

        Args:
            context: The context that made the call.
            call: Any tool call. A failed call gets no operations.
            result: The tool's result, as text or as a JSON value.
            parent: The id of the task that new items are split from.
            group: The subtask group of new items.

        Returns:
            Whether `tools.toml` lists the tool. If it does not, `call` is unchanged.
        """
        mapping = self._mappings.get(call.tool)
        if mapping is None or mapping.op == "none":
            return False
        # The rules would interpret the arguments of a `task` call that has a built-in tool's name.
        if call.tool not in BUILT_IN_TOOLS:
            call.kind = "task"
        if call.error:
            return True
        data = {**call.args, "result": _decode_embedded_json(result)}
        if mapping.op == "snapshot":
            entries = _decode_embedded_json(_find_value(data, mapping.items))
            if isinstance(entries, list):
                items = [item for entry in entries if (item := _parse_item(mapping, entry)).goal]
                self.todos.apply_snapshot(call, context.id, parent, items, group)
            else:
                call.flags.append("its to-do list could not be read")
            return True
        item = _parse_item(mapping, data)
        if item.key is None and mapping.id_pattern and isinstance(result, str):
            match = re.search(mapping.id_pattern, result)
            item = item._replace(key=match and match[1])
        task = self._tasks_by_key.get(item.key or "")
        if mapping.op == "attach":
            self._attach_evidence(call, task or context.task or parent, mapping, data)
            return True
        if mapping.op == "close":
            item = item._replace(status=item.status or "completed")
        if task and mapping.op != "open":
            self.todos.update_item(call, context.id, task, item)
        elif item.goal or item.key:
            if mapping.op != "open":
                call.flags.append("it changes a to-do that this trace does not show being made")
            item = item._replace(goal=item.goal or f"Task {item.key}")
            [task] = self.todos.add_items(call, context.id, parent, [item], group)
            self._tasks_by_key[item.key or str(item.goal)] = task
        return True

    def _attach_evidence(
        self, call: Call, task: str | None, mapping: ToolMapping, data: Any
    ) -> None:
        if task is None:
            call.flags.append("it gives evidence, but there is no task that it could be about")
            return
        synonym = str(_find_value(data, mapping.verdict)).strip().lower()
        verdict = _VERDICT_BY_SYNONYM.get(synonym, "unknown")
        self.todos.board.attach(call, task, call.tool, data, verdict)


def _parse_item(mapping: ToolMapping, data: Any) -> TodoItem:
    if isinstance(data, str):
        return TodoItem(goal=data)
    status = _find_string(data, mapping.status)
    if status is not None:
        normalized = re.sub(r"[\s-]", "_", status.strip().lower())
        status = mapping.statuses.get(status) or _STATUS_BY_SYNONYM.get(normalized, normalized)
    goal, owner = _find_string(data, mapping.goal), _find_string(data, mapping.owner)
    return TodoItem(goal, status, owner, key=_find_string(data, mapping.id))


def _find_string(data: Any, paths: FieldPaths) -> str | None:
    value = _find_value(data, paths)
    return str(value) if isinstance(value, str | int) else None


def _find_value(data: Any, paths: FieldPaths) -> Any:
    for path in (paths,) if isinstance(paths, str) else paths:
        value = data
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None and value != "":
            return value
    return None


def _decode_embedded_json(value: Any) -> Any:
    """Decode a string that holds a JSON object or array. Return any other value unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
