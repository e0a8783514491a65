"""Interprets the arguments and results of Claude Code's tools."""

import re

from dig_tag.loaders.sessions.json_values import as_object, as_text, build_payload, extract_tag_text
from dig_tag.loaders.sessions.lines import TranscriptLine
from dig_tag.loaders.sessions.steps import (
    INTERRUPTED,
    REJECTED,
    OutgoingMessage,
    SessionStep,
    ShellExecution,
    SubagentResultStep,
    SubagentSpawn,
    SubagentStatus,
    ToolUseStep,
)
from dig_tag.model.records import Failure, Object
from dig_tag.model.values import serialize_json

_READ_PATH_ARGUMENTS = {"Read": "file_path", "NotebookRead": "notebook_path", "WebFetch": "url"}
_WRITE_PATH_ARGUMENTS = dict.fromkeys(("Write", "Edit", "MultiEdit"), "file_path") | {
    "NotebookEdit": "notebook_path"
}
_SHELL_TOOLS = ("Bash", "PowerShell")
_POLLING_TOOLS = ("TaskOutput", "BashOutput", "AgentOutputTool")
_JOB_STATUSES: dict[str, SubagentStatus] = {
    "completed": "completed",
    "failed": "failed",
    "killed": "cancelled",
    "stopped": "cancelled",
}
_FAILURE_PATTERNS = {
    REJECTED: r"The user doesn't want to proceed|User rejected|Tool use rejected",
    INTERRUPTED: r"\[Request interrupted by user|Interrupted by user",
    "Cancelled": r"The user doesn't want to take this action|<tool_use_error>(?:Sibling|Cancelled)",
    "Denied": r"Claude requested permissions|Permission (?:to|for) .* denied|.*requires? approval",
}
_FAILURE_PATTERN = re.compile(
    "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _FAILURE_PATTERNS.items())
)
_REJECTION_REASON = re.compile(r"(?:the user said|reason for the rejection):\s*(.*)", re.DOTALL)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,9})\b")
_NOTIFICATION_EXIT_CODE = re.compile(r"exit code (\d{1,9})\W*$")
_AGENT_ID = re.compile(r"^agent(?:Id|_id): (\S+)", re.MULTILINE)
_BACKGROUND_TASK_ID = re.compile(r"Command .{,80}background.{,20}ID: (\w+)")


