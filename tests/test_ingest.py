import codecs
import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dig_tag
from benchmarks import workloads
from dig_tag.store import bulk, deletion, locks
from tests.killing import kill_at_statement
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run, build_update_chain


@pytest.fixture
def load_records(store, tmp_path):
    def load_records(records, run="r", **options):
        path = write_records(tmp_path / "run.jsonl", records)
        return store.ingest(path, run=run, **options)["status"][0]

    return load_records


def count_nodes(store):
    return store.cypher("MATCH (n) WHERE NOT n:DigTagStore RETURN count(n) AS n")["n"][0]


def dump_graph(store):
    """Every node and relationship, by Neo4j's own ids."""
    text = """MATCH (n) WHERE NOT n:DigTagStore OPTIONAL MATCH (n)-[l]->()
        RETURN elementId(n), n, elementId(l) ORDER BY n, l"""
    return store.cypher(text).values.tolist()


def test_ingesting_an_equal_longer_shorter_or_different_source(store, load_records):
    assert load_records(build_update_chain(3)) == "added"
    before = dump_graph(store)
    assert load_records(build_update_chain(3)) == load_records(build_update_chain(1)) == "unchanged"
    with pytest.raises(dig_tag.BadInput, match="already holds a different source"):
        load_records(build_simple_run(build_call_record("update", task="q1", state="other")))
    assert dump_graph(store) == before
    assert load_records(build_update_chain(5)) == "updated"
    assert store.query("frontier", run="r")["version"].tolist() == ["q6"]


