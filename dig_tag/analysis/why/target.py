"""Selecting the result to explain, from an id or by default."""

import re
from typing import NamedTuple

from dig_tag.analysis.printing import format_list, format_location, join_fields
from dig_tag.analysis.why.turns import group_writes_by_turn, list_turns
from dig_tag.errors import NotFound
from dig_tag.model.values import format_caption
from dig_tag.store.readers.rows import CallDetail, NodeReference
from dig_tag.store.readers.run import RunReader

_MIN_PREFIX_LENGTH = 4
_MIN_ABBREVIABLE_ID_LENGTH = 12  # `q100` is not an abbreviation of `q1000`.


class ExplanationTarget(NamedTuple):
    """A version or, if none applies, a call or an event. `via` describes how it was resolved."""

    version: str | None = None
    call: str | None = None
    event: str | None = None
    via: str | None = None


def select_default_target(reader: RunReader) -> ExplanationTarget:
    if turns := list_turns(reader):
        written = group_writes_by_turn(reader.writes, turns)

        def rank_turn(index: int) -> tuple[bool, bool, bool, int]:
            turn, wrote = turns[index], bool(written[index])
            return wrote, turn.status == "answered", not wrote and turn.op == "join", index

        return ExplanationTarget(turns[max(range(len(turns)), key=rank_turn)].version)
    if tasks := reader.frontier_tasks.values():
        last = max(tasks, key=lambda t: (t.op in ("join", "update", "edit"), t.version_seq))
        return ExplanationTarget(last.version)
    return ExplanationTarget(call=reader.find_last_call())


def resolve_target(reader: RunReader, name: str) -> ExplanationTarget:
    """Resolve `name` as an id, a turn, a resource, an id prefix or a goal prefix, in that order."""
    nodes = reader.find_nodes(name) if name else []
    if exact := next((node for node in nodes if node.id == name), None):
        return _resolve_node(reader, exact)
    turn = re.fullmatch(r"turn-(\d{1,9})", name)
    if turn and 0 < int(turn[1]) <= len(turns := list_turns(reader)):
        return ExplanationTarget(turns[int(turn[1]) - 1].version)
    if name and (target := _resolve_resource(reader, name)):
        return target
    if target := _resolve_id_prefix(reader, name, nodes) or _resolve_goal_prefix(reader, name):
        return target
    raise NotFound(
        f"run {reader.run!r} has no task, version, event, call or file {name!r}; "
        f"`dig-tag show {reader.run}` lists its tasks and files"
    )


def _resolve_id_prefix(
    reader: RunReader, prefix: str, nodes: list[NodeReference]
) -> ExplanationTarget | None:
    nodes = [node for node in nodes if len(node.id) >= _MIN_ABBREVIABLE_ID_LENGTH]
    if len(prefix) < _MIN_PREFIX_LENGTH or not nodes:
        return None
    # An id that a loader derived from a source id, such as `ID/turn`, counts as that source id.
    stems = {prefix + node.id[len(prefix) :].partition("/")[0] for node in nodes}
    if len(stems) > 1:
        matches = format_list(sorted(stems))
        raise NotFound(f"id prefix {prefix!r} is ambiguous: it matches {matches}")
    return _resolve_node(reader, min(nodes, key=lambda node: len(node.id)))


def _resolve_node(reader: RunReader, node: NodeReference) -> ExplanationTarget:
    kind, id = node.kind, node.id
    if kind == "task":
        return ExplanationTarget(reader.read_tasks([id])[id].version)
    if kind == "version":
        return ExplanationTarget(id)
    if kind == "evidence":
        if version := next(item.version for item in reader.evidence if item.id == id):
            return ExplanationTarget(version, via=f"evidence {id}")
        via = f"evidence {id}, which is about the whole run"
        return select_default_target(reader)._replace(via=via)
    if kind == "call":
        return _resolve_call(reader, id, "call")
    event = id if kind == "event" else None
    if call := reader.find_representative_call(kind, id):
        return _resolve_call(reader, call, f"{kind} {id}, by way of call", event)
    if event is None:
        raise NotFound(f"activation {id!r} made no call, so it has no result to explain")
    return ExplanationTarget(event=event)


def _resolve_resource(reader: RunReader, name: str) -> ExplanationTarget | None:
    """Resolve a file path or a suffix of one, a URL, or a prefix of a commit hash."""
    project = reader.properties.get("project")
    path = name.replace("\\", "/").removeprefix("./")
    path = path.removeprefix(f"{project}/") if project else path
    sha = re.fullmatch(r"(?:commit:)?([0-9a-f]{7,40})", name)
    accesses = reader.read_last_accesses(f"commit:{sha[1][:7]}" if sha else path)
    matches = [access for access in accesses if access.resource in (name, path)] or [
        access
        for access in accesses
        if access.resource.endswith(f"/{path}") or (sha and _is_commit(access.resource, sha[1]))
    ]
    if len(matches) > 1:
        resources = format_list(sorted(access.resource for access in matches))
        raise NotFound(f"path {name!r} is ambiguous: it matches {resources}")
    if not matches:
        return None
    [access] = matches
    if not access.is_write:
        relation = "never written, and last read"
    else:
        relation = "made" if access.resource.startswith("commit:") else "last written"
    return _resolve_call(reader, access.call, f"{access.resource}, {relation} by call")


def _resolve_goal_prefix(reader: RunReader, text: str) -> ExplanationTarget | None:
    """`show` omits the long ids of inferred tasks, so a task can be named by its goal."""
    prefix = format_caption(text).removesuffix("…").casefold()
    if len(prefix) < _MIN_PREFIX_LENGTH:
        return None
    matches = [task for task in reader.tasks.values() if task.name.casefold().startswith(prefix)]
    if len(matches) > 1:
        ids = format_list(task.id for task in matches)
        raise NotFound(f"goal prefix {text!r} is ambiguous: it matches the tasks {ids}")
    return ExplanationTarget(matches[0].version) if matches else None


def _is_commit(resource: str, sha: str) -> bool:
    """Either hash may be abbreviated."""
    return resource.startswith(f"commit:{sha}") or f"commit:{sha}".startswith(resource)


def _resolve_call(
    reader: RunReader, id: str, via_prefix: str, event: str | None = None
) -> ExplanationTarget:
    call = reader.read_call(id)
    description = join_fields([call.agent, call.tool, format_location(call.file, call.line)])
    via = f"{via_prefix} {call.id} ({description})"
    if version := _find_resulting_version(reader, call):
        return ExplanationTarget(version, via=via)
    return ExplanationTarget(call=call.id, event=event, via=via)


def _find_resulting_version(reader: RunReader, call: CallDetail) -> str | None:
    task_id = call.closed_task or call.task or ""
    task = reader.read_tasks([task_id]).get(task_id)
    if task and (call.closed_task or reader.read_version_content(task.version).inferred):
        return task.version  # The earlier versions of an inferred task only record its status.
    if call.versions:
        return call.versions[0]
    next_version = reader.find_next_version(call.id, task.id if task else None)
    return next_version or (task.version if task else None)
