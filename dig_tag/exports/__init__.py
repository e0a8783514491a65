"""Export a stored run to another format. Each format has its own module."""

import gzip
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from dig_tag.concurrency import disable_gc
from dig_tag.errors import BadInput, DigTagError
from dig_tag.files import open_output_file
from dig_tag.store import graphs, runs
from dig_tag.store.database import Database
from dig_tag.terminal import escape_control_characters
lazy from dig_tag.exports.graphml import write_graphml
lazy from dig_tag.exports.native import write_native
lazy from dig_tag.exports.reference import write_reference_document
lazy from dig_tag.exports.tables import TABLE_NAMES, build_table, write_csv, write_parquet
lazy from dig_tag.exports.w3c_prov import write_prov_json
lazy from dig_tag.model.graph import Graph

DOCUMENT_FORMATS = ("native", "dig-tag.v3", "prov", "graphml")
TABLE_FORMATS = ("parquet", "csv")


@disable_gc()
def export_run(db: Database, run_id: str, path: str | Path, format: str, table: str | None) -> None:
    format = format.lower()
    if format in TABLE_FORMATS:
        _export_tables(graphs.read_consistent_graph(db, run_id), path, format, table)
    elif format not in DOCUMENT_FORMATS:
        supported = ", ".join([*DOCUMENT_FORMATS, *TABLE_FORMATS])
        raise BadInput(f"unknown format {format!r}; the formats are {supported}")
    elif table is not None:
        raise BadInput(f"table {table!r} requires the format parquet or csv, not {format}")
    else:
        with open_output(path) as file:
            _write_document(db, run_id, format, file)


def _write_document(db: Database, run_id: str, format: str, file: IO[bytes]) -> None:
    graph = graphs.read_consistent_graph(db, run_id)
    match format:
        case "native":
            run_properties = db.execute_read(lambda tx: runs.read_run_properties(tx, run_id))
            write_native(graph, run_properties.get("tags", []), file)
        case "dig-tag.v3":
            write_reference_document(graph, file)
        case "prov":
            write_prov_json(graph, file)
        case "graphml":
            write_graphml(graph, file)


def _export_tables(graph: Graph, path: str | Path, format: str, table: str | None) -> None:
    """Write one table if `path` is a file, or one file per table if it is a directory."""
    is_directory = str(path).endswith(("/", os.sep)) or Path(path).is_dir()
    if is_directory:
        names = [table] if table else TABLE_NAMES
        paths = {name: Path(path, f"{name}.{format}") for name in names}
    else:
        paths = {table or "calls": Path(path)}
    tables = {file_path: build_table(graph, name.lower()) for name, file_path in paths.items()}
    if is_directory:
        try:
            Path(path).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise DigTagError(f"cannot create the directory {path}: {error.strerror}") from None
    write_table = write_csv if format == "csv" else write_parquet
    with ExitStack() as stack:  # No file is replaced until all of them are written.
        for file_path, content in tables.items():
            write_table(content, stack.enter_context(open_output(file_path)))


@contextmanager
def open_output(path: str | Path) -> Iterator[IO[bytes]]:
    """Open standard output for `-`, or else an atomic owner-only file, gzipped if named `*.gz`."""
    if str(path) == "-" and sys.stdout.isatty():
        yield (buffer := io.BytesIO())
        text = buffer.getvalue().decode(errors="backslashreplace").replace("\r\n", "\n")
        sys.stdout.write(escape_control_characters(text))
        return
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    with open_output_file(Path(path)) as file:
        if str(path).endswith(".gz"):
            with gzip.GzipFile("", "wb", fileobj=file) as gzip_file:
                yield cast(IO[bytes], gzip_file)
        else:
            yield file
