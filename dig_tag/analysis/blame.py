"""The run, prompt, agent, task and checks behind each write of a file, or behind a commit."""

import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from math import inf
from typing import Any

from dig_tag.errors import BadInput
from dig_tag.model.values import decode_value, escape_surrogates
from dig_tag.store.database import Database
from dig_tag.store.queries import Table
from dig_tag.store.readers.lookup import ResourceHistory, read_resource_histories
from dig_tag.store.readers.rows import CheckRow, InjectedEvent, WritingCall

COLUMNS = [
    *("run", "at", "project", "resource", "agent", "task", "prompt", "covered", "verdict"),
    *("checks", "tool", "call", "source_id", "task_id", "file", "line"),
]
_COMMIT_HASH = re.compile(r"(?:commit:)?([0-9a-f]{4,64})")


def blame_target(db: Database, target: str, project: str | None = None) -> Table:
    """Return a row for each write of the file or commit `target`, newest first."""
    path = escape_surrogates(target.strip())
    if not path:
        raise BadInput("`target` is empty; give a file path or a commit hash")
    commit = _COMMIT_HASH.fullmatch(path.lower())
    if "://" not in path:
        path = posixpath.normpath(path.replace("\\", "/"))
    histories = read_resource_histories(db, path, commit[1] if commit else None, project)
    rows = [row for history in histories for row in _build_rows(history)][::-1]
    at = COLUMNS.index("at")
    rows.sort(key=lambda row: row[at].timestamp() if row[at] else -inf, reverse=True)
    return Table(COLUMNS, rows)


def _build_rows(history: ResourceHistory) -> Iterator[list[Any]]:
    prompts = [prompt for prompt in history.prompts if prompt.origin == "user"] or history.prompts
    # A check covers a file until its next write, and a commit if no file was written between them.
    change_seqs = history.file_write_seqs
    if change_seqs is None:
        change_seqs = [write.seq for write in history.writes]
    bounds = [-inf, *change_seqs, inf]
    for write in history.writes:
        checks = _find_covering_checks(write, history.checks, bounds)
        verdicts = {check.verdict for check in checks}
        verdict = next((v for v in ("fail", "pass", "unknown") if v in verdicts), None)
        descriptions = [f"{check.source}: {check.verdict}" for check in checks]
        task_id = None if write.task_name is None else write.task  # A call may name no stored task.
        yield [
            *(history.run_id, write.at, history.project, history.resource, write.agent),
            *(write.task_name, _find_prompt_text(prompts, write.assigned_seq)),
            *(bool(checks), verdict, descriptions),
            *(write.tool, write.id, write.source_id, task_id, write.file, write.line),
        ]


def _find_covering_checks(
    write: WritingCall, checks: list[CheckRow], bounds: list[float]
) -> list[CheckRow]:
    """Return the latest check of each kind between the two `bounds` that surround `write`."""
    next_bound = bisect_right(bounds, write.seq)
    start, end = (
        bisect_left(checks, bounds[index], key=lambda check: check.seq)
        for index in (next_bound - 1, next_bound)
    )
    latest = {
        check.kind or check.source: check
        for check in checks[start:end]
        if check.scope is None or write.task in check.scope or write.activation in check.scope
    }
    return list(latest.values())


def _find_prompt_text(prompts: list[InjectedEvent], seq: int) -> str | None:
    """Return the text of the last prompt at or before `seq`."""
    if not (index := bisect_right(prompts, seq, key=lambda prompt: prompt.seq)):
        return None
    payload = prompts[index - 1].payload
    text = decode_value(payload).get("text")
    return text if isinstance(text, str) else payload
