"""The recorder of one run: its agents, its external inputs and its activations."""

import inspect
import time
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, Self, TypedDict, Unpack

from msgspec.structs import replace

from dig_tag.errors import Rejected
from dig_tag.live.activation import Activation
from dig_tag.live.contexts import assign_available_context, assign_new_context
from dig_tag.live.conversion import to_list, to_payload
from dig_tag.live.items import (
    AgentNames,
    Event,
    Sendable,
    Version,
    get_event_id,
    get_task_id,
    get_version_id,
)
from dig_tag.live.journal import Journal
from dig_tag.live.polling import Subscription, run_handlers
from dig_tag.live.writer import RecordWriter
from dig_tag.model import nodes, policies, records
from dig_tag.model.graph import Graph
from dig_tag.model.records import Object
from dig_tag.model.secrets import Redactor


class Options(TypedDict, total=False):
    """The options of a recorder. The first five apply only if the run is new."""

    title: str | None
    project: str | None
    conversation: str | None
    metadata: Object | None
    tools: Iterable[str] | None  # If given, the only environment tools that may be called.
    tags: Iterable[str]
    agents: Iterable[str]
    policy: str | Mapping[str, str] | None  # The return policy of all task tools, or one per tool.
    redact: bool
    clock: Callable[[], int]  # Returns nanoseconds since the epoch.


