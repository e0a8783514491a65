"""The library as a whole, and the queries that the oracle does not cover."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import dig_tag
from benchmarks import workloads
from dig_tag import cypher, demo
from dig_tag.store.database import Transaction
from tests.conftest import clear_store
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run

EXAMPLE_VALUES = {"integer": 1, "float": 1.0, "boolean": True, "time": "2026-01-01T00:00Z"}
SCAN_OPERATORS = ("AllNodesScan", "NodeByLabelScan", "RelationshipTypeScan", "AllRelationshipsScan")


def iterate_plan_operators(plan):
    yield plan["operatorType"].partition("@")[0], plan["args"].get("Details", "")
    for child in plan.get("children", ()):
        yield from iterate_plan_operators(child)


@pytest.fixture(scope="module")
def populated_store(shared_store, tmp_path_factory):
    """A store large enough that the planner, which uses statistics, prefers seeks to scans."""
    clear_store(shared_store)
    path = tmp_path_factory.mktemp("plans") / "runs.jsonl"
    header, *body_records = map(json.loads, demo.DEMO_PATH.read_text().splitlines())
    copies = [record for n in range(30) for record in (header | {"id": f"demo-{n}"}, *body_records)]
    shared_store.ingest(
        write_records(path, copies + workloads.generate_team_run("team", 600).records)
    )
    shared_store.cypher("CALL db.prepareForReplanning()", write=True)
    return shared_store


SINGLE_RUN_QUERIES = [
    q for q in cypher.load_query_catalogue().values() if any(p.type == "Run" for p in q.parameters)
]


def strip_options(text):
    return text.replace("CYPHER replan=skip", "")


def find_slow_operators(store, text, parameters):
    """Return the operators in the plan of `text` that scan the store or enumerate paths."""
    with store.db.open_session() as session:
        plan = list(
            iterate_plan_operators(
                session.run(f"CYPHER replan=force EXPLAIN {strip_options(text)}", parameters)
                .consume()
                .plan
            )
        )
    scans = [step for step in plan if step[0].endswith((*SCAN_OPERATORS, "IndexScan"))]
    unbounded = [(n, d) for n, d in plan if n.startswith("VarLengthExpand") and "..1]" not in d]
    return scans + [step for step in unbounded if "Pruning" not in step[0]]


@pytest.mark.parametrize("query", SINGLE_RUN_QUERIES, ids=lambda query: query.name)
def test_no_plan_scans_the_store_or_enumerates_paths(populated_store, query):
    parameters = {p.name: EXAMPLE_VALUES.get(p.type, "x") for p in query.parameters}
    assert find_slow_operators(populated_store, query.text, parameters) == []
    with populated_store.db.open_session() as session:
        assert tuple(session.run(f"EXPLAIN {query.text}", parameters).keys()) == query.columns


def test_no_internal_statement_scans_the_store_or_enumerates_paths(
    populated_store, monkeypatch, tmp_path
):
    store, run, executed, run_cypher = populated_store, "demo-1", {}, Transaction.run_cypher

    def record_statement(self, text, parameters):
        executed[text] = parameters
        return run_cypher(self, text, parameters)

    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "run_cypher", record_statement)
        for id in (None, "q7", "answer", "c24"):
            store.why(run, id, detail=True)
        for method in (store.show, store.recheck, store.phases, store.decisions, store.verify):
            method(run)
        store.topology(run, by="task")
        store.diff(run, "team")
        store.trace(run, "rounding")
        store.annotate(run, "q7", verdict="pass")
        store.tag(run, "kept")
        store.delete(run)
    slow_operators = {
        text[:100]: find_slow_operators(store, text, parameters)
        for text, parameters in executed.items()
        # Library queries have their own test.
        if not any(query.text in text for query in cypher.load_query_catalogue().values())
    }
    assert len(slow_operators) > 30
    assert {text: steps for text, steps in slow_operators.items() if steps} == {}


@pytest.fixture
def query_rows(store, tmp_path):
    def build_part(goal):
        return {"spec": {"goal": goal}}

    def build_model_call(tokens, activation="h1"):
        usage = {"tokens_in": tokens, "tokens_out": 1, "cost": tokens / 1000}
        return build_call_record("gpt", activation) | {"kind": "model", "usage": usage}

    records = build_simple_run(
        build_model_call(10),
        build_call_record("split", task="q1", parts=[build_part("Text"), build_part("Figures")]),
        build_model_call(20),
        build_call_record("save")
        | {"writes": ["a.md"], "returned": [{"id": "saved", "payload": {}}], "at": 20},
        build_call_record("update", task="q2", state={"n": 2**70}),
        {"record": "start", "agent": "editor", "task": "k3"},
        build_model_call(40, "h2"),
        build_call_record("load", "h2") | {"reads": ["a.md"], "at": 10},
        build_call_record("save", "h2")
        | {"writes": ["a.md"], "error": {"message": "denied"}, "at": 30},
        build_call_record("join", "h2", tasks=["q4", "q3"], **build_part("Whole")),
        project="Acme/Reports",
    )
    store.ingest(write_records(tmp_path / "run.jsonl", records), run="report-1")

    def query_rows(name, *columns, **parameters):
        return store.query(name, run="rep", **parameters)[list(columns)].values.tolist()

    return query_rows


def test_relations_lists_origins_and_successors(query_rows):
    assert query_rows(
        "relations", "relation", "op", "agent", "from_task", "to_task", task="k2"
    ) == [
        ["origin", "split", "writer", "k1", "k2"],
        ["successor", "join", "editor", "k2", "k4"],
    ]


def test_history_lists_versions_with_decoded_states(query_rows):
    assert query_rows("history", "version", "op", "state", task="k2") == [
        ["q2", "split", None],
        ["q4", "update", {"n": 2**70}],
    ]


def test_environment_queries_list_calls_accesses_and_resources(query_rows):
    assert query_rows("transitions", "tool", "feedback", "error") == [
        ["load", [], None],
        ["save", ["saved"], None],
        ["save", [], "denied"],
    ]
    assert query_rows("accesses", "access", "agent", resource="a.md") == [
        ["write", "writer"],
        ["read", "editor"],
    ]
    assert query_rows("resources", "resource", "readers", "writers") == [
        ["a.md", ["editor"], ["writer"]]
    ]


def test_cost_is_summed_by_agent_and_by_task(query_rows):
    assert query_rows("cost_by_agent", "agent", "calls", "failed", "tokens_in", "cost") == [
        ["writer", 6, 0, 30, 0.03],
        ["editor", 4, 1, 40, 0.04],
    ]
    assert query_rows("cost_by_task", "goal", "calls", "tokens_in") == [
        ["Report", 3, 10],
        ["Text", 3, 20],
        ["Figures", 4, 40],
    ]


def test_runs_are_filtered(store, query_rows):
    assert len(store.runs(project="acme", since=datetime(1970, 1, 1, tzinfo=UTC))) == 1
    assert store.runs(project="other").empty and store.runs(since="7d").empty


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("lineage", {"run": "nope", "version": "q1"}, "no run 'nope'"),
        ("lineage", {"run": "last", "version": "q99"}, "has no version 'q99'"),
        ("lineage", {"run": "last"}, "missing parameter 'version'"),
        ("tasks", {"run": "last", "colour": "red"}, "unknown parameter 'colour'"),
        ("runs", {"since": "01/02/2026"}, "such as 2026-05-31"),
        ("nope", {}, "no query 'nope'"),
    ],
)
def test_invalid_query_name_or_parameter_raises(store, query_rows, name, parameters, message):
    with pytest.raises(dig_tag.DigTagError, match=message):
        store.query(name, **parameters)


@pytest.mark.parametrize(
    "path", sorted(Path(cypher.__file__).parent.glob("write/*")), ids=lambda p: p.stem
)
def test_writes_find_nodes_by_key_even_when_planned_on_an_empty_store(store, path):
    with store.db.open_session() as session:
        text = f"CYPHER replan=force EXPLAIN {cypher.load_statement(f'write/{path.stem}')}"
        plan = iterate_plan_operators(session.run(text).consume().plan)
    scans = [details for name, details in plan if name.endswith((*SCAN_OPERATORS, "IndexScan"))]
    assert [details for details in scans if "DigTagPending" not in details] == []
