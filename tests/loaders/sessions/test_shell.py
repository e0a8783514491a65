"""Parsing of command lines, including the input that tree-sitter-bash alone gets wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dig_tag.loaders.sessions.shell import parse_command_line
from dig_tag.loaders.sessions.steps import ShellExecution
from dig_tag.loaders.sessions.verdicts import evaluate_checks


def format_commands(command_line):
    return [
        " ".join(executed.words)
        for command in parse_command_line(command_line)
        for executed in command.iter_executed()
    ]


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("a\nb | c | d\ne f\ng > h", ["a", "b", "c", "d", "e f", "g"]),
        ("a \\\n  b # c \\\nd\n\\e", ["a b", "d", "\\e"]),
        ("a >out b 2>&1 c <<< d", ["a b c"]),
        ("A=1 timeout 5 a 'b c'\"d\"", ["a b cd"]),
        ("a\r\nb\r\n", ["a", "b"]),
        ('a "$(b `c`)" <(d)', ["c", "b `c`", "d", "a $(b `c`) <(d)"]),
        ("case $x in a|b) c;; *) d;; esac", ["case $x in", "c", "d", "esac"]),
        ("for ((i = 0; i < 3; i++)); do a; done", ["for", "a", "done"]),
        ("a $((1 << n))\nb\nn", ["a $((1 << n))", "b", "n"]),
        ("a '<<END'\nb\nc <<END\nd\nEND", ["a <<END", "b", "c"]),
        ("a # <<END\nb\nEND", ["a", "b", "END"]),
        ("bash -c 'a <<END\nb\nEND\nc'", ["a", "c"]),
        (".\\venv\\Scripts\\pytest.exe -q", [".\\venv\\Scripts\\pytest.exe -q"]),
    ],
)
def test_commands_are_split_as_in_bash(command_line, expected):
    assert format_commands(command_line) == expected


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("a <<END 2>&1 | b\nx\nEND\nc", {"a": "x", "b": "", "c": ""}),
        ("a <<END; b\nx\nEND", {"a": "x", "b": ""}),
        ("a <<A && b <<'B'\nx\nA\ny\nB\nc", {"a": "x", "b": "y", "c": ""}),
        ("a <<END\nENDING\n END\nEND\nb", {"a": "ENDING\n END", "b": ""}),
        ("a <<-END\n\tx\n\tEND\nb", {"a": "\tx", "b": ""}),
        ("a <<END \\\n  && b\nx\nEND", {"a": "x", "b": ""}),
        ("a <<END\nit's unterminated\nb", {"a": "it's unterminated\nb"}),
        ('a -m "$(cat <<\'END\'\n) " é\nEND\n)" && b', {"a": ') " é', "b": ""}),
    ],
)
def test_here_documents_belong_to_their_commands(command_line, expected):
    commands = parse_command_line(command_line)
    assert {command.program: command.here_document for command in commands} == expected


def test_pipe_binds_tighter_than_and():
    first, second, third = parse_command_line("a && b 2>&1 | c > out")
    assert (first.piped_to, first.merges_stderr, first.next_operator) == (None, False, "&&")
    assert (second.piped_to, second.merges_stderr, second.output_files) == (third, True, [])
    assert third.output_files == ["out"]


@pytest.mark.parametrize("suffix", ["echo 'a; b", "echo $(a", "a )", "if a; then", "a | | b", "}"])
def test_commands_before_a_syntax_error_are_kept(suffix):
    assert format_commands(f"pytest -q\n{suffix}")[0] == "pytest -q"


@pytest.mark.parametrize("script", ["done", "} }", ") )", "if a; then ("])
def test_unbalanced_script_does_not_affect_the_enclosing_group(script):
    commands = parse_command_line(f"(b; bash -c '{script}') | c")
    assert commands[0].piped_to is commands[-1]


def test_nesting_is_limited():
    assert format_commands("( " * 100 + "a" + " )" * 100) == ["a"]
    assert format_commands("( " * 5000 + "a" + " )" * 5000) == []
    assert len(format_commands("a $(" * 5000 + "a" + ")" * 5000)) == 9


def test_long_lists_and_pipelines_are_complete():
    assert len(parse_command_line("a && " * 3000 + "a")) == 3001
    commands = parse_command_line("a | " * 3000 + "a")
    assert [command.piped_to for command in commands] == [*commands[1:], None]


FRAGMENTS = [
    *("a", " ", "|", "&&", ";", "\n", "(", ")", "{ ", "}", "$(", "`", '"', "'", "\\", "#", "${"),
    *("<<E", "\nE\n", "if ", "fi", "case x in ", "f() ", ">f", "bash -c ", "\0", "{\U0010ffff"),
    "\ud800",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join))
def test_arbitrary_text_without_a_tool_name_has_no_checks(command_line):
    commands = parse_command_line(command_line)
    assert evaluate_checks(ShellExecution(command_line, "", 0), commands) == []
