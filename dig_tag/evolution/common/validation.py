"""Validating JSON data against pydantic models."""

from typing import Any

from pydantic import BaseModel, ValidationError

from dig_tag.errors import BadInput

type JsonObject = dict[str, Any]


def format_validation_error(error: ValidationError) -> str:
    first_error = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, first_error["loc"])), first_error["msg"])))


def validate_input[M: BaseModel](model_class: type[M], data: Any, location: str) -> M:
    """Raise BadInput, with `location` as the message's prefix, if `data` is invalid."""
    try:
        return model_class.model_validate(data)
    except ValidationError as error:
        raise BadInput(f"{location}: {format_validation_error(error)}") from None
