"""The TAG: versions, the six actions that make them, and closure.

Every operation checks all of its rules before it changes anything.
"""

from typing import Any, NamedTuple

from dig_tag.errors import Rejected
from dig_tag.model import ids, records
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Call, Link, Task, TaskAction, TaskVersion
from dig_tag.model.records import Made, Object, Output
from dig_tag.model.values import decode_value, encode_value, format_caption


class VersionDraft(NamedTuple):
    """A version to create, with encoded values. An `identity` of None means a new task."""

    identity: str | None
    goal: str | None
    rule: str | None
    state: str | None
    status: str | None


def inject_task(graph: Graph, record: records.InjectTask, seq: int) -> TaskVersion:
    draft = _create_draft(None, {"spec": record.spec, "state": record.state})
    outputs = [record.version or Output()]
    return _add_versions(
        graph, _apply_output_identities(graph, [draft], outputs), outputs, seq, None
    )[0]


def apply_task_action(
    graph: Graph, call: Call, effect: records.Effect, step: int
) -> list[TaskVersion]:
    """Apply `open`, `edit`, `update`, `split`, `join` or `close`."""
    op, made = effect.tool, effect.made or Made()
    closed = graph.get_node(Task, effect.args.get("identity")) if op == "close" else None
    inputs, drafts = ([], []) if closed else _PLANNERS[op](graph, effect.args)
    outputs = made.versions or [Output()] * len(drafts)
    drafts = _apply_output_identities(graph, drafts, outputs)
    ids.validate_unused_ids(graph, TaskAction, [made.id])

    versions = _add_versions(graph, drafts, outputs, call.seq, call.at)
    action = TaskAction(
        id=ids.assign_id(graph, TaskAction, made.id),
        name=op.upper(),
        op=op,
        seq=call.seq,
        step=step,
        inferred=effect.inferred,
        inputs=[version.id for version in inputs],
        outputs=[version.id for version in versions],
        at=call.at if made.at is None else made.at,
        links=[Link("PERFORMED", "Call", call.id)],
    )
    graph.add_node(action)
    graph.run.actions += 1
    for version in inputs:
        version.frontier = False
        action.links.append(Link("CONSUMED_BY", "TaskVersion", version.id))
    for version in versions:
        version.links.append(Link("PRODUCED", "TaskAction", action.id))
    if closed:
        action.links.append(Link("CLOSED", "Task", closed.id))
        _close_tasks(graph, [closed.id])
    elif op in ("split", "join"):
        _await_outputs(graph, action, versions)
    return versions


def describe_version(version: TaskVersion) -> Object:
    """Return `version` in the form that agents receive."""
    return {
        "id": version.id,
        "identity": version.task,
        "spec": {"goal": decode_value(version.goal), "rule": decode_value(version.rule)},
        "state": decode_value(version.state),
        "created_at": None if version.at is None else version.at / 10**9,
        "metadata": decode_value(version.metadata) or {},
    }


type OperationPlan = tuple[list[TaskVersion], list[VersionDraft]]


def _plan_open(graph: Graph, args: Object) -> OperationPlan:
    return [], [_create_draft(None, args)]


def _plan_edit(graph: Graph, args: Object) -> OperationPlan:
    input_version = graph.get_node(TaskVersion, args.get("task"))
    return [input_version], [
        VersionDraft(
            _get_successor_identity(input_version),
            *_encode_spec(args),
            input_version.state,
            input_version.status,
        )
    ]


def _plan_update(graph: Graph, args: Object) -> OperationPlan:
    input_version = graph.get_node(TaskVersion, args.get("task"))
    if "state" not in args:
        raise Rejected("update needs a `state`; give null to clear it")
    return [input_version], [
        VersionDraft(
            _get_successor_identity(input_version),
            input_version.goal,
            input_version.rule,
            *_encode_state(args["state"]),
        )
    ]


def _plan_split(graph: Graph, args: Object) -> OperationPlan:
    input_version, parts = graph.get_node(TaskVersion, args.get("task")), args.get("parts")
    if not isinstance(parts, list) or len(parts) < 2:
        raise Rejected("split needs a list of two or more `parts`")
    if not all(isinstance(part, dict) for part in parts):
        raise Rejected("each part of a split must be an object with a `spec`")
    return [input_version], [
        _create_draft(_validate_identity(graph, part, [input_version]), part) for part in parts
    ]


def _plan_join(graph: Graph, args: Object) -> OperationPlan:
    named = args.get("tasks")
    if not isinstance(named, list) or len(named) < 2:
        raise Rejected("join needs a list of two or more versions in `tasks`")
    inputs = [graph.get_node(TaskVersion, id) for id in named]
    if len({version.task for version in inputs}) < len(inputs):
        raise Rejected("join cannot take two versions of one task")
    return inputs, [_create_draft(_validate_identity(graph, args, inputs), args)]


