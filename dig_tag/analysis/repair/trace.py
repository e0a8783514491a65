"""Where a value first entered a run, and how it reached the result."""

from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from dig_tag.analysis.repair.history import LinkedCall, RunHistory
from dig_tag.analysis.repair.values import build_pattern, extract_excerpt
from dig_tag.errors import BadInput, NotFound
from dig_tag.store.database import Database
from dig_tag.store.readers.rows import MentionRow
from dig_tag.store.readers.run import RunReader, TextPattern

_MAX_VALUE_LENGTH = 2000
_MAX_EXCERPTS_PER_END = 50  # Of the hops at each end of a chain.
_SUPPLIER_BY_ORIGIN = {"external": "user", "tag": "user", "system": "prompt"}
_BY_SEQ = attrgetter("seq")


@dataclass(eq=False)
class ValueHop:
    """A call or an injected event that contains the value. It got the value from `source`."""

    seq: int
    how: str
    call: LinkedCall | None = None
    event: str | None = None  # Set for an injected event.
    source: ValueHop | None = None
    resource: str | None = None
    supplier: str | None = None  # Set if the value came from outside: user, tool, prompt, ...


def trace_value(db: Database, run: str, text: str) -> dict[str, Any]:
    if not 0 < (length := len(text.strip())) <= _MAX_VALUE_LENGTH:
        raise BadInput(f"`text` must have 1 to {_MAX_VALUE_LENGTH:,} characters, not {length:,}")
    return db.execute_read(
        lambda tx: _build_report(RunHistory(RunReader(tx, run)), build_pattern(text))
    )


def _build_report(history: RunHistory, pattern: TextPattern) -> dict[str, Any]:
    flow = _ValueFlow(history, history.reader.find_mentions([pattern], exhaustive=True))
    if not flow.hops:
        raise NotFound(
            f"{pattern.text!r} does not occur in run {history.run!r}; only whole words and "
            "numbers match, so try fewer or different words"
        )
    result, hops = flow.find_result_hop(), sorted(flow.hops, key=_BY_SEQ)
    chain = [result or hops[-1]]
    while chain[-1].source:
        chain.append(chain[-1].source)
    chain.reverse()
    origin, supplied = hops[0], next((hop for hop in hops if hop.supplier), None)
    chain_ends = [*chain[:_MAX_EXCERPTS_PER_END], *chain[-_MAX_EXCERPTS_PER_END:]]
    excerpts = _read_excerpts(history.reader, [origin, supplied or origin, *chain_ends], pattern)

    def describe_hop(hop: ValueHop) -> dict[str, Any]:
        if hop.call:
            location = hop.call.describe_location()
        else:
            event = flow.injected_events[hop.event or ""]
            location = dict.fromkeys(("agent", "activation", "call", "tool"))
            location |= {"source_id": event.source_id, "file": event.file, "line": event.line}
        return location | {
            "event": hop.event,
            "how": hop.how,
            "resource": hop.resource,
            "excerpt": excerpts.get(hop),
        }

    return {
        "run": history.run,
        "text": pattern.text,
        "summary": _summarize_flow(origin, supplied, chain[-1], result is not None),
        "origin": describe_hop(origin),
        "supplied": origin is supplied,
        "supplied_by": origin.supplier,
        "confirmed": describe_hop(supplied) if supplied and supplied is not origin else None,
        "reached_result": result is not None,
        "chain": [describe_hop(hop) for hop in chain],
        "last": describe_hop(chain[-1]),
        "mentions": len(hops),
    }


