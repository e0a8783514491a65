"""A function as a tool for a model: a JSON Schema, validated arguments and a bounded reply."""

import inspect
import json
from collections.abc import Callable
from typing import Any

import msgspec

from dig_tag.errors import BadInput, DigTagError
from dig_tag.model.records import Object
from dig_tag.model.values import escape_surrogates

MAX_REPLY_LENGTH = 12_000


class CallableTool:
    """A tool with a `name`, a `description` and a JSON `schema`.

    Call it with the model's arguments as keywords. It returns JSON text, which is
    `{"error": ...}` if the call failed.
    """

    def __init__(self, function: Callable[..., Any], read_only: bool = False) -> None:
        self.function, self.read_only = function, read_only
        self.name = self.__name__ = function.__name__
        self.description = self.__doc__ = " ".join((function.__doc__ or "").split())
        self.__signature__ = inspect.signature(function).replace(return_annotation=str)
        parameters = self.__signature__.parameters.values()
        self.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": str}
        fields = [
            (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
            for p in parameters
        ]
        self._arguments_type = msgspec.defstruct(self.name, fields, forbid_unknown_fields=True)
        schema = msgspec.json.schema(self._arguments_type)
        self.schema: Object = _inline_references(schema, schema.pop("$defs"))

    def __call__(self, /, **arguments: Any) -> str:
        try:
            return self.call_or_raise(arguments)
        except DigTagError as error:
            return encode_reply({"error": str(error)})

    def call_or_raise(self, arguments: Object) -> str:
        """Return the reply as JSON text. Raises DigTagError if the call fails."""
        try:
            validated = msgspec.convert(arguments, self._arguments_type, strict=False)
        except (msgspec.ValidationError, UnicodeEncodeError) as error:
            parameter_names = ", ".join(self.schema["properties"]) or "no arguments"
            raise BadInput(f"{error}. `{self.name}` takes {parameter_names}") from None
        return encode_reply(self.function(**msgspec.structs.asdict(validated)))


def encode_reply(value: Any) -> str:
    """Encode `value` within MAX_REPLY_LENGTH, truncating strings first and then lists."""
    max_length, max_items = MAX_REPLY_LENGTH, 1000
    while (
        len(text := _encode_json(_truncate_value(value, max_length, max_items))) > MAX_REPLY_LENGTH
    ):
        if max_items <= 1:
            return encode_reply({"cut": text[: MAX_REPLY_LENGTH // 3]})
        if max_length > 200:
            max_length //= 2
        else:
            max_items //= 2
    return text


def _encode_json(value: Any) -> str:
    return escape_surrogates(
        json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    )


def _truncate_value(value: Any, max_length: int, max_items: int) -> Any:
    if isinstance(value, str) and len(value) > max_length:
        return f"{value[:max_length]}… ({len(value) - max_length} more characters)"
    if isinstance(value, list):
        marker = [f"… ({len(value) - max_items} more)"] if len(value) > max_items else []
        return [_truncate_value(item, max_length, max_items) for item in value[:max_items]] + marker
    if isinstance(value, dict):
        return {key: _truncate_value(item, max_length, max_items) for key, item in value.items()}
    return value


def _inline_references(schema: Any, definitions: Object) -> Any:
    """Replace each `$ref` by its definition, since not every model provider resolves them."""
    if isinstance(schema, list):
        return [_inline_references(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        definition = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {key: value for key, value in definition.items() if key != "title"}
    return {key: _inline_references(value, definitions) for key, value in schema.items()}
