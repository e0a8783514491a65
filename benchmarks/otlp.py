"""Compare dig-tag, MLflow and Phoenix, with one sender, the same spans and empty stores."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.measure import check_at_least, check_at_most, print_metrics
from benchmarks.servers import DigTagServer, MlflowServer, PhoenixServer
from benchmarks.traces import GeneratedTraces


def measure_ingestion(server, traces: GeneratedTraces, stored_count=0):
    """Return spans per second, and the seconds from the last reply until all are queryable."""
    bodies, started = traces.encode_requests(), time.perf_counter()
    for body in bodies:
        server.send_request(body)
    acknowledged = time.perf_counter()
    while not server.has_span_count(stored_count + len(traces.spans)):
        time.sleep(0.05)
    finished = time.perf_counter()
    return round(len(traces.spans) / (finished - started)), round(finished - acknowledged, 2)


def measure_server(server_class, bin_directory, traces, second_traces):
    span_count = len(traces.spans)
    with tempfile.TemporaryDirectory() as home, server_class(Path(home), bin_directory) as server:
        rate, lag = measure_ingestion(server, traces)
        memory = server.peak_memory
        query_seconds, rows = server.query_delegations()
        second_rate = second_traces and measure_ingestion(server, second_traces, span_count)[0]
        store_bytes, log_bytes = server.measure_disk_usage()
    return {
        "spans_per_s": rate,
        "spans_per_s_for_as_many_again": second_rate,
        "queryable_after_last_reply_s": lag,
        "delegations_s": round(query_seconds, 4),
        "delegations_true": {
            (sender, recipient): delegation_count for sender, recipient, delegation_count in rows
        }
        == traces.delegations,
        "store_bytes_per_span": store_bytes // (2 * span_count if second_traces else span_count),
        "log_mib": log_bytes >> 20,
        "peak_memory_mib": memory >> 20,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlflow", type=Path, help="a virtual environment with MLflow")
    parser.add_argument("--phoenix", type=Path, help="a virtual environment with Phoenix")
    parser.add_argument("--spans", type=int, default=50_000)
    parser.add_argument("--trace-size", type=int, default=50)
    args = parser.parse_args()
    traces, second_traces = (
        GeneratedTraces(args.spans // args.trace_size, args.trace_size, seed) for seed in (0, 1)
    )
    dig_tag_metrics = measure_server(DigTagServer, Path(), traces, second_traces)
    metrics, targets = {"dig-tag": dig_tag_metrics}, {}
    targets["queryable_s"] = check_at_most(dig_tag_metrics["queryable_after_last_reply_s"], 2)
    if args.mlflow:
        peer_metrics = metrics["MLflow"] = measure_server(
            MlflowServer, args.mlflow.absolute() / "bin", traces, second_traces
        )
        for metric, factor in (("spans_per_s", 2), ("spans_per_s_for_as_many_again", 3)):
            targets[f"{metric}_over_mlflow"] = check_at_least(
                dig_tag_metrics[metric] / peer_metrics[metric], factor
            )
        for metric in ("store_bytes_per_span", "peak_memory_mib"):
            targets[f"{metric}_over_mlflow"] = check_at_most(
                dig_tag_metrics[metric] / peer_metrics[metric], 1
            )
    if args.phoenix:
        peer_metrics = metrics["Phoenix"] = measure_server(
            PhoenixServer, args.phoenix.absolute() / "bin", traces, None
        )
        speed_up = peer_metrics["delegations_s"] / dig_tag_metrics["delegations_s"]
        targets["delegations_over_phoenix"] = check_at_least(speed_up, 10)
    print_metrics(metrics | {"targets": targets})


if __name__ == "__main__":
    main()
