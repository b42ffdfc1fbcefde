"""Playing episodes with a fixed policy, which changes nothing in the agent."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ga.support.checks import check_integer
from ga.support.interrupts import Interrupts
from lcs.arrays import Floats, Ints
from lcs.detectors.layout import batch_refusal
from lcs.policy import Policy
from lcs.training.environment import Env, Recipe, mask_reader, time_limit

if TYPE_CHECKING:
    from lcs.agents.agent import Agent

LEAST_CAP = 10_000  # steps, on an episode of an environment that has no time limit
GRACE = 0.4  # seconds that play may go on after Ctrl-C


class Outcome(NamedTuple):
    total_reward: float
    length: int
    finished: bool  # False if it was cut off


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

    def __str__(self) -> str:
        return (
            f"return {self.mean:.5g} ± {self.std:.3g} over {len(self.returns):,} episodes, "
            f"mean length {self.lengths.mean():.4g}"
        )


def evaluate(
    agent: Agent,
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
        cap, play = max_steps or episode_cap(agent, stage), player(agent.policy, stage)
        first = None if seed is None else int(seed)
        outcomes = np.fromiter(
            (play(None if n else first, cap) for n in range(episodes)), "f8,i8,?", episodes
        )
    if (capped := episodes - int(outcomes["f2"].sum())) and max_steps is None:
        warnings.warn(
            f"{capped} of {episodes} episodes had not ended after {cap:,} steps, and were capped there",
            stacklevel=2,
        )
    return Evaluation(outcomes["f0"].copy(), outcomes["f1"].copy(), capped)


def episode_cap(agent: Agent, env: Env) -> int:
    """The environment's time limit, or else twice the longest training episode and at least `LEAST_CAP`."""
    return time_limit(env) or max(LEAST_CAP, 2 * agent.history.longest)


def player(
    policy: Policy, env: Env, interrupts: Interrupts | None = None
) -> Callable[[int | None, int], Outcome]:
    """Make the function that plays one episode, given a seed (None to go on from the last) and a cap."""
    auctioneer, find_mask, watch = policy.auctioneer, mask_reader(env), interrupts or Interrupts()
    read, auction, action, step = auctioneer.read, auctioneer.offer, auctioneer.action, env.step

    def play(seed: int | None, cap: int) -> Outcome:
        observation, info = env.reset(seed=seed)
        total, length, offer, finished = 0.0, 0, 0, False
        while not finished and length < cap and not (watch.pressed and watch.waited(GRACE)):
            if read(observation) is not None:
                raise batch_refusal(observation)
            offer = auction(offer, find_mask(info))
            observation, reward, terminated, truncated, info = step(action(offer))
            total += float(reward)
            length += 1
            if not math.isfinite(total):
                raise ValueError(f"step {length:,} of an episode: the reward is {reward}, but must be finite")
            finished = terminated or truncated
        return Outcome(total, length, finished)

    return play
