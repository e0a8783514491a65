"""The GraphML export. It is written directly, which is four times faster than through NetworkX."""

import re
from datetime import datetime
from html import escape
from typing import IO

from dig_tag.exports.network import iterate_edges, iterate_nodes
from dig_tag.exports.properties import Properties, flatten_properties
from dig_tag.model.graph import Graph

type KeyIndices = dict[tuple[str, str, str], int]  # By element, attribute name and GraphML type.

_XML_HEADER = """<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
"""
_GRAPHML_TYPES = {bool: "boolean", int: "long", float: "double"}
# XML forbids these characters, except the carriage return, which parsers turn into a line feed.
_UNSUPPORTED_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def write_graphml(graph: Graph, file: IO[bytes]) -> None:
    key_indices: KeyIndices = {}
    elements = [
        f'<node id="{_escape_attribute(name)}">'
        f"{_format_data_elements(key_indices, 'node', properties)}</node>\n"
        for name, properties in iterate_nodes(graph)
    ]
    elements += (
        f'<edge id="{index}" source="{_escape_attribute(start)}" target="{_escape_attribute(end)}">'
        f"{_format_data_elements(key_indices, 'edge', properties)}</edge>\n"
        for start, end, index, properties in iterate_edges(graph)
    )
    key_declarations = (
        f'<key id="d{index}" for="{element}" attr.name="{_escape_attribute(name)}" '
        f'attr.type="{graphml_type}"/>\n'
        for (element, name, graphml_type), index in key_indices.items()
    )
    graph_element = ('<graph edgedefault="directed">\n', *elements, "</graph>\n")
    lines = (_XML_HEADER, *key_declarations, *graph_element, "</graphml>\n")
    file.writelines(map(str.encode, lines))


def _format_data_elements(key_indices: KeyIndices, element: str, properties: Properties) -> str:
    """Return one `<data>` element per property, and add new keys to `key_indices`."""
    data_elements = []
    for name, value in flatten_properties(properties).items():
        graphml_type = _GRAPHML_TYPES.get(type(value), "string")
        index = key_indices.setdefault((element, name, graphml_type), len(key_indices))
        if isinstance(value, str):
            text = escape(_escape_control_characters(value), quote=False)
        else:
            text = value.isoformat() if isinstance(value, datetime) else str(value).lower()
        data_elements.append(f'<data key="d{index}">{text}</data>')
    return "".join(data_elements)


def _escape_attribute(text: str) -> str:
    # XML parsers normalise a literal tab or line feed in an attribute to a space.
    return escape(_escape_control_characters(text)).replace("\n", "&#10;").replace("\t", "&#9;")


def _escape_control_characters(text: str) -> str:
    return _UNSUPPORTED_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
