"""Run every program under every instrumentation against a receiver, and print the scores.

Run this with dig-tag's Python, on the same database as a running `dig-tag serve`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from scoring import FactComparison, score_program

import dig_tag

EXAMPLES_DIRECTORY = Path(__file__).parent
INSTRUMENTATIONS = {
    "openai": ("openinference", "openllmetry", "genai"),
    "langgraph": ("openinference", "openllmetry", "genai"),
    "autogen": ("openinference", "genai"),
    "pydantic": ("openinference", "genai"),
}
INGEST_DELAY_SECONDS = 2  # From a trace's last span until its graph can be queried.


def run_programs(options: argparse.Namespace) -> dict[str, dict]:
    """Return the ground truth of each run, by `program.instrumentation`."""
    truths = {}
    env = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": options.endpoint}
    for path in sorted(EXAMPLES_DIRECTORY.glob("programs/*.py")):
        program = path.stem
        if program.endswith("_helpers") or (options.programs and program not in options.programs):
            continue
        for instrumentation in INSTRUMENTATIONS[program.partition("_")[0]]:
            print(f"Running {program} with {instrumentation}", file=sys.stderr)
            command = [options.python, EXAMPLES_DIRECTORY / "run_one.py", program, instrumentation]
            output = subprocess.check_output(command + options.keep, env=env)
            truths[f"{program}.{instrumentation}"] = json.loads(output)
    return truths


def print_scores(scores: dict[str, dict[str, FactComparison]]) -> None:
    print(f"{'correct/actual/expected':42}{'deliveries':>12}{'actions':>12}  tokens")
    for name, by_category in scores.items():
        counts = (by_category[category] for category in ("deliveries", "actions"))
        cells = (
            f"{result.correct_count}/{result.actual.total()}/{result.expected.total()}".rjust(12)
            for result in counts
        )
        print(
            f"{name:42}{''.join(cells)}  {'exact' if by_category['tokens'].is_exact else 'wrong'}"
        )
    for category in ("deliveries", "actions"):
        column = [by_category[category] for by_category in scores.values()]
        correct = sum(result.correct_count for result in column)
        actual, expected = (
            sum(result.actual.total() for result in column),
            sum(result.expected.total() for result in column),
        )
        print(
            f"{category}: precision {correct / max(actual, 1):.2f} ({correct}/{actual}), "
            f"recall {correct / expected:.2f} ({correct}/{expected})"
        )


def run_benchmark() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="the programs to run (default: all)")
    parser.add_argument(
        "--python", default=sys.executable, help="an interpreter with the frameworks"
    )
    parser.add_argument("--endpoint", default="http://127.0.0.1:4318")
    parser.add_argument("--keep", nargs=1, default=[], metavar="DIRECTORY", help="save the traces")
    truths = run_programs(parser.parse_args())
    time.sleep(INGEST_DELAY_SECONDS)
    with dig_tag.connect() as store:
        print_scores({name: score_program(store, truth) for name, truth in truths.items()})


if __name__ == "__main__":
    run_benchmark()
