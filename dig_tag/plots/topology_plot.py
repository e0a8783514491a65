"""The topology plot: agents as points, and deliveries as arrows."""

import math
from collections import Counter
from typing import Any, NamedTuple

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch
lazy from pandas import DataFrame

from dig_tag.plots.figure import COLORS, LITERAL_TEXT_STYLE, Plot, create_message_plot
from dig_tag.plots.panels import (
    create_panel_grid,
    list_agents,
    shorten_agent_name,
    split_into_panels,
)
from dig_tag.report.routing import SenderRecipient, arrange_in_circle

# Names are horizontal for up to this many agents, and counts are shown on twice as many arrows.
_SMALL_TEAM_SIZE = 16
_MAX_LAYERS = 6
_MAX_HUB_NAME_LENGTH = 12
_CHARACTER_WIDTH_INCHES = 0.075
_ARROW_CURVATURE = 0.17


class AgentPosition(NamedTuple):
    """A position in inches. The label is offset towards `angle`, which is NaN for the hub."""

    x: float
    y: float
    angle: float
    rotated: bool = False  # Whether the label is rotated by `angle`.


def topology(table: DataFrame) -> Plot:
    """Draw agents and the deliveries between them. Arrow width grows with the delivery count.

    Args:
        table: The result of `store.topology` or `store.phases`, or any DataFrame with the columns
            `sender`, `recipient` and `deliveries`. Each phase or group gets a panel.

    Returns:
        A matplotlib figure.

    Raises:
        BadInput: `table` lacks the required columns, or needs more than 12 panels.
    """
    if not (panels := split_into_panels(table)):
        return create_message_plot("No agent sent anything.")
    layouts = [_compute_layout(panel.sends) for panel in panels]
    all_sends: Counter[SenderRecipient] = sum((panel.sends for panel in panels), Counter())
    if "edges" in table and len(list_agents(all_sends)) <= _SMALL_TEAM_SIZE:
        layouts = [_compute_layout(all_sends)] * len(panels)  # Positions are stable across phases.
    boxes = [_compute_bounding_box(positions) for positions in layouts]
    width = max(3, *(right - left for left, right, _, _ in boxes))
    height = max(top - bottom for _, _, bottom, top in boxes)
    plot, all_axes = create_panel_grid(panels, width, height)
    for axes, panel, positions, box in zip(all_axes, panels, layouts, boxes, strict=True):
        x, y = (box[0] + box[1]) / 2, (box[2] + box[3]) / 2
        axes.set(xlim=(x - width / 2, x + width / 2), ylim=(y - height / 2, y + height / 2))
        axes.set_aspect("equal")
        axes.set_axis_off()
        _draw_arrows(axes, panel.sends, positions)
        _draw_agents(axes, positions)
    return plot


