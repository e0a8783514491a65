"""Keeping the tasks that are scored separate from those that are learned from."""

from collections.abc import Collection, Iterable

from dig_tag.errors import BadInput
from dig_tag.evolution.tasks import SourceTask


def collect_fingerprints(source_tasks: Iterable[SourceTask]) -> set[str]:
    return {task.fingerprint for _, task in source_tasks}


def require_disjoint(scored: Iterable[SourceTask], learned_fingerprints: Collection[str]) -> None:
    if overlap := [entry for entry in scored if entry.task.fingerprint in learned_fingerprints]:
        source, task = overlap[0]
        raise BadInput(
            f"task {task.id} of {source.name} is both learned from and used for scoring "
            f"({len(overlap)} tasks overlap); remove it from one of the two"
        )
