"""The unit that ingestion passes to the store."""

import time
from dataclasses import dataclass, field
from functools import cached_property

from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Evidence, Node
from dig_tag.store import bulk
from dig_tag.store.database import Row
from dig_tag.store.manifest import Manifest


@dataclass
class RunSnapshot:
    """A run's graph as derived from one reading of its source."""

    graph: Graph
    manifest: Manifest
    source: str
    status: str = "complete"
    stored_at: float = field(default_factory=time.time)
    # The span chunks to store with the graph.
    spans: list[Row] = field(default_factory=list)
    # The stored chunks it derives from.
    base_chunk_keys: list[str] = field(default_factory=list)
    searchable: bool = False  # Whether to store its search terms.
    annotations: list[Evidence] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    @property
    def run(self) -> str:
        return self.graph.run.id

    @cached_property
    def batches(self) -> list[list[Node]]:
        return bulk.split_into_batches(
            node for node in self.graph.nodes.values() if node is not self.graph.run
        )
