"""The schema of a `dig-tag.v3` document. Times are seconds since the epoch."""

import re
from typing import Any

from msgspec import Struct

from dig_tag.model.records import Count, Id, Object


class DocumentProducer(Struct):
    activation_id: str
    call_index: int


class DocumentEvent(Struct):
    id: Id
    payload: Object
    origin: str
    producer: DocumentProducer | None = None
    created_at: float | None = None
    metadata: Object = {}


class DocumentCall(Struct):
    tool: str
    args: Object
    index: int
    returned: list[str] = []
    at: float | None = None


class DocumentActivation(Struct):
    id: Id
    agent_id: Id
    inputs: list[str]
    calls: list[DocumentCall]
    started_at: float | None = None
    ended_at: float | None = None
    metadata: Object = {}


class DigSection(Struct):
    created_at: float | None = None
    events: dict[str, DocumentEvent] = {}
    activations: dict[str, DocumentActivation] = {}
    inbox: dict[str, dict[str, float | None]] = {}
    routed: dict[str, dict[str, str]] = {}
    counters: dict[str, Count] = {}


class DocumentVersion(Struct):
    id: Id
    identity: Id
    spec: Object
    state: Any = None
    created_at: float | None = None
    metadata: Object = {}


class DocumentAction(Struct):
    id: Id
    issuer: Id
    call_index: int
    outputs: list[str]


class DocumentEvidence(Struct):
    id: Id
    source: str
    payload: Any
    target: str
    created_at: float | None = None


class TagSection(Struct):
    versions: dict[str, DocumentVersion] = {}
    actions: dict[str, DocumentAction] = {}
    evidence: dict[str, DocumentEvidence] = {}
    counters: dict[str, Count] = {}
    calls: dict[str, DocumentCall] = {}  # By action id. Only in `tag.v2`.


class ReferenceDocument(Struct):
    schema: str
    agents: list[Id] = []
    environment_tools: list[str] = []
    dig: DigSection | None = None
    tag: TagSection | None = None


def parse_id_number(id: str) -> int:
    """Return the numeric suffix of a generated `id`, which gives its creation order."""
    digits = re.search(r"\d{1,18}$", id)
    return int(digits[0]) if digits else 0


class DefaultInputs:
    """The events available to a context, sorted by arrival time and then by id number."""

    def __init__(self) -> None:
        self._sort_keys: dict[str, tuple[int, int]] = {}
        self._events: list[str] = []
        self._is_sorted = True

    def add_event(self, event: str, time: int | None) -> None:
        if event not in self._sort_keys:
            key = self._sort_keys[event] = (time or 0, parse_id_number(event))
            self._is_sorted &= not self._events or self._sort_keys[self._events[-1]] <= key
            self._events.append(event)

    def get_sorted_events(self) -> list[str]:
        if not self._is_sorted:
            self._events.sort(key=self._sort_keys.__getitem__)
            self._is_sorted = True
        return self._events
