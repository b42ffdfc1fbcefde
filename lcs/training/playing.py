"""Playing an episode with a fixed policy. Trials, evaluation, compaction and the views all do it here."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ga.support.terminal import Interrupts
from lcs.training.actors import UnreadableError, actor_for
from lcs.training.driver import Driver
from lcs.training.environment import Env

GRACE = 0.4  # seconds that play may go on after Ctrl-C
CUT_OFF = "cut off"
BeforeActing = Callable[[Any, Any, Any], object]


class Outcome(NamedTuple):
    total_reward: float
    length: int
    finished: bool  # False if it was cut off


class Player:
    """A policy of any kind that `actor_for` takes, in an environment.

    A seed of None goes on from the environment's last episode.
    """

    def __init__(self, policy: Any, env: Env, interrupts: Interrupts | None = None) -> None:
        self._actor, self._env = actor_for(policy, env.action_space), Driver(env)
        self._interrupts = interrupts or Interrupts()

    def play(self, seed: int | None, cap: int, before_acting: BeforeActing | None = None) -> Outcome:
        """Play one episode, of at most `cap` steps."""
        last = 0, 0.0, 0.0, CUT_OFF
        for last in self.steps(seed, cap, before_acting):  # noqa: B007
            pass
        length, _, total, ending = last
        return Outcome(total, length, ending in ("terminated", "truncated"))

    def steps(
        self, seed: int | None, cap: int, before_acting: BeforeActing | None = None
    ) -> Iterator[tuple[int, float, float, str]]:
        """Yield each step's number from 1, its reward, the total so far, and how it ends the episode.

        The ending is "terminated", "truncated", `CUT_OFF`, or "" if the episode goes on.
        `before_acting` is called with the observation, the mask and the action. If the policy is one
        of rules, its `auctioneer.cycle` then shows the cycle.
        """
        act, find_mask, step, interrupts = self._actor.act, self._env.mask, self._env.step, self._interrupts
        observation, info = self._env.reset(seed)
        self._actor.begin(seed)
        total, length, ending = 0.0, 0, ""
        while not ending and length < cap and not (interrupts.pressed and interrupts.waited(GRACE)):
            mask = find_mask(observation, info)
            try:
                action = act(observation, mask)
            except UnreadableError as error:
                raise ValueError(f"{error}{self._env.advice(observation)}") from None
            if before_acting is not None:
                before_acting(observation, mask, action)
            observation, reward, terminated, truncated, info = step(action)
            total += reward
            length += 1
            if not math.isfinite(total):
                raise reward_refusal(length, reward)
            if terminated or truncated or length == cap:
                ending = "terminated" if terminated else "truncated" if truncated else CUT_OFF
            yield length, reward, total, ending


def reward_refusal(step: int, reward: float) -> ValueError:
    return ValueError(f"step {step:,} of an episode: the reward is {reward}, but must be finite")
