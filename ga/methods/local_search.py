"""Searches that change one gene of the best solution at a time: on bits, and on reals."""

import numpy as np

from ga.arrays import Floats
from ga.kernels import shuffle
from ga.methods import EvaluatedOffspring, Memory, Method, Proposal, SearchState, keep_best

_FLIPS = 8  # a generation


class HillClimbing(Method):
    """Flip single bits of the best solution, until no flip improves it.

    The bits are tried in the memory's "order", round and round. When several flips of a generation gain, the
    best is taken. The others are the memory's "gains", which the next generation tries together.
    """

    name = "hill climbing"

    def initial_memory(self) -> Memory:
        return dict.fromkeys(("order", "gains"), np.empty(0, np.int64))

    def start(self, state: SearchState) -> None:
        super().start(state)
        state.memory["order"] = order = np.arange(self.length)
        shuffle(order, state.rng)

    def breed(self, state: SearchState) -> Proposal:
        places = np.arange(_FLIPS) + _FLIPS * state.epoch.generation
        sites = state.memory["order"].take(places, mode="wrap")[: self.length]
        gains = state.memory["gains"]
        genes = state.best.genes.repeat(len(sites) + bool(len(gains)), axis=0)
        genes[np.arange(len(sites)), sites] ^= 1
        genes[-1, gains] ^= 1
        return genes, sites

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        sites = offspring.notes
        gains = sites[:0]
        if offspring.improved:
            standing = offspring.children.join(state.best).standing()
            gained = standing < standing[-1]
            gained[standing.argmin()] = False
            gains = sites[gained[: len(sites)]]
        state.memory["gains"] = gains
        keep_best(state, offspring)
        state.epoch.finished = state.epoch.count_idle(offspring.improved) * _FLIPS >= self.length


_ADDITIVE = 1e-3  # the error, as a share of the changes, within which they add up
_PATIENCE = 30  # generations without a gain
_MAX_SWEEPS = 400
_LARGEST = 1e150


class CoordinateSearch(Method):
    """A global search along each variable, for objectives that are a sum of one term a variable.

    Each generation moves every variable of one base solution, one a child, and a last child joins the best
    value of each. The first generation tests whether the changes add up, and the epoch ends if they do not.
    The memory's "values" are those tried for each variable, the base's first, and "costs" their costs.
    """

    name = "a search along each variable"

    def initial_memory(self) -> Memory:
        return dict.fromkeys(("values", "costs"), np.empty((0, self.length)))

    def start(self, state: SearchState) -> None:
        state.memory["values"] = state.best.genes
        state.memory["costs"] = np.full((1, self.length), state.best.costs.clip(-_LARGEST, _LARGEST))

    def breed(self, state: SearchState) -> Proposal:
        values = state.memory["values"]
        costs = state.memory["costs"]
        if len(values) == 1:
            trials = joined = self.genome.random(1, state.rng)[0]
        else:  # each bound, and then the gaps between the values tried
            trials = self.genome.interior[len(values) - 2] if len(values) < 4 else _step(values, costs)
            joined = values[costs.argmin(axis=0), np.arange(self.length)]
        genes = values[:1].repeat(self.length + 1, axis=0)
        np.fill_diagonal(genes, trials)
        genes[-1] = joined
        return genes, trials

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        values = state.memory["values"]
        costs = state.memory["costs"]
        found = offspring.children.costs.clip(-_LARGEST, _LARGEST)
        rises = found - costs[0, 0]
        additive = len(values) > 1 or abs(rises[:-1].sum() - rises[-1]) < _ADDITIVE * abs(rises[:-1]).sum()
        idle = state.epoch.count_idle((found[:-1] < costs.min(axis=0) - _resolution(costs)).any())
        state.memory["values"] = np.vstack((values, offspring.notes))
        state.memory["costs"] = np.vstack((costs, found[:-1]))
        keep_best(state, offspring)
        if not additive or idle > _PATIENCE or len(values) > _MAX_SWEEPS:
            state.epoch.finished = True
            state.memory |= self.initial_memory()


def _resolution(costs: Floats) -> Floats:
    """Return, for each variable, a gain that is small enough to leave to a descent."""
    return 1e-3 * (np.median(costs[:9], axis=0) - costs.min(axis=0)) + 1e-300  # type: ignore[no-any-return]


def _step(values: Floats, costs: Floats) -> Floats:
    """Return, for each variable, the place where the gentlest parabola would dip below its best cost.

    The parabolas pass through the ends of each gap between the values tried. This is STEP (Swarzberg, Seront
    and Bersini, 1994).
    """
    variables = np.arange(values.shape[1])
    order = values.argsort(axis=0), variables
    depths = np.sqrt(costs - costs.min(axis=0) + _resolution(costs))[order]
    values = values[order]
    gaps = np.diff(values, axis=0)
    sums = depths[:-1] + depths[1:]
    chosen = (gaps / sums).argmax(axis=0), variables
    return values[chosen] + gaps[chosen] * np.clip(depths[chosen] / sums[chosen], 0.25, 0.75)  # type: ignore[no-any-return]
