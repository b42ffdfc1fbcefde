"""Where policies play numbered episodes, each number with a seed of its own, and who takes notes on them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lcs.analysis.compaction.budget import Budget
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction.masks import Masks
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.training.actors import Actor
from lcs.training.environment import Env, time_limit
from lcs.training.evaluation import episode_cap, is_agent
from lcs.training.history import HORIZON, History
from lcs.training.playing import Outcome, Player

RETURN, LENGTH = range(2)  # the columns of a table of outcomes
RESET_STEPS = 5  # what starting an episode counts for


class Visits(NamedTuple):
    """Some steps of a policy, one to a row."""

    readings: Floats  # (steps, features)
    messages: Levels  # (steps, fields); no fields if the policy is not one of rules
    forbidden: Flags  # as the teacher's auctions read the mask; no flags if there was none
    actions: Floats  # (steps, effectors): the adviser's, or else the policy's own
    episodes: Ints  # counted from 0
    times: Ints  # the steps taken before, in the episode

    def take(self, rows: Any) -> "Visits":
        return Visits(*(column[rows] for column in self))


class Witness:
    """Notes at most `capacity` evenly spaced steps of a policy.

    An `adviser` is asked at every step what it would do, since it may have a state of its own to keep.
    """

    def __init__(
        self, policy: Any, body: Body, masks: Masks, capacity: int, adviser: Actor | None = None
    ) -> None:
        self._body, self._masks, self._capacity, self._adviser = body, masks, capacity, adviser
        self._floor = policy.auctioneer.floor if isinstance(policy, Policy) else None
        self._notes: list[tuple[Any, ...]] = []
        self._steps, self._stride, self._episode, self._time = 0, 1, -1, 0

    def begin(self, seed: int) -> None:
        self._episode, self._time = self._episode + 1, 0
        if self._adviser is not None:
            self._adviser.begin(seed)

    def note(self, observation: Any, mask: Any, action: Any) -> None:
        if self._adviser is not None:
            action = self._adviser.act(observation, mask)
        if self._steps % self._stride == 0:
            if len(self._notes) >= self._capacity:
                self._make_room()
            body, floor = self._body, self._floor
            if floor is None:
                readings, messages = body.detectors.layout.flatten(observation).copy(), _NOTHING
            else:
                readings, messages = floor.board.readings.copy(), floor.messages.copy()
            flags = _NOTHING if mask is None else self._masks.forbidden(mask)
            numbers = body.effectors.layout.flatten(action, "action").copy()
            self._notes.append((readings, messages, flags, numbers, self._episode, self._time))
        self._steps, self._time = self._steps + 1, self._time + 1

    def visits(self) -> Visits:
        readings, messages, flags, *others = zip(*self._notes, strict=True)
        forbidden = np.zeros((len(flags), max(map(len, flags))), np.uint8)
        for row, given in zip(forbidden, flags if forbidden.size else (), strict=False):
            row[: len(given)] = given
        observed = np.array(readings)[:, : len(self._body.detectors.features)]
        return Visits(observed, np.array(messages), forbidden, *map(np.array, others))

    def _make_room(self) -> None:
        """Keep one note in three: an even stride would see only one half of a back-and-forth."""
        self._notes, self._stride = self._notes[::3], 3 * self._stride


_NOTHING = np.zeros(0, np.uint16)


class Arena:
    """An environment whose episodes are cut off at `cap` steps.

    Attributes
    ----------
    pays_midway
        Whether any episode has had a reward before its last step.
    """

    def __init__(self, env: Env, cap: int, first_seed: int) -> None:
        self.env, self.cap, self._first_seed = env, cap, first_seed
        self.pays_midway = False

    def play(
        self,
        policy: Any,
        episodes: Iterable[int],
        witness: Witness | None = None,
        budget: Budget | None = None,
    ) -> Floats:
        """Return a table with an `Outcome` in each row. Raise `Spent` if the budget runs out first."""
        player, outcomes = Player(policy, self.env, budget.interrupts if budget else None), []
        for number in episodes:
            cap = self.cap if budget is None else int(min(self.cap, budget.steps - budget.spent + 1))
            outcomes.append(self.episode(player, number, witness, cap))
            if budget is not None:
                budget.charge(outcomes[-1].length + RESET_STEPS)
        return np.array(outcomes, np.float64)

    def episode(self, player: Player, number: int, witness: Witness | None = None, cap: int = 0) -> Outcome:
        seed, length, total, ending = self._first_seed + number, 0, 0.0, ""
        if witness is not None:
            witness.begin(seed)
        steps = player.steps(seed, cap or self.cap, witness.note if witness else None)
        for length, reward, total, ending in steps:  # noqa: B007
            if reward and not ending:
                self.pays_midway = True
        return Outcome(total, length, ending in ("terminated", "truncated"))


def horizons(policy: Any, env: Env) -> tuple[int, int, int]:
    """Return where to cut an episode off, and the `longest` and `horizon` of a `History` that says so.

    If nothing is known of the task's episodes, one is played. Unless it ends, the task counts as endless.
    """
    cap, history = episode_cap(policy, env), policy.history if is_agent(policy) else History()
    if time_limit(env) or history.longest or history.horizon or Player(policy, env).play(0, cap).finished:
        return cap, history.longest, history.horizon
    return HORIZON, 0, HORIZON
