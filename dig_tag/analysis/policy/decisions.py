"""The decision table: each call and each chosen recipient, with its context and consequences."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

from dig_tag.analysis.policy.assignments import Assignment, find_assignments
from dig_tag.analysis.policy.work_index import WorkIndex
from dig_tag.concurrency import disable_gc, map_concurrently
from dig_tag.files import open_output_file
from dig_tag.store.database import Database
from dig_tag.store.queries import Table
from dig_tag.store.readers.deliveries import read_steps_by_run
from dig_tag.store.readers.rows import UsageRow
from dig_tag.store.readers.whole_runs import read_run_work
lazy from dig_tag.exports import tables

COLUMN_TYPES: dict[str, type] = {
    # The context
    **dict.fromkeys(("run", "call", "activation", "agent", "previous_tool"), str),
    **dict.fromkeys(("task", "task_kind", "goal", "status"), str),
    # The choice
    **dict.fromkeys(("tool", "kind", "recipient", "send_kind", "role"), str),
    # The effect on the task, and the verdict on the version that the call made or reviewed
    "failed": bool,
    **dict.fromkeys(("effect", "version", "verdict"), str),
    # The outcome
    "success": bool,
    "basis": str,
    "closed": bool,
    "outcome": str,
    "score": float,
    # The usage of the call, and of the recipient's work
    "tokens_in": int,
    "tokens_out": int,
    "cost": float,
    "recipient_tokens": int,
    "recipient_cost": float,
}
_RUNS_PER_BATCH = 50


@disable_gc()
def build_decision_table(db: Database, runs: list[str], assigned_only: bool = False) -> Table:
    def read_batch(batch: Sequence[str]) -> list[WorkIndex]:
        steps = read_steps_by_run(db, batch, include_tasks=True)
        return [WorkIndex(work, steps.get(work.run_id, [])) for work in read_run_work(db, batch)]

    batches = map_concurrently(read_batch, batched(runs, _RUNS_PER_BATCH, strict=False))
    indexes = chain.from_iterable(batches)
    rows = [row for index in indexes for row in _build_rows(index, assigned_only)]
    return Table(list(COLUMN_TYPES), rows)


def write_parquet(table: Table, path: str | Path) -> None:
    """The column types do not depend on the rows, so that files can be concatenated."""
    with open_output_file(Path(path)) as file:
        tables.write_parquet(tables.ExportTable(COLUMN_TYPES, table.to_dicts()), file)


def _build_rows(index: WorkIndex, assigned_only: bool) -> Iterator[list[Any]]:
    assignments_by_call: dict[str | None, list[Assignment]] = {}
    for assignment in find_assignments(index):
        if assignment.role or not assigned_only:
            assignments_by_call.setdefault(assignment.step.call, []).append(assignment)
    last_tools: dict[str, str | None] = {}
    for usage in index.usage:
        if usage.call is None:
            continue
        previous_tool, last_tools[usage.activation] = last_tools.get(usage.activation), usage.tool
        if usage.call in assignments_by_call:
            # Only the first row of a call has its cost, so that column sums are correct.
            for row_index, assignment in enumerate(assignments_by_call[usage.call]):
                yield _build_row(index, usage, previous_tool, assignment, row_index == 0)
        elif not assigned_only:
            yield _build_row(index, usage, previous_tool, None, True)


def _build_row(
    index: WorkIndex,
    usage: UsageRow,
    previous_tool: str | None,
    assignment: Assignment | None,
    include_cost: bool,
) -> list[Any]:
    effects = index.effects_by_call.get(usage.call, [])
    task = (assignment and assignment.task) or (effects[0].task if effects else usage.task)
    before = None  # The task's version before the call, or its first version.
    if history := index.versions_by_task.get(task or ""):
        before = history[max(bisect_left(history, usage.seq, key=lambda v: v.seq) - 1, 0)]
    effect = next((effect for effect in effects if effect.task == task), None)
    verdict = effect.verdict if effect else None
    if effect and effect.op != "attach" and (rows := index.verdicts_by_version.get(effect.version)):
        verdict = rows[-1].verdict
    recipient_tokens = recipient_cost = None
    if assignment and assignment.role and (work := assignment.usage):
        recipient_tokens = _sum_known(n for row in work for n in (row.tokens_in, row.tokens_out))
        recipient_cost = _sum_known(row.cost for row in work)
    return [
        *(index.run, usage.call, usage.activation, usage.agent, previous_tool),
        *(task, index.task_kinds.get(task or "")),
        *((before.name, before.status) if before else (None, None)),
        *(usage.tool, usage.kind),
        *((assignment.step.recipient, assignment.step.kind) if assignment else (None, None)),
        *(assignment.role if assignment else None, usage.failed),
        *((effect.op, effect.version, verdict) if effect else (None, None, None)),
        *((assignment.success, assignment.basis) if assignment else (None, None)),
        *(before.task_closed if before else None, index.outcome, index.score),
        *((usage.tokens_in, usage.tokens_out, usage.cost) if include_cost else (None, None, None)),
        *(recipient_tokens, recipient_cost),
    ]


def _sum_known(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
