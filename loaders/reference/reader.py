"""Converts a document, which holds a run's final state, to the records that produce it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

from dig_tag.loaders.base import Trace
from dig_tag.loaders.reference.document import (
    DefaultInputs,
    DigSection,
    DocumentActivation,
    DocumentCall,
    DocumentEvent,
    DocumentEvidence,
    DocumentVersion,
    ReferenceDocument,
    TagSection,
    parse_id_number,
)
from dig_tag.loaders.reference.schedule import ScheduledRecord, sort_by_dependencies
from dig_tag.loaders.reference.validation import validate_action_outputs, validate_dig, validate_tag
from dig_tag.model import records, times
from dig_tag.model.records import Made, Object, Output, Record

_ACTION_TOOLS = records.TASK_TOOLS - {"attach", "observe"}


class ReferenceDocumentReader:
    def __init__(self, document: ReferenceDocument) -> None:
        schema = self.schema = document.schema
        for section, schema_without_section in (("dig", "tag.v2"), ("tag", "dig.v2")):
            if (getattr(document, section) is None) != (schema == schema_without_section):
                problem = "has no" if schema == schema_without_section else "needs a"
                raise ValueError(f"a {schema} record {problem} `{section}`")
        self.document, self.dig = document, document.dig or DigSection()
        self.tag = document.tag or TagSection()
        validate_dig(self.dig)
        validate_tag(self.tag)
        actions = sorted(self.tag.actions.values(), key=lambda action: parse_id_number(action.id))
        self.actions = {(a.issuer, a.call_index): (rank, a) for rank, a in enumerate(actions)}
        self.evidence: dict[tuple[str, str], list[DocumentEvidence]] = defaultdict(list)
        for evidence in self.tag.evidence.values():
            self.evidence[evidence.source, evidence.target].append(evidence)
        self.attached_evidence_ids: set[str] = set()
        self.first_send_times: dict[tuple[str, str], float] = {}
        self.exact_seconds: dict[str, float] = {}  # Sub-nanosecond times, kept for export.

    def build_trace(self) -> Trace:
        steps = list(
            self._read_standalone_actions() if self.schema == "tag.v2" else self._read_activations()
        )
        if self.actions:
            orphan_action = next(iter(self.actions.values()))[1]
            raise ValueError(f"action {orphan_action.id} belongs to no task call")
        steps += self._read_routes_and_injections()
        steps += self._read_injected_versions(steps)
        steps += self._read_unattached_evidence()
        self._order_sends_after_routes(steps)
        ordered = list(sort_by_dependencies(steps))
        self._resolve_arrivals_and_inputs([step.record for step in ordered])
        issuers = (action.issuer for action in self.tag.actions.values())
        names = dict.fromkeys(issuers) if self.schema == "tag.v2" else self.document.agents
        leading_records: list[Record] = [
            self._build_header(),
            *(records.AddAgent(name=name) for name in names),
        ]
        locations = ["the record"] * len(leading_records) + [step.location for step in ordered]
        first = next(iter(self.dig.events.values() or self.tag.versions.values()), None)
        seed = [self.dig.created_at] if self.dig.created_at else first
        return Trace(
            leading_records + [step.record for step in ordered], locations.__getitem__, seed=seed
        )

    def _build_header(self) -> records.Header:
        at = self._convert_time(self.dig.created_at)
        export_hints = {
            "seconds": self.exact_seconds,
            "inbox": list(self.dig.inbox),  # Preserves key order and empty entries.
            "routed": list(self.dig.routed),
        }
        return records.Header(
            schema=records.SCHEMA,
            format=self.schema,
            at=at,
            tools=self.document.environment_tools if self.schema == "dig-tag.v3" else None,
            counters=self.dig.counters | self.tag.counters,
            metadata={key: value for key, value in export_hints.items() if value},
        )

    def _convert_time(self, seconds: float | None) -> int | None:
        if seconds is None:
            return None
        time = times.from_seconds(seconds)
        if time / times.NANOSECONDS_PER_SECOND != seconds:
            self.exact_seconds[str(time)] = seconds
        return time

    def _read_activations(self) -> Iterator[ScheduledRecord]:
        last: dict[str, DocumentActivation] = {}
        for activation in sorted(
            self.dig.activations.values(), key=lambda a: parse_id_number(a.id)
        ):
            id, agent = activation.id, activation.agent_id
            previous, last[agent] = last.get(agent), activation
            new_inputs = set(activation.inputs).difference(previous.inputs if previous else ())
            requires = [self._get_input_requirement(agent, event) for event in new_inputs]
            if previous:
                requires.append(
                    ("after", previous.id, len(previous.calls) + (previous.ended_at is not None))
                )
            error, metadata = _split_error(activation)
            at = self._convert_time(activation.started_at)
            start = records.Start(
                id=id, agent=agent, inputs=activation.inputs, at=at, metadata=metadata or None
            )
            yield ScheduledRecord(at or 0, start, f"activation {id}", requires, [("after", id, 0)])
            yield from (self._read_call(activation, call) for call in activation.calls)
            if (at := self._convert_time(activation.ended_at)) is not None:
                count, end = len(activation.calls), records.End(activation=id, at=at, error=error)
                after = [("after", id, count)], [("after", id, count + 1)]
                yield ScheduledRecord(at, end, f"the end of activation {id}", *after)

    def _get_input_requirement(self, agent: str, event: str) -> Hashable:
        producer = self.dig.events[event].producer
        if producer and self.dig.activations[producer.activation_id].agent_id == agent:
            return ("event", event)
        if event not in self.dig.inbox.get(agent, ()):
            raise ValueError(f"{agent!r} has the input {event!r}, which never reached it")
        return ("arrived", agent, event)

    def _read_call(self, activation: DocumentActivation, call: DocumentCall) -> ScheduledRecord:
        location = f"call {call.index} of activation {activation.id}"
        record = records.Call(
            activation=activation.id,
            tool=call.tool,
            args=call.args,
            returned=[self._convert_event(self.dig.events[id]) for id in call.returned],
            at=self._convert_time(call.at),
        )
        requires: list[Hashable] = [("after", activation.id, call.index)]
        provides: list[Hashable] = [("after", activation.id, call.index + 1)]
        provides += [("event", id) for id in call.returned]
        if call.tool == "send":
            for pair in _get_sent_pairs(record):
                provides.append(("arrived", *pair))
                at = call.at or 0
                self.first_send_times[pair] = min(self.first_send_times.get(pair, at), at)
        elif self.schema == "dig.v2":
            record.kind = "environment"
        elif call.tool in _ACTION_TOOLS:
            record.made = self._read_action(activation.id, call, location, requires, provides)
        elif call.tool == "attach":
            record.made = self._read_attachment(activation.id, call, location)
            requires += self._get_version_requirements([call.args.get("target")])
        return ScheduledRecord(record.at or 0, record, location, requires, provides)

    def _read_standalone_actions(self) -> Iterator[ScheduledRecord]:
        """`tag.v2` has no activations, so each issuer gets one to hold its actions."""
        issuers = dict.fromkeys(issuer for issuer, _ in self.actions)
        calls = []
        for _, action in list(self.actions.values()):
            if (call := self.tag.calls.get(action.id)) is None:
                raise ValueError(f"action {action.id} has no entry in `calls`")
            requires: list[Hashable] = []
            provides: list[Hashable] = []
            location, at = f"action {action.id}", self._convert_time(call.at)
            made = self._read_action(action.issuer, call, location, requires, provides)
            record = records.Call(
                activation=action.issuer,
                tool=call.tool,
                kind="task",
                args=call.args,
                effects=[records.Effect(tool=call.tool, args=call.args, made=made)],
                inferred=True,
                source_id=str(call.index),
                at=at,
            )
            calls.append(ScheduledRecord(at or 0, record, location, requires, provides))
        for issuer in issuers:
            yield ScheduledRecord(
                -(2**63), records.Start(id=issuer, agent=issuer, inferred=True), issuer
            )
        yield from calls
        for issuer in issuers:
            yield ScheduledRecord(
                2**63, records.End(activation=issuer), issuer, [("action", len(calls) - 1)]
            )

    def _read_action(
        self,
        issuer: str,
        call: DocumentCall,
        location: str,
        requires: list[Hashable],
        provides: list[Hashable],
    ) -> Made:
        if (issuer, call.index) not in self.actions:
            raise ValueError(f"{location} is a {call.tool} with no action")
        rank, action = self.actions.pop((issuer, call.index))
        validate_action_outputs(self.tag, action, call)
        version_ids = call.args.get("tasks")
        requires += self._get_version_requirements(
            version_ids if isinstance(version_ids, list) else [call.args.get("task")]
        )
        requires += [("action", rank - 1)] if rank else []
        provides += [("action", rank), *(("version", id) for id in action.outputs)]
        versions = [self._convert_version(self.tag.versions[id]) for id in action.outputs]
        if not versions and call.tool != "close":
            raise ValueError(f"action {action.id} has no outputs")
        return Made(id=action.id, versions=versions)

    def _read_attachment(self, issuer: str, call: DocumentCall, location: str) -> Made | None:
        source = issuer if call.args.get("source") is None else call.args["source"]
        target, payload = call.args.get("target"), call.args.get("payload")
        if not isinstance(source, str) or not self._get_version_requirements([target]):
            return None  # The rules report the invalid arguments.
        candidates = [
            evidence
            for evidence in self.evidence[source, str(target)]
            if evidence.payload == payload
        ]
        if not candidates:
            raise ValueError(f"{location} attached evidence that the record does not hold")
        # Prefer an identical payload, because `1 == True` in Python.
        evidence = max(candidates, key=lambda evidence: repr(evidence.payload) == repr(payload))
        self.attached_evidence_ids.add(evidence.id)
        return Made(id=evidence.id, at=self._convert_time(evidence.created_at))

    def _get_version_requirements(self, version_ids: list[Any]) -> list[Hashable]:
        return [
            ("version", id) for id in version_ids if isinstance(id, str) and id in self.tag.versions
        ]

    def _read_routes_and_injections(self) -> Iterator[ScheduledRecord]:
        """Yield a route or an injection for each inbox entry that no send delivered."""
        injected: dict[str, dict[str, int]] = defaultdict(dict)
        recipients: dict[str, list[str]] = defaultdict(list)
        for agent, inbox in self.dig.inbox.items():
            for id, seconds in inbox.items():
                event, at = self.dig.events[id], self._convert_time(seconds)
                sent = self.first_send_times.get((agent, id))
                if (executor := self.dig.routed.get(agent, {}).get(id)) is not None:
                    route = records.Route(event=id, to=[agent], executor=executor, at=at)
                    provides = [("arrived", agent, id), ("routed", agent, id)]
                    yield ScheduledRecord(
                        at or 0, route, f"the route of {id}", [("event", id)], provides
                    )
                elif event.producer is None and not _arrived_by_send(event, seconds, sent):
                    recipients[id].append(agent)
                    injected[id] |= {} if at is None else {agent: at}
                elif sent is None:
                    raise ValueError(f"{id} is in the inbox of {agent!r}, but was never delivered")
        for id, event in self.dig.events.items():
            if event.producer is None:
                to = sorted(recipients[id])
                inject = records.Inject(
                    event=self._convert_event(event), to=to, arrivals=injected[id]
                )
                provided = [("event", id), *(("arrived", agent, id) for agent in to)]
                yield ScheduledRecord(inject.event.at or 0, inject, f"event {id}", (), provided)

    def _order_sends_after_routes(self, steps: list[ScheduledRecord]) -> None:
        """A route is stored only if it delivered first, so any send of that event was later."""
        for step in steps:
            if isinstance(step.requires, list) and (pairs := _get_sent_pairs(step.record)):
                routed = [pair for pair in pairs if pair[1] in self.dig.routed.get(pair[0], ())]
                step.requires.extend(("routed", *pair) for pair in routed)

    def _read_injected_versions(self, steps: list[ScheduledRecord]) -> list[ScheduledRecord]:
        creation_times = {provided: step.time for step in steps for provided in step.provides}
        injected, time = [], -(2**63)
        for id, version in self.tag.versions.items():
            if ("version", id) in creation_times:
                time = creation_times["version", id]
                continue
            output = self._convert_version(version)
            # A version without a time is ordered after the previous one.
            time = time if output.at is None else output.at
            record = records.InjectTask(spec=version.spec, state=version.state, version=output)
            provides = [("version", id), ("task", version.identity)]
            injected.append(ScheduledRecord(time, record, f"version {id}", (), provides))
        tasks = {step.provides[1] for step in injected}
        for step in steps:  # A close references a task identity, not a version.
            if isinstance(call := step.record, records.Call) and call.tool == "close":
                requirement = ("task", str(call.args.get("identity")))
                if requirement in tasks and isinstance(step.requires, list):
                    step.requires.append(requirement)
        return injected

    def _read_unattached_evidence(self) -> Iterator[ScheduledRecord]:
        for id, evidence in self.tag.evidence.items():
            if id not in self.attached_evidence_ids:
                at = self._convert_time(evidence.created_at)
                record = records.AddEvidence(
                    id=id,
                    source=evidence.source,
                    payload=evidence.payload,
                    target=evidence.target,
                    at=at,
                )
                yield ScheduledRecord(
                    at or 0, record, f"evidence {id}", [("version", evidence.target)]
                )

    def _resolve_arrivals_and_inputs(self, ordered: list[Record]) -> None:
        """Set the arrival times of sends, and omit input lists that equal the default."""
        available_events: dict[str, DefaultInputs] = defaultdict(DefaultInputs)
        arrived: set[tuple[str, str]] = set()
        for record in ordered:
            pairs = _get_sent_pairs(record)
            if isinstance(record, records.Start) and self.schema != "tag.v2":
                if record.inputs == available_events[record.agent].get_sorted_events():
                    record.inputs = None
            elif isinstance(record, records.Inject):
                pairs = [(agent, record.event.id or "") for agent in record.to]
            elif isinstance(record, records.Route):
                pairs = [(record.to[0], record.event)]
            elif isinstance(record, records.Call):
                for event in record.returned or ():
                    available_events[self.dig.activations[record.activation].agent_id].add_event(
                        event.id or "", event.at
                    )
            for agent, id in pairs:
                if (agent, id) not in arrived:
                    arrived.add((agent, id))
                    at = self._convert_time(self.dig.inbox.get(agent, {}).get(id))
                    available_events[agent].add_event(id, at)
                    if isinstance(record, records.Call) and at is not None:
                        record.made = record.made or Made()
                        record.made.arrivals[agent] = at

    def _convert_event(self, event: DocumentEvent) -> records.Event:
        return records.Event(
            id=event.id,
            payload=event.payload,
            origin=event.origin,
            at=self._convert_time(event.created_at),
            metadata=event.metadata or None,
        )

    def _convert_version(self, version: DocumentVersion) -> Output:
        at, metadata = self._convert_time(version.created_at), version.metadata or None
        return Output(id=version.id, identity=version.identity, at=at, metadata=metadata)


def _get_sent_pairs(record: Record) -> list[tuple[str, str]]:
    """Return the (recipient, event id) pairs of `record` if it is a send."""
    if not isinstance(record, records.Call) or record.tool != "send":
        return []
    to = record.args.get("to")
    return [(str(a), str(record.args.get("event"))) for a in to] if isinstance(to, list) else []


def _arrived_by_send(
    root: DocumentEvent, arrived: float | None, first_send_time: float | None
) -> bool:
    if arrived is None or first_send_time is None:
        return False
    return arrived >= first_send_time and arrived > (root.created_at or 0)


def _split_error(activation: DocumentActivation) -> tuple[records.Failure | None, Object]:
    """Return the failure stored in the metadata of `activation`, and the remaining metadata."""
    match activation.metadata:
        case {
            "dig": {"error": {"type": str(type), "message": str(message), **other_fields}, **dig},
            **rest,
        }:
            if not other_fields and activation.ended_at is not None:
                return records.Failure(type=type, message=message), rest | (
                    {"dig": dig} if dig else {}
                )
    return None, activation.metadata
