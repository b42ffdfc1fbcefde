"""Parent selection."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats, Indices
from ga.history import History
from ga.kernels.mating import best_pairs, tournaments
from ga.kernels.sampling import shuffle, uniforms
from ga.operators.scaling import Scaling, weights
from ga.support.checks import MAX_DRAWS, check_integer, check_number
from ga.support.rng import Rng, uniform


class Selection(ABC):
    @abstractmethod
    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        """Return the indices of `count` parents, an even number. Neighbours will mate."""


@dataclass(frozen=True)
class Tournament(Selection):
    """Each parent is the best of `size` members drawn with replacement."""

    size: int = 3

    def __post_init__(self) -> None:
        check_integer("size", self.size, 1, MAX_DRAWS)

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        parents = np.empty(count, np.int64)
        tournaments(costs, self.size, parents, rng)
        return parents


@dataclass(frozen=True)
class BestTwoOf(Selection):
    """Each couple is the best two of `size` different members."""

    size: int = 5

    def __post_init__(self) -> None:
        check_integer("size", self.size, 2, MAX_DRAWS)

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        pairs = np.empty((count // 2, 2), np.int64)
        best_pairs(costs, self.size, np.arange(len(costs)), pairs, rng)
        return pairs.reshape(-1)


@dataclass(frozen=True)
class _Proportional(Selection):
    scaling: Scaling | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.scaling, Scaling | None):
            raise ValueError(f"scaling must be a scaling such as ga.LinearScaling(), not {self.scaling!r}")


class Roulette(_Proportional):
    """Spin a wheel once for each parent. A member's share is its fitness, after `scaling`."""

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return _pointed_at(weights(costs, self.scaling, history), uniforms((count,), rng))


class StochasticUniversal(_Proportional):
    """Spin the wheel once under evenly spaced pointers: each member gets its expected copies, rounded."""

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return _mating_pool(weights(costs, self.scaling, history), count, rng)


@dataclass(frozen=True)
class Rank(Selection):
    """Linear ranking: the best expects `pressure` copies, the worst 2 − `pressure`. Ties share alike."""

    pressure: float = 1.8

    def __post_init__(self) -> None:
        check_number("pressure", self.pressure, 1, 2)

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        ordered = np.sort(costs)
        ranks = (ordered.searchsorted(costs, "left") + ordered.searchsorted(costs, "right") - 1) / 2
        shares = self.pressure - 2 * (self.pressure - 1) * ranks / max(len(costs) - 1, 1)
        return _mating_pool(shares, count, rng)


def spin_once(shares: Floats, count: int, rng: Rng) -> Indices:
    """Return `count` indices in ascending order, each as often as its share deserves, give or take one."""
    return _pointed_at(shares, (np.arange(count) + uniform(rng)) / count)


def _mating_pool(shares: Floats, count: int, rng: Rng) -> Indices:
    parents = spin_once(shares, count, rng)
    shuffle(parents, rng)
    return parents


def _pointed_at(shares: Floats, pointers: Floats) -> Indices:
    """Return the members under pointers in [0, 1), on a wheel divided by `shares`."""
    edges = shares.cumsum()
    members: Indices = edges[:-1].searchsorted(
        np.minimum(pointers * edges[-1], np.nextafter(edges[-1], 0)), "right"
    )
    return members
