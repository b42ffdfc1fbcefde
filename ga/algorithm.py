"""The ask-and-tell loop that every search goes through."""

import math
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats, Genes, solutions, table, widened
from ga.checkpoint import identify, read_checkpoint, write_checkpoint
from ga.genomes import as_genome
from ga.kernels import seeded
from ga.methods import OPERATORS, EvaluatedOffspring, Method, SearchOptions, SearchSettings, SearchState
from ga.methods.genetic import TextbookGA
from ga.methods.portfolio import Portfolio
from ga.population import EvaluationCache, History, Individuals, fingerprints
from ga.support.checks import MAX_GENES, check_integer, check_names
from ga.support.files import PathLike

_PATIENCE = 30  # generations of known solutions only, before random immigrants are tried
_IMMIGRANTS = 64  # drawn at a time
_DRAWS = 100  # of those, before concluding that a repair leads to nothing new
_SMALL = 10_000  # solutions, all of which can be offered to a repair
_NO_RESULTS = np.empty((0, 0))


@dataclass(slots=True)
class _Batch:
    """A generation that has been bred, and awaits its results."""

    state: SearchState  # after breeding
    genes: Genes  # of the members to evaluate again, then of the children
    method: Method | None = None  # with none, the solutions count but join no population, unless the first
    notes: Any = None
    resampled: Any = ()  # the members to evaluate again
    keys: Any = None  # the solutions' fingerprints, if the cache is used
    new: Any = ...  # the rows to evaluate: all, unless the cache knows some

    @property
    def wanted(self) -> Genes:
        return self.genes[self.new]  # type: ignore[no-any-return]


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

    Attributes
    ----------
    settled
        The state after the last whole generation.
    asked
        The number of solutions that await `tell`.
    """

    objectives = 1  # costs of each solution
    asked = 0
    settled: SearchState
    _exhausted = False
    _batch: _Batch | None  # the next generation, once it is bred
    _results: Floats  # of its first solutions

    def __init__(self, genome: Any, *, budget: int | None = None, **options: Unpack[SearchOptions]) -> None:
        check_names("option", options, SearchSettings.__annotations__)
        self.genome = genome = as_genome(genome)
        self.settings = settings = SearchSettings(budget=budget, **options)
        self._method = self._choose_method()
        self._x0 = np.empty((0, genome.length), genome.dtype)
        if settings.x0 is not None:
            self._x0 = genome.encode(settings.x0, "x0")
        self._settle(self._new_state())

    def _new_state(self) -> SearchState:
        nobody = Individuals.scored(self._x0[:0], np.empty((0, 1)), 1)
        cache = EvaluationCache({}, _NO_RESULTS, 0)
        memory = self._method.initial_memory()
        return SearchState(nobody, nobody, nobody, History(), cache, memory, seeded(self.settings.seed))

    def _choose_method(self) -> Method:
        textbook = self.settings.operators or self.settings.control
        return (TextbookGA if textbook else Portfolio)(self.genome, self.settings)

    @property
    def state(self) -> SearchState:
        """All that the search knows. The evaluated part of a generation counts, but is in no population."""
        batch = self._batch
        if batch is None or not len(self._results):
            return self.settled
        return self._next_state(self._immigrants(batch.state, self._told()), self._results)

    @property
    def population(self) -> Genes:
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
        return self._best().merit()[1]

    @property
    def history(self) -> History:
        return self.state.history

    @property
    def generation(self) -> int:
        """The number of whole generations after the first population."""
        return max(len(self.settled.history) - 1, 0)

    @property
    def evaluations(self) -> int:
        return self.settled.history.evaluated + len(self._results)

    @property
    def method(self) -> str:
        """The search that has run, in words."""
        return self._method.describe(self.state)

    @property
    def exhausted(self) -> bool:
        """Whether no new solution is left to evaluate. From then on, `ask` returns the best one again."""
        return self._exhausted or self.settled.cache.size >= self.genome.size

    def stalled(self) -> int | None:
        """Return the generations without progress, or `None` while that does not mean convergence."""
        state = self.settled
        if not self._method.can_converge(state):
            return None
        # An epoch that is still making progress of its own may yet pass the best so far.
        return state.history.stalled if state.epoch.finished else min(state.history.stalled, state.epoch.idle)

    def diversity(self) -> float:
        """Return how much the members differ, from 0 when all are alike to at most 1."""
        return self.genome.diversity(self.settled.population.genes) if self.settled.history else 1.0

    def ask(self, limit: int | None = None) -> Genes:
        """Return the next solutions to evaluate, one row each, and no more than `limit`.

        The rest of a generation comes with the next `ask`, so a limit does not change the search. The array
        is yours to keep or change. Asking again before `tell` returns the same solutions.
        """
        if limit is not None:
            check_integer("limit", limit, 1)
        if self._batch is None:
            batch = None if self.exhausted else self._next_batch()
            self._exhausted = batch is None
            self._batch = batch or _Batch(self.settled, self.settled.best.genes)
        told = len(self._results)
        genes = self._batch.wanted[told : limit and told + limit]
        self.asked = len(genes)
        return self.genome.decode(genes)

    def tell(self, costs: ArrayLike, violations: ArrayLike | None = None) -> None:
        """Report a cost for each solution that was asked for. Lower is better.

        `violations` says by how much each breaks your constraints; zero or less is feasible. Give a column
        for each constraint, with its negative values too, and the default search can follow their edges.
        """
        if self._batch is None or not self.asked:
            raise ValueError("call ask() before each tell()")
        results = table(costs, self.asked, "costs", self.objectives)
        if violations is not None:
            results = np.hstack((results, table(violations, self.asked, "violations")))
        if np.count_nonzero(undefined := np.isnan(results)):
            if self.settings.nan == "raise":
                row, column = np.argwhere(undefined)[0]
                x = solutions(self.ask(self.asked))[row]
                what = "objective" if column < self.objectives else "constraint"
                raise ValueError(f'the {what} is NaN at {x}; pass nan="worst" to count NaN as worst')
            results[undefined] = math.inf
        self._accept(self._batch, results)

    def save(self, path: PathLike) -> None:
        """Write a checkpoint of the search as it was after the last `tell`."""
        identity = identify(self.genome, self.settings)
        write_checkpoint(path, identity, self.settled, self._told(), self._results, self.objectives)

    def restore(self, path: PathLike) -> None:
        """Go on from a checkpoint of a search with the same genome and settings."""
        state = self._new_state()
        genes, results, self.objectives = read_checkpoint(path, identify(self.genome, self.settings), state)
        self._settle(state)
        self._exhausted = False
        if len(genes):
            batch = self._next_batch()
            if batch is None or not np.array_equal(batch.wanted[: len(genes)], genes):
                # Another release, or another budget, breeds other children. What was evaluated still counts.
                batch = self._looked_up(self._immigrants(state, genes))
                results = results[batch.new]
            self._accept(batch, results)

    def _best(self) -> Individuals:
        if not self.evaluations:
            raise ValueError("nothing has been evaluated yet: call ask() and tell() first")
        return self.state.best

    def _told(self) -> Genes:
        """Return the solutions of the unfinished generation that have their results."""
        return (self._batch.wanted if self._batch else self._x0)[: len(self._results)]

    # From one generation to the next

    def _next_batch(self) -> _Batch | None:
        """Breed until there is something to evaluate. Return `None` if no new solution is left."""
        state = self.settled
        for _ in range(_PATIENCE):
            batch = self._looked_up(self._breed(state.copy()))
            if len(batch.wanted):
                return batch
            state = self._next_state(batch, _NO_RESULTS)
        # Draw random solutions until some are new. Without a repair, a space that is not used up has some.
        draws = _DRAWS
        if not self.settings.repair:
            draws += int(min(self.genome.size, 2 * state.cache.size))
        elif self.genome.size <= _SMALL:
            draws += int(self.genome.size) // 4  # enough to meet each about 16 times
        for _ in range(draws):
            genes = self.genome.random(min(_IMMIGRANTS, MAX_GENES // self.genome.length), state.rng)
            batch = self._looked_up(self._immigrants(state, self._repaired(genes)))
            if len(batch.wanted):
                return batch
        return None

    def _breed(self, state: SearchState) -> _Batch:
        settings = self.settings
        method = self._method
        members = state.population
        if not state.history:
            others = self.genome.random(max(method.initial_size - len(self._x0), 0), state.rng)
            return _Batch(state, self._repaired(np.concatenate((self._x0, others))))
        if settings.noisy and settings.budget:
            # The last evaluations go to a race among the leaders. Fewer stay in it as it goes on, so that the
            # winner is chosen, and valued, on many samples.
            race = min(settings.budget // 10, 40 * members.size)
            if (remaining := settings.remaining(state.history.evaluated)) <= race:
                finalists = members.ranking()[: max(round(members.size ** (remaining / race)), 2)]
                return _Batch(state, members.genes[finalists], resampled=finalists)
        if settings.control and (changes := settings.control(self)):
            check_names("control parameter", changes, ("population_size", *OPERATORS))
            method = TextbookGA(self.genome, replace(settings, **changes))
        genes, notes = method.breed(state)
        genes = self._repaired(genes)
        if not settings.noisy:
            return _Batch(state, genes, method, notes)
        # Evaluate the best members again, one for every four children, so that no lucky draw rules the run.
        leaders = members.ranking()[: max(len(genes) // 4, 1)]
        return _Batch(state, np.concatenate((members.genes[leaders], genes)), method, notes, leaders)

    def _repaired(self, genes: Genes) -> Genes:
        """A repair may change its solution in place and return `None`."""
        if (repair := self.settings.repair) is None:
            return genes
        mended = [x if (y := repair(x)) is None else y for x in solutions(self.genome.decode(genes))]
        return self.genome.encode(mended, "what repair returns")

    def _immigrants(self, state: SearchState, genes: Genes) -> _Batch:
        """Return solutions that are not a method's whole proposal as a generation."""
        return _Batch(state, genes, self._method if self._method.accepts_immigrants else None)

    def _looked_up(self, batch: _Batch) -> _Batch:
        if not self._method.reevaluates:
            batch.keys = fingerprints(self.genome.canonical(batch.genes))
            batch.new = batch.state.cache.unknown(batch.keys)
        return batch

    def _accept(self, batch: _Batch, results: Floats) -> None:
        """Add results to those of the batch, and finish the generation if they are the last."""
        if len(told := self._results):
            results = np.concatenate((widened(told, results.shape[1]), widened(results, told.shape[1])))
        self.asked = 0
        if len(results) < len(batch.wanted):
            self._batch, self._results = batch, results
        else:
            self._settle(self._next_state(batch, results))

    def _settle(self, state: SearchState) -> None:
        # These change in one statement, so that Ctrl-C never finds some changed and some not.
        self.settled, self._batch, self._results = state, None, _NO_RESULTS

    def _next_state(self, batch: _Batch, evaluated: Floats) -> SearchState:
        """Return the state that a batch leads to, given the results of the solutions that it wanted."""
        state = batch.state.copy()
        noisy = self.settings.noisy
        results = evaluated
        if batch.keys is not None:
            cache = state.cache.extended(batch.keys[batch.new], evaluated)
            results = cache.look_up(batch.keys)
            state.cache = cache.trimmed()
        children = scored = Individuals.scored(batch.genes, results, self.objectives)
        if len(batch.resampled):
            again, children = scored.split(len(batch.resampled))
            state.population = state.population.averaged(batch.resampled, again)
        if first := not state.history:
            state.population = children
            state.probe = children.take([-1])

        rivals = state.population if noisy else scored
        leader = rivals.most_trusted() if noisy else int(rivals.standing().argmin())
        improved = first or rivals.merit(leader) < state.best.merit()
        best = rivals.take([leader]) if improved or noisy else state.best
        if batch.method and not first:
            batch.method.survive(state, EvaluatedOffspring(children, batch.notes, results, best, improved))
        state.best = best

        if len(evaluated):
            costs = scored.costs[batch.new]
            violation, cost = best.merit()
            cost = math.inf if violation else cost
            state.history = state.history.extended(costs, state.population.costs, cost, improved)
        return state
