"""Playing a ladder's mutants, and noting the readings that they meet."""

from collections.abc import Callable

import numpy as np

from ga.support.interrupts import Interrupts
from lcs.arrays import Floats, Ints
from lcs.discovery.ladder import Rungs
from lcs.message_list import Body
from lcs.training.actors import random_beside
from lcs.training.environment import Env, time_limit
from lcs.training.playing import Outcome, Player
from lcs.training.state import Schedule

_SPACING = 3  # steps between the readings that are noted


class Mutants:
    """Plays ladders with any weights."""

    def __init__(self, body: Body, env: Env, interrupts: Interrupts) -> None:
        self._body, self._env, self._interrupts = body, env, interrupts
        self._rungs, self.time_limit = Rungs(body), time_limit(env)
        self._player, self._seen = Player(self._rungs.policy, env, interrupts), list[Floats]()

    def play(
        self, weights: Floats, seeds: Ints, cap: int, most: int, note: Callable[[Outcome], bool]
    ) -> Floats | None:
        """Return what each mutant earns in `cap` steps, from the seed of its pair; None after `most` steps.

        `note` is told of each episode, and says whether to go on.
        """
        returns, auctioneer = np.zeros(weights.shape[:2]), self._rungs.policy.auctioneer
        self._seen.clear()
        for pair, side in np.ndindex(returns.shape):
            self._rungs.set_weights(weights[pair, side])
            length, total, ending = 0, 0.0, ""
            for length, _, total, ending in self._player.steps(int(seeds[pair]), min(cap, most)):  # noqa: B007
                if length % _SPACING == 1:
                    self._seen.append(auctioneer.readings.copy())
            outcome = Outcome(total, length, ending in ("terminated", "truncated"))
            if not (note(outcome) and (outcome.finished or length == cap)):
                return None
            returns[pair, side], most = total, most - length
        return returns

    def readings(self) -> Floats:
        """Return a sample of what the latest mutants saw."""
        return np.array(self._seen)

    def wander(self, schedule: Schedule, steps: int, cap: int) -> Floats:
        """Return the readings of random play, since those of a stuck policy hardly vary."""
        detectors, seen = self._body.detectors, list[Floats]()
        player = Player(random_beside(self._rungs.policy), self._env, self._interrupts)
        while len(seen) < steps and not self._interrupts.pressed:
            for _ in player.steps(
                schedule.seed(schedule.steps),
                min(cap, steps - len(seen)),
                lambda shown, *_: seen.append(detectors.layout.flatten(shown).copy()),
            ):
                schedule.steps += 1
        return np.array(seen).reshape(-1, len(detectors.features))
