"""What a reproductive plan does, and the state that it works on."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from ga.arrays import Floats, Genes
from ga.history import History
from ga.population import Population
from ga.record import Record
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
