"""A run's relationships, each from its start to its end, whichever of the two owns it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dig_tag.model.graph import Graph
from dig_tag.model.nodes import OWNED_BY_START


class GraphEdge(NamedTuple):
    """`start` and `end` are keys of `Graph.nodes`: a label and an id."""

    start: tuple[str, str]
    type: str
    end: tuple[str, str]
    properties: dict[str, Any]


def iter_edges(graph: Graph) -> Iterator[GraphEdge]:
    for key, node in graph.nodes.items():
        for link in graph.get_owned_links(node):
            other = link.label, link.id
            start, end = (key, other) if link.type in OWNED_BY_START else (other, key)
            properties = {k: v for k, v in (link.properties or {}).items() if v is not None}
            yield GraphEdge(start, link.type, end, properties)
