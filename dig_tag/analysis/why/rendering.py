"""Laying out an explanation as lines of text."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len

from dig_tag.analysis.printing import (
    format_count,
    format_duration,
    format_inline,
    format_list,
    format_location,
    join_fields,
    pad_text,
    truncate_text,
    wrap_text,
    wrap_with_label,
)
from dig_tag.analysis.why import formatting
from dig_tag.analysis.why.formatting import format_quotation
from dig_tag.analysis.why.model import (
    SETTLED_STATUSES,
    AssessedEvidence,
    CollapsedSteps,
    ExplanationData,
    LineageStep,
    TaskPart,
    TrailEntry,
)

_LABEL_WIDTH = 9
_MAX_LIST_LENGTH = 8  # Of other turns, or of evidence in one section, without `detail`.
_MAX_PART_DEPTH = 4


def render_explanation(result: ExplanationData, width: int) -> list[str]:
    if not (result.version or result.event or result.call):
        return [f"Run {result.run} has no tasks and no calls, so there is no result to explain."]
    lines = [
        *(*_render_heading(result, width), ""),
        *(*_render_parts(result, width), ""),
        *(*_render_trail(result, width), ""),
    ]
    rendered_versions = set()
    if show_tree := bool(result.steps) and (result.detail or not result.inferred):
        lines += _render_tree(result, width)
        rendered_versions = {step.version for step in result.steps if isinstance(step, LineageStep)}
    if remaining := [item for item in result.evidence if item.version not in rendered_versions]:
        lines += ["", "Other evidence" if show_tree else "Evidence"]
        lines += [f"  {line}" for line in _render_evidence(result, remaining, width - 2, False)]
    lines.append("")
    for warning in result.warnings:
        lines += wrap_with_label("! ", warning.message, width)
    return [*lines, "", *_render_footer(result, width)]


def _render_heading(result: ExplanationData, width: int) -> Iterator[str]:
    scale = 4 if result.detail else 1

    def render_field(label: str, text: str, max_lines: int = 2) -> list[str]:
        return wrap_with_label(label.ljust(_LABEL_WIDTH), text, width, scale * max_lines)

    line_length = scale * (width - _LABEL_WIDTH - 8)  # Word wrapping loses about 8 cells a line.
    yield from render_field("From", result.via or "", 4)
    if result.version:
        labels = ("Earlier", "Asked") if result.kind == "request" else ("Asked", "Task")
        for label, goal in zip(labels, (result.part_of, result.goal), strict=True):
            yield from render_field(label, format_quotation(goal, 2 * line_length))
    yield from render_field(*_format_result(result, 3 * line_length), 3)
    if not result.version and result.call:
        event = result.event and f"event {result.event}"
        yield from render_field("", join_fields([event, f"{result.op} call {result.call}"]))
    show_agents = (result.inferred or result.trail) and result.agents
    show_versions = result.version and not result.inferred
    totals = [
        result.turn and result.others and f"turn {result.turn}",
        result.seconds and result.seconds >= 1 and format_duration(result.seconds),
        show_agents and format_count(len(result.agents), "agent"),
        result.tool_calls is not None and format_count(result.tool_calls, "tool call"),
        show_versions and format_count(len(result.lineage) + 1, "version"),
        result.outcome and f"run outcome: {result.outcome}",
        result.inferred and "task links inferred",
    ]
    yield from render_field("", join_fields(totals))


def _format_result(result: ExplanationData, max_length: int) -> tuple[str, str]:
    """Return a label and a text."""
    state: dict[str, Any] = result.state if isinstance(result.state, dict) else {}
    for key, label in (("answer", "Answer"), ("result", "Result"), ("text", "Result")):
        if state.get(key):
            text, status = format_quotation(state[key], max_length), state.get("status")
            if status not in (None, "answered", "completed"):
                text = f"({format_inline(status)}) {text}"
            return label, text
    if result.kind == "request" and result.inferred:
        return "Answer", "none recorded"
    return "State" if result.version else "Result", formatting.format_state(result.state)


def _render_parts(result: ExplanationData, width: int) -> Iterator[str]:
    if len(result.parts) > 1:
        yield from _render_part_table(result, width)
    elif result.parts and not result.trail:
        [part] = result.parts
        work = formatting.format_work(part, [], 20 if result.detail else 6, brief=False)
        text = f"{format_list(part.agents)}: {work or 'no tool calls'}"
        yield from wrap_with_label(pad_text("By", _LABEL_WIDTH), text, width)


def _render_part_table(result: ExplanationData, width: int) -> Iterator[str]:
    root, *subparts = result.parts
    evidence_by_task = defaultdict(list)
    for item in result.evidence:
        evidence_by_task[item.task].append(item)
    parts = [*subparts, root] if root.tools else subparts
    lanes: list[tuple[int, ...]] = []
    for index, part in enumerate(parts):
        depth = min(max(part.depth, 1), _MAX_PART_DEPTH)
        lanes.append((*(lanes[-1] if lanes else ())[: depth - 1], index))
    connectors = _draw_connectors(lanes)
    has_turns = any(part.turn for part in subparts)
    titles = [_format_part_title(part, part is root, has_turns) for part in parts]
    agents = [p.agents[0] + "+" * (len(p.agents) > 1) if p.agents else "" for p in parts]
    agent_width = min(max(map(cell_len, agents)), width // 4)
    agents = [name if cell_len(name) <= agent_width else name.rpartition(":")[2] for name in agents]
    widest_title = max(
        cell_len(prefix + title) for (prefix, _), title in zip(connectors, titles, strict=True)
    )
    title_width = min(widest_title, (width - agent_width) * 4 // 9)
    note_width = width - title_width - agent_width - 4
    for part, (prefix, gutter), title, agent in zip(parts, connectors, titles, agents, strict=True):
        status = "" if part is root else _format_part_status(part)
        work = formatting.format_work(
            part, evidence_by_task[part.task], 20 if result.detail else 2, not result.detail
        )
        notes = wrap_text(f"{status} {work}", note_width)
        if part.result and part is not root and not part.wrote:
            notes.append(f"gave {format_quotation(part.result, note_width - 5)}")
        first_note, *other_notes = notes or ["no tool calls recorded"]
        title_cell = pad_text(prefix + truncate_text(title, title_width - len(prefix)), title_width)
        agent_cell = pad_text(truncate_text(agent, agent_width), agent_width)
        yield f"{title_cell}  {agent_cell}  {first_note}"
        yield from (pad_text(gutter, width - note_width) + note for note in other_notes)
    if result.parts_left_out:
        yield f"   … {format_count(result.parts_left_out, 'more part')} left out"


def _format_part_title(part: TaskPart, is_root: bool, has_turns: bool) -> str:
    if is_root:
        return f"Turn {part.turn} itself" if has_turns else "Outside the parts"
    goal = format_inline(part.goal)
    return f"Turn {part.turn}: {goal}" if part.turn else goal


def _format_part_status(part: TaskPart) -> str:
    if part.status in (None, "completed", "answered"):
        return ""
    if part.kind == "request":
        return "[no answer]"
    return f"[{part.status if part.status in SETTLED_STATUSES or part.joined else 'open'}]"


def _render_trail(result: ExplanationData, width: int) -> Iterator[str]:
    if result.trail:
        yield "What led to it, newest first"
    for entry in result.trail:
        is_last = entry is result.trail[-1]
        if is_last and result.trail_left_out:
            yield f"┆ {format_count(result.trail_left_out, 'activation')} left out"
        location = format_location(entry.file, entry.line)
        heading = join_fields([entry.agent, f"activation {entry.activation}", location])
        body = _render_trail_entry(result, entry, width - 4)
        yield from _render_node("● ", "  " if is_last else "│ ", heading, body, width)


def _render_trail_entry(result: ExplanationData, entry: TrailEntry, width: int) -> Iterator[str]:
    if result.detail:
        inputs = formatting.format_inputs(entry, width, detail=True)
    else:
        inputs = formatting.summarize_inputs(entry, result.agents, width - 7)
    yield from wrap_with_label("had    ", inputs, width)
    yield from wrap_with_label("did    ", formatting.format_work(entry, [], 4, brief=False), width)
    yield from wrap_with_label("gave   ", format_quotation(entry.said, width - 7), width)
    if entry.error is not None:
        yield f"failed {truncate_text(entry.error, width - 7)}"


def _render_tree(result: ExplanationData, width: int) -> Iterator[str]:
    evidence_by_version = defaultdict(list)
    for item in result.evidence:
        evidence_by_version[item.version].append(item)
    rendered_goals: dict[str, Any] = {}
    rendered_activations: set[str | None] = set()
    connectors = _draw_connectors([step.lane for step in result.steps])
    for step, (prefix, gutter) in zip(result.steps, connectors, strict=True):
        if isinstance(step, CollapsedSteps):
            heading = formatting.format_collapsed_steps(step)
            yield from _render_node(f"{prefix}┆ ", gutter, heading, [], width)
            continue
        body_width, body = width - len(gutter) - 2, []
        if step.task not in rendered_goals or rendered_goals[step.task] != step.goal:
            rendered_goals[step.task] = step.goal
            goal_width = max(body_width - 10 - len(step.task), body_width // 2)
            task = join_fields([step.task, format_quotation(step.goal, goal_width)])
            body += wrap_with_label("task   ", task, body_width)
        if step is not result.steps[0]:  # The heading shows the state of the first step.
            state = formatting.format_state(step.state)
            body += wrap_with_label("state  ", state, body_width, 4 if result.detail else 1)
        if step.activation not in rendered_activations:
            rendered_activations.add(step.activation)
            inputs = formatting.format_inputs(step, body_width - 7, result.detail)
            body += wrap_with_label("had    ", inputs, body_width)
        writes = formatting.format_writes(step.wrote, 20 if result.detail else 3)
        body += wrap_with_label("did    ", writes, body_width)
        body += _render_evidence(result, evidence_by_version[step.version], body_width, True)
        heading = formatting.format_step(step, result.detail)
        yield from _render_node(f"{prefix}● ", gutter[: len(prefix) + 2], heading, body, width)


def _render_node(
    prefix: str, gutter: str, heading: str, body: Iterable[str], width: int
) -> Iterator[str]:
    for index, line in enumerate(wrap_text(heading, width - len(prefix))):
        yield (gutter[: len(prefix)] if index else prefix) + line
    yield from (f"{gutter}  {line}" for line in body)


def _draw_connectors(lanes: Sequence[tuple[int, ...]]) -> list[tuple[str, str]]:
    """Return, for each row of a tree, the prefix of its first line and of its other lines."""
    first_row: dict[tuple[int, ...], int] = {}
    last_row: dict[tuple[int, ...], int] = {}  # The lane's last row or last fork.
    for index, lane in enumerate(lanes):
        for depth in range(len(lane) + 1):
            if lane[:depth] not in first_row:
                first_row[lane[:depth]] = last_row[lane[: max(depth - 1, 0)]] = index
        last_row[lane] = index
    connectors = []
    for index, lane in enumerate(lanes):
        continues = [last_row.get(lane[:depth], 0) > index for depth in range(len(lane) + 1)]
        gutter = ["│  " if is_continued else "   " for is_continued in continues]
        prefix = gutter[:-1]
        if lane and first_row[lane] == index:
            prefix[-1] = "├─ " if continues[-2] else "└─ "
        connectors.append(("".join(prefix), "".join(gutter)))
    return connectors


def _render_evidence(
    result: ExplanationData, evidence: list[AssessedEvidence], width: int, in_tree: bool
) -> Iterator[str]:
    shown = evidence
    if not result.detail:
        shown = [item for item in evidence if in_tree or not item.repeated][-_MAX_LIST_LENGTH:]
    if len(shown) < len(evidence):
        yield f"… {format_count(len(evidence) - len(shown), 'earlier result')} left out"
    for item in shown:
        version = None if in_tree or result.inferred else item.version
        marker, text = formatting.format_evidence(item, version, width, result.detail)
        if item.standing == "current" and item.version and not result.inferred:
            text += " [earlier version, not revised since]"
        yield from wrap_with_label(marker, text, width)


def _render_footer(result: ExplanationData, width: int) -> Iterator[str]:
    if result.others:
        yield from _render_other_results(result, width)
    is_collapsed = result.trail_left_out or any(isinstance(s, CollapsedSteps) for s in result.steps)
    if not result.detail and (result.inferred or is_collapsed):
        yield "Add --detail for every version, activation, call and input."


def _render_other_results(result: ExplanationData, width: int) -> Iterator[str]:
    shown = result.others
    if not result.detail:
        preferred = sorted(shown, key=lambda other: bool(other.wrote))[-_MAX_LIST_LENGTH:]
        preferred_ids = {other.id for other in preferred}
        shown = [other for other in shown if other.id in preferred_ids]
    kind = "turns" if shown[0].id.startswith("turn-") else "results"
    command = shlex.join(["dig-tag", "why", result.run, shown[-1].id])
    yield from wrap_with_label("", f"Other {kind}, as in `{command}`", width)
    id_width = max(cell_len(format_inline(other.id)) for other in shown)
    for other in shown:
        unanswered = kind == "turns" and other.status != "answered" and "no answer"
        note = join_fields([formatting.format_write_counts(other.wrote), unanswered])
        goal = format_quotation(other.goal, max(width - id_width - len(note) - 6, 20))
        yield f"  {pad_text(format_inline(other.id), id_width)}  {goal}  {note}"
    if omitted_count := len(result.others) - len(shown):
        yield f"  … and {omitted_count:,} more"
