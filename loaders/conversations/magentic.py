"""Magentic-One: an orchestrator plans, keeps a ledger, and instructs one worker at a time.

The plan and the ledger are the orchestrator's own claims, so they become tasks and never evidence.
"""

import json
import re
from contextlib import suppress

from dig_tag.loaders.conversations.message import ChatMessage, ContextKey
from dig_tag.loaders.todos import TodoItem
from dig_tag.model.records import Object

_TASK_LEDGER = re.compile(r"\s*(?:\w+ plan:\s*)?We are working to address the following")
_PLAN_HEADING = "Here is the plan to follow as best as possible:"
_PROGRESS_LEDGER = re.compile(r"\s*(?:Updated|Progress) Ledger:\s*")
_LEDGER_QUESTIONS = ("is_request_satisfied", "is_in_loop", "is_progress_being_made")
_NUMBERED_ITEM = re.compile(r"(?:#+ )?\**(?:Step )?(\d{1,4})[.):]\**\s+(.*)")
_BULLET_ITEM = re.compile(r"([-*•])\s+(.*)")
_FINAL_ANSWER = re.compile(r"^FINAL ANSWER:[ \t]*(.*?)(?=^SCENARIO\.PY COMPLETE|\Z)", re.M | re.S)
_PAGE_REPORT = re.compile(
    r"(?:screenshot of|open to the page) \[[^\n]{0,500}?\]\((\S+)\)\.?\s|\AAddress: (\S+)"
)


def find_orchestrator(messages: list[ChatMessage]) -> str | None:
    return next((m.agent for m in messages if not m.origin and _TASK_LEDGER.match(m.text)), None)


def route_through_orchestrator(
    messages: list[ChatMessage], orchestrator: str, stop_reason: str = ""
) -> None:
    """Make each instruction a delegation, and the worker's last consecutive message the reply."""
    orchestrator_key = ContextKey(orchestrator)
    turns = [m for m in messages if not (m.parent_call_id or (m.origin and m.is_private))]
    for message in turns:
        if message.agent == orchestrator:
            _classify_orchestrator_message(message)
    turns = [m for m in turns if not m.is_private]
    for message, next_message in zip(turns, [*turns[1:], None], strict=False):
        if message.origin:
            message.recipients = {orchestrator_key: "message"}
        elif message.agent != orchestrator:
            _read_page_report(message)
            if not (next_message and next_message.agent == message.agent):
                message.recipients = {orchestrator_key: "reply"}
        elif message.recipients:
            message.recipients = dict.fromkeys(message.recipients, "delegation")
        elif next_message and next_message.is_public and next_message.agent != orchestrator:
            message.recipients = {next_message.context_key: "delegation"}
        elif not (next_message and next_message.is_public):
            message.answer = message.text
            # AgentChat saves no ledger, but it answers only when satisfied or out of rounds.
            if stop_reason and not (next_message or stop_reason.startswith("Max")):
                message.progress = {"is_request_satisfied": True, "reason": stop_reason}
    _read_final_answer(messages, orchestrator)


def _classify_orchestrator_message(message: ChatMessage) -> None:
    if _TASK_LEDGER.match(message.text):
        message.is_private = True
        steps = _parse_plan_steps(message.text.rpartition(_PLAN_HEADING)[2])
        message.plan = [TodoItem(step) for step in steps]
    elif heading := _PROGRESS_LEDGER.match(message.text):
        message.is_private, message.progress = True, _parse_ledger(message.text[heading.end() :])
        if message.progress is None:
            message.flags.append("its ledger could not be read")
    elif message.is_private:  # A log line, such as "Next speaker WebSurfer".
        message.call_kind, message.tool = "task", "note"
    elif message.recipients:  # The model generated the instruction earlier, in the ledger.
        message.call_kind, message.tool = "send", "message"


def _parse_plan_steps(plan: str) -> list[str]:
    """Return the items of the longest numbered list, or else the bullets, with their sub-items."""
    for marker in (_NUMBERED_ITEM, _BULLET_ITEM):
        lists: list[list[list[str]]] = []
        step: list[str] = []
        for line in plan.splitlines():
            if item := marker.match(line):
                if not lists or item[1] == "1":
                    lists.append([])
                lists[-1].append(step := [item[2]])
            elif line[:1].isspace() or _BULLET_ITEM.match(line):
                step.append(line.strip())
            elif line:
                step = []
        if lists:
            steps = max(reversed(lists), key=len)
            return ["\n".join(lines).replace("**", "").strip() for lines in steps]
    return [plan.strip()] if plan.strip() else []


def _parse_ledger(text: str) -> Object | None:
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        ledger, _ = json.JSONDecoder().raw_decode(text)  # Log text may follow the JSON.
        answers = {question: ledger[question]["answer"] for question in _LEDGER_QUESTIONS}
        return answers | {"reason": ledger[_LEDGER_QUESTIONS[0]].get("reason")}
    return None


def _read_page_report(message: ChatMessage) -> None:
    """Convert a page report from WebSurfer or FileSurfer to a call that reads the page."""
    if message.call_kind != "model" or message.usage:
        return
    if page := _PAGE_REPORT.search(message.text):
        message.call_kind, message.tool = "environment", "browse"
        message.reads = [page[1] or page[2]]


def _read_final_answer(messages: list[ChatMessage], orchestrator: str) -> None:
    """Read `FINAL ANSWER:` from the last message, which after a crash may be a worker's."""
    last_message = messages[-1]
    if last_message.origin or not (match := _FINAL_ANSWER.search(last_message.text)):
        return
    if "Traceback (most recent call last)" in last_message.text:
        last_message.flags.append("the log breaks off here with a traceback")
    if last_message.agent != orchestrator:
        last_message = ChatMessage(
            f"{last_message.id}/final", None, orchestrator, text=match[1].strip(), inferred=True
        )
        messages.append(last_message)
    last_message.answer = match[1].strip()
