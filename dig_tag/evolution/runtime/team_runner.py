"""Running a chairman and members. Assignments are splits, results updates, the answer a join."""

from collections.abc import Iterable

from dig_tag.evolution.common.concurrency import run_concurrently
from dig_tag.evolution.common.validation import JsonObject
from dig_tag.evolution.runtime.action_schemas import ActionSchema
from dig_tag.evolution.runtime.actions import AgentMessage, Assign, Finish, HandOff, Review
from dig_tag.evolution.runtime.agent_runner import AgentRunner, Blocked, SentBack, TaskContext
from dig_tag.evolution.runtime.chat import InvalidReply
from dig_tag.evolution.runtime.team_selection import describe_agents
from dig_tag.live import Activation, Event, Version

_RULES_PROMPT = (
    "Where one of your rules fits a message's recipient and trigger, name it and follow it."
)
CHAIRMAN_PROMPT = (
    "Assign subtasks to the members whom you need, review what comes back, settle disagreements, "
    f"and reassign whatever is blocked. Then finish with the answer. {_RULES_PROMPT}"
)
SINGLE_AGENT_PROMPT = (
    "You have no team this time. Do the task yourself, and finish with the answer."
)
MEMBER_PROMPT = f"Do your subtask, and only that, then hand off. {_RULES_PROMPT}"
ANSWER_AGENT_PROMPT = (
    "Put the draft into the form that the contract asks for, without changing its meaning."
)


