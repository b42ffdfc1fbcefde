"""Hill climbing on bits, a few flips at a time, from the best solution until no single flip improves it."""

from dataclasses import dataclass

import numpy as np

from ga.arrays import Floats
from ga.genomes import Bits, Numbers
from ga.kernels.sampling import shuffle
from ga.methods import Brood, Epoch, Memory, Method, Outcome, Scored, State, with_best
from ga.support.rng import Rng

_FLIPS = 8  # a generation


@dataclass(frozen=True)
class Climbing(Method):
    """The bits are tried in the memory's "order", round and round. "gains" are those whose flips have just
    beaten the climber. It has taken the best of them, and the next generation tries the others together.
    """

    genome: Bits
    name = "hill climbing"

    def first_memory(self) -> Memory:
        return {"order": np.empty(0, np.int64), "gains": np.empty(0, np.int64)}

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        shuffle(order := np.arange(self.genome.length), rng)
        return self.first_memory() | {"order": order}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        order, gains = state.memory["order"], state.memory["gains"]
        sites = order.take(np.arange(_FLIPS) + _FLIPS * epoch.generation, mode="wrap")[: len(order)]
        genes = state.best.genes.repeat(len(sites) + bool(len(gains)), axis=0)
        genes[np.arange(len(sites)), sites] ^= 1
        genes[-1, gains] ^= 1
        return Brood(genes, sites)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        sites, gains = scored.notes, scored.notes[:0]
        if scored.improved:
            standing = scored.children.join(state.best).standing()
            gains = sites[
                (standing[: len(sites)] < standing[-1]) & (np.arange(len(sites)) != standing.argmin())
            ]
        idle = epoch.idle_after(scored.improved)
        finished = idle * _FLIPS >= self.genome.length
        return Outcome(with_best(state.population, scored), {"gains": gains}, idle, finished)


_ADDITIVE = 1e-3  # the error, as a share of the changes, within which they add up
_PATIENCE, _MOST_SWEEPS = 30, 400


@dataclass(frozen=True)
class Coordinates(Method):
    """The memory's "values" are those tried for each variable, the base's first, and "costs" their costs."""

    genome: Numbers
    name = "a search along each variable"

    def first_memory(self) -> Memory:
        return dict.fromkeys(("values", "costs"), np.empty((0, self.genome.length)))

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        cost = np.clip(state.best.costs, -1e150, 1e150)
        return {"values": state.best.genes, "costs": np.full((1, self.genome.length), cost)}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        values, costs, length = state.memory["values"], state.memory["costs"], self.genome.length
        if len(values) == 1:
            trials = joined = self.genome.random(1, rng)[0]
        else:
            trials = (
                self.genome.interior[len(values) - 2] if len(values) < 4 else _most_promising(values, costs)
            )
            joined = values[costs.argmin(axis=0), np.arange(length)]
        genes = values[:1].repeat(length + 1, axis=0)
        np.fill_diagonal(genes, trials)
        genes[-1] = joined
        return Brood(genes, trials)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        told = np.clip(scored.children.costs, -1e150, 1e150)
        values, costs = state.memory["values"], state.memory["costs"]
        rises = told - costs[0, 0]
        additive = len(values) > 1 or abs(rises[:-1].sum() - rises[-1]) < _ADDITIVE * np.abs(rises[:-1]).sum()
        idle = epoch.idle_after(bool((told[:-1] < costs.min(axis=0) - _resolution(costs)).any()))
        finished = not additive or idle > _PATIENCE or len(values) > _MOST_SWEEPS
        memory = {"values": np.vstack((values, scored.notes)), "costs": np.vstack((costs, told[:-1]))}
        return Outcome(
            with_best(state.population, scored), self.first_memory() if finished else memory, idle, finished
        )


def _resolution(costs: Floats) -> Floats:
    """Return, for each variable, a gain that is small enough to leave to the polish."""
    resolution: Floats = 1e-3 * (np.median(costs[:9], axis=0) - costs.min(axis=0)) + 1e-300
    return resolution


def _most_promising(values: Floats, costs: Floats) -> Floats:
    """Return, for each variable, the place where the gentlest parabola would dip below its best cost.

    The parabolas pass through the ends of each gap between the values tried (STEP, by Swarzberg and others).
    """
    order, variables = values.argsort(axis=0), np.arange(values.shape[1])
    depths = np.sqrt(costs - costs.min(axis=0) + _resolution(costs))[order, variables]
    values = values[order, variables]
    gaps, sums = np.diff(values, axis=0), depths[:-1] + depths[1:]
    chosen = (gaps / sums).argmax(axis=0), variables
    places: Floats = values[chosen] + gaps[chosen] * np.clip(depths[chosen] / sums[chosen], 0.25, 0.75)
    return places
