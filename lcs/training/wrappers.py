"""The wrappers through which an agent saw its environment. Its rules mean something else without them."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

_MOMENTS = ("mean", "var", "count")  # of Gymnasium's running statistics
_KEEP_MEANING = ("ClipAction", "DtypeObservation", "FlattenObservation")


@dataclass(frozen=True)
class Wrappers:
    """The names of those that change observations or actions, and the statistics of one that normalises."""

    names: tuple[str, ...] = ()
    statistics: dict[str, Any] | None = None

    @classmethod
    def of(cls, env: Any) -> Self:
        names = tuple(type(layer).__name__ for layer in layers(env) if _changes_meaning(layer))
        if (running := _running_statistics(env)) is None:
            return cls(names)
        return cls(names, {name: np.asarray(getattr(running, name)).tolist() for name in _MOMENTS})

    def updated(self, env: Any) -> Self:
        """Take the environment's latest statistics, unless its copies are closed and cannot be asked."""
        latest = self.statistics and self.of(env).statistics
        return replace(self, statistics=latest) if latest else self

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        saved = data["statistics"]
        statistics = saved and {name: np.asarray_chkfinite(saved[name], float).tolist() for name in _MOMENTS}
        return cls(tuple(map(str, data["names"])), statistics)

    def check(self, env: Any) -> None:
        """Refuse an environment that lacks one of these wrappers."""
        present = {type(layer).__name__ for layer in layers(env)}
        if missing := [name for name in self.names if name not in present]:
            raise ValueError(
                f"this agent learnt through the wrapper {missing[0]!r:.60}, which this environment lacks: "
                "wrap it in the same way"
            )

    def restore(self, env: Any) -> None:
        """Give these statistics to the environment's normalising wrapper."""
        if self.statistics is None:
            return
        if (running := copy.copy(_running_statistics(env))) is None:
            raise ValueError(
                "this agent learnt from normalised observations: wrap the environment in "
                "NormalizeObservation, and it will be given the agent's statistics"
            )
        for name in _MOMENTS:
            old = np.asarray(getattr(running, name))
            setattr(running, name, np.array(self.statistics[name], old.dtype).reshape(old.shape)[()])
        _set_running_statistics(env, running)

    @contextmanager
    def lent_to(self, env: Any) -> Iterator[None]:
        """Let an environment normalise as the agent's own did, and then as it did before."""
        own = None if self.statistics is None else _running_statistics(env)
        self.restore(env)
        try:
            self.check(env)
            yield
        finally:
            if own is not None:
                _set_running_statistics(env, own)


def layers(env: Any) -> Iterator[Any]:
    """Yield an environment's wrappers from the outside in, and then what they wrap.

    A vector environment whose copies are in this process is followed by the layers of its first.
    """
    env = env.vector if hasattr(env, "lockstep") else env  # see `Copies`
    yield env
    if env.unwrapped is not env:
        yield from layers(env.env)
    elif hasattr(env, "env_fns") and hasattr(env, "envs"):
        yield from layers(env.envs[0])


@contextmanager
def frozen_statistics(env: Any) -> Iterator[None]:
    """Keep the wrappers that normalise observations or rewards from learning anything."""
    with ExitStack() as afterwards:
        for layer in layers(env):
            if getattr(layer, "update_running_mean", False):
                layer.update_running_mean = False
                afterwards.callback(setattr, layer, "update_running_mean", True)
        yield


def _changes_meaning(layer: Any) -> bool:
    import gymnasium
    from gymnasium.vector import VectorActionWrapper, VectorObservationWrapper

    kinds = (
        gymnasium.ObservationWrapper,
        gymnasium.ActionWrapper,
        VectorObservationWrapper,
        VectorActionWrapper,
    )
    return isinstance(layer, kinds) and type(layer).__name__ not in _KEEP_MEANING


def _normaliser(env: Any) -> Any:
    """Return the layer that keeps statistics of the observations, or a vector environment whose copies do."""
    for layer in layers(env):
        if hasattr(layer, "obs_rms"):
            return layer
        if hasattr(layer, "env_fns") and not layer.closed and all(layer.call("has_wrapper_attr", "obs_rms")):
            return layer
    return None


def _running_statistics(env: Any) -> Any:
    layer = _normaliser(env)
    return layer.get_attr("obs_rms")[0] if hasattr(layer, "env_fns") else getattr(layer, "obs_rms", None)


def _set_running_statistics(env: Any, running: Any) -> None:
    if hasattr(layer := _normaliser(env), "env_fns"):
        layer.set_attr("obs_rms", [copy.deepcopy(running) for _ in layer.env_fns])
    else:
        layer.obs_rms = running
