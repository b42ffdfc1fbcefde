"""Sharing a run's steps between the bucket brigade and the tuning of a ladder; see `lcs.discovery.ladder`."""

import math
from collections.abc import Callable
from itertools import cycle, product
from typing import Any

import numpy as np

from lcs.arrays import Floats, Ints
from lcs.discovery.ladder import (
    FIRST_GENERATIONS,
    Ladder,
    LadderPolicy,
    freeze_ladder,
    note_readings,
    plays_whole,
    run_generation,
    start_afresh,
)
from lcs.message_list import Interface
from lcs.policy import Policy
from lcs.replay import stored_readings
from lcs.training.playing import Actor, Outcome, actor_for, random_beside
from lcs.training.runners import PlayBatch, Runner
from lcs.training.state import HORIZON, Schedule, Training

_TRAILING_SHARE = 0.2  # of the steps, while the leader is still improving
_FAIR_START = 120_000  # steps, until which the ladder gets half of them even if it trails
_PROGRESS = 0.1  # of all the gain so far counts as improving
_PATIENCE = 1.5  # times the steps at the last improvement
_STUCK = 2.5  # likewise
_SHORTEST_CAP = 100
_CAP_GROWTH = 0.7  # an episode is cut off after this times √(the ladder's steps)
_LONG = 4 * _SHORTEST_CAP  # in an episode no longer than this, what is cut off changes little
_FALLS = 3  # times the usual length of an episode that ends early
_WANDERING = 1_500  # steps
_SPACING = 3  # steps between the readings that are noted


class Tuning:
    """The ladder's part in a run."""

    def __init__(self, training: Training, ladder: Ladder, runner: Runner) -> None:
        self._training = training
        self._ladder = ladder
        self._progress = ladder.progress
        self._mutants = Mutants(training.learner.interface, runner)
        self._length = runner.time_limit or HORIZON  # of a whole episode

    def is_due(self, is_last: bool) -> bool:
        """Say whether the next chunk is the ladder's. A run's last goes to the leader."""
        if is_last or not self._progress.improved_at:
            return bool(self._progress.leads)
        return bool(self._progress.owed > 0)

    def note_chunk(self, steps: int, was_tuned: bool) -> None:
        """The side that trails gets a small share of the steps, and half once the leader has stalled."""
        progress = self._progress
        share = _TRAILING_SHARE if self._training.schedule.steps < _PATIENCE * progress.improved_at else 0.5
        if not progress.leads and progress.steps < _FAIR_START:  # a ladder's gains come suddenly
            share = 0.5
        progress.owed += steps * ((1 - share if progress.leads else share) - was_tuned)

    def note_verdict(self, was_tuned: bool, challenger: Policy) -> None:
        progress = self._progress
        champion = self._training.champion
        if champion is not None and champion.policy is challenger:
            progress.leads = was_tuned
        if champion is None or not champion.returns:
            return
        if not progress.improved_at:
            progress.first_return = progress.improved_to = champion.mean
        if not progress.improved_at or champion.mean > progress.improved_to + _PROGRESS * (
            progress.improved_to - progress.first_return
        ):
            progress.improved_to = champion.mean
            progress.improved_at = self._training.schedule.steps

    def tune(self, usual: int, most: int, note_episode: Callable[[Outcome], bool]) -> None:
        """Run whole generations until the `usual` steps are taken, but give up at `most`.

        `note_episode` is told of each episode, and says whether to go on.
        """
        schedule = self._training.schedule
        learner = self._training.learner
        ladder = self._ladder
        progress = self._progress
        first = schedule.steps
        falls = []
        if self._is_stuck():
            start_afresh(ladder)
            progress.restarted_at = first
            note_readings(ladder, self._mutants.wander(schedule, min(most, _WANDERING), _SHORTEST_CAP))
        if not ladder.moments.any():
            note_readings(ladder, stored_readings(learner.inputs, learner.replay, 1_000))

        def note(outcome: Outcome) -> bool:
            schedule.steps += outcome.length
            progress.steps += outcome.length
            if outcome.finished and outcome.length < self._length:
                falls.append(outcome.length)
            return note_episode(outcome)

        def score(weights: Floats) -> Floats | None:
            return self._mutants.play(weights, seeds, cap, first + most - schedule.steps, note)

        while schedule.steps - first < usual:
            generation = int(progress.generations)
            rng = np.random.default_rng([schedule.seeds, int(progress.steps)])
            seeds = rng.integers(1 << 31, size=64)
            cap = max(_SHORTEST_CAP, int(_CAP_GROWTH * math.sqrt(progress.steps)))
            if progress.failure_length:  # what comes long after a fall tells less than another start
                cap = min(cap, max(_SHORTEST_CAP, int(_FALLS * progress.failure_length)))
            cap = max(cap, self._length) if plays_whole(ladder) else cap
            run_generation(ladder, score, rng)
            if progress.generations == generation:
                return
            note_readings(ladder, self._mutants.readings())
            if falls:
                progress.failure_length = np.median(falls)
                falls.clear()

    def _is_stuck(self) -> bool:
        """Where long episodes never end early, short ones may favour one good lunge over a steady gait."""
        progress = self._progress
        training = self._training
        runs_on = _LONG < self._length == training.history.lengths.min(initial=self._length)
        has_stalled = training.schedule.steps > _STUCK * max(progress.improved_at, progress.restarted_at)
        return bool(runs_on and has_stalled and progress.generations >= FIRST_GENERATIONS)

    def policy(self) -> Policy:
        return freeze_ladder(self._ladder, self._training.learner.interface, self._mutants.readings())


