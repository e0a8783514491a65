"""Choosing who works on a task: a stored team from the selector, or a provisional team."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from dig_tag.errors import BadInput
from dig_tag.evolution.common.validation import JsonObject
from dig_tag.evolution.library.items import LibraryState, PoolAgent, Rule, Team
from dig_tag.evolution.runtime.action_schemas import ActionSchema
from dig_tag.evolution.runtime.actions import NO_CHOICE, ComposeTeam, SelectTeam
from dig_tag.evolution.runtime.chat import InvalidReply, ModelSession
from dig_tag.live import Activation, Event, Recorder

# The ways to use a library: the full method, its two ablations, and two baselines.
CONDITIONS = ("full", "no-rules", "no-teams", "single-agent", "shared-team")
SHARED_TEAM = "everyone"

SELECTOR_PROMPT = (
    "You match a task to a team. Judge by the collaboration that the task needs (how the work "
    "divides, which roles complement each other, whether it needs checking) and not by its topic. "
    "A team that only half fits is worse than none, for then a new one is formed."
)
COMPOSER_PROMPT = (
    "You form the smallest team of these agents whose roles cover all that the task needs."
)


@dataclass
class Roster:
    """The members and rules for one task. `team` is None for a provisional team."""

    team: str | None
    members: list[str]
    rules: dict[str, Rule] = field(default_factory=dict)

    @classmethod
    def from_team(cls, state: LibraryState, team: str, with_rules: bool = True) -> Self:
        candidates = state.get_candidates()
        members = [name for name in state.get_active(Team)[team].members if name in candidates]
        return cls(team, members, state.get_active(Rule, team=team) if with_rules else {})


def describe_agents(agents: dict[str, PoolAgent]) -> dict[str, str]:
    return {
        name: " ".join(filter(None, (agent.description or agent.role, agent.profile)))
        for name, agent in agents.items()
    }


async def choose_roster(
    session: ModelSession,
    state: LibraryState,
    recorder: Recorder,
    prompt_event: Event,
    question: str,
    condition: str,
) -> Roster:
    agents, teams = state.get_candidates(), state.get_active(Team)
    if condition == "single-agent" or not agents:
        return Roster(None, [])
    if condition == "shared-team":
        if SHARED_TEAM not in teams:
            raise BadInput(f"the shared-team condition needs an active team named {SHARED_TEAM}")
        return Roster.from_team(state, SHARED_TEAM)
    is_selection_enabled = state.pool.settings.get("team_selection_enabled", True)
    if teams and condition != "no-teams" and is_selection_enabled:
        with recorder.activation("selector", [prompt_event]) as selector:
            team = await select_team(session, state, question, teams, selector)
            if team and (roster := Roster.from_team(state, team, condition != "no-rules")).members:
                _send_roster_to_chairman(selector, state, roster)
                return roster
    with recorder.activation("composer", [prompt_event]) as composer:
        roster = Roster(None, await _compose_team(session, question, agents, composer))
        _send_roster_to_chairman(composer, state, roster)
    return roster


async def select_team(
    session: ModelSession,
    state: LibraryState,
    question: str,
    teams: dict[str, Team],
    activation: Activation | None = None,
) -> str | None:
    def describe_team(name: str) -> JsonObject:
        version = state.get_version(name)
        counts = {"runs": version.total_run_count, "failures": version.total_failure_count}
        return teams[name].model_dump() | counts

    content = {"task": question, "teams": {name: describe_team(name) for name in teams}}
    action = ActionSchema.from_class(SelectTeam, team=[*teams, NO_CHOICE])
    with suppress(InvalidReply):
        reply: SelectTeam = await session.request_reply(
            SELECTOR_PROMPT, content, action, activation
        )
        return reply.team if reply.team in teams else None
    return None


async def _compose_team(
    session: ModelSession, question: str, agents: dict[str, PoolAgent], activation: Activation
) -> list[str]:
    """Fall back to all `agents` if the model names none of them."""
    content = {"task": question, "agents": describe_agents(agents)}
    action = ActionSchema.from_class(ComposeTeam, members=list(agents))
    with suppress(InvalidReply):
        reply: ComposeTeam = await session.request_reply(
            COMPOSER_PROMPT, content, action, activation
        )
        return [name for name in agents if name in reply.members] or list(agents)
    return list(agents)


def _send_roster_to_chairman(activation: Activation, state: LibraryState, roster: Roster) -> None:
    text = f"{roster.team or 'A provisional team'}: {', '.join(roster.members)}"
    payload = {"text": text, "team": roster.team, "members": roster.members}
    activation.say(payload, state.pool.chairman)
