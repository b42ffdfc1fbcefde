"""The ask-and-tell loop that every run goes through."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.arrays import Floats, Genes, solutions, table
from ga.genomes.kinds import as_genome
from ga.history import History
from ga.plans.plan import Plan, State
from ga.population import Population
from ga.record import Record
from ga.search import checkpoint
from ga.search.breeder import Breeder
from ga.search.generation import Generation
from ga.search.settings import SETTINGS, SearchOptions, Settings
from ga.support.checks import check_integer, check_names
from ga.support.files import PathLike
from ga.support.rng import seeded


class _Moment(NamedTuple):
    """Where a search stands. It is replaced as a whole, so that Ctrl-C never finds it half changed."""

    state: State  # after the last whole generation
    generation: Generation | None = None  # the next, once it is bred
    asked: int = 0  # solutions that await `tell`
    exhausted: bool = False


class GeneticAlgorithm:
    """A search that you drive: `ask` for solutions, evaluate them, and `tell` their costs.

    Parameters
    ----------
    genome
        The search space. A list of (low, high) pairs stands for `Reals`.
    population_size
    selection, crossover, mutation, survival
        Operators or plain functions. With none of these and no `control`, the search adapts its own
        operators and rates. Otherwise it runs the textbook cycle, with usual choices for the rest.
    control
        Called with this search before each generation is bred. It returns a dict of the operators
        and `population_size` to use for that generation in place of the ones above.
    repair
        Takes one solution and returns a mended one, which is evaluated in its place.
    x0
        One solution, or several, to place in the first population.
    noisy
        Score the better members again each generation, and judge each by its mean.
    nan
        "raise" refuses a NaN cost; "worst" counts it as infinite.
    seed
    label
        A name for the problem. A checkpoint saved under another label is refused.
    budget
        The evaluations that you plan to spend. The adaptive search makes the most of the last ones.
    """

    objectives = 1  # costs of each solution

    def __init__(self, genome: Any, *, budget: int | None = None, **options: Unpack[SearchOptions]) -> None:
        check_names("option", options, (*SETTINGS, "budget"))
        if budget is not None:
            check_integer("budget", budget, 1)
        self.genome = as_genome(genome)
        self.settings, self.budget = Settings(**options), budget
        plan = self._plan()
        blank = np.empty((0, self.genome.length), self.genome.dtype)
        nobody = Population.scored(blank, np.empty((0, self.objectives)), self.objectives)
        seeds = blank if self.settings.x0 is None else self.genome.encode(self.settings.x0, "x0")
        if len(seeds) > (self.settings.population_size or math.inf):
            raise ValueError(f"x0 has {len(seeds)} solutions, more than population_size")
        self._breeder = Breeder(self.genome, self.settings, budget, plan, seeds)
        memory, rng = plan.first_memory(), seeded(self.settings.seed)
        self._first = State(nobody, nobody, nobody, History(), memory, Record.empty(), rng)
        self._now = _Moment(self._first)

    def _plan(self) -> Plan:
        return self.settings.plan(self.genome, self.budget)

    @property
    def state(self) -> State:
        """All that the search knows. The evaluated part of a generation counts, but is in no population."""
        state, generation, *_ = self._now
        if generation is None or not len(generation.results):
            return state
        return generation.cut().settled(self.objectives, self.settings.noisy)

    @property
    def settled(self) -> State:
        """The state after the last whole generation."""
        return self._now.state

    @property
    def population(self) -> NDArray[Any]:
        """A copy of the members, one row each."""
        return self.genome.decode(self.state.population.genes)

    @property
    def costs(self) -> Floats:
        """A copy of the members' costs."""
        return self.state.population.costs.copy()

    @property
    def best(self) -> Any:
        """The best solution so far."""
        return solutions(self.genome.decode(self._best().genes))[0]

    @property
    def best_cost(self) -> float:
        return float(self._best().costs[0])

    @property
    def best_violation(self) -> float:
        return float(self._best().violations[0])

    @property
    def history(self) -> History:
        return self.state.history

    @property
    def generation(self) -> int:
        """The number of whole generations after the first population."""
        return max(len(self.settled.history) - 1, 0)

    @property
    def evaluations(self) -> int:
        state, generation, *_ = self._now
        return state.history.evaluated + (len(generation.results) if generation else 0)

    @property
    def method(self) -> str:
        """The search that has run, in words."""
        return self._breeder.plan.describe(self.state)

    @property
    def exhausted(self) -> bool:
        """Whether no new solution is left to evaluate. From then on, `ask` returns the best one again."""
        return self._now.exhausted or self._breeder.used_up(self.settled)

    def stalled(self) -> int | None:
        """Return the generations without progress, or `None` while that does not mean convergence."""
        return self._breeder.plan.stalled(self.settled)

    def diversity(self) -> float:
        """Return how much the members differ, from 0 when all are alike to at most 1."""
        return self.genome.diversity(self.settled.population.genes) if self.settled.history else 1.0

    def ask(self, limit: int | None = None) -> NDArray[Any]:
        """Return the next solutions to evaluate, one row each, and no more than `limit`.

        The rest of a generation comes with the next `ask`, so a limit does not change the search. The array
        is yours to keep or change. Asking again before `tell` returns the same solutions.
        """
        if limit is not None:
            check_integer("limit", limit, 1)
        state, generation, _, exhausted = self._now
        if generation is None and (exhausted or (generation := self._breeder.next(state, self)) is None):
            generation, exhausted = Generation(state, state.rng, state.best.genes), True
        assert generation is not None
        genes = generation.wanted[(told := len(generation.results)) : limit and told + limit]
        self._now = _Moment(state, generation, len(genes), exhausted)
        return self.genome.decode(genes)

    def tell(self, costs: ArrayLike, violations: ArrayLike | None = None) -> None:
        """Report a cost for each solution that was asked for. Lower is better.

        `violations` says by how much each breaks your constraints; zero or less is feasible. Give a column
        for each constraint, with its negative values too, and the default search can follow their edges.
        """
        _, generation, asked, _ = self._now
        if generation is None or not asked:
            raise ValueError("call ask() before each tell()")
        results = table(costs, asked, "costs", self.objectives)
        if violations is not None:
            results = np.hstack((results, table(violations, asked, "violations")))
        if np.count_nonzero(undefined := np.isnan(results)):
            self._refuse_nan(undefined, generation.wanted[len(generation.results) :])
            results[undefined] = math.inf
        self._now = self._after(generation.told(results), self._now)

    def save(self, path: PathLike) -> None:
        """Write a checkpoint of the search as it was after the last `tell`."""
        state, generation, *_ = self._now
        part = generation.cut() if generation else Generation(state, state.rng, state.best.genes[:0])
        checkpoint.save(
            path, self._identity, state, checkpoint.Unfinished(part.genes, part.results), self.objectives
        )

    def restore(self, path: PathLike) -> None:
        """Go on from a checkpoint of a search with the same genome and settings."""
        state, (genes, results) = checkpoint.load(path, self._identity, self.genome, self._first)
        self._now = now = _Moment(state)
        if len(genes):
            generation = self._breeder.next(state, self)
            if generation is None or not np.array_equal(generation.wanted[: len(genes)], genes):
                # Another release, or another budget, breeds other children. What was evaluated still counts.
                generation = self._breeder.stray(state, genes, state.rng)
                if generation.lookup and generation.lookup.new is not None:
                    results = results[generation.lookup.new]
            self._now = self._after(generation.told(results), now)

    @cached_property
    def _identity(self) -> dict[str, str]:
        return checkpoint.identify(self.genome, self.settings)

    def _after(self, generation: Generation, now: _Moment) -> _Moment:
        if generation.missing:
            return _Moment(now.state, generation)
        return _Moment(generation.settled(self.objectives, self.settings.noisy), None, 0, now.exhausted)

    def _best(self) -> Population:
        if not self.evaluations:
            raise ValueError("nothing has been evaluated yet: call ask() and tell() first")
        return self.state.best

    def _refuse_nan(self, undefined: NDArray[np.bool_], genes: Genes) -> None:
        if self.settings.nan == "raise":
            row, column = np.argwhere(undefined)[0]
            x = solutions(self.genome.decode(genes[row : row + 1]))[0]
            what = "objective" if column < self.objectives else "constraint"
            raise ValueError(f'the {what} is NaN at {x}; pass nan="worst" to count NaN as worst')
