"""Classifying a collaboration pattern from the graph and the order of its deliveries."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

import networkx as nx

from dig_tag.analysis.structure.steps import DeliveryCounts, count_deliveries
from dig_tag.store.readers.rows import DeliveryStep

SEQUENTIAL = "sequential"
HIERARCHICAL = "hierarchical"
SUPERVISOR = "supervisor"
MESH = "mesh"
FAN_OUT_FAN_IN = "fan-out/fan-in"
CYCLIC = "cyclic"
DYNAMIC_WORKERS = "dynamically created workers"

_MAX_RARE_LINK_SHARE = 0.2  # Of the deliveries on the busiest link at each end.


def classify_patterns(
    steps: Sequence[DeliveryStep],
    created: Collection[str] = (),
    counts: DeliveryCounts | None = None,
) -> dict[str, str]:
    """Return each agent's pattern. Each connected component is classified as a separate team.

    `created` names the agents that were created during the run. If `steps` is a sample, `counts`
    gives the deliveries of all runs.
    """
    counts = counts or count_deliveries(steps)
    steps = [step for step in steps if step.sender != step.recipient]
    links: nx.Graph[str] = nx.Graph(list(count_deliveries(steps)))
    teams = {a: n for n, agents in enumerate(nx.connected_components(links)) for a in agents}
    steps_by_team: dict[int, list[DeliveryStep]] = {}
    for step in steps:
        steps_by_team.setdefault(teams[step.sender], []).append(step)
    patterns = {
        team: _classify_team(team_steps, created, counts)
        for team, team_steps in steps_by_team.items()
    }
    return {agent: patterns[team] for agent, team in teams.items()}


def _classify_team(
    steps: list[DeliveryStep], created: Collection[str], counts: DeliveryCounts
) -> str:
    root, team = steps[0].sender, _build_team_graph(list(count_deliveries(steps)), counts)
    pattern = _classify_graph(team, root, steps)
    # Agents that join a pipeline, a ring or a mesh late are members, not workers.
    has_workers = pattern in (SUPERVISOR, FAN_OUT_FAN_IN, HIERARCHICAL) or any(
        step.kind == "delegation" for step in steps
    )
    created_count = sum(agent in created for agent in team if agent != root)
    return DYNAMIC_WORKERS if has_workers and 2 * created_count >= len(team) - 1 else pattern


def _classify_graph(team: nx.DiGraph[str], root: str, steps: list[DeliveryStep]) -> str:
    links = team.to_undirected(as_view=True)
    if nx.is_directed_acyclic_graph(team) and _is_totally_ordered(team):
        return SEQUENTIAL
    if links.number_of_edges() < len(team):
        tree_steps = [step for step in steps if team.has_edge(step.sender, step.recipient)]
        return _classify_tree(team, root, tree_steps)
    if nx.is_directed_acyclic_graph(team):
        return FAN_OUT_FAN_IN
    out_degrees = [degree for _, degree in team.out_degree if degree]
    if 2 * sum(degree > 1 for degree in out_degrees) > len(out_degrees) and not _is_ring(links):
        return MESH
    # Results that return directly to the root do not make the work below it cyclic.
    team.remove_edges_from(list(team.in_edges(root)))
    if not nx.is_directed_acyclic_graph(team) or _is_totally_ordered(team):
        return CYCLIC
    has_managers = any(degree > 1 for agent, degree in team.out_degree if agent != root)
    return HIERARCHICAL if has_managers and nx.is_tree(team) else FAN_OUT_FAN_IN


def _build_team_graph(pairs: list[tuple[str, str]], counts: DeliveryCounts) -> nx.DiGraph[str]:
    """Omit each rare link without which the team is still connected."""
    team: nx.DiGraph[str] = nx.DiGraph(pairs)
    link_counts: DeliveryCounts = Counter()
    for pair in pairs:
        link_counts[min(pair), max(pair)] += counts[pair]
    max_counts: dict[str, int] = {}
    components: nx.utils.UnionFind[str] = nx.utils.UnionFind()
    for (a, b), deliveries in link_counts.most_common():
        busiest = min(max_counts.setdefault(a, deliveries), max_counts.setdefault(b, deliveries))
        if components[a] == components[b] and deliveries <= _MAX_RARE_LINK_SHARE * busiest:
            team.remove_edges_from([(a, b), (b, a)])
        components.union(a, b)
    return team


def _is_totally_ordered(team: nx.DiGraph[str]) -> bool:
    return all(len(layer) == 1 for layer in nx.topological_generations(team))


def _is_ring(links: nx.Graph[str]) -> bool:
    return len(links) > 3 and all(degree == 2 for _, degree in links.degree)


def _classify_tree(team: nx.DiGraph[str], root: str, steps: list[DeliveryStep]) -> str:
    links = team.to_undirected(as_view=True)
    delegations = [step for step in steps if step.kind == "delegation"]
    if len(team) == 2:
        return SUPERVISOR if delegations else CYCLIC
    if {step.sender for step in delegations} & {step.recipient for step in delegations}:
        return HIERARCHICAL
    if links.degree[root] == 1 and all(degree <= 2 for _, degree in links.degree):
        path = list(nx.bfs_edges(links, root))
        if all(team.has_edge(a, b) for a, b in path) and not delegations:
            return HIERARCHICAL if all(team.has_edge(b, a) for a, b in path) else CYCLIC
    inner_agents = [agent for agent, degree in links.degree if degree > 1]
    if len(inner_agents) > 1:
        return HIERARCHICAL
    return FAN_OUT_FAN_IN if _is_fan_hub(inner_agents[0], steps) else SUPERVISOR


def _is_fan_hub(hub: str, steps: list[DeliveryStep]) -> bool:
    """Whether `hub` mostly sends to several agents, and all reply before it sends again."""
    parallel_count = serial_count = 0
    for _, run_steps in groupby(steps, lambda step: step.run):
        bursts = [(key, list(b)) for key, b in groupby(run_steps, lambda s: s.sender == hub)]
        for index, (is_outgoing, burst) in enumerate(bursts):
            if is_outgoing:
                recipients = {step.recipient for step in burst}
                is_last = index + 2 >= len(bursts)
                all_replied = is_last or recipients <= {s.sender for s in bursts[index + 1][1]}
                if len(recipients) > 1 and all_replied:
                    parallel_count += len(burst)
                else:
                    serial_count += len(burst)
    other_senders = {step.sender for step in steps} - {hub}
    is_fan_in_only = serial_count <= 1 and len(other_senders) > 1 and not parallel_count
    return parallel_count > serial_count or is_fan_in_only
