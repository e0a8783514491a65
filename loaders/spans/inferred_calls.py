"""Infer the tool calls that have no span, and appear only in a model's input or output."""

from collections import Counter, deque
from typing import Any

from dig_tag.loaders.spans import messages
from dig_tag.loaders.spans.classification import MAX_NAME_LENGTH
from dig_tag.loaders.spans.conventions import CALL_ID_KEYS
from dig_tag.loaders.spans.flows import get_transfer_target, normalise_name
from dig_tag.loaders.spans.messages import MessageToolCall
from dig_tag.loaders.spans.span import decode_json_text
from dig_tag.loaders.spans.step import SpanStep, create_inferred_step
from dig_tag.loaders.spans.tree import get_call_id
from dig_tag.model.values import format_caption

type ToolRequest = tuple[SpanStep, MessageToolCall]  # A model call and the tool call it requested.


def infer_tool_calls(models: list[SpanStep], tools: list[SpanStep]) -> list[SpanStep]:
    """Return a step for each tool call with no span. `models` must be sorted by `start_key`."""
    requests = [
        (model, call)
        for model in models
        if "text" not in model.output_payload or len(model.output_payload) > 1
        for message in messages.read_messages(model.output, "assistant")
        for call in message.calls
        if call.name
    ]
    if requests:
        _fill_handoff_targets(requests, tools)
    missing = _find_unmatched_requests(requests, tools) if requests else []
    is_single_agent_without_tools = not tools and len({model.owner for model in models}) == 1
    if not missing and not is_single_agent_without_tools:
        return []
    results, prompt_calls = _read_prompts(models)
    last_model_calls = {model.owner: model for model in models}
    traced_tool_names = {tool.name for tool in tools}
    steps = []
    for model, call in missing:
        result = results.get(call.id or _format_signature(call))
        agent_continued = (
            last_model_calls[model.owner] is not model and call.name not in traced_tool_names
        )
        # A request with no continuation may be structured output, or may never have run.
        if result is not None or agent_continued or get_transfer_target(call.name, call.args):
            steps.append(_create_tool_step(model, call, result, after=True))
    if is_single_agent_without_tools:  # The requesting model call may have no span either.
        requested_ids = {call.id for _, call in requests}
        requested_ids |= {_format_signature(call) for _, call in requests}
        for model, call in prompt_calls.values():
            if call.id in results and not {call.id, _format_signature(call)} & requested_ids:
                steps.append(_create_tool_step(model, call, results[call.id], after=False))
    return steps


def _fill_handoff_targets(requests: list[ToolRequest], tools: list[SpanStep]) -> None:
    """If a handoff span has no target, take it from the model call that requested the handoff."""
    untargeted = {
        tool.owner: tool
        for tool in tools
        if "handoff_from" in tool.facts and "handoff_to" not in tool.facts
        if tool.operation == "handoff"
    }
    for model, call in requests if untargeted else ():
        if model.owner in untargeted and (target := get_transfer_target(call.name, call.args)):
            tool = untargeted.pop(model.owner)
            tool.name, tool.facts["handoff_to"] = format_caption(call.name, MAX_NAME_LENGTH), target


def _find_unmatched_requests(
    requests: list[ToolRequest], tools: list[SpanStep]
) -> list[ToolRequest]:
    """Match requests to spans by call id, then by agent and name, then by name alone."""
    ids = {call.id for _, call in requests} - {""}
    matched_ids = {get_call_id(tool) for tool in tools} & ids
    unmatched_tools = [tool for tool in tools if get_call_id(tool) not in matched_ids]
    unmatched = [(model, call) for model, call in requests if call.id not in matched_ids]
    counts_by_agent = Counter(
        (tool.owner, _build_match_key(tool.name, tool.input, tool)) for tool in unmatched_tools
    )
    unmatched = [
        (model, call)
        for model, call in unmatched
        if not _decrement_count(
            counts_by_agent, (model.owner, _build_match_key(call.name, call.args))
        )
    ]
    counts_by_name = Counter(name for _, name in counts_by_agent.elements())
    return [
        (model, call)
        for model, call in unmatched
        if not _decrement_count(counts_by_name, _build_match_key(call.name, call.args))
    ]


def _build_match_key(name: str, args: Any, step: SpanStep | None = None) -> str:
    target = (step and step.facts.get("handoff_to")) or get_transfer_target(name, args)
    # MCP tool names have a server prefix.
    return f"to {normalise_name(target)}" if target else normalise_name(name.rpartition("__")[2])


def _decrement_count(counts: Counter[Any], item: Any) -> bool:
    if counts[item] <= 0:
        return False
    counts[item] -= 1
    return True


def _format_signature(call: MessageToolCall) -> str:
    return f"{call.name} {call.args}"


def _read_prompts(models: list[SpanStep]) -> tuple[dict[str, Any], dict[str, ToolRequest]]:
    """Return the tool results in the prompts, and the tool calls after the last user message."""
    results: dict[str, Any] = {}
    prompt_calls: dict[str, ToolRequest] = {}
    for model in models:
        pending_calls: deque[MessageToolCall] = deque()
        turn_calls: list[MessageToolCall] = []
        for message in messages.read_messages(model.input, "user"):
            if message.calls:
                pending_calls = deque(message.calls)
                turn_calls += message.calls
            elif message.role == "user" and not message.results:
                turn_calls = []
            for result_id, value in message.results:  # Results with no id match the calls in order.
                call = pending_calls.popleft() if pending_calls else None
                results.setdefault(
                    result_id or (call.id or _format_signature(call) if call else ""), value
                )
        for call in turn_calls:
            if call.id and call.name:
                prompt_calls.setdefault(call.id, (model, call))
    return results, prompt_calls


def _create_tool_step(model: SpanStep, call: MessageToolCall, result: Any, after: bool) -> SpanStep:
    ordinal = model.facts["requests"] = model.facts.get("requests", 0) + 1
    timestamp_ns = model.span.end if after else model.span.start
    name = format_caption(call.name, MAX_NAME_LENGTH) or "tool"
    step = create_inferred_step(model, f"{model.span.id}/tool{ordinal}", "tool", name, timestamp_ns)
    step.input, step.output, step.owner = call.args, decode_json_text(result), model.owner
    step.start_key = step.end_key = (
        model.end_key if after else (model.start_key[0], model.start_key[1] - 1)
    )
    if call.id:
        step.metadata[CALL_ID_KEYS[0]] = call.id
    if result is None:
        step.flags.append("the trace does not show its result")
    return step
