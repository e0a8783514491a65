"""Which evidence applies to a result, and whether it is still current.

Evidence is outdated when a later version of its task has different content, or when a file is
written after a check. A change of status or owner, or an inferred version, does not outdate it.
"""

import re
from collections.abc import Collection
from typing import Any

from dig_tag.analysis.why.lineage import is_revision
from dig_tag.analysis.why.model import AssessedEvidence
from dig_tag.analysis.why.turns import list_turns
from dig_tag.store.readers.rows import (
    MAX_SEQ,
    EvidenceDetail,
    TaskRow,
    VersionContent,
    VersionRow,
    WriteRow,
)
from dig_tag.store.readers.run import RunReader

_MAX_LATER_WRITES = 10
_METADATA_KEYS = ("status", "owner")
_ABSOLUTE_PATH = re.compile(r"[/~]|[A-Za-z]:/")


def assess_evidence(
    reader: RunReader, versions: list[VersionRow], tasks: Collection[str], until: int
) -> list[AssessedEvidence]:
    """Return the evidence on the lineage `versions`, on `tasks` and on the run, oldest first."""
    tips = _find_tips(versions)
    direct = {
        item.id: item
        for item in reader.evidence
        if item.version is None
        or (item.task in tasks and item.seq <= until)
        or (item.version in tips and (not tasks or item.task in tasks))
    }
    relevant = dict(direct)
    if tasks:
        checks = _find_indirect_checks(reader, reader.tasks[versions[0].task], tasks, until)
        relevant |= {check.id: check for check in checks}
    changed_in = _find_changed_versions(reader, {item.version for item in direct.values()}, tips)
    last_writes = {write.resource: write for write in _list_project_writes(reader, until)}
    newest_writes = sorted(last_writes.values(), key=lambda write: -write.seq)

    assessed = []
    for item in sorted(relevant.values(), key=lambda item: item.seq):
        evidence = AssessedEvidence(
            evidence=item.id,
            source=item.source,
            verdict=item.verdict,
            payload=item.payload,
            version=item.version,
            task=item.task,
            agent=item.agent,
            file=item.file,
            line=item.line,
            standing="exact" if versions and item.version == versions[0].id else "current",
            changed_in=changed_in.get(item.version),
            written_since=_list_later_writes(item, newest_writes),
        )
        if evidence.changed_in or evidence.written_since:
            evidence.standing = "outdated"
        if item.id not in direct:
            evidence.when = "later" if item.seq > until else "earlier"
        assessed.append(evidence)
    latest = {_get_repetition_key(evidence): evidence for evidence in assessed}
    for evidence in assessed:
        evidence.repeated = latest[_get_repetition_key(evidence)] is not evidence
    return assessed


def _has_payload_key(item: EvidenceDetail, key: str) -> bool:
    return isinstance(item.payload, dict) and key in item.payload


def _get_repetition_key(evidence: AssessedEvidence) -> str:
    """Two pieces of evidence have the same key if one repeats the other."""
    get_field = evidence.get_payload_field
    if command := get_field("command"):
        return repr([evidence.source, command])
    if evidence.verdict is None or get_field("reaction"):
        return evidence.evidence
    return repr([evidence.source, evidence.task, get_field("check"), get_field("name")])


def _list_project_writes(reader: RunReader, until: int) -> list[WriteRow]:
    """Temporary files outside the project directory do not affect the project's checks."""
    project = reader.properties.get("project") or ""
    has_root = _ABSOLUTE_PATH.match(project)
    return [
        write
        for write in reader.writes
        if write.resource_kind == "file"
        and write.seq <= until
        and not (
            has_root and _ABSOLUTE_PATH.match(write.resource) and project not in write.resource
        )
    ]


def _list_later_writes(item: EvidenceDetail, newest_writes: list[WriteRow]) -> list[str]:
    """Return the files written after a check or, for another verdict, after it for its task."""
    files: list[str] = []
    is_check = _has_payload_key(item, "check")
    if is_check or (item.verdict and item.task and not _has_payload_key(item, "reaction")):
        for write in newest_writes:
            if write.seq <= item.seq or len(files) == _MAX_LATER_WRITES:
                break
            if is_check or write.task == item.task:
                files.append(write.resource)
    return files


def _find_indirect_checks(
    reader: RunReader, task: TaskRow, tasks: Collection[str], until: int
) -> list[EvidenceDetail]:
    """Return the checks, for any task, that ran while the result's files were unchanged.

    For a turn, any later write ends that range. For a part, a write to another file in the same
    turn does not.
    """
    own_files = {w.resource for w in reader.writes if w.task in tasks and w.seq <= until}
    if not own_files:
        return []
    writes = _list_project_writes(reader, MAX_SEQ)
    start = max((write.seq for write in writes if write.seq <= until), default=0)
    turn_starts = (turn.opened_seq for turn in list_turns(reader))
    next_turn = min((seq for seq in turn_starts if seq > until), default=MAX_SEQ)
    end_seqs = (
        write.seq
        for write in writes
        if write.seq > until
        and (task.kind == "request" or write.resource in own_files or write.seq >= next_turn)
    )
    end = next(end_seqs, MAX_SEQ)
    return [e for e in reader.evidence if _has_payload_key(e, "check") and start <= e.seq < end]


def _find_tips(versions: list[VersionRow]) -> dict[str, str]:
    """Map each version to the newest in the lineage that continues its task or a branch of it."""
    task_by_version = {version.id: version.task for version in versions}
    tips: dict[str, str] = {}
    for version in versions:
        tip = tips.setdefault(version.id, version.id)
        for id in version.inputs:
            if task_by_version[id] == version.task:
                tips[id] = tip
            elif is_revision(version):
                tips.setdefault(id, tip)
    return tips


def _find_changed_versions(
    reader: RunReader, ids: set[str | None], tips: dict[str, str]
) -> dict[str | None, str]:
    """Map each of `ids` to its tip, if the tip is declared and has different content."""
    superseded = {id: tips[id] for id in ids if id and tips.get(id, id) != id}
    contents = reader.read_version_contents([*superseded, *superseded.values()])
    return {
        id: tip
        for id, tip in superseded.items()
        if not contents[tip].inferred
        and _strip_metadata(contents[id]) != _strip_metadata(contents[tip])
    }


def _strip_metadata(content: VersionContent) -> list[Any]:
    state = content.state
    if isinstance(state, dict):
        state = {key: value for key, value in state.items() if key not in _METADATA_KEYS} or None
    return [content.goal, content.rule, state]
