"""Scheduling the derivation of runs whose committed spans are not in their graphs yet.

A graph is derived from all spans of its trace, so a long trace must not be derived for every
request. It is due when it has grown by a fraction of its size, or after a multiple of the duration
of its last derivation.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from dig_tag.loaders.spans.span import SpanSet

SPANS_PER_TRANSACTION = 600
MAX_DUE_SPANS = 2500  # Senders wait while this many spans are due or being derived.
# A short trace without its root span is due after either delay.
IDLE_DELAY_SECONDS = 0.3
MAX_DELAY_SECONDS = 0.8
GROWTH_FRACTION = 0.5  # A long trace is due when it has grown by this fraction,
BACKOFF_FACTOR = 4  # or has waited this multiple of the duration of its last derivation.
BACKPRESSURE_DELAY_FACTOR = 8  # Multiplies the delays while senders are waiting.
MAX_EXEMPT_RUNS = 4  # Senders are not refused for a backlog of this few runs.
MAX_HISTORY_SIZE = 10_000


@dataclass(slots=True)
class PendingRun:
    first_received_at: float
    last_received_at: float = 0
    span_count: int = 0
    has_root: bool = False


class DerivationCost(NamedTuple):
    span_count: int = 0
    seconds: float = 0


class DerivationBacklog:
    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._pending: dict[str, PendingRun] = {}
        self._in_progress: dict[str, int] = {}
        self._last_costs: OrderedDict[str, DerivationCost] = OrderedDict()
        self._closing = False
        self._backpressure_until = float("-inf")

    def add_traces(self, traces: Iterable[SpanSet]) -> None:
        with self._condition:
            for trace in traces:
                self._enqueue_run(
                    trace.trace_id, len(trace.spans), any(not span.parent for span in trace.spans)
                )
            self._condition.notify_all()

    def wait_for_capacity(self, timeout: float) -> bool:
        with self._condition:
            if self._count_due_spans() < MAX_DUE_SPANS:
                return True
            self._backpressure_until = time.monotonic() + timeout
            has_capacity = self._condition.wait_for(
                lambda: self._count_due_spans() < MAX_DUE_SPANS, timeout
            )
            self._backpressure_until = time.monotonic() + IDLE_DELAY_SECONDS
            # A few long traces are slow to derive, but their work does not pile up.
            return (
                has_capacity or len({*self._in_progress, *self._list_due_runs()}) <= MAX_EXEMPT_RUNS
            )

    def count_spans(self) -> int:
        with self._condition:
            return sum(self._in_progress.values()) + sum(
                pending.span_count for pending in self._pending.values()
            )

    def list_run_ids(self) -> list[str]:
        with self._condition:
            return [*self._in_progress, *self._pending]

    def take_due_runs(self) -> list[str]:
        """Wait for due runs, and mark them in progress. Returns [] once closed and empty."""
        with self._condition:
            while True:
                due_ids, span_count = [], 0
                for run in self._list_due_runs():
                    if span_count < SPANS_PER_TRANSACTION and run not in self._in_progress:
                        due_ids.append(run)
                        self._in_progress[run] = self._pending.pop(run).span_count
                        span_count += (
                            self._in_progress[run]
                            + self._last_costs.get(run, DerivationCost()).span_count
                        )
                if due_ids or (self._closing and not self._pending):
                    return due_ids
                self._condition.wait(0.05 if self._pending else None)

    def complete_runs(self, run_ids: list[str], seconds: float) -> None:
        with self._condition:
            sizes = {
                run: self._in_progress.pop(run)
                + self._last_costs.pop(run, DerivationCost()).span_count
                for run in run_ids
            }
            total = sum(sizes.values())
            self._last_costs.update(
                {run: DerivationCost(size, seconds * size / total) for run, size in sizes.items()}
            )
            while len(self._last_costs) > MAX_HISTORY_SIZE:
                self._last_costs.popitem(last=False)
            self._condition.notify_all()

    def requeue_runs(self, run_ids: list[str]) -> None:
        """Requeue `run_ids`. During shutdown, they stay pending for the next connection."""
        with self._condition:
            for run in run_ids:
                span_count = self._in_progress.pop(run)
                if not self._closing:
                    self._enqueue_run(run, span_count, has_root=True)
            self._condition.notify_all()

    def close(self) -> None:
        with self._condition:
            self._closing = True
            self._condition.notify_all()

    def _enqueue_run(self, run: str, span_count: int, has_root: bool) -> None:
        now = time.monotonic()
        pending = self._pending.setdefault(run, PendingRun(now))
        pending.last_received_at = now
        pending.span_count += span_count
        pending.has_root |= has_root

    def _list_due_runs(self) -> list[str]:
        now = time.monotonic()
        delay_factor = BACKPRESSURE_DELAY_FACTOR if now < self._backpressure_until else 1

        def is_due(pending: PendingRun, cost: DerivationCost) -> bool:
            return (
                pending.has_root
                or pending.span_count >= max(MAX_DUE_SPANS, GROWTH_FRACTION * cost.span_count)
                or now - pending.last_received_at
                >= delay_factor * max(IDLE_DELAY_SECONDS, cost.seconds)
                or now - pending.first_received_at
                >= delay_factor * max(MAX_DELAY_SECONDS, BACKOFF_FACTOR * cost.seconds)
            )

        return [
            run
            for run, pending in self._pending.items()
            if self._closing or is_due(pending, self._last_costs.get(run, DerivationCost()))
        ]

    def _count_due_spans(self) -> int:
        return sum(self._in_progress.values()) + sum(
            self._pending[run].span_count for run in self._list_due_runs()
        )