_PLANNERS = {
    "open": _plan_open,
    "edit": _plan_edit,
    "update": _plan_update,
    "split": _plan_split,
    "join": _plan_join,
}


def _create_draft(identity: str | None, args: Object) -> VersionDraft:
    return VersionDraft(identity, *_encode_spec(args), *_encode_state(args.get("state")))


def _encode_spec(args: Object) -> tuple[str | None, str | None]:
    spec = args.get("spec")
    if not isinstance(spec, dict):
        raise Rejected("`spec` must be an object with a `goal` and, optionally, a `rule`")
    return encode_value(spec.get("goal")), encode_value(spec.get("rule"))


def _encode_state(state: Any) -> tuple[str | None, str | None]:
    status = state.get("status") if isinstance(state, dict) else None
    return encode_value(state), format_caption(status) if isinstance(status, str) else None


def _get_successor_identity(input_version: TaskVersion) -> str | None:
    """Changing a version that is not on the frontier branches into a new task."""
    return input_version.task if input_version.frontier else None


def _validate_identity(graph: Graph, args: Object, inputs: list[TaskVersion]) -> str | None:
    if args.get("identity") is None:
        return None
    identity = ids.validate_name("an identity", args["identity"])
    if graph.find_node(Task, identity) and not any(
        v.task == identity and v.frontier for v in inputs
    ):
        raise Rejected(
            f"identity {identity!r} is in use and no frontier input has it; "
            "name an unused one, or give null for a new one"
        )
    return identity


def _apply_output_identities(
    graph: Graph, drafts: list[VersionDraft], outputs: list[Output]
) -> list[VersionDraft]:
    """Validate the explicit ids in `outputs`, and copy their identities to `drafts`."""
    if len(outputs) != len(drafts):
        raise Rejected(f"the operation makes {len(drafts)} version(s), not {len(outputs)}")
    ids.validate_unused_ids(graph, TaskVersion, [output.id for output in outputs])
    named = []
    for draft, output in zip(drafts, outputs, strict=True):
        if draft.identity is None:
            ids.validate_unused_ids(graph, Task, [output.identity])
            draft = VersionDraft(output.identity, *draft[1:])
        elif output.identity not in (None, draft.identity):
            raise Rejected(f"the new version is of {draft.identity!r}, not {output.identity!r}")
        named.append(draft)
    identities = [draft.identity for draft in named if draft.identity is not None]
    if len(set(identities)) < len(identities):
        raise Rejected("two parts of a split cannot have the same identity")
    return named


def _add_versions(
    graph: Graph, drafts: list[VersionDraft], outputs: list[Output], seq: int, at: int | None
) -> list[TaskVersion]:
    identities, explicit_ids = {d.identity for d in drafts}, {output.id for output in outputs}
    versions = []
    for draft, output in zip(drafts, outputs, strict=True):
        task = None if draft.identity is None else graph.find_node(Task, draft.identity)
        if task is None:
            identity = ids.assign_id(graph, Task, draft.identity, identities)
            task = Task(id=identity, name="", seq=seq, kind=output.kind)
            task.links.append(Link("HAS_TASK", "Run", graph.run.id))
            graph.add_node(task)
        goal = decode_value(draft.goal) if (draft.goal or "").startswith('"') else draft.goal
        task.name = format_caption(goal or task.id)
        version = TaskVersion(
            id=ids.assign_id(graph, TaskVersion, output.id, explicit_ids),
            name=task.name,
            task=task.id,
            index=task.versions,
            seq=seq,
            goal=draft.goal,
            rule=draft.rule,
            state=draft.state,
            status=draft.status,
            at=at if output.at is None else output.at,
            metadata=encode_value(output.metadata or None),
            links=[Link("HAS_VERSION", "Task", task.id)],
        )
        graph.add_node(version)
        task.versions += 1
        versions.append(version)
    graph.run.versions += len(versions)
    return versions


def _await_outputs(graph: Graph, action: TaskAction, outputs: list[TaskVersion]) -> None:
    open_task_ids = [
        version.task for version in outputs if not graph.get_node(Task, version.task).closed
    ]
    action.open_outputs = len(open_task_ids)
    for task in open_task_ids:
        graph.await_closure(task, action)
    if not open_task_ids:
        _close_tasks(graph, _get_input_task_ids(graph, action))


def _close_tasks(graph: Graph, identities: list[str]) -> None:
    """Close tasks, then the inputs of each split or join whose outputs are now all closed."""
    while identities:
        task = graph.get_node(Task, identities.pop())
        if task.closed:
            continue
        task.closed = True
        for action in graph.list_awaiting_actions(task.id):
            action.open_outputs = (action.open_outputs or 0) - 1
            if not action.open_outputs:
                identities += _get_input_task_ids(graph, action)


def _get_input_task_ids(graph: Graph, action: TaskAction) -> list[str]:
    return [graph.get_node(TaskVersion, version).task for version in action.inputs]
