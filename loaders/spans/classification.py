"""Classify one span, and extract its content, with the tables in `conventions`."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from dig_tag.loaders.spans import conventions, messages, usage
from dig_tag.loaders.spans.span import (
    Attributes,
    Span,
    decode_json_text,
    get_first_value,
    read_text,
)
from dig_tag.loaders.spans.step import SpanStep, StepRole
from dig_tag.model.values import format_caption

MAX_NAME_LENGTH = 200
_MAX_KEY_SEGMENTS = 20
_USAGE_FACTS = frozenset({"usage", "cost", "cost_in", "cost_out"})
_PROMPT_EVENT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt")
_COMPLETION_EVENT_KEYS = ("gen_ai.output.messages", "gen_ai.completion")
_JSON_ENCODED_KEYS = frozenset(
    {"mlflow.spanInputs", "mlflow.spanOutputs"}
    | {f"{sdk}.entity.{end}" for sdk in ("traceloop", "ioa_observe") for end in ("input", "output")}
)
_OPENINFERENCE_WRAPPER_KEYS = ("message", "message_content", "tool_call", "document")
_ROLES_BY_EVENT_NAME = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}


class AttributeLayout(Struct, frozen=True):
    """The attribute key of each step field. It is cached, because many spans have the same keys."""

    name_key: str | None
    input_key: str | None
    output_key: str | None
    tokens_in_key: str | None
    tokens_out_key: str | None
    fact_keys: tuple[tuple[str, str], ...]
    metadata_keys: tuple[str, ...]
    has_declaration: bool


def classify_span(span: Span) -> SpanStep:
    attributes = span.attributes
    keys = tuple(attributes)
    kind_keys, role = _find_kind_keys(keys)
    for key in kind_keys:
        kind = str(attributes[key]).lower().strip('"')
        if stated_role := conventions.ROLES_BY_KIND_KEY[key].get(kind):
            role = stated_role
            break
    else:
        role = conventions.ROLES_BY_NAME_PREFIX.get(span.name.partition(" ")[0], role)
    layout = _compute_layout(keys, role)
    step = SpanStep(
        span,
        role,
        attributes[layout.name_key] if layout.name_key else "",
        layout.input_key and _read_content(attributes, layout.input_key),
        layout.output_key and _read_content(attributes, layout.output_key),
        None,
        {key: attributes[key] for key in layout.metadata_keys},
    )
    for fact, key in layout.fact_keys:
        step.facts[fact] = attributes[key]
    if layout.has_declaration:
        step.facts["has_declaration"] = True
    if span.events:
        _read_events(step)
    input_key, output_key = layout.tokens_in_key, layout.tokens_out_key
    if input_key or output_key or (step.facts and not _USAGE_FACTS.isdisjoint(step.facts)):
        token_counts = attributes.get(input_key or ""), attributes.get(output_key or "")
        step.usage = usage.read_attribute_usage(*token_counts, step.facts)
    if type(step.name) is not str or not 0 < len(step.name) <= MAX_NAME_LENGTH:
        _assign_name(step)
    if role == "tool":
        _unwrap_tool_content(step)
    elif role == "model" and step.usage is None:
        step.usage = usage.read_response_usage(step.output)
    elif role == "other" and "handoff_to" in step.facts:
        convert_to_tool(step)
    elif role == "agent" and span.name.endswith(conventions.AUTOGEN_TURN_SUFFIX):
        step.facts.pop("handoff_from", None)
    return step


@lru_cache(maxsize=256)
def _find_kind_keys(keys: tuple[str, ...]) -> tuple[tuple[str, ...], StepRole]:
    """Return the `keys` that may state a span's kind, and the role to use if none does."""
    key_set = set(keys)
    kind_keys = tuple(key for key in conventions.ROLES_BY_KIND_KEY if key in key_set)
    has_model_name = not key_set.isdisjoint(("gen_ai.request.model", "llm.model_name"))
    role: StepRole = "other"
    if "gen_ai.evaluation.name" in key_set:
        return (), "evaluation"
    if "dig_tag.agent.name" in key_set:
        return (), "agent"
    if key_set & {"gen_ai.tool.name", "gen_ai.tool.call.result", "gen_ai.tool.call.arguments"}:
        role = "tool"
    elif {"agent_name", "model_name"} <= key_set:  # Pydantic AI
        role = "agent"
    elif has_model_name and set(kind_keys) <= {"logfire.span_type"}:
        role = "model"
    return kind_keys, role


