"""Constraints, reduced to margins: numbers that are at most 0 for a feasible solution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats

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
