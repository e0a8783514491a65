"""Groups the tokens of a command line into simple commands, with bash's operator precedence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from dig_tag.loaders.sessions.arguments import get_program_name, strip_wrappers
from dig_tag.loaders.sessions.shell_tokens import ShellToken, tokenize_command_line

DIRECTORY_PROGRAMS = frozenset({"cd", "pushd", "popd"})

_MAX_GROUP_DEPTH = 100  # Closing a group visits all its commands, so this keeps the time linear.
_MAX_SCRIPT_DEPTH = 3  # Of `bash -c` within `bash -c`.
_SHELL_PROGRAMS = frozenset({"sh", "bash", "zsh", "dash"})
_SCRIPT_OPTION = re.compile(r"-\w*c")
_RESERVED_WORDS = frozenset(
    {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "for", "select", "do"}
    | {"done", "case", "esac"}
)
# Other backslashes are kept, because they separate the components of Windows paths.
_QUOTED_TEXT = re.compile(r"""'([^']*+)'|"((?:\\.|[^"\\]++)*+)"|\\([ ()'"])""", re.DOTALL)
_DOUBLE_QUOTED_ESCAPE = re.compile(r'\\(["\\$`])')


@dataclass(slots=True, eq=False)
class SimpleCommand:
    words: list[str] = field(default_factory=list)  # Unquoted, without assignments and wrappers.
    program: str = ""  # The base name of the first word.
    previous_operator: str = ""  # "|", "&&", "||", ";" or "&". Empty at the start of the line.
    next_operator: str = ""  # The operator after its pipeline. Empty at the end of the line.
    piped_to: SimpleCommand | None = field(default=None, repr=False)
    output_files: list[str] = field(default_factory=list)
    merges_stderr: bool = False
    here_document: str = ""
    hides_status: bool = False  # It is negated, in a function body, or in a substitution.
    is_captured: bool = False  # It is in a substitution, which consumes its output.
    substituted_commands: list[SimpleCommand] = field(default_factory=list)
    # The last `cd`, `pushd` or `popd` that affects it. One in a finished subshell does not.
    directory_command: SimpleCommand | None = field(default=None, repr=False)

    def iter_executed(self) -> Iterator[SimpleCommand]:
        """Yield the commands in its substitutions, which run first, and then itself."""
        for command in self.substituted_commands:
            yield from command.iter_executed()
        yield self


@lru_cache(maxsize=256)  # Agents repeat their test and build commands.
def parse_command_line(command_line: str) -> list[SimpleCommand]:
    """Return the simple commands in source order, or none if groups are nested too deeply.

    The result is cached, and must not be modified.
    """
    try:
        return _CommandListBuilder().build_commands(tokenize_command_line(command_line))
    except _GroupDepthError:
        return []


class _GroupDepthError(Exception):
    pass


class _CommandGroup(NamedTuple):
    """An open subshell, brace group, loop or conditional, and the state from before it."""

    start: int
    pipeline_start: int
    hides_status: bool
    directory_command: SimpleCommand | None