@lru_cache(maxsize=256)
def _compute_layout(keys: tuple[str, ...], role: StepRole) -> AttributeLayout:
    key_set = set(keys)
    input_keys, output_keys = conventions.INPUT_KEYS[role], conventions.OUTPUT_KEYS[role]
    list_prefixes = tuple(name for name in (*input_keys, *output_keys) if name.endswith("."))
    indexed_keys = set()
    for key in keys:
        for prefix in list_prefixes:
            if key.startswith(prefix) and key[len(prefix) :][:1].isdecimal():
                key_set.add(prefix)
                indexed_keys.add(key)

    def find_first_key(names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name in key_set), None)

    fact_keys = {
        fact: fact_key
        for fact, names in conventions.FACT_KEYS.items()
        if (fact_key := find_first_key(names))
    }
    if role != "agent" and (agent_key := find_first_key(conventions.AGENT_NAME_KEYS)):
        fact_keys["agent"] = agent_key
    name_key = find_first_key(conventions.NAME_KEYS[role])
    consumed_keys = {
        *(name_key, *input_keys, *output_keys, *indexed_keys),
        *(*conventions.ROLES_BY_KIND_KEY, *conventions.REDUNDANT_KEYS),
        *(*conventions.INPUT_TOKEN_KEYS, *conventions.OUTPUT_TOKEN_KEYS),
        *(key for fact, key in fact_keys.items() if fact not in conventions.METADATA_FACTS),
    }
    return AttributeLayout(
        name_key,
        find_first_key(input_keys),
        find_first_key(output_keys),
        find_first_key(conventions.INPUT_TOKEN_KEYS),
        find_first_key(conventions.OUTPUT_TOKEN_KEYS),
        tuple(fact_keys.items()),
        tuple(key for key in keys if key not in consumed_keys),
        has_declaration(keys),
    )


def has_declaration(keys: Iterable[str]) -> bool:
    return any(
        key.startswith((conventions.TASK_PREFIX, conventions.EVIDENCE_PREFIX)) for key in keys
    )


def _read_content(attributes: Attributes, key: str) -> Any:
    if key[-1] != ".":
        return decode_json_text(attributes[key], key in _JSON_ENCODED_KEYS)
    tree: dict[str, Any] = {}
    for name in sorted(name for name in attributes if name.startswith(key)):
        *path, leaf_key = name[len(key) :].split(".", _MAX_KEY_SEGMENTS)
        if name[len(key) :][:1].isdecimal():
            branch = tree
            for part in path:
                if not isinstance(branch.setdefault(part, {}), dict):
                    branch[part] = {"text": branch[part]}
                branch = branch[part]
            branch[leaf_key] = attributes[name]
    return _restore_lists(tree)


