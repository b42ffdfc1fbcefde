"""The GA for several objectives.

Parents and children are sorted into non-dominated fronts, as in NSGA-II (Deb et al., 2002). The best fronts
survive, and the last to fit is thinned by each member's contribution to the hypervolume, as in SMS-EMOA
(Beume, Naujoks and Emmerich, 2007).

The hypervolume is estimated along rays, which leave the reference point in evenly spread directions and reach
as far as the points dominate. It is in proportion to the sum of each reach to the power of the number of
objectives. So a point contributes what the rays that it carries furthest would lose without it.
"""

import functools
from dataclasses import dataclass
from typing import Any, TypeAlias

import moocore
import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Genome, Numbers
from ga.kernels import Rng
from ga.methods import HUGE, EvaluatedOffspring, Proposal, SearchSettings, SearchState
from ga.methods.genetic import TextbookGA
from ga.population import OBJECTIVES, Individuals, fingerprints
from ga.selection import Tournament
from ga.support.checks import check_integer
from ga.support.compiled import allocating_kernel, inlined_kernel
from ga.variation import SBX, Mutation, Polynomial, Reset

Singles: TypeAlias = NDArray[np.float32]
Points: TypeAlias = NDArray[np.int32]  # indices

MAX_MEMBERS = 2_000
MAX_OBJECTIVES = 15
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)  # one for each objective after the second
_RAYS = 5  # for each member and objective
_MAX_RAYS = 20_000
_REFERENCE = 1.2  # where the volume ends, with each cost scaled from 0 to 1 over the fronts that fit
_POLYNOMIAL = Polynomial()
_AT_RANDOM = Tournament(1)  # more pressure than survival's loses parts of a front


@dataclass(frozen=True)
class PolynomialAndReset(Mutation):
    """Polynomial mutation, and in one child of ten a gene drawn afresh, to regain lost parts of a front."""

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        _POLYNOMIAL.mutate(genes, genome, rng)
        Reset(0.1 / genome.length).mutate(genes, genome, rng)


class ParetoGA(TextbookGA):
    reevaluates = False
    accepts_immigrants = True

    def __init__(self, genome: Genome, settings: SearchSettings) -> None:
        super().__init__(genome, settings)
        check_integer("population_size", self.size, 2, MAX_MEMBERS)

    def defaults(self) -> dict[str, Any]:
        defaults = super().defaults() | {"selection": _AT_RANDOM}
        if isinstance(self.genome, Numbers):
            defaults |= {"crossover": SBX(rate=1.0), "mutation": PolynomialAndReset()}
        return defaults

    def describe(self, state: SearchState) -> str:
        operators = f"{self.selection}, {self.crossover}, {self.mutation}"
        return f"GA with survival by Pareto rank and hypervolume: {self.size:,} members, {operators}"

    def breed(self, state: SearchState) -> Proposal:
        members = state.population
        standing = members.costs if self.selection is _AT_RANDOM else pareto_ranks(members).astype(float)
        return self.reproduce(state, standing, self.size)

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        everyone = state.population.join(offspring.children)
        everyone = everyone.take(np.sort(np.unique(fingerprints(everyone.genes), return_index=True)[1]))
        ranks = pareto_ranks(everyone)
        size = min(self.size, everyone.size)
        last = np.partition(ranks, size - 1)[size - 1]
        safe = np.flatnonzero(ranks < last)
        rivals = np.flatnonzero(ranks == last)
        if len(safe) + len(rivals) > size:
            costs = _finite_costs(everyone)
            fitting = costs[ranks <= last]
            spans = np.ptp(fitting, axis=0)
            scaled = (costs[rivals] - fitting.min(axis=0)) / np.where(spans > 0, spans, 1.0)
            rivals = rivals[self._thinned(scaled, size - len(safe))]
        state.population = everyone.take(np.concatenate((safe, rivals)))

    def _thinned(self, costs: Floats, keep: int) -> Indices:
        """Return the rows of a front to keep. Its corners, best in all costs but one, always stay."""
        sums = costs.sum(axis=1)
        objectives = costs.shape[1]
        corner = np.zeros(len(costs), np.bool_)
        corner[(sums[:, np.newaxis] - costs).argmin(axis=0)] = keep > objectives
        order = np.lexsort((sums, ~corner))
        depths = (_REFERENCE - costs[order]).astype(np.float32)
        return order[thin(depths, _rays(objectives, self.size), keep, int(corner.sum()))]


def pareto_ranks(members: Individuals) -> Indices:
    """Number each member's front from 0.

    Infeasible members come after all others, by their violation, and so do those with an infinite cost.
    """
    ranks = np.empty(members.size, np.int64)
    last = (members.violations > 0) | (members.costs == np.inf)
    if not last.all():
        ranks[~last] = moocore.pareto_rank(_finite_costs(members)[~last])
    if last.any():
        ranks[last] = members.size + np.unique(members.violations[last], return_inverse=True)[1]
    return ranks


