"""Running library queries and ad hoc Cypher, with plain Python values as the result."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import neo4j.graph
import neo4j.time
lazy import pandas

from dig_tag import cypher
from dig_tag.concurrency import disable_gc
from dig_tag.errors import BadInput, NotFound
from dig_tag.model import times
from dig_tag.model.nodes import LABELS
from dig_tag.model.values import ENCODED_FIELDS, decode_value
from dig_tag.store import runs
from dig_tag.store.database import Database, Row, StatementRefused, Transaction
from dig_tag.store.parameters import bind_parameters

_TIME_COLUMNS = frozenset({"at", "started", "ended"})
_SCALAR_TYPES = (str, int, float, bool, type(None))


@dataclass
class Table:
    columns: list[str]
    rows: list[list[Any]]

    def to_dicts(self) -> list[Row]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def frame(self) -> pandas.DataFrame:
        # pandas would turn an integer beside a null into a float, and a null beside text into NaN.
        def build_series(values: list[Any], name: str) -> pandas.Series[Any]:
            keep_objects = name in ENCODED_FIELDS or None in values or not values
            return pandas.Series(values, dtype=object if keep_objects else None)

        columns = ((name, [row[i] for row in self.rows]) for i, name in enumerate(self.columns))
        return pandas.DataFrame({name: build_series(values, name) for name, values in columns})


def list_library_queries() -> Table:
    rows: list[list[Any]] = [
        [
            query.name,
            query.topic,
            query.question,
            [str(parameter) for parameter in query.parameters],
            list(query.columns),
        ]
        for query in cypher.load_query_catalogue().values()
    ]
    return Table(["name", "topic", "question", "parameters", "columns"], rows)


def run_library_query(db: Database, name: str, arguments: Mapping[str, Any]) -> Table:
    query = cypher.get_query(name)
    parameters = bind_parameters(query, arguments)
    if _is_on_one_run(query, parameters):
        parameters["run"] = runs.resolve_run_id(db, parameters["run"])
    return _execute_query(db, query, parameters)


def query_resolved_run(db: Database, name: str, run: str) -> Table:
    """Run the library query `name` on `run`, which is an exact id."""
    query = cypher.get_query(name)
    return _execute_query(db, query, bind_parameters(query, {"run": run}))


@disable_gc()
def _execute_query(db: Database, query: cypher.LibraryQuery, parameters: Row) -> Table:
    # The driver takes 60 µs to unpack a datetime, so times are returned as integers.
    time_indexes = [index for index, column in enumerate(query.columns) if column in _TIME_COLUMNS]
    projection = ", ".join(
        f"{column}.epochSeconds * 1000000000 + {column}.nanosecond"
        if column in _TIME_COLUMNS
        else column
        for column in query.columns
    )

    return_clause = (
        cypher.load_statement("read/rows_if_visible")
        if _is_on_one_run(query, parameters)
        else "RETURN rows"
    )

    def fetch_rows(tx: Transaction) -> list[list[Any]]:
        # The driver unpacks one collected list twenty times faster than separate rows.
        text = (
            f"CALL () {{\n{query.text}\n}}\nWITH collect([{projection}]) AS rows\n{return_clause}"
        )
        if (record := tx.run_cypher(text, parameters).single()) is None:
            raise runs.create_not_found_error(parameters["run"])
        rows: list[list[Any]] = record[0]
        if not rows:
            _require_ids(tx, query, parameters)
        return rows

    table = build_table(list(query.columns), db.execute_read(fetch_rows))
    for row, index in product(table.rows, time_indexes):
        if row[index] is not None:
            row[index] = times.to_datetime(row[index])
    return table


def _is_on_one_run(query: cypher.LibraryQuery, parameters: Row) -> bool:
    return any(
        parameter.type == "Run" and parameters[parameter.name] is not None
        for parameter in query.parameters
    )


def run_ad_hoc_query(db: Database, text: str, parameters: Row, write: bool = False) -> Table:
    def fetch_table(tx: Transaction) -> Table:
        result = tx.run_cypher(text, parameters)
        return build_table(list(result.keys()), [list(record) for record in result])

    with translate_ad_hoc_errors():
        return (db.execute_write if write else db.execute_read)(fetch_table)


@contextmanager
def translate_ad_hoc_errors() -> Iterator[None]:
    try:
        yield
    except (OverflowError, TypeError, ValueError) as error:
        raise BadInput(f"Neo4j cannot take this parameter: {error}") from None
    except StatementRefused as error:
        if error.code == "AccessMode":
            raise BadInput("this query writes; allow that with --write (write=True)") from None
        raise


def _require_ids(tx: Transaction, query: cypher.LibraryQuery, parameters: Row) -> None:
    """Raise NotFound if an id in `parameters` is unknown, so that it gives no empty table."""
    run = parameters.get("run")
    for parameter in query.parameters:
        label, id = parameter.type, parameters[parameter.name]
        if run and id is not None and label in LABELS and not runs.node_exists(tx, run, label, id):
            raise NotFound(f"run {run!r} has no {parameter.name} {id!r}; see `dig-tag show {run}`")
        if (
            label == "LibraryItem"
            and id is not None
            and not tx.run_statement("library/item", **parameters)
        ):
            raise NotFound(f"the library has no item {id!r}; `dig-tag evolve list` lists them")


def build_table(columns: list[str], rows: list[list[Any]]) -> Table:
    for index, column in enumerate(columns):
        name = column.rpartition(".")[2]
        for row in rows:
            if name in ENCODED_FIELDS or not isinstance(row[index], _SCALAR_TYPES):
                row[index] = to_python_value(row[index], name)
    return Table(columns, rows)


def to_python_value(value: Any, name: str = "") -> Any:
    """Convert a driver value to built-in types, and decode it if `name` is a JSON property."""
    if isinstance(value, str) and name in ENCODED_FIELDS:
        with suppress(ValueError):  # A user's node may have a property of the same name.
            return decode_value(value)
    if isinstance(value, _SCALAR_TYPES):
        return value
    if isinstance(value, neo4j.graph.Path):
        return [to_python_value(node) for node in value.nodes]
    if isinstance(value, dict | neo4j.graph.Entity):
        # `MATCH (n) RETURN n` must not copy the store's key into a transcript or a CSV file.
        items = ((key, item) for key, item in value.items() if key != "redaction_key")
        return {key: to_python_value(item, key) for key, item in items}
    if isinstance(value, neo4j.time.DateTime | neo4j.time.Date | neo4j.time.Time):
        return value.to_native()
    if isinstance(value, neo4j.time.Duration):
        return value.iso_format()
    if isinstance(value, list | tuple):
        return [to_python_value(item) for item in value]
    return value
