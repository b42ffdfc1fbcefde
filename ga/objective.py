"""Calling the user's objective and constraints on a generation, in this process or in workers.

Workers import this module, so it does not import numba.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ga.arrays import Floats, Genes, solutions, table

EQUALITY_TOLERANCE = 1e-4
_PAUSE_SECONDS = 0.05
_TASKS_PER_WORKER = 4  # evens out solutions that take unequal time


class Constraint(NamedTuple):
    """Requires `low` ≤ `function(x)` ≤ `high`. The function returns one number or several."""

    function: Callable[[Any], Any]
    low: Any = None  # with no bounds, the function's values are the margins
    high: Any = None

    def margins(self, values: Any, count: int) -> Floats:
        """Turn the function's values for `count` solutions into a row each, with a margin a finite bound.

        A margin is at most 0 where the bound is met.
        """
        values = np.asarray(values)
        if values.dtype == bool:
            raise ValueError("a constraint must return a number that is at most 0 when it is met, not a bool")
        if values.shape[:1] != (count,):
            raise ValueError(
                f"a constraint must return a row for each of {count} solutions, not {values.shape}"
            )
        values = values.astype(float).reshape(count, -1)
        if self.low is None:
            return values  # type: ignore[no-any-return]
        slack = EQUALITY_TOLERANCE * np.equal(self.low, self.high)
        low, high, _ = np.broadcast_arrays(self.low - slack, self.high + slack, values[0])
        if len(low) != values.shape[1]:
            raise ValueError(f"a constraint with {len(low)} bounds returned {values.shape[1]} values")
        floors = np.isfinite(low)
        ceilings = np.isfinite(high)
        return np.hstack((low[floors] - values[:, floors], values[:, ceilings] - high[ceilings]))


def as_constraint(given: Any) -> Constraint:
    """Accept a function that must not be positive, or any of SciPy's forms of constraint."""
    if callable(given):
        return Constraint(given)
    if hasattr(given, "A"):
        return Constraint(lambda x: _as_numbers(x) @ given.A.T, given.lb, given.ub)
    if hasattr(given, "lb"):
        return Constraint(getattr(given, "fun", _as_numbers), given.lb, given.ub)
    if isinstance(given, dict) and given.get("type") in ("eq", "ineq") and "fun" in given:
        high = 0.0 if given["type"] == "eq" else np.inf
        return Constraint(lambda x: given["fun"](x, *given.get("args", ())), 0.0, high)
    raise ValueError(
        "a constraint must be a function that is at most 0 when met, or SciPy's LinearConstraint, "
        f"NonlinearConstraint or dict of a type and a fun, not {given!r}"
    )


def _as_numbers(x: Any) -> Any:
    """Return solutions as numbers: those of a `Mixed` genome in the order of its variables."""
    try:
        if isinstance(x, dict):
            return np.array(list(x.values()), float)
        return np.array(x.tolist(), float) if x.dtype.names else x
    except (TypeError, ValueError):
        raise ValueError(
            "a LinearConstraint needs every variable to be a number; write this constraint as a function"
        ) from None


class Evaluations(NamedTuple):
    """The results so far of some solutions, in order. The margins may run ahead of the values."""

    values: list[Any]  # numbers, or lists of one for each objective
    margins: list[Any]  # empty without constraints

    def pop(self) -> tuple[Floats, Any]:
        """Remove the results of the solutions that have a value, and return their values and any margins."""
        count = len(self.values)
        results = np.array(self.values), self.margins[:count] or None
        del self.values[:], self.margins[:count]
        return results


@dataclass
class Objective:
    """A function with its constraints. It returns `several` values for a solution, or else one."""

    function: Callable[..., Any]
    args: Any
    constraints: list[Constraint]
    vectorized: bool
    several: bool
    noisy: bool

    def evaluate(self, rows: Genes, done: Evaluations, pool: Any = None) -> Iterator[None]:
        """Add the rows' results to `done`, pausing now and then. The functions may overwrite `rows`.

        `pool` is one from `worker_pool` that returns a generator.
        """
        if pool:
            yield from self._evaluate_in(pool, rows, done)
            return
        if self.constraints:
            margins = [each.margins(self._apply(each.function, rows), len(rows)) for each in self.constraints]
            done.margins.extend(np.hstack(margins).tolist())
        if self.vectorized:
            name = "values from the vectorized objective (which gets one solution a row)"
            values = table(self.function(rows, *self.args), len(rows), name, None if self.several else 1)
            done.values.extend((values if self.several else values[:, 0]).tolist())
            return
        pause = monotonic() + _PAUSE_SECONDS
        for solution in solutions(rows):
            value = self.function(solution, *self.args)
            done.values.append(_as_costs(done.values, value) if self.several else _as_cost(value))
            if monotonic() > pause:
                yield
                pause = monotonic() + _PAUSE_SECONDS

    def evaluated(self, rows: Genes, pool: Any = None) -> Evaluations:
        """Evaluate a copy of the rows without a pause."""
        done = Evaluations([], [])
        list(self.evaluate(rows.copy(), done, pool))
        return done

    def _evaluate_in(self, pool: Any, rows: Genes, done: Evaluations) -> Iterator[None]:
        import joblib

        from ga.support.parallel import reseeded

        tasks = joblib.effective_n_jobs(pool.n_jobs) * (1 if self.vectorized else _TASKS_PER_WORKER)
        # Rows travel inside the callable. As arguments, Dask would store them on one worker, which may die.
        calls = [
            functools.partial(self.evaluated, share) for share in np.array_split(rows, min(tasks, len(rows)))
        ]
        parts = pool([joblib.delayed(reseeded(call) if self.noisy else call)() for call in calls])
        try:
            for values, margins in parts:
                done.margins.extend(margins)
                done.values.extend(values)
                yield
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of tasks that we mean to cancel
                parts.close()

    def _apply(self, function: Callable[[Any], Any], rows: Genes) -> Any:
        if self.vectorized:
            return function(rows.copy())
        return [np.array(function(solution)) for solution in solutions(rows.copy())]


def _as_cost(value: Any) -> float:
    try:
        return float(value if isinstance(value, float) else np.asarray(value).item())
    except (TypeError, ValueError):
        raise ValueError(
            f"the objective must return one real number, not {value!r:.80}; for several costs, use ga.pareto"
        ) from None


def _as_costs(earlier: list[Any], values: Any) -> list[float]:
    try:
        costs = list(map(_as_cost, values))
    except (TypeError, ValueError):
        raise ValueError(
            f"the objective must return a real number for each cost, not {values!r:.80}"
        ) from None
    if earlier and len(earlier[0]) != len(costs):
        raise ValueError(
            f"the objective gave {len(earlier[0])} costs for one solution, and {len(costs)} for another"
        )
    return costs
