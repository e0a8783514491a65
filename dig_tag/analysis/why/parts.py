"""The tasks behind an inferred result, each with its agents and their work."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from dig_tag.analysis.why.model import SETTLED_STATUSES, TaskPart
from dig_tag.analysis.why.turns import list_turns
from dig_tag.store.readers.rows import MAX_SEQ, CallGroup, TaskRow, VersionRow, WriteRow
from dig_tag.store.readers.run import RunReader

_MAX_PARTS = 40
_UNSTARTED_PARTS_SHOWN = 3


class ResultScope(NamedTuple):
    """The range of `seq`, the tasks and the calls that a result is based on."""

    since: int
    until: int
    parts: list[TaskPart]
    call_groups: list[CallGroup]


def collect_scope(reader: RunReader, versions: list[VersionRow]) -> ResultScope:
    """`versions` is the lineage of the result, newest first."""
    root, tasks = versions[0], reader.tasks
    task = tasks[root.task]
    is_turn = task.kind == "request"
    turn_starts = (turn.opened_seq for turn in list_turns(reader) if is_turn)
    turn_end = min((seq - 1 for seq in turn_starts if seq > task.opened_seq), default=MAX_SEQ)
    # Work makes no version until it is reported, so an unsettled task extends past its last one.
    in_progress = task.version == root.id and task.status not in SETTLED_STATUSES
    until = max(turn_end, root.seq) if in_progress else root.seq
    parents = _find_joined_tasks(versions)
    joined = set(parents)

    groups = reader.read_call_groups(task.opened_seq, until)
    if is_turn:
        for group in groups:  # This turn may work on a to-do that an earlier turn left open.
            other = tasks.get(group.task or "")
            if (
                other
                and other.kind != "request"
                and other.opened_seq < task.opened_seq <= group.last_seq <= turn_end
            ):
                parents.setdefault(other.id, root.task)
        for turn_id in _find_continued_turns(reader, task, parents, until):
            parents.setdefault(turn_id, root.task)
    for other in tasks.values():
        if other.parent in parents and other.opened_seq <= until and other.kind != "request":
            parents.setdefault(other.id, other.parent)
    since = min(tasks[id].opened_seq for id in parents)
    if since != task.opened_seq:
        groups = reader.read_call_groups(since, until)
    groups = [group for group in groups if group.task in parents]

    parts = _build_parts(reader, versions, parents, joined, until)
    _add_work(parts, groups, reader.writes, until)
    return ResultScope(since, until, _sort_depth_first(parts, parents, tasks), groups)


def _find_joined_tasks(versions: list[VersionRow]) -> dict[str, str | None]:
    """Map the result's task to None, and each task joined into it, at any depth, to its parent."""
    task_by_version = {version.id: version.task for version in versions}
    parents: dict[str, str | None] = {versions[0].task: None}
    for version in versions:
        if version.op == "join" and version.task in parents:
            for id in version.inputs:
                parents.setdefault(task_by_version[id], version.task)
    return parents


def _find_continued_turns(
    reader: RunReader, turn: TaskRow, part_ids: Collection[str], until: int
) -> set[str]:
    """Return earlier turns that opened a part of `turn`, share its answer or wrote its commit."""
    earlier = [t for t in list_turns(reader) if t.opened_seq <= turn.opened_seq and t.id != turn.id]
    related = {reader.tasks[id].parent for id in part_ids}
    if turn.status == "answered":
        related |= {other.id for other in earlier if other.version_seq == turn.version_seq}
    own_writes = [write for write in reader.writes if turn.opened_seq <= write.seq <= until]
    if own_writes and all(write.resource_kind == "commit" for write in own_writes):
        earlier_writes = (w for w in reversed(reader.writes) if w.seq < turn.opened_seq)
        start_seqs = [other.opened_seq for other in earlier]
        for write in takewhile(lambda write: write.resource_kind != "commit", earlier_writes):
            if index := bisect_right(start_seqs, write.seq):
                related.add(earlier[index - 1].id)
    return {other.id for other in earlier if other.id in related}


def _build_parts(
    reader: RunReader,
    versions: list[VersionRow],
    task_ids: Collection[str],
    joined: set[str],
    until: int,
) -> dict[str, TaskPart]:
    """Each part has the status that its task had at `until`."""
    newest = {version.task: version.id for version in reversed(versions)}
    superseded = {id: newest[id] for id in joined if newest[id] != reader.tasks[id].version}
    contents = reader.read_version_contents(superseded.values())
    parts = {}
    for id in task_ids:
        task = reader.tasks[id]
        if id in superseded:
            status = contents[superseded[id]].status
        else:
            status = task.status if task.version_seq <= until else "unfinished"
        parts[id] = TaskPart(
            task=id, kind=task.kind, goal=task.name, status=status, joined=id in joined
        )
    return parts


def select_visible_parts(parts: list[TaskPart]) -> list[TaskPart]:
    """Limit the number of parts, and keep only the start of a long list of unstarted to-dos."""
    unstarted = [
        part.task
        for part, next_part in zip(parts[1:], [*parts[2:], parts[0]], strict=False)
        if part.kind == "todo"
        and not (part.joined or part.agents or part.status in SETTLED_STATUSES)
        and next_part.depth <= part.depth
    ]
    is_long = len(unstarted) > 2 * _UNSTARTED_PARTS_SHOWN
    hidden = set(unstarted[_UNSTARTED_PARTS_SHOWN:] if is_long else ())
    return [part for part in parts if part.task not in hidden][:_MAX_PARTS]


def add_part_contents(reader: RunReader, parts: list[TaskPart]) -> None:
    """Set each part's full goal, result and turn number, and its owner if it has no calls."""
    contents = reader.read_version_contents(reader.tasks[part.task].version for part in parts)
    turn_numbers = {turn.id: number for number, turn in enumerate(list_turns(reader), 1)}
    for part in parts:
        content = contents[reader.tasks[part.task].version]
        state = content.state if isinstance(content.state, dict) else {}
        part.turn, part.goal = turn_numbers.get(part.task), content.goal
        if part.status == content.status:  # Otherwise it was reported after the explained result.
            part.result = state.get("result")
        if not part.agents and (owner := state.get("owner") or content.agent):
            part.agents = [str(owner)]


def _add_work(
    parts: dict[str, TaskPart], groups: list[CallGroup], writes: list[WriteRow], until: int
) -> None:
    calls_by_agent: dict[str, Counter[str]] = defaultdict(Counter)
    for group in groups:
        part = parts[group.task or ""]
        calls_by_agent[part.task][group.agent] += group.call_count
        if group.is_tool:
            part.tools[group.tool] = part.tools.get(group.tool, 0) + group.call_count
            if group.error_type:
                part.failed[group.tool] = part.failed.get(group.tool, 0) + group.call_count
    for write in writes:
        if write.task in parts and write.seq <= until:
            parts[write.task].wrote.append(write.resource)
    for part in parts.values():
        part.agents = [agent for agent, _ in calls_by_agent[part.task].most_common()]
        part.wrote = list(dict.fromkeys(part.wrote))


def _sort_depth_first(
    parts: dict[str, TaskPart], parents: dict[str, str | None], tasks: dict[str, TaskRow]
) -> list[TaskPart]:
    """Return each part followed by its children in the order of `tasks`, and set each `depth`."""
    children = defaultdict(list)
    for id in reversed(tasks):
        if id in parents:
            children[parents[id]].append(parts[id])
    ordered, stack = [], children[None]
    while stack:
        ordered.append(part := stack.pop())
        for child in children[part.task]:
            child.depth = part.depth + 1
            stack.append(child)
    return ordered
