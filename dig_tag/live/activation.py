"""An activation: one turn of one agent, and the calls that it can make."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar, Token
from typing import Any, Literal, Self, TypedDict, Unpack

from dig_tag.errors import Rejected
from dig_tag.live.conversion import to_json_value, to_list, to_payload
from dig_tag.live.items import (
    AgentNames,
    Event,
    Evidence,
    Feedback,
    Sendable,
    Version,
    get_event_id,
    get_task_id,
    get_version_id,
)
from dig_tag.live.writer import RecordWriter
from dig_tag.model import nodes, records, times
from dig_tag.model.graph import Graph
from dig_tag.model.records import Object

SendKind = Literal["message", "delegation", "handoff", "reply"]
type ErrorValue = BaseException | str | None
_PART_KEYS = {"goal", "rule", "state", "identity", "kind"}
_FAILED_CALL_FIELDS = ("kind", "task", "metadata", "usage")

_CURRENT_ACTIVATION: ContextVar[Activation | None] = ContextVar("dig_tag_activation", default=None)


def current() -> Activation | None:
    """Return the activation of the innermost enclosing `with` block, or None outside one."""
    return _CURRENT_ACTIVATION.get()


class UsageOptions(TypedDict, total=False):
    """`tokens_in` includes `tokens_cached`. `cost` is in US dollars."""

    tokens_in: int | None
    tokens_out: int | None
    tokens_cached: int | None
    cost: float | None


class CallOptions(UsageOptions, total=False):
    """The options of every call. `task` is the task to which the call's cost is attributed."""

    task: Version | str | None
    metadata: Object | None