class _Sampler:
    """An actor that shows one in `spacing` of its observations. In a copy that plays on, it shows no more."""

    def __init__(self, actor: Actor, see: Callable[[Any], None], spacing: int) -> None:
        self._actor = actor
        self._see = see
        self._spacing = spacing

    def begin(self, seed: int | None) -> None:
        self._actor.begin(seed)
        self._turns = cycle([1] if seed is None else range(self._spacing))

    def act(self, observation: Any, mask: Any) -> Any:
        action = self._actor.act(observation, mask)
        if not next(self._turns):
            self._see(observation)
        return action


class Mutants:
    """Plays ladders with any weights, one in each copy of the environment, and notes their readings."""

    def __init__(self, interface: Interface, runner: Runner) -> None:
        self._detectors = interface.detectors
        self._runner = runner
        self._rungs = [LadderPolicy(interface) for _ in range(runner.copies)]
        self._seen: list[Floats] = []
        self._play = self._player([rungs.policy for rungs in self._rungs], _SPACING)

    def play(
        self, weights: Floats, seeds: Ints, cap: int, most: int, note: Callable[[Outcome], bool]
    ) -> Floats | None:
        """Return what each mutant earns in `cap` steps; None if that takes over `most` steps.

        The two of a pair play one after the other, in the same copy and from the same seed. Copies that are
        left over play some pairs once more. `note` is told of all the steps, and says whether to go on.
        """
        copies = len(self._rungs)
        returns, plays = np.zeros((2, len(weights), 2))
        self._seen.clear()
        for first, side in product(range(0, len(weights), copies), range(2)):
            pairs = np.arange(first, first + copies) % len(weights)
            for rungs, pair in zip(self._rungs, pairs, strict=True):
                rungs.set_weights(weights[pair, side])
            outcomes, steps = self._play(int(seeds[first]), min(cap, most // copies))
            waiting = Outcome(0.0, steps - sum(outcome.length for outcome in outcomes), False)
            goes_on = [note(outcome) for outcome in (waiting, *outcomes)]
            if not all(goes_on) or not all(finished or length == cap for _, length, finished in outcomes):
                return None
            np.add.at(returns[:, side], pairs, [outcome.total_reward for outcome in outcomes])
            np.add.at(plays[:, side], pairs, 1)
            most -= steps
        return returns / plays

    def readings(self) -> Floats:
        """Return a sample of what the latest mutants saw."""
        return np.array(self._seen).reshape(-1, len(self._detectors.features))

    def wander(self, schedule: Schedule, steps: int, cap: int) -> Floats:
        """Return the readings of random play, since those of a stuck policy hardly vary."""
        copies = len(self._rungs)
        play = self._player([random_beside(rungs.policy) for rungs in self._rungs], 1)
        self._seen.clear()
        while steps >= copies and not self._runner.interrupts.pressed:
            _, taken = play(schedule.seed(schedule.steps), min(cap, steps // copies))
            schedule.steps += taken
            steps -= taken
        return self.readings()

    def _player(self, policies: list[Any], spacing: int) -> PlayBatch:
        space = self._runner.env.action_space
        return self._runner.player(
            [_Sampler(actor_for(each, space), self._see, spacing) for each in policies]
        )

    def _see(self, observation: Any) -> None:
        self._seen.append(self._detectors.layout.flatten(observation).copy())
