"""Formatting values as table cells and as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from datetime import date, time
from typing import Any

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def format_cell_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, date | time):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False, default=to_json_value)


def to_json_value(value: Any) -> Any:
    if isinstance(value, date | time):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes | bytearray) else str(value)


def _format_csv_cell(value: Any) -> str:
    """Prefix `'` to text that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(value, str) and value.startswith(_FORMULA_PREFIXES)
    return "'" * is_formula + format_cell_text(value)


def format_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_format_csv_cell(value) for value in row] for row in (columns, *rows)
    )
    return text.getvalue()
