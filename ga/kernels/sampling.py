"""Random genomes and random orders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, bits, uniform


@kernel
def shuffle(items: NDArray[Any], rng: Rng) -> None:
    """Put the items in random order (Fisher and Yates)."""
    for place in range(len(items) - 1, 0, -1):
        other = below(rng, place + 1)
        items[place], items[other] = items[other], items[place]


@kernel
def shuffle_rows(genes: Genes, rng: Rng) -> None:
    for row in range(len(genes)):
        shuffle(genes[row], rng)


@kernel
def fill_uniform(numbers: Floats, rng: Rng) -> None:
    """Fill a vector with draws from [0, 1)."""
    for place in range(len(numbers)):
        numbers[place] = uniform(rng)


@inlined_kernel
def two_places(count: int, rng: Rng) -> tuple[int, int]:
    """Draw two different integers from [0, count), the lower first. `count` is at least 2."""
    one, other = below(rng, count), below(rng, count - 1)
    other += other >= one
    return min(one, other), max(one, other)


def uniforms(shape: tuple[int, ...], rng: Rng) -> Floats:
    """Return an array of draws from [0, 1)."""
    numbers = np.empty(shape)
    fill_uniform(numbers.reshape(-1), rng)
    return numbers


def numpy_generator(rng: Rng) -> np.random.Generator:
    """Derive a NumPy generator, so that `rng` remains the only random state of a run."""
    return np.random.default_rng(int(bits(rng)))
