"""Crossover and mutation for a whole population of strings, in place. Neighbouring rows mate."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.genomes import CHOICE, INTEGER, Bits, Genome, Numbers, Permutation
from ga.kernels.crossover import exchange, one_point, two_point, uniform_crossover
from ga.kernels.mutation import next_site
from ga.kernels.sampling import shuffle, two_places
from ga.support.checks import MAX_LENGTH, check_integer, check_number
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.support.rng import Rng, below, bits, normal, uniform


@kernel
def cross_at_one_point(genes: Genes, rate: float, rng: Rng) -> None:
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            one_point(genes[row], genes[row + 1], rng)


@kernel
def cross_at_two_points(genes: Genes, rate: float, rng: Rng) -> None:
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            two_point(genes[row], genes[row + 1], rng)


@kernel
def cross_uniformly(genes: Genes, rate: float, rng: Rng) -> None:
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            uniform_crossover(genes[row], genes[row + 1], rng)


@kernel
def cross_at_points(genes: Genes, rate: float, points: int, rng: Rng) -> None:
    """Cut each couple at `points` different places, and exchange every other piece."""
    length = genes.shape[1]
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            left, start = points, -1
            for cut in range(1, length + 1):
                if cut == length or below(rng, length - cut) < left:
                    if start >= 0:
                        exchange(genes[row], genes[row + 1], start, cut)
                    left, start = left - 1, cut if start < 0 else -1


@kernel
def flip_bits(bits: Genes, rate: float, rng: Rng) -> None:
    """Flip each bit of a flattened population with probability `rate`."""
    site = next_site(-1, rate, rng)
    while site < len(bits):
        bits[site] ^= 1
        site = next_site(site, rate, rng)


RESET, GAUSSIAN, POLYNOMIAL = range(3)


@inlined_kernel
def clipped(value: float, box: Floats, gene: int) -> float:
    inside: float = min(max(value, box[0, gene]), box[1, gene])
    return inside


@allocating_kernel
def simulated_binary(genes: Floats, rate: float, eta: float, box: Floats, rng: Rng) -> None:
    """Spread half of each couple's genes about their mean, and deal each pair of values at random.

    Three short loops without branches let the processor overlap the logarithms, which cost the most.
    """
    sites, exponents = np.empty(genes.shape[1], np.int64), np.empty(genes.shape[1])
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first, second, count = genes[row], genes[row + 1], 0
            for gene in range(len(first)):
                sites[count] = gene
                count += int(bits(rng) >> np.uint64(63))
            for site in range(count):  # the spread is u^(1 / (eta + 1)) or its reciprocal
                draw = 2.0 * uniform(rng) - 1.0
                exponents[site] = math.copysign(math.log(abs(draw) + 2.0**-53), draw) / (eta + 1.0)
            for site in range(count):
                gene = sites[site]
                half = (
                    math.copysign(math.exp(exponents[site]), uniform(rng) - 0.5)
                    * 0.5
                    * (first[gene] - second[gene])
                )
                mean = 0.5 * (first[gene] + second[gene])
                first[gene], second[gene] = clipped(mean + half, box, gene), clipped(mean - half, box, gene)


@kernel
def blend(genes: Floats, rate: float, alpha: float, box: Floats, rng: Rng) -> None:
    """Draw each gene from the parents' interval, widened on both sides by `alpha` times its length."""
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            for gene in range(genes.shape[1]):
                start, gap = genes[row, gene], genes[row + 1, gene] - genes[row, gene]
                for child in range(row, row + 2):
                    share = (1.0 + 2.0 * alpha) * uniform(rng) - alpha
                    genes[child, gene] = clipped(start + share * gap, box, gene)


@kernel
def mutated(value: float, mutation: int, shape: float, box: Floats, gene: int, rng: Rng) -> float:
    """Return a gene's new value. `shape` is the Gaussian's sigma or the polynomial's eta.

    An integer moves by at least 1. A choice has no neighbours, so it is always drawn afresh.
    """
    width, kind = box[1, gene] - box[0, gene], box[2, gene]
    if mutation == RESET or kind == CHOICE:
        return clipped(box[0, gene] + width * uniform(rng), box, gene)
    if mutation == GAUSSIAN:
        step = shape * normal(rng)
    else:  # density proportional to (1 − |step|)^eta
        draw = 2.0 * uniform(rng) - 1.0
        step = math.copysign(1.0 - math.pow(abs(draw), 1.0 / (shape + 1.0)), draw)
    least = 1.0 if kind == INTEGER else 0.0
    return clipped(value + math.copysign(max(abs(step) * width, least), step), box, gene)


