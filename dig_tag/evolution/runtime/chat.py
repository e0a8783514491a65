"""Conversations with a model, in which every reply is a choice among typed actions."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_ai import direct, exceptions, messages, models

from dig_tag.evolution.budget import BudgetMeter
from dig_tag.evolution.common.validation import JsonObject, format_validation_error
from dig_tag.evolution.llm import Llm
from dig_tag.evolution.runtime.action_schemas import ActionSchema, build_request_parameters
from dig_tag.live import Activation
from dig_tag.model.values import serialize_json

MAX_INVALID_REPLIES = 3  # Consecutive, for one agent.
_PERMANENT_ERRORS = (
    exceptions.ModelAuthenticationError,
    exceptions.ModelNotFoundError,
    exceptions.ModelQuotaExceededError,
    exceptions.UserError,
)


class ModelFailure(Exception):
    """The provider gave no reply. `is_permanent` means that every other task would fail too."""

    def __init__(self, message: str, is_permanent: bool = False) -> None:
        super().__init__(message)
        self.is_permanent = is_permanent


class InvalidReply(Exception):
    """The model gave MAX_INVALID_REPLIES invalid replies in a row."""


@dataclass
class ActionCall:
    name: str
    arguments: JsonObject
    tool_call_id: str | None = None  # None unless the model made a tool call.


@dataclass
class ModelSession:
    """A model's client and budget for one task."""

    llm: Llm
    client: models.Model
    meter: BudgetMeter
    # Set by invalid replies or a timeout, which say nothing about the team: nothing is learned.
    is_unreliable: bool = False

    async def request_reply(
        self,
        instructions: str,
        content: JsonObject,
        action: ActionSchema,
        activation: Activation | None = None,
    ) -> Any:
        """Send `content` in a new conversation, and return the parsed arguments of `action`."""
        chat = ModelChat(self, instructions)
        chat.queue_message(content)
        return (await chat.request_actions([action], activation))[0][1]


class ModelChat:
    def __init__(self, session: ModelSession, instructions: str, **settings: float | None) -> None:
        self.session, self.instructions = session, instructions
        llm = session.llm
        self._settings: Any = {
            "timeout": llm.timeout,
            "max_tokens": llm.max_tokens,
            "max_retries": llm.retries,
        } | {name: value for name, value in settings.items() if value is not None}
        self._history: list[messages.ModelMessage] = []
        self._queued_parts: list[messages.ModelRequestPart] = []

    def queue_message(self, content: JsonObject, reply_to: ActionCall | None = None) -> None:
        """Add `content` to the next request, as the result of `reply_to` or as a user message."""
        text, parts = serialize_json(content), self._queued_parts
        if reply_to and reply_to.tool_call_id:
            parts.append(messages.ToolReturnPart(reply_to.name, text, reply_to.tool_call_id))
        elif parts and isinstance(last_part := parts[-1], messages.UserPromptPart):
            # Some chat templates reject two consecutive user messages.
            last_part.content = f"{last_part.content}\n{text}"
        else:
            parts.append(messages.UserPromptPart(text))

    async def request_actions(
        self, actions: Sequence[ActionSchema], activation: Activation | None
    ) -> list[tuple[ActionCall, Any]]:
        """Return the model's calls with their parsed arguments. Queue a result for each call."""
        schemas = {action.name: action for action in actions}
        for _ in range(MAX_INVALID_REPLIES):
            response = await self._send_request(actions, activation)
            try:
                calls = self._parse_calls(response)
                if unknown := [call.name for call in calls if call.name not in schemas]:
                    raise ValueError(f"there is no action {unknown[0]!r}")
                return [(call, schemas[call.name].parse(call.arguments)) for call in calls]
            except ValidationError as error:
                cause = format_validation_error(error)
            except (ValueError, RecursionError) as error:
                cause = str(error)
            if response and response.finish_reason == "length":
                cause = "the reply was cut off, so write less"
            feedback = {"error": f"Not done: {cause}. Use one of: {', '.join(schemas)}."}
            tool_calls = response.tool_calls if response else []
            for call in tool_calls:
                self.queue_message(feedback, ActionCall(call.tool_name, {}, call.tool_call_id))
            if not tool_calls:
                self.queue_message(feedback)
        self.session.is_unreliable = True
        raise InvalidReply(
            f"{self.session.llm.name} gave {MAX_INVALID_REPLIES} invalid replies in a row"
        )

    def _parse_calls(self, response: messages.ModelResponse | None) -> list[ActionCall]:
        if response and response.tool_calls:
            return [
                ActionCall(call.tool_name, _parse_json_object(call.args), call.tool_call_id)
                for call in response.tool_calls
            ]
        if response is None or self.session.llm.actions == "tools":
            raise ValueError("the reply calls no tool")
        step = _parse_json_object(_parse_json_object(response.text).get("step"))
        return [ActionCall(str(step.get("action")), _parse_json_object(step.get("arguments")))]

    async def _send_request(
        self, actions: Sequence[ActionSchema], activation: Activation | None
    ) -> messages.ModelResponse | None:
        """Return None if the provider's response is malformed."""
        llm, meter = self.session.llm, self.session.meter
        meter.consume_step()
        parameters, format_instructions = build_request_parameters(actions, llm.actions)
        instructions = f"{self.instructions}\n\n{format_instructions}"
        # Only the new messages are recorded with each call, which keeps a run's size linear.
        parts, self._queued_parts = self._queued_parts, []
        recorded_prompt = {} if self._history else {"instructions": instructions}
        recorded_prompt["prompt"] = "\n".join(str(getattr(part, "content", "")) for part in parts)
        self._history.append(messages.ModelRequest(parts, instructions=instructions))
        start_time = time.time()
        try:
            async with asyncio.timeout(meter.remaining_seconds):
                response = await direct.model_request(
                    self.session.client,
                    self._history,
                    model_settings=self._settings,
                    model_request_parameters=parameters,
                    instrument=False,
                )
        except (exceptions.AgentRunError, exceptions.UserError, TimeoutError) as error:
            if activation:
                activation.model(llm.name, recorded_prompt, error=error, started=start_time)
            if isinstance(error, exceptions.UnexpectedModelBehavior):
                return None
            if isinstance(error, TimeoutError) and meter.remaining_seconds <= 0:
                self.session.is_unreliable = True  # The cause may be an unresponsive provider.
                raise meter.build_timeout_error() from None
            is_permanent = isinstance(error, _PERMANENT_ERRORS)
            raise ModelFailure(f"{llm.name}: {error}", is_permanent) from None
        self._history.append(response)
        usage, cost = response.usage, llm.compute_cost(response)
        meter.add_usage(usage.input_tokens, usage.output_tokens, cost)
        if activation:
            calls = (f"{call.tool_name} {call.args_as_json_str()}" for call in response.tool_calls)
            activation.model(
                llm.name,
                recorded_prompt,
                "\n".join(filter(None, (response.text, *calls))),
                started=start_time,
                tokens_in=usage.input_tokens,
                tokens_out=usage.output_tokens,
                tokens_cached=usage.cache_read_tokens,
                cost=cost,
            )
        return response


def _parse_json_object(value: Any) -> JsonObject:
    parsed = json.loads(value or "{}") if isinstance(value, str | None) else value
    if not isinstance(parsed, dict):
        raise ValueError("a JSON object is needed")
    return parsed
