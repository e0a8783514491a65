"""The limits on what one task can spend, reflection included."""

import time
from dataclasses import dataclass, field

from dig_tag.errors import BadInput

# The rest of a budget is reserved, so that a run which exceeds this share can be reflected on.
WORK_SHARE = 0.75


class OverBudget(Exception):
    """A limit was reached. The class name and the message are stored in the run."""


@dataclass(frozen=True)
class Budget:
    """The limits for one task: model calls (`steps`), `seconds`, and `cost` in US dollars.

    Each is checked before a model call. Raises BadInput unless all are above zero.
    """

    steps: int = 100
    seconds: float = 900
    cost: float = 2.0

    def __post_init__(self) -> None:
        if not (self.steps > 0 and self.seconds > 0 and self.cost > 0):
            raise BadInput("a budget's steps, seconds and cost must be above zero")


@dataclass
class BudgetMeter:
    """One task's usage so far. `share` is the fraction of `budget` that is available."""

    budget: Budget
    share: float = 1
    step_count: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float | None = None  # None until a call has a known price.
    start_time: float = field(default_factory=time.monotonic)

    @property
    def remaining_seconds(self) -> float:
        return self.start_time + self.share * self.budget.seconds - time.monotonic()

    def consume_step(self) -> None:
        if self.step_count >= self.share * self.budget.steps:
            raise OverBudget(f"the budget of {self.budget.steps} steps ran out")
        if (self.cost or 0) >= self.share * self.budget.cost:
            raise OverBudget(f"the budget of ${self.budget.cost:g} ran out")
        if self.remaining_seconds <= 0:
            raise self.build_timeout_error()
        self.step_count += 1

    def build_timeout_error(self) -> OverBudget:
        return OverBudget(f"the budget of {self.budget.seconds:g} seconds ran out")

    def add_usage(self, tokens_in: int, tokens_out: int, cost: float | None) -> None:
        self.tokens_in += tokens_in
        self.tokens_out += tokens_out
        if cost is not None:
            self.cost = (self.cost or 0) + cost
