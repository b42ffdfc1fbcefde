"""Differential evolution, the strategy for numbers.

Each member has one child, which replaces it unless it is worse. Three operators compete to make it:

- a differential step, crossed with the parent gene by gene, which suits separable problems;
- the same step, crossed along the principal axes of the better members, which suits narrow valleys;
- uniform crossover with a mate and polynomial mutation, which can bring back lost values.

Each learns its own rates, and the population shrinks as the budget runs out, in the manner of L-SHADE.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats
from ga.genomes.kinds import Numbers
from ga.kernels import adaptation, differential
from ga.plans.adaptive.blas import one_thread
from ga.plans.adaptive.evolution import Contest, first_credit
from ga.plans.plan import Brood, Memory
from ga.population import Population
from ga.support.rng import Rng

_LEADERS = 0.15  # the share of the population that steps aim at
_GENERATIONS_REMEMBERED = 5
_FIRST_SIZE, _LAST_SIZE = 20, 4  # at least
_OPERATORS = 3
# With more genes, a population says too little about the principal axes. Fixed diagonals through each block
# of 16 genes (a Hadamard matrix) do as well there, and cost far less.
_MAX_AXES = 100
_DIAGONALS = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]]) / math.sqrt(2)] * 4)


@dataclass(frozen=True)
class Differential:
    genome: Numbers
    name = "differential evolution"

    def size(self, restarts: int, budget: int | None, spent: int) -> int:
        length = self.genome.length
        free = min(_FIRST_SIZE + 3 * length, 100) << restarts
        if budget is None:
            return free
        # A budget only ever makes it smaller. Leave about 50 generations a gene, but span the space.
        least = max(_FIRST_SIZE, min(length, math.isqrt(budget) // 3))
        first = min(max(budget // (25 * length), least), free)
        size = first - (first - _LAST_SIZE) * spent // budget
        return 4 * round(size / 4)  # so that no worker of two or four sits idle

    def first_memory(self) -> Memory:
        learnt = self.genome.length if self.genome.length <= _MAX_AXES else 0
        return {
            "credit": first_credit(_OPERATORS),
            "successes": np.full((_OPERATORS, _GENERATIONS_REMEMBERED, 3), 0.5),
            "archive": np.empty((0, self.genome.length)),  # parents lately replaced
            "covariance": np.zeros((learnt, learnt)),
            "axes": np.array([np.eye(learnt) if learnt else _DIAGONALS] * 2),
        }

    def breed(self, members: Population, memory: Memory, rng: Rng) -> Brood:
        recipes, genes = np.empty((members.size, 3)), np.empty_like(members.genes)
        widths = self.genome.widths
        leaders = members.ranking()[: max(2, round(_LEADERS * members.size))]
        adaptation.draw_recipes(memory["credit"], memory["successes"], recipes, rng)
        differential.differences(members.genes, leaders, memory["archive"], recipes, genes, rng)
        differential.cross_steps(genes, recipes, memory["axes"], widths, np.empty_like(widths), rng)
        differential.take_steps(members.genes, genes, recipes, self._box, rng)
        self.genome.snap(genes)
        return Brood(genes, recipes)

    def survive(self, contest: Contest, memory: Memory) -> tuple[Population, Memory]:
        everyone, standing, members, recipes, size, generation = contest
        places, gains = np.arange(members), np.empty(everyone.size - members)
        differential.duels(standing, members, places, gains)
        population = everyone.take(places[standing[places].argsort(kind="stable")[:size]])
        credit, successes = memory["credit"].copy(), memory["successes"].copy()
        adaptation.remember_rates(recipes, gains, successes)
        adaptation.share_out(recipes[:, adaptation.OPERATOR].copy(), gains, credit)
        beaten = everyone.genes.take(gains.nonzero()[0], axis=0)
        archive = np.concatenate((beaten, memory["archive"][: max(size - len(beaten), 0)]))
        memory = memory | {"credit": credit, "successes": successes, "archive": archive}
        if self.genome.length <= _MAX_AXES and generation % max(4, self.genome.length // 8) == 0:
            with one_thread():
                memory |= self._principal_axes(population, memory)
        return population, memory

    def exhausted(self, members: Population, idle: int) -> bool:
        if idle < 10:
            return False
        alike = all(_alike(scores) for scores in (members.costs, members.violations))
        return alike or idle > 200 + 20 * self.genome.length

    @functools.cached_property
    def _box(self) -> Floats:
        genome = self.genome
        return np.vstack((np.where(genome.whole, genome.box[:2], genome.interior), genome.box[2]))

    def _principal_axes(self, ranked: Population, memory: Memory) -> Memory:
        """Fold the shape of the better half into a running covariance, and find its axes."""
        widths = self.genome.widths
        points = (ranked.genes[: max(ranked.size // 2, 2)] - ranked.genes[0]) / widths
        points -= points.sum(axis=0) / len(points)
        shape = points.T @ points
        if not (scale := shape.trace()) > 1e-290:
            return {}
        weight = min(len(points) / (4 * len(widths)), 1.0)  # few points say little about many axes
        covariance = (1 - weight) * memory["covariance"] + weight / scale * shape
        axes = np.linalg.eigh(covariance)[1]
        return {"covariance": covariance, "axes": np.array([axes, axes.T])}


def _alike(scores: Floats) -> bool:
    """Tell whether the scores differ by no more than rounding."""
    best, worst = float(scores.min()), float(scores.max())
    return worst <= best + 1e-13 * abs(best)
