"""What a reproductive plan does, and the state that it works on."""

from typing import Any, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

from ga.arrays import Genes
from ga.history import History
from ga.population import Population
from ga.support.rng import Rng

Memory: TypeAlias = dict[str, NDArray[Any]]


class State(NamedTuple):
    """All that changes during a run.

    A generation builds a new state and leaves the old one as it was. So an exception at any moment
    leaves a whole state, from which the same children are bred again.
    """

    population: Population
    best: Population  # of one member, once anything is evaluated
    history: History
    memory: Memory  # what the plan has learnt
    rng: Rng


class Brood(NamedTuple):
    """Children, and the plan's notes on how it made each."""

    genes: Genes
    notes: Any = None


class Plan(Protocol):
    def first_size(self) -> int:
        """Return the size of the first population."""

    def first_memory(self) -> Memory:
        """Return a run's first memory. Its arrays keep their shapes, but empty ones gain rows."""

    def breed(self, state: State, rng: Rng) -> Brood:
        """Return the next children to evaluate."""

    def survive(self, state: State, children: Population, notes: Any, rng: Rng) -> tuple[Population, Memory]:
        """Return the next population and memory. The brood's last children may be missing."""
