"""Build the tree of a trace's steps, with one step for each operation.

No function here is recursive, and no result depends on the order of the spans.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from dig_tag.loaders.spans import conventions
from dig_tag.loaders.spans.classification import MAX_NAME_LENGTH, classify_span
from dig_tag.loaders.spans.span import Span
from dig_tag.loaders.spans.step import SpanStep, create_inferred_step
from dig_tag.model.values import compute_short_hash, format_caption, serialize_canonical


def build_step_tree(spans: Iterable[Span]) -> list[SpanStep]:
    """Return the root steps. A span whose parent is missing is a root, as is one in each cycle."""
    spans_by_id: dict[str, Span] = {}
    for span in spans:
        other = spans_by_id.setdefault(span.id, span)
        if other is not span and other != span:
            spans_by_id[span.id] = max(span, other, key=_rank_completeness)
    ordered = sorted(spans_by_id.values(), key=lambda span: (span.start or span.end or 0, span.id))
    steps = {span.id: classify_span(span) for span in ordered}
    roots = []
    for step in steps.values():
        parent = step.span.parent
        if parent in steps:
            step.parent = steps[parent]
            step.parent.children.append(step)
        else:
            step.missing_parent_id = parent
            roots.append(step)
    reached = traverse_steps(roots)
    if len(reached) < len(steps):
        roots += _break_cycles(list(steps.values()), set(reached))
    return roots


def _rank_completeness(span: Span) -> tuple[int, int, bytes]:
    return span.end or 0, len(span.attributes), serialize_canonical(span)


def _break_cycles(steps: list[SpanStep], reached: set[SpanStep]) -> list[SpanStep]:
    roots = []
    for step in steps:
        if step not in reached:
            path = set()
            while step.parent and step not in path:
                path.add(step)
                step = step.parent
            set_parent(step, None)
            step.flags.append("its span is its own ancestor, so its parent was ignored")
            roots.append(step)
            reached.update(traverse_steps([step]))
    return roots


def set_parent(step: SpanStep, parent: SpanStep | None) -> None:
    if step.parent:
        step.parent.children.remove(step)
    step.parent = parent
    if parent:
        parent.children.append(step)


def traverse_steps(roots: list[SpanStep]) -> list[SpanStep]:
    """Return the steps in pre-order, and set `owner`, `enclosing_tool` and `missing_parent_id`."""
    steps, stack = [], roots[::-1]
    while stack:
        step = stack.pop()
        steps.append(step)
        if step.children:
            owner, enclosing_tool = step.owner, step if step.role == "tool" else step.enclosing_tool
            if step.role == "agent":
                owner, enclosing_tool = step, None
            for child in step.children:
                child.owner, child.enclosing_tool = owner, enclosing_tool
                child.missing_parent_id = step.missing_parent_id
            stack += step.children[::-1]
    return steps


def merge_duplicate_steps(steps: list[SpanStep]) -> None:
    """Two instrumentations, or both ends of a remote call, may record the same operation."""
    nearest_descendants: dict[SpanStep, list[SpanStep]] = {}  # Only agents and calls.
    for step in reversed(steps):
        if not step.children:
            continue
        descendants: list[SpanStep] = []
        for child in step.children:
            if child.role == "other" or child.role == "evaluation":
                nested = nearest_descendants.pop(child, [])
                if len(nested) > len(descendants):  # Extend the longer list, for linear time.
                    descendants, nested = nested, descendants
                descendants += nested
            else:
                descendants.append(child)
        if descendants and step.role != "other":
            _merge_with_descendants(step, descendants)
        if step.role == "other" or step.role == "evaluation":
            nearest_descendants[step] = descendants


def _merge_with_descendants(step: SpanStep, descendants: list[SpanStep]) -> None:
    first = descendants[0]
    if step.role == "model":
        models = [descendant for descendant in descendants if descendant.role == "model"]
        if len(models) == 1:
            step.merge_duplicate(models[0])
        elif models:
            step.role = "other"
    elif step.role == "tool":
        if len(descendants) == 1 and first.role == "tool" and _is_same_call(step, first):
            step.merge_duplicate(first)
        elif first.role == "agent":
            _correct_subagent_span(first, step)
    elif step.role == "agent" and all(descendant.role == "agent" for descendant in descendants):
        is_remote = step.span.kind == "client" and (
            not (step.name and first.name)
            or first.span.kind == "server"
            or first.span.service != step.span.service
        )
        if len(descendants) == 1 and (is_remote or (step.name and step.name == first.name)):
            step.name = first.name or step.name
            step.merge_duplicate(first)
        elif step.name in conventions.WRAPPER_AGENT_NAMES or (
            "name_from_span" in step.facts
            and (
                conventions.WORKFLOW_NAME_PATTERN.search(step.name)
                or all(
                    "graph_id" in descendant.facts or "predecessors" in descendant.facts
                    for descendant in descendants
                )
            )
        ):
            step.role = "other"


def _correct_subagent_span(agent: SpanStep, tool: SpanStep) -> None:
    """The Claude Agent SDK names a sub-agent after its tool, and ends the span too late."""
    subagent_type = tool.input.get("subagent_type") if isinstance(tool.input, dict) else None
    if isinstance(subagent_type, str) and subagent_type.strip() and agent.name in ("", tool.name):
        agent.name = format_caption(subagent_type, MAX_NAME_LENGTH)
    tool_end, child_ends = tool.span.end, [child.span.end or 0 for child in agent.children]
    if (
        agent.output is None
        and tool_end
        and child_ends
        and max(child_ends) <= tool_end < (agent.span.end or 0)
    ):
        agent.span = replace(agent.span, end=tool_end)


def _is_same_call(outer: SpanStep, inner: SpanStep) -> bool:
    ids = {get_call_id(outer), get_call_id(inner)} - {""}
    return outer.name == inner.name and len(ids) < 2


def get_call_id(step: SpanStep) -> str:
    return next(
        (str(step.metadata[key]) for key in conventions.CALL_ID_KEYS if key in step.metadata), ""
    )


def assign_sort_keys(roots: list[SpanStep]) -> None:
    """Set each step's `start_key` and `end_key` so that they are consistent with the tree."""
    sequence = 0
    stack = [(step, False) for step in reversed(roots)]
    while stack:
        step, is_exit = stack.pop()
        sequence += 1
        span, parent = step.span, step.parent
        if is_exit:
            end = max(
                child.end_key[0] if child.role != "evaluation" or child.children else 0
                for child in step.children
            )
            step.end_key = (max(span.end or 0, step.start_key[0], end), sequence)
            continue
        start = span.start or span.end or 0
        if parent and parent.start_key[0] > start:
            start = parent.start_key[0]
        step.start_key = (start, sequence)
        if step.children:
            stack.append((step, True))
            stack += [(child, False) for child in reversed(step.children)]
        else:
            sequence += 1
            step.end_key = (span.end if span.end and span.end > start else start, sequence)


