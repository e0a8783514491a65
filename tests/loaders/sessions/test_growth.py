"""Loading of incomplete, re-encoded and corrupted transcripts."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dig_tag.errors import BadInput, Rejected
from dig_tag.loaders import NoRun
from dig_tag.model import nodes
from tests.loaders.sessions.loaded_session import load_session, load_session_bytes
from tests.loaders.sessions.transcript_builders import (
    build_claude_team,
    build_codex_team,
    write_jsonl,
)

STABLE_NODE_TYPES = (
    nodes.Agent,
    nodes.Activation,
    nodes.Call,
    nodes.Event,
    nodes.Task,
    nodes.Evidence,
)


def write_team_session(format, directory):
    if format == "claude-code":
        return build_claude_team().write_files(directory)
    main, child = build_codex_team()
    child.write_files(directory)
    return main.write_files(directory)


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def get_stable_ids(run):
    return {key for key, node in run.graph.nodes.items() if isinstance(node, STABLE_NODE_TYPES)}


def check_prefixes(session, output_directory, step=1):
    """Truncate `session` at every `step` lines, and its companions at the same timestamp."""
    full_run, lines = load_session(session), read_jsonl(session)
    directory = session.parent
    companions = {
        output_directory / path.relative_to(directory): read_jsonl(path)
        for path in map(type(session), full_run.trace.companions)
    }
    loaded_count, latest_timestamp = 0, ""
    for line_count, line in enumerate(lines, 1):
        latest_timestamp = max(latest_timestamp, line.get("timestamp", ""))
        if line_count % step:
            continue
        for path, companion_lines in companions.items():
            write_jsonl(
                path,
                [item for item in companion_lines if item.get("timestamp", "") <= latest_timestamp],
            )
        with suppress(NoRun):
            prefix_run = load_session(
                write_jsonl(output_directory / session.name, lines[:line_count])
            )
            assert prefix_run.header.id == full_run.header.id
            assert prefix_run.trace.marks <= full_run.trace.marks
            assert not get_stable_ids(prefix_run) - get_stable_ids(full_run), (
                f"truncated at line {line_count}"
            )
            loaded_count += 1
    assert loaded_count


@pytest.mark.parametrize("format", ["claude-code", "codex"])
def test_every_prefix_has_stable_ids(tmp_path, format):
    check_prefixes(write_team_session(format, tmp_path / "whole"), tmp_path / "part")


@pytest.mark.parametrize("format", ["claude-code", "codex"])
def test_prefix_loads_with_newer_companion_files(tmp_path, format):
    session = write_team_session(format, tmp_path)
    lines, counts = read_jsonl(session), []
    for line_count in range(6, len(lines) + 1):
        counts.append(len(load_session(write_jsonl(session, lines[:line_count])).tool_calls))
    assert counts == sorted(counts) and counts[0] < counts[-1]


@pytest.mark.parametrize("format", ["claude-code", "codex"])
def test_byte_order_mark_and_line_endings_are_ignored(tmp_path, format):
    data = write_team_session(format, tmp_path).read_bytes()
    original, resaved = (
        load_session_bytes(data),
        load_session_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")),
    )
    assert resaved.trace.marks == original.trace.marks
    assert resaved.graph.nodes.keys() == original.graph.nodes.keys()


def iter_json_locations(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from iter_json_locations(inner)


INVALID_VALUES = [None, "", "x", -1, 1.5, True, [], [[]], [{}], {}, {"type": []}, "\ud800"]
SAMPLES = [build_claude_team().lines, build_codex_team()[0].lines, build_codex_team()[1].lines]


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=False))
def test_corrupted_transcript_loads_or_raises_bad_input(sample, random):
    lines = copy.deepcopy(sample)
    for container, key in random.sample(list(iter_json_locations(lines[2:])), 6):
        container[key] = copy.deepcopy(random.choice(INVALID_VALUES))
    del lines[random.randrange(2, len(lines))]
    try:
        load_session_bytes("\n".join(map(json.dumps, lines)).encode())
    except Rejected as error:
        assert "not valid Unicode" in str(error)
    except BadInput as error:
        assert isinstance(error, NoRun) or ", line " in str(error)
