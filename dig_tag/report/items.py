"""The report's selectable items: the run's nodes with formatted values, and their links."""

import json
from collections import defaultdict
from typing import Any

from dig_tag.model import times
from dig_tag.model.edges import iter_edges
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Call, Node, TaskVersion
from dig_tag.model.values import decode_value, format_caption, serialize_json

MAX_VALUE_LENGTH = 200_000  # In characters.

_SCALAR_FIELDS = (
    *("kind", "status", "closed", "frontier", "verdict", "outcome", "score", "source", "origin"),
    *("task", "tokens_in", "tokens_cached", "tokens_out", "cost", "source_id", "file", "line"),
)
_JSON_FIELDS = ("goal", "rule", "state", "args", "payload", "metadata")
_EXPANDED_FIELDS = frozenset({"state", "args", "payload"})  # Objects are shown key by key.


class ItemIndex:
    """Assigns each node the index by which the page refers to it."""

    def __init__(self, graph: Graph) -> None:
        self.nodes = list(graph.nodes.values())
        self.indices = {key: index for index, key in enumerate(graph.nodes)}
        self.links: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for edge in iter_edges(graph):
            self.links[edge.type].append((self.indices[edge.start], self.indices[edge.end]))

    def get_index(self, node: Node) -> int:
        return self.indices[type(node).__name__, node.id]

    def find_index(self, id: str, *labels: str) -> int | None:
        """Return the index of the node `id`, under the first of `labels` that has such a node."""
        candidates = (self.indices.get((label, id)) for label in labels)
        return next((index for index in candidates if index is not None), None)

    def serialize_items(self) -> list[dict[str, Any]]:
        return [_serialize_node(node) for node in self.nodes]


def _serialize_node(node: Node) -> dict[str, Any]:
    fields = {
        name: value for name in _SCALAR_FIELDS if (value := getattr(node, name, None)) is not None
    }
    if "score" in fields:
        fields["score"] = str(fields["score"])  # JSON cannot represent NaN.
    if isinstance(node, TaskVersion):
        fields["version"] = node.index + 1
    if (timestamp := getattr(node, "at", None)) is not None:
        fields["at"] = times.format_iso_time(timestamp - timestamp % 10**6)
        if (end := getattr(node, "ended_at", None)) is not None:
            fields["duration"] = (end - timestamp) / times.NANOSECONDS_PER_SECOND
    texts = [
        pair for name in _JSON_FIELDS for pair in _format_field(name, getattr(node, name, None))
    ]
    if error_type := getattr(node, "error_type", None):
        fields["failed"] = True
        texts.insert(0, ("error", _format_value(f"{error_type}: {getattr(node, 'error', '')}")))
    item = {"label": type(node).__name__, "id": node.id, "name": node.name}
    if isinstance(node, Call) and node.kind == "environment" and texts and not error_type:
        item["name"] = format_caption(f"{node.name} {texts[0][1]}")
    extras = {"inferred": getattr(node, "inferred", None), "flags": getattr(node, "flags", None)}
    extras = {name: value for name, value in extras.items() if value}
    return item | {"fields": fields, "texts": texts} | extras


def _format_field(name: str, encoded: str | None) -> list[tuple[str, str]]:
    """Return (name, text) pairs. Formatting in JavaScript would round large integers."""
    value = decode_value(encoded)
    if name in _EXPANDED_FIELDS and isinstance(value, dict):
        return [(key, _format_value(part)) for key, part in value.items()]
    return [] if value is None else [(name, _format_value(value))]


def _format_value(value: Any) -> str:
    text = value if value and isinstance(value, str) else serialize_json(value)
    if 60 < len(text) <= MAX_VALUE_LENGTH and not isinstance(value, str):
        text = json.dumps(value, indent=1, ensure_ascii=False)
    if (excess_length := len(text) - MAX_VALUE_LENGTH) > 0:
        notice = f"[{excess_length:,} more characters; `dig-tag export` has them all]"
        return f"{text[:MAX_VALUE_LENGTH]}\n{notice}"
    return text
