"""Trials between the latest rules and the best found so far, and the confirmation of a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from lcs.policy import Policy
from lcs.training.evaluation import Outcome

Play = Callable[[int, int], Outcome]  # takes the episode's number, which fixes its seed, and a cap

_FEWEST_EPISODES, _MOST_EPISODES = 5, 3_000
_CLEARLY = 2.5  # standard errors behind, at which a challenger is dropped early
_LENIENCY = 0.5  # standard errors: the champion's record was picked for being high, and so flatters it
_HASTE = 1e-9  # a step: between equal returns, the sooner gain or the later loss wins
_CONFIRMING_EPISODES, _CONFIRMING_STEPS = 20, 5_000


@dataclass(frozen=True)
class Champion:
    """A policy and its record on the trial episodes 0, 1, 2 and so on."""

    policy: Policy
    returns: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)

    @property
    def mean(self) -> float:
        return sum(self.returns) / len(self.returns) if self.returns else -math.inf

    def enter(self, outcome: Outcome) -> Outcome:
        """Add the next episode to the record, if it was finished."""
        if outcome.finished:
            self.returns.append(outcome.total_reward)
            self.lengths.append(outcome.length)
        return outcome


class _Tally:
    """A running mean and its standard error (Welford)."""

    def __init__(self) -> None:
        self.count, self.mean, self._squares = 0, 0.0, 0.0

    def add(self, value: float) -> None:
        self.count += 1
        shift = value - self.mean
        self.mean += shift / self.count
        self._squares += shift * (value - self.mean)

    def bound(self, errors: float) -> float:
        """Return the mean plus this many standard errors."""
        return self.mean + errors * math.sqrt(self._squares / max(1, self.count - 1) / self.count)


def hold_trial(
    policy: Policy, champion: Champion | None, player: Callable[[Policy], Play], usual: int, most: int
) -> Champion | None:
    """Play `policy` and the champion on the same episodes, and return the winner; None without evidence.

    The trial covers the champion's record, and goes on until it has taken the `usual` steps, so that
    a lucky start is found out. It never takes over `most`.
    """
    challenger, rival, lead, spent = Champion(policy), champion or Champion(policy), _Tally(), 0
    play, defend = player(policy), player(rival.policy)
    for number in range(_MOST_EPISODES):
        if spent >= most or (spent >= usual and number >= max(_FEWEST_EPISODES, len(rival.returns))):
            break
        total, length, finished = challenger.enter(play(number, most - spent))
        spent += length
        if finished and champion is not None and number == len(champion.returns) and spent < most:
            spent += champion.enter(defend(number, most - spent)).length
        if number < len(rival.returns) and (finished or length > rival.lengths[number]):
            lead.add(_merit(total, length) - _merit(rival.returns[number], rival.lengths[number]))
        if not finished or (4 * spent >= usual and lead.count >= 3 and lead.bound(_CLEARLY) < 0):
            break
    if lead.count:
        return challenger if lead.bound(_LENIENCY) >= 0 else champion
    return challenger if challenger.returns else None


def _merit(total: float, length: int) -> float:
    return total * (1 - _HASTE * length)


def can_confirm(target: float, champion: Champion, most: int) -> bool:
    """Say whether the record is good enough, and `most` steps are enough, to try."""
    usual_length = sum(champion.lengths) / max(1, len(champion.lengths))
    return champion.mean >= target and most >= max(_CONFIRMING_STEPS, _CONFIRMING_EPISODES * usual_length)


def confirms(target: float, play: Play, first: int, most: int) -> bool:
    """Play episodes from number `first` on, until their mean is clearly at the target or is not."""
    excess, spent = _Tally(), 0
    while spent < most:
        total, length, finished = play(first + excess.count, most - spent)
        if not finished:
            break
        excess.add(total - target)
        spent += length
        if excess.count >= _FEWEST_EPISODES and excess.bound(0.5) < 0:
            break
        if excess.count >= _CONFIRMING_EPISODES and spent >= _CONFIRMING_STEPS:
            if excess.bound(-2) >= 0:
                return True
            if excess.count >= 5 * _CONFIRMING_EPISODES:
                break
    return False
