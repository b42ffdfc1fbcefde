"""The steps of CMA-ES, with the covariance kept as a Cholesky factor. Names follow Hansen's tutorial.

`vectors` holds the mean and the two evolution paths, and `matrices` the lower triangle of the covariance and
the transpose of its factor. Lengths are shares of each gene's range.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats, Indices
from ga.genomes import Numbers
from ga.methods import Brood, Epoch, Memory, Method, Outcome, Scored, State, Terms
from ga.population import COST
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


MOST_GENES = 200  # learning takes evaluations in proportion to the square of this
# Step sizes, as shares of each variable's range:
_FIRST_STEP, _WARM_STEP, _WIDEST_STEP, _LAST_STEP = 0.12, 0.02, 0.5, 1e-14
_FIRST_SIZE, _GROWTH = (
    3.5,
    1.7,
)  # times the usual size; a descent has been tried first, so the terrain is rough
_OUTRUN = 1e-3  # an epoch is given up once its costs differ by this share of their gap to the best so far
_LARGEST = 1e300


@dataclass(frozen=True)
class Covariance(Method):
    """The memory's "gauges" are the step size, and the epoch's lowest best and median costs."""

    genome: Numbers
    terms: Terms
    name = "CMA-ES"

    def first_memory(self) -> Memory:
        length = self.genome.length
        return {
            "vectors": np.zeros((3, length)),
            "matrices": np.array([np.eye(length)] * 2),
            "gauges": np.array([_FIRST_STEP, _LARGEST, _LARGEST]),
        }

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        memory, start = self.first_memory(), self.genome.random(4, rng).mean(axis=0)  # clear of the bounds
        if self.terms.warm and not epoch.restarts:
            start, memory["gauges"][0] = state.best.genes[0], _WARM_STEP
        memory["vectors"][MEAN] = start / self.genome.widths
        return memory

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        memory, length, terms = state.memory, self.genome.length, self.terms
        restarts = epoch.restarts - 2 * terms.warm  # around a chosen start, the usual size is quicker
        draws = np.empty((2, terms.size or _size(length, restarts, terms.left(epoch.start)), length))
        genes, mean, factor = np.empty(draws.shape[1:]), memory["vectors"][MEAN], memory["matrices"][FACTOR]
        sample(mean, memory["gauges"].item(0), factor, self.genome.interior, draws, genes, rng)
        return Brood(genes, draws)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        children, draws, length = scored.children, scored.notes, self.genome.length
        vectors, matrices = state.memory["vectors"].copy(), state.memory["matrices"].copy()
        sigma, lowest, typical = state.memory["gauges"].tolist()
        ranking, size = children.ranking(), children.size
        weights, rates = _constants(length, size)
        sigma = move(draws, ranking, weights, rates, sigma, vectors)
        widest = reshape(draws, ranking, weights, rates, vectors[COVARIANCE_PATH], matrices)
        if not sigma * widest > _LAST_STEP:
            return Outcome(children, {}, epoch.idle, True)
        best, median, worst = (children.scores.item(COST, ranking[rank]) for rank in (0, size // 2, -1))
        idle = epoch.idle_after(best < lowest or median < typical)
        finished = (
            idle > 30 + 30 * length / size
            or (idle > 2 and median - best <= 1e-14 * abs(best))
            or worst - best < _OUTRUN * (best - state.best.merit(0)[1])
        )
        lows = (max(min(cost, old), -_LARGEST) for cost, old in ((best, lowest), (median, typical)))
        gauges = np.array([min(sigma, _WIDEST_STEP / widest), *lows])
        return Outcome(children, {"vectors": vectors, "matrices": matrices, "gauges": gauges}, idle, finished)

    def judged(self, state: State, epoch: Epoch) -> bool:
        return True


@functools.lru_cache
def _size(length: int, restarts: int, left: float) -> int:
    """Return an even size, no larger than leaves time to converge in the evaluations that are left."""
    usual = 4 + 3 * math.log(length)
    wanted = min(_FIRST_SIZE * usual * _GROWTH ** min(restarts, 8), left / (50 * math.sqrt(length)))
    return 2 * round(max(wanted, usual) / 2)


@functools.lru_cache
def _constants(length: int, size: int) -> tuple[Floats, Floats]:
    """Return the weight of each rank and the rates of learning.

    They are those of Hansen's tutorial, but quicker: it has 2 for the 3.5 in `c_1` and `c_mu`, and 5 for
    the 3 in `c_sigma`.
    """
    weights = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    good, bad = weights[: size // 2], weights[size // 2 :]
    mu, mu_bad = (part.sum() ** 2 / (part @ part) for part in (good, bad))
    c_sigma = (mu + 2) / (length + mu + 3)
    d_sigma = 1 + 2 * max(math.sqrt((mu - 1) / (length + 1)) - 1, 0) + c_sigma
    c_c = (4 + mu / length) / (length + 4 + 2 * mu / length)
    c_1 = 3.5 / ((length + 1.3) ** 2 + mu)
    c_mu = min(1 - c_1, 3.5 * (0.25 + mu + 1 / mu - 2) / ((length + 2) ** 2 + mu))
    good /= good.sum()
    bad *= min(1 + c_1 / c_mu, 1 + 2 * mu_bad / (mu + 2), (1 - c_1 - c_mu) / (length * c_mu)) / -bad.sum()
    return weights, np.array([mu, c_sigma, d_sigma, c_c, c_1, c_mu])
