"""Simulated annealing on a permutation (Kirkpatrick, Gelatt and Vecchi, 1983), with a surrogate model.

Each generation tries a few moves from the current order, and takes the one that is accepted by the widest
margin. The temperature follows a falling share of uphill moves accepted, so it needs no scale for the costs.

Two linear models estimate a move's cost, so that moves which would be rejected are seldom evaluated. One has
a weight for each item at each place, and the other a weight for each pair of neighbours.
"""

import math

import numpy as np

from ga.arrays import Floats, Genes, Indices
from ga.kernels import Rng, normal, roulette, uniform
from ga.methods import HUGE, EvaluatedOffspring, Memory, Method, Proposal, SearchState
from ga.selection import initial_credit, operator_shares, updated_credit
from ga.support.compiled import allocating_kernel, kernel
from ga.variation import copy, locate, rearrange

PLACES, NEIGHBOURS = range(2)  # the models
_KINDS_OF_MOVE = 3  # swap, insert and inversion
_MOVES_A_GENERATION = 8
_TRIES = 30  # for each of them, to find one that might be accepted
_MAX_MODELLED = 300  # items; beyond that the models are empty
_FIRST_ACCEPTANCE = 0.06  # the share of the moves considered that go uphill and are accepted
_LAST_ACCEPTANCE = 3.0  # divided by the square of the length
_FIRST_SWEEPS = 4  # the first epoch's evaluations, divided by that square; each later one has twice as many


class SimulatedAnnealing(Method):
    """Each epoch is one cooling, which starts from the best order."""

    name = "simulated annealing"

    def initial_memory(self) -> Memory:
        side = self.length if self.length <= _MAX_MODELLED else 0
        return {
            "walker": np.arange(self.length),  # the current order
            "walk": np.zeros(3),  # its violation, its cost, and the temperature
            "moves": initial_credit(_KINDS_OF_MOVE),
            "models": np.zeros((2, side, side)),
            "errors": np.zeros(2),  # each model's mean squared error a weight
        }

    def start(self, state: SearchState) -> None:
        state.memory["walker"] = state.best.genes[0]
        state.writable("walk")[:2] = np.clip(state.best.merit(), -HUGE, HUGE)

    def breed(self, state: SearchState) -> Proposal:
        memory = state.memory
        current = memory["walker"]
        count = self.settings.population_size or _MOVES_A_GENERATION
        surrogate = operator_shares(memory["moves"]), memory["models"], memory["errors"]
        genes, *notes = _propose(current, memory["walk"].item(2), count, *surrogate, state.rng)
        return genes, (current, *notes)

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        state.population = children = offspring.children
        current, moves, thresholds, considered = offspring.notes
        violation, cost, temperature = state.memory["walk"].tolist()
        costs, violations = children.scores[:2].clip(-HUGE, HUGE)
        rises = costs - cost
        _train_models(current, children.genes, rises, state.writable("models"), state.writable("errors"))
        # A lower violation is always accepted, and a higher one never.
        excess = np.where(
            violations == violation, rises - thresholds, np.copysign(np.inf, violations - violation)
        )
        accepted = excess <= 0
        state.memory["moves"] = updated_credit(state.memory["moves"], moves, accepted & (rises != 0))
        if accepted[chosen := excess.argmin()]:
            current = children.genes[chosen]
            violation, cost = violations[chosen], costs[chosen]
        done = self._share_done(state)
        last = min(_LAST_ACCEPTANCE / self.length**2, _FIRST_ACCEPTANCE)
        acceptance = _FIRST_ACCEPTANCE * (last / _FIRST_ACCEPTANCE) ** min(done, 1.0)
        shortfall = considered * acceptance - np.count_nonzero(accepted & (rises > 0))
        temperature = temperature or 0.05 * float(np.mean(abs(rises) * (abs(rises) < HUGE / 2)))
        temperature = min(temperature * math.exp(0.02 * min(shortfall, 8)), HUGE / 1e3)
        state.memory |= {"walker": current, "walk": np.array([violation, cost, temperature])}
        state.epoch.count_idle(offspring.improved)
        state.epoch.finished = done >= 1

    def can_converge(self, state: SearchState) -> bool:
        return state.epoch.finished

    def _share_done(self, state: SearchState) -> float:
        """Return how far the cooling has come. One that would leave too little for another takes it all."""
        epoch = state.epoch
        planned = _FIRST_SWEEPS * self.length**2 << min(epoch.restarts, 20)
        remaining = self.settings.remaining(epoch.start)
        return (state.history.evaluated - epoch.start) / (remaining if remaining < 2 * planned else planned)


