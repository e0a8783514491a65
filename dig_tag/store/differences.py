"""Comparing a snapshot with the stored run, and writing the difference."""

from dig_tag.errors import Conflict
from dig_tag.model.nodes import Evidence, Node
from dig_tag.model.replay import reconstruct_records
from dig_tag.store import bulk, graphs
from dig_tag.store.changes import GraphChanges
from dig_tag.store.database import Transaction
from dig_tag.store.locks import LockedRun
from dig_tag.store.manifest import Manifest, fingerprint_contents, fingerprint_records
from dig_tag.store.snapshots import RunSnapshot


def find_replaceable_manifest(
    tx: Transaction, locked_run: LockedRun, snapshot: RunSnapshot
) -> Manifest | None:
    """Return the manifest that `snapshot` replaces, or None if the store has all of it.

    Raises Conflict if the run holds a different source.
    """
    new = snapshot.manifest
    old = Manifest.from_bytes(locked_run.manifest) if locked_run.manifest else None
    is_current = old is not None and old.revision == locked_run.revision
    # If so, only the loader or the header can differ.
    is_same_source = old is not None and new.marks == old.marks
    if (
        old
        and old.marks
        and is_current
        and (new.marks > old.marks or (is_same_source and new.nodes != old.nodes))
    ):
        return old
    if old and (new.marks <= old.marks or new.nodes == old.nodes):
        return None
    # The source may still be an export of this run, or an extension of one.
    graph = graphs.read_locked_graph(tx, locked_run.run)
    stored_fingerprints = fingerprint_records(reconstruct_records(graph))
    if new.marks <= stored_fingerprints:
        return None
    if new.marks > stored_fingerprints:
        source_nodes = (
            reference
            for reference, node in graph.nodes.items()
            if not (isinstance(node, Evidence) and node.annotation)
        )
        return Manifest.create_invalidated(source_nodes)
    # An archive omits fingerprints that depend on secrets.
    if old and is_current and not old.marks:
        old_contents, new_contents = (
            fingerprint_contents(graph),
            fingerprint_contents(snapshot.graph),
        )
        if new_contents >= old_contents:
            return old
        if new_contents < old_contents:
            return None
    raise Conflict(
        f"run {locked_run.run!r} already holds a different source ({locked_run.source}); "
        "give this one another id with --run, or delete that run first"
    )


def apply_difference(
    tx: Transaction,
    changes: GraphChanges,
    old_nodes: dict[str, dict[str, int]],
    snapshot: RunSnapshot,
) -> None:
    """Add the difference from `old_nodes` to `changes`, or write it in batches if it is large."""
    run, graph, new_nodes = snapshot.run, snapshot.graph, snapshot.manifest.nodes

    def put_node(changes: GraphChanges, run: str, node: Node) -> None:
        if node.id in old_nodes.get(type(node).__name__, ()):
            changes.remove_owned_links(run, node)
            changes.update_node(run, node)
        else:
            changes.create_node(run, node)

    batches = snapshot.batches
    if old_nodes:
        batches = bulk.split_into_batches(
            node
            for (label, id), node in graph.nodes.items()
            if node is not graph.run and old_nodes.get(label, {}).get(id) != new_nodes[label][id]
        )
    if len(batches) > 1:
        for batch in bulk.build_batch_changes(graph, batches, 1, put_node):
            batch.write_changes(tx)
    else:
        for node in batches[0]:
            put_node(changes, run, node)
        for node in batches[0]:
            changes.add_links(run, node, graph.get_owned_links(node))
    changes.update_node(run, graph.run)
    for label, ids in old_nodes.items():
        for id in ids.keys() - new_nodes.get(label, {}).keys():
            changes.remove_node(run, label, id)
