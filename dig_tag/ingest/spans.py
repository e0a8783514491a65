"""Runs made of spans. New spans are merged with stored ones, and the graph is derived again."""

import logging

import msgspec

from dig_tag.errors import Conflict
from dig_tag.loaders.spans.mapping import build_span_records
from dig_tag.loaders.spans.span import Span, SpanSet
from dig_tag.model import rules
from dig_tag.model.secrets import Redactor, mask_placeholders
from dig_tag.model.values import fingerprint, serialize_canonical
from dig_tag.store import redaction, saving, spans
from dig_tag.store.database import Database, TransactionTooLarge
from dig_tag.store.manifest import Manifest
from dig_tag.store.snapshots import RunSnapshot
from dig_tag.store.spans import SpanChunk

RECEIVED_SOURCE = "OTLP"
MAX_ATTEMPTS = 5  # Another writer may add spans between the read and the save.
RUNS_PER_RECOVERY_BATCH = 40

log = logging.getLogger(__name__)
_encode_spans = msgspec.msgpack.Encoder().encode
_decode_spans = msgspec.msgpack.Decoder(list[Span]).decode


def pack_chunk(run: str, trace: SpanSet, redactor: Redactor | None) -> SpanChunk:
    trace_spans = redactor.redact_all(trace.spans) if redactor else trace.spans
    return SpanChunk.from_content(run, trace.format, _encode_spans(trace_spans))


def merge_spans(
    db: Database, run: str, trace: SpanSet, redactor: Redactor | None, source: str
) -> RunSnapshot:
    """Return a snapshot of `run` with the spans of `trace` added to its stored spans."""
    chunks = spans.read_chunks(db, [run])[run]
    stored_spans = _unpack_chunks(chunks)
    if stored_spans and stored_spans[0].trace_id != trace.trace_id:
        raise Conflict(
            f"run {run!r} already holds the trace {stored_spans[0].trace_id}; "
            "give this one another id with --run, or delete that run first"
        )
    redacted_spans = redactor.redact_all(trace.spans) if redactor else trace.spans
    if redactor and redactor.placeholders and redactor.redact_all(stored_spans) != stored_spans:
        redaction.redact_run(db, run, redactor)  # They were stored without redaction.
        chunks = spans.read_chunks(db, [run])[run]
        stored_spans = _unpack_chunks(chunks)
    stored_encodings = {mask_placeholders(serialize_canonical(span)) for span in stored_spans}
    new_spans = [
        span
        for span in redacted_spans
        if mask_placeholders(serialize_canonical(span)) not in stored_encodings
    ]
    added_chunks = (
        [pack_chunk(run, SpanSet(trace.trace_id, trace.format, new_spans), None)]
        if new_spans
        else []
    )
    snapshot = _build_snapshot(run, chunks + added_chunks, stored_spans + new_spans, source)
    snapshot.spans = [chunk.to_properties() for chunk in added_chunks]
    snapshot.base_chunk_keys = [chunk.key for chunk in chunks]
    return snapshot


def derive_pending_runs(db: Database, run_ids: list[str]) -> None:
    """Derive the graphs of the runs in `run_ids` that have pending spans."""
    for attempts_left in reversed(range(MAX_ATTEMPTS)):
        chunks = {
            run: run_chunks
            for run, run_chunks in spans.read_chunks(db, run_ids).items()
            if any(chunk.pending for chunk in run_chunks)
        }
        snapshots = [
            snapshot for run in chunks if (snapshot := _build_received_snapshot(run, chunks[run]))
        ]
        outcomes = dict(
            zip(
                (snapshot.run for snapshot in snapshots),
                saving.save_snapshots(db, snapshots),
                strict=True,
            )
        )
        conflicts = {
            run: status for run, status in outcomes.items() if isinstance(status, Conflict)
        }
        # These stay pending, since memory may soon be free.
        too_large = {
            run: status
            for run, status in outcomes.items()
            if isinstance(status, TransactionTooLarge)
        }
        run_ids = list(conflicts) if attempts_left else []
        finished_ids = chunks.keys() - {*run_ids, *too_large}
        spans.mark_chunks_derived(db, (chunk for run in finished_ids for chunk in chunks[run]))
        if too_large:
            raise next(iter(too_large.values()))
        if not run_ids:
            for reason in conflicts.values():
                log.warning("spans were stored but are not in the graph: %s", reason)
            return


def recover_pending_runs(db: Database, run_ids: list[str]) -> None:
    for start in range(0, len(run_ids), RUNS_PER_RECOVERY_BATCH):
        try:
            derive_pending_runs(db, run_ids[start : start + RUNS_PER_RECOVERY_BATCH])
        # This runs on connecting, and must not fail every command.
        except TransactionTooLarge as error:
            log.warning("some received spans are not in the graph yet: %s", error)


def _build_received_snapshot(run: str, chunks: list[SpanChunk]) -> RunSnapshot | None:
    try:
        trace_spans = _unpack_chunks(chunks)
        snapshot = _build_snapshot(run, chunks, trace_spans, RECEIVED_SOURCE)
    # One malformed trace must not block the others, or every later command.
    except Exception:
        log.exception("the spans of run %s were stored, but deriving its graph failed", run)
        return None
    snapshot.base_chunk_keys = [chunk.key for chunk in chunks]
    if all(span.parent is not None for span in trace_spans):
        snapshot.status = "live"
    return snapshot


def _unpack_chunks(chunks: list[SpanChunk]) -> list[Span]:
    return [span for chunk in chunks for span in _decode_spans(chunk.decompress_content())]


def _build_snapshot(
    run: str, chunks: list[SpanChunk], trace_spans: list[Span], source: str
) -> RunSnapshot:
    format = min(chunk.format for chunk in chunks)
    graph = rules.build(run, build_span_records(trace_spans[0].trace_id, format, trace_spans))
    return RunSnapshot(
        graph, Manifest.from_graph(graph, {fingerprint(chunk.key) for chunk in chunks}), source
    )
