"""The variation operators: crossover and mutation, for strings, numbers and permutations.

Each works in place on a whole population, one genome a row, and stands beside its compiled kernel.
A `box` is that of a `Numbers` genome: its rows hold each gene's lower bound, upper bound and kind.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.genomes import CHOICE, INTEGER, Bits, Genome, Numbers, Permutation
from ga.kernels import Rng, below, bits, next_site, normal, shuffle, two_places, uniform
from ga.kernels.crossover import exchange, one_point, two_point, uniform_crossover
from ga.support.checks import MAX_LENGTH, Checked, Probability
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel

# The kinds of operator that one kernel serves.
ONE_POINT, TWO_POINT, UNIFORM = range(-3, 0)
ORDER, PARTIALLY_MAPPED, CUT_AND_CROSSFILL, CYCLE = range(4)
RESET, GAUSSIAN, POLYNOMIAL = range(3)
SWAP, INSERT, INVERSION, SCRAMBLE = range(4)


@dataclass(frozen=True, kw_only=True)
class Crossover(ABC, Checked):
    """Crosses each couple with probability `rate`. The other couples pass unchanged."""

    rate: Probability = 0.9
    suits: ClassVar[Any] = (Bits, Numbers)  # the genomes that it works on

    @abstractmethod
    def cross(self, genes: Genes, genome: Any, rng: Rng) -> None:
        """Turn each pair of neighbouring rows into two children, in place."""


class Mutation(ABC, Checked):
    suits: ClassVar[Any] = Numbers  # the genomes that it works on

    @abstractmethod
    def mutate(self, genes: Genes, genome: Any, rng: Rng) -> None:
        """Mutate the rows in place."""


# Crossover of strings


class _StringCrossover(Crossover):
    kind: ClassVar[int]

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        _cross_strings(genes, float(self.rate), self.kind, rng)


class OnePoint(_StringCrossover):
    """Exchange the tails after a random cut."""

    kind = ONE_POINT


class TwoPoint(_StringCrossover):
    """Exchange the genes between two random cuts."""

    kind = TWO_POINT


class Uniform(_StringCrossover):
    """Exchange each gene on the toss of a coin (Syswerda, 1989)."""

    kind = UNIFORM


@dataclass(frozen=True)
class NPoint(Crossover):
    """Cut at `points` different places, or at every place if there are fewer, and alternate the pieces."""

    points: Annotated[int, 1, MAX_LENGTH]

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        _cross_strings(genes, float(self.rate), self.points, rng)


@kernel
def _cross_strings(genes: Genes, rate: float, kind: int, rng: Rng) -> None:
    """A positive `kind` is a number of cuts."""
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first = genes[row]
            second = genes[row + 1]
            if kind == ONE_POINT:
                one_point(first, second, rng)
            elif kind == TWO_POINT:
                two_point(first, second, rng)
            elif kind == UNIFORM:
                uniform_crossover(first, second, rng)
            else:
                _n_point(first, second, kind, rng)


@kernel
def _n_point(first: Genes, second: Genes, cuts: int, rng: Rng) -> None:
    exchanging = False
    for place in range(1, len(first)):
        if below(rng, len(first) - place) < cuts:
            exchanging = not exchanging
            cuts -= 1
        if exchanging:
            exchange(first, second, place, place + 1)


# Crossover of numbers


@dataclass(frozen=True, kw_only=True)
class SBX(Crossover):
    """Simulated binary crossover (Deb and Agrawal, 1995). A larger `eta` keeps children near the parents."""

    eta: Annotated[float, 0] = 15.0
    suits = Numbers

    def cross(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        _simulated_binary(genes, float(self.rate), float(self.eta), genome.box, rng)
        genome.snap(genes)


@dataclass(frozen=True, kw_only=True)
class Blend(Crossover):
    """BLX-α (Eshelman and Schaffer, 1993).

    Each gene is drawn from the parents' interval, widened on both sides by `alpha` times its length.
    """

    alpha: Annotated[float, 0, 100] = 0.5
    suits = Numbers

    def cross(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        _blend(genes, float(self.rate), float(self.alpha), genome.box, rng)
        genome.snap(genes)


@inlined_kernel
def _clipped(value: float, box: Floats, gene: int) -> float:
    return float(min(max(value, box[0, gene]), box[1, gene]))


@allocating_kernel
def _simulated_binary(genes: Floats, rate: float, eta: float, box: Floats, rng: Rng) -> None:
    """Spread half of each couple's genes about their mean, and deal each pair of values at random.

    Three short loops without branches let the processor overlap the logarithms, which cost the most.
    """
    sites = np.empty(genes.shape[1], np.int64)
    exponents = np.empty(len(sites))
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first = genes[row]
            second = genes[row + 1]
            count = 0
            for gene in range(len(first)):
                sites[count] = gene
                count += int(bits(rng) >> np.uint64(63))
            for site in range(count):  # the spread is u^(1 / (eta + 1)) or its reciprocal
                draw = 2.0 * uniform(rng) - 1.0
                exponents[site] = math.copysign(math.log(abs(draw) + 2.0**-53), draw) / (eta + 1.0)
            for site in range(count):
                gene = sites[site]
                spread = math.copysign(math.exp(exponents[site]), uniform(rng) - 0.5)
                half = spread * 0.5 * (first[gene] - second[gene])
                mean = 0.5 * (first[gene] + second[gene])
                first[gene] = _clipped(mean + half, box, gene)
                second[gene] = _clipped(mean - half, box, gene)


@kernel
def _blend(genes: Floats, rate: float, alpha: float, box: Floats, rng: Rng) -> None:
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            for gene in range(genes.shape[1]):
                start = genes[row, gene]
                gap = genes[row + 1, gene] - start
                for child in range(row, row + 2):
                    share = (1.0 + 2.0 * alpha) * uniform(rng) - alpha
                    genes[child, gene] = _clipped(start + share * gap, box, gene)


# Crossover of permutations. A kernel may overwrite `scratch`, which is as long as a parent. Indices are made
# unsigned where that spares numba a test for negative ones in a hot loop.


class _PermutationCrossover(Crossover):
    suits = Permutation
    kind: ClassVar[int]

    def cross(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
        if genome.length > 1:
            _cross_permutations(genes, float(self.rate), self.kind, rng)


class Order(_PermutationCrossover):
    """Keep a segment of one parent, and fill the rest in the other's order (Davis, 1985)."""

    kind = ORDER


