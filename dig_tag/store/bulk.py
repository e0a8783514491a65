"""Writing many nodes in batches, each of which is one statement."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from dig_tag.concurrency import CONCURRENCY, map_concurrently
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Link, Node
from dig_tag.store.changes import GraphChanges
from dig_tag.store.database import Database, Transaction

# A node weighs 1, plus 1 for every 4 relationships and for every 4 KiB of text.
BATCH_WEIGHT = 2000


def split_into_batches(nodes: Iterable[Node]) -> list[list[Node]]:
    result: list[list[Node]] = [[]]
    weight = 0
    for node in nodes:
        if weight >= BATCH_WEIGHT:
            result.append([])
            weight = 0
        text = getattr(node, "payload", None) or getattr(node, "args", getattr(node, "state", ""))
        weight += 1 + len(node.links) // 4 + len(text or "") // 4096
        result[-1].append(node)
    return result


def write_hidden_run(
    db: Database, graph: Graph, batches: list[list[Node]], check: Callable[[Transaction], None]
) -> None:
    """Create the nodes of a hidden run in concurrent transactions.

    `check` runs at the end of each transaction, and raises to roll it back.
    """

    def write_and_check(changes: GraphChanges, tx: Transaction) -> None:
        changes.write_changes(tx)
        check(tx)

    transactions = (
        partial(write_and_check, changes)
        for changes in build_batch_changes(graph, batches, CONCURRENCY)
    )
    for _ in map_concurrently(db.execute_write, transactions):
        pass


def build_batch_changes(
    graph: Graph,
    batches: list[list[Node]],
    concurrency: int,
    put_node: Callable[[GraphChanges, str, Node], None] = GraphChanges.create_node,
) -> Iterator[GraphChanges]:
    """Yield the changes of each batch in `batches`, then those of the remaining links.

    Up to `concurrency` consecutive batches are written at once. A link is deferred until each of
    its ends is in the same batch or in one that has committed.
    """
    run = graph.run.id
    batch_indexes = {
        (type(node).__name__, node.id): i for i, batch in enumerate(batches) for node in batch
    }
    deferred_links: dict[int, list[tuple[Node, Link]]] = defaultdict(list)
    for index in range(len(batches) + concurrency):
        changes = GraphChanges()
        batch = batches[index] if index < len(batches) else []
        for node in batch:
            put_node(changes, run, node)
        for node in batch:
            ready_links = []
            for link in graph.get_owned_links(node):
                other_index = batch_indexes.get((link.label, link.id), index)
                if other_index == index or other_index <= index - concurrency:
                    ready_links.append(link)
                else:
                    deferred_links[max(other_index, index) + concurrency].append((node, link))
            changes.add_links(run, node, ready_links)
        for node, link in deferred_links.pop(index, ()):
            changes.add_links(run, node, [link])
        yield changes
