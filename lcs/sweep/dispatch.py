"""Keeping the workers supplied with legs, and finding which run is to blame when one of them dies."""

import functools
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, Self, TypeAlias

import joblib

from ga.support.parallel import worker_pool
from lcs.sweep.leg import Leg

Job: TypeAlias = Callable[[], Leg]
_OPTIONS = {"return_as": "generator_unordered", "batch_size": 1, "pre_dispatch": "n_jobs"}


class _Queue:
    """The runs that wait for a leg, as joblib's input. Unlike a generator, it can be empty and refill."""

    def __init__(self, numbers: Iterable[int], job: Callable[[int], Job]) -> None:
        self.waiting, self._job = deque(numbers), job
        self.away: set[int] = set()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not self.waiting:
            raise StopIteration
        number = self.waiting.popleft()
        self.away.add(number)
        # The job travels inside the callable. As an argument, Dask would store it on a worker, which may die.
        return joblib.delayed(functools.partial(_numbered, number, self._job(number)))()


class Dispatcher:
    """Takes numbered runs through their legs. `job` prepares a run's next leg, and `keep` receives it."""

    def __init__(
        self, numbers: Iterable[int], job: Callable[[int], Job], keep: Callable[[int, Leg], None]
    ) -> None:
        self._job, self._keep = job, keep
        self._queue = _Queue(numbers, job)
        self._suspects: deque[int] = deque()

    def complete(self, workers: int | str) -> None:
        while self._queue.waiting or self._suspects:
            with worker_pool(workers, **_OPTIONS) as pool:
                self._use(pool)

    def _use(self, pool: Any) -> None:
        """Go on until the work is done or the pool breaks.

        A dead worker takes every leg under way with it. Each is then tried alone, where it can be blamed.
        """
        while self._suspects:
            suspect = self._suspects.popleft()
            if error := self._drain(pool, _Queue([suspect], self._job)):
                self._keep(suspect, Leg.failed(error))
                return
        while self._queue.waiting:
            if self._drain(pool, self._queue):
                self._suspects.extend(sorted(self._queue.away))
                self._queue.away.clear()
                return

    def _drain(self, pool: Any, queue: _Queue) -> Exception | None:
        """Keep the legs as they come back, and return the error if the pool breaks."""
        with closing(_arrivals(pool, queue)) as arrivals:
            while True:
                try:
                    number, leg = next(arrivals)
                except StopIteration:
                    return None
                except Exception as error:
                    if not queue.away:  # no run can be the cause
                        raise
                    return error
                queue.away.remove(number)
                self._keep(number, leg)
                if not leg.is_last:
                    self._queue.waiting.appendleft(number)


def _numbered(number: int, job: Job) -> tuple[int, Leg]:
    return number, job()


def _arrivals(pool: Any, queue: _Queue) -> Generator[tuple[int, Leg], None, None]:
    arrivals = pool(queue)
    try:
        for arrival in arrivals:  # noqa: UP028 (`yield from` would close it before the filter is set)
            yield arrival
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's advice about results that went unread
            arrivals.close()
