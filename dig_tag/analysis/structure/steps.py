"""Delivery steps, which are a run's sends in time order with one step for each recipient."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

from dig_tag.concurrency import CONCURRENCY, map_concurrently
from dig_tag.store.database import Database
from dig_tag.store.readers.deliveries import read_delivery_totals, read_steps_by_run
from dig_tag.store.readers.rows import DeliveryStep

SAMPLE_RUN_COUNT = 100

type DeliveryCounts = Counter[tuple[str, str]]  # By sender and recipient.


class TopologyEdge(NamedTuple):
    sender: str
    recipient: str
    deliveries: int
    probability: float  # Of this recipient, given the sender.


def read_steps(
    db: Database, runs: Sequence[str], include_tasks: bool = False
) -> list[DeliveryStep]:
    """Return the steps of `runs`, concatenated in that order."""
    steps_by_run = read_steps_by_run(db, runs, include_tasks)
    return [step for run in runs for step in steps_by_run.get(run, ())]


def read_sampled_steps(
    db: Database, runs: Sequence[str]
) -> tuple[DeliveryCounts, list[DeliveryStep]]:
    """Return the counts of all `runs`, and the steps of a sample that has each pair of agents."""
    steps = read_steps(db, runs[:: ceil(len(runs) / SAMPLE_RUN_COUNT)])
    sampled_pairs, extra_runs = count_deliveries(steps), set()
    counts: DeliveryCounts = Counter()
    partitions = (runs[offset::CONCURRENCY] for offset in range(CONCURRENCY))
    for totals in map_concurrently(partial(read_delivery_totals, db), partitions):
        for total in totals:
            pair = total.sender, total.recipient
            if pair not in sampled_pairs and pair not in counts:
                extra_runs.add(total.example_run)
            counts[pair] += total.deliveries
    extra_runs -= {step.run for step in steps}
    return counts, steps + read_steps(db, [run for run in runs if run in extra_runs])


def count_deliveries(steps: Iterable[DeliveryStep]) -> DeliveryCounts:
    return Counter((step.sender, step.recipient) for step in steps)


def build_edges(counts: DeliveryCounts) -> list[TopologyEdge]:
    """Return the edges in descending order of deliveries."""
    sender_totals: Counter[str] = Counter()
    for (sender, _), deliveries in counts.items():
        sender_totals[sender] += deliveries
    edges = [TopologyEdge(*pair, n, n / sender_totals[pair[0]]) for pair, n in counts.items()]
    return sorted(edges, key=lambda edge: (-edge.deliveries, edge.sender, edge.recipient))
