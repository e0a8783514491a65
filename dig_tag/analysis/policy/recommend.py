"""Ranking agents for a kind of task, by the outcomes of their earlier assignments."""

import math
from collections import Counter
from statistics import fmean
from typing import Any

from dig_tag.analysis.policy.assignments import REVIEW_ROLE, WORK_ROLE
from dig_tag.analysis.policy.decisions import build_decision_table
from dig_tag.analysis.printing import format_list
from dig_tag.errors import BadInput, NotFound
from dig_tag.store.database import Database, Row
from dig_tag.store.queries import Table

COLUMNS = [
    *("task_kind", "agent", "assigned", "successes", "failures"),
    *("rate", "low", "high", "basis", "tokens", "cost"),
]
_Z_95 = 1.96


def recommend_agents(
    db: Database, runs: list[str], kind: str | None, role: str = WORK_ROLE, goal: str | None = None
) -> Table:
    """For each task kind, rank its agents by the lower bound of their success rate."""
    if role not in (WORK_ROLE, REVIEW_ROLE):
        raise BadInput(f"`role` must be {WORK_ROLE!r} or {REVIEW_ROLE!r}, not {role!r}")
    decision_rows = build_decision_table(db, runs, assigned_only=True).to_dicts()
    assignments = [row for row in decision_rows if row["role"] == role]
    groups: dict[tuple[str | None, str], list[Row]] = {}
    for row in assignments:
        matches_kind = kind is None or kind.casefold() == (row["task_kind"] or "").casefold()
        if matches_kind and (goal or "").casefold() in (row["goal"] or "").casefold():
            groups.setdefault((row["task_kind"], row["recipient"]), []).append(row)
    if not groups and (kind or goal):
        kinds = format_list(sorted(filter(None, {row["task_kind"] for row in assignments})), 8)
        raise NotFound(
            f"no {role} assignment in these runs matches kind={kind!r} and goal={goal!r}; "
            + (f"the kinds are {kinds}" if kinds else "no task has a kind")
            + ", and --goal matches a substring of a task's goal"
        )
    rows = [[*key, *_summarize_assignments(group)] for key, group in groups.items()]
    low, high = COLUMNS.index("low"), COLUMNS.index("high")
    return Table(COLUMNS, sorted(rows, key=lambda row: (row[0] or "", -row[low], -row[high])))


def compute_wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval, which is also valid for few trials."""
    if not trials:
        return 0.0, 1.0
    center = successes + _Z_95**2 / 2
    margin = _Z_95 * math.sqrt(successes * (trials - successes) / trials + _Z_95**2 / 4)
    low, high = (round((center + side) / (trials + _Z_95**2), 12) for side in (-margin, margin))
    return abs(low), high


def _summarize_assignments(rows: list[Row]) -> list[Any]:
    evaluated = [row for row in rows if row["success"] is not None]
    successes = sum(row["success"] for row in evaluated)
    usage_columns = (
        [row[column] for row in rows if row[column] is not None]
        for column in ("recipient_tokens", "recipient_cost")
    )
    return [
        *(len(rows), successes, len(evaluated) - successes),
        successes / len(evaluated) if evaluated else None,
        *compute_wilson_interval(successes, len(evaluated)),
        [f"{basis} {n}" for basis, n in Counter(row["basis"] for row in evaluated).most_common()],
        *(fmean(amounts) if amounts else None for amounts in usage_columns),
    ]
