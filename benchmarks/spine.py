"""Time the main path: ingestion, lineage queries, whole commands and a cold start."""

import random
from concurrent.futures import ThreadPoolExecutor

import dig_tag
from benchmarks import workloads
from benchmarks.measure import (
    check_at_least,
    check_at_most,
    measure_median_seconds,
    measure_seconds,
    open_temporary_store,
    print_metrics,
    run_command,
)


def measure_ingest_rate(store, home, workload: workloads.WorkloadBuilder):
    path = workload.write_records(home / "run.jsonl")
    return check_at_least(workload.call_count / measure_seconds(lambda: store.ingest(path)), 4000)


BASELINE_STATEMENT = """
UNWIND range(0, size($texts) - 1) AS i
CREATE (:Bare {i: i, args: $texts[i]})-[:RETURNED]->(e:Bare {payload: $texts[i]})
WITH collect(e) AS events
UNWIND range(2, size(events) - 1) AS i
WITH events[i] AS e, events[i - 1] AS previous, events[i - 2] AS earlier
CREATE (previous)-[:PRECEDES]->(e), (earlier)-[:PRECEDES]->(e)
"""


def measure_baseline_rate(store):
    """Return calls per second for plain Cypher that writes 2 nodes and 3 relationships a call."""
    texts = [workloads.generate_text(random.Random(n), 300) for n in range(500)]

    def write_batches():
        with ThreadPoolExecutor(2) as pool:
            list(
                pool.map(
                    lambda _: store.cypher(BASELINE_STATEMENT, write=True, texts=texts), range(40)
                )
            )

    return round(20_000 / measure_median_seconds(write_batches, 1))


def main():
    with open_temporary_store() as (store, home):
        store.ingest(
            workloads.generate_team_run("warm-up", 20_000, seed=1).write_records(home / "run.jsonl")
        )
        team_workload = workloads.generate_team_run("team", 10_000, seed=2)
        metrics = {"calls_per_s, 10,000 calls": measure_ingest_rate(store, home, team_workload)}
        queries = {
            "lineage": {"version": f"q{team_workload.version_count}"},
            "ancestry": {"event": f"e{team_workload.event_count}"},
            "dependents": {"event": "e1"},
            "flow": {},
        }
        for name, parameters in queries.items():
            duration = measure_median_seconds(
                lambda n=name, g=parameters: store.query(n, run="team", **g)
            )
            metrics[f"{name}_ms"] = check_at_most(1000 * duration, 100)
        for arguments in (("runs",), ("why", "team")):
            metrics[f"{arguments[0]}_command_s"] = check_at_most(
                measure_median_seconds(lambda w=arguments: run_command(*w)), 0.8
            )
        large_workload = workloads.generate_team_run("large", 100_000, seed=3)
        metrics["calls_per_s, 100,000 calls"] = measure_ingest_rate(store, home, large_workload)
        metrics["calls_per_s, 10,000 updates"] = measure_ingest_rate(
            store, home, workloads.generate_chain_run("chain", 10_000)
        )
        metrics["calls_per_s, bare Neo4j"] = measure_baseline_rate(store)
        dig_tag.server.ManagedServer().stop()
        metrics["stopped_to_first_answer_s"] = check_at_most(
            measure_seconds(lambda: run_command("runs")), 8
        )
    print_metrics(metrics)


if __name__ == "__main__":
    main()
