"""What the default search asks of each of its methods."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from ga.plans.plan import Brood, Memory, Scored, State
from ga.population import Population
from ga.support.rng import Rng


class Terms(NamedTuple):
    """What the user has said about a search."""

    size: int | None  # of the population
    budget: int | None
    noisy: bool
    warm: bool  # whether there is a solution to start from

    def left(self, spent: int) -> float:
        """Return the evaluations that remain. A budget that has been passed says nothing."""
        return self.budget - spent if self.budget and spent < self.budget else math.inf


class Epoch(NamedTuple):
    """One method's turn, from its start until it has nothing more to find."""

    method: int = -1  # none yet
    start: int = 0  # the evaluations made before it
    restarts: int = 0  # the method's earlier epochs
    generation: int = 0
    idle: int = 0  # generations since it last made progress
    finished: int = 1

    def idle_after(self, progress: bool) -> int:
        return 0 if progress else self.idle + 1


class Outcome(NamedTuple):
    """What a generation of an epoch leads to."""

    population: Population
    memory: Memory  # the entries that changed
    idle: int
    finished: bool


class Method(ABC):
    """The names in a method's memory are its own: no other method of the same search uses them."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def first_memory(self) -> Memory: ...

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        """Return the memory with which an epoch starts."""
        return self.first_memory()

    @abstractmethod
    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood: ...

    @abstractmethod
    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome: ...

    def judged(self, state: State, epoch: Epoch) -> bool:
        """Tell whether a lack of progress or of diversity now means that the search has converged."""
        return False

    def due(self, state: State) -> bool:
        """Tell whether the method should have the next epoch, whatever its share."""
        return False

    def reserve(self, budget: int) -> int:
        """Return how many of a budget's last evaluations it takes from any other epoch, if it is due."""
        return 0


def with_best(population: Population, scored: Scored) -> Population:
    """Let a new best solution replace the worst member. A local method changes nothing else."""
    return population.led_by(scored.best) if scored.improved else population
