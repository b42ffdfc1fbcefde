"""Crossover and mutation for a whole population of strings, in place. Neighbouring rows mate."""

from ga.arrays import Genes
from ga.kernels.crossover import exchange, one_point, two_point, uniform_crossover
from ga.kernels.mutation import next_site
from ga.support.compiled import kernel
from ga.support.rng import Rng, below, uniform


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
