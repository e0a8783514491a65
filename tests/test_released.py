"""What a released dig-tag stored must open whole. Never rewrite the files in tests/released/."""

import json
from pathlib import Path

import pytest

import dig_tag
from dig_tag.server import ManagedServer

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def assert_whole(store, release, tmp_path):
    files = sorted(release.glob("*.jsonl"))
    assert sorted(store.runs()["run"]) == [file.stem for file in files] != []
    for file in files:
        store.export(file.stem, tmp_path / "out.jsonl")
        now, then = (p.read_text().splitlines() for p in (tmp_path / "out.jsonl", file))
        assert list(map(json.loads, now)) == list(map(json.loads, then))
    assert store.verify().empty
    assert store.query("evidence", run="demo", version="q9")["payload"].tolist() == [{"job": 2**70}]


def test_its_native_files(store, release, tmp_path):
    store.ingest(*release.glob("*.jsonl"))
    assert_whole(store, release, tmp_path)


def test_its_archive(store, release, tmp_path):
    store.import_all(release / "archive.zip")
    assert_whole(store, release, tmp_path)
    assert store.library().items("agent")


def test_its_store_restored_into_a_new_home(release, tmp_path):
    server = ManagedServer(tmp_path / "home")
    try:
        server.restore(release / "store.dump")
        with dig_tag.connect(home=tmp_path / "home") as store:
            assert_whole(store, release, tmp_path)
            assert store.library().items("agent")
            with store.record("recorded") as run, run.activation("editor") as editor:
                assert editor.update(editor.inputs[0].versions[0], "done").task == "k1"
    finally:
        server.stop()
