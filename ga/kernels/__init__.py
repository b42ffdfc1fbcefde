"""The compiled operators. `ga` applies them to whole populations, `lcs` to single rules."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes
from ga.support.compiled import inlined_kernel, kernel

# Random numbers for kernels: SplitMix64, whose whole state is one array element.
#
# Passing a NumPy `Generator` to a kernel costs as much as a step of a small environment. An array
# costs almost nothing, and is saved and restored like any other.


Rng: TypeAlias = NDArray[np.uint64]


def seeded(seed: int | np.random.SeedSequence | None) -> Rng:
    """Create a generator. `None` draws its seed from the operating system."""
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return sequence.generate_state(1, np.uint64).astype(np.uint64)


@inlined_kernel
def scramble(word: np.uint64) -> np.uint64:
    """Map 64 bits one-to-one onto 64 bits that look unrelated."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inlined_kernel
def bits(rng: Rng) -> np.uint64:
    """Draw 64 random bits."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(rng[0])


@inlined_kernel
def uniform(rng: Rng) -> float:
    """Draw from [0, 1)."""
    return float(np.int64(bits(rng) >> np.uint64(11))) * 2.0**-53


@inlined_kernel
def below(rng: Rng, bound: int) -> int:
    """Draw an integer from [0, bound)."""
    return int(uniform(rng) * bound)


@kernel
def normal(rng: Rng) -> float:
    """Draw from the standard normal distribution (Box and Muller)."""
    return math.sqrt(-2.0 * math.log(1.0 - uniform(rng))) * math.cos(2.0 * math.pi * uniform(rng))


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
    one = below(rng, count)
    other = below(rng, count - 1)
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


@inlined_kernel
def next_site(site: int, rate: float, rng: Rng) -> int:
    """Return the next gene after `site` to mutate, when each does so with probability `rate`.

    Start from -1 and stop past the genome's end. Jumping costs one draw a mutation, not one a gene.
    """
    if rate <= 0.0:
        return 1 << 62
    if rate >= 1.0:
        return site + 1
    return site + 1 + int(min(math.log(1.0 - uniform(rng)) / math.log1p(-rate), 2.0**61))