@kernel
def perturb(genes: Floats, rate: float, mutation: int, shape: float, box: Floats, rng: Rng) -> None:
    """Mutate each gene with probability `rate`."""
    site = next_site(-1, rate, rng)
    while site < genes.size:
        row, gene = divmod(site, genes.shape[1])
        genes[row, gene] = mutated(genes[row, gene], mutation, shape, box, gene, rng)
        site = next_site(site, rate, rng)


ORDER, PARTIALLY_MAPPED, CUT_AND_CROSSFILL = range(3)
SWAP, INSERT, INVERSION, SCRAMBLE = range(4)


@inlined_kernel
def _copy(source: Indices, target: Indices) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@inlined_kernel
def _keep_wanted(items: Indices, wanted: Indices, kept: Indices, count: int) -> int:
    for item in items:
        kept[np.uint64(count)] = item  # written even if unwanted: a branch here could not be predicted
        count += wanted[np.uint64(item)]
    return count


@kernel
def order(first: Indices, second: Indices, start: int, stop: int, child: Indices, scratch: Indices) -> None:
    """Keep `first[start:stop]`; fill on from `stop`, wrapping round, in the order `second` has from there."""
    for item in range(len(scratch)):
        scratch[item] = 1
    for item in first[start:stop]:
        scratch[np.uint64(item)] = 0
    count = _keep_wanted(second[:stop], scratch, child, _keep_wanted(second[stop:], scratch, child, 0))
    _copy(child[:count], scratch)
    tail = len(child) - stop
    _copy(scratch[:tail], child[stop:])
    _copy(scratch[tail:count], child)
    _copy(first[start:stop], child[start:])


@kernel
def pmx(first: Indices, second: Indices, start: int, stop: int, child: Indices, scratch: Indices) -> None:
    """Swap items within a copy of `second` until it agrees with `first[start:stop]`."""
    for place in range(len(second)):
        child[place] = second[place]
        scratch[np.uint64(second[place])] = place
    for place in range(start, stop):
        arriving, leaving = first[place], child[place]
        vacated = scratch[arriving]
        child[vacated], child[place] = leaving, arriving
        scratch[leaving], scratch[arriving] = vacated, place


@kernel
def label_cycles(first: Indices, second: Indices, labels: Indices, scratch: Indices) -> int:
    """Number each place's cycle from 0, in order of first appearance, and return how many there are."""
    for place in range(len(first)):
        scratch[first[place]], labels[place] = place, -1
    cycles = 0
    for start in range(len(first)):
        if labels[start] < 0:
            place = start
            while labels[place] < 0:
                labels[place] = cycles
                place = scratch[second[place]]
            cycles += 1
    return cycles


@allocating_kernel
def cross_segments(genes: Genes, rate: float, kind: int, rng: Rng) -> None:
    """Cross neighbouring rows of at least two genes, in place."""
    length = genes.shape[1]
    scratch, one, other = np.empty(length, np.int64), np.empty(length, np.int64), np.empty(length, np.int64)
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first, second = genes[row], genes[row + 1]
            # Cut-and-crossfill is order crossover of a segment that starts at the front.
            start, stop = (
                (0, 1 + below(rng, length - 1)) if kind == CUT_AND_CROSSFILL else two_places(length + 1, rng)
            )
            if kind == PARTIALLY_MAPPED:
                pmx(first, second, start, stop, one, scratch)
                pmx(second, first, start, stop, other, scratch)
            else:
                order(first, second, start, stop, one, scratch)
                order(second, first, start, stop, other, scratch)
            _copy(one, first)
            _copy(other, second)


@allocating_kernel
def cross_cycles(genes: Genes, rate: float, rng: Rng) -> None:
    """Exchange each cycle of neighbouring rows on the toss of a coin."""
    labels, scratch = np.empty(genes.shape[1], np.int64), np.empty(genes.shape[1], np.int64)
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first, second = genes[row], genes[row + 1]
            for cycle in range(label_cycles(first, second, labels, scratch)):
                scratch[cycle] = below(rng, 2)
            for place in range(len(first)):
                if scratch[labels[place]]:
                    first[place], second[place] = second[place], first[place]


