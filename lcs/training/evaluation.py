"""Scoring an agent on fresh episodes, which changes nothing in it."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from ga.support.checks import check_integer
from lcs.arrays import Floats, Ints
from lcs.training.environment import Env, Recipe, time_limit
from lcs.training.playing import Player
from lcs.training.subject import Subject

LEAST_CAP = 10_000  # steps, on an episode of an environment that has no time limit


@dataclass(frozen=True)
class Evaluation:
    """Each episode's return and length. `capped` counts those that were cut off."""

    returns: Floats
    lengths: Ints
    capped: int = 0

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def std(self) -> float:
        return float(self.returns.std())

    @property
    def reward_per_step(self) -> float:
        """The figure to compare where episodes do not end, since a return then depends on the cap."""
        return float(self.returns.sum() / self.lengths.sum())

    def __str__(self) -> str:
        text = (
            f"return {self.mean:.5g} ± {self.std:.3g} (standard deviation) "
            f"over {len(self.returns):,} episodes, mean length {self.lengths.mean():.4g}"
        )
        if self.capped:
            cut = f"{self.capped:,} cut off at {self.lengths.max():,} steps"
            return f"{text}; {cut}, reward per step {self.reward_per_step:.4g}"
        return text


def evaluate(
    agent: Subject,
    env: str | Recipe | Env | None = None,
    episodes: int = 100,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Evaluation:
    """Play fresh episodes without exploring or learning.

    Parameters
    ----------
    env
        An id or an environment. Default: the agent's own.
    max_steps
        Where to cut an episode off. Default: see `episode_cap`.
    """
    check_integer("episodes", episodes, 1, 100_000_000)
    if seed is not None:
        check_integer("seed", seed, 0)
    if max_steps is not None:
        check_integer("max_steps", max_steps, 1)
    with agent.environment(env) as stage:
        cap, play = max_steps or episode_cap(agent, stage), Player(agent.policy, stage).play
        first = None if seed is None else int(seed)
        outcomes = np.fromiter(
            (play(None if n else first, cap) for n in range(episodes)), "f8,i8,?", episodes
        )
    if (
        (capped := episodes - int(outcomes["f2"].sum()))
        and max_steps is None
        and cap != agent.history.horizon
    ):
        warnings.warn(
            f"{capped} of {episodes} episodes had not ended after {cap:,} steps, and were capped there",
            stacklevel=2,
        )
    return Evaluation(outcomes["f0"].copy(), outcomes["f1"].copy(), capped)


def episode_cap(agent: Subject, env: Env) -> int:
    """Return the environment's time limit or, if it never ended an episode in training, the horizon.

    Failing both, it is twice the longest episode that did end, and at least `LEAST_CAP`.
    """
    return time_limit(env) or agent.history.horizon or max(LEAST_CAP, 2 * agent.history.longest)
