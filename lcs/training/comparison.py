"""Baselines: a score beside random play's, and two policies on the same episodes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcs.training.actors import is_random, random_beside
from lcs.training.environment import Env
from lcs.training.evaluation import Evaluation, check_play, episode_cap, is_agent, stage_for
from lcs.training.intervals import CONFIDENCE, Interval, mean_interval
from lcs.training.opening import Source
from lcs.training.playing import Outcome, Player

_RANDOM_STEPS, _FEWEST_EPISODES = (
    10_000,
    3,
)  # of random play, whose episodes may be far longer than a policy's


@dataclass(frozen=True)
class Comparison:
    """Two policies' scores on the same episodes."""

    first: Evaluation
    second: Evaluation

    @property
    def difference(self) -> Interval:
        """The first's mean lead in return, with its 95% confidence interval."""
        return mean_interval((self.first.returns - self.second.returns).tolist())

    def verdict(self, first: str = "The first", second: str = "The second") -> tuple[str, str]:
        """Give the difference in one sentence, and in another what it shows."""
        mean, low, high = self.difference
        if math.isnan(low):
            return f"Difference: {mean:+.4g}.", "One episode cannot tell which is better."
        finding = f"{first if low > 0 else second} is better."
        if low <= 0 <= high:
            finding = "Every return is the same." if low == high else "Neither is clearly better."
        return f"Difference: {mean:+.4g} ({CONFIDENCE:.0%} interval {low:+.4g} to {high:+.4g}).", finding

    def __str__(self) -> str:
        return "\n".join((f"First: {self.first.brief()}", f"Second: {self.second.brief()}", *self.verdict()))


def compare(
    first: Any,
    second: Any,
    env: Source | None = None,
    episodes: int = 100,
    seed: int | None = None,
    max_steps: int | None = None,
) -> Comparison:
    """Play two policies of any kind that `evaluate` takes, with the same seed for each episode.

    The luck of an episode then cancels out of the difference, as far as it comes from the seed.
    """
    check_play(episodes, seed, max_steps)
    host, guest = (second, first) if is_agent(second) and not is_agent(first) else (first, second)
    seeds = np.random.default_rng(seed).integers(1 << 31, size=episodes).tolist()
    with stage_for(host, env) as stage, stage_for(guest, stage):
        caps = [episode_cap(policy, stage) for policy in (host, guest)]
        cap = max_steps or (min(caps) if is_agent(guest) else caps[0])
        players = [Player(random_beside(host) if is_random(p) else p, stage) for p in (first, second)]
        return Comparison(*(Evaluation.of(player.play(own, cap) for own in seeds) for player in players))


def random_play(
    agent: Any, env: Source | None, episodes: int, seed: int | None, max_steps: int | None = None
) -> Evaluation:
    """Score random play under an agent's guards and limit on episodes. Play fewer if they are long."""

    def outcomes(stage: Env) -> Iterator[Outcome]:
        play, cap, steps = Player(random_beside(agent), stage).play, max_steps or episode_cap(agent, stage), 0
        for number in range(episodes):
            if steps >= _RANDOM_STEPS and number >= _FEWEST_EPISODES:
                return
            yield (outcome := play(None if number else seed, cap))
            steps += outcome.length

    with stage_for(agent, env) as stage:
        return Evaluation.of(outcomes(stage))
