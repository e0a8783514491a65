"""A small synthetic run, in which five agents fix an invoice bug and one approval becomes stale."""

from pathlib import Path

from dig_tag.errors import DigTagError
from dig_tag.ingest import files
from dig_tag.store.database import Database

DEMO_PATH = Path(__file__).with_name("demo.jsonl")
_CANDIDATE_RUN_IDS = ("demo", "dig-tag-demo")


def load_demo_run(db: Database) -> str:
    """Store the demo run and return its id, which is `demo` unless a different run has that id."""
    first_error = None
    for run_id in _CANDIDATE_RUN_IDS:
        [result] = files.ingest_files(db, [(str(DEMO_PATH), True)], run=run_id)
        if result.status != "failed":
            return run_id
        first_error = first_error or result.error
    raise DigTagError(f"cannot store the demo: {first_error}")
