"""Running one agent: its prompt, tools and skills, and the rules for the messages it sends."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from dig_tag.evolution.common.validation import JsonObject
from dig_tag.evolution.library.items import LibraryState, PoolAgent, Rule, Skill
from dig_tag.evolution.runtime.action_schemas import ActionSchema
from dig_tag.evolution.runtime.actions import NO_CHOICE, AgentMessage, LoadSkill
from dig_tag.evolution.runtime.chat import ActionCall, ModelChat, ModelSession
from dig_tag.evolution.runtime.team_selection import Roster
from dig_tag.evolution.runtime.tools import MAX_RESULT_CHARACTERS, TaskTool
from dig_tag.live import Activation, Event, Recorder
from dig_tag.live.activation import SendKind
from dig_tag.live.conversion import to_json_value
from dig_tag.model.secrets import Redactor
from dig_tag.model.values import serialize_json


class Blocked(Exception):
    """An agent reached its `max_steps`. The class name is stored as the activation's error type."""


class SentBack(Exception):
    """An action was refused. The agent is sent the message, and the call stores the class name."""


@dataclass
class TaskContext:
    """The state that all agents on one task share.

    Pass values that are read back from `recorder` through `redactor`. A file recorder does not
    redact, and agents must receive the same messages as with a live recorder.
    """

    recorder: Recorder
    redactor: Redactor
    session: ModelSession
    state: LibraryState
    roster: Roster
    tools: dict[str, TaskTool]
    question: str
    used_versions: set[str]
    tool_calls_by_agent: dict[str, Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )

    def mark_used(self, item: str) -> str:
        """Add the current version of `item` to `used_versions`, and return its reference."""
        self.used_versions.add(reference := self.state.get_version(item).reference)
        return reference


