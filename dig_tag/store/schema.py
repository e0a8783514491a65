"""Creating a store, upgrading an older one, and refusing a newer one."""

from collections.abc import Callable
from typing import NamedTuple

from dig_tag.cypher import load_statement
from dig_tag.errors import Conflict, Unavailable
from dig_tag.store import locks, migrations
from dig_tag.store.database import Database, StatementRefused, Transaction

VERSION = 2
_MIGRATION_LEASE = "\0migration"  # Leases are keyed by run id, and no real id looks like this.


class SchemaState(NamedTuple):
    version: int
    migrations: list[str]
    has_pending_spans: bool


def ensure_schema(db: Database, may_create: bool, create_key: Callable[[], bytes]) -> SchemaState:
    """Bring the store to the current schema, and return its state.

    A database without a store gets one if `may_create`. `create_key` gives the redaction key of a
    store that has none.
    """
    names = [migration.name for migration in migrations.MIGRATIONS]
    state = _read_state(db)
    if state is None:
        if not may_create:
            raise Unavailable(
                f"{db.address.describe_location()} has no dig-tag store, so nothing was written. "
                "Run `dig-tag db init` once to store traces in that database, or unset NEO4J_URI "
                "to use the managed server. NEO4J_DATABASE selects another database"
            )
        _create_indexes(db)
        db.write_rows("schema/create", version=VERSION, migrations=names, key=create_key())
        return ensure_schema(db, may_create, create_key)
    if state.version > VERSION or not set(state.migrations) <= set(names):
        raise Conflict(
            f"this store (graph schema {state.version}) was written by a newer dig-tag than this "
            f"one (graph schema {VERSION}); upgrade dig-tag"
        )
    if state.version < VERSION or state.migrations != names:
        with locks.hold_lease(db, _MIGRATION_LEASE):
            # The version is set first, so that older releases refuse a half-migrated store.
            [row] = db.write_rows("migration/begin", version=VERSION, key=create_key())
            migrations.apply_migrations(db, row["migrations"])
    return state


def _read_state(db: Database) -> SchemaState | None:
    return next((SchemaState(**row) for row in db.read_rows("schema/state")), None)


def _create_indexes(db: Database) -> None:
    def run_commands(tx: Transaction) -> None:
        for command in load_statement("schema/indexes").split(";")[:-1]:
            tx.run_cypher(command, {}).consume()

    try:
        db.execute_write(run_commands)
    except StatementRefused as error:
        if "AlreadyExists" not in error.code:  # Another process may be creating them too.
            raise
        db.execute_write(run_commands)
