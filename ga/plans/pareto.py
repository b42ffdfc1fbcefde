"""The plan for several objectives: the best fronts survive, and the last to fit is thinned by hypervolume."""

import functools
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from scipy.special import betaincinv

from ga.arrays import Floats, Genes, Indices
from ga.genomes.kinds import Genome, Numbers
from ga.kernels.fingerprints import fingerprints
from ga.kernels.volume import Singles, thin
from ga.operators.crossover import SBX
from ga.operators.mutation import Mutation, Polynomial, Reset
from ga.operators.selection import Tournament
from ga.plans.classic import Classic
from ga.plans.plan import Brood, Memory, Plan, Scored, State
from ga.population import OBJECTIVES, Population
from ga.support.checks import MAX_GENES, check_integer
from ga.support.rng import Rng

MOST_MEMBERS, MOST_OBJECTIVES = 2_000, 15
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)  # one for each objective after the second
_RAYS, _MOST_RAYS = 5, 20_000  # for each member and objective, and in all
_REFERENCE = 1.2  # where the volume ends, with each cost scaled from 0 to 1 over the fronts that fit
_AT_RANDOM = Tournament(1)  # more pressure than survival's loses parts of a front


@dataclass(frozen=True)
class PolynomialAndReset(Mutation):
    """Polynomial mutation, and in one child of ten a gene drawn afresh, to regain lost parts of a front."""

    suits = (Numbers,)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        Polynomial().mutate(genes, genome, rng)
        Reset(0.1 / genome.length).mutate(genes, genome, rng)


@dataclass(frozen=True)
class Pareto(Plan):
    """`cycle` gives the size, and the operators that breed."""

    cycle: Classic
    welcomes_strays = True

    @classmethod
    def build(cls, genome: Genome, size: int | None, operators: dict[str, Any]) -> "Pareto":
        size = size or min(100, MAX_GENES // genome.length)
        check_integer("population_size", size, 2, min(MOST_MEMBERS, MAX_GENES // genome.length))
        usual: dict[str, Any] = {"selection": _AT_RANDOM}
        if isinstance(genome, Numbers):
            usual |= {"crossover": SBX(rate=1.0), "mutation": PolynomialAndReset()}
        given = {role: operator for role, operator in operators.items() if operator is not None}
        return cls(Classic.build(genome, size, usual | given))

    def describe(self, state: State) -> str:
        cycle = self.cycle
        operators = f"{cycle.selection!r}, {cycle.crossover!r}, {cycle.mutation!r}"
        return f"GA with survival by Pareto rank and hypervolume: {cycle.size:,} members, {operators}"

    def first_size(self) -> int:
        return self.cycle.size

    def breed(self, state: State, rng: Rng) -> Brood:
        members = state.population
        standing = members.costs if self.cycle.selection is _AT_RANDOM else ranks(members).astype(np.float64)
        return Brood(self.cycle.offspring(state, standing, self.cycle.size, rng))

    def survive(self, state: State, scored: Scored, rng: Rng) -> tuple[Population, Memory]:
        everyone = state.population.join(scored.children)
        everyone = everyone.take(np.sort(np.unique(fingerprints(everyone.genes), return_index=True)[1]))
        rank, size = ranks(everyone), min(self.cycle.size, everyone.size)
        last = np.partition(rank, size - 1)[size - 1]
        safe, rivals = np.flatnonzero(rank < last), np.flatnonzero(rank == last)
        if len(safe) + len(rivals) > size:
            costs = _costs(everyone)
            low, high = costs[rank <= last].min(axis=0), costs[rank <= last].max(axis=0)
            scaled = (costs[rivals] - low) / np.where(high > low, high - low, 1.0)
            rivals = rivals[self._thinned(scaled, size - len(safe))]
        return everyone.take(np.concatenate((safe, rivals))), state.memory

    def _thinned(self, costs: Floats, keep: int) -> Indices:
        """Return the rows of a front to keep. Its corners, best in all costs but one, always stay."""
        sums, objectives = costs.sum(axis=1), costs.shape[1]
        corner = np.zeros(len(costs), np.bool_)
        corner[(sums[:, np.newaxis] - costs).argmin(axis=0)] = keep > objectives
        order, rays = np.lexsort((sums, ~corner)), _rays(objectives, self.cycle.size)
        return order[thin((_REFERENCE - costs[order]).astype(np.float32), rays, keep, int(corner.sum()))]


def ranks(population: Population) -> Indices:
    """Number each member's front from 0.

    Infeasible members come after all others, by their violation, and so do those with an infinite cost.
    """
    rank, last = (
        np.empty(population.size, np.int64),
        (population.violations > 0) | (population.costs == np.inf),
    )
    if not last.all():
        rank[~last] = moocore.pareto_rank(_costs(population)[~last])
    if last.any():
        rank[last] = population.size + np.unique(population.violations[last], return_inverse=True)[1]
    return rank


def _costs(population: Population) -> Floats:
    """Return a row of finite costs for each member."""
    costs: Floats = np.clip(population.scores[OBJECTIVES:].T, -1e300, 1e300, order="C")
    return costs


@functools.lru_cache
def _rays(objectives: int, members: int) -> Singles:
    """Return the reciprocals of directions that are spread over the positive part of the sphere.

    A lattice in the unit cube says what share of the squared length each axis takes, of what is left.
    """
    steps = np.arange(count := min(_RAYS * members * objectives, _MOST_RAYS)) + 0.5
    lattice = [steps / count, *(steps * prime**0.5 % 1 for prime in _PRIMES)]
    squares = np.ones((objectives, count))
    for axis in range(objectives - 1):
        share = betaincinv(0.5, (objectives - 1 - axis) / 2, lattice[axis])
        squares[axis], squares[axis + 1] = squares[axis] * share, squares[axis] * (1 - share)
    parts = (squares + 1e-12) ** 0.7  # a power of 0.5 would be even; this leans to the edges, to keep them
    return np.ascontiguousarray(np.linalg.norm(parts, axis=0) / parts, np.float32)
