"""The ordered steps that bring a store of an earlier schema up to date.

A step lists the items that still need it and converts each in one transaction, so a killed
migration resumes where it stopped. The store records each completed step by name.
"""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import ValidationError

from dig_tag.errors import Conflict, Rejected
from dig_tag.model.secrets import Rekeyer
from dig_tag.store.database import Database
lazy from dig_tag.store import redaction, spans
lazy from dig_tag.terminal import track_progress

log = logging.getLogger(__name__)


class Migration(NamedTuple):
    name: str  # Stored, so it never changes.
    description: str
    list_pending_items: Callable[[Database], Sequence[str]]
    migrate_item: Callable[[Database, str], None]


def _list_runs_with_unkeyed_placeholders(db: Database) -> list[str]:
    run_ids = {row["run"] for row in db.write_rows("migration/unkeyed_runs", prefix="")}
    rekeyer = Rekeyer(db.get_redaction_key)
    run_ids.update(
        chunk.run for chunk in spans.iterate_chunks(db) if chunk.redact_spans(rekeyer) != chunk
    )
    return sorted(run_ids)


def _rekey_run(db: Database, run: str) -> None:
    try:
        redaction.redact_run(db, run, Rekeyer(db.get_redaction_key))
    except (Rejected, Conflict, ValidationError, LookupError) as error:
        # A graph that was edited with Cypher must not keep the whole store from opening.
        log.warning(
            "run %r is damaged (%s), so its placeholders were not re-keyed; "
            "delete it and load it again",
            run,
            error,
        )


def _list_libraries(db: Database) -> list[str]:
    return [row["library"] for row in db.write_rows("library/libraries")]


def _rekey_library(db: Database, library: str) -> None:
    nodes = db.write_rows("migration/library_placeholders", library=library)
    rekeyed = Rekeyer(db.get_redaction_key).redact_all(nodes)
    db.write_rows("migration/update_properties", nodes=rekeyed)


MIGRATIONS = (
    Migration(
        "rekey_runs",
        "Re-keying the redacted secrets of runs",
        _list_runs_with_unkeyed_placeholders,
        _rekey_run,
    ),
    Migration(
        "rekey_libraries",
        "Re-keying the redacted secrets of libraries",
        _list_libraries,
        _rekey_library,
    ),
)


def apply_migrations(db: Database, completed_names: Sequence[str]) -> None:
    """Apply, in order, each migration that is not in `completed_names`."""
    for migration in MIGRATIONS:
        if migration.name not in completed_names:
            for item in track_progress(migration.list_pending_items(db), migration.description):
                migration.migrate_item(db, item)
            db.write_rows("migration/complete", name=migration.name)
