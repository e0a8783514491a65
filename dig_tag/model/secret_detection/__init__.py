"""Detection of API keys, tokens, private keys and passwords in text.

One RE2 pass finds the offsets at which the trigger of any rule matches. Only there does Python
code run, and it reads a bounded window unless it finds a secret, so the scan is linear. Rules
accept any level of JSON escaping, so a JSON document can be checked without decoding it.
"""

import re
from collections.abc import Iterator
from functools import cache
from heapq import heappop, heappush
from typing import Any

import re2

from dig_tag.model.secret_detection import assignments, contexts, formats, proximity
from dig_tag.model.secret_detection.classification import MIN_SECRET_LENGTH
from dig_tag.model.secret_detection.syntax import SAMPLE_BYTES, WINDOW_BYTES, Offsets

_RULES = (*formats.RULES, *contexts.RULES, *assignments.RULES, *proximity.RULES)
_MAX_TRIGGER_BYTES = WINDOW_BYTES + SAMPLE_BYTES
_PLACEHOLDER_PREFIX = b"[REDACTED:"
_PLACEHOLDER_TAIL = re.compile(rb"[0-9a-f]*\]")
_NAME_KEYS = ("name", "Name", "key", "Key", "ParameterKey")
_VALUE_KEYS = frozenset({"value", "Value", "ParameterValue"})


def may_contain_secret(data: bytes) -> bool:
    """Return False only if no string in the JSON document `data` contains a secret."""
    return next(_scan_text(data), None) is not None


def find_secrets(data: bytes, field_name: str = "") -> Iterator[Offsets]:
    """Yield the (start, end) offsets of the secrets in UTF-8 `data`, ascending and disjoint.

    `field_name` is the name that `data` has in a JSON value, as `iter_named_values` gives it.
    """
    if len(data) < MIN_SECRET_LENGTH:
        return
    quote = b"'" if b'"' in data else b'"'
    prefix = b'"%s":%s' % (field_name.encode(errors="surrogatepass"), quote)
    if field_name.startswith("-"):
        prefix = prefix.replace(b'":', b'",')  # An option and its value in an argument list.
    merged: list[Offsets] = []
    for start, end in sorted(_scan_text(prefix + data + b"\n")):
        start, end = start - len(prefix), min(end - len(prefix), len(data))
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif 0 <= start < end:
            merged.append((start, end))
    yield from merged


def iter_named_values(
    container: dict[Any, Any] | list[Any] | tuple[Any, ...], field_name: str = ""
) -> Iterator[tuple[Any, str]]:
    """Yield each value in `container` with the `field_name` to pass to `find_secrets`.

    A dictionary value is named by its key, or by its sibling in `{"name": ..., "value": ...}`.
    A list item is named by the `--option` before it, or else by the list's own `field_name`.
    """
    if isinstance(container, dict):
        for key, value in container.items():
            siblings = map(container.get, _NAME_KEYS) if key in _VALUE_KEYS else ()
            yield value, next((name for name in siblings if isinstance(name, str)), str(key))
        return
    name = field_name
    for item in container:
        yield item, name
        is_option = isinstance(item, str) and item.startswith("--") and "=" not in item
        name = item if is_option else field_name


@cache
def _compile_triggers() -> tuple[Any, Any]:
    """Return the union of all triggers, and a set that tells which match at the start of a text."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.log_errors = False
    options.max_mem = 96 << 20  # An upper bound: DFA states are allocated on demand.
    trigger_set = re2.Set.MatchSet(options)
    for rule in _RULES:
        trigger_set.Add(rule.trigger.encode())
    trigger_set.Compile()
    return re2.compile("|".join(rule.trigger for rule in _RULES).encode(), options), trigger_set


def _find_trigger(data: bytes, position: int) -> int | None:
    """Return the offset of the first trigger at or after `position`.

    RE2 may read to the end of its input to rule out an earlier match. Searching ranges of growing
    length keeps that cost proportional to the distance advanced, however many triggers match.
    """
    any_trigger, length = _compile_triggers()[0], 4 * _MAX_TRIGGER_BYTES
    while True:
        end = position + length
        match = any_trigger.search(data, position, end)
        if match and (end >= len(data) or match.start() < end - _MAX_TRIGGER_BYTES):
            return int(match.start())
        if end >= len(data):
            return None
        position, length = end - _MAX_TRIGGER_BYTES, 8 * length


def _scan_text(data: bytes) -> Iterator[Offsets]:
    """Yield the offsets of secrets, possibly overlapping and out of order."""
    trigger_set = _compile_triggers()[1]
    found_ahead: list[Offsets] = []  # A heap of the secrets that start after `position`.
    position = 0
    while (start := _find_trigger(data, position)) is not None:
        while found_ahead and found_ahead[0][0] <= start:
            position = max(position, heappop(found_ahead)[1])
        if position > start:  # Rescanning the inside of a secret would take quadratic time.
            continue
        for index in trigger_set.Match(data[start : start + _MAX_TRIGGER_BYTES]) or ():
            for offsets in _RULES[index].extract(data, start):
                if not _overlaps_placeholder(data, *offsets):
                    heappush(found_ahead, offsets)
                    yield offsets
        position = start + 1


def _overlaps_placeholder(data: bytes, start: int, end: int) -> bool:
    length = len(_PLACEHOLDER_PREFIX)
    index = data.rfind(_PLACEHOLDER_PREFIX, max(start - length, 0), end + length - 1)
    return index >= 0 and _PLACEHOLDER_TAIL.match(data, index + length) is not None
