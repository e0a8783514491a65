"""Which deliveries gave an agent a task to do or to review, and whether each one succeeded."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import zip_longest

from dig_tag.analysis.policy.work_index import TaskEffect, WorkIndex
from dig_tag.store.readers.rows import DeliveryStep, UsageRow

WORK_ROLE, REVIEW_ROLE = "work", "review"
_SUCCESS_BY_STATUS = {
    **dict.fromkeys(("success", "succeeded", "pass", "passed", "completed", "correct"), True),
    **dict.fromkeys(("failure", "failed", "fail", "error", "incorrect"), False),
}


@dataclass(eq=False, slots=True)
class Assignment:
    """A delivery. It has a `role` if it is known to have given its recipient a task."""

    step: DeliveryStep
    seq: int
    task: str | None
    role: str | None = None
    accepted: bool = False  # The recipient has acted on the task.
    first_version_seq: int | None = None  # When the recipient first made a version of the task.
    review: tuple[TaskEffect, str | None] | None = None  # Its last verdict, and that call's id.
    usage: list[UsageRow] = field(default_factory=list)
    success: bool | None = None
    basis: str | None = None  # What `success` is based on: evidence, status or outcome.

    @property
    def start_seq(self) -> int:
        return self.first_version_seq or self.seq + 1


def find_assignments(index: WorkIndex) -> list[Assignment]:
    assignments = _AssignmentMatcher(index).assignments
    work_by_task: dict[str | None, list[Assignment]] = defaultdict(list)
    for assignment in assignments:
        if assignment.role == WORK_ROLE:
            work_by_task[assignment.task].append(assignment)
        elif assignment.role == REVIEW_ROLE:
            _evaluate_review(index, assignment)
    for attempts in work_by_task.values():
        attempts.sort(key=lambda assignment: assignment.start_seq)
        for assignment, successor in zip_longest(attempts, attempts[1:]):
            _evaluate_work(index, assignment, successor)
    return assignments


class _AssignmentMatcher:
    """Matches each effect of an agent on a task with the delivery that requested it."""

    def __init__(self, index: WorkIndex) -> None:
        self.assignments: list[Assignment] = []
        self._creator_by_task: dict[str, str] = {}
        self._by_agent_and_task: dict[tuple[str, str | None], Assignment] = {}
        self._pending_by_agent: dict[str, list[Assignment]] = defaultdict(list)
        self._latest_by_agent: dict[str, Assignment] = {}
        for usage in index.usage:
            for effect in index.effects_by_call.get(usage.call, ()):
                is_first_version = index.versions_by_task[effect.task][0].id == effect.version
                if is_first_version and effect.op != "attach":
                    self._creator_by_task[effect.task] = usage.agent
                elif self._creator_by_task.get(effect.task) != usage.agent and effect.op != "close":
                    self._match_effect(usage, effect)
            assignment = self._by_agent_and_task.get((usage.agent, usage.task))
            if assignment := assignment or self._latest_by_agent.get(usage.agent):
                assignment.usage.append(usage)
            for step in index.steps_by_call.get(usage.call, ()):
                self._add_delivery(step, usage.seq)

    def _add_delivery(self, step: DeliveryStep, seq: int) -> None:
        is_delegation = step.kind in ("delegation", "handoff")
        assignment = Assignment(step, seq, step.task, WORK_ROLE if is_delegation else None)
        self.assignments.append(assignment)
        is_to_creator = self._creator_by_task.get(step.task or "") == step.recipient
        is_report = step.kind == "reply" or is_to_creator
        if step.sender != step.recipient and (is_delegation or not is_report):
            self._latest_by_agent[step.recipient] = assignment
            self._pending_by_agent[step.recipient].append(assignment)
            if step.task is not None:
                self._by_agent_and_task[step.recipient, step.task] = assignment

    def _match_effect(self, usage: UsageRow, effect: TaskEffect) -> None:
        agent, pending = usage.agent, self._pending_by_agent[usage.agent]
        while pending and pending[-1].accepted:
            pending.pop()
        assignment = self._by_agent_and_task.get((agent, effect.task))
        assignment = assignment or (pending[-1] if pending else self._latest_by_agent.get(agent))
        if assignment is None:
            return
        if assignment.accepted and assignment.task != effect.task:
            # One delivery led to work on several tasks.
            assignment = Assignment(assignment.step, assignment.seq, effect.task)
            self.assignments.append(assignment)
        assignment.task, assignment.accepted = effect.task, True
        self._by_agent_and_task[agent, effect.task] = self._latest_by_agent[agent] = assignment
        if effect.op != "attach":
            assignment.first_version_seq = assignment.first_version_seq or usage.seq
        elif assignment.first_version_seq is None and effect.verdict in ("pass", "fail"):
            assignment.review = effect, usage.call
        if assignment.review:
            assignment.role = REVIEW_ROLE
        elif assignment.first_version_seq:
            assignment.role = WORK_ROLE


def _evaluate_work(index: WorkIndex, assignment: Assignment, successor: Assignment | None) -> None:
    """Use the task's last verdict or status before `successor` began, or the run's outcome."""
    history = index.versions_by_task.get(assignment.task or "", [])
    start = bisect_left(history, assignment.start_seq, key=lambda version: version.seq)
    end = bisect_left(history, successor.start_seq, key=lambda v: v.seq) if successor else None
    if assignment.first_version_seq is None and start and history[start - 1].seq == assignment.seq:
        start -= 1  # The evidence may be on the version that the delivery itself made.
    versions = history[start:end]
    verdicts = [row.verdict for v in versions for row in index.verdicts_by_version.get(v.id, ())]
    status = _parse_success(versions[-1].status) if versions else None
    outcome = _parse_success(index.outcome)
    _set_success(
        assignment,
        evidence=verdicts[-1] == "pass" if verdicts else None,
        # `completed` only means that a result was returned, so the run's outcome overrides it.
        status=None if status and outcome is not None else status,
        outcome=outcome,
    )


def _evaluate_review(index: WorkIndex, assignment: Assignment) -> None:
    """A review is correct if the last verdict on the same version is later and agrees with it."""
    assert assignment.review
    effect, call = assignment.review
    last = index.verdicts_by_version[effect.version][-1]
    is_final_version = index.versions_by_task[effect.task][-1].id == effect.version
    outcome = _parse_success(index.outcome) if is_final_version else None
    _set_success(
        assignment,
        evidence=None if last.call == call else last.verdict == effect.verdict,
        outcome=None if outcome is None else outcome == (effect.verdict == "pass"),
    )


def _parse_success(status: str | None) -> bool | None:
    return _SUCCESS_BY_STATUS.get((status or "").lower())


def _set_success(assignment: Assignment, **success_by_basis: bool | None) -> None:
    """Use the first basis whose value is not None."""
    known = ((basis, success) for basis, success in success_by_basis.items() if success is not None)
    assignment.basis, assignment.success = next(known, (None, None))
