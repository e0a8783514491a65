"""The write path that a recorder and its activations share."""

import secrets
import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from dig_tag.errors import Conflict, Rejected
from dig_tag.live.journal import Journal
from dig_tag.model import nodes, policies, records
from dig_tag.model.calls import ReturnPolicy
from dig_tag.model.graph import Graph
from dig_tag.model.records import Object
from dig_tag.model.secrets import Redactor
from dig_tag.model.values import MAX_DEPTH


class RecordWriter:
    """Validates, redacts and timestamps records, and serialises access to the journal."""

    def __init__(
        self,
        open_journal: Callable[[records.Header, str], Journal],
        header_fields: Object,
        policy_by_tool: dict[str, ReturnPolicy],
        redactor: Redactor | None,
        clock: Callable[[], int],
    ) -> None:
        self.policy_by_tool, self._redactor, self._clock = policy_by_tool, redactor, clock
        header = self.build_record(
            records.Header, schema=records.SCHEMA, at=clock(), **header_fields
        )
        default_run_id = f"run-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
        self.journal = open_journal(header, header.id or default_run_id)
        self.closed = False
        self.lock = threading.RLock()
        self.open_activation_ids: set[str] = set()  # Only those that this writer opened.

    def build_record[P: records.RecordPart](self, record_type: type[P], /, **fields: object) -> P:
        """Return a validated and redacted record, or raise Rejected."""
        try:
            record = records.create_validated_record(record_type, **fields)
            return self._redactor.redact_record(record) if self._redactor else record
        except RecursionError:
            raise Rejected(f"a value is nested more than {MAX_DEPTH} levels deep") from None

    def run_transaction[T](self, operation: Callable[[Graph], T]) -> T:
        with self.lock:
            if self.closed:
                raise Conflict(
                    f"this recorder of run {self.journal.run_id!r} is closed; "
                    "open another to continue"
                )
            return self.journal.run_transaction(operation)

    def write_record(
        self, record: records.End | records.Route | records.Outcome | records.AddEvidence
    ) -> None:
        self.run_transaction(
            lambda graph: self.journal.apply_record(replace(record, at=self.get_timestamp(graph)))
        )

    def write_call[T](
        self, record: records.Call, build_result: Callable[[Graph, nodes.Call], T]
    ) -> T:
        """Commit a call, and return the value of `build_result` from the same transaction."""
        policy = policies.select_call_policy(record, self.policy_by_tool)
        started_ns = record.at

        def apply_call(graph: Graph) -> T:
            record.at = now_ns = self.get_timestamp(graph)
            if started_ns is not None:
                record.at, record.ended_at = min(started_ns, now_ns), now_ns
            for event in record.returned or ():
                event.at = now_ns
            call = self.journal.apply_record(record, policy)
            assert isinstance(call, nodes.Call)
            return build_result(graph, call)

        return self.run_transaction(apply_call)

    def get_timestamp(self, graph: Graph) -> int:
        """Return a time after the last record's, so that clock skew cannot reorder records."""
        return max(self._clock(), graph.run.seq + 1)

    def close(self, force_complete: bool) -> None:
        with self.lock:
            if not self.closed:
                self.closed = True
                self.journal.close(force_complete)
