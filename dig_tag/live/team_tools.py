"""The tools with which a model acts as an agent of a run. Their docstrings are sent to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate, takewhile
from typing import Annotated, Any, Self

from msgspec import Meta, Struct, structs

from dig_tag.errors import Rejected
from dig_tag.live.activation import Activation, SendKind
from dig_tag.live.callable_tool import MAX_REPLY_LENGTH, CallableTool
from dig_tag.live.items import Event, Version
from dig_tag.live.polling import POLL_INTERVAL_SECONDS
from dig_tag.live.recorder import Recorder
from dig_tag.model.records import Object, Verdict
from dig_tag.model.values import serialize_json

READ_PAGE_LENGTH = MAX_REPLY_LENGTH // 3  # JSON escaping can lengthen a page.

VersionId = Annotated[str, Meta(description="A version's id, such as q3.")]
TaskRule = Annotated[str | None, Meta(description="How to tell that it is done.")]
TaskState = Annotated[
    dict[str, Any] | str | None,
    Meta(description='Such as {"status": "in_progress", "owner": NAME, "result": TEXT}.'),
]
Recipients = Annotated[list[str] | str, Meta(description="Agents' names.")]


class SplitPart(Struct, forbid_unknown_fields=True):
    goal: str
    state: TaskState = None
    rule: TaskRule = None


class TeamTools:
    """An iterable of the task and message tools of `agent` in the recorder `run`.

    `run` may be a function that returns the recorder, to defer opening it until the first call.
    Leaving the `with` block ends the agent's activation.
    """

    def __init__(self, run: Recorder | Callable[[], Recorder], agent: str) -> None:
        self.agent = agent
        self._get_recorder = run if callable(run) else lambda: run
        self._activation: Activation | None = None
        self._lock = threading.RLock()
        if isinstance(run, Recorder):
            run.add_agents(agent)
        task_tools = (
            self.open,
            self.edit,
            self.update,
            self.split,
            self.join,
            self.close,
            self.attach,
        )
        self.tools = [
            CallableTool(method) for method in (*task_tools, self.observe, self.send, self.inbox)
        ]
        self.tools.append(CallableTool(self.read, read_only=True))

    def __iter__(self) -> Iterator[CallableTool]:
        return iter(self.tools)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_activation()

    def end_activation(self) -> None:
        """End the agent's activation. Its next call opens another."""
        with self._lock:
            if self._activation:
                self._activation.end()
                self._activation = None

    def open(self, goal: str, state: TaskState = None, rule: TaskRule = None) -> Object:
        """Begin a task that the whole team can see. Gives its id and its first version."""
        with self._use_activation() as activation:
            return _format_version_ids(activation.open(goal, state, rule=rule))

    def edit(self, version: VersionId, goal: str, rule: TaskRule = None) -> Object:
        """Replace a task's goal and rule. Name its latest version; gives the new one."""
        with self._use_activation() as activation:
            return _format_version_ids(activation.edit(version, goal, rule))

    def update(self, version: VersionId, state: TaskState) -> Object:
        """Replace a task's whole state, to claim it or to report progress or a result. Name its
        latest version; gives the new one."""
        with self._use_activation() as activation:
            return _format_version_ids(activation.update(version, state))

    def split(self, version: VersionId, parts: list[SplitPart]) -> list[Object]:
        """Divide a task into two or more new ones. It closes when all of them have."""
        with self._use_activation() as activation:
            versions = activation.split(version, [structs.asdict(part) for part in parts])
            return [_format_version_ids(part) | {"goal": part.goal} for part in versions]

    def join(
        self, versions: list[VersionId], goal: str, state: TaskState = None, rule: TaskRule = None
    ) -> Object:
        """Combine the latest versions of two or more tasks into a new task. They close when it
        does."""
        with self._use_activation() as activation:
            return _format_version_ids(activation.join(versions, goal, state, rule=rule))

    def close(self, task: Annotated[str, Meta(description="A task's id, such as k2.")]) -> Object:
        """Mark a task finished, for good. Attach the evidence for it first."""
        with self._use_activation() as activation:
            activation.close(task)
            return {"closed": task}

    def attach(
        self,
        version: VersionId,
        payload: Annotated[dict[str, Any] | str, Meta(description="What was checked and found.")],
        verdict: Verdict | None = None,
        source: Annotated[str | None, Meta(description="Who says so, such as pytest.")] = None,
    ) -> Object:
        """Put evidence, such as a test result or a review, on exactly one version. Later versions
        do not inherit it."""
        with self._use_activation() as activation:
            evidence = activation.attach(version, payload, verdict=verdict, source=source)
            return {"evidence": evidence.id, "version": version}

    def observe(self, skip: Annotated[int, Meta(ge=0)] = 0) -> Object:
        """See the open tasks, each at its latest version, the team, and how many messages wait
        for you. If the list is cut, `skip` the tasks that you have seen."""
        with self._use_activation() as activation:
            run, tasks = (
                self._get_recorder(),
                [_format_version(v) for v in activation.observe().versions[skip:]],
            )
            team = {"run": run.id, "you": self.agent, "agents": run.agents()}
            return team | {"unread": len(run.pending(self.agent)), "tasks": tasks}

    def send(
        self,
        to: Recipients,
        text: str | None = None,
        versions: Annotated[list[str] | None, Meta(description="Versions it is about.")] = None,
        event: Annotated[str | None, Meta(description="A message to forward instead.")] = None,
        kind: SendKind = "message",
    ) -> Object:
        """Send a message to other agents' inboxes. Use `delegation` to give out work, and `reply`
        to return it."""
        if (event is None) == (text is None and not versions):
            raise Rejected("give `text` or `versions`, or else the `event` to forward")
        with self._use_activation() as activation:
            if event is not None:
                activation.send(event, to, kind)
                return {"sent": event}
            message: Object = {"text": text or ""}
            if versions:
                message["tasks"] = [
                    _format_version(self._get_recorder().version(id)) for id in versions
                ]
            return {"sent": activation.say(message, to, kind).id}

    def inbox(
        self,
        wait: Annotated[float, Meta(ge=0, le=50, description="Seconds to wait for one.")] = 0,
        earlier: Annotated[bool, Meta(description="List read ones, newest first.")] = False,
    ) -> Object:
        """Read your new messages, oldest first. Each is given once."""
        run, deadline = self._get_recorder(), time.monotonic() + wait
        run.add_agents(self.agent)
        if earlier:
            unread = {event.id for event in run.pending(self.agent)}
            received = (
                event for event in reversed(run.inbox(self.agent)) if event.id not in unread
            )
            return {"messages": [_format_message(event) for event in received]}
        while wait and not run.pending(self.agent) and time.monotonic() < deadline:
            time.sleep(2 * POLL_INTERVAL_SECONDS)
        with self._lock:
            pending = run.pending(self.agent)
            if batch := _take_events_within_limit(pending):
                self.end_activation()  # An activation's inputs are immutable.
                self._activation = run.activation(self.agent, batch, cumulative=True)
        return {
            "messages": [_format_message(e) for e in batch],
            "unread": len(pending) - len(batch),
        }

    def read(self, id: str, offset: Annotated[int, Meta(ge=0)] = 0) -> Object:
        """Read the whole of a version or a message that another reply cut short, by pages."""
        run = self._get_recorder()
        try:
            text = serialize_json(_format_version(run.version(id)))
        except Rejected:
            text = serialize_json(run.event(id).payload)
        more = (
            {"next_offset": offset + READ_PAGE_LENGTH}
            if len(text) > offset + READ_PAGE_LENGTH
            else {}
        )
        return {"json": text[offset : offset + READ_PAGE_LENGTH]} | more

    @contextmanager
    def _use_activation(self) -> Iterator[Activation]:
        with self._lock:
            # No inputs, so that messages stay pending until `inbox` returns them to the model.
            self._activation = self._activation or self._get_recorder().activation(
                self.agent, [], cumulative=True
            )
            try:
                yield self._activation
            except Rejected as error:
                raise Rejected(f"{error}{self._get_error_hint(str(error))}") from None

    def _get_error_hint(self, error_text: str) -> str:
        if error_text.startswith("there is no Agent"):
            return f". Its agents are {', '.join(self._get_recorder().agents())}"
        if error_text.startswith("there is no Task"):
            return ". `observe` lists each open task (such as k1) and its version (such as q1)"
        return ". `inbox` gives the ids of messages" if "Event" in error_text else ""


def _take_events_within_limit(events: list[Event]) -> list[Event]:
    """Return the longest prefix of `events` that fits in one reply, and at least one event."""
    sizes = accumulate(len(serialize_json(_format_message(event))) + 1 for event in events)
    event_count = len(list(takewhile(lambda size: size < MAX_REPLY_LENGTH - 100, sizes)))
    return events[: max(1, event_count)]


def _format_version_ids(version: Version) -> Object:
    reply = {"task": version.task, "version": version.id}
    if version.branched:
        reply["warning"] = (
            "The version you named had already been replaced, so this began a separate task. "
            "Call `observe`, then `join` the two or `close` this one."
        )
    return reply


def _format_version(version: Version) -> Object:
    values = {"goal": version.goal, "rule": version.rule, "state": version.state}
    return _format_version_ids(version) | {
        key: value for key, value in values.items() if value is not None
    }


def _format_message(event: Event) -> Object:
    header = {
        "event": event.id,
        "from": event.sender or event.origin,
        "kind": event.kind or "message",
    }
    if event.versions:
        return header | {"tasks": [_format_version(version) for version in event.versions]}
    return header | (
        event.payload if event.payload.keys() <= {"text", "tasks"} else {"payload": event.payload}
    )
