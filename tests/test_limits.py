"""Input over a documented limit is rejected with a message, within memory and time limits."""

import gzip
import json
import subprocess
import sys
lazy import resource

import pytest

import dig_tag
from dig_tag.model import values
from tests.oracle import write_records
from tests.runs import build_call_record, build_simple_run

MEMORY_LIMIT_BYTES = 600 * 2**20
TIMEOUT_SECONDS = 120


def build_nested_list(depth):
    return [build_nested_list(depth - 1)] if depth else []


def write_gzip_bomb(path):
    path.write_bytes(gzip.compress(b" " * 2**24) * 1000)


def write_huge_file(path):
    with path.open("wb") as file:
        file.truncate(2**30 + 1)


def write_many_lines(path):
    path.write_bytes(gzip.compress(b"{}\n" * 2**22) * 10)


def write_huge_list(path):
    path.write_bytes(gzip.compress(b"[") + gzip.compress(b"{}," * 2**22) * 10)


OVERSIZED_INPUTS = [
    (write_gzip_bomb, "larger than the limit of 1 GiB"),
    (write_huge_file, "larger than the limit of 1 GiB"),
    (write_many_lines, "not a trace"),
    (write_huge_list, "too large for this machine's free memory"),
    (lambda path: path.write_text("[" * 5_000_000), "nested more than 200"),
    (lambda path: path.write_text("1" * 5_000_000), "digits"),
    (
        lambda path: write_records(
            path, build_simple_run(build_call_record("x", v=build_nested_list(250)))
        ),
        "line 7: a value is",
    ),
    (lambda path: write_records(path, build_simple_run(id="r" * 1001)), "length <= 1000"),
]


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA limits memory only on Linux")
def test_each_oversized_file_is_rejected(store, env, tmp_path):
    paths = [tmp_path / f"trace{index}.json" for index in range(len(OVERSIZED_INPUTS))]
    for path, (write_input, _) in zip(paths, OVERSIZED_INPUTS, strict=True):
        write_input(path)
    process = subprocess.run(
        [sys.executable, "-m", "dig_tag", "ingest", "--json", *paths],
        preexec_fn=limit_memory,
        env=env,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 1 and "Traceback" not in process.stderr
    rows = json.loads(process.stdout)
    for row, path, (_, cause) in zip(rows, paths, OVERSIZED_INPUTS, strict=True):
        assert row["status"] == "failed"
        assert path.name in row["error"] and cause in row["error"]
        assert row["error"] in process.stderr
    assert store.runs().empty


def test_a_recorder_rejects_an_oversized_value_and_continues(store):
    with store.record("r") as run, run.activation("a") as agent:
        with pytest.raises(dig_tag.Rejected, match="over the limit of 128,000,000"):
            agent.call("read", {}, "x" * values.MAX_VALUE_LENGTH)
        agent.call("read", {}, "short")
    assert store.query("calls", run="r")["error"].notna().tolist() == [True, False]


def test_a_run_of_large_values_is_read_and_deleted_in_parts(store, tmp_path):
    texts = [letter * 12_000_000 for letter in "abcd"]
    calls = (
        build_call_record("read") | {"returned": [{"payload": {"text": text}}]} for text in texts
    )
    store.ingest(write_records(tmp_path / "run.jsonl", build_simple_run(*calls)), run="r")
    assert [p["text"] for p in store.query("events", run="r")["payload"][2:]] == texts
    assert store.verify_table().rows == []
    store.delete("r")
    assert store.cypher("MATCH (n) WHERE NOT n:DigTagStore RETURN n").empty
