"""Interprets the arguments and outputs of Codex's tools."""

import re
import shlex
from typing import Any, NamedTuple

from dig_tag.loaders.sessions.json_values import (
    as_list,
    as_object,
    as_text,
    build_payload,
    try_parse_json,
)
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
from dig_tag.loaders.sessions.workspace import find_patched_files
from dig_tag.model.records import Failure, Object

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_MESSAGING_TOOLS = ("send_input", "send_message", "followup_task", "assign_task")
_JOB_STATUSES: dict[str, SubagentStatus] = {"completed": "completed", "errored": "failed"}
_OUTPUT_HEADER = re.compile(r"(?:Command|Chunk ID|Exit code|Wall time): ")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_RUNNING_SESSION_ID = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_FAILURE_PATTERNS = {
    REJECTED: r".{,300}rejected by user",
    INTERRUPTED: r"(?:Wall time: .*\n)?aborted(?: by user|$)",
    "Error": r"(?:\w+ )?(?:verification )?failed\b|unsupported (?:custom tool )?call|\w+ rejected"
    r"|execution error|tool call error|Script failed|err: |agent with id .* not found",
}
_FAILURE_PATTERN = re.compile(
    "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _FAILURE_PATTERNS.items())
)
_STRING_LITERAL = r'"(?:\\.|[^"\\])*+"'
_SCRIPTED_COMMAND = re.compile(rf'exec_command\(\s*\{{\s*"?cmd"?\s*:\s*({_STRING_LITERAL})\s*[,}}]')
_SCRIPTED_PATCH = re.compile(rf'(?="\*\*\* Begin Patch)({_STRING_LITERAL})')


class _ProcessOutput(NamedTuple):
    text: str
    status: int | None = None
    session: str | None = None  # Set while the process is running.


class CodexToolInterpreter:
    """Appends one thread's tool uses to `steps`, with the sub-agent results that they return."""

    def __init__(self, steps: list[SessionStep], cwd: str) -> None:
        self.steps, self.cwd = steps, cwd
        self._uses: dict[str, ToolUseStep] = {}
        self._running_shells: dict[str, ShellExecution] = {}
        self._thread_by_call_id: dict[str, str] = {}

    def add_tool_use(
        self, line: TranscriptLine, fallback_id: str, item: Object
    ) -> ToolUseStep | None:
        kind = item["type"].removesuffix("_call")
        source_id = as_text(item.get("call_id"), item.get("id"), fallback_id)
        name = as_text(item.get("name"), "" if kind in ("function", "custom_tool") else kind)
        if not name:
            raise line.source.error(line.number, f"a {item['type']} needs a `name`")
        raw_value: Any = next(
            (item[key] for key in ("arguments", "input", "action") if key in item), {}
        )
        args = try_parse_json(raw_value) if isinstance(raw_value, str) else raw_value
        args = args if isinstance(args, dict) else {"input": raw_value}
        earlier_use = self._uses.get(source_id)
        if earlier_use and earlier_use.args == args and "REDACTED" not in source_id:
            return None
        id = fallback_id if earlier_use or "REDACTED" in source_id else source_id
        use = ToolUseStep(
            **line.get_step_fields(id), source_id=source_id, name=name, args=args, cwd=self.cwd
        )
        self._uses[source_id] = use
        self.steps.append(use)
        return use

    def record_spawn_event(self, event: Object) -> None:
        event = as_object(event.get("item")) or event
        call_id = as_text(event.get("call_id"), event.get("event_id"), event.get("id"))
        use = self._uses.get(call_id)
        if thread := as_text(event.get("new_thread_id"), event.get("agent_thread_id")):
            self._thread_by_call_id[call_id] = thread
            if use and use.spawn:
                use.spawn.aliases.insert(0, thread)

    def add_tool_result(self, line: TranscriptLine, item: Object) -> None:
        use = self._uses.get(as_text(item.get("call_id")))
        if use is None or use.result is not None:
            return
        raw_value = item.get("output", item.get("tools"))
        if isinstance(raw_value, dict):
            raw_value = raw_value.get("content", raw_value)
        use.result, use.ended_at = build_payload(raw_value), line.parse_timestamp()
        text = use.result["text"]
        output = _parse_output(text)
        if output.status is None and not output.session and (match := _FAILURE_PATTERN.match(text)):
            use.error = Failure(type=match.lastgroup or "Error", message=text)
        elif output.status and not _is_empty_search(use, output):
            use.error = Failure(message=f"Exit code {output.status}\n{output.text}")
        if use.error is None or output.status is not None:
            self._apply_tool_effects(use, line, output)

    def add_agent_status(self, line: TranscriptLine, id: str, agent: str, status: Any) -> None:
        for key, job_status in _JOB_STATUSES.items():
            if key in as_object(status):
                text = as_text(status[key])
                self.steps.append(
                    SubagentResultStep(
                        **line.get_step_fields(id), agent_alias=agent, text=text, status=job_status
                    )
                )

    def _apply_tool_effects(
        self, use: ToolUseStep, line: TranscriptLine, output: _ProcessOutput
    ) -> None:
        args, name = use.args, use.name
        if name in _SHELL_TOOLS:
            command = args.get("cmd", args.get("command"))
            command = as_text(command, shlex.join(map(str, as_list(command))))
            use.cwd = _join_directory(
                use.cwd, as_text(args.get("workdir"), args.get("working_directory"))
            )
            use.shell = ShellExecution(command, output.text, output.status, output.session is None)
            if output.session:
                self._running_shells[output.session] = use.shell
        elif name == "write_stdin":
            if shell := self._running_shells.get(str(args.get("session_id"))):
                shell.output += output.text
                shell.status, shell.finished = output.status, output.session is None
        elif name == "apply_patch":
            use.writes = find_patched_files(as_text(args.get("input"), args.get("patch")))
        elif name == "exec":
            _apply_script_effects(use, as_text(args.get("input"), args.get("code")), output.text)
        elif name in ("view_image", "read_file"):
            use.reads = [as_text(args.get("path"), args.get("file_path"))]
        elif name in _MESSAGING_TOOLS:
            if to := as_text(args.get("target"), args.get("id")):
                use.outgoing_message = OutgoingMessage(to, _get_message_text(args))
        elif name in ("spawn_agent", "wait_agent", "wait", "close_agent"):
            self._apply_agent_tool_result(use, line, as_object(try_parse_json(output.text)))

    def _apply_agent_tool_result(
        self, use: ToolUseStep, line: TranscriptLine, result: Object
    ) -> None:
        args = use.args
        if use.name == "spawn_agent":
            candidates = (
                self._thread_by_call_id.get(use.source_id),
                result.get("agent_id"),
                result.get("task_name"),
            )
            if aliases := [alias for alias in candidates if as_text(alias)]:
                title = as_text(args.get("task_name"))
                name = as_text(title, result.get("nickname"), args.get("agent_type"), "default")
                use.spawn = SubagentSpawn(
                    name, title, _get_message_text(args), list(map(str, aliases))
                )
            else:
                use.error = Failure(message=as_text(as_object(use.result).get("text")))
        elif use.name == "close_agent":
            agent = as_text(args.get("target"), args.get("id"))
            status = result.get("previous_status", result.get("status"))
            self.add_agent_status(line, f"{use.id}/report", agent, status)
            if status in ("running", "pending_init", "interrupted"):
                step_fields = line.get_step_fields(f"{use.id}/report")
                self.steps.append(
                    SubagentResultStep(
                        **step_fields, agent_alias=agent, text="", status="cancelled"
                    )
                )
        else:
            statuses = as_object(result.get("status"))
            for index, (agent, status) in enumerate(sorted(statuses.items())):
                self.add_agent_status(line, f"{use.id}/report{index}", agent, status)


