"""Write a store and exported files to tests/released/, for compatibility tests.

Run `python -m scripts.freeze_release` once, when a new graph schema is released.
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import dig_tag
from benchmarks.traces import GeneratedTraces, encode_request
from dig_tag.store import schema

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "tests" / "released" / f"schema-{schema.VERSION}"


@contextmanager
def open_new_store(home):
    with dig_tag.connect(home=home) as store:
        try:
            yield store
        finally:
            store.server.stop()


def create_run_archive(temporary_directory):
    """Export ingested runs without their source paths, which a dump would keep after deletion."""
    (temporary_directory / "spans.pb").write_bytes(encode_request(GeneratedTraces(1, 14).spans))
    with open_new_store(temporary_directory / "first") as store:
        store.demo()
        store.ingest(temporary_directory / "spans.pb", run="spans")
        store.cypher("MATCH (r:Run) SET r.source = r.format", write=True)
        store.export_all(temporary_directory / "runs.zip")
    return temporary_directory / "runs.zip"


def add_user_data(store):
    store.annotate("demo", "q9", verdict="pass", payload={"job": 2**70}, outcome="shipped")
    store.tag("demo", "golden")
    with store.record("recorded", agents=["writer", "editor"]) as run:
        writer = run.activation("writer")  # Never ended, so that the store has an open activation.
        writer.send(writer.open("Draft", {"": None}), to="editor")
    store.library().init()


def main():
    OUTPUT_DIRECTORY.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        archive = create_run_archive(Path(temporary_directory))
        with open_new_store(Path(temporary_directory, "second")) as store:
            store.import_all(archive)
            add_user_data(store)
            for run in store.runs()["run"]:
                store.export(run, OUTPUT_DIRECTORY / f"{run}.jsonl")
            store.export_all(OUTPUT_DIRECTORY / "archive.zip")
        store.server.backup(OUTPUT_DIRECTORY / "store.dump")


if __name__ == "__main__":
    main()
