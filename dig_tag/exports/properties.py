"""The exported properties of nodes and relationships, as plain Python values."""

from collections.abc import Container
from typing import Any

from msgspec.structs import asdict

from dig_tag.model.nodes import Node
from dig_tag.model.times import to_datetime
from dig_tag.model.values import ENCODED_FIELDS, decode_value, escape_surrogates, serialize_json

type Properties = dict[str, Any]

TIMESTAMP_FIELDS = frozenset({"at", "ended_at"})

# State that the rules store only in order to continue a run.
_INTERNAL_FIELDS = frozenset(
    {"links", "counters", "highest", "reported", "latest", "turn", "previous", "last_call"}
    | {"last_returned", "end_seq", "open_outputs", "fingerprint"}
)


def get_exported_fields(node_type: type[Node]) -> list[str]:
    return [name for name in node_type.__struct_fields__ if name not in _INTERNAL_FIELDS]


def get_node_properties(node: Node) -> Properties:
    properties = convert_properties(asdict(node), _INTERNAL_FIELDS)
    for name in ENCODED_FIELDS.intersection(properties):
        properties[name] = decode_value(properties[name])
    return properties


def convert_properties(stored: Properties, excluded: Container[str] = ()) -> Properties:
    """Drop null and `excluded` properties, and convert nanosecond timestamps to datetimes."""
    return {
        name: to_datetime(value) if name in TIMESTAMP_FIELDS else value
        for name, value in stored.items()
        if value is not None and name not in excluded
    }


def flatten_properties(properties: Properties) -> Properties:
    """Serialise lists and non-string JSON values, for formats without nested values."""
    return {
        name: serialize_value(value) if name in ENCODED_FIELDS or isinstance(value, list) else value
        for name, value in properties.items()
    }


def serialize_value(value: Any) -> str:
    return escape_surrogates(value) if isinstance(value, str) else serialize_json(value)
