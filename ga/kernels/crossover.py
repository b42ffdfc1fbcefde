"""Crossover of two strings, in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.kernels import Rng, below, bits
from ga.support.compiled import inlined_kernel, kernel


@inlined_kernel
def exchange(first: NDArray[Any], second: NDArray[Any], start: int, stop: int) -> None:
    """Swap the genes in [start, stop)."""
    ours, theirs = first[start:stop], second[start:stop]
    for gene in range(len(ours)):
        ours[gene], theirs[gene] = theirs[gene], ours[gene]


@kernel
def one_point(first: NDArray[Any], second: NDArray[Any], rng: Rng) -> None:
    """Swap the tails after a random cut."""
    exchange(first, second, 1 + below(rng, len(first) - 1), len(first))


@kernel
def two_point(first: NDArray[Any], second: NDArray[Any], rng: Rng) -> None:
    """Swap the genes between two random cuts."""
    one = below(rng, len(first) + 1)
    other = below(rng, len(first) + 1)
    exchange(first, second, min(one, other), max(one, other))


@kernel
def uniform_crossover(first: NDArray[Any], second: NDArray[Any], rng: Rng) -> None:
    """Swap each gene on the toss of a coin."""
    for start in range(0, len(first), 64):
        coins = bits(rng)
        ours = first[start : start + 64]
        theirs = second[start : start + 64]
        for gene in range(len(ours)):
            swap = (coins >> np.uint64(gene)) & np.uint64(1)
            one, other = ours[gene], theirs[gene]
            ours[gene], theirs[gene] = (other, one) if swap else (one, other)
