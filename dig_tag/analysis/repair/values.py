"""Extracting distinctive values from text, and matching a value in any formatting."""

import re
from collections.abc import Iterator
from typing import Any

from dig_tag.model.values import serialize_json
from dig_tag.store.readers.run import TextPattern

_NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)|\d+"
_DISTINCTIVE_VALUE = re.compile(  # The groups are in descending order of distinctiveness.
    rf"((?:{_NUMBER})(?:\.\d+)?)(?!\w)"
    r"|(\w[\w./-]{0,80}\w\.[A-Za-z]{1,5}\b|[A-Za-z]\w{0,40}[_\d]\w{0,40})"  # Files, identifiers.
    r"|(?:(?<=[a-z,:] )|(?<=[*\"']))([A-Z]\w{2,}(?: [A-Z]\w+){0,3})"  # Names within a sentence.
    r"|\w+"  # Consumes other words, so that no match starts inside one.
)
_WORD_SEPARATOR = r"(?:[\s*_`]|\\[nrt]){1,40}"  # Whitespace or Markdown emphasis, in encoded JSON.
_MAX_WHOLE_TEXT_LENGTH = 60
_METADATA_KEYS = frozenset({"status", "owner", "source_id", "check", "verdict", "id", "created_at"})


def build_pattern(text: str) -> TextPattern:
    """Match whole words and whole numbers, in any case, with or without thousands separators."""
    text = text.strip()
    word_regexes, literals = [], []
    for word in text.lower().split():
        regex = ""
        for index, segment in enumerate(re.split(f"({_NUMBER})", serialize_json(word)[1:-1])):
            if index % 2:  # `re.split` puts the numbers at the odd indexes.
                digit_groups = re.split(r"(?<=\d)(?=(?:\d{3})+$)", segment.replace(",", ""))
                regex += ",?".join(digit_groups)
                literals += digit_groups
            else:
                regex += re.escape(segment)
                literals.append(segment)
        word_regexes.append(regex)
    # In encoded JSON, a word can directly follow the letter of an escape sequence.
    before = r"(?:(?<![a-z0-9_])|(?<=\\[nrt]))" if text[0].isalnum() else ""
    after = r"(?![a-z0-9_])" if text[-1].isalnum() else ""
    if text[0].isdigit():
        before += r"(?<!\d\.)" + r"(?<!\d,(?=\d{3}(?!\d)))"
    if text[-1].isdigit():
        after = r"(?:\.0+)?(?!\d|\.\d|,\d{3}(?!\d))"
    regex = before + _WORD_SEPARATOR.join(word_regexes) + after
    return TextPattern(text, max(literals, key=len), regex)


def extract_distinctive_values(content: Any, max_count: int) -> list[TextPattern]:
    """Return the numbers, files, identifiers and names in `content`.

    A short text that is one word, or that contains none of those, is itself a value.
    """
    texts = list(iterate_leaf_values(content))
    matches = [match for text in texts for match in _DISTINCTIVE_VALUE.findall(text[:20_000])]
    values = [value for group in zip(*matches, strict=True) for value in group if len(value) > 1]
    whole_texts = [
        text
        for text in map(str.strip, texts)
        if 0 < len(text) <= _MAX_WHOLE_TEXT_LENGTH
        and (" " not in text or not any(map(any, _DISTINCTIVE_VALUE.findall(text))))
    ]
    distinct = {value.lower(): value for value in (*whole_texts[:4], *values)}
    return [build_pattern(value) for value in list(distinct.values())[:max_count]]


def iterate_leaf_values(content: Any) -> Iterator[str]:
    """Yield the strings and numbers in a JSON value, except those under metadata keys."""
    if isinstance(content, dict):
        content = [item for key, item in content.items() if key not in _METADATA_KEYS]
    if isinstance(content, list):
        for item in content:
            yield from iterate_leaf_values(item)
    elif content is not None and not isinstance(content, bool):
        yield str(content)


def unescape_json(encoded: str) -> str:
    """Return a fragment of encoded JSON on one line, without its most common escape sequences."""
    unescaped = re.sub(r'\\([nrt"\\])', lambda m: " " if m[1].isalpha() else m[1], encoded)
    return " ".join(unescaped.split())


def extract_excerpt(encoded: str, regex: str, context_length: int = 50) -> str | None:
    match = re.search(regex, encoded, re.IGNORECASE)
    if match is None:
        return None
    start, end = max(0, match.start() - context_length), match.end() + context_length
    fragment = encoded[start:end].removeprefix('{"text":"').removesuffix('"}')
    return "…" * (start > 0) + unescape_json(fragment) + "…" * (end < len(encoded))
