"""The timeline plot: the report's timeline layout, drawn with matplotlib."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate, groupby, pairwise, starmap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from dig_tag.analysis.printing import truncate_text
from dig_tag.errors import BadInput
from dig_tag.model.graph import Graph
from dig_tag.plots.figure import COLORS, LITERAL_TEXT_STYLE, Plot
from dig_tag.report.edges import add_edges
from dig_tag.report.items import ItemIndex
from dig_tag.report.layout import TimelineLayout
from dig_tag.report.scene import Scene, SceneMark, SceneRow

_BAND_COLORS = {"tasks": "task", "agents": "agent", "environment": "environment"}
_MAX_ROWS_HEIGHT_INCHES = 16
_MIN_LABEL_SPACING_INCHES = 0.125
_BAR_MARKER = [(-1, -2), (1, -2), (1, 2), (-1, 2), (-1, -2)]
# The marker, its size in points and its legend label, by shape or by shape and color name.
_MARK_STYLES: dict[str, tuple[Any, float, str]] = {
    "version": ("o", 6, "version"),
    "latest": ("*", 11, "frontier"),
    "close": ("|", 9, "closed"),
    "evidence pass": ("P", 8, "passed"),
    "evidence fail": ("X", 8, "failed"),
    "evidence": ("D", 5, "no verdict"),
    "input": ("D", 6, "input"),
    "call model": (_BAR_MARKER, 7, "model call"),
    "call environment": (_BAR_MARKER, 7, "tool call"),
    "call task": (_BAR_MARKER, 7, "task call"),
    "call send": (_BAR_MARKER, 7, "send"),
    "call fail": (_BAR_MARKER, 7, "failed call"),
    "unread": ("x", 6, "never read"),
    "read": ("^", 5.5, "read"),
    "wrote": ("s", 5.5, "write"),
    "use": ("o", 3.5, "other use"),
}
_EDGE_COLORS = {"lineage": "task", "about": "task", "message": "send"}


def timeline(graph: Graph) -> Plot:
    """Draw a run's tasks, agents and environment on a shared time axis.

    Args:
        graph: The result of `store.graph(run)`.

    Returns:
        A matplotlib figure.

    Raises:
        BadInput: `graph` is not a run's graph.
    """
    if not isinstance(graph, Graph):
        raise BadInput(f"`graph` must be `store.graph(run)`, not a {type(graph).__name__}")
    layout = TimelineLayout(graph, ItemIndex(graph))
    add_edges(layout)
    scene = layout.scene
    ys = list(accumulate(starmap(_get_row_spacing, pairwise(scene.rows)), initial=0.0))
    row_height = min(0.3 if len(ys) <= 30 else 0.17, _MAX_ROWS_HEIGHT_INCHES / ys[-1])
    plot = Plot(figsize=(11, row_height * (ys[-1] + 2) + 1.4), layout="constrained")
    axes = plot.add_subplot(xlim=(-0.015, 1.015), ylim=(ys[-1] + 0.9, -0.9), frame_on=False)
    axes.set_title(
        truncate_text(graph.run.title or graph.run.id, 80),
        loc="left",
        fontsize=12,
        **LITERAL_TEXT_STYLE,
    )
    _draw_rows(axes, scene, ys, row_height)
    _draw_axis(axes, layout.to_dict()["axis"])
    _draw_edges(axes, scene, ys)
    density_scale = min(1, max(0.45, (400 / (len(scene.marks) or 1)) ** 0.3))
    marker_scale = density_scale * min(1, max(0.3, row_height / 0.2))
    if handles := _draw_marks(axes, scene, ys, marker_scale):
        style: dict[str, Any] = {"frameon": False, "fontsize": 8, "handletextpad": 0.1}
        columns = len(handles) if len(handles) <= 11 else (len(handles) + 1) // 2
        plot.legend(
            handles=handles, loc="outside lower center", ncols=columns, columnspacing=1, **style
        )
    return plot


def _get_row_spacing(above: SceneRow, row: SceneRow) -> float:
    if above.band != row.band:
        return 1.9
    return 0.45 if row.band == "tasks" and not (row.label or row.note) else 1


def _draw_rows(axes: Axes, scene: Scene, ys: list[float], row_height: float) -> None:
    row_labels: dict[float, str] = {}
    for band, group in groupby(zip(ys, scene.rows, strict=True), lambda pair: pair[1].band):
        rows, color, previous = dict(group), COLORS[_BAND_COLORS[band]], -float("inf")
        top, bottom = min(rows) - 0.8, max(rows) + 0.8
        axes.axhspan(top, bottom, color=color, alpha=0.05, lw=0)
        if (bottom - top) * row_height > 0.065 * len(band):
            transform = axes.get_yaxis_transform()
            style: dict[str, Any] = {"rotation": -90, "va": "center", "size": 9, "color": color}
            axes.text(1.005, (top + bottom) / 2, band, transform=transform, **style)
        for y, row in rows.items():
            if (row.label or row.note) and (y - previous) * row_height >= _MIN_LABEL_SPACING_INCHES:
                row_labels[previous := y] = truncate_text(row.label or row.note, 34)
    axes.set_yticks(
        list(row_labels),
        list(row_labels.values()),
        fontsize=9 if row_height > 0.2 else 8,
        **LITERAL_TEXT_STYLE,
    )
    axes.grid(axis="y", color=COLORS["line"], lw=0.5)
    axes.set_axisbelow(True)
    axes.tick_params(axis="y", length=0)


def _draw_axis(axes: Axes, axis: dict[str, Any]) -> None:
    ticks, tick_labels, previous = axis["ticks"], dict[float, str](), -1.0
    for eighth in range(9 if ticks else 0):
        x, value = ticks[min(bisect_left(ticks, (eighth / 8,)), len(ticks) - 1)]
        text = _format_elapsed_time(value, ticks[-1][1]) if axis["timed"] else f"{value:,}"
        if x - previous > 0.07 and text not in tick_labels.values():
            tick_labels[previous := x] = text
    axes.set_xticks(
        list(tick_labels), list(tick_labels.values()), fontsize=8, color=COLORS["muted"]
    )
    axes.tick_params(axis="x", color=COLORS["muted"])
    for start, end, _ in axis["breaks"]:
        axes.axvspan(start, end, color=COLORS["muted"], alpha=0.08, lw=0)
    axis_label = "time since the start, not to scale"
    if axis["breaks"]:
        axis_label += "; grey gaps are cut short"
    axes.set_xlabel(
        axis_label if axis["timed"] else "calls, in order", size=9, color=COLORS["muted"]
    )


def _format_elapsed_time(seconds: float, total: float) -> str:
    if total < 60:
        return f"{seconds:.3g} s"
    minutes, remaining_seconds = divmod(round(seconds), 60)
    return (
        f"{minutes}:{remaining_seconds:02}"
        if total < 3600
        else f"{minutes // 60}:{minutes % 60:02}:{remaining_seconds:02}"
    )


def _draw_edges(axes: Axes, scene: Scene, ys: list[float]) -> None:
    for kind, color_name in _EDGE_COLORS.items():
        edges = [edge for edge in scene.edges if edge.kind == kind]
        lines = []
        for edge in edges:
            a, b = scene.marks[edge.start], scene.marks[edge.end]
            # A lineage edge follows its version's row until the version is consumed.
            corner_x = a.x if kind == "message" else max(a.x, b.x - 0.02)
            lines.append([(a.x, ys[a.row]), (corner_x, ys[a.row]), (b.x, ys[b.row])])
        dashes = ["--" if edge.inferred else "-" for edge in edges] or ["-"]
        alpha = min(0.7, max(0.08, 3 / (len(edges) or 1) ** 0.5))
        axes.add_collection(
            LineCollection(lines, color=COLORS[color_name], lw=0.9, linestyles=dashes, alpha=alpha)
        )


def _draw_marks(axes: Axes, scene: Scene, ys: list[float], scale: float) -> list[Line2D]:
    """Draw the marks, and return the legend handles."""
    groups: dict[str, list[SceneMark]] = defaultdict(list)
    for mark in scene.marks:
        style_name = f"{mark.shape} {mark.color_name}"
        groups[style_name if style_name in _MARK_STYLES else mark.shape].append(mark)
    bars = groups["activation"]
    corners = [
        [(x, ys[mark.row] + dy) for x, dy in ((a, -0.28), (b, -0.28), (b, 0.28), (a, 0.28))]
        for mark in bars
        for a, b in [(mark.x - 0.002, (mark.end or mark.x) + 0.002)]
    ]
    fills, lines = (
        [to_rgba(COLORS[mark.color_name], alpha) for mark in bars] for alpha in (0.13, 0.45)
    )
    axes.add_collection(PolyCollection(corners, facecolors=fills, edgecolors=lines, lw=0.6))
    handles = []
    for name, (marker, size, legend_label) in _MARK_STYLES.items():
        marks_by_color: dict[tuple[str, bool], list[SceneMark]] = defaultdict(list)
        for mark in groups[name]:
            marks_by_color[mark.color_name, mark.inferred].append(mark)
        style: dict[str, Any] = {
            "marker": marker,
            "ls": "",
            "mew": 1.4 if marker in ("|", "x") else 0.7,
        }
        for (color_name, inferred), group in marks_by_color.items():
            xs, fill = [mark.x for mark in group], "white" if inferred else COLORS[color_name]
            axes.plot(
                xs,
                [ys[mark.row] for mark in group],
                ms=size * scale,
                c=COLORS[color_name],
                mfc=fill,
                **style,
            )
        if marks_by_color:
            color_name = next((color for color, _ in marks_by_color if color != "fail"), "fail")
            handles.append(
                Line2D([], [], ms=size, color=COLORS[color_name], label=legend_label, **style)
            )
    if any(mark.inferred for mark in scene.marks):
        hollow: dict[str, Any] = {"marker": "o", "mfc": "white", "ls": "--", "lw": 0.9}
        handles.append(Line2D([], [], color=COLORS["muted"], label="inferred", **hollow))
    return handles
