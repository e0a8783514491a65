"""Reading and writing evolution libraries: immutable versions, and the changes that created them.

Every writer first takes its library's lock, so changes are serial and `revision` counts them.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple, TypedDict, Unpack

from dig_tag.errors import BadInput, Conflict, NotFound
from dig_tag.model.values import decode_value
from dig_tag.store import queries
from dig_tag.store.database import Database, Row, Transaction

_LABELS_BY_KIND = {"agent": "PoolAgent", "team": "Team", "rule": "Rule", "skill": "Skill"}


class StoredLibrary(NamedTuple):
    """`creator` names the built-in command that owns the library, and is None for a user's."""

    library: str
    revision: int
    frozen: bool
    creator: str | None


class StoredItemVersion(NamedTuple):
    """`body` is JSON text. Only `read_state` fills in the counts."""

    item: str
    kind: str
    number: int
    status: str
    body: str
    run_count: int = 0
    failure_count: int = 0
    total_run_count: int = 0
    total_failure_count: int = 0


class StoredLibraryState(NamedTuple):
    """`pool` is JSON text."""

    revision: int
    frozen: bool
    pool: str
    versions: list[StoredItemVersion]


class StoredChange(NamedTuple):
    """`change` and `versions` hold node properties, in the form that `write_change` takes."""

    change: Row
    run_deleted: bool
    versions: list[Row]


class VersionHistory(NamedTuple):
    """One version's rows of the library queries `item_causes` and `item_outcomes`."""

    cause: Row
    outcomes: Row


class StoredTrial(NamedTuple):
    run: str
    team: str | None
    outcome: str
    score: float
    cost: float | None


class LearnedRun(NamedTuple):
    """`used` holds the ids of the teams and agents that worked on the run."""

    run: str
    title: str | None
    outcome: str | None
    score: float | None
    revision: int
    used: list[str]


class TaggedRun(NamedTuple):
    run: str
    metadata: dict[str, Any]
    libraries: list[str]


class ChangeFilter(TypedDict, total=False):
    id: str | None
    run: str | None
    status: str | None
    kind: str | None


# Reading


def list_libraries(db: Database) -> list[StoredLibrary]:
    return [StoredLibrary(**row) for row in db.read_rows("library/libraries")]


def read_state(tx: Transaction, library: str, revision: int | None = None) -> StoredLibraryState:
    """Read each item's version at `revision`, by default the latest revision."""
    for row in tx.run_statement("library/state", library=library, revision=revision):
        versions = [StoredItemVersion(**version) for version in row["versions"]]
        return StoredLibraryState(row["revision"], row["frozen"], row["pool"], versions)
    raise _build_not_found_error(library)


def read_changes(
    tx: Transaction, library: str, **filters: Unpack[ChangeFilter]
) -> list[StoredChange]:
    parameters = dict.fromkeys(("id", "run", "status", "kind")) | dict(filters)
    return [
        StoredChange(**row)
        for row in tx.run_statement("library/changes", library=library, **parameters)
    ]


def read_versions(db: Database, library: str, item: str | None) -> list[StoredItemVersion]:
    """Read every version of `item`, or of all items if it is None, oldest first."""
    rows = db.read_rows("library/versions", library=library, item=item)
    return [StoredItemVersion(**row) for row in rows]


def read_history(db: Database, library: str, item: str | None) -> list[VersionHistory]:
    parameters = {"library": library, "item": item}
    causes = queries.run_library_query(db, "item_causes", parameters).to_dicts()
    outcomes = queries.run_library_query(db, "item_outcomes", parameters).to_dicts()
    outcomes_by_version = {(row["item"], row["version"]): row for row in outcomes}
    return [VersionHistory(row, outcomes_by_version[row["item"], row["version"]]) for row in causes]


def read_snapshots(db: Database, library: str) -> dict[str, int]:
    rows = db.read_rows("library/snapshots", library=library)
    return {row["snapshot"]: row["revision"] for row in rows}


def read_trials(db: Database, library: str) -> dict[str, StoredTrial]:
    """Return the latest scored trial for each trial key."""
    rows = db.read_rows("library/trials", library=library)
    return {row.pop("trial"): StoredTrial(**row) for row in rows}


def read_learned_tasks(db: Database, library: str, revision: int) -> set[str]:
    """Return the fingerprints of the tasks that `library` had learned from at `revision`."""
    return set(
        db.read_rows("library/learned_tasks", library=library, revision=revision)[0]["tasks"]
    )


def read_learned_runs(db: Database, library: str) -> list[LearnedRun]:
    return [LearnedRun(**row) for row in db.read_rows("library/learned_runs", library=library)]


def read_run_team(db: Database, library: str, run: str) -> str | None:
    rows = db.read_rows("library/run_team", library=library, run=run)
    return rows[0]["team"] if rows else None


def read_tagged_runs(db: Database, tag: str, model: str) -> list[TaggedRun]:
    """Return the runs with `tag`. `libraries` holds those that the run used with `model`."""
    rows = db.read_rows("library/tagged_runs", tag=tag, model=model)
    return [
        TaggedRun(row["run"], decode_value(row["metadata"]) or {}, row["libraries"]) for row in rows
    ]


# Writing


def create_library(
    tx: Transaction,
    library: str,
    pool: str,
    creator: str | None,
    revision: int = 0,
    frozen: bool = False,
) -> None:
    properties = {"pool": pool, "revision": revision, "frozen": frozen, "creator": creator}
    if not tx.run_statement("library/create", library=library, properties=properties)[0]["created"]:
        raise Conflict(f"there is already a library {library!r}; name another with --library")


