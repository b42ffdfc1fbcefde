"""Moving a hierarchy's thresholds against real returns, with `ga`."""

from collections.abc import Callable, Iterator

import numpy as np

import ga
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.arrays import Floats
from lcs.policy import Policy
from lcs.population.store import pack, unpack

GENERATIONS = 6  # of one stint
_MOST_GENES = 20  # with more, the noise of the returns moves thresholds faster than selection does
_STRIDES = (0.025, 0.04, 0.07)  # of a feature's levels: the mutation's standard deviation


class Thresholds:
    """The bounds that a hierarchy sets on quantities, as a genome. One that reaches its end is pruned."""

    def __init__(self, hierarchy: Hierarchy, like: Policy) -> None:
        self._hierarchy, self._ends = hierarchy, np.array(unpack(hierarchy.conditions.astype(np.int64)))
        movable = [feature.ordered and feature.size > 2 for feature in like.fields]
        self._free = (self._ends != self._ends[:, -1:]) & movable
        self.start = self._ends[self._free]
        self.tops = np.broadcast_to(hierarchy.general, self._ends.shape)[self._free]

    @property
    def population(self) -> int:
        """The size that keeps drift small beside selection; 0 if tuning is of no use."""
        return 16 * -(-len(self.start) // 4) if 0 < len(self.start) <= _MOST_GENES else 0

    def hierarchy(self, genes: Floats) -> Hierarchy:
        """Build the hierarchy with these bounds, without the rules that can no longer match or win."""
        ends = self._ends.copy()
        ends[self._free] = np.rint(genes)
        general = (ends == ends[:, -1:]).all(axis=(0, 2))
        kept = np.flatnonzero((ends[0] <= ends[1]).all(axis=1)[: general.argmax() + 1])
        return Hierarchy(pack(*ends[:, kept]).astype(np.uint32), self._hierarchy.offers[kept])


def tune(
    thresholds: Thresholds, costs: Callable[[list[Hierarchy]], Floats], rng: np.random.Generator
) -> Iterator[Hierarchy]:
    """Yield the centre of the population after each stint.

    `costs` judges each generation on a few new episodes. No member survives, so luck is never kept,
    and the centre averages out the noise that a single member would carry.
    """
    stride, tops, size = float(rng.choice(_STRIDES)), thresholds.tops, thresholds.population
    first = thresholds.start + stride * tops * rng.normal(size=(size, len(tops)))
    search = ga.GeneticAlgorithm(
        ga.Reals([(0, top) for top in tops]),
        population_size=size,
        selection=ga.Tournament(3),
        crossover=ga.Blend(alpha=0.0, rate=1.0),
        mutation=ga.Gaussian(sigma=0.7 * stride, rate=1.0),
        survival=ga.Generational(elites=0),
        x0=first.clip(0, tops),
        seed=int(rng.integers(1 << 62)),
    )
    while True:
        for _ in range(GENERATIONS):
            search.tell(costs([thresholds.hierarchy(genes) for genes in search.ask()]))
        better = search.costs.argsort(kind="stable")[: size // 2]
        yield thresholds.hierarchy(search.population[better].mean(axis=0))
