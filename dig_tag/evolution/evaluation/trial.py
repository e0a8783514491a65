"""The result of one task under one condition."""

from dataclasses import dataclass, field


@dataclass
class Trial:
    """An `error` outcome is a failure of the model's provider or of the source, and has no score.

    `change` is the id of the change that reflection proposed, and `changed` the ids of the items
    that it changed. `resumed` is true if the score was read from an earlier run.
    """

    condition: str
    source: str
    task: str
    run: str
    team: str | None = None
    outcome: str = "error"
    score: float | None = None
    cost: float | None = None
    reflection_cost: float | None = None
    answer: str | None = None
    error: str | None = None
    change: str | None = None
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    resumed: bool = False
