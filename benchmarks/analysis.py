"""Time each analysis on a run of 10,000 calls, and on one of ten times that size.

An optional argument sets the smaller call count.
"""

import sys

from benchmarks import workloads
from benchmarks.measure import (
    check_at_most,
    measure_median_seconds,
    open_temporary_store,
    print_metrics,
)

TARGET_SECONDS = 2
TARGET_GROWTH = 15  # The maximum slowdown for ten times the calls.


def build_analyses(store, run, workload):
    last_version = f"q{workload.version_count}"
    calls_with_results = [record for record in workload.records if record.get("returned")]
    words = calls_with_results[len(calls_with_results) // 2]["returned"][0]["payload"][
        "text"
    ].split()[:7]
    return {
        "topology": lambda: store.topology(run),
        "topology by task": lambda: store.topology(run, by="task"),
        "phases": lambda: store.phases(run),
        "diff": lambda: store.diff(run, run),
        "diagnose": lambda: store.diagnose(run),
        "recheck": lambda: store.recheck(run),
        "recheck of a version": lambda: store.recheck(run, last_version),
        "trace": lambda: store.trace(run, " ".join(words)),
        "decisions": lambda: store.decisions(run),
        "recommend": lambda: store.recommend(None, run),
    }


def time_analyses(store, home, call_count, repeats):
    workload = workloads.generate_team_run(run := f"team-{call_count}", call_count, seed=2)
    store.ingest(workload.write_records(home / "run.jsonl"))
    operations = build_analyses(store, run, workload)
    return {
        name: measure_median_seconds(analysis, repeats) for name, analysis in operations.items()
    }


def main(call_count=10_000):
    with open_temporary_store() as (store, home):
        base_seconds, large_seconds = (
            time_analyses(store, home, call_count, 5),
            time_analyses(store, home, 10 * call_count, 3),
        )
    metrics = {}
    for name, duration in base_seconds.items():
        metrics[f"{name}_s, {call_count:,} calls"] = check_at_most(duration, TARGET_SECONDS)
        metrics[f"{name}, growth to {10 * call_count:,}"] = check_at_most(
            large_seconds[name] / duration, TARGET_GROWTH
        )
    print_metrics(metrics)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
