"""Reads the lines of a transcript and of its companion files."""

import re
from functools import lru_cache
from os.path import relpath
from pathlib import Path
from typing import Any

from msgspec import Struct

from dig_tag.loaders.sessions.json_values import try_parse_json
from dig_tag.loaders.source import Source
from dig_tag.model import times
from dig_tag.model.records import Object
from dig_tag.model.values import fingerprint

_UTC_MILLISECONDS = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d):([0-5]\d)\.(\d{3})Z", re.ASCII)


class TranscriptLine(Struct):
    data: Object
    number: int
    source: Source
    file: str | None

    def parse_timestamp(self) -> int | None:
        timestamp = self.data.get("timestamp")
        try:
            return None if timestamp in (None, "") else _parse_time(timestamp)
        except ValueError, OverflowError, TypeError:
            raise self.source.error(
                self.number, f"{timestamp!r:.60} is not an ISO 8601 time"
            ) from None

    def get_step_fields(self, id: str) -> dict[str, Any]:
        """Return the constructor arguments that all step types share."""
        return {"id": id, "at": self.parse_timestamp(), "file": self.file, "line": self.number}


class TranscriptFiles:
    """A session file, with the paths and line fingerprints of all files read for its run."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.fingerprints: set[int] = set()
        self.companions: list[str] = []

    def read_lines(
        self, companion: Path | None = None, record_fingerprints: bool = True
    ) -> list[TranscriptLine]:
        """Return the lines of `companion`, or of the session file if it is None.

        `record_fingerprints` must be False for a file that is rewritten instead of appended to.
        """
        source, file = self.source, None
        if companion and self.source.path:
            source = Source.from_path(companion)
            file = Path(relpath(companion, self.source.path.parent)).as_posix().removesuffix(".gz")
            self.companions.append(str(companion))
            if _is_first_line_truncated(source):
                self.source.warnings.append(f"{source.name}, line 1: cut off, so left out")
                return []
        lines = []
        for number, data in source.items:
            if not isinstance(data, dict):
                raise source.error(number, "each line of a transcript must be a JSON object")
            lines.append(TranscriptLine(data, number, source, file))
            if isinstance(line_type := data.get("type"), str):
                data["type"] = line_type.strip().lower()
            if record_fingerprints:
                self.fingerprints.add(fingerprint(data))
        if companion:
            self.source.warnings += source.warnings
        return lines


@lru_cache(maxsize=1)  # A line's timestamp is read several times.
def _parse_time(timestamp: object) -> int:
    """Equivalent to `times.parse`, but faster for the format that the coding agents write."""
    if isinstance(timestamp, str) and (match := _UTC_MILLISECONDS.fullmatch(timestamp)):
        return _parse_minute(match[1]) + int(match[2] + match[3]) * (
            times.NANOSECONDS_PER_SECOND // 1000
        )
    return times.parse_time(timestamp)


@lru_cache(maxsize=16)
def _parse_minute(text: str) -> int:
    return times.parse_time(text)


def _is_first_line_truncated(source: Source) -> bool:
    start = source.text.lstrip()
    return start.startswith("{") and "\n" not in start and try_parse_json(start) is None
