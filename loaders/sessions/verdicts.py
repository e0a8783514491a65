"""Decides whether the checks in a command line passed.

A summary line in the output takes precedence. The exit status is used only if it must be the
check's own: a pipe, `;` or `||` hides it, and a failure of `a && b` can come from either command.
"""

import re
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

from dig_tag.loaders.sessions.checks import CheckCommand, detect_check
from dig_tag.loaders.sessions.shell import SimpleCommand
from dig_tag.loaders.sessions.steps import ShellExecution
from dig_tag.loaders.sessions.summaries import find_not_run_message, find_summary
from dig_tag.model.records import Verdict

_TERMINAL_CONTROL = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\r(?=\n)")
_HEAD_LINE_LIMIT = re.compile(r"(?:-n? ?(\d{1,9}))?")
# The empty name is that of an assignment or a redirect without a program.
_INFALLIBLE_PROGRAMS = frozenset(
    {"", "cd", "echo", "export", "source", ".", "set", "pwd", "printf", "true"}
)
_SILENT_ON_SUCCESS = frozenset(
    {"go", "tsc", "vue-tsc", "eslint", "flake8", "shellcheck", "staticcheck"}
)
_END_PRESERVING_FILTERS = frozenset({"tail", "tee", "cat"})
_MAX_FILTER_COUNT = 50
_EXTERNAL_STATUSES = frozenset({124, 126, 127, 130, 137, 141, 143})  # Not found, timeout, signal.


class CheckOutcome(NamedTuple):
    check: CheckCommand
    verdict: Verdict
    summary: str


def evaluate_checks(shell: ShellExecution, commands: list[SimpleCommand]) -> list[CheckOutcome]:
    """Return an outcome for each check in `commands` that ran or may have run."""
    checks = [
        (index, check)
        for index, command in enumerate(commands)
        for executed in command.iter_executed()
        if (check := detect_check(executed))
    ]
    if not checks:
        return []
    output = shell.output
    if "\x1b" in output or "\r" in output:
        output = _TERMINAL_CONTROL.sub("", output)
    line_count, is_blank = output.count("\n") + 1, not output.strip()
    summaries = _find_summaries([check for _, check in checks], output, line_count)
    summarized = (index for (index, _), summary in zip(checks, summaries, strict=True) if summary)
    status = _ExitStatusAnalysis(shell, commands, max(summarized, default=0))
    not_run_messages: dict[tuple[bool, bool], str | None] = {}

    outcomes = []
    for (index, check), stated_result in zip(checks, summaries, strict=True):
        verdict, summary = stated_result or ("unknown", "")
        is_status_visible = status.is_visible(check.command)
        succeeded = is_status_visible and index in status.succeeded_indexes
        key = check.kind == "test", succeeded
        if not summary and key not in not_run_messages:
            not_run_messages[key] = find_not_run_message(output, *key)
        if not shell.finished:
            if verdict != "fail":
                verdict, summary = "unknown", "not seen to finish"
        elif not summary and (message := not_run_messages[key]):
            verdict, summary = "unknown", message
        elif succeeded:
            if verdict == "unknown" or (verdict == "fail" and check.is_direct):
                verdict, summary = "pass", "exit status 0"
        elif is_status_visible and status.must_have_failed(index):
            if verdict != "fail":
                verdict, summary = "fail", f"exit status {shell.status}"
        elif not summary and is_blank and shell.status == 0 and _is_silence_success(check):
            verdict, summary = "pass", "no complaints"
        outcomes.append(CheckOutcome(check, verdict, summary or "the output does not say"))
        if verdict == "fail" and is_status_visible and index >= status.last_chain_start:
            break  # The remaining commands follow `&&`, so they did not run.
    return outcomes


class _ExitStatusAnalysis:
    """What the exit status of a command line implies for its individual commands."""

    def __init__(
        self, shell: ShellExecution, commands: list[SimpleCommand], last_reached_index: int
    ) -> None:
        self._shell, self._commands = shell, commands
        self._has_pipefail = any(c.program == "set" and "pipefail" in c.words for c in commands)
        start = end = len(commands) if shell.status == 0 else last_reached_index
        while start and _guards_next_command(commands[start - 1]):
            start -= 1
        self.succeeded_indexes = range(start, end)
        # From this index, only `&&` and pipes join the commands.
        self.last_chain_start = self._extend_backwards(len(commands), ("&&", ""))

    def is_visible(self, command: SimpleCommand) -> bool:
        return not command.hides_status and (self._has_pipefail or command.piped_to is None)

    def must_have_failed(self, index: int) -> bool:
        if not self._shell.status or self._shell.status in _EXTERNAL_STATUSES:
            return False
        return index >= self.last_chain_start and self._fallible_indexes <= {index}

    @cached_property
    def _fallible_indexes(self) -> set[int]:
        """The commands of the last `&&` and `||` list that can have caused a nonzero status."""
        start = self._extend_backwards(self.last_chain_start, ("&&", "||"))
        cd_failed = re.search(r"\bcd: ", self._shell.output)
        return {
            index
            for index, command in enumerate(self._commands[start:], start)
            if index not in self.succeeded_indexes
            and (
                (command.program == "cd" and cd_failed)
                or (
                    command.program not in _INFALLIBLE_PROGRAMS and command.previous_operator != "|"
                )
            )
        }

    def _extend_backwards(self, index: int, operators: tuple[str, ...]) -> int:
        while index and self._commands[index - 1].next_operator in operators:
            index -= 1
        return index


def _guards_next_command(command: SimpleCommand) -> bool:
    """Whether the next command runs only if `command` ran and succeeded."""
    return command.next_operator in ("&&", "") and command.previous_operator != "||"


def _find_summaries(
    checks: list[CheckCommand], output: str, line_count: int
) -> list[tuple[Verdict, str] | None]:
    tool_counts = Counter((check.kind, check.program) for check in checks)
    cache: dict[Hashable, tuple[Verdict, str] | None] = {}  # One scan of `output` for each tool.
    summaries = []
    for check in checks:
        tool, is_complete = (check.kind, check.program), _is_end_visible(check.command, line_count)
        if (key := (tool, check.is_direct, is_complete)) not in cache:
            cache[key] = find_summary(
                check, output, is_complete, tool_counts[tool], is_only_check=len(checks) == 1
            )
        summaries.append(cache[key])
    return summaries


def _is_silence_success(check: CheckCommand) -> bool:
    command = check.command
    shows_errors = command.merges_stderr and not command.output_files
    is_silent_tool = check.program in _SILENT_ON_SUCCESS and check.kind != "test"
    return shows_errors and is_silent_tool and _is_end_visible(command, line_count=1)


def _is_end_visible(command: SimpleCommand, line_count: int) -> bool:
    """Whether an output of `line_count` lines includes the last line that `command` printed."""
    for _ in range(_MAX_FILTER_COUNT):
        if command.piped_to is None:
            return not command.is_captured
        command = command.piped_to
        if command.program == "head":
            limit = _HEAD_LINE_LIMIT.fullmatch(" ".join(command.words[1:4]))
            if not limit or line_count >= int(limit[1] or 10):
                return False
        elif command.program not in _END_PRESERVING_FILTERS:
            return False
    return False
