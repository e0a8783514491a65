"""The example loaders of the manual."""

import io
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from dig_tag.errors import BadInput
from dig_tag.loaders import Source
from dig_tag.model import nodes, rules
from dig_tag.model.values import decode_value

MANUAL_PAGE = Path(__file__).parents[2] / "docs/formats/writing-a-loader.md"


def read_code_blocks(heading):
    """Return the code blocks of the section `heading`, by language."""
    section = MANUAL_PAGE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"```(\w+)\n(.*?)```", section, re.S))


def load_team_log(text):
    namespace = {}
    exec(read_code_blocks("Requests, jobs and replies")["python"], namespace)
    source = Source("team.jsonl", io.BytesIO(text.encode()))
    assert namespace["LOADER"].detect(source)
    [trace] = namespace["LOADER"].load(source)
    return trace


def test_an_installed_loader_is_detected(cli, env, store, tmp_path):
    blocks = read_code_blocks("An example")
    notes_path = tmp_path / "notes.jsonl"
    notes_path.write_text(blocks["json"])
    cli("ingest", notes_path, status=1)

    site_directory = tmp_path / "site"
    (dist_info := site_directory / "notes_loader-1.dist-info").mkdir(parents=True)
    (site_directory / "notes_loader.py").write_text(blocks["python"])
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: notes-loader\nVersion: 1\n")
    [(group, entries)] = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (dist_info / "entry_points.txt").write_text("\n".join(lines))
    python_path = os.pathsep.join(filter(None, [str(site_directory), env.get("PYTHONPATH")]))

    # Entry points are read once per process.
    output = subprocess.check_output(
        [sys.executable, "-m", "dig_tag", "ingest", notes_path, "--json"],
        env=env | {"PYTHONPATH": python_path},
        timeout=120,
    )
    [row] = json.loads(output)
    assert (row["format"], row["status"]) == ("notes", "added")
    edges = store.query("topology", run=row["run"])
    assert set(zip(edges["sender"], edges["recipient"], strict=True)) == {
        ("ann", "bob"),
        ("bob", "ann"),
    }


def test_the_lifecycle_example_builds_a_request_a_job_and_a_reply():
    trace = load_team_log(read_code_blocks("Requests, jobs and replies")["json"])
    graph = rules.build("run", trace.records)
    calls = graph.list_nodes(nodes.Call)
    assert not any(call.flags for call in calls)
    sends = [link.properties for call in calls for link in call.links if link.type == "SENT"]
    assert [(send["kind"], send["to"]) for send in sends] == [
        ("delegation", ["auditor"]),
        ("reply", ["lead"]),
    ]
    operations = [action.op.lower() for action in graph.list_nodes(nodes.TaskAction)]
    assert operations == ["open", "split", "update", "close", "join"]
    states = {
        decode_value(v.goal): decode_value(v.state) for v in graph.list_nodes(nodes.TaskVersion)
    }
    assert states == {
        "Is the invoice correct?": {"status": "answered", "answer": "Yes, it is correct."},
        "Check the totals.": {"status": "completed", "owner": "auditor", "result": "They add up."},
    }


def test_the_lifecycle_example_locates_a_malformed_line():
    valid_lines = read_code_blocks("Requests, jobs and replies")["json"]
    with pytest.raises(BadInput, match=r"team\.jsonl, line 5"):
        load_team_log(valid_lines + '{"step": "reply"}\n')
