"""A run's outline, indexed for traversal. Texts are read on demand through `reader`."""

from collections import defaultdict
from typing import Any

from msgspec import field
from msgspec.structs import astuple

from dig_tag.store.readers.rows import ActivationSummary, CallRow, SendRow, VersionSummary
from dig_tag.store.readers.run import RunReader
from dig_tag.store.readers.whole_runs import RunOutline


class LinkedCall(CallRow, kw_only=True):
    """A call with references to its activation and its effects."""

    parent: ActivationSummary
    sends: list[SendRow] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    versions: list[VersionSummary] = field(default_factory=list)
    read_sources: list[tuple[str, LinkedCall]] = field(default_factory=list)

    def is_request_statement(self) -> bool:
        """In a chat that no user opens, the first message states the task."""
        return (
            self.kind == "model"
            and self.parent.unprompted
            and any(version.op == "open" and version.inferred for version in self.versions)
        )

    def describe_location(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "activation": self.activation,
            "call": self.id,
            "tool": self.tool,
            "source_id": self.source_id or self.parent.source_id,
            "file": self.file,
            "line": self.line,
        }


class RunHistory:
    """`calls`, `versions` and `evidence` are in the order of the run."""

    def __init__(self, reader: RunReader) -> None:
        outline = reader.read_outline()
        self.reader, self.run = reader, reader.run
        self.activations = {activation.id: activation for activation in outline.activations}
        self.calls = {
            row.id: LinkedCall(*astuple(row), parent=self.activations[row.activation])
            for row in outline.calls
        }
        self.versions = {version.id: version for version in outline.versions}
        self.evidence = outline.evidence
        self.first_senders: dict[tuple[str, str], str] = {}  # Call id by event and recipient.
        self.calls_by_activation: dict[str, list[LinkedCall]] = defaultdict(list)
        self._link_calls(outline)

    def _link_calls(self, outline: RunOutline) -> None:
        # A row may refer to a call that was recorded after `outline.calls` was read.
        for send in outline.sends:
            if call := self.calls.get(send.call):
                call.sends.append(send)
                if send.is_first:
                    self.first_senders[send.event, send.recipient] = send.call
        for access in outline.accesses:
            if call := self.calls.get(access.call):
                (call.writes if access.is_write else call.reads).append(access.resource)
        for version in self.versions.values():
            if call := self.find_call(version.call):
                call.versions.append(version)
        last_writers: dict[str, LinkedCall] = {}
        for call in self.calls.values():
            self.calls_by_activation[call.activation].append(call)
            if call.reads:
                call.read_sources = [(r, last_writers[r]) for r in call.reads if r in last_writers]
            for resource in call.writes:
                last_writers[resource] = call

    def find_call(self, id: str | None) -> LinkedCall | None:
        return self.calls.get(id or "")

    def list_input_producers(self, activation: str) -> list[LinkedCall]:
        """Return the calls that returned the new inputs of `activation`."""
        inputs = self.activations[activation].inputs
        return [call for row in inputs if (call := self.find_call(row.call))]

    def list_answers(self) -> list[VersionSummary]:
        """Return the answers to requests or, if there are none, the last declared revision."""
        produced = [version for version in self.versions.values() if version.call]
        answers = [v for v in produced if v.status == "answered" and v.op != "split"]
        declared = [v for v in produced if not v.inferred and v.op in ("update", "edit", "join")]
        return answers or declared[-1:]

    def find_final_call(self) -> LinkedCall | None:
        """Return the call that represents the result of a run without answers."""
        calls = self.calls.values()
        return next((c for c in reversed(calls) if c.kind != "send"), next(iter(calls), None))
