"""Calling an environment's `reset` and `step`, and naming the slips that a home-made one may make."""

import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lcs.training.environment import Env, mask_reader

_CURES = {
    "reset": "write `def reset(self, *, seed=None, options=None)`, and end it with `return observation, {}`",
    "step": "end it with `return observation, reward, terminated, truncated, {}`",
}
_CALLERS = ("gymnasium.core", "gymnasium.wrappers.", "gymnasium.utils.", __name__)


class Driver:
    """An environment whose results are checked. `mask` reads the action mask, given the latest info."""

    def __init__(self, env: Env) -> None:
        self._env, self._step, self.mask = env, env.step, mask_reader(env)

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        try:
            result: Any = self._env.reset(seed=seed)
        except Exception as error:
            _blame_interface("reset", error)
            raise
        if not (
            isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None)
        ):
            raise _slip("reset", f"returned {result!r:.60}, not an observation and an info dictionary")
        return result[0], result[1] or {}

    def step(self, action: Any) -> tuple[Any, float, Any, Any, Any]:
        reward: Any
        try:
            observation, reward, terminated, truncated, info = self._step(action)
        except Exception as error:
            _blame_interface("step", error)
            raise
        if type(reward) is not float:
            reward = _number(reward)
        if type(info) is not dict and not isinstance(info := info or {}, Mapping):
            raise _slip("step", f"returned {info!r:.60} where the info dictionary belongs")
        return observation, reward, terminated, truncated, info

    def advice(self, observation: Any) -> str:
        """Return what to add to an error, if the observation does not have its space's shape."""
        return next(_misfits(self._env.observation_space, observation, "the observation"), "")


def _number(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        raise ValueError(
            f"the environment's step returned the reward {reward!r:.60}, which is not one number: "
            "return a float, such as the sum of its parts"
        ) from None


def _slip(method: str, fault: str) -> ValueError:
    return ValueError(f"the environment's {method} {fault}: {_CURES[method]}")


def _blame_interface(method: str, error: Exception) -> None:
    """Name the slip if the error arose in calling the method or reading its result, and not inside it."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if not frame.f_globals.get("__name__", "").startswith(_CALLERS):
        return
    if counts := re.search(r"values to unpack \(expected (\d+)(?:, got (\d+))?", str(error)):
        raise _slip(method, f"returned {counts[2] or 'more'} values, where {counts[1]} are needed") from error
    if re.search(r"argument|unpack|`info`|returned by|[Ee]xpect", str(error)):
        raise _slip(method, f"does not follow Gymnasium's interface ({error})") from error


def _misfits(space: Any, observation: Any, name: str) -> Iterator[str]:
    parts = getattr(space, "spaces", None)
    if isinstance(parts, Mapping) and isinstance(observation, Mapping):
        for key in filter(observation.__contains__, parts):
            yield from _misfits(parts[key], observation[key], f"{name}'s {key!r}")
    elif isinstance(parts, tuple) and isinstance(observation, tuple | list):
        for place, (part, value) in enumerate(zip(parts, observation, strict=False)):
            yield from _misfits(part, value, f"{name}'s part {place}")
    elif space.shape is not None and (shape := np.asarray(observation, object).shape) != space.shape:
        wanted = f"an array of shape {space.shape}" if space.shape else "one number"
        yield (
            f". The environment declares {name} as {space!s:.60}, but gave shape {shape}: "
            f"return {wanted}, or change observation_space"
        )
