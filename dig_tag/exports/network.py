"""A run as a multigraph with nodes named `Label:id`. `type` is the label or relationship type."""

from collections.abc import Iterator

lazy from networkx import MultiDiGraph

from dig_tag.exports.properties import Properties, convert_properties, get_node_properties
from dig_tag.model.edges import iter_edges
from dig_tag.model.graph import Graph


def iterate_nodes(graph: Graph) -> Iterator[tuple[str, Properties]]:
    for key, node in graph.nodes.items():
        yield ":".join(key), {"type": key[0]} | get_node_properties(node)


def iterate_edges(graph: Graph) -> Iterator[tuple[str, str, int, Properties]]:
    """Yield each edge's start name, end name, index and properties."""
    for index, edge in enumerate(iter_edges(graph)):
        properties = {"type": edge.type} | convert_properties(edge.properties)
        yield ":".join(edge.start), ":".join(edge.end), index, properties


def to_networkx(graph: Graph) -> MultiDiGraph[str]:
    multigraph: MultiDiGraph[str] = MultiDiGraph()
    multigraph.add_nodes_from(iterate_nodes(graph))
    for start, end, index, properties in iterate_edges(graph):
        multigraph.add_edge(start, end, index, **properties)
    return multigraph
