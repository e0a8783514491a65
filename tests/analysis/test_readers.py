"""The typed readers: binding by name, and the query plans of the single-run readers."""

import re

import pytest

from benchmarks.scenario_builder import ScenarioBuilder
from dig_tag.errors import DigTagError
from dig_tag.store.readers import run
from dig_tag.store.readers.binding import RowQuery
from dig_tag.store.readers.rows import ResultRow
from tests.test_queries import SCAN_OPERATORS, iterate_plan_operators

RUN_QUERIES = [value for value in vars(run).values() if isinstance(value, RowQuery)]
EXAMPLE_PARAMETERS = {
    "since": 0,
    "until": 1,
    "length": 1,
    "exhaustive": True,
    "ids": ["x"],
    "runs": ["x"],
    "patterns": [{"literal": "x", "regex": "x"}],
}


class ReorderedCall(ResultRow):
    tool: str
    agent: str


class ReorderedRun(ResultRow):
    calls: list[ReorderedCall]
    run_id: str


class MisspelledRun(ResultRow):
    runid: str


def test_fields_are_bound_by_name_in_any_order(store, tmp_path):
    builder = ScenarioBuilder("r", "ann")
    builder.start_activation("ann")
    builder.add_call("search")
    builder.add_call("fetch")
    store.ingest(builder.save_records(tmp_path))
    calls = RowQuery("run_calls", ReorderedCall, imports="r")
    query = RowQuery("visible_runs", ReorderedRun, check_visibility=True, calls=calls)
    [row] = store.db.execute_read(lambda tx: query.read_rows(tx, runs=["absent", "r"]))
    assert row.run_id == "r"
    assert [(call.agent, call.tool) for call in row.calls] == [("ann", "search"), ("ann", "fetch")]


def test_a_field_without_a_column_is_an_error_even_with_no_rows(shared_store):
    query = RowQuery("visible_runs", MisspelledRun)
    with pytest.raises(DigTagError, match="runid"):
        shared_store.db.execute_read(lambda tx: query.read_rows(tx, runs=[]))


@pytest.mark.parametrize("query", RUN_QUERIES, ids=lambda query: query.name)
def test_no_plan_scans_the_store_or_enumerates_paths(shared_store, query):
    names = re.findall(r"\$(\w+)", query.cypher)
    parameters = {name: EXAMPLE_PARAMETERS.get(name, "x") for name in names}
    with shared_store.db.open_session() as session:
        plan = session.run(f"EXPLAIN {query.cypher}", parameters).consume().plan
    operator_names = [name for name, _ in iterate_plan_operators(plan)]
    assert [name for name in operator_names if name.endswith((*SCAN_OPERATORS, "IndexScan"))] == []
    assert all("Pruning" in name for name in operator_names if name.startswith("VarLengthExpand"))
