"""Reading the runs in files, directories and standard input."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dig_tag import loaders
from dig_tag.errors import DigTagError
from dig_tag.loaders.base import Loader, NoRun, NotATrace, Trace
from dig_tag.loaders.source import Source
from dig_tag.model.records import Header
from dig_tag.model.secrets import hash_without_secrets
from dig_tag.model.values import MAX_DEPTH, compute_short_hash, escape_surrogates
lazy from dig_tag.loaders.spans.span import SpanSet

STDIN_PATH = "-"
OUT_OF_MEMORY_MESSAGE = "too large for this machine's free memory; split it"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass
class IngestResult:
    """The outcome of ingesting one run, or a file that contains none."""

    run: str | None
    source: str
    format: str | None = None
    status: Literal["added", "updated", "unchanged", "skipped", "failed"] = "failed"
    error: str | None = None
    redacted: int = 0
    warnings: list[str] = field(default_factory=list)
    # The file that includes this skipped one.
    part_of: str | None = field(default=None, repr=False)
    # Schema 1 derived ids from unredacted text. This is that id, if it differs from `run`.
    unredacted_id: str | None = field(default=None, repr=False)


type LoadedRun = tuple[IngestResult, Trace | SpanSet | None]


def list_files(paths: Iterable[str | Path]) -> Iterator[tuple[str, bool]]:
    """Yield each file's path, and whether it is in `paths` itself rather than in a directory."""
    for argument in map(str, paths):
        path = Path(argument).expanduser()
        if argument == STDIN_PATH or not path.is_dir():
            yield (argument if argument == STDIN_PATH else str(path)), True
            continue
        walk_errors: list[OSError] = []
        for directory, subdirectories, names in os.walk(path, onerror=walk_errors.append):
            subdirectories[:] = sorted(name for name in subdirectories if name != ".git")
            entries = (Path(directory, name) for name in sorted(names))
            yield from ((str(file), False) for file in entries if file.is_file())
        yield from ((error.filename, True) for error in walk_errors)


def read_file(path: str, is_explicit: bool, loader: Loader | None) -> list[LoadedRun]:
    """Return the runs in the file at `path`, or a single failure if any part is invalid."""
    result, source = IngestResult(None, escape_surrogates(path)), None
    try:
        source = (
            Source("stdin", sys.stdin.buffer)
            if path == STDIN_PATH
            else Source.from_path(Path(path))
        )
        if source.is_blank():
            raise NoRun(f"{source.name}: empty")
        loader = _select_loader(source, loader, is_explicit)
        result.format = loader.format
        traces = list(loader.load(source))
        if not traces:
            raise NoRun(f"{source.name}: holds no run")
    except NoRun as reason:
        result.status = "failed" if is_explicit and isinstance(reason, NotATrace) else "skipped"
        result.error, result.part_of = str(reason), str(reason.part_of) if reason.part_of else None
    except DigTagError as error:
        is_failure = is_explicit or result.format is not None or _looks_like_json(path, source)
        result.status = "failed" if is_failure else "skipped"
        result.error = str(error) if is_failure else f"{path}: not a trace"
    except RecursionError:
        result.error = f"{path}: nested more than {MAX_DEPTH} levels deep"
    except MemoryError:
        result.error = f"{path}: {OUT_OF_MEMORY_MESSAGE}"
    except Exception as error:  # A bug in a loader must not stop the other files.
        result.error = f"{path}: the {result.format or 'format'} loader failed on it ({error!r})"
    else:
        loaded_runs = [(_identify_run(result, source, trace), trace) for trace in traces]
        loaded_runs[0][0].warnings = source.warnings
        return list(loaded_runs)
    return [(result, None)]


def _select_loader(source: Source, requested: Loader | None, is_explicit: bool) -> Loader:
    if requested and (is_explicit or requested.detect(source)):
        return requested
    if not requested and (detected := loaders.detect_loader(source)):
        return detected
    formats = requested.format if requested else ", ".join(loaders.list_formats())
    advice = f" in a format that dig-tag reads ({formats})" if is_explicit or requested else ""
    raise NotATrace(f"{source.name}: not a trace{advice}")


def _looks_like_json(path: str, source: Source | None) -> bool:
    has_json_suffix = path.lower().removesuffix(".gz").endswith(_JSON_SUFFIXES)
    return has_json_suffix or (source is not None and source.data.startswith(b'{"'))


def _identify_run(
    file_result: IngestResult, source: Source, trace: Trace | SpanSet
) -> IngestResult:
    result = IngestResult(None, file_result.source, file_result.format)
    if not isinstance(trace, Trace):
        result.run = trace.trace_id
    elif isinstance(first := trace.records[0], Header) and first.id:
        result.run = first.id
    else:
        stem, seed = escape_surrogates(source.stem), first if trace.seed is None else trace.seed
        result.run = f"{stem}-{hash_without_secrets(seed)}"
        if (unredacted_id := f"{stem}-{compute_short_hash(seed)}") != result.run:
            result.unredacted_id = unredacted_id
    return result
