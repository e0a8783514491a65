"""The source spans of a run, stored compressed so that late spans can be merged with them.

A receiver commits a request's spans as pending chunks before it responds, and then updates the
graph. If it dies in between, the next connection derives the graph.
"""

import os
import socket
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from compression import zstd
from typing import NamedTuple

import msgspec
import xxhash
lazy import psutil

from dig_tag.model.secrets import Redactor
from dig_tag.model.values import fingerprint
from dig_tag.store.changes import get_key_prefix
from dig_tag.store.database import Database, Row, Transaction

SPAN_LEASE_MS = 3000
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_HOST = socket.gethostname()


class SpanChunk(NamedTuple):
    run: str
    key: str
    format: str
    data: bytes
    pending: bool = False

    @classmethod
    def from_content(cls, run: str, format: str, content: bytes) -> SpanChunk:
        key = get_key_prefix(run) + xxhash.xxh3_128_hexdigest(content)
        return cls(run, key, format, zstd.compress(content, 1))

    def decompress_content(self) -> bytes:
        # Schema 1 compressed with zlib, and its chunks are read unchanged.
        is_zstd = self.data.startswith(_ZSTD_MAGIC)
        return zstd.decompress(self.data) if is_zstd else zlib.decompress(self.data)

    def redact_spans(self, redactor: Redactor) -> SpanChunk:
        """Return the chunk without secrets. Its key changes with its content."""
        spans = msgspec.msgpack.decode(self.decompress_content())
        redacted = redactor.redact_all(spans)
        if redacted == spans:
            return self
        return self.from_content(self.run, self.format, msgspec.msgpack.encode(redacted))

    def to_properties(self) -> Row:
        return {"run": self.run, "dig_key": self.key, "format": self.format, "data": self.data}


def plan_receiver_statements(db: Database) -> None:
    """Plan the receiver's statements in advance, so that the first request is not delayed."""
    with db.open_uncommitted_transaction() as tx:
        tx.plan_statement("write/lock", runs=[""])
        tx.plan_statement("write/delete_nodes_and_links", lists={}, removed_count=0)
        tx.plan_statement("write/grow", lists={})
        tx.plan_statement("write/publish_runs", runs=[{}])
        tx.plan_statement("write/store_pending_spans", chunks=[{}], lease_ms=0, host="", pid=0)
        tx.plan_statement("write/renew_span_lease", runs=[""], lease_ms=0)
        tx.plan_statement("write/mark_spans_derived", keys=[""])
        tx.plan_statement("read/count_span_chunks", keys=[""])
        tx.plan_statement("read/span_chunks", prefixes=[""])
        tx.plan_statement("read/pending_spans")


def read_chunks(db: Database, run_ids: Iterable[str]) -> dict[str, list[SpanChunk]]:
    """Read the runs' chunks from a cluster's leader, since a follower may lack the latest."""
    chunks: dict[str, list[SpanChunk]] = defaultdict(list)
    for row in db.write_rows("read/span_chunks", prefixes=[get_key_prefix(run) for run in run_ids]):
        chunks[row["run"]].append(SpanChunk(**row))
    return chunks


def iterate_chunks(db: Database) -> Iterator[SpanChunk]:
    after = ""
    while page := [SpanChunk(**row) for row in db.write_rows("read/span_page", after=after)]:
        yield from page
        after = page[-1].key


def redact_chunks(tx: Transaction, run: str, redactor: Redactor) -> dict[str, str]:
    """Redact a run's stored spans, and return the new key of each chunk that changed."""
    new_keys = {}
    for row in tx.run_statement("read/span_chunks", prefixes=[get_key_prefix(run)]):
        chunk = SpanChunk(**row)
        if (redacted := chunk.redact_spans(redactor)) != chunk:
            tx.run_statement(
                "write/replace_spans", old_key=chunk.key, chunk=redacted.to_properties()
            )
            new_keys[chunk.key] = redacted.key
    return new_keys


def replace_chunk_fingerprints(fingerprints: set[int], new_keys: Mapping[str, str]) -> set[int]:
    """The source fingerprints of a run of spans are those of its chunks' keys."""
    replacements = {fingerprint(old): fingerprint(new) for old, new in new_keys.items()}
    return {replacements.get(value, value) for value in fingerprints}


def store_pending_chunks(db: Database, chunks: list[SpanChunk]) -> None:
    rows = [chunk.to_properties() for chunk in sorted(chunks)]
    db.write_rows(
        "write/store_pending_spans",
        chunks=rows,
        lease_ms=SPAN_LEASE_MS,
        host=_HOST,
        pid=os.getpid(),
    )


def renew_span_lease(db: Database, run_ids: list[str]) -> None:
    db.write_rows("write/renew_span_lease", runs=run_ids, lease_ms=SPAN_LEASE_MS)


def mark_chunks_derived(db: Database, chunks: Iterable[SpanChunk]) -> None:
    if keys := sorted(chunk.key for chunk in chunks if chunk.pending):
        db.write_rows("write/mark_spans_derived", keys=keys)


def list_abandoned_runs(db: Database) -> list[str]:
    """Return the runs with pending spans whose receiver has died or let its lease expire."""
    pending = db.read_rows("read/pending_spans")
    abandoned_rows = (
        row
        for row in pending
        if row["overdue"] or (row["host"] == _HOST and _is_process_dead(row["pid"]))
    )
    return sorted({row["run"] for row in abandoned_rows})


def _is_process_dead(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
