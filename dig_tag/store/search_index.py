"""The distinct terms of a run, which let `search` skip most runs without reading them.

Storing one string for each run slows ingestion far less than a full-text index on every node.
"""

from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Call, Event, Evidence, TaskVersion

# The fields that cypher/readers/search_matches.cypher reads.
_SEARCHED_FIELDS = {
    Event: ("payload",),
    Call: ("args", "error"),
    TaskVersion: ("goal", "state"),
    Evidence: ("payload",),
}
# `_`, `-` and `.` do not split terms, since the parts of `test_1.py` occur in every run.
_NORMALIZATION_TABLE = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_-." else 32 for byte in range(256)
).lower()


def split_terms(text: str) -> set[bytes]:
    """Split `text` into terms. In any superstring of `text`, each is a substring of a term."""
    return set(text.encode().translate(_NORMALIZATION_TABLE).split())


def join_terms(terms: set[bytes]) -> str:
    # `lower` gives one of two sigmas, depending on the next character.
    return b" ".join(terms).decode().lower().replace("ς", "\N{GREEK SMALL LETTER SIGMA}")


def build_search_index(graph: Graph) -> str:
    terms = split_terms(graph.run.title or "")
    for node in graph.nodes.values():
        for field in _SEARCHED_FIELDS.get(type(node), ()):
            if text := getattr(node, field):
                terms.update(text.encode().translate(_NORMALIZATION_TABLE).split())
    return join_terms(terms)
