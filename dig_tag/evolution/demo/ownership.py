"""Identifying and deleting what the demo created. A user's data may have the same name or tag."""

from dig_tag.errors import Conflict
from dig_tag.evolution.library.library import Library
from dig_tag.store import deletion
from dig_tag.store import library as library_store
from dig_tag.store.database import Database

DEMO_LIBRARY = DEMO_TAG = "simulated-demo"
DEMO_CREATOR = "demo"
MODEL_NAME = "simulated"
ROLLBACK_BRANCH = "rolled-back"
ROLLBACK_SNAPSHOT = "back"
_ROLLBACK_LIBRARY = f"{DEMO_LIBRARY}.{ROLLBACK_BRANCH}"
_LIBRARY_NAMES = {DEMO_LIBRARY, f"{DEMO_LIBRARY}.shared", _ROLLBACK_LIBRARY}


def require_free_library_names(db: Database) -> None:
    """Raise Conflict if a user's library has a name that the demo would write to."""
    creators = _read_creators(db)
    if conflicts := creators.keys() - _find_demo_libraries(db, creators):
        raise Conflict(
            f"the demo needs the library name {min(conflicts)!r}, but it did not create that "
            "library; run the demo in another store, or delete the library"
        )


def remove_demo(db: Database) -> int:
    """Delete the libraries and the tagged runs that the demo created. Returns the run count."""
    creators = _read_creators(db)
    libraries = _find_demo_libraries(db, creators)
    unmarked_libraries = {name for name in libraries if creators[name] is None}
    demo_runs = [
        run.run
        for run in library_store.read_tagged_runs(db, DEMO_TAG, MODEL_NAME)
        if _has_demo_marker(run) or unmarked_libraries.intersection(run.libraries)
    ]
    deletion.delete_runs(
        db, demo_runs
    )  # First, since unmarked runs are found through their libraries.
    for name in libraries:
        library_store.delete_library(db, name)
    return len(demo_runs)


def _read_creators(db: Database) -> dict[str, str | None]:
    """Return the creator of each stored library that has one of the demo's names."""
    libraries = library_store.list_libraries(db)
    return {row.library: row.creator for row in libraries if row.library in _LIBRARY_NAMES}


def _find_demo_libraries(db: Database, creators: dict[str, str | None]) -> set[str]:
    if _is_unmarked_demo(db, creators):
        return set(creators)
    return {name for name, creator in creators.items() if creator == DEMO_CREATOR}


def _is_unmarked_demo(db: Database, creators: dict[str, str | None]) -> bool:
    """Recognise a completed demo of version 0.1.0, which stored no creator, by its contents."""
    if creators != dict.fromkeys(_LIBRARY_NAMES):
        return False
    rollback_library = Library(db, _ROLLBACK_LIBRARY)
    models = {change.model for change in rollback_library.ledger.read_changes(kind="reflection")}
    return ROLLBACK_SNAPSHOT in rollback_library.read_snapshots() and models == {MODEL_NAME}


def _has_demo_marker(run: library_store.TaggedRun) -> bool:
    metadata = run.metadata.get("evolution")
    return isinstance(metadata, dict) and metadata.get("creator") == DEMO_CREATOR