class _CommandListBuilder:
    def __init__(self, script_depth: int = 0, parent: _CommandListBuilder | None = None) -> None:
        """`parent` builds the command that contains this substitution."""
        self._commands: list[SimpleCommand] = []
        self._current = SimpleCommand()
        self._groups: list[_CommandGroup] = []
        self._script_depth = script_depth
        self._outer_group_count = 0  # Groups that the current `bash -c` script cannot close.
        self._is_captured = parent is not None
        self._directory_command: SimpleCommand | None = None
        self._operator = ""  # The operator before the current command.
        if parent:
            self._directory_command = parent._directory_command
            self._operator = "||" if parent._operator == "||" else ""
        self._hides_status = False  # Applies to the current pipeline.
        self._pipeline_start = 0  # The index in `_commands` of the current pipeline,
        self._stage_start = 0  # and of its last stage, which is a command or a group.
        self._pipe_writers: list[SimpleCommand] = []
        # The last pipeline, if `;` ended it. That `;` has no effect unless a command follows.
        self._before_semicolon: list[SimpleCommand] = []
        self._is_stage_complete = False

    def build_commands(self, tokens: list[ShellToken]) -> list[SimpleCommand]:
        self._add_tokens(tokens)
        return self._commands

    def _add_tokens(self, tokens: list[ShellToken]) -> None:
        redirect = ""
        for token in tokens:
            if token.kind == "word":
                if token.substitutions:
                    self._add_substitutions(token)
                if redirect:
                    self._add_redirect(redirect, _remove_quotes(token.text))
                elif token.text in _RESERVED_WORDS and not self._current.words:
                    self._add_reserved_word(token.text)
                else:
                    self._current.words.append(_remove_quotes(token.text))
            elif token.kind == "operator":
                self._add_operator(token.text)
            elif token.kind == "header":
                self._add_header(token.text)
            elif token.here_document is not None:
                self._current.here_document = token.here_document
            redirect = token.text if token.kind == "redirect" and token.text[-1] != "-" else ""
        self._finish_command()

    def _add_substitutions(self, word: ShellToken) -> None:
        for tokens in word.substitutions:
            commands = _CommandListBuilder(self._script_depth, self).build_commands(tokens)
            self._current.substituted_commands += commands
            if commands and commands[0].program == "cat":  # `-m "$(cat <<EOF ...)"`
                self._current.here_document = (
                    commands[0].here_document or self._current.here_document
                )

    def _add_redirect(self, operator: str, target: str) -> None:
        if operator.endswith(">&") and (target.isdecimal() or target == "-"):
            self._current.merges_stderr |= (operator, target) == ("2>&", "1")
        elif ">" in operator:
            self._current.merges_stderr |= operator in ("&>", "&>>", ">&")
            self._current.output_files.append(target)

    def _add_reserved_word(self, word: str) -> None:
        if word == "!":
            self._hides_status = True
        elif word in ("{", "if", "while", "until"):
            self._open_group()
        elif word in ("for", "select", "case"):
            self._open_group()
            self._current.words.append(word)
        elif word == "}":
            self._close_group(is_subshell=False)
        elif word in ("fi", "done", "esac"):
            # The body may run any number of times, so this placeholder owns the exit status.
            self._current.words.append(word)
            self._close_group(is_subshell=False)

    def _add_header(self, node_type: str) -> None:
        self._add_operator("\n")
        if node_type == "function_definition":
            self._hides_status = True  # The definition succeeds whatever the body would do.
        elif node_type == "c_style_for_statement":
            self._add_reserved_word("for")
            self._add_operator(";")

    def _add_operator(self, operator: str) -> None:
        if operator == "(":
            self._open_group()
            return
        if operator == ")":
            self._close_group(is_subshell=True)
            return
        self._current.merges_stderr |= operator == "|&"
        self._finish_command()
        if not self._is_stage_complete:  # A blank line, or a line break after an operator.
            return
        self._is_stage_complete = False
        if operator in ("|", "|&"):
            self._operator = "|"
            stage = self._commands[self._stage_start :]
            self._pipe_writers = [command for command in stage if command.piped_to is None]
        else:
            self._operator = ";" if operator == "\n" else operator
            pipeline = [c for c in self._commands[self._pipeline_start :] if not c.next_operator]
            if self._operator == ";":
                self._before_semicolon = pipeline
            else:
                for command in pipeline:
                    command.next_operator = operator
            self._pipeline_start, self._hides_status = len(self._commands), False
        self._stage_start = len(self._commands)

    def _open_group(self) -> None:
        if len(self._groups) == _MAX_GROUP_DEPTH:
            raise _GroupDepthError
        self._apply_semicolon()
        start, hides_status = len(self._commands), self._is_status_hidden()
        self._groups.append(
            _CommandGroup(start, self._pipeline_start, hides_status, self._directory_command)
        )
        self._pipeline_start = self._stage_start = start

    def _close_group(self, is_subshell: bool) -> None:
        if len(self._groups) == self._outer_group_count:  # A syntax error.
            self._add_operator(";")
            return
        self._finish_command()
        group = self._groups.pop()
        self._stage_start, self._pipeline_start = group.start, group.pipeline_start
        self._before_semicolon, self._is_stage_complete = [], True
        if is_subshell:
            self._directory_command = group.directory_command

    def _finish_command(self) -> None:
        command = self._current
        if not (command.words or command.output_files):
            command.merges_stderr, command.here_document = False, ""
            return
        self._current = SimpleCommand()
        command.words = strip_wrappers(command.words)
        command.program = get_program_name(command.words[0]) if command.words else ""
        if command.program in _SHELL_PROGRAMS and self._expand_script(command):
            command.words, command.program = [], ""
            if not (command.output_files or command.substituted_commands):
                return
        if self._is_stage_complete and command.output_files:  # The redirect applies to a group.
            for member in self._commands[self._stage_start :]:
                member.merges_stderr = False
        self._apply_semicolon()
        for writer in self._pipe_writers:
            writer.piped_to = command
        self._pipe_writers, self._is_stage_complete = [], True
        command.previous_operator = self._operator
        command.is_captured, command.hides_status = self._is_captured, self._is_status_hidden()
        command.directory_command = self._directory_command
        if command.program in DIRECTORY_PROGRAMS:
            self._directory_command = command
        self._commands.append(command)

    def _expand_script(self, command: SimpleCommand) -> bool:
        """If `command` is `bash -c SCRIPT`, add the script as a subshell and return True."""
        words = command.words
        if len(words) < 3 or not _SCRIPT_OPTION.fullmatch(words[1]):
            return False
        if self._script_depth == _MAX_SCRIPT_DEPTH:
            return False
        self._open_group()
        previous_count, self._outer_group_count = self._outer_group_count, len(self._groups)
        self._script_depth += 1
        self._add_tokens(tokenize_command_line(words[2]))
        self._script_depth -= 1
        del self._groups[self._outer_group_count :]  # Groups that a syntax error left open.
        self._outer_group_count = previous_count
        self._close_group(is_subshell=True)
        return True

    def _apply_semicolon(self) -> None:
        for command in self._before_semicolon:
            command.next_operator = ";"
        self._before_semicolon = []

    def _is_status_hidden(self) -> bool:
        in_hidden_group = bool(self._groups) and self._groups[-1].hides_status
        return self._hides_status or self._is_captured or in_hidden_group


def _remove_quotes(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return _QUOTED_TEXT.sub(_get_quoted_text, word)


def _get_quoted_text(match: re.Match[str]) -> str:
    if match[2] and "\\" in match[2]:
        return _DOUBLE_QUOTED_ESCAPE.sub(r"\1", match[2])
    return match[1] or match[2] or match[3] or ""
