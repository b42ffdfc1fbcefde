"""Sharing a run's steps between the bucket brigade and the tuning of a ladder; see `lcs.discovery.ladder`."""

import math
from collections.abc import Callable

import numpy as np

from lcs.arrays import Floats
from lcs.discovery.ladder import (
    FIRST_GENERATIONS,
    Ladder,
    freeze_ladder,
    note_readings,
    plays_whole,
    run_generation,
    start_afresh,
)
from lcs.policy import Policy
from lcs.replay import stored_readings
from lcs.training.history import HORIZON
from lcs.training.mutants import Mutants
from lcs.training.playing import Outcome
from lcs.training.state import Training

_TRAILING_SHARE = 0.2  # of the steps, while the leader is still improving
_FAIR_START = 120_000  # steps, until which the ladder gets half of them even if it trails
_PROGRESS = 0.1  # of all the gain so far counts as improving
_PATIENCE, _STUCK = 1.5, 2.5  # times the steps at the last improvement
_SHORTEST_CAP, _CAP_GROWTH = 100, 0.7  # an episode is cut off after this times √(the ladder's steps)
_LONG = 4 * _SHORTEST_CAP  # in an episode no longer than this, what is cut off changes little
_FALLS = 3  # times the usual length of an episode that ends early
_WANDERING = 1_500  # steps


class Tuning:
    """The ladder's part in a run."""

    def __init__(self, training: Training, ladder: Ladder, mutants: Mutants) -> None:
        self._training, self._ladder, self._progress = training, ladder, ladder.progress
        self._mutants, self._length = mutants, mutants.time_limit or HORIZON  # of a whole episode

    def is_due(self, is_last: bool) -> bool:
        """Say whether the next stint is the ladder's. A run's last goes to the leader."""
        if is_last or not self._progress.improved_at:
            return bool(self._progress.leads)
        return bool(self._progress.owed > 0)

    def note_stint(self, steps: int, was_tuned: bool) -> None:
        """The side that trails gets a small share of the steps, and half once the leader has stalled."""
        progress = self._progress
        share = _TRAILING_SHARE if self._training.schedule.steps < _PATIENCE * progress.improved_at else 0.5
        if not progress.leads and progress.steps < _FAIR_START:  # a ladder's gains come suddenly
            share = 0.5
        progress.owed += steps * ((1 - share if progress.leads else share) - was_tuned)

    def note_verdict(self, was_tuned: bool, has_won: bool) -> None:
        progress, champion = self._progress, self._training.champion
        progress.leads = was_tuned if has_won else progress.leads
        if champion is None or not champion.returns:
            return
        if not progress.improved_at:
            progress.first_return = progress.improved_to = champion.mean
        if not progress.improved_at or champion.mean > progress.improved_to + _PROGRESS * (
            progress.improved_to - progress.first_return
        ):
            progress.improved_to, progress.improved_at = champion.mean, self._training.schedule.steps

    def tune(self, usual: int, most: int, note_episode: Callable[[Outcome], bool]) -> None:
        """Run whole generations until the `usual` steps are taken, but give up at `most`.

        `note_episode` is told of each episode, and says whether to go on.
        """
        schedule, ladder, learner = self._training.schedule, self._ladder, self._training.learner
        first, falls = schedule.steps, list[int]()
        if self._is_stuck():
            start_afresh(ladder)
            self._progress.restarted_at = first
            note_readings(ladder, self._mutants.wander(schedule, min(most, _WANDERING), _SHORTEST_CAP))
        if not ladder.moments.any():
            note_readings(ladder, stored_readings(learner.inputs, learner.replay, 1_000))

        def note(outcome: Outcome) -> bool:
            schedule.steps += outcome.length
            self._progress.steps += outcome.length
            if outcome.finished and outcome.length < self._length:
                falls.append(outcome.length)
            return note_episode(outcome)

        def score(weights: Floats) -> Floats | None:
            return self._mutants.play(weights, seeds, cap, first + most - schedule.steps, note)

        while schedule.steps - first < usual:
            generation = int(self._progress.generations)
            rng = np.random.default_rng([schedule.seeds, int(self._progress.steps)])
            seeds = rng.integers(1 << 31, size=64)
            cap = max(_SHORTEST_CAP, int(_CAP_GROWTH * math.sqrt(self._progress.steps)))
            if (
                self._progress.failure_length
            ):  # what comes long after the usual fall tells less than another start would
                cap = min(cap, max(_SHORTEST_CAP, int(_FALLS * self._progress.failure_length)))
            cap = max(cap, self._length) if plays_whole(ladder) else cap
            run_generation(ladder, score, rng)
            if self._progress.generations == generation:
                return
            note_readings(ladder, self._mutants.readings())
            if falls:
                self._progress.failure_length = np.median(falls)
                falls.clear()

    def _is_stuck(self) -> bool:
        """Where long episodes never end early, short ones may favour one good lunge over a steady gait."""
        progress, training = self._progress, self._training
        runs_on = _LONG < self._length == training.history.lengths.min(initial=self._length)
        has_stalled = training.schedule.steps > _STUCK * max(progress.improved_at, progress.restarted_at)
        return bool(runs_on and has_stalled and progress.generations >= FIRST_GENERATIONS)

    def policy(self) -> Policy:
        return freeze_ladder(self._ladder, self._training.learner.interface, self._mutants.readings())
