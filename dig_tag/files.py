"""Atomic file writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from dig_tag.errors import DigTagError


@contextmanager
def open_atomic(path: Path) -> Iterator[IO[bytes]]:
    """Yield an owner-only temporary file, which replaces `path` if the block succeeds."""
    descriptor, temporary_path = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(temporary_path).replace(path)
    finally:
        Path(temporary_path).unlink(missing_ok=True)


def write_text_atomically(path: Path, text: str) -> None:
    with open_atomic(path) as file:
        file.write(text.encode())


@contextmanager
def open_output_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a user-supplied `path` for an atomic write. A device is written directly."""
    try:
        is_device = path.exists() and not path.is_file()
        with path.open("wb") if is_device else open_atomic(path.resolve()) as file:
            yield file
    except OSError as error:
        raise DigTagError(f"cannot write {path}: {error.strerror}") from None