def _compute_layout(sends: Counter[SenderRecipient]) -> dict[str, AgentPosition]:
    """Use columns for a tree or a layered DAG, and otherwise a ring with any hub at its center."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(names := list_agents(sends))
    by_weight = sorted(sends, key=lambda send: (-sends[send], *map(names.index, send)))
    graph.add_edges_from(send for send in by_weight if send[0] != send[1])
    if layers := _compute_layers(graph):
        return _lay_out_columns(graph.to_undirected(), layers)
    # A small ring cannot fit a long hub name, or arrows that pass behind the hub.
    hub = max(names, key=lambda agent: sum(agent in send for send in sends), default="")
    hub_name_fits = len(shorten_agent_name(hub)) <= _MAX_HUB_NAME_LENGTH
    is_star = hub_name_fits and all(hub in send for send in graph.edges)
    order = list(nx.dfs_preorder_nodes(graph))
    ring = arrange_in_circle(
        order, set(sends) if is_star or len(names) > _SMALL_TEAM_SIZE else set()
    )
    radius = max(0.7 + 0.075 * min(len(ring), _SMALL_TEAM_SIZE), 0.055 * len(ring))
    radius += sum(
        _CHARACTER_WIDTH_INCHES * len(shorten_agent_name(a)) / 2
        for a, point in ring.items()
        if not any(point)
    )
    return {
        agent: AgentPosition(
            radius * x, -radius * y, math.atan2(-y, x), len(ring) > _SMALL_TEAM_SIZE
        )
        if x or y
        else AgentPosition(0, 0, math.nan)
        for agent, (x, y) in ring.items()
    }


def _compute_layers(graph: nx.DiGraph[str]) -> list[list[str]] | None:
    undirected = graph.to_undirected()
    if not graph.number_of_edges():
        return None
    if nx.is_directed_acyclic_graph(graph):
        layers = [list(layer) for layer in nx.topological_generations(graph)]
    elif nx.is_tree(undirected):
        layers = list(
            nx.bfs_layers(undirected, max(nx.center(undirected), key=lambda a: len(undirected[a])))
        )
    else:
        return None
    depth = {agent: layer_index for layer_index, layer in enumerate(layers) for agent in layer}
    skips_layer = any(abs(depth[a] - depth[b]) != 1 for a, b in undirected.edges)
    is_star = len(layers) == 2 and min(map(len, layers)) == 1 and len(graph) > 4
    return None if skips_layer or is_star or len(layers) > _MAX_LAYERS else layers


def _lay_out_columns(
    undirected: nx.Graph[str], layers: list[list[str]]
) -> dict[str, AgentPosition]:
    max_layer_size = max(map(len, layers))
    height = max_layer_size * (0.55 if max_layer_size <= 6 else 0.26)
    label_length = max(len(shorten_agent_name(agent)) for agent in undirected)
    gap = max(0.75, _CHARACTER_WIDTH_INCHES * label_length + 0.2, height / 3)
    positions: dict[str, AgentPosition] = {}
    for layer_index, layer in enumerate(layers):
        neighbor_ys = {
            a: [positions[b].y for b in undirected[a] if b in positions] or [0] for a in layer
        }
        ordered = sorted(
            layer, key=lambda agent: -sum(neighbor_ys[agent]) / len(neighbor_ys[agent])
        )
        end_angles = {0: math.pi, len(layers) - 1: 0.0} if max_layer_size > 1 else {}
        for index, agent in enumerate(ordered):
            y = height * (0.5 - (index + 0.5) / len(layer))
            positions[agent] = AgentPosition(
                layer_index * gap,
                y,
                end_angles.get(layer_index, math.copysign(math.pi / 2, y + 0.01)),
            )
    return positions


def _compute_bounding_box(positions: dict[str, AgentPosition]) -> tuple[float, float, float, float]:
    """Return the left, right, bottom and top bounds, including the labels."""
    xs, ys = [0.0], [0.0]
    for agent, (x, y, angle, rotated) in positions.items():
        length = 0.15 + _CHARACTER_WIDTH_INCHES * len(shorten_agent_name(agent))
        if math.isnan(angle) or (not rotated and abs(math.cos(angle)) < 0.3):
            xs += [x - length / 2, x + length / 2]
        else:
            xs += [
                x,
                x + length * (math.cos(angle) if rotated else math.copysign(1, math.cos(angle))),
            ]
        ys += [y, y + length * math.sin(angle)] if rotated else [y]
    return min(xs) - 0.1, max(xs) + 0.1, min(ys) - 0.35, max(ys) + 0.35


def _draw_arrows(
    axes: Axes, sends: Counter[SenderRecipient], positions: dict[str, AgentPosition]
) -> None:
    max_count, is_sparse = max(sends.values(), default=1), len(sends) <= 2 * _SMALL_TEAM_SIZE
    color, alpha = COLORS["agent"], min(0.7, max(0.1, 8 / math.sqrt(len(sends) or 1)))
    for (sender, recipient), count in sorted(sends.items(), key=lambda pair: pair[1]):
        a, b = (complex(*positions[agent][:2]) for agent in (sender, recipient))
        weight = count / max_count if max_count > 1 else 0.3
        style: dict[str, Any] = {
            "color": color,
            "lw": (0.8 + 1.8 * weight) * (1 if is_sparse else 0.55),
        }
        style["alpha"] = alpha + (0.8 - alpha) * weight**2
        if sender == recipient:
            axes.add_patch(Circle((a.real, a.imag - 0.12), 0.11, fill=False, **style))
            middle = a - 0.25j
        else:
            curvature = (_ARROW_CURVATURE if is_sparse else _ARROW_CURVATURE / 4) * (
                (recipient, sender) in sends
            )
            margins = [
                _compute_arrow_margin(agent, positions, b - a) for agent in (sender, recipient)
            ]
            arrow = FancyArrowPatch(
                (a.real, a.imag),
                (b.real, b.imag),
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={curvature}",
                mutation_scale=10 if is_sparse else 7,
                shrinkA=margins[0],
                shrinkB=margins[1],
                **style,
            )
            axes.add_artist(arrow)
            # The count is drawn at 42% of the curve, because arrows tend to cross at the midpoint.
            middle = a + (b - a) * (0.42 - 2 * 0.42 * 0.58 * curvature * 1j)
        if is_sparse and max_count > 1:
            box = {"boxstyle": "round,pad=0.12", "color": "white"}
            label_position = middle.real, middle.imag
            axes.text(
                *label_position,
                f"{count:,}",
                size=7.5,
                ha="center",
                va="center",
                color=color,
                bbox=box,
            )


def _compute_arrow_margin(
    agent: str, positions: dict[str, AgentPosition], direction: complex
) -> float:
    """Return the distance in points between `agent` and its arrows, which is larger for a hub."""
    if not math.isnan(positions[agent].angle):
        return 8
    horizontal, vertical = (
        abs(part) / abs(direction) + 1e-6 for part in (direction.real, direction.imag)
    )
    label_margin = min(
        (36 * _CHARACTER_WIDTH_INCHES * len(shorten_agent_name(agent)) + 8) / horizontal,
        13 / vertical,
    )
    return max(label_margin, 0.6 * len(positions))


def _draw_agents(axes: Axes, positions: dict[str, AgentPosition]) -> None:
    xs, ys = ([position[axis] for position in positions.values()] for axis in (0, 1))
    axes.scatter(
        xs, ys, s=110 if len(positions) <= _SMALL_TEAM_SIZE else 50, color=COLORS["text"], zorder=3
    )
    for agent, (x, y, angle, rotated) in positions.items():
        text_style: dict[str, Any] = {
            "fontsize": 9,
            "ha": "center",
            "va": "center",
            "zorder": 4,
        } | LITERAL_TEXT_STYLE
        if math.isnan(angle):  # The hub has arrows on every side, so its label replaces its point.
            box = {"boxstyle": "round,pad=0.35", "color": COLORS["text"]}
            axes.text(x, y, shorten_agent_name(agent), bbox=box, **text_style).set_color("white")
            continue
        right, up = math.cos(angle), math.sin(angle)
        if rotated or abs(right) >= 0.3:
            text_style["ha"] = "left" if right > 0 else "right"
        else:
            text_style["va"] = "bottom" if up > 0 else "top"
            text_style["bbox"] = {"boxstyle": "square,pad=0.05", "color": "white", "alpha": 0.8}
        if rotated:
            text_style |= {
                "rotation": math.degrees(angle) + 180 * (right <= 0),
                "rotation_mode": "anchor",
            }
        axes.text(x + 0.12 * right, y + 0.11 * up, shorten_agent_name(agent), **text_style)
