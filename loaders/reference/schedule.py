"""Sorts records topologically, using their times to break ties."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from dig_tag.model.records import Record


class ScheduledRecord(NamedTuple):
    time: int
    record: Record
    location: str
    requires: Sequence[Hashable] = ()
    provides: Sequence[Hashable] = ()


def sort_by_dependencies(steps: list[ScheduledRecord]) -> Iterator[ScheduledRecord]:
    """Yield `steps` in time order, but after their requirements: clocks can tie or go back."""
    dependents: dict[Hashable, list[int]] = defaultdict(list)
    unmet_counts = [len(step.requires) for step in steps]
    for index, step in enumerate(steps):
        for requirement in step.requires:
            dependents[requirement].append(index)
    ready = [(step.time, index) for index, step in enumerate(steps) if not step.requires]
    heapq.heapify(ready)
    while ready:
        step = steps[heapq.heappop(ready)[1]]
        yield step
        for requirement in step.provides:
            for index in dependents.pop(requirement, ()):
                unmet_counts[index] -= 1
                if not unmet_counts[index]:
                    heapq.heappush(ready, (steps[index].time, index))
    if blocked := [step for step, count in zip(steps, unmet_counts, strict=True) if count]:
        first = min(blocked, key=lambda step: step.time)
        raise ValueError(f"{first.location} has a circular or unsatisfied dependency")
