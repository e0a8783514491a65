"""Ingesting files. Each file is reported, and a failure does not stop the others."""

from collections.abc import Iterable, Iterator

from dig_tag import loaders
from dig_tag.concurrency import disable_gc
from dig_tag.errors import BadInput
from dig_tag.ingest import reading
from dig_tag.ingest.queue import SaveQueue
from dig_tag.ingest.reading import IngestResult, LoadedRun
from dig_tag.store import deletion, runs
from dig_tag.store.database import Database


def ingest_files(
    db: Database,
    files: Iterable[tuple[str, bool]],
    run: str | None = None,
    format: str | None = None,
    redact: bool = True,
    tags: Iterable[str] = (),
) -> Iterator[IngestResult]:
    loader = loaders.get_loader(format) if format else None
    read_without_gc = disable_gc()(reading.read_file)
    loaded_runs: Iterable[LoadedRun] = (
        item for path, is_explicit in files for item in read_without_gc(path, is_explicit, loader)
    )
    if run is not None:
        loaded_runs = _override_run_id(list(loaded_runs), run)
    deletion.purge_abandoned_runs(db)
    with SaveQueue(db, redact, [tags] if isinstance(tags, str) else list(tags)) as queue:
        for result, trace in loaded_runs:
            if (
                run is None
                and result.unredacted_id
                and runs.find_exact_run(db, result.unredacted_id)
            ):
                result.run = result.unredacted_id
            yield from queue.prepare_for_run(result.run)
            queue.group.add_trace(result, trace)
        yield from queue.flush_groups()


def _override_run_id(loaded_runs: list[LoadedRun], run: str) -> list[LoadedRun]:
    run_ids = {result.run for result, trace in loaded_runs if trace is not None}
    if len(run_ids) > 1:
        raise BadInput(f"--run names one run, but the input holds {len(run_ids)}; leave it out")
    for result, trace in loaded_runs:
        result.run = run if trace is not None else None
    return loaded_runs
