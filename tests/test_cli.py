import csv
import io
import socket

from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run


def test_cypher_takes_typed_parameters_and_is_read_only_by_default(cli):
    assert cli("cypher", "RETURN $a AS a, $b AS b", "a=1", "b:=[1]", "--json").json == [
        {"a": "1", "b": [1]}
    ]
    assert "--write" in cli("cypher", "CREATE (:Note)", status=1).stderr
    assert cli("cypher", "CREATE (n:Note) RETURN count(n) AS n", "--write", "--json").json == [
        {"n": 1}
    ]
    assert "Invalid input" in cli("cypher", "RETRUN 1", status=1).stderr


def test_cypher_parameters_named_like_options_are_only_parameters(cli):
    statement = "RETURN $write AS write, $text AS text"
    result = cli("cypher", statement, "write:=true", "text=a", "--json")
    assert result.json == [{"write": True, "text": "a"}]
    assert "--write" in cli("cypher", "CREATE (:Note)", "write:=true", status=1).stderr


def test_runs_and_search_truncate_only_text_output(cli, store, tmp_path, monkeypatch):
    monkeypatch.setattr("dig_tag.cli.runs._DEFAULT_RUN_LIMIT", 2)
    monkeypatch.setattr("dig_tag.cli.search._DEFAULT_MATCH_LIMIT", 1)
    records = [
        record
        for n in range(3)
        for record in build_simple_run(build_call_record("look"), id=f"run-{n}")
    ]
    store.ingest(write_records(tmp_path / "runs.jsonl", records))
    for command, default_limit in ((["runs"], 2), (["search", "Report"], 1)):
        result = cli(*command)
        assert result.stdout.count("run-") == default_limit
        assert f"newest {default_limit}" in result.stderr
        assert len(cli(*command, "--json").json) == 3
        assert cli(*command, "--limit", 3).stderr == ""


def test_trace_text_is_escaped_in_every_output_format(cli, store, tmp_path):
    run, goal = "x'}) DETACH DELETE n //", "=SUM(A1)\x1b[2J [bold]"
    records = build_simple_run(build_call_record("edit", task="q1", spec={"goal": goal}), id=run)
    store.ingest(write_records(tmp_path / "run.jsonl", records))
    assert "=SUM(A1)\\x1b[2J [bold]" in cli("query", "frontier", f"run={run}").stdout
    [row] = csv.DictReader(io.StringIO(cli("query", "frontier", "run=x", "--csv").stdout))
    assert row["goal"] == "'=SUM(A1)\\x1b[2J [bold]"
    assert cli("query", "frontier", "run=last", "--json").json[0]["goal"] == goal
    assert cli("delete", "x", "--yes", "--json").json["run"] == run
    assert "no runs yet" in cli("export", "last", status=1).stderr


def test_query_without_a_name_lists_the_library(cli):
    entries = {entry["name"]: entry for entry in cli("query", "--json").json}
    assert entries["lineage"]["parameters"] == ["run: Run", "version: TaskVersion"]


def test_failed_export_keeps_the_existing_file(cli, store, tmp_path):
    effect = {"effects": [{"tool": "close", "args": {"identity": "k1"}}]}
    store.ingest(
        write_records(
            tmp_path / "run.jsonl", build_simple_run(build_call_record("finish") | effect)
        )
    )
    (output_path := tmp_path / "out" / "run.json").parent.mkdir()
    output_path.write_text("old")
    assert (
        "export it as native"
        in cli("export", "last", "--as", "dig-tag.v3", "-o", output_path, status=1).stderr
    )
    assert [(path, path.read_text()) for path in output_path.parent.iterdir()] == [
        (output_path, "old")
    ]


def test_authentication_and_connection_errors_name_the_variable(cli, env, monkeypatch):
    monkeypatch.setitem(env, "NEO4J_PASSWORD", "not the password")
    assert "NEO4J_PASSWORD" in cli("runs", status=1).stderr
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setitem(
            env, "NEO4J_URI", f"bolt://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        )
        error = cli("runs", status=1).stderr
        assert "cannot reach" in error and "environment variable NEO4J_URI" in error


def test_database_in_the_environment_needs_init_before_anything_is_written(cli, store):
    [properties] = store.cypher("MATCH (s:DigTagStore) RETURN properties(s) AS p")["p"]
    properties["redaction_key"] = store.db.get_redaction_key()
    store.cypher("MATCH (s:DigTagStore) DELETE s CREATE (:Customer)", write=True)
    try:
        error = cli("demo", status=1).stderr
        assert "dig-tag db init" in error and "environment variable NEO4J_URI" in error
        assert store.cypher("MATCH (n) RETURN labels(n) AS l")["l"].tolist() == [["Customer"]]
        for _ in range(2):
            assert cli("db", "init", "--json").json["database"] is None
        cli("demo")
    finally:
        store.cypher(
            "MERGE (s:DigTagStore {dig_key: 'store'}) SET s = $p", write=True, p=properties
        )


def test_export_to_a_terminal_escapes_control_characters(store, tmp_path, monkeypatch, capsys):
    records = build_simple_run(build_call_record("edit", task="q1", spec={"goal": "a\x1b[2J"}))
    store.ingest(write_records(tmp_path / "run.jsonl", records))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    store.export("last", "-", "csv", table="versions")
    output = capsys.readouterr().out
    assert "a\\x1b[2J" in output and "\x1b" not in output
