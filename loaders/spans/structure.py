"""Infer the structure of a trace: its agents, their calls, the flows between them, and jobs."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from dig_tag.loaders.spans import declarations, flows, inferred_calls, langgraph, messages, tree
from dig_tag.loaders.spans.classification import convert_to_tool
from dig_tag.loaders.spans.flows import AgentFlow
from dig_tag.loaders.spans.span import Span
from dig_tag.loaders.spans.step import CALL_ROLES, SpanStep
from dig_tag.model.records import Object


class TraceJob(Struct, eq=False):
    """The user's request, or delegated work. Agents that hand off to each other share one job."""

    kind: str
    first_agent: SpanStep
    last_agent: SpanStep  # The agent whose output is the job's result.
    request_payload: Object
    caller: SpanStep | None = None
    tool: SpanStep | None = None  # The caller's tool call that started the job.
    result_payload: Object = {}  # The result that an enclosing span reports.

    @property
    def task_id(self) -> str:
        return self.first_agent.span.id + "/task"

    @property
    def prompt_event_id(self) -> str:
        """The id of the event that requests the job."""
        return self.first_agent.span.id + "/prompt"

    @property
    def goal(self) -> Any:
        return (
            self.request_payload.get("text")
            or self.request_payload.get("input")
            or self.first_agent.name
        )


class TraceStructure(Struct):
    steps: list[SpanStep]
    agents: list[SpanStep]
    calls: list[SpanStep]
    flows: list[AgentFlow]
    jobs: dict[SpanStep, TraceJob]  # Keyed by agent.
    request: TraceJob | None


def infer_trace_structure(spans: Iterable[Span]) -> TraceStructure:
    roots = tree.build_step_tree(spans)
    steps = tree.traverse_steps(roots)
    langgraph.classify_graph_nodes(steps)
    tree.merge_duplicate_steps(
        tree.traverse_steps(roots) if any("predecessors" in step.facts for step in steps) else steps
    )
    declarations.add_declaration_steps(steps)
    if all(step.role in ("other", "evaluation") for step in steps):
        for step in steps:  # The trace uses no known convention, so each span becomes a call.
            if step.role == "other":
                convert_to_tool(step)
                step.facts["unclassified"] = True
    steps = tree.traverse_steps(roots)
    link_pairs = flows.resolve_span_links(steps)
    tree.assign_sort_keys(roots)
    agents, models, tools = _partition_by_role(steps)
    peers = [agent for agent in agents if agent.owner is None]
    if len(peers) > 1 and flows.reparent_agent_spans(peers, tools, models):
        steps = tree.traverse_steps(roots)
        tree.assign_sort_keys(roots)

    flows.assign_handoff_owners(agents, tools)
    for agent in agents:
        if agent.missing_parent_id and agent.owner is None:
            agent.flags.append(f"span {agent.missing_parent_id} above it is missing")
    unowned_steps = [
        step
        for step in steps
        if step.owner is None and (step.role in CALL_ROLES or "linked" in step.facts)
    ]
    unowned_steps += [consumer for _, consumer in link_pairs if consumer.owner is None]
    if unowned_steps := [step for step in unowned_steps if step.role != "agent"]:
        agents += tree.create_placeholder_agents(steps, unowned_steps)
    agents.sort(key=lambda agent: agent.start_key)
    tools += inferred_calls.infer_tool_calls(models, tools)
    agent_flows = flows.find_handoff_flows(agents, tools) + flows.build_link_flows(link_pairs)
    peers = [agent for agent in agents if agent.owner is None and not agent.inferred]
    if len(peers) > 1:
        recipients = {flow.recipient for flow in agent_flows}
        agent_flows += flows.find_quotation_flows(peers, models, recipients)
    _deduplicate_usage(steps)
    jobs, request = _assign_jobs(agents, models, agent_flows)
    return TraceStructure(steps, agents, models + tools, agent_flows, jobs, request)


def _partition_by_role(
    steps: list[SpanStep],
) -> tuple[list[SpanStep], list[SpanStep], list[SpanStep]]:
    agents, models, tools = [], [], []
    for step in sorted(steps, key=lambda step: step.start_key):
        if step.parent and (step.parent.role == "evaluation" or "judging" in step.parent.facts):
            step.facts["judging"] = True
        if step.role == "model":
            step.output_payload = messages.build_message_payload(step.output, "assistant")
            models.append(step)
        elif step.role == "tool":
            tools.append(step)
        elif step.role == "agent":
            step.output_payload = messages.build_message_payload(step.output, "assistant")
            agents.append(step)
            if not step.name.strip():
                step.name = f"unnamed agent {step.span.id}"
                step.flags.append("unnamed: its span does not say which agent it is")
    return agents, models, tools


