"""Running trials concurrently on one event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

from pydantic_ai.models import Model

from dig_tag.errors import DigTagError
from dig_tag.evolution.budget import WORK_SHARE, Budget, BudgetMeter
from dig_tag.evolution.common.concurrency import run_concurrently
from dig_tag.evolution.evaluation.trial import Trial
from dig_tag.evolution.library.items import LibraryState
from dig_tag.evolution.library.ledger import LibraryUse
from dig_tag.evolution.library.library import Library
from dig_tag.evolution.llm import Llm
from dig_tag.evolution.runtime.attempt import AttemptResult, attempt_task
from dig_tag.evolution.runtime.chat import ModelSession
from dig_tag.evolution.tasks import SourceTask
from dig_tag.model.values import compute_short_hash

MAX_CONSECUTIVE_ERRORS = 5


class RecordedAttempt(NamedTuple):
    trial: Trial
    result: AttemptResult
    use: LibraryUse


@dataclass
class TrialRunner:
    """`client` is bound to the running event loop. The other fields are those of `Evolver`."""

    library: Library
    llm: Llm
    client: Model
    budget: Budget
    workers: int
    live: bool
    tags: Sequence[str]
    progress: Callable[[Trial], None]
    _consecutive_error_count: int = 0

    def create_session(self) -> ModelSession:
        """Holdout runs get the same budget share as learning runs, so their scores compare."""
        return ModelSession(self.llm, self.client, BudgetMeter(self.budget, WORK_SHARE))

    def compute_trial_key(
        self, state: LibraryState, source_task: SourceTask, condition: str
    ) -> str:
        """Hash the revision, condition, model, budget and task, so that a score can be reused."""
        llm, (source, task) = self.llm, source_task
        limits = [float(limit) for limit in astuple(self.budget)]
        model_fields = llm.name, llm.base_url, llm.actions, limits
        task_fields = source.name, source.contract, task.id, task.fingerprint, task.answer
        return compute_short_hash([state.revision, condition, model_fields, task_fields], 24)

    async def map_tasks(
        self,
        source_tasks: Iterable[SourceTask],
        run_task: Callable[[SourceTask], Awaitable[Trial]],
    ) -> list[Trial]:
        """Call `run_task` on up to `workers` tasks at a time, and return the trials in order."""
        queue, trials = enumerate(source_tasks), dict[int, Trial]()

        async def run_worker() -> None:
            for index, source_task in queue:
                trials[index] = await run_task(source_task)
                self.progress(trials[index])

        await run_concurrently(run_worker() for _ in range(self.workers))
        return [trials[index] for index in sorted(trials)]

    async def run_trial(
        self, state: LibraryState, source_task: SourceTask, condition: str, label: str | None = None
    ) -> Trial:
        """Attempt a task without learning from it, and store its score under its trial key."""
        key = self.compute_trial_key(state, source_task, condition)
        session, label = self.create_session(), label or condition
        return (await self.run_attempt(session, state, source_task, condition, label, key)).trial

    async def run_attempt(
        self,
        session: ModelSession,
        state: LibraryState,
        source_task: SourceTask,
        condition: str,
        label: str,
        trial_key: str | None = None,
    ) -> RecordedAttempt:
        """Attempt a task, and link its run to the library. `label` is the run's condition."""
        source, task = source_task
        result = await attempt_task(
            self.library, session, state, source_task, condition, self.live, [*self.tags, label]
        )
        properties = {
            "trial": trial_key,
            "condition": label,
            "source": source.name,
            "team": result.team,
            "task": task.id,
            "model": self.llm.name,
            "revision": state.revision,
        }
        use = LibraryUse(result.run, properties, result.used_versions)
        await asyncio.to_thread(self.library.ledger.record_use, use)
        is_error = result.outcome == "error"
        self._consecutive_error_count = self._consecutive_error_count + 1 if is_error else 0
        if result.is_error_permanent or self._consecutive_error_count >= MAX_CONSECUTIVE_ERRORS:
            raise DigTagError(f"{result.error}. Fix that, and run the same command to resume")
        trial = Trial(
            label,
            source.name,
            task.id,
            result.run,
            team=result.team,
            outcome=result.outcome,
            score=result.score,
            cost=session.meter.cost,
            answer=result.answer,
            error=result.error,
        )
        return RecordedAttempt(trial, result, use)
