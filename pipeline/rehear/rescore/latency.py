"""How long the second pass takes over one list."""

import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rehear.formats.nbest import Nbest
from rehear.threads import threaded_map


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: list[float] = []

    def map(self, work: Callable[[Nbest], Nbest], lists: Iterable[Nbest], jobs: int) -> Iterator[Nbest]:
        """Each list is worked on by one thread. The first is done twice, so that start-up is not counted."""

        def timed(nbest: Nbest) -> Nbest:
            if not self._seconds:
                work(nbest)
            started = time.perf_counter()
            result = work(nbest)
            self._seconds.append(time.perf_counter() - started)
            return result

        return threaded_map(timed, lists, jobs)

    def percentiles(self) -> dict[str, float]:
        """In milliseconds."""
        return {
            f"P{rank}": round(1000 * np.percentile(self._seconds or [0], rank), 2) for rank in (50, 90, 99)
        }

    def describe(self) -> str:
        return "latency per list: " + ", ".join(
            f"{name} {value} ms" for name, value in self.percentiles().items()
        )
