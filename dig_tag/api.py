"""The Python interface: a thin facade whose imports are lazy, so that commands start quickly."""

import logging
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, Concatenate, Self, Unpack

lazy from networkx import MultiDiGraph
lazy from pandas import DataFrame

from dig_tag.errors import BadInput
from dig_tag.settings import Address
from dig_tag.store import consistency, queries, runs, schema
from dig_tag.store.database import Database
from dig_tag.store.queries import Table
lazy from dig_tag import archive, demo, experiments, exports
lazy from dig_tag.analysis import blame, diagnosis, overview, search
lazy from dig_tag.analysis.policy import decisions, recommend
lazy from dig_tag.analysis.repair import recheck, trace
lazy from dig_tag.analysis.structure import diff, selection, topology
lazy from dig_tag.analysis.structure.topology import TopologyOptions
lazy from dig_tag.analysis.why.explanation import Explanation, explain_result
lazy from dig_tag.evolution.evolver import Evolver
lazy from dig_tag.evolution.library.library import Library
lazy from dig_tag.evolution.llm import Llm
lazy from dig_tag.experiments.results import ExperimentResults
lazy from dig_tag.exports import network
lazy from dig_tag.ingest import files, reading, watching
lazy from dig_tag.ingest.reading import IngestResult
lazy from dig_tag.ingest.spans import recover_pending_runs
lazy from dig_tag.live import Options, Recorder
lazy from dig_tag.local_key import read_or_create_key
lazy from dig_tag.model import evidence, records
lazy from dig_tag.model.graph import Graph
lazy from dig_tag.model.secrets import KEY_LENGTH
lazy from dig_tag.receiver import serving
lazy from dig_tag.report.run import write_run_report
lazy from dig_tag.server import ManagedServer
lazy from dig_tag.server.browser import BrowserLink, build_browser_link
lazy from dig_tag.store import (
    annotations,
    deletion,
    graphs,
    redaction,
    retention,
    spans,
    verification,
)
lazy from dig_tag.store.live import StoredJournal

log = logging.getLogger("dig_tag")