@allocating_kernel
def _propose(
    parent: Indices, temperature: float, count: int, shares: Floats, models: Floats, errors: Floats, rng: Rng
) -> tuple[Genes, Indices, Floats, int]:
    """Return children that might be accepted, their moves, their thresholds, and how many were considered.

    A threshold is the rise in cost that the Metropolis rule allows a child. The model with the smaller error
    judges, and is blurred by that error, so a model that knows nothing passes over little.
    """
    children = np.empty((count, len(parent)), np.int64)
    moves = np.empty(count, np.int64)
    thresholds = np.empty(count)
    places = np.empty((2, len(parent)), np.int64)
    locate(parent, places[0])
    model = int(errors[NEIGHBOURS] < errors[PLACES])
    considered = 0
    for row in range(count):
        for _ in range(_TRIES):
            considered += 1
            moves[row] = roulette(shares, rng)
            thresholds[row] = -temperature * math.log(1.0 - uniform(rng))
            copy(parent, children[row])
            rearrange(children[row : row + 1], 1.0, moves[row], rng)
            if not models.size:
                break
            rise, terms = _estimate(parent, children[row], places, model, models[model], 0.0)
            if rise + 0.5 * math.sqrt(terms * errors[model]) * normal(rng) <= thresholds[row]:
                break
    return children, moves, thresholds, considered


@allocating_kernel
def _train_models(parent: Indices, children: Genes, rises: Floats, models: Floats, errors: Floats) -> None:
    """Move both models towards each child's true rise in cost, by normalised least mean squares."""
    places = np.empty((2, len(parent)), np.int64)
    locate(parent, places[0])
    for row in range(len(children)):
        if models.size and abs(rises[row]) < 1e100:
            for model in range(2):
                rise, terms = _estimate(parent, children[row], places, model, models[model], 0.0)
                miss = rises[row] - rise
                terms = max(terms, 1.0)
                errors[model] += 0.01 * (miss * miss / terms - errors[model])
                _estimate(parent, children[row], places, model, models[model], miss / terms)


@kernel
def _estimate(
    parent: Indices, child: Indices, places: Indices, model: int, weights: Floats, step: float
) -> tuple[float, float]:
    """Return a model's estimate of the child's rise in cost, and the number of weights in it.

    Each of those weights is first moved by `step`, so as to raise the estimate. `places` holds the place of
    each item in the parent, and has room for those in the child.
    """
    rise = terms = 0.0
    if model == NEIGHBOURS:
        locate(child, places[1])
    for place in range(len(child)):
        if child[place] == parent[place] and (model == PLACES or child[place - 1] == parent[place - 1]):
            continue
        for side in range(2):
            order, sign = (parent, -1.0) if side else (child, 1.0)
            row = place
            column = order[place]
            if model == NEIGHBOURS:
                before = order[place - 1]
                gap = abs(places[side, column] - places[side, before])
                if gap == 1 or gap == len(order) - 1:  # they are neighbours in the other order too
                    continue
                row, column = min(column, before), max(column, before)
            weights[row, column] += sign * step
            rise += sign * weights[row, column]
            terms += 1.0
    return rise, terms
