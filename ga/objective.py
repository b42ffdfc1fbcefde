"""Constraints, reduced to margins: numbers that are at most 0 for a feasible solution."""

import functools
import io
import pickle
import random
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.arrays import Floats, solutions, table

EQUALITY_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Constraint:
    """Requires `low` ≤ `function(x)` ≤ `high`. The function returns one number or several."""

    function: Callable[[Any], Any]
    low: ArrayLike = -np.inf
    high: ArrayLike = 0.0

    def margins(self, values: Any, count: int) -> Floats:
        """Turn the function's values for `count` solutions into a row each, with a margin a finite bound."""
        given = np.asarray(values)
        if given.dtype == np.bool_:
            raise ValueError("a constraint must return a number that is at most 0 when it is met, not a bool")
        if given.shape[:1] != (count,):
            raise ValueError(
                f"a constraint must return one row for each of {count} solutions, not {given.shape}"
            )
        table = given.astype(np.float64).reshape(count, -1)
        if np.ndim(self.low) == np.ndim(self.high) == 0 and (self.low, self.high) == (-np.inf, 0.0):
            return table
        slack = np.where(np.equal(self.low, self.high), EQUALITY_TOLERANCE, 0.0)
        low, high, _ = np.broadcast_arrays(self.low - slack, self.high + slack, table[0])
        if len(low) != table.shape[1]:
            raise ValueError(f"a constraint with {len(low)} bounds returned {table.shape[1]} values")
        floors, ceilings = np.isfinite(low), np.isfinite(high)
        return np.hstack((low[floors] - table[:, floors], table[:, ceilings] - high[ceilings]))


def read_constraints(constraints: Any) -> list[Constraint]:
    """Accept one or a list of: functions that must not be positive, and SciPy's constraints."""
    if constraints is None:
        return []
    return [_read(each) for each in (constraints if isinstance(constraints, list | tuple) else [constraints])]


def _read(given: Any) -> Constraint:
    if callable(given):
        return Constraint(given)
    if hasattr(given, "A"):
        return Constraint(lambda x: _numbers(x) @ given.A.T, given.lb, given.ub)
    if hasattr(given, "lb"):
        return Constraint(getattr(given, "fun", _numbers), given.lb, given.ub)
    if isinstance(given, dict) and given.get("type") in ("eq", "ineq") and "fun" in given:
        high = 0.0 if given["type"] == "eq" else np.inf
        return Constraint(lambda x: given["fun"](x, *given.get("args", ())), 0.0, high)
    raise ValueError(
        "a constraint must be a function that is at most 0 when met, or SciPy's LinearConstraint, "
        f"NonlinearConstraint or dict of a type and a fun, not {given!r}"
    )


def _numbers(x: Any) -> Any:
    """Return solutions as numbers: those of a `Mixed` genome in the order of its variables."""
    try:
        if isinstance(x, dict):
            return np.array(list(x.values()), np.float64)
        return np.array(x.tolist(), np.float64) if x.dtype.names else x
    except (TypeError, ValueError):
        raise ValueError(
            "a LinearConstraint needs every variable to be a number; write this constraint as a function"
        ) from None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Stand a new generator, seeded from the old one, in the old one's place."""
        if type(value) is np.random.Generator:
            return np.random.default_rng, (int(value.integers(2**63)),)
        if type(value) is np.random.RandomState:
            return np.random.RandomState, (int(value.randint(2**31 - 1)),)
        if type(value) is random.Random:
            return random.Random, (value.getrandbits(64),)
        return super().reducer_override(value)


class Reseeded:
    """A call that is copied now, and made later."""

    def __init__(self, call: Callable[[], Any]) -> None:
        _Pickler(file := io.BytesIO()).dump(call)
        self._copy = file.getvalue()

    def __call__(self) -> Any:
        return pickle.loads(self._copy)()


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
        convert = functools.partial(_costs, tally.values) if self.several else _number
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


def _costs(earlier: list[list[float]], values: Any) -> list[float]:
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
