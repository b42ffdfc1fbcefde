"""Crossover and mutation of permutations.

A crossover of two parents writes one child, and may overwrite `scratch`, which is as long as they are.
Indices are made unsigned where that spares numba a test for negative ones in a hot loop.
"""

import numpy as np

from ga.arrays import Genes, Indices
from ga.kernels.sampling import shuffle, two_places
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.support.rng import Rng, below, uniform

ORDER, PMX, CUT_AND_CROSSFILL = range(3)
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
            if kind == PMX:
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
