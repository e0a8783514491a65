"""Three-way merging of item bodies, field by field and line by line."""

from typing import Any

from dig_tag.evolution.common.text import compute_text_similarity, split_words
from dig_tag.evolution.library.items import ItemBody

SAME_LINE_SIMILARITY = 0.8
_IDENTIFIER_FIELDS = ("members", "fields", "tools")
_POLARITY_WORDS = ("no", "not", "t", "never", "without", "before", "after", "first", "last")


def merge_bodies[B: ItemBody](base: ItemBody | None, theirs: B, ours: B) -> B:
    """Apply to `theirs` what `ours` changed since `base`. Text that both added is kept."""
    fields = {
        name: _merge_field(
            name, getattr(base, name, None), getattr(theirs, name), getattr(ours, name)
        )
        for name in type(theirs).model_fields
    }
    return type(theirs)(**fields)


def find_added_lines(base: ItemBody | None, body: ItemBody) -> list[str]:
    """Return the text lines and list entries that are in `body` but not in `base`."""
    lines: list[str] = []
    excluded_fields = (*body.immutable_fields, "members", "tools")
    for name, value in body:
        if isinstance(value, str | list) and name not in excluded_fields:
            base_lines = _split_lines(getattr(base, name, None))
            lines += [line for line in _split_lines(value) if line not in base_lines]
    return lines


def _merge_field(name: str, base: Any, theirs: Any, ours: Any) -> Any:
    if ours in (base, theirs) or (base is None and not ours):
        return theirs
    if theirs == base or not isinstance(ours, str | list):
        return ours
    base_lines, their_lines, our_lines = map(_split_lines, (base, theirs, ours))
    merged = [line for line in their_lines if line in our_lines or line not in base_lines]
    for line in our_lines:
        if line in base_lines or line in merged:
            continue
        index = None if name in _IDENTIFIER_FIELDS else _find_similar_line(line, merged)
        if index is None:
            merged.append(line)
        elif _extract_decisive_words(line) != _extract_decisive_words(merged[index]):
            merged[index] = line
    return ("\n".join(merged) if isinstance(ours, str) else merged) or theirs


def _find_similar_line(line: str, candidates: list[str]) -> int | None:
    for index, candidate in enumerate(candidates):
        if compute_text_similarity(line, candidate) >= SAME_LINE_SIMILARITY:
            return index
    return None


def _extract_decisive_words(line: str) -> set[str]:
    """Return the negations, order words and numbers, which give similar lines other meanings."""
    return {word for word in split_words(line) if word in _POLARITY_WORDS or word[0].isdigit()}


def _split_lines(value: str | list[str] | None) -> list[str]:
    return value.splitlines() if isinstance(value, str) else value or []
