"""Gymnasium's vector environments, made to look the same in every autoreset mode."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import (
    AsyncVectorEnv,
    AutoresetMode,
    SyncVectorEnv,
    VectorActionWrapper,
    VectorObservationWrapper,
)
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from ga.support.terminal import ignore_ctrl_c
from lcs.labels import Labels, find_labels, is_standard, own_labels, standard_labels
from lcs.masks import MASK_NAMES
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.training import Env, Vector
from lcs.training.playing import Actor, MaskSource, find_mask, layers, mask_source, value_of

_MODES = {SyncVectorEnv: "sync", AsyncVectorEnv: "async", object: "vector_entry_point"}


class TimeStep(NamedTuple):
    """What one copy shows. The observation holds good only until the next one is asked for."""

    copy: int
    observation: Any
    reward: float
    status: int  # see `lcs.replay`
    mask: Any


class Copies(gymnasium.Env[Any, Any]):
    """Copies of an environment that all step together, and start a new episode whenever one ends.

    None can be left idle, nor reset alone. Where a single environment is needed and no further copy can be
    made, this one stands for the first copy, while `actors` play the others.

    Attributes
    ----------
    actions
        What each copy does at the next step. That of a copy whose episode has ended is not used.
    is_plain
        Whether the vector wrappers leave the task as it is.
    resets
        How often the copies have all been reset.
    """

    actors: Sequence[Actor] = ()
    resets = 0

    def __init__(self, vector: Vector) -> None:
        self.vector = vector
        self.count = int(vector.num_envs)
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        *self._wrappers, self._core = layers(vector)
        self.is_plain = {*map(type, self._wrappers)} <= {RecordEpisodeStatistics, DictInfoToList}
        self.vectorization = next(name for kind, name in _MODES.items() if isinstance(self._core, kind))
        # An older Gymnasium lets all vector environments of a task share their metadata, so it may be stale.
        declared = vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.autoreset = AutoresetMode(getattr(self._core, "autoreset_mode", declared))
        self.actions: list[Any] = [None] * self.count
        self._split = partial(iterate, batch_space(self.observation_space, self.count))
        self._ended: set[int] = set()  # the copies that spend their next step on a reset
        self._all_masks = cache(
            lambda get, *place: value_of(get(*place))
        )  # so that the copies are asked once a step
        self._mask_sources = list(map(self._mask_source, range(self.count)))
        self.spec = replace(vector.spec or EnvSpec("Copies"), max_episode_steps=self._time_limit())
        if self.vectorization == "async":
            self._core.set_attr("ignore_ctrl_c", ignore_ctrl_c)
            self._core.call("ignore_ctrl_c")

    def reset_all(self, seed: int | None) -> Iterator[TimeStep]:
        self.resets += 1
        if self.vectorization == "async" and not self._core.shared_memory:
            for copy in self._ended:  # such a worker would reset again on its next step
                self._core.parent_pipes[copy].send(("step", None))
                self._core.parent_pipes[copy].recv()
        self._ended.clear()
        return self._starts(range(self.count), *self.vector.reset(seed=seed))

    def step_all(self) -> Iterator[TimeStep]:
        """Take the `actions`. Each time step but a `FIRST` is a step taken."""
        space: Any = self.action_space
        if space.shape is None:
            actions = concatenate(space, self.actions, cast(Any, create_empty_array(space, self.count)))
        else:
            actions = np.array(self.actions, space.dtype)
        batch, *columns, info = self.vector.step(actions)
        self._all_masks.cache_clear()
        ended = []
        rows = zip(self._split(batch), *(np.ravel(column).tolist() for column in columns), strict=True)
        for copy, (observation, reward, terminated, truncated) in enumerate(rows):
            if copy in self._ended:
                self._ended.remove(copy)
                yield self._time_step(copy, observation, reward, FIRST, info)
            elif not (terminated or truncated):
                yield self._time_step(copy, observation, reward, MIDDLE, info)
            else:
                ended.append(copy)
                if terminated:
                    yield TimeStep(copy, None, reward, TERMINATED, None)
                elif self.autoreset is AutoresetMode.SAME_STEP:  # the copy has already begun its next episode
                    last = _entry(info, "final_obs", copy)
                    mask = find_mask(last, _entry(info, "final_info", copy), None)
                    yield TimeStep(copy, last, reward, TRUNCATED, mask)
                else:
                    yield self._time_step(copy, observation, reward, TRUNCATED, info)
        if self.autoreset is AutoresetMode.NEXT_STEP:
            self._ended.update(ended)
        elif ended:
            if self.autoreset is AutoresetMode.DISABLED:
                batch, info = self.vector.reset(options={"reset_mask": np.isin(range(self.count), ended)})
            yield from self._starts(ended, batch, info)

    def answered(
        self, time_steps: Iterable[TimeStep], actors: Sequence[Actor], seed: int | None = None
    ) -> Iterator[TimeStep]:
        """Pass on the time steps, and let each copy's actor choose its next action."""
        for time_step in time_steps:
            copy, observation, _, status, mask = time_step
            if status == FIRST:
                actors[copy].begin(None if seed is None else seed + copy)
            if status in (FIRST, MIDDLE):
                self.actions[copy] = actors[copy].act(observation, mask)
            yield time_step

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        first = self._of_first_copy(self.reset_all(seed), seed)
        return first.observation, {"action_mask": first.mask}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.actions[0] = action
        _, observation, reward, status, mask = self._of_first_copy(self.step_all())
        return observation, reward, status == TERMINATED, status == TRUNCATED, {"action_mask": mask}

    def spare(self) -> Env | None:
        """Make one more copy, unless there is no way to, or the simulator allows no more."""
        with suppress(Exception):
            made: Env = self._core.env_fns[0]()
            if all(made.unwrapped is not env.unwrapped for env in getattr(self._core, "envs", ())):
                return made
        return None

    def labels(self) -> Labels:
        """Return the names that the copies or the vector wrappers give, as `find_labels` does."""
        labels = standard_labels(self._core)
        if self.vectorization == "sync":
            labels = find_labels(self._core.envs[0])
        elif (spare := self.spare()) is not None:
            with spare:
                labels = find_labels(spare)
        labels = own_labels(self._core, self.action_space, labels)
        for layer in reversed(self._wrappers):
            if _changes(layer, VectorObservationWrapper, layer.reset, layer.step):
                labels = replace(labels, features=None, values={})
            if _changes(layer, VectorActionWrapper, layer.step):
                labels = replace(labels, actions=None, effectors=None)
            labels = own_labels(layer, layer.single_action_space, labels)
        return labels

    def _of_first_copy(self, time_steps: Iterable[TimeStep], seed: int | None = None) -> TimeStep:
        own = [deepcopy(each) for each in self.answered(time_steps, self.actors, seed) if each.copy == 0]
        return own[0]

    def _starts(self, copies: Iterable[int], batch: Any, info: Any) -> Iterator[TimeStep]:
        self._all_masks.cache_clear()
        observations = list(self._split(batch))
        return (self._time_step(copy, observations[copy], 0.0, FIRST, info) for copy in copies)

    def _time_step(self, copy: int, observation: Any, reward: float, status: int, info: Any) -> TimeStep:
        own = info and {name: mask for name in MASK_NAMES if (mask := _entry(info, name, copy)) is not None}
        return TimeStep(
            copy, observation, reward, status, find_mask(observation, own, self._mask_sources[copy])
        )

    def _mask_source(self, copy: int) -> MaskSource:
        """Make the function that asks for a copy's mask, if a layer has a method or attribute for that."""
        for layer, name in product(layers(self.vector), reversed(MASK_NAMES)):
            if hasattr(layer, name):
                return lambda: self._all_masks(getattr, layer, name)[copy]
        if self.vectorization == "sync":
            return mask_source(self._core.envs[copy])
        for name in filter(self._all_have, reversed(MASK_NAMES)):
            return lambda: self._all_masks(AsyncVectorEnv.call, self._core, name)[copy]
        return None

    def _all_have(self, name: str) -> bool:
        return hasattr(self._core, "env_fns") and all(self._core.call("has_wrapper_attr", name))

    def _time_limit(self) -> int | None:
        """The copies' own specs cannot always be sent between processes, so their `TimeLimit` is asked."""
        if self._all_have("_max_episode_steps"):
            limits = self._core.get_attr("_max_episode_steps")
            return int(max(limits)) if all(limits) else None
        spec = self.vector.spec
        limit = spec.kwargs.get("max_episode_steps", spec.max_episode_steps) if spec else None
        return limit if limit and limit > 0 else None


def _entry(info: Any, key: str, copy: int) -> Any:
    """Return a copy's share of an entry of the info, or None. The entry `_key` says which copies gave one."""
    if isinstance(info, list):  # as under `DictInfoToList`
        return info[copy].get(key)
    value = info.get(key)
    if value is None or (f"_{key}" in info and not info[f"_{key}"][copy]):
        return None
    if not isinstance(value, Mapping):
        return value[copy]
    parts = {name: _entry(value, name, copy) for name in value if not name.startswith("_")}
    return {name: part for name, part in parts.items() if part is not None}


def _changes(layer: Vector, kind: type, *methods: Any) -> bool:
    """Say whether a wrapper is of this kind, or has all these methods from someone other than Gymnasium."""
    return isinstance(layer, kind) or not any(map(is_standard, methods))
