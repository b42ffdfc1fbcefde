"""Trials between the latest rules and the best found so far, and the confirmation of a target."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lcs.policy import Policy
from lcs.training.playing import Outcome
from lcs.training.racing import VOID, Tally, race

Play = Callable[[int, int], Outcome]  # takes the episode's number, which fixes its seed, and a cap

_FEWEST_EPISODES, _MOST_EPISODES = 5, 3_000
_CLEARLY = 2.5  # standard errors behind, at which a challenger is dropped early
_LENIENCY = 0.5  # standard errors: the champion's record was picked for being high, and so flatters it
_HASTE = 1e-9  # a step: between equal returns, the sooner gain or the later loss wins
_CONFIRMING_EPISODES, _CONFIRMING_STEPS = 20, 5_000
_MOST_FLAWLESS_STEPS = 50_000
_BEYOND_DOUBT = 3.0  # standard errors: a run tries many times, so two would now and then pass by luck


@dataclass(frozen=True)
class Champion:
    """A policy and its record on the trial episodes 0, 1, 2 and so on."""

    policy: Policy
    returns: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)

    @property
    def mean(self) -> float:
        return sum(self.returns) / len(self.returns) if self.returns else -math.inf

    def steps(self, copies: int) -> int:
        """Return what it takes to play the record again, if copies play in heats and wait for the slowest."""
        return copies * sum(max(self.lengths[n : n + copies]) for n in range(0, len(self.lengths), copies))

    def enter(self, number: int, outcome: Outcome) -> None:
        """Add an episode to the record, if it is the next one and was finished."""
        if outcome.finished and number == len(self.returns):
            self.returns.append(outcome.total_reward)
            self.lengths.append(outcome.length)


def hold_trial(
    policy: Policy,
    champion: Champion | None,
    player: Callable[[Policy], Play],
    usual: int,
    most: int,
    copies: int = 1,
) -> Champion | None:
    """Play `policy` and the champion on the same episodes, and return the winner; None without evidence.

    The trial covers the champion's record, and goes on until it has taken the `usual` steps, so that
    a lucky start is found out. It never takes over `most`.
    """
    trial, lead = _Trial(policy, champion, player, most, copies), Tally()
    for lead in race(trial.challenge, trial.defend, trial.heats(usual)):
        is_behind = 4 * trial.spent >= usual and lead.count >= 3 and lead.bound(_CLEARLY) < 0
        if is_behind or not all(outcome.finished for outcome in trial.last.values()):
            break
    if lead.count:
        return trial.challenger if lead.bound(_LENIENCY) >= 0 else champion
    return trial.challenger if trial.challenger.returns else None


class _Trial:
    """The two runners of a trial, which share a budget of `most` steps. A heat is an episode in each copy."""

    def __init__(
        self,
        policy: Policy,
        champion: Champion | None,
        player: Callable[[Policy], Play],
        most: int,
        copies: int,
    ) -> None:
        self.challenger, self._champion, self._most, self._copies = Champion(policy), champion, most, copies
        self._play, self._defend = player(policy), player(champion.policy if champion else policy)
        self.spent, self.last = 0, dict[int, Outcome]()  # the challenger's latest episodes, by number

    @property
    def _cap(self) -> int:
        return (self._most - self.spent) // self._copies

    def heats(self, usual: int) -> Iterator[range]:
        for number in range(0, _MOST_EPISODES, self._copies):
            fewest = max(_FEWEST_EPISODES, len(self._champion.returns) if self._champion else 0)
            if self._cap <= 0 or (self.spent >= usual and number >= fewest):
                return
            yield range(number, number + self._copies)

    def challenge(self, heat: Sequence[int]) -> list[float]:
        self.last = self._run(self.challenger, self._play, heat)
        return [_merit(total, length) for total, length, _ in self.last.values()]

    def defend(self, heat: Sequence[int]) -> list[float]:
        """An episode that the budget cut off counts only if it had outlasted the champion's."""
        if (champion := self._champion) is None:
            return [VOID] * len(heat)
        returns, lengths = champion.returns, champion.lengths
        if len(returns) in heat and self.last[len(returns)].finished and self._cap > 0:
            self._run(champion, self._defend, heat)
        return [
            _merit(returns[n], lengths[n]) if n < len(returns) and (finished or length > lengths[n]) else VOID
            for n, (_, length, finished) in self.last.items()
        ]

    def _run(self, runner: Champion, play: Play, heat: Sequence[int]) -> dict[int, Outcome]:
        outcomes = {number: play(number, self._cap) for number in heat}
        for number, outcome in outcomes.items():
            runner.enter(number, outcome)
        self.spent += self._copies * max(outcome.length for outcome in outcomes.values())
        return outcomes


def _merit(total: float, length: int) -> float:
    return total * (1 - _HASTE * length)


def can_confirm(target: float, champion: Champion, most: int) -> bool:
    """Say whether the record is good enough, and `most` steps are enough, to try."""
    usual_length = sum(champion.lengths) / max(1, len(champion.lengths))
    return champion.mean >= target and most >= max(_CONFIRMING_STEPS, _CONFIRMING_EPISODES * usual_length)


def confirms(target: float, play: Play, first: int, most: int, trained: int = 0) -> Tally | None:
    """Play episodes from number `first` on. Return their excess over the target, if it is clearly reached.

    Where every episode meets the target exactly, there is no margin for a miss that has not yet been seen.
    The more steps the rules were `trained` for, the rarer such a miss, so the longer it is looked for.
    """
    excess, spent, flawless = Tally(), 0, min(trained // 2, _MOST_FLAWLESS_STEPS)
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
