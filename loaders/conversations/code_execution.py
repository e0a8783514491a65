"""Recognises code that one agent posts in a chat and another executes."""

import re

from dig_tag.loaders.conversations.message import ChatMessage
from dig_tag.model.records import Failure

EXECUTION_TOOL = "execute_code"

_EXIT_CODE_REPORT = re.compile(
    r"\s*(?:exitcode: |The script ran\b[^\n]{0,80}?(?:Unix|POSIX) exit code(?: was)?: )(-?\d{1,10})"
)
_CODE_BLOCK = re.compile(
    r"```[ \t]*(?:python3?|py|sh|bash|shell)[ \t]*\r?\n(.*?)(?:```|\Z)", re.S | re.I
)
_NO_CODE_PREFIXES = ("There is no code from the last", "No code block")


def is_no_code_notice(text: str) -> bool:
    return text.startswith(_NO_CODE_PREFIXES)


def parse_exit_code(text: str) -> int | None:
    match = _EXIT_CODE_REPORT.match(text)
    return int(match[1]) if match else None


def extract_code(text: str) -> str:
    return "\n".join(_CODE_BLOCK.findall(text))


def mark_as_execution(message: ChatMessage, exit_code: int) -> None:
    message.call_kind, message.tool = "environment", EXECUTION_TOOL
    message.extra_payload["exit_code"] = exit_code
    if exit_code:
        last_line = message.text.strip().rpartition("\n")[2]
        message.error = Failure(type="ExitCode", message=f"exit code {exit_code}: {last_line}")


def mark_executions(messages: list[ChatMessage]) -> None:
    """Make each report of an exit code a call whose argument is the code that was posted last."""
    code = ""
    for message in messages:
        if not message.origin and (exit_code := parse_exit_code(message.text)) is not None:
            mark_as_execution(message, exit_code)
        if message.tool == EXECUTION_TOOL:
            message.args, code = {"code": code} if code else {}, ""
        else:
            code = extract_code(message.text) or code
