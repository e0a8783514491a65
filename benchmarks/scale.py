"""Measure a store of a million calls, in runs of different shapes. Takes about twelve minutes."""

import argparse
import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from benchmarks import workloads
from benchmarks.measure import (
    check_at_least,
    check_at_most,
    measure_median_seconds,
    measure_seconds,
    open_configured_store,
    open_temporary_store,
    print_metrics,
    run_command,
)
from benchmarks.workloads import WorkloadBuilder
from dig_tag import cypher
from dig_tag.exports import DOCUMENT_FORMATS, TABLE_FORMATS
from dig_tag.live import ProvenanceTools, TeamTools

TYPICAL_CALL_COUNT = 300
EXAMPLE_IDS = {"TaskVersion": "q9", "Task": "k2", "Event": "e9", "Call": "h2.1", "Activation": "h2"}


def measure_ingest_rate(store, directory, builders: Iterable[WorkloadBuilder]):
    """Ingest the runs of `builders` from one file, and return calls per second."""
    call_count, path = 0, directory / "runs.jsonl"
    with path.open("w") as file:
        for builder in builders:
            call_count += builder.call_count
            file.writelines(json.dumps(record) + "\n" for record in builder.records)
    return call_count / measure_seconds(lambda: store.ingest(path))


def measure_reference_rate(store, directory, name):
    return measure_ingest_rate(
        store, directory, [workloads.generate_team_run(name, 20_000, seed=5)]
    )


def populate_store(store, directory, size_fraction):
    shapes = {
        "one huge run": workloads.generate_team_run("huge", int(100_000 * size_fraction), size=100),
        "a long chain": workloads.generate_chain_run("chain", int(30_000 * size_fraction)),
        "5,000 agents": workloads.generate_fan_out_run("crowd", int(5000 * size_fraction)),
        "1 MB payloads": workloads.generate_team_run("heavy", 60, size=2**20),
    }
    rates = {
        shape: round(measure_ingest_rate(store, directory, [shapes.pop(shape)]))
        for shape in list(shapes)
    }
    small_run_rates = []
    for first_index in range(0, int(20_000 * size_fraction), 1000):
        runs = (
            workloads.generate_team_run(f"small-{n}", 30, size=100, seed=n)
            for n in range(first_index, first_index + 1000)
        )
        small_run_rates.append(measure_ingest_rate(store, directory, runs))
    return rates | {
        "small runs": round(len(small_run_rates) / sum(1 / rate for rate in small_run_rates))
    }


def time_library_queries(store):
    """Return the milliseconds of each query that takes a run, on the typical run."""
    durations = {}
    for query in cypher.load_query_catalogue().values():
        required = [p for p in query.parameters if not p.optional and p.type != "Run"]
        if any(p.type == "Run" for p in query.parameters) and all(
            p.type in EXAMPLE_IDS for p in required
        ):
            parameters = {"run": "typical"} | {p.name: EXAMPLE_IDS[p.type] for p in required}
            durations[query.name] = 1000 * measure_median_seconds(
                lambda q=query, g=parameters: store.query(q.name, **g)
            )
    return durations


def time_operations_by_shape(store, directory):
    """Return the seconds of each operation by run. The typical run warms up the plan cache."""
    operations = {
        name: getattr(store, name)
        for name in ("why", "show", "diagnose", "recheck", "topology", "phases", "verify")
    }
    operations["report"] = lambda run: store.report(run, directory / "out")
    for format in (*DOCUMENT_FORMATS, *TABLE_FORMATS):
        if format != "dig-tag.v3":  # Quadratic, since it lists every activation's inputs.
            operations[format] = lambda run, f=format: store.export(run, directory / "out", f)
    durations = {
        "typical": {
            n: measure_median_seconds(partial(operation, "typical"), 3)
            for n, operation in operations.items()
        }
    }
    for run in ("huge", "chain", "crowd", "heavy"):
        durations[run] = {
            name: measure_seconds(partial(operation, run)) for name, operation in operations.items()
        }
    return {run: round_durations(values) for run, values in durations.items()}


