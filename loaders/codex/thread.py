"""Converts the lines of one Codex rollout to steps."""

import re
from typing import Any

from dig_tag.loaders.codex.calls import CodexToolInterpreter
from dig_tag.loaders.codex.rollout import RolloutMetadata, count_copied_lines, get_line_payload
from dig_tag.loaders.sessions import steps
from dig_tag.loaders.sessions.json_values import (
    as_count,
    as_object,
    as_text,
    extract_tag_text,
    split_content,
    try_parse_json,
)
from dig_tag.loaders.sessions.lines import TranscriptLine
from dig_tag.loaders.sessions.steps import AgentThread, ModelResponseStep, NoticeStep, PromptStep
from dig_tag.model.records import Failure, Object, Usage
from dig_tag.model.values import compute_short_hash

_HARNESS_TEXT = re.compile(
    r"\s*(?:<[a-z]+_[a-z_]+[ >]|<skill>|</?image\b|# AGENTS\.md instructions"
    r"|Warning: (?:apply_patch|The maximum number))"
)
_IDE_REQUEST = "## My request for Codex:"
_HOSTED_TOOL_TYPES = ("web_search_call", "image_generation_call")  # These have no output line.


def read_thread(
    thread: AgentThread, metadata: RolloutMetadata, lines: list[TranscriptLine]
) -> AgentThread:
    reader, start = _CodexThreadReader(thread, metadata), count_copied_lines(metadata, lines)
    for line in lines[:start]:
        reader.inherit_token_total(get_line_payload(line))
    # A rollout's lines have no ids, so step ids use the line index.
    prefix = compute_short_hash(metadata.id)
    for index, line in enumerate(lines[start:], start):
        reader.read_line(line, f"{prefix}-{index}")
    return thread


