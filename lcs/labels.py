"""Words for features, values and actions. They are labels only, and never change what is learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium
import numpy as np


@dataclass(frozen=True)
class Labels:
    features: Sequence[str] | None = None
    actions: Sequence[str] | Mapping[str, Sequence[str]] | None = None
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    effectors: Sequence[str] | None = None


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
    # Its first leg hangs on the right: the anchor's sign is the opposite of the leg's place.
    "LunarLander": _words(
        "x, y, x velocity, y velocity, angle, angular velocity, right leg down, left leg down",
        "do nothing, fire left, fire main, fire right",
    ),
    "MountainCarEnv": _words("position, velocity", "push left, coast, push right"),
    "PendulumEnv": _words("cos angle, sin angle, angular velocity"),
    "TaxiEnv": _words("state", "south, north, east, west, pick up, drop off"),
}


def find_labels(env: gymnasium.Env[Any, Any]) -> Labels:
    """Return the names that the outermost layer gives, or that pass through its wrappers unchanged."""
    labels = standard_labels(env)
    if isinstance(env, gymnasium.Wrapper):
        labels = find_labels(env.env)
        if not _keeps_observations(env):
            labels = replace(labels, features=None, values={})
        if not _keeps_actions(env):
            labels = replace(labels, actions=None, effectors=None)
    return own_labels(env, env.action_space, labels)


def standard_labels(env: object) -> Labels:
    """Return the names for one of Gymnasium's own tasks, single or vector."""
    name = type(env).__name__.replace("Vector", "")
    return _STANDARD.get(name, Labels()) if type(env).__module__.startswith("gymnasium.envs.") else Labels()


def own_labels(env: object, action_space: gymnasium.Space[Any], labels: Labels) -> Labels:
    """Lay the names in one layer's attributes over those from within."""
    features, actions, values = (getattr(env, f"{of}_names", None) for of in ("feature", "action", "value"))
    if actions is None:
        actions = labels.actions
    by_part = isinstance(actions, Mapping)
    return Labels(
        labels.features if features is None else features,
        actions if isinstance(action_space, gymnasium.spaces.Discrete) or by_part else None,
        values if isinstance(values, Mapping) else labels.values,
        getattr(env, "effector_names", labels.effectors),
    )


def _keeps_observations(wrapper: gymnasium.Wrapper[Any, Any, Any, Any]) -> bool:
    """A wrapper that changes observations has to do so in `reset` as well as in `step`."""
    if not _same_kind(wrapper.observation_space, wrapper.env.observation_space):
        return False
    if isinstance(wrapper, gymnasium.ObservationWrapper):
        return type(wrapper) in (gymnasium.wrappers.DtypeObservation, gymnasium.wrappers.FlattenObservation)
    return is_standard(wrapper.reset) or is_standard(wrapper.step)


def _keeps_actions(wrapper: gymnasium.Wrapper[Any, Any, Any, Any]) -> bool:
    same_space = wrapper.action_space == wrapper.env.action_space
    return same_space and not isinstance(wrapper, gymnasium.ActionWrapper) and is_standard(wrapper.step)


def is_standard(method: Any) -> bool:
    """Say whether a wrapper's method is Gymnasium's. What anyone else's does cannot be known."""
    return str(getattr(method, "__module__", "")).startswith("gymnasium.")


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
