"""Converts the lines of one Claude Code agent to steps."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from dig_tag.loaders.claude_code.calls import ClaudeToolInterpreter
from dig_tag.loaders.sessions import steps
from dig_tag.loaders.sessions.json_values import (
    as_count,
    as_list,
    as_object,
    as_text,
    extract_tag_text,
    split_content,
    try_parse_json,
)
from dig_tag.loaders.sessions.lines import TranscriptLine
from dig_tag.loaders.sessions.steps import (
    AgentThread,
    ModelResponseStep,
    NoticeStep,
    PromptStep,
    ToolUseStep,
)
from dig_tag.model.records import Failure, Object, Usage
from dig_tag.model.secrets import hash_without_secrets

_TOOL_USE_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use")
_NON_FINAL_STOP_REASONS = ("tool_use", "max_tokens", "pause_turn")
_REDACTED_ID_MARKER = "REDACTED"  # Secret scanners replace ids in published transcripts.
_HARNESS_TEXT = re.compile(
    r"\s*<(?:system-reminder|local-command-\w+|bash-(?:input|stdout|stderr|notification)|ide_\w+"
    r"|user-prompt-submit-hook|user-memory-input|session-start-hook|tick|cross-session-message)\b"
    r"|Caveat: The messages below|This session is being continued from|Stop hook feedback:"
    r"|Unknown (?:slash command|skill): |Another Claude session sent a message"
)
_SLASH_COMMAND = re.compile(r"\s*<command-(?:name|message)>")
_NOTIFICATION = re.compile(r"^<task-notification>\s*<", re.MULTILINE)
_AGENT_MESSAGE_TAG = re.compile(
    r'<(?:teammate|agent)-message [^>]*?(?:teammate_id|from)="([^"]+)"[^>]*>'
)
_AGENT_MESSAGE_PREFIX = re.compile(r"\s*(?:.{,80}:\s*)?<(?:teammate|agent)-message ")
_AGENT_MESSAGE_END = re.compile(r"</(?:teammate|agent)-message>")
_TEAMMATE_STATUS_TYPES = ("idle_notification", "teammate_terminated")
_MODEL_VISIBLE_ATTACHMENTS = (
    *("file", "edited_text_file", "selected_lines_in_ide", "plan_file_reference", "nested_memory"),
    *("hook_additional_context", "hook_blocking_error", "mcp_resource", "diagnostics"),
)


@dataclass
class SeenIds:
    """The ids read so far in all threads of a session. A second occurrence is a copy."""

    lines: set[str] = field(default_factory=set)
    messages: set[str] = field(default_factory=set)
    uses: dict[str, Object] = field(default_factory=dict)


def read_thread(thread: AgentThread, lines: list[TranscriptLine], seen: SeenIds) -> AgentThread:
    reader = _ClaudeThreadReader(thread, seen)
    for line in lines:
        reader.read_line(line)
    reader.finish_thread()
    return thread


class _ClaudeThreadReader:
    def __init__(self, thread: AgentThread, seen: SeenIds) -> None:
        self.steps, self.seen = thread.steps, seen
        self.tools = ClaudeToolInterpreter(thread.steps)
        self._messages: dict[str, ModelResponseStep] = {}
        self._current_message: ModelResponseStep | None = (
            None  # The response that the last line belongs to.
        )
        self._tentative_answer: ModelResponseStep | None = (
            None  # Final, unless the model continues.
        )
        self._message_ids_with_tools: set[str] = set()
        self._pending_uses: dict[str, deque[ToolUseStep]] = defaultdict(deque)
        # A notice's index in `steps`, and the prompt that replaces it if the model responds.
        self._pending_slash_command: tuple[int, PromptStep] | None = None

    def read_line(self, line: TranscriptLine) -> None:
        data, kind = line.data, line.data.get("type")
        if kind not in ("user", "assistant", "attachment", "system", "queue-operation"):
            return
        id = as_text(data.get("uuid"))
        if not id or _REDACTED_ID_MARKER in id:
            id = hash_without_secrets([data, None if data.get("timestamp") else line.number], 16)
        if id in self.seen.lines:
            return
        self.seen.lines.add(id)
        if kind in ("user", "assistant"):
            message = data.get("message")
            if not isinstance(message, dict):
                raise line.source.error(line.number, f"a line of type {kind} needs a `message`")
            if kind == "user":
                self._read_user_line(line, id, message)
            else:
                self._read_assistant_line(line, id, message)
        elif kind == "attachment":
            self._read_attachment(line, id, as_object(data.get("attachment")))
        elif kind == "queue-operation":
            if data.get("operation") == "enqueue":
                self.tools.add_task_notifications(
                    line, id, as_text(data.get("content")), is_received=False
                )
        elif data.get("subtype") in ("turn_duration", "stop_hook_summary"):
            self._tentative_answer = None
            self.steps.append(steps.TurnEndStep(**line.get_step_fields(id)))
        elif data.get("subtype") == "local_command":
            self._pending_slash_command = None

    def finish_thread(self) -> None:
        # Without a stop reason, a trailing colon is the only sign of an incomplete response.
        if self._tentative_answer and self._tentative_answer.text.rstrip().endswith(":"):
            self._tentative_answer.final = False

    def _read_assistant_line(self, line: TranscriptLine, uuid: str, body: Object) -> None:
        is_api_error = line.data.get("isApiErrorMessage")
        if body.get("model") == "<synthetic>" and not is_api_error:  # Ends an aborted turn.
            self.steps.append(steps.TurnEndStep(id=uuid, at=None, file=line.file, line=line.number))
            return
        message = self._get_or_add_message(line, uuid, body)
        if message is None:
            return
        content = body.get("content")
        for index, block in enumerate(content if isinstance(content, list) else [content]):
            fields = as_object(block)
            if fields.get("type") in _TOOL_USE_TYPES:
                if fields["type"] == "tool_use":
                    self._message_ids_with_tools.add(message.id)
                self._read_tool_use(line, f"{uuid}/{index}", fields)
            elif "tool_use_id" in fields:
                self._read_tool_result(line, f"{uuid}/{index}", fields)
            elif fields.get("type") in ("thinking", "redacted_thinking"):
                message.reasoning_texts += filter(None, [as_text(fields.get("thinking"))])
            else:
                texts, other_blocks = split_content(block)
                message.texts += [text for text in texts if text not in message.texts[-1:]]
                message.blocks += other_blocks
        message.ended_at = line.parse_timestamp()
        message.usage = _parse_usage(as_object(body.get("usage")), line.data) or message.usage
        if is_api_error:
            message.error = Failure(type="APIError", message=message.text)
        reason = body.get("stop_reason")
        is_complete = (
            reason not in _NON_FINAL_STOP_REASONS
            and message.id not in self._message_ids_with_tools
            and not is_api_error
        )
        message.final = is_complete and bool(message.text or reason)
        if message.final and isinstance(self.steps[-1], ToolUseStep):  # Server-side tools.
            message_index = next(
                i for i in reversed(range(len(self.steps))) if self.steps[i] is message
            )
            self.steps.append(self.steps.pop(message_index))
        self._tentative_answer = message if message.final and not reason else None

    def _get_or_add_message(
        self, line: TranscriptLine, uuid: str, body: Object
    ) -> ModelResponseStep | None:
        """Return the response that `line` belongs to, or None if another thread contains it."""
        id = as_text(body.get("id"))
        if not id or _REDACTED_ID_MARKER in id:
            id = self._current_message.id if self._current_message else uuid
        if id not in self._messages:
            if id in self.seen.messages:
                return None
            self.seen.messages.add(id)
            self._retract_tentative_answer()
            if self._pending_slash_command:
                notice_index, prompt = self._pending_slash_command
                self.steps[notice_index], self._pending_slash_command = prompt, None
            model = as_text(body.get("model"), "unknown")
            self._messages[id] = ModelResponseStep(**line.get_step_fields(id), model=model)
            self.steps.append(self._messages[id])
        self._current_message = self._messages[id]
        return self._current_message

    def _retract_tentative_answer(self) -> None:
        if self._tentative_answer:
            self._tentative_answer.final, self._tentative_answer = False, None

    def _read_tool_use(self, line: TranscriptLine, fallback_id: str, block: Object) -> None:
        source_id, name = as_text(block.get("id")), as_text(block.get("name"))
        if not source_id or not name:
            raise line.source.error(line.number, "a tool_use needs an `id` and a `name`")
        args = block.get("input")
        if not isinstance(args, dict):
            args = {} if args is None else {"input": args}
        is_id_ambiguous = _REDACTED_ID_MARKER in source_id
        if source_id in self.seen.uses and not is_id_ambiguous:
            if self.seen.uses[source_id] == args:
                return
            is_id_ambiguous = True
        self.seen.uses[source_id] = args
        id, cwd = fallback_id if is_id_ambiguous else source_id, as_text(line.data.get("cwd"))
        use = ToolUseStep(
            **line.get_step_fields(id), source_id=source_id, name=name, args=args, cwd=cwd
        )
        self._pending_uses[source_id].append(use)
        self.tools.add_tool_use(use)

    def _read_tool_result(self, line: TranscriptLine, fallback_id: str, block: Object) -> None:
        if pending_uses := self._pending_uses.get(as_text(block.get("tool_use_id"))):
            self.tools.add_tool_result(pending_uses.popleft(), line, block)
        elif as_text(block.get("tool_use_id")) not in self.seen.uses:
            self.steps.append(NoticeStep(**line.get_step_fields(fallback_id), payload=block))

    def _read_user_line(self, line: TranscriptLine, id: str, body: Object) -> None:
        self._current_message = None
        content = body.get("content")
        results = [
            block for block in as_list(content) if as_object(block).get("type") == "tool_result"
        ]
        for index, block in enumerate(results):
            self._read_tool_result(line, f"{id}/{index}", block)
        if results:
            content = [
                block for block in content or () if as_object(block).get("type") != "tool_result"
            ]
        self._read_user_content(line, id, content, line.data)

    def _read_attachment(self, line: TranscriptLine, id: str, attachment: Object) -> None:
        if attachment.get("type") == "queued_command":
            self._read_user_content(line, id, attachment.get("prompt"), attachment)
        elif attachment.get("type") in _MODEL_VISIBLE_ATTACHMENTS:
            self.steps.append(NoticeStep(**line.get_step_fields(id), payload=attachment))

    def _read_user_content(
        self, line: TranscriptLine, id: str, content: object, metadata: Object
    ) -> None:
        """Classify content with the role `user`, which the harness and other agents also use."""
        texts, blocks = split_content(content)
        text = "\n".join(texts)
        if not text.strip() and not blocks:
            return
        step_fields = line.get_step_fields(id)
        if text.startswith("[Request interrupted by user"):
            self._retract_tentative_answer()
            self.steps.append(
                steps.InterruptionStep(**line.get_step_fields(f"{id}/interruption"), text=texts[0])
            )
            texts, text = texts[1:], "\n".join(texts[1:])
            if not texts:
                return
        self._tentative_answer = None
        extra: Object = {"blocks": blocks} if blocks else {}
        notice = NoticeStep(**step_fields, payload={"text": text} | extra)
        user_texts = [part for part in texts if not _HARNESS_TEXT.match(part)]
        origin = as_object(metadata.get("origin")).get("kind")
        is_human = origin in (None, "human", "user")
        # The expansion of a slash command follows it in one of these two forms.
        if not (metadata.get("isMeta") or text.startswith("<system-reminder>")):
            self._pending_slash_command = None
        if _AGENT_MESSAGE_PREFIX.match(text):
            self._read_agent_messages(line, id, text)
        elif _NOTIFICATION.search(text, 0, 2000):
            if not self.tools.add_task_notifications(line, id, text, is_received=True):
                self.steps.append(notice)
        elif metadata.get("isCompactSummary") or (metadata.get("isMeta") and is_human):
            self.steps.append(notice)
        elif not is_human:
            sender = as_text(metadata["origin"].get("from"), origin, "system")
            self.steps.append(steps.IncomingMessageStep(**step_fields, sender=sender, text=text))
        elif user_texts and _SLASH_COMMAND.match(user_texts[0]):
            name = extract_tag_text(text, "command-name") or extract_tag_text(
                text, "command-message"
            )
            prompt_text = f"{name} {extract_tag_text(text, 'command-args')}".strip()
            self._pending_slash_command = (
                len(self.steps),
                PromptStep(**step_fields, text=prompt_text, extra=extra),
            )
            self.steps.append(notice)
        elif user_texts or not texts:
            if user_texts != texts:
                extra["context"] = [part for part in texts if part not in user_texts]
            self.steps.append(PromptStep(**step_fields, text="\n".join(user_texts), extra=extra))
        else:
            self.steps.append(notice)

    def _read_agent_messages(self, line: TranscriptLine, id: str, text: str) -> None:
        parts = _AGENT_MESSAGE_TAG.split(text)[1:]
        for index, (sender, rest) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
            message_text = _AGENT_MESSAGE_END.split(rest)[0].strip()
            step_fields = line.get_step_fields(f"{id}/{index}")
            if as_object(try_parse_json(message_text)).get("type") in _TEAMMATE_STATUS_TYPES:
                self.steps.append(NoticeStep(**step_fields, payload={"text": message_text}))
            elif message_text.startswith("[Subagent hand-back]"):
                report = message_text.split("The report follows:", 1)[-1].strip()
                self.steps.append(
                    steps.SubagentResultStep(**step_fields, agent_alias=sender, text=report)
                )
            else:
                self.steps.append(
                    steps.IncomingMessageStep(**step_fields, sender=sender, text=message_text)
                )


def _parse_usage(usage: Object, line: Object) -> Usage | None:
    if not usage:
        return None
    cached = as_count(usage.get("cache_read_input_tokens"))
    uncached = as_count(usage.get("input_tokens")) + as_count(
        usage.get("cache_creation_input_tokens")
    )
    cost = line.get("costUSD")
    return Usage(
        tokens_in=uncached + cached,
        tokens_out=as_count(usage.get("output_tokens")),
        tokens_cached=cached,
        cost=cost if isinstance(cost, float) else None,
    )
