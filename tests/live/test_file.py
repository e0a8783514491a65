import subprocess
import sys

import pytest

import dig_tag
from dig_tag import BadInput, Conflict


def add_task(path, goal, **options):
    with dig_tag.record(path, **options) as run, run.activation("ana") as ana:
        return ana.open(goal).id


def test_file_recorder_needs_no_database_and_survives_a_crash(tmp_path):
    script = """if True:
        import os, sys, dig_tag
        dig_tag.record(sys.argv[1]).activation("ana").open("kept")
        os._exit("neo4j" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "r.jsonl"], check=True)
    with dig_tag.record(tmp_path / "r.jsonl") as run:
        assert [version.goal for version in run.frontier()] == ["kept"]


@pytest.mark.parametrize(
    "modify_bytes",
    [
        lambda data: data + b'{"record":"call","activ',
        lambda data: data.rstrip(),
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
    ],
    ids=["truncated", "no last newline", "BOM and CRLF"],
)
def test_truncated_or_reformatted_file_is_continued(store, tmp_path, modify_bytes):
    add_task(path := tmp_path / "r.jsonl", "first")
    path.write_bytes(modify_bytes(path.read_bytes()))
    assert add_task(path, "second") == "q2"
    [result] = store.iter_ingest(path)
    assert (result.status, result.warnings) == ("added", [])
    assert [row["goal"] for row in store.table("tasks", run="last").to_dicts()] == [
        "first",
        "second",
    ]


def test_an_export_is_continued(store, tmp_path):
    with store.record("r") as run:
        run.inject_task("first")
    store.export("r", tmp_path / "r.jsonl")
    assert add_task(tmp_path / "r.jsonl", "second") == "q2"
    assert list(store.ingest(tmp_path / "r.jsonl")["status"]) == ["updated"]


@pytest.mark.parametrize("text", ["my notes", '{"other": "json"}', '{"record":"agent","name":"a"}'])
def test_non_native_file_is_rejected_and_unchanged(tmp_path, text):
    (path := tmp_path / "notes.jsonl").write_text(text)
    with pytest.raises(BadInput, match=r"notes\.jsonl"):
        dig_tag.record(path)
    assert path.read_text() == text


def test_file_rejects_a_second_recorder_or_run(tmp_path):
    path = tmp_path / "r.jsonl"
    with dig_tag.record(path, "r"), pytest.raises(Conflict, match="another recorder"):
        dig_tag.record(path)
    with pytest.raises(Conflict, match="holds run 'r'"):
        dig_tag.record(path, "other")
    assert add_task(path, "goal", run="r") == "q1"
