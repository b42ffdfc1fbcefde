"""Mutation that goes on until a child repeats neither a member nor a sibling, so no evaluation is wasted.

`seen` is a table of fingerprints whose length is a power of two. `mutations` receives, for each child, the
last mutation applied: an index into `shares`, or 0 for none.
"""

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes
from ga.kernels.fingerprints import fingerprint
from ga.kernels.permutations import rearrange
from ga.kernels.selection import roulette
from ga.kernels.strings import flip_bits
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below

MUTATIONS = 5  # counting none
_ATTEMPTS = 8  # a tiny space may have nothing new left


@kernel
def is_new(genome: Genes, seen: NDArray[np.uint64]) -> bool:
    """Enter a genome in the table, and tell whether it was absent. The table may forget a few."""
    key = fingerprint(genome)
    slot = key & np.uint64(len(seen) - 1)
    absent: bool = seen[slot] != key
    seen[slot] = key
    return absent


@kernel
def enter(genes: Genes, seen: NDArray[np.uint64]) -> None:
    for row in range(len(genes)):
        is_new(genes[row], seen)


@inlined_kernel
def _choose(shares: Floats, attempt: int, rng: Rng) -> int:
    return roulette(shares, rng) if attempt == 0 else 1 + roulette(shares[1:], rng)


@kernel
def renew_bits(genes: Genes, shares: Floats, seen: NDArray[np.uint64], mutations: Floats, rng: Rng) -> None:
    """Mutation k flips one bit, and on average 2^(k − 1) − 1 more."""
    length = genes.shape[1]
    for row in range(len(genes)):
        for attempt in range(_ATTEMPTS):
            mutations[row] = mutation = _choose(shares, attempt, rng)
            if mutation:
                genes[row, below(rng, length)] ^= 1
                flip_bits(genes[row], min(((1 << (mutation - 1)) - 1) / length, 0.5), rng)
            if is_new(genes[row], seen):
                break


@kernel
def renew_permutations(
    genes: Genes, shares: Floats, seen: NDArray[np.uint64], mutations: Floats, rng: Rng
) -> None:
    """The mutations are swap, insert, inversion and scramble."""
    for row in range(len(genes)):
        for attempt in range(_ATTEMPTS):
            mutations[row] = mutation = _choose(shares, attempt, rng)
            if mutation and genes.shape[1] > 1:
                rearrange(genes[row : row + 1], 1.0, mutation - 1, rng)
            if is_new(genes[row], seen):
                break
