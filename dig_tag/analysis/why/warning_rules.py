"""The warnings that a reader needs before relying on a result."""

from collections.abc import Iterable, Iterator

from dig_tag.analysis.printing import (
    format_count,
    format_list,
    format_location,
    quote_text,
    truncate_text,
)
from dig_tag.analysis.why.model import (
    SETTLED_STATUSES,
    AssessedEvidence,
    ExplanationData,
    ResultWarning,
    TaskPart,
)
from dig_tag.store.readers.rows import CallGroup, TaskRow, UnreadMessage, VersionRow
from dig_tag.store.readers.run import RunReader


def warn_about_checks(result: ExplanationData, expect_check: bool) -> Iterator[ResultWarning]:
    """With `expect_check`, the absence of evidence is also a warning."""
    checks = [item for item in result.evidence if not item.get_payload_field("reaction")]
    latest = [check for check in checks if not check.repeated]
    current = [check for check in latest if check.standing != "outdated"]
    last_pass = {_get_topic(c): index for index, c in enumerate(latest) if c.verdict == "pass"}
    failing = [
        check
        for index, check in enumerate(latest)
        if check.verdict == "fail"
        and (check.standing != "outdated" or last_pass.get(_get_topic(check), -1) < index)
    ]
    if failing:
        names = (_name_check(check) + _locate_check(check, result) for check in reversed(failing))
        message = f"Failed, with no later pass on this result: {format_list(names, 2)}"
        yield _build_warning("failing", message, failing)

    current_topics = {_get_topic(check) for check in current}
    outdated = [c for c in latest if c.verdict != "fail" and c.standing == "outdated"]
    if outdated := [check for check in outdated if _get_topic(check) not in current_topics]:
        last = outdated[-1]
        sources = format_list(map(_name_check, reversed(outdated)), 2)
        if last.changed_in:
            cause = f"{last.changed_in} differs from {last.version}"
        else:
            cause = f"{last.written_since[0]} was written afterwards"
        message = f"Evidence from {sources} is only on older versions: {cause}"
        yield _build_warning("outdated", message, outdated)

    if expect_check and not checks:
        # An agent may have reviewed a text in a message; the graph shows only attached evidence.
        wrote = any(part.wrote for part in result.parts)
        missing = "independent check covers" if wrote else "other evidence is attached to"
        yield ResultWarning(kind="unchecked", message=f"No test or {missing} this result")
    elif current and all(check.verdict == "unknown" for check in current):
        yield _build_warning("unclear", "No check of this result has a clear verdict", current)
    elif checks and all(c.get_payload_field("check") in ("build", "lint") for c in checks):
        yield _build_warning("untested", "It was built or linted, but no test covers it", checks)


def warn_about_parts(parts: list[TaskPart]) -> Iterator[ResultWarning]:
    open_parts = [p for p in parts if not p.joined and p.status not in SETTLED_STATUSES]
    failed_parts = [part for part in parts if part.status == "failed"]
    for kind, state, affected in (
        ("open", "still open", open_parts),
        ("failed", "failed", failed_parts),
    ):
        if affected:
            goals = format_list((quote_text(part.goal, 50) for part in affected), 2)
            message = f"{format_count(len(affected), 'part')} {state}: {goals}"
            yield ResultWarning(kind=kind, message=message, ids=[part.task for part in affected])


def warn_about_branches(
    frontier_tasks: Iterable[TaskRow], versions: list[VersionRow]
) -> Iterator[ResultWarning]:
    """Warn about open tasks that were split or branched from the lineage and are not in it."""
    root, lineage = versions[0], {version.id: version for version in versions}
    lineage_tasks = {version.task for version in versions}
    # Only sources behind a join count: the siblings of a part are not expected in that part.
    behind_join: set[str] = set()
    for version in versions:
        if version.id in behind_join or version.op == "join":
            behind_join.update(version.inputs)
    branches = [
        task
        for task in frontier_tasks
        if task.source_version in lineage
        and (task.source_version in behind_join or lineage[task.source_version].task == root.task)
        and task.id not in lineage_tasks
        and not task.closed
    ]
    if branches:
        names = (
            f"{task.version} {quote_text(task.name, 44)} (from {task.source_version})"
            for task in branches
        )
        message = f"Still open, and not in this result: {format_list(names, 2)}"
        yield ResultWarning(kind="open", message=message, ids=[task.id for task in branches])


def warn_if_superseded(version: str, latest_version: str) -> Iterator[ResultWarning]:
    if latest_version != version:
        message = f"This is not the task's latest version; that is {latest_version}"
        yield ResultWarning(kind="superseded", message=message, ids=[latest_version])


def warn_about_failed_call(
    reader: RunReader, groups: list[CallGroup], until: int
) -> Iterator[ResultWarning]:
    """Warn about a failed call that was followed by no success of its tool and by no write.

    A failed check, or a call that the user stopped, is already reported as evidence.
    """
    groups = sorted(groups, key=lambda group: group.last_seq)
    last_success = {(g.agent, g.tool): g.last_seq for g in groups if not g.error_type}
    last_write = max((write.seq for write in reader.writes if write.seq <= until), default=0)
    failed_check_seqs = {item.seq for item in reader.evidence if item.verdict == "fail"}
    failures = [
        group
        for group in groups
        if group.error_type
        and group.last_seq not in failed_check_seqs
        and group.agent == groups[-1].agent
        and group.last_seq > max(last_write, last_success.get((group.agent, group.tool), 0))
    ]
    if failures:
        call = reader.read_call(failures[-1].last_call)
        message = f"The last {call.tool} call by {call.agent} failed"
        if location := format_location(call.file, call.line):
            message += f" ({location})"
        if call.error:
            message += f": {quote_text(call.error, 90)}"
        yield ResultWarning(kind="failed_call", message=message, ids=[call.id])


def warn_about_unread(unread: list[UnreadMessage]) -> Iterator[ResultWarning]:
    if not unread:
        return
    events = list(dict.fromkeys(item.event for item in unread))
    first, recipients = unread[0], format_list(item.recipient for item in unread)
    if len(events) == 1:
        location = format_location(first.file, first.line) or f"event {first.event}"
        message = f"A message from {first.sender} to {recipients} was never read ({location})"
        if not first.caption.startswith("{"):
            message += f": {quote_text(first.caption, 62)}"
    else:
        message = f"{len(events):,} messages to {recipients} were never read"
        lines = [item.line for item in unread if item.line and not item.file]
        if len(lines) == len(unread):
            message += f" (lines {min(lines)} to {max(lines)})"
    yield ResultWarning(kind="unread", message=message, ids=events)


def _get_topic(evidence: AssessedEvidence) -> str:
    """Evidence can supersede only other evidence with the same topic."""
    return repr(evidence.get_payload_field("check") or [evidence.task])


def _name_check(evidence: AssessedEvidence) -> str:
    command = evidence.get_payload_field("command")
    return f"`{truncate_text(command, 50)}`" if command else truncate_text(evidence.source, 40)


def _locate_check(evidence: AssessedEvidence, result: ExplanationData) -> str:
    if evidence.version and not result.inferred:
        return f" (on {evidence.version})"
    location = format_location(evidence.file, evidence.line)
    return f" ({location})" if location else ""


def _build_warning(kind: str, message: str, evidence: list[AssessedEvidence]) -> ResultWarning:
    return ResultWarning(kind=kind, message=message, ids=[item.evidence for item in evidence])