class Store:
    """The runs in one Neo4j database. Safe to share between threads.

    A `run` parameter is an id, a unique prefix of one, or `last`; NotFound is raised if it selects
    no run or several. Every method raises Unavailable if Neo4j cannot be reached. A method whose
    name ends in `_table` returns the same rows as its namesake, without importing pandas.
    """

    def __init__(
        self, address: Address, server: ManagedServer | None = None, may_create: bool = True
    ) -> None:
        self.server = server  # None if the database is the user's own.
        self.db = Database(address, restart_server=server.start if server else None)
        try:
            self.db.verify_connectivity()
            state = schema.ensure_schema(self.db, may_create, self._create_redaction_key)
            if state.has_pending_spans and (abandoned_runs := spans.list_abandoned_runs(self.db)):
                recover_pending_runs(self.db, abandoned_runs)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the connections. A managed server keeps running."""
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Writing

    def ingest(
        self,
        *paths: str | Path,
        run: str | None = None,
        format: str | None = None,
        redact: bool = True,
        tags: Iterable[str] = (),
        check: bool = True,
    ) -> DataFrame:
        """Load the files or directories in `paths`, and return a row for each run or skipped file.

        `run` replaces the id of a single run, `format` disables detection, `redact` replaces
        secrets, and `tags` are added to each run. With `check`, a failed file raises BadInput after
        the others have loaded.
        """
        results = self.iter_ingest(*paths, run=run, format=format, redact=redact, tags=tags)
        return _collect_results(results, check)

    def iter_ingest(self, *paths: str | Path, **options: Any) -> Iterator[IngestResult]:
        """Yield the results of `ingest` one at a time."""
        for result in files.ingest_files(self.db, reading.list_files(paths), **options):
            for warning in result.warnings:
                log.warning("%s", warning)
            yield result

    def watch(self, *paths: str | Path, **options: Any) -> Iterator[IngestResult]:
        """Ingest `paths` now and whenever a file changes, and yield the results indefinitely.

        `options` are those of `ingest`. Raises BadInput if a path does not exist.
        """
        return watching.watch_files(
            paths, lambda names: files.ingest_files(self.db, names, **options)
        )

    def serve(
        self,
        port: int = 4318,
        host: str = "127.0.0.1",
        *,
        token: str | None = None,
        redact: bool = True,
        ready: Callable[[str], None] = lambda url: None,
    ) -> None:
        """Receive OTLP/HTTP on `host` and `port` until interrupted. `ready` is called with the URL.

        Raises BadInput if `host` is not loopback and there is no bearer `token`, and Unavailable if
        the port is in use.
        """
        with serving.create_listener(host, port, token) as listener:
            serving.run_receiver(self.db, self.server, listener, token, redact, ready)

    def record(self, run: str | None = None, **options: Unpack[Options]) -> Recorder:
        """Return a recorder for a new run, or for the existing run with the exact id `run`.

        Raises Conflict if that run is being loaded or deleted.
        """
        return Recorder(
            lambda header, id: StoredJournal(self.db, header, id),
            self.db.get_redaction_key,
            run,
            **options,
        )

    def delete(self, run: str, *, yes: bool = False) -> str:
        """Delete the run with the exact id `run`, and return its id.

        With `yes`, `run` may also be a unique prefix or `last`. Raises NotFound otherwise.
        """
        deletion.delete_run(self.db, run := runs.resolve_run_id_strictly(self.db, run, yes))
        return run

    def prune(
        self,
        *,
        older_than: str | None = None,
        tag: str | None = None,
        keep: Iterable[str] = (),
        dry_run: bool = False,
    ) -> list[str]:
        """Delete the runs that match `older_than` and `tag` and have no tag in `keep`.

        Returns their ids; `dry_run` only lists them. Raises BadInput for a missing or ambiguous
        filter, and NotFound for a tag in `keep` that no run has.
        """
        run_ids = retention.select_runs(self.db, older_than, tag, _to_list(keep))
        if not dry_run:
            deletion.delete_runs(self.db, run_ids)
        return run_ids

    def annotate(
        self,
        run: str,
        version: str | None = None,
        *,
        payload: Any = None,
        verdict: records.Verdict | None = None,
        outcome: str | None = None,
        score: float | None = None,
        source: str = "user",
    ) -> str:
        """Attach evidence from `source` to `version` or the run, and return the annotation's id.

        `outcome` and `score` override the run's. Raises BadInput if none of `payload`, `verdict`,
        `outcome` and `score` is given, and NotFound for an unknown `version`.
        """
        content = {"payload": payload, "verdict": verdict, "outcome": outcome, "score": score}
        if all(value is None for value in content.values()):
            raise BadInput("an annotation needs a payload, a verdict, an outcome or a score")
        record = records.create_validated_record(
            records.Annotation, source=source, target=version, **content
        )
        record = redaction.create_redactor(self.db).redact_record(record)
        annotation = evidence.create_annotation_node(record, time.time_ns())
        run = self.resolve_run_id(run)
        self.db.execute_write(lambda tx: annotations.add_annotations(tx, run, [annotation]))
        return annotation.id

    def tag(self, run: str, *tags: str, remove: Iterable[str] = ()) -> list[str]:
        """Add `tags` to a run, drop those in `remove`, and return its resulting tags."""
        run, remove = self.resolve_run_id(run), _to_list(remove)
        return self.db.execute_write(lambda tx: annotations.update_tags(tx, run, tags, remove))

    # Querying

    def resolve_run_id(self, run: str) -> str:
        """Return the exact id of the run that `run` selects."""
        return runs.resolve_run_id(self.db, run)

    def runs(self, **filters: Any) -> DataFrame:
        """List the runs, newest first.

        `filters` are `since` (a time, or an age such as `7d`), `project`, `conversation`, `tag` and
        `limit`. Raises BadInput for any other.
        """
        return self.query("runs", **filters)

    def query(self, name: str, /, **parameters: Any) -> DataFrame:
        """Run the library query `name` and return its rows.

        Raises NotFound for an unknown query or id, and BadInput for invalid `parameters`.
        """
        return self.table(name, **parameters).frame()

    def table(self, name: str, /, **parameters: Any) -> Table:
        """Return the `columns` and `rows` of `query`, without importing pandas."""
        if parameters.get("run"):  # A query on one run checks that run in its own statement.
            return queries.run_library_query(self.db, name, parameters)
        return self._read_store(queries.run_library_query, name, parameters)

    def cypher(self, text: str, /, *, write: bool = False, **parameters: Any) -> DataFrame:
        """Run the Cypher statement `text` and return its rows.

        Raises BadInput if it writes without `write`, and DigTagError if Neo4j refuses it.
        """
        return self.cypher_table(text, parameters, write=write).frame()

    def cypher_table(self, text: str, parameters: dict[str, Any], *, write: bool = False) -> Table:
        return queries.run_ad_hoc_query(self.db, text, parameters, write)

    def graph(self, run: str) -> Graph:
        """Return a whole run in memory."""
        return graphs.read_consistent_graph(self.db, self.resolve_run_id(run))

    # Explaining one run

    def show(self, run: str) -> overview.Overview:
        """Return a summary of a run. It prints as text, and `to_dict()` gives its JSON form."""
        return self._read_run(overview.build_overview, run)

    def why(self, run: str, id: str | None = None, *, detail: bool = False) -> Explanation:
        """Explain the item `id`, by default the run's result. `detail` gives the long form.

        The result prints as text, and `to_dict()` gives its JSON form. Raises NotFound for an
        unknown `id`.
        """
        return self._read_run(explain_result, run, id, detail)

    def demo(self) -> Explanation:
        """Load a small example run, and return the explanation of its result."""
        return self.why(demo.load_demo_run(self.db))

    def diagnose(self, run: str) -> DataFrame:
        """Return a run's findings, most severe first: kind, severity, ids, message, file, line."""
        return self.findings(run).frame()

    def findings(self, run: str) -> Table:
        """Return the rows of `diagnose`, without importing pandas."""
        return self._read_run(diagnosis.diagnose_run, run)

    def recheck(self, run: str, id: str | None = None, *, limit: int = 10) -> dict[str, Any]:
        """Return up to `limit` ranked `suspects` of a fault, and what it `tainted`.

        `id` names failed evidence, or a wrong version, event or call. The default is the failed
        checks, or else the final answer. Raises NotFound for an unknown `id`.
        """
        return self._read_run(recheck.recheck_run, run, id, limit)

    def trace(self, run: str, text: str) -> dict[str, Any]:
        """Return the `origin` of the value, claim or file name `text`, and its `chain` of uses."""
        return self._read_run(trace.trace_value, run, text)

    def phases(self, run: str, boundaries: Iterable[int] | None = None) -> DataFrame:
        """Return the start, end, pattern and edges of each phase.

        The phases are detected unless `boundaries` gives the steps at which they begin.
        """
        return self.phases_table(run, boundaries).frame()

    def phases_table(self, run: str, boundaries: Iterable[int] | None = None) -> Table:
        steps = None if boundaries is None else list(boundaries)
        return self._read_run(topology.compute_phases, run, steps)

    # Analyzing several runs

    def blame(self, target: str | Path, *, project: str | None = None) -> DataFrame:
        """Return the run, prompt, agent, task and checks behind each write of a file or a commit.

        `target` is the path or the commit hash, and `project` restricts the runs.
        """
        return self.blame_table(target, project=project).frame()

    def blame_table(self, target: str | Path, *, project: str | None = None) -> Table:
        return self._read_store(blame.blame_target, str(target), project)

    def search(self, text: str, **options: Any) -> DataFrame:
        """Return the runs in which one passage contains all the words of `text`.

        `options` are `project` and `limit`.
        """
        return self.search_table(text, **options).frame()

    def search_table(
        self, text: str, *, project: str | None = None, limit: int | None = None
    ) -> Table:
        return self._read_store(search.search_runs, text, project, limit)

    def topology(self, *runs: str, **options: Unpack[TopologyOptions]) -> DataFrame:
        """Return each sender and recipient with its deliveries, probability and pattern.

        `runs` defaults to all. `options` are `tag`, `conversation`, `groups`, `by`, `task` and
        `steps`.
        """
        return self.topology_table(*runs, **options).frame()

    def topology_table(self, *runs: str, **options: Unpack[TopologyOptions]) -> Table:
        return self._read_store(topology.compute_topology, runs, **options)

    def diff(self, a: str, b: str) -> DataFrame:
        """Compare two runs or groups (`tag:NAME`, `conversation:ID`), one row for each aspect."""
        return self.diff_table(a, b).frame()

    def diff_table(self, a: str, b: str) -> Table:
        return self._read_store(diff.diff_runs, a, b)

    def decisions(self, *runs: str, parquet: str | Path | None = None) -> DataFrame:
        """Return each call and recipient chosen in `runs`, by default all, with its outcome.

        With `parquet`, the rows are also written to that file.
        """
        return self.decisions_table(*runs, parquet=parquet).frame()

    def decisions_table(self, *runs: str, parquet: str | Path | None = None) -> Table:
        table = self._read_store(
            lambda db: decisions.build_decision_table(db, selection.select_runs(db, runs))
        )
        if parquet is not None:
            decisions.write_parquet(table, parquet)
        return table

    def recommend(self, kind: str | None = None, *runs: str, **options: Any) -> DataFrame:
        """Rank agents for a `kind` of task by their record in `runs`, by default all.

        `options` are `role` (`work` or `review`) and `goal`, a substring of the tasks' goals.
        """
        return self.recommend_table(kind, *runs, **options).frame()

    def recommend_table(
        self, kind: str | None = None, *runs: str, role: str = "work", goal: str | None = None
    ) -> Table:
        return self._read_store(
            lambda db: recommend.recommend_agents(
                db, selection.select_runs(db, runs), kind, role, goal
            )
        )

    def experiments(self, *names: str, **options: Any) -> ExperimentResults:
        """Run the simulated experiments in `names`, by default all, and return their results.

        `options` are `quick`, `seeds`, `keep` and `progress`. Raises BadInput for an unknown name.
        """
        return experiments.run_experiments(self.db, names, **options)

    # Exporting and viewing

    def export(
        self, run: str, path: str | Path, format: str = "native", *, table: str | None = None
    ) -> None:
        """Write a run to `path` atomically. The path `-` is standard output.

        As `parquet` or `csv`, a file gets one `table` (by default `calls`), and a directory all.
        Raises BadInput for an unknown `format` or `table`.
        """
        exports.export_run(self.db, self.resolve_run_id(run), path, format, table)

    def networkx(self, run: str) -> MultiDiGraph[str]:
        """Return a whole run as a NetworkX graph, whose nodes are named `Label:id`."""
        return network.to_networkx(self.graph(run))

    def report(self, run: str, path: str | Path | None = None) -> Path:
        """Write a run's report to `path`, by default `dig-tag-RUN.html`, and return the path."""
        return write_run_report(self.db, self.resolve_run_id(run), path)

    def browser(self, run: str | None = None, *, url: str | None = None) -> BrowserLink:
        """Return the link that opens Neo4j Browser on `run`. `url` locates your own Browser."""
        layout = self.server.layout if self.server else None
        run_id = None if run is None else self.resolve_run_id(run)
        return build_browser_link(self.db.address, layout, run_id, url)

    # Evolution

    def library(self, name: str = "main") -> Library:
        """Return the library `name` of agents, teams, rules and skills. It need not exist yet."""
        return Library(self.db, name)

    def evolver(self, model: str | Llm, library: str = "main", **options: Any) -> Evolver:
        """Return an evolver, which uses `model` to solve tasks and to revise `library`."""
        llm = model if isinstance(model, Llm) else Llm(model)
        return Evolver(self.library(library), llm, **options)

    # Maintenance

    def export_all(self, path: str | Path) -> int:
        """Write every run and library to the zip file `path`, and return the number of runs."""
        return archive.write_archive(self.db, Path(path))

    def import_all(self, path: str | Path, *, check: bool = True) -> DataFrame:
        """Load an archive that `export_all` wrote. The rows and `check` are those of `ingest`.

        Raises BadInput for a damaged archive, and Conflict if the store has a different library.
        """
        return _collect_results(self.iter_import(path), check)

    def iter_import(self, path: str | Path) -> Iterator[IngestResult]:
        """Yield the results of `import_all` one at a time."""
        return archive.import_archive(self.db, Path(path))

    def verify(self, run: str | None = None) -> DataFrame:
        """Return a row for each problem in the stored graph of `run`, by default of every run."""
        return self.verify_table(run).frame()

    def verify_table(self, run: str | None = None) -> Table:
        problems = (
            verification.verify_runs(self.db, [self.resolve_run_id(run)])
            if run
            else verification.verify_store(self.db)
        )
        return Table(
            list(verification.VerificationProblem._fields), [list(problem) for problem in problems]
        )

    def _create_redaction_key(self) -> bytes:
        # A user's own server may be shared, so it never receives this machine's key.
        if self.server is None:
            return secrets.token_bytes(KEY_LENGTH)
        return read_or_create_key(self.server.layout.home)

    def _read_run[**P, T](
        self,
        analyze: Callable[Concatenate[Database, str, P], T],
        run: str,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        return consistency.read_run_consistently(
            self.db, run, lambda id: analyze(self.db, id, *args, **kwargs)
        )

    def _read_store[**P, T](
        self, analyze: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return consistency.read_store_consistently(
            self.db, lambda: analyze(self.db, *args, **kwargs)
        )


def build_results_table(results: Iterable[IngestResult]) -> Table:
    columns = [field.name for field in fields(IngestResult) if field.repr]
    return Table(columns, [[getattr(result, column) for column in columns] for result in results])


def _collect_results(pending: Iterable[IngestResult], check: bool) -> DataFrame:
    results = list(pending)
    if check and (errors := [item.error or "" for item in results if item.status == "failed"]):
        raise BadInput("\n".join(errors))
    return build_results_table(results).frame()


def _to_list(tags: Iterable[str]) -> list[str]:
    """One string is one tag, not a sequence of characters."""
    return [tags] if isinstance(tags, str) else list(tags)
