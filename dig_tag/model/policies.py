"""Return policies: what the event that a task call returns shows to the agent."""

from collections import defaultdict
from collections.abc import Mapping

from dig_tag.errors import Rejected
from dig_tag.model import records, tasks
from dig_tag.model.calls import OperationResult, ReturnPolicy, build_produced_payload, is_operation
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Call, Evidence, Node, Task, TaskAction, TaskVersion
from dig_tag.model.records import TASK_TOOLS, Object
from dig_tag.model.values import decode_value


def build_observation_payload(
    graph: Graph, issuer: Activation, call: Call, result: OperationResult
) -> Object:
    return observe_tasks(graph)


def build_history_payload(
    graph: Graph, issuer: Activation, call: Call, result: OperationResult
) -> Object:
    return observe_with_history(graph, (issuer, call))


POLICIES: dict[str, ReturnPolicy] = {
    "produced": build_produced_payload,
    "observation": build_observation_payload,
    "observation_with_history": build_history_payload,
}


def resolve_tool_policies(given: str | Mapping[str, str] | None) -> dict[str, ReturnPolicy]:
    """Map task tools to policies. `given` is one policy name for all tools, or a name per tool."""
    names = dict.fromkeys(TASK_TOOLS, given) if isinstance(given, str) else given or {}
    for tool, name in names.items():
        if tool not in TASK_TOOLS:
            raise Rejected(f"a return policy is for one of the task tools, not {tool!r}")
        if name not in POLICIES:
            raise Rejected(f"a return policy is one of {', '.join(POLICIES)}, not {name!r}")
    return {tool: POLICIES[name] for tool, name in names.items()}


def select_call_policy(call: records.Call, named: Mapping[str, ReturnPolicy]) -> ReturnPolicy:
    """`produced` is the default, except that it would leave `observe` with nothing to show."""
    if not is_operation(call):
        return build_produced_payload
    return named.get(
        call.tool, build_observation_payload if call.tool == "observe" else build_produced_payload
    )


def build_announcement_payload(
    graph: Graph, injected: TaskVersion, policy: ReturnPolicy | None
) -> Object:
    """What `observe` returns under its policy or, if none was named, just the new version."""
    if policy is None:
        return {"versions": [tasks.describe_version(injected)]}
    if policy is build_produced_payload:
        return {}
    return (
        observe_tasks(graph) if policy is build_observation_payload else observe_with_history(graph)
    )


def observe_tasks(graph: Graph) -> Object:
    """The open tasks and their frontier versions."""
    return _build_observation(graph.list_task_nodes(history=False))


def observe_with_history(graph: Graph, current: tuple[Activation, Call] | None = None) -> Object:
    """`current` is a call that has had its effect but is not in the graph yet."""
    board = graph.list_task_nodes(history=True)
    observed = _build_observation(board)
    histories: Object = {task: [] for task in observed["open"]}
    relations: Object = {task: {"origin": None, "successors": []} for task in observed["open"]}
    producers: dict[str, Object] = {}
    actions = (node for node in board if type(node) is TaskAction)
    for action in sorted(actions, key=lambda action: (action.seq, action.step)):
        if current and action.seq == current[1].seq:
            issuer, index = current[0].id, current[1].index
        else:
            issuer, index = graph.get_action_issuer(action)
        attribution = {"tool": action.op, "issuer": issuer}
        producers |= dict.fromkeys(action.outputs, attribution | {"index": index})
        _add_task_relations(graph, relations, action, attribution)

    injected = {"tool": "initial", "issuer": None, "index": None}
    for version in _sort_versions(board):
        if version.task in histories:
            histories[version.task].append(
                {"version": version.id} | producers.get(version.id, injected)
            )
    evidence_by_target: dict[str | None, list[Object]] = defaultdict(list)
    evidence_nodes = (node for node in board if type(node) is Evidence and not node.annotation)
    for item in sorted(evidence_nodes, key=lambda item: item.seq):
        evidence_by_target[item.target].append(
            {"id": item.id, "source": item.source, "payload": decode_value(item.payload)}
        )
    evidence = {
        version["id"]: evidence_by_target[version["id"]] for version in observed["frontier"]
    }
    return observed | {"histories": histories, "relations": relations, "evidence": evidence}


def _build_observation(board: list[Node]) -> Object:
    open_task_ids = {node.id for node in board if type(node) is Task and not node.closed}
    versions = [version for version in _sort_versions(board) if version.task in open_task_ids]
    return {
        "open": [version.task for version in versions if version.index == 0],
        "frontier": [tasks.describe_version(version) for version in versions if version.frontier],
    }


def _sort_versions(board: list[Node]) -> list[TaskVersion]:
    """In order of creation."""
    versions = (node for node in board if type(node) is TaskVersion)
    return sorted(versions, key=lambda version: (version.seq, len(version.id), version.id))


def _add_task_relations(
    graph: Graph, relations: Object, action: TaskAction, attribution: Object
) -> None:
    inputs = [graph.get_node(TaskVersion, id) for id in action.inputs]
    outputs = [graph.get_node(TaskVersion, id) for id in action.outputs]
    sources = [{"version": version.id, "identity": version.task} for version in inputs]
    for output in outputs:
        if inputs and output.index == 0 and output.task in relations:
            relations[output.task]["origin"] = attribution | {"from": sources}
    for consumed in inputs:
        other_tasks = [output.task for output in outputs if output.task != consumed.task]
        if other_tasks and consumed.task in relations:
            relations[consumed.task]["successors"].append(
                attribution | {"from": consumed.id, "identities": other_tasks}
            )
