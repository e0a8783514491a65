"""Native records, one JSON object per line. A `run` header starts each run in a file."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import msgspec

from dig_tag.loaders.base import Loader, Trace
from dig_tag.loaders.source import Source, SourceValue
from dig_tag.model import times
from dig_tag.model.records import SCHEMA, Header, Record
from dig_tag.model.values import serialize_json

_TIME_SCHEMA = {
    "type": ["string", "number"],
    "description": "RFC 3339, or seconds since the epoch.",
}
_NESTED_KEYS = frozenset({"event", "version", "made", "returned", "effects", "versions"})
_KEYS_WITH_TIMES = _NESTED_KEYS | {"at", "ended_at", "arrivals"}


def is_native_source(source: Source) -> bool:
    first_item = source.first_item
    return isinstance(first_item, dict) and (
        first_item.get("record") in ("run", "agent", "inject", "start", "call")
        or str(first_item.get("schema")).startswith("dig-tag.records.")
    )


def load_traces(source: Source) -> Iterator[Trace]:
    runs: list[tuple[list[Record], list[int]]] = []
    for value in source.items:
        record = _parse_record(source, value)
        if isinstance(record, Header) or not runs:
            runs.append(([], []))
        runs[-1][0].append(record)
        runs[-1][1].append(value.line)
    for records, line_numbers in runs:
        yield Trace(records, partial(_locate_record, line_numbers))


def serialize_records(records: Iterable[Record]) -> Iterator[str]:
    """Serialise `records` as the lines of a native file."""
    for record in records:
        data = msgspec.to_builtins(record)
        _convert_times(data, times.format_iso_time)
        yield serialize_json(data) + "\n"


def build_json_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    text = json.dumps({"$schema": dialect, "title": SCHEMA} | msgspec.json.schema(Record))
    schema: dict[str, Any] = json.loads(
        text, object_hook=lambda node: _TIME_SCHEMA if node.get("title") == "Time" else node
    )
    return schema


def _locate_record(line_numbers: list[int], index: int) -> str:
    return f"line {line_numbers[index]}"


def _parse_record(source: Source, value: SourceValue) -> Record:
    data = value.data
    if isinstance(data, dict) and data.get("schema", SCHEMA) != SCHEMA:
        cause = f"this dig-tag reads {SCHEMA}, not {data['schema']!r}; upgrade it"
        raise source.error(value.line, cause)
    try:
        _convert_times(data, times.parse_time)
        record: Record = msgspec.convert(data, Record, strict=False)
    except (msgspec.ValidationError, ValueError) as error:
        raise source.error(value.line, error) from None
    return record


def _convert_times(data: Any, convert: Callable[[Any], Any]) -> None:
    if isinstance(data, list):
        for item in data:
            _convert_times(item, convert)
    elif isinstance(data, dict):
        for key in _KEYS_WITH_TIMES.intersection(data):
            value = data[key]
            if key in _NESTED_KEYS:
                _convert_times(value, convert)
            elif key != "arrivals":
                data[key] = None if value is None else convert(value)
            elif isinstance(value, dict):
                data[key] = {agent: convert(time) for agent, time in value.items()}


LOADERS = (Loader("native", is_native_source, load_traces),)