def _restore_lists(tree: Any) -> Any:
    """Convert each dict in `tree` whose keys are all indexes to a list."""
    if not isinstance(tree, dict) or not tree:
        return tree
    if all(key.isdecimal() for key in tree):
        return [_restore_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    if len(tree) == 1 and next(iter(tree)) in _OPENINFERENCE_WRAPPER_KEYS:
        return _restore_lists(*tree.values())
    return {key: _restore_lists(value) for key, value in tree.items()}


def _read_events(step: SpanStep) -> None:
    """Read the content that Monocle and the older GenAI conventions put in span events."""
    prompt, reply, other_events = [], [], []
    for event in step.span.events:
        name, attributes = event.name, event.attributes
        if name in _ROLES_BY_EVENT_NAME:
            content = decode_json_text(attributes.get("content"))
            prompt.append({"role": _ROLES_BY_EVENT_NAME[name], **attributes, "content": content})
        elif name == "gen_ai.choice":
            message = decode_json_text(get_first_value(attributes, "message", "content"))
            is_message = isinstance(message, dict)
            reply.append({"role": "assistant", **(message if is_message else {"content": message})})
        elif name in ("data.input", "data.output"):
            value = get_first_value(attributes, "input", "response", "output")
            value = (
                [decode_json_text(item) for item in value]
                if isinstance(value, list)
                else decode_json_text(value)
            )
            step.facts[name] = value[0] if isinstance(value, list) and len(value) == 1 else value
        elif name == "metadata" and "span.type" in step.span.attributes:
            step.facts["usage"] = attributes
        elif content_keys := attributes.keys() & {*_PROMPT_EVENT_KEYS, *_COMPLETION_EVENT_KEYS}:
            for key in sorted(content_keys):
                fact = "data.input" if key in _PROMPT_EVENT_KEYS else "data.output"
                step.facts[fact] = decode_json_text(attributes[key])
        elif has_declaration(attributes):
            step.facts["has_declaration"] = True
        elif name == "gen_ai.evaluation.result":
            step.facts["evaluated"] = True
        else:
            other_events.append({"name": name, **attributes})
    input, output = step.facts.pop("data.input", None), step.facts.pop("data.output", None)
    if step.role == "tool":  # A tool's arguments and result are encoded as messages.
        input = prompt[-1]["content"] if prompt else input
        output = reply[-1].get("content") if reply else output
    else:
        input, output = prompt or input, reply or output
    step.input = input if step.input is None else step.input
    step.output = output if step.output is None else step.output
    if other_events:
        step.metadata["events"] = other_events


def parse_span_name(span: Span) -> str:
    match = conventions.SPAN_NAME_PATTERN.fullmatch(format_caption(span.name, MAX_NAME_LENGTH))
    return (match[1] or match[2] or "") if match else ""


def _assign_name(step: SpanStep) -> None:
    """Set `step.name` when the name attribute is absent, too long or not a string."""
    if name := format_caption(read_text(step.name), MAX_NAME_LENGTH):
        step.name = name
        return
    span = step.span
    step.name = parse_span_name(span)
    if step.role != "agent":
        step.name = step.name or ("" if step.role == "other" else step.role)
    elif step.operation == "invoke_agent":
        # Use the span name only if it has the form "invoke_agent NAME".
        conventional_name = step.name if span.name.startswith("invoke_agent") else ""
        agent_id = read_text(step.facts.get("agent_id"))
        step.name = conventional_name or format_caption(agent_id, MAX_NAME_LENGTH)
    else:
        role = step.output.get("agent") if isinstance(step.output, dict) else None  # CrewAI
        step.name = format_caption(role, MAX_NAME_LENGTH) if isinstance(role, str) else step.name
        step.facts["name_from_span"] = True


def _unwrap_tool_content(step: SpanStep) -> None:
    """Remove the wrappers that frameworks put around a tool's arguments and result."""
    input, output = step.input, step.output
    if type(input) is dict:
        if "input_str" in input:
            step.input = input.get("inputs") or input["input_str"]
        elif "kwargs" in input and input.get("args") == []:
            step.input = input["kwargs"]
    if type(output) is dict:
        if "output" in output and output.keys() <= {"output", "kwargs"}:
            output = step.output = output["output"]
        if isinstance(output, dict) and "lc" in output:
            output = output.get("kwargs")
        if isinstance(output, dict) and "tool_call_id" in output and not output.get("artifact"):
            step.output = decode_json_text(output.get("content"))
            step.metadata.setdefault(conventions.CALL_ID_KEYS[0], output["tool_call_id"])
            if output.get("status") == "error":
                step.facts["failed"] = messages.get_last_text(output.get("content"), "assistant")
    if step.name == "(merged tools)":  # ADK's summary of parallel calls that have their own spans.
        step.role = "other"


def convert_to_tool(step: SpanStep) -> None:
    step.role, step.name = "tool", step.name or "tool"
    _unwrap_tool_content(step)
