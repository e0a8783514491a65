"""Which agents send to which, how often and in what pattern, for whole runs and for phases."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby, pairwise
from typing import Any, Literal, TypedDict, Unpack

from dig_tag.analysis.structure import steps as delivery_steps
from dig_tag.analysis.structure.patterns import classify_patterns
from dig_tag.analysis.structure.selection import select_runs
from dig_tag.analysis.structure.steps import DeliveryCounts, TopologyEdge
from dig_tag.concurrency import disable_gc
from dig_tag.errors import BadInput, NotFound
from dig_tag.store.database import Database
from dig_tag.store.queries import Table
from dig_tag.store.readers.deliveries import read_created_agents
from dig_tag.store.readers.lookup import any_run_has_task
from dig_tag.store.readers.rows import DeliveryStep
lazy from dig_tag.analysis.structure.changepoints import find_boundaries

COLUMNS = [*TopologyEdge._fields, "pattern"]

type AgentGroups = Mapping[str, str | Iterable[str]]


class TopologyOptions(TypedDict, total=False):
    tag: str | None
    conversation: str | None
    groups: AgentGroups | None  # Maps a group to its members, or a member to its group; globs work.
    by: Literal["agent", "task", "run"]
    task: str | None
    steps: tuple[int | None, int | None] | None  # Of each run, or of a whole conversation.


@disable_gc()
def compute_topology(
    db: Database, names: Iterable[str], **options: Unpack[TopologyOptions]
) -> Table:
    known_options = TopologyOptions.__annotations__
    if unknown := options.keys() - known_options.keys():
        raise BadInput(f"topology takes {', '.join(known_options)}, not {min(unknown)!r}")
    by, task = options.get("by", "agent"), options.get("task")
    if by not in ("agent", "task", "run"):
        raise BadInput(f"topology can be grouped by agent, task or run, not by {by!r}")
    runs = select_runs(db, names, options.get("tag"), options.get("conversation"))
    can_sample = by == "agent" and task is None and not options.get("steps")
    if can_sample and len(runs) > delivery_steps.SAMPLE_RUN_COUNT:
        counts, steps = delivery_steps.read_sampled_steps(db, runs)
    else:
        counts, steps = None, delivery_steps.read_steps(db, runs, by == "task" or task is not None)
    created = read_created_agents(db, list({step.run for step in steps if step.run}))
    if groups := options.get("groups"):
        agents = {agent for step in steps for agent in (step.sender, step.recipient)}
        group_by_agent = _assign_groups(groups, agents)
        for step in steps:
            step.sender = group_by_agent[step.sender]
            step.recipient = group_by_agent[step.recipient]
        created = {group_by_agent[agent] for agent in created & agents}
        counts = counts and _merge_counts(counts, group_by_agent)
    if step_range := options.get("steps"):
        steps = _slice_steps(steps, *step_range, per_run=options.get("conversation") is None)
    if task is not None:
        if not any_run_has_task(db, runs, task):
            raise NotFound(
                f"the selected runs have no task {task!r}; `dig-tag query tasks run=RUN` lists them"
            )
        steps = [step for step in steps if step.task == task]
    if by == "agent":
        return Table(COLUMNS, _build_rows(steps, created, counts))
    keys = ["run", "task"] if by == "task" else ["run"]  # A task id is unique only within its run.
    partitions: dict[tuple[str, ...], list[DeliveryStep]] = {}
    for step in steps:
        partitions.setdefault(tuple(getattr(step, key) for key in keys), []).append(step)
    rows = [[*key, *row] for key, part in partitions.items() for row in _build_rows(part, created)]
    return Table([*keys, *COLUMNS], rows)


def compute_phases(db: Database, run: str, boundaries: Iterable[int] | None = None) -> Table:
    """Return the phases between `boundaries`, which are detected if None."""
    return split_into_phases(db, run, delivery_steps.read_steps(db, [run]), boundaries)


def split_into_phases(
    db: Database, run: str, steps: list[DeliveryStep], boundaries: Iterable[int] | None = None
) -> Table:
    cuts = {0, *(find_boundaries(steps) if boundaries is None else boundaries), len(steps)}
    if invalid := [cut for cut in cuts if not 0 <= cut <= len(steps) or cut != int(cut)]:
        raise BadInput(
            f"run {run!r} has {len(steps)} delivery steps, so a boundary must be an integer from 0 "
            f"to {len(steps)}, not {invalid[0]}"
        )
    created = read_created_agents(db, [run])
    rows = []
    for start, end in pairwise(sorted(map(int, cuts))):
        edges = Table(COLUMNS, _build_rows(steps[start:end], created)).to_dicts()
        patterns = dict.fromkeys(filter(None, (edge.pop("pattern") for edge in edges)))
        rows.append([start, end, ", ".join(patterns) or None, edges])
    return Table(["start", "end", "pattern", "edges"], rows)


def _build_rows(
    steps: Sequence[DeliveryStep], created: set[str], counts: DeliveryCounts | None = None
) -> list[list[Any]]:
    counts = counts or delivery_steps.count_deliveries(steps)
    patterns = classify_patterns(steps, created, counts)
    return [[*edge, patterns.get(edge.sender)] for edge in delivery_steps.build_edges(counts)]


def _slice_steps(
    steps: list[DeliveryStep], start: int | None, end: int | None, per_run: bool
) -> list[DeliveryStep]:
    if (start or 0) < 0 or (end is not None and end < (start or 0)):
        raise BadInput(f"the range `steps` must satisfy 0 <= start <= end, not ({start}, {end})")
    if not per_run:
        return steps[start:end]
    runs = groupby(steps, lambda step: step.run)
    return [step for _, run_steps in runs for step in list(run_steps)[start:end]]


def _merge_counts(counts: DeliveryCounts, group_by_agent: dict[str, str]) -> DeliveryCounts:
    merged: DeliveryCounts = Counter()
    for (sender, recipient), deliveries in counts.items():
        pair = group_by_agent.get(sender, sender), group_by_agent.get(recipient, recipient)
        merged[pair] += deliveries
    return merged


def _assign_groups(groups: AgentGroups, agents: set[str]) -> dict[str, str]:
    """Map each of `agents` to its group, or to itself if it is in no group."""
    memberships = [
        pair
        for key, value in groups.items()
        for pair in ([(key, value)] if isinstance(value, str) else ((m, key) for m in value))
    ]
    assigned: dict[str, str] = {}
    for member, group in memberships:
        matches = [member] if member in agents else [a for a in agents if fnmatchcase(a, member)]
        for agent in matches:
            if assigned.setdefault(agent, group) != group:
                raise BadInput(f"agent {agent!r} is in both {assigned[agent]!r} and {group!r}")
    if agents and (empty := {group for _, group in memberships} - set(assigned.values())):
        raise NotFound(
            f"group {min(empty)!r} matches no sender or recipient in the selected runs; "
            "`dig-tag topology` lists them"
        )
    return {agent: assigned.get(agent, agent) for agent in agents}
