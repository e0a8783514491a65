"""Committing received spans, and deriving their runs' graphs in background threads."""

import logging
import threading
import time
from collections.abc import Callable

from dig_tag.errors import DigTagError, Unavailable
from dig_tag.ingest import spans as span_runs
from dig_tag.loaders.spans.span import Span, group_spans_by_trace
from dig_tag.receiver.backlog import DerivationBacklog
from dig_tag.store import spans
from dig_tag.store.database import Database
from dig_tag.store.redaction import create_redactor

DERIVATION_THREAD_COUNT = 2  # One derives a graph in Python while Neo4j writes for the other.
BACKPRESSURE_TIMEOUT_SECONDS = 5  # Below the exporters' 10 s request timeout.

log = logging.getLogger(__name__)


class SpanIngestor:
    def __init__(self, db: Database, redact: bool, on_outage: Callable[[], None]) -> None:
        self.db, self.backlog = db, DerivationBacklog()
        self.received_span_count = self.redacted_secret_count = 0
        self._redact, self._on_outage = redact, on_outage
        self._stopping = threading.Event()
        loops = [self._run_derivation_loop] * DERIVATION_THREAD_COUNT + [self._run_maintenance_loop]
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    def accept_spans(self, received_spans: list[Span]) -> None:
        """Commit the spans and schedule their runs. Raises Unavailable when overloaded."""
        redactor = create_redactor(self.db) if self._redact else None
        traces = group_spans_by_trace(received_spans, "otlp")
        chunks = [span_runs.pack_chunk(trace.trace_id, trace, redactor) for trace in traces]
        if not self.backlog.wait_for_capacity(BACKPRESSURE_TIMEOUT_SECONDS):
            raise Unavailable("spans are arriving faster than they can be stored")
        spans.store_pending_chunks(self.db, chunks)
        self.backlog.add_traces(traces)
        self.received_span_count += len(received_spans)
        if redactor and redactor.placeholders:
            self.redacted_secret_count += len(redactor.placeholders)
            log.warning("redacted %d secret(s)", len(redactor.placeholders))

    def close(self) -> None:
        self._stopping.set()
        self.backlog.close()
        for thread in self._threads:
            thread.join(30)

    def _run_derivation_loop(self) -> None:
        while run_ids := self.backlog.take_due_runs():
            started = time.monotonic()
            try:
                span_runs.derive_pending_runs(self.db, run_ids)
            except Exception as error:  # The spans are committed, and this thread must not exit.
                log.warning(
                    "derivation failed and will be retried: %s",
                    error,
                    exc_info=not isinstance(error, DigTagError),
                )
                self._stopping.wait(1)
                self.backlog.requeue_runs(run_ids)
            else:
                self.backlog.complete_runs(run_ids, time.monotonic() - started)

    def _run_maintenance_loop(self) -> None:
        """Renew the leases of this receiver's slow runs, and derive those of dead receivers."""
        previous_ids: set[str] = set()
        while not self._stopping.wait(1):
            current_ids = set(self.backlog.list_run_ids())
            try:
                if slow_ids := current_ids & previous_ids:
                    spans.renew_span_lease(self.db, sorted(slow_ids))
                abandoned_ids = set(spans.list_abandoned_runs(self.db)) - set(
                    self.backlog.list_run_ids()
                )
                if abandoned_ids:
                    span_runs.recover_pending_runs(self.db, sorted(abandoned_ids))
            except DigTagError:
                self._on_outage()
            previous_ids = current_ids