def _parse_output(text: str) -> _ProcessOutput:
    if _OUTPUT_HEADER.match(text):
        header, _, rest = text.partition("\nOutput:\n")
        exit_match, running_match = _EXIT_CODE.search(header), _RUNNING_SESSION_ID.search(header)
        return _ProcessOutput(
            rest,
            int(exit_match[1]) if exit_match else None,
            running_match[1] if running_match else None,
        )
    wrapped = as_object(try_parse_json(text)) if text.startswith("{") else {}
    status = as_object(wrapped.get("metadata")).get("exit_code")
    if type(status) is int:
        return _ProcessOutput(as_text(wrapped.get("output")), status)
    return _ProcessOutput(text)


def _is_empty_search(use: ToolUseStep, output: _ProcessOutput) -> bool:
    """Whether the exit status is the 1 of a search without matches, which is not a failure."""
    command = str(use.args.get("cmd", use.args.get("command")))
    is_search = re.search(r"\b(?:rg|grep)\b", command)
    return output.status == 1 and not output.text.strip() and bool(is_search)


def _join_directory(cwd: str, directory: str) -> str:
    return directory if not cwd or re.match(r"[/~]|[A-Za-z]:", directory) else f"{cwd}/{directory}"


def _get_message_text(args: Object) -> str:
    return as_text(args.get("message"), build_payload(args.get("items"))["text"])


def _apply_script_effects(use: ToolUseStep, script: str, output: str) -> None:
    """Extract the commands and patches that `script` passes to tools as string literals."""
    commands = [as_text(try_parse_json(literal)) for literal in _SCRIPTED_COMMAND.findall(script)]
    if commands:
        use.shell = ShellExecution(
            "\n".join(commands), output, finished="Script running" not in output[:80]
        )
    for patch in _SCRIPTED_PATCH.findall(script):
        use.writes += find_patched_files(as_text(try_parse_json(patch)))