@inlined_kernel
def _reverse(items: Indices) -> None:
    for place in range(len(items) // 2):
        mirror = len(items) - 1 - place
        items[place], items[mirror] = items[mirror], items[place]


@kernel
def rearrange(genes: Genes, rate: float, kind: int, rng: Rng) -> None:
    """With probability `rate`, change a random stretch of each row of at least two genes."""
    for row in range(len(genes)):
        if uniform(rng) < rate:
            start, last = two_places(genes.shape[1], rng)
            stretch = genes[row][start : last + 1]
            if kind == SWAP:
                stretch[0], stretch[-1] = stretch[-1], stretch[0]
            elif kind == SCRAMBLE:
                shuffle(stretch, rng)
            else:
                _reverse(stretch)
                if kind == INSERT:  # turning back all but one end leaves that end's item moved
                    end = below(rng, 2)
                    _reverse(stretch[end : len(stretch) - 1 + end])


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
        cross_at_one_point(genes, float(self.rate), rng)


class TwoPoint(Crossover):
    """Exchange the genes between two random cuts."""

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        cross_at_two_points(genes, float(self.rate), rng)


@dataclass(frozen=True)
class NPoint(Crossover):
    """Cut at `points` different places, or at every place if there are fewer, and alternate the pieces."""

    points: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("points", self.points, 1, MAX_LENGTH)

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        cross_at_points(genes, float(self.rate), self.points, rng)


class Uniform(Crossover):
    """Exchange each gene on the toss of a coin."""

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        cross_uniformly(genes, float(self.rate), rng)


@dataclass(frozen=True, kw_only=True)
class SBX(Crossover):
    """Simulated binary crossover. A larger `eta` keeps children nearer their parents."""

    eta: float = 15.0
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("eta", self.eta, 0)

    def cross(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        simulated_binary(genes, float(self.rate), float(self.eta), genome.box, rng)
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
        blend(genes, float(self.rate), float(self.alpha), genome.box, rng)
        genome.snap(genes)


class _SegmentCrossover(Crossover):
    suits = (Permutation,)
    kind: ClassVar[int]

    def cross(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        if genome.length > 1:
            cross_segments(genes, float(self.rate), self.kind, rng)


class Order(_SegmentCrossover):
    """Keep a segment of one parent, and fill the rest in the other's order."""

    kind = ORDER


class PMX(_SegmentCrossover):
    """Partially mapped crossover: swap items of one parent until it shares a segment with the other."""

    kind = PARTIALLY_MAPPED


class CutAndCrossfill(_SegmentCrossover):
    """Keep one parent's head, and add the missing items in the order that the other has after the cut."""

    kind = CUT_AND_CROSSFILL


class Cycle(Crossover):
    """Take each cycle of places from a random parent, so that every item keeps one parent's place."""

    suits = (Permutation,)

    def cross(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        cross_cycles(genes, float(self.rate), rng)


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
        perturb(genes, self._rate(genome), kind, float(shape), genome.box, rng)
        genome.snap(genes)


class BitFlip(_GeneMutation):
    """Flip each bit with probability `rate`, by default 1 / length."""

    suits = (Bits,)

    def mutate(self, genes: Genes, genome: Bits, rng: Rng) -> None:
        flip_bits(genes.reshape(-1), self._rate(genome), rng)


class Reset(_GeneMutation):
    """Draw each gene afresh with probability `rate`, by default 1 / length."""

    suits = (Numbers,)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, RESET, 0.0, rng)


@dataclass(frozen=True)
class Gaussian(_GeneMutation):
    """Add normal noise to each gene with probability `rate`. `sigma` is a share of the gene's range."""

    sigma: float = 0.1
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("sigma", self.sigma, 0, 100)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, GAUSSIAN, self.sigma, rng)


@dataclass(frozen=True)
class Polynomial(_GeneMutation):
    """Polynomial mutation of each gene with probability `rate`. A larger `eta` takes smaller steps."""

    eta: float = 20.0
    suits = (Numbers,)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("eta", self.eta, 0)

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, POLYNOMIAL, self.eta, rng)


@dataclass(frozen=True)
class _Rearrangement(Mutation):
    rate: float = 0.2  # of a whole genome, not of a gene
    suits = (Permutation,)
    kind: ClassVar[int]

    def __post_init__(self) -> None:
        check_number("rate", self.rate, 0, 1)

    def mutate(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        if genome.length > 1:
            rearrange(genes, float(self.rate), self.kind, rng)


class Swap(_Rearrangement):
    """With probability `rate`, exchange two items."""

    kind = SWAP


class Insert(_Rearrangement):
    """With probability `rate`, move one item to another place."""

    kind = INSERT


class Inversion(_Rearrangement):
    """With probability `rate`, reverse a stretch."""

    kind = INVERSION


class Scramble(_Rearrangement):
    """With probability `rate`, shuffle a stretch."""

    kind = SCRAMBLE
