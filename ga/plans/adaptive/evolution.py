"""An epoch of a population under a strategy, from random members until they have converged."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ga.arrays import Floats, Genes
from ga.genomes.kinds import Genome, Numbers
from ga.kernels.sampling import uniforms
from ga.plans.adaptive.method import Epoch, Method, Outcome, Terms
from ga.plans.plan import Brood, Memory, Scored, State
from ga.population import Population
from ga.support.checks import MAX_GENES, MAX_POPULATION
from ga.support.rng import Rng

_MAX_DOUBLINGS = 5
_TIGHTENING = 0.9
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
    @property
    def name(self) -> str: ...

    def size(self, restarts: int, budget: int | None, spent: int) -> int:
        """Return the population size for an epoch that has spent so much of its budget."""

    def first_memory(self) -> Memory: ...

    def breed(self, members: Population, memory: Memory, rng: Rng) -> Brood:
        """Return children, with notes that are not `None`."""

    def survive(self, contest: Contest, memory: Memory) -> tuple[Population, Memory]: ...

    def exhausted(self, members: Population, idle: int) -> bool:
        """Tell whether to give up on members whose best has not improved for `idle` generations."""


@dataclass(frozen=True)
class Evolution(Method):
    """The first epoch takes over the search's population, and later ones start afresh.

    The memory's "tolerance" is the violation that the epoch excuses at first. That fades to none, so that
    the population can line up along a thin feasible region, such as an equality's, before it is held to it.
    It fades faster while most members are within it, or they would converge on a point that is not feasible.
    """

    genome: Genome
    strategy: Strategy
    terms: Terms

    @property
    def name(self) -> str:
        return self.strategy.name

    def first_memory(self) -> Memory:
        return self.strategy.first_memory() | {"tolerance": np.full(1, -1.0)}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        missing = self.wanted(epoch, state.history.evaluated)
        if (missing := missing - (0 if _afresh(epoch) else state.population.size)) > 0:
            return Brood(self._newcomers(state, epoch, missing, rng))
        return self.strategy.breed(
            state.population.excusing(self._tolerance(state, epoch)), state.memory, rng
        )

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        members = state.population
        everyone = scored.children if _afresh(epoch) else members.join(scored.children)
        if scored.notes is None:
            return Outcome(everyone, {}, 0, False)
        if state.memory["tolerance"][0] < 0:
            typical = np.sort(np.nan_to_num(members.violations, posinf=0.0))[members.size // 5]
            state = state._replace(memory=state.memory | {"tolerance": np.array([typical])})
        tolerance = self._tolerance(state, epoch)
        standing, places = (
            everyone.excusing(tolerance).standing(),
            self.wanted(epoch, state.history.evaluated),
        )
        contest = Contest(everyone, standing, members.size, scored.notes, places, epoch.generation + 1)
        population, memory = self.strategy.survive(contest, state.memory)
        if tolerance and 2 * np.count_nonzero(population.violations <= tolerance) > population.size:
            memory["tolerance"] = _TIGHTENING * state.memory["tolerance"]
        idle = epoch.idle_after(bool(tolerance or standing.argmin() >= members.size))
        # Under noise a restart would throw away the evidence that says which member is best.
        finished = not self.terms.noisy and self.strategy.exhausted(population, idle)
        return Outcome(population, state.memory | memory, idle, finished)

    def judged(self, state: State, epoch: Epoch) -> bool:
        """Members that have closed in on an infeasible point call for a restart, not for the end."""
        stranded = (
            state.population.violations.min() > 0 and epoch.restarts < _MAX_DOUBLINGS and not self.terms.noisy
        )
        return not (stranded or self._tolerance(state, epoch))

    def wanted(self, epoch: Epoch, spent: int) -> int:
        """Return the size that the population should have."""
        if self.terms.size:
            return self.terms.size
        paced = not self.terms.noisy and self.terms.left(spent) < np.inf
        budget = int(self.terms.left(epoch.start)) if paced else None
        size = self.strategy.size(min(epoch.restarts, _MAX_DOUBLINGS), budget, spent - epoch.start)
        return min(size, MAX_POPULATION, MAX_GENES // self.genome.length)

    def _newcomers(self, state: State, epoch: Epoch, count: int, rng: Rng) -> Genes:
        """Draw at random, but around a start that the user chose at distances of every order of size."""
        genes = self.genome.random(count, rng)
        if self.terms.warm and not epoch.restarts and isinstance(self.genome, Numbers):
            genes = state.best.genes + (genes - state.best.genes) * 1e-3 ** uniforms((count, 1), rng)
            return self.genome.repaired(genes, "a population")
        return genes

    def _tolerance(self, state: State, epoch: Epoch) -> float:
        if (first := float(state.memory["tolerance"][0])) <= 0:
            return 0.0
        horizon = min(_EXCUSED_EVALUATIONS * self.genome.length, self.terms.left(epoch.start) / 2)
        return first * min(max(1 - (state.history.evaluated - epoch.start) / max(horizon, 1), 0.0), 1.0) ** 5


def _afresh(epoch: Epoch) -> bool:
    return epoch.generation == 0 and epoch.restarts > 0


def first_credit(operators: int) -> Floats:
    """Return the credit of operators that are yet to be tried, which share the children equally."""
    return np.array([[0.0], [0.0], [1.0]]).repeat(operators, axis=1)
