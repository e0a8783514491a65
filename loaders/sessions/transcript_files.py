"""Finds transcripts in a directory by a key in their first lines, such as the session id."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from dig_tag.loaders.sessions.json_values import as_object, try_parse_json
from dig_tag.model.records import Object

TRANSCRIPT_SUFFIXES = (".jsonl", ".jsonl.gz")
_HEADER_LINE_COUNT = 50

type KeyReader = Callable[[Path], str]


def filter_transcripts(paths: Iterable[Path]) -> list[Path]:
    """Return the transcripts in `paths`, sorted. An uncompressed file replaces its gzip copy."""
    paths_by_name: dict[str, Path] = {}
    for path in sorted(paths):
        if path.name.endswith(TRANSCRIPT_SUFFIXES) and path.is_file():
            paths_by_name.setdefault(str(path).removesuffix(".gz"), path)
    return list(paths_by_name.values())


def get_transcript_stem(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".jsonl")


def is_safe_file_name(name: str) -> bool:
    """Whether `name`, an id read from a transcript, can be used in a path."""
    return (
        0 < len(name) < 200
        and name.isascii()
        and all(character.isalnum() or character in "-_" for character in name)
    )


def read_first_lines(path: Path) -> Iterator[Object]:
    """Yield the first JSON objects in `path`. Errors are reported when that file is loaded."""
    opener = gzip.open if path.suffix == ".gz" else open
    with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as stream:
        for line in islice(stream, _HEADER_LINE_COUNT):
            if data := as_object(try_parse_json(line)):
                yield data


def find_transcripts_by_key(
    directory: Path, pattern: str, read_key: KeyReader, value: str
) -> list[Path]:
    """Return the transcripts that match `pattern` and for which `read_key` returns `value`."""
    index = _get_directory_index(
        directory.absolute(), pattern, read_key, directory.stat().st_mtime_ns
    )
    for path in index.pop("", []):  # Files without a key may have grown since the last call.
        index.setdefault(read_key(path), []).append(path)
    return [directory / path.name for path in index.get(value, ()) if value]


@lru_cache(maxsize=16)  # Otherwise each session in a directory would open all the others.
def _get_directory_index(
    directory: Path, pattern: str, read_key: KeyReader, modified_ns: int
) -> dict[str, list[Path]]:
    return {"": filter_transcripts(directory.glob(pattern))}
