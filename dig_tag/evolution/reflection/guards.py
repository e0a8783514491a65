"""Guards on what reflectors propose. `library.reconciliation` checks duplicates and size."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from dig_tag.evolution.common.text import split_words
from dig_tag.evolution.library.items import ItemEdit, ItemVersion, LibraryState
from dig_tag.evolution.library.merging import find_added_lines
from dig_tag.evolution.library.reconciliation import EditRefused
from dig_tag.evolution.reflection.digest import FIELD_CHARACTERS, RunDigest

COPIED_NGRAM_LENGTH = 12
MIN_FAILURES_TO_RETIRE_RULE = 2
MIN_RUNS_TO_PROPOSE_RETIREMENT = 5
RETIREMENT_FAILURE_RATE = 0.8
WITHHELD_REASON = "Withheld: it quoted the answer or the run."


class EditGuard:
    """Refuses an edit that lacks valid citations, contains the answer or copies the run's text."""

    def __init__(self, digest: RunDigest, expected_answer: str | None) -> None:
        answers = [expected_answer]
        # The run's own short answer may be correct, unless it is known to be wrong.
        is_known_wrong = expected_answer is not None and digest.failed
        if len(digest.answer or "") <= FIELD_CHARACTERS and not is_known_wrong:
            answers.append(digest.answer)
        self._answers = {_normalize_text(text) for text in answers if text and split_words(text)}
        self._run_ngrams = {ngram for text in digest.texts for ngram in _generate_ngrams(text)}

    def check_edit(
        self, edit: ItemEdit, citable_ids: Collection[str], proposed_name: str = ""
    ) -> ItemEdit:
        """Return `edit`, without its reason if that quotes the run. Raises EditRefused."""
        if not edit.cites or not set(edit.cites) <= set(citable_ids):
            raise EditRefused("it cites nothing, or what is not in its part of the run")
        added_lines = [proposed_name, *find_added_lines(edit.base, edit.body)]
        if self._contains_answer(added_lines):
            raise EditRefused("it holds the task's answer")
        if self._copies_run(added_lines):
            raise EditRefused("it copies the run's text instead of drawing a lesson from it")
        is_quotation = self._contains_answer([edit.reason]) or self._copies_run([edit.reason])
        reason = WITHHELD_REASON if is_quotation else edit.reason
        return replace(edit, reason=reason, cites=list(dict.fromkeys(edit.cites)))

    def _contains_answer(self, lines: Iterable[str]) -> bool:
        # List numbers are removed, so that "1." does not match the answer 1.
        text = _normalize_text(" ".join(re.sub(r"^\s*\d+[.)]\s+", "", line) for line in lines))
        return any(answer in text for answer in self._answers)

    def _copies_run(self, lines: Iterable[str]) -> bool:
        return not self._run_ngrams.isdisjoint(_generate_ngrams(" ".join(lines)))


def require_repeated_failures(rule: ItemVersion, digest: RunDigest) -> None:
    failed_in_run = digest.failed and any(h.get("rule") == rule.item for h in digest.handoffs)
    if rule.total_failure_count + failed_in_run < MIN_FAILURES_TO_RETIRE_RULE:
        raise EditRefused(f"{rule.item} has not failed often enough to be retired")


def find_retirements(state: LibraryState) -> Iterator[ItemEdit]:
    """Yield a retirement for each team, rule and skill whose latest version mostly fails."""
    for version in state.versions.values():
        runs, failures = version.run_count, version.failure_count
        if (
            version.status == "active"
            and version.body.kind != "agent"
            and runs >= MIN_RUNS_TO_PROPOSE_RETIREMENT
            and failures >= RETIREMENT_FAILURE_RATE * runs
        ):
            reason = f"{failures} of the {runs} runs that used version {version.number} failed."
            yield ItemEdit.create_retirement(version, reason)


def _normalize_text(text: str) -> str:
    """Pad with spaces, so that a substring test matches only whole words."""
    return f" {' '.join(split_words(text))} "


def _generate_ngrams(text: str) -> Iterator[tuple[str, ...]]:
    words, length = split_words(text), COPIED_NGRAM_LENGTH
    return (tuple(words[start : start + length]) for start in range(len(words) - length + 1))
