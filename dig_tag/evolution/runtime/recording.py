"""Opening the recorder of a run, in the store or in a temporary file that is then ingested."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Unpack

from dig_tag.errors import DigTagError
from dig_tag.live import Options, Recorder
from dig_tag.store.database import Database
lazy from dig_tag.ingest import files, reading
lazy from dig_tag.live.file_journal import FileJournal
lazy from dig_tag.store.live import StoredJournal


@asynccontextmanager
async def open_recorder(
    db: Database, run: str, live: bool, **options: Unpack[Options]
) -> AsyncIterator[Recorder]:
    """Unless `live`, the run is stored in one write when the block ends, which is much faster."""
    if live:
        with Recorder(
            lambda header, id: StoredJournal(db, header, id), db.get_redaction_key, run, **options
        ) as recorder:
            yield recorder
        return
    # Ingest redacts the run with the store's redactor. Until then the file can hold secrets, so
    # it is in a directory that only its owner can read.
    options["redact"] = False
    with tempfile.TemporaryDirectory(prefix="dig-tag-") as directory:
        path = Path(directory, f"{run}.jsonl")
        with Recorder(
            lambda header, id: FileJournal(path, header, id), db.get_redaction_key, run, **options
        ) as recorder:
            yield recorder
        await asyncio.to_thread(_ingest_run_file, db, path)


def _ingest_run_file(db: Database, path: Path) -> None:
    results = list(files.ingest_files(db, reading.list_files([path]), format="native", redact=True))
    if errors := [result.error for result in results if result.error]:
        raise DigTagError(errors[0])
