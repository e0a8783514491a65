"""Time the recorder: calls early and late in a run, MCP calls, and eight concurrent writers.

It uses the server in DIG_TAG_HOME if that is set, and otherwise one in a temporary home.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

lazy from mcp import Client, StdioServerParameters

import dig_tag
from benchmarks.measure import (
    check_at_least,
    check_at_most,
    measure_seconds,
    print_metrics,
    use_temporary_home,
)

SAMPLE_SIZE = 1000  # Consecutive calls in each latency sample.
WRITER_COUNT = 8


def record_calls(run, name="worker"):
    """Record calls indefinitely, and yield each latency in ms. 20% are sends."""

    def time_call(method, *args, **options):
        started = time.perf_counter()
        result = method(*args, **options)
        yield 1000 * (time.perf_counter() - started)
        return result

    while True:
        with run.activation(name) as agent:
            task = yield from time_call(agent.open, "Summarise the paper", {"status": "pending"})
            yield from time_call(
                agent.model, "model", "p" * 500, "r" * 300, tokens_in=900, cost=0.01
            )
            yield from time_call(agent.call, "read", {"path": "a.md"}, "t" * 1000, reads="a.md")
            task = yield from time_call(agent.update, task, {"status": "in_progress"})
            yield from time_call(agent.send, task, name)
            yield from time_call(
                agent.model, "model", "p" * 500, "r" * 300, tokens_in=900, cost=0.01
            )
            task = yield from time_call(
                agent.update, task, {"status": "completed", "result": "r" * 80}
            )
            yield from time_call(agent.attach, task, {"check": "test"}, verdict="pass")
            yield from time_call(agent.close, task)
            yield from time_call(agent.send, task, name, "reply")


def take_latencies(calls, count):
    return list(islice(calls, count))


def summarize_latencies(latencies):
    return {
        "median_ms": check_at_most(statistics.median(latencies), 3),
        "p99_ms": check_at_most(statistics.quantiles(latencies, n=100)[-1], 15),
    }


def measure_single_writer(store, call_count):
    with store.record() as run:  # Warms up the server.
        take_latencies(record_calls(run), min(call_count, 5 * SAMPLE_SIZE))
    with store.record() as run:
        calls = record_calls(run)
        take_latencies(calls, 100)
        early_latencies = take_latencies(calls, SAMPLE_SIZE)
        take_latencies(calls, max(0, call_count - 100 - SAMPLE_SIZE))
        late_latencies = take_latencies(calls, SAMPLE_SIZE)
        calls.close()
    return {
        "from_call_100": summarize_latencies(early_latencies),
        f"from_call_{max(call_count, 100 + SAMPLE_SIZE)}": summarize_latencies(late_latencies),
        "late_over_early": check_at_most(
            statistics.median(late_latencies) / statistics.median(early_latencies), 1.2
        ),
    }


async def measure_mcp_calls(count):
    """Time one server, then two that alternate on a run and must read each other's writes."""

    def create_client(agent):
        args = ["-m", "dig_tag", "mcp", "--run", run, "--agent", agent]
        return Client(
            StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ))
        )

    async def call_task_tool(client, tool, **arguments):
        return json.loads((await client.call_tool(tool, arguments)).content[0].text)["version"]

    async def measure_median_latency(clients, version):
        latencies = []
        for index in range(count):
            started = time.perf_counter()
            version = await call_task_tool(
                clients[index % len(clients)], "update", version=version, state=str(index)
            )
            latencies.append(1000 * (time.perf_counter() - started))
        return check_at_most(statistics.median(latencies), 15)

    run = f"mcp-{time.time_ns()}"
    async with create_client("ana") as ana, create_client("bo") as bo:
        return {
            "alone_median_ms": await measure_median_latency(
                [ana], await call_task_tool(ana, "open", goal="One")
            ),
            "in_turns_median_ms": await measure_median_latency(
                [ana, bo], await call_task_tool(bo, "open", goal="Two")
            ),
        }


def record_concurrently(run, name, count):
    with dig_tag.connect() as store, store.record(run) as recorder:
        started, calls = time.time(), record_calls(recorder, name)
        take_latencies(calls, count)
        calls.close()
        return started, time.time()


def measure_concurrent_writers(store, count):
    run = f"writers-{time.time_ns()}"
    with ProcessPoolExecutor(WRITER_COUNT, multiprocessing.get_context("spawn")) as pool:
        writers = [
            pool.submit(record_concurrently, run, f"w{index}", count)
            for index in range(WRITER_COUNT)
        ]
    intervals = [writer.result() for writer in writers if writer.exception() is None]
    stored_count = len(store.table("calls", run=run).rows)
    duration = max(end for _, end in intervals) - min(start for start, _ in intervals)
    return {
        "errors": check_at_most(WRITER_COUNT - len(intervals), 0),
        "calls_lost_or_doubled": check_at_most(abs(stored_count - WRITER_COUNT * count), 0),
        "calls_per_second": round(stored_count / duration),
    }


def measure_file_recording(count):
    with (
        tempfile.TemporaryDirectory() as directory,
        dig_tag.record(Path(directory, "r.jsonl")) as run,
    ):
        calls = record_calls(run)
        duration = measure_seconds(lambda: take_latencies(calls, count))
        calls.close()
    return check_at_least(count / duration, 5000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000, help="the call count of the long run")
    call_count = parser.parse_args().calls
    short_call_count = min(call_count // 10, 500)
    with (
        nullcontext() if "DIG_TAG_HOME" in os.environ else use_temporary_home(),
        dig_tag.connect() as store,
    ):
        print_metrics(
            {
                "committed_call": measure_single_writer(store, call_count),
                "mcp_task_call": asyncio.run(measure_mcp_calls(short_call_count)),
                "eight_writers": measure_concurrent_writers(store, short_call_count),
                "file_calls_per_second": measure_file_recording(call_count),
            }
        )


if __name__ == "__main__":
    main()
