"""Reading the sends between agents, over any number of runs."""

from collections.abc import Sequence

from dig_tag.store.database import Database
from dig_tag.store.readers.binding import RowQuery
from dig_tag.store.readers.rows import DeliveryStep, IdRow, ResultRow


class DeliveryTotal(ResultRow):
    sender: str
    recipient: str
    deliveries: int
    example_run: str


class _RunDeliveries(ResultRow):
    run_id: str
    steps: list[DeliveryStep]


_DELIVERIES = RowQuery(
    "visible_runs",
    _RunDeliveries,
    check_visibility=True,
    steps=RowQuery("run_deliveries", DeliveryStep, imports="r"),
)
_TOTALS = RowQuery("delivery_totals", DeliveryTotal)
_CREATED_AGENTS = RowQuery("created_agents", IdRow)


def read_steps_by_run(
    db: Database, runs: Sequence[str], include_tasks: bool = False
) -> dict[str, list[DeliveryStep]]:
    """Return the steps of each visible run in time order, with `task` only if `include_tasks`."""
    parameters = {"runs": list(runs), "include_tasks": include_tasks}
    steps_by_run = {}
    for row in db.execute_read(lambda tx: _DELIVERIES.read_rows(tx, **parameters)):
        timestamp_ns = 0
        for step in row.steps:
            if step.timestamp_ns is not None:  # An undated send follows the preceding record.
                timestamp_ns = step.timestamp_ns
            step.run, step.timestamp_ns = row.run_id, timestamp_ns
        steps_by_run[row.run_id] = sorted(row.steps, key=lambda step: step.timestamp_ns or 0)
    return steps_by_run


def read_delivery_totals(db: Database, runs: Sequence[str]) -> list[DeliveryTotal]:
    return db.execute_read(lambda tx: _TOTALS.read_rows(tx, runs=list(runs)))


def read_created_agents(db: Database, runs: Sequence[str]) -> set[str]:
    return {
        row.id for row in db.execute_read(lambda tx: _CREATED_AGENTS.read_rows(tx, runs=list(runs)))
    }
