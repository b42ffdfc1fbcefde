"""Random numbers for kernels: SplitMix64, whose whole state is one array element.

Passing a NumPy `Generator` to a kernel costs as much as a step of a small environment. An array
costs almost nothing, and is saved and restored like any other.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel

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
