"""Annotations and tags that users attach to a stored run. Updates of the run preserve them."""

from collections.abc import Iterable

from dig_tag.errors import NotFound
from dig_tag.model.nodes import Evidence
from dig_tag.store import locks, runs
from dig_tag.store.changes import build_node_properties, get_key_prefix
from dig_tag.store.database import Transaction


def add_annotations(
    tx: Transaction, run: str, annotations: list[Evidence], check_targets: bool = True
) -> None:
    locks.lock_visible_run(tx, run)
    for annotation in annotations if check_targets else ():
        if annotation.target is not None and not runs.node_exists(
            tx, run, "TaskVersion", annotation.target
        ):
            raise NotFound(
                f"run {run!r} has no version {annotation.target!r}; "
                f"`dig-tag query versions run={run}` lists them"
            )
    tx.run_statement(
        "write/add_annotations",
        annotations=[build_node_properties(run, annotation) for annotation in annotations],
    )
    reapply_annotations(tx, run)


def reapply_annotations(tx: Transaction, run: str) -> None:
    tx.run_statement("write/reapply_annotations", run=run, prefix=get_key_prefix(run))


def update_tags(
    tx: Transaction, run: str, added_tags: Iterable[str], removed_tags: Iterable[str] = ()
) -> list[str]:
    locks.lock_visible_run(tx, run)
    [row] = tx.run_statement(
        "write/update_tags", run=run, add=list(dict.fromkeys(added_tags)), remove=list(removed_tags)
    )
    return list(row["tags"])
