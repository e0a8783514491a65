"""Turning a run into a stored change. Unless every reflector finishes, nothing is learned."""

import asyncio

from dig_tag.errors import Conflict, DigTagError
from dig_tag.evolution.budget import OverBudget
from dig_tag.evolution.evaluation.gate import ValidationGate
from dig_tag.evolution.evaluation.runner import TrialRunner
from dig_tag.evolution.evaluation.trial import Trial
from dig_tag.evolution.library.items import LibraryState, Team
from dig_tag.evolution.library.ledger import LibraryChange, LibraryFrozen
from dig_tag.evolution.library.library import Library
from dig_tag.evolution.reflection.digest import RunDigest, build_digest
from dig_tag.evolution.reflection.guards import find_retirements
from dig_tag.evolution.reflection.reflectors import Reflectors
from dig_tag.evolution.runtime.chat import InvalidReply, ModelFailure, ModelSession
from dig_tag.evolution.runtime.team_selection import Roster, select_team
from dig_tag.evolution.tasks import SourceTask, Task
from dig_tag.store import library as library_store
from dig_tag.store.database import Database
from dig_tag.store.redaction import create_redactor


class ReflectionFailed(DigTagError):
    """A reflector gave no valid reply, or exceeded the budget."""


class StreamLearner:
    """Attempts tasks and reflects on each. With `validation_tasks`, changes must pass the gate."""

    def __init__(
        self,
        runner: TrialRunner,
        condition: str,
        needs_approval: bool,
        validation_tasks: list[SourceTask],
    ) -> None:
        self.runner, self.condition, self.needs_approval = runner, condition, needs_approval
        self.gate = (
            ValidationGate(runner, validation_tasks, condition) if validation_tasks else None
        )

    async def learn_from_task(self, source_task: SourceTask) -> Trial:
        library, session = self.runner.library, self.runner.create_session()
        state = await asyncio.to_thread(library.read_state)
        trial, result, use = await self.runner.run_attempt(
            session, state, source_task, self.condition, "learning"
        )
        if result.outcome == "error" or session.is_unreliable:
            trial.notes.append("nothing was learned, since a model or tool gave no usable reply")
            return trial
        digest = await asyncio.to_thread(build_digest, library.db, result.run, state)
        roster, expected_answer = Roster(result.team, result.members), source_task.task.answer
        try:
            change = await _propose_change(
                library.db, session, state, digest, roster, expected_answer, self.condition
            )
        except ReflectionFailed as error:
            trial.notes.append(str(error))
            trial.reflection_cost = (session.meter.cost or 0) - (trial.cost or 0) or None
            return trial
        change.status = "pending" if self.needs_approval or self.gate else "applied"
        change = await asyncio.to_thread(library.ledger.commit_change, change, use)
        if result.outcome == "failure":
            await asyncio.to_thread(_propose_retirements, library)
        if self.gate and change.status == "pending":
            change = await self.gate.validate_change(change, self.needs_approval)
        trial.change, trial.reflection_cost = change.id, change.cost
        trial.notes = list(change.notes)
        if change.status == "applied":
            trial.changed = [edit.item for edit in change.edits]
        else:
            trial.notes.append(f"change {change.id} is {change.status}")
        return trial


async def reflect_on_stored_run(
    library: Library,
    session: ModelSession,
    run: str,
    needs_approval: bool,
    expected_answer: str | None,
) -> LibraryChange:
    if (state := library.read_state()).frozen:
        raise LibraryFrozen(state.library)
    digest = await asyncio.to_thread(build_digest, library.db, run, state)
    if digest.runtime_metadata and digest.outcome.get("outcome") == "error":
        raise Conflict(
            f"run {run!r} ended in a failure of its model or tools, so nothing can be learned"
        )
    team = library_store.read_run_team(library.db, library.name, run)
    roster = Roster.from_team(state, team) if team in state.get_active(Team) else None
    change = await _propose_change(library.db, session, state, digest, roster, expected_answer)
    change.status = "pending" if needs_approval else "applied"
    return library.ledger.commit_change(change)


async def _propose_change(
    db: Database,
    session: ModelSession,
    state: LibraryState,
    digest: RunDigest,
    roster: Roster | None,
    expected_answer: str | None,
    condition: str = "full",
) -> LibraryChange:
    """If `roster` is None, the selector matches the run's agents to a stored team."""
    meter = session.meter
    meter.share = 1  # Reflection may use the reserved part of the budget.
    tokens_in_before, tokens_out_before, cost_before = meter.tokens_in, meter.tokens_out, meter.cost
    try:
        roster = roster or await _infer_roster(session, state, digest)
        reflectors = Reflectors(session, state, digest, roster, expected_answer)
        await reflectors.propose_edits(condition)
    except (InvalidReply, ModelFailure, OverBudget) as error:
        cause = create_redactor(db).redact_record(str(error))
        raise ReflectionFailed(f"nothing was learned: {cause}") from None
    return LibraryChange(
        "reflection",
        reflectors.edits,
        sorted(reflectors.notes),
        run=digest.run,
        task=str(digest.runtime_metadata.get("task") or Task("", digest.task).fingerprint),
        model=session.llm.name,
        tokens_in=meter.tokens_in - tokens_in_before,
        tokens_out=meter.tokens_out - tokens_out_before,
        cost=None if meter.cost is None else meter.cost - (cost_before or 0),
    )


def _propose_retirements(library: Library) -> None:
    """Store one pending retirement for each failing version that has had none."""
    if retirements := list(find_retirements(library.read_state())):
        earlier = library.ledger.read_changes(kind="retirement")
        already_proposed = [(edit.item, edit.body) for change in earlier for edit in change.edits]
        for edit in retirements:
            if (edit.item, edit.body) not in already_proposed:
                library.ledger.commit_change(LibraryChange("retirement", [edit], status="pending"))


async def _infer_roster(session: ModelSession, state: LibraryState, digest: RunDigest) -> Roster:
    if len(digest.agents) < 2:
        return Roster(None, [])
    agents = [name for name in digest.agents if name not in state.pool.reserved_agents]
    teams = {id: team for id, team in state.get_active(Team).items() if {*team.members} & {*agents}}
    team = teams and await select_team(session, state, digest.overview["task"], teams)
    return Roster(team, teams[team].members + agents) if team else Roster(None, agents)
