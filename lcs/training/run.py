"""A training run: stints of learning, each followed by a trial of the rules.

Every stint starts from a seeded reset. The state between two rounds therefore needs nothing from the
environment, and a run that resumes from there repeats an unbroken one exactly.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from ga.support.terminal import Interrupts
from lcs.journal import Phase
from lcs.policy import Policy
from lcs.training.actors import apart
from lcs.training.environment import Env
from lcs.training.history import HORIZON, Episode
from lcs.training.mutants import Mutants
from lcs.training.opening import is_copies
from lcs.training.playing import GRACE, Outcome
from lcs.training.stage import Lived, SingleStage, Stage
from lcs.training.state import SHORTEST_STINT, Training
from lcs.training.trials import Champion, Play, can_confirm, confirms, hold_trial
from lcs.training.tuning import Tuning

CHECKPOINT_SECONDS = 5.0
_SAVES_APART = 20  # times the length of a save, at least
_LONGEST_STINT = 200_000
_TRIAL_SHARE = 0.03  # of the steps so far: a trial's usual size
_STINT_TO_TRIAL = 3  # so that most steps go to learning
_LAST_TRIAL_SHARE = 0.15  # of a run's steps, at most
_FIRST_TRIAL_STEPS = 10_000
_LEAST_TRIAL_STEPS = 1_000  # that a trial may take in each copy
_LEAST_CAP = 100_000  # on a training episode that has no time limit
_TRIAL_SEEDS, _CONFIRMING_SEEDS = 1 << 29, 1 << 30  # where they start; stints count from 0


class Run:
    """Takes a learner through what remains of its schedule."""

    def __init__(
        self, training: Training, env: Env, callback: Callable[[Episode], Any] | None = None
    ) -> None:
        self._training, self._schedule, self._callback = training, training.schedule, callback
        self._interrupts, self._dismissed = Interrupts(), False  # the latter by the callback
        self._stage = stage = self._stage_in(env)
        self._copies, self._time_limit = stage.copies, stage.time_limit
        self._judged = training.keep_best or self._schedule.target is not None
        ladder = getattr(training.learner, "ladder", None) if training.keep_best else None
        self._tuning = None
        if ladder is not None:
            self._tuning = Tuning(training, ladder, Mutants(training.learner.interface, stage))
        self._sides = 1 if ladder is None else 2  # two that learn leave half as many steps for trials

    def complete(self, save: Callable[[], None] | None) -> None:
        """Run to the end, or until the callback or Ctrl-C stops it.

        The first save follows the first round, so an environment that cannot be played leaves no file.
        """
        with self._interrupts:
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
        return self._schedule.remaining > 0 and not (self._dismissed or self._interrupts.pressed)

    def _stopping(self) -> bool:
        return self._dismissed or self._interrupts.waited(GRACE)

    def _stage_in(self, env: Env) -> Stage:
        if not is_copies(env):
            return SingleStage(self._training, env, self._interrupts, self._stopping)
        from lcs.training.vector_stage import VectorStage

        return VectorStage(self._training, env, self._interrupts, self._stopping)

    def _round(self) -> None:
        schedule = self._schedule
        if schedule.steps == schedule.start:
            self._open_run()
            if not self._goes_on():
                return
        room = schedule.remaining - self._last_trial_steps()
        tuning, start = self._tuning, schedule.steps
        usual = room if tuning and room < 1.5 * schedule.next_stint else min(room, schedule.next_stint)
        is_tuned = tuning is not None and tuning.is_due(usual == room)
        if tuning and is_tuned:
            self._training.learner.journal.begin(Phase.TUNING)
            tuning.tune(usual, room, self._note_tuned)
        else:
            self._train(usual, room)
        is_last = schedule.remaining < self._last_trial_steps() + self._copies
        before = schedule.steps
        if tuning:
            tuning.note_stint(before - start, is_tuned)
        if self._judged and not self._stopping():
            policy = tuning.policy() if tuning and is_tuned else self._training.learner.policy()
            self._judge(Champion(policy), schedule.remaining if is_last else self._most_trial_steps())
            if tuning:
                champion = self._training.champion
                tuning.note_verdict(is_tuned, champion is not None and champion.policy is policy)
        stint = max(
            SHORTEST_STINT, schedule.steps // 50, _STINT_TO_TRIAL * self._sides * (schedule.steps - before)
        )
        schedule.next_stint = min(stint, _LONGEST_STINT)
        if is_last:
            self._train(schedule.remaining, schedule.remaining)
        if 0 < schedule.remaining < self._copies:  # too few for a step of every copy
            schedule.goal = schedule.steps

    def _open_run(self) -> None:
        """Play the rules that the agent was given, or go on with a trial that short runs have no room for."""
        training, schedule, champion = self._training, self._schedule, self._training.champion
        if champion is None:
            return
        if not schedule.stints:
            most = min(schedule.remaining // 4, _FIRST_TRIAL_STEPS)
            self._conclude(hold_trial(champion, None, self._player, 0, most, self._copies), champion)
            return
        wait = max(SHORTEST_STINT, schedule.steps // 10, _STINT_TO_TRIAL * champion.steps(self._copies))
        if schedule.steps - schedule.last_verdict < wait:
            return
        tuning = self._tuning
        latest = tuning.policy if tuning and tuning.is_due(is_last=True) else training.learner.policy
        challenger = training.challenger = training.challenger or Champion(latest())
        before = len(champion.returns) + len(challenger.returns)
        self._judge(challenger, self._most_trial_steps())
        if len(champion.returns) + len(challenger.returns) == before:  # no episode fits in so short a run
            training.challenger, schedule.last_verdict = None, schedule.steps

    def _note_tuned(self, outcome: Outcome) -> bool:
        if outcome.finished:
            self._record([(outcome, [])], 0)
        return not self._stopping()

    def _most_trial_steps(self) -> int:
        schedule = self._schedule
        for_copies = min(_LEAST_TRIAL_STEPS * self._copies, (schedule.goal - schedule.start) // 10)
        return max(_LEAST_TRIAL_STEPS, for_copies, schedule.steps // 4)

    def _last_trial_steps(self) -> int:
        if not self._training.keep_best:
            return 0
        schedule, champion = self._schedule, self._training.champion
        wanted = max(_TRIAL_SHARE * schedule.goal, 1.1 * champion.steps(self._copies) if champion else 0)
        return int(min(wanted, _LAST_TRIAL_SHARE * (schedule.goal - schedule.start)))

    def _train(self, usual: int, most: int) -> None:
        """Learn from whole episodes until the `usual` steps are taken, but cut one off at `most`."""
        schedule, first = self._schedule, self._schedule.steps
        seed: int | None = schedule.seed(schedule.stints * self._copies)  # copy n adds n to it
        schedule.stints += 1
        while schedule.steps - first < usual and schedule.steps + self._copies <= first + most:
            if self._stopping():
                return
            self._training.learner.journal.begin(Phase.LEARNING)
            self._training.latest, longest = None, self._time_limit or self._patience()
            for episodes in self._stage.learn(seed, first + usual, first + most, longest):
                self._record(episodes, longest)
            seed = None

    def _patience(self) -> int:
        """Return where to cut off an episode that has no time limit."""
        history, least = self._training.history, max(HORIZON, _LEAST_CAP // self._copies)
        if history.horizon and not np.ptp(history.returns):  # only an ending could teach anything
            return max(least, self._schedule.steps)
        return max(least, 2 * history.longest)

    def _record(self, episodes: list[Lived], longest: int) -> None:
        """Enter episodes in the history. One that the budget or Ctrl-C cut off is no whole episode."""
        history, now, stretches = self._training.history, self._schedule.steps, []
        for (total, length, ended), totals in episodes:
            if ended or length == self._time_limit:
                if history.horizon:  # the task does end, so returns over the horizon no longer count
                    self._training.forget_records()
                self._enter(history.add, now, total, length)
            elif not (self._time_limit or history.longest):
                for number, (before, after) in enumerate(pairwise(totals), 1):
                    stretches.append((now - self._copies * (length - number * HORIZON), after - before))
            elif length == longest:
                self._enter(history.add_unended, now, total, length)
        for step, total in sorted(stretches, key=itemgetter(0)):
            self._enter(history.add_unended, step, total, HORIZON)

    def _enter(self, add: Callable[[int, float, int], None], step: int, total: float, length: int) -> None:
        add(step, total, length)
        if self._callback is not None and not self._dismissed:
            answer = self._callback(Episode(step, total, length))
            self._dismissed = answer is not None and not answer
            self._training.latest = None

    def _judge(self, challenger: Champion, most: int) -> None:
        training, schedule = self._training, self._schedule
        training.learner.journal.begin(Phase.TRIAL)
        usual, most = int(_TRIAL_SHARE * schedule.steps / self._sides), min(most, schedule.remaining)
        winner = hold_trial(challenger, training.champion, self._player, usual, most, self._copies)
        self._conclude(winner, challenger)

    def _conclude(self, winner: Champion | None, challenger: Champion) -> None:
        """Act on a trial's verdict. If the challenger won, try to confirm the target with it."""
        if winner is None:
            return
        training, schedule, target = self._training, self._schedule, self._schedule.target
        best, policy = winner.whole_episodes(), challenger.policy
        training.history.add_trial(schedule.steps, best.returns, best.lengths)
        # A winner with no whole episode has no record to defend, so the latest rules then act.
        training.champion = best if training.keep_best and best.returns else None
        training.challenger, schedule.last_verdict = None, schedule.steps
        if target is not None and winner is challenger and can_confirm(target, best, schedule.remaining):
            first = _CONFIRMING_SEEDS - _TRIAL_SEEDS + schedule.steps
            if seen := confirms(target, self._player(policy), first, schedule.remaining, schedule.steps):
                schedule.reached, schedule.confirming_episodes = True, seen.count
                schedule.confirmed_mean = target + seen.mean

    def _player(self, policy: Policy) -> Play:
        """Asked for an episode, it plays that and the following ones, one in each copy."""
        play, schedule = self._stage.player([apart(policy) for _ in range(self._copies)]), self._schedule
        history, played = self._training.history, dict[int, Outcome]()
        # With no time limit, rules that go round in circles could otherwise never be judged.
        horizon = 0 if self._time_limit else history.horizon or max(HORIZON, 2 * history.longest)

        def counted(number: int, cap: int) -> Outcome:
            if number not in played:
                cap = min(cap, horizon or cap, schedule.remaining // self._copies)
                heat = play(schedule.seed(_TRIAL_SEEDS + number), cap)
                schedule.steps += heat.steps
                played.update(enumerate(heat.outcomes, number))
            outcome = played.pop(number)
            return outcome._replace(finished=True) if horizon and outcome.length == horizon else outcome

        return counted
