"""Where policies play numbered episodes, each number with a seed of its own, within a budget of steps."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.policy import Policy
from lcs.training.environment import Env
from lcs.training.playing import Player

RETURN, LENGTH, FINISHED = range(3)  # the columns of a table of outcomes
RESET_STEPS = 5  # what starting an episode counts for


class OutOfSteps(Exception):
    """The budget is spent."""


class Visits(NamedTuple):
    """Some steps of a policy."""

    messages: Levels  # (steps, fields)
    forbidden: Flags  # (steps, actions)
    episodes: Ints  # (steps,), counted from 0


class Witness(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Notes at most `capacity` evenly spaced steps of a policy, and whether it is paid midway."""

    def __init__(self, env: Env, policy: Policy, capacity: int) -> None:
        super().__init__(env)
        self._floor, self._capacity = policy.auctioneer.floor, capacity
        self._notes: list[tuple[Levels, Flags, int]] = []
        self._steps, self._stride, self._episode = 0, 1, -1
        self.pays_midway = False

    def reset(self, **arguments: Any) -> Any:
        self._episode += 1
        return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        if self._steps % self._stride == 0:
            self._notes.append((self._floor.messages.copy(), self._floor.forbidden.copy(), self._episode))
            if len(self._notes) > self._capacity:  # an even stride would see one half of a back-and-forth
                self._notes, self._stride = self._notes[::3], 3 * self._stride
        self._steps += 1
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self.pays_midway |= bool(reward and not (terminated or truncated))
        return result

    def visits(self) -> Visits:
        return Visits(*map(np.array, zip(*self._notes, strict=True)))


class Arena:
    """An environment with a budget.

    Attributes
    ----------
    cap
        Where an episode is cut off.
    spent, budget
        In steps. Other work is charged at about the time that a step of a small environment takes.
    """

    def __init__(self, env: Env, cap: int, first_seed: int, on_charge: Callable[[float], None]) -> None:
        self.env, self.cap, self._first_seed, self._on_charge = env, cap, first_seed, on_charge
        self.spent, self.budget = 0.0, math.inf

    def charge(self, steps: float) -> None:
        self.spent += steps
        self._on_charge(self.spent / self.budget)
        if self.spent >= self.budget:
            raise OutOfSteps

    def play(self, policy: Policy, episodes: Iterable[int], witness: Witness | None = None) -> Floats:
        """Return a table of outcomes, with a row for each of these episodes."""
        play, outcomes = Player(policy, witness or self.env).play, []
        for number in episodes:
            outcomes.append(play(self._first_seed + number, int(min(self.cap, self.budget - self.spent + 1))))
            self.charge(outcomes[-1].length + RESET_STEPS)
        return np.array(outcomes, np.float64)