def test_a_large_update_is_whole_and_keeps_what_a_user_added(store, load_records, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_WEIGHT", 40)
    records = workloads.generate_team_run("r", 400).records
    load_records(records[:200])
    store.cypher("MATCH (a:Agent {id: 'lead'}) SET a.mine = 1", write=True)
    assert load_records(records) == "updated"
    assert store.verify_table().rows == []
    assert store.cypher("MATCH (a:Agent {mine: 1}) RETURN a.id AS id")["id"].tolist() == ["lead"]
    assert len(store.table("calls", run="r").rows) == sum(r["record"] == "call" for r in records)


def test_an_export_is_the_same_source(store, load_records, tmp_path):
    load_records(build_update_chain(3))
    store.export("r", tmp_path / "out.jsonl.gz")
    assert store.ingest(tmp_path / "out.jsonl.gz")["status"].tolist() == ["unchanged"]
    assert load_records(build_update_chain(4)) == "updated"


def test_what_a_user_added_survives_an_update_and_an_export(store, load_records, tmp_path):
    load_records(build_update_chain(1))
    store.annotate("r", "q2", verdict="fail", source="ci", payload={"job": 7})
    store.annotate("r", outcome="failure", score=0.25)
    store.tag("r", "nightly")
    store.cypher(
        "MATCH (v:TaskVersion {id: 'q2'}) SET v.mine = 1 CREATE (v)-[:SEE]->(:Wiki)", write=True
    )
    assert load_records(build_update_chain(2)) == "updated"
    assert store.cypher("MATCH (v)-[:SEE]->() RETURN v.mine AS mine")["mine"].tolist() == [1]
    store.export("r", tmp_path / "out.jsonl")
    store.ingest(tmp_path / "out.jsonl", run="copy")
    for run in ("r", "copy"):
        [row] = store.table("evidence", run=run, version="q2").to_dicts()
        assert (row["source"], row["payload"], row["verdict"]) == ("ci", {"job": 7}, "fail")
        [row] = store.table("runs", run=run).to_dicts()
        assert (row["outcome"], row["score"], row["tags"]) == ("failure", 0.25, ["nightly"])


def test_copies_of_a_run_load_in_order_among_many_others(store, tmp_path):
    for number in range(12):
        id, length = ("again", 150 + number) if number % 4 == 0 else (f"r{number}", 200)
        write_records(tmp_path / f"{number:02}.jsonl", build_update_chain(length, id=id))
    results = store.ingest(tmp_path)
    assert results["source"].tolist() == sorted(map(str, tmp_path.iterdir()))
    assert results["status"].tolist() == ["added"] * 4 + ["updated", *["added"] * 3] * 2
    assert store.runs(run="again")["calls"].tolist() == [159]
    assert store.verify_table().rows == []


def test_a_bad_file_does_not_stop_a_directory(cli, tmp_path):
    write_records(tmp_path / "a.jsonl", build_update_chain(1, id="good"))
    write_records(
        tmp_path / "b.jsonl",
        build_simple_run(build_call_record("update", task="q9", state=1), id="rule"),
    )
    (tmp_path / "c.jsonl").write_text(json.dumps(build_simple_run()[0]) + "\n\n{oops}\n{}\n")
    (tmp_path / "d.jsonl").write_text("\n")
    (tmp_path / "e.txt").write_text("notes")
    (tmp_path / "f.json").write_text('{"name": "a package"}')
    rows = cli("ingest", tmp_path, "--json", status=1).json
    assert [row["status"] for row in rows] == ["added", "failed", "failed"] + ["skipped"] * 3
    assert "b.jsonl, line 7: there is no TaskVersion 'q9'" in rows[1]["error"]
    assert "c.jsonl, line 3: invalid JSON" in rows[2]["error"]
    assert [row["run"] for row in cli("runs", "--json").json] == ["good"]
    assert "not a trace" in cli("ingest", tmp_path / "f.json", status=1).stderr


def test_a_truncated_last_line_from_gzipped_standard_input(cli, store):
    text = "".join(
        json.dumps(r, ensure_ascii=False) + "\n"
        for r in build_simple_run(build_call_record("look", q="é"))
    )
    process = cli("ingest", "-", "--run", "r", input=gzip.compress(text.encode()[:-5]))
    assert "stdin, line 7: cut off" in process.stderr
    assert store.runs()["calls"].tolist() == [1]


@pytest.mark.parametrize(
    "encode_lines",
    [
        lambda lines: codecs.BOM_UTF8 + "\r\n\r\n".join(lines).encode(),
        lambda lines: "\r\n".join(lines).encode("utf-16"),
        lambda lines: "\n".join(json.dumps(json.loads(x), indent=2) for x in lines).encode(),
    ],
    ids=["bom-crlf-blank-lines", "utf-16", "pretty"],
)
def test_encoding_and_whitespace_do_not_change_a_run(store, tmp_path, encode_lines):
    path = write_records(tmp_path / "run.jsonl", build_update_chain(2, title="Café"))
    store.ingest(path)
    path.write_bytes(encode_lines(path.read_text().splitlines()))
    assert store.ingest(path)["status"].tolist() == ["unchanged"]


def test_one_id_is_refused_for_several_runs(store, tmp_path):
    path = write_records(
        tmp_path / "two.jsonl", build_simple_run(id="a") + build_simple_run(id="b")
    )
    with pytest.raises(dig_tag.BadInput, match="holds 2"):
        store.ingest(path, run="r")
    assert count_nodes(store) == 0
    assert store.ingest(path)["run"].tolist() == ["a", "b"]


def test_secrets_never_reach_the_store(cli, store, tmp_path):
    keys = ["sk-ant-api03-" + letter * 30 for letter in "ab"]
    records = build_simple_run(
        build_call_record("update", task="q1", state={"env": keys}), title=f"use {keys[0]}"
    )
    process = cli("ingest", write_records(tmp_path / "run.jsonl", records))
    assert "Redacted 2 secrets" in process.stderr
    assert "sk-ant" not in repr(dump_graph(store))
    assert len(set(store.query("frontier", run="last")["state"][0]["env"])) == 2


def test_a_users_own_data_is_untouched(store, load_records):
    create_user_data = "CREATE (:Run {id: 'r', run: 'r'})-[:HAS_TASK]->(:Task {id: 'k1', run: 'r'})"
    for _ in range(2):
        store.cypher(create_user_data, write=True)
    before = dump_graph(store)
    load_records(build_update_chain(2))
    assert store.runs()["run"].tolist() == ["r"]
    assert store.query("tasks", run="r")["task"].tolist() == ["k1"]
    store.delete("r")
    assert dump_graph(store) == before


def ingest_file(store, path):
    list(store.iter_ingest(path))


def test_a_kill_shows_no_partial_run_and_the_next_ingest_cleans_up(
    store, address, load_records, tmp_path
):
    path = write_records(tmp_path / "big.jsonl", build_update_chain(150, id="big"))
    kill_at_statement(address, "write/grow", 8, ingest_file, path)
    assert store.runs().empty and count_nodes(store) >= 100
    with pytest.raises(dig_tag.NotFound):
        store.query("calls", run="big")
    load_records(build_simple_run())
    store.delete("r")
    assert count_nodes(store) == 0


def test_clean_up_skips_a_run_that_is_being_written(store, load_records):
    load_records(build_simple_run())
    with locks.hold_lease(store.db, "r"):
        store.db.write_rows("write/hide", run="r", loader=None)
        before = count_nodes(store)
        deletion.purge_abandoned_runs(store.db)
        assert count_nodes(store) == before
    deletion.purge_abandoned_runs(store.db)
    assert count_nodes(store) == 0


@pytest.mark.parametrize("length", [5, 700])
def test_two_ingests_of_one_source(store, tmp_path, length):
    path = write_records(tmp_path / "run.jsonl", build_update_chain(length, id="r"))
    with ThreadPoolExecutor(2) as pool:
        statuses = pool.map(lambda _: store.ingest(path)["status"][0], range(2))
        assert sorted(statuses) == ["added", "unchanged"]
    assert store.cypher("MATCH (c:Call) RETURN count(c) AS n")["n"][0] == length + 1


def test_a_newer_store_is_refused(store, address):
    store.cypher("MATCH (s:DigTagStore) SET s.schema_version = s.schema_version + 1", write=True)
    try:
        with pytest.raises(dig_tag.Conflict, match="upgrade dig-tag"):
            dig_tag.connect(address.uri, address.username, address.password)
    finally:
        store.cypher(
            "MATCH (s:DigTagStore) SET s.schema_version = s.schema_version - 1", write=True
        )


@pytest.mark.parametrize(
    "format_name",
    ["adk", "autogen", "claude-code", "codex", "jaeger", "langfuse", "mlflow", "otlp"],
)
def test_real_traces_saved_on_windows_are_the_same_runs(store, shared, tmp_path, format_name):
    shutil.copytree(
        shared / "traces" / format_name, copy := tmp_path / "copy", copy_function=copy_as_utf16
    )
    saved, original = store.ingest(copy), store.ingest(shared / "traces" / format_name)
    assert saved["run"].tolist() == original["run"].tolist()
    assert set(original["status"]) - {"skipped"} == {"unchanged"}


def copy_as_utf16(source, target):
    """Copy a file, converting JSON to UTF-16 with CRLF line endings."""
    data = Path(source).read_bytes()
    if source.endswith((".json", ".jsonl")):
        data = data.decode().replace("\n", "\r\n").encode("utf-16")
    Path(target).write_bytes(data)
