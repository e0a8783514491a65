"""A file or standard input, as bytes, text and JSON values."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple

from dig_tag.errors import BadInput
from dig_tag.model.values import MAX_DEPTH

MAX_SOURCE_BYTES = 2**30
_WHITESPACE = re.compile(r"[\s\ufeff]*")  # Concatenated files contain byte order marks.


class SourceValue(NamedTuple):
    line: int
    data: Any


class Source:
    """The content of a file or stream, decompressed if it is gzip.

    Args:
        name: The name to use in error messages.
        stream: The binary stream to read.
        path: The file's path, or None for standard input.

    Raises:
        BadInput: The content exceeds 1 GiB, or is corrupt gzip data. `text` also raises it for
            an invalid encoding, and the JSON properties for invalid JSON.
    """

    def __init__(self, name: str, stream: IO[bytes], path: Path | None = None) -> None:
        self.name, self.path = name, path
        self.warnings: list[str] = []
        self._parsed_values: list[SourceValue | BadInput] = []
        self.data = self._read_stream(stream)
        if self.data.startswith(b"\x1f\x8b"):
            self.data = self._read_stream(gzip.GzipFile(fileobj=io.BytesIO(self.data)))

    @classmethod
    def from_path(cls, path: Path) -> Source:
        try:
            with path.open("rb") as stream:
                return cls(str(path), stream, path)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None

    @property
    def stem(self) -> str:
        return Path(self.path.name.removesuffix(".gz")).stem if self.path else "stdin"

    def is_blank(self) -> bool:
        return not self.data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")  # Includes BOM bytes.

    def error(self, line: int, cause: object) -> BadInput:
        """Return the exception to raise for a malformed source, naming `line` and `cause`."""
        return _create_line_error(self.name, line, cause)

    @cached_property
    def text(self) -> str:
        # An incremental decoder omits a truncated last character instead of raising an error.
        decoder = codecs.getincrementaldecoder(json.detect_encoding(self.data))()
        try:
            return decoder.decode(self.data)
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error(line, f"not valid {error.encoding}; save the file as UTF-8") from None

    @property
    def values(self) -> list[SourceValue]:
        """The `(line, data)` of each value in a JSON document, JSON Lines or concatenated JSON."""
        return list(self._iter_values())

    @property
    def items(self) -> Iterator[SourceValue]:
        """The `values`, with each top-level array replaced by its items."""
        for line, data in self._iter_values():
            yield from (
                SourceValue(line, item) for item in (data if isinstance(data, list) else [data])
            )

    @property
    def first(self) -> Any:
        """The first JSON value, or None. The rest of the source is not parsed."""
        return next((value.data for value in self._iter_values()), None)

    @property
    def first_item(self) -> Any:
        return next((item.data for item in self.items), None)

    @cached_property
    def _parser(self) -> Iterator[SourceValue]:
        return _parse_values(self.name, self.text, self.warnings)

    def _iter_values(self) -> Iterator[SourceValue]:
        """Parse on demand and cache the values, so that detection reads only the first ones."""
        for index in count():
            if index == len(self._parsed_values):
                try:
                    self._parsed_values.append(next(self._parser))
                except StopIteration:
                    return
                except BadInput as error:
                    self._parsed_values.append(error)
            if isinstance(value := self._parsed_values[index], BadInput):
                raise value
            yield value

    def _read_stream(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        data = io.BytesIO()
        try:
            # Seeking detects an oversized stream without buffering it.
            is_too_large = stream.seekable() and _exceeds_size_limit(stream)
            while not is_too_large and (chunk := stream.read(2**22)):
                data.write(chunk)
                is_too_large = data.tell() > MAX_SOURCE_BYTES
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadInput(f"{self.name}: corrupt gzip data ({error})") from None
        if is_too_large:
            raise BadInput(f"{self.name}: larger than the limit of 1 GiB uncompressed; split it")
        return data.getvalue()


def _parse_values(name: str, text: str, warnings: list[str]) -> Iterator[SourceValue]:
    decode = json.JSONDecoder().raw_decode
    line, start, end = 1, 0, 0
    while (whitespace := _WHITESPACE.match(text, end)) and whitespace.end() < len(text):
        line += text.count("\n", start, whitespace.end())
        start = whitespace.end()
        try:
            data, end = decode(text, start)
        except json.JSONDecodeError as error:
            if end and text[start] == "{" and text.find("\n", start) < 0:
                warnings.append(f"{name}, line {line}: cut off, so left out")
                return
            raise _create_syntax_error(name, line, error) from None
        except RecursionError:
            raise _create_line_error(
                name, line, f"nested more than {MAX_DEPTH} levels deep"
            ) from None
        except ValueError as error:  # An integer exceeds Python's limit on digits.
            raise _create_line_error(name, line, error) from None
        yield SourceValue(line, data)


def _create_syntax_error(name: str, line: int, error: json.JSONDecodeError) -> BadInput:
    # The decoder reports a truncated line of JSON Lines at the start of the next line.
    if error.lineno == line + 1 and error.colno == 1:
        return _create_line_error(name, line, "invalid JSON (the line ends too early)")
    return _create_line_error(
        name, error.lineno, f"invalid JSON at column {error.colno} ({error.msg})"
    )


def _create_line_error(name: str, line: int, cause: object) -> BadInput:
    return BadInput(f"{name}, line {line}: {cause}")


def _exceeds_size_limit(stream: IO[bytes] | gzip.GzipFile) -> bool:
    start = stream.tell()
    stream.seek(start + MAX_SOURCE_BYTES)
    excess_byte = stream.read(1)
    stream.seek(start)
    return bool(excess_byte)