class _CodexThreadReader:
    def __init__(self, thread: AgentThread, metadata: RolloutMetadata) -> None:
        self.steps = thread.steps
        self.tools = CodexToolInterpreter(thread.steps, metadata.cwd)
        self._model = "unknown"
        self._current_response: ModelResponseStep | None = None
        self._last_response: ModelResponseStep | None = None  # Within the current turn.
        self._last_usage_keys: dict[str, Any] = {}  # By line type, to detect duplicates.
        self._last_usage: tuple[str, Usage] | None = None
        self._unassigned_usage: Usage | None = None  # Usage can precede its response.
        # A fork's first usage record repeats its parent's last one.
        self._skips_inherited_usage = bool(metadata.forked_from)

    def inherit_token_total(self, item: Object) -> None:
        if total := as_object(item.get("info")).get("total_token_usage"):
            self._last_usage_keys["token_count"] = total

    def read_line(self, line: TranscriptLine, id: str) -> None:
        wrapper, item = line.data.get("type"), get_line_payload(line)
        if wrapper == "turn_context":
            self._model = as_text(item.get("model"), self._model)
            self.tools.cwd = as_text(item.get("cwd"), self.tools.cwd)
        elif wrapper == "compacted":
            if summary := as_text(item.get("message")):
                self.steps.append(NoticeStep(**line.get_step_fields(id), payload={"text": summary}))
        elif wrapper == "token_usage_record":
            self._record_usage(wrapper, item.get("response_id"), as_object(item.get("usage")))
        elif wrapper == "event_msg":
            self._read_event(line, id, item)
        elif wrapper == "response_item" or "payload" not in line.data:
            self._read_item(line, id, item)

    def _read_event(self, line: TranscriptLine, id: str, event: Object) -> None:
        kind = event.get("type")
        if kind == "token_count":
            info = as_object(event.get("info"))
            self._record_usage(
                kind, info.get("total_token_usage"), as_object(info.get("last_token_usage"))
            )
        elif kind == "user_message":
            self._convert_notice_to_prompt(as_text(event.get("message")))
        elif kind in ("task_complete", "turn_complete", "turn_aborted", "error"):
            failure = as_text(as_object(event.get("error")).get("message"), event.get("message"))
            if kind == "turn_aborted" and event.get("reason") == "interrupted":
                self.steps.append(
                    steps.InterruptionStep(**line.get_step_fields(id), text="interrupted")
                )
            else:
                error = Failure(type="APIError", message=failure) if failure else None
                self.steps.append(steps.TurnEndStep(**line.get_step_fields(id), error=error))
            if self._last_response and self._unassigned_usage:
                response = self._last_response
                response.usage = _add_usage(response.usage, self._unassigned_usage)
                self._unassigned_usage = None
            self._current_response = self._last_response = None
        else:
            self.tools.record_spawn_event(event)

    def _read_item(self, line: TranscriptLine, id: str, item: Object) -> None:
        kind = as_text(item.get("type"))
        if kind == "reasoning":
            for field in ("summary", "content"):
                self._get_or_add_response(line, id).reasoning_texts += split_content(
                    item.get(field)
                )[0]
        elif kind == "message" and item.get("role") == "assistant":
            message = self._get_or_add_response(line, id)
            texts, blocks = split_content(item.get("content"))
            message.texts += texts
            message.blocks += blocks
            is_last_step = self.steps[-1] is message
            message.final = (
                is_last_step and item.get("phase") != "commentary" and bool(message.text)
            )
        elif kind.endswith("_call"):
            self._get_or_add_response(line, id).final = False
            use = self.tools.add_tool_use(line, f"{id}/call", item)
            if use and kind in _HOSTED_TOOL_TYPES:
                self._current_response, use.result = None, {"text": as_text(item.get("status"))}
        elif kind.endswith("_output"):
            self._current_response = None
            self.tools.add_tool_result(line, item)
        elif kind == "message":
            self._current_response = self._last_response = None
            self._read_input_message(line, id, item)
        elif kind == "agent_message":
            self._current_response = None
            self._read_agent_message(line, id, item)

    def _get_or_add_response(self, line: TranscriptLine, id: str) -> ModelResponseStep:
        if self._current_response is None:
            if self._last_response and self.steps[-1] is self._last_response:
                self._last_response.final = False  # The model continued without new input.
            self._current_response = self._last_response = ModelResponseStep(
                **line.get_step_fields(id), model=self._model
            )
            self._current_response.usage, self._unassigned_usage = self._unassigned_usage, None
            self._skips_inherited_usage = False
            self.steps.append(self._current_response)
        self._current_response.ended_at = line.parse_timestamp()
        return self._current_response

    def _record_usage(self, kind: str, key: Any, counts: Object) -> None:
        is_duplicate = key is not None and key == self._last_usage_keys.get(kind)
        self._last_usage_keys[kind] = key or self._last_usage_keys.get(kind)
        if not counts or is_duplicate or self._skips_inherited_usage:
            return
        usage = Usage(
            tokens_in=as_count(counts.get("input_tokens")),
            tokens_out=as_count(counts.get("output_tokens")),
            tokens_cached=as_count(counts.get("cached_input_tokens")),
        )
        if self._last_usage and self._last_usage[0] != kind and self._last_usage[1] == usage:
            return  # Newer versions write the same usage in both line types.
        self._last_usage = kind, usage
        if self._last_response and self._last_response.usage is None:
            self._last_response.usage, self._current_response = usage, None
        else:
            self._unassigned_usage = _add_usage(self._unassigned_usage, usage)

    def _read_input_message(self, line: TranscriptLine, id: str, item: Object) -> None:
        texts, blocks = split_content(item.get("content"))
        extra: Object = {"blocks": blocks} if blocks else {}
        user_texts = [
            text for text in texts if item.get("role") == "user" and not _HARNESS_TEXT.match(text)
        ]
        notification = (
            as_object(try_parse_json(extract_tag_text("".join(texts), "subagent_notification")))
            if not user_texts
            else {}
        )
        if agent := as_text(notification.get("agent_path"), notification.get("agent_id")):
            self.tools.add_agent_status(line, id, agent, notification.get("status"))
        elif user_texts or (blocks and item.get("role") == "user"):
            ide_context, _, text = "\n".join(user_texts).rpartition(_IDE_REQUEST)
            context = [part for part in [ide_context, *texts] if part and part not in user_texts]
            extra |= {"context": context} if context else {}
            self.steps.append(
                PromptStep(**line.get_step_fields(id), text=text.strip(), extra=extra)
            )
        elif texts:
            self.steps.append(
                NoticeStep(**line.get_step_fields(id), payload={"text": "\n".join(texts)} | extra)
            )

    def _convert_notice_to_prompt(self, user_text: str) -> None:
        """A `user_message` event shows that the user wrote text that resembles harness markup."""
        last = self.steps[-1] if self.steps else None
        if isinstance(last, NoticeStep) and last.payload == {"text": user_text}:
            self.steps[-1] = PromptStep(
                id=last.id, at=last.at, file=last.file, line=last.line, text=user_text
            )

    def _read_agent_message(self, line: TranscriptLine, id: str, item: Object) -> None:
        texts, blocks = split_content(item.get("content"))
        encrypted_texts = [as_text(as_object(block).get("encrypted_content")) for block in blocks]
        envelope, separator, text = "".join(texts + encrypted_texts).partition("Payload:\n")
        text, sender = text if separator else envelope, as_text(item.get("author"), "/root")
        if envelope.startswith("Message Type: FINAL_ANSWER"):
            status = {"errored" if text.startswith("Agent errored") else "completed": text}
            self.tools.add_agent_status(line, id, sender, status)
        else:
            self.steps.append(
                steps.IncomingMessageStep(**line.get_step_fields(id), sender=sender, text=text)
            )


def _add_usage(first: Usage | None, second: Usage) -> Usage:
    usages = [first or Usage(), second]
    return Usage(
        tokens_in=sum(usage.tokens_in or 0 for usage in usages),
        tokens_out=sum(usage.tokens_out or 0 for usage in usages),
        tokens_cached=sum(usage.tokens_cached or 0 for usage in usages),
    )
