"""One run's calls, task versions and evidence, indexed for evaluating its decisions."""

from collections import defaultdict
from typing import NamedTuple

from dig_tag.store.readers.rows import ActionDetail, AttachmentRow, DeliveryStep, TaskState
from dig_tag.store.readers.whole_runs import RunWork


class TaskEffect(NamedTuple):
    """What a call did to a task. `version` is the one that it made or attached evidence to."""

    op: str
    task: str
    version: str | None = None
    verdict: str | None = None


class WorkIndex:
    """Every list is in the order of the run."""

    def __init__(self, work: RunWork, steps: list[DeliveryStep]) -> None:
        self.run, self.outcome, self.score = work.run_id, work.outcome, work.score
        self.usage = work.usage
        self._versions = {version.id: version for version in work.versions}
        self.versions_by_task: dict[str, list[TaskState]] = defaultdict(list)
        for version in work.versions:
            self.versions_by_task[version.task].append(version)
        self.task_kinds = {version.task: version.task_kind for version in work.versions}
        self.steps_by_call: dict[str | None, list[DeliveryStep]] = defaultdict(list)
        for step in steps:
            self.steps_by_call[step.call].append(step)
        self.effects_by_call: dict[str | None, list[TaskEffect]] = defaultdict(list)
        for action in work.actions:
            self._add_action(action)
        self.verdicts_by_version: dict[str | None, list[AttachmentRow]] = defaultdict(list)
        for attachment in work.attachments:
            self._add_attachment(attachment)

    def _add_action(self, action: ActionDetail) -> None:
        effects = self.effects_by_call[action.call]
        if action.closed_task:
            effects.append(TaskEffect(action.op, action.closed_task))
        elif action.op == "split":
            effects.append(TaskEffect(action.op, self._versions[action.inputs[0]].task))
        for id in action.outputs:
            task = self._versions[id].task
            effects.append(TaskEffect(action.op, task, id))
            if action.inputs and self.task_kinds[task] is None:  # It inherits its source's kind.
                self.task_kinds[task] = self.task_kinds[self._versions[action.inputs[0]].task]

    def _add_attachment(self, attachment: AttachmentRow) -> None:
        if attachment.call and (version := self._versions.get(attachment.version)):
            effect = TaskEffect("attach", version.task, version.id, attachment.verdict)
            self.effects_by_call[attachment.call].append(effect)
        if attachment.verdict in ("pass", "fail"):
            self.verdicts_by_version[attachment.version].append(attachment)
