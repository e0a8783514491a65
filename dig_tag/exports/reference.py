"""The `dig-tag.v3` export: the document format of the paper's reference implementation."""

from typing import IO

from dig_tag.loaders.reference.writer import build_reference_document
from dig_tag.model.graph import Graph
from dig_tag.model.values import serialize_json


def write_reference_document(graph: Graph, file: IO[bytes]) -> None:
    file.write(serialize_json(build_reference_document(graph)).encode() + b"\n")
