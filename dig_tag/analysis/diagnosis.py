"""The faults in a run. Each kind of finding is the query of that name in `cypher/diagnosis/`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dig_tag.store.database import Database
from dig_tag.store.queries import Table
from dig_tag.store.readers.findings import (
    RunFeatures,
    list_finding_kinds,
    read_findings,
    read_run_features,
)

SEVERITIES = ("error", "warning", "info")
COLUMNS = ["kind", "severity", "ids", "message", "file", "line"]
_MAX_CONCURRENT_QUERIES = 4
# Neo4j takes longer to plan these queries than to run them, so a kind is skipped if its
# precondition is false. A kind that is not listed always runs.
_PRECONDITIONS: dict[str, Callable[[RunFeatures], bool | None]] = {
    "closed_with_failed_evidence": lambda has: has.closed_task and has.failed_check,
    "closed_without_evidence": lambda has: has.closed_task,
    "deadlock": lambda has: has.multiple_contexts and not has.answer,
    "duplicated_call": lambda has: has.multiple_contexts,
    "duplicated_task": lambda has: has.multiple_contexts and has.duplicate_goal,
    "failed_activation": lambda has: has.failed_activation,
    "file_changed_after_check": lambda has: has.write and has.passed_check,
    "hanging_branch": lambda has: has.stale_input and has.declared_action,
    "hanging_part": lambda has: has.open_part,
    "ignored_result": lambda has: has.delivery,
    "premature_success": lambda has: has.open_part or has.failed_check,
    "relay_loop": lambda has: has.delivery,
    "stale_join": lambda has: has.stale_input and has.declared_action,
    "stale_read": lambda has: has.multiple_contexts and has.write,
    "task_changed_after_check": lambda has: has.passed_check and has.declared_action,
    "unchecked_files": lambda has: has.write,
    "unfinished_activation": lambda has: has.open_activation,
    "unread_message": lambda has: has.pending_event,
    "write_conflict": lambda has: has.multiple_contexts and has.write,
}


def diagnose_run(db: Database, run: str) -> Table:
    """Return the findings in descending order of severity."""

    def build_rows(kind: str) -> list[list[Any]]:
        return [
            [
                *(kind, finding.severity, list(dict.fromkeys(finding.ids))),
                *(" ".join(finding.message.split()), finding.file, finding.line),
            ]
            for finding in read_findings(db, run, kind)
        ]

    kinds = _select_possible_kinds(read_run_features(db, run))
    with ThreadPoolExecutor(_MAX_CONCURRENT_QUERIES) as pool:
        rows = [row for kind_rows in pool.map(build_rows, kinds) for row in kind_rows]
    severity = COLUMNS.index("severity")
    return Table(COLUMNS, sorted(rows, key=lambda row: SEVERITIES.index(row[severity])))


def _select_possible_kinds(features: RunFeatures) -> list[str]:
    kinds = list_finding_kinds()
    return [kind for kind in kinds if kind not in _PRECONDITIONS or _PRECONDITIONS[kind](features)]
