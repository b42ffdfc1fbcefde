"""Fitness scaling: from costs to the weights of proportional selection."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats
from ga.history import History
from ga.support.checks import check_integer, check_number


def raw_fitness(costs: Floats) -> Floats:
    """Return how far each cost lies below zero, or below the worst cost if that is positive.

    When a non-negative fitness is maximised, this is the fitness itself.
    """
    fitness: Floats = max(costs.max(), 0.0) - costs
    return fitness


class Scaling(ABC):
    @abstractmethod
    def fitness(self, costs: Floats, history: History) -> Floats:
        """Return a non-negative fitness for each finite cost."""


@dataclass(frozen=True)
class LinearScaling(Scaling):
    """Keep the mean fitness, and give the best `multiple` times that (Goldberg's C_mult).

    Where that would make the worst negative, the worst gets zero instead.
    """

    multiple: float = 2.0

    def __post_init__(self) -> None:
        check_number("multiple", self.multiple, 1)

    def fitness(self, costs: Floats, history: History) -> Floats:
        raw = raw_fitness(costs)
        mean, least, most = raw.mean(), raw.min(), raw.max()
        if not least < mean < most:
            return raw
        slope = min((self.multiple - 1) * mean / (most - mean), mean / (mean - least))
        scaled: Floats = np.maximum(mean + slope * (raw - mean), 0.0)
        return scaled


@dataclass(frozen=True)
class SigmaTruncation(Scaling):
    """Measure fitness from a cost `deviations` standard deviations above the mean; worse gets zero."""

    deviations: float = 2.0

    def __post_init__(self) -> None:
        check_number("deviations", self.deviations, 0)

    def fitness(self, costs: Floats, history: History) -> Floats:
        unit = np.abs(costs).max() or 1.0  # keeps the squares finite
        scaled: Floats = np.maximum(costs.mean() + self.deviations * unit * (costs / unit).std() - costs, 0.0)
        return scaled


@dataclass(frozen=True)
class Window(Scaling):
    """Measure fitness from the worst cost of the last `generations`, or of the whole run for `None`."""

    generations: int | None = 1

    def __post_init__(self) -> None:
        if self.generations is not None:
            check_integer("generations", self.generations, 1)

    def fitness(self, costs: Floats, history: History) -> Floats:
        worst = history.worst[-(self.generations or 0) :]
        scaled: Floats = worst.max(initial=costs.max(), where=np.isfinite(worst)) - costs
        return scaled


def weights(costs: Floats, scaling: Scaling | None, history: History) -> Floats:
    """Return weights from 0 to 1, not all zero. An infinite cost gets none unless no cost is lower."""
    finite = np.isfinite(costs)
    fitness = np.zeros(len(costs))
    if np.isfinite(costs.min()):
        with np.errstate(over="ignore", invalid="ignore"):
            fitness[finite] = (
                scaling.fitness(costs[finite], history) if scaling else raw_fitness(costs[finite])
            )
    if not 0.0 < fitness.max() < np.inf:
        fitness = 1.0 * (costs == costs.min())
    shares: Floats = fitness / fitness.max()
    return shares
