"""Reading a stored run's graph and source fingerprints."""

from contextlib import suppress

import msgspec

from dig_tag.concurrency import disable_gc
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import LABELS, Link, Node, Run
from dig_tag.store import locks, runs
from dig_tag.store.changes import get_key_prefix
from dig_tag.store.database import Database, Row, Transaction
from dig_tag.store.manifest import Manifest


def read_source_fingerprints(db: Database, run: str) -> set[int] | None:
    """Return the fingerprints of a run's source, or None if a recorder has extended it."""
    rows = db.read_rows("read/current_manifest", run=run)
    return Manifest.from_bytes(rows[0]["data"]).marks if rows else None


def read_locked_graph(tx: Transaction, run: str) -> Graph:
    """Read every node and link of a locked run. The rules cannot extend the result."""
    return _read_nodes(tx, runs.read_run_properties(tx, run))


@disable_gc()
def _read_nodes(tx: Transaction, run_properties: Row) -> Graph:
    graph = Graph(msgspec.convert(run_properties, Run))
    for row in tx.stream_statement(
        "read/run_graph", prefix=get_key_prefix(graph.run.id), labels=list(LABELS)
    ):
        for values, links in row["page"]:
            node: Node = msgspec.convert(values, LABELS[row["label"]])
            node.links = sorted(map(Link._make, links), key=_get_link_sort_key)
            graph.add_node(node)
    return graph


def _get_link_sort_key(link: Link) -> str:
    """Neo4j's order is arbitrary, and two exports of one run must be equal."""
    return f"{link.type} {link.id}"  # Either can be None after a concurrent delete.


def read_consistent_graph(db: Database, run: str) -> Graph:
    """Read a run's graph as of one revision.

    Neo4j reads see later commits, so if the run changes during the read, it is read again under its
    lock.
    """

    def read_if_unchanged(tx: Transaction) -> Graph | None:
        with suppress(msgspec.ValidationError):  # A just-deleted node has no properties.
            graph = _read_nodes(tx, before := runs.read_run_properties(tx, run))
            if runs.read_run_properties(tx, run) == before:
                return graph
        return None

    def read_under_lock(tx: Transaction) -> Graph:
        locks.lock_visible_run(tx, run)
        return read_locked_graph(tx, run)

    return db.execute_read(read_if_unchanged) or db.execute_write(read_under_lock)
