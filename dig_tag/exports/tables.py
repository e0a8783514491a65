"""The Parquet and CSV exports: one table per node label, and one table of relationships."""

from collections import defaultdict
from datetime import datetime
from typing import IO, Any, NamedTuple, get_args, get_type_hints

lazy import pyarrow
lazy from pyarrow.parquet import write_table

from dig_tag.cells import format_csv
from dig_tag.errors import BadInput
from dig_tag.exports.properties import (
    TIMESTAMP_FIELDS,
    Properties,
    flatten_properties,
    get_exported_fields,
    get_node_properties,
    serialize_value,
)
from dig_tag.model import nodes
from dig_tag.model.edges import iter_edges
from dig_tag.model.graph import Graph
from dig_tag.model.values import decode_value

_NODE_TYPES: dict[str, type[nodes.Node]] = {
    "run": nodes.Run,
    "agents": nodes.Agent,
    "activations": nodes.Activation,
    "calls": nodes.Call,
    "events": nodes.Event,
    "tasks": nodes.Task,
    "versions": nodes.TaskVersion,
    "actions": nodes.TaskAction,
    "evidence": nodes.Evidence,
    "resources": nodes.Resource,
}
TABLE_NAMES = (*_NODE_TYPES, "relationships")

# By table: the column with the id of the node's producer, and the relationship that leads to it.
_PRODUCER_COLUMNS = {
    "calls": ("activation", "MADE"),
    "events": ("call", "RETURNED"),
    "versions": ("action", "PRODUCED"),
    "actions": ("call", "PERFORMED"),
}
_RELATIONSHIP_COLUMNS = ("run", "start_label", "start", "type", "end_label", "end", "properties")


class ExportTable(NamedTuple):
    column_types: dict[str, type]
    rows: list[Properties]


def build_table(graph: Graph, name: str) -> ExportTable:
    if name not in TABLE_NAMES:
        raise BadInput(f"unknown table {name!r}; the tables are {', '.join(TABLE_NAMES)}")
    if name == "relationships":
        return _build_relationship_table(graph)
    node_type = _NODE_TYPES[name]
    sorted_nodes = sorted(graph.list_nodes(node_type), key=lambda node: _get_sort_key(graph, node))
    rows = [
        {"run": graph.run.id} | flatten_properties(get_node_properties(node))
        for node in sorted_nodes
    ]
    key_columns: dict[str, type] = {"run": str, "id": str}
    if name in _PRODUCER_COLUMNS:
        column, relationship = _PRODUCER_COLUMNS[name]
        key_columns[column] = str
        for row, node in zip(rows, sorted_nodes, strict=True):
            row[column] = _get_producer_id(node, relationship)
    hints = get_type_hints(node_type)
    field_columns = {
        field: _get_column_type(field, hints[field]) for field in get_exported_fields(node_type)
    }
    if name == "calls":
        _add_agents_and_results(graph, rows)
        return ExportTable(key_columns | {"agent": str} | field_columns | {"returned": str}, rows)
    return ExportTable(key_columns | field_columns, rows)


def write_csv(table: ExportTable, file: IO[bytes]) -> None:
    rows = ([row.get(column) for column in table.column_types] for row in table.rows)
    file.write(format_csv(list(table.column_types), rows).encode())


def write_parquet(table: ExportTable, file: IO[bytes]) -> None:
    arrow_types = {
        str: pyarrow.string(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        bool: pyarrow.bool_(),
        datetime: pyarrow.timestamp("us", "UTC"),
    }
    schema = pyarrow.schema(
        {column: arrow_types[column_type] for column, column_type in table.column_types.items()}
    )
    write_table(pyarrow.Table.from_pylist(table.rows, schema), file)


def _get_column_type(column: str, hint: Any) -> type:
    # The type comes from the annotation, not the values, so that all runs share one schema.
    if column in TIMESTAMP_FIELDS:
        return datetime
    return next((scalar for scalar in (bool, int, float) if scalar in (hint, *get_args(hint))), str)


def _get_producer_id(node: nodes.Node, relationship: str) -> str | None:
    return next(iter(node.get_linked_ids(relationship)), None)


def _get_sort_key(graph: Graph, node: nodes.Node) -> tuple[int, int, str]:
    call = graph.find_node(nodes.Call, _get_producer_id(node, "RETURNED") or "")
    index = getattr(node, "step", None) or getattr(node, "index", None)
    return getattr(call or node, "seq", 0), index or 0, node.id


def _add_agents_and_results(graph: Graph, call_rows: list[Properties]) -> None:
    payloads_by_call = defaultdict(list)
    for event in sorted(graph.list_nodes(nodes.Event), key=lambda event: event.index or 0):
        payloads_by_call[_get_producer_id(event, "RETURNED")].append(decode_value(event.payload))
    for row in call_rows:
        row["agent"] = graph.get_node(nodes.Activation, row["activation"]).agent
        row["returned"] = serialize_value(payloads_by_call[row["id"]])


def _build_relationship_table(graph: Graph) -> ExportTable:
    values = (
        (graph.run.id, *edge.start, edge.type, *edge.end, serialize_value(edge.properties))
        for edge in iter_edges(graph)
    )
    rows = [dict(zip(_RELATIONSHIP_COLUMNS, row, strict=True)) for row in values]
    return ExportTable(dict.fromkeys(_RELATIONSHIP_COLUMNS, str), rows)
