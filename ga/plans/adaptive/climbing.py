"""Hill climbing on bits, a few flips at a time, from the best solution until no single flip improves it."""

from dataclasses import dataclass

import numpy as np

from ga.genomes.kinds import Bits
from ga.kernels.sampling import shuffle
from ga.plans.adaptive.method import Epoch, Method, Outcome, with_best
from ga.plans.plan import Brood, Memory, Scored, State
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
