"""Crossover and mutation for a whole population of numbers, in place.

The rows of `box` hold each gene's lower bound, upper bound and kind. No gene leaves the bounds.
"""

import math

import numpy as np

from ga.arrays import Floats
from ga.kernels.mutation import next_site
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.support.rng import Rng, bits, normal, uniform

REAL, INTEGER, CHOICE = range(3)
RESET, GAUSSIAN, POLYNOMIAL = range(3)


@inlined_kernel
def clipped(value: float, box: Floats, gene: int) -> float:
    inside: float = min(max(value, box[0, gene]), box[1, gene])
    return inside


@allocating_kernel
def simulated_binary(genes: Floats, rate: float, eta: float, box: Floats, rng: Rng) -> None:
    """Spread half of each couple's genes about their mean, and deal each pair of values at random.

    Three short loops without branches let the processor overlap the logarithms, which cost the most.
    """
    sites, exponents = np.empty(genes.shape[1], np.int64), np.empty(genes.shape[1])
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            first, second, count = genes[row], genes[row + 1], 0
            for gene in range(len(first)):
                sites[count] = gene
                count += int(bits(rng) >> np.uint64(63))
            for site in range(count):  # the spread is u^(1 / (eta + 1)) or its reciprocal
                draw = 2.0 * uniform(rng) - 1.0
                exponents[site] = math.copysign(math.log(abs(draw) + 2.0**-53), draw) / (eta + 1.0)
            for site in range(count):
                gene = sites[site]
                half = (
                    math.copysign(math.exp(exponents[site]), uniform(rng) - 0.5)
                    * 0.5
                    * (first[gene] - second[gene])
                )
                mean = 0.5 * (first[gene] + second[gene])
                first[gene], second[gene] = clipped(mean + half, box, gene), clipped(mean - half, box, gene)


@kernel
def blend(genes: Floats, rate: float, alpha: float, box: Floats, rng: Rng) -> None:
    """Draw each gene from the parents' interval, widened on both sides by `alpha` times its length."""
    for row in range(0, len(genes) - 1, 2):
        if uniform(rng) < rate:
            for gene in range(genes.shape[1]):
                start, gap = genes[row, gene], genes[row + 1, gene] - genes[row, gene]
                for child in range(row, row + 2):
                    share = (1.0 + 2.0 * alpha) * uniform(rng) - alpha
                    genes[child, gene] = clipped(start + share * gap, box, gene)


@kernel
def mutated(value: float, mutation: int, shape: float, box: Floats, gene: int, rng: Rng) -> float:
    """Return a gene's new value. `shape` is the Gaussian's sigma or the polynomial's eta.

    An integer moves by at least 1. A choice has no neighbours, so it is always drawn afresh.
    """
    width, kind = box[1, gene] - box[0, gene], box[2, gene]
    if mutation == RESET or kind == CHOICE:
        return clipped(box[0, gene] + width * uniform(rng), box, gene)
    if mutation == GAUSSIAN:
        step = shape * normal(rng)
    else:  # density proportional to (1 − |step|)^eta
        draw = 2.0 * uniform(rng) - 1.0
        step = math.copysign(1.0 - math.pow(abs(draw), 1.0 / (shape + 1.0)), draw)
    least = 1.0 if kind == INTEGER else 0.0
    return clipped(value + math.copysign(max(abs(step) * width, least), step), box, gene)


@kernel
def perturb(genes: Floats, rate: float, mutation: int, shape: float, box: Floats, rng: Rng) -> None:
    """Mutate each gene with probability `rate`."""
    site = next_site(-1, rate, rng)
    while site < genes.size:
        row, gene = divmod(site, genes.shape[1])
        genes[row, gene] = mutated(genes[row, gene], mutation, shape, box, gene, rng)
        site = next_site(site, rate, rng)
