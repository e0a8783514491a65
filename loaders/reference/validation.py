"""Validates that a document's redundant fields agree, and that the ids it references exist."""

from collections.abc import Container, Iterable, Mapping
from itertools import filterfalse
from typing import Any

from dig_tag.loaders.reference.document import (
    DigSection,
    DocumentAction,
    DocumentCall,
    DocumentProducer,
    TagSection,
)


def validate_dig(dig: DigSection) -> None:
    _require_matching_keys({"event": dig.events, "activation": dig.activations})
    producers: dict[str, DocumentProducer] = {}
    for activation in dig.activations.values():
        _require_known_ids(
            activation.inputs, dig.events, f"activation {activation.id} has the input"
        )
        for index, call in enumerate(activation.calls):
            location = f"call {index} of activation {activation.id}"
            if call.index != index:
                raise ValueError(f"{location} has the index {call.index}")
            _require_known_ids(call.returned, dig.events, f"{location} returned")
            producers |= dict.fromkeys(call.returned, DocumentProducer(activation.id, index))
    for event in dig.events.values():
        if event.producer != producers.get(event.id):
            raise ValueError(f"event {event.id}'s producer is not the call that returned it")
    for agent, inbox in dig.inbox.items():
        _require_known_ids(inbox, dig.events, f"the inbox of {agent!r} holds")
    for agent, routed in dig.routed.items():
        _require_known_ids(
            routed, dig.inbox.get(agent, {}), f"{agent!r} was routed the inbox entry"
        )


def validate_tag(tag: TagSection) -> None:
    _require_matching_keys(
        {"version": tag.versions, "action": tag.actions, "evidence": tag.evidence}
    )
    for action in tag.actions.values():
        _require_known_ids(action.outputs, tag.versions, f"action {action.id} has the output")
    _require_known_ids(
        [evidence.target for evidence in tag.evidence.values()],
        tag.versions,
        "evidence is on the version",
    )


def validate_action_outputs(tag: TagSection, action: DocumentAction, call: DocumentCall) -> None:
    """Reject a stored version that differs from the one the rules will derive from `call`."""
    input_version = tag.versions.get(str(call.args.get("task")))
    unchanged_fields = (
        {"spec": input_version.spec, "state": input_version.state} if input_version else {}
    )
    changed_field = {"edit": "spec", "update": "state"}.get(call.tool)
    parts = call.args.get("parts") if call.tool == "split" else [call.args]
    for id, part in zip(action.outputs, parts if isinstance(parts, list) else (), strict=False):
        if not isinstance(part, dict) or (
            changed_field and not (input_version and changed_field in part)
        ):
            return  # The rules report the invalid arguments.
        part = unchanged_fields | {changed_field: part[changed_field]} if changed_field else part
        version, spec = tag.versions[id], part.get("spec")
        stored = _get_compared_fields(version.spec, version.state)
        if isinstance(spec, dict) and stored != _get_compared_fields(spec, part.get("state")):
            raise ValueError(f"version {id} is not what its {call.tool} call would make")


def _get_compared_fields(spec: dict[str, Any], state: Any) -> list[Any]:
    return [spec.get("goal"), spec.get("rule"), state]


def _require_known_ids(ids: Iterable[str], known_ids: Container[str], description: str) -> None:
    for id in filterfalse(known_ids.__contains__, ids):
        raise ValueError(f"{description} {id!r}, which does not exist")


def _require_matching_keys(maps: Mapping[str, Mapping[str, Any]]) -> None:
    for description, items in maps.items():
        for key, item in items.items():
            if key != item.id:
                raise ValueError(f"the {description} under the key {key!r} has the id {item.id!r}")
