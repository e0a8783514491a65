"""Finding stored runs by id, prefix or filter."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dig_tag.errors import NotFound
from dig_tag.store.changes import build_node_reference
from dig_tag.store.database import Database, Row, Transaction


class RunState(NamedTuple):
    run: str
    node: str
    revision: int
    stored_at: int


def resolve_run_id(db: Database, name: str) -> str:
    return find_run(db, name).run


def resolve_run_id_strictly(db: Database, name: str, yes: bool) -> str:
    """Resolve `name` for a destructive operation. A prefix or `last` requires `yes`."""
    run = resolve_run_id(db, name)
    if run != name and not yes:
        raise NotFound(
            f"no run has the exact id {name!r}, so nothing was changed. To select run {run!r}, "
            "give that id or pass --yes (yes=True in Python)"
        )
    return run


def find_run(db: Database, name: str) -> RunState:
    """Return the run that `name` selects: an id, a unique prefix of one, or `last`."""
    matches = _find_by_prefix(db, name)
    if matches and matches[0].run == name:
        return matches[0]
    if name == "last":
        matches = [RunState(**row) for row in db.read_rows("read/last_run")]
        if not matches:
            raise NotFound("there are no runs yet; try `dig-tag demo` or `dig-tag ingest PATH`")
    if len(matches) > 1:
        ids = ", ".join(match.run for match in matches)
        raise NotFound(f"run prefix {name!r} is ambiguous: it matches several runs ({ids})")
    if not matches:
        raise create_not_found_error(name)
    return matches[0]


def find_exact_run(db: Database, run: str) -> RunState | None:
    return next((match for match in _find_by_prefix(db, run) if match.run == run), None)


def _find_by_prefix(db: Database, id_prefix: str) -> list[RunState]:
    return (
        [RunState(**row) for row in db.read_rows("read/runs_by_prefix", id_prefix=id_prefix)]
        if id_prefix
        else []
    )


def iterate_run_ids(
    db: Database, before: str | None = None, tag: str | None = None, keep: Iterable[str] = ()
) -> Iterator[str]:
    """Yield the ids of the visible runs that match the filters, a page at a time."""
    after, filters = "", {"before": before, "tag": tag, "keep": list(keep)}
    while page := [row["run"] for row in db.read_rows("read/run_id_page", after=after, **filters)]:
        yield from page
        after = page[-1]


def list_tags(db: Database) -> list[str]:
    return [row["tag"] for row in db.read_rows("read/tags")]


def create_not_found_error(run: str) -> NotFound:
    return NotFound(f"there is no run {run!r}; `dig-tag runs` lists them")


def node_exists(tx: Transaction, run: str, label: str, id: str) -> bool:
    return bool(
        tx.run_statement(
            "read/count_existing_nodes", lists={"known": [build_node_reference(run, label, id)]}
        )[0]["found"]
    )


def read_run_properties(tx: Transaction, run: str) -> Row:
    rows = tx.run_statement("read/run_properties", run=run)
    if not rows:
        raise create_not_found_error(run)
    run_properties: Row = rows[0]["properties"]
    return run_properties
