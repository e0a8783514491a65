"""Converts the inferred structure of a trace to records, in causal order."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from dig_tag.loaders.lifecycle import JobDelegation, LifecycleBuilder, LifecycleContext
from dig_tag.loaders.spans import evaluations, messages, results
from dig_tag.loaders.spans.declarations import DeclarationApplier
from dig_tag.loaders.spans.flows import AgentFlow, get_step_agent
from dig_tag.loaders.spans.span import read_text
from dig_tag.loaders.spans.step import SpanStep
from dig_tag.loaders.spans.structure import TraceJob, TraceStructure
from dig_tag.model.records import (
    BUILT_IN_TOOLS,
    AddEvidence,
    Call,
    Event,
    Failure,
    Header,
    Object,
    Record,
    Start,
)

# A sort key, a handler, and the handler's argument.
type _TimelineEntry = tuple[tuple[int, ...], Callable[[Any], None], Any]


class _AgentSpanState:
    __slots__ = (
        "context",
        "has_new_input",
        "job",
        "last_call",
        "last_call_index",
        "last_output",
        "result",
    )

    def __init__(self, context: LifecycleContext, job: TraceJob | None) -> None:
        self.context, self.job = context, job
        self.last_call: Call | None = None
        self.last_call_index = 0  # The record count just after `last_call` was added.
        self.last_output: Object = {}  # The output of the last call that is not auxiliary.
        self.has_new_input = False  # Whether an event arrived after `last_call`.
        self.result: tuple[Call, Event] | None = None  # Set when the agent finishes.


class SpanRecordBuilder:
    """Builds the records of one trace.

    Spans have no call for a delegation or a result. Where causal order allows it, such an effect
    is added to the agent's last call; otherwise the builder adds an inferred call.
    """

    def __init__(self, header: Header, structure: TraceStructure) -> None:
        self._structure, self._run = structure, LifecycleBuilder(header)
        self._declarations = DeclarationApplier(self._run.tasks)
        self._agent_states: dict[SpanStep | None, _AgentSpanState] = {}
        self._calls: dict[SpanStep, Call] = {}
        self._jobs_by_tool: dict[SpanStep | None, list[TraceJob]] = {}
        # Task operations and calls by evaluators. Their output is not the agent's result.
        self._auxiliary_call_ids: set[str | None] = set()
        self._flow_sources = {flow.source for flow in structure.flows}
        self._returned_subjobs: dict[TraceJob | None, list[TraceJob]] = {}
        # The `last_call_index` of each job's last task operation. The key None is for to-dos.
        self._last_change_indexes: dict[TraceJob | None, int] = {}
        self._pending_evidence: list[
            tuple[AddEvidence, TraceJob | None, _AgentSpanState | None, Call | None]
        ] = []

    def build_records(self) -> list[Record]:
        for agent in self._structure.agents:
            self._create_agent_state(agent)
        for _, handler, argument in self._build_timeline():
            handler(argument)
        for agent in self._structure.agents:  # A late call may have started another activation.
            if not results.is_agent_running(agent):
                self._agent_states[agent].context.end()
        self._append_evidence()
        self._clear_inherited_tasks()
        return self._run.records

    def _build_timeline(self) -> list[_TimelineEntry]:
        structure, timeline = self._structure, list[_TimelineEntry]()
        for agent in structure.agents:
            timeline.append((agent.start_key, self._start_agent, agent))
            timeline.append(((*agent.end_key, 2), self._finish_agent, agent))
        timeline += [(self._get_call_time(s), self._add_span_call, s) for s in structure.calls]
        for flow in structure.flows:
            ready_at = (
                flow.delivery_key
                if flow.source.role == "agent"
                else self._get_call_time(flow.source)
            )
            sort_key = (*max(ready_at, flow.delivery_key, flow.source.start_key), 1)
            timeline.append((sort_key, self._deliver_flow, flow))
        for step in structure.steps:
            if step.role == "evaluation" or "evaluated" in step.facts:
                timeline.append((step.end_key, self._collect_evidence, step))
            if "linked" in step.facts:
                timeline.append(((*step.start_key, 1), self._inject_external_links, step))
        timeline.sort(key=itemgetter(0))
        return timeline

    def _clear_inherited_tasks(self) -> None:
        """Clear `Call.task` where it equals the task of the call's activation.

        An agent's span arrives after those of its calls, and must not cause them to be rewritten.
        """
        tasks_by_activation = {}
        for record in self._run.records:
            if type(record) is Start:
                tasks_by_activation[record.id] = record.task
            elif type(record) is Call and record.task == tasks_by_activation[record.activation]:
                record.task = None

    def _get_call_time(self, step: SpanStep) -> tuple[int, int]:
        """Order a tool call after its nested calls, unless it delegates or sends to an agent."""
        if (
            step.children
            and step.role == "tool"
            and not (step in self._jobs_by_tool or step in self._flow_sources)
        ):
            return step.end_key
        return step.start_key

    def _create_agent_state(self, agent: SpanStep) -> None:
        span, job = agent.span, self._structure.jobs.get(agent)
        metadata = agent.metadata
        if agent.input is not None and not (job and job.first_agent is agent and job.caller):
            input_payload = messages.build_message_payload(agent.input, "user")
            if not job or input_payload != job.request_payload:
                metadata["input"] = agent.input
        context = self._run.context(
            span.id,
            agent.name,
            at=span.start,
            source_id=None if agent.inferred else span.id,
            inferred=agent.inferred,
            flags=agent.flags,
            metadata=metadata or None,
        )
        self._agent_states[agent] = _AgentSpanState(context, job)
        if job is None:
            return
        # Agents that hand off to each other share the job, and therefore its subtasks.
        task = context.subtask_group = job.task_id
        if job.kind == "request":
            context.request = context.task = task
        else:
            context.assign_job(task, job.caller.name if job.caller else None)
        if job.first_agent is agent and job.tool:
            self._jobs_by_tool.setdefault(job.tool, []).append(job)

    def _start_agent(self, agent: SpanStep) -> None:
        state, span = self._agent_states[agent], agent.span
        job = state.job
        if job is None or job.first_agent is not agent:
            return
        if job.caller is None:
            origin = "user" if job.kind == "request" else "external"
            event = Event(
                id=job.prompt_event_id, payload=job.request_payload, origin=origin, at=span.start
            )
            self._run.inject(event, [agent.name], source_id=None if agent.inferred else span.id)
        elif job.tool is None:
            caller = self._agent_states[job.caller]
            call = caller.last_call
            if not (call and call.kind != "environment" and self._can_reuse_last_call(caller)):
                call = self._add_inferred_call(
                    caller, f"{span.id}/delegate", "delegate", span.start
                )
            self._delegate_jobs(caller, call, [job])
        _receive_event(state, job.prompt_event_id)

    def _add_span_call(self, step: SpanStep) -> None:
        state, span, facts = self._agent_states[step.owner], step.span, step.facts
        context = state.context
        jobs, failure = self._jobs_by_tool.get(step), results.get_step_failure(step)
        if step.role == "model":
            kind, output = "model", step.output_payload
            args = {} if step.input is None else {"messages": step.input}
        else:
            kind = "send" if jobs else facts.get("kind", "environment")
            output = messages.build_tool_result_payload(step.output)
            args = step.input
            if type(args) is not dict:
                args = {} if args is None else {"input": args}
        has_result = not jobs and (output or not (failure or kind == "task"))
        returned = [Event(id=span.id + "/out", payload=output, at=span.end)] if has_result else []
        call = context.call(
            span.id,
            step.name,
            # With another kind, the rules would treat a tool named `send` or `open` as built in.
            kind="environment" if step.name in BUILT_IN_TOOLS and kind != "model" else kind,
            args=args,
            returned=returned,
            error=failure,
            usage=step.usage,
            at=span.start,
            ended_at=span.end and max(span.end, span.start or 0),
            metadata=step.metadata,
            source_id=None if step.inferred else span.id,
            inferred=step.inferred,
            flags=step.flags,
        )
        self._calls[step] = call
        self._register_call(state, call)
        if kind != "task" and "judging" not in facts:
            state.last_output = {} if jobs else output
        else:
            self._auxiliary_call_ids.add(span.id)
        if facts:
            call.source_id = facts.get("source_id", call.source_id)
            call.task = (
                facts.get("task") or (step.owner and step.owner.facts.get("task")) or call.task
            )
        if jobs:
            self._delegate_jobs(state, call, jobs)
        if "declared" in facts:
            self._declarations.apply_declaration(
                call, facts["declared"], context.agent, context.task
            )
            self._last_change_indexes[state.job] = state.last_call_index
        elif kind == "environment" and context.apply_task_tool(call, step.output):
            self._last_change_indexes[None] = state.last_call_index

    def _add_inferred_call(
        self, state: _AgentSpanState, call_id: str, tool: str, at: int | None
    ) -> Call:
        call = state.context.call(call_id, tool, kind="send", returned=[], at=at, inferred=True)
        self._register_call(state, call)
        return call

    def _register_call(self, state: _AgentSpanState, call: Call) -> None:
        state.last_call, state.last_call_index = call, len(self._run.records)
        state.has_new_input = False
        job = state.job
        if job and job not in self._last_change_indexes:  # No call delegated the job.
            state.context.open_assignment(call, job.goal)
            self._last_change_indexes[job] = state.last_call_index

    def _can_reuse_last_call(
        self, state: _AgentSpanState, subjobs: Iterable[TraceJob] = ()
    ) -> bool:
        """Return whether the last call follows all inputs and all changes to the agent's tasks."""
        if state.last_call is None or state.has_new_input:
            return False
        for job in (None, state.job, *subjobs):
            if self._last_change_indexes.get(job, 0) > state.last_call_index:
                return False
        return True

    def _delegate_jobs(self, caller: _AgentSpanState, call: Call, jobs: list[TraceJob]) -> None:
        delegations = []
        for job in jobs:
            event = Event(
                id=job.prompt_event_id, payload=job.request_payload, origin="agent", at=call.at
            )
            results.ensure_returned_events(call).append(event)
            assignee = self._agent_states[job.first_agent].context
            delegations.append(JobDelegation(assignee, job.goal, event.id, job.task_id))
            self._last_change_indexes[job] = caller.last_call_index
        # The caller's result joins only the jobs that return before the caller finishes.
        caller.context.delegate_jobs(call, delegations, join_results=False)
        if caller.job:
            self._last_change_indexes[caller.job] = caller.last_call_index

    def _deliver_flow(self, flow: AgentFlow) -> None:
        sender, recipient = self._agent_states[flow.sender], self._agent_states[flow.recipient]
        if flow.source.role != "agent":
            call = self._calls[flow.source]
            event = results.ensure_output_event(call)
        elif sender.result:
            call, event = sender.result
        else:
            call_id = f"{flow.source.span.id}/{flow.kind}{len(self._run.records)}"
            at = flow.recipient.span.start
            call = sender.last_call or self._add_inferred_call(sender, call_id, flow.kind, at)
            event = results.ensure_output_event(call)
        if flow.sender.name != flow.recipient.name:  # An agent does not send to itself.
            self._run.send(call, event.id or "", [flow.recipient.name], flow.kind)
        if recipient.result is None:
            _receive_event(recipient, event.id or "")

    def _inject_external_links(self, step: SpanStep) -> None:
        """Inject an event for each link to a span that is not in this trace."""
        state, span = self._agent_states[get_step_agent(step)], step.span
        for number, link in enumerate(step.facts["linked"], 1):
            event_id, payload = f"{span.id}/link{number}", {"trace": link.trace_id, "span": link.id}
            event = Event(id=event_id, payload=payload, origin="link", at=span.start)
            self._run.inject(event, [state.context.agent], source_id=span.id)
            _receive_event(state, event_id)

    def _finish_agent(self, agent: SpanStep) -> None:
        state, span = self._agent_states[agent], agent.span
        if results.is_agent_running(agent):
            if state.last_call is None:
                state.context.start_activation(span.id)
            return
        job = state.job if state.job and state.job.last_agent is agent else None
        failure = results.get_step_failure(agent)
        if job is None and agent.inferred and state.last_call and not state.has_new_input:
            state.context.end(span.end, failure)
            return
        if job:
            can_reuse = self._can_reuse_last_call(state, self._returned_subjobs.get(job, ()))
        else:
            can_reuse = not state.has_new_input
        call = state.last_call if can_reuse else None
        call = call or self._add_inferred_call(state, f"{span.id}/answer", "answer", span.end)
        if call.id in self._auxiliary_call_ids:
            agent.output_payload = agent.output_payload or state.last_output
        event = results.resolve_result_event(agent, call, job)
        state.result = call, event
        if job:
            self._finish_job(job, state, call, event, failure)
        ended_at = span.end and max(span.end, call.ended_at or 0, span.start or 0)
        state.context.end(ended_at, failure, agent.usage)

    def _finish_job(
        self,
        job: TraceJob,
        state: _AgentSpanState,
        call: Call,
        event: Event,
        failure: Failure | None,
    ) -> None:
        context, text = state.context, _get_result_text(event)
        parts = [subjob.task_id for subjob in self._returned_subjobs.pop(job, ())]
        if job.kind == "request":
            context.answer_request(call, text, error=failure, parts=parts)
        else:
            context.finish_job(call, text, error=failure, parts=parts)
        self._last_change_indexes[job] = state.last_call_index
        if job.caller and results.is_job_awaited(job):
            caller = self._agent_states[job.caller]
            context.send_reply(call, event.id or "")
            if caller.result is None:
                _receive_event(caller, event.id or "")
                self._returned_subjobs.setdefault(caller.job, []).append(job)

    def _collect_evidence(self, step: SpanStep) -> None:
        """Queue evaluations for the job of the agent that `step` links to or is nested in."""
        state = self._agent_states.get(get_step_agent(step.facts.get("about", step)))
        job = (state and state.job) or self._structure.request
        head = self._run.tasks.heads.get(job.task_id) if job else None
        last_call = state.last_call if state else None
        is_intermediate = step.role == "evaluation" and state and last_call and not state.result
        for record in evaluations.extract_evidence(step):
            record.target = head.version if head and is_intermediate else None
            self._pending_evidence.append((record, job, state, last_call))

    def _append_evidence(self) -> None:
        """Append the queued evidence. Unless its agent continued, it targets the final version."""
        heads = self._run.tasks.heads
        for record, job, state, evaluated_call in self._pending_evidence:
            last_call = state.last_call if state else None
            has_continued = last_call and last_call is not evaluated_call and not last_call.inferred
            if not (record.target and has_continued) and job and job.task_id in heads:
                record.target = heads[job.task_id].version
            self._run.records.append(record)


def _receive_event(state: _AgentSpanState, event_id: str) -> None:
    state.context.receive(event_id)
    state.has_new_input = True


def _get_result_text(result: Event) -> str | None:
    text, output = result.payload.get("text"), result.payload.get("output")
    if not text and output and not messages.read_messages(output, "assistant"):
        text = read_text(output)  # The output is structured data, not messages.
    return text or None
