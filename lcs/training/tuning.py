"""Sharing a run's steps between the bucket brigade and the tuning of a ladder; see `lcs.discovery.ladder`."""

import math
from collections.abc import Callable

import numpy as np

from lcs.arrays import Floats
from lcs.discovery.ladder import (
    FALL,
    FIRST_GENERATIONS,
    FIRST_MARK,
    FRESH_START,
    GENERATIONS,
    LEADS,
    MARK,
    MARK_STEP,
    OWED,
    STEPS,
    Ladder,
    freeze_ladder,
    note_readings,
    plays_whole,
    run_generation,
    start_afresh,
)
from lcs.experience import stored_readings
from lcs.policy import Policy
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
        self._training, self._ladder, self._record = training, ladder, ladder.record
        self._mutants, self._length = mutants, mutants.time_limit or HORIZON  # of a whole episode

    def is_due(self, is_last: bool) -> bool:
        """Say whether the next stint is the ladder's. A run's last goes to the leader."""
        if is_last or not self._record[MARK_STEP]:
            return bool(self._record[LEADS])
        return bool(self._record[OWED] > 0)

    def note_stint(self, steps: int, was_tuned: bool) -> None:
        """The side that trails gets a small share of the steps, and half once the leader has stalled."""
        record = self._record
        share = _TRAILING_SHARE if self._training.schedule.steps < _PATIENCE * record[MARK_STEP] else 0.5
        if not record[LEADS] and record[STEPS] < _FAIR_START:  # a ladder's gains come suddenly
            share = 0.5
        record[OWED] += steps * ((1 - share if record[LEADS] else share) - was_tuned)

    def note_verdict(self, was_tuned: bool, has_won: bool) -> None:
        record, champion = self._record, self._training.champion
        record[LEADS] = was_tuned if has_won else record[LEADS]
        if champion is None or not champion.returns:
            return
        if not record[MARK_STEP]:
            record[FIRST_MARK] = record[MARK] = champion.mean
        if not record[MARK_STEP] or champion.mean > record[MARK] + _PROGRESS * (
            record[MARK] - record[FIRST_MARK]
        ):
            record[MARK], record[MARK_STEP] = champion.mean, self._training.schedule.steps

    def tune(self, usual: int, most: int, note_episode: Callable[[Outcome], bool]) -> None:
        """Run whole generations until the `usual` steps are taken, but give up at `most`.

        `note_episode` is told of each episode, and says whether to go on.
        """
        schedule, ladder, learner = self._training.schedule, self._ladder, self._training.learner
        first, falls = schedule.steps, list[int]()
        if self._is_stuck():
            start_afresh(ladder)
            self._record[FRESH_START] = first
            note_readings(ladder, self._mutants.wander(schedule, min(most, _WANDERING), _SHORTEST_CAP))
        if not ladder.moments.any():
            note_readings(ladder, stored_readings(learner.senses.board, learner.experience, 1_000))

        def note(outcome: Outcome) -> bool:
            schedule.steps += outcome.length
            self._record[STEPS] += outcome.length
            if outcome.finished and outcome.length < self._length:
                falls.append(outcome.length)
            return note_episode(outcome)

        def score(weights: Floats) -> Floats | None:
            return self._mutants.play(weights, seeds, cap, first + most - schedule.steps, note)

        while schedule.steps - first < usual:
            generation = int(self._record[GENERATIONS])
            rng = np.random.default_rng([schedule.seeds, int(self._record[STEPS])])
            seeds = rng.integers(1 << 31, size=64)
            cap = max(_SHORTEST_CAP, int(_CAP_GROWTH * math.sqrt(self._record[STEPS])))
            if self._record[FALL]:  # what comes long after the usual fall tells less than another start would
                cap = min(cap, max(_SHORTEST_CAP, int(_FALLS * self._record[FALL])))
            cap = max(cap, self._length) if plays_whole(ladder) else cap
            run_generation(ladder, score, rng)
            if self._record[GENERATIONS] == generation:
                return
            note_readings(ladder, self._mutants.readings())
            if falls:
                self._record[FALL] = np.median(falls)
                falls.clear()

    def _is_stuck(self) -> bool:
        """Where long episodes never end early, short ones may favour one good lunge over a steady gait."""
        record, training = self._record, self._training
        runs_on = _LONG < self._length == training.history.lengths.min(initial=self._length)
        has_stalled = training.schedule.steps > _STUCK * record[[MARK_STEP, FRESH_START]].max()
        return bool(runs_on and has_stalled and record[GENERATIONS] >= FIRST_GENERATIONS)

    def policy(self) -> Policy:
        return freeze_ladder(self._ladder, self._training.learner.body, self._mutants.readings())
