import json

import pytest

from dig_tag import demo
from tests import chromium as headless
from tests.runs import build_call_record, build_simple_run

# Text that HTML, XML, Cypher, a spreadsheet or JavaScript could interpret as syntax.
SPECIAL_TEXT = "=1+1 </script><b id='bold'>&amp; \"quoted\" \\u0022 $run é\r\n\x00\x1b"
SPECIAL_RUN_ID = 'odd "run" \\u0022 <i> $run'


@pytest.fixture(scope="module")
def chromium():
    """A browser. Module-scoped, because Playwright occupies the thread's event loop."""
    if not headless.find_executable():
        pytest.skip("no Chromium on PATH")
    with headless.launch_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def load_run(shared_store, tmp_path_factory):
    """A function that stores records as a run, replacing any run with that id."""

    def store_records(run_id, records):
        path = tmp_path_factory.mktemp("runs") / "run.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        if run_id in list(shared_store.runs()["run"]):
            shared_store.delete(run_id)
        shared_store.ingest(path, run=run_id)
        return run_id

    return store_records


@pytest.fixture(scope="module")
def sample_store(shared_store, load_run):
    """The store with the runs `demo`, `empty` and `SPECIAL_RUN_ID`, which has no timestamps.

    The fixtures `store` and `cli` empty the database, so do not use them in the same module.
    """
    state = {"text": SPECIAL_TEXT, "big": 2**70 + 1, "half": "\ud800"}
    special_records = build_simple_run(
        build_call_record("update", task="q1", state=state),
        build_call_record("edit", task="q2", spec={"goal": SPECIAL_TEXT}),
        build_call_record("<b id='bold'>", note=SPECIAL_TEXT)
        | {"inferred": True, "writes": ["=a b/<é>.txt"]},
        build_call_record("send", event="e1", to=["editor"]),
        title=SPECIAL_TEXT,
    )
    load_run(SPECIAL_RUN_ID, special_records)
    load_run("empty", build_simple_run()[:1])
    load_run("demo", map(json.loads, demo.DEMO_PATH.read_text().splitlines()))
    return shared_store
