"""The summary of one run that `show` prints."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from rich.cells import cell_len

from dig_tag.analysis.printing import (
    Printable,
    format_count,
    format_duration,
    format_inline,
    format_list,
    format_location,
    join_fields,
    pad_text,
    truncate_text,
    wrap_with_label,
)
from dig_tag.store.database import Database, Row
from dig_tag.store.readers.summary import RunSummary, read_run_summary

_MAX_TEXT_ROWS = 15
_MAX_ID_LENGTH = 16  # A longer task id is omitted; `why` accepts a prefix of the goal instead.


def build_overview(db: Database, run: str) -> Overview:
    return Overview(**vars(read_run_summary(db, run)))


class Overview(Printable, RunSummary):
    """`summary` is the run's row in `runs`, and each list holds the rows of a library query."""

    def render_lines(self, width: int) -> list[str]:
        return [
            *self._render_heading(width),
            *self._render_agents(width),
            *self._render_tasks(width),
            *self._render_messages(width),
            *self._render_writes(width),
            "",
            *self._render_flags(width),
            "",
            f"Explain its result: dig-tag why {shlex.quote(self.run)}",
        ]

    def _render_heading(self, width: int) -> Iterator[str]:
        run = self.summary
        started, ended = run["started"], run["ended"]
        seconds = (ended - started).total_seconds() if started and ended else 0
        start_time = started and f"{started.astimezone():%Y-%m-%d %H:%M %Z}"
        totals = [
            *(format_count(run[f"{n}s"], n) for n in ("agent", "activation", "call", "event")),
            format_count(len(self.tasks), "task"),
            format_count(run["versions"], "version"),
            f"{run['evidence']:,} evidence",
        ]
        cached = f" ({run['tokens_cached']:,} cached)" if run["tokens_cached"] else ""
        tokens = f"{run['tokens_in']:,} in{cached} · {run['tokens_out']:,} out"
        usage = [(run["tokens_in"] or run["tokens_out"]) and tokens, _format_cost(run["cost"])]
        score = run["score"] is not None and f"score {run['score']}"
        fields = {
            "Run": join_fields([self.run, run["format"], run["status"] == "live" and "still live"]),
            "Title": run["title"],
            "Project": run["project"],
            "Source": run["source"],
            "Time": join_fields([start_time, seconds >= 1 and format_duration(seconds)]),
            "Totals": join_fields(totals),
            "Tokens": join_fields(usage),
            "Outcome": join_fields([run["outcome"], score]),
            "Tags": ", ".join(run["tags"]),
        }
        for label, text in fields.items():
            if label == "Source":  # The path is not wrapped, so that it can be copied.
                yield f"{label:9}{format_inline(text)}"
            else:
                yield from wrap_with_label(f"{label:9}", format_inline(text), width, 2)

    def _render_agents(self, width: int) -> Iterator[str]:
        agents = self.agents
        if len(agents) > _MAX_TEXT_ROWS:
            agents = sorted(agents, key=lambda row: -row["calls"])
        columns = ("agent", "activations", "calls", "failed", "tokens_in", "tokens_out")
        rows = [[*(row[name] for name in columns), _format_cost(row["cost"])] for row in agents]
        header = ["Agent", "Activations", "Calls", "Failed", "Tokens in", "Tokens out", "Cost"]
        return self._render_table(header, rows, "cost_by_agent", width)

    def _render_tasks(self, width: int) -> Iterator[str]:
        rows = [
            [
                row["task"] if len(row["task"]) <= _MAX_ID_LENGTH else None,
                row["kind"],
                row["goal"],
                row["status"],
                "closed" if row["closed"] else None if row["kind"] else "open",
            ]
            for row in self.tasks
        ]
        header = ["Task", "Kind", "Goal", "Status", ""]
        return self._render_table(header, rows, "tasks", width, flexible_column=2)

    def _render_messages(self, width: int) -> Iterator[str]:
        rows = [[row["sender"], row["recipient"], row["deliveries"]] for row in self.messages]
        return self._render_table(["From", "To", "Messages"], rows, "topology", width)

    def _render_writes(self, width: int) -> Iterator[str]:
        files_first = sorted(self.written, key=lambda row: row["kind"] != "file")
        rows = [[r["resource"], r["writes"], format_list(r["writers"], 2)] for r in files_first]
        return self._render_table(["Written", "Times", "By"], rows, "resources", width)

    def _render_flags(self, width: int) -> Iterator[str]:
        rows_by_flag: dict[str, list[Row]] = {}
        for row in self.flags:
            rows_by_flag.setdefault(row["flag"], []).append(row)
        for flag, (first, *others) in list(rows_by_flag.items())[:_MAX_TEXT_ROWS]:
            text = format_inline(flag)
            if first["kind"] != "run":
                location = format_location(first["file"], first["line"])
                more = f" and {len(others):,} more" if others else ""
                text += f" ({location or f'{first["kind"]} {first["id"]}'}{more})"
            yield from wrap_with_label("! ", text, width, 3)
        if len(rows_by_flag) > _MAX_TEXT_ROWS:
            yield self._format_omitted_rows(len(rows_by_flag) - _MAX_TEXT_ROWS, "flags")

    def _render_table(
        self,
        header: Sequence[str],
        rows: list[list[Any]],
        query: str,
        width: int,
        flexible_column: int = 0,
    ) -> Iterator[str]:
        """Render the first rows without empty columns. `flexible_column` shrinks to fit `width`."""
        shown = rows[:_MAX_TEXT_ROWS]
        columns = {}
        for index, title in enumerate(header):
            values = [row[index] for row in shown]
            if any(values):
                is_numeric = isinstance(values[0], int)
                max_width = width if index == flexible_column else 24
                cells = [f"{v:,}" if is_numeric else truncate_text(v, max_width) for v in values]
                columns[index] = ([title, *cells], is_numeric)
        widths = {index: max(map(cell_len, cells)) for index, (cells, _) in columns.items()}
        if flexible_column in widths:
            overflow = sum(widths.values()) + 2 * (len(widths) - 1) - width
            natural_width = widths[flexible_column]
            widths[flexible_column] = min(natural_width, max(natural_width - overflow, 12))
        yield ""
        for line in range(len(shown) + 1):
            yield "  ".join(
                cells[line].rjust(widths[index])
                if is_numeric
                else pad_text(truncate_text(cells[line], widths[index]), widths[index])
                for index, (cells, is_numeric) in columns.items()
            )
        if len(rows) > len(shown):
            yield self._format_omitted_rows(len(rows) - len(shown), query)

    def _format_omitted_rows(self, row_count: int, query: str) -> str:
        return f"… and {row_count:,} more: dig-tag query {query} run={shlex.quote(self.run)}"


def _format_cost(cost: float | None) -> str | None:
    return None if cost is None else f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"
