"""Selection: each kernel returns or writes indices, and changes only the generator."""

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, uniform


@inlined_kernel
def tournament(costs: NDArray[np.float64], size: int, rng: Rng) -> int:
    """Return the index of the lowest cost among `size` drawn with replacement."""
    winner = below(rng, len(costs))
    for _ in range(size - 1):
        rival = below(rng, len(costs))
        if costs[rival] < costs[winner]:
            winner = rival
    return winner


@kernel
def roulette(weights: NDArray[np.float64], rng: Rng) -> int:
    """Return an index with probability proportional to its weight; any index if all are zero."""
    total = 0.0
    for weight in weights:
        total += weight
    remaining = uniform(rng) * total
    for index in range(len(weights)):
        remaining -= weights[index]
        if remaining < 0.0:
            return index
    return below(rng, len(weights))
