"""One attempt at one task: choosing a team, solving the task, scoring it and storing the run."""

import asyncio
import inspect
import math
import secrets
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from dig_tag.errors import DigTagError, Rejected
from dig_tag.evolution.budget import OverBudget
from dig_tag.evolution.common.text import make_slug
from dig_tag.evolution.library.items import LibraryState
from dig_tag.evolution.library.library import Library
from dig_tag.evolution.runtime.agent_runner import Blocked, TaskContext
from dig_tag.evolution.runtime.chat import InvalidReply, ModelFailure, ModelSession
from dig_tag.evolution.runtime.recording import open_recorder
from dig_tag.evolution.runtime.team_runner import TeamRunner
from dig_tag.evolution.runtime.team_selection import choose_roster
from dig_tag.evolution.runtime.tools import open_tools
from dig_tag.evolution.tasks import SourceTask
from dig_tag.live import Recorder, Version
from dig_tag.model.secrets import Redactor
from dig_tag.model.values import format_caption
from dig_tag.store.redaction import create_redactor


class SourceFailure(Exception):
    """The source's environment, MCP server or evaluator failed, so the team cannot be scored."""


@dataclass
class AttemptResult:
    """`outcome` is `success`, `failure`, `answered` (no evaluator) or `error` (no score)."""

    run: str
    outcome: str = "error"
    score: float | None = None
    answer: str | None = None
    error: str | None = None
    is_error_permanent: bool = False
    team: str | None = None
    members: list[str] = field(default_factory=list)
    used_versions: set[str] = field(default_factory=set)


async def attempt_task(
    library: Library,
    session: ModelSession,
    state: LibraryState,
    source_task: SourceTask,
    condition: str,
    live: bool,
    tags: Sequence[str],
) -> AttemptResult:
    source, task = source_task
    redactor = create_redactor(library.db)
    result = AttemptResult(
        f"{make_slug(f'{source.name} {task.id}', 'task')}-{secrets.token_hex(4)}"
    )
    metadata = {"library": state.library, "revision": state.revision, "task": task.fingerprint}
    if library.creator:
        metadata["creator"] = library.creator
    async with open_recorder(
        library.db,
        result.run,
        live,
        project=f"evolve/{state.library}",
        tags=tags,
        # Redact before truncating, because a truncated secret is not detected.
        title=format_caption(redactor.redact_record(task.question)),
        metadata={"evolution": metadata},
    ) as recorder:
        try:
            await _solve_and_score(
                recorder, redactor, session, state, source_task, condition, result
            )
        except (Blocked, InvalidReply, OverBudget, Rejected) as error:
            session.is_unreliable |= isinstance(error, Rejected)  # The recorder refused a reply.
            result.outcome, result.error = "failure", str(error)
            result.score = 0.0 if source.evaluator else None
        except (ModelFailure, SourceFailure) as error:
            result.error = redactor.redact_record(str(error))
            result.is_error_permanent = isinstance(error, ModelFailure) and error.is_permanent
        recorder.outcome(result.outcome, result.score, result.error)
    return result


async def _solve_and_score(
    recorder: Recorder,
    redactor: Redactor,
    session: ModelSession,
    state: LibraryState,
    source_task: SourceTask,
    condition: str,
    result: AttemptResult,
) -> None:
    """Fill in `result` step by step, so that it is usable after an exception."""
    source, task = source_task
    recorder.add_agents(*state.pool.reserved_agents)
    question = task.question + (f"\n\nAttached: {task.file.name}" if task.file else "")
    prompt = recorder.inject(question, state.pool.chairman, origin="user")
    async with AsyncExitStack() as stack:
        try:
            tools = await open_tools(source_task, stack)
        except DigTagError:
            raise
        except Exception as error:
            raise SourceFailure(f"the tools of {source.name} failed: {error!r}") from None
        prompt_text = redactor.redact_record(prompt.text)
        roster = await choose_roster(session, state, recorder, prompt, prompt_text, condition)
        result.team, result.members = roster.team, roster.members
        context = TaskContext(
            recorder, redactor, session, state, roster, tools, question, result.used_versions
        )
        if roster.team:
            context.mark_used(roster.team)
        final_version = await TeamRunner(context, source.contract).solve_task()
        result.outcome, result.answer = (
            "answered",
            redactor.redact_record(final_version.state)["answer"],
        )
        # The evaluator may inspect the environment, so it runs before `stack` closes.
        await _score_answer(recorder, source_task, final_version, result)


async def _score_answer(
    recorder: Recorder, source_task: SourceTask, final_version: Version, result: AttemptResult
) -> None:
    source, task = source_task
    if source.evaluator is None:
        return
    try:
        value = await asyncio.to_thread(source.evaluator, task, result.answer or "")
        score, feedback = _parse_evaluation(await value if inspect.isawaitable(value) else value)
    except Exception as error:
        result.outcome = "error"
        raise SourceFailure(f"the evaluator of {source.name} failed: {error!r}") from None
    passed = score >= source.pass_mark
    result.outcome, result.score = "success" if passed else "failure", score
    payload = {"check": "evaluation", "summary": feedback or f"scored {score:g}", "score": score}
    recorder.evidence(
        final_version, payload, source="evaluator", verdict="pass" if passed else "fail"
    )


def _parse_evaluation(value: Any) -> tuple[float, str | None]:
    """`value` is an evaluator's result: a score, or a tuple of a score and feedback."""
    score, feedback = value if isinstance(value, tuple) else (value, None)
    if not math.isfinite(score := float(score)):
        raise ValueError("its score is not a finite number")
    return score, feedback and str(feedback)
