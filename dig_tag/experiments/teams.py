"""The `hub`, `patterns` and `scale` experiments: recovery of known topologies from the store."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dig_tag.analysis.structure import patterns
from dig_tag.analysis.structure.topology import compute_topology
from dig_tag.experiments.context import ExperimentContext
from dig_tag.store.database import Row

# Activations in order: each is an agent, and the recipients of the one message that it sends.
type ActivationSchedule = list[tuple[str, list[str]]]


class ScriptedTeam(NamedTuple):
    schedule: ActivationSchedule
    adds_agents_on_demand: bool = False


def run_hub_experiment(context: ExperimentContext) -> None:
    run_id, edges, _ = _simulate_team(
        context, "hub", ScriptedTeam(_schedule_hub_rounds(["w1", "w2"], 2))
    )
    [summary] = context.query_run("runs", run_id)
    weights = [edge["deliveries"] for edge in edges]
    context.add_figure("activations", summary["activations"], 7, paper=7)
    context.add_figure("deliveries", sum(weights), 8, paper=8)
    context.add_figure("edge weights", weights, [2, 2, 2, 2], paper="4 edges of weight 2")


def run_patterns_experiment(context: ExperimentContext) -> None:
    """The sends declare no kind, so patterns are classified by structure and timing alone."""
    workers, rng = _generate_names("worker", 4), context.create_rng()
    peer_sends = [(rng.choice(workers), rng.sample(workers, 2)) for _ in range(24)]
    teams = {
        patterns.SEQUENTIAL: ScriptedTeam(_schedule_relay(_generate_names("stage", 5))),
        patterns.HIERARCHICAL: ScriptedTeam(list(_schedule_hierarchy("lead", 2, 2))),
        patterns.SUPERVISOR: ScriptedTeam(
            _schedule_relay(["hub", *(a for worker in workers * 2 for a in (worker, "hub"))])
        ),
        patterns.MESH: ScriptedTeam([(a, [b for b in to if b != a]) for a, to in peer_sends]),
        patterns.FAN_OUT_FAN_IN: ScriptedTeam(
            [("source", workers), *((worker, ["sink"]) for worker in workers), ("sink", [])]
        ),
        patterns.CYCLIC: ScriptedTeam(_schedule_relay([*workers * 3, workers[0]])),
        patterns.DYNAMIC_WORKERS: ScriptedTeam(
            _schedule_hub_rounds(workers[:2], 1) + _schedule_hub_rounds(workers[2:], 1),
            adds_agents_on_demand=True,
        ),
    }
    for index, (pattern, team) in enumerate(teams.items()):
        _, edges, result = _simulate_team(context, str(index), team)
        context.add_figure(pattern, result, f"exact, {pattern}", paper="recorded")
        for edge in edges:
            context.add_row("patterns", team=pattern, **edge)


def run_scale_experiment(context: ExperimentContext) -> None:
    worker_count = 200 if context.quick else 5000
    teams = [
        (
            "50 workers",
            _schedule_hub_rounds(_generate_names("worker", 50), 1),
            patterns.FAN_OUT_FAN_IN,
        ),
        ("40-agent hierarchy", list(_schedule_hierarchy("lead", 3, 3)), patterns.HIERARCHICAL),
        (
            f"{worker_count:,} workers",
            _schedule_hub_rounds(_generate_names("worker", worker_count), 1),
            patterns.FAN_OUT_FAN_IN,
        ),
    ]
    for index, (name, schedule, pattern) in enumerate(teams):
        run_id, edges, result = _simulate_team(context, str(index), ScriptedTeam(schedule))
        [summary] = context.query_run("runs", run_id)
        context.add_figure(name, result, f"exact, {pattern}")
        sizes = {key: summary[key] for key in ("agents", "activations", "calls")}
        context.add_row("scale", team=name, edges=len(edges), **sizes)


def count_deliveries(edges: list[Row]) -> Counter[tuple[str, str]]:
    return Counter({(edge["sender"], edge["recipient"]): edge["deliveries"] for edge in edges})


def _simulate_team(
    context: ExperimentContext, name: str, team: ScriptedTeam
) -> tuple[str, list[Row], str]:
    """Return the run's id, its stored edges, and a summary of their exactness and patterns."""
    first_agent = team.schedule[0][0]
    all_agents = dict.fromkeys(name for agent, to in team.schedule for name in (agent, *to))
    with context.record_run(
        name, [first_agent] if team.adds_agents_on_demand else list(all_agents)
    ) as run:
        run.inject("Begin", to=first_agent, origin="user")
        for agent, recipients in team.schedule:
            with run.activation(agent) as activation:
                if team.adds_agents_on_demand:
                    run.add_agents(*recipients)
                if recipients:
                    activation.say(f"From {agent}", recipients)
    context.ingest_recorded_runs()
    edges = compute_topology(context.db, [run.id]).to_dicts()
    is_exact = count_deliveries(edges) == Counter(
        (agent, other) for agent, to in team.schedule for other in to
    )
    pattern_names = sorted({edge["pattern"] for edge in edges})
    return run.id, edges, ", ".join(["exact" if is_exact else "inexact", *pattern_names])


def _generate_names(role: str, agent_count: int) -> list[str]:
    return [f"{role}-{index + 1}" for index in range(agent_count)]


def _schedule_relay(agents: list[str]) -> ActivationSchedule:
    return [*((agent, [to]) for agent, to in pairwise(agents)), (agents[-1], [])]


def _schedule_hub_rounds(workers: list[str], round_count: int) -> ActivationSchedule:
    return [
        *[("hub", workers), *((worker, ["hub"]) for worker in workers)] * round_count,
        ("hub", []),
    ]


def _schedule_hierarchy(
    agent: str, width: int, depth: int, parent: str | None = None
) -> Iterator[tuple[str, list[str]]]:
    if depth:
        yield agent, (children := _generate_names(agent, width))
        for child in children:
            yield from _schedule_hierarchy(child, width, depth - 1, agent)
    yield agent, [parent] if parent else []
