"""The typed reader for the run report: a run's totals, and its costs by agent and by task."""

from typing import Literal

import msgspec

from dig_tag.store import queries
from dig_tag.store.database import Database


class ReportHeader(msgspec.Struct):
    """The columns of the `runs` query that a report shows.

    The source path is excluded, because reports are meant to be shared.
    """

    run: str
    format: str | None
    status: str
    project: str | None
    outcome: str | None
    tags: list[str]
    agents: int
    activations: int
    calls: int
    versions: int
    evidence: int
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None


class ReportCostRow(msgspec.Struct):
    """The usage of one agent or task. `id` is None for the calls that belong to no task."""

    id: str | None
    calls: int
    tokens_in: int
    tokens_out: int
    cost: float | None


class ReportData(msgspec.Struct):
    header: ReportHeader
    agent_costs: list[ReportCostRow]
    task_costs: list[ReportCostRow]


def read_report_data(db: Database, run_id: str) -> ReportData:
    [row] = queries.query_resolved_run(db, "runs", run_id).to_dicts()
    header = ReportHeader(*(row[name] for name in ReportHeader.__struct_fields__))
    return ReportData(header, _read_costs(db, run_id, "agent"), _read_costs(db, run_id, "task"))


def _read_costs(db: Database, run_id: str, group: Literal["agent", "task"]) -> list[ReportCostRow]:
    return [
        ReportCostRow(row[group], row["calls"], row["tokens_in"], row["tokens_out"], row["cost"])
        for row in queries.query_resolved_run(db, f"cost_by_{group}", run_id).to_dicts()
    ]
