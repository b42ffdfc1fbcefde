"""A training run: stints of learning, each followed by a trial of the rules.

Every stint starts from a seeded reset. The state between two rounds therefore needs nothing from the
environment, and a run that resumes from there repeats an unbroken one exactly.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ga.support.interrupts import Interrupts
from lcs.experience import FIRST, MIDDLE, TERMINATED, TRUNCATED
from lcs.policy import Policy
from lcs.training.environment import Env, mask_reader, time_limit
from lcs.training.history import Episode
from lcs.training.playing import GRACE, Outcome, Player
from lcs.training.state import SHORTEST_STINT, Training
from lcs.training.trials import Play, can_confirm, confirms, hold_trial

CHECKPOINT_SECONDS = 5.0
_SAVES_APART = 20  # times the length of a save, at least
_LONGEST_STINT = 200_000
_TRIAL_SHARE = 0.03  # of the steps so far: a trial's usual size
_STINT_TO_TRIAL = 3  # so that most steps go to learning
_LAST_TRIAL_SHARE = 0.15  # of a run's steps, at most
_FIRST_TRIAL_STEPS = 10_000
_LEAST_CAP = 100_000  # on a training episode that has no time limit
_TRIAL_SEEDS, _CONFIRMING_SEEDS = 1 << 29, 1 << 30  # where they start; stints count from 0


class Run:
    """Takes a learner through what remains of its schedule."""

    def __init__(
        self, training: Training, env: Env, callback: Callable[[Episode], Any] | None = None
    ) -> None:
        self._training, self._schedule, self._env = training, training.schedule, env
        self._callback = callback
        self._find_mask = mask_reader(self._env)
        self._action = training.learner.effectors.actor(training.learner.memory)
        self._judged = training.keep_best or self._schedule.target is not None
        self._interrupts = Interrupts()
        self._dismissed = False  # by the callback

    def complete(self, save: Callable[[], None] | None) -> None:
        """Run to the end, or until the callback or Ctrl-C stops it. Save before, between and after."""
        with self._interrupts:
            while True:
                before = time.monotonic()
                if save is not None:
                    save()
                if not self._goes_on():
                    return
                self.advance(max(CHECKPOINT_SECONDS, _SAVES_APART * (time.monotonic() - before)))

    def advance(self, seconds: float) -> None:
        """Play whole rounds for about this long, and at least one."""
        deadline = time.monotonic() + seconds
        while self._goes_on():
            self._round()
            if time.monotonic() >= deadline:
                return

    def _goes_on(self) -> bool:
        return self._schedule.remaining > 0 and not (self._dismissed or self._interrupts.pressed)

    def _stopping(self) -> bool:
        return self._dismissed or self._interrupts.waited(GRACE)

    def _round(self) -> None:
        schedule, champion = self._schedule, self._training.champion
        if champion is not None and not schedule.stints:  # the rules that the agent started from
            self._training.champion = None
            self._judge(champion.policy, min(schedule.remaining // 4, _FIRST_TRIAL_STEPS))
        room = schedule.remaining - self._last_trial_steps()
        self._train(min(room, schedule.next_stint), room)
        is_last = schedule.remaining <= self._last_trial_steps()
        before = schedule.steps
        if self._judged and not self._stopping():
            most = schedule.remaining if is_last else max(1_000, schedule.steps // 4)
            self._judge(self._training.learner.policy(), most)
        stint = max(SHORTEST_STINT, schedule.steps // 50, _STINT_TO_TRIAL * (schedule.steps - before))
        schedule.next_stint = min(stint, _LONGEST_STINT)
        if is_last:
            self._train(schedule.remaining, schedule.remaining)

    def _last_trial_steps(self) -> int:
        if not self._training.keep_best:
            return 0
        schedule, champion = self._schedule, self._training.champion
        wanted = max(_TRIAL_SHARE * schedule.goal, 1.1 * sum(champion.lengths) if champion else 0)
        return int(min(wanted, _LAST_TRIAL_SHARE * (schedule.goal - schedule.start)))

    def _train(self, usual: int, most: int) -> None:
        """Learn from whole episodes until the `usual` steps are taken, but cut one off at `most`."""
        training, schedule, first = self._training, self._schedule, self._schedule.steps
        seed: int | None = schedule.seed(schedule.stints)
        schedule.stints += 1
        limit = time_limit(self._env)
        while schedule.steps - first < usual and not self._stopping():
            cap = min(first + most - schedule.steps, limit or max(_LEAST_CAP, 2 * training.history.longest))
            training.latest = None
            total, length = self._episode(seed, cap)
            training.history.add(schedule.steps, total, length)
            if self._callback is not None:
                answer = self._callback(Episode(schedule.steps, total, length))
                self._dismissed = answer is not None and not answer
                training.latest = None
            seed = None

    def _episode(self, seed: int | None, cap: int) -> tuple[float, int]:
        schedule, interrupts, advance = self._schedule, self._interrupts, self._training.learner.advance
        step, action, find_mask = self._env.step, self._action, self._find_mask
        observation, info = self._env.reset(seed=seed)
        total, length, reward, status = 0.0, 0, 0.0, FIRST
        while True:
            try:
                offer = advance(observation, reward, status, find_mask(info))
            except ValueError as error:
                raise ValueError(f"step {schedule.steps:,}: {error}") from None
            if offer < 0:
                return total, length
            observation, payoff, terminated, truncated, info = step(action(offer))
            reward = float(payoff)
            total += reward
            length += 1
            schedule.steps += 1
            if terminated:
                status = TERMINATED
            elif truncated or length >= cap or (interrupts.pressed and self._stopping()):
                status = TRUNCATED
            else:
                status = MIDDLE

    def _judge(self, policy: Policy, most: int) -> None:
        training, schedule = self._training, self._schedule
        usual = int(_TRIAL_SHARE * schedule.steps)
        winner = hold_trial(policy, training.champion, self._player, usual, min(most, schedule.remaining))
        if winner is None:
            return
        schedule.last_verdict, target = schedule.steps, schedule.target
        training.champion = winner if training.keep_best else None
        if target is not None and winner.policy is policy and can_confirm(target, winner, schedule.remaining):
            first = _CONFIRMING_SEEDS - _TRIAL_SEEDS + schedule.steps
            schedule.reached = confirms(target, self._player(policy), first, schedule.remaining)

    def _player(self, policy: Policy) -> Play:
        play, schedule = Player(policy, self._env, self._interrupts).play, self._schedule

        def counted(number: int, cap: int) -> Outcome:
            outcome = play(schedule.seed(_TRIAL_SEEDS + number), cap)
            schedule.steps += outcome.length
            return outcome

        return counted
