"""The digest that reflectors read: a bounded, truncated sample of a run's graph."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dig_tag.evolution.common.text import make_slug, make_unique_name
from dig_tag.evolution.common.validation import JsonObject
from dig_tag.evolution.library.items import LibraryState
from dig_tag.model import nodes
from dig_tag.model.graph import Graph
from dig_tag.model.values import decode_value, format_caption, serialize_json
from dig_tag.store import consistency, graphs
from dig_tag.store.database import Database
lazy from dig_tag.analysis import diagnosis

FIELD_CHARACTERS = 240  # For each text field of an entry, when a list is full.
MAX_FIELD_CHARACTERS = 6 * FIELD_CHARACTERS
MAX_ENTRIES = 30
MAX_CHECKS = 10
MAX_FINDINGS = 10
MAX_AGENTS = 6  # The number of agents that get a reflector.
_ERROR_WEIGHT = 10
_SELECTION_AGENTS = ("selector", "composer")
_TEXT_FIELDS = ("text", "fields", "arguments", "result", "error", "said")
_COORDINATION_TOOLS = ("message", "hand_off", "assign", "review")


@dataclass
class RunDigest:
    """Agents have their library names. Any entry with an `id` can be cited."""

    run: str
    task: str
    answer: str | None
    outcome: JsonObject
    findings: list[JsonObject]
    turns: list[JsonObject]
    handoffs: list[JsonObject]
    calls_by_agent: dict[str, list[JsonObject]]
    runtime_metadata: JsonObject  # Empty unless the evolution runtime recorded the run.
    texts: list[str]  # The task and every payload in the digest, which an edit must not copy.

    @property
    def failed(self) -> bool:
        return self.outcome.get("outcome") not in (None, "success", "answered")

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(turn["agent"] for turn in self.turns))

    @property
    def overview(self) -> JsonObject:
        return {"task": _truncate_text(self.task), "findings": self.findings} | self.outcome


def build_digest(db: Database, run: str, state: LibraryState) -> RunDigest:
    graph = graphs.read_consistent_graph(db, run)
    metadata = (decode_value(graph.run.metadata) or {}).get("evolution")
    metadata = metadata if isinstance(metadata, dict) else {}
    activations = [
        activation
        for activation in _sort_nodes(graph, nodes.Activation)
        if not (metadata and activation.agent in _SELECTION_AGENTS)
    ]
    library_names = {
        agent: agent if metadata else _map_agent_name(agent, state)
        for agent in {activation.agent for activation in activations}
    }
    turns = [
        _omit_empty(id=a.id, agent=library_names[a.agent], error=_truncate_text(a.error))
        for a in activations
    ]
    handoffs = _sample_entries(_collect_handoffs(graph, library_names))
    calls_by_agent = _collect_tool_calls(graph, turns)
    # Each agent's first turn is kept, so that the digest names every participant.
    first_turns = list({turn["agent"]: turn for turn in reversed(turns)}.values())[-MAX_ENTRIES:]
    kept_turn_ids = {turn["id"] for turn in (*first_turns, *_sample_entries(turns))}
    task, answer = _extract_task_and_answer(graph)
    entries = [*handoffs, *(call for calls in calls_by_agent.values() for call in calls)]
    entry_texts = [text for entry in entries for text in entry.values()]
    return RunDigest(
        run,
        task,
        answer,
        _summarize_outcome(graph, answer),
        # Diagnosis costs more than storing a run, so it is skipped for the runtime's clean runs.
        [] if metadata and _succeeded_without_errors(graph) else _read_findings(db, run),
        [turn for turn in turns if turn["id"] in kept_turn_ids],
        handoffs,
        calls_by_agent,
        metadata,
        [_truncate_text(task), _truncate_text(answer), *entry_texts],
    )


def _map_agent_name(agent: str, state: LibraryState) -> str:
    """Map another framework's agent to the pool agent of that name, or else to an unused name."""
    candidates = state.get_candidates()
    name = agent if agent in candidates else make_slug(agent, "agent")
    return name if name in candidates else make_unique_name(name, state.versions)


def _collect_handoffs(graph: Graph, library_names: dict[str, str]) -> list[JsonObject]:
    handoffs = []
    for event in graph.list_nodes(nodes.Event):
        for link in event.links:
            delivery = link.properties or {}
            if link.type != "DELIVERED_TO" or not delivery.get("call"):
                continue
            sender = library_names.get(delivery.get("sender", ""))
            recipient = library_names.get(link.id)
            if sender and recipient and sender != recipient:
                call = graph.get_node(nodes.Call, delivery["call"])
                route = {"sender": sender, "recipient": recipient, "kind": delivery.get("kind")}
                handoffs.append((call.seq, _describe_handoff(call, event, route)))
    return [handoff for _, handoff in sorted(handoffs, key=lambda entry: entry[0])]


def _describe_handoff(call: nodes.Call, event: nodes.Event, route: JsonObject) -> JsonObject:
    payload, metadata = decode_value(event.payload) or {}, decode_value(call.metadata)
    text = payload.get("text")
    used_version = metadata.get("uses") if isinstance(metadata, dict) else None
    return _omit_empty(
        id=call.id,
        **route,
        rule=str(used_version or "").rpartition("@")[0],
        text=_truncate_text(text if isinstance(text, str) else event.payload),
        fields=_truncate_text(payload.get("fields") and serialize_json(payload["fields"])),
    )


