"""The ask-and-tell loop that every run goes through."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.arrays import Floats, Genes, Indices, one_each, solutions
from ga.genomes.kinds import as_genome
from ga.history import History
from ga.plans.classic import OPERATORS
from ga.plans.plan import Plan, State
from ga.population import COST, SAMPLES, VIOLATION, Population
from ga.search import checkpoint, noise
from ga.search.settings import SETTINGS, SearchOptions, Settings
from ga.support.checks import check_integer, check_names
from ga.support.files import PathLike
from ga.support.rng import Rng, seeded

_NOBODY = np.empty(0, np.int64)


class _Question(NamedTuple):
    """A generation that awaits its costs."""

    state: State  # that it was bred from
    plan: Plan
    genes: Genes  # of the members to score again, then of the children
    rescored: Indices
    notes: Any
    rng: Rng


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
        The evaluations that you plan to spend. The adaptive search paces itself by it.
    """

    def __init__(self, genome: Any, *, budget: int | None = None, **options: Unpack[SearchOptions]) -> None:
        check_names("option", options, (*SETTINGS, "budget"))
        if budget is not None:
            check_integer("budget", budget, 1)
        self.genome = as_genome(genome)
        self.settings, self.budget = Settings(**options), budget
        self._plan = self.settings.plan(self.genome, budget)
        nobody = Population(np.empty((0, self.genome.length), self.genome.dtype), np.empty((3, 0)))
        self._seeds = nobody.genes if self.settings.x0 is None else self.genome.encode(self.settings.x0, "x0")
        if len(self._seeds) > (self.settings.population_size or math.inf):
            raise ValueError(f"x0 has {len(self._seeds)} solutions, more than population_size")
        self.state = State(nobody, nobody, History(), self._plan.first_memory(), seeded(self.settings.seed))
        self._question: _Question | None = None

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
        """The number of generations bred after the first population."""
        return max(len(self.history) - 1, 0)

    @property
    def evaluations(self) -> int:
        return self.history.evaluated

    @property
    def asked(self) -> Genes:
        """The genes of the solutions that `ask` last returned. Do not change them."""
        return self._question.genes if self._question else self._seeds[:0]

    def diversity(self) -> float:
        """Return how much the members differ, from 0 when all are alike to at most 1."""
        return self.genome.diversity(self.state.population.genes) if self.history else 1.0

    def ask(self, limit: int | None = None) -> NDArray[Any]:
        """Return the next solutions to evaluate, one row each, and no more than `limit`.

        The array is yours to keep or change. Asking again before `tell` returns the same solutions.
        """
        question = self._question
        if question is None or question.state is not self.state:
            question = self._breed()
        if limit is not None:
            check_integer("limit", limit, 1)
            if limit < len(question.genes):
                question = question._replace(genes=question.genes[:limit], rescored=question.rescored[:limit])
        self._question = question
        return self.genome.decode(question.genes)

    def tell(self, costs: ArrayLike, violations: ArrayLike | None = None) -> None:
        """Report a cost for each solution that was asked for. Lower is better.

        `violations` says by how much each breaks your constraints; zero or less is feasible.
        """
        state, question = self.state, self._question
        if question is None or question.state is not state:
            raise ValueError("call ask() before each tell()")
        told = Population(question.genes, self._scores(costs, violations, question.genes))
        rng, children = question.rng.copy(), told
        if len(question.rescored):
            again, children = told.split(len(question.rescored))
            state = state._replace(population=noise.averaged(state.population, question.rescored, again))
        if not state.history:
            population, memory = children, state.memory
        elif not children.size:
            population, memory = state.population, state.memory
        else:
            population, memory = question.plan.survive(state, children, question.notes, rng)
        best, improved = self._new_best(told, state.population if state.history else population)
        cost = math.inf if best.scores[VIOLATION, 0] else best.scores[COST, 0]
        history = state.history.extended(told.costs, population.costs, cost, improved)
        self.state = State(population, best, history, memory, rng)

    def save(self, path: PathLike, unfinished: checkpoint.Unfinished | None = None) -> None:
        """Write a checkpoint of the search as it was after the last `tell`."""
        checkpoint.save(path, self._identity, self.state, unfinished)

    def restore(self, path: PathLike) -> checkpoint.Unfinished:
        """Go on from a checkpoint of a search with the same genome and settings.

        Returns any evaluations of the next generation that were saved with it.
        """
        self.state, unfinished = checkpoint.load(path, self._identity, self.genome, self._plan.first_memory())
        return unfinished

    @cached_property
    def _identity(self) -> dict[str, str]:
        return checkpoint.identify(self.genome, self.settings)

    def _best(self) -> Population:
        if not self.history:
            raise ValueError("nothing has been evaluated yet: call ask() and tell() first")
        return self.state.best

    def _breed(self) -> _Question:
        state, rng, plan, rescored = self.state, self.state.rng.copy(), self._plan, _NOBODY
        if not state.history:
            others = self.genome.random(max(plan.first_size() - len(self._seeds), 0), rng)
            return _Question(state, plan, np.concatenate((self._seeds, others)), rescored, None, rng)
        if self.settings.noisy and len(
            finalists := noise.finalists(state.population, self.budget, self.evaluations)
        ):
            return _Question(state, plan, state.population.genes[finalists], finalists, None, rng)
        if self.settings.control and (changes := self.settings.control(self)):
            check_names("control parameter", changes, ("population_size", *OPERATORS))
            plan = replace(self.settings, **changes).plan(self.genome, self.budget)
        brood = plan.breed(state, rng)
        genes = brood.genes
        if self.settings.noisy:
            rescored = noise.elites(state.population, len(genes))
            genes = np.concatenate((state.population.genes[rescored], genes))
        return _Question(state, plan, genes, rescored, brood.notes, rng)

    def _scores(self, costs: ArrayLike, violations: ArrayLike | None, genes: Genes) -> Floats:
        scores = np.zeros((3, len(genes)))
        scores[COST], scores[SAMPLES] = one_each(costs, len(genes), "costs"), 1.0
        if violations is not None:
            scores[VIOLATION] = np.maximum(one_each(violations, len(genes), "violations"), 0.0)
        if np.count_nonzero(undefined := np.isnan(scores)):
            if self.settings.nan == "raise":
                row, member = np.argwhere(undefined)[0]
                x = solutions(self.genome.decode(genes[member : member + 1]))[0]
                what = "objective" if row == COST else "constraint"
                raise ValueError(f'the {what} is NaN at {x}; pass nan="worst" to count NaN as worst')
            scores[undefined] = math.inf
        return scores

    def _new_best(self, told: Population, members: Population) -> tuple[Population, bool]:
        """Return the best so far, and whether it has just improved."""
        old = self.state.best
        source = members if self.settings.noisy else told
        leader = noise.most_trusted(source) if self.settings.noisy else int(source.standing().argmin())
        improved = not old.size or _merit(source, leader) < _merit(old, 0)
        return (source.take(np.array([leader])) if improved or self.settings.noisy else old), improved


def _merit(population: Population, member: int) -> tuple[float, float]:
    return population.scores[VIOLATION, member], population.scores[COST, member]
