"""Crossover operators."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from ga.arrays import Genes
from ga.genomes.kinds import Bits, Genome, Numbers, Permutation
from ga.kernels import numbers, permutations, strings
from ga.support.checks import MAX_LENGTH, check_integer, check_number
from ga.support.rng import Rng


@dataclass(frozen=True, kw_only=True)
class Crossover(ABC):
    """Crosses each couple with probability `rate`. The other couples pass unchanged."""

    rate: float = 0.9
    suits: ClassVar[tuple[type[Genome], ...]] = (Bits, Numbers)

    def __post_init__(self) -> None:
        check_number("rate", self.rate, 0, 1)

    @abstractmethod
    def cross(self, genes: Genes, genome: Any, rng: Rng) -> None:
        """Turn each pair of neighbouring rows into two children, in place."""


class OnePoint(Crossover):
    """Exchange the tails after a random cut."""

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        strings.cross_at_one_point(genes, float(self.rate), rng)


class TwoPoint(Crossover):
    """Exchange the genes between two random cuts."""

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        strings.cross_at_two_points(genes, float(self.rate), rng)


@dataclass(frozen=True)
class NPoint(Crossover):
    """Cut at `points` different places, or at every place if there are fewer, and alternate the pieces."""

    points: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("points", self.points, 1, MAX_LENGTH)

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        strings.cross_at_points(genes, float(self.rate), self.points, rng)


class Uniform(Crossover):
    """Exchange each gene on the toss of a coin."""

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        strings.cross_uniformly(genes, float(self.rate), rng)


@dataclass(frozen=True, kw_only=True)
class SBX(Crossover):
    """Simulated binary crossover. A larger `eta` keeps children nearer their parents."""

    eta: float = 15.0
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("eta", self.eta, 0)

    def cross(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        numbers.simulated_binary(genes, float(self.rate), float(self.eta), genome.box, rng)
        genome.snap(genes)


@dataclass(frozen=True, kw_only=True)
class Blend(Crossover):
    """BLX-α: draw each gene from the parents' interval, widened on both sides by `alpha` times its length."""

    alpha: float = 0.5
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("alpha", self.alpha, 0, 100)

    def cross(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        numbers.blend(genes, float(self.rate), float(self.alpha), genome.box, rng)
        genome.snap(genes)


class _SegmentCrossover(Crossover):
    suits = (Permutation,)
    kind: ClassVar[int]

    def cross(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        if genome.length > 1:
            permutations.cross_segments(genes, float(self.rate), self.kind, rng)


class Order(_SegmentCrossover):
    """Keep a segment of one parent, and fill the rest in the other's order."""

    kind = permutations.ORDER


class PMX(_SegmentCrossover):
    """Partially mapped crossover: swap items of one parent until it shares a segment with the other."""

    kind = permutations.PMX


class CutAndCrossfill(_SegmentCrossover):
    """Keep one parent's head, and add the missing items in the order that the other has after the cut."""

    kind = permutations.CUT_AND_CROSSFILL


class Cycle(Crossover):
    """Take each cycle of places from a random parent, so that every item keeps one parent's place."""

    suits = (Permutation,)

    def cross(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        permutations.cross_cycles(genes, float(self.rate), rng)
