"""The record builder for foreign formats: agents, contexts, activations and task versions.

A loader reads its source in causal order and reports each step to the builder. Every id is
derived from an id in the source, so a longer copy of the source produces the same ids.
"""

from dataclasses import dataclass
from typing import Any

from dig_tag.model.records import (
    AddAgent,
    Call,
    Effect,
    End,
    Event,
    Failure,
    Header,
    Inject,
    Made,
    Object,
    Output,
    Record,
    Start,
    Usage,
    Verdict,
)

type TaskDefinition = tuple[str, Any, Any]  # Task id, goal and state.


class RunBuilder:
    """Accumulates the records of one run.

    Args:
        header: The run's first record.

    Attributes:
        records: The records so far, in causal order.
        tasks: The task operations of this run.
    """

    def __init__(self, header: Header) -> None:
        self.records: list[Record] = [header]
        self.tasks = TaskBoard()
        self._agent_names: set[str] = set()

    def add_agent(self, name: str) -> str:
        """Add the agent `name` unless the run already has it, and return `name`."""
        if name not in self._agent_names:
            self._agent_names.add(name)
            self.records.append(AddAgent(name=name))
        return name

    def inject(self, event: Event, to: list[str], **source: Any) -> None:
        """Add an event that comes from outside the run.

        Args:
            event: The event. A prompt has the origin `user`.
            to: The names of the recipient agents.
            **source: Other fields of the `Inject` record, such as `line`.
        """
        recipients = [self.add_agent(name) for name in to]
        self.records.append(Inject(event=event, to=recipients, **source))

    def send(self, call: Call, event: str, to: list[str], kind: str = "message") -> None:
        """Record that a call delivered an event.

        Args:
            call: A call that is already in `records`.
            event: The id of an event that `call` returned or that its context had received.
            to: The names of the recipient agents.
            kind: `message`, `delegation`, `handoff` or `reply`.
        """
        new_names = [name for name in dict.fromkeys(to) if name not in self._agent_names]
        if new_names:  # The rules require a recipient to be added before the sending call.
            index = next(i for i in range(len(self.records))[::-1] if self.records[i] is call)
            self.records[index:index] = [AddAgent(name=name) for name in new_names]
            self._agent_names.update(new_names)
        args = {"event": event, "to": to, "kind": kind}
        call.effects.append(Effect(tool="send", args=args, inferred=True))

    def context(self, id: str, agent: str, **start: Any) -> Context:
        """Create a context that has received no events.

        Args:
            id: The id of the context and of its first activation.
            agent: The agent's name.
            **start: Other fields of the context's first `Start` record.

        Returns:
            The context. Its first activation starts with its first call.
        """
        return Context(self, id, self.add_agent(agent), start)


class Context:
    """A sequence of activations of one agent. Received events start the next activation.

    Attributes:
        task: The id of the task that subsequent calls are attributed to.
        activation: The id of the open activation, if there is one.
    """

    def __init__(self, run: RunBuilder, id: str, agent: str, start_fields: dict[str, Any]) -> None:
        self.run, self.id, self.agent = run, id, agent
        self.task: str | None = start_fields.pop("task", None)
        self.activation: str | None = None
        self._first_start_fields: dict[str, Any] | None = start_fields
        self._received_events: list[str] = []
        self._last_timestamp: int | None = None

    def receive(self, event: str) -> None:
        """Make the event with the id `event` an input of the next activation."""
        self._received_events.append(event)

    def start_activation(self, id: str, at: int | None = None, **start_fields: Any) -> None:
        """End the open activation and start another. The first one takes the context's id."""
        self.end()
        if self._first_start_fields is not None:
            id, start_fields = self.id, start_fields | self._first_start_fields
            self._first_start_fields = None
        at = start_fields.pop("at", at)
        self.run.records.append(
            Start(
                id=id,
                agent=self.agent,
                context=self.id,
                inputs=self._received_events,
                cumulative=True,
                task=self.task,
                at=at,
                **start_fields,
            )
        )
        self.activation, self._received_events, self._last_timestamp = id, [], at

    def call(self, id: str, tool: str, **fields: Any) -> Call:
        """Add a call, first starting an activation if none is open or events have arrived.

        Args:
            id: The call's id, unique in the run.
            tool: The name of the tool or model.
            **fields: Other fields of the `Call` record, such as `kind`, `args` and `returned`.

        Returns:
            The record, which the loader may complete when it reads the call's result.
        """
        fields.setdefault("task", self.task)
        call = Call(activation="", id=id, tool=tool, **fields)
        if self.activation is None or self._received_events:
            self.start_activation(f"{id}/turn", call.at, file=call.file, line=call.line)
        call.activation = self.activation or ""
        self._last_timestamp = call.ended_at or call.at or self._last_timestamp
        self._append_call(call)
        return call

    def end(
        self, at: int | None = None, error: Failure | None = None, usage: Usage | None = None
    ) -> None:
        """End the open activation, if there is one.

        Args:
            at: The end time in nanoseconds since the epoch. The default is that of the last call.
            error: Why the activation failed.
            usage: The tokens and cost that none of the activation's calls accounts for.
        """
        if self.activation is not None:
            at = self._last_timestamp if at is None else at
            self.run.records.append(
                End(activation=self.activation, at=at, error=error, usage=usage)
            )
            self.activation = None

    def _append_call(self, call: Call) -> None:
        self.run.records.append(call)