def time_mcp_tools(store, run):
    """Return the milliseconds of each MCP tool on `run`, excluding the transport."""
    with store.record(run) as recorder, TeamTools(recorder, "guest") as team:
        tools_by_name = {tool.name: tool for tool in (*team, *ProvenanceTools(store, lambda: run))}
        durations = defaultdict(list)

        def call_tool(name, /, **arguments):
            started = time.perf_counter()
            reply = tools_by_name[name](**arguments)
            durations[name].append(1000 * (time.perf_counter() - started))
            answer = json.loads(reply)
            assert "error" not in answer, answer
            return answer

        for _ in range(5):
            parent = call_tool(
                "edit", version=call_tool("open", goal="Review")["version"], goal="Review all"
            )
            parts = call_tool(
                "split", version=parent["version"], parts=[{"goal": "A"}, {"goal": "B"}]
            )
            updated_versions = [
                call_tool("update", version=p["version"], state="done")["version"] for p in parts
            ]
            call_tool(
                "close",
                task=(parent := call_tool("join", versions=updated_versions, goal="All"))["task"],
            )
            call_tool("attach", version=parent["version"], payload="Checked", verdict="pass")
            call_tool("send", to=["lead"], text="Done")
            call_tool("read", id=parent["version"])
            call_tool("query", name="lineage", parameters={"version": "q9"})
            call_tool("cypher", text="MATCH (r:Run {dig_key: 'typical'}) RETURN r.calls")
            for name in ("inbox", "observe", "runs", "why", "diagnose"):
                call_tool(name)
    return {name: round(statistics.median(values)) for name, values in durations.items()}


def time_cross_run_queries(store):
    operations = {
        "runs": store.runs,
        "search, 20 hits": lambda: store.search("revenue citation", limit=20),
        "search, no hit": lambda: store.search("absent"),
        "blame": lambda: store.blame("src/17.py"),
    }
    durations = {
        name: measure_median_seconds(operation, 3) for name, operation in operations.items()
    }
    return round_durations(durations | {"recommend": measure_seconds(store.recommend)})


def time_maintenance():
    """Time maintenance of 1,000 small runs, and the update of a run that grows a hundredfold."""
    with open_temporary_store() as (store, directory):
        measure_ingest_rate(
            store,
            directory,
            (workloads.generate_team_run(f"r{n}", 30, size=100, seed=n) for n in range(1000)),
        )
        operations = {
            "verify": store.verify,
            "export_all": lambda: store.export_all(directory / "all.zip"),
            "prune": lambda: store.prune(older_than="1s"),
            "import_all": lambda: store.import_all(directory / "all.zip"),
        }
        durations = {name: measure_seconds(operation) for name, operation in operations.items()}
        builder = workloads.generate_team_run("grows", 50_000, size=100)
        full_path = builder.write_records(directory / "whole.jsonl")
        del builder.records[len(builder.records) // 100 :]
        store.ingest(builder.write_records(directory / "start.jsonl"))
        return round_durations(
            durations | {"update": measure_seconds(lambda: store.ingest(full_path))}
        )


def round_durations(durations):
    return {name: float(f"{duration:.2g}") for name, duration in durations.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="the fraction of the full size")
    size_fraction = parser.parse_args().share
    with open_configured_store() as (store, directory):
        measure_reference_rate(store, directory, "warm-up")
        empty_store_rate = measure_reference_rate(store, directory, "first")
        metrics = {"calls_per_s": populate_store(store, directory, size_fraction)}
        metrics["rate_kept"] = check_at_least(
            measure_reference_rate(store, directory, "last-probe") / empty_store_rate, 0.8
        )
        print(metrics, file=sys.stderr)
        measure_ingest_rate(
            store, directory, [workloads.generate_team_run("typical", TYPICAL_CALL_COUNT)]
        )
        metrics["calls_stored"] = int(store.runs()["calls"].sum())
        durations = time_library_queries(store)
        metrics["queries_timed"] = len(durations)
        metrics["slowest_query_ms"] = check_at_most(max(durations.values()), 20)
        metrics["queries_over_10_ms"] = {
            name: round(ms) for name, ms in durations.items() if ms > 10
        }
        metrics["topology_query_s"] = check_at_most(
            measure_median_seconds(lambda: store.query("topology")), 1
        )
        metrics["topology_with_patterns_s"] = check_at_most(
            measure_median_seconds(store.topology), 1
        )
        metrics["topology_command_s"] = round(
            measure_median_seconds(lambda: run_command("topology")), 2
        )
        for arguments in (("runs",), ("why", "typical"), ("why", "last")):
            metrics[" ".join(arguments)] = check_at_most(
                measure_median_seconds(lambda w=arguments: run_command(*w)), 0.8
            )
        print(metrics, file=sys.stderr)
        metrics["over_all_runs_s"] = time_cross_run_queries(store)
        metrics["on_each_shape_s"] = time_operations_by_shape(store, directory)
        metrics["tools_ms"] = {run: time_mcp_tools(store, run) for run in ("typical", "huge")}
    metrics["upkeep_s"] = time_maintenance()
    print_metrics(metrics)


if __name__ == "__main__":
    main()
