"""Converts threads of steps to records, in timestamp order wherever causal order allows it."""

import heapq
from collections.abc import Iterable
from functools import partial
from itertools import count
from typing import Any

from dig_tag.loaders.base import NoRun, Trace
from dig_tag.loaders.builder import append_result_event
from dig_tag.loaders.lifecycle import LifecycleBuilder
from dig_tag.loaders.sessions.lines import TranscriptFiles
from dig_tag.loaders.sessions.steps import (
    INTERRUPTED,
    REJECTED,
    AgentThread,
    IncomingMessageStep,
    InterruptionStep,
    ModelResponseStep,
    NoticeStep,
    PromptStep,
    SessionStep,
    SubagentResultStep,
    ToolUseStep,
    TurnEndStep,
)
from dig_tag.loaders.sessions.team import SessionTeam
from dig_tag.loaders.sessions.worker import SessionWorker
from dig_tag.loaders.sessions.workspace import Workspace
from dig_tag.model.records import AddEvidence, Call, Failure, Header, Object, Record, Verdict
from dig_tag.model.secrets import hash_without_secrets

_REACTION_BY_ERROR_TYPE = {REJECTED: "rejected", INTERRUPTED: "interrupted"}
_MAX_WAIT_DEPTH = 100  # Bounds the recursion through agents that wait for their sub-agents.


def replay_session(
    files: TranscriptFiles,
    header: Header,
    working_directory: str,
    main_thread: AgentThread,
    orphan_threads: Iterable[AgentThread] = (),
) -> Trace:
    """Build the trace of a session. `orphan_threads` are the threads that no tool call spawns."""
    main_steps = main_thread.steps
    if not any(isinstance(step, PromptStep | ModelResponseStep) for step in main_steps):
        raise NoRun(f"{files.source.name}: contains no conversation (no prompt or model response)")
    replayer = _SessionReplayer(header, working_directory, main_thread)
    header.project = replayer.workspace.project.root or None
    header.title = header.title or next(
        (s.text for s in main_steps if isinstance(s, PromptStep)), None
    )
    header.at = header.at or next((step.at for step in main_steps if step.at), None)
    records = replayer.build_records(orphan_threads)
    return Trace(records, partial(_locate_record, records), files.fingerprints, files.companions)


def _locate_record(records: list[Record], index: int) -> str:
    for record in records[index::-1]:
        if line := getattr(record, "line", None):
            file = getattr(record, "file", None)
            return f"line {line} of {file}" if file else f"line {line}"
    return "line 1"


