"""The actions of agents. The model is sent each class's name, docstring and fields."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

NO_CHOICE = "none"  # The choice that selects no team or no rule.


class ModelReply(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class SelectTeam(ModelReply):
    """Choose the team whose way of working suits the task, or none."""

    team: str


class ComposeTeam(ModelReply):
    """Form a team for the task."""

    members: list[str] = Field(min_length=1, max_length=12)


class AgentMessage(ModelReply):
    to: str
    text: str = Field(min_length=1)
    rule: str = Field(
        default=NO_CHOICE, description="The rule whose pair and trigger apply, or none."
    )
    fields: dict[str, Any] = Field(default={}, description="A value for each of the rule's fields.")
    evidence: str = Field(default="", description="The evidence that the rule requires.")


class HandOff(AgentMessage):
    """End your turn: give your result, or say what blocks you, to the chairman or a teammate."""


class Assign(ModelReply):
    """Give subtasks to members. They work at the same time and see only what you write."""

    subtasks: list[AgentMessage] = Field(min_length=1, max_length=8)
    recruit: list[str] = Field(
        [], max_length=12, description="Other members to whom they may hand work on."
    )


class Review(ModelReply):
    """Record your judgement of a returned subtask."""

    subtask: str
    verdict: Literal["pass", "fail"]
    note: str = ""


class Finish(ModelReply):
    """Give the final answer, in the form that the contract asks for."""

    answer: str


class LoadSkill(ModelReply):
    """Read the procedure of one of your skills."""

    skill: str
