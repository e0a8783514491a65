"""The report's routing section: agent positions in the topology, and deliveries per phase."""

import math
from collections import Counter
from typing import Any

from dig_tag.analysis.structure.steps import build_edges, count_deliveries
from dig_tag.model.nodes import Agent, Call
from dig_tag.report.layout import TimelineLayout
from dig_tag.store.readers.rows import DeliveryStep

MAX_DISPLAYED_AGENTS = 60

type SenderRecipient = tuple[str, str]


def build_routing_data(
    layout: TimelineLayout, steps: list[DeliveryStep], phases: list[dict[str, Any]]
) -> dict[str, Any]:
    """Return the agents and views. The first view is the whole run, and the rest are phases."""
    # A live run may have grown since its graph was read.
    steps = [step for step in steps if layout.graph.find_node(Call, step.call or "")]
    sends = [(step.sender, step.recipient) for step in steps]
    traffic = Counter(agent for send in sends for agent in send)
    all_agents = sorted(layout.graph.list_nodes(Agent), key=lambda agent: agent.seq)
    agents = sorted(all_agents, key=lambda agent: -traffic[agent.id])[:MAX_DISPLAYED_AGENTS]
    agents.sort(key=lambda agent: agent.seq)
    agent_indices = {agent.id: index for index, agent in enumerate(agents)}

    def build_view(phase: dict[str, Any]) -> dict[str, Any]:
        phase_steps = steps[phase["start"] : phase["end"]]
        return {
            "start": phase["start"],
            "steps": len(phase_steps),
            "pattern": phase["pattern"],
            "x": layout.get_x(layout.graph.get_node(Call, phase_steps[0].call)),
            "edges": [
                (agent_indices[sender], agent_indices[recipient], count, share)
                for sender, recipient, count, share in build_edges(count_deliveries(phase_steps))
                if sender in agent_indices and recipient in agent_indices
            ],
        }

    positions = arrange_in_circle(list(agent_indices), set(sends))
    if len(phases) > 1:
        phases = [{"start": 0, "end": len(steps), "pattern": None}, *phases]
    return {
        "agents": [
            {"item": layout.items.get_index(agent), "position": positions[agent.id]}
            for agent in agents
        ],
        "omitted_count": len(all_agents) - len(agents),
        "views": [build_view(phase) for phase in phases if phase["start"] < len(steps)],
    }


def arrange_in_circle(
    agents: list[str], sends: set[SenderRecipient]
) -> dict[str, tuple[float, float]]:
    """Position agents on the unit circle, with the hub at the origin if there is exactly one."""
    pairs = {frozenset(send) for send in sends if send[0] != send[1]}
    neighbor_counts = Counter(agent for pair in pairs for agent in pair)
    hubs = [agent for agent in agents if neighbor_counts[agent] >= max(3, 0.7 * (len(agents) - 1))]
    center = hubs if len(hubs) == 1 else []
    ring = [agent for agent in agents if agent not in center]
    angles = {agent: math.tau * index / len(ring) for index, agent in enumerate(ring)}
    ring_positions = {
        agent: (round(-math.cos(angle), 3), round(-math.sin(angle), 3))
        for agent, angle in angles.items()
    }
    return ring_positions | dict.fromkeys(center, (0.0, 0.0))