def create_placeholder_agents(
    steps: list[SpanStep], unowned_steps: list[SpanStep]
) -> list[SpanStep]:
    """Create agents for `unowned_steps`, named after their service or their missing ancestor.

    A placeholder has the duration of its root step, and is not part of the tree.
    """
    has_agents = any(step.role == "agent" for step in steps)
    roots: dict[SpanStep, SpanStep] = {}
    for step in steps:
        roots[step] = roots[step.parent] if step.parent else step
    agents: dict[tuple[str | None, str], SpanStep] = {}
    used_ids = set()
    for step in unowned_steps:
        root, service = roots[step], step.span.service or roots[step].span.service
        name = step.facts.get("agent") or (
            f"missing span {step.missing_parent_id}"
            if step.missing_parent_id and has_agents
            else service
        )
        name = (
            format_caption(str(name or root.facts.get("title") or root.name), MAX_NAME_LENGTH)
            or "agent"
        )
        agent = agents.get((step.missing_parent_id, name))
        if agent is None:
            agent_id = step.missing_parent_id or f"{root.span.id}/agent"
            agent_id = (
                f"{agent_id}/{compute_short_hash(name)}" if agent_id in used_ids else agent_id
            )
            used_ids.add(agent_id)
            agent = agents[step.missing_parent_id, name] = create_inferred_step(
                step, agent_id, "agent", name, root.span.start
            )
            agent.start_key, agent.end_key = (root.start_key[0], 0), root.end_key
            if root.role == "other" and not has_agents:
                agent.span.error, agent.span.events = root.span.error, root.span.events
            if step.missing_parent_id:
                agent.flags.append(f"stands in for span {step.missing_parent_id}, which is missing")
        agent.start_key = min(agent.start_key, (root.start_key[0], 0))
        agent.end_key = max(agent.end_key, root.end_key)
        agent.span.end = root.span.end and max(agent.span.end or 0, root.span.end)
        agent.children.append(step)
        step.owner = agent
    for agent in agents.values():
        agent.end_key = (agent.end_key[0], 2 * len(steps) + 1)
    for step in steps:
        if step.role == "agent" and step.owner is None and step.enclosing_tool:
            step.owner = step.enclosing_tool.owner
    return list(agents.values())
