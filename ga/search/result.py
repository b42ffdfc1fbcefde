"""What a run returns."""

import math
from dataclasses import dataclass, field
from typing import Any

from ga.history import History
from ga.search.stopping import Reason, Stopping


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """The outcome of a run, under SciPy's names.

    Attributes
    ----------
    x, fun
        The best solution evaluated, and its value.
    nfev, nit
        Evaluations of the objective, and generations bred after the first population.
    success
        False if `x` is infeasible, no value was finite, a target was missed or the run was interrupted.
    message, reason
        Why the run ended, in words and as a `Reason`.
    method
        The search that ran, in words.
    violation
        By how much `x` breaks the constraints, summed over them.
    history
    population
        The last population, which can be the `x0` of another run.
    """

    x: Any
    fun: float
    nfev: int
    nit: int
    success: bool
    message: str
    reason: Reason
    method: str = ""
    violation: float = 0.0
    history: History = field(repr=False)
    population: Any = field(default=None, repr=False)

    @property
    def feasible(self) -> bool:
        return self.violation == 0.0


def conclude(
    x: Any, cost: float, history: History, reason: Reason, stopping: Stopping, violation: float = 0.0
) -> Result:
    """Judge a minimisation that has ended."""
    failure = ""
    if violation > 0.0:
        failure = f"; infeasible: the best solution breaks the constraints by {violation:.3g}"
    elif cost == math.inf:
        failure = "; no solution had a finite value"
    elif stopping.target is not None and cost > stopping.target:
        failure = "; the target was not reached"
    return Result(
        x=x,
        fun=cost,
        nfev=history.evaluated,
        nit=len(history) - 1,
        success=not failure and reason is not Reason.INTERRUPTED,
        message=reason.message + failure,
        reason=reason,
        violation=violation,
        history=history,
    )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` holds what it had found."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"after {result.nfev:,} evaluations the best was {result.fun!s:.200}")
        self.result = result
