"""Validating and converting the arguments of library queries."""

import json
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from dig_tag import cypher
from dig_tag.errors import BadInput
from dig_tag.model import times
from dig_tag.store.database import Row

_PARSERS_BY_TYPE: dict[str, Callable[[str], Any]] = {
    "integer": int,
    "float": float,
    "boolean": lambda text: {"true": True, "false": False}[text.lower()],
    "json": json.loads,
    "time": lambda text: times.format_iso_time(times.parse_time_or_age(text)),
}


def bind_parameters(query: cypher.LibraryQuery, arguments: Mapping[str, Any]) -> Row:
    usage = f"{query.name} takes {', '.join(map(str, query.parameters)) or 'no parameters'}"
    if unknown_names := arguments.keys() - {parameter.name for parameter in query.parameters}:
        raise BadInput(f"unknown parameter {min(unknown_names)!r}; {usage}")
    values = {}
    for parameter in query.parameters:
        value = arguments.get(parameter.name)
        if value is None and not parameter.optional:
            raise BadInput(f"missing parameter {parameter.name!r}; {usage}")
        if isinstance(value, date):
            value = value.isoformat()
        if isinstance(value, str) and parameter.type in _PARSERS_BY_TYPE:
            value = parse_parameter(parameter.name, parameter.type, value)
        elif value is not None and parameter.type not in _PARSERS_BY_TYPE:
            value = str(value)
        values[parameter.name] = value
    return values


def parse_parameter(name: str, type: str, text: str) -> Any:
    try:
        return _PARSERS_BY_TYPE[type](text)
    except KeyError, ValueError:
        examples = ", such as 2026-05-31, 2026-05-31T09:00 or 7d" * (type == "time")
        raise BadInput(f"{name} must be of type {type}{examples}, not {text!r}") from None
