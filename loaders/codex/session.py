"""Combines a rollout and the rollouts of its sub-agents into one run."""

from collections import deque
from functools import lru_cache
from pathlib import Path

from dig_tag.errors import BadInput
from dig_tag.loaders.base import NoRun, Trace
from dig_tag.loaders.codex import rollout
from dig_tag.loaders.codex.rollout import RolloutMetadata, get_line_payload
from dig_tag.loaders.codex.thread import read_thread
from dig_tag.loaders.sessions.json_values import as_text, extract_tag_text, split_content
from dig_tag.loaders.sessions.lines import TranscriptFiles, TranscriptLine
from dig_tag.loaders.sessions.replay import replay_session
from dig_tag.loaders.sessions.steps import MAIN, AgentThread
from dig_tag.loaders.source import Source
from dig_tag.model.records import SCHEMA, Header


def read_session(source: Source) -> Trace:
    files = TranscriptFiles(source)
    lines = files.read_lines()
    metadata, main = _read_rollout(lines)
    if source.path and (parent := _find_parent_rollout(source.path, metadata)):
        raise NoRun(f"{source.name}: a sub-agent's file, loaded with its session {parent.name}")
    if source.path:
        _attach_subagents(files, source.path, metadata, main)
    header = Header(schema=SCHEMA, id=metadata.id or None, format="codex")
    header.conversation = as_text(metadata.parent, metadata.forked_from, metadata.id) or None
    header.title = (
        as_text(*(get_line_payload(line).get("thread_name") for line in reversed(lines))) or None
    )
    return replay_session(files, header, metadata.cwd or _find_working_directory(lines), main)


def _read_rollout(lines: list[TranscriptLine]) -> tuple[RolloutMetadata, AgentThread]:
    metadata = RolloutMetadata.from_first_line(lines[0].data if lines else {})
    return metadata, read_thread(AgentThread(MAIN, metadata.name or MAIN), metadata, lines)


def _attach_subagents(
    files: TranscriptFiles, path: Path, metadata: RolloutMetadata, main: AgentThread
) -> None:
    queue, visited_paths = deque([(path, metadata, main)]), {path.resolve()}
    while queue:
        path, metadata, thread = queue.popleft()
        for spawn in filter(None, (use.spawn for use in thread.get_tool_uses())):
            candidates = (
                rollout.find_child_rollout(path, metadata.id, alias) for alias in spawn.aliases
            )
            child = next(filter(None, candidates), None)
            if child and child.resolve() not in visited_paths:
                visited_paths.add(child.resolve())
                child_metadata, spawn.thread = _read_rollout(files.read_lines(child))
                if not child_metadata.cwd.startswith(metadata.cwd):
                    spawn.thread.worktree = child_metadata.cwd
                queue.append((child, child_metadata, spawn.thread))


def _find_parent_rollout(path: Path, metadata: RolloutMetadata) -> Path | None:
    """Return the parent's rollout, unless it is missing or ends before this sub-agent's spawn."""
    if metadata.parent in ("", metadata.id):
        return None
    parent = rollout.find_rollout(path, metadata.parent)
    if parent is None:
        return None
    stat = parent.stat()
    aliases = _read_spawn_aliases(parent.absolute(), stat.st_size, stat.st_mtime_ns)
    in_same_directory = parent.absolute().parent == path.absolute().parent
    is_spawned = metadata.id in aliases or (in_same_directory and metadata.agent_path in aliases)
    return parent if is_spawned else None


@lru_cache(maxsize=32)  # Called once for each sub-agent of a session.
def _read_spawn_aliases(path: Path, size: int, modified_ns: int) -> set[str]:
    try:
        _, thread = _read_rollout(
            TranscriptFiles(Source.from_path(path)).read_lines(record_fingerprints=False)
        )
    except BadInput:  # Reported when the parent is loaded.
        return set()
    return {alias for use in thread.get_tool_uses() if use.spawn for alias in use.spawn.aliases}


def _find_working_directory(lines: list[TranscriptLine]) -> str:
    """Older rollouts state the working directory only in `<environment_context>`."""
    for line in lines:
        payload = get_line_payload(line)
        text = "".join(split_content(payload.get("content"))[0])
        is_context = text.startswith("<environment_context>")
        if directory := as_text(payload.get("cwd"), is_context and extract_tag_text(text, "cwd")):
            return directory
    return ""
