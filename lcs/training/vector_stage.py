"""A run's steps in a vector environment.

The copies are only ever reset together. So episodes still under way when a stint ends are cut off, and
in a trial a copy that has finished plays on until all have. All those steps count.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ga.support.terminal import Interrupts
from lcs.learner import Recorder
from lcs.replay import FIRST, MIDDLE
from lcs.training.actors import Actor, actor_for
from lcs.training.copies import Copies
from lcs.training.history import HORIZON
from lcs.training.lockstep import Arrival
from lcs.training.playing import Outcome, reward_refusal
from lcs.training.stage import Heat, Lived, PlayHeat, Stage, Witness
from lcs.training.state import Training


@dataclass(slots=True)
class _Score:
    """An episode so far."""

    total: float = 0.0
    length: int = 0
    ended: bool = False
    totals: list[float] = field(default_factory=lambda: [0.0])

    def add(self, reward: float, status: int) -> None:
        self.total, self.length, self.ended = self.total + reward, self.length + 1, status != MIDDLE
        if not self.length % HORIZON:
            self.totals.append(self.total)

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.total, self.length, self.ended)


class VectorStage(Stage):
    def __init__(
        self, training: Training, env: Copies, interrupts: Interrupts, is_stopping: Callable[[], bool]
    ) -> None:
        super().__init__(training, env, interrupts, is_stopping)
        training.kind.check_off_policy("a vector environment")
        self.copies, self._lockstep = env.lockstep.copies, env.lockstep

    def player(self, policies: Sequence[Any]) -> PlayHeat:
        return partial(self._heat, [actor_for(policy, self._env.action_space) for policy in policies])

    def _heat(
        self, actors: list[Actor], seed: int, cap: int, witness: Witness | None = None, spacing: int = 1
    ) -> Heat:
        scores, actions, steps = [_Score() for _ in actors], list[Any]([None] * self.copies), 0
        arrivals = self._lockstep.reset(seed)
        for turn in range(cap + 1):
            for copy, observation, reward, status, mask in arrivals:
                score, steps = scores[copy], steps + (status != FIRST)
                if status == FIRST:
                    actors[copy].begin(None if turn else seed + copy)
                elif not score.ended:
                    score.add(reward, status)
                    if not math.isfinite(score.total):
                        raise reward_refusal(score.length, reward)
                if status in (FIRST, MIDDLE) and turn < cap:
                    actions[copy] = actors[copy].act(observation, mask)
                    if witness and not (score.ended or turn % spacing):
                        witness(observation)
            if turn == cap or all(score.ended for score in scores) or self.is_stopping():
                break
            arrivals = self._lockstep.step(actions)
        return Heat([score.outcome for score in scores], steps)

    def learn(self, seed: int | None, usual: int, most: int, longest: int) -> Iterator[list[Lived]]:
        """After the `usual` steps, go on until the episodes that were then under way have ended."""
        schedule, lockstep = self._training.schedule, self._lockstep
        seed = schedule.seed(schedule.steps) if seed is None else seed  # whatever a callback has played
        collectors = [self._training.learner.collector(self.copies) for _ in range(self.copies)]
        scores, actions = list[_Score | None]([None] * self.copies), list[Any]([None] * self.copies)
        arrivals, awaited, resets = lockstep.reset(seed), set(range(self.copies)), lockstep.resets
        while True:
            ended = self._attend(arrivals, collectors, scores, actions)
            if schedule.steps >= usual:
                awaited &= {copy for copy, score in enumerate(scores) if score and score.length}
            if ended:
                yield ended
            is_over = not awaited or schedule.steps + self.copies > most or self.is_stopping()
            is_long = any(score and score.length >= longest for score in scores)
            if is_over or is_long or lockstep.resets != resets:  # a callback may have played in the copies
                break
            arrivals = lockstep.step(actions)
        for collector in collectors:
            collector.cut_off()
        yield [(score.outcome, score.totals) for score in scores if score and score.length]

    def _attend(
        self,
        arrivals: Iterator[Arrival],
        collectors: list[Recorder],
        scores: list[_Score | None],
        actions: list[Any],
    ) -> list[Lived]:
        """Count and learn from each copy's step, and choose its next. Return the episodes that ended."""
        schedule, ended = self._training.schedule, []
        for copy, observation, reward, status, mask in arrivals:
            score = scores[copy] = scores[copy] or _Score()
            if status != FIRST:
                score.add(reward, status)
                schedule.steps += 1
            try:
                first = collectors[copy].advance(observation, reward, status, mask)
            except ValueError as error:
                raise ValueError(f"step {schedule.steps:,}, in copy {copy}: {error}") from None
            if first >= 0:
                actions[copy] = collectors[copy].action(first)
            else:
                ended.append((score.outcome, score.totals))
                scores[copy] = None
        return ended
