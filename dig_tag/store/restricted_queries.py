"""Running Cypher that an agent wrote: read-only, with a timeout and a size limit.

A read transaction alone is not enough, because LOAD CSV, procedures and plugin functions can reach
files and the network from one. The query's plan is therefore checked before it runs.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dig_tag.errors import BadInput
from dig_tag.store import queries
from dig_tag.store.database import Database, Row, StatementRefused, Transaction
from dig_tag.store.queries import Table
from dig_tag.store.receive_limit import ReceiveLimitExceeded, limit_received_bytes

TIMEOUT_SECONDS = 10
MAX_QUERY_LENGTH = 20_000
MAX_RECEIVED_BYTES = 2_000_000
_FORBIDDEN_OPERATOR = re.compile("LoadCSV|ProcedureCall|Show|Terminate|AdministrationCommand")
_READ_ONLY_MESSAGE = (
    "this tool only reads the graph: no writes, LOAD CSV, procedures, plugins' functions or "
    "commands. Use MATCH ... RETURN"
)


def run_restricted_query(
    db: Database, text: str, parameters: Row, limit: int, timeout: float = TIMEOUT_SECONDS
) -> tuple[Table, bool]:
    """Return up to `limit` rows that fit MAX_RECEIVED_BYTES, and whether there are more."""
    # An escape could hide a plugin's name.
    if len(text) > MAX_QUERY_LENGTH or "\\u" in text.lower():
        raise BadInput(
            f"a query has at most {MAX_QUERY_LENGTH} characters and no \\u escape; "
            "pass such text as a parameter"
        )

    def require_read_only(tx: Transaction) -> None:
        plugin_namespaces = {
            row["name"].partition(".")[0].lower() for row in tx.run_statement("live/plugins")
        }
        if plugin_namespaces.intersection(re.findall(r"\w+", text.lower())):
            raise BadInput(_READ_ONLY_MESSAGE)
        summary = tx.run_cypher(f"EXPLAIN {text}", parameters).consume()
        plan = summary.plan
        if (
            summary.query_type != "r"
            or not plan
            or any(map(_FORBIDDEN_OPERATOR.match, iterate_operators(plan)))
        ):
            raise BadInput(_READ_ONLY_MESSAGE)

    columns: list[str] = []
    rows: list[list[Any]] = []

    def fetch_rows(tx: Transaction) -> None:
        require_read_only(tx)
        rows.clear()  # The transaction may be a retry.
        with limit_received_bytes(tx, MAX_RECEIVED_BYTES):
            result = tx.run_cypher(text, parameters)
            columns[:] = result.keys()
            rows.extend(map(list, islice(result, limit + 1)))

    try:
        with queries.translate_ad_hoc_errors():
            db.execute_read(fetch_rows, timeout, fetch_size=limit + 1)
        return queries.build_table(columns, rows[:limit]), len(rows) > limit
    except ReceiveLimitExceeded:
        if rows:
            return queries.build_table(columns, rows), True
        raise BadInput(
            f"the first row exceeds {MAX_RECEIVED_BYTES:,} bytes; return less of it, "
            "for example with left(text, 500) or list[..50]"
        ) from None
    except StatementRefused as error:
        if error.code == "ForbiddenDueToTransactionType":
            raise BadInput(_READ_ONLY_MESSAGE) from None
        if "TimedOut" not in error.code:
            raise
        raise BadInput(
            f"the query was stopped after {timeout} s. Start from one run, and end a "
            "variable-length pattern with RETURN DISTINCT"
        ) from None


def iterate_operators(plan: Row) -> Iterator[str]:
    yield plan["operatorType"]
    for child in plan.get("children", ()):
        yield from iterate_operators(child)
