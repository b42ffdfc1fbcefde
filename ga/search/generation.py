"""A generation between breeding and survival: what is still to evaluate, and the state that it leads to."""

import math
from typing import Any, NamedTuple

import numpy as np

from ga.arrays import Floats, Genes, Indices, widened
from ga.plans.plan import Plan, Scored, State
from ga.population import COST, VIOLATION, Population
from ga.record import Lookup
from ga.search import noise
from ga.support.rng import Rng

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
            state = state._replace(population=noise.averaged(state.population, self.rescored, again))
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
    leader = noise.most_trusted(rivals) if noisy else int(rivals.standing().argmin())
    improved = not old.size or rivals.merit(leader) < old.merit(0)
    return (rivals.take(np.array([leader])) if improved or noisy else old), improved
