"""The state of one running experiment: the runs that it created, and the results that it adds."""

import random
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Self

from dig_tag.errors import Conflict, DigTagError
from dig_tag.experiments.results import EXPERIMENT_TAG, ExperimentResults
from dig_tag.ingest import files
from dig_tag.live import Recorder
from dig_tag.live.file_journal import FileJournal
from dig_tag.local_key import read_or_create_key
from dig_tag.store import deletion, queries, runs
from dig_tag.store.database import Database, Row

# Users may tag their own runs `experiment`, so that tag alone is unsafe to prune by.
SIMULATION_TAG = "dig-tag-experiment"
_MIN_PAIRED_SEEDS = 10


class ExperimentContext:
    """Records runs to temporary files, which is faster than recording live, and ingests them.

    On exit it deletes the runs that it created, unless `keep_runs` is set.
    """

    def __init__(
        self, db: Database, name: str, results: ExperimentResults, keep_runs: bool
    ) -> None:
        self.db, self.seed_count, self.quick = db, results.seeds, results.quick
        self._name, self._results, self._keep_runs = name, results, keep_runs
        self._run_id_prefix = f"{EXPERIMENT_TAG}-{secrets.token_hex(6)}-{name}"
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="dig-tag-")
        self._created_run_ids: list[str] = []
        self._pending_paths: dict[str, Path] = {}  # By run id: recorded, but not yet ingested.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._temporary_directory:
            self._release_runs()

    def iterate_seeds(self, seed_count: int | None = None) -> Iterator[int]:
        """Yield each seed, and release its runs before the next one to bound the store's size."""
        for seed in range(seed_count or self.seed_count):
            yield seed
            self._release_runs()

    def create_rng(self, *seed_parts: object) -> random.Random:
        return random.Random(repr((self._name, *seed_parts)))

    def record_run(self, name: str, agents: list[str]) -> Recorder:
        """Start or continue the run called `name`. `ingest_recorded_runs` stores it."""
        run_id = f"{self._run_id_prefix}-{name}"
        path = self._pending_paths[run_id] = Path(self._temporary_directory.name, f"{run_id}.jsonl")
        return Recorder(
            lambda header, id: FileJournal(path, header, id),
            read_or_create_key,
            run_id,
            title=f"Simulated team: {self._name} {name}",
            tags=[EXPERIMENT_TAG, SIMULATION_TAG],
            agents=agents,
            redact=False,
        )

    def ingest_recorded_runs(self) -> None:
        new_run_ids = [id for id in self._pending_paths if id not in self._created_run_ids]
        for run_id in new_run_ids:
            if runs.find_exact_run(self.db, run_id):
                raise Conflict(f"run {run_id!r} already exists; run the experiment again")
        # Registered before ingestion, so that an interrupted ingestion is cleaned up too.
        self._created_run_ids += new_run_ids
        sources = [(str(path), True) for path in self._pending_paths.values()]
        for result in files.ingest_files(self.db, sources, redact=False):
            if result.error:
                raise DigTagError(result.error)
        self._pending_paths = {}

    def query_run(self, query_name: str, run_id: str) -> list[Row]:
        """Return the rows of a library query about one run."""
        return queries.run_library_query(self.db, query_name, {"run": run_id}).to_dicts()

    def add_figure(
        self,
        figure: str,
        result: Any,
        target: Any = None,
        met: bool | None = None,
        paper: Any = None,
    ) -> None:
        """Add a summary figure. If `met` is omitted, `result` must equal `target` to meet it."""
        if met is None and target is not None:
            met = result == target
        row = {"figure": figure, "result": result, "target": target, "paper": paper, "met": met}
        self._results.figures.append({"experiment": self._name, **row})

    def add_comparison(self, figure: str, scores: list[float], baseline: list[float]) -> None:
        """Add a figure that is met if the mean paired gain exceeds twice its standard error."""
        gains = [score - base for score, base in zip(scores, baseline, strict=True)]
        mean_score = round(fmean(scores), 3)
        if len(gains) < _MIN_PAIRED_SEEDS:
            self.add_figure(f"{figure} (too few seeds to judge)", mean_score)
            return
        margin = 2 * stdev(gains) / len(gains) ** 0.5
        target = f"above {fmean(baseline):.3f} by more than {margin:.3f}"
        self.add_figure(figure, mean_score, target, fmean(gains) > margin)

    def add_row(self, table: str, **row: Any) -> None:
        self._results.data.setdefault(table, []).append(row)

    def get_rows(self, table: str) -> list[Row]:
        return self._results.data[table]

    def _release_runs(self) -> None:
        """Delete the runs created so far, or list them in the results if they are kept."""
        while self._created_run_ids:
            if self._keep_runs:
                self._results.kept.append(self._created_run_ids[0])
            else:
                deletion.delete_run(self.db, self._created_run_ids[0])
            del self._created_run_ids[0]
