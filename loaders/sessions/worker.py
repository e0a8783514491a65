"""The replay state of one context of a coding-agent session."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dig_tag.loaders.lifecycle import LifecycleContext
from dig_tag.loaders.sessions.steps import NoticeStep, SessionStep
from dig_tag.model.records import Call, Event, Object


class PendingDelivery(NamedTuple):
    """A message that was sent, and that the recipient's transcript has not shown yet."""

    sender: SessionWorker
    text: str
    event: str


@dataclass(eq=False, slots=True)
class SessionWorker:
    context: LifecycleContext
    remaining_steps: deque[SessionStep] | None  # None if the worker's transcript is missing.
    parent: SessionWorker | None = None
    sends_replies: bool = False  # False for a teammate, whose final message is not delivered.
    is_reply_due: bool = False
    expected_prompt: str | None = None  # The job's text, which the transcript will repeat.
    last_result: str | None = None
    has_returned_by_tool: bool = False  # If so, this turn's final message is not the result.
    logical_time: int = 0
    is_replaying_step: bool = False
    last_call: Call | None = None
    last_task_version: str | None = None  # The head of `last_call.task` after that call.
    inbox: list[PendingDelivery] = field(default_factory=list)
    unread_replies: list[str] = field(default_factory=list)  # Event ids, sent to `parent`.
    pending_notices: list[NoticeStep] = field(
        default_factory=list
    )  # Injected before the next call.
    _first_input_step: SessionStep | None = None
    _last_input_time: int | None = None

    @property
    def name(self) -> str:
        return self.context.agent

    def receive_event(self, event: str, step: SessionStep) -> None:
        self.context.receive(event)
        self._first_input_step, self._last_input_time = self._first_input_step or step, step.at

    def inject_event(self, step: SessionStep, payload: Object, origin: str) -> None:
        event = Event(id=step.id, payload=payload, origin=origin, at=step.at)
        self.context.run.inject(event, [self.name], file=step.file, line=step.line)
        self.receive_event(step.id, step)

    def flush_inputs(self) -> None:
        """Start an activation if events have arrived. Its id derives from the first arrival."""
        self.context.select_task()
        if step := self._first_input_step:
            self.context.start_activation(
                f"{step.id}/turn", self._last_input_time, file=step.file, line=step.line
            )
            self._first_input_step = None

    def add_call(self, step: SessionStep, call_id: str, tool: str, **fields: Any) -> Call:
        self.flush_inputs()
        self.last_call = self.context.call(
            call_id, tool, at=step.at, file=step.file, line=step.line, **fields
        )
        return self.last_call
