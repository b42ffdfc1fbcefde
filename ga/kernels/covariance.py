"""The steps of CMA-ES, with the covariance kept as a Cholesky factor. Names follow Hansen's tutorial.

`vectors` holds the mean and the two evolution paths, and `matrices` the lower triangle of the covariance and
the transpose of its factor. Lengths are shares of each gene's range.
"""

import math

from ga.arrays import Floats, Indices
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, uniform

MEAN, SIGMA_PATH, COVARIANCE_PATH = range(3)
COVARIANCE, FACTOR = range(2)
NORMALS, STEPS = range(2)
MU_EFF, C_SIGMA, D_SIGMA, C_C, C_1, C_MU = range(6)
_BEND = 0.05  # the share of the range, at each end, over which a gene slows down to meet its bound


@inlined_kernel
def _folded(place: float) -> float:
    """Map any number smoothly into [0, 1], as by mirrors at −`_BEND` and 1 + `_BEND`."""
    period = 2.0 + 4.0 * _BEND
    place = (place + _BEND) % period
    place = min(place, period - place) - _BEND
    if place < _BEND:
        return (place + _BEND) ** 2 / (4.0 * _BEND)
    return place if place <= 1.0 - _BEND else 1.0 - (1.0 + _BEND - place) ** 2 / (4.0 * _BEND)


@kernel
def _fill_normal(numbers: Floats, rng: Rng) -> None:
    """Marsaglia's polar method, which gives two draws for one logarithm."""
    for place in range(0, len(numbers), 2):
        one = other = square = 0.0
        while not 0.0 < square < 1.0:
            one, other = 2.0 * uniform(rng) - 1.0, 2.0 * uniform(rng) - 1.0
            square = one * one + other * other
        scale = math.sqrt(-2.0 * math.log(square) / square)
        numbers[place], numbers[min(place + 1, len(numbers) - 1)] = one * scale, other * scale


@kernel
def sample(
    mean: Floats, sigma: float, factor: Floats, box: Floats, draws: Floats, genes: Floats, rng: Rng
) -> None:
    """Fill `genes` within `box`, and `draws` with each child's normal draws and its step."""
    for child in range(len(genes)):
        normals, step = draws[NORMALS, child], draws[STEPS, child]
        _fill_normal(normals, rng)
        for gene in range(len(step)):
            step[gene] = 0.0
        for axis in range(len(step)):
            weight, column, tail = normals[axis], factor[axis][axis:], step[axis:]
            for gene in range(len(tail)):
                tail[gene] += weight * column[gene]
        for gene in range(len(step)):
            low, high, place = box[0, gene], box[1, gene], mean[gene] + sigma * step[gene]
            value, bend = place * (high - low), _BEND * (high - low)
            if high > low and not low + bend <= value <= high - bend:
                value = low + (high - low) * _folded(place - low / (high - low))
            genes[child, gene] = min(max(value, low), high)


@inlined_kernel
def _add_outer(covariance: Floats, weight: float, vector: Floats) -> None:
    for row in range(len(vector)):
        line, scaled = covariance[row], weight * vector[row]
        for column in range(row + 1):
            line[column] += scaled * vector[column]


@inlined_kernel
def _square(vector: Floats) -> float:
    total = 0.0
    for part in vector:
        total += part * part
    return total


@kernel
def move(
    draws: Floats, ranking: Indices, weights: Floats, rates: Floats, sigma: float, vectors: Floats
) -> float:
    """Move the mean and the paths towards the better children, and return the new step size."""
    length, c_sigma, c_c = vectors.shape[1], rates[C_SIGMA], rates[C_C]
    pull_sigma = math.sqrt(c_sigma * (2.0 - c_sigma) * rates[MU_EFF])
    pull_c = math.sqrt(c_c * (2.0 - c_c) * rates[MU_EFF])
    if _square(vectors[SIGMA_PATH]) > length * (2.0 + 4.0 / (length + 1.0)):
        pull_c = 0.0  # the step size is still catching up, and would stretch the covariance
    for gene in range(length):
        normal = step = 0.0
        for rank in range(len(ranking) // 2):
            normal += weights[rank] * draws[NORMALS, ranking[rank], gene]
            step += weights[rank] * draws[STEPS, ranking[rank], gene]
        vectors[MEAN, gene] += sigma * step
        vectors[SIGMA_PATH, gene] = (1.0 - c_sigma) * vectors[SIGMA_PATH, gene] + pull_sigma * normal
        vectors[COVARIANCE_PATH, gene] = (1.0 - c_c) * vectors[COVARIANCE_PATH, gene] + pull_c * step
    expected = math.sqrt(length) * (1.0 - 1.0 / (4.0 * length) + 1.0 / (21.0 * length * length))
    excess = math.sqrt(_square(vectors[SIGMA_PATH])) / expected - 1.0
    return sigma * math.exp(min(c_sigma / rates[D_SIGMA] * excess, 1.0))


@kernel
def reshape(
    draws: Floats, ranking: Indices, weights: Floats, rates: Floats, path: Floats, matrices: Floats
) -> float:
    """Stretch the covariance along good steps and shrink it along bad ones.

    Return the largest standard deviation of a gene, or 0 if rounding has ruined the matrix.
    """
    covariance, length, kept = matrices[COVARIANCE], len(path), 1.0 - rates[C_1]
    for weight in weights:
        kept -= rates[C_MU] * weight
    for row in range(length):
        for column in range(row + 1):
            covariance[row, column] *= kept
    _add_outer(covariance, rates[C_1], path)
    for rank, child in enumerate(ranking):
        weight = weights[rank] * (1.0 if weights[rank] > 0.0 else length / _square(draws[NORMALS, child]))
        _add_outer(covariance, rates[C_MU] * weight, draws[STEPS, child])
    return _factorise(covariance, matrices[FACTOR])


@kernel
def _factorise(covariance: Floats, factor: Floats) -> float:
    widest = 0.0
    for row in range(len(factor)):
        line = factor[row][row:]
        for place in range(len(line)):
            line[place] = covariance[row + place, row]
        for earlier in range(row):
            weight, other = factor[earlier, row], factor[earlier][row:]
            for place in range(len(line)):
                line[place] -= weight * other[place]
        if not line[0] > 1e-15 * covariance[row, row]:
            return 0.0
        scale, widest = 1.0 / math.sqrt(line[0]), max(widest, covariance[row, row])
        for place in range(len(line)):
            line[place] *= scale
    return math.sqrt(widest)
