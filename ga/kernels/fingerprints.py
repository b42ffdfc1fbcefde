"""64 bits that stand for a genome. Two of a million genomes share them about once in 40 million runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Genes
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import scramble

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inlined_kernel
def fingerprint(words: NDArray[Any]) -> np.uint64:
    total = np.uint64(1)
    for place in range(len(words)):
        total += scramble(np.uint64(words[place]) + np.uint64(place + 1) * _STRIDE)
    return total


@kernel
def _fill(words: NDArray[Any], prints: NDArray[np.uint64]) -> None:
    for row in range(len(words)):
        prints[row] = fingerprint(words[row])


def fingerprints(genes: Genes) -> NDArray[np.uint64]:
    prints = np.empty(len(genes), np.uint64)
    _fill((genes + 0.0).view(np.int64) if genes.dtype == np.float64 else genes, prints)  # −0.0 + 0.0 is 0.0
    return prints
