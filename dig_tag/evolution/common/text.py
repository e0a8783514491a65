"""Tokenising, comparing and diffing text, and deriving names from it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_STOP_WORD = re.compile(
    "a|an|and|are|as|at|be|by|for|from|in|is|it|its|of|on|or|so|that|the|their|them|then|this|to|"
    "when|with|you|your"
)


def split_words(text: str) -> list[str]:
    """Tokenise `text`, ignoring case, accents, punctuation and digit grouping."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))|(?<=\d)\.0+(?![\d.]*\d)", "", text.casefold())
    # Chinese and Japanese have no spaces, so each of their characters counts as a word.
    return re.findall(r"\d+(?:\.\d+)?|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+", text)


def make_slug(text: str, default: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:48].strip("-") or default


def make_unique_name(name: str, existing_names: Iterable[str]) -> str:
    # Names become directory names, and some file systems ignore case.
    lowercase_names = {existing.lower() for existing in existing_names}
    candidates = (name, *(f"{name}-{suffix}" for suffix in range(2, len(lowercase_names) + 2)))
    return next(candidate for candidate in candidates if candidate.lower() not in lowercase_names)


def compute_text_similarity(first: str, second: str) -> float:
    """Return the Dice coefficient of the two texts' word stems, from 0 to 1."""
    first_stems, second_stems = _extract_stems(first), _extract_stems(second)
    if not (first_stems and second_stems):
        return float(first == second)
    return 2 * len(first_stems & second_stems) / (len(first_stems) + len(second_stems))


def _extract_stems(text: str) -> set[str]:
    words = (word for word in split_words(text) if not _STOP_WORD.fullmatch(word))
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word) for word in words}


def diff_lines(old_text: str, new_text: str) -> str:
    """Return a unified diff with full context and no header."""
    old_lines, new_lines = old_text.splitlines(), new_text.splitlines()
    context_size = len(old_lines) + len(new_lines)
    lines = list(difflib.unified_diff(old_lines, new_lines, n=context_size, lineterm=""))
    return "\n".join(lines[3:])
