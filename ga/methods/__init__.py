"""What a reproductive plan does, and the state that it works on."""

import functools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from ga.arrays import Floats, Genes
from ga.genomes import Genome, Numbers
from ga.kernels.sampling import uniforms
from ga.population import History, Population, Record
from ga.support.checks import MAX_GENES, MAX_POPULATION
from ga.support.rng import Rng

Memory: TypeAlias = dict[str, NDArray[Any]]


class State(NamedTuple):
    """All that changes during a run.

    A generation builds a new state and leaves the old one as it was. So an exception at any moment
    leaves a whole state, from which the same children are bred again.
    """

    population: Population
    best: Population  # of one member, once anything is evaluated
    witness: Population  # an early solution, by which a resumed run checks its objective
    history: History
    memory: Memory  # what the plan has learnt
    record: Record
    rng: Rng


class Brood(NamedTuple):
    """Children, and the plan's notes on how it made each."""

    genes: Genes
    notes: Any = None


class Scored(NamedTuple):
    """A brood that has been evaluated."""

    children: Population
    notes: Any
    results: Floats  # a row for each child: its costs, then its margins under the constraints
    best: Population  # the best solution so far
    improved: bool  # whether that is one of these children


class Plan(ABC):
    welcomes_strays = False  # whether `survive` takes any solutions, and not only a whole brood of its own

    @property
    def repeats(self) -> bool:
        """Whether a solution that comes up again is evaluated again."""
        return False

    @abstractmethod
    def describe(self, state: State) -> str:
        """Say in words what has run."""

    @abstractmethod
    def first_size(self) -> int:
        """Return the size of the first population."""

    def first_memory(self) -> Memory:
        """Return a run's first memory. Its arrays keep their shapes, but any empty axis may grow."""
        return {}

    def prepare(self, state: State, rng: Rng) -> State:
        """Return the state to breed from."""
        return state

    @abstractmethod
    def breed(self, state: State, rng: Rng) -> Brood:
        """Return the next children to evaluate."""

    @abstractmethod
    def survive(self, state: State, scored: Scored, rng: Rng) -> tuple[Population, Memory]:
        """Return the next population and memory."""

    def stalled(self, state: State) -> int | None:
        """Return the generations without progress, or `None` while convergence cannot be judged."""
        return state.history.stalled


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


@contextmanager
def one_thread() -> Iterator[None]:
    libraries = _libraries("scipy.linalg" in sys.modules)
    limited = [(library, count) for library in libraries if (count := library.get_num_threads()) != 1]
    try:
        for library, _ in limited:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in limited:
            library.set_num_threads(count)


@functools.cache
def _libraries(with_scipy: bool) -> Any:
    """Find the libraries, and do so again once SciPy has loaded its own."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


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