def _finite_costs(members: Individuals) -> Floats:
    """Return a row of costs for each member."""
    return np.clip(members.scores[OBJECTIVES:].T, -HUGE, HUGE, order="C")


@functools.lru_cache
def _rays(objectives: int, members: int) -> Singles:
    """Return the reciprocals of directions that are spread over the positive part of the sphere.

    A lattice in the unit cube says what share of the squared length each axis takes, of what is left.
    """
    count = min(_RAYS * members * objectives, _MAX_RAYS)
    steps = np.arange(count) + 0.5
    lattice = [steps / count, *(steps * prime**0.5 % 1 for prime in _PRIMES)]
    squares = np.ones((objectives, count))
    for axis in range(objectives - 1):
        share = betaincinv(0.5, (objectives - 1 - axis) / 2, lattice[axis])
        squares[axis + 1] = squares[axis] * (1 - share)
        squares[axis] *= share
    parts = (squares + 1e-12) ** 0.7  # a power of 0.5 would be even; this leans to the edges, to keep them
    return np.ascontiguousarray(np.linalg.norm(parts, axis=0) / parts, np.float32)


@allocating_kernel
def thin(depths: Singles, rays: Singles, keep: int, exempt: int) -> Points:
    """Remove the point that contributes least until `keep` are left, and return those.

    `depths` is (points, objectives): how far each lies below the reference point. `rays` is (objectives,
    rays): the reciprocals of each direction's parts. Among points that contribute nothing, the last goes.
    The first `exempt` stay, and `keep` is more than that.

    A removal only adds to what the others contribute. So a point's contribution is brought up to date only
    when it seems the least.
    """
    reaches, firsts, seconds = _measure(depths, rays)
    power = len(rays)
    alive = np.arange(len(depths)).astype(np.int32)
    gone = np.zeros(len(depths), np.bool_)
    contributions = np.zeros(len(depths))
    leads = np.empty(len(firsts))  # what each ray adds to its first point's contribution
    heads = np.full(len(depths), -1)  # with `links`, a linked list of each point's rays
    links = np.empty(len(firsts), np.int64)
    for ray, first in enumerate(firsts):
        leads[ray] = _lead(reaches, ray, first, seconds[ray], power)
        contributions[first] += leads[ray]
        links[ray] = heads[first]
        heads[first] = ray
    while len(alive) > keep:
        least = exempt
        lowest = np.inf
        for place in range(exempt, len(alive)):
            if contributions[alive[place]] <= lowest:
                least = place
                lowest = contributions[alive[place]]
        point = alive[least]
        ray = heads[point]
        while ray >= 0:
            if gone[seconds[ray]]:
                seconds[ray] = _runner_up(reaches, ray, point, alive)
                lead = _lead(reaches, ray, point, seconds[ray], power)
                contributions[point] = contributions[point] + lead - leads[ray]
                leads[ray] = lead
            ray = links[ray]
        if contributions[point] > lowest:
            continue
        gone[point] = True
        ray = heads[point]
        while ray >= 0:  # its rays pass to their runners-up
            following = links[ray]
            links[ray] = heads[seconds[ray]]
            heads[seconds[ray]] = ray
            seconds[ray] = point
            leads[ray] = 0.0
            ray = following
        for place in range(least, len(alive) - 1):
            alive[place] = alive[place + 1]
        alive = alive[:-1]
    return alive


@allocating_kernel
def _measure(depths: Singles, rays: Singles) -> tuple[Singles, Points, Points]:
    """Return each point's reach along each ray, and each ray's two leaders. Its loops are vectorised."""
    count = rays.shape[1]
    reaches = np.empty((len(depths), count), np.float32)
    firsts = np.zeros(count, np.int32)
    seconds = np.zeros(count, np.int32)
    tops = np.full(count, -np.inf, np.float32)  # the reaches of the leaders
    nexts = tops.copy()
    for point in range(len(reaches)):
        row = reaches[point]
        index = np.int32(point)
        row[:] = np.inf
        for objective in range(len(rays)):
            slopes = rays[objective]
            depth = depths[point, objective]
            for ray in range(count):
                row[ray] = min(row[ray], depth * slopes[ray])
        for ray in range(count):
            reach = row[ray]
            top, after = tops[ray], nexts[ray]
            first, second = firsts[ray], seconds[ray]
            seconds[ray] = first if reach > top else index if reach > after else second
            firsts[ray] = index if reach > top else first
            tops[ray] = max(reach, top)
            nexts[ray] = max(min(reach, top), after)
    return reaches, firsts, seconds


@inlined_kernel
def _runner_up(reaches: Singles, ray: int, first: int, alive: Points) -> int:
    """Return the point, other than the first, that carries a ray furthest."""
    second = first
    furthest = np.float32(-np.inf)
    for point in alive:
        if reaches[point, ray] > furthest and point != first:
            second = point
            furthest = reaches[point, ray]
    return int(second)


@inlined_kernel
def _lead(reaches: Singles, ray: int, first: int, second: int, power: int) -> float:
    return float(max(reaches[first, ray], 0.0)) ** power - float(max(reaches[second, ray], 0.0)) ** power
