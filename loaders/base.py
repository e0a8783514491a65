"""The loader interface. A loader recognises a source and converts it to records, with no store."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dig_tag.errors import BadInput
from dig_tag.loaders.source import Source
from dig_tag.model.records import Record
lazy from dig_tag.loaders.spans.span import SpanSet

type LoadedRun = Trace | SpanSet


class NoRun(BadInput):
    """The source is readable but contains no run of its own, so it is skipped.

    Args:
        message: The reason, starting with the source's name.
        part_of: The file whose run includes this source, if there is one.
    """

    def __init__(self, message: str, part_of: Path | None = None) -> None:
        super().__init__(message)
        self.part_of = part_of


class NotATrace(NoRun):
    """The source has no supported format. It fails if named, and is skipped in a directory."""


@dataclass
class Trace:
    """The records of one run.

    Attributes:
        records: The records in causal order, starting with the `Header`.
        locate_record: Maps an index of `records` to a location for errors, such as `line 12`.
        marks: Fingerprints of the source's units, such as lines. A longer copy has all the marks
            of a shorter one. The default, fingerprints of `records`, suffices only if appending
            to the source leaves the earlier records unchanged.
        companions: The other files that were read as part of this run.
        seed: The value whose hash is part of the run id, if the header has no `id`.
    """

    records: list[Record]
    locate_record: Callable[[int], str] | None = None
    marks: set[int] | None = None
    companions: list[str] = field(default_factory=list)
    seed: Any = None


@dataclass(frozen=True)
class Loader:
    """A source format.

    Attributes:
        format: The lower-case name that `--format` takes.
        detect: Returns whether a source has this format. It may raise `BadInput`, as
            `source.values` does for invalid JSON.
        load: Returns a `Trace` for each run in a source, or a `SpanSet` for the built-in span
            formats. It raises `BadInput` for a malformed source, and `NoRun` for an empty one.
    """

    format: str
    detect: Callable[[Source], bool]
    load: Callable[[Source], Iterable[LoadedRun]]
