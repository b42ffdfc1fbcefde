"""CMA-ES: children are drawn from a normal distribution that learns the problem's scaling and rotation.

Names follow Hansen's tutorial (2016). This is the active variant, which learns from bad children too
(Jastrebski and Arnold, 2006), and each restart has a larger population (IPOP; Auger and Hansen, 2005).
Lengths are shares of each gene's range.
"""

import functools
import math

import numpy as np

from ga.arrays import Floats, Indices
from ga.genomes import Numbers
from ga.kernels import Rng, uniform
from ga.methods import HUGE, EvaluatedOffspring, Memory, Method, Proposal, SearchState
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel

_FIRST_SIGMA = 0.12
_WARM_SIGMA = 0.02  # around a start that the user chose
_WIDEST_STEP = 0.5
_LAST_STEP = 1e-14
_FIRST_SIZE = 3.5  # times the usual size; a descent has been tried first, so the terrain is rough
_GROWTH = 1.7  # of the size, at each restart
_HOPELESS = 1e-3  # an epoch is given up once its costs differ by this share of their gap to the best so far
_BEND = 0.05  # the share of the range, at each end, over which a gene slows down to meet its bound
_SCALARS = "gauges"  # what checkpoints call the step size and the epoch's lowest best and median costs


class CMAES(Method):
    """The memory's "vectors" are the mean and the evolution paths p_sigma and p_c.

    Its "matrices" are the lower triangle of the covariance, and the transpose of its Cholesky factor.
    """

    genome: Numbers
    name = "CMA-ES"

    def initial_memory(self) -> Memory:
        return {
            "vectors": np.zeros((3, self.length)),
            "matrices": np.array([np.eye(self.length)] * 2),
            _SCALARS: np.array([_FIRST_SIGMA, HUGE, HUGE]),
        }

    def start(self, state: SearchState) -> None:
        super().start(state)
        mean = self.genome.random(4, state.rng).mean(axis=0)  # clear of the bounds
        if self.warm_start and not state.epoch.restarts:
            mean = state.best.genes[0]
            state.memory[_SCALARS][0] = _WARM_SIGMA
        state.memory["vectors"][0] = mean / self.genome.widths

    def breed(self, state: SearchState) -> Proposal:
        memory = state.memory
        restarts = state.epoch.restarts - 2 * self.warm_start  # around a chosen start, few are quicker
        remaining = self.settings.remaining(state.epoch.start)
        size = self.settings.population_size or _population_size(self.length, restarts, remaining)
        draws = _draw_steps(memory["matrices"][1], size, state.rng)
        genes = memory["vectors"][0] + memory[_SCALARS][0] * draws[1]
        _fold_into(genes, self.genome.interior)
        return genes, draws

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        state.population = children = offspring.children
        size = children.size
        ranking = children.ranking()
        sigma, lowest_best, lowest_median = state.memory[_SCALARS].tolist()
        vectors = state.memory["vectors"].copy()
        matrices = state.memory["matrices"].copy()
        normals, steps = offspring.notes
        update = normals, steps, ranking, *_weights_and_rates(self.length, size)
        sigma *= _move_mean(*update, sigma, vectors)
        widest = _adapt_covariance(*update, vectors, matrices)
        if not sigma * widest > _LAST_STEP:
            state.epoch.finished = True
            return
        best, median, worst = (children.merit(ranking[rank])[1] for rank in (0, size // 2, -1))
        idle = state.epoch.count_idle(best < lowest_best or median < lowest_median)
        state.epoch.finished = (
            idle > 30 + 30 * self.length / size
            or (idle > 2 and median - best <= 1e-14 * abs(best))
            or worst - best < _HOPELESS * (best - state.best.merit()[1])
        )
        sigma = min(sigma, _WIDEST_STEP / widest)
        scalars = sigma, max(min(best, lowest_best), -HUGE), max(min(median, lowest_median), -HUGE)
        state.memory |= {"vectors": vectors, "matrices": matrices, _SCALARS: np.array(scalars)}

    def can_converge(self, state: SearchState) -> bool:
        return True


@functools.lru_cache
def _population_size(length: int, restarts: int, remaining: float) -> int:
    """Return an even size, no larger than leaves time to converge in the evaluations that remain."""
    usual = 4 + 3 * math.log(length)
    wanted = min(_FIRST_SIZE * usual * _GROWTH ** min(restarts, 8), remaining / (50 * math.sqrt(length)))
    return 2 * round(max(wanted, usual) / 2)


@functools.lru_cache
def _weights_and_rates(length: int, size: int) -> tuple[Floats, Floats]:
    """Return the weight of each rank and the rates of learning.

    They are those of the tutorial, but quicker: it has 2 for the 3.5 in `c_1` and `c_mu`, and 5 for the 3 in
    `c_sigma`.
    """
    weights = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    good, bad = np.split(weights, [size // 2])
    mu, mu_bad = (part.sum() ** 2 / (part @ part) for part in (good, bad))
    c_sigma = (mu + 2) / (length + mu + 3)
    d_sigma = 1 + 2 * max(math.sqrt((mu - 1) / (length + 1)) - 1, 0) + c_sigma
    c_c = (4 + mu / length) / (length + 4 + 2 * mu / length)
    c_1 = 3.5 / ((length + 1.3) ** 2 + mu)
    c_mu = min(1 - c_1, 3.5 * (0.25 + mu + 1 / mu - 2) / ((length + 2) ** 2 + mu))
    good /= good.sum()
    bad *= min(1 + c_1 / c_mu, 1 + 2 * mu_bad / (mu + 2), (1 - c_1 - c_mu) / (length * c_mu)) / -bad.sum()
    return weights, np.array([mu, c_sigma, d_sigma, c_c, c_1, c_mu])


@inlined_kernel
def _add_scaled(target: Floats, weight: float, vector: Floats) -> None:
    for place in range(len(target)):
        target[place] += weight * vector[place]


@inlined_kernel
def _squared_norm(vector: Floats) -> float:
    total = 0.0
    for part in vector:
        total += part * part
    return total


@allocating_kernel
def _draw_steps(factor: Floats, size: int, rng: Rng) -> tuple[Floats, Floats]:
    """Return each child's standard normal vector z, and its step y."""
    normals = np.empty((size, len(factor)))
    steps = np.zeros_like(normals)
    for child in range(size):
        z = normals[child]
        for place in range(0, len(z), 2):  # Marsaglia's polar method gives two draws for one logarithm
            one = other = square = 0.0
            while not 0.0 < square < 1.0:
                one = 2.0 * uniform(rng) - 1.0
                other = 2.0 * uniform(rng) - 1.0
                square = one * one + other * other
            scale = math.sqrt(-2.0 * math.log(square) / square)
            z[place] = one * scale
            z[min(place + 1, len(z) - 1)] = other * scale
        for axis in range(len(z)):
            _add_scaled(steps[child][axis:], z[axis], factor[axis][axis:])
    return normals, steps


@kernel
def _fold_into(genes: Floats, bounds: Floats) -> None:
    """Turn shares of each gene's range into genes within the bounds, in place."""
    for child in genes:
        for gene, place in enumerate(child):
            low, high = bounds[:, gene]
            width = high - low
            value = place * width
            if width > 0.0 and not low + _BEND * width <= value <= high - _BEND * width:
                value = low + width * _folded(place - low / width)
            child[gene] = min(max(value, low), high)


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
def _move_mean(
    normals: Floats,
    steps: Floats,
    ranking: Indices,
    weights: Floats,
    rates: Floats,
    sigma: float,
    vectors: Floats,
) -> float:
    """Move the mean and the paths towards the better children. Return the factor by which sigma grows."""
    mean, p_sigma, p_c = vectors
    mu, c_sigma, d_sigma, c_c, _, _ = rates
    length = len(mean)
    pull_sigma = math.sqrt(c_sigma * (2.0 - c_sigma) * mu)
    pull_c = math.sqrt(c_c * (2.0 - c_c) * mu)
    if _squared_norm(p_sigma) > length * (2.0 + 4.0 / (length + 1.0)):
        pull_c = 0.0  # h_sigma: the step size is still catching up, and would stretch the covariance
    for gene in range(length):
        z = y = 0.0
        for rank in range(len(ranking) // 2):
            z += weights[rank] * normals[ranking[rank], gene]
            y += weights[rank] * steps[ranking[rank], gene]
        mean[gene] += sigma * y
        p_sigma[gene] = (1.0 - c_sigma) * p_sigma[gene] + pull_sigma * z
        p_c[gene] = (1.0 - c_c) * p_c[gene] + pull_c * y
    expected = math.sqrt(length) * (1.0 - 1.0 / (4.0 * length) + 1.0 / (21.0 * length * length))
    excess = math.sqrt(_squared_norm(p_sigma)) / expected - 1.0
    return math.exp(min(c_sigma / d_sigma * excess, 1.0))


@kernel
def _adapt_covariance(
    normals: Floats,
    steps: Floats,
    ranking: Indices,
    weights: Floats,
    rates: Floats,
    vectors: Floats,
    matrices: Floats,
) -> float:
    """Stretch the covariance along good steps and shrink it along bad ones.

    Return the largest standard deviation of a gene, or 0 if rounding has ruined the matrix.
    """
    _, _, p_c = vectors
    covariance, factor = matrices[0], matrices[1]
    c_1, c_mu = rates[-2:]
    kept = 1.0 - c_1
    for weight in weights:
        kept -= c_mu * weight
    for row, line in enumerate(covariance):  # the rank-one update
        for column in range(row + 1):
            line[column] = line[column] * kept + c_1 * p_c[row] * p_c[column]
    for rank, child in enumerate(ranking):  # the rank-μ update
        weight = weights[rank] * (1.0 if weights[rank] > 0.0 else len(p_c) / _squared_norm(normals[child]))
        y = steps[child]
        for row in range(len(y)):
            _add_scaled(covariance[row][: row + 1], c_mu * weight * y[row], y)
    return _cholesky(covariance, factor)


@kernel
def _cholesky(covariance: Floats, factor: Floats) -> float:
    widest = 0.0
    for row in range(len(factor)):
        line = factor[row][row:]
        for place in range(len(line)):
            line[place] = covariance[row + place, row]
        for earlier in range(row):
            _add_scaled(line, -factor[earlier, row], factor[earlier][row:])
        if not line[0] > 1e-15 * covariance[row, row]:
            return 0.0
        widest = max(widest, covariance[row, row])
        scale = 1.0 / math.sqrt(line[0])
        for place in range(len(line)):
            line[place] *= scale
    return math.sqrt(widest)
