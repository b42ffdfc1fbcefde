"""Calling the user's functions on a generation, in this process or in workers.

Workers import this module, so it does not import numba.
"""

import functools
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.arrays import one_each, solutions
from ga.search.constraints import Constraint

_PAUSE_SECONDS = 0.05
_TASKS_PER_WORKER = 4  # evens out solutions that take unequal time


@dataclass
class Tally:
    """The results so far of a generation's solutions, in order. Violations may run ahead of values."""

    values: list[float] = field(default_factory=list)
    violations: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Objective:
    function: Callable[[Any], Any]
    constraints: Sequence[Constraint]
    vectorized: bool

    def evaluate(self, rows: NDArray[Any], tally: Tally) -> Iterator[None]:
        """Add the rows' results to the tally, pausing now and then. The functions may overwrite `rows`."""
        excess = np.zeros(len(rows))
        for constraint in self.constraints:
            excess += constraint.violations(self._apply(constraint.function, rows), len(rows))
        tally.violations[len(tally.values) :] = excess.tolist()
        if self.vectorized:
            values = one_each(self.function(rows), len(rows), "values from the vectorized objective")
            tally.values.extend(values.astype(np.float64).tolist())
            return
        function, record, clock = self.function, tally.values.append, time.monotonic
        pause = clock() + _PAUSE_SECONDS
        for solution in solutions(rows):
            value = function(solution)
            record(float(value) if isinstance(value, float | int) else _number(value))
            if clock() > pause:
                yield
                pause = clock() + _PAUSE_SECONDS

    def evaluate_in(self, pool: Any, rows: NDArray[Any], tally: Tally) -> Iterator[None]:
        """Like `evaluate`, but on a pool from `worker_pool` that returns a generator."""
        import joblib

        tasks = joblib.effective_n_jobs(pool.n_jobs) * (1 if self.vectorized else _TASKS_PER_WORKER)
        # Rows travel inside the callable. As arguments, Dask would store them on one worker, which may die.
        calls = (
            functools.partial(self._tally, share) for share in np.array_split(rows, min(tasks, len(rows)))
        )
        parts = pool(joblib.delayed(call)() for call in calls)
        try:
            for part in parts:
                tally.violations[len(tally.values) :] = part.violations
                tally.values.extend(part.values)
                yield
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of tasks that we mean to cancel
                parts.close()

    def _tally(self, rows: NDArray[Any]) -> Tally:
        tally = Tally()
        for _ in self.evaluate(rows.copy(), tally):
            pass
        return tally

    def _apply(self, function: Callable[[Any], Any], rows: NDArray[Any]) -> Any:
        if self.vectorized:
            return function(rows.copy())
        return [np.array(function(solution)) for solution in solutions(rows.copy())]


def _number(value: Any) -> float:
    if isinstance(value, np.integer | np.floating):
        return float(value)
    try:
        (number,) = np.ravel(value).tolist()
        if not isinstance(number, str):
            return float(number)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"the objective must return one real number, not {value!r:.80}")
