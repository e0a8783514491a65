"""The single write path: changes to any number of runs, as at most two statements."""

from base64 import b32encode
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec.structs import asdict

from dig_tag.errors import Conflict
from dig_tag.model.nodes import OWNED_BY_START, Link, Node
from dig_tag.model.values import compute_short_hash
from dig_tag.store.database import Row, Transaction


@lru_cache(maxsize=4096)
def get_key_prefix(run: str) -> str:
    """Return the prefix of the keys of a run's nodes. Neo4j inlines short lower-case keys."""
    return b32encode(bytes.fromhex(compute_short_hash(run, 16))).decode()[:12].lower()


def build_node_reference(run: str, label: str, id: str) -> dict[str, str]:
    """Return a reference to a node, in the form that `cypher/read/known.cypher` takes."""
    return {label: run if label == "Run" else get_key_prefix(run) + id}


def build_node_properties(run: str, node: Node) -> Row:
    properties = {name: value for name, value in asdict(node).items() if value is not None}
    del properties["links"]
    properties["dig_key"], properties["run"] = get_key_prefix(run) + node.id, run
    return properties


class GraphChanges:
    """Accumulates node and link changes. Add a created node before any link to it."""

    def __init__(self) -> None:
        self._node_indexes: dict[tuple[str, str, str], int] = {}
        self._existing_keys: list[dict[str, str]] = []
        self._created_labels: list[str] = []
        # Rows are lists, which the driver packs faster than tuples.
        self._property_rows: list[list[Any]] = []  # node, properties, at, ended_at
        self._link_rows: list[list[Any]] = []  # start, end, type
        self._link_rows_with_properties: list[list[Any]] = []  # start, end, type, properties, at
        self._removed_keys: list[dict[str, str]] = []
        self._unlinked_keys: list[dict[str, str]] = []

    def create_node(self, run: str, node: Node) -> None:
        label, index = type(node).__name__, len(self._created_labels)
        self._node_indexes[run, label, node.id] = index
        self._created_labels.append(label)
        self._add_property_row(index, build_node_properties(run, node))

    def update_node(self, run: str, node: Node, fields: Iterable[str] | None = None) -> None:
        """Set a stored node's properties, or only `fields`. User-added properties remain."""
        properties = asdict(node)
        del properties["links"]
        if fields is not None:
            selected_fields = {*fields, "at", "ended_at"}
            properties = {
                name: value for name, value in properties.items() if name in selected_fields
            }
        self._add_property_row(
            self._resolve_node_index(run, type(node).__name__, node.id), properties
        )

    def remove_owned_links(self, run: str, node: Node) -> None:
        """Delete the relationships that a stored node owns."""
        self._unlinked_keys.append(build_node_reference(run, type(node).__name__, node.id))

    def remove_node(self, run: str, label: str, id: str) -> None:
        self._removed_keys.append(build_node_reference(run, label, id))

    def add_links(self, run: str, owner: Node, links: Iterable[Link]) -> None:
        resolve_index = self._resolve_node_index
        owner_index = resolve_index(run, type(owner).__name__, owner.id)
        for link_type, label, id, properties in links:
            other_index = resolve_index(run, label, id)
            row = (
                [owner_index, other_index, link_type]
                if link_type in OWNED_BY_START
                else [other_index, owner_index, link_type]
            )
            if properties is None:
                self._link_rows.append(row)
            else:
                properties = dict(properties)
                self._link_rows_with_properties.append(
                    [*row, properties, properties.pop("at", None)]
                )

    def write_changes(self, tx: Transaction) -> None:
        if affected_keys := self._removed_keys + self._unlinked_keys:
            rows = tx.run_statement(
                "write/delete_nodes_and_links",
                lists={"known": affected_keys},
                removed_count=len(self._removed_keys),
            )
            require_found(rows, len(affected_keys))
        if self._node_indexes:
            require_found(
                tx.run_statement("write/grow", lists=self.to_parameter_lists()),
                len(self._existing_keys),
            )

    def to_parameter_lists(self) -> dict[str, Any]:
        """Return the `lists` parameter of `cypher/write/grow.cypher`."""
        return {
            "known": self._existing_keys,
            "created": self._created_labels,
            "properties": self._property_rows,
            "links": self._link_rows,
            "detailed": self._link_rows_with_properties,
        }

    def _add_property_row(self, index: int, properties: Row) -> None:
        at, ended_at = properties.pop("at", None), properties.pop("ended_at", None)
        self._property_rows.append([index, properties, at, ended_at])

    def _resolve_node_index(self, run: str, label: str, id: str) -> int:
        index = self._node_indexes.get((run, label, id))
        if index is None:  # Stored nodes are indexed from the end of the list.
            self._existing_keys.append(build_node_reference(run, label, id))
            index = self._node_indexes[run, label, id] = -len(self._existing_keys)
        return index


def require_found(rows: list[Row], expected_count: int) -> None:
    if [row["found"] for row in rows] != [expected_count]:
        raise Conflict(
            "this run was damaged by a direct change in Neo4j; delete it and load it again"
        )
