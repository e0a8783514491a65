"""Read token counts and cost from span attributes or from a provider's response."""

import math
from typing import Any

from dig_tag.loaders.spans.span import Attributes, decode_json_text, get_first_value
from dig_tag.model.records import Usage

_INPUT_TOKEN_KEYS = ("input_tokens", "prompt_tokens", "prompt_token_count", "promptTokens", "input")
_OUTPUT_TOKEN_KEYS = (
    "output_tokens",
    "completion_tokens",
    "candidates_token_count",
    "completionTokens",
    "output",
)
_CACHED_TOKEN_KEYS = (
    "cache_read_input_tokens",
    "input_cache_read",
    "input_cached_tokens",
    "cached_tokens",
)
_CONTAINER_KEYS = (
    "usage",
    "usage_metadata",
    "token_usage",
    "llm_output",
    "generations",
    "message",
    "kwargs",
)


def read_count(value: Any) -> int | None:
    if type(value) is not int:
        number = _read_amount(value)
        if number is None:
            return None
        value = int(number)
    return value if 0 <= value <= 2**40 else None


def _read_amount(value: Any) -> float | None:
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def read_attribute_usage(tokens_in: Any, tokens_out: Any, facts: Attributes) -> Usage | None:
    """`facts` may add cached tokens and costs, or contain the whole usage as one object."""
    usage = Usage(tokens_in=read_count(tokens_in), tokens_out=read_count(tokens_out))
    if facts:
        if tokens_in is None and tokens_out is None:
            usage = _read_usage_object(decode_json_text(facts.get("usage"))) or usage
        usage.tokens_cached = read_count(facts.get("cached")) or usage.tokens_cached
        cache_tokens = (usage.tokens_cached or 0) + (read_count(facts.get("cache_written")) or 0)
        # Some providers exclude cached tokens from the input.
        if cache_tokens > (usage.tokens_in or 0):
            usage.tokens_in = (usage.tokens_in or 0) + cache_tokens
        usage.cost = _read_cost(facts)
    return usage if usage.tokens_in or usage.tokens_out or usage.cost else None


def _read_cost(facts: Attributes) -> float | None:
    total, parts = (
        decode_json_text(facts.get("cost")),
        [facts.get("cost_in"), facts.get("cost_out")],
    )
    if isinstance(total, dict):
        total, parts = get_first_value(total, "total", "total_cost"), list(total.values())
    return _read_amount(total) or sum(_read_amount(part) or 0.0 for part in parts) or None


def _read_usage_object(value: Any) -> Usage | None:
    if not isinstance(value, dict):
        return None
    tokens_in, tokens_out = (
        read_count(get_first_value(value, *_INPUT_TOKEN_KEYS)),
        read_count(get_first_value(value, *_OUTPUT_TOKEN_KEYS)),
    )
    if "input" in value:  # Langfuse reports each token type separately.
        tokens_in, tokens_out = (
            sum(
                read_count(token_count) or 0
                for key, token_count in value.items()
                if direction in key.split("_")
            )
            for direction in ("input", "output")
        )
    details = get_first_value(
        value, "input_token_details", "prompt_tokens_details", "input_tokens_details"
    )
    cached = get_first_value(
        value | details if isinstance(details, dict) else value, *_CACHED_TOKEN_KEYS, "cache_read"
    )
    if not (tokens_in or tokens_out):
        return None
    return Usage(
        tokens_in=tokens_in, tokens_out=tokens_out, tokens_cached=read_count(cached) or None
    )


def read_response_usage(response: Any, depth: int = 0) -> Usage | None:
    """Return the usage that a model's `response` reports."""
    while isinstance(response, list) and response:
        response = response[0]
    if not isinstance(response, dict) or depth > 4:
        return None
    nested_usage = (
        read_response_usage(response[key], depth + 1) for key in _CONTAINER_KEYS if key in response
    )
    return (_read_usage_object(response) if depth else None) or next(
        filter(None, nested_usage), None
    )
