"""Polling files, and ingesting them again when they change."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dig_tag.errors import BadInput
from dig_tag.ingest import reading
from dig_tag.ingest.reading import IngestResult

POLL_INTERVAL_SECONDS = 0.5
BACKOFF_FACTOR = 3  # The delay is this multiple of the last pass's duration, which bounds CPU use.

type IngestFunction = Callable[[list[tuple[str, bool]]], Iterator[IngestResult]]


def watch_files(
    paths: Sequence[str | Path], ingest_files: IngestFunction
) -> Iterator[IngestResult]:
    """Ingest `paths`, then each file that appears or changes. The iterator never ends."""
    if reading.STDIN_PATH in paths:
        raise BadInput("standard input cannot be watched; give files or directories")
    file_stats: dict[str, tuple[int, int]] = {}
    while True:
        started, is_first_pass = time.monotonic(), not file_stats
        explicit_by_path = dict(reading.list_files(paths))
        previous_stats, file_stats = file_stats, _stat_files(list(explicit_by_path))
        changed = [
            path for path in explicit_by_path if file_stats.get(path) != previous_stats.get(path)
        ]
        if is_first_pass and (
            missing := [path for path in explicit_by_path if path not in file_stats]
        ):
            raise BadInput(f"{missing[0]}: no such file or directory")
        parent_files = set()
        for result in (
            ingest_files([(path, explicit_by_path[path]) for path in changed]) if changed else ()
        ):
            parent_files.add(result.part_of)
            yield result
        if unchanged_parents := [(path, False) for path in parent_files - {None, *changed} if path]:
            yield from ingest_files(unchanged_parents)
        time.sleep(
            POLL_INTERVAL_SECONDS
            if is_first_pass
            else max(POLL_INTERVAL_SECONDS, BACKOFF_FACTOR * (time.monotonic() - started))
        )


def _stat_files(paths: list[str]) -> dict[str, tuple[int, int]]:
    file_stats = {}
    for path in paths:
        with suppress(OSError):  # The file was deleted after it was listed.
            status = Path(path).stat()
            file_stats[path] = status.st_mtime_ns, status.st_size
    return file_stats
