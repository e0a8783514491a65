"""The items of a library, their versions and edits, and a library's state at one revision."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from dig_tag.errors import NotFound
from dig_tag.model.values import serialize_json
from dig_tag.store.library import StoredItemVersion

NAME_PATTERN = r"^\w[\w.-]{0,99}$"  # Safe as a directory name.
type ItemName = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
type NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
type ItemStatus = Literal["active", "retired"]


class ItemBody(BaseModel):
    """The content of one version of an item. It is stored as JSON, under its field names."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    kind: ClassVar[str]
    immutable_fields: ClassVar[tuple[str, ...]] = ()  # Equal in every version of an item.

    def to_text(self) -> str:
        """Format each non-default field on one line, or a list with one line for each entry."""
        lines = []
        for name, value in self.model_dump(exclude_defaults=True).items():
            if isinstance(value, list):
                lines += [f"{name}:", *(f"  - {entry}" for entry in value)]
            else:
                text = value if isinstance(value, str) else serialize_json(value)
                lines.append(f"{name}: " + text.replace("\n", "\n  "))
        return "\n".join(lines)

    @property
    def scope(self) -> tuple[str, ...]:
        """The kind and the immutable fields. Only items of equal scope can be duplicates."""
        return (self.kind, *(getattr(self, name) for name in self.immutable_fields))

    @property
    def owner(self) -> str | None:
        """The team of a rule, or the agent of a skill."""
        return self.scope[1] if self.immutable_fields else None

    @property
    def referenced_agents(self) -> list[str]:
        agents = [getattr(self, name) for name in self.immutable_fields if name != "team"]
        return [*agents, *getattr(self, "members", ())]


class PoolAgent(ItemBody):
    kind = "agent"
    role: str = ""
    description: str = ""
    profile: str = ""  # The chairman reads this when recruiting.
    prompt: str = ""
    notes: list[str] = []
    tools: list[str] = ["*"]  # Glob patterns over the names of a task's tools.
    tool_budgets: dict[str, int] = {}
    max_steps: int = Field(default=12, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = None
    imported: dict[str, Any] = {}  # Settings of an imported pool that are kept for export.


class Team(ItemBody):
    kind = "team"
    description: NonEmptyText
    members: list[ItemName] = Field(min_length=1)


class Rule(ItemBody):
    kind = "rule"
    immutable_fields = ("team", "sender", "recipient")
    team: ItemName
    sender: ItemName
    recipient: ItemName
    trigger: NonEmptyText
    instruction: NonEmptyText
    fields: list[str] = []
    evidence: list[str] = []
    verification: str = ""
    fallback: str = ""
    imported: dict[str, Any] = {}


class Skill(ItemBody):
    kind = "skill"
    immutable_fields = ("agent",)
    agent: ItemName
    description: NonEmptyText
    trigger: str = ""
    procedure: NonEmptyText


# In dependency order: an item refers only to items of earlier kinds.
BODY_CLASSES: dict[str, type[ItemBody]] = {cls.kind: cls for cls in (PoolAgent, Team, Rule, Skill)}


class PoolSettings(BaseModel):
    """The settings that apply to all of a library's teams."""

    chairman: ItemName = "chairman"
    answer_agent: ItemName | None = None
    constitution: str = ""
    settings: dict[str, Any] = {}

    @property
    def reserved_agents(self) -> list[str]:
        """The chairman and the answer agent, which work on every task and are on no roster."""
        return [self.chairman, self.answer_agent] if self.answer_agent else [self.chairman]


@dataclass(frozen=True)
class ItemVersion:
    """The counts are of learned runs that used this version or, for `total_`, any version."""

    item: str
    number: int
    status: ItemStatus
    body: ItemBody
    run_count: int = 0
    failure_count: int = 0
    total_run_count: int = 0
    total_failure_count: int = 0

    @classmethod
    def from_stored(cls, stored: StoredItemVersion) -> Self:
        return cls(
            stored.item,
            stored.number,
            cast(ItemStatus, stored.status),
            BODY_CLASSES[stored.kind].model_validate_json(stored.body),
            stored.run_count,
            stored.failure_count,
            stored.total_run_count,
            stored.total_failure_count,
        )

    @property
    def reference(self) -> str:
        return f"{self.item}@{self.number}"

    def to_text(self) -> str:
        return ("retired\n" if self.status == "retired" else "") + self.body.to_text()


@dataclass(frozen=True)
class ItemEdit:
    """A proposed next version. `base` is the body that its author read, or None for a new item."""

    item: str
    body: ItemBody
    reason: str
    base: ItemBody | None = None
    status: ItemStatus = "active"
    cites: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        bodies = {"body": self.body.model_dump(), "base": self.base and self.base.model_dump()}
        return vars(self) | bodies | {"kind": self.body.kind}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        body_class = BODY_CLASSES[data["kind"]]
        body, base = body_class(**data["body"]), data["base"] and body_class(**data["base"])
        return cls(data["item"], body, data["reason"], base, data["status"], data["cites"])

    @classmethod
    def create_retirement(cls, version: ItemVersion, reason: str) -> Self:
        return cls(version.item, version.body, reason, version.body, "retired")


@dataclass(frozen=True)
class LibraryState:
    library: str
    revision: int
    pool: PoolSettings
    versions: dict[str, ItemVersion]
    frozen: bool = False

    def get_version(self, item: str) -> ItemVersion:
        if item not in self.versions:
            raise NotFound(
                f"library {self.library!r} has no item {item!r}; `dig-tag evolve list` shows them"
            )
        return self.versions[item]

    def get_active[B: ItemBody](self, body_class: type[B], **filters: str | None) -> dict[str, B]:
        """Return the active items of `body_class` whose fields equal `filters`, by id."""
        return {
            item: version.body
            for item, version in self.versions.items()
            if version.status == "active"
            and isinstance(version.body, body_class)
            and all(getattr(version.body, name) == value for name, value in filters.items())
        }

    def get_candidates(self) -> dict[str, PoolAgent]:
        """Return the active agents that can be on a roster."""
        agents, reserved = self.get_active(PoolAgent), self.pool.reserved_agents
        return {name: agent for name, agent in agents.items() if name not in reserved}

    def with_edits(self, edits: Iterable[ItemEdit]) -> Self:
        """Return a copy with `edits` applied. The new versions are not stored and have number 0."""
        versions = {edit.item: ItemVersion(edit.item, 0, edit.status, edit.body) for edit in edits}
        return replace(self, versions=self.versions | versions)