def _collect_tool_calls(graph: Graph, turns: list[JsonObject]) -> dict[str, list[JsonObject]]:
    """Sample the calls of the MAX_AGENTS agents with the most calls, errors weighing more."""
    agents_by_turn = {turn["id"]: turn["agent"] for turn in turns}
    calls_by_agent: dict[str, list[JsonObject]] = {agent: [] for agent in agents_by_turn.values()}
    results_by_call = _index_result_events(graph)
    for call in _sort_nodes(graph, nodes.Call):
        turn_id = next((link.id for link in call.links if link.type == "MADE"), "")
        agent = agents_by_turn.get(turn_id)
        if agent and call.kind == "environment" and call.tool not in _COORDINATION_TOOLS:
            result = " ".join(event.payload or "" for event in results_by_call[call.id])
            entry = _omit_empty(
                id=call.id,
                tool=call.tool,
                arguments=_truncate_text(call.args),
                error=_truncate_text(call.error),
                result=_truncate_text(result),
            )
            calls_by_agent[agent].append(entry)
    weights = Counter(
        {
            agent: sum(_ERROR_WEIGHT if "error" in call else 1 for call in calls)
            for agent, calls in calls_by_agent.items()
        }
    )
    busiest_agents = (agent for agent, _ in weights.most_common(MAX_AGENTS))
    return {agent: _sample_entries(calls_by_agent[agent]) for agent in busiest_agents}


def _index_result_events(graph: Graph) -> dict[str, list[nodes.Event]]:
    events_by_call = defaultdict(list)
    for event in graph.list_nodes(nodes.Event):
        for link in event.links:
            if link.type == "RETURNED":
                events_by_call[link.id].append(event)
    return events_by_call


def _read_findings(db: Database, run: str) -> list[JsonObject]:
    table = consistency.read_run_consistently(
        db, run, lambda run_id: diagnosis.diagnose_run(db, run_id)
    )
    return [
        {"kind": row["kind"], "message": format_caption(row["message"], FIELD_CHARACTERS)}
        for row in table.to_dicts()[:MAX_FINDINGS]
    ]


def _succeeded_without_errors(graph: Graph) -> bool:
    return (
        graph.run.outcome == "success"
        and not any(evidence.verdict == "fail" for evidence in graph.list_nodes(nodes.Evidence))
        and not any(
            node.error
            for node in (*graph.list_nodes(nodes.Call), *graph.list_nodes(nodes.Activation))
        )
    )


def _summarize_outcome(graph: Graph, answer: str | None) -> JsonObject:
    checks = [
        _omit_empty(
            by=evidence.source,
            verdict=evidence.verdict,
            said=_truncate_text(evidence.payload),
            failed=evidence.verdict == "fail",
        )
        for evidence in _sort_nodes(graph, nodes.Evidence)
    ]
    outcome = _omit_empty(
        outcome=graph.run.outcome,
        answer=_truncate_text(answer),
        checks=_sample_entries(checks, MAX_CHECKS),
    )
    return outcome | ({} if graph.run.score is None else {"score": graph.run.score})


def _extract_task_and_answer(graph: Graph) -> tuple[str, str | None]:
    versions = _sort_nodes(graph, nodes.TaskVersion)
    request_ids = {task.id for task in graph.list_nodes(nodes.Task) if task.kind == "request"}
    goals = [v.goal for v in versions if v.task in request_ids and v.index == 0]
    goals = goals or [version.goal for version in versions[:1]]
    task = "\n".join(str(decode_value(goal)) for goal in goals if goal) or graph.run.title or ""
    states = (decode_value(version.state) for version in reversed(versions))
    answers = (s["answer"] for s in states if isinstance(s, dict) and s.get("answer") is not None)
    return task, next(map(str, answers), None)


def _sort_nodes(graph: Graph, node_class: type[Any]) -> list[Any]:
    return sorted(graph.list_nodes(node_class), key=lambda node: node.seq)


def _sample_entries(entries: Sequence[JsonObject], limit: int = MAX_ENTRIES) -> list[JsonObject]:
    """Keep `limit` entries in order: failures and their successors, then those nearest either end.

    The entries share one character budget, so fewer entries are truncated less.
    """
    count = len(entries)
    failures = [i for i, entry in enumerate(entries) if entry.get("error") or entry.get("failed")]
    prioritized = {index + offset for index in failures[-limit // 3 :] for offset in (0, 1)}
    ranked = sorted(range(count), key=lambda i: (i not in prioritized, min(i, count - i)))
    max_length = FIELD_CHARACTERS * limit // max(1, min(limit, count))
    return [
        {
            key: format_caption(value, max_length) if key in _TEXT_FIELDS else value
            for key, value in entries[index].items()
        }
        for index in sorted(ranked[:limit])
    ]


def _truncate_text(text: str | None) -> str:
    return format_caption(text or "", MAX_FIELD_CHARACTERS)


def _omit_empty(**fields: Any) -> JsonObject:
    return {name: value for name, value in fields.items() if value}
