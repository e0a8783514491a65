"""Compare the graph that dig-tag stored with a program's ground truth."""

from collections import Counter
from typing import Any, NamedTuple

from dig_tag.api import Store


class FactComparison(NamedTuple):
    """Two multisets of facts. Each duplicate in `actual` counts as a false positive."""

    actual: Counter[Any]
    expected: Counter[Any]

    @property
    def correct_count(self) -> int:
        return (self.actual & self.expected).total()

    @property
    def is_exact(self) -> bool:
        return self.actual == self.expected


def score_program(store: Store, truth: dict[str, Any]) -> dict[str, FactComparison]:
    """Compare all the traces that the program emitted, including any extra ones."""
    deliveries, actions, usage = Counter[Any](), Counter[Any](), Counter[Any]()
    for run in truth["traces"]:
        for row in store.query("deliveries", run=run).itertuples():
            if row.how != "inject":
                deliveries[row.sender, row.recipient, row.kind] += 1
        actions.update(_read_task_actions(store, run))
        for row in store.runs(run=run).itertuples():
            usage.update({"in": row.tokens_in, "out": row.tokens_out})
    tokens_in, tokens_out = map(sum, zip(*truth["usage"], strict=True))
    return {
        "deliveries": FactComparison(deliveries, Counter(map(tuple, truth["deliveries"]))),
        "actions": FactComparison(actions, Counter(map(tuple, truth["actions"]))),
        "tokens": FactComparison(usage, Counter({"in": tokens_in, "out": tokens_out})),
    }


def _read_task_actions(store: Store, run: str) -> list[tuple[str, str, Any]]:
    """Return the agent, action, and goal or result of each change of a task's status."""
    actions, statuses = [], dict[str, str]()
    for version in store.query("versions", run=run).itertuples():
        status, previous_status = version.state["status"], statuses.get(version.task)
        if previous_status is None:
            actions.append(
                (version.agent, "asked" if status == "asked" else "opened", version.goal)
            )
        elif status != previous_status:
            result = version.state.get("answer", version.state.get("result"))
            actions.append((version.agent, status, result))
        statuses[version.task] = status
    return [(agent, action, str(text)) for agent, action, text in actions]
