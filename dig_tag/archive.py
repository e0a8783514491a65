"""A whole store in one zip file, for moving it to another server.

Each run is a native file, plus an entry with the source state that later updates of the run need.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from dig_tag.concurrency import disable_gc, map_concurrently
from dig_tag.errors import BadInput, NotFound
from dig_tag.exports import native
from dig_tag.files import open_output_file
from dig_tag.ingest.queue import SaveQueue
from dig_tag.ingest.reading import IngestResult
from dig_tag.loaders import native as native_loader
from dig_tag.loaders.source import Source
from dig_tag.model.secrets import PLACEHOLDER_PREFIX, Redactor, Rekeyer
from dig_tag.store import deletion, graphs, library, runs, spans
from dig_tag.store.database import Database
from dig_tag.store.spans import SpanChunk

VERSION = b"dig-tag.archive.v2"
VERSION_1 = b"dig-tag.archive.v1"  # Its placeholders are unkeyed.
LIBRARY_ENTRY = "library.jsonl"


class ArchivedSource(msgspec.Struct):
    run: str
    source: str
    status: str
    marks: set[int] | None
    spans: list[SpanChunk]

    def redact_spans(self, redactor: Redactor) -> None:
        chunks = {chunk.key: chunk.redact_spans(redactor) for chunk in self.spans}
        new_keys = {old_key: chunk.key for old_key, chunk in chunks.items()}
        self.spans = list(chunks.values())
        self.marks = self.marks and spans.replace_chunk_fingerprints(self.marks, new_keys)


def write_archive(db: Database, path: Path) -> int:
    """Write every run and library to `path`, and return the number of runs."""
    run_count = 0
    with (
        open_output_file(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = VERSION
        for source_state, records in filter(
            None, map_concurrently(partial(_export_run, db), runs.iterate_run_ids(db))
        ):
            archive.writestr(f"runs/{run_count}.jsonl", records)
            archive.writestr(f"runs/{run_count}.origin", msgspec.msgpack.encode(source_state))
            run_count += 1
        archive.writestr(
            LIBRARY_ENTRY, "".join(json.dumps(row) + "\n" for row in library.dump_libraries(db))
        )
    return run_count


def import_archive(db: Database, path: Path) -> Iterator[IngestResult]:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.comment not in (VERSION, VERSION_1):
                raise BadInput(
                    f"{path} is not an archive that this dig-tag reads; "
                    "`dig-tag export --all` writes one, and `dig-tag ingest` loads traces"
                )
            deletion.purge_abandoned_runs(db)
            rekeyer = Rekeyer(db.get_redaction_key) if archive.comment == VERSION_1 else None
            yield from _import_runs(db, archive, path, rekeyer)
            rows = [row.data for row in _read_entry(archive, path, LIBRARY_ENTRY).values]
            library.load_libraries(db, rekeyer.redact_all(rows) if rekeyer else rows)
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error, msgspec.DecodeError) as error:
        raise BadInput(f"cannot read the archive {path}: {error}") from None


@disable_gc()
def _export_run(db: Database, run: str) -> tuple[ArchivedSource, bytes] | None:
    """Return a run's source state and native records, or None if it was deleted.

    The source state is read first, so that if the run grows in between, its source still loads as
    an update.
    """
    try:
        run_properties = db.execute_read(lambda tx: runs.read_run_properties(tx, run))
        chunks = spans.read_chunks(db, [run])[run]
        source_state = ArchivedSource(
            run,
            run_properties["source"],
            run_properties["status"],
            graphs.read_source_fingerprints(db, run),
            chunks,
        )
        records = b"".join(
            native.encode_native_lines(
                graphs.read_consistent_graph(db, run), run_properties.get("tags", [])
            )
        )
    except NotFound:
        return None
    if source_state.marks and not chunks and PLACEHOLDER_PREFIX in records:
        source_state.marks = (
            set()
        )  # They are hashes of unredacted text, which would confirm a guess.
    return source_state, records


def _read_entry(archive: zipfile.ZipFile, path: Path, name: str) -> Source:
    with archive.open(name) as stream:
        return Source(f"{path}: {name}", stream)


def _import_runs(
    db: Database, archive: zipfile.ZipFile, path: Path, rekeyer: Rekeyer | None
) -> Iterator[IngestResult]:
    # The text is restored as it was stored.
    with SaveQueue(db, redact=False, tags=[]) as queue:
        for name in (name for name in archive.namelist() if name.endswith(".origin")):
            source_state = msgspec.msgpack.decode(
                _read_entry(archive, path, name).data, type=ArchivedSource
            )
            [trace] = native_loader.load_traces(
                _read_entry(archive, path, name.replace(".origin", ".jsonl"))
            )
            if rekeyer:
                trace.records = rekeyer.redact_all(trace.records)
                source_state.redact_spans(rekeyer)
            trace.marks = source_state.marks
            yield from queue.prepare_for_run(source_state.run)
            if snapshot := queue.group.add_trace(
                IngestResult(source_state.run, str(path), "native"), trace
            ):
                snapshot.source, snapshot.status = source_state.source, source_state.status
                snapshot.spans = [chunk.to_properties() for chunk in source_state.spans]
        yield from queue.flush_groups()
