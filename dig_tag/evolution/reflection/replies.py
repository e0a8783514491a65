"""The reflectors' typed replies. The model is sent each class's name, docstring and fields."""

from typing import Literal

from pydantic import Field

from dig_tag.evolution.runtime.actions import ModelReply

_EMPTY_HINT = "Leave it empty to keep what is there."


class CitedProposal(ModelReply):
    reason: str = Field("", max_length=1000, description="What in the run shows the need.")
    cites: list[str] = Field([], max_length=12, description="Ids from the run. At least one.")


class JudgeTeam(CitedProposal):
    """Admit the provisional team, revise the stored one, or leave things as they are."""

    action: Literal["leave", "admit", "revise"]
    name: str = Field("", description="A few words, for a team that you admit.")
    description: str = Field("", description=f"The collaboration that it suits. {_EMPTY_HINT}")
    members: list[str] = Field([], description=f"The whole roster. {_EMPTY_HINT}")


class RuleProposal(CitedProposal):
    action: Literal["create", "refine", "retain", "retire"]
    rule: str = Field("", description="An existing rule's id, unless you create one.")
    sender: str = ""
    recipient: str = ""
    trigger: str = Field("", description=f"When it applies. {_EMPTY_HINT}")
    instruction: str = Field("", description=f"What the sender must do. {_EMPTY_HINT}")
    fields: list[str] = Field([], description="Names of the values that the handoff must carry.")
    evidence: list[str] = Field([], description="What must back them up.")
    verification: str = Field("", description="How the recipient checks it.")
    fallback: str = Field("", description="What to do when the rule cannot be met.")


class JudgeRules(ModelReply):
    """Say what should happen to the team's rules. An empty list leaves them as they are."""

    lessons: list[RuleProposal] = Field(max_length=6)


class JudgeAgent(CitedProposal):
    """Add a skill, revise one after an error, add a one-line note, or leave the agent as it is."""

    action: Literal["leave", "add", "revise", "note"]
    skill: str = Field("", description="A few words for a new skill, or an existing skill's id.")
    description: str = Field("", description=f"What the skill is for. {_EMPTY_HINT}")
    trigger: str = Field("", description=f"When to load it. {_EMPTY_HINT}")
    procedure: str = Field("", description=f"Its steps. {_EMPTY_HINT}")
    note: str = Field("", description="One line of guidance, always in the agent's prompt.")
    profile: str = Field("", description="With a note: what a chairman should know of the agent.")
