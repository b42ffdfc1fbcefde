"""What the decision tasks share: the order of calls, and a solver for their best policies."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from envs.base import NO_EPISODE, Info, TextEnv

Floats = NDArray[np.float64]
Rule = Callable[[Any], Any]


class DecisionTask(TextEnv[NDArray[Any]]):
    """A task that can work out its own best known policy."""

    _running = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[NDArray[Any], Info]:
        """Start an episode."""
        super().reset(seed=seed)
        self._start()
        self._running = True
        if self.render_mode == "human":
            self.render()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, Info]:
        """Take one decision."""
        if not self._running:
            raise ResetNeeded(NO_EPISODE)
        reward = self._advance(action)
        if self.render_mode == "human":
            self.render()
        return self._observe(), float(reward), not self._running, False, {}

    @abstractmethod
    def best_policy(self) -> Rule:
        """Return the best known policy, as a function from an observation to an action."""

    @abstractmethod
    def _start(self) -> None:
        """Draw the first state."""

    @abstractmethod
    def _advance(self, action: Any) -> float:
        """Check the action, move on and return the reward. Clear `_running` to end the episode."""

    @abstractmethod
    def _observe(self) -> NDArray[Any]:
        """Return the observation, in a new array."""


def best_actions(look_ahead: Callable[[Floats], Floats], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Find each state's action in the policy that earns most per step, by relative value iteration.

    Parameters
    ----------
    look_ahead
        Given each state's value, it returns the expected reward plus next value, ``(actions, *shape)``.
    shape
        The shape of the table of states.
    """
    values = np.zeros(shape)
    while True:
        worth = look_ahead(values)
        gains = worth.max(axis=0) - values
        if np.ptp(gains) < 1e-7:
            actions: NDArray[np.intp] = worth.argmax(axis=0)
            return actions
        values += (gains - gains.mean()) / 2  # whole steps would never settle in a periodic task
