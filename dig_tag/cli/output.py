"""Output as text, JSON or CSV. Control characters from a trace are always escaped."""

import json
import logging
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from dig_tag.cells import format_csv, to_json_value
from dig_tag.terminal import escape_control_characters, format_cell, format_table
lazy from dig_tag.analysis.printing import Printable
lazy from dig_tag.store.queries import Table

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="An id, a unique prefix, or `last`.")
]

_MAX_TEXT_WIDTH = 120


def print_text(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(escape_control_characters(text).encode(encoding, "replace").decode(encoding))


def print_to_stderr(text: str) -> None:
    typer.echo(escape_control_characters(text), err=True)


class StderrLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_to_stderr(f"{record.levelname.capitalize()}: {self.format(record)}")


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None, default=to_json_value))


def print_fields(fields: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(fields)
        return
    width = max(map(len, fields), default=0)
    lines = (
        f"{key:{width}}  {format_cell(value)}" for key, value in fields.items() if value is not None
    )
    print_text("\n".join(lines))


def print_analysis(result: Printable, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print_text(
            result.render_text(min(shutil.get_terminal_size((100, 24)).columns, _MAX_TEXT_WIDTH))
        )


def print_table(
    table: Table, as_json: bool, as_csv: bool, text_columns: Sequence[str] | None = None
) -> None:
    """Print `table`. Text output has only `text_columns`; JSON and CSV have every column."""
    if as_json and as_csv:
        raise typer.BadParameter("--json and --csv cannot be combined")
    if as_json:
        print_json(table.to_dicts())
    elif as_csv:
        _print_csv(table)
    elif not table.rows:
        print_to_stderr("No rows.")
    else:
        columns = list(text_columns or table.columns)
        indexes = [table.columns.index(column) for column in columns]
        print_text(format_table(columns, [[row[index] for index in indexes] for row in table.rows]))


def print_truncated_table(table: Table, max_rows: int, text_columns: Sequence[str]) -> None:
    """Print the first `max_rows` of a newest-first `table` as text, and report any truncation."""
    print_table(Table(table.columns, table.rows[:max_rows]), False, False, text_columns)
    if len(table.rows) > max_rows:
        print_to_stderr(
            f"These are the newest {max_rows}; --limit shows more, and --json or --csv all."
        )


def _print_csv(table: Table) -> None:
    text = format_csv(table.columns, table.rows)
    # Escape in a pipe too, because `| head` and `| column` forward the bytes to a terminal.
    sys.stdout.buffer.write(
        "\r\n".join(map(escape_control_characters, text.split("\r\n"))).encode()
    )
