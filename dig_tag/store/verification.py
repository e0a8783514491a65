"""Verifying stored graphs: each must equal what the rules derive from its own records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec import ValidationError
from msgspec.structs import astuple

from dig_tag.concurrency import disable_gc, map_concurrently
from dig_tag.errors import NotFound, Rejected
from dig_tag.model import rules
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Evidence, Link, Node
from dig_tag.model.replay import reconstruct_records
from dig_tag.model.values import serialize_canonical
from dig_tag.store import graphs, locks, runs
from dig_tag.store.changes import get_key_prefix
from dig_tag.store.database import Database, Row, Transaction

MAX_PROBLEMS_PER_RUN = 10
# Sequence numbers skip records that changed nothing, and annotations override the outcome.
_IGNORED_FIELDS = frozenset({"links", "seq", "end_seq", "highest", "reported", "outcome", "score"})


class VerificationProblem(NamedTuple):
    run: str
    problem: str


def verify_runs(db: Database, run_ids: Iterable[str]) -> Iterator[VerificationProblem]:
    @disable_gc()
    def list_problems(run: str) -> list[VerificationProblem]:
        try:
            return [
                VerificationProblem(run, text)
                for text in islice(_check_run(db, run), MAX_PROBLEMS_PER_RUN)
            ]
        except NotFound:  # The run was deleted concurrently.
            return []

    return chain.from_iterable(map_concurrently(list_problems, run_ids))


def verify_store(db: Database) -> Iterator[VerificationProblem]:
    yield from verify_runs(db, runs.iterate_run_ids(db))
    for run in sorted({row["run"] for row in db.read_rows("read/orphan_nodes", run="", prefix="")}):
        with locks.hold_lease(db, run):  # Waits for any delete in progress.
            orphans = db.write_rows("read/orphan_nodes", run=run, prefix=get_key_prefix(run))
        for row in orphans:
            if row["run"] == run:
                yield VerificationProblem(
                    run, f"{row['nodes']} {row['label']} node(s) outlived their run"
                )


def _check_run(db: Database, run: str) -> Iterator[str]:
    def read_under_lock(tx: Transaction) -> tuple[list[Row], Graph]:
        locks.lock_visible_run(tx, run)  # Blocks recorders during the read.
        return tx.run_statement(
            "read/duplicate_ids", prefix=get_key_prefix(run)
        ), graphs.read_locked_graph(tx, run)

    try:
        duplicates, stored = db.execute_write(read_under_lock)
        derived = rules.build(run, reconstruct_records(stored))
    except (Rejected, ValidationError, LookupError, TypeError, ValueError) as error:
        yield f"its graph cannot be replayed: {error}"
        return
    yield from (
        f"{row['label']} {row['id']!r} is stored {row['nodes']} times" for row in duplicates
    )
    for reference in {**stored.nodes, **derived.nodes}:
        node = stored.nodes.get(reference)
        if isinstance(node, Evidence) and node.annotation:
            continue
        for difference in _describe_differences(node, derived.nodes.get(reference), derived):
            yield f"{reference[0]} {reference[1]!r} {difference}"


def _describe_differences(stored: Node | None, derived: Node | None, graph: Graph) -> Iterator[str]:
    if stored is None or derived is None:
        yield "is missing" if stored is None else "is made by no record"
        return
    fields = zip(stored.__struct_fields__, astuple(stored), astuple(derived), strict=True)
    for name, value, expected in fields:
        if (
            value != expected
            and name not in _IGNORED_FIELDS
            and _round_float(value) != _round_float(expected)
        ):
            yield f"has {name} {value!r:.60}, not {expected!r:.60}"
    if stored.links == graph.get_owned_links(derived):
        return
    actual_links, expected_links = (
        _count_links(stored.links),
        _count_links(graph.get_owned_links(derived)),
    )
    for verb, links in (
        ("lacks", expected_links - actual_links),
        ("has a wrong", actual_links - expected_links),
    ):
        yield from (f"{verb} {type} link with {label} {id!r}" for type, label, id, _ in links)


def _round_float(value: Any) -> Any:
    return round(value, 9) if isinstance(value, float) else value


def _count_links(links: list[Link]) -> Counter[tuple[str, str, str, bytes]]:
    def encode_properties(link: Link) -> bytes:
        items = (link.properties or {}).items()
        return serialize_canonical(
            {key: value for key, value in items if value is not None and key != "seq"}
        )

    return Counter((link.type, link.label, link.id, encode_properties(link)) for link in links)
