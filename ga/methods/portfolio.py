"""The default search: an algorithm portfolio, in which several methods share the evaluations.

One method runs at a time, for an epoch that lasts until it has nothing more to find.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from ga.genomes import Bits, Genome, Numbers
from ga.methods import Epoch, EvaluatedOffspring, Memory, Method, Proposal, SearchSettings, SearchState
from ga.methods.annealing import SimulatedAnnealing
from ga.methods.cma import CMAES
from ga.methods.differential_evolution import DifferentialEvolution
from ga.methods.genetic import AdaptiveGA, RestartingEvolution
from ga.methods.gomea import GOMEA
from ga.methods.local_search import CoordinateSearch, HillClimbing
from ga.methods.quasi_newton import QuasiNewton

_SAMPLE = 12  # the first population, when all that it gives is a place to start
# The longest genome on which each method takes part:
_MAX_QUASI_NEWTON = 1_000  # a gradient is a generation of as many solutions
_MAX_CMA = 200  # learning takes evaluations in proportion to the square of this
_MAX_GOMEA = 2_000  # clustering takes a table of every pair of bits


class Allocation(NamedTuple):
    """A method's claim on the evaluations."""

    method: Any  # its class
    share: float = 1.0
    constrained_share: float = 1.0  # its share when there are constraints
    delay: int = 0  # counts as evaluations that it has made already, which puts off its first epoch
    least_charge: int = 1  # for an epoch, so that a method which gives up at once is not tried over and over


def allocations(genome: Genome, noisy: bool) -> list[Allocation]:
    """Choose the methods for a genome. The first evolves a population.

    Under noise it runs alone, since the others trust single evaluations. Checkpoints rely on this order.
    """
    length = genome.length
    if isinstance(genome, Numbers):
        if noisy or not len(genome.free) or length > _MAX_QUASI_NEWTON:
            return [Allocation(DifferentialEvolution)]
        descents = Allocation(QuasiNewton, 0.15, 0.5 if genome.any_whole else 2.0, least_charge=10 * length)
        if genome.any_whole:
            return [Allocation(DifferentialEvolution), descents]
        local = descents, Allocation(CoordinateSearch, 0.1, 0.0, least_charge=100 * length)
        if length > _MAX_CMA:
            return [Allocation(DifferentialEvolution, delay=1), *local]
        return [
            Allocation(DifferentialEvolution, 0.5, delay=1_000 * length),
            *local,
            Allocation(CMAES, 1.0, 0.0),
        ]
    if not noisy and isinstance(genome, Bits):
        linkage = [Allocation(GOMEA, delay=20 * length)] if length <= _MAX_GOMEA else []
        return [Allocation(AdaptiveGA, delay=1), Allocation(HillClimbing, 0.01, 0.01), *linkage]
    if noisy or length == 1:
        return [Allocation(AdaptiveGA)]
    # On permutations the GA only finishes an epoch that release 0.1.0 began.
    return [Allocation(AdaptiveGA, 0.0, 0.0), Allocation(SimulatedAnnealing)]


class Portfolio(Method):
    """The next epoch goes to a descent that is due, or else to the method furthest below its share.

    The rows of the memory's "accounts" are each method's epochs and its evaluations.
    """

    def __init__(self, genome: Genome, settings: SearchSettings) -> None:
        super().__init__(genome, settings)
        self.reevaluates = settings.noisy
        self.allocations = allocations(genome, settings.noisy)
        self.methods: list[Method] = [each.method(genome, settings) for each in self.allocations]
        self.descents = next((each for each in self.methods if isinstance(each, QuasiNewton)), None)
        self.last_call = self.descents.last_call() if self.descents else math.inf
        self.initial_size = cast(RestartingEvolution, self.methods[0]).target_size(Epoch(), 0)
        evolves_first = self.allocations[0].share and not (self.allocations[0].delay or self.warm_start)
        if not (evolves_first or settings.population_size):
            self.initial_size = min(self.initial_size, _SAMPLE)

    def describe(self, state: SearchState) -> str:
        epochs, _ = state.memory["accounts"]
        names = [self.methods[used].name for used in np.flatnonzero(epochs)]
        return "adaptive search: " + (", ".join(names) or "a random sample")

    def initial_memory(self) -> Memory:
        memory = {"accounts": np.zeros((2, len(self.methods)), np.int64)}
        for method in self.methods:
            memory |= method.initial_memory()
        return memory

    def breed(self, state: SearchState) -> Proposal:
        epoch = state.epoch
        closing = epoch.start < self.last_call <= state.history.evaluated
        if epoch.finished or (
            closing and self.methods[epoch.method] is not self.descents and self._due(state)
        ):
            self._next_epoch(state)
        return self.methods[state.epoch.method].breed(state)

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        self.methods[state.epoch.method].survive(state, offspring)
        state.epoch.generation += 1

    def can_converge(self, state: SearchState) -> bool:
        return state.epoch.method >= 0 and self.methods[state.epoch.method].can_converge(state)

    def _due(self, state: SearchState) -> bool:
        return self.descents is not None and self.descents.due(state)

    def _next_epoch(self, state: SearchState) -> None:
        epochs, spent = state.writable("accounts")
        last = state.epoch
        now = state.history.evaluated
        if last.method >= 0:
            spent[last.method] += max(now - last.start, self.allocations[last.method].least_charge)
        constrained = state.cache.results.shape[1] > 1
        used = []
        for each, evaluations in zip(self.allocations, spent, strict=True):
            share = each.constrained_share if constrained else each.share
            used.append((evaluations + each.delay) / share if share else math.inf)
        chosen = (
            self.methods.index(self.descents) if self.descents and self._due(state) else used.index(min(used))
        )
        state.epoch = Epoch(chosen, now, int(epochs[chosen]), finished=False)
        epochs[chosen] += 1
        self.methods[chosen].start(state)