class Activation:
    """One turn of an agent. `Recorder.activation` creates it.

    Every call method takes the `CallOptions` as keywords and commits before it returns. A call
    that violates a rule raises Rejected, changes no task and is recorded as a failed call.
    Any method can also raise the storage errors that `Recorder` lists.

    Attributes:
        inputs: The events that are new to this activation's context.
        task: The default for each call's `task` option. It may be set at any time.
        last: The last event that the latest environment or model call returned, if any.
    """

    def __init__(
        self,
        writer: RecordWriter,
        node: nodes.Activation,
        inputs: list[Event],
        declared_tools: list[str] | None,
    ) -> None:
        self.id, self.agent, self.context = node.id, node.agent, node.context
        self.inputs = inputs
        self.task: Version | str | None = node.task
        self.last: Event | None = None
        self.ended = False
        self._writer, self._declared_tools = writer, declared_tools
        self._context_tokens: list[Token[Activation | None]] = []

    def __repr__(self) -> str:
        return f"<Activation {self.id} of {self.agent}>"

    def __enter__(self) -> Self:
        self._context_tokens.append(_CURRENT_ACTIVATION.set(self))
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        _CURRENT_ACTIVATION.reset(self._context_tokens.pop())
        if not self.ended:
            self.end(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, error_type: object, error: BaseException | None, traceback: object
    ) -> None:
        self.__exit__(error_type, error, traceback)

    def end(self, error: ErrorValue = None, **usage: Unpack[UsageOptions]) -> None:
        """End the activation, as failed if `error` is given. Raises Rejected if it has ended.

        `usage` holds the tokens and cost that its calls did not report.
        """
        fields = {"activation": self.id, "error": _encode_error(error), "usage": usage or None}
        self._writer.write_record(self._writer.build_record(records.End, **fields))
        self.ended = True
        self._writer.open_activation_ids.discard(self.id)

    # Task calls

    def open(
        self,
        goal: Any,
        state: Any = None,
        *,
        rule: Any = None,
        kind: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Version:
        """Create a task with `goal` and `state`, and return its first version.

        `rule` is its completion criterion, and `kind` a label that groups similar tasks.
        """
        args = {"spec": {"goal": goal, "rule": rule}, "state": state}
        return self._call_task_tool("open", args, options, [kind])[0]

    def edit(
        self, version: Version | str, /, goal: Any, rule: Any = None, **options: Unpack[CallOptions]
    ) -> Version:
        """Replace `goal` and `rule`, and return the new version. A stale `version` branches."""
        args = {"task": get_version_id(version), "spec": {"goal": goal, "rule": rule}}
        return self._call_task_tool("edit", args, options)[0]

    def update(
        self, version: Version | str, /, state: Any, **options: Unpack[CallOptions]
    ) -> Version:
        """Replace `state`, and return the new version. A stale `version` branches."""
        args = {"task": get_version_id(version), "state": state}
        return self._call_task_tool("update", args, options)[0]

    def split(
        self,
        version: Version | str,
        /,
        parts: Iterable[str | Object],
        **options: Unpack[CallOptions],
    ) -> list[Version]:
        """Split `version` into two or more `parts`, and return a version for each.

        A part is a goal, or a dict of `goal` and any of `rule`, `state`, `identity` and `kind`.
        """
        entries = [part if isinstance(part, dict) else {"goal": part} for part in to_list(parts)]
        args = {"task": get_version_id(version), "parts": [_encode_part(part) for part in entries]}
        if unknown_keys := {str(key) for part in entries for key in part} - _PART_KEYS:
            error = Rejected(
                f"a part has no {min(unknown_keys)!r}; it has {', '.join(sorted(_PART_KEYS))}"
            )
            raise self._record_rejection("split", args | {"parts": entries}, error)
        return self._call_task_tool("split", args, options, [part.get("kind") for part in entries])

    def join(
        self,
        versions: Iterable[Version | str],
        /,
        goal: Any,
        state: Any = None,
        *,
        rule: Any = None,
        identity: Version | str | None = None,
        kind: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Version:
        """Combine `versions` of two or more tasks, and return the resulting version.

        It belongs to a new task, unless `identity` names the task of one of the inputs.
        `goal`, `state`, `rule` and `kind` are as in `open`.
        """
        part = _encode_part({"goal": goal, "rule": rule, "state": state, "identity": identity})
        args = {"tasks": [get_version_id(version) for version in to_list(versions)]} | part
        return self._call_task_tool("join", args, options, [kind])[0]

    def close(self, identity: Version | str, /, **options: Unpack[CallOptions]) -> Event:
        """Close the task `identity`, and return the call's event.

        This also closes each task that was split or joined only into closed tasks.
        """
        args = {"identity": get_task_id(identity)}
        return self._record_call("close", args, options, self._get_returned_events)[0]

    def attach(
        self,
        version: Version | str,
        /,
        payload: Any = None,
        *,
        verdict: records.Verdict | None = None,
        source: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Evidence:
        """Attach `payload` as evidence on exactly `version`, and return the evidence.

        `verdict` is `pass`, `fail` or `unknown`. `source` defaults to this activation's id.
        """
        target = get_version_id(version)

        def build_evidence(graph: Graph, call: nodes.Call) -> Evidence:
            [evidence_id] = (link.id for link in call.links if link.type == "ATTACHED")
            node = graph.get_node(nodes.Evidence, evidence_id)
            return Evidence(evidence_id, target, node.verdict, self._get_returned_ids(graph)[0])

        args = {"target": target, "payload": payload, "source": source}
        args |= _omit_none(verdict=verdict)
        return self._record_call("attach", args, options, build_evidence)

    def observe(self, **options: Unpack[CallOptions]) -> Event:
        """Return an event whose `versions` are the latest versions of the open tasks."""
        return self._record_call("observe", {}, options, self._get_returned_events)[0]

    # Messages

    def send(
        self,
        event: Sendable,
        to: AgentNames,
        kind: SendKind = "message",
        **options: Unpack[CallOptions],
    ) -> None:
        """Deliver `event`, which must be available to this activation, to the agents `to`.

        A Version or Evidence sends the event that returned it. `kind` is `message`, `delegation`,
        `handoff` or `reply`.
        """
        args = {"event": get_event_id(event), "to": to_list(to)}
        if kind != "message":
            args["kind"] = kind
        self._record_call("send", args, options, _ignore_result)

    def say(
        self,
        message: Any,
        to: AgentNames,
        kind: SendKind = "message",
        **options: Unpack[CallOptions],
    ) -> Event:
        """Record `message` as a call of the tool `message`, then `send` and return its event."""
        [event] = self._record_external_call("environment", "message", {}, [message], options)
        self.send(event, to, kind, task=options.get("task"), metadata=options.get("metadata"))
        return event

    # Environment and model calls

    def call(
        self,
        tool: str,
        args: Object | None = None,
        *results: Any,
        reads: str | Iterable[str] = (),
        writes: str | Iterable[str] = (),
        error: ErrorValue = None,
        started: float | None = None,
        **options: Unpack[CallOptions],
    ) -> Event | None:
        """Record a finished call of `tool` with `args`, and return its last event, if any.

        Each of `results` that is not None becomes an event. `reads` and `writes` name resources,
        `error` marks the call failed, and `started` is the `time.time()` at which it began.
        """
        if tool in records.BUILT_IN_TOOLS:
            rejection = Rejected(f"{tool!r} is a built-in tool; use its own method")
            raise self._record_rejection(tool, args, rejection)
        self._record_external_call(
            "environment",
            tool,
            args,
            [result for result in results if result is not None],
            options,
            error,
            started,
            reads=to_json_value(to_list(reads)),
            writes=to_json_value(to_list(writes)),
        )
        return self.last

    def model(
        self,
        name: str,
        prompt: Any = None,
        reply: Any = None,
        *,
        error: ErrorValue = None,
        started: float | None = None,
        **options: Unpack[CallOptions],
    ) -> Event | None:
        """Record a finished call of the model `name`, and return the event of `reply`, if any.

        A dict `prompt` is stored as the call's arguments. `error` and `started` are as in `call`.
        """
        args = prompt if isinstance(prompt, dict) else _omit_none(prompt=prompt)
        results = [] if reply is None else [reply]
        self._record_external_call("model", name, args, results, options, error, started)
        return self.last

    def require_tool(self, tool: str) -> None:
        """Raise Rejected, before `tool` runs, if its call could not be recorded."""
        if self.ended:
            raise Rejected(f"activation {self.id!r} has ended; open a new one")
        if self._declared_tools is not None and tool not in self._declared_tools:
            self.call(tool)  # The rules reject it, and the attempt is recorded.

    def _record_external_call(
        self,
        kind: str,
        tool: str,
        args: Object | None,
        results: list[Any],
        options: CallOptions,
        error: ErrorValue = None,
        started: float | None = None,
        **fields: Any,
    ) -> list[Event]:
        fields |= {
            "kind": kind,
            "returned": [_encode_result(result) for result in results],
            "error": _encode_error(error),
            "at": None if started is None else times.from_seconds(started),
        }
        events = self._record_call(
            tool, to_json_value(args or {}), options, self._get_returned_events, **fields
        )
        self.last = events[-1] if events else None
        return events

    def _call_task_tool(
        self, tool: str, args: Object, options: CallOptions, kinds: Iterable[str | None] = ()
    ) -> list[Version]:
        def build_versions(graph: Graph, call: nodes.Call) -> list[Version]:
            [event_id] = self._get_returned_ids(graph)
            can_branch = tool in ("edit", "update")
            return [
                Version.from_node(node, event_id, can_branch and node.index == 0)
                for node in graph.list_newest_versions()
            ]

        fields = {"made": {"versions": [{"kind": kind} for kind in kinds]}} if any(kinds) else {}
        return self._record_call(tool, args, options, build_versions, **fields)

    def _record_call[T](
        self,
        tool: str,
        args: Object,
        options: CallOptions,
        build_result: Callable[[Graph, nodes.Call], T],
        **fields: Any,
    ) -> T:
        usage: Object = dict(options)
        fields["task"] = get_task_id(usage.pop("task", None) or self.task)
        fields["metadata"], fields["usage"] = usage.pop("metadata", None), usage or None
        try:
            record = self._writer.build_record(
                records.Call, activation=self.id, tool=tool, args=args, **fields
            )
            return self._writer.write_call(record, build_result)
        except Rejected as error:
            raise self._record_rejection(tool, args, error, fields) from None

    def _record_rejection(
        self, tool: object, args: object, error: Rejected, fields: Object | None = None
    ) -> Rejected:
        """Record a failed call with those of `args` and `fields` that are valid. Return `error`."""
        if self.ended:
            return error
        tool_name = tool if isinstance(tool, str) and tool else "unnamed"
        required = {"activation": self.id, "tool": tool_name, "error": _encode_error(error)}
        with_args = {"args": to_payload(to_json_value(args or {}))}
        with_fields = (
            {name: fields[name] for name in _FAILED_CALL_FIELDS if name in fields} if fields else {}
        )
        for optional in (with_args | with_fields, with_args, {}):
            with suppress(Rejected):
                record = self._writer.build_record(records.Call, **required, **optional)
                self._writer.write_call(record, _ignore_result)
                break
        return error

    def _get_returned_ids(self, graph: Graph) -> list[str]:
        return graph.get_node(nodes.Activation, self.id).last_returned or []

    def _get_returned_events(self, graph: Graph, call: nodes.Call) -> list[Event]:
        return [Event.from_graph(graph, event_id) for event_id in self._get_returned_ids(graph)]


def _ignore_result(graph: Graph, call: nodes.Call) -> None:
    return None


def _omit_none(**values: Any) -> Object:
    return {name: value for name, value in values.items() if value is not None}


def _encode_part(part: Object) -> Object:
    spec = {"goal": part.get("goal"), "rule": part.get("rule")}
    return {"identity": get_task_id(part.get("identity")), "spec": spec, "state": part.get("state")}


def _encode_result(result: Any) -> Object:
    if isinstance(result, Feedback):
        return _encode_result(result.value) | {"origin": result.origin, "metadata": result.metadata}
    return {"payload": to_payload(to_json_value(result))}


def _encode_error(error: ErrorValue) -> Object | None:
    if isinstance(error, BaseException):
        return {"type": type(error).__name__, "message": str(error)}
    return None if error is None else {"message": error}
