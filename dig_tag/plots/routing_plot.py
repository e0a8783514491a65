"""The routing matrix: the distribution of each sender's deliveries over the recipients."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter
lazy from pandas import DataFrame

from dig_tag.plots.figure import COLORS, LITERAL_TEXT_STYLE, Plot, create_message_plot
from dig_tag.plots.panels import (
    create_panel_grid,
    list_agents,
    shorten_agent_name,
    split_into_panels,
)
from dig_tag.report.routing import MAX_DISPLAYED_AGENTS

_MAX_ANNOTATED_AGENTS = 14  # Above this, cells are too small to show a count.
# The smallest share is visibly darker than an empty cell.
_SHARE_COLORMAP = LinearSegmentedColormap.from_list(
    "share", ["#c9d8f6", COLORS["agent"], "#16306b"]
)


def routing(table: DataFrame) -> Plot:
    """Draw deliveries as a matrix. A cell shows its count, shaded by its share of the row.

    Args:
        table: The result of `store.topology` or `store.phases`, or any DataFrame with the columns
            `sender`, `recipient` and `deliveries`. Each phase or group gets a panel.

    Returns:
        A matplotlib figure.

    Raises:
        BadInput: `table` lacks the required columns, or needs more than 12 panels.
    """
    if not (panels := [panel for panel in split_into_panels(table) if panel.sends]):
        return create_message_plot("No agent sent anything.")
    all_agents = list_agents(send for panel in panels for send in panel.sends)
    agents_by_panel = [
        all_agents if len(all_agents) <= MAX_DISPLAYED_AGENTS else list_agents(panel.sends)
        for panel in panels
    ]
    agent_count, label_length = (
        max(map(len, agents_by_panel)),
        max(len(shorten_agent_name(agent)) for agent in all_agents),
    )
    side_inches = (
        max(1.8, agent_count * 0.32)
        if agent_count <= _MAX_ANNOTATED_AGENTS
        else max(4.5, agent_count * 0.16)
    )
    side_inches += 0.45 + 0.07 * label_length
    plot, all_axes = create_panel_grid(panels, side_inches + 0.9 / len(panels), side_inches)
    for axes, panel, agents in zip(all_axes, panels, agents_by_panel, strict=True):
        shares = np.full((len(agents), len(agents)), np.nan)
        for (sender, recipient), count in panel.sends.items():
            y, x = agents.index(sender), agents.index(recipient)
            shares[y, x] = count / panel.sender_totals[sender]
            if agent_count <= _MAX_ANNOTATED_AGENTS:
                color = "white" if shares[y, x] > 0.33 else COLORS["text"]
                count_text = str(count) if count < 10_000 else f"{count / 1000:.0f}k"
                size = 8.5 if count < 1000 else 7
                axes.text(x, y, count_text, size=size, ha="center", va="center", color=color)
        cell_edges = np.arange(len(agents) + 1) - 0.5
        colormap = _SHARE_COLORMAP.with_extremes(bad="#f4f5f8")
        cells = axes.pcolormesh(
            cell_edges, cell_edges, shares, cmap=colormap, vmin=0, vmax=1, ec="white", lw=0.5
        )
        ticks, names = range(len(agents)), [shorten_agent_name(agent) for agent in agents]
        text_style: dict[str, Any] = LITERAL_TEXT_STYLE | {
            "fontsize": 9 if agent_count <= _MAX_ANNOTATED_AGENTS else 8
        }
        axes.set_yticks(ticks, names, **text_style)
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        rotation_style = (
            {"rotation": 90}
            if agent_count > _MAX_ANNOTATED_AGENTS
            else slanted
            if label_length > 3
            else {}
        )
        axes.set_xticks(ticks, names, **text_style | rotation_style)
        axes.set(aspect="equal", ylim=(cell_edges[-1], cell_edges[0]), frame_on=False)
        axes.set_xlabel("recipient", color=COLORS["muted"])
        axes.set_ylabel("sender", color=COLORS["muted"])
        axes.tick_params(length=0)
    colorbar = plot.colorbar(cells, ax=all_axes, shrink=0.55, pad=0.02, format=PercentFormatter(1))
    colorbar.set_label("share of the row", color=COLORS["muted"], fontsize=9)
    colorbar.ax.tick_params(length=0, labelsize=8)
    colorbar.ax.set_frame_on(False)
    return plot
