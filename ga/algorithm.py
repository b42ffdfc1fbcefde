"""The settings of a search, and the plan that they call for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga import checkpoint
from ga.arrays import Floats, Genes, Indices, solutions, table, widened
from ga.genomes import Genome, as_genome
from ga.methods import Plan, Scored, State, Terms
from ga.methods.genetic import OPERATORS, Classic
from ga.methods.portfolio import default_plan
from ga.population import COST, SAMPLES, VIOLATION, History, Lookup, Population, Record
from ga.selection import Selection, Survival
from ga.support.checks import MAX_GENES, MAX_POPULATION, check_integer, check_names
from ga.support.files import PathLike
from ga.support.rng import Rng, seeded
from ga.variation import Crossover, Mutation


class SearchOptions(TypedDict, total=False):
    """The keywords that `Settings` takes, for type checkers."""

    population_size: int | None
    selection: Selection | Callable[..., Any] | None
    crossover: Crossover | Callable[..., Any] | None
    mutation: Mutation | Callable[..., Any] | None
    survival: Survival | Callable[..., Any] | None
    control: Callable[[Any], Mapping[str, Any] | None] | None
    repair: Callable[[Any], Any] | None
    x0: Any
    noisy: bool
    nan: Literal["raise", "worst"]
    seed: int | None
    label: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of a `GeneticAlgorithm`, which describes them."""

    population_size: int | None = None
    selection: Selection | Callable[..., Any] | None = None
    crossover: Crossover | Callable[..., Any] | None = None
    mutation: Mutation | Callable[..., Any] | None = None
    survival: Survival | Callable[..., Any] | None = None
    control: Callable[[Any], Mapping[str, Any] | None] | None = None
    repair: Callable[[Any], Any] | None = None
    x0: Any = field(default=None, repr=False)
    noisy: bool = False
    nan: Literal["raise", "worst"] = "raise"
    seed: int | None = None
    label: str = ""

    def __post_init__(self) -> None:
        if self.population_size is not None:
            check_integer("population_size", self.population_size, 2, MAX_POPULATION)
        if self.seed is not None:
            check_integer("seed", self.seed, 0)
        for name in ("control", "repair"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise ValueError(f"{name} must be a function, not {getattr(self, name)!r}")
        check_names("treatment of NaN", [self.nan], ("raise", "worst"))

    def plan(self, genome: Genome, budget: int | None) -> Plan:
        """Return the textbook cycle if any operator was chosen, and otherwise a plan that adapts."""
        if (self.population_size or 0) * genome.length > MAX_GENES:
            raise ValueError(
                f"{self.population_size:,} members of {genome.length:,} genes pass the limit of "
                f"{MAX_GENES:,} genes in a population"
            )
        operators = {role: getattr(self, role) for role in OPERATORS if getattr(self, role) is not None}
        if operators or self.control:
            return Classic.build(
                genome, self.population_size or min(100, MAX_GENES // genome.length), operators
            )
        return default_plan(genome, Terms(self.population_size, budget, self.noisy, self.x0 is not None))


SETTINGS = tuple(setting.name for setting in fields(Settings))


def elites(population: Population, children: int) -> Indices:
    """Return the best members: one for every four children, and at least one."""
    return population.ranking()[: max(children // 4, 1)]


def finalists(population: Population, budget: int | None, spent: int) -> Indices:
    """Return the members to score again, in place of breeding, once the budget is nearly spent.

    Fewer stay in this race as it goes on, so the winner is chosen, and valued, on many samples.
    """
    race = min((budget or 0) // 10, 40 * population.size)
    if budget is None or not 0 < budget - spent <= race:
        return np.empty(0, np.int64)
    return population.ranking()[: max(round(population.size ** ((budget - spent) / race)), 2)]


def averaged(population: Population, members: Indices, again: Population) -> Population:
    """Return the population with new scores folded into the means of `members`."""
    scores = population.scores.copy()
    samples = (
        scores[SAMPLES, members] - 1
    )  # the first sample is left out: members are here because it was lucky
    with np.errstate(invalid="ignore"):
        means = (scores[:SAMPLES, members] * samples + again.scores[:SAMPLES]) / (samples + 1)
    scores[:SAMPLES, members] = np.where(np.isnan(means), np.inf, means)
    scores[SAMPLES, members] += 1
    return Population(population.genes, scores)


def most_trusted(population: Population) -> int:
    """Return the best member among those scored more than half as often as any other."""
    samples, ranking = population.scores[SAMPLES], population.ranking()
    return int(ranking[(2 * samples[ranking] > samples.max()).argmax()])


NOBODY = np.empty(0, np.int64)
_NO_RESULTS = np.empty((0, 0))


class Generation(NamedTuple):
    """Results have a row for each solution: its costs, then its margins under the constraints."""

    state: State  # that it was bred from
    rng: Rng
    genes: Genes  # of the members to score again, then of the children
    plan: Plan | None = None  # with none, the solutions count but join no population, unless the first
    notes: Any = None
    rescored: Indices = NOBODY
    lookup: Lookup | None = None  # with none, every solution is evaluated
    results: Floats = _NO_RESULTS  # of the first of `wanted`

    @property
    def wanted(self) -> Genes:
        """The solutions to evaluate."""
        if self.lookup is None or self.lookup.new is None:
            return self.genes
        return self.genes.take(self.lookup.new, axis=0)

    @property
    def missing(self) -> int:
        """The number of results that are still to come."""
        return len(self.lookup.keys if self.lookup else self.genes) - len(self.results)

    def told(self, results: Floats) -> "Generation":
        if len(self.results):
            results = np.concatenate(
                (widened(self.results, results.shape[1]), widened(results, self.results.shape[1]))
            )
        return Generation(*self[:-1], results)

    def cut(self) -> "Generation":
        """Return the part that has been evaluated, as a generation of its own."""
        plan = self.plan if self.plan and self.plan.welcomes_strays else None
        return Generation(self.state, self.rng, self.wanted[: len(self.results)], plan, results=self.results)

    def settled(self, objectives: int, noisy: bool) -> State:
        """Return the next state, once no result is missing."""
        state, record, results, rng = self.state, self.state.record, self.results, self.rng.copy()
        begun = state.history.evaluated > 0
        if self.lookup:
            record = record.extended(self.lookup.keys, results)
            results = results if self.lookup.places is None else record.results[self.lookup.places]
            record = record.trimmed()
        children = told = Population.scored(self.genes, results, objectives)
        if len(self.rescored):
            again, children = told.split(len(self.rescored))
            state = state._replace(population=averaged(state.population, self.rescored, again))
        population, memory = state.population if begun else children, state.memory
        best, improved = _new_best(state.best, population if noisy else told, noisy)
        if self.plan and begun and len(children.genes):
            scored = Scored(children, self.notes, results[len(self.rescored) :], best, improved)
            population, memory = self.plan.survive(state, scored, rng)
        history, witness = state.history, state.witness if begun else told.take(np.array([-1]))
        if len(self.results):
            costs = told.costs if results is self.results else self.results[:, :objectives].sum(axis=1)
            cost = math.inf if best.scores[VIOLATION, 0] else best.scores[COST, 0]
            history = history.extended(costs, population.costs, cost, improved)
        return State(population, best, witness, history, memory, record, rng)


def _new_best(old: Population, rivals: Population, noisy: bool) -> tuple[Population, bool]:
    """Return the best so far, and whether it has just improved."""
    leader = most_trusted(rivals) if noisy else int(rivals.standing().argmin())
    improved = not old.size or rivals.merit(leader) < old.merit(0)
    return (rivals.take(np.array([leader])) if improved or noisy else old), improved


_PATIENCE = 30  # generations of known solutions only, before random ones are tried
_STRANGERS = 64  # random solutions drawn at a time
_DRAWS = 100  # of those, before concluding that a repair leads to nothing new
_SMALL = 10_000  # solutions, all of which can be offered to a repair


@dataclass(frozen=True)
class Breeder:
    genome: Genome
    settings: Settings
    budget: int | None
    plan: Plan
    seeds: Genes  # for the first population

    def next(self, state: State, search: Any) -> Generation | None:
        """Return `None` if no new solution is left. `search` is the `GeneticAlgorithm` that asks."""
        if self.used_up(state):
            return None
        for _ in range(_PATIENCE):
            if (generation := self._bred(state, search)).missing:
                return generation
            state = generation.settled(search.objectives, noisy=False)
        return self._strangers(state)

    def used_up(self, state: State) -> bool:
        return state.record.size >= self.genome.solutions

    def stray(self, state: State, genes: Genes, rng: Rng) -> Generation:
        """Return solutions that no plan bred as a generation."""
        return self._looked_up(
            Generation(state, rng, genes, self.plan if self.plan.welcomes_strays else None)
        )

    def _bred(self, state: State, search: Any) -> Generation:
        rng, plan, settings = state.rng.copy(), self.plan, self.settings
        if not state.history:
            others = self.genome.random(max(plan.first_size() - len(self.seeds), 0), rng)
            return self.stray(state, self._repaired(np.concatenate((self.seeds, others))), rng)
        members = state.population
        if settings.noisy and len(racing := finalists(members, self.budget, state.history.evaluated)):
            return Generation(state, rng, members.genes[racing], rescored=racing)
        if settings.control and (changes := settings.control(search)):
            check_names("control parameter", changes, ("population_size", *OPERATORS))
            plan = replace(settings, **changes).plan(self.genome, self.budget)
        state = plan.prepare(state, rng)
        genes, notes = plan.breed(state, rng)
        genes, rescored = self._repaired(genes), NOBODY
        if settings.noisy:
            rescored = elites(members, len(genes))
            genes = np.concatenate((members.genes[rescored], genes))
        return self._looked_up(Generation(state, rng, genes, plan, notes, rescored))

    def _looked_up(self, generation: Generation) -> Generation:
        if self.plan.repeats:
            return generation
        lookup = generation.state.record.look_up(self.genome.canonical(generation.genes))
        return Generation(*generation[:-2], lookup)

    def _strangers(self, state: State) -> Generation | None:
        """Draw random solutions until some are new. Without a repair, a space not used up has some."""
        rng, count, draws = state.rng.copy(), min(_STRANGERS, MAX_GENES // self.genome.length), _DRAWS
        if not self.settings.repair:
            draws += int(min(self.genome.solutions, 2 * state.record.size))
        elif self.genome.solutions <= _SMALL:
            draws += int(self.genome.solutions) // 4  # enough to meet each about 16 times
        for _ in range(draws):
            if (generation := self.stray(state, self._repaired(self.genome.random(count, rng)), rng)).missing:
                return generation
        return None

    def _repaired(self, genes: Genes) -> Genes:
        """A repair may change its solution in place and return `None`."""
        if (repair := self.settings.repair) is None:
            return genes
        mended = [x if (y := repair(x)) is None else y for x in solutions(self.genome.decode(genes))]
        return self.genome.encode(mended, "what repair returns")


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
