"""Work spread over cores. Threads suffice: torch, libsndfile and our kernels all release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def available_cores() -> int:
    """Those that a cluster's scheduler granted, where there is one."""
    return os.process_cpu_count() or 1


def threaded_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    """Results in order. It reads only a few items ahead, so memory stays flat."""
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(work, items, buffersize=4 * jobs)
