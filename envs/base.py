"""What the environments share: labels, text rendering and the reward for reaching a goal."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import gymnasium

GOAL_REWARD = 1000.0
NO_EPISODE = "no episode is running: call reset() first"

Observation = TypeVar("Observation")
Info = dict[str, Any]


class TextEnv(gymnasium.Env[Observation, Any], ABC):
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

    feature_names: tuple[str, ...]
    effector_names: tuple[str, ...] = ()
    action_names: tuple[str, ...] | dict[str, tuple[str, ...]] = ()
    value_names: dict[str, tuple[str, ...]]

    def __init__(self, render_mode: str | None) -> None:
        self.render_mode = render_mode
        self.value_names = {}

    @abstractmethod
    def draw(self) -> str:
        """Return the present state as text, whatever the render mode."""

    def render(self) -> Any:
        """Return the picture in ``"ansi"`` mode and print it in ``"human"`` mode."""
        if self.render_mode == "ansi":
            return self.draw()
        if self.render_mode == "human":
            print(self.draw(), end="\n\n")
        elif self.render_mode is not None:  # not refused sooner, since trainers ask for "rgb_array" unbidden
            raise ValueError(f"render_mode must be 'ansi', 'human' or None, got {self.render_mode!r}")
        return None