class TeamRunner:
    def __init__(self, context: TaskContext, contract: str) -> None:
        self.context, self.contract = context, contract
        self.chairman, self.members = context.state.pool.chairman, context.roster.members
        self.subtasks: dict[str, Version] = {}  # The latest version of each, by task id.
        self.recruited: dict[str, None] = {}  # An ordered set.

    async def solve_task(self) -> Version:
        """Return the version of the request that holds the answer."""
        context, chairman = self.context, self._create_chairman()
        metadata = chairman.activation_metadata
        request: Version | None = None
        while True:
            with context.recorder.activation(self.chairman, metadata=metadata) as activation:
                if request is None:
                    request = activation.open(context.question, {"status": "asked"}, kind="request")
                activation.task = request
                decision = await self._run_chairman_turn(chairman, activation)
                if isinstance(decision, Finish):
                    request = self._record_answer(activation, request, decision.answer)
                    if not (answer_agent := context.state.pool.answer_agent):
                        activation.close(request)
                        return request
                    activation.send(request, answer_agent, "handoff")
                    break
                request, sent = self._assign_subtasks(chairman, activation, request, decision)
            results = await run_concurrently(self._run_subtask(*pair) for pair in sent)
            chairman.chat.queue_message({"returned": results})
        return await self._run_answer_agent(answer_agent, request)

    def _create_chairman(self) -> AgentRunner:
        prompt = CHAIRMAN_PROMPT if self.members else SINGLE_AGENT_PROMPT
        runner = AgentRunner(self.context, self.chairman, prompt, allow_all_tools=not self.members)
        imported = runner.agent.imported.get("teammate_profiles")
        profiles = imported if isinstance(imported, dict) else {}
        runner.queue_first_message(
            contract=self.contract,
            roster=self._describe_members(self.members),
            profiles={name: profiles[name] for name in self.members if name in profiles},
        )
        return runner

    async def _run_chairman_turn(
        self, runner: AgentRunner, activation: Activation
    ) -> Assign | Finish:
        actions = [ActionSchema.from_class(Finish)]
        if members := self.members:
            choices = {"to": members, "recruit": members} | runner.get_rule_choices()
            actions.insert(0, ActionSchema.from_class(Assign, **choices))
        if self.subtasks:
            actions.append(ActionSchema.from_class(Review, subtask=list(self.subtasks)))

        def handle_action(action: Assign | Review | Finish) -> bool:
            if isinstance(action, Review):
                self._record_review(activation, action)
            elif isinstance(action, Assign):
                for message in action.subtasks:
                    runner.validate_message(message, members)
            return not isinstance(action, Review)

        decision: Assign | Finish = await runner.run_turn(activation, actions, handle_action)
        return decision

    def _record_review(self, activation: Activation, review: Review) -> None:
        if review.subtask not in self.subtasks:
            raise SentBack(f"the subtasks are: {', '.join(self.subtasks)}")
        subtask = self.subtasks[review.subtask]
        payload = {"check": "review", "summary": review.note}
        activation.attach(
            subtask, payload, verdict=review.verdict, source=self.chairman, task=subtask
        )

    def _assign_subtasks(
        self, runner: AgentRunner, activation: Activation, request: Version, assign: Assign
    ) -> tuple[Version, list[tuple[AgentMessage, Event]]]:
        """The request continues as one part of the split, and is later joined with the others."""
        request_part = {"goal": request.goal, "state": request.state, "identity": request.task}
        subtask_parts = [
            {"goal": m.text, "kind": "job", "state": {"status": "pending", "owner": m.to}}
            for m in assign.subtasks
        ]
        request, *subtasks = activation.split(request, [request_part, *subtask_parts])
        self.subtasks |= {subtask.task: subtask for subtask in subtasks}
        names = [*(message.to for message in assign.subtasks), *assign.recruit]
        self.recruited |= dict.fromkeys(name for name in names if name in self.members)
        self.context.recorder.add_agents(*self.recruited)
        return request, [
            (message, runner.send_message(activation, message, "delegation", subtask.task))
            for message, subtask in zip(assign.subtasks, subtasks, strict=True)
        ]

    async def _run_subtask(self, message: AgentMessage, event: Event) -> JsonObject:
        """Run each recipient in turn until one replies to the chairman, and return that reply."""
        sender, task = self.chairman, event.payload["subtask"]
        while (recipient := message.to) != self.chairman:
            message, event = await self._run_member_turn(sender, recipient, event)
            sender = recipient
        payload = self.context.redactor.redact_record(event.payload)
        return {"from": sender, "status": self.subtasks[task].state["status"]} | payload

    async def _run_member_turn(
        self, sender: str, name: str, event: Event
    ) -> tuple[AgentMessage, Event]:
        context, task = self.context, event.payload["subtask"]
        teammates = [member for member in self.recruited if member != name]
        recipients = [self.chairman, *teammates]
        runner = AgentRunner(context, name, MEMBER_PROMPT)
        runner.queue_first_message(
            subtask=context.redactor.redact_record(self.subtasks[task].goal),
            message={"from": sender} | context.redactor.redact_record(event.payload),
            chairman=self.chairman,
            teammates=self._describe_members(teammates),
        )

        def handle_action(action: HandOff) -> bool:
            runner.validate_message(action, recipients)
            return True

        with context.recorder.activation(
            name, [event], fresh=True, task=task, metadata=runner.activation_metadata
        ) as activation:
            failure = None
            action = ActionSchema.from_class(HandOff, to=recipients, **runner.get_rule_choices())
            try:
                message: AgentMessage = await runner.run_turn(activation, [action], handle_action)
            except (Blocked, InvalidReply) as error:
                failure, message = error, AgentMessage(to=self.chairman, text=f"Blocked: {error}")
            is_reply = message.to == self.chairman
            state = {
                "status": "failed" if failure else "completed" if is_reply else "in_progress",
                "owner": name if is_reply else message.to,
                "result": message.text,
            }
            self.subtasks[task] = activation.update(self.subtasks[task], state)
            sent = runner.send_message(
                activation, message, "reply" if is_reply else "handoff", task
            )
            activation.end(failure)
        return message, sent

    def _record_answer(self, activation: Activation, request: Version, answer: str) -> Version:
        state = {"status": "answered", "answer": answer}
        if not self.subtasks:
            return activation.update(request, state)
        parts = [request, *self.subtasks.values()]
        return activation.join(parts, request.goal, state, identity=request)

    async def _run_answer_agent(self, name: str, draft: Version) -> Version:
        context = self.context
        runner = AgentRunner(context, name, ANSWER_AGENT_PROMPT)
        draft_answer = context.redactor.redact_record(draft.state)["answer"]
        runner.queue_first_message(contract=self.contract, draft=draft_answer)
        metadata = runner.activation_metadata
        with context.recorder.activation(name, task=draft, metadata=metadata) as activation:
            actions = [ActionSchema.from_class(Finish)]
            finish = await runner.run_turn(activation, actions, lambda action: True)
            final = activation.update(draft, {"status": "answered", "answer": finish.answer})
            activation.close(final)
        return final

    def _describe_members(self, names: Iterable[str]) -> dict[str, str]:
        candidates = self.context.state.get_candidates()
        return describe_agents({name: candidates[name] for name in names})
