"""The default plan: several methods take turns, each until it has nothing more to find."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ga.methods.method import Epoch, Method
from ga.plans.plan import Brood, Memory, Plan, Scored, State
from ga.population import Population
from ga.support.rng import Rng

EPOCHS, SPENT = range(2)


class Turn(NamedTuple):
    """A method, and its share of the evaluations."""

    method: Method
    share: float = 1.0


@dataclass(frozen=True)
class Adaptive(Plan):
    """The next epoch goes to the method that is furthest below its share.

    The memory's "accounts" hold each method's epochs and evaluations. The first method is the one that
    evolves a population; a checkpoint of format 1 knew no other.
    """

    turns: Sequence[Turn]
    size: int  # of the first population
    noisy: bool

    @property
    def repeats(self) -> bool:
        return self.noisy

    def describe(self, state: State) -> str:
        used = zip(self.turns, state.memory["accounts"][EPOCHS], strict=True)
        names = dict.fromkeys(turn.method.name for turn, epochs in used if epochs)
        return "adaptive search: " + (", ".join(names) or "a random sample so far")

    def first_size(self) -> int:
        return self.size

    def first_memory(self) -> Memory:
        memory = {"epoch": np.array(Epoch()), "accounts": np.zeros((2, len(self.turns)), np.int64)}
        for turn in self.turns:
            memory |= turn.method.first_memory()
        return memory

    def prepare(self, state: State, rng: Rng) -> State:
        epoch, spent = _epoch(state), state.history.evaluated
        if not epoch.finished:
            return state
        accounts = state.memory["accounts"].copy()
        if epoch.method >= 0:
            accounts[SPENT, epoch.method] += max(spent - epoch.start, 1)
        chosen = int((accounts[SPENT] / [turn.share for turn in self.turns]).argmin())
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


def _epoch(state: State) -> Epoch:
    return Epoch._make(state.memory["epoch"].tolist())
