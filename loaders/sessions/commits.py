"""Finds the commits that a session's commands created.

`git commit` prints the new hash. A quiet commit or a merge does not, so its hash is taken from the
first `git log` that shows its subject.
"""

import re

from dig_tag.loaders.sessions.arguments import get_operands
from dig_tag.loaders.sessions.shell import SimpleCommand
from dig_tag.loaders.sessions.steps import ShellExecution
from dig_tag.model.records import Call

COMMITTING_SUBCOMMANDS = frozenset({"commit", "merge", "cherry-pick", "revert"})
_LOG_SUBCOMMANDS = frozenset({"log", "show"})
_VALUE_OPTIONS = frozenset({"-C", "-c"})
_COMMIT_OUTPUT = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,40})\] ", re.MULTILINE)
_LOG_ENTRY = re.compile(
    r"^(?:[*|\\/ .-]*|commit )([0-9a-f]{7,40})(?: +\([^)\n]*\))?(?: +(.*))?$", re.MULTILINE
)
_NO_COMMIT_OUTPUT = re.compile(
    r"Already up.to.date|^CONFLICT|^Fast-forward$|^(?:fatal|error): ", re.MULTILINE
)
# `git status` prints these too.
_NO_CHANGES = re.compile(r"nothing (?:added )?to commit|no changes added")


class CommitTracker:
    def __init__(self) -> None:
        self._unresolved_calls: dict[str, Call] = {}  # By commit subject.

    def may_resolve_commit(self, command_line: str) -> bool:
        """Whether `command_line` may print the hash of an earlier quiet commit."""
        return bool(self._unresolved_calls) and any(s in command_line for s in _LOG_SUBCOMMANDS)

    def record_commits(
        self, call: Call, commands: list[SimpleCommand], shell: ShellExecution
    ) -> bool:
        """Add each hash in the output to its call's `writes`. Return whether `call` committed."""
        git_commands = [(_get_subcommand(c), c) for c in commands if c.program == "git"]
        commit_indexes = [
            index
            for index, (name, command) in enumerate(git_commands)
            if name in COMMITTING_SUBCOMMANDS and _creates_commit(command)
        ]
        output, failed = shell.output, call.error or shell.status
        hashes = _COMMIT_OUTPUT.findall(output) if commit_indexes else []
        if commit_indexes and not (hashes or failed or _reports_no_commit(git_commands, output)):
            index = commit_indexes[-1]
            subject = _get_subject(git_commands[index][1])
            head = _LOG_ENTRY.search(output) if _prints_new_head(git_commands, index) else None
            if head and _matches_subject(subject, head[2]):
                hashes = [head[1]]
            elif subject:
                self._unresolved_calls[subject] = call
        call.writes += [f"commit:{sha}" for sha in hashes]
        if self._unresolved_calls and any(name in _LOG_SUBCOMMANDS for name, _ in git_commands):
            for sha, subject in _LOG_ENTRY.findall(output):
                if committing_call := self._unresolved_calls.pop(subject.strip(), None):
                    committing_call.writes.append(f"commit:{sha}")
        return bool(hashes)


def _prints_new_head(git_commands: list[tuple[str, SimpleCommand]], commit_index: int) -> bool:
    """Whether the first hash in the output is `HEAD` after the commit at `commit_index`."""
    if any(name in ("log", "show", "rev-parse") for name, _ in git_commands[:commit_index]):
        return False
    return any(_prints_head(name, command) for name, command in git_commands[commit_index + 1 :])


def _reports_no_commit(git_commands: list[tuple[str, SimpleCommand]], output: str) -> bool:
    ran_status = any(name == "status" for name, _ in git_commands)
    return bool(_NO_COMMIT_OUTPUT.search(output) or (not ran_status and _NO_CHANGES.search(output)))


def _get_subcommand(command: SimpleCommand) -> str:
    return next(iter(get_operands(command.words[1:], _VALUE_OPTIONS)), "")


def _creates_commit(command: SimpleCommand) -> bool:
    return not {"--dry-run", "--abort", "--no-commit", "--squash", "--ff-only"} & {*command.words}


def _prints_head(name: str, command: SimpleCommand) -> bool:
    revisions = get_operands(command.words[1:], _VALUE_OPTIONS | {"-n"})[1:]
    if name == "rev-parse":
        return revisions == ["HEAD"]
    return name in _LOG_SUBCOMMANDS and revisions in ([], ["HEAD"]) and "--all" not in command.words


def _matches_subject(subject: str, logged_subject: str | None) -> bool:
    return not subject or not logged_subject or logged_subject.strip() == subject


def _get_subject(command: SimpleCommand) -> str:
    message = command.here_document
    for option, value in zip(command.words, command.words[1:], strict=False):
        if not message and re.fullmatch(r"-[a-z]*m|--message", option):
            message = value
    return message.strip().partition("\n")[0].strip()
