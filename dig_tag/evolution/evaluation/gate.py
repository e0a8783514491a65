"""The validation gate, which rejects a change that lowers the score on validation tasks."""

import asyncio
from statistics import fmean

from dig_tag.evolution.evaluation.runner import TrialRunner
from dig_tag.evolution.library.items import LibraryState
from dig_tag.evolution.library.ledger import LibraryChange
from dig_tag.evolution.tasks import SourceTask
from dig_tag.model.values import compute_short_hash


class ValidationGate:
    def __init__(self, runner: TrialRunner, tasks: list[SourceTask], condition: str) -> None:
        self.runner, self.tasks, self.condition = runner, tasks, condition
        self._lock = asyncio.Lock()
        self._scores_by_content: dict[str, float] = {}

    async def validate_change(self, change: LibraryChange, needs_approval: bool) -> LibraryChange:
        """Apply or reject the pending `change`.

        It stays pending if it cannot be scored, or if it passes and `needs_approval`.
        """
        library = self.runner.library
        async with self._lock:
            state = await asyncio.to_thread(library.read_state)
            before = await self._compute_mean_score(state)
            after = await self._compute_mean_score(state.with_edits(change.edits))
            if before is None or after is None or (needs_approval and after >= before):
                return change
            note = f"the validation score was {before:.3g} without it and {after:.3g} with it"
            return await asyncio.to_thread(
                library.ledger.decide_change, change.id, after >= before, note
            )

    async def _compute_mean_score(self, state: LibraryState) -> float | None:
        texts = sorted(item + version.to_text() for item, version in state.versions.items())
        if (content_hash := compute_short_hash(texts, 24)) not in self._scores_by_content:
            scores = []
            for task in self.tasks:
                attempt = await self.runner.run_attempt(
                    self.runner.create_session(), state, task, self.condition, "validation"
                )
                if attempt.trial.score is None:
                    return None
                scores.append(attempt.trial.score)
            self._scores_by_content[content_hash] = fmean(scores)
        return self._scores_by_content[content_hash]
