"""Differential variation: each member's child steps along differences between other members."""

import math

import numpy as np

from ga.arrays import Floats, Indices
from ga.kernels.adaptation import OPERATOR, RATE, SCALE
from ga.kernels.numbers import POLYNOMIAL, REAL, mutated
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, bits, scramble, uniform

ALONG_GENES, GENETIC, ALONG_AXES = range(3)
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel
def differences(
    genes: Floats, leaders: Indices, archive: Floats, recipes: Floats, steps: Floats, rng: Rng
) -> None:
    """Write each member's step: towards a leader, plus a difference of two others (current-to-pbest/1)."""
    size = len(genes)
    for row in range(size):
        leader, scale = genes[leaders[below(rng, len(leaders))]], recipes[row, SCALE]
        parent, step = genes[row], steps[row]
        head = (row + 1 + below(rng, size - 1)) % size
        tail = (head + 1 + below(rng, size + len(archive) - 1)) % (size + len(archive))
        start, end = genes[tail] if tail < size else archive[tail - size], genes[head]
        if recipes[row, OPERATOR] == GENETIC:  # plain crossover: the whole way to a mate
            leader, start, scale = end, end, 1.0
        for gene in range(len(step)):
            step[gene] = scale * (leader[gene] - parent[gene] + end[gene] - start[gene])


@inlined_kernel
def _thin(step: Floats, rate: float, rng: Rng) -> None:
    """Keep each part of a step with probability `rate`, and one for certain: binomial crossover."""
    certain, seed, threshold = below(rng, len(step)), bits(rng), np.uint64(rate * 2.0**53)
    kept = step[certain]
    for gene in range(len(step)):  # draws that depend only on the index can be made several at once
        if scramble(seed + np.uint64(gene) * _STRIDE) >> np.uint64(11) >= threshold:
            step[gene] = 0.0
    step[certain] = kept


@kernel
def _rotate(vector: Floats, rotation: Floats, first: int, result: Floats) -> None:
    """Rotate each whole block of the vector from `first` on, and copy the rest."""
    size = len(rotation)
    end = first + len(vector) - len(vector) % size
    for place in range(len(vector)):
        result[place] = 0.0 if first <= place < end else vector[place]
    for start in range(first, end, size):
        block = result[start : start + size]
        for row in range(size):
            weight, line = vector[start + row], rotation[row]
            for column in range(size):
                block[column] += weight * line[column]


@kernel
def cross_steps(
    steps: Floats, recipes: Floats, axes: Floats, widths: Floats, scratch: Floats, rng: Rng
) -> None:
    """Thin each step, gene by gene or axis by axis. `axes` holds the rotations onto the axes and back."""
    for row in range(len(steps)):
        step = steps[row]
        if recipes[row, OPERATOR] == ALONG_AXES:
            for gene in range(len(step)):
                step[gene] /= widths[gene]
            first = below(rng, 2) * (len(step) % axes.shape[1])  # either end may be left out of the blocks
            _rotate(step, axes[0], first, scratch)
            _thin(scratch, recipes[row, RATE], rng)
            _rotate(scratch, axes[1], first, step)
            for gene in range(len(step)):
                step[gene] *= widths[gene]
        else:
            _thin(step, recipes[row, RATE], rng)


@kernel
def take_steps(genes: Floats, steps: Floats, recipes: Floats, box: Floats, rng: Rng) -> None:
    """Turn the steps into children, in place. A step past a bound ends halfway to it.

    One gene mutates in each genetic child, and in any child that would repeat its parent.
    """
    low, high, kinds = box[0], box[1], box[2]
    for row in range(len(steps)):
        parent, child, moved = genes[row], steps[row], 0
        for gene in range(len(child)):
            moved += abs(child[gene]) > (0.0 if kinds[gene] == REAL else 0.5)
            value = parent[gene] + child[gene]
            value = value if value >= low[gene] else 0.5 * (parent[gene] + low[gene])
            child[gene] = value if value <= high[gene] else 0.5 * (parent[gene] + high[gene])
        if recipes[row, OPERATOR] == GENETIC or not moved:
            gene, eta = below(rng, len(child)), math.pow(50.0, uniform(rng)) - 1.0
            child[gene] = mutated(child[gene], POLYNOMIAL, eta, box, gene, rng)


@kernel
def duels(standing: Floats, size: int, places: Indices, gains: Floats) -> None:
    """Let each child take its parent's place unless it is worse. `standing` lists `size` parents first.

    The gains sum to 1, or to 0 if no child is better by a finite amount.
    """
    total = 0.0
    for row in range(len(gains)):
        parent, child = standing[row], standing[size + row]
        if child <= parent:
            places[row] = size + row
        gains[row] = parent - child if 0.0 < parent - child < 1e300 else 0.0
        total += gains[row]
    for row in range(len(gains)):
        gains[row] = gains[row] / total if total > 0.0 else 0.0
