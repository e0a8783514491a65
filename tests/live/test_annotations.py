import json

import dig_tag


def read_annotations(store, run):
    [summary] = store.table("runs", run=run).to_dicts()
    evidence = store.table("evidence", run=run, version="q1").to_dicts()
    return summary["outcome"], [(row["source"], row["verdict"], row["payload"]) for row in evidence]


def test_annotations_survive_re_ingestion_and_export(store, cli, tmp_path):
    with dig_tag.record(path := tmp_path / "r.jsonl", "r") as run:
        task = run.inject_task("goal")
    store.ingest(path)
    cli("annotate", "r", "q1", "--verdict", "fail", "--source", "ci", "--payload", '{"job": 7}')
    store.annotate("r", outcome="failure")
    expected = "failure", [("ci", "fail", {"job": 7})]

    with dig_tag.record(path) as run, run.activation("ana") as ana:
        ana.update(task, "done")
        run.outcome("success")
    assert list(store.ingest(path)["status"]) == ["updated"]
    assert read_annotations(store, "r") == expected

    store.export("r", tmp_path / "out.jsonl")
    store.ingest(tmp_path / "out.jsonl", run="copy")
    assert read_annotations(store, "copy") == expected
    store.export("r", tmp_path / "out.json", "dig-tag.v3")
    [evidence] = json.loads((tmp_path / "out.json").read_text())["tag"]["evidence"].values()
    assert (evidence["source"], evidence["payload"]) == ("ci", {"job": 7})


def test_live_writer_neither_overwrites_nor_reuses_an_annotation(store):
    with store.record("r") as run, run.activation("ana") as ana:
        task = ana.open("goal")
        store.annotate("r", task.id, payload="same", source="ci")
        store.annotate("r", outcome="failure")
        with store.record("r") as other, other.activation("bo") as bo:
            assert bo.attach(task, "same", source="ci").id == "phi1"
        run.outcome("success")
        ana.close(task)
    assert read_annotations(store, "r") == ("failure", [("ci", None, "same")] * 2)
