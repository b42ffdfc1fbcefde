"""Moving a hierarchy's thresholds and quantities against real returns, with `ga`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import ga
from lcs.analysis.compaction.hierarchy import Hierarchy, RuleList
from lcs.arrays import Floats
from lcs.effectors.parts import is_quantity
from lcs.message_list import Body
from lcs.population.store import pack, unpack

GENERATIONS = 6  # of one stint
GROUP = 16  # members that play the same episodes
_MOST_GENES = 20  # with more, the noise of the returns moves thresholds faster than selection does
_STRIDES = (0.025, 0.04, 0.07)  # of a feature's levels: the mutation's standard deviation


class Genome:
    """The bounds that rules set on quantities, then the quantities that they choose.

    A bound that reaches the end of its feature is pruned.
    """

    def __init__(self, hierarchy: Hierarchy, body: Body) -> None:
        self._hierarchy, lists, grouping = hierarchy, hierarchy.lists, hierarchy.grouping
        ends = self._ends = np.array(unpack(np.concatenate([r.conditions for r in lists]).astype(np.int64)))
        movable = [field.ordered and field.size > 2 for field in body.fields]
        self._free = (ends != ends[:, -1:]) & movable & (ends[0] <= ends[1])
        tops = np.zeros(len(lists), np.int64)
        for part, auction in zip(body.effectors.parts, grouping, strict=False):
            tops[auction] = part.size - 1 if is_quantity(part) and grouping.count(auction) == 1 else 0
        tops, self._choices = tops.repeat(list(map(len, lists))), np.concatenate([r.choices for r in lists])
        self._graded = tops > 0
        self.start = np.concatenate([ends[self._free], self._choices[self._graded]])
        self.tops = np.concatenate([np.broadcast_to(ends[1, -1], ends.shape)[self._free], tops[self._graded]])

    @property
    def population(self) -> int:
        """The size that keeps drift small beside selection; 0 if tuning is of no use."""
        return GROUP * -(-len(self.start) // 8) if 0 < len(self.start) <= _MOST_GENES else 0

    def hierarchy(self, genes: Floats) -> Hierarchy:
        """Build the hierarchy with these genes, without the rules that can no longer match or win."""
        ends, choices, lists, start = self._ends.copy(), self._choices.copy(), [], 0
        ends[self._free], choices[self._graded] = np.split(np.rint(genes), [self._free.sum()])
        general = (ends == ends[:, -1:]).all(axis=(0, 2))
        possible = ((ends[0] <= ends[1]) | ~self._free.any(axis=0)).all(axis=1)
        for rules in self._hierarchy.lists:
            kept = start + np.flatnonzero(possible[start : start + general[start:].argmax() + 1])
            lists.append(RuleList(pack(*ends[:, kept]).astype(np.uint32), choices[kept]))
            start += len(rules)
        return replace(self._hierarchy, lists=tuple(lists))


def tune(
    genome: Genome, costs: Callable[[list[Hierarchy]], Floats], rng: np.random.Generator
) -> Iterator[Hierarchy]:
    """Yield the centre of the population after each stint.

    `costs` judges each generation on a few new episodes. No member survives, so luck is never kept,
    and the centre averages out the noise that a single member would carry.
    """
    stride, tops, size = float(rng.choice(_STRIDES)), genome.tops, genome.population
    first = genome.start + stride * tops * rng.normal(size=(size, len(tops)))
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
            search.tell(costs([genome.hierarchy(genes) for genes in search.ask()]))
        better = search.costs.argsort(kind="stable")[: size // 2]
        yield genome.hierarchy(search.population[better].mean(axis=0))