class AgentRunner:
    def __init__(
        self, context: TaskContext, name: str, role_prompt: str, allow_all_tools: bool = False
    ) -> None:
        agent = context.state.get_version(name).body
        assert isinstance(agent, PoolAgent)
        self.context, self.name, self.agent, self.step_count = context, name, agent, 0
        self.activation_metadata = {"uses": context.mark_used(name)}
        self.skills = context.state.get_active(Skill, agent=name)
        self.rules = {id: rule for id, rule in context.roster.rules.items() if rule.sender == name}
        self.tools = {
            tool_name: tool
            for tool_name, tool in context.tools.items()
            if allow_all_tools or any(fnmatchcase(tool_name, pattern) for pattern in agent.tools)
        }
        sections = (
            context.state.pool.constitution,
            f"You are {name}. {agent.prompt}",
            "\n".join(f"- {note}" for note in agent.notes),
            role_prompt,
        )
        self.chat = ModelChat(
            context.session,
            "\n\n".join(filter(None, sections)),
            temperature=agent.temperature,
            max_tokens=agent.max_tokens,
        )

    def queue_first_message(self, **fields: Any) -> None:
        """Queue the task, `fields`, and the agent's skills and rules. Empty values are omitted."""
        skills = {
            id: skill.model_dump(include={"description", "trigger"}, exclude_defaults=True)
            for id, skill in self.skills.items()
        }
        rules = {id: _describe_rule(rule) for id, rule in self.rules.items()}
        content = {"task": self.context.question} | fields | {"skills": skills, "rules": rules}
        self.chat.queue_message({name: value for name, value in content.items() if value})

    def get_rule_choices(self) -> dict[str, list[str]]:
        """Return the choices for an `AgentMessage`. With no rules, they omit the rule fields."""
        if self.rules:
            return {"rule": [*self.rules, NO_CHOICE]}
        return {"rule": [], "fields": [], "evidence": []}

    async def run_turn(
        self,
        activation: Activation,
        actions: Sequence[ActionSchema],
        handle_action: Callable[[Any], bool],
    ) -> Any:
        """Run tools and skills until `handle_action` returns True for one of `actions`.

        Returns that action. `handle_action` raises SentBack to refuse an action.
        """
        schemas = [*actions, *(tool.schema for tool in self.tools.values())]
        if self.skills:
            schemas.append(ActionSchema.from_class(LoadSkill, skill=list(self.skills)))
        while self.step_count < self.agent.max_steps:
            self.step_count += 1
            final_action = None
            for call, parsed in await self.chat.request_actions(schemas, activation):
                try:
                    if final_action is not None:
                        raise SentBack("your turn had already ended")
                    if call.name in self.tools:
                        result = await self._call_tool(activation, call, parsed)
                    elif isinstance(parsed, LoadSkill):
                        result = self._load_skill(activation, parsed.skill)
                    else:
                        final_action = parsed if handle_action(parsed) else None
                        result = {"result": "done"}
                except SentBack as error:
                    activation.call(call.name, call.arguments, error=error)
                    result = {"error": str(error)}
                self.chat.queue_message(result, call)
            if final_action is not None:
                return final_action
        raise Blocked(f"{self.name} did not finish in {self.agent.max_steps} steps")

    def validate_message(self, message: AgentMessage, recipients: Sequence[str]) -> None:
        if message.to not in recipients:
            raise SentBack(f"`to` must be one of: {', '.join(recipients)}")
        if message.rule in (NO_CHOICE, ""):
            return
        rule = self.rules.get(message.rule)
        if rule is None or rule.recipient != message.to:
            raise SentBack(f"you have no rule {message.rule} for {message.to}")
        empty_values: tuple[object, ...] = (None, "", [], {})
        missing = [name for name in rule.fields if message.fields.get(name) in empty_values]
        if rule.evidence and not message.evidence.strip():
            missing.append("evidence")
        if missing:
            raise SentBack(f"rule {message.rule} needs: {', '.join(missing)}")

    def send_message(
        self, activation: Activation, message: AgentMessage, kind: SendKind, task: str
    ) -> Event:
        """The payload includes the rule that `message` follows, so the recipient can verify it."""
        payload = message.model_dump(include={"text", "fields", "evidence"}, exclude_defaults=True)
        metadata = None
        if rule := self.rules.get(message.rule):
            payload["rule"] = _describe_rule(rule)
            metadata = {"uses": self.context.mark_used(message.rule)}
        event = activation.call("message", {}, payload | {"subtask": task}, task=task)
        assert event
        activation.send(event, message.to, kind, task=task, metadata=metadata)
        return event

    def _load_skill(self, activation: Activation, skill_id: str) -> JsonObject:
        if skill_id not in self.skills:
            raise SentBack(f"your skills are: {', '.join(self.skills)}")
        procedure = self.skills[skill_id].procedure
        metadata = {"uses": self.context.mark_used(skill_id)}
        activation.call("load_skill", {"skill": skill_id}, procedure, metadata=metadata)
        return {"procedure": procedure}

    async def _call_tool(self, activation: Activation, call: ActionCall, parsed: Any) -> JsonObject:
        name, session = call.name, self.context.session
        call_counts = self.context.tool_calls_by_agent[self.name]
        if name in self.agent.tool_budgets and call_counts[name] >= self.agent.tool_budgets[name]:
            raise SentBack(f"you have used up your calls of {name}")
        call_counts[name] += 1
        start_time, timeout = time.time(), asyncio.timeout(session.meter.remaining_seconds)
        try:
            async with timeout:
                result = to_json_value(await self.tools[name].call(parsed))
        except Exception as error:
            activation.call(name, call.arguments, error=error, started=start_time)
            if timeout.expired():
                session.is_unreliable = True
                raise session.meter.build_timeout_error() from None
            return {"error": f"{type(error).__name__}: {error}"[:MAX_RESULT_CHARACTERS]}
        activation.call(name, call.arguments, result, started=start_time)
        if len(text := serialize_json(result)) > MAX_RESULT_CHARACTERS:
            return {"result": text[:MAX_RESULT_CHARACTERS], "cut_from": len(text)}
        return {"result": result}


def _describe_rule(rule: Rule) -> JsonObject:
    return rule.model_dump(exclude={"team", "imported"}, exclude_defaults=True)
