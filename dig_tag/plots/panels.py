"""Splitting a table of deliveries into the panels of one plot."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from matplotlib.axes import Axes
lazy from pandas import DataFrame

from dig_tag.analysis.printing import truncate_text
from dig_tag.errors import BadInput
from dig_tag.plots.figure import COLORS, LITERAL_TEXT_STYLE, Plot
from dig_tag.report.routing import MAX_DISPLAYED_AGENTS, SenderRecipient

MAX_PANELS = 12
MAX_LABEL_LENGTH = 26
_WEIGHT_COLUMNS = ("deliveries", "delegations", "presentations")
_MAX_FIGURE_WIDTH_INCHES = 13


class PlotPanel(NamedTuple):
    title: str
    sends: Counter[SenderRecipient]  # Between displayed agents only.
    sender_totals: Counter[str]  # Including deliveries to agents that are not displayed.


def split_into_panels(table: DataFrame) -> list[PlotPanel]:
    """Return one panel per phase, or per value of the columns that precede `sender`."""
    columns = list(getattr(table, "columns", ()))
    rows: list[tuple[tuple[str, ...], Any]] = []
    weight_column = next((name for name in _WEIGHT_COLUMNS if name in columns), _WEIGHT_COLUMNS[0])
    if {"start", "end", "edges"} <= set(columns):
        for phase in table.to_dict("records"):
            key: tuple[str, ...] = (f"steps {phase['start']:,} to {phase['end']:,}",)
            rows += [(key, edge | {"pattern": phase.get("pattern")}) for edge in phase["edges"]]
    elif {"sender", "recipient", weight_column} <= set(columns):
        keys = [name for name in columns[: columns.index("sender")] if name != "recipient"]
        rows = [(tuple(str(row[name]) for name in keys), row) for row in table.to_dict("records")]
    else:
        raise BadInput(
            "`table` must be the DataFrame of `store.topology(...)` or `store.phases(...)`"
        )
    sends: dict[tuple[str, ...], Counter[SenderRecipient]] = {}
    patterns: dict[tuple[str, ...], dict[str, None]] = {}
    for key, row in rows:
        if row[weight_column] > 0:
            pair = str(row["sender"]), str(row["recipient"])
            sends.setdefault(key, Counter())[pair] += row[weight_column]
        if isinstance(row.get("pattern"), str):
            patterns.setdefault(key, {})[row["pattern"]] = None
    if len(sends) > MAX_PANELS:
        raise BadInput(
            f"the table has {len(sends)} phases, runs or tasks, but a plot has at most "
            f"{MAX_PANELS} panels; pass a subset of the rows"
        )
    return [
        _build_panel([*key, *patterns.get(key, ())], panel_sends)
        for key, panel_sends in sends.items()
    ]


def _build_panel(title_parts: list[str], sends: Counter[SenderRecipient]) -> PlotPanel:
    sender_totals: Counter[str] = Counter()
    traffic: Counter[str] = Counter(dict.fromkeys(list_agents(sends), 0))
    for (sender, recipient), count in sends.items():
        sender_totals[sender] += count
        traffic.update({sender: count, recipient: count})
    displayed_agents = {agent for agent, _ in traffic.most_common(MAX_DISPLAYED_AGENTS)}
    title = " · ".join(truncate_text(word, 36) for word in dict.fromkeys(title_parts))
    if len(displayed_agents) < len(traffic):
        title += f" (the {len(displayed_agents)} busiest of {len(traffic):,} agents)"
    displayed_sends = Counter(
        {send: count for send, count in sends.items() if displayed_agents.issuperset(send)}
    )
    return PlotPanel(title, displayed_sends, sender_totals)


def list_agents(sends: Iterable[SenderRecipient]) -> list[str]:
    """Return the agents in natural sort order, in which `w2` precedes `w10`."""

    def get_natural_sort_key(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold()), name

    return sorted({agent for send in sends for agent in send}, key=get_natural_sort_key)


def shorten_agent_name(agent: str) -> str:
    """Elide the middle of a long name, because similar names usually differ at the end."""
    name = truncate_text(agent, 2000)
    return name if len(name) <= MAX_LABEL_LENGTH else f"{name[: MAX_LABEL_LENGTH - 10]}…{name[-9:]}"


def create_panel_grid(
    panels: list[PlotPanel], width: float, height: float
) -> tuple[Plot, list[Axes]]:
    """Create a figure with titled axes of `width` by `height` inches for each panel."""
    rows = math.ceil(len(panels) / max(1, int(_MAX_FIGURE_WIDTH_INCHES / width)))
    columns = math.ceil(len(panels) / rows)
    plot = Plot(figsize=(columns * width, rows * (height + 0.3)), layout="constrained")
    all_axes = [plot.add_subplot(rows, columns, index + 1) for index in range(len(panels))]
    for axes, panel in zip(all_axes, panels, strict=True):
        axes.set_title(panel.title, fontsize=10, **LITERAL_TEXT_STYLE).set_color(COLORS["muted"])
    return plot, all_axes