def append_result_event(call: Call, id_suffix: str, payload: Object, at: int | None = None) -> str:
    """Append an event with `payload` to `call.returned`, and return its id, `CALL_ID/id_suffix`.

    The event's time `at` defaults to the end of the call.
    """
    event_id = f"{call.id}/{id_suffix}"
    event = Event(id=event_id, payload=payload, at=at or call.ended_at or call.at)
    call.returned = [*(call.returned or ()), event]
    return event_id


@dataclass(slots=True)
class TaskHead:
    """The latest version of a task."""

    version: str
    goal: Any
    state: Any
    identity: str
    kind: str | None = None
    is_closed: bool = False
    is_joined: bool = False  # A join consumed the task, so another change creates a branch.

    @property
    def continued_identity(self) -> str | None:
        return None if self.is_joined else self.identity


class TaskBoard:
    """The task operations, addressed by task id instead of version id.

    Each method adds an inferred effect to `call`. An effect names the task's previous version, so
    operations must be applied in the order of their calls. All but `open` raise `KeyError` for a
    task id that has not been opened.
    """

    def __init__(self) -> None:
        self.heads: dict[str, TaskHead] = {}
        self._action_counts: dict[str, int] = {}

    def open(self, call: Call, task: str, goal: Any, state: Any, kind: str) -> None:
        """Create the task `task` with `goal` and `state`. `kind` labels it, as in `request`."""
        args = _build_task_arguments(task, goal, state)
        self._add_effect(call, "open", args, [(task, goal, state)], kind)

    def split(self, call: Call, parent: str, parts: list[TaskDefinition], kind: str) -> None:
        """Split `parent` into itself and `parts`, each a `(task, goal, state)` labelled `kind`."""
        head = self.heads[parent]
        definitions = [(head.continued_identity, head.goal, head.state), *parts]
        args = {"task": head.version, "parts": [_build_task_arguments(*d) for d in definitions]}
        self._add_effect(call, "split", args, [(parent, head.goal, head.state), *parts], kind)

    def edit(self, call: Call, task: str, goal: Any) -> None:
        """Set the goal of `task`. An unchanged `goal` adds no effect."""
        head = self.heads[task]
        if goal != head.goal:
            args = {"task": head.version, "spec": {"goal": goal}}
            self._add_effect(call, "edit", args, [(task, goal, head.state)])

    def update(self, call: Call, task: str, state: Any) -> None:
        """Set the state of `task`. An unchanged `state` adds no effect."""
        head = self.heads[task]
        if state != head.state:
            args = {"task": head.version, "state": state}
            self._add_effect(call, "update", args, [(task, head.goal, state)])

    def join(self, call: Call, task: str, parts: list[str], state: Any) -> None:
        """Join the tasks `parts` into `task` and set its `state`. With no parts, only update it."""
        if not parts:
            self.update(call, task, state)
            return
        head = self.heads[task]
        input_heads = [self.heads[input_id] for input_id in dict.fromkeys([task, *parts])]
        args = _build_task_arguments(head.continued_identity, head.goal, state)
        args["tasks"] = [input_head.version for input_head in input_heads]
        self._add_effect(call, "join", args, [(task, head.goal, state)])
        for input_head in input_heads:
            input_head.is_joined = True

    def close(self, call: Call, task: str) -> None:
        """Close `task`, unless it is already closed."""
        head = self.heads[task]
        if not head.is_closed:
            head.is_closed = True
            self._add_effect(call, "close", {"identity": head.identity}, [])

    def attach(
        self, call: Call, task: str, source: str, payload: Any, verdict: Verdict | None
    ) -> None:
        """Attach evidence from `source`, with `payload` and `verdict`, to the head of `task`."""
        self.attach_to_version(call, self.heads[task].version, source, payload, verdict)

    def attach_to_version(
        self, call: Call, version: str, source: str, payload: Any, verdict: Verdict | None
    ) -> None:
        args = {"target": version, "source": source, "payload": payload, "verdict": verdict}
        self._add_effect(call, "attach", args, [])

    def _add_effect(
        self,
        call: Call,
        operation: str,
        args: Object,
        outputs: list[TaskDefinition],
        new_task_kind: str | None = None,
    ) -> None:
        action_id = f"{call.id}/{operation}"
        occurrence = self._action_counts[action_id] = self._action_counts.get(action_id, 0) + 1
        if occurrence > 1:
            action_id += str(occurrence)
        versions = []
        for index, (task, goal, state) in enumerate(outputs):
            version, previous = f"{action_id}/{index}" if index else action_id, self.heads.get(task)
            if previous is None:
                head = TaskHead(version, goal, state, task, new_task_kind)
            elif previous.is_joined:
                head = TaskHead(version, goal, state, f"{version}/branch", previous.kind)
            else:
                head = TaskHead(
                    version, goal, state, previous.identity, previous.kind, previous.is_closed
                )
            kind = head.kind if previous is None or previous.is_joined else None
            versions.append(Output(id=version, identity=head.identity, kind=kind))
            self.heads[task] = head
        made = Made(id=action_id, versions=versions)
        call.effects.append(Effect(tool=operation, args=args, made=made, inferred=True))


def _build_task_arguments(identity: str | None, goal: Any, state: Any) -> Object:
    return {"identity": identity, "spec": {"goal": goal}, "state": state}
