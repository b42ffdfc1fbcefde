"""The default plan: a strategy that adapts as it runs, restarted whenever it has nothing more to find."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ga.arrays import Floats
from ga.genomes.kinds import Genome
from ga.plans.plan import Brood, Memory, State
from ga.population import Population
from ga.support.checks import MAX_GENES, MAX_POPULATION
from ga.support.rng import Rng

_MAX_DOUBLINGS = 5
_EXCUSED_EVALUATIONS = 2_500  # a gene, and at most half of the budget


class Contest(NamedTuple):
    """A generation's members and children, competing for places."""

    everyone: Population  # the members, then the children
    standing: Floats
    members: int
    notes: Any
    places: int
    generation: int


class Strategy(Protocol):
    def size(self, restarts: int, budget: int | None, spent: int) -> int:
        """Return the population size for an epoch that has spent so much of its budget."""

    def first_memory(self) -> Memory: ...

    def breed(self, members: Population, memory: Memory, rng: Rng) -> Brood:
        """Return children, with notes that are not `None`."""

    def survive(self, contest: Contest, memory: Memory) -> tuple[Population, Memory]: ...

    def exhausted(self, members: Population, idle: int) -> bool:
        """Tell whether to give up on members whose best has not improved for `idle` generations."""


@dataclass(frozen=True)
class Adaptive:
    """Runs a strategy in epochs, each from a random population.

    The memory's "epoch" holds the evaluations spent before this epoch, the number of restarts, and the
    generations since the epoch's best improved. Its "tolerance" is the violation that the epoch excuses at
    first. That fades to none, so that the population can line up along a thin feasible region, such as an
    equality's, before it is held to it.
    """

    genome: Genome
    strategy: Strategy
    size: int | None
    budget: int | None
    noisy: bool

    def first_size(self) -> int:
        return self._size(0, 0, 0)

    def first_memory(self, start: int = 0, restarts: int = 0) -> Memory:
        return self.strategy.first_memory() | {
            "epoch": np.array([start, restarts, 0]),
            "tolerance": np.full(1, -1.0),
        }

    def breed(self, state: State, rng: Rng) -> Brood:
        start, restarts, _ = state.memory["epoch"].tolist()
        members, spent = state.population, state.history.evaluated
        if self._exhausted(state):
            return Brood(self.genome.random(self._size(spent, restarts + 1, spent), rng))
        if (missing := self._size(start, restarts, spent) - members.size) > 0:
            return Brood(self.genome.random(missing, rng))
        return self.strategy.breed(members.excusing(self._tolerance(state)), state.memory, rng)

    def survive(self, state: State, children: Population, notes: Any, rng: Rng) -> tuple[Population, Memory]:
        start, restarts, idle = state.memory["epoch"].tolist()
        members, spent = state.population, state.history.evaluated
        if notes is None and self._exhausted(state):
            return children, self.first_memory(spent, restarts + 1)
        everyone = members.join(children)
        if notes is None:
            return everyone, state.memory
        if state.memory["tolerance"][0] < 0:
            typical = np.sort(np.nan_to_num(members.violations, posinf=0.0))[members.size // 5]
            state = state._replace(memory=state.memory | {"tolerance": np.array([typical])})
        standing, places = (
            everyone.excusing(self._tolerance(state)).standing(),
            self._size(start, restarts, spent),
        )
        contest = Contest(everyone, standing, members.size, notes, places, len(state.history))
        population, memory = self.strategy.survive(contest, state.memory)
        idle = 0 if standing.argmin() >= members.size else idle + 1
        return population, state.memory | memory | {"epoch": np.array([start, restarts, idle])}

    def _tolerance(self, state: State) -> float:
        if (first := float(state.memory["tolerance"][0])) <= 0:
            return 0.0
        start = int(state.memory["epoch"][0])
        horizon = min(_EXCUSED_EVALUATIONS * self.genome.length, ((self.budget or math.inf) - start) / 2)
        return first * min(max(1 - (state.history.evaluated - start) / max(horizon, 1), 0.0), 1.0) ** 5

    def _exhausted(self, state: State) -> bool:
        # Under noise a restart would throw away the evidence that says which member is best.
        if self.noisy or self._tolerance(state):
            return False
        return self.strategy.exhausted(state.population, int(state.memory["epoch"][2]))

    def _size(self, start: int, restarts: int, spent: int) -> int:
        if self.size:
            return self.size
        budget = (
            self.budget - start if self.budget and not self.noisy and start <= spent < self.budget else None
        )
        wanted = self.strategy.size(min(abs(restarts), _MAX_DOUBLINGS), budget, spent - start)
        return min(wanted, MAX_POPULATION, MAX_GENES // self.genome.length)


def first_credit(operators: int) -> Floats:
    """Return the credit of operators that are yet to be tried, which share the children equally."""
    return np.array([[0.0], [0.0], [1.0]]).repeat(operators, axis=1)
