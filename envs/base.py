"""What the environments share: reset and step, labels, rendering, checks, and a solver for best policies."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

Names = tuple[str, ...]
Info = dict[str, Any]
Floats = NDArray[np.float64]
Policy = Callable[[Any], Any]


class TextEnv(gymnasium.Env[Any, Any], ABC):
    """An environment that names its features and actions, and draws itself as text.

    Parameters
    ----------
    render_mode
        With ``"ansi"``, `render` returns the picture. With ``"human"``, every reset and step prints it.

    Attributes
    ----------
    feature_names
        One name for each feature of the flattened observation.
    effector_names
        One name for each part of the action, or none.
    action_names
        One name for each action; or, by a part's name, one for each of its settings. A quantity has none.
    value_names
        The names of a feature's values, by the feature's name. Plain numbers have no entry.
    """

    # Gymnasium declares `metadata` as an instance attribute but reads it from the class.
    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    feature_names: Names
    effector_names: Names = ()
    action_names: Names | dict[str, Names] = ()
    value_names: Mapping[str, Names] = {}
    _running = False  # whether an episode is under way

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start an episode."""
        super().reset(seed=seed)
        self._start()
        self._running = True
        if self.render_mode == "human":
            self.render()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Take one action."""
        if not self._running:
            raise ResetNeeded("no episode is running: call reset() first")
        reward = self._advance(action)
        if self.render_mode == "human":
            self.render()
        return self._observe(), float(reward), not self._running, False, {}

    def render(self) -> Any:
        """Return the picture in ``"ansi"`` mode and print it in ``"human"`` mode."""
        if self.render_mode == "ansi":
            return self.draw()
        if self.render_mode == "human":
            print(self.draw(), end="\n\n")
        elif self.render_mode is not None:  # not refused sooner, since trainers ask for "rgb_array" unbidden
            raise ValueError(f"render_mode must be 'ansi', 'human' or None, got {self.render_mode!r}")
        return None

    @abstractmethod
    def draw(self) -> str:
        """Return the present state as text, whatever the render mode."""

    @abstractmethod
    def _start(self) -> None:
        """Draw the first state."""

    @abstractmethod
    def _advance(self, action: Any) -> float:
        """Check the action, move on and return the reward. Clear `_running` to end the episode."""

    @abstractmethod
    def _observe(self) -> Any:
        """Return the observation, in a new array."""


def best_actions(look_ahead: Callable[[Floats], Floats], shape: tuple[int, ...]) -> Any:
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
        action_values = look_ahead(values)
        gains = action_values.max(axis=0) - values
        if np.ptp(gains) < 1e-7:
            return action_values.argmax(axis=0)
        values += (gains - gains.mean()) / 2  # whole steps would never settle in a periodic task


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, or raise `ValueError` unless it is whole and in ``[low, high]``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, got {value!r}")
    return int(value)


def action_index(action: SupportsIndex, count: int) -> int:
    """Return `action` as an int, or raise `ValueError` unless it is one of `count` actions."""
    try:
        if 0 <= (index := operator.index(action)) < count:
            return index
    except TypeError:
        pass
    raise ValueError(f"action must be a whole number from 0 to {count - 1}, got {action!r}")


def draw_gauge(level: int, full: int) -> str:
    """Draw a bar that is filled up to a level."""
    return f"[{'=' * level:<{full}}] {level}"
