"""Task operations and evidence declared by `dig_tag.task.*` and `dig_tag.evidence.*` attributes."""

from typing import Any

from dig_tag.errors import Rejected
from dig_tag.loaders.builder import TaskBoard
from dig_tag.loaders.spans.classification import has_declaration
from dig_tag.loaders.spans.conventions import EVIDENCE_PREFIX, TASK_PREFIX
from dig_tag.loaders.spans.span import MAX_ID_LENGTH, Attributes, decode_json_text, read_text
from dig_tag.loaders.spans.step import CALL_ROLES, SpanStep, create_inferred_step
from dig_tag.model.records import VERDICTS, Call

_TASK_OPERATIONS = ("open", "edit", "update", "split", "join", "close")


def add_declaration_steps(steps: list[SpanStep]) -> None:
    """Assign each declaration to a call step, as `facts["declared"]`, adding steps if needed."""
    for step in steps:
        if not step.facts.pop("has_declaration", None):
            continue
        span, attributes = step.span, step.span.attributes
        declarations = [
            (event.attributes, event.at)
            for event in span.events
            if has_declaration(event.attributes)
        ]
        if TASK_PREFIX + "id" in attributes:
            step.facts["task"] = read_text(attributes[TASK_PREFIX + "id"])[:MAX_ID_LENGTH]
        if _get_operation(attributes) and span.error is None:
            if step.role in CALL_ROLES:
                step.facts["declared"] = attributes
            elif step.role == "other" and not step.children:
                step.role, step.name = "tool", TASK_PREFIX + _get_operation(attributes)
                step.facts |= {"declared": attributes, "kind": "task"}
            elif _get_operation(attributes) in ("open", "split"):
                declarations.insert(0, (attributes, span.start))
            else:
                declarations.append((attributes, span.end))
        at_start, at_end = list[SpanStep](), list[SpanStep]()
        for number, (values, timestamp_ns) in enumerate(declarations, 1):
            if _get_operation(values):
                call = create_inferred_step(
                    step,
                    f"{span.id}/declared{number}",
                    "tool",
                    TASK_PREFIX + _get_operation(values),
                    timestamp_ns,
                )
                call.parent, call.facts = step, {"declared": values, "kind": "task"}
                call.inferred, call.facts["source_id"] = False, span.id
                (at_start if timestamp_ns == span.start else at_end).append(call)
        step.children = at_start + step.children + at_end


def _get_operation(values: Attributes) -> str:
    operation = read_text(values.get(TASK_PREFIX + "op")).strip().lower()[:20]
    return operation or ("attach" if any(key.startswith(EVIDENCE_PREFIX) for key in values) else "")


class DeclarationApplier:
    def __init__(self, board: TaskBoard) -> None:
        self.board = board
        self._rules: dict[str, Any] = {}

    def apply_declaration(
        self, call: Call, attributes: Attributes, agent: str, current_task: str | None
    ) -> None:
        """Add the effects that `attributes` declare to `call`, or flag it if they are invalid."""
        effect_count = len(call.effects)
        try:
            if _get_operation(attributes) != "attach":
                self._apply_operation(call, _get_operation(attributes), attributes)
            if any(key.startswith(EVIDENCE_PREFIX) for key in attributes):
                self._attach_evidence(call, attributes, agent, current_task)
        except Rejected as reason:
            call.flags.append(f"its declaration was ignored: {reason}")
        for effect in call.effects[effect_count:]:
            effect.inferred = False
            for part in effect.args.get("parts", [effect.args]):  # `board` does not track rules.
                rule = self._rules.get(
                    part.get("identity") or read_text(attributes.get(TASK_PREFIX + "id"))
                )
                if rule is not None and "spec" in part:
                    part["spec"]["rule"] = rule

    def _apply_operation(self, call: Call, operation: str, attributes: Attributes) -> None:
        if operation not in _TASK_OPERATIONS:
            raise Rejected(f"{TASK_PREFIX}op is one of {', '.join(_TASK_OPERATIONS)}")
        board, task_id = self.board, attributes.get(TASK_PREFIX + "id")
        if operation == "open":
            task = self._require_new_task_id(task_id)
        else:
            task = self._require_existing_task_id(task_id)
        goal = attributes.get(TASK_PREFIX + "goal")
        state = decode_json_text(attributes.get(TASK_PREFIX + "state"))
        if operation in ("open", "edit") and TASK_PREFIX + "rule" in attributes:
            self._rules[task] = attributes[TASK_PREFIX + "rule"]
        if operation == "open":
            board.open(call, task, goal, state, "declared")
        elif operation == "edit":
            board.edit(call, task, board.heads[task].goal if goal is None else goal)
        elif operation == "split":
            board.split(call, task, self._read_split_parts(attributes), "declared")
        elif operation == "join":
            parts = [
                self._require_existing_task_id(part) for part in _require_list(attributes, "inputs")
            ]
            board.join(call, task, [part for part in parts if part != task], state)
        elif operation == "update" or state is not None:
            board.update(call, task, state)
        if operation == "close":
            board.close(call, task)

    def _read_split_parts(self, attributes: Attributes) -> list[tuple[str, Any, Any]]:
        items = [decode_json_text(part) for part in _require_list(attributes, "parts")]
        parts = [part if isinstance(part, dict) else {"id": part, "goal": part} for part in items]
        ids = [self._require_new_task_id(part.get("id")) for part in parts]
        if len(set(ids)) < len(ids):
            raise Rejected("two parts have the same id")
        self._rules |= {id: part.get("rule") for id, part in zip(ids, parts, strict=True)}
        return [
            (id, part.get("goal"), part.get("state")) for id, part in zip(ids, parts, strict=True)
        ]

    def _attach_evidence(
        self, call: Call, attributes: Attributes, agent: str, current_task: str | None
    ) -> None:
        declared_task = attributes.get(EVIDENCE_PREFIX + "task", attributes.get(TASK_PREFIX + "id"))
        task = (
            current_task
            if declared_task is None and current_task
            else self._require_existing_task_id(declared_task)
        )
        verdict: Any = read_text(attributes.get(EVIDENCE_PREFIX + "verdict")).lower() or None
        if verdict not in (*VERDICTS, None):
            raise Rejected(f"{EVIDENCE_PREFIX}verdict is one of {', '.join(VERDICTS)}")
        source = read_text(attributes.get(EVIDENCE_PREFIX + "source")) or agent
        payload = decode_json_text(attributes.get(EVIDENCE_PREFIX + "payload"))
        self.board.attach(call, task, source, payload, verdict)

    def _require_new_task_id(self, value: Any) -> str:
        task = read_text(value)
        if not 0 < len(task) <= MAX_ID_LENGTH or "/" in task:
            raise Rejected(f"a task's id is 1 to {MAX_ID_LENGTH} characters, with no slash")
        if task in self.board.heads:
            raise Rejected(f"task {task!r} already exists")
        return task

    def _require_existing_task_id(self, value: Any) -> str:
        if read_text(value) not in self.board.heads:
            raise Rejected(f"no earlier span opens task {read_text(value)!r:.80}")
        return read_text(value)


def _require_list(attributes: Attributes, name: str) -> list[Any]:
    items = decode_json_text(attributes.get(TASK_PREFIX + name))
    if not isinstance(items, list) or not items:
        raise Rejected(f"{TASK_PREFIX}{name} must be a list that is not empty")
    return items
