"""Partitions a session's lines into threads, and links each sub-agent's thread to its spawn."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dig_tag.loaders.base import NoRun, Trace
from dig_tag.loaders.claude_code import layout
from dig_tag.loaders.claude_code.thread import SeenIds, read_thread
from dig_tag.loaders.sessions.json_values import as_object, as_text, build_payload
from dig_tag.loaders.sessions.lines import TranscriptFiles, TranscriptLine
from dig_tag.loaders.sessions.replay import replay_session
from dig_tag.loaders.sessions.steps import (
    INTERRUPTED,
    MAIN,
    AgentThread,
    PromptStep,
    SubagentResultStep,
    SubagentSpawn,
    ToolUseStep,
)
from dig_tag.loaders.sessions.transcript_files import get_transcript_stem
from dig_tag.loaders.source import Source
from dig_tag.model.records import SCHEMA, Header, Object

_TITLE_LINE_TYPES = ("custom-title", "ai-title", "summary")
_TITLE_KEYS = ("customTitle", "aiTitle", "summary")


@dataclass
class _SubagentLines:
    """The lines of one sub-agent."""

    lines: list[TranscriptLine] = field(default_factory=list)
    # Copies of its lines in the parent's progress records.
    progress_lines: list[TranscriptLine] = field(default_factory=list)
    spawn_id: str = ""
    metadata: Object = field(default_factory=dict)

    @property
    def first_prompt(self) -> str:
        lines = self.lines + self.progress_lines
        message = next((x.data.get("message") for x in lines if x.data.get("type") == "user"), None)
        text = build_payload(as_object(message).get("content"))["text"]
        if text.startswith("<teammate-message"):
            text = text.partition(">")[2].rpartition("</teammate-message>")[0]
        return str(text.strip())


def read_session(source: Source) -> Trace:
    files = TranscriptFiles(source)
    lines = files.read_lines()
    message_lines = [line for line in lines if line.data.get("type") in ("user", "assistant")]
    ids = [id for line in message_lines if (id := _get_session_id(line))]
    id = source.stem if source.stem in ids else ids[-1] if ids else ""
    header = Header(schema=SCHEMA, id=id or None, format="claude-code", title=_find_title(lines))
    subagents: dict[str, _SubagentLines] = defaultdict(_SubagentLines)
    unspawned: list[AgentThread] = []

    if message_lines and all(line.data.get("isSidechain") for line in message_lines):
        main = _read_standalone_subagent(files, lines, header)
    else:
        lines = _drop_copied_lines(source, lines, header)
        own_lines = _partition_lines(lines, subagents)
        for path in layout.find_subagent_files(source.path, id) if source.path else ():
            _add_subagent_file(files, path, subagents)
        seen = SeenIds()
        main = read_thread(AgentThread(MAIN, MAIN), own_lines, seen)
        unspawned = _link_subagents(main, subagents, seen)
    directory = next(filter(None, (as_text(line.data.get("cwd")) for line in lines)), "")
    return replay_session(files, header, directory, main, unspawned)


def _get_session_id(line: TranscriptLine) -> str:
    return as_text(line.data.get("sessionId"), line.data.get("session_id"))


def _find_title(lines: list[TranscriptLine]) -> str | None:
    title_lines = [line.data for line in lines if line.data.get("type") in _TITLE_LINE_TYPES]
    has_summary = any(data["type"] == "summary" for data in title_lines)
    uuids = {as_text(line.data.get("uuid")) for line in lines} if has_summary else set()
    titles = {}
    for data in title_lines:
        # A summary may describe another session.
        if data["type"] != "summary" or as_text(data.get("leafUuid")) in uuids:
            titles.update(data)
    return as_text(*map(titles.get, _TITLE_KEYS)) or None


def _read_standalone_subagent(
    files: TranscriptFiles, lines: list[TranscriptLine], header: Header
) -> AgentThread:
    source = files.source
    if source.path and (session := layout.find_parent_session_file(source.path, header.id or "")):
        raise NoRun(
            f"{source.name}: a sub-agent's file, loaded with its session {session.name}", session
        )
    agent = next(filter(None, (as_text(line.data.get("agentId")) for line in lines)), "")
    header.id, header.conversation = f"agent-{agent}" if agent else None, header.id
    name = _get_agent_name(_read_metadata(files, source.path) if source.path else {})
    thread = read_thread(AgentThread(MAIN, name), lines, SeenIds())
    has_prompt = any(
        isinstance(step, PromptStep) and step.text != "Warmup" for step in thread.steps
    )
    if not has_prompt and not thread.get_tool_uses():
        raise NoRun(f"{source.name}: a sub-agent that was never given a job")
    return thread


def _drop_copied_lines(
    source: Source, lines: list[TranscriptLine], header: Header
) -> list[TranscriptLine]:
    """Drop the lines copied by a fork or a resume, and set `header.conversation`."""
    copied_uuids: set[str] = set()
    for id in dict.fromkeys(map(_get_session_id, lines)):
        if id and id != header.id:
            header.conversation = header.conversation or id
            earlier_path = source.path and layout.find_session_file(source.path.parent, id)
            # Without the earlier file, the copy is the only record of those lines.
            if earlier_path and earlier_path != source.path:
                values = Source.from_path(earlier_path).values
                copied_uuids.update(as_text(as_object(value.data).get("uuid")) for value in values)
    copied_uuids.discard("")
    kept_lines = []
    for line in lines:
        if parent := as_text(as_object(line.data.get("forkedFrom")).get("sessionId")):
            header.conversation = header.conversation or parent
        elif not (copied_uuids and as_text(line.data.get("uuid")) in copied_uuids):
            kept_lines.append(line)
    header.conversation = header.conversation or header.id
    return kept_lines


def _partition_lines(
    lines: list[TranscriptLine], subagents: dict[str, _SubagentLines], agent: str = ""
) -> list[TranscriptLine]:
    """Move sub-agents' lines to `subagents`, and return those of the file's own agent."""
    own_lines, latest_agent = [], ""
    agent_by_uuid: dict[str, str] = {}
    for line in lines:
        data = line.data
        progress = as_object(data.get("data"))
        if progress.get("type") in ("agent_progress", "skill_progress"):
            spawn = as_text(data.get("parentToolUseID"))
            subagent = subagents[as_text(progress.get("agentId"), spawn)]
            subagent.spawn_id = subagent.spawn_id or spawn
            if isinstance(as_object(progress.get("message")).get("message"), dict):
                subagent.progress_lines.append(
                    replace(line, data={"cwd": data.get("cwd")} | progress["message"])
                )
        elif spawn := as_text(data.get("parent_tool_use_id")):
            subagents[spawn].spawn_id = spawn
            subagents[spawn].lines.append(line)
        elif data.get("isSidechain") and not agent:
            uuid, parent = as_text(data.get("uuid")), as_text(data.get("parentUuid"))
            parent_agent = agent_by_uuid.get(parent, latest_agent) if parent else ""
            latest_agent = as_text(data.get("agentId"), parent_agent, uuid, f"line{line.number}")
            agent_by_uuid[uuid] = latest_agent
            subagents[latest_agent].lines.append(line)
        else:
            own_lines.append(line)
    return own_lines


def _add_subagent_file(
    files: TranscriptFiles, path: Path, subagents: dict[str, _SubagentLines]
) -> None:
    agent = get_transcript_stem(path).removeprefix("agent-")
    subagent = subagents[agent]
    subagent.lines += _partition_lines(files.read_lines(path), subagents, agent or path.name)
    subagent.metadata = _read_metadata(files, path)
    subagent.spawn_id = as_text(subagent.metadata.get("toolUseId"), subagent.spawn_id)


def _read_metadata(files: TranscriptFiles, subagent_path: Path) -> Object:
    path = layout.find_metadata_file(subagent_path)
    lines = files.read_lines(path, record_fingerprints=False) if path else []
    return lines[0].data if lines else {}


def _get_agent_name(metadata: Object) -> str:
    return as_text(metadata.get("name"), metadata.get("agentType"), "subagent")


def _link_subagents(
    main: AgentThread, subagents: dict[str, _SubagentLines], seen: SeenIds
) -> list[AgentThread]:
    """Set each spawn's `thread`, and return the threads that used tools but have no spawn.

    A parent is read before its children, so that the lines a fork copied are detected.
    """
    agent_by_spawn_id = {
        subagent.spawn_id: agent for agent, subagent in subagents.items() if subagent.spawn_id
    }
    agents_by_prompt: dict[str, deque[str]] = defaultdict(deque)
    for agent in sorted(subagents, key=lambda agent: _get_start_time(subagents[agent])):
        agents_by_prompt[subagents[agent].first_prompt].append(agent)

    def read_subagent(agent: str) -> AgentThread:
        subagent = subagents.pop(agent)
        thread = AgentThread(f"agent-{agent}", _get_agent_name(subagent.metadata))
        thread.worktree = as_text(subagent.metadata.get("worktreePath")) or None
        unlinked_threads.append(read_thread(thread, subagent.lines + subagent.progress_lines, seen))
        return thread

    def attach_subagent(spawn: SubagentSpawn, candidates: list[str]) -> None:
        if agent := next((agent for agent in candidates if agent in subagents), None):
            spawn.thread = read_subagent(agent)
            spawn.aliases.append(agent)

    unlinked_threads, unspawned = deque([main]), []
    while unlinked_threads or subagents:
        if not unlinked_threads:
            thread = read_subagent(next(iter(subagents)))
            unspawned += [thread] if thread.get_tool_uses() else []
        parent = unlinked_threads.popleft()
        uses = [(use, use.spawn) for use in parent.get_tool_uses() if use.spawn]
        for use, spawn in uses:
            attach_subagent(spawn, [agent_by_spawn_id.get(use.source_id, ""), *spawn.aliases])
        for use, spawn in uses:
            candidates = agents_by_prompt[spawn.prompt.strip()]
            while (
                candidates and not spawn.thread and not spawn.resumed_alias and _may_have_run(use)
            ):
                attach_subagent(spawn, [candidates.popleft()])
            if use.error and use.error.type != INTERRUPTED and not spawn.thread:
                use.spawn = None  # The sub-agent never started.
        unstarted_ids = {use.id for use, _ in uses if use.spawn is None}
        parent.steps = [
            step
            for step in parent.steps
            if not (isinstance(step, SubagentResultStep) and step.agent_alias in unstarted_ids)
        ]
    return unspawned


def _may_have_run(use: ToolUseStep) -> bool:
    return use.error is None or use.error.type in ("Error", INTERRUPTED)


def _get_start_time(subagent: _SubagentLines) -> int:
    timestamps = (line.parse_timestamp() for line in subagent.lines or subagent.progress_lines)
    return next(filter(None, timestamps), 0)
