"""Simulated annealing on a permutation, which passes over the moves that it expects to reject.

Each generation tries a few moves from one order, the walker, and takes the one that is accepted by the widest
margin. The heat follows a falling share of uphill moves accepted, so it needs no scale for the costs.
"""

import math
from dataclasses import dataclass

import numpy as np

from ga.genomes.kinds import Permutation
from ga.kernels import annealing
from ga.kernels.adaptation import SHARE, share_out
from ga.kernels.annealing import ALLOWANCE, MOVE, MOVES
from ga.plans.adaptive.evolution import first_credit
from ga.plans.adaptive.method import Epoch, Method, Outcome, Terms
from ga.plans.plan import Brood, Memory, Scored, State
from ga.support.rng import Rng

_MOVES_A_GENERATION = 8
_MOST_MODELLED = 300  # items; the models have a weight for every pair
_FIRST_SHARE = 0.06  # of the moves considered that go uphill and are accepted
_LAST_MOVES = 3.0  # the last share is this divided by the square of the length
_FIRST_SWEEPS = 4  # the first epoch's evaluations, divided by that square; each later one has twice as many
_LARGEST = 1e300


@dataclass(frozen=True)
class Annealing(Method):
    """The memory's "walk" holds the walker's violation and cost, and the heat. Epochs start from the best."""

    genome: Permutation
    terms: Terms
    name = "simulated annealing"

    def first_memory(self) -> Memory:
        side = self.genome.length if self.genome.length <= _MOST_MODELLED else 0
        return {
            "walker": np.arange(self.genome.length),
            "walk": np.zeros(3),
            "moves": first_credit(MOVES),
            "models": np.zeros((2, side, side)),
            "errors": np.zeros(2),
        }

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        merit = np.clip(state.best.merit(0), -_LARGEST, _LARGEST)
        return {"walker": state.best.genes[0], "walk": np.array([*merit, state.memory["walk"][2]])}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        memory, size, length = state.memory, self.terms.size or _MOVES_A_GENERATION, self.genome.length
        genes, notes = np.empty((size, length), np.int64), np.empty((2, size))
        walker = memory["walker"] % length  # it may come from a file, and indexes the models
        guide = annealing.Guide(memory["moves"][SHARE], memory["models"], memory["errors"])
        considered = annealing.propose(walker, memory["walk"].item(2), guide, genes, notes, rng)
        return Brood(genes, (walker, notes, considered))

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        children, (walker, notes, considered) = scored.children, scored.notes
        violation, cost, heat = state.memory["walk"].tolist()
        memory = {name: state.memory[name].copy() for name in ("moves", "models", "errors")}
        costs, violations = np.minimum(np.maximum(children.scores[:2], -_LARGEST), _LARGEST)
        rises = costs - cost
        annealing.learn(walker, children.genes, rises, memory["models"], memory["errors"])
        # A lower violation is always accepted, and a higher one never.
        excess = np.where(
            violations == violation, rises - notes[ALLOWANCE], np.copysign(np.inf, violations - violation)
        )
        accepted = excess <= 0
        share_out(notes[MOVE], 1.0 * (accepted & (rises != 0)), memory["moves"])
        if accepted[chosen := excess.argmin()]:
            walker, violation, cost = children.genes[chosen], violations[chosen], costs[chosen]
        done = (state.history.evaluated - epoch.start) / self._length(epoch)
        heat = heat or 0.05 * float(np.mean(np.abs(rises) * (np.abs(rises) < _LARGEST / 2)))
        shortfall = considered * self._share(done) - np.count_nonzero(accepted & (rises > 0))
        heat = min(heat * math.exp(0.02 * min(shortfall, 8)), _LARGEST / 1e3)
        memory |= {"walker": walker, "walk": np.array([violation, cost, heat])}
        return Outcome(children, memory, epoch.idle_after(scored.improved), done >= 1)

    def judged(self, state: State, epoch: Epoch) -> bool:
        return bool(epoch.finished)

    def _share(self, done: float) -> float:
        last = min(_LAST_MOVES / self.genome.length**2, _FIRST_SHARE)
        return float(_FIRST_SHARE * (last / _FIRST_SHARE) ** min(done, 1.0))

    def _length(self, epoch: Epoch) -> float:
        """Return an epoch's evaluations. One that would leave too few for another takes them all."""
        length, left = (
            _FIRST_SWEEPS * self.genome.length**2 << min(epoch.restarts, 20),
            self.terms.left(epoch.start),
        )
        return left if left < 2 * length else length
