"""Speeding up bulk work: overlapping Python with Neo4j, and pausing the garbage collector."""

import gc
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

CONCURRENCY = 2


def map_concurrently[A, B](function: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """`map` in threads. Item `i` starts only after item `i - CONCURRENCY` has finished."""
    futures: deque[Future[B]] = deque()
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        for item in items:
            results = [futures.popleft().result()] if len(futures) == CONCURRENCY else []
            futures.append(pool.submit(function, item))
            yield from results
        while futures:
            yield futures.popleft().result()


@contextmanager
def disable_gc() -> Iterator[None]:
    """Disable the cycle collector, which would repeatedly scan a run's many small objects."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
