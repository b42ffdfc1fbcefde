"""The search methods, a module each, and what they have in common: settings, state and one interface.

`genetic` has the textbook GA, `pareto` its form for several objectives, and `portfolio` the default search,
which shares the evaluations among the other methods.
"""

import functools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict

from threadpoolctl import ThreadpoolController

from ga.arrays import Floats, Genes
from ga.kernels import Rng
from ga.population import EvaluationCache, History, Individuals
from ga.selection import Selection, Survival
from ga.support.checks import MAX_GENES, MAX_POPULATION, Checked, check_names
from ga.variation import Crossover, Mutation

Function: TypeAlias = Callable[..., Any]
Memory: TypeAlias = dict[str, Any]  # arrays, under the names that they have in a checkpoint
Proposal: TypeAlias = tuple[Genes, Any]  # children to evaluate, and a method's notes on how it made them

OPERATORS = ("selection", "crossover", "mutation", "survival")
HUGE = 1e300  # stands for an infinite cost in what a method learns, which must be finite


class SearchOptions(TypedDict, total=False):
    """The keywords of a `GeneticAlgorithm`, which describes them."""

    population_size: int | None
    selection: Selection | Function | None
    crossover: Crossover | Function | None
    mutation: Mutation | Function | None
    survival: Survival | Function | None
    control: Callable[[Any], Mapping[str, Any] | None] | None
    repair: Function | None
    x0: Any
    noisy: bool
    nan: Literal["raise", "worst"]
    seed: int | None
    label: str


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Checked):
    """The `SearchOptions` with their defaults, and the budget of evaluations."""

    population_size: Annotated[int | None, 2, MAX_POPULATION] = None
    selection: Any = None
    crossover: Any = None
    mutation: Any = None
    survival: Any = None
    control: Any = None
    repair: Any = None
    x0: Any = None
    noisy: bool = False
    nan: str = "raise"
    seed: Annotated[int | None, 0] = None
    label: str = ""
    budget: Annotated[int | None, 1] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names("treatment of NaN", [self.nan], ("raise", "worst"))

    @property
    def operators(self) -> dict[str, Any]:
        """The operators that were given, by their roles."""
        return {role: given for role in OPERATORS if (given := getattr(self, role)) is not None}

    def remaining(self, spent: int) -> float:
        """Return the evaluations left in the budget. One that has been passed is no limit."""
        return self.budget - spent if self.budget and spent < self.budget else math.inf


@dataclass
class Epoch:
    """One method's part of the default search, from its start until it has nothing more to find."""

    method: int = -1  # its place in the portfolio; none yet
    start: int = 0  # the evaluations made before it
    restarts: int = 0  # the method's earlier epochs
    generation: int = 0
    idle: int = 0  # generations since it last made progress
    finished: bool = True

    def count_idle(self, progress: Any) -> int:
        """Note whether a generation made progress, and return `idle`."""
        self.idle = 0 if progress else self.idle + 1
        return self.idle


@dataclass(slots=True)
class SearchState:
    """All that changes during a run.

    Each step works on a copy, which then takes the place of the original. So an exception at any moment
    leaves a whole state, from which the same children are bred again. Copies share their arrays: replace an
    array, and never write into it.
    """

    population: Individuals
    best: Individuals  # of one member, once anything is evaluated
    probe: Individuals  # an early solution, by which a resumed run checks its objective
    history: History
    cache: EvaluationCache
    memory: Memory  # what the methods have learnt; no two of a search use the same name
    rng: Rng
    epoch: Epoch = field(default_factory=Epoch)

    def copy(self) -> "SearchState":
        shared = self.population, self.best, self.probe, self.history, self.cache
        return SearchState(*shared, self.memory.copy(), self.rng.copy(), Epoch(*vars(self.epoch).values()))

    def writable(self, name: str) -> Any:
        """Replace an array in the memory with a copy, and return that, for a kernel to write into."""
        array = self.memory[name] = self.memory[name].copy()
        return array


class EvaluatedOffspring(NamedTuple):
    """A method's `Proposal`, once it has been evaluated."""

    children: Individuals
    notes: Any
    results: Floats  # a row for each child: its costs, then its margins under the constraints
    best: Individuals  # the best solution so far, counting these children
    improved: bool  # whether it is one of them


class Method(ABC):
    """A way to make one generation from the last. It keeps all that it learns in the state."""

    name = ""
    initial_size = 0  # of the random population with which a search by this method begins
    reevaluates = False  # whether a solution that comes up again is evaluated again
    accepts_immigrants = False  # whether `survive` takes any solutions, and not only a whole `Proposal`

    def __init__(self, genome: Any, settings: SearchSettings) -> None:
        if (settings.population_size or 0) * genome.length > MAX_GENES:
            raise ValueError(
                f"{settings.population_size:,} members of {genome.length:,} genes pass the limit of "
                f"{MAX_GENES:,} genes in a population"
            )
        self.genome = genome
        self.settings = settings
        self.length: int = genome.length
        self.warm_start = settings.x0 is not None

    def describe(self, state: SearchState) -> str:
        """Say in words what has run."""
        return self.name

    def initial_memory(self) -> Memory:
        """Return the arrays that the method learns. They keep their shapes, but an empty axis may grow."""
        return {}

    def start(self, state: SearchState) -> None:
        """Begin an epoch."""
        state.memory |= self.initial_memory()

    @abstractmethod
    def breed(self, state: SearchState) -> Proposal: ...

    @abstractmethod
    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        """Update the state's population, memory and epoch. Its best and history are still the old ones."""

    def can_converge(self, state: SearchState) -> bool:
        """Tell whether a lack of progress or of diversity now means that the search has converged."""
        return False


def keep_best(state: SearchState, offspring: EvaluatedOffspring) -> None:
    """Let a new best solution replace the worst member. A local search changes the population no further."""
    if offspring.improved:
        state.population = state.population.with_best_of(offspring.best)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on one thread. The objective still gets all of them.

    On matrices as small as a search's, BLAS threads only wait for each other, and on a busy machine that
    makes a run 30 times as slow.
    """
    libraries = _blas_libraries("scipy.linalg" in sys.modules)
    counts = {library: library.num_threads for library in libraries}
    try:
        for library in counts:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in counts.items():
            library.set_num_threads(count)


@functools.cache
def _blas_libraries(with_scipy: bool) -> Any:
    """Find the libraries, and do so again once SciPy has loaded its own."""
    return ThreadpoolController().select(user_api="blas").lib_controllers
