"""A group of runs that are saved together, in one transaction if they are small."""

import time
from pathlib import Path

from dig_tag.concurrency import disable_gc
from dig_tag.errors import Conflict, Rejected
from dig_tag.ingest import reading
from dig_tag.ingest.reading import IngestResult
from dig_tag.loaders.base import Trace
from dig_tag.model import evidence, records, rules
from dig_tag.model.secrets import Redactor
from dig_tag.model.values import MAX_DEPTH, escape_surrogates
from dig_tag.store import bulk, graphs, redaction, saving
from dig_tag.store.database import Database, TransactionTooLarge
from dig_tag.store.manifest import Manifest, fingerprint_records
from dig_tag.store.snapshots import RunSnapshot
lazy from dig_tag.ingest import spans
lazy from dig_tag.loaders.spans.span import SpanSet


class RunGroup:
    def __init__(self, db: Database, redact: bool, tags: list[str], started_at: float) -> None:
        self.db, self.redact, self.tags, self.started_at = db, redact, tags, started_at
        self.results: list[IngestResult] = []
        self.snapshots: dict[str | None, tuple[IngestResult, RunSnapshot]] = {}

    def count_batches(self) -> int:
        """Return the number of batches in the group's largest run."""
        return max((len(snapshot.batches) for _, snapshot in self.snapshots.values()), default=0)

    def is_full(self) -> bool:
        node_count = sum(len(snapshot.graph.nodes) for _, snapshot in self.snapshots.values())
        return node_count >= bulk.BATCH_WEIGHT // 2 or len(self.results) >= 100

    @disable_gc()
    def add_trace(self, result: IngestResult, trace: Trace | SpanSet | None) -> RunSnapshot | None:
        self.results.append(result)
        if trace is None or result.run is None:
            return None
        redactor = redaction.create_redactor(self.db) if self.redact else None
        source = (
            result.source
            if result.source == reading.STDIN_PATH
            else str(Path(result.source).absolute())
        )
        try:
            if escape_surrogates(result.run) != result.run:
                raise Rejected("the run's id is not valid Unicode")
            snapshot = self._build_snapshot(result.run, trace, redactor, source)
        except rules.RejectedRecord as error:
            locate_record = trace.locate_record if isinstance(trace, Trace) else None
            location = f", {locate_record(error.position)}" if locate_record else ""
            result.error = f"{result.source}{location}: {error}"
        except (Rejected, Conflict) as error:
            result.error = f"{result.source}: {error}"
        except MemoryError:
            result.error = f"{result.source}: {reading.OUT_OF_MEMORY_MESSAGE}"
        except RecursionError:
            result.error = f"{result.source}: nested more than {MAX_DEPTH} levels deep"
        else:
            snapshot.stored_at, result.redacted = (
                self.started_at,
                len(redactor.placeholders) if redactor else 0,
            )
            snapshot.tags = [escape_surrogates(tag) for tag in self.tags + snapshot.tags]
            self.snapshots[result.run] = result, snapshot
            return snapshot
        return None

    @disable_gc()
    def save_runs(self) -> list[IngestResult]:
        entries = list(self.snapshots.values())
        statuses = saving.save_snapshots(self.db, [snapshot for _, snapshot in entries])
        for (result, snapshot), status in zip(entries, statuses, strict=True):
            if isinstance(status, Conflict):
                result.error = f"{result.source}: {status}"
            elif isinstance(status, TransactionTooLarge):
                result.error = f"{result.source}: {status}, or delete the run and load it again"
            else:
                result.status = status
                if result.redacted and status != "added" and self._may_retain_secrets(snapshot):
                    redaction.redact_run(self.db, snapshot.run, redaction.create_redactor(self.db))
        return self.results

    def _build_snapshot(
        self, run: str, trace: Trace | SpanSet, redactor: Redactor | None, source: str
    ) -> RunSnapshot:
        if not isinstance(trace, Trace):
            return spans.merge_spans(self.db, run, trace, redactor, source)
        redacted_records = redactor.redact_all(trace.records) if redactor else trace.records
        graph = rules.build(run, redacted_records)
        fingerprints = fingerprint_records(trace.records) if trace.marks is None else trace.marks
        snapshot, now_ns = (
            RunSnapshot(graph, Manifest.from_graph(graph, fingerprints), source, searchable=True),
            time.time_ns(),
        )
        for record in redacted_records:
            if isinstance(record, records.Annotation):
                snapshot.annotations.append(evidence.create_annotation_node(record, now_ns))
            elif isinstance(record, records.Header):
                snapshot.tags += record.tags
        return snapshot

    def _may_retain_secrets(self, snapshot: RunSnapshot) -> bool:
        """Whether the run may hold unredacted data that `snapshot` did not replace."""
        return (
            bool(snapshot.annotations)
            or graphs.read_source_fingerprints(self.db, snapshot.run) != snapshot.manifest.marks
        )
