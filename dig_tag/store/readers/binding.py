"""Binding the result columns of a statement to the fields of a row type, by name."""

from functools import cached_property
from itertools import starmap
from typing import Any

from msgspec import Struct

from dig_tag.cypher import load_statement
from dig_tag.store.database import Transaction


class RowQuery[T: Struct]:
    """The statement `cypher/readers/NAME.cypher`, read as rows of `row_type`.

    The statement must return a column for each field of `row_type`, in any order. Neo4j rejects the
    query if one is missing. Rows are transferred as lists, which the driver unpacks about twenty
    times faster than records; each list is generated from the field names, so no statement depends
    on the order of the fields.

    A field that is named in `subqueries` holds the rows of that query instead. The subquery runs
    once for each row, and reads the node columns of that row that its `imports` lists. Its own
    columns must have other names than those.

    With `check_visibility`, a row is dropped if its run `r` was deleted while it was read.
    """

    def __init__(
        self,
        name: str,
        row_type: type[T],
        *,
        imports: str = "",
        check_visibility: bool = False,
        **subqueries: RowQuery[Any],
    ) -> None:
        self.name, self._row_type, self._subqueries = name, row_type, subqueries
        self._imports, self._check_visibility = imports, check_visibility

    @cached_property
    def cypher(self) -> str:
        """The complete query. Each of its records has one column, which is a list of rows."""
        if not self._check_visibility:
            return self._build_collection("rows")
        # A record for each run keeps Neo4j from holding the rows of all runs at once.
        check = load_statement("read/still_visible")
        return f"{self._build_calls()}{check}RETURN [{self._build_row_list()}] AS rows"

    def read_rows(self, tx: Transaction, /, **parameters: Any) -> list[T]:
        records = tx.run_cypher(self.cypher, parameters)
        return [row for record in records for row in self._bind_rows(record["rows"])]

    def read_first_row(self, tx: Transaction, /, **parameters: Any) -> T | None:
        return next(iter(self.read_rows(tx, **parameters)), None)

    def _build_calls(self) -> str:
        """Return the clauses that define a variable for each field."""
        calls = [(self._imports, load_statement(f"readers/{self.name}"))]
        calls += [(q._imports, q._build_collection(field)) for field, q in self._subqueries.items()]
        return "".join(f"CALL ({imports}) {{\n{body}}}\n" for imports, body in calls)

    def _build_row_list(self) -> str:
        return f"[{', '.join(f'`{field}`' for field in self._row_type.__struct_fields__)}]"

    def _build_collection(self, column: str) -> str:
        return f"{self._build_calls()}RETURN collect({self._build_row_list()}) AS `{column}`\n"

    def _bind_rows(self, values: list[list[Any]]) -> list[T]:
        rows = list(starmap(self._row_type, values))
        for field, subquery in self._subqueries.items():
            for row in rows:
                setattr(row, field, subquery._bind_rows(getattr(row, field)))
        return rows
