"""Converts routed messages to records: activations, calls, deliveries and inferred tasks."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from dig_tag.loaders.base import NoRun, Trace
from dig_tag.loaders.builder import append_result_event
from dig_tag.loaders.conversations.message import ChatMessage, ChatToolCall, ContextKey, Recipients
from dig_tag.loaders.lifecycle import JobDelegation, JobStatus, LifecycleBuilder, LifecycleContext
from dig_tag.loaders.source import Source
from dig_tag.loaders.todos import TodoItem
from dig_tag.model.records import Call, Event, Header, Object, Record
from dig_tag.model.secrets import hash_without_secrets
from dig_tag.model.values import fingerprint, serialize_json


def build_trace(
    header: Header,
    messages: list[ChatMessage],
    source_units: list[Any],
    seed: Any,
    activation_per_message: bool = True,
) -> Trace:
    """Build the trace of one conversation. `source_units` identify the source's own messages."""
    header.title = next((m.request_goal for m in messages if m.request_goal), None)
    header.at = next((message.at for message in messages if message.at is not None), None)
    records = _ConversationReplayer(header, messages, activation_per_message).build_records()
    marks = {fingerprint([index, unit]) for index, unit in enumerate(source_units)}
    return Trace(records, marks=marks, seed=seed)


def collect_traces(source: Source, traces: Iterable[Trace]) -> list[Trace]:
    """Return the traces of `source`, adding an occurrence number to each repeated seed."""
    collected = list(traces)
    if not collected:
        raise NoRun(f"{source.name}: contains no messages")
    seed_counts: dict[str, int] = defaultdict(int)
    for trace in collected:
        key = hash_without_secrets(trace.seed, 16)
        trace.seed = [trace.seed, seed_counts[key]] if seed_counts[key] else trace.seed
        seed_counts[key] += 1
    return collected


