"""A vector environment where a single one is expected: for its spaces, its names, and playing in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper
from gymnasium.wrappers import vector as wrappers

from lcs.labels import Labels, find_labels, own_labels, standard_labels
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.training.actors import RANDOM, Actor, actor_for, apart, rules_of
from lcs.training.environment import Env, Recipe, Vector, recipe_of
from lcs.training.lockstep import Arrival, Lockstep, layers

_RECORDERS = (wrappers.RecordEpisodeStatistics, wrappers.DictInfoToList)  # which leave the task as it is
_OF_MAKE_VEC = ("num_envs", "vectorization_mode", "vector_kwargs")


class Copies(gymnasium.Env[Any, Any]):
    """Stands for a vector environment. Training takes its `lockstep`, and all else takes `one`.

    As an environment it is the first copy. The others have to step too, so they follow the rules that
    were given to `one`, or else play at random within their masks.
    """

    def __init__(self, vector: Vector) -> None:
        for name in ("single_observation_space", "single_action_space"):
            if getattr(vector, name, None) is None:
                raise ValueError(f"the vector environment has no {name}: set it to one copy's space")
        self.vector, self.lockstep, spec = vector, Lockstep(vector), vector.spec
        self.observation_space, self.action_space = (
            vector.single_observation_space,
            vector.single_action_space,
        )
        self.spec = EnvSpec(
            spec.id if spec else "Copies",
            reward_threshold=spec.reward_threshold if spec else None,
            max_episode_steps=self.lockstep.time_limit,
        )
        self._is_plain = all(type(layer) in _RECORDERS for layer in [*layers(vector)][:-1])
        self._others: list[Actor] = []
        self._actions: list[Any] = [None] * self.lockstep.copies

    @property
    def recipe(self) -> Recipe | None:
        """What makes one copy again, if `gymnasium.make_vec` made these and nothing has changed the task."""
        spec = self.vector.spec
        if spec is None or spec.entry_point is None or "wrappers" in spec.kwargs or not self._is_plain:
            return None
        arguments = {name: value for name, value in spec.kwargs.items() if name not in _OF_MAKE_VEC}
        limit = arguments.pop("max_episode_steps", spec.max_episode_steps)
        return recipe_of(replace(spec, kwargs=arguments, max_episode_steps=limit))

    @property
    def arrangement(self) -> tuple[int, str, str]:
        """The arguments of `Recipe.make_copies` that give the same run."""
        core = self.vector.unwrapped
        ways = {"sync": SyncVectorEnv, "async": AsyncVectorEnv, "vector_entry_point": object}
        way = next(way for way, kind in ways.items() if isinstance(core, kind))
        return self.lockstep.copies, way, self.lockstep.mode.value

    def labels(self) -> Labels:
        """Return the names that the copies or the vector wrappers give, as `find_labels` does."""
        *outer, core = layers(self.vector)
        with ExitStack() as afterwards:
            one = core.envs[0] if isinstance(core, SyncVectorEnv) else self._spare(afterwards)
            labels = standard_labels(core) if one is None else find_labels(one)
        labels = own_labels(core, core.single_action_space, labels)
        for layer in reversed(outer):
            if _changes(layer, gymnasium.vector.VectorObservationWrapper, "reset", "step"):
                labels = replace(labels, features=None, values={})
            if _changes(layer, gymnasium.vector.VectorActionWrapper, "step"):
                labels = replace(labels, actions=None, effectors=None)
            labels = own_labels(layer, layer.single_action_space, labels)
        return labels

    @contextmanager
    def one(self, policy: Any) -> Iterator[Env]:
        """Open a single environment for this policy: a new copy if one can be made, or else the first."""
        with ExitStack() as afterwards:
            one = self._spare(afterwards) if self._is_plain else None
            if one is None and (recipe := self.recipe):
                one = afterwards.enter_context(recipe.make())
            if one is None:
                rules, space = rules_of(policy), self.action_space
                self._others = [
                    actor_for(RANDOM, space) if rules is None else apart(rules) for _ in self._actions
                ]
            yield self if one is None else one

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        for copy, actor in enumerate(self._others):
            actor.begin(None if seed is None else seed + copy)
        first = self._attend(self.lockstep.reset(seed))
        return first.observation, {"action_mask": first.mask}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, observation, reward, status, mask = self._attend(self.lockstep.step([action, *self._actions[1:]]))
        return observation, reward, status == TERMINATED, status == TRUNCATED, {"action_mask": mask}

    def _attend(self, arrivals: Iterator[Arrival]) -> Arrival:
        """Choose the other copies' actions, and return what the first shows."""
        own = []
        for arrival in arrivals:
            copy, observation, _, status, mask = arrival
            if not copy:
                own.append(deepcopy(arrival))
            elif status in (FIRST, MIDDLE):
                if status == FIRST:
                    self._others[copy].begin(None)
                self._actions[copy] = self._others[copy].act(observation, mask)
        return own[0]

    def _spare(self, afterwards: ExitStack) -> Env | None:
        """Make one more copy, unless there is no way to, or the simulator allows no more."""
        core = self.vector.unwrapped
        if isinstance(core, SyncVectorEnv | AsyncVectorEnv):
            with suppress(Exception):
                made = core.env_fns[0]()
                if all(made.unwrapped is not env.unwrapped for env in getattr(core, "envs", ())):
                    return afterwards.enter_context(made)
        return None


def _changes(layer: Vector, kind: type, *methods: str) -> bool:
    """Say whether a wrapper is of this kind, or has all these methods from someone other than Gymnasium."""
    assert isinstance(layer, VectorWrapper)
    is_own = (not getattr(layer, name).__module__.startswith("gymnasium.") for name in methods)
    return isinstance(layer, kind) or all(is_own)
