"""Fingerprints of a stored run, so that loading it again writes only the difference."""

from collections.abc import Iterable, Sequence

import msgspec

from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Call, Event, Evidence, Node
from dig_tag.model.records import Annotation, Header, Record
from dig_tag.model.secrets import mask_placeholders
from dig_tag.model.values import fingerprint, serialize_canonical


class Manifest(msgspec.Struct):
    marks: set[int]  # Fingerprints of the source's lines or records.
    nodes: dict[str, dict[str, int]]  # Fingerprints by label and id.
    # Lower than the run's revision once a recorder has added to the run.
    revision: int = 0

    @classmethod
    def from_graph(cls, graph: Graph, marks: set[int]) -> Manifest:
        nodes: dict[str, dict[str, int]] = {}
        for (label, id), node in graph.nodes.items():
            nodes.setdefault(label, {})[id] = cls.fingerprint_node(graph, node)
        return cls(marks, nodes)

    @staticmethod
    def fingerprint_node(graph: Graph, node: Node) -> int:
        links = graph.get_owned_links(node)
        return fingerprint(node if links is node.links else (node, links))

    @classmethod
    def create_invalidated(cls, references: Iterable[tuple[str, str]]) -> Manifest:
        """Return a manifest under which every (label, id) in `references` is rewritten."""
        nodes: dict[str, dict[str, int]] = {}
        for label, id in references:
            nodes.setdefault(label, {})[id] = 0
        return cls(set(), nodes)

    @classmethod
    def from_bytes(cls, data: bytes) -> Manifest:
        return msgspec.msgpack.decode(data, type=cls)

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)


def fingerprint_records(records: Sequence[Record]) -> set[int]:
    """Fingerprint `records`, except the header, which changes, and users' annotations."""
    return {
        fingerprint(record) for record in records if not isinstance(record, Header | Annotation)
    }


def fingerprint_contents(graph: Graph) -> set[int]:
    """Fingerprint a run's calls, events and evidence, whichever key redacted them."""
    contents = [
        *((call.id, call.tool, call.args) for call in graph.list_nodes(Call)),
        *((event.id, event.payload) for event in graph.list_nodes(Event)),
        *(
            (item.source, item.payload)
            for item in graph.list_nodes(Evidence)
            if not item.annotation
        ),
    ]
    return {fingerprint(mask_placeholders(serialize_canonical(content))) for content in contents}
