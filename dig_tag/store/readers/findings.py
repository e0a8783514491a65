"""Reading the results of the library queries in `cypher/diagnosis/`, and their preconditions."""

from dig_tag import cypher
from dig_tag.store import queries, runs
from dig_tag.store.database import Database
from dig_tag.store.readers.binding import RowQuery
from dig_tag.store.readers.rows import ResultRow


class RunFeatures(ResultRow):
    """Whether a run has at least one of each. None, from an empty aggregate, means false."""

    multiple_contexts: bool
    open_activation: bool
    failed_activation: bool
    delivery: bool
    pending_event: bool
    write: bool
    passed_check: bool
    failed_check: bool
    answer: bool
    duplicate_goal: bool
    stale_input: bool
    closed_task: bool | None
    open_part: bool | None
    declared_action: bool | None


class FindingRow(ResultRow):
    severity: str
    ids: list[str]
    message: str
    file: str | None
    line: int | None


_FEATURES = RowQuery("run_features", RunFeatures)


def list_finding_kinds() -> list[str]:
    return [
        query.name for query in cypher.load_query_catalogue().values() if query.topic == "diagnosis"
    ]


def read_run_features(db: Database, run: str) -> RunFeatures:
    if features := db.execute_read(lambda tx: _FEATURES.read_first_row(tx, run=run)):
        return features
    raise runs.create_not_found_error(run)


def read_findings(db: Database, run: str, kind: str) -> list[FindingRow]:
    return [FindingRow(**row) for row in queries.query_resolved_run(db, kind, run).to_dicts()]
