"""Reading and writing small text, YAML and JSON files."""

from pathlib import Path
from typing import Any

import yaml

from dig_tag.errors import BadInput
from dig_tag.loaders.source import Source

MAX_YAML_VALUES = 100_000  # YAML aliases can expand a small file exponentially.


def read_text(path: Path) -> str:
    return Source.from_path(path).text.replace("\r\n", "\n").strip()


def read_json(path: Path) -> Any:
    return Source.from_path(path).first


def read_yaml(path: Path) -> Any:
    return parse_yaml(Source.from_path(path).text, str(path))


def parse_yaml(text: str, location: str) -> Any:
    """Parse `text` into JSON types. Other values, such as dates, become strings."""
    value_counter = iter(range(MAX_YAML_VALUES))

    def convert_value(value: Any) -> Any:
        if next(value_counter, None) is None:
            raise BadInput(f"{location}: more than {MAX_YAML_VALUES:,} values")
        if isinstance(value, dict):
            return {str(key): convert_value(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [convert_value(entry) for entry in value]
        return value if isinstance(value, str | int | float | None) else str(value)

    try:
        return convert_value(yaml.safe_load(text))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise BadInput(f"{location}: invalid YAML ({' '.join(str(error).split())})") from None


def format_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10**6)
