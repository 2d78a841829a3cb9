"""Run kernels on several threads. The threads live for one call, so a fork inherits none."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from tightcut._arrays import check_workers

Item = TypeVar("Item")
Result = TypeVar("Result")
_LEAST_SHARE = 1 << 17  # pixels that repay a thread


def thread_count(workers: int | None, pixels: int) -> int:
    """Return how many threads a grid gets, of at most `workers`."""
    check_workers(workers)
    return 1 if pixels < 2 * _LEAST_SHARE else min(int(workers or _cores()), pixels // _LEAST_SHARE)


def each(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Return the function's result for each item, in order. Each call should be short."""
    if threads == 1 or len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def exhaust(jobs: Sequence[Iterable[None]], threads: int) -> Iterator[None]:
    """Run jobs that pause often. On one thread we pause with them; on more, Ctrl-C ends each at a pause."""
    if threads == 1 or len(jobs) < 2:
        for job in jobs:
            yield from job
        return
    stopped = Event()
    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(lambda job: any(stopped.is_set() for _ in job), jobs))
        finally:
            stopped.set()


def _cores() -> int:
    """Count the cores that we may use. Pools of processes set `OMP_NUM_THREADS` to share them out."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, max(int(limit), 1)) if limit.isdecimal() else cores
