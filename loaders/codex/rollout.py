"""Reads a rollout's metadata, and locates the rollouts of its parent and its sub-agents."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dig_tag.loaders.sessions.json_values import as_count, as_object, as_text
from dig_tag.loaders.sessions.lines import TranscriptLine
from dig_tag.loaders.sessions.transcript_files import (
    filter_transcripts,
    find_transcripts_by_key,
    is_safe_file_name,
    read_first_lines,
)
from dig_tag.model.records import Object
from dig_tag.model.times import NANOSECONDS_PER_SECOND

_UUID_V7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_DATE_DIRECTORY = re.compile(r"/\d{4}/\d\d/\d\d$")
_FORK_NOTICE = "You are the newly spawned agent"


class RolloutMetadata(NamedTuple):
    id: str
    cwd: str
    parent: str  # The id of the thread that spawned it.
    forked_from: str
    name: str
    agent_path: str
    first_ordinal: int

    @classmethod
    def from_first_line(cls, first_line: Object) -> RolloutMetadata:
        legacy_header = {} if "type" in first_line else first_line
        metadata = (
            as_object(first_line.get("payload"))
            if first_line.get("type") == "session_meta"
            else legacy_header
        )
        kind = as_object(metadata.get("source")).get("subagent")
        metadata = as_object(as_object(kind).get("thread_spawn")) | {
            k: v for k, v in metadata.items() if v
        }
        path = as_text(metadata.get("agent_path"))
        names = (metadata.get("agent_nickname"), metadata.get("agent_role"), kind)
        return cls(
            as_text(metadata.get("id")),
            as_text(metadata.get("cwd")),
            as_text(metadata.get("parent_thread_id")),
            as_text(metadata.get("forked_from_id")),
            as_text(path.removeprefix("/root").rpartition("/")[2], *names),
            path,
            as_count(metadata.get("subagent_history_start_ordinal")),
        )


def get_line_payload(line: TranscriptLine) -> Object:
    """Return the `payload` of `line`, or the whole line in older rollouts, which have none."""
    return as_object(line.data["payload"]) if "payload" in line.data else line.data


def count_copied_lines(metadata: RolloutMetadata, lines: list[TranscriptLine]) -> int:
    """Return the number of leading lines that a fork copied from its parent."""
    copied_header = any(
        line.data.get("type") == "session_meta" and get_line_payload(line).get("id") != metadata.id
        for line in lines[1:3]
    )
    if metadata.first_ordinal:
        is_own_line = [
            as_count(line.data.get("ordinal", i)) >= metadata.first_ordinal
            for i, line in enumerate(lines)
        ]
        return is_own_line.index(True) if any(is_own_line) else len(lines)
    if not copied_header and not metadata.forked_from:
        return 0
    turns = {
        index: turn
        for index, line in enumerate(lines)
        if _UUID_V7.match(turn := as_text(get_line_payload(line).get("turn_id")))
    }
    if turns and _UUID_V7.match(metadata.id):  # These ids start with their creation time.
        return next((i for i, turn in turns.items() if turn[:13] >= metadata.id[:13]), len(lines))
    # The copied lines are written without a pause when the file is created.
    pauses = (
        index
        for index, (before, at) in enumerate(pairwise(line.parse_timestamp() for line in lines), 1)
        if before and at and at - before > NANOSECONDS_PER_SECOND
    )
    copy_end = next(pauses, len(lines))
    outputs = [as_text(get_line_payload(line).get("output")) for line in lines[:copy_end]]
    notice_indexes = (
        index for index, text in enumerate(outputs, 1) if text.startswith(_FORK_NOTICE)
    )
    return max(notice_indexes, default=copy_end)


def find_rollout(sibling_path: Path, id: str) -> Path | None:
    """Return the rollout of thread `id`, from the directory of `sibling_path` or another date."""
    paths = find_transcripts_by_key(sibling_path.parent, "*", _read_thread_id, id)
    directory = sibling_path.absolute().parent
    if not paths and is_safe_file_name(id) and _DATE_DIRECTORY.search(directory.as_posix()):
        paths = filter_transcripts(directory.parents[2].glob(f"*/*/*/rollout-*{id}.jsonl*"))
    return paths[0] if paths else None


def find_child_rollout(sibling_path: Path, parent: str, alias: str) -> Path | None:
    """Return the rollout of the sub-agent whose thread id or agent path is `alias`."""
    if alias.startswith("/"):
        paths = find_transcripts_by_key(sibling_path.parent, "*", _read_lineage_key, parent + alias)
        return paths[0] if paths else None
    path = find_rollout(sibling_path, alias)
    return path if path and _read_metadata(path).parent in ("", parent) else None


def _read_metadata(path: Path) -> RolloutMetadata:
    return RolloutMetadata.from_first_line(next(read_first_lines(path), {}))


def _read_thread_id(path: Path) -> str:
    return _read_metadata(path).id


def _read_lineage_key(path: Path) -> str:
    metadata = _read_metadata(path)
    return metadata.parent + metadata.agent_path or metadata.id
