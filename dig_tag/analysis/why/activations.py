"""The inputs of activations, and the trail of activations that precede a call."""

from collections import Counter
from collections.abc import Sequence

from dig_tag.analysis.printing import truncate_text
from dig_tag.analysis.why.model import Attribution, ExplanationData, ReceivedEvent, TrailEntry
from dig_tag.model.values import decode_value
from dig_tag.store.readers.rows import ActivationProgress
from dig_tag.store.readers.run import RunReader

_MAX_TRAIL_LENGTH = 12  # Without `detail`.


def add_inputs(reader: RunReader, attributions: Sequence[Attribution]) -> None:
    """Set `received` and `continues` of each attribution from its activation."""
    ids = {item.activation for item in attributions if item.activation}
    inputs: dict[str | None, tuple[list[ReceivedEvent], list[str]]] = {}
    for context in reader.read_activation_contexts(ids):
        received = [
            ReceivedEvent(
                event=row.event, sender=row.agent or row.origin, origin=row.origin, text=row.caption
            )
            for row in sorted(context.inputs, key=lambda row: (row.seq, row.event))
        ]
        inputs[context.id] = received, sorted(context.continues)
    for item in attributions:
        item.received, item.continues = inputs.get(item.activation, ([], []))


def add_trail(reader: RunReader, result: ExplanationData, call: str, since: int, until: int) -> int:
    """Set `result.trail` to the activations behind `call`, and return the earliest one's `seq`."""
    ancestors = reader.read_ancestor_activations(call)
    # One earlier activation is kept, because the one that opened the task began before `since`.
    ancestors = ancestors[: sum(activation.seq >= since for activation in ancestors) + 1]
    shown = list(ancestors)
    if not result.detail and len(shown) > _MAX_TRAIL_LENGTH:
        del shown[_MAX_TRAIL_LENGTH - 1 : -1]
    progress = reader.read_activation_progress((activation.id for activation in shown), until)
    entries = {row.id: _build_trail_entry(row.agent, progress[row.id]) for row in shown}
    for write in reader.writes:
        if write.activation in entries and write.seq <= until:
            entries[write.activation].wrote.append(write.resource)
    result.trail = list(entries.values())
    add_inputs(reader, result.trail)
    result.trail_left_out = len(ancestors) - len(shown)
    result.agents = result.agents or list(dict.fromkeys(row.agent for row in reversed(ancestors)))
    return ancestors[-1].seq


def _build_trail_entry(agent: str, progress: ActivationProgress) -> TrailEntry:
    calls, failures = Counter[str](), Counter[str]()
    for row in progress.tool_counts:
        calls[row.tool] += row.call_count
        failures[row.tool] += row.call_count if row.failed else 0
    payload = decode_value(progress.last_payload)
    return TrailEntry(
        agent=agent,
        activation=progress.id,
        file=progress.file,
        line=progress.line,
        error=progress.error,
        said=truncate_text(payload.get("text") or payload, 300) if payload else None,
        tools=dict(calls),
        failed=dict(+failures),
    )
