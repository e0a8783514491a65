"""Finding runs by their tags, tasks, written resources or text."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from dig_tag.store import runs, search_index
from dig_tag.store.database import Database
from dig_tag.store.queries import to_python_value
from dig_tag.store.readers.binding import RowQuery
from dig_tag.store.readers.rows import CheckRow, IdRow, InjectedEvent, ResultRow, WritingCall


class ResourceHistory(ResultRow):
    """The writes of one resource in one run, with that run's prompts and checks, in order."""

    run_id: str
    project: str | None
    resource: str
    writes: list[WritingCall]
    prompts: list[InjectedEvent]
    checks: list[CheckRow]
    file_write_seqs: list[int] | None  # Of all files in the run, if the resource is a commit.


class SearchMatch(ResultRow):
    run: str
    started: datetime | None
    project: str | None
    title: str | None
    author: str | None
    node: str
    file: str | None
    line: int | None
    passage: str  # A substring of encoded JSON.


_RESOURCE_HISTORIES = RowQuery(
    "written_resources",
    ResourceHistory,
    writes=RowQuery("writing_calls", WritingCall, imports="r, f"),
    prompts=RowQuery("run_prompts", InjectedEvent, imports="r"),
    checks=RowQuery("run_checks", CheckRow, imports="r"),
)
_SEARCH_CANDIDATES = RowQuery("search_candidates", IdRow)
_SEARCH_MATCHES = RowQuery("search_matches", SearchMatch)


def find_run_ids(db: Database, tag: str | None, conversation: str | None) -> list[str]:
    """Return the visible runs, oldest first, that match each filter that is not None."""
    run_ids: list[str] = db.read_rows("read/chosen", tag=tag, conversation=conversation)[0]["runs"]
    return run_ids


def any_run_has_task(db: Database, run_ids: Iterable[str], task: str) -> bool:
    return db.execute_read(
        lambda tx: any(runs.node_exists(tx, run, "Task", task) for run in run_ids)
    )


def read_resource_histories(
    db: Database, path: str, commit_hash: str | None, project: str | None
) -> list[ResourceHistory]:
    commit = commit_hash and f"commit:{commit_hash}"
    histories = db.execute_read(
        lambda tx: _RESOURCE_HISTORIES.read_rows(tx, path=path, commit=commit, project=project)
    )
    for history in histories:
        for write in history.writes:
            write.at = to_python_value(write.at)
    return histories


def find_search_candidates(db: Database, terms: Sequence[str], project: str | None) -> list[str]:
    """Return the runs, newest first, whose stored vocabulary does not exclude any of `terms`."""
    tokens = search_index.join_terms(search_index.split_terms(" ".join(terms))).split(" ")
    rows = db.execute_read(
        lambda tx: _SEARCH_CANDIDATES.read_rows(tx, tokens=tokens, project=project)
    )
    return [row.id for row in rows]


def find_search_matches(db: Database, run_ids: list[str], terms: list[str]) -> list[SearchMatch]:
    """Return at most one match for each run. Its passage surrounds `terms[0]`."""
    matches = db.execute_read(lambda tx: _SEARCH_MATCHES.read_rows(tx, runs=run_ids, terms=terms))
    for match in matches:
        match.started = to_python_value(match.started)
    return matches
