"""The evolver, which uses a model and a library to solve tasks, learn from them and be scored."""

import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dig_tag.errors import BadInput
from dig_tag.evolution.budget import Budget
from dig_tag.evolution.common.concurrency import run_in_new_event_loop
from dig_tag.evolution.evaluation.holdout import collect_fingerprints, require_disjoint
from dig_tag.evolution.evaluation.runner import TrialRunner
from dig_tag.evolution.evaluation.trial import Trial
from dig_tag.evolution.library.items import LibraryState
from dig_tag.evolution.library.ledger import LibraryChange, LibraryFrozen
from dig_tag.evolution.library.library import Library, RevisionSelector
from dig_tag.evolution.llm import Llm
from dig_tag.evolution.reflection.learning import StreamLearner, reflect_on_stored_run
from dig_tag.evolution.runtime.team_selection import CONDITIONS
from dig_tag.evolution.tasks import Source, SourceTask, Task, collect_tasks
from dig_tag.store import library as library_store
from dig_tag.store import runs


@dataclass
class Evolver:
    """Runs the model `llm` with `library`.

    `budget` applies to each task, and `workers` tasks run at a time. `live=False` stores each run
    only when it ends, which is faster. Each run gets `tags`, and `progress` is called with each
    finished trial. Methods raise DigTagError if the provider refuses the key or the model, or after
    five consecutive errors.
    """

    library: Library
    llm: Llm
    budget: Budget = field(default_factory=Budget)
    workers: int = 1
    live: bool = True
    tags: Sequence[str] = ()
    progress: Callable[[Trial], None] = lambda trial: None

    def solve(
        self,
        question: str,
        tools: Sequence[Any] = (),
        contract: str = "Answer in plain text.",
        at: RevisionSelector = None,
    ) -> Trial:
        """Have a team answer `question` with `tools`, and return the trial. Nothing is learned.

        `contract` describes the form of the answer, and `at` is a snapshot or revision. Raises
        BadInput if `question` is empty.
        """
        if not question.strip():
            raise BadInput("the question is empty")
        self.library.ensure_initialized()
        source = Source("solve", tools=tools, contract=contract, evaluator=None)
        state, task = self.library.read_state(at), SourceTask(source, Task("", question))
        return self._run_with_runner(lambda runner: runner.run_trial(state, task, "full"))

    def learn(
        self,
        sources: Sequence[Source],
        *,
        condition: str = "full",
        seed: int = 0,
        limit: int | None = None,
        approval: bool = False,
        gate: bool = False,
        again: bool = False,
    ) -> list[Trial]:
        """Solve the tasks of `sources` under `condition`, reflect on each, and return the trials.

        The tasks are shuffled with `seed`, and the first `limit` are used. Those already learned
        from are skipped, unless `again`. With `approval` each change stays pending, and with `gate`
        it must not lower the score on the validation tasks. Raises BadInput if there are no tasks
        or the splits overlap, and Conflict if the library is frozen.
        """
        _validate_condition(condition)
        stream = _require_tasks(sources, "tasks")
        random.Random(seed).shuffle(stream)
        validation = _require_tasks(sources, "validation") if gate else []
        holdout = collect_tasks(sources, "holdout")
        require_disjoint([*holdout, *validation], collect_fingerprints(stream))
        require_disjoint(holdout, collect_fingerprints(validation))
        self.library.ensure_initialized()
        if (state := self.library.read_state()).frozen:
            raise LibraryFrozen(state.library)
        learned = set() if again else self._read_learned_tasks(state)
        distinct = {entry.task.fingerprint: entry for entry in stream[:limit]}
        remaining = [entry for fingerprint, entry in distinct.items() if fingerprint not in learned]

        async def learn_stream(runner: TrialRunner) -> list[Trial]:
            learner = StreamLearner(runner, condition, approval, validation)
            return await runner.map_tasks(remaining, learner.learn_from_task)

        return self._run_with_runner(learn_stream)

    def evaluate(
        self,
        sources: Sequence[Source],
        *,
        at: RevisionSelector = None,
        condition: str = "full",
        label: str | None = None,
        again: bool = False,
    ) -> list[Trial]:
        """Return a trial for each holdout task of `sources`, with the library `at` a revision.

        `label` replaces `condition` in the results. Stored scores for the same revision, model,
        budget and condition are reused, unless `again`. Raises BadInput if there are no holdout
        tasks or the library has learned from one, and NotFound for an unknown `at`.
        """
        _validate_condition(condition)
        holdout = _require_tasks(sources, "holdout")
        state = self.library.read_state(at)
        require_disjoint(holdout, self._read_learned_tasks(state))
        stored_trials = {} if again else library_store.read_trials(self.library.db, state.library)

        async def score_task(runner: TrialRunner, entry: SourceTask) -> Trial:
            if stored := stored_trials.get(runner.compute_trial_key(state, entry, condition)):
                names = label or condition, entry.source.name, entry.task.id
                return Trial(*names, resumed=True, **stored._asdict())
            return await runner.run_trial(state, entry, condition, label)

        return self._run_with_runner(
            lambda runner: runner.map_tasks(holdout, lambda entry: score_task(runner, entry))
        )

    def reflect(
        self, run: str, *, approval: bool = True, answer: str | None = None
    ) -> LibraryChange:
        """Learn from the stored `run`, and return the change.

        A run's text is untrusted, so the change stays pending unless `approval=False`. `answer` is
        the expected answer, which is kept out of the library. Raises NotFound for an unknown `run`,
        Conflict if the library is frozen, and DigTagError if a reflector fails.
        """
        run = runs.resolve_run_id(self.library.db, run)
        self.library.ensure_initialized()
        return self._run_with_runner(
            lambda runner: reflect_on_stored_run(
                self.library, runner.create_session(), run, approval, answer
            )
        )

    def _read_learned_tasks(self, state: LibraryState) -> set[str]:
        return library_store.read_learned_tasks(self.library.db, state.library, state.revision)

    def _run_with_runner[T](self, use_runner: Callable[[TrialRunner], Awaitable[T]]) -> T:
        async def connect_and_run() -> T:
            async with (client := self.llm.create_client()):
                runner = TrialRunner(
                    library=self.library,
                    llm=self.llm,
                    client=client,
                    budget=self.budget,
                    workers=self.workers,
                    live=self.live,
                    tags=self.tags,
                    progress=self.progress,
                )
                return await use_runner(runner)

        if self.workers < 1:
            raise BadInput(f"workers must be at least 1, not {self.workers}")
        return run_in_new_event_loop(connect_and_run())


def _validate_condition(condition: str) -> None:
    if condition not in CONDITIONS:
        raise BadInput(f"there is no condition {condition!r}; they are {', '.join(CONDITIONS)}")


def _require_tasks(sources: Sequence[Source], split: str) -> list[SourceTask]:
    if not (tasks := collect_tasks(sources, split)):
        noun = split if split == "tasks" else f"{split} tasks"
        raise BadInput(f"these sources have no {noun}; name their file in the suite")
    return tasks
