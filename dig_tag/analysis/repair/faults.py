"""The faults from which `recheck` searches upstream and downstream."""

from dataclasses import dataclass, field
from typing import Any, Literal

from dig_tag.analysis.repair.history import LinkedCall, RunHistory
from dig_tag.errors import NotFound
from dig_tag.model.values import decode_value
from dig_tag.store.readers.rows import EvidenceSummary, VersionSummary

_MAX_DEFAULT_FAULTS = 3
_MAX_OUTPUT_LENGTH = 20_000


@dataclass
class Fault:
    kind: Literal["evidence", "version", "event", "call"]
    id: str
    call: LinkedCall | None  # The call that produced it or, for a command's check, detected it.
    version: VersionSummary | None = None
    check: EvidenceSummary | None = None
    content: list[Any] = field(default_factory=list)


def resolve_fault(history: RunHistory, id: str) -> Fault:
    if check := next((item for item in history.evidence if item.id == id), None):
        return _build_evidence_fault(history, check)
    if id in history.versions:
        return _build_version_fault(history, history.versions[id])
    if event := history.reader.read_events([id]).get(id):
        return Fault(
            "event", id, history.find_call(event.call), content=[decode_value(event.payload)]
        )
    if task_versions := [version for version in history.versions.values() if version.task == id]:
        return _build_version_fault(history, task_versions[-1])
    by_source_id = (call for call in history.calls.values() if call.source_id == id)
    if call := history.find_call(id) or next(by_source_id, None):
        return _build_call_fault(history, call)
    raise NotFound(
        f"run {history.run!r} has no evidence, version, event, task or call {id!r}; "
        f"see `dig-tag show {history.run}`"
    )


def find_default_faults(history: RunHistory) -> list[Fault]:
    """Return the latest checks that failed and did not pass later, or else the final answer."""
    latest: dict[tuple[str | None, ...], EvidenceSummary] = {}
    last_pass_by_task: dict[str, EvidenceSummary] = {}
    indexes = {id: index for index, id in enumerate(history.versions)}
    for check in history.evidence:
        version = history.versions.get(check.version or "")
        if check.verdict in ("pass", "fail") and check.kind != "reaction":
            latest[(check.kind,) if check.kind else (check.version, check.source)] = check
            if version and check.verdict == "pass":
                last_pass_by_task[version.task] = check

    def is_unresolved(check: EvidenceSummary) -> bool:
        version = history.versions.get(check.version or "")
        passed = None if check.kind or not version else last_pass_by_task.get(version.task)
        return not passed or indexes[passed.version or ""] <= indexes[check.version or ""]

    failed = [c for c in latest.values() if c.verdict == "fail" and is_unresolved(c)]
    failed.sort(key=lambda check: -check.seq)
    faults = [_build_evidence_fault(history, check) for check in failed[:_MAX_DEFAULT_FAULTS]]
    return faults or list(filter(None, [_build_final_fault(history)]))


def _build_final_fault(history: RunHistory) -> Fault | None:
    if answers := history.list_answers():
        return _build_version_fault(history, answers[-1])
    return _build_call_fault(history, call) if (call := history.find_final_call()) else None


def _build_evidence_fault(history: RunHistory, check: EvidenceSummary) -> Fault:
    content = [history.reader.read_evidence_payload(check.id)]
    version, call = history.versions.get(check.version or ""), history.find_call(check.call)
    if not check.kind:
        subject = _build_version_fault(history, version) if version else _build_final_fault(history)
        if subject:
            version, call = subject.version, subject.call
            content += subject.content
    elif call:  # A command's output is more specific than the summary in its payload.
        content.append(_read_output(history, call).replace("\\t", " "))
    return Fault("evidence", check.id, call, version, check, content)


def _build_version_fault(history: RunHistory, version: VersionSummary) -> Fault:
    state = history.reader.read_version_content(version.id).state
    return Fault("version", version.id, history.find_call(version.call), version, content=[state])


def _build_call_fault(history: RunHistory, call: LinkedCall) -> Fault:
    return Fault("call", call.id, call, content=[_read_output(history, call)])


def _read_output(history: RunHistory, call: LinkedCall) -> str:
    text = history.reader.read_call_texts([call.id], _MAX_OUTPUT_LENGTH)[call.id]
    return (text.result or text.error).replace("\\n", "\n")
