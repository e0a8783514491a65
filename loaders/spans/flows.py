"""Infer the handoffs and messages between agents that span nesting does not show."""

import re
from bisect import bisect_right
from collections import deque
from typing import Any, NamedTuple

from dig_tag.loaders.spans import conventions, messages
from dig_tag.loaders.spans.classification import convert_to_tool
from dig_tag.loaders.spans.span import read_text
from dig_tag.loaders.spans.step import SpanStep
from dig_tag.loaders.spans.tree import set_parent

_LOOKBACK_COUNT = 32  # The number of earlier tools or peers that each agent is compared with.
_HANDOFF_FACTS = frozenset({"predecessors", "handoff_from", "handoff_to"})
_MIN_QUOTATION_LENGTH = 20  # Shorter text could occur in a prompt by chance.


class AgentFlow(NamedTuple):
    """A delivery of the result of `source`, which is a call or an agent, to `recipient`."""

    source: SpanStep
    recipient: SpanStep
    kind: str
    delivery_key: tuple[int, int]  # The sort key at which the recipient receives it.

    @property
    def sender(self) -> SpanStep:
        return get_step_agent(self.source) or self.source


def normalise_name(name: object) -> str:
    """Remove case and separators, so that "Math Tutor" matches `math_tutor`."""
    return re.sub(r"[\W_]+", "", read_text(name).lower())


def get_transfer_target(tool_name: str, args: Any) -> str | None:
    match = conventions.TRANSFER_TOOL_PATTERN.fullmatch(tool_name)
    if match and match[1] == "agent" and isinstance(args, dict):
        keys = conventions.TRANSFER_TARGET_ARGUMENTS
        return next((str(args[key]) for key in keys if key in args), match[1])
    return match[1] if match else None


def find_handoff_flows(agents: list[SpanStep], tools: list[SpanStep]) -> list[AgentFlow]:
    """Find handoffs from transfer tools, predecessor attributes and LangGraph steps."""
    transfers = {
        tool: normalise_name(target)
        for tool in tools
        if (target := tool.facts.get("handoff_to") or get_transfer_target(tool.name, tool.input))
    }
    if not transfers and all(_HANDOFF_FACTS.isdisjoint(agent.facts) for agent in agents):
        return []
    flows = []
    pending_by_target: dict[str, list[SpanStep]] = {}
    latest_by_name: dict[str, SpanStep] = {}
    latest_by_caller: dict[tuple[SpanStep | None, str | None], SpanStep] = {}
    for step in sorted(
        [*transfers, *agents], key=lambda step: (step.start_key, step.role == "agent")
    ):
        if step.role != "agent":
            pending_by_target.setdefault(transfers[step], []).append(step)
            continue
        names = {
            normalise_name(step.name),
            normalise_name(step.facts.get("agent_id")),
            normalise_name(step.facts.get("graph_id")),
        }
        names.discard("")
        calls = [call for name in sorted(names) for call in pending_by_target.pop(name, ())]
        # If a sender made several attempts, only the last one succeeded.
        sources = list({get_step_agent(call): call for call in calls}.values())
        if not sources:
            sender = latest_by_name.get(normalise_name(step.facts.get("handoff_from")))
            named_sources = [sender] if sender and sender is not step.owner else []
            sources = named_sources or step.facts.get("predecessors", [])
        previous_agent = latest_by_caller.get((step.owner, step.missing_parent_id))
        if (
            not sources
            and previous_agent
            and previous_agent.end_key < step.start_key
            and _input_ends_with_transfer(step, names)
        ):
            sources = [previous_agent]
        latest_by_caller[step.owner, step.missing_parent_id] = step
        flows += [
            AgentFlow(source, step, "handoff", step.start_key)
            for source in sources
            if source.role != "other" and source.start_key < step.start_key
        ]
        latest_by_name |= dict.fromkeys(names, step)
        if (target := normalise_name(step.facts.get("handoff_to"))) and target not in names:
            pending_by_target.setdefault(target, []).append(step)
    return flows


def _input_ends_with_transfer(agent: SpanStep, names: set[str]) -> bool:
    """A framework may add a transfer call to the conversation without running a tool."""
    calls = (call for message in _read_input_messages(agent)[-2:] for call in message.calls)
    return any(normalise_name(get_transfer_target(call.name, call.args)) in names for call in calls)


def assign_handoff_owners(agents: list[SpanStep], tools: list[SpanStep]) -> None:
    """Set the owner of each handoff span that is outside any agent span and names its sender."""
    unowned = [tool for tool in tools if tool.owner is None and "handoff_from" in tool.facts]
    latest_by_name: dict[str, SpanStep] = {}
    for step in sorted(agents + unowned, key=lambda step: step.start_key) if unowned else ():
        if step.role == "agent":
            latest_by_name[normalise_name(step.name)] = step
        elif not step.children:
            step.owner = latest_by_name.get(normalise_name(step.facts["handoff_from"]))


def resolve_span_links(steps: list[SpanStep]) -> list[tuple[SpanStep, SpanStep]]:
    """Return the (producer, consumer) pairs, and convert producers with role "other" to calls."""
    linked_steps = [
        step
        for step in steps
        if step.span.links and not conventions.AUTOGEN_RUNTIME_PATTERN.match(step.span.name)
    ]
    steps_by_id = {step.span.id: step for step in steps} if linked_steps else {}
    pairs = []
    for step in linked_steps:
        for link in step.span.links:
            producer = steps_by_id.get(link.id) if link.trace_id == step.span.trace_id else None
            if step.role == "evaluation":
                step.facts["about"] = producer or step
            elif producer is None:
                step.facts.setdefault("linked", []).append(link)
            elif producer.role != "evaluation":
                pairs += [
                    (producer, consumer)
                    for consumer in _find_consumers(step)
                    if _crosses_agent_boundary(producer, consumer)
                ]
    for producer, _ in pairs:
        if producer.role == "other":
            convert_to_tool(producer)
            producer.facts["kind"] = "send"
    return pairs


