import pytest

import dig_tag
from benchmarks import workloads
from benchmarks.traces import GeneratedTraces, encode_request
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run, build_update_chain


@pytest.fixture
def team_run(store, tmp_path):
    store.ingest(workloads.generate_team_run("team", 40).write_records(tmp_path / "team.jsonl"))


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("MATCH (v:TaskVersion {id: 'q1'}) SET v.frontier = true", "'q1' has frontier True"),
        ("MATCH (:Call {id: 'h1.1'})<-[l:PRECEDES]-() DELETE l", "lacks PRECEDES link"),
        ("MATCH ()-[l:SENT_TO]->() SET l.deliveries = 99", "wrong SENT_TO link"),
        ("MATCH (r:Run) SET r.calls = 1", "has calls 1"),
        ("MATCH (c:Call {id: 'h1.0'}) DETACH DELETE c", "cannot be replayed"),
        ("MATCH (t:Task {id: 'k1'}) CREATE (u:Task) SET u = properties(t)", "stored 2 times"),
        ("MATCH (r:Run) DETACH DELETE r", "outlived their run"),
    ],
)
def test_verify_finds_damage(store, team_run, damage, problem):
    store.annotate("team", "q1", verdict="pass", outcome="success")
    assert store.verify().empty
    store.cypher(damage, write=True)
    assert any(problem in text for text in store.verify()["problem"])


def test_verify_fails_the_command(cli, store, team_run):
    assert cli("verify", "--json").json == []
    store.cypher("MATCH (t:Task {id: 'k1'}) SET t.closed = true", write=True)
    assert "has closed True" in cli("verify", "team", status=1).stdout


def test_prune_by_age_and_tag_leaves_no_payload(cli, store, tmp_path):
    for run, tags in {"old": [], "kept": ["golden"], "scratch": ["scratch"]}.items():
        timed = build_call_record("look", secret=f"{run}-payload") | (
            {} if run == "scratch" else {"at": 1e9}
        )
        store.ingest(
            write_records(tmp_path / "run.jsonl", build_simple_run(timed, id=run)), tags=tags
        )
    (tmp_path / "spans.pb").write_bytes(encode_request(GeneratedTraces(1, 9).spans))
    store.ingest(tmp_path / "spans.pb", tags=["scratch"])
    with pytest.raises(dig_tag.BadInput, match="which runs"):
        store.prune()

    assert store.prune(older_than="30d", dry_run=True) == ["kept", "old"]
    deleted = cli("prune", "--older-than", "30d", "--keep", "golden", "--json").json
    assert deleted == [{"run": "old", "status": "deleted"}]
    assert len(store.prune(tag="scratch")) == 2
    remaining = store.cypher(
        "MATCH (n) WHERE NOT n:DigTagStore RETURN DISTINCT coalesce(n.run, n.dig_key) AS run"
    )
    assert remaining["run"].tolist() == ["kept"]


def test_archive_round_trip_preserves_runs_and_allows_updates(cli, store, tmp_path):
    def export_runs():
        for run in store.runs()["run"]:
            store.export(run, tmp_path / "out.jsonl")
            yield store.runs(run=run)[["source", "status"]].values.tolist()
            yield (tmp_path / "out.jsonl").read_text()

    traces, file, spans = GeneratedTraces(1, 30), tmp_path / "run.jsonl", tmp_path / "spans.pb"
    spans.write_bytes(encode_request(traces.spans[:20]))
    store.ingest(spans, write_records(file, build_update_chain(2, id="file", at=5)), tags=["moved"])
    store.annotate("file", "q2", verdict="fail")
    store.record("recorded", agents=["a"]).activation("a").open("Unfinished")
    before = list(export_runs())
    assert cli("export", "--all", "-o", tmp_path / "store.zip", "--json").json["runs"] == 3
    for run in store.runs()["run"]:
        store.delete(run)

    assert {row["status"] for row in cli("import", tmp_path / "store.zip", "--json").json} == {
        "added"
    }
    assert list(export_runs()) == before
    assert set(store.import_all(tmp_path / "store.zip")["status"]) == {"unchanged"}
    spans.write_bytes(encode_request(traces.spans[20:]))
    grown = store.ingest(spans, write_records(file, build_update_chain(3, id="file", at=5)))
    assert grown["status"].tolist() == ["updated", "updated"]
    assert {(a, b): n for a, b, n in store.table("delegations").rows} == traces.delegations
    assert store.verify().empty
    with pytest.raises(dig_tag.BadInput, match="cannot read the archive"):
        store.import_all(file)
