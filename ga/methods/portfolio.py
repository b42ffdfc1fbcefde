"""The default plan: several methods take turns, each until it has nothing more to find."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from ga.arrays import Indices
from ga.genomes import Bits, Genome, Numbers, Permutation
from ga.methods import (
    Brood,
    Epoch,
    Evolution,
    Memory,
    Method,
    Plan,
    Scored,
    State,
    Terms,
    cma,
    gomea,
    quasi_newton,
)
from ga.methods.annealing import Annealing
from ga.methods.differential_evolution import Differential
from ga.methods.genetic import Portfolio
from ga.methods.local_search import Climbing, Coordinates
from ga.population import Population
from ga.support.rng import Rng

EPOCHS, SPENT = range(2)


@dataclass(frozen=True)
class Turn:
    """A method, and its share of the evaluations without constraints and with them.

    `wait` counts as evaluations that it has made already, which delays its first epoch. An epoch counts as
    at least `fee` evaluations, so that a method which gives up at once is not tried over and over.
    """

    method: Method
    share: float = 1.0
    constrained_share: float = 1.0
    _: KW_ONLY
    wait: int = 0
    fee: int = 1


@dataclass(frozen=True)
class Adaptive(Plan):
    """The next epoch goes to a method that is due, or else to the one furthest below its share.

    The memory's "accounts" hold each method's epochs and evaluations. The first method is the one that
    evolves a population; a checkpoint of format 1 knew no other.
    """

    turns: Sequence[Turn]
    size: int  # of the first population
    terms: Terms

    @property
    def repeats(self) -> bool:
        return self.terms.noisy

    def describe(self, state: State) -> str:
        used = zip(self.turns, state.memory["accounts"][EPOCHS], strict=True)
        names = dict.fromkeys(turn.method.name for turn, epochs in used if epochs)
        return "adaptive search: " + (", ".join(names) or "a random sample")

    def first_size(self) -> int:
        return self.size

    def first_memory(self) -> Memory:
        memory = {"epoch": np.array(Epoch()), "accounts": np.zeros((2, len(self.turns)), np.int64)}
        for turn in self.turns:
            memory |= turn.method.first_memory()
        return memory

    def prepare(self, state: State, rng: Rng) -> State:
        epoch, spent = _epoch(state), state.history.evaluated
        if not (epoch.finished or (epoch.start < self._closing <= spent and self._gives_way(state, epoch))):
            return state
        accounts = state.memory["accounts"].copy()
        if epoch.method >= 0:
            accounts[SPENT, epoch.method] += max(spent - epoch.start, self.turns[epoch.method].fee)
        chosen = self._choose(state, accounts)
        epoch = Epoch(chosen, spent, int(accounts[EPOCHS, chosen]), finished=0)
        accounts[EPOCHS, chosen] += 1
        memory = state.memory | self.turns[chosen].method.begin(state, epoch, rng)
        return state._replace(memory=memory | {"epoch": np.array(epoch), "accounts": accounts})

    def breed(self, state: State, rng: Rng) -> Brood:
        epoch = _epoch(state)
        return self.turns[epoch.method].method.breed(state, epoch, rng)

    def survive(self, state: State, scored: Scored, rng: Rng) -> tuple[Population, Memory]:
        epoch = _epoch(state)
        population, memory, idle, finished = self.turns[epoch.method].method.survive(
            state, epoch, scored, rng
        )
        after = np.array((*epoch[:3], epoch.generation + 1, idle, finished))
        return population, {**state.memory, **memory, "epoch": after}

    def stalled(self, state: State) -> int | None:
        """An epoch that is still making progress of its own may yet pass the best so far."""
        epoch = _epoch(state)
        if epoch.method < 0 or not self.turns[epoch.method].method.judged(state, epoch):
            return None
        return state.history.stalled if epoch.finished else min(state.history.stalled, epoch.idle)

    @cached_property
    def _closing(self) -> float:
        """The count of evaluations from which the rest of the budget belongs to a method that is due."""
        budget = self.terms.budget
        reserve = max(turn.method.reserve(budget) for turn in self.turns) if budget else 0
        return budget - reserve if budget and reserve else math.inf

    def _gives_way(self, state: State, epoch: Epoch) -> bool:
        due = [turn.method.due(state) for turn in self.turns]
        return any(due) and not due[epoch.method]

    def _choose(self, state: State, accounts: Indices) -> int:
        constrained, claims = state.record.results.shape[1] > 1, []
        for turn, spent in zip(self.turns, accounts[SPENT].tolist(), strict=True):
            share = turn.constrained_share if constrained else turn.share
            claims.append(
                -1.0 if turn.method.due(state) else (spent + turn.wait) / share if share else math.inf
            )
        return claims.index(min(claims))


def _epoch(state: State) -> Epoch:
    return Epoch._make(state.memory["epoch"].tolist())


_SAMPLE = 12  # the first population, when all that it gives is a place to start


def default_plan(genome: Genome, terms: Terms) -> Adaptive:
    strategy = Differential(genome) if isinstance(genome, Numbers) else Portfolio(genome)
    evolution = Evolution(genome, strategy, terms)
    turns = [Turn(evolution)]
    if not terms.noisy:  # the other methods trust single evaluations
        if isinstance(genome, Numbers):
            turns = _for_numbers(genome, turns[0], terms)
        elif isinstance(genome, Bits):
            turns = _for_bits(genome, turns[0], terms)
        elif isinstance(genome, Permutation) and genome.length > 1:
            turns = [Turn(evolution, 0.0, 0.0), Turn(Annealing(genome, terms))]
    size = evolution.wanted(Epoch(), 0)
    evolves_first = turns[0].share and not (turns[0].wait or terms.warm)
    return Adaptive(turns, size if evolves_first or terms.size else min(size, _SAMPLE), terms)


def _for_numbers(genome: Numbers, evolution: Turn, terms: Terms) -> list[Turn]:
    length = genome.length
    if not len(genome.free) or length > quasi_newton.MOST_GENES:
        return [evolution]
    descents = Turn(quasi_newton.Polish(genome, terms.warm), 0.15, 2.0, fee=10 * length)
    if genome.whole.any():
        return [evolution, replace(descents, constrained_share=0.5)]
    turns = [replace(evolution, wait=1), descents, Turn(Coordinates(genome), 0.1, 0.0, fee=100 * length)]
    if length <= cma.MOST_GENES:
        turns[0] = replace(evolution, share=0.5, wait=1_000 * length)
        turns.append(Turn(cma.Covariance(genome, terms), 1.0, 0.0))
    return turns


def _for_bits(genome: Bits, evolution: Turn, terms: Terms) -> list[Turn]:
    turns = [replace(evolution, wait=1), Turn(Climbing(genome), 0.01, 0.01)]
    if genome.length <= gomea.MOST_GENES:
        turns.append(Turn(gomea.Mixing(genome, terms.size), wait=20 * genome.length))
    return turns
