"""Playing a ladder's mutants, and noting the readings that they meet."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from lcs.arrays import Floats, Ints
from lcs.discovery.ladder import LadderPolicy
from lcs.message_list import Interface
from lcs.training.actors import random_beside
from lcs.training.playing import Outcome
from lcs.training.stage import Stage
from lcs.training.state import Schedule

_SPACING = 3  # steps between the readings that are noted


class Mutants:
    """Plays ladders with any weights, one in each copy of the environment."""

    def __init__(self, interface: Interface, stage: Stage) -> None:
        self._detectors, self._stage, self.time_limit = interface.detectors, stage, stage.time_limit
        self._rungs = [LadderPolicy(interface) for _ in range(stage.copies)]
        self._play, self._seen = stage.player([rungs.policy for rungs in self._rungs]), list[Floats]()

    def play(
        self, weights: Floats, seeds: Ints, cap: int, most: int, note: Callable[[Outcome], bool]
    ) -> Floats | None:
        """Return what each mutant earns in `cap` steps; None if that takes over `most` steps.

        The two of a pair play one after the other, in the same copy and from the same seed. Copies that are
        left over play some pairs once more. `note` is told of all the steps, and says whether to go on.
        """
        copies, returns, plays = len(self._rungs), np.zeros(weights.shape[:2]), np.zeros(weights.shape[:2])
        self._seen.clear()
        for first, side in product(range(0, len(weights), copies), range(2)):
            pairs = np.arange(first, first + copies) % len(weights)
            for rungs, pair in zip(self._rungs, pairs, strict=True):
                rungs.set_weights(weights[pair, side])
            outcomes, steps = self._play(int(seeds[first]), min(cap, most // copies), self._see, _SPACING)
            waiting = Outcome(0.0, steps - sum(outcome.length for outcome in outcomes), False)
            goes_on = [note(outcome) for outcome in (waiting, *outcomes)]
            if not all(goes_on) or not all(finished or length == cap for _, length, finished in outcomes):
                return None
            np.add.at(returns[:, side], pairs, [outcome.total_reward for outcome in outcomes])
            np.add.at(plays[:, side], pairs, 1)
            most -= steps
        return returns / plays

    def readings(self) -> Floats:
        """Return a sample of what the latest mutants saw."""
        return np.array(self._seen).reshape(-1, len(self._detectors.features))

    def wander(self, schedule: Schedule, steps: int, cap: int) -> Floats:
        """Return the readings of random play, since those of a stuck policy hardly vary."""
        stage = self._stage
        play = stage.player([random_beside(rungs.policy) for rungs in self._rungs])
        self._seen.clear()
        while steps >= stage.copies and not stage.interrupts.pressed:
            taken = play(schedule.seed(schedule.steps), min(cap, steps // stage.copies), self._see).steps
            schedule.steps, steps = schedule.steps + taken, steps - taken
        return self.readings()

    def _see(self, observation: Any) -> None:
        self._seen.append(self._detectors.layout.flatten(observation).copy())