class _SessionReplayer:
    def __init__(self, header: Header, working_directory: str, main_thread: AgentThread) -> None:
        self.workspace = Workspace(working_directory)
        self._run = LifecycleBuilder(header)
        self._team = SessionTeam(self._run, main_thread)
        self._main_worker = self._team.main_worker
        self._queue: list[tuple[int, int, SessionWorker]] = []
        self._sequence_numbers = count()
        self._wait_depth = 0
        # Workers that the user has rejected or interrupted since their last model response.
        self._stopped_by_user: set[SessionWorker] = set()

    def build_records(self, orphan_threads: Iterable[AgentThread]) -> list[Record]:
        self._schedule_worker(self._main_worker)
        for thread in orphan_threads:
            flags = ["the session does not show what started it"]
            orphan = self._team.add_worker(thread.id, thread.name, thread, flags=flags)
            self._schedule_worker(orphan)
        while self._queue:
            scheduled_time, _, worker = heapq.heappop(self._queue)
            if worker.remaining_steps and _get_next_step_time(worker) <= scheduled_time:
                self._replay_next_step(worker)
            self._schedule_worker(worker)
        for worker in self._team.workers:
            worker.flush_inputs()  # Unprocessed inputs become an unfinished activation.
        return self._run.records

    def _schedule_worker(self, worker: SessionWorker) -> None:
        if worker.remaining_steps:
            entry = _get_next_step_time(worker), next(self._sequence_numbers), worker
            heapq.heappush(self._queue, entry)

    def _replay_next_step(self, worker: SessionWorker) -> None:
        assert worker.remaining_steps
        worker.logical_time, worker.is_replaying_step = _get_next_step_time(worker), True
        match step := worker.remaining_steps.popleft():
            case ModelResponseStep():
                self._replay_response(worker, step)
            case ToolUseStep():
                self._replay_tool_use(worker, step)
            case PromptStep():
                self._replay_prompt(worker, step)
            case NoticeStep():
                worker.pending_notices.append(step)
            case IncomingMessageStep():
                self._team.receive_message(worker, step)
            case SubagentResultStep():
                self._replay_report(worker, step)
            case InterruptionStep():
                self._replay_interruption(worker, step)
            case TurnEndStep():
                _end_turn(worker, step.at, step.error)
        worker.is_replaying_step = False

    def _replay_prompt(self, worker: SessionWorker, prompt: PromptStep) -> None:
        payload = {"text": prompt.text} | prompt.extra
        if worker is self._main_worker:
            worker.inject_event(prompt, payload, "user")
            self._run.add_request(f"{prompt.id}/request", prompt.text, worker.context)
        elif not self._team.match_delivery(worker, prompt, prompt.text, None):
            worker.inject_event(prompt, payload, "external")

    def _replay_response(self, worker: SessionWorker, response: ModelResponseStep) -> None:
        self._stopped_by_user.discard(worker)
        call = _add_step_call(
            worker,
            response,
            response.model,
            kind="model",
            usage=response.usage,
            error=response.error,
            ended_at=response.ended_at,
        )
        text, thinking = response.text, "\n\n".join(response.reasoning_texts)
        content = {"text": text, "thinking": thinking, "blocks": response.blocks}
        if payload := {key: value for key, value in content.items() if value}:
            event = append_result_event(call, "out", payload)
            if response.final and text:
                if worker is self._main_worker:
                    worker.context.answer_request(call, text)
                    call.task = worker.context.request or call.task
                elif not worker.has_returned_by_tool:
                    self._team.return_result(worker, call, event, text, "completed")
        if response.final or response.error:
            _end_turn(worker, None, response.error)
        self._save_task_version(worker, call)

    def _replay_tool_use(self, worker: SessionWorker, use: ToolUseStep) -> None:
        if use.spawn and not self._team.find_worker(use.spawn.resumed_alias or "", worker):
            self._run.add_agent(use.spawn.name)  # A recipient must precede the sending call.
        call = _add_step_call(
            worker,
            use,
            use.name,
            kind="send" if (use.spawn or use.outgoing_message) else "environment",
            args=use.args,
            error=use.error,
            source_id=use.source_id,
            ended_at=use.ended_at,
        )
        if use.spawn:
            if use.spawn.thread and use.spawn.thread.worktree:
                self.workspace.project.add_worktree(use.spawn.thread.worktree)
            worker_count = len(self._team.workers)
            child = self._team.spawn_worker(worker, call, use.spawn, use)
            if len(self._team.workers) > worker_count:
                self._schedule_worker(child)
        elif use.outgoing_message and not use.error:
            self._team.send_message(worker, call, use.outgoing_message)
        elif use.handback and worker.parent and not use.error:
            event = append_result_event(call, "result", {"text": use.handback})
            worker.has_returned_by_tool = True
            self._team.return_result(worker, call, event, use.handback, "completed")
        if use.result is not None:
            append_result_event(call, "out", use.result)
        elif use.ended_at is None and not use.spawn:
            call.flags.append("the transcript shows no result")
        worker.context.apply_task_tool(call, use.result and use.result["text"])
        self._save_task_version(worker, call)
        for check, verdict, summary in self.workspace.record_tool_effects(call, use):
            command = " ".join(check.command.words)
            payload = {"check": check.kind, "command": command, "summary": summary}
            self._attach_evidence(worker, use, check.program, payload, verdict)
        if use.error and (reaction := _REACTION_BY_ERROR_TYPE.get(use.error.type)):
            self._attach_user_reaction(worker, use, reaction, use.name, use.error.message)
        if worker.has_returned_by_tool and not worker.remaining_steps:
            _end_turn(worker, None)

    def _replay_report(self, worker: SessionWorker, report: SubagentResultStep) -> None:
        child = self._team.find_worker(report.agent_alias, worker)
        if child is None or child.is_replaying_step:
            if report.is_received:
                worker.inject_event(report, {"text": report.text}, "system")
            return
        # The child's result precedes the report, even if the timestamps say otherwise.
        self._wait_depth += 1
        while (
            child.remaining_steps
            and child.is_reply_due
            and not child.unread_replies
            and self._wait_depth < _MAX_WAIT_DEPTH
        ):
            self._replay_next_step(child)
        self._wait_depth -= 1
        self._team.receive_report(worker, child, report)

    def _replay_interruption(self, worker: SessionWorker, step: InterruptionStep) -> None:
        if worker not in self._stopped_by_user and worker is self._main_worker:
            call = worker.last_call
            tool = call.tool if call and call.kind != "model" and not call.returned else None
            self._attach_user_reaction(worker, step, "interrupted", tool, step.text)
        _end_turn(worker, step.at)

    def _attach_user_reaction(
        self, worker: SessionWorker, step: SessionStep, reaction: str, tool: str | None, text: str
    ) -> None:
        self._stopped_by_user.add(worker)
        payload = {"reaction": reaction, "tool": tool, "text": text}
        self._attach_evidence(worker, step, "user", payload, "fail")

    def _save_task_version(self, worker: SessionWorker, call: Call) -> None:
        head = self._run.tasks.heads.get(call.task or "")
        worker.last_task_version = head.version if head else None

    def _attach_evidence(
        self,
        worker: SessionWorker,
        step: SessionStep,
        source: str,
        payload: Object,
        verdict: Verdict,
    ) -> None:
        """Attach evidence to the worker's current task version, or to the run if it has none."""
        # Equal evidence is deduplicated, so `source_id` keeps a repeated check distinct.
        payload = payload | {"source_id": step.id}
        call, version = worker.last_call, worker.last_task_version
        if call and version and (worker.context.assignment or call.task) in self._run.tasks.heads:
            self._run.tasks.attach_to_version(call, version, source, payload, verdict)
        else:
            evidence = AddEvidence(source=source, payload=payload, verdict=verdict, inferred=True)
            evidence.id = f"{step.id}/evidence/{hash_without_secrets([source, payload])}"
            evidence.at, evidence.file, evidence.line = step.at, step.file, step.line
            self._run.records.append(evidence)


def _add_step_call(worker: SessionWorker, step: SessionStep, tool: str, **fields: Any) -> Call:
    for notice in worker.pending_notices:
        worker.inject_event(notice, notice.payload, "system")
    worker.pending_notices.clear()
    return worker.add_call(step, step.id, tool, **fields)


def _end_turn(worker: SessionWorker, at: int | None, error: Failure | None = None) -> None:
    worker.flush_inputs()
    worker.context.end(at, error)
    worker.context.end_turn()
    worker.has_returned_by_tool = False


def _get_next_step_time(worker: SessionWorker) -> int:
    """Return the timestamp of the worker's next step, adjusted so that it never decreases."""
    steps = worker.remaining_steps
    return max(worker.logical_time, (steps[0].at or 0) if steps else 0)
