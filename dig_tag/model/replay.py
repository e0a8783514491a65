"""Reconstruction of records from a graph: the inverse of `rules.build`, with explicit ids."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dig_tag.model import ids, nodes, records, tasks
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Link
from dig_tag.model.records import Effect, Made, Object, Output, Record
from dig_tag.model.values import decode_value


def reconstruct_records(graph: Graph) -> list[Record]:
    run, reconstructor = graph.run, _RecordReconstructor(graph)
    # A live run may have grown while it was being read; up to `run.seq` it is complete.
    iter_records = sorted(
        (s for s in reconstructor.iter_records() if s[0] <= run.seq), key=lambda step: step[0]
    )
    annotations = sorted(
        (e for e in graph.list_nodes(nodes.Evidence) if e.annotation), key=lambda e: e.seq
    )
    return [
        _build_header(run),
        *(record for _, record in iter_records),
        *map(_build_annotation, annotations),
    ]


class _RecordReconstructor:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.returned: dict[str, list[nodes.Event]] = defaultdict(list)
        self.actions: dict[str, list[nodes.TaskAction]] = defaultdict(list)
        # By the call and step of a send, or by the seq of an injection or route.
        self.arrivals: dict[object, list[tuple[str, Link]]] = defaultdict(list)
        for event in graph.list_nodes(nodes.Event):
            for link in event.links:
                if link.type == "RETURNED":
                    self.returned[link.id].append(event)
                elif link.type == "DELIVERED_TO" and (how := link.properties):
                    key = (how["call"], how["step"]) if how["how"] == "send" else how.get("seq")
                    self.arrivals[key].append((event.id, link))
        for action in graph.list_nodes(nodes.TaskAction):
            for call in action.get_linked_ids("PERFORMED"):
                self.actions[call].append(action)

    def iter_records(self) -> Iterator[tuple[int, Record]]:
        graph = self.graph
        for agent in graph.list_nodes(nodes.Agent):
            yield agent.seq, records.AddAgent(name=agent.id)
        for event in graph.list_nodes(nodes.Event):
            if event.seq is not None:
                to, arrivals = self._get_recipients(event.seq, event.at)
                inject = records.Inject(
                    event=_build_event(event), to=to, arrivals=arrivals, **_get_source_fields(event)
                )
                yield event.seq, inject
        for seq, [(event_id, link), *_] in list(self.arrivals.items()):
            if isinstance(seq, int) and (how := link.properties) and how["how"] == "route":
                to, at = self._get_recipients(seq, None)[0], how.get("at")
                yield seq, records.Route(event=event_id, to=to, executor=how["executor"], at=at)
        for version in graph.list_nodes(nodes.TaskVersion):
            if not version.get_linked_ids("PRODUCED"):
                part, output = _get_spec_and_state(version), self._build_output(version, None)
                yield version.seq, records.InjectTask(**part, version=output)
        for activation in graph.list_nodes(nodes.Activation):
            yield from _iter_activation_records(activation)
        calls = [call for call in graph.list_nodes(nodes.Call) if call.seq <= graph.run.seq]
        yield from ((call.seq, self._build_call(call)) for call in calls)
        call_seqs = {call.seq for call in calls}
        for evidence in graph.list_nodes(nodes.Evidence):
            if evidence.seq not in call_seqs and not evidence.annotation:
                fields = _get_evidence_fields(evidence) | _get_source_fields(evidence)
                yield evidence.seq, records.AddEvidence(id=evidence.id, at=evidence.at, **fields)
        if graph.run.reported:
            seq, outcome, score, detail, at = json.loads(graph.run.reported)
            yield seq, records.Outcome(outcome=outcome, score=score, detail=detail, at=at)

    def _build_call(self, call: nodes.Call) -> records.Call:
        effects = dict(self._iter_effects(call))
        own_effect = effects.pop(0, None)
        returned = sorted(self.returned.get(call.id, ()), key=lambda event: event.index or 0)
        return records.Call(
            activation=call.get_linked_ids("MADE")[0],
            id=call.id,
            tool=call.tool,
            kind=call.kind,  # type: ignore[arg-type]
            args=decode_value(call.args),
            returned=[_build_event(event) for event in returned] or None,
            made=own_effect.made if own_effect else None,
            effects=[effects[step] for step in sorted(effects)],
            reads=self._get_resource_names(call, "READ"),
            writes=self._get_resource_names(call, "WROTE"),
            task=call.task,
            at=call.at,
            ended_at=call.ended_at,
            metadata=decode_value(call.metadata),
            **_get_usage_and_error(call),
            **_get_source_fields(call),
        )

    def _iter_effects(self, call: nodes.Call) -> Iterator[tuple[int, Effect]]:
        for action in self.actions.get(call.id, ()):
            yield action.step, self._build_action_effect(action, call.at)
        for link in call.links:
            how, made = link.properties or {}, None
            if link.type == "SENT":
                tool, args = "send", {"event": link.id, "to": how["to"], "kind": how["kind"]}
                if arrivals := self._get_recipients((call.id, how["step"]), call.at)[1]:
                    made = Made(arrivals=arrivals)
            elif link.type == "ATTACHED":
                evidence = self.graph.get_node(nodes.Evidence, link.id)
                tool, args = "attach", _get_evidence_fields(evidence)
                made = Made(id=evidence.id, at=_omit_default(evidence.at, call.at))
            else:
                continue
            yield how["step"], Effect(tool=tool, args=args, made=made, inferred=how["inferred"])

    def _build_action_effect(self, action: nodes.TaskAction, at: int | None) -> Effect:
        versions = [self.graph.get_node(nodes.TaskVersion, id) for id in action.outputs]
        parts = [{"identity": version.task} | _get_spec_and_state(version) for version in versions]
        args: Object
        match action.op:
            case "close":
                args = {"identity": action.get_linked_ids("CLOSED")[0]}
            case "split":
                args = {"task": action.inputs[0], "parts": parts}
            case "join":
                args = {"tasks": action.inputs} | parts[0]
            case "edit" | "update":
                changed = "spec" if action.op == "edit" else "state"
                args = {"task": action.inputs[0], changed: parts[0][changed]}
            case _:
                args = parts[0]
        outputs = [self._build_output(version, at) for version in versions]
        made = Made(id=action.id, at=_omit_default(action.at, at), versions=outputs)
        return Effect(tool=action.op, args=args, made=made, inferred=action.inferred)

    def _build_output(self, version: nodes.TaskVersion, at: int | None) -> Output:
        return Output(
            id=version.id,
            identity=version.task,
            kind=None if version.index else self.graph.get_node(nodes.Task, version.task).kind,
            at=_omit_default(version.at, at),
            metadata=decode_value(version.metadata),
        )

    def _get_recipients(self, key: object, at: int | None) -> tuple[list[str], dict[str, int]]:
        """Return the recipients in order, and the arrival times other than `at`."""
        links = [(link.id, link.properties or {}) for _, link in self.arrivals.get(key, ())]
        links.sort(key=lambda link: link[1]["position"])
        times = {agent: how["at"] for agent, how in links if how.get("at") not in (None, at)}
        return [agent for agent, _ in links], times

    def _get_resource_names(self, call: nodes.Call, how: str) -> list[str]:
        return sorted(
            self.graph.get_node(nodes.Resource, id).name for id in call.get_linked_ids(how)
        )


def _build_header(run: nodes.Run) -> records.Header:
    return records.Header(
        schema=records.SCHEMA,
        id=run.id,
        format=run.format,
        title=run.title,
        project=run.project,
        conversation=run.conversation,
        at=run.at,
        tools=run.tools,
        counters=dict(zip(ids.PREFIXES.values(), run.counters, strict=True)),
        flags=run.flags or [],
        metadata=decode_value(run.metadata),
    )


def _iter_activation_records(node: nodes.Activation) -> Iterator[tuple[int, Record]]:
    start = records.Start(
        id=node.id,
        agent=node.agent,
        context=node.context,
        inputs=node.inputs,
        cumulative=node.cumulative and node.inputs is not None,
        task=node.task,
        at=node.at,
        metadata=decode_value(node.metadata),
        **_get_source_fields(node),
    )
    yield node.seq, start
    if node.end_seq is not None:
        yield (
            node.end_seq,
            records.End(activation=node.id, at=node.ended_at, **_get_usage_and_error(node)),
        )


def _build_annotation(node: nodes.Evidence) -> records.Annotation:
    return records.Annotation(
        outcome=node.outcome, score=node.score, at=node.at, **_get_evidence_fields(node)
    )


def _build_event(node: nodes.Event) -> records.Event:
    payload, metadata = decode_value(node.payload), decode_value(node.metadata)
    return records.Event(
        id=node.id, payload=payload, origin=node.origin, at=node.at, metadata=metadata
    )


def _get_spec_and_state(version: nodes.TaskVersion) -> Object:
    description = tasks.describe_version(version)
    return {"spec": description["spec"], "state": description["state"]}


def _get_evidence_fields(node: nodes.Evidence) -> Object:
    payload = decode_value(node.payload)
    return {
        "source": node.source,
        "payload": payload,
        "target": node.target,
        "verdict": node.verdict,
    }


def _get_source_fields(node: nodes.SourcedNode | nodes.Event) -> Object:
    """Return the fields that locate `node` in its source."""
    location = {"source_id": node.source_id, "file": node.file, "line": node.line}
    return location | {"inferred": bool(node.inferred), "flags": node.flags or []}


def _get_usage_and_error(work: nodes.WorkNode) -> Object:
    usage = records.Usage(
        tokens_in=work.tokens_in,
        tokens_out=work.tokens_out,
        tokens_cached=work.tokens_cached,
        cost=work.cost,
    )
    error = None
    if work.error_type is not None:
        error = records.Failure(type=work.error_type, message=work.error or "")
    return {"usage": _omit_default(usage, records.Usage()), "error": error}


def _omit_default(value: Any, default: Any) -> Any:
    return None if value == default else value
