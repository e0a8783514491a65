"""The base class of results that print as text, and the text formatting that they share."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from rich.cells import cell_len, chop_cells, set_cell_size

from dig_tag.model.values import serialize_json
from dig_tag.terminal import escape_control_characters

DEFAULT_WIDTH = 100
_MIN_WIDTH = 60


class Printable:
    """A dataclass mixin that gives the same text in a terminal, a REPL and a notebook."""

    def render_lines(self, width: int) -> list[str]:
        raise NotImplementedError

    def render_text(self, width: int = DEFAULT_WIDTH) -> str:
        text = "\n".join(line.rstrip() for line in self.render_lines(max(width, _MIN_WIDTH)))
        return escape_control_characters(re.sub(r"\n{3,}", "\n\n", text).strip("\n"))

    def to_dict(self) -> dict[str, Any]:
        """Return the data that `--json` prints, with a key for each attribute."""
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data

    def __repr__(self) -> str:
        return self.render_text()

    def _repr_html_(self) -> str:
        text = html.escape(self.render_text())
        return f'<pre style="line-height: 1.25; white-space: pre">{text}</pre>'


def format_inline(value: Any, max_length: int = 2000) -> str:
    """Return the first `max_length` characters of any value, on one line."""
    text = "" if value is None else value if isinstance(value, str) else serialize_json(value)
    return escape_control_characters(" ".join(text.lstrip()[:max_length].split()))


def truncate_text(value: Any, width: int) -> str:
    text = format_inline(value)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def quote_text(value: Any, width: int) -> str:
    return f'"{truncate_text(value, width - 2)}"'


def pad_text(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def wrap_text(text: str, width: int, max_lines: int | None = None) -> list[str]:
    """Return lines of at most `width` terminal cells, truncated to `max_lines`."""
    lines: list[str] = []
    for word in escape_control_characters(text).split():
        if lines and cell_len(lines[-1]) + cell_len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    if max_lines is not None and len(lines) > max_lines:
        last = max_lines - 1
        lines[last:] = [truncate_text(" ".join(lines[last : last + 2]), width)]
    return lines


def wrap_with_label(label: str, text: str, width: int, max_lines: int | None = None) -> list[str]:
    """Wrap `text` with a hanging indent that starts with `label`. Empty text gives no lines."""
    indent = cell_len(label)
    lines = wrap_text(text, max(width - indent, 20), max_lines)
    return [(" " * indent if index else label) + line for index, line in enumerate(lines)]


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_list(items: Iterable[str], max_items: int = 3) -> str:
    """Return the distinct `items` as `a, b and c`, or as `a, b, c and 4 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > max_items:
        names[max_items:] = [f"{len(names) - max_items:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def join_fields(fields: Sequence[Any]) -> str:
    """Join the truthy `fields` with middle dots."""
    return " · ".join(str(field) for field in fields if field)


def format_duration(seconds: float) -> str:
    for unit, unit_seconds in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.0f} {unit}"
    return f"{seconds:.0f} s"


def format_location(file: str | None, line: int | None) -> str:
    """Return a location in a run's source, or an empty string if `line` is None."""
    if line is None:
        return ""
    return f"line {line} of {file.rpartition('/')[2]}" if file else f"line {line}"
