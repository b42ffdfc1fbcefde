"""The local polish: a descent from each new best solution, and in its own turns from random ones."""

from dataclasses import dataclass, field

import numpy as np

from ga.arrays import Floats
from ga.genomes.kinds import Numbers
from ga.plans.adaptive.descent import INFINITE, Descent
from ga.plans.adaptive.dialogue import Dialogue
from ga.plans.adaptive.method import Epoch, Method, Outcome, with_best
from ga.plans.plan import Brood, Memory, Scored, State
from ga.support.rng import Rng

MOST_GENES = 1_000  # a gradient is a generation of as many solutions


@dataclass(frozen=True)
class Polish(Method):
    """The memory's "descent" is its first solution followed by the cost to beat, and "log" its results.

    "polished" is the best solution as the last descent left it. `warm` says that the user chose a start.
    """

    genome: Numbers
    warm: bool
    dialogue: Dialogue = field(default_factory=Dialogue)
    name = "quasi-Newton descent"

    def first_memory(self) -> Memory:
        length = self.genome.length
        return {"descent": np.zeros(length + 1), "log": np.empty((0, 0)), "polished": np.empty((0, length))}

    def due(self, state: State) -> bool:
        """The best of a random sample is not worth a polish if its whole numbers are still to be found."""
        premature = len(state.history) == 1 and self.genome.whole.any() and not self.warm
        return not (premature or np.array_equal(state.best.genes, state.memory["polished"]))

    def reserve(self, budget: int) -> int:
        gradient = len(self.genome.free) + 1
        return min(budget // 10, 20 * gradient) if budget >= 40 * gradient else 0

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        start, sample = state.best.genes if self.due(state) else self.genome.random(1, rng), state.population
        if len(state.history) == 1 and not self.warm:  # the better half's centre is less a matter of luck
            start = np.clip(
                sample.genes[sample.ranking()[: sample.size // 2]].mean(axis=0), *self.genome.interior
            )
        violation, cost = state.best.merit(0)
        rival = INFINITE if violation else np.clip(cost, -INFINITE, INFINITE)
        return {"descent": np.append(start, rival), "log": np.empty((0, 0))}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        genes = self._question(state.memory["descent"], state.memory["log"])
        return Brood(state.best.genes if genes is None else genes)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        log, results = state.memory["log"], np.minimum(np.maximum(scored.results, -INFINITE), INFINITE)
        population, count = with_best(state.population, scored), len(self.genome.free)
        # On a rugged objective a descent can creep on for ever, so its gradients are rationed.
        if log.shape[1] in (0, results.shape[1]) and len(log) < (100 + 12 * count) * (count + 1):
            log = np.concatenate((log, results)) if len(log) else results
            if self._question(state.memory["descent"], log) is not None:
                return Outcome(population, {"log": log}, 0, False)
        return Outcome(population, {"log": np.empty((0, 0)), "polished": scored.best.genes}, 0, True)

    def _question(self, descent: Floats, log: Floats) -> Floats | None:
        genome = self.genome  # the thread must not hold `self`, or it would never be dismissed
        return self.dialogue.question(
            descent, lambda evaluate: Descent(genome, descent[:-1], descent[-1], evaluate).run(), log
        )