def lock_library(tx: Transaction, library: str, **properties: object) -> Row:
    """Lock `library` until `tx` ends, set `properties`, and return its non-null properties."""
    for row in tx.run_statement("library/lock", library=library, properties=properties):
        return {name: value for name, value in row["properties"].items() if value is not None}
    raise _build_not_found_error(library)


def set_frozen(db: Database, library: str, frozen: bool) -> None:
    db.execute_write(lambda tx: lock_library(tx, library, frozen=frozen))


def delete_library(db: Database, library: str) -> None:
    def lock_and_delete(tx: Transaction) -> None:
        lock_library(tx, library)
        tx.run_statement("library/delete", library=library)

    db.execute_write(lock_and_delete)


def write_snapshot(db: Database, library: str, snapshot: str, revision: int) -> int:
    """Return the revision that `snapshot` names, which is not `revision` if it already existed."""

    def lock_and_write(tx: Transaction) -> int:
        lock_library(tx, library)
        return _merge_snapshot(tx, library, snapshot, revision)

    return db.execute_write(lock_and_write)


def write_change(
    tx: Transaction, library: str, change: Row, versions: list[Row], link_run: bool
) -> None:
    """Pass `link_run=False` if the causing run may be deleted, since its id can be reused."""
    tx.run_statement("library/write_change", library=library, change=change, link_run=link_run)
    if versions:
        tx.run_statement(
            "library/write_versions",
            library=library,
            change=change["id"],
            versions=versions,
            labels=_LABELS_BY_KIND,
        )


def write_use(tx: Transaction, library: str, run: str, properties: Row, used: list[str]) -> None:
    """Link `run` to `library` and to the versions in `used`, each written `item@number`."""
    tx.run_statement(
        "library/write_use", library=library, run=run, properties=properties, used=used
    )


# Copying, exporting and importing


def copy_library(
    db: Database, library: str, new_name: str, revision: int, creator: str | None
) -> None:
    """Create the library `new_name` with the history of `library` up to `revision`."""

    def is_within_revision(row: Row) -> bool:
        if row["type"] == "change":
            return (row["change"]["revision"] or int(row["change"]["id"][1:])) <= revision
        if row["type"] == "use":
            return (row["properties"].get("counted") or revision + 1) <= revision
        return bool(row["revision"] <= revision)

    def copy_rows(tx: Transaction) -> None:
        header, *history = _read_library_rows(tx, library)
        header |= {"revision": revision, "frozen": False, "creator": creator}
        _write_library_rows(tx, new_name, [header, *filter(is_within_revision, history)])

    db.execute_write(copy_rows)


def dump_libraries(db: Database) -> Iterator[Row]:
    """Yield every library with its history, snapshots, pending changes and links to runs."""
    yield from db.execute_write(_read_all_rows)


def load_libraries(db: Database, rows: Iterable[Row]) -> None:
    """Write the rows of `dump_libraries` to a store that has their runs and no library.

    Loading the same rows again changes nothing.
    """
    new_rows = list(rows)

    def write_rows(tx: Transaction) -> None:
        if (stored_rows := _read_all_rows(tx)) == new_rows:
            return
        if stored_rows:
            raise Conflict(
                "this store already holds a different evolution library; import into an empty store"
            )
        for library, library_rows in groupby(new_rows, lambda row: row["library"]):
            _write_library_rows(tx, library, library_rows)

    try:
        if new_rows:
            db.execute_write(write_rows)
    except (KeyError, TypeError) as error:
        raise BadInput(f"the exported library is damaged ({error!r}); export it again") from None


def _read_all_rows(tx: Transaction) -> list[Row]:
    names = [row["library"] for row in tx.run_statement("library/libraries")]
    return [row for name in names for row in _read_library_rows(tx, name)]


def _read_library_rows(tx: Transaction, library: str) -> list[Row]:
    """Return the rows in an order in which `_write_library_rows` can write them."""
    header = lock_library(tx, library)
    changes = sorted(read_changes(tx, library), key=lambda row: row.change["revision"] or 0)
    rows_by_type = {
        "library": [header],
        "change": [change._asdict() for change in changes],
        "snapshot": tx.run_statement("library/snapshots", library=library),
        "use": tx.run_statement("library/uses", library=library),
    }
    return [
        {"type": row_type, "library": library} | row
        for row_type, rows in rows_by_type.items()
        for row in rows
    ]


def _write_library_rows(tx: Transaction, library: str, rows: Iterable[Row]) -> None:
    for row in rows:
        if row["type"] == "library":
            creator = row.get("creator")
            create_library(tx, library, row["pool"], creator, row["revision"], row["frozen"])
        elif row["type"] == "change":
            write_change(tx, library, row["change"], row["versions"], not row["run_deleted"])
        elif row["type"] == "use":
            write_use(tx, library, row["run"], row["properties"], row["used"])
        else:
            _merge_snapshot(tx, library, row["snapshot"], row["revision"])


def _merge_snapshot(tx: Transaction, library: str, snapshot: str, revision: int) -> int:
    rows = tx.run_statement(
        "library/write_snapshot", library=library, snapshot=snapshot, revision=revision
    )
    return int(rows[0]["revision"])


def _build_not_found_error(library: str) -> NotFound:
    return NotFound(
        f"there is no library {library!r}; `dig-tag evolve init` creates one, and "
        "`dig-tag evolve libraries` lists them"
    )
