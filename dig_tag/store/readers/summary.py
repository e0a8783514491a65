"""Reading the library queries that summarise one run."""

from dataclasses import dataclass

from dig_tag.store import queries
from dig_tag.store.database import Database, Row


@dataclass(kw_only=True, repr=False)
class RunSummary:
    """Rows of library queries. They stay dictionaries because `show` outputs every column."""

    run: str
    summary: Row
    agents: list[Row]
    tasks: list[Row]
    messages: list[Row]
    written: list[Row]
    flags: list[Row]


def read_run_summary(db: Database, run: str) -> RunSummary:
    def read_query(name: str) -> list[Row]:
        return queries.query_resolved_run(db, name, run).to_dicts()

    return RunSummary(
        run=run,
        summary=read_query("runs")[0],
        agents=read_query("cost_by_agent"),
        tasks=read_query("tasks"),
        messages=read_query("topology"),
        written=[row for row in read_query("resources") if row["writes"]],
        flags=read_query("flags"),
    )
