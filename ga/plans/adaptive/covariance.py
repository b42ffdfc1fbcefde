"""CMA-ES: children are drawn from a normal distribution that learns the problem's scaling and rotation.

This is the active variant, which learns from bad children too. Each restart has a larger population (IPOP).
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats
from ga.genomes.kinds import Numbers
from ga.kernels import covariance
from ga.kernels.covariance import COVARIANCE_PATH, FACTOR, MEAN
from ga.plans.adaptive.method import Epoch, Method, Outcome, Terms
from ga.plans.plan import Brood, Memory, Scored, State
from ga.population import COST
from ga.support.rng import Rng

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
        covariance.sample(mean, memory["gauges"].item(0), factor, self.genome.interior, draws, genes, rng)
        return Brood(genes, draws)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        children, draws, length = scored.children, scored.notes, self.genome.length
        vectors, matrices = state.memory["vectors"].copy(), state.memory["matrices"].copy()
        sigma, lowest, typical = state.memory["gauges"].tolist()
        ranking, size = children.ranking(), children.size
        weights, rates = _constants(length, size)
        sigma = covariance.move(draws, ranking, weights, rates, sigma, vectors)
        widest = covariance.reshape(draws, ranking, weights, rates, vectors[COVARIANCE_PATH], matrices)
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
