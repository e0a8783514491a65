from dig_tag.ingest import watching
from tests.oracle import write_records
from tests.runs import build_update_chain


def test_new_and_growing_files_are_followed(store, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "BACKOFF_FACTOR", 0)
    write_records(tmp_path / "a.jsonl", build_update_chain(1, id="a"))
    changes = ((result.run, result.status) for result in store.watch(tmp_path))
    assert next(changes) == ("a", "added")
    write_records(tmp_path / "b.jsonl", build_update_chain(1, id="b"))
    assert next(changes) == ("b", "added")
    write_records(tmp_path / "a.jsonl", build_update_chain(3, id="a"))
    assert next(changes) == ("a", "updated")
    assert store.runs(run="a")["calls"].tolist() == [4]