class Recorder:
    """Records the run `id`. Threads and asyncio tasks may share it.

    `Store.record` and `dig_tag.record` create it. Its methods raise:

    - Rejected for an invalid value or an unknown agent, event or version;
    - Conflict if the recorder is closed or the run is being loaded;
    - NotFound if the run was deleted;
    - Unavailable if Neo4j cannot be reached.
    """

    def __init__(
        self,
        open_journal: Callable[[records.Header, str], Journal],
        get_redaction_key: Callable[[], bytes],
        run: str | None,
        **options: Unpack[Options],
    ) -> None:
        fields: Object = dict(options)
        policy_by_tool = policies.resolve_tool_policies(fields.pop("policy", None))
        redactor = Redactor(get_redaction_key) if fields.pop("redact", True) else None
        clock, agents = fields.pop("clock", time.time_ns), fields.pop("agents", ())
        fields |= {name: to_list(fields[name]) for name in ("tools", "tags") if fields.get(name)}
        self._writer = RecordWriter(
            open_journal, dict(id=run, **fields), policy_by_tool, redactor, clock
        )
        self._journal = self._writer.journal
        self.id = self._journal.run_id
        self._subscriptions: list[Subscription] = []
        try:
            self.add_agents(*to_list(agents))
        except Rejected:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop recording, and mark the run complete unless one of its activations is open."""
        self._stop_recording(force_complete=False)

    def finish(self, outcome: str | None = None, score: float | None = None) -> None:
        """Record `outcome` and `score` if given, stop recording and mark the run complete."""
        if outcome is not None:
            self.outcome(outcome, score)
        self._stop_recording(force_complete=True)

    def outcome(self, outcome: str, score: float | None = None, detail: Any = None) -> None:
        """Set the run's `outcome`, such as `success`, with a `score` and any JSON `detail`."""
        fields = {"outcome": outcome, "score": score, "detail": detail}
        self._writer.write_record(self._writer.build_record(records.Outcome, **fields))

    # External inputs

    def add_agents(self, *names: str) -> None:
        """Add the agents `names`, so that they can receive events. Existing ones are unchanged."""
        agent_records = [self._writer.build_record(records.AddAgent, name=name) for name in names]

        def apply_records(graph: Graph) -> None:
            for record in agent_records:
                self._ensure_agent(graph, record)

        if agent_records:
            self._writer.run_transaction(apply_records)

    def inject(
        self,
        message: Any,
        to: AgentNames = (),
        *,
        origin: str | None = None,
        metadata: Object | None = None,
    ) -> Event:
        """Deliver an external `message` to the agents `to`, and return its event.

        `origin`, such as `user` for a prompt, and `metadata` are stored on the event.
        """
        event = {"payload": to_payload(message), "origin": origin, "metadata": metadata}
        record = self._writer.build_record(records.Inject, event=event, to=to_list(to))
        return self._writer.run_transaction(
            lambda graph: Event.from_graph(graph, self._apply_injection(graph, record))
        )

    def inject_task(
        self,
        goal: Any,
        state: Any = None,
        to: AgentNames = (),
        *,
        rule: Any = None,
        kind: str | None = None,
        identity: str | None = None,
        id: str | None = None,
        metadata: Object | None = None,
    ) -> Version:
        """Create an external task, announce it to the agents `to`, and return its first version.

        `goal`, `state`, `rule` and `kind` are as in `Activation.open`. `identity` and `id` set the
        task's id and the version's id. `metadata` is stored on the version.
        """
        writer = self._writer
        record = writer.build_record(
            records.InjectTask,
            spec={"goal": goal, "rule": rule},
            state=state,
            version={"id": id, "identity": identity, "kind": kind, "metadata": metadata},
        )
        announcement = writer.build_record(records.Inject, event={"payload": {}}, to=to_list(to))

        def apply_records(graph: Graph) -> Version:
            for agent in announcement.to:
                graph.get_node(nodes.Agent, agent)  # Rejects an unknown agent before any change.
            output = replace(record.version or records.Output(), at=writer.get_timestamp(graph))
            node = self._journal.apply_record(replace(record, version=output))
            assert isinstance(node, nodes.TaskVersion)
            payload = policies.build_announcement_payload(
                graph, node, writer.policy_by_tool.get("observe")
            )
            event = records.Event(payload=payload, origin="tag")
            event_id = self._apply_injection(graph, replace(announcement, event=event))
            return Version.from_node(node, event_id)

        return writer.run_transaction(apply_records)

    def route(self, event: Sendable, to: AgentNames, executor: str = "runtime") -> None:
        """Deliver an existing `event` to the agents `to`, with no sender, as `executor`."""
        fields = {"event": get_event_id(event), "to": to_list(to), "executor": executor}
        self._writer.write_record(self._writer.build_record(records.Route, **fields))

    def evidence(
        self,
        version: Version | str | None,
        payload: Any = None,
        *,
        source: str,
        verdict: records.Verdict | None = None,
    ) -> None:
        """Add `payload` as evidence from an external `source` on `version`, or with None the run.

        `verdict` is `pass`, `fail` or `unknown`.
        """
        target = None if version is None else get_version_id(version)
        fields = {"target": target, "payload": payload, "source": source, "verdict": verdict}
        self._writer.write_record(self._writer.build_record(records.AddEvidence, **fields))

    # Activations

    def activation(
        self,
        agent: str,
        inputs: Iterable[Sendable] | None = None,
        *,
        fresh: bool = False,
        context: str | None = None,
        cumulative: bool = False,
        task: Version | str | None = None,
        metadata: Object | None = None,
    ) -> Activation:
        """Open and return an activation of `agent`, adding the agent if it is new.

        By default it receives the agent's pending events, and its context's events stay available.
        With `inputs` it has only those, plus its context's events if `cumulative`. `fresh` starts
        a new context, and `context` continues that of an earlier activation. `task` is the default
        task of its calls, and `metadata` is stored on it.

        Raises Rejected if this recorder already has an open activation in the context.
        """
        writer = self._writer
        record = writer.build_record(
            records.Start,
            agent=agent,
            inputs=None if inputs is None else [get_event_id(item) for item in to_list(inputs)],
            context=context,
            cumulative=cumulative,
            task=get_task_id(task),
            metadata=metadata,
        )

        def apply_start(graph: Graph) -> Activation:
            self._ensure_agent(graph, records.AddAgent(name=record.agent))
            if fresh:
                start = assign_new_context(graph, record)
            else:
                start = assign_available_context(graph, record, writer.open_activation_ids)
            node = self._journal.apply_record(replace(start, at=writer.get_timestamp(graph)))
            assert isinstance(node, nodes.Activation)
            events = [Event.from_graph(graph, id, node.agent) for id in graph.list_inputs(node)]
            return Activation(writer, node, events, graph.run.tools)

        # Until its id is in the set, another thread would take the activation for a crashed one.
        with writer.lock:
            activation = writer.run_transaction(apply_start)
            writer.open_activation_ids.add(activation.id)
        return activation

    def agent[T](self, name: str, **options: Any) -> Callable[[Callable[..., T]], Callable[..., T]]:
        """Return a decorator that runs each call of a function in an activation of agent `name`.

        The function receives the activation as its first argument. `options` go to `activation`.
        """
        self.add_agents(name)

        def wrap_function(function: Callable[..., Any]) -> Callable[..., Any]:
            def call_sync(*args: Any, **kwargs: Any) -> Any:
                with self.activation(name, **options) as activation:
                    return function(activation, *args, **kwargs)

            async def call_async(*args: Any, **kwargs: Any) -> Any:
                with self.activation(name, **options) as activation:
                    return await function(activation, *args, **kwargs)

            is_async = inspect.iscoroutinefunction(function)
            return wraps(function)(call_async if is_async else call_sync)

        return wrap_function

    # Reads, which are not recorded

    def agents(self) -> list[str]:
        """Return the names of the run's agents, in the order in which they were added."""
        return self._writer.run_transaction(lambda graph: graph.list_agent_ids())

    def inbox(self, agent: str, skip: int = 0) -> list[Event]:
        """Return the events delivered to `agent`, in order of arrival, after the first `skip`."""
        return self._read_delivered_events(agent, lambda graph: graph.list_inbox(agent, skip))

    def pending(self, agent: str) -> list[Event]:
        """Return the events delivered to `agent` that none of its activations has received."""
        return self._read_delivered_events(agent, lambda graph: graph.list_pending_events(agent))

    def waiting(self, agents: AgentNames) -> list[str]:
        """Return those of `agents` that have pending events."""
        names = to_list(agents)
        return self._writer.run_transaction(
            lambda graph: [name for name in names if graph.list_pending_events(name)]
        )

    def frontier(self) -> list[Version]:
        """Return the latest version of each open task."""

        def read_frontier(graph: Graph) -> list[Version]:
            ids = (version["id"] for version in policies.observe_tasks(graph)["frontier"])
            return [Version.from_node(graph.get_node(nodes.TaskVersion, id)) for id in ids]

        return self._writer.run_transaction(read_frontier)

    def version(self, id: str) -> Version:
        """Return the task version `id`. Raises Rejected if there is none."""
        return self._writer.run_transaction(
            lambda graph: Version.from_node(graph.get_node(nodes.TaskVersion, id))
        )

    def event(self, id: str) -> Event:
        """Return the event `id`. Raises Rejected if there is none."""
        return self._writer.run_transaction(lambda graph: Event.from_graph(graph, id))

    def subscribe(self, agent: str, callback: Callable[[Event], object]) -> Subscription:
        """Call `callback` from a background thread with each later event delivered to `agent`.

        Returns the subscription, which runs until its `cancel()` or until the recorder closes.
        """
        subscription = Subscription(agent, callback, self._journal.get_revision, self.inbox)
        self._subscriptions.append(subscription)
        return subscription

    async def serve(
        self, handlers: Mapping[str, Callable[[Activation], Any]], idle: float | None = 0
    ) -> None:
        """Call `handlers[agent]` in a new activation whenever that agent has pending events.

        Handlers run concurrently. Returns when all have been idle for `idle` seconds, or never if
        `idle` is None. A handler's exception cancels the other handlers and propagates.
        """
        self.add_agents(*handlers)
        await run_handlers(
            handlers, idle, self._journal.get_revision, self.waiting, self.activation
        )

    def _ensure_agent(self, graph: Graph, record: records.AddAgent) -> None:
        if graph.find_node(nodes.Agent, record.name) is None:
            self._journal.apply_record(record)

    def _apply_injection(self, graph: Graph, record: records.Inject) -> str:
        event = replace(record.event, at=self._writer.get_timestamp(graph))
        node = self._journal.apply_record(replace(record, event=event))
        assert node
        return node.id

    def _read_delivered_events(
        self, agent: str, list_event_ids: Callable[[Graph], list[str]]
    ) -> list[Event]:
        def read_events(graph: Graph) -> list[Event]:
            graph.get_node(nodes.Agent, agent)  # Rejects an unknown agent.
            return [Event.from_graph(graph, id, agent) for id in list_event_ids(graph)]

        return self._writer.run_transaction(read_events)

    def _stop_recording(self, force_complete: bool) -> None:
        while self._subscriptions:
            self._subscriptions.pop().cancel()
        self._writer.close(force_complete)
