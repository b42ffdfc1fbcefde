"""Constraints, reduced to one number a solution: by how much it breaks them."""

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

    def violations(self, values: Any, count: int) -> Floats:
        """Return the summed excess of each of `count` solutions, given the function's values for them."""
        given = np.asarray(values)
        if given.dtype == np.bool_:
            raise ValueError("a constraint must return a number that is at most 0 when it is met, not a bool")
        if given.shape[:1] != (count,):
            raise ValueError(
                f"a constraint must return one row for each of {count} solutions, not {given.shape}"
            )
        table = given.astype(np.float64).reshape(count, -1)
        slack = np.where(np.equal(self.low, self.high), EQUALITY_TOLERANCE, 0.0)
        allowed = np.clip(table, self.low - slack, self.high + slack)
        gaps = np.subtract(
            table, allowed, out=np.zeros_like(allowed), where=table != allowed
        )  # spares inf − inf
        excess: Floats = np.abs(gaps).sum(axis=1)
        return excess


def read_constraints(constraints: Any) -> list[Constraint]:
    """Accept one or a list of: functions that must not be positive, and SciPy's constraint objects."""
    if constraints is None:
        return []
    return [_read(each) for each in (constraints if isinstance(constraints, list | tuple) else [constraints])]


def _read(given: Any) -> Constraint:
    if callable(given):
        return Constraint(given)
    if hasattr(given, "A"):
        return Constraint(lambda x: x @ given.A.T, given.lb, given.ub)
    if hasattr(given, "fun"):
        return Constraint(given.fun, given.lb, given.ub)
    raise ValueError(
        "a constraint must be a function that is at most 0 when met, or SciPy's LinearConstraint or "
        f"NonlinearConstraint, not {given!r}"
    )
