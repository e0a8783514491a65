"""The native export: a run's records, including its tags and annotations."""

from collections.abc import Iterator
from typing import IO

from dig_tag.loaders import native
from dig_tag.model.graph import Graph
from dig_tag.model.records import Header
from dig_tag.model.replay import reconstruct_records


def write_native(graph: Graph, tags: list[str], file: IO[bytes]) -> None:
    file.writelines(encode_native_lines(graph, tags))


def encode_native_lines(graph: Graph, tags: list[str]) -> Iterator[bytes]:
    records = reconstruct_records(graph)
    if isinstance(header := records[0], Header):
        header.tags = tags
    return map(str.encode, native.serialize_records(records))
