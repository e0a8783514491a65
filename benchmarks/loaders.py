"""Time each loader on a directory of traces, from file to in-memory graph, with no database."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.measure import measure_median_seconds, print_metrics
from dig_tag.ingest import reading
from dig_tag.loaders.base import Trace
from dig_tag.loaders.spans.mapping import build_span_records
from dig_tag.model import rules


def build_graphs(path):
    for result, trace in reading.read_file(path, False, None):
        if isinstance(trace, Trace):
            yield result.format, trace.companions, rules.build(result.run, trace.records)
        elif trace is not None:
            records = build_span_records(trace.trace_id, trace.format, trace.spans)
            yield result.format, [], rules.build(result.run, records)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    totals = defaultdict(Counter)
    for path, _ in reading.list_files([parser.parse_args().directory]):
        if file_graphs := list(build_graphs(path)):
            format, companions, _ = file_graphs[0]
            totals[format].update(
                files=1,
                megabytes=sum(Path(file).stat().st_size for file in (path, *companions)) / 1e6,
                calls=sum(graph.run.calls for *_, graph in file_graphs),
                elapsed=measure_median_seconds(lambda path=path: list(build_graphs(path)), 3),
            )
    print_metrics(
        {
            format: {"files": total["files"]}
            | {
                f"{quantity}_per_s": round(total[quantity] / total["elapsed"])
                for quantity in ("megabytes", "calls")
            }
            for format, total in sorted(totals.items())
        }
    )


if __name__ == "__main__":
    main()
