"""Derives the effects of a tool call on the project: files read and written, commits and checks."""

import re

from dig_tag.loaders.sessions.arguments import get_operands
from dig_tag.loaders.sessions.checks import CHECK_PROGRAMS
from dig_tag.loaders.sessions.commits import COMMITTING_SUBCOMMANDS, CommitTracker
from dig_tag.loaders.sessions.paths import ProjectPaths
from dig_tag.loaders.sessions.shell import DIRECTORY_PROGRAMS, SimpleCommand, parse_command_line
from dig_tag.loaders.sessions.steps import ToolUseStep
from dig_tag.loaders.sessions.verdicts import CheckOutcome, evaluate_checks
from dig_tag.model.records import Call

_PATCH_FILE_HEADER = re.compile(
    r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE
)
_NON_LITERAL_PATH = re.compile(r"[$`*?{\n]|^$|^[<>]\(")
_SED_IN_PLACE_OPTION = re.compile(r"-[Enr]*i|--in-place")
_READER_PROGRAMS = frozenset({"cat", "head", "tail", "nl", "bat"})
_FILE_PROGRAMS = _READER_PROGRAMS | {"tee", "sed", "apply_patch", "applypatch"}
_COUNT_OPTIONS = frozenset({"-n", "-c"})
_SED_SCRIPT_OPTIONS = frozenset({"-e", "-f"})
_MAX_PATH_LENGTH = 4096
# A command line without one of these words, a script or a redirect has no effect to record.
_RELEVANT_WORDS = _FILE_PROGRAMS | CHECK_PROGRAMS | COMMITTING_SUBCOMMANDS
_OUTPUT_TRIMMING = re.compile(r"2>&1|> ?/dev/null|\| ?(?:head|tail)(?: -n)? -?\d+(?= *(?:[;&|]|$))")
_WORD = re.compile(r"[\w.-]+", re.ASCII)


def find_patched_files(patch: str) -> list[str]:
    return _PATCH_FILE_HEADER.findall(patch)


class Workspace:
    def __init__(self, project_directory: str) -> None:
        self.project = ProjectPaths(project_directory)
        self._commits = CommitTracker()

    def record_tool_effects(self, call: Call, use: ToolUseStep) -> list[CheckOutcome]:
        """Set `call.reads` and `call.writes`, and return the outcomes of the checks that it ran."""
        if use.result is not None and use.error is None:
            get_resource_id = self.project.get_resource_id
            call.reads = [get_resource_id(path, use.cwd) for path in use.reads if path]
            call.writes = [get_resource_id(path, use.cwd) for path in use.writes if path]
        if use.shell is None:
            return []
        command_line = use.shell.command
        if not (_may_have_effects(command_line) or self._commits.may_resolve_commit(command_line)):
            return []
        commands = parse_command_line(command_line)
        if self._commits.record_commits(call, commands, use.shell) and call.error:
            call.error = None  # An error would mean that the call changed nothing.
            call.flags.append("the command failed after it had made a commit")
        if call.error is None:
            self._record_files(call, commands, use.cwd, use.shell.output)
        return evaluate_checks(use.shell, commands)

    def _record_files(
        self, call: Call, commands: list[SimpleCommand], initial_cwd: str, output: str
    ) -> None:
        """Add to `call` the project files that `commands` name with a literal path."""
        # The working directory after each `cd`, or None if it is unknown.
        directories: dict[SimpleCommand | None, str | None] = {None: initial_cwd}
        errors = "\n".join(_find_missing_file_errors(output))
        for command in (executed for outer in commands for executed in outer.iter_executed()):
            cwd = directories.get(command.directory_command)
            if cwd is None:
                continue
            if command.program in DIRECTORY_PROGRAMS:
                directories[command] = self._resolve_directory(command, cwd)
            elif command.previous_operator != "||" and (
                command.output_files or command.program in _FILE_PROGRAMS
            ):
                reads, writes = _get_file_operands(command)
                for resources, paths in ((call.reads, reads), (call.writes, writes)):
                    for path in paths:
                        if _NON_LITERAL_PATH.search(path) or f"{path}: No such" in errors:
                            continue
                        if relative_path := self.project.get_relative_path(path, cwd):
                            resources.append(relative_path)

    def _resolve_directory(self, command: SimpleCommand, cwd: str) -> str | None:
        target = command.words[-1] if command.words[1:] else ""
        if _NON_LITERAL_PATH.search(target) or target == "-" or len(cwd) > _MAX_PATH_LENGTH:
            return None
        return self.project.resolve_path(target, cwd)


def _may_have_effects(command_line: str) -> bool:
    """Return False if parsing `command_line` cannot yield a file, a commit or a check."""
    command_line = _OUTPUT_TRIMMING.sub(" ", command_line)
    if ".sh" in command_line or ">" in command_line:
        return True
    return not _RELEVANT_WORDS.isdisjoint(_WORD.findall(command_line.replace(".exe", "")))


def _find_missing_file_errors(output: str) -> list[str]:
    if ": No such" not in output:
        return []
    return [line for line in output.split("\n") if ": No such" in line]


def _get_file_operands(command: SimpleCommand) -> tuple[list[str], list[str]]:
    """Return the paths that `command` reads, and those that it writes."""
    program, arguments = command.program, command.words[1:]
    reads, writes = [], list(command.output_files)
    if program in _READER_PROGRAMS:
        reads = get_operands(arguments, _COUNT_OPTIONS if program in ("head", "tail") else ())
    elif program == "tee":
        writes += get_operands(arguments)
    elif program in ("apply_patch", "applypatch"):
        writes += find_patched_files(command.here_document or "\n".join(arguments))
    elif program == "sed":
        paths = [operand for operand in get_operands(arguments, _SED_SCRIPT_OPTIONS) if operand]
        paths = paths if _SED_SCRIPT_OPTIONS.intersection(arguments) else paths[1:]
        is_in_place = any(map(_SED_IN_PLACE_OPTION.match, arguments))
        (writes if is_in_place else reads).extend(paths)
    return reads, writes
