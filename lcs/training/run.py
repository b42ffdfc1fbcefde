"""A training run: chunks of learning, each followed by a trial of the rules.

Every chunk starts from a seeded reset. The state between two rounds therefore needs nothing from the
environment, and a run that resumes from there repeats an unbroken one exactly.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from ga.support.charts import Chart, Series
from ga.support.terminal import Status
from lcs.journal import Phase
from lcs.policy import Policy
from lcs.training import Env
from lcs.training.environment import is_copies
from lcs.training.playing import Outcome, RuleActor
from lcs.training.runners import Rollout, Runner, VectorRunner
from lcs.training.state import HORIZON, SHORTEST_CHUNK, Episode, Training, Trial
from lcs.training.trials import Champion, Play, can_confirm, confirms, hold_trial
from lcs.training.tuning import Tuning

CHECKPOINT_SECONDS = 5.0
_SAVES_APART = 20  # times the length of a save, at least
_LONGEST_CHUNK = 200_000
_TRIAL_SHARE = 0.03  # of the steps so far: a trial's usual size
_CHUNK_TO_TRIAL = 3  # so that most steps go to learning
_LAST_TRIAL_SHARE = 0.15  # of a run's steps, at most
_FIRST_TRIAL_STEPS = 10_000
_LEAST_TRIAL_STEPS = 1_000  # that a trial may take in each copy
_LEAST_CAP = 100_000  # on a training episode that has no time limit
_TRIAL_SEEDS = 1 << 29  # where they start; those of chunks count from 0
_CONFIRMING_EPISODES = 1 << 29  # the number of the first trial episode that may confirm a target


class Run:
    """Takes a learner through what remains of its schedule."""

    def __init__(
        self, training: Training, env: Env, callback: Callable[[Episode], Any] | None = None
    ) -> None:
        self._training = training
        self._schedule = training.schedule
        self._callback = callback
        self._runner = VectorRunner(training, env) if is_copies(env) else Runner(training, env)
        self._copies = self._runner.copies
        ladder = getattr(training.learner, "ladder", None) if training.keep_best else None
        self._tuning = None if ladder is None else Tuning(training, ladder, self._runner)
        self._sides = 1 if ladder is None else 2  # two that learn leave half as many steps for trials

    def status(self) -> Status:
        """Show how the run stands, with the learning curve so far."""

        schedule = self._schedule
        champion = self._training.champion
        steps, returns, _ = self._training.history.smoothed().T
        text = f"{schedule.steps:,} steps"
        if len(returns):
            text += f", exploring at {returns[-1]:.4g}"
        if champion is not None and champion.returns:
            text += f", best rules {champion.mean:.4g}"
        chart = (
            Chart([Series(steps, returns)], x_label="steps", y_label="return", height=8)
            if len(steps) > 1
            else None
        )
        return Status((schedule.steps - schedule.start) / max(1, schedule.goal - schedule.start), text, chart)

    def complete(self, save: Callable[[], None] | None) -> None:
        """Run to the end, or until the callback or Ctrl-C stops it.

        The first save follows the first round, so an environment that cannot be played leaves no file.
        """
        with self._runner.interrupts:
            self.advance(0)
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
        return self._schedule.remaining > 0 and not (
            self._runner.is_dismissed or self._runner.interrupts.pressed
        )

    def _round(self) -> None:
        """Learn or tune for one chunk, and then try the new rules."""
        training = self._training
        schedule = self._schedule
        tuning = self._tuning
        if schedule.steps == schedule.start:
            self._open_run()
            if not self._goes_on():
                return
        start = schedule.steps
        room = schedule.remaining - self._last_trial_steps()
        usual = room if tuning and room < 1.5 * schedule.next_chunk else min(room, schedule.next_chunk)
        is_tuned = tuning is not None and tuning.is_due(usual == room)
        if tuning and is_tuned:
            training.learner.journal.begin(Phase.TUNING)
            tuning.tune(usual, room, self._note_tuned)
        else:
            self._train(usual, room)
        is_last = schedule.remaining < self._last_trial_steps() + self._copies
        before = schedule.steps
        if tuning:
            tuning.note_chunk(before - start, is_tuned)
        if (training.keep_best or schedule.target is not None) and not self._runner.is_stopping():
            policy = tuning.policy() if tuning and is_tuned else training.learner.policy()
            self._judge(Champion(policy), schedule.remaining if is_last else self._most_trial_steps())
            if tuning:
                tuning.note_verdict(is_tuned, policy)
        for_trials = _CHUNK_TO_TRIAL * self._sides * (schedule.steps - before)
        schedule.next_chunk = min(max(SHORTEST_CHUNK, schedule.steps // 50, for_trials), _LONGEST_CHUNK)
        if is_last:
            self._train(schedule.remaining, schedule.remaining)
        if 0 < schedule.remaining < self._copies:  # too few for a step of every copy
            schedule.goal = schedule.steps

    def _open_run(self) -> None:
        """Play the rules that the agent was given, or go on with a trial that short runs have no room for."""
        training = self._training
        schedule = self._schedule
        champion = training.champion
        if champion is None:
            return
        if not schedule.chunks:
            most = min(schedule.remaining // 4, _FIRST_TRIAL_STEPS)
            self._conclude(hold_trial(champion, None, self._player, 0, most, self._copies), champion)
            return
        wait = max(SHORTEST_CHUNK, schedule.steps // 10, _CHUNK_TO_TRIAL * champion.steps(self._copies))
        if schedule.steps - schedule.last_verdict < wait:
            return
        tuning = self._tuning
        latest = tuning.policy if tuning and tuning.is_due(is_last=True) else training.learner.policy
        challenger = training.challenger = training.challenger or Champion(latest())
        before = len(champion.returns) + len(challenger.returns)
        self._judge(challenger, self._most_trial_steps())
        if len(champion.returns) + len(challenger.returns) == before:  # no episode fits in so short a run
            training.challenger = None
            schedule.last_verdict = schedule.steps

    def _note_tuned(self, outcome: Outcome) -> bool:
        if outcome.finished:
            self._record([Rollout(*outcome)], 0)
        return not self._runner.is_stopping()

    def _most_trial_steps(self) -> int:
        schedule = self._schedule
        for_copies = min(_LEAST_TRIAL_STEPS * self._copies, (schedule.goal - schedule.start) // 10)
        return max(_LEAST_TRIAL_STEPS, for_copies, schedule.steps // 4)

    def _last_trial_steps(self) -> int:
        if not self._training.keep_best:
            return 0
        schedule = self._schedule
        champion = self._training.champion
        wanted = max(_TRIAL_SHARE * schedule.goal, 1.1 * champion.steps(self._copies) if champion else 0)
        return int(min(wanted, _LAST_TRIAL_SHARE * (schedule.goal - schedule.start)))

    def _train(self, usual: int, most: int) -> None:
        """Learn from whole episodes until the `usual` steps are taken, but cut one off at `most`."""
        schedule = self._schedule
        first = schedule.steps
        seed: int | None = schedule.seed(schedule.chunks * self._copies)  # copy n adds n to it
        schedule.chunks += 1
        while schedule.steps - first < usual and schedule.steps + self._copies <= first + most:
            if self._runner.is_stopping():
                return
            self._training.learner.journal.begin(Phase.LEARNING)
            self._training.latest = None
            longest = self._runner.time_limit or self._patience()
            for episodes in self._runner.learn(seed, first + usual, first + most, longest):
                self._record(episodes, longest)
            seed = None

    def _patience(self) -> int:
        """Return where to cut off an episode that has no time limit."""
        history = self._training.history
        least = max(HORIZON, _LEAST_CAP // self._copies)
        if history.horizon and not np.ptp(history.returns):  # only an ending could teach anything
            return max(least, self._schedule.steps)
        return max(least, 2 * history.longest)

    def _record(self, episodes: list[Rollout], longest: int) -> None:
        """Enter episodes in the history. One that the budget or Ctrl-C cut off is no whole episode."""
        history = self._training.history
        now = self._schedule.steps
        stretches = []
        for episode in episodes:
            total, length = episode.total, episode.length
            if episode.ended or length == self._runner.time_limit:
                if history.horizon:  # the task does end, so returns over the horizon no longer count
                    self._training.forget_records()
                self._enter(history.add, now, total, length)
            elif not (self._runner.time_limit or history.longest):
                for number, (before, after) in enumerate(pairwise(episode.totals), 1):
                    stretches.append((now - self._copies * (length - number * HORIZON), after - before))
            elif length == longest:
                self._enter(history.add_unended, now, total, length)
        for step, total in sorted(stretches, key=itemgetter(0)):
            self._enter(history.add_unended, step, total, HORIZON)

    def _enter(self, add: Callable[[int, float, int], None], step: int, total: float, length: int) -> None:
        add(step, total, length)
        if self._callback is not None and not self._runner.is_dismissed:
            answer = self._callback(Episode(step, total, length))
            self._runner.is_dismissed = answer is not None and not answer
            self._training.latest = None

    def _judge(self, challenger: Champion, most: int) -> None:
        self._training.learner.journal.begin(Phase.TRIAL)
        usual = int(_TRIAL_SHARE * self._schedule.steps / self._sides)
        most = min(most, self._schedule.remaining)
        winner = hold_trial(challenger, self._training.champion, self._player, usual, most, self._copies)
        self._conclude(winner, challenger)

    def _conclude(self, winner: Champion | None, challenger: Champion) -> None:
        """Act on a trial's verdict. If the challenger won, try to confirm the target with it."""
        if winner is None:
            return
        training = self._training
        schedule = self._schedule
        target = schedule.target
        best = winner.whole_episodes()
        if best.returns:
            training.history.add_trial(Trial(schedule.steps, best.mean, best.mean_length))
        # A winner with no whole episode has no record to defend, so the latest rules then act.
        training.champion = best if training.keep_best and best.returns else None
        training.challenger = None
        schedule.last_verdict = schedule.steps
        if target is not None and winner is challenger and can_confirm(target, best, schedule.remaining):
            first = _CONFIRMING_EPISODES + schedule.steps
            if seen := confirms(target, self._player(best.policy), first, schedule.remaining, schedule.steps):
                schedule.reached = True
                schedule.confirming_episodes = seen.count
                schedule.confirmed_mean = target + seen.mean

    def _player(self, policy: Policy) -> Play:
        """Asked for an episode, it plays that and the following ones, one in each copy."""
        play = self._runner.player([RuleActor(policy) for _ in range(self._copies)])
        schedule = self._schedule
        history = self._training.history
        played: dict[int, Outcome] = {}
        # With no time limit, rules that go round in circles could otherwise never be judged.
        horizon = 0 if self._runner.time_limit else history.horizon or max(HORIZON, 2 * history.longest)

        def counted(number: int, cap: int) -> Outcome:
            if number not in played:
                cap = min(cap, horizon or cap, schedule.remaining // self._copies)
                outcomes, steps = play(schedule.seed(_TRIAL_SEEDS + number), cap)
                schedule.steps += steps
                played.update(enumerate(outcomes, number))
            outcome = played.pop(number)
            return outcome._replace(finished=True) if horizon and outcome.length == horizon else outcome

        return counted
