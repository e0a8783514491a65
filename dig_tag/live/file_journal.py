"""The journal that keeps a run in memory and appends each record to a native file."""

import io
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import replace

from dig_tag.errors import BadInput, Conflict, DigTagError, Rejected
from dig_tag.loaders import native
from dig_tag.loaders.source import Source
from dig_tag.model import nodes, records, rules
from dig_tag.model.calls import ReturnPolicy, build_produced_payload
from dig_tag.model.graph import Graph
from dig_tag.model.values import decode_value


class FileJournal:
    def __init__(self, path: Path, header: records.Header, run_id: str) -> None:
        self.path, self.run_id = path.expanduser().resolve(), run_id
        self._applied_records: list[records.Record] = []
        self._file_size = 0
        rules.create_run_node(run_id, header)  # Validates the header before creating the file.
        if self.path.suffix == ".gz":
            raise BadInput(f"{path}: a recorder writes plain text; use a .jsonl path")
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(timeout=0)
            self._file = io.FileIO(self.path, "a+", opener=partial(os.open, mode=0o600))
        except Timeout:
            raise Conflict(
                f"{path} is being written by another recorder; to share a run, use store.record()"
            ) from None
        except OSError as error:
            self._lock.release()
            raise DigTagError(f"cannot write {path}: {error.strerror}") from None
        try:
            if not self.path.stat().st_size:
                self._append_records([replace(header, id=run_id)])
            self._graph: Graph | None = self._load_graph(header.id)
        except BaseException:
            self.close(force_complete=False)
            raise

    def run_transaction[T](self, operation: Callable[[Graph], T]) -> T:
        graph = self._graph = self._graph or self._load_graph(self.run_id)
        size_before, self._applied_records = _measure_graph(graph), []
        try:
            result = operation(graph)
            if self._applied_records:
                self._append_records(self._applied_records)
        except BaseException as error:
            if (
                self._applied_records
                or not isinstance(error, Rejected)
                or _measure_graph(graph) != size_before
            ):
                self._graph = None  # It differs from the file, so it must be reloaded.
            raise
        return result

    def apply_record(
        self, record: records.Record, policy: ReturnPolicy = build_produced_payload
    ) -> nodes.Node | None:
        assert self._graph
        node = rules.apply_record(self._graph, record, policy)
        if policy is not build_produced_payload and isinstance(record, records.Call):
            # A loader derives only the default policy's event, so any other must be written.
            ids = self._graph.get_node(nodes.Activation, record.activation).last_returned or []
            event = self._graph.get_node(nodes.Event, ids[0])
            returned = records.Event(payload=decode_value(event.payload), at=event.at)
            record = replace(record, returned=[returned])
        self._applied_records.append(record)
        return node

    def get_revision(self) -> int:
        return self._file_size

    def close(self, force_complete: bool) -> None:
        self._file.close()
        self._lock.release()

    def _append_records(self, new_records: list[records.Record]) -> None:
        data, written = "".join(native.serialize_records(new_records)).encode(), 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            self._file.truncate(self._file_size)
            raise DigTagError(f"cannot write {self.path}: {error.strerror}") from None
        self._file_size += written

    def _load_graph(self, expected_run_id: str | None) -> Graph:
        """Replay the file's last run, which generates the same ids as ingesting it does."""
        source = Source.from_path(self.path)
        traces = list(native.load_traces(source)) if native.is_native_source(source) else []
        lines = traces[-1].records if traces else []
        header, body = lines[0] if lines else None, lines[1:]
        # Lines cannot be appended to a compressed or UTF-16 file.
        appendable = len(source.data) == self.path.stat().st_size and b"\0" not in source.data
        if not (isinstance(header, records.Header) and appendable):
            raise BadInput(f"{self.path} is not a native run in UTF-8; record into another file")
        if expected_run_id is not None and header.id not in (None, expected_run_id):
            raise Conflict(f"{self.path} holds run {header.id!r}; record into another file")
        self.run_id = header.id or self.run_id
        graph = Graph(rules.create_run_node(self.run_id, header))
        for index, record in enumerate(body, 1):
            try:
                rules.apply_record(graph, record)
            except Rejected as error:
                raise source.error(source.values[index - len(body) - 1].line, error) from None
        if source.warnings:  # A crash truncated the last line, so its call never returned.
            self._file.truncate(source.data.rindex(b"\n") + 1)
        elif not source.data.endswith(b"\n"):
            self._file.write(b"\n")
        self._file_size = self.path.stat().st_size
        return graph


def _measure_graph(graph: Graph) -> int:
    """Return a number that grows whenever a node is added or an id is allocated."""
    return len(graph.nodes) + sum(graph.run.counters)
