"""Calling a Gymnasium vector environment, so that every autoreset mode looks the same from outside."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from ga.support.terminal import ignore_ctrl_c
from lcs.masks import MASK_NAMES
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.training.environment import Vector, mask_finder, mask_source

Info: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]  # a list, under `DictInfoToList`


class Arrival(NamedTuple):
    """What one copy shows. The observation holds good only until the next arrival is asked for."""

    copy: int
    observation: Any
    reward: float
    status: int  # see `lcs.replay`
    mask: Any


class Lockstep:
    """Copies of an environment that all step together, and start a new episode whenever one ends.

    None can be left idle. Nor can every vector environment reset one copy alone, so `reset` resets them all.

    Attributes
    ----------
    resets
        How often that has been done.
    """

    def __init__(self, vector: Vector) -> None:
        self.vector, self.copies, self.mode = vector, int(vector.num_envs), _mode(vector)
        self.resets, self._core = 0, vector.unwrapped
        self._observations = batch_space(vector.single_observation_space, self.copies)
        self._batch = _batcher(vector.single_action_space, self.copies)
        self._ended = [False] * self.copies  # whether a copy spends its next step on a reset
        self._asked: Any = None  # the masks that the copies' own method gave after the latest call
        if isinstance(self._core, AsyncVectorEnv):
            self._core.set_attr("ignore_ctrl_c", ignore_ctrl_c)
            self._core.call("ignore_ctrl_c")
        ask = self._mask_source()
        self._finders = [mask_finder(ask and partial(ask, copy)) for copy in range(self.copies)]
        self.time_limit = self._time_limit()

    def reset(self, seed: int | None) -> Iterator[Arrival]:
        core, self.resets = self._core, self.resets + 1
        if isinstance(core, AsyncVectorEnv) and not core.shared_memory:
            for copy in np.flatnonzero(self._ended):  # such a worker would reset again on its next step
                core.parent_pipes[copy].send(("step", None))
                core.parent_pipes[copy].recv()
        self._ended = [False] * self.copies
        return self._starts(range(self.copies), *self.vector.reset(seed=seed))

    def step(self, actions: Sequence[Any]) -> Iterator[Arrival]:
        """Step the copies. Each arrival but a `FIRST` is a step taken. An ended copy's action is not used."""
        batch, rewards, terminations, truncations, info = self.vector.step(self._batch(actions))
        self._asked, ended = None, []
        columns = (
            np.asarray(column, float).ravel().tolist() for column in (rewards, terminations, truncations)
        )
        rows = zip(iterate(self._observations, batch), *columns, strict=True)
        for copy, (observation, reward, terminated, truncated) in enumerate(rows):
            if self._ended[copy] or not (terminated or truncated):
                status, self._ended[copy] = FIRST if self._ended[copy] else MIDDLE, False
                yield self._arrival(copy, observation, reward, status, info)
                continue
            ended.append(copy)
            self._ended[copy] = self.mode is AutoresetMode.NEXT_STEP
            if terminated:
                yield Arrival(copy, None, reward, TERMINATED, None)
            elif self.mode is AutoresetMode.SAME_STEP:
                yield _final(copy, reward, info)
            else:
                yield self._arrival(copy, observation, reward, TRUNCATED, info)
        if ended and self.mode is AutoresetMode.DISABLED:
            batch, info = self.vector.reset(options={"reset_mask": np.isin(np.arange(self.copies), ended)})
        if ended and self.mode is not AutoresetMode.NEXT_STEP:
            yield from self._starts(ended, batch, info)

    def _starts(self, copies: Sequence[int], batch: Any, info: Info) -> Iterator[Arrival]:
        self._asked, observations = None, list(iterate(self._observations, batch))
        return (self._arrival(copy, observations[copy], 0.0, FIRST, info) for copy in copies)

    def _arrival(self, copy: int, observation: Any, reward: float, status: int, info: Info) -> Arrival:
        own = {name: _entry(info, name, copy) for name in MASK_NAMES} if info else {}
        given = {name: mask for name, mask in own.items() if mask is not None}
        return Arrival(copy, observation, reward, status, self._finders[copy](observation, given))

    def _mask_source(self) -> Callable[[int], Any] | None:
        """Make the function that asks for a copy's mask, if a layer has a method or attribute for that."""
        core, names = self._core, MASK_NAMES[::-1]
        for layer in layers(self.vector):
            if name := next((name for name in names if hasattr(layer, name)), None):
                return partial(self._ask, partial(_attribute, layer, name))
        if isinstance(core, SyncVectorEnv):
            sources = [mask_source(env) for env in core.envs]
            return (lambda copy: (source := sources[copy]) and source()) if any(sources) else None
        name = next(filter(self._all_have, names), None)
        return partial(self._ask, partial(core.call, name)) if name else None  # type: ignore[attr-defined]

    def _ask(self, ask_all: Callable[[], Any], copy: int) -> Any:
        if self._asked is None:
            self._asked = ask_all()
        return None if self._asked is None else self._asked[copy]

    def _all_have(self, name: str) -> bool:
        core = self._core
        return isinstance(core, SyncVectorEnv | AsyncVectorEnv) and all(core.call("has_wrapper_attr", name))

    def _time_limit(self) -> int | None:
        """The copies' own specs cannot always be sent between processes, so their `TimeLimit` is asked."""
        if self._all_have("_max_episode_steps"):
            limits = self._core.get_attr("_max_episode_steps")  # type: ignore[attr-defined]
            return int(max(limits)) if all(limits) else None
        spec = self.vector.spec
        limit = spec.kwargs.get("max_episode_steps", spec.max_episode_steps) if spec else None
        return limit if limit and limit > 0 else None


def layers(vector: Vector) -> Iterator[Vector]:
    """Yield a vector environment's wrappers from the outside in, and then what they wrap."""
    yield vector
    if isinstance(vector, VectorWrapper):
        yield from layers(vector.env)


def _mode(vector: Vector) -> AutoresetMode:
    """An older Gymnasium lets all vector environments of a task share their metadata, so it may be stale."""
    mode = vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    if vector.metadata is vector.unwrapped.metadata:
        mode = getattr(vector.unwrapped, "autoreset_mode", mode)
    return AutoresetMode(mode)


def _batcher(space: Any, copies: int) -> Callable[[Sequence[Any]], Any]:
    if space.shape is not None:
        return partial(np.array, dtype=space.dtype)
    empty: Callable[[], Any] = partial(create_empty_array, space, copies)
    return lambda actions: concatenate(space, actions, empty())


def _attribute(layer: Vector, name: str) -> Any:
    found = getattr(layer, name)
    return found() if callable(found) else found


def _entry(info: Info, key: str, copy: int) -> Any:
    """Return a copy's share of an entry of the info, or None. The entry `_key` says which copies gave one."""
    if not isinstance(info, Mapping):
        return info[copy].get(key)
    value, given = info.get(key), info.get(f"_{key}")
    if value is None or (given is not None and not given[copy]):
        return None
    if not isinstance(value, Mapping):
        return value[copy]
    parts = {name: _entry(value, name, copy) for name in value if name not in {f"_{k}" for k in value}}
    return {name: part for name, part in parts.items() if part is not None}


def _final(copy: int, reward: float, info: Info) -> Arrival:
    """Find the last observation of a truncated episode, when the copy has already begun the next."""
    if (observation := _entry(info, "final_obs", copy)) is None:
        raise ValueError('the vector environment resets in the same step, but gives no info["final_obs"]')
    mask = mask_finder(None)(observation, _entry(info, "final_info", copy) or {})
    return Arrival(copy, observation, reward, TRUNCATED, mask)
