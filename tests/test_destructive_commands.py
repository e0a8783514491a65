import os
import pty
import subprocess
import sys

import pytest

from dig_tag import BadInput, NotFound
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run


@pytest.fixture(autouse=True)
def ingest_old_runs(store, tmp_path):
    for run, tags in {"nightly-1": "golden", "nightly-10": []}.items():
        records = build_simple_run(build_call_record("look") | {"at": 1e9}, id=run)
        store.ingest(write_records(tmp_path / "run.jsonl", records), tags=tags)


def list_runs(store):
    return sorted(store.runs()["run"])


def test_retried_delete_does_not_match_a_prefix(cli, store):
    cli("delete", "nightly-1")
    for name in ("nightly-1", "last"):
        assert "--yes" in cli("delete", name, status=1).stderr
        with pytest.raises(NotFound, match="exact id"):
            store.delete(name)
    assert list_runs(store) == ["nightly-10"]
    assert store.delete("nightly-1", yes=True) == "nightly-10"


@pytest.mark.parametrize(("answer", "expected_runs"), [(b"\n", ["nightly-10"]), (b"y\n", [])])
def test_delete_asks_on_a_terminal(store, env, answer, expected_runs):
    store.delete("nightly-1")
    controller, terminal = pty.openpty()
    os.write(controller, answer)
    command = [sys.executable, "-m", "dig_tag", "delete", "last"]
    subprocess.run(command, env=env, stdin=terminal, stderr=terminal, capture_output=False)
    os.close(terminal)
    assert b"'nightly-10'. Delete it?" in os.read(controller, 1000)
    os.close(controller)
    assert list_runs(store) == expected_runs


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"older_than": "6M"}, "6min for minutes, or 180d"),
        ({"older_than": "6m"}, "ambiguous"),
        ({"older_than": "6mo"}, "not one of"),
        ({"older_than": "", "tag": "golden"}, "--older-than is empty"),
        ({"older_than": "1d", "tag": ""}, "--tag is empty"),
        ({"older_than": "1d", "keep": ["golden", "Golden"]}, "did you mean 'golden'"),
    ],
)
def test_prune_rejects_an_ambiguous_or_invalid_filter(store, filters, message):
    with pytest.raises((BadInput, NotFound), match=message):
        store.prune(**filters)
    assert list_runs(store) == ["nightly-1", "nightly-10"]


def test_durations_have_the_same_units_everywhere(store):
    with pytest.raises(BadInput, match="ambiguous"):
        store.runs(since="6M")
    assert store.prune(older_than="6 Min", keep="golden") == ["nightly-10"]
