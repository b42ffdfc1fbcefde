"""De Jong's test bed, and his study of how the simple GA's control parameters affect it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ga.arrays import Floats, Indices
from ga.functions import BUILT_IN
from ga.genomes import Coded
from ga.methods.genetic import simple_ga
from ga.optimize import minimize
from ga.population import History
from ga.selection import Window
from ga.support.checks import check_integer, check_names


@dataclass(frozen=True)
class DeJongFunction:
    """A built-in function of `variables` parameters, coded in `bits` bits each, plus normal `noise`."""

    function: str
    variables: int
    bits: int
    minimum: float
    noise: float = 0.0

    def genome(self, *, gray: bool = False) -> Coded:
        limit = BUILT_IN[self.function].limit
        return Coded([(-limit, limit)] * self.variables, self.bits, gray=gray)

    def objective(self, seed: int | None = None) -> Any:
        """Return the function of one point or of many. `seed` fixes its noise."""
        function = BUILT_IN[self.function].function
        rng = np.random.default_rng(seed)
        return (lambda x: function(x) + rng.normal(0, self.noise, x.shape[:-1])) if self.noise else function


F1 = DeJongFunction("sphere", 3, 10, 0.0)
F2 = DeJongFunction("rosenbrock", 2, 12, 0.0)
F3 = DeJongFunction("step", 5, 10, -30.0)
F4 = DeJongFunction("quartic", 30, 8, 0.0, noise=1.0)
F5 = DeJongFunction("foxholes", 2, 17, 0.998004)
PROBLEMS = {"F1": F1, "F2": F2, "F3": F3, "F4": F4, "F5": F5}

PLAN_R1: dict[str, Any] = {
    "population_size": 50,
    "crossover_rate": 1.0,
    "mutation_rate": 0.001,
    "generation_gap": 1.0,
    "scaling": Window(None),  # fitness counts from the worst value yet seen
}
# His other plans, as changes to R1. Crowding needs a generation gap, so that there are members to replace.
PLANS: dict[str, dict[str, Any]] = {
    "simple": {},
    "elitist": {"elites": 1},
    "crowding": {"crowding_factor": 3, "generation_gap": 0.1},
}
VALUES: dict[str, Sequence[float]] = {
    "population_size": (20, 50, 100, 200),
    "crossover_rate": (0.2, 0.6, 0.8, 1.0),
    "mutation_rate": (0.001, 0.005, 0.02, 0.1),
    "generation_gap": (0.2, 0.5, 0.8, 1.0),
}
OTHER_VALUES: dict[str, Sequence[Any]] = {"plan": tuple(PLANS), "crowding_factor": (1, 2, 3, 4)}
MEASURES = ("online", "offline", "best")


@dataclass(frozen=True, eq=False)
class Performance:
    """Means over several runs, one entry a generation, with one control parameter at `value`.

    `spread` holds the standard deviation over the runs of each of the three measures, by name.
    """

    value: Any
    evaluations: Indices
    online: Floats
    offline: Floats
    best: Floats
    spread: dict[str, Floats]


def run(
    problem: DeJongFunction,
    *,
    evaluations: int = 6000,
    seed: int | None = None,
    gray: bool = False,
    plan: str = "simple",
    **controls: Any,
) -> History:
    """Run one of his `PLANS`, changed by any of `simple_ga`'s keywords. "simple" is his R1."""
    check_names("plan", [plan], PLANS)
    settings = simple_ga(**PLAN_R1 | PLANS[plan] | controls)
    settings |= {"vectorized": True, "max_evaluations": evaluations, "seed": seed}
    return minimize(problem.objective(seed), problem.genome(gray=gray), **settings).history


def vary(
    problem: DeJongFunction,
    parameter: str,
    values: Sequence[Any] = (),
    *,
    runs: int = 10,
    seed: int | None = None,
    **options: Any,
) -> Iterator[Performance]:
    """Yield the performance at each value of one control parameter, over the same seeds. See `run`."""
    check_names("control parameter", [parameter], usual := {**VALUES, **OTHER_VALUES})
    check_integer("runs", runs, 1, 100_000)
    seeds = np.random.SeedSequence(seed).generate_state(runs).tolist()
    if parameter == "crowding_factor":
        options["plan"] = "crowding"
    for value in values or usual[parameter]:
        options[parameter] = value
        histories = [run(problem, seed=each, **options) for each in seeds]
        measures = np.array([[getattr(history, name) for name in MEASURES] for history in histories])
        spread = dict(zip(MEASURES, measures.std(axis=0, ddof=min(runs - 1, 1)), strict=True))
        online, offline, best = measures.mean(axis=0)
        yield Performance(value, histories[0].evaluations, online, offline, best, spread)
