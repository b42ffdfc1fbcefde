"""`pareto`: the search for the best trade-offs between several costs."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ga.plans.classic import OPERATORS
from ga.plans.pareto import MOST_OBJECTIVES, Pareto, ranks
from ga.plans.plan import Plan
from ga.population import OBJECTIVES
from ga.search import checkpoint
from ga.search.algorithm import GeneticAlgorithm
from ga.search.calls import evaluator, read_call, read_stopping
from ga.search.conduct import Conduct
from ga.search.front import Front
from ga.search.optimization import Optimization
from ga.search.optimize import Options
from ga.search.settings import SETTINGS
from ga.search.stopping import Reason
from ga.support.checks import check_integer, from_options
from ga.support.files import PathLike

_SINGLE = ("target", "stall", "noisy", "survival", "control")  # options that presume one best solution


def pareto(
    objective: Callable[..., Any], genome: Any = None, args: Any = (), **options: Unpack[Options]
) -> Front:
    """Search for the solutions that no other beats in every one of several costs.

    `objective` returns a solution's costs, all to be minimised; with `vectorized`, a row of them for each
    solution. `population_size`, 100 by default, is the most solutions that the front can have. The other
    arguments are those of `minimize`, without `target`, `stall`, `noisy`, `survival` and `control`.
    """
    given: dict[str, Any] = dict(options)
    if refused := [name for name in _SINGLE if given.get(name) is not None and given[name] is not False]:
        raise ValueError(f"{refused[0]} needs a single objective, so ga.pareto does not take it")
    genome = read_call(objective, genome, given, Options.__annotations__)
    conduct, stopping = from_options(Conduct, given), read_stopping(given, genome)
    settings = {name: given[name] for name in SETTINGS if name in given}
    settings["label"] = f"pareto {given.get('label', '')}".strip()
    with evaluator(objective, args, conduct, several=True) as evaluate:
        front = _Trading(_Search(genome, **settings), evaluate, stopping).finish(conduct)
    assert isinstance(front, Front)
    return front


class _Search(GeneticAlgorithm):
    """A search that learns the number of objectives from the first costs, or from a checkpoint."""

    objectives = 2

    def _plan(self) -> Plan:
        operators = {role: getattr(self.settings, role) for role in OPERATORS}
        return Pareto.build(self.genome, self.settings.population_size, operators)

    def tell(self, costs: ArrayLike, violations: ArrayLike | None = None) -> None:
        if not self.evaluations:
            check_integer("the number of costs from the objective", np.shape(costs)[1], 2, MOST_OBJECTIVES)
            self.objectives = np.shape(costs)[1]
        super().tell(costs, violations)

    def restore(self, path: PathLike) -> None:
        self.objectives = checkpoint.objectives_in(path)
        super().restore(path)


class _Trading(Optimization):
    def status(self) -> str:
        return f"{self.history.evaluated:,} evaluations"

    def result(self, reason: Reason) -> Front:
        members = self.search.state.population
        rank = ranks(members)
        front = members.take(np.flatnonzero(rank == rank.min()))
        costs, rows = np.unique(front.scores[OBJECTIVES:].T, axis=0, return_index=True)
        fields: dict[str, Any] = vars(super().result(reason)) | {
            "x": self.search.genome.decode(front.genes[rows]),
            "fun": costs,
        }
        return Front(**fields)