def _deduplicate_usage(steps: list[SpanStep]) -> None:
    """A span often repeats its descendants' usage, so keep only the innermost values."""
    has_descendant_usage: set[SpanStep | None] = set()
    for step in reversed(steps):
        if step in has_descendant_usage:
            step.usage = None
            has_descendant_usage.add(step.parent)
        elif step.usage and step.role != "other" and step.role != "evaluation":
            has_descendant_usage.add(step.parent)


def _assign_jobs(
    agents: list[SpanStep], models: list[SpanStep], agent_flows: list[AgentFlow]
) -> tuple[dict[SpanStep, TraceJob], TraceJob | None]:
    predecessors = {flow.recipient: flow.sender for flow in agent_flows if flow.kind == "handoff"}
    handoff_senders = {flow.sender for flow in agent_flows if flow.kind == "handoff"}
    first_prompts = {model.owner: model.input for model in reversed(models)}
    jobs: dict[SpanStep, TraceJob] = {}
    # The job of the agents that have no caller, keyed by `missing_parent_id`.
    root_jobs: dict[str | None, TraceJob] = {}
    recorded_subtrees = {
        agent.missing_parent_id for agent in agents if agent.owner is None and not agent.inferred
    }
    for agent in agents:
        job = jobs.get(predecessors.get(agent, agent))
        if job is None and agent.owner:
            tool = agent.enclosing_tool
            request_payload = _build_request_payload(
                agent.input, first_prompts.get(agent), tool and tool.input
            )
            job = TraceJob("job", agent, agent, request_payload, agent.owner, tool)
        elif agent.inferred and (
            agent.missing_parent_id in recorded_subtrees
            or (agent.missing_parent_id and _is_jobless_placeholder(agent, recorded_subtrees))
            or all(map(_is_agent_creation, agent.children))
        ):
            continue
        elif job is None and (job := root_jobs.get(agent.missing_parent_id)) is None:
            wrapper_inputs = [step.input for step in _find_wrapper_steps(agent)]
            request_payload = _build_request_payload(
                *wrapper_inputs, agent.input, first_prompts.get(agent)
            )
            job = root_jobs[agent.missing_parent_id] = TraceJob(
                "job", agent, agent, _unwrap_graph_state(request_payload)
            )
        jobs[agent] = job
        if job.last_agent in handoff_senders or (
            agent not in handoff_senders and agent.end_key > job.last_agent.end_key
        ):
            job.last_agent = agent
    for job in root_jobs.values():
        wrappers = _find_wrapper_steps(job.last_agent, from_last_call=True)
        outputs = (step.output for step in wrappers if step.output)
        job.result_payload = messages.build_message_payload(next(outputs, None), "assistant")
    earliest_subtree = agents[0].missing_parent_id if agents else None
    request = root_jobs.get(None) or root_jobs.get(earliest_subtree)
    if request:
        request.kind = "request"
    return jobs, request


def _is_jobless_placeholder(placeholder: SpanStep, recorded_subtrees: set[str | None]) -> bool:
    """A missing span may be an agent that is still running, or only the caller of a service."""
    return bool(recorded_subtrees) or not any(
        step.output or step.span.kind == "server" for step in _find_wrapper_steps(placeholder)
    )


def _is_agent_creation(step: SpanStep) -> bool:
    """An agent that is created outside any span gets its own trace, which has no request."""
    return step.operation == "create_agent"


def _find_wrapper_steps(agent: SpanStep, from_last_call: bool = False) -> list[SpanStep]:
    """Return the unclassified spans that enclose a top-level `agent`, outermost first."""
    step = agent.children[-1 if from_last_call else 0] if agent.inferred else agent.parent
    wrappers = []
    while step:
        if step.role == "other" or "unclassified" in step.facts:
            wrappers.append(step)
        step = step.parent
    return wrappers[::-1]


def _build_request_payload(*inputs: Any) -> Object:
    """Build the payload of the first of `inputs`, with the text of the first one that has any."""
    payloads = (messages.build_message_payload(value, "user") for value in inputs if value)
    first = next(payloads, {})
    if first.get("text"):
        return first
    text = next((payload["text"] for payload in payloads if payload.get("text")), None)
    return first | {"text": text} if text else first


def _unwrap_graph_state(payload: Object) -> Object:
    """A tracer may record a graph's whole state, as JSON, in the text of a user message."""
    text = payload.get("text", "")
    user_text = text.startswith("{") and messages.get_last_text(text, "user")
    if user_text and user_text != text:
        return {"input": text} | payload | {"text": user_text}
    return payload
