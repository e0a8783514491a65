"""Matches the delegations, replies and messages in one transcript with their arrival in another."""

from collections import deque
from typing import Any

from dig_tag.loaders.builder import append_result_event
from dig_tag.loaders.lifecycle import JobDelegation, JobStatus, LifecycleBuilder
from dig_tag.loaders.sessions.steps import (
    AgentThread,
    IncomingMessageStep,
    OutgoingMessage,
    SessionStep,
    SubagentResultStep,
    SubagentSpawn,
)
from dig_tag.loaders.sessions.worker import PendingDelivery, SessionWorker
from dig_tag.model.records import Call, Failure

_MAIN_AGENT_ALIASES = frozenset({"team-lead", "main", "/root"})
_MAX_MATCH_CANDIDATES = 100  # Pending deliveries that are compared with each arriving message.


class SessionTeam:
    def __init__(self, run: LifecycleBuilder, main_thread: AgentThread) -> None:
        self._run = run
        self.workers: list[SessionWorker] = []
        self._workers_by_alias: dict[str, SessionWorker] = {}
        self.main_worker = self.add_worker(main_thread.id, main_thread.name, main_thread)

    def add_worker(
        self, context_id: str, name: str, thread: AgentThread | None, **start_fields: Any
    ) -> SessionWorker:
        context = self._run.context(context_id, name, **start_fields)
        worker = SessionWorker(context, deque(thread.steps) if thread else None)
        self.workers.append(worker)
        self._workers_by_alias[context_id] = worker
        return worker

    def find_worker(self, alias: str, requester: SessionWorker) -> SessionWorker | None:
        if alias in _MAIN_AGENT_ALIASES and requester is not self.main_worker:
            return self.main_worker
        workers = self._workers_by_alias
        return workers.get(alias) or workers.get(alias.partition("@")[0])

    def spawn_worker(
        self, parent: SessionWorker, call: Call, spawn: SubagentSpawn, step: SessionStep
    ) -> SessionWorker:
        """Delegate a job to a new or resumed sub-agent, and return that sub-agent."""
        child = self.find_worker(spawn.resumed_alias or "", parent)
        if child is None:
            placeholder_fields = {"inferred": True, "flags": ["its transcript is missing"]}
            start_fields = {} if spawn.thread else placeholder_fields
            child = self.add_worker(f"{call.id}/agent", spawn.name, spawn.thread, **start_fields)
        self._workers_by_alias.update(dict.fromkeys([child.name, step.id, *spawn.aliases], child))
        child.parent, child.sends_replies, child.is_reply_due = parent, spawn.sends_reply, True
        child.expected_prompt, child.has_returned_by_tool = spawn.prompt, False
        child.logical_time = max(child.logical_time, parent.logical_time)

        if todo := self._run.todos.find_owned_todo(child.name):
            child.context.assign_job(todo, parent.name)
        else:
            delegation = JobDelegation(child.context, spawn.title or spawn.prompt)
            parent.context.delegate_jobs(call, [delegation])
        event = append_result_event(call, "job", {"text": spawn.prompt}, call.at)
        self._run.send(call, event, [child.name], "delegation")
        child.receive_event(event, step)
        return child

    def return_result(
        self, child: SessionWorker, call: Call, event: str, text: str, status: JobStatus
    ) -> None:
        """Finish the job of `child`, and queue `event` as its reply."""
        child.context.finish_job(call, text, status)
        call.task = child.context.job or call.task
        if child.parent and child.sends_replies:
            child.context.send_reply(call, event)
            child.unread_replies.append(event)
        child.is_reply_due, child.last_result = False, text

    def receive_report(
        self, parent: SessionWorker, child: SessionWorker, report: SubagentResultStep
    ) -> None:
        """Deliver the replies of `child`. If its transcript shows none, use the report's text."""
        has_no_transcript = child.remaining_steps is None
        is_new_result = has_no_transcript and report.text not in ("", child.last_result)
        if not child.unread_replies and (child.is_reply_due or is_new_result):
            if has_no_transcript:
                for delivery in child.inbox:  # The reply implies that the child read these.
                    child.receive_event(delivery.event, _derive_step(report, delivery.event))
                child.inbox.clear()
            last_call = child.last_call
            has_model_error = last_call and last_call.kind == "model" and last_call.error
            status = "failed" if has_model_error else report.status
            call, event = _add_placeholder_call(child, report, report.text)
            child.sends_replies = True
            self.return_result(child, call, event, report.text, status)
            error = Failure(type="Failed", message=report.text) if status == "failed" else None
            child.context.end(error=error)
        if report.is_received:
            for event in child.unread_replies:
                parent.receive_event(event, report)
            child.unread_replies.clear()

    def send_message(self, sender: SessionWorker, call: Call, message: OutgoingMessage) -> None:
        if message.to == "*":
            recipients = [w for w in self.workers if w is not sender and not w.sends_replies]
            names = [recipient.name for recipient in recipients]
        elif recipient := self.find_worker(message.to, sender):
            recipients, names = [recipient], [recipient.name]
        else:
            recipients, names = [], [message.to]
        event = append_result_event(call, "message", {"text": message.text}, call.at)
        if names:
            self._run.send(call, event, list(dict.fromkeys(names)))
        for recipient in recipients:
            recipient.inbox.append(PendingDelivery(sender, message.text, event))
            recipient.is_reply_due |= recipient.remaining_steps is None and recipient.sends_replies

    def match_delivery(
        self, worker: SessionWorker, step: SessionStep, text: str, sender: SessionWorker | None
    ) -> bool:
        """Receive the job or pending message that `text` contains. Return whether one matched."""
        if worker.expected_prompt is not None:
            prompt, worker.expected_prompt = worker.expected_prompt.strip(), None
            if prompt in text:
                return True
        recent = worker.inbox[-_MAX_MATCH_CANDIDATES:]
        candidates = [delivery for delivery in recent if sender in (None, delivery.sender)]
        matches = [delivery for delivery in candidates if delivery.text.strip() in text]
        if sender and not matches and text.startswith("{"):  # The harness rewrites JSON messages.
            matches = [delivery for delivery in candidates if delivery.text.startswith("{")]
        if matches:
            longest = max(matches, key=lambda delivery: len(delivery.text))
            worker.inbox.remove(longest)
            worker.receive_event(longest.event, step)
            worker.is_reply_due, worker.has_returned_by_tool = worker.sends_replies, False
        return bool(matches)

    def receive_message(self, worker: SessionWorker, message: IncomingMessageStep) -> None:
        sender = self.find_worker(message.sender, worker)
        if self.match_delivery(worker, message, message.text, sender):
            return
        if sender is None or sender.remaining_steps is not None:
            worker.inject_event(message, {"text": message.text}, message.sender)
            return
        call, event = _add_placeholder_call(sender, message, message.text)
        if sender.is_reply_due and sender.parent is worker:
            self.return_result(sender, call, event, message.text, "completed")
            if event in sender.unread_replies:
                sender.unread_replies.remove(event)
            else:
                sender.context.send_reply(call, event)
        else:
            self._run.send(call, event, [worker.name])
        sender.context.end()
        worker.receive_event(event, message)


def _add_placeholder_call(sender: SessionWorker, step: SessionStep, text: str) -> tuple[Call, str]:
    """Add an inferred call for `text`, which only the recipient's transcript shows."""
    call = sender.add_call(step, f"{step.id}/call", "report", kind="send", inferred=True)
    return call, append_result_event(call, "out", {"text": text})


def _derive_step(step: SessionStep, id_suffix: str) -> SessionStep:
    return SessionStep(id=f"{step.id}/{id_suffix}", at=step.at, file=step.file, line=step.line)
