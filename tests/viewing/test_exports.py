"""PROV, GraphML, NetworkX, Parquet, CSV and py2neo, each read back by its own library."""

import csv
import json

import networkx
import pandas
import pytest
from prov import model as prov
from pyarrow.parquet import read_schema

import dig_tag
from dig_tag.exports.tables import TABLE_NAMES
from tests.viewing.conftest import SPECIAL_RUN_ID, SPECIAL_TEXT
lazy from dig_tag import ogm


def export_run(store, run, format, output_directory, **options):
    store.export(run, path := output_directory / f"run.{format}", format, **options)
    return path


def test_networkx_has_every_node_and_relationship(sample_store):
    graph = sample_store.networkx("demo")
    counts = sample_store.cypher(
        """MATCH (r:Run {dig_key: 'demo'}), (n) WHERE n = r OR n.dig_key STARTS WITH r.prefix
        RETURN count(n) AS nodes, sum(COUNT { (n)-->() }) AS edges"""
    )
    assert [len(graph), graph.number_of_edges()] == list(counts.iloc[0])
    assert graph.nodes["TaskVersion:q7"]["state"]["status"] == "completed"
    assert graph.nodes["Call:c1"]["at"].isoformat() == "2026-03-09T09:30:13+00:00"
    [sent] = graph["Agent:coder"]["Agent:tester"].values()
    assert (sent["type"], sent["deliveries"]) == ("SENT_TO", 2)


@pytest.mark.parametrize("run", ["demo", SPECIAL_RUN_ID, "empty"])
def test_graphml_reads_back_as_the_same_graph(sample_store, run, tmp_path):
    parsed, expected = (
        networkx.read_graphml(export_run(sample_store, run, "graphml", tmp_path)),
        sample_store.networkx(run),
    )
    assert dict(parsed.nodes(data="type")) == dict(expected.nodes(data="type"))
    assert sorted(parsed.edges(data="type")) == sorted(expected.edges(data="type"))
    if run == SPECIAL_RUN_ID:
        assert json.loads(parsed.nodes["TaskVersion:q2"]["state"])["text"] == SPECIAL_TEXT


def test_prov_derivations_are_the_lineage(sample_store, tmp_path):
    document = prov.ProvDocument.deserialize(
        str(export_run(sample_store, "demo", "prov", tmp_path))
    )

    def get_relation_pairs(kind):
        return [
            tuple(record.args[index].localpart for index in (0, 1))
            for record in document.get_records(kind)
        ]

    sources = networkx.descendants(
        networkx.DiGraph(get_relation_pairs(prov.ProvDerivation)), "TaskVersion/q9"
    )
    lineage = sample_store.query("lineage", run="demo", version="q9")["version"]
    assert sources == {f"TaskVersion/{version}" for version in lineage}
    assert ("Call/c24", "Agent/coder") in get_relation_pairs(prov.ProvAssociation)
    assert ("Agent/coder", "Agent/lead") in get_relation_pairs(prov.ProvDelegation)
    generated = get_relation_pairs(prov.ProvGeneration)
    assert ("Evidence/approval", "Call/c17") in generated
    assert len(dict(generated)) == len(generated)
    declared = {record.identifier for record in document.get_records(prov.ProvElement)}
    for relation in document.get_records(prov.ProvRelation):
        assert set(relation.args) - {None} <= declared


def test_prov_preserves_special_characters(sample_store, tmp_path):
    document = prov.ProvDocument.deserialize(
        str(export_run(sample_store, SPECIAL_RUN_ID, "prov", tmp_path))
    )
    [version] = document.get_record("run:TaskVersion/q3")
    assert version.get_attribute("dig:goal") == {SPECIAL_TEXT}
    assert document.get_record("run:Resource/%3Da%20b%2F%3C%C3%A9%3E.txt")


def test_parquet_defaults_to_the_calls_table(sample_store, tmp_path):
    calls = pandas.read_parquet(export_run(sample_store, "demo", "parquet", tmp_path))
    expected_calls = sample_store.query("calls", run="demo")
    assert sorted(zip(calls["id"], calls["agent"], strict=True)) == sorted(
        zip(expected_calls["call"], expected_calls["agent"], strict=True)
    )
    first = calls.iloc[0]
    assert (first["tokens_in"], first["at"]) == (1850, pandas.Timestamp("2026-03-09T09:30:13Z"))
    assert json.loads(first["returned"])[0]["text"].startswith("Coder:")
    versions = pandas.read_parquet(
        export_run(sample_store, SPECIAL_RUN_ID, "parquet", tmp_path, table="versions")
    )
    assert json.loads(versions["state"][1]) == {
        "text": SPECIAL_TEXT,
        "big": 2**70 + 1,
        "half": "\ud800",
    }


def test_directory_export_writes_every_table_with_a_fixed_schema(sample_store, tmp_path):
    for run in ("demo", "empty"):
        sample_store.export(run, f"{tmp_path / run}/", "parquet")
    for name in TABLE_NAMES:
        full, empty = (tmp_path / run / f"{name}.parquet" for run in ("demo", "empty"))
        assert len(pandas.read_parquet(full))
        assert read_schema(full) == read_schema(empty)


def test_csv_cells_are_never_formulas(sample_store, tmp_path):
    with export_run(sample_store, SPECIAL_RUN_ID, "csv", tmp_path, table="versions").open(
        newline=""
    ) as file:
        assert [row["goal"] for row in csv.DictReader(file)] == [
            "Report",
            "Report",
            f"'{SPECIAL_TEXT}",
        ]


@pytest.mark.parametrize(("format", "table"), [("csv", "nope"), ("prov", "calls"), ("rdf", None)])
def test_invalid_format_or_table_writes_nothing(sample_store, tmp_path, format, table):
    with pytest.raises(dig_tag.BadInput, match=r"table|format"):
        sample_store.export("demo", f"{tmp_path}/new/", format, table=table)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def py2neo_graph(sample_store):
    pytest.importorskip("py2neo")
    graph = ogm.graph(sample_store)
    yield graph
    graph.service.connector.close()


def test_py2neo_traverses_from_a_version_to_its_agent(sample_store, py2neo_graph):
    sample_store.cypher("CREATE (:Run {id: 'demo', status: 'theirs'})", write=True)
    try:
        [run] = ogm.Run.match(py2neo_graph).where(id="demo")
    finally:
        sample_store.cypher("MATCH (r:Run {status: 'theirs'}) DELETE r", write=True)
    [task] = (task for task in run.has_task if task.id == "fix")
    version = max(task.has_version, key=lambda version: version.index)
    [action] = version.produced_by
    [call] = action.performed_by
    [activation] = call.made_by
    assert [agent.id for agent in activation.ran_by] == ["coder"]
    assert version.state["status"] == "completed"
    assert [evidence.verdict for evidence in version.judged_by] == ["pass"]
    assert (call.at.hour, call.at.minute, call.at.utcoffset().total_seconds()) == (9, 32, 0)
    with pytest.raises(dig_tag.DigTagError, match="read-only"):
        version.state = "changed"