class ClaudeToolInterpreter:
    """Appends one thread's tool uses to `steps`, with the sub-agent results that they return."""

    def __init__(self, steps: list[SessionStep]) -> None:
        self.steps = steps
        self._background_shells: dict[str, ShellExecution] = {}
        self._agent_aliases: set[str] = set()

    def add_tool_use(self, use: ToolUseStep) -> None:
        args = use.args
        if use.name in _READ_PATH_ARGUMENTS:
            use.reads = [as_text(args.get(_READ_PATH_ARGUMENTS[use.name]))]
        elif use.name in _WRITE_PATH_ARGUMENTS:
            use.writes = [as_text(args.get(_WRITE_PATH_ARGUMENTS[use.name]))]
        elif use.name in ("Task", "Agent"):
            name = as_text(args.get("name"), args.get("subagent_type"), "general-purpose")
            use.spawn = SubagentSpawn(
                name, as_text(args.get("description")), as_text(args.get("prompt"))
            )
            use.spawn.resumed_alias = as_text(args.get("resume")) or None
            use.spawn.sends_reply = not args.get("team_name")
        elif use.name == "SubagentHandback":
            use.handback = as_text(args.get("message"), *args.values())
        elif use.name == "SendMessage":
            broadcast = "*" if args.get("type") == "broadcast" else ""
            text = args.get("message", args.get("content"))
            if args.get("type") not in (None, "message", "broadcast"):
                text = args
            if to := as_text(broadcast, args.get("to"), args.get("recipient")):
                use.outgoing_message = OutgoingMessage(
                    to, text if isinstance(text, str) else serialize_json(text)
                )
        self.steps.append(use)

    def add_tool_result(self, use: ToolUseStep, line: TranscriptLine, block: Object) -> None:
        use.result, use.ended_at = build_payload(block.get("content")), line.parse_timestamp()
        text = use.result["text"]
        details = as_object(line.data.get("toolUseResult") or line.data.get("tool_use_result"))
        is_refused = (use.outgoing_message or use.name == "TaskUpdate") and details.get(
            "success"
        ) is False
        if block.get("is_error") or is_refused:
            use.error = _classify_failure(text)
        if use.name in _SHELL_TOOLS:
            self._add_shell_result(use, text, details)
        elif use.spawn:
            self._add_spawn_result(use, use.spawn, line, text, details)
        elif use.name in _POLLING_TOOLS and not use.error:
            id = as_text(*map(use.args.get, ("task_id", "bash_id", "agentId")))
            output = "\n".join(
                filter(None, (extract_tag_text(text, t) for t in ("output", "stdout", "stderr")))
            )
            self._update_background_task(
                line, f"{use.id}/report", id, text, output, is_received=True
            )
        elif use.name in ("TaskStop", "KillShell") and not use.error:
            if (id := as_text(use.args.get("task_id"))) in self._agent_aliases:
                step_fields = line.get_step_fields(f"{use.id}/report")
                self.steps.append(
                    SubagentResultStep(**step_fields, agent_alias=id, text="", status="cancelled")
                )
        elif use.name == "WebFetch" and _has_http_error(details):
            use.error = use.error or Failure(message=text)

    def add_task_notifications(
        self, line: TranscriptLine, id: str, text: str, is_received: bool
    ) -> bool:
        """Apply each `<task-notification>` in `text`. Return whether all are sub-agent results."""
        notifications = text.split("<task-notification>")[1:]
        handled = [
            self._update_background_task(
                line,
                f"{id}/{index}",
                _extract_field(notification, "task-id"),
                notification,
                None,
                is_received,
            )
            for index, notification in enumerate(notifications)
        ]
        return bool(handled) and all(handled)

    def _add_shell_result(self, use: ToolUseStep, text: str, details: Object) -> None:
        shell, exit_match = (
            ShellExecution(as_text(use.args.get("command")), text),
            _EXIT_CODE.match(text),
        )
        background_match = _BACKGROUND_TASK_ID.match(text)
        if task_id := as_text(
            details.get("backgroundTaskId"), background_match and background_match[1]
        ):
            shell.output, shell.finished = "", False
            self._background_shells[task_id] = shell
        elif use.error is None:
            shell.finished = not details.get("interrupted")
            # `returnCodeInterpretation` marks a nonzero status that is not an error.
            shell.status = None if details.get("returnCodeInterpretation") else 0
            if text.startswith("<persisted-output>"):  # `text` is only a preview.
                shell.output = as_text(details.get("stdout"), text)
        elif exit_match:
            shell.status = int(exit_match[1])
        elif use.error.type != "Error" or "\n" not in text.strip() or "<tool_use_error>" in text:
            return  # The command was not executed.
        use.shell = shell

    def _add_spawn_result(
        self,
        use: ToolUseStep,
        spawn: SubagentSpawn,
        line: TranscriptLine,
        text: str,
        details: Object,
    ) -> None:
        agent_ids = _AGENT_ID.findall(text)[-1:]
        agent = as_text(details.get("agentId"), details.get("agent_id"), *agent_ids)
        spawn.aliases += [agent] if agent else []
        self._agent_aliases.update(spawn.aliases)
        status = details.get("status")
        if status == "teammate_spawned" or text.startswith("Spawned successfully"):
            spawn.name, spawn.sends_reply = as_text(details.get("name"), spawn.name), False
        elif status not in ("async_launched", "remote_launched") and text[:11] != "Async agent":
            job_status: SubagentStatus = "completed"
            if use.error:
                job_status = "failed" if use.error.type == "Error" else "cancelled"
            else:
                use.result, spawn.sends_reply = None, True  # The reply event holds the result.
                text = build_payload(details.get("content"))["text"] or text
            step_fields = line.get_step_fields(f"{use.id}/report")
            self.steps.append(
                SubagentResultStep(**step_fields, agent_alias=use.id, text=text, status=job_status)
            )

    def _update_background_task(
        self,
        line: TranscriptLine,
        step_id: str,
        task_id: str,
        text: str,
        output: str | None,
        is_received: bool,
    ) -> bool:
        """Apply a status update to the task `task_id`. Return whether it is a sub-agent result."""
        job_status = _JOB_STATUSES.get(_extract_field(text, "status"))
        if shell := self._background_shells.get(task_id):
            shell.output += f"{output}\n" if output else ""
            exit_match = _NOTIFICATION_EXIT_CODE.search(_extract_field(text, "summary"))
            code = exit_match[1] if exit_match else _extract_field(text, "exit_code")
            shell.finished |= job_status in ("completed", "failed")
            shell.status = int(code) if code.isdecimal() and len(code) < 9 else shell.status
        elif task_id in self._agent_aliases and job_status:
            result_text = output or extract_tag_text(text, "result")
            result_text = result_text or (
                "" if job_status == "completed" else _extract_field(text, "summary")
            )
            self.steps.append(
                SubagentResultStep(
                    **line.get_step_fields(step_id),
                    agent_alias=task_id,
                    text=result_text,
                    status=job_status,
                    is_received=is_received,
                )
            )
            return True
        return False


def _extract_field(text: str, tag: str) -> str:
    """Return the text of the first `tag` element. A result after it may quote the same tag."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _classify_failure(text: str) -> Failure:
    match = _FAILURE_PATTERN.match(text[:1000])
    kind = match.lastgroup if match and match.lastgroup else "Error"
    if kind == "Error" and _EXIT_CODE.match(text) and "[Request interrupted by user" in text[:100]:
        kind = INTERRUPTED
    reason = _REJECTION_REASON.search(text) if kind == REJECTED else None
    return Failure(type=kind, message=reason[1].strip() if reason else text)


def _has_http_error(details: Object) -> bool:
    code = details.get("code")
    return isinstance(code, int) and code >= 400
