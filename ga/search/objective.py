"""Calling the user's functions on a generation, in this process or in workers.

Workers import this module, so it does not import numba.
"""

import functools
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, solutions, table
from ga.search.constraints import Constraint

_PAUSE_SECONDS = 0.05
_TASKS_PER_WORKER = 4  # evens out solutions that take unequal time


@dataclass
class Tally:
    """The results so far of some solutions, in order. The margins may run ahead of the values."""

    values: list[Any] = field(default_factory=list)  # numbers, or lists of one for each objective
    margins: list[list[float]] = field(default_factory=list)  # empty without constraints

    def results(self) -> Floats:
        """Return a row for each solution that has both: its values, then its margins."""
        values = np.array(self.values).reshape(len(self.values), -1)
        return np.hstack((values, self.margins[: len(values)])) if self.margins else values


Evaluate: TypeAlias = Callable[[NDArray[Any], Tally], Iterator[None]]


@dataclass(frozen=True)
class Objective:
    """A function with its constraints. It returns `several` values for a solution, or else one."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    constraints: Sequence[Constraint]
    vectorized: bool
    several: bool = False
    noisy: bool = False

    def evaluate(self, rows: NDArray[Any], tally: Tally) -> Iterator[None]:
        """Add the rows' results to the tally, pausing now and then. The functions may overwrite `rows`."""
        if self.constraints:
            parts = [each.margins(self._apply(each.function, rows), len(rows)) for each in self.constraints]
            tally.margins.extend(np.hstack(parts).tolist())
        function, args = self.function, self.args
        if self.vectorized:
            name = "values from the vectorized objective (which gets one solution a row)"
            values = table(function(rows, *args), len(rows), name, None if self.several else 1)
            tally.values.extend((values if self.several else values[:, 0]).tolist())
            return
        record, clock = tally.values.append, time.monotonic
        convert = functools.partial(_numbers, tally.values) if self.several else _number
        pause = clock() + _PAUSE_SECONDS
        for solution in solutions(rows):
            record(convert(function(solution, *args)))
            if clock() > pause:
                yield
                pause = clock() + _PAUSE_SECONDS

    def evaluate_in(self, pool: Any, rows: NDArray[Any], tally: Tally) -> Iterator[None]:
        """Like `evaluate`, but on a pool from `worker_pool` that returns a generator."""
        import joblib

        tasks = joblib.effective_n_jobs(pool.n_jobs) * (1 if self.vectorized else _TASKS_PER_WORKER)
        # Rows travel inside the callable. As arguments, Dask would store them on one worker, which may die.
        shares = np.array_split(rows, min(tasks, len(rows)))
        calls: list[Callable[[], Tally]] = [functools.partial(self._tally, share) for share in shares]
        if self.noisy:
            from ga.search.reseeding import Reseeded

            calls = [Reseeded(call) for call in calls]
        parts = pool(joblib.delayed(call)() for call in calls)
        try:
            for part in parts:
                tally.margins.extend(part.margins)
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
    if isinstance(value, (float, int, np.integer, np.floating)):
        return float(value)
    try:
        (number,) = np.ravel(value).tolist()
        if not isinstance(number, str):
            return float(number)
    except (TypeError, ValueError):
        pass
    several = "; for several costs, use ga.pareto" if isinstance(value, list | tuple | np.ndarray) else ""
    raise ValueError(f"the objective must return one real number, not {value!r:.80}{several}")


def _numbers(earlier: list[list[float]], values: Any) -> list[float]:
    try:
        numbers = [_number(value) for value in values]
    except (TypeError, ValueError):
        raise ValueError(
            f"the objective must return a real number for each cost, not {values!r:.80}"
        ) from None
    if earlier and len(earlier[0]) != len(numbers):
        raise ValueError(
            f"the objective gave {len(earlier[0])} costs for one solution, and {len(numbers)} for another"
        )
    return numbers
