"""A lineage as a tree in which each version appears once. A long lineage is collapsed."""

from collections import Counter, deque
from itertools import groupby, islice, takewhile

from dig_tag.analysis.why.activations import add_inputs
from dig_tag.analysis.why.model import CollapsedSteps, LineageStep
from dig_tag.store.readers.rows import VersionContent, VersionRow, WriteRow
from dig_tag.store.readers.run import RunReader

type Lane = tuple[int, ...]
type Lineage = dict[str, VersionRow]

_MAX_UNCOLLAPSED_VERSIONS = 60
_NEAREST_VERSIONS_SHOWN = 10
_EVIDENCED_VERSIONS_SHOWN = 5
_MAX_TREE_DEPTH = 5


def is_revision(version: VersionRow) -> bool:
    return version.op in ("edit", "update")


def sort_newest_first(lineage: Lineage, root: str) -> list[VersionRow]:
    """Sort topologically first, because versions that one call made have the same `seq`."""
    consumer_counts = Counter(id for version in lineage.values() for id in version.inputs)
    versions = [lineage[root]]
    for version in versions:
        for id in version.inputs:
            consumer_counts[id] -= 1
            if not consumer_counts[id]:
                versions.append(lineage[id])
    return sorted(versions, key=lambda version: -version.seq)


def build_tree(
    reader: RunReader, versions: list[VersionRow], expand_all: bool
) -> list[LineageStep | CollapsedSteps]:
    """Return the rows of the tree in display order. `versions` is sorted newest first."""
    lineage = {version.id: version for version in versions}
    lanes, sort_keys = _assign_lanes(versions, lineage)
    if expand_all or len(versions) <= _MAX_UNCOLLAPSED_VERSIONS:
        shown = set(lineage)
    else:
        shown = _select_visible_versions(reader, versions, lineage)
    contents = reader.read_version_contents(shown)
    rows: list[LineageStep | CollapsedSteps] = []
    display_order = sorted(versions, key=lambda version: sort_keys[version.id])
    for is_shown, group in groupby(display_order, lambda version: version.id in shown):
        if is_shown:
            rows += [_build_step(v, contents[v.id], lineage, lanes[v.id]) for v in group]
        else:
            rows.append(_collapse_versions(list(group), lanes))
    steps = [row for row in rows if isinstance(row, LineageStep)]
    add_inputs(reader, steps)
    _assign_writes(reader.writes, steps, lineage)
    return rows


def _find_common_prefix(first: tuple[Lane, ...], second: tuple[Lane, ...]) -> tuple[Lane, ...]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return tuple(fork for fork, _ in pairs)


def _assign_lanes(
    versions: list[VersionRow], lineage: Lineage
) -> tuple[dict[str, Lane], dict[str, Lane]]:
    """Return each version's lane, and a key that sorts the inputs of a join directly below it.

    A version that several lanes reach goes in their common ancestor lane, so that consecutive
    split-join pairs do not increase the depth.
    """
    paths: dict[str, tuple[Lane, ...]] = {versions[0].id: ()}
    sort_keys: dict[str, Lane] = {}
    lanes: dict[str, Lane] = {}
    fork_numbers: dict[Lane, int] = {}
    for rank, version in enumerate(versions):
        path = paths[version.id]
        sort_keys[version.id] = (*sum(path, ()), rank)
        lanes[version.id] = tuple([fork_numbers.setdefault(f, len(fork_numbers)) for f in path])
        for index, id in enumerate(version.inputs):
            forks = len(version.inputs) > 1 and lineage[id].task != version.task
            input_path = (*path, (rank, index)) if forks and len(path) < _MAX_TREE_DEPTH else path
            paths[id] = _find_common_prefix(paths[id], input_path) if id in paths else input_path
    return lanes, sort_keys


def _select_visible_versions(
    reader: RunReader, versions: list[VersionRow], lineage: Lineage
) -> set[str]:
    shown, queue = set[str](), deque([versions[0].id])
    while queue and len(shown) < _NEAREST_VERSIONS_SHOWN:
        if (id := queue.popleft()) not in shown:
            shown.add(id)
            queue.extend(lineage[id].inputs)
    evidenced = {item.version for item in reader.evidence} - shown
    shown.update(islice((v.id for v in versions if v.id in evidenced), _EVIDENCED_VERSIONS_SHOWN))
    return shown | {versions[-1].id}


def _build_step(
    version: VersionRow, content: VersionContent, lineage: Lineage, lane: Lane
) -> LineageStep:
    return LineageStep(
        version=version.id,
        task=version.task,
        op=version.op,
        inputs=version.inputs,
        branched=is_revision(version) and lineage[version.inputs[0]].task != version.task,
        goal=content.goal,
        state=content.state,
        inferred=content.inferred,
        agent=content.agent,
        activation=content.activation,
        call=content.call,
        file=content.file,
        line=content.line,
        lane=lane,
    )


def _collapse_versions(hidden: list[VersionRow], lanes: dict[str, Lane]) -> CollapsedSteps:
    return CollapsedSteps(
        left_out=len(hidden),
        newest=max(hidden, key=lambda version: version.seq).id,
        oldest=min(reversed(hidden), key=lambda version: version.seq).id,
        ops=dict(Counter(version.op or "injected" for version in hidden).most_common()),
        lane=min((lanes[version.id] for version in hidden), key=len),
    )


def _assign_writes(writes: list[WriteRow], steps: list[LineageStep], lineage: Lineage) -> None:
    """Assign each write to the next step of its activation, if that step's input existed then."""
    remaining_steps: dict[str | None, deque[LineageStep]] = {}
    for step in sorted(steps, key=lambda step: lineage[step.version].seq):
        remaining_steps.setdefault(step.activation, deque()).append(step)
    for write in writes:
        queue = remaining_steps.get(write.activation)
        while queue and lineage[queue[0].version].seq < write.seq:
            queue.popleft()
        if queue and all(lineage[id].seq < write.seq for id in queue[0].inputs[:1]):
            queue[0].wrote.append(write.resource)
    for step in steps:
        step.wrote = list(dict.fromkeys(step.wrote))