class PMX(_PermutationCrossover):
    """Partially mapped crossover (Goldberg and Lingle, 1985).

    Items of one parent are swapped until it shares a segment with the other.
    """

    kind = PARTIALLY_MAPPED


class CutAndCrossfill(_PermutationCrossover):
    """Keep one parent's head, and add the missing items in the order that the other has after the cut."""

    kind = CUT_AND_CROSSFILL


class Cycle(_PermutationCrossover):
    """Take each cycle of places from a random parent (Oliver, Smith and Holland, 1987).

    So every item keeps the place that it has in one of the parents.
    """

    kind = CYCLE


@allocating_kernel
def _cross_permutations(genes: Genes, rate: float, kind: int, rng: Rng) -> None:
    length = genes.shape[1]
    scratch = np.empty(length, np.int64)
    one = scratch.copy()
    other = scratch.copy()
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first = genes[row]
            second = genes[row + 1]
            if kind == CYCLE:
                _exchange_cycles(first, second, scratch, rng)
                continue
            if kind == CUT_AND_CROSSFILL:  # which is order crossover of a segment at the front
                start = 0
                stop = 1 + below(rng, length - 1)
            else:
                start, stop = two_places(length + 1, rng)
            if kind == PARTIALLY_MAPPED:
                pmx(first, second, start, stop, one, scratch)
                pmx(second, first, start, stop, other, scratch)
            else:
                order(first, second, start, stop, one, scratch)
                order(second, first, start, stop, other, scratch)
            copy(one, first)
            copy(other, second)


@inlined_kernel
def copy(source: Genes, target: Genes) -> None:
    """Copy into the front of `target`. A loop compiles and runs faster than assignment to a slice."""
    for place in range(len(source)):
        target[place] = source[place]


@inlined_kernel
def locate(items: Indices, places: Indices) -> None:
    """Fill `places` with the place of each item."""
    for place in range(len(items)):
        places[np.uint64(items[place])] = place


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
    copy(child[:count], scratch)
    tail = len(child) - stop
    copy(scratch[:tail], child[stop:])
    copy(scratch[tail:count], child)
    copy(first[start:stop], child[start:])


@kernel
def pmx(first: Indices, second: Indices, start: int, stop: int, child: Indices, scratch: Indices) -> None:
    """Swap items within a copy of `second` until it agrees with `first[start:stop]`."""
    copy(second, child)
    locate(second, scratch)
    for place in range(start, stop):
        arriving, leaving = first[place], child[place]
        vacated = scratch[arriving]
        child[vacated], child[place] = leaving, arriving
        scratch[leaving], scratch[arriving] = vacated, place


