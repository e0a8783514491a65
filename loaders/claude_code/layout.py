"""Locates the files of a Claude Code session.

A session is `ID.jsonl`. Its sub-agents are `ID/subagents/**/agent-*.jsonl`. Older versions write
`agent-*.jsonl` in the session's directory, with `ID` as the `sessionId`.
"""

from pathlib import Path

from dig_tag.loaders.sessions.json_values import as_text
from dig_tag.loaders.sessions.transcript_files import (
    TRANSCRIPT_SUFFIXES,
    filter_transcripts,
    find_transcripts_by_key,
    get_transcript_stem,
    is_safe_file_name,
    read_first_lines,
)


def find_subagent_files(session_path: Path, session_id: str) -> list[Path]:
    directory, names = (
        session_path.parent,
        {get_transcript_stem(session_path), *filter(is_safe_file_name, [session_id])},
    )
    nested = [path for name in names for path in (directory / name / "subagents").rglob("agent-*")]
    return filter_transcripts(
        [*nested, *find_transcripts_by_key(directory, "agent-*", _read_session_id, session_id)]
    )


def find_metadata_file(subagent_path: Path) -> Path | None:
    names = (f"{get_transcript_stem(subagent_path)}.meta.json{suffix}" for suffix in ("", ".gz"))
    return next((path for path in map(subagent_path.with_name, names) if path.is_file()), None)


def find_session_file(directory: Path, session_id: str) -> Path | None:
    """Return the non-empty file in `directory` that is named after `session_id`."""
    paths = (
        directory / f"{session_id}{suffix}"
        for suffix in TRANSCRIPT_SUFFIXES
        if is_safe_file_name(session_id)
    )
    return next((path for path in paths if path.is_file() and _read_session_id(path)), None)


def find_parent_session_file(subagent_path: Path, session_id: str) -> Path | None:
    """Return the session file with which `subagent_path` is loaded."""
    if not (
        subagent_path.name.startswith("agent-") and subagent_path.name.endswith(TRANSCRIPT_SUFFIXES)
    ):
        return None
    directory, name = subagent_path.absolute().parent, session_id
    for parent in subagent_path.absolute().parents[:3]:
        if parent.name == "subagents":
            directory, name = parent.parent.parent, parent.parent.name
    if session_path := find_session_file(directory, name):
        return session_path
    renamed_paths = find_transcripts_by_key(directory, "*", _read_session_id, name)
    return next((path for path in renamed_paths if not path.name.startswith("agent-")), None)


def _read_session_id(path: Path) -> str:
    return next(
        filter(None, (as_text(line.get("sessionId")) for line in read_first_lines(path))), ""
    )
