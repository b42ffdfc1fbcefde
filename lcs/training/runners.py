"""Taking a run's steps, in one environment or in the copies of a vector environment."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from ga.support.terminal import Interrupts
from lcs.learner import check_reward
from lcs.replay import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.training import Env
from lcs.training.environment import time_limit
from lcs.training.playing import GRACE, Actor, CheckedEnv, Outcome, Player, find_mask
from lcs.training.state import HORIZON, Training

if TYPE_CHECKING:
    from lcs.training.vector import Copies

# From a seed and a cap to one episode in each copy, and the steps that all the copies took.
PlayBatch = Callable[[int, int], tuple[list[Outcome], int]]


@dataclass(slots=True)
class Rollout:
    """An episode so far. `totals` holds its total reward at the start and after each `HORIZON` steps."""

    total: float = 0.0
    length: int = 0
    ended: bool = False
    totals: list[float] = field(default_factory=lambda: [0.0])

    def add(self, reward: float, status: int) -> None:
        self.total += reward
        self.length += 1
        self.ended = status != MIDDLE
        if not self.length % HORIZON:
            self.totals.append(self.total)


class Runner:
    """Steps one environment."""

    copies = 1
    is_dismissed = False  # by the user's callback

    def __init__(self, training: Training, env: Env) -> None:
        self.time_limit = time_limit(env)
        self.interrupts = Interrupts()
        self._training = training
        self.env = env
        self._checked = CheckedEnv(env)

    def is_stopping(self) -> bool:
        return self.is_dismissed or self.interrupts.waited(GRACE)

    def player(self, actors: Sequence[Actor]) -> PlayBatch:
        """Let each copy be played by one of these actors. The caller counts their steps."""
        player = Player(actors[0], self.env, self.interrupts)
        return lambda seed, cap: ([outcome := player.play(seed, cap)], outcome.length)

    def learn(self, seed: int | None, usual: int, most: int, longest: int) -> Iterator[list[Rollout]]:
        """Reset, learn from an episode in each copy at least, and yield the episodes that end together.

        `usual` is the count of steps after which no episode need begin, and `most` is never passed. An
        episode is cut off at `longest`.
        """
        env = self._checked
        schedule = self._training.schedule
        learner = self._training.learner
        cap = min(most - schedule.steps, longest)
        observation, info = env.reset(seed)
        episode = Rollout()
        reward = 0.0
        status = FIRST
        while True:
            try:
                mask = None if status == TERMINATED else find_mask(observation, info, env.mask_source)
                first = learner.advance(observation, reward, status, mask)
            except ValueError as error:
                env.check_shape(observation)
                raise ValueError(f"step {schedule.steps:,}: {error}") from None
            if first < 0:
                break
            observation, reward, terminated, truncated, info = env.step(learner.action(first))
            schedule.steps += 1
            episode.total += reward  # as `Rollout.add` does, without the cost of a call
            episode.length = length = episode.length + 1
            if not length % HORIZON:
                episode.totals.append(episode.total)
            if terminated or truncated:
                status = TERMINATED if terminated else TRUNCATED
                episode.ended = True
            elif length >= cap or (self.interrupts.pressed and self.is_stopping()):
                status = TRUNCATED
            else:
                status = MIDDLE
        yield [episode]


class VectorRunner(Runner):
    """Steps copies that are only ever reset together.

    So episodes still under way when a chunk ends are cut off, and in a trial a copy that has finished plays
    on until all have. All those steps count.
    """

    env: Copies

    def __init__(self, training: Training, env: Copies) -> None:
        super().__init__(training, env)
        training.kind.check_off_policy("a vector environment")
        self.copies = env.count

    def player(self, actors: Sequence[Actor]) -> PlayBatch:
        return partial(self._play, actors)

    def _play(self, actors: Sequence[Actor], seed: int, cap: int) -> tuple[list[Outcome], int]:
        env = self.env
        episodes = [Rollout() for _ in actors]
        steps = 0
        time_steps = env.answered(env.reset_all(seed), actors, seed)
        for turn in range(1, cap + 2):
            for copy, _, reward, status, _ in time_steps:
                steps += status != FIRST
                if status != FIRST and not episodes[copy].ended:
                    check_reward(reward)
                    episodes[copy].add(reward, status)
            if turn > cap or all(episode.ended for episode in episodes) or self.is_stopping():
                break
            time_steps = env.step_all() if turn == cap else env.answered(env.step_all(), actors)
        return [Outcome(episode.total, episode.length, episode.ended) for episode in episodes], steps

    def learn(self, seed: int | None, usual: int, most: int, longest: int) -> Iterator[list[Rollout]]:
        """After the `usual` steps, go on until the episodes that were then under way have ended."""
        env = self.env
        schedule = self._training.schedule
        collectors = [self._training.learner.collector(self.copies) for _ in range(self.copies)]
        episodes = [Rollout() for _ in collectors]
        awaited = set(range(self.copies))
        time_steps = env.reset_all(schedule.seed(schedule.steps) if seed is None else seed)
        resets = env.resets
        while True:
            ended = []
            for copy, observation, reward, status, mask in time_steps:
                if status != FIRST:
                    episodes[copy].add(reward, status)
                    schedule.steps += 1
                try:
                    first = collectors[copy].advance(observation, reward, status, mask)
                except ValueError as error:
                    raise ValueError(f"step {schedule.steps:,}, in copy {copy}: {error}") from None
                if first >= 0:
                    env.actions[copy] = collectors[copy].action(first)
                else:
                    ended.append(episodes[copy])
                    episodes[copy] = Rollout()
            if schedule.steps >= usual:
                awaited = {copy for copy in awaited if episodes[copy].length}
            if ended:
                yield ended
            is_over = not awaited or schedule.steps + self.copies > most or self.is_stopping()
            is_long = any(episode.length >= longest for episode in episodes)
            if is_over or is_long or env.resets != resets:  # a callback may have played in the copies
                break
            time_steps = env.step_all()
        for collector in collectors:
            collector.cut_off()
        yield [episode for episode in episodes if episode.length]
