"""Moves on a permutation, and running estimates of what each would cost.

There are two linear models of the cost: one with a weight for each item at each place, and one with a weight
for each pair of neighbours. `models` is (2, length, length). If it is empty, nothing is estimated.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Permutation
from ga.kernels.selection import roulette
from ga.methods import Brood, Epoch, Memory, Method, Outcome, Scored, State, Terms, first_credit
from ga.selection import SHARE, share_out
from ga.support.compiled import allocating_kernel, inlined_kernel, kernel
from ga.support.rng import Rng, normal, uniform
from ga.variation import rearrange

PLACES, NEIGHBOURS = range(2)
MOVES = 3  # swap, insert and inversion
MOVE, ALLOWANCE = range(2)
_TRIES = 30  # for each child


class Guide(NamedTuple):
    """Each kind of move's share, the models, and each model's mean squared error a weight."""

    shares: Floats
    models: Floats
    errors: Floats


@inlined_kernel
def _parted(order: Indices, place: int, other_places: Indices) -> bool:
    """Tell whether an item and the one before it, round the end, are apart in another order."""
    gap = abs(other_places[order[place]] - other_places[order[place - 1]])
    return bool(gap != 1 and gap != len(order) - 1)


@inlined_kernel
def _locate(order: Indices, places: Indices) -> None:
    for place in range(len(order)):
        places[order[place]] = place


@kernel
def _compare(
    parent: Indices, child: Indices, places: Indices, model: int, weights: Floats, pull: float
) -> tuple[float, float]:
    """Return a model's estimate of the child's rise in cost, and the number of weights in it.

    Each of those weights is first moved by `pull`, so as to raise the estimate. `places` holds the place of
    each item in the parent, and has room for those in the child.
    """
    rise = count = 0.0
    if model == NEIGHBOURS:
        _locate(child, places[1])
    for place in range(len(child)):
        if child[place] == parent[place] and (model == PLACES or child[place - 1] == parent[place - 1]):
            continue
        for side in range(2):
            order, sign = (parent, -1.0) if side else (child, 1.0)
            row, column = place, order[place]
            if model == NEIGHBOURS:
                if not _parted(order, place, places[side]):
                    continue
                row, column = min(column, order[place - 1]), max(column, order[place - 1])
            weights[row, column] += sign * pull
            rise, count = rise + sign * weights[row, column], count + 1.0
    return rise, count


@allocating_kernel
def propose(parent: Indices, heat: float, guide: Guide, children: Genes, notes: Floats, rng: Rng) -> int:
    """Fill `children` with moves that might be accepted, and return how many were considered.

    `notes` receives each child's move, and the rise in cost that it is allowed. The model with the smaller
    error judges, and is blurred by that error, so a model that knows nothing passes over little.
    """
    shares, models, errors = guide
    places, model, considered = np.empty((2, len(parent)), np.int64), int(errors[1] < errors[0]), 0
    _locate(parent, places[0])
    for row in range(len(children)):
        for _ in range(_TRIES):
            considered += 1
            move, allowance = roulette(shares, rng), -heat * math.log(1.0 - uniform(rng))
            for place in range(len(parent)):
                children[row, place] = parent[place]
            rearrange(children[row : row + 1], 1.0, move, rng)
            notes[MOVE, row], notes[ALLOWANCE, row] = move, allowance
            if not models.size:
                break
            rise, count = _compare(parent, children[row], places, model, models[model], 0.0)
            if rise + 0.5 * math.sqrt(count * abs(errors[model])) * normal(rng) <= allowance:
                break
    return considered


@allocating_kernel
def learn(parent: Indices, children: Genes, rises: Floats, models: Floats, errors: Floats) -> None:
    """Move both models towards each child's true rise in cost (normalised least mean squares)."""
    places = np.empty((2, len(parent)), np.int64)
    _locate(parent, places[0])
    for row in range(len(children)):
        for model in range(2 if models.size and abs(rises[row]) < 1e100 else 0):
            rise, count = _compare(parent, children[row], places, model, models[model], 0.0)
            miss, count = rises[row] - rise, max(count, 1.0)
            errors[model] += 0.01 * (miss * miss / count - errors[model])
            _compare(parent, children[row], places, model, models[model], miss / count)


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
        guide = Guide(memory["moves"][SHARE], memory["models"], memory["errors"])
        considered = propose(walker, memory["walk"].item(2), guide, genes, notes, rng)
        return Brood(genes, (walker, notes, considered))

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        children, (walker, notes, considered) = scored.children, scored.notes
        violation, cost, heat = state.memory["walk"].tolist()
        memory = {name: state.memory[name].copy() for name in ("moves", "models", "errors")}
        costs, violations = np.minimum(np.maximum(children.scores[:2], -_LARGEST), _LARGEST)
        rises = costs - cost
        learn(walker, children.genes, rises, memory["models"], memory["errors"])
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
