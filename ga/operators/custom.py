"""A user's plain functions as operators. What they return is checked before any kernel sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.genomes.kinds import Genome
from ga.history import History
from ga.kernels.sampling import numpy_generator
from ga.operators.crossover import Crossover
from ga.operators.mutation import Mutation
from ga.operators.selection import Selection
from ga.operators.survival import Survival
from ga.population import Population
from ga.support.rng import Rng


@dataclass(frozen=True, repr=False)
class _Custom:
    function: Callable[..., Any]

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def _indices(self, costs: Floats, count: int, rng: Rng) -> Indices:
        chosen = np.asarray(self.function(costs.copy(), count, numpy_generator(rng)))
        if (
            chosen.shape != (count,)
            or chosen.dtype.kind not in "iu"
            or not (0 <= chosen.min() <= chosen.max() < len(costs))
        ):
            raise ValueError(f"{self!r} must return {count} indices from 0 to {len(costs) - 1}")
        return chosen.astype(np.int64)


class CustomSelection(_Custom, Selection):
    """`function(costs, count, rng)` returns the indices of `count` parents."""

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return self._indices(costs, count, rng)


class CustomSurvival(_Custom, Survival):
    """`function(costs, count, rng)` returns the indices of `count` survivors among members, then children."""

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone = members.join(children)
        return everyone.take(self._indices(everyone.standing(), members.size, rng))


class CustomCrossover(_Custom, Crossover):
    """`function(first, second, rng)` returns two children."""

    suits = (Genome,)

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        generator, children = numpy_generator(rng), []
        for first, second in zip(genes[::2], genes[1::2], strict=True):
            couple = self.function(first, second, generator)
            if not hasattr(couple, "__len__") or len(couple) != 2:
                raise ValueError(f"{self!r} must return two children")
            children.extend(couple)
        genes[:] = genome.repaired(children, f"the children from {self!r}")


class CustomMutation(_Custom, Mutation):
    """`function(genes, rng)` returns one mutated genome, or changes it in place and returns `None`."""

    suits = (Genome,)

    def mutate(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        generator = numpy_generator(rng)
        mutants = [row if (mutant := self.function(row, generator)) is None else mutant for row in genes]
        genes[:] = genome.repaired(mutants, f"the genomes from {self!r}")
