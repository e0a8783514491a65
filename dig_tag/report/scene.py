"""The drawing primitives of a timeline: rows grouped in bands, marks on rows, and edges."""

import heapq
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

type Interval = tuple[float, float]


class SceneRow(Struct):
    band: str
    label: str = ""
    item: int | None = None
    note: str = ""  # Shown in a muted color if there is no label.


class SceneMark(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    item: int
    shape: str
    color_name: str
    row: int
    x: float
    end: float | None = None
    inferred: bool = False
    label: str = ""


class SceneEdge(Struct, array_like=True):
    """`start` and `end` are indices into `Scene.marks`."""

    kind: str
    start: int
    end: int
    inferred: bool


@dataclass
class Scene:
    """`add_row` and `add_mark` return the index of the new element."""

    rows: list[SceneRow] = field(default_factory=list)
    marks: list[SceneMark] = field(default_factory=list)
    edges: list[SceneEdge] = field(default_factory=list)

    def add_row(self, band: str, label: str = "", item: int | None = None, note: str = "") -> int:
        self.rows.append(SceneRow(band, label, item, note))
        return len(self.rows) - 1

    def add_mark(self, **fields: Any) -> int:
        self.marks.append(SceneMark(**fields))
        return len(self.marks) - 1

    def add_edge(self, kind: str, start: int, end: int, inferred: bool = False) -> None:
        self.edges.append(SceneEdge(kind, start, end, inferred))


def pack_intervals(intervals: dict[str, Interval]) -> dict[str, int]:
    """Assign each interval a level from 0, such that intervals on one level do not overlap."""
    levels: dict[str, int] = {}
    occupied: list[tuple[float, int]] = []  # A heap of (interval end, level).
    free_levels: list[int] = []
    for name, (start, end) in sorted(intervals.items(), key=lambda pair: pair[1]):
        while occupied and occupied[0][0] < start:
            heapq.heappush(free_levels, heapq.heappop(occupied)[1])
        levels[name] = heapq.heappop(free_levels) if free_levels else len(occupied)
        heapq.heappush(occupied, (end, levels[name]))
    return levels
