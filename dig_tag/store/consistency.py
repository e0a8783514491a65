"""Reads of runs that may be deleted or replaced concurrently.

Neo4j reads are not snapshots, so the state is compared before and after the read.
"""

from collections.abc import Callable
from functools import partial

from dig_tag.errors import Conflict, Unavailable
from dig_tag.store import runs
from dig_tag.store.database import Database
from dig_tag.store.runs import RunState

MAX_ATTEMPTS = 4


def read_run_consistently[T](db: Database, name: str, read_run: Callable[[str], T]) -> T:
    """Return `read_run(run_id)` for the run that `name` selects.

    The read is repeated if the run was replaced, or if it failed while the run changed. A run that
    only grew is not read again. Raises NotFound if the run was deleted.
    """

    def has_only_grown(before: RunState, after: RunState) -> bool:
        return after.node == before.node and after.revision > before.revision

    state = runs.find_run(db, name)
    read_state = partial(_read_run_state, db, state.run)
    return _repeat_until_stable(lambda: read_run(state.run), state, read_state, has_only_grown)


def read_store_consistently[T](db: Database, read_runs: Callable[[], T]) -> T:
    """Return `read_runs()`. It is repeated if a delete began meanwhile, hiding part of a run."""
    read_state = partial(db.read_rows, "read/deletion_count")
    return _repeat_until_stable(read_runs, read_state(), read_state)


def _repeat_until_stable[T, S](
    read_result: Callable[[], T],
    before: S,
    read_state: Callable[[], S],
    is_harmless_change: Callable[[S, S], bool] = lambda before, after: False,
) -> T:
    for _ in range(MAX_ATTEMPTS):
        try:
            result = read_result()
        except Unavailable:
            raise
        except Exception:
            if (after := read_state()) == before:
                raise
        else:
            after = read_state()
            if after == before or is_harmless_change(before, after):
                return result
        before = after
    raise Conflict(f"runs were changed or deleted during each of {MAX_ATTEMPTS} reads; try again")


def _read_run_state(db: Database, run: str) -> RunState:
    if state := runs.find_exact_run(db, run):
        return state
    raise runs.create_not_found_error(run)