class _ValueFlow:
    """One pass over the calls, recording the hop that gave each context and resource the value."""

    def __init__(self, history: RunHistory, mentions: list[MentionRow]) -> None:
        self._history = history
        self._versions = {m.owner for m in mentions if m.field == "version"}
        self._fields_by_call: dict[str, set[str]] = defaultdict(set)
        for mention in mentions:
            if mention.field in ("args", "result"):
                self._fields_by_call[mention.owner].add(mention.field)
        injected_ids = [m.owner for m in mentions if m.field == "injected"]
        self.injected_events = history.reader.read_events(injected_ids, max_length=0)
        self._events = {*self.injected_events, *(m.node for m in mentions if m.field == "result")}
        self._hop_by_injected_event = {
            id: ValueHop(
                event.seq,
                "supplied",
                event=id,
                supplier=_SUPPLIER_BY_ORIGIN.get(event.origin, event.origin),
            )
            for id, event in self.injected_events.items()
        }
        self.hops = list(self._hop_by_injected_event.values())
        # The two earliest hops without a source suffice to tell one source from several.
        self._roots = sorted(self.hops, key=_BY_SEQ)[:2]
        self._hop_by_call: dict[str | None, ValueHop] = {}
        self._hop_by_activation: dict[str, ValueHop | None] = {}
        self._hop_by_resource: dict[str, ValueHop] = {}
        self._first_task_hop: ValueHop | None = None
        for call in history.calls.values():
            self._visit_call(call)

    def find_result_hop(self) -> ValueHop | None:
        answers = self._history.list_answers()
        calls = [answer.call for answer in answers if answer.id in self._versions]
        if not answers and (final_call := self._history.find_final_call()):
            calls = [final_call.id]
        return next(filter(None, map(self._hop_by_call.get, reversed(calls))), None)

    def _visit_call(self, call: LinkedCall) -> None:
        fields = self._fields_by_call.get(call.id, set())
        context_hop = self._resolve_context_hop(call.activation)
        versions = [version for version in call.versions if version.id in self._versions]
        hop = ValueHop(call.seq, "", call, source=context_hop)
        if call.kind == "model":
            if "args" in fields and not context_hop:
                self._add_prompt_hop(call)
            if "result" not in fields and not versions:
                return
            hop.source = self._hop_by_activation[call.activation]
            self._add_hop(hop, "said")
        elif "args" in fields or (versions and not fields):
            hop.resource = next(iter(call.writes or call.reads), None)
            self._add_hop(hop, "wrote" if call.writes else "recorded" if versions else "used")
        elif any(send.event in self._events for send in call.sends) and (
            not fields or call.kind == "send"
        ):
            self._add_hop(hop, "sent")
        elif fields:
            self._add_tool_result_hop(hop, call)
        else:
            return
        if versions:
            inputs = (self._history.versions[id] for version in versions for id in version.inputs)
            input_hops = (self._hop_by_call.get(v.call) for v in inputs if v.id in self._versions)
            hop.source = next(filter(None, input_hops), None) or hop.source
            self._first_task_hop = self._first_task_hop or hop
        for resource in call.writes:
            self._hop_by_resource[resource] = hop

    def _add_prompt_hop(self, call: LinkedCall) -> None:
        """The prompt of `call` contains the value, although no delivery explains it."""
        if not (roots := [hop for hop in self._roots if hop.seq < call.seq]):
            self._add_hop(ValueHop(call.seq, "", call), "was prompted with", supplier="prompt")
        elif len(roots) == 1:
            self._hop_by_activation[call.activation] = roots[0]

    def _add_tool_result_hop(self, hop: ValueHop, call: LinkedCall) -> None:
        """A tool supplies the value, unless an agent had put it in a file or a task."""
        if resource := next((name for name in call.reads if name in self._hop_by_resource), None):
            hop.source, hop.resource = self._hop_by_resource[resource], resource
            self._add_hop(hop, "read")
        elif call.kind != "environment":
            hop.source = hop.source or self._first_task_hop
            self._add_hop(hop, "saw")
        else:
            hop.resource = next(iter(call.reads), None)
            is_echo = bool(self._hop_by_resource or call.sends) and bool(self.hops)
            hop.source = hop.source if is_echo else None
            self._add_hop(hop, "got", supplier=None if is_echo else "tool")

    def _add_hop(self, hop: ValueHop, how: str, supplier: str | None = None) -> None:
        assert hop.call
        hop.how, hop.supplier = how, supplier
        self.hops.append(hop)
        if hop.source is None:
            self._roots = sorted([*self._roots, hop], key=_BY_SEQ)[:2]
        self._hop_by_call[hop.call.id] = hop
        activation = hop.call.activation
        self._hop_by_activation[activation] = self._hop_by_activation[activation] or hop

    def _resolve_context_hop(self, activation_id: str) -> ValueHop | None:
        """Return the earliest hop that put the value in the activation's context."""
        resolved, stack = self._hop_by_activation, [activation_id]
        while activation_id not in resolved:
            activation = self._history.activations[stack[-1]]
            if unresolved := [id for id in activation.continues if id not in resolved]:
                stack += unresolved
                continue
            sources = [resolved[id] for id in activation.continues]
            for row in activation.inputs:
                if row.event in self._events:
                    sender = self._history.first_senders.get((row.event, activation.agent))
                    sources.append(
                        self._hop_by_call.get(sender)
                        or self._hop_by_call.get(row.call)
                        or self._hop_by_injected_event.get(row.event)
                    )
            resolved[stack.pop()] = min(filter(None, sources), key=_BY_SEQ, default=None)
        return resolved[activation_id]


def _read_excerpts(
    reader: RunReader, hops: list[ValueHop], pattern: TextPattern
) -> dict[ValueHop, str | None]:
    texts = reader.read_call_texts({hop.call.id for hop in hops if hop.call})
    events = reader.read_events({hop.event for hop in hops if hop.event})
    excerpts = {}
    for hop in hops:
        if hop.call:
            text = texts[hop.call.id]
            content = f"{text.args}\n{text.error}\n{text.result}"
        else:
            content = events[hop.event or ""].payload
        excerpts[hop] = extract_excerpt(content, pattern.regex)
    return excerpts


def _summarize_flow(
    origin: ValueHop, supplied: ValueHop | None, last: ValueHop, reached_result: bool
) -> str:
    if origin is not supplied:
        start = f"No tool or user supplied it: it first appears in {_name_hop(origin)}."
        start += f" Later it came from {_name_hop(supplied)}." if supplied else ""
    elif origin.supplier == "prompt" and origin.call:
        start = f"It first appears in the prompt of {_name_hop(origin)}."
    else:
        start = f"It came from {_name_hop(origin)}."
    if reached_result:
        return f"{start} It reached the result."
    return f"{start} It never reached the result; it was last carried by {_name_hop(last)}."


def _name_hop(hop: ValueHop) -> str:
    if hop.call is None:
        return f"the {hop.supplier}" if hop.supplier in ("user", "prompt") else f"{hop.supplier}"
    tool = "model" if hop.call.kind == "model" else hop.call.tool
    return f"{hop.call.agent}'s {tool} call"
