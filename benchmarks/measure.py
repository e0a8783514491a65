"""Shared benchmark utilities: temporary stores, timers, and comparisons with targets."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dig_tag
from dig_tag.server import ManagedServer
lazy from dig_tag.api import Store


@contextmanager
def use_temporary_home():
    """Set DIG_TAG_HOME to a temporary directory, and stop its server on exit."""
    with tempfile.TemporaryDirectory(prefix="dig-tag-") as directory:
        os.environ.pop("NEO4J_URI", None)
        os.environ["DIG_TAG_HOME"] = directory
        try:
            yield Path(directory)
        finally:
            ManagedServer().stop()


@contextmanager
def open_temporary_store() -> Iterator[tuple[Store, Path]]:
    with use_temporary_home() as home, dig_tag.connect() as store:
        yield store, home


@contextmanager
def open_configured_store() -> Iterator[tuple[Store, Path]]:
    """Yield the store in DIG_TAG_HOME, or else a temporary one, and a temporary directory."""
    if "DIG_TAG_HOME" not in os.environ:
        with open_temporary_store() as store_and_directory:
            yield store_and_directory
        return
    with tempfile.TemporaryDirectory(prefix="dig-tag-") as directory, dig_tag.connect() as store:
        yield store, Path(directory)


def measure_seconds(operation):
    started = time.perf_counter()
    operation()
    return time.perf_counter() - started


def measure_median_seconds(operation, repeats=5):
    """Time `operation` after one warm-up call, because Neo4j plans a statement on first use."""
    operation()
    return statistics.median(measure_seconds(operation) for _ in range(repeats))


def run_command(*args):
    """Run the installed `dig-tag` in a subprocess, and return its standard output."""
    program = Path(sys.executable).with_name("dig-tag")
    return subprocess.run([program, *map(str, args)], check=True, capture_output=True).stdout


def check_at_most(value, target):
    return {"value": round(value, 3), "at_most": target, "met": value <= target}


def check_at_least(value, target):
    return {"value": round(value, 3), "at_least": target, "met": value >= target}


def print_metrics(metrics):
    print(json.dumps(metrics, indent=2))