class _ConversationReplayer:
    def __init__(
        self, header: Header, messages: list[ChatMessage], activation_per_message: bool
    ) -> None:
        self._run, self._messages = LifecycleBuilder(header), messages
        self._activation_per_message = activation_per_message
        # A context has the id of its first message, but can be assigned a job before that.
        self._context_ids: dict[tuple[str, str], str] = {
            (m.agent, m.parent_call_id): m.id for m in reversed(messages) if not m.origin
        }
        self._contexts: dict[ContextKey, LifecycleContext] = {}
        self._unread_events: dict[ContextKey, list[str]] = defaultdict(list)
        self._active_context: LifecycleContext | None = None
        self._request: str | None = None  # All agents work on the latest request.
        self._plan: list[TodoItem] = []

    def build_records(self) -> list[Record]:
        for message in self._messages:
            if message.request_goal is not None:
                self._request = f"{message.id}/request"
                self._run.add_request(self._request, message.request_goal)
            if message.origin:
                self._inject_message(message)
            else:
                self._replay_turn(message)
        if self._active_context:
            self._active_context.end()
        return self._run.records

    def _inject_message(self, message: ChatMessage) -> None:
        event_id = f"{message.id}/event"
        event = Event(
            id=event_id,
            payload=_build_payload(message),
            origin=message.origin,
            at=message.at,
            metadata=message.metadata,
        )
        agents = list(dict.fromkeys(key.agent for key in message.recipients))
        self._run.inject(event, agents, flags=message.flags, **_get_source_fields(message))
        for key in message.recipients:
            self._unread_events[key].append(event_id)

    def _replay_turn(self, message: ChatMessage) -> None:
        context, calls = self._start_turn(message), []
        if message.call_kind:
            call = context.call(
                f"{message.id}/call",
                message.tool,
                kind=message.call_kind,
                args=message.args,
                reads=message.reads,
                error=message.error,
                usage=message.usage,
                at=message.at,
                metadata=message.metadata,
                flags=list(message.flags),
                **_get_source_fields(message),
            )
            if message.text or message.extra_payload:
                append_result_event(call, "event", _build_payload(message))
            self._apply_task_changes(context, call, message)
            calls.append(call)
        calls += [self._replay_tool_call(context, message, call) for call in message.tool_calls]
        if message.recipients and calls:
            # A turn with no content of its own delivers the result of its last tool call.
            sending_call = calls[0] if calls[0].returned else calls[-1]
            self._deliver_result(context, message, message.recipients, sending_call, calls[-1])

    def _get_context(self, key: ContextKey) -> LifecycleContext:
        context = self._contexts.get(key)
        if context is None:
            # An assignee that has no message is never activated, so its id is not used.
            context_id = self._context_ids.get(key, "")
            context = self._contexts[key] = self._run.context(context_id, key.agent)
            context.subtask_group = None
        return context

    def _start_turn(self, message: ChatMessage) -> LifecycleContext:
        key = message.context_key
        context, unread_events = self._get_context(key), self._unread_events.pop(key, ())
        context.request = self._request
        context.select_task()
        if self._activation_per_message or unread_events or context is not self._active_context:
            if self._active_context:
                self._active_context.end()
            for event in unread_events:
                context.receive(event)
            context.start_activation(message.id, message.at, **_get_source_fields(message))
        self._active_context = context
        return context

    def _apply_task_changes(
        self, context: LifecycleContext, call: Call, message: ChatMessage
    ) -> None:
        if message.plan is not None:
            self._plan = message.plan
            self._run.todos.apply_snapshot(call, context.id, self._request, self._plan)
        if message.progress is not None and self._request is not None:
            context.report_progress(call, message.progress)
            if message.progress.get("is_request_satisfied") is True:
                completed = [item._replace(status="completed") for item in self._plan]
                self._run.todos.apply_snapshot(call, context.id, self._request, completed)
        if message.answer is not None:
            context.answer_request(call, message.answer)

    def _replay_tool_call(
        self, context: LifecycleContext, message: ChatMessage, tool_call: ChatToolCall
    ) -> Call:
        args, result, flags = tool_call.args, tool_call.result, tool_call.flags
        call = context.call(
            tool_call.id,
            tool_call.tool,
            kind="environment",
            args=args,
            writes=tool_call.writes,
            error=tool_call.error,
            at=message.at,
            ended_at=tool_call.ended_at,
            metadata=tool_call.metadata,
            source_id=tool_call.source_id,
            line=message.line,
            flags=flags if tool_call.has_result else [*flags, "the source shows no result for it"],
        )
        if "delegation" in tool_call.recipients.values():
            only_argument = next(iter(args.values())) if len(args) == 1 else None
            text = only_argument if isinstance(only_argument, str) else serialize_json(args)
            append_result_event(call, "event", {"text": text})
        elif tool_call.has_result:
            payload_key = "text" if isinstance(result, str) else "result"
            append_result_event(call, "event", {payload_key: result})
        context.apply_task_tool(call, result)
        if tool_call.recipients:
            self._deliver_result(context, message, tool_call.recipients, call, call)
        return call

    def _deliver_result(
        self,
        context: LifecycleContext,
        message: ChatMessage,
        recipients: Recipients,
        sending_call: Call,
        last_call: Call,
    ) -> None:
        """Send the result of `sending_call`, and add the resulting job operations to `last_call`.

        Task operations must be in call order, and the turn's tool calls may have added some.
        """
        if not sending_call.returned:
            append_result_event(sending_call, "event", {"text": ""})
        assert sending_call.returned
        event_id, payload = f"{sending_call.id}/event", sending_call.returned[0].payload
        agents_by_kind: dict[str, list[str]] = defaultdict(list)
        for key, kind in recipients.items():
            agents_by_kind[kind].append(key.agent)
            self._unread_events[key].append(event_id)
        for kind, agents in agents_by_kind.items():
            self._run.send(sending_call, event_id, agents, kind)
        if "reply" not in agents_by_kind and "delegation" not in agents_by_kind:
            return
        text = payload.get("text") or serialize_json(payload)
        if "reply" in agents_by_kind:
            status: JobStatus = "failed" if message.error else "completed"
            context.finish_job(last_call, text, status)
            context.job = None  # The agent's later turns belong to the request.
        for key, kind in recipients.items():
            if kind == "delegation":
                context.delegate_jobs(last_call, [JobDelegation(self._get_context(key), text)])


def _build_payload(message: ChatMessage) -> Object:
    has_text = message.text or not message.extra_payload
    return ({"text": message.text} if has_text else {}) | message.extra_payload


def _get_source_fields(message: ChatMessage) -> Object:
    return {"source_id": message.source_id, "line": message.line, "inferred": message.inferred}
