"""Redacting data that is already stored."""

from itertools import batched

from msgspec.structs import fields

from dig_tag.errors import NotFound
from dig_tag.model import evidence, records, rules
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Node
from dig_tag.model.replay import reconstruct_records
from dig_tag.model.secrets import Redactor
from dig_tag.model.values import fingerprint
from dig_tag.store import annotations, graphs, locks, search_index, spans
from dig_tag.store.changes import GraphChanges, build_node_properties, get_key_prefix
from dig_tag.store.database import Database, Transaction
from dig_tag.store.manifest import Manifest

_UPDATES_PER_STATEMENT = 200


def create_redactor(db: Database) -> Redactor:
    """Return a redactor that uses the store's key."""
    return Redactor(db.get_redaction_key)


def redact_run(db: Database, run: str, redactor: Redactor) -> None:
    """Apply `redactor` to a run's stored graph, annotations and spans, in one transaction."""
    try:
        db.execute_write(lambda tx: _redact_visible_run(tx, run, redactor))
    except NotFound:  # Received spans can be stored before their run is.
        db.execute_write(lambda tx: spans.redact_chunks(tx, run, redactor))


def _redact_visible_run(tx: Transaction, run: str, redactor: Redactor) -> None:
    locked_run = locks.lock_visible_run(tx, run)
    new_chunk_keys = spans.redact_chunks(tx, run, redactor)
    old_records = reconstruct_records(graphs.read_locked_graph(tx, run))
    new_records = redactor.redact_all(old_records)
    if not new_chunk_keys and new_records == old_records:
        return
    # Captions and ids derive from the text, so the rules compute what else changes.
    old_graph, new_graph = rules.build(run, old_records), rules.build(run, new_records)
    changed_nodes = _write_difference(tx, old_graph, new_graph)
    _replace_annotations(tx, run, old_records, new_records)
    if locked_run.annotated:
        annotations.reapply_annotations(tx, run)

    manifest = Manifest.from_bytes(locked_run.manifest) if locked_run.manifest else None
    if manifest:
        manifest.revision += 1
        manifest.marks = spans.replace_chunk_fingerprints(manifest.marks, new_chunk_keys)
        for label, id in old_graph.nodes.keys() - new_graph.nodes.keys():
            manifest.nodes.get(label, {}).pop(id, None)
        for node in changed_nodes:
            node_fingerprints = manifest.nodes.setdefault(type(node).__name__, {})
            node_fingerprints[node.id] = Manifest.fingerprint_node(new_graph, node)
    search_terms = search_index.build_search_index(new_graph)
    tx.run_statement(
        "write/finish_redaction",
        run=run,
        manifest=manifest and manifest.to_bytes(),
        words=search_terms,
    )


def _write_difference(tx: Transaction, old_graph: Graph, new_graph: Graph) -> list[Node]:
    """Write only the fields and links that differ, and return the nodes that they belong to."""
    run, structure = new_graph.run.id, GraphChanges()
    updated: list[tuple[Node, list[str]]] = []
    relinked: list[Node] = []
    for reference, node in new_graph.nodes.items():
        if (old_node := old_graph.nodes.get(reference)) is None:
            structure.create_node(run, node)
            relinked.append(node)
            continue
        names = (field.name for field in fields(node) if field.name != "links")
        if changed := [name for name in names if getattr(node, name) != getattr(old_node, name)]:
            updated.append((node, changed))
        if fingerprint(new_graph.get_owned_links(node)) != fingerprint(
            old_graph.get_owned_links(old_node)
        ):
            structure.remove_owned_links(run, node)
            relinked.append(node)
    for node in relinked:
        structure.add_links(run, node, new_graph.get_owned_links(node))
    for label, id in old_graph.nodes.keys() - new_graph.nodes.keys():
        structure.remove_node(run, label, id)
    structure.write_changes(tx)
    for batch in batched(updated, _UPDATES_PER_STATEMENT, strict=False):
        changes = GraphChanges()
        for node, changed in batch:
            changes.update_node(run, node, changed)
        changes.write_changes(tx)
    return relinked + [node for node, _ in updated]


def _replace_annotations(
    tx: Transaction, run: str, old_records: list[records.Record], new_records: list[records.Record]
) -> None:
    """An annotation's id is a hash of its content, so the id changes too."""
    for old, new in zip(old_records, new_records, strict=True):
        if old != new and isinstance(old, records.Annotation):
            assert isinstance(new, records.Annotation)
            properties = build_node_properties(run, evidence.create_annotation_node(new, 0))
            del properties["at"]
            old_key = get_key_prefix(run) + evidence.create_annotation_node(old, 0).id
            tx.run_statement("write/replace_annotation", old_key=old_key, properties=properties)
