"""Generated ids: `e1`, `h1`, `q1`, `a1`, `phi1`, `k1`. Explicit ids in records are skipped."""

from collections.abc import Collection, Iterable

from dig_tag.errors import Rejected
from dig_tag.model.graph import Graph
from dig_tag.model.nodes import Activation, Event, Evidence, Node, Task, TaskAction, TaskVersion
from dig_tag.model.values import escape_surrogates

MAX_ID_LENGTH = 1000  # Neo4j's index keys stop at 8 kB
PREFIXES: dict[type[Node], str] = {
    Event: "e",
    Activation: "h",
    TaskVersion: "q",
    TaskAction: "a",
    Evidence: "phi",
    Task: "k",
}
_COUNTER_INDEXES = {kind: counter_index for counter_index, kind in enumerate(PREFIXES)}


def validate_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MAX_ID_LENGTH:
        raise Rejected(f"{what} must be text of 1 to {MAX_ID_LENGTH} characters, not {name!r:.60}")
    if escape_surrogates(name) != name:
        raise Rejected(f"{what} is not valid Unicode: {name!r:.60}")
    return name


def validate_unused_ids(graph: Graph, kind: type[Node], chosen: Iterable[str | None]) -> None:
    seen = set()
    for id in chosen:
        if id is not None:
            validate_name(f"{kind.__name__} id", id)
            if id in seen or graph.find_node(kind, id):
                raise Rejected(f"{kind.__name__} id {id!r} is already taken; choose another")
            seen.add(id)


def assign_id(
    graph: Graph, kind: type[Node], chosen: str | None, reserved: Collection[str | None] = ()
) -> str:
    """Return the explicit id `chosen`, or the next unused id that is not in `reserved`."""
    run, prefix, counter_index = graph.run, PREFIXES[kind], _COUNTER_INDEXES[kind]
    if chosen is not None:
        if chosen.startswith(prefix):
            number = chosen[len(prefix) :]
            if number.isdecimal() and len(number) < 12:
                run.highest[counter_index] = max(run.highest[counter_index], int(number))
        return chosen
    while True:
        run.counters[counter_index] += 1
        id = f"{prefix}{run.counters[counter_index]}"
        # Ids above the highest explicit number are unused, which saves a look-up.
        is_taken = run.counters[counter_index] <= run.highest[counter_index] and graph.find_node(
            kind, id
        )
        if not is_taken and id not in reserved:
            return id


def get_next_unused_id(graph: Graph, kind: type[Node]) -> str:
    """An unused id for a record to choose. It is above all others, so this needs no look-up."""
    counter_index = _COUNTER_INDEXES[kind]
    last_number = max(graph.run.counters[counter_index], graph.run.highest[counter_index])
    return f"{PREFIXES[kind]}{last_number + 1}"
