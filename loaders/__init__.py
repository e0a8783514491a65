"""Loaders convert sources to records. Packages add theirs as `dig_tag.loaders` entry points."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
lazy from importlib.metadata import entry_points

from dig_tag.errors import BadInput
from dig_tag.loaders.base import Loader, NoRun, Trace
from dig_tag.loaders.source import Source

__all__ = ["Loader", "NoRun", "Source", "Trace", "detect_loader", "get_loader"]

# Each module has a tuple `LOADERS`, and is imported only if no earlier loader matches.
_BUILT_IN_MODULES = (
    "native",
    "reference",
    "claude_code",
    "codex",
    "spans.formats",
    "conversations.adk",
    "conversations.autogen",
    "conversations.chat",
    "conversations.printed",  # Last, because it only reports what to export instead.
)


@cache
def _load_installed_loaders() -> list[Loader]:
    return [entry.load() for entry in entry_points(group="dig_tag.loaders")]


def _iter_loaders() -> Iterator[Loader]:
    yield from _load_installed_loaders()
    for module in _BUILT_IN_MODULES:
        yield from import_module(f"{__name__}.{module}").LOADERS


def list_formats() -> list[str]:
    return [loader.format for loader in _iter_loaders()]


def get_loader(format: str) -> Loader:
    """Return the loader for `format`, ignoring case. Raise `BadInput` if there is none."""
    for loader in _iter_loaders():
        if loader.format == format.lower():
            return loader
    raise BadInput(f"unknown format {format!r}; the formats are {', '.join(list_formats())}")


def detect_loader(source: Source) -> Loader | None:
    """Return the first loader that recognises `source`, or None.

    If none does and a loader could not parse `source`, raise that loader's `BadInput`.
    """
    first_error = None
    for loader in _iter_loaders():
        try:
            if loader.detect(source):
                return loader
        except BadInput as error:
            first_error = first_error or error
    if first_error:
        raise first_error
    return None
