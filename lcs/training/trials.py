"""Trials between the latest rules and the best found so far, and the confirmation of a target."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lcs.policy import Policy
from lcs.training.playing import Outcome

Play = Callable[[int, int], Outcome]  # takes the episode's number, which fixes its seed, and a cap

_FEWEST_EPISODES = 5
_MOST_EPISODES = 3_000
ENOUGH_UNPAIRED = 10  # episodes on each side, where the two did not play from the same seeds
_MOST_OF_A_RECORD = 0.75
_CLEARLY = 2.5  # standard errors
_HASTE = 1e-9  # a step: between equal returns, the sooner gain or the later loss wins
_CONFIRMING_EPISODES = 20
_CONFIRMING_STEPS = 5_000
_MOST_FLAWLESS_STEPS = 50_000
_BEYOND_DOUBT = 3.0  # standard errors: a run tries many times, so two would now and then pass by luck


class RunningMean:
    """A running mean and its standard error (Welford 1962)."""

    count = 0
    mean = _total = _squares = 0.0

    def add(self, value: float) -> None:
        shift = value - self.mean
        self.count += 1
        self._total += value
        self.mean = self._total / self.count
        self._squares += shift * shift * (1 - 1 / self.count)

    def bound(self, errors: float) -> float:
        """Return the mean plus this many standard errors."""
        return self.mean + errors * math.sqrt(self._squares / max(1, self.count - 1) / self.count)

    @property
    def is_clear(self) -> bool:
        """Whether it is clearly not 0."""
        return self.count >= 3 and not self.bound(-_CLEARLY) <= 0 <= self.bound(_CLEARLY)


@dataclass
class Champion:
    """A policy and its record on the trial episodes 0, 1, 2 and so on.

    Attributes
    ----------
    is_given
        Whether it holds its place without having won a trial here, as the rules of a file do.
    cut_off
        The episodes of a challenger's record that the budget ended, after they had outlasted the champion's.
    """

    policy: Policy
    returns: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    is_given: bool = False
    cut_off: list[int] = field(default_factory=list)

    @property
    def mean(self) -> float:
        return sum(self.returns) / len(self.returns) if self.returns else -math.inf

    @property
    def mean_length(self) -> float:
        return sum(self.lengths) / max(1, len(self.lengths))

    def steps(self, copies: int) -> int:
        """Return what it takes to play the record again, if copies play together and wait for the slowest."""
        return copies * sum(max(self.lengths[n : n + copies]) for n in range(0, len(self.lengths), copies))

    def enter(self, number: int, outcome: Outcome, rival_lengths: Sequence[int] = ()) -> None:
        """Add the next episode to the record, if it was finished or outlasted the rival's."""
        has_outlasted = number < len(rival_lengths) and outcome.length > rival_lengths[number]
        if number == len(self.returns) and (outcome.finished or has_outlasted):
            self.returns.append(outcome.total_reward)
            self.lengths.append(outcome.length)
            if not outcome.finished:
                self.cut_off.append(number)

    def whole_episodes(self) -> "Champion":
        """Return the record up to the first episode that was cut off."""
        count = min(self.cut_off, default=len(self.returns))
        return replace(self, returns=self.returns[:count], lengths=self.lengths[:count], cut_off=[])


def hold_trial(
    challenger: Champion,
    champion: Champion | None,
    player: Callable[[Policy], Play],
    usual: int,
    most: int,
    copies: int = 1,
) -> Champion | None:
    """Extend both records on the same episodes, and return the winner; None if it is not yet known.

    This is the one rule by which the best rules are replaced. A challenger wins if it is clearly ahead.
    Against a champion that has itself only won a trial, it is enough to play most of that champion's
    record and not be behind.

    The trial goes on until it has taken the `usual` steps, so that a lucky start is found out. It never
    takes over `most`.
    """
    rival = champion or Champion(challenger.policy)
    record = len(rival.returns)
    lead = RunningMean()
    spent = 0
    sides = [(challenger, player(challenger.policy), rival.lengths)]
    if champion is not None:
        sides.append((champion, player(champion.policy), []))
    for first in range(0, _MOST_EPISODES, copies):
        if spent >= usual and first >= max(_FEWEST_EPISODES, record):
            break
        numbers = range(first, first + copies)
        for side, play, rival_lengths in sides:
            cap = (most - spent) // copies
            if len(side.returns) in numbers and cap > 0:
                outcomes = [play(number, cap) for number in numbers]
                spent += copies * max(outcome.length for outcome in outcomes)
                for number, outcome in zip(numbers, outcomes, strict=True):
                    side.enter(number, outcome, rival_lengths)
        played = min(len(side.returns) for side, _, _ in sides)
        for number in range(first, min(played, numbers.stop) if champion else 0):
            lead.add(_merit(challenger, number) - _merit(rival, number))
        if played < numbers.stop or (4 * spent >= usual and lead.is_clear and lead.mean < 0):
            break
    if champion is None:
        return challenger if challenger.returns else None
    if lead.is_clear:
        return challenger if lead.mean > 0 else champion
    if lead.count < (_FEWEST_EPISODES if champion.is_given else max(1, _MOST_OF_A_RECORD * record)):
        return None
    return challenger if lead.mean >= 0 and not champion.is_given else champion


def is_outplayed(champion: Champion, returns: Sequence[float]) -> bool:
    """Say whether these episodes of training, for all their exploration, clearly beat the champion's."""
    if min(len(returns), len(champion.returns)) < ENOUGH_UNPAIRED:
        return False
    error = math.sqrt(sum(np.var(sample, ddof=1) / len(sample) for sample in (returns, champion.returns)))
    return bool(np.mean(returns) - champion.mean > _CLEARLY * error)


def _merit(side: Champion, number: int) -> float:
    return side.returns[number] * (1 - _HASTE * side.lengths[number])


def can_confirm(target: float, champion: Champion, most: int) -> bool:
    """Say whether the record is good enough, and `most` steps are enough, to try."""
    return champion.mean >= target and most >= max(
        _CONFIRMING_STEPS, _CONFIRMING_EPISODES * champion.mean_length
    )


def confirms(target: float, play: Play, first: int, most: int, trained: int = 0) -> RunningMean | None:
    """Play episodes from number `first` on. Return their excess over the target, if it is clearly reached.

    Where every episode meets the target exactly, there is no margin for a miss that has not yet been seen.
    The more steps the rules were `trained` for, the rarer such a miss, so the longer it is looked for.
    """
    excess = RunningMean()
    spent = 0
    flawless = min(trained // 2, _MOST_FLAWLESS_STEPS)
    while spent < most:
        total, length, finished = play(first + excess.count, most - spent)
        if not finished:
            break
        excess.add(total - target)
        spent += length
        if excess.count >= _FEWEST_EPISODES and excess.bound(0.5) < 0:
            break
        if excess.count >= _CONFIRMING_EPISODES and spent >= _CONFIRMING_STEPS:
            if excess.bound(-_BEYOND_DOUBT) >= 0:
                if excess.mean > 0 or spent >= flawless:
                    return excess
            elif excess.count >= 5 * _CONFIRMING_EPISODES:
                break
    return None
