"""Assembling the explanation of a version, a call or an event."""

from dig_tag.analysis.printing import Printable
from dig_tag.analysis.why import lineage, parts, warning_rules
from dig_tag.analysis.why.activations import add_trail
from dig_tag.analysis.why.evidence import assess_evidence
from dig_tag.analysis.why.model import ExplanationData, LineageStep
from dig_tag.analysis.why.rendering import render_explanation
from dig_tag.analysis.why.target import ExplanationTarget, resolve_target, select_default_target
from dig_tag.analysis.why.turns import list_results
from dig_tag.model.times import NANOSECONDS_PER_SECOND
from dig_tag.model.values import decode_value
from dig_tag.store.database import Database
from dig_tag.store.readers.rows import MAX_SEQ, VersionRow
from dig_tag.store.readers.run import RunReader

_MAX_ROOTS_SEARCHED = 20  # Versions without inputs, among which the request is looked for.
_MIN_TIMESTAMP_SEQ = 10**15  # `seq` is in nanoseconds if the source has times, else a counter.


class Explanation(Printable, ExplanationData):
    """The result of `store.why`. It prints as text, and `to_dict()` returns its JSON form."""

    def render_lines(self, width: int) -> list[str]:
        return render_explanation(self, width)


def explain_result(
    db: Database, run: str, id: str | None = None, detail: bool = False
) -> Explanation:
    return db.execute_read(lambda tx: _build_explanation(RunReader(tx, run), id, detail))


def _build_explanation(reader: RunReader, id: str | None, detail: bool) -> Explanation:
    outcome = reader.properties.get("outcome")
    target = select_default_target(reader) if id is None else resolve_target(reader, id)
    result = Explanation(run=reader.run, via=target.via, detail=detail, outcome=outcome)
    if target.version:
        _explain_version(reader, result, target.version)
    else:
        _explain_event(reader, result, target)
    return result


def _explain_version(reader: RunReader, result: Explanation, version: str) -> None:
    versions = lineage.sort_newest_first(reader.read_lineage(version), version)
    result.lineage = [ancestor.id for ancestor in versions[1:]]
    result.steps = lineage.build_tree(reader, versions, result.detail)
    top = result.steps[0]
    assert isinstance(top, LineageStep)
    result.version, result.task, result.op = version, top.task, top.op
    result.goal, result.state, result.inferred = top.goal, top.state, top.inferred
    result.agent, result.activation, result.call = top.agent, top.activation, top.call
    result.file, result.line = top.file, top.line
    result.received, result.continues = top.received, top.continues

    roots = [ancestor for ancestor in versions if not ancestor.inputs][:_MAX_ROOTS_SEARCHED]
    tasks = reader.read_tasks({top.task, *(root.task for root in roots)})
    result.kind = tasks[top.task].kind
    if request := next((root for root in roots if tasks[root.task].kind == "request"), None):
        result.part_of = reader.read_version_content(request.id).goal
    result.warnings += warning_rules.warn_if_superseded(version, tasks[top.task].version)
    if result.inferred:
        _add_inferred_work(reader, result, versions)
    else:
        _add_declared_work(reader, result, versions)
    if result.kind == "request":
        result.part_of = next((part.goal for part in result.parts[1:] if part.turn), None)

    results = list_results(reader)
    if result.kind == "request" and top.task in results:
        result.turn = list(results).index(top.task) + 1
    if result.kind == "request" or not result.inferred:
        mentioned = {top.task, *(id for warning in result.warnings for id in warning.ids)}
        result.others = [other for task, other in results.items() if task not in mentioned]


def _add_declared_work(reader: RunReader, result: Explanation, versions: list[VersionRow]) -> None:
    since, until = versions[-1].seq, versions[0].seq
    result.seconds = _compute_seconds(since, until)
    authors = (step.agent for step in reversed(result.steps) if isinstance(step, LineageStep))
    result.agents = list(dict.fromkeys(filter(None, authors)))
    result.evidence = assess_evidence(reader, versions, (), until)
    result.warnings += warning_rules.warn_about_checks(result, expect_check=True)
    result.warnings += warning_rules.warn_about_branches(reader.frontier_tasks.values(), versions)
    result.warnings += warning_rules.warn_about_unread(
        [
            message
            for message in reader.read_unread_messages(since, until)
            if message.sender in result.agents or message.recipient in result.agents
        ]
    )


def _add_inferred_work(reader: RunReader, result: Explanation, versions: list[VersionRow]) -> None:
    since, until, all_parts, groups = parts.collect_scope(reader, versions)
    last_group = max(groups, key=lambda group: group.last_seq, default=None)
    end_seq = last_group.last_seq if last_group else versions[0].seq
    result.parts = all_parts if result.detail else parts.select_visible_parts(all_parts)
    result.parts_left_out = len(all_parts) - len(result.parts)
    parts.add_part_contents(reader, result.parts)
    result.seconds = _compute_seconds(groups[0].first_seq if groups else since, end_seq)
    result.agents = list(dict.fromkeys(group.agent for group in groups))
    result.tool_calls = sum(group.call_count for group in groups if group.is_tool)
    root_part, *subparts = all_parts
    if last_group and len(root_part.agents) > 1 and not any(part.tools for part in subparts):
        # The agents took turns on one task, so the activations are more informative than the parts.
        add_trail(reader, result, last_group.last_call, since, end_seq)

    tasks = {part.task for part in all_parts}
    result.evidence = assess_evidence(reader, versions, tasks, until)
    unread = reader.read_unread_messages(since, end_seq)
    expect_check = len(result.agents) > 1 or any(part.wrote for part in all_parts)
    result.warnings += warning_rules.warn_about_failed_call(reader, groups, until)
    result.warnings += warning_rules.warn_about_parts([p for p in subparts if p.kind != "request"])
    result.warnings += warning_rules.warn_about_unread([m for m in unread if m.task in tasks])
    result.warnings += warning_rules.warn_about_checks(result, expect_check)


def _explain_event(reader: RunReader, result: Explanation, target: ExplanationTarget) -> None:
    call = reader.read_call(target.call) if target.call else None
    result.event = target.event or (call.event if call else None)
    if result.event:
        event = reader.read_events([result.event])[result.event]
        result.state = decode_value(event.payload)
        if event.call is None:
            result.via = f"event {event.id}, which came from outside the run ({event.origin})"
            return
    if call is None:
        return
    result.agent, result.activation, result.call = call.agent, call.activation, call.id
    result.file, result.line, result.op = call.file, call.line, call.tool
    since = add_trail(reader, result, call.id, 0, call.seq)
    result.received, result.continues = result.trail[0].received, result.trail[0].continues
    result.seconds = _compute_seconds(since, call.seq)
    result.evidence = assess_evidence(reader, [], (), call.seq)
    result.warnings += warning_rules.warn_about_unread(reader.read_unread_messages(since, call.seq))
    result.warnings += warning_rules.warn_about_checks(result, expect_check=True)


def _compute_seconds(since: int, until: int) -> float | None:
    if _MIN_TIMESTAMP_SEQ < since <= until < MAX_SEQ:
        return round((until - since) / NANOSECONDS_PER_SECOND, 3)
    return None
