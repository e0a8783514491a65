"""Text and tables for a terminal, with the control characters in trace data escaped."""

import math
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

lazy from rich.cells import cell_len, set_cell_size
lazy from rich.console import Console
lazy from rich.progress import track

from dig_tag.cells import format_cell_text

_MAX_COLUMN_WIDTH = 200
_MIN_COLUMN_WIDTH = 16
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def escape_control_characters(text: str) -> str:
    """Escape the control characters that a terminal would interpret."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def track_progress[T](items: Sequence[T], description: str) -> Iterable[T]:
    """Iterate over `items`, with a progress bar if standard error is a terminal."""
    if not (items and sys.stderr.isatty()):
        return items
    return track(items, description, console=Console(stderr=True))


def format_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Align `rows` in columns. The widest, except the first, shrink to fit the terminal."""
    cells = [list(columns), *([format_cell(value) for value in row] for row in rows)]
    widths = [
        max(cell_len(row[i][: 4 * _MAX_COLUMN_WIDTH]) for row in cells) for i in range(len(columns))
    ]
    widths[1:] = (
        [min(width, _MAX_COLUMN_WIDTH) for width in widths[1:]] if len(rows) > 1 else widths[1:]
    )
    if sys.stdout.isatty():
        available_width = shutil.get_terminal_size().columns - 2 * (len(columns) - 1)
        while sum(widths) > available_width and max(widths[1:], default=0) > _MIN_COLUMN_WIDTH:
            widths[widths.index(max(widths[1:]), 1)] -= 1
    numeric = [any(type(row[i]) in (int, float) for row in rows) for i in range(len(columns))]

    def fit_cell(text: str, width: int, align_right: bool) -> str:
        padding = width - cell_len(text[: 4 * _MAX_COLUMN_WIDTH])
        if padding < 0:
            return set_cell_size(text[:width], width - 1) + "…"
        return " " * padding + text if align_right else text + " " * padding

    return "\n".join(
        "  ".join(map(fit_cell, row, widths, numeric, strict=True)).rstrip() for row in cells
    )


def format_cell(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.4f}".rstrip("0").rstrip(".") if abs(value) >= 0.001 else f"{value:.3g}"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    return escape_control_characters(" ".join(format_cell_text(value).split()))
