"""Presenting the actions that a model can choose from, as tools or as one JSON schema."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from pydantic import BaseModel
from pydantic_ai import models
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer
from pydantic_ai.tools import ToolDefinition

from dig_tag.evolution.common.validation import JsonObject
from dig_tag.model.values import serialize_json

_TOOLS_INSTRUCTIONS = "Act only by calling your tools."
_JSON_INSTRUCTIONS = (
    'Reply with one JSON object, {"step": {"action": NAME, "arguments": {...}}}. The actions:'
)


@dataclass
class ActionSchema:
    """`parse` validates arguments. The message of its ValueError is sent to the model."""

    name: str
    description: str
    json_schema: JsonObject
    parse: Callable[[JsonObject], Any] = dict

    @classmethod
    def from_class(cls, reply_class: type[BaseModel], **choices: Sequence[str]) -> Self:
        """`choices` maps a field to its allowed values. A field with no choice is omitted."""
        return cls(
            _convert_to_snake_case(reply_class.__name__),
            reply_class.__doc__ or "",
            _restrict_to_choices(_build_json_schema(reply_class), choices),
            reply_class.model_validate,
        )


def build_request_parameters(
    actions: Sequence[ActionSchema], mode: str
) -> tuple[models.ModelRequestParameters, str]:
    """Return the parameters and instructions that offer `actions` in `mode`: `tools` or `json`."""
    if mode == "tools":
        tools = [
            ToolDefinition(
                name=action.name,
                description=action.description,
                parameters_json_schema=action.json_schema,
            )
            for action in actions
        ]
        parameters = models.ModelRequestParameters(function_tools=tools, allow_text_output=False)
        return parameters, _TOOLS_INSTRUCTIONS
    step_schemas = [
        _build_object_schema(
            action={"type": "string", "enum": [action.name]}, arguments=action.json_schema
        )
        for action in actions
    ]
    output = OutputObjectDefinition(_build_object_schema(step={"anyOf": step_schemas}), name="step")
    action_lines = (
        f"- {action.name}: {action.description} "
        f"{serialize_json(action.json_schema.get('properties'))}"
        for action in actions
    )
    parameters = models.ModelRequestParameters(output_mode="native", output_object=output)
    return parameters, "\n".join([_JSON_INSTRUCTIONS, *action_lines])


def inline_definitions(schema: JsonObject) -> JsonObject:
    """Replace each `$ref`, which would not resolve once `schema` is nested in another schema."""
    return InlineDefsJsonSchemaTransformer(schema).walk()


def _build_object_schema(**properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(properties)}


@cache
def _build_json_schema(reply_class: type[BaseModel]) -> JsonObject:
    schema: JsonObject = _remove_titles(inline_definitions(reply_class.model_json_schema()))
    return {key: value for key, value in schema.items() if key != "description"}


def _remove_titles(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _remove_titles(value) for key, value in node.items() if key != "title"}
    return [_remove_titles(entry) for entry in node] if isinstance(node, list) else node


def _convert_to_snake_case(name: str) -> str:
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in name).lstrip("_")


def _restrict_to_choices(
    schema: JsonObject, choices: Mapping[str, Sequence[str]], field: str = ""
) -> JsonObject:
    if "items" in schema:
        return schema | {"items": _restrict_to_choices(schema["items"], choices, field)}
    if "properties" in schema:
        properties = {
            name: _restrict_to_choices(subschema, choices, name)
            for name, subschema in schema["properties"].items()
            if choices.get(name, True)
        }
        return schema | {"properties": properties}
    return schema | {"enum": list(choices[field])} if choices.get(field) else schema