def _find_consumers(step: SpanStep) -> list[SpanStep]:
    """A span that dequeues a message is often the parent of the agent that handles it."""
    child_agents = [child for child in step.children if child.role == "agent"]
    return child_agents if step.role == "other" and child_agents else [step]


def _crosses_agent_boundary(producer: SpanStep, consumer: SpanStep) -> bool:
    sender, recipient = get_step_agent(producer), get_step_agent(consumer)
    if sender is None and recipient is None:
        return producer.span.service != consumer.span.service
    return sender is not recipient and not (
        sender and consumer.role == "agent" and consumer.owner is sender
    )


def get_step_agent(step: SpanStep) -> SpanStep | None:
    return step if step.role == "agent" else step.owner


def build_link_flows(pairs: list[tuple[SpanStep, SpanStep]]) -> list[AgentFlow]:
    return [
        AgentFlow(producer, recipient, "message", consumer.start_key)
        for producer, consumer in dict.fromkeys(pairs)
        if (recipient := get_step_agent(consumer))
    ]


def reparent_agent_spans(
    agents: list[SpanStep], tools: list[SpanStep], models: list[SpanStep]
) -> bool:
    """Move each agent that a tool ran under that tool, and return whether any was moved.

    Some tracers record such an agent as a sibling of its caller. The tool call must cover the
    agent's whole duration, and either contain the agent's name or return its answer.
    """
    tools = sorted((tool for tool in tools if not tool.children), key=lambda tool: tool.start_key)
    final_texts = _get_final_texts(agents, models)
    start_times, moved = [tool.start_key[0] for tool in tools], False
    handoff_senders = {tool.owner for tool in tools if "handoff_from" in tool.facts}
    for index, agent in enumerate(agents):
        end = bisect_right(start_times, agent.start_key[0])
        for tool in reversed(tools[max(end - _LOOKBACK_COUNT, 0) : end]):
            caller = tool.owner
            if not caller or not agent.parent or caller.parent is not agent.parent:
                continue
            if (
                caller.start_key >= agent.start_key
                or tool.end_key[0] < agent.end_key[0]
                or tool.children
            ):
                continue
            agent_name = normalise_name(agent.name)
            name_matches = len(agent_name) > 2 and agent_name in normalise_name(tool.name)
            if name_matches or (final_texts[agent] and final_texts[agent] == tool.output):
                earlier_agents = agents[max(index - _LOOKBACK_COUNT, 0) : index]
                senders = [other for other in earlier_agents if other in handoff_senders]
                for member in _find_handoff_chain(agent, tool, senders):
                    set_parent(member, tool)
                moved = True
                break
    return moved


def _find_handoff_chain(
    final_agent: SpanStep, tool: SpanStep, handoff_senders: list[SpanStep]
) -> list[SpanStep]:
    """Return `final_agent`, preceded by the agents that handed off to it during the `tool` call."""
    chain = [final_agent]
    for agent in sorted(handoff_senders, key=lambda agent: agent.end_key, reverse=True):
        is_within_call = tool.start_key < agent.start_key and agent.end_key < chain[0].start_key
        if is_within_call and agent.parent is final_agent.parent:
            chain.insert(0, agent)
    return chain


def find_quotation_flows(
    peers: list[SpanStep], models: list[SpanStep], known_recipients: set[SpanStep]
) -> list[AgentFlow]:
    """Find the peers whose prompt contains an earlier peer's final output, as in a group chat."""
    first_model_calls = {model.owner: model for model in reversed(models)}
    final_texts = _get_final_texts(peers, models)
    flows: list[AgentFlow] = []
    recent: deque[SpanStep] = deque(maxlen=_LOOKBACK_COUNT)
    sources: dict[SpanStep, list[SpanStep]] = {}
    for peer in peers:
        if recent and peer not in known_recipients:
            prompt = first_model_calls[peer].input if peer in first_model_calls else None
            prompt_texts = [
                message.text
                for message in messages.read_messages(prompt, "user") or _read_input_messages(peer)
            ]
            senders = sources[peer] = []
            for other in reversed(recent):
                final_text = final_texts.get(other, "").strip()
                is_quoted = final_text in prompt_texts or (
                    len(final_text) >= _MIN_QUOTATION_LENGTH
                    and any(final_text in text for text in prompt_texts)
                )
                if (
                    final_text
                    and is_quoted
                    and other.missing_parent_id == peer.missing_parent_id
                    and other.end_key < peer.start_key
                ):
                    senders.append(other)
                if other.name == peer.name:  # Earlier outputs were delivered in its previous turn.
                    break
            kind = "message"
            if peer.parent and peer.parent.operation == "invoke_workflow":
                # A workflow forwards all earlier outputs, so keep only the direct senders.
                relayed = {source for other in senders for source in sources.get(other, ())}
                kind, senders = "handoff", [other for other in senders if other not in relayed]
            flows += [AgentFlow(other, peer, kind, peer.start_key) for other in reversed(senders)]
        recent.append(peer)
    return flows


def _read_input_messages(agent: SpanStep) -> list[messages.SpanMessage]:
    return messages.read_messages(agent.input, "user")


def _get_final_texts(agents: list[SpanStep], models: list[SpanStep]) -> dict[SpanStep, str]:
    last_model_calls = {model.owner: model for model in models}
    return {
        agent: agent.output_payload.get("text")
        or (
            last_model_calls[agent].output_payload.get("text", "")
            if agent in last_model_calls
            else ""
        )
        for agent in agents
    }
