"""The tools with which a model queries stored runs. Their docstrings are sent to the model."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Protocol, cast

from msgspec import Meta

from dig_tag import cypher as library
from dig_tag.live.callable_tool import CallableTool
from dig_tag.model.records import Object
from dig_tag.model.values import ENCODED_FIELDS
lazy from dig_tag.store import restricted_queries
lazy from dig_tag.store.database import Database
lazy from dig_tag.store.queries import Table

MAX_ROWS = 50

RunId = Annotated[str | None, Meta(description="A run's id. Default: your own, or the latest.")]
SkipCount = Annotated[int, Meta(ge=0, description="Rows to leave out, to see more.")]


class SupportsToDict(Protocol):
    def to_dict(self) -> Object: ...


class ProvenanceStore(Protocol):
    """The part of `Store` that the provenance tools use."""

    @property
    def db(self) -> Database: ...

    def table(self, name: str, /, **parameters: Any) -> Table: ...

    def why(self, run: str, id: str | None = None) -> SupportsToDict: ...

    def findings(self, run: str) -> Table: ...


class ProvenanceTools:
    """An iterable of the read-only tools over `store`.

    `store` may be a function that returns the store, to defer connecting until the first call.
    `run` returns the id of the run to use when a call names none.
    """

    def __init__(
        self,
        store: ProvenanceStore | Callable[[], ProvenanceStore],
        run: Callable[[], str] = lambda: "last",
    ) -> None:
        self._get_store = store if callable(store) else lambda: store
        self._get_default_run = run
        methods = (self.runs, self.why, self.diagnose, self.query, self.cypher)
        self.tools = [CallableTool(method, read_only=True) for method in methods]

    def __iter__(self) -> Iterator[CallableTool]:
        return iter(self.tools)

    def runs(
        self,
        since: Annotated[str | None, Meta(description="A date, or an age such as 7d.")] = None,
        project: str | None = None,
    ) -> Object:
        """List recorded and ingested runs of agents, newest first."""
        table = self._get_store().table("runs", since=since, project=project, limit=MAX_ROWS + 1)
        columns = ["run", "title", "status", "started", "agents", "calls", "outcome"]
        table.rows = [[row[column] for column in columns] for row in table.to_dicts()]
        table.columns = columns
        return _build_page(table, 0, "narrow it with `since` or `project`")

    def why(
        self,
        id: Annotated[str | None, Meta(description="A version, task or event.")] = None,
        run: RunId = None,
    ) -> Object:
        """Explain a result: who produced it, from what, and on what evidence. With no id, the
        run's final result."""
        explanation = self._get_store().why(run or self._get_default_run(), id)
        return cast(Object, _omit_empty_fields(explanation.to_dict()))

    def diagnose(self, run: RunId = None, skip: SkipCount = 0) -> Object:
        """Find faults in a run, such as unread messages or work changed since its last check."""
        return _build_page(self._get_store().findings(run or self._get_default_run()), skip)

    def query(
        self, name: str | None = None, parameters: dict[str, Any] | None = None, skip: SkipCount = 0
    ) -> Object:
        """Run a library query, such as `history` (task), `lineage` or `evidence` (version), or
        `topology`. `run` is filled in where it is needed. With no name, lists them all."""
        if name is None:
            return {
                f"{query.name}({', '.join(p.name + '?' * p.optional for p in query.parameters)})": (
                    query.question
                )
                for query in library.load_query_catalogue().values()
            }
        arguments = dict(parameters or {})
        if any(p.name == "run" and not p.optional for p in library.get_query(name).parameters):
            arguments["run"] = arguments.get("run") or self._get_default_run()
        return _build_page(self._get_store().table(name, **arguments), skip)

    def cypher(self, text: str, parameters: dict[str, Any] | None = None) -> Object:
        """Run read-only Cypher, for at most 10 s and 50 rows. Nodes have `id` and `name`. Graph:
        (Run)-[:HAS_AGENT]->(Agent)-[:RAN]->(Activation)-[:MADE]->(Call {tool, args, error})
        -[:RETURNED]->(Event {payload})-[:DELIVERED_TO]->(Agent); (Run)-[:HAS_TASK]->(Task {closed})
        -[:HAS_VERSION]->(TaskVersion {goal, state, frontier})-[:CONSUMED_BY]->(TaskAction {op})
        -[:PRODUCED]->(TaskVersion); (Call)-[:PERFORMED]->(TaskAction); (Evidence {verdict})
        -[:ABOUT]->(TaskVersion); (Call)-[:READ|WROTE]->(Resource). Begin at (:Run {dig_key: ID}).
        """
        table, has_more = restricted_queries.run_restricted_query(
            self._get_store().db, text, parameters or {}, MAX_ROWS
        )
        page = _build_page(table, 0)
        return page | {"more": "aggregate, or use ORDER BY with SKIP"} if has_more else page


def _build_page(table: Table, skip: int, continuation_hint: str | None = None) -> Object:
    page: Object = {"columns": table.columns, "rows": table.rows[skip : skip + MAX_ROWS]}
    if len(table.rows) > skip + MAX_ROWS:
        page["more"] = continuation_hint or f"of {len(table.rows)} rows; use `skip` for the rest"
    return page


def _omit_empty_fields(value: Any) -> Any:
    """Drop null and empty-list fields to save tokens, except inside user-supplied values."""
    if isinstance(value, list):
        return [_omit_empty_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = ((key, item) for key, item in value.items() if item is not None and item != [])
    return {
        key: item if key in ENCODED_FIELDS else _omit_empty_fields(item) for key, item in fields
    }
