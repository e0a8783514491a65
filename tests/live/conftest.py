import pytest

import dig_tag


@pytest.fixture(params=["store", "file"])
def open_recorder(request, store, tmp_path):
    """A function that opens a recorder of run `r`, in Neo4j or in a file."""
    recorders = []

    def open_run(**options):
        if request.param == "store":
            recorders.append(store.record("r", **options))
        else:
            recorders.append(dig_tag.record(tmp_path / "r.jsonl", "r", **options))
        return recorders[-1]

    yield open_run
    for recorder in recorders:
        recorder.close()


@pytest.fixture
def query_run(store, tmp_path):
    """A function that runs a library query on run `r`, after ingesting its file if it has one."""

    def query_rows(name):
        if (path := tmp_path / "r.jsonl").exists():
            store.ingest(path)
        return store.table(name, run="r").to_dicts()

    return query_rows
