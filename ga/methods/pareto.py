"""Thinning a front while keeping as much as possible of the volume that it dominates.

Rays leave the reference point in evenly spread directions, and each reaches as far as the points dominate.
The volume is in proportion to the sum of each reach to the power of the number of objectives. So a point
contributes what the rays that it carries furthest would lose without it.
"""

import functools
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Genome, Numbers
from ga.methods import Brood, Memory, Plan, Scored, State
from ga.methods.genetic import Classic
from ga.population import OBJECTIVES, Population, fingerprints
from ga.selection import Tournament
from ga.support.checks import MAX_GENES, check_integer
from ga.support.compiled import allocating_kernel, inlined_kernel
from ga.support.rng import Rng
from ga.variation import SBX, Mutation, Polynomial, Reset

Singles = NDArray[np.float32]


@inlined_kernel
def _runner_up(reaches: Singles, ray: int, first: int, alive: NDArray[np.int32]) -> int:
    """Return the point, other than the first, that carries a ray furthest."""
    second, furthest = first, np.float32(-np.inf)
    for point in alive:
        reach = reaches[point, ray]
        if reach > furthest and point != first:
            second, furthest = point, reach
    return int(second)


@inlined_kernel
def _lead(reaches: Singles, ray: int, first: int, second: int, power: int) -> float:
    return float(max(reaches[first, ray], 0.0)) ** power - float(max(reaches[second, ray], 0.0)) ** power


@allocating_kernel
def _measure(depths: Singles, rays: Singles) -> tuple[Singles, NDArray[np.int32], NDArray[np.int32]]:
    """Return each point's reach along each ray, and each ray's two leaders. Its loops are vectorised."""
    count = rays.shape[1]
    reaches = np.empty((len(depths), count), np.float32)
    firsts, seconds = np.zeros(count, np.int32), np.zeros(count, np.int32)
    tops, nexts = np.full(count, -np.inf, np.float32), np.full(count, -np.inf, np.float32)
    for point in range(len(depths)):
        row, name = reaches[point], np.int32(point)
        for ray in range(count):
            row[ray] = np.inf
        for objective in range(len(rays)):
            depth, slopes = depths[point, objective], rays[objective]
            for ray in range(count):
                row[ray] = min(row[ray], depth * slopes[ray])
        for ray in range(count):
            reach, top, after, first, second = row[ray], tops[ray], nexts[ray], firsts[ray], seconds[ray]
            seconds[ray] = first if reach > top else name if reach > after else second
            firsts[ray] = name if reach > top else first
            tops[ray], nexts[ray] = max(reach, top), max(min(reach, top), after)
    return reaches, firsts, seconds


@allocating_kernel
def thin(depths: Singles, rays: Singles, keep: int, exempt: int) -> NDArray[np.int32]:
    """Remove the point that contributes least until `keep` are left, and return those.

    `depths` is (points, objectives): how far each lies below the reference point. `rays` is (objectives,
    rays): the reciprocals of each direction's parts. Among points that contribute nothing, the last goes.
    The first `exempt` stay, and `keep` is more than that.

    A removal only adds to what the others contribute. So a point's share is brought up to date only when it
    seems the least.
    """
    reaches, firsts, seconds = _measure(depths, rays)
    alive, shares, power = np.arange(len(depths)).astype(np.int32), np.zeros(len(depths)), len(rays)
    gone, leads = np.zeros(len(depths), np.bool_), np.empty(len(firsts))
    heads, links = np.full(len(depths), -1), np.empty(len(firsts), np.int64)  # a list of each point's rays
    for ray, first in enumerate(firsts):
        leads[ray] = _lead(reaches, ray, first, seconds[ray], power)
        shares[first] += leads[ray]
        links[ray], heads[first] = heads[first], ray
    while len(alive) > keep:
        least, lowest = exempt, np.inf
        for place in range(exempt, len(alive)):
            if shares[alive[place]] <= lowest:
                least, lowest = place, shares[alive[place]]
        point = alive[least]
        ray = heads[point]
        while ray >= 0:
            if gone[seconds[ray]]:
                seconds[ray] = _runner_up(reaches, ray, point, alive)
                lead = _lead(reaches, ray, point, seconds[ray], power)
                shares[point], leads[ray] = shares[point] + lead - leads[ray], lead
            ray = links[ray]
        if shares[point] > lowest:
            continue
        gone[point], ray = True, heads[point]
        while ray >= 0:  # its rays pass to their runners-up
            heir, following = seconds[ray], links[ray]
            links[ray], heads[heir], seconds[ray], leads[ray] = heads[heir], ray, point, 0.0
            ray = following
        for place in range(least, len(alive) - 1):
            alive[place] = alive[place + 1]
        alive = alive[:-1]
    return alive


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
