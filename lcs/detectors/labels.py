"""Words for features, values and actions. They are labels only, and never change what is learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium
import numpy as np


@dataclass(frozen=True)
class Labels:
    features: Sequence[str] | None = None
    actions: Sequence[str] | None = None
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)


def _words(features: str, actions: str = "") -> Labels:
    return Labels(features.split(", "), actions.split(", ") if actions else None)


_STANDARD = {
    "AcrobotEnv": _words(
        "cos shoulder, sin shoulder, cos elbow, sin elbow, shoulder velocity, elbow velocity",
        "torque -1, no torque, torque +1",
    ),
    "BlackjackEnv": _words("player sum, dealer card, usable ace", "stick, hit"),
    "CartPoleEnv": _words("cart position, cart velocity, pole angle, pole velocity", "push left, push right"),
    "CliffWalkingEnv": _words("cell", "up, right, down, left"),
    "Continuous_MountainCarEnv": _words("position, velocity"),
    "FrozenLakeEnv": _words("cell", "left, down, right, up"),
    "LunarLander": _words(
        "x, y, x velocity, y velocity, angle, angular velocity, left leg down, right leg down",
        "do nothing, fire left, fire main, fire right",
    ),
    "MountainCarEnv": _words("position, velocity", "push left, coast, push right"),
    "PendulumEnv": _words("cos angle, sin angle, angular velocity"),
    "TaxiEnv": _words("state", "south, north, east, west, pick up, drop off"),
}


def find_labels(env: gymnasium.Env[Any, Any]) -> Labels:
    """Return the environment's own names, where no wrapper has changed their meaning."""
    core = env.unwrapped
    if type(core).__module__.startswith("gymnasium.envs."):
        labels = _STANDARD.get(type(core).__name__, Labels())
    else:
        features, actions, values = (
            getattr(core, f"{of}_names", None) for of in ("feature", "action", "value")
        )
        labels = Labels(features, actions, values if isinstance(values, Mapping) else {})
    if not _same_kind(env.observation_space, core.observation_space):
        labels = replace(labels, features=None, values={})
    if env.action_space != core.action_space or not isinstance(env.action_space, gymnasium.spaces.Discrete):
        labels = replace(labels, actions=None)
    return labels


def choose_names(what: str, given: Any, found: Any, count: int) -> tuple[str, ...]:
    """Return the user's names, or else the environment's, or else none.

    The user's must fit. An attribute that does not fit was meant for something else, and is passed over.
    """
    names = found if given is None else given
    listed = tuple(names) if isinstance(names, Sequence | np.ndarray) and not isinstance(names, str) else ()
    if all(isinstance(name, str) for name in listed) and len(set(listed)) == len(listed) == count:
        return tuple(map(str, listed))
    if given is not None:
        raise ValueError(f"{what} must be a list of {count} different names, not {given!r:.200}")
    return ()


def _same_kind(outer: gymnasium.Space[Any], inner: gymnasium.Space[Any]) -> bool:
    boxes = isinstance(outer, gymnasium.spaces.Box) and isinstance(inner, gymnasium.spaces.Box)
    return outer.shape == inner.shape if boxes else outer == inner