@kernel
def _exchange_cycles(first: Indices, second: Indices, places: Indices, rng: Rng) -> None:
    """Follow each cycle of places, and exchange its items on the toss of a coin."""
    locate(first, places)  # an item's place becomes -1 once it is visited
    for start in range(len(first)):
        swap = places[first[start]] >= 0 and below(rng, 2) == 1
        place = start
        while places[second[place]] >= 0:
            item = second[place]
            if swap:
                first[place], second[place] = item, first[place]
            place = places[item]
            places[item] = -1


# Mutation of bits and numbers


@dataclass(frozen=True)
class _GeneMutation(Mutation):
    rate: Annotated[float | None, 0, 1] = None

    def _rate(self, genome: Genome) -> float:
        return 1.0 / max(genome.length, 2) if self.rate is None else float(self.rate)

    def _perturb(self, genes: Genes, genome: Numbers, kind: int, shape: float, rng: Rng) -> None:
        _perturb(genes, self._rate(genome), kind, float(shape), genome.box, rng)
        genome.snap(genes)


class BitFlip(_GeneMutation):
    """Flip each bit with probability `rate`, by default 1 / length."""

    suits = Bits

    def mutate(self, genes: Genes, genome: Bits, rng: Rng) -> None:
        flip_bits(genes.reshape(-1), self._rate(genome), rng)


class Reset(_GeneMutation):
    """Draw each gene afresh with probability `rate`, by default 1 / length."""

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, RESET, 0.0, rng)


@dataclass(frozen=True)
class Gaussian(_GeneMutation):
    """Add normal noise to each gene with probability `rate`. `sigma` is a share of the gene's range."""

    sigma: Annotated[float, 0, 100] = 0.1

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, GAUSSIAN, self.sigma, rng)


@dataclass(frozen=True)
class Polynomial(_GeneMutation):
    """Polynomial mutation (Deb and Goyal, 1996) of each gene with probability `rate`.

    A larger `eta` takes smaller steps.
    """

    eta: Annotated[float, 0] = 20.0

    def mutate(self, genes: Genes, genome: Numbers, rng: Rng) -> None:
        self._perturb(genes, genome, POLYNOMIAL, self.eta, rng)


@kernel
def flip_bits(string: Genes, rate: float, rng: Rng) -> None:
    site = next_site(-1, rate, rng)
    while site < len(string):
        string[site] ^= 1
        site = next_site(site, rate, rng)


@kernel
def _perturb(genes: Floats, rate: float, kind: int, shape: float, box: Floats, rng: Rng) -> None:
    site = next_site(-1, rate, rng)
    while site < genes.size:
        row, gene = divmod(site, genes.shape[1])
        genes[row, gene] = mutated(genes[row, gene], kind, shape, box, gene, rng)
        site = next_site(site, rate, rng)


@kernel
def mutated(value: float, mutation: int, shape: float, box: Floats, gene: int, rng: Rng) -> float:
    """Return a gene's new value. `shape` is the Gaussian's sigma or the polynomial's eta.

    An integer moves by at least 1. A choice has no neighbours, so it is always drawn afresh.
    """
    low, high, kind = box[:, gene]
    if mutation == RESET or kind == CHOICE:
        return _clipped(low + (high - low) * uniform(rng), box, gene)
    if mutation == GAUSSIAN:
        step = shape * normal(rng)
    else:  # density proportional to (1 − |step|)^eta
        draw = 2.0 * uniform(rng) - 1.0
        step = math.copysign(1.0 - math.pow(abs(draw), 1.0 / (shape + 1.0)), draw)
    least = 1.0 if kind == INTEGER else 0.0
    return _clipped(value + math.copysign(max(abs(step) * (high - low), least), step), box, gene)


# Mutation of permutations


@dataclass(frozen=True)
class _Rearrangement(Mutation):
    rate: Probability = 0.2  # of a whole genome, not of a gene
    suits = Permutation
    kind: ClassVar[int]

    def mutate(self, genes: Genes, genome: Permutation, rng: Rng) -> None:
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


@kernel
def rearrange(genes: Genes, rate: float, kind: int, rng: Rng) -> None:
    """With probability `rate`, change a random stretch of each row."""
    for row in range(len(genes)):
        if genes.shape[1] > 1 and uniform(rng) < rate:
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


@inlined_kernel
def _reverse(items: Indices) -> None:
    for place in range(len(items) // 2):
        mirror = len(items) - 1 - place
        items[place], items[mirror] = items[mirror], items[place]
