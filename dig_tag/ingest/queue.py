"""Saving groups of runs in background threads while the next runs are read."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from dig_tag.concurrency import CONCURRENCY
from dig_tag.ingest.group import RunGroup
from dig_tag.ingest.reading import IngestResult
from dig_tag.store.database import Database

# A run with more batches is saved in the calling thread, which bounds memory and lets Ctrl-C
# interrupt it.
MAX_BACKGROUND_BATCHES = 5


class SaveQueue:
    """Saves runs, and yields their results in input order.

    Call `prepare_for_run` before each `group.add_trace`, and `flush_groups` last.
    """

    def __init__(self, db: Database, redact: bool, tags: list[str]) -> None:
        self._create_group = partial(RunGroup, db, redact, tags, time.time())
        self._pool = ThreadPoolExecutor(CONCURRENCY)
        self._pending_saves: deque[tuple[RunGroup, Future[list[IngestResult]]]] = deque()
        self.group = self._create_group()

    def __enter__(self) -> SaveQueue:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def prepare_for_run(self, run: str | None) -> Iterator[IngestResult]:
        """Start saving the group if it is full, and store any earlier snapshot of `run`."""
        unsaved_groups = (self.group, *(group for group, _ in self._pending_saves))
        if (
            any(run in group.snapshots for group in unsaved_groups)
            or self.group.count_batches() > MAX_BACKGROUND_BATCHES
        ):
            yield from self.flush_groups()
        elif self.group.is_full():
            if len(self._pending_saves) == CONCURRENCY:
                yield from self._pending_saves.popleft()[1].result()
            self._pending_saves.append((self.group, self._pool.submit(self.group.save_runs)))
            self.group = self._create_group()

    def flush_groups(self) -> Iterator[IngestResult]:
        while self._pending_saves:
            yield from self._pending_saves.popleft()[1].result()
        group, self.group = self.group, self._create_group()
        yield from group.save_runs()
