"""Scoring a policy on fresh episodes, which changes nothing in it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ga.support.checks import check_integer
from lcs.arrays import Floats, Ints
from lcs.training.environment import Env, time_limit
from lcs.training.history import History
from lcs.training.opening import Source, single_environment
from lcs.training.playing import Outcome, Player

LEAST_CAP = 10_000  # steps, on an episode of an environment that has no time limit


@dataclass(frozen=True)
class Evaluation:
    """Each episode's return and length. `capped` counts those that were cut off."""

    returns: Floats
    lengths: Ints
    capped: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> Self:
        table = np.fromiter(outcomes, "f8,i8,?")
        return cls(table["f0"].copy(), table["f1"].copy(), int((~table["f2"]).sum()))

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

    def brief(self) -> str:
        """Give the means alone."""
        cut = f", {self.capped:,} cut off" if self.capped else ""
        length = f"mean length {self.lengths.mean():.4g}"
        return f"return {self.mean:.5g} over {len(self.returns):,} episodes, {length}{cut}"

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
    agent: Any,
    env: Source | None = None,
    episodes: int = 100,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Evaluation:
    """Play fresh episodes without exploring or learning.

    Parameters
    ----------
    agent
        An agent, a function of the observation, anything with Stable-Baselines3's `predict`, or "random".
    env
        An id or an environment. Default: the agent's own.
    max_steps
        Where to cut an episode off. Default: see `episode_cap`.
    """
    check_play(episodes, seed, max_steps)
    with stage_for(agent, env) as stage:
        cap, play = max_steps or episode_cap(agent, stage), Player(agent, stage).play
        first = None if seed is None else int(seed)
        result = Evaluation.of(play(None if n else first, cap) for n in range(episodes))
    if result.capped and max_steps is None and cap != _history(agent).horizon:
        warnings.warn(
            f"{result.capped} of {episodes} episodes had not ended after {cap:,} steps, "
            "and were capped there",
            stacklevel=2,
        )
    return result


def check_play(episodes: int, seed: int | None, max_steps: int | None) -> None:
    check_integer("episodes", episodes, 1, 100_000_000)
    if seed is not None:
        check_integer("seed", seed, 0)
    if max_steps is not None:
        check_integer("max_steps", max_steps, 1)


def is_agent(policy: Any) -> bool:
    """Tell an agent of ours, which is a `Subject`, from the other kinds of policy."""
    return isinstance(getattr(policy, "history", None), History)


@contextmanager
def stage_for(policy: Any, env: Source | None) -> Iterator[Env]:
    """Open an environment for any kind of policy, and close it afterwards unless it is the caller's."""
    if is_agent(policy):
        opening = policy.environment(env)
    elif env is None:
        raise ValueError("only an agent knows its environment: pass one as env")
    else:
        opening = single_environment(env, policy)
    with opening as stage:
        yield stage


def episode_cap(policy: Any, env: Env) -> int:
    """Return the environment's time limit or, if it never ended an episode in training, the horizon.

    Failing both, it is twice the longest episode that did end, and at least `LEAST_CAP`.
    """
    history = _history(policy)
    return time_limit(env) or history.horizon or max(LEAST_CAP, 2 * history.longest)


def _history(policy: Any) -> History:
    return policy.history if is_agent(policy) else History()
