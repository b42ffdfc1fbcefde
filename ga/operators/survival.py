"""Survival: how many children a generation has, and who lives on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ga.genomes.kinds import Genome, Numbers
from ga.kernels.replacement import replace_first_worse, replace_nearest, replace_worst
from ga.kernels.sampling import shuffle
from ga.population import Population
from ga.support.checks import MAX_DRAWS, check_integer, check_names, check_number
from ga.support.rng import Rng


class Survival(ABC):
    def brood(self, size: int) -> int:
        """Return how many children a population of `size` has in a generation."""
        return size

    @abstractmethod
    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        """Return as many individuals as there are members. There are at most `brood` children."""


def _share(gap: float, size: int) -> int:
    return max(1, round(gap * size))


@dataclass(frozen=True, kw_only=True)
class Generational(Survival):
    """Children replace members at random. The best `elites` stay, at the cost of the worst children.

    `gap` is De Jong's generation gap: the share of the population that is replaced each generation.
    """

    gap: float = 1.0
    elites: int = 0

    def __post_init__(self) -> None:
        check_number("gap", self.gap, 0, 1)
        check_integer("elites", self.elites, 0)

    def brood(self, size: int) -> int:
        if self.elites >= size:
            raise ValueError(f"elites must be fewer than the population's {size} members, not {self.elites}")
        return _share(self.gap, size)

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        staying = max(members.size - children.size, self.elites)
        if staying == 0:
            return children
        if self.elites == 1 and children.size == members.size > 2:  # the usual case, in one step
            return children.led_by(members)
        if staying == self.elites:
            return members.take(members.best(staying)).join(
                children.take(children.best(members.size - staying))
            )
        order = members.ranking()
        shuffle(order[self.elites :], rng)
        return members.take(order[:staying]).join(children)


@dataclass(frozen=True, kw_only=True)
class SteadyState(Survival):
    """A few `children` a generation, each of which replaces a member at once.

    With `replace="worst"` that is the worst member, unless the child is worse still. With "first_worse"
    it is the first member, going from best to worst, that is worse than the child.
    """

    children: int = 2
    replace: Literal["worst", "first_worse"] = "worst"

    def __post_init__(self) -> None:
        check_integer("children", self.children, 1, MAX_DRAWS)
        check_names("replacement rule", [self.replace], ("worst", "first_worse"))

    def brood(self, size: int) -> int:
        return min(self.children, size)

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone, places = members.join(children), np.arange(members.size)
        (replace_worst if self.replace == "worst" else replace_first_worse)(everyone.standing(), places)
        return everyone.take(places)


@dataclass(frozen=True)
class Plus(Survival):
    """(μ + λ): the best of parents and children. Children win ties."""

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone = children.join(members)
        return everyone.take(everyone.ranking()[: members.size])


@dataclass(frozen=True, kw_only=True)
class Crowding(Survival):
    """De Jong's crowding: each child replaces the most similar of `factor` members drawn at random."""

    factor: int = 3
    gap: float = 0.1

    def __post_init__(self) -> None:
        check_integer("factor", self.factor, 1, MAX_DRAWS)
        check_number("gap", self.gap, 0, 1)

    def brood(self, size: int) -> int:
        return _share(self.gap, size)

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone, places = members.join(children), np.arange(members.size)
        scales = 1.0 / genome.widths if isinstance(genome, Numbers) else np.ones(genome.length)
        replace_nearest(everyone.genes, scales, self.factor, places, rng)
        return everyone.take(places)
