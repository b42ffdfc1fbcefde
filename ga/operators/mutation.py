"""Mutation operators."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from ga.arrays import Genes
from ga.genomes.kinds import Bits, Genome, Numbers, Permutation
from ga.kernels import numbers, permutations, strings
from ga.support.checks import check_number
from ga.support.rng import Rng


class Mutation(ABC):
    suits: ClassVar[tuple[type[Genome], ...]]

    @abstractmethod
    def mutate(self, genes: Genes, genome: Any, rng: Rng) -> None:
        """Mutate the rows in place."""


@dataclass(frozen=True)
class _GeneMutation(Mutation):
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.rate is not None:
            check_number("rate", self.rate, 0, 1)

    def _rate(self, genome: Genome) -> float:
        return 1.0 / max(genome.length, 2) if self.rate is None else float(self.rate)

    def _perturb(self, genes: Genes, genome: Numbers, kind: int, shape: float, rng: Rng) -> None:
        numbers.perturb(genes, self._rate(genome), kind, float(shape), genome.box, rng)
        genome.snap(genes)


class BitFlip(_GeneMutation):
    """Flip each bit with probability `rate`, by default 1 / length."""

    suits = (Bits,)

    def mutate(self, genes: Genes, genome: Bits, rng: Rng) -> None:
        strings.flip_bits(genes.reshape(-1), self._rate(genome), rng)


class Reset(_GeneMutation):
    """Draw each gene afresh with probability `rate`, by default 1 / length."""

    suits = (Numbers,)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, numbers.RESET, 0.0, rng)


@dataclass(frozen=True)
class Gaussian(_GeneMutation):
    """Add normal noise to each gene with probability `rate`. `sigma` is a share of the gene's range."""

    sigma: float = 0.1
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("sigma", self.sigma, 0, 100)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, numbers.GAUSSIAN, self.sigma, rng)


@dataclass(frozen=True)
class Polynomial(_GeneMutation):
    """Polynomial mutation of each gene with probability `rate`. A larger `eta` takes smaller steps."""

    eta: float = 20.0
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("eta", self.eta, 0)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, numbers.POLYNOMIAL, self.eta, rng)


@dataclass(frozen=True)
class _Rearrangement(Mutation):
    rate: float = 0.2  # of a whole genome, not of a gene
    suits = (Permutation,)
    kind: ClassVar[int]

    def __post_init__(self) -> None:
        check_number("rate", self.rate, 0, 1)

    def mutate(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        if genome.length > 1:
            permutations.rearrange(genes, float(self.rate), self.kind, rng)


class Swap(_Rearrangement):
    """With probability `rate`, exchange two items."""

    kind = permutations.SWAP


class Insert(_Rearrangement):
    """With probability `rate`, move one item to another place."""

    kind = permutations.INSERT


class Inversion(_Rearrangement):
    """With probability `rate`, reverse a stretch."""

    kind = permutations.INVERSION


class Scramble(_Rearrangement):
    """With probability `rate`, shuffle a stretch."""

    kind = permutations.SCRAMBLE
