"""Breeding the next generation that has anything to evaluate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ga.arrays import Genes, solutions
from ga.genomes.kinds import Genome
from ga.plans.classic import OPERATORS
from ga.plans.plan import Plan, State
from ga.search import noise
from ga.search.generation import NOBODY, Generation
from ga.search.settings import Settings
from ga.support.checks import MAX_GENES, check_names
from ga.support.rng import Rng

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
        if settings.noisy and len(
            finalists := noise.finalists(members, self.budget, state.history.evaluated)
        ):
            return Generation(state, rng, members.genes[finalists], rescored=finalists)
        if settings.control and (changes := settings.control(search)):
            check_names("control parameter", changes, ("population_size", *OPERATORS))
            plan = replace(settings, **changes).plan(self.genome, self.budget)
        state = plan.prepare(state, rng)
        genes, notes = plan.breed(state, rng)
        genes, rescored = self._repaired(genes), NOBODY
        if settings.noisy:
            rescored = noise.elites(members, len(genes))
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
