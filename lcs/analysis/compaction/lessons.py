"""The cases that policies have met, each with the agent's regret for every offer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.compaction.arena import Visits
from lcs.analysis.compaction.kernels import appraise
from lcs.arrays import Floats, Ints, Levels
from lcs.auction.decision import Pooling
from lcs.policy import Policy

_MOST_CASES, _MOST_NUMBERS = 24_000, 3_000_000
_OWN_SHARE, _INTAKE = 0.25, 0.2  # of the capacity: the agent's cases, and the most from one batch of episodes
_LEAST_REGRET, _MOST_REGRET = 0.02, 50.0  # in usual gaps between bids
_FAILURE_WEIGHT = 3.0
_LEAST_QUOTA = 50  # cases from one episode
_NO_BID = -1e300


class Cases(NamedTuple):
    messages: Levels  # (cases, fields)
    regrets: Floats  # (offers, cases): what each offer loses, times the case's share; infinite if forbidden


def capacity(teacher: Policy) -> int:
    """Return how many cases are kept."""
    width = len(teacher.fields) + (len(teacher.effectors) << teacher.memory)
    return min(_MOST_CASES, _MOST_NUMBERS // width)


class Lessons:
    """A bounded store of cases: the agent's own, and the latest that hierarchies have led to.

    A hierarchy that is fitted to the agent's visits alone cannot recover from its own mistakes, so the
    agent is also asked about the hierarchies' visits (DAgger). Those of failed episodes count for more.
    """

    def __init__(self, teacher: Policy, own: Visits, rng: np.random.Generator) -> None:
        self.teacher, self.capacity, self._rng = teacher, capacity(teacher), rng
        self._messages, gaps = self._ask(own, self._sample(own, _OWN_SHARE))
        telling = gaps[(gaps > 0) & (gaps < -_NO_BID / 2)]
        self._usual_gap = float(np.median(telling)) if telling.size else 1.0
        self._regrets, self._own = self._regret(gaps), len(gaps)

    def add(self, visits: Visits, failures: Floats) -> None:
        """Ask the agent about some visits. `failures` says, from 0 to 1, how badly each episode went."""
        chosen = self._sample(visits, _INTAKE)
        messages, gaps = self._ask(visits, chosen)
        weights = 1 + (_FAILURE_WEIGHT - 1) * failures[visits.episodes[chosen], None]
        self._messages = self._joined(self._messages, messages)
        self._regrets = self._joined(self._regrets, weights * self._regret(gaps))

    def cases(self) -> Cases:
        """Merge equal cases, of which a task with few states has many."""
        rows = np.hstack([self._messages.view(np.uint8), np.packbits(np.isinf(self._regrets), axis=1)])
        _, first, same = np.unique(
            rows.view(f"V{rows.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        regrets = np.array([np.bincount(same, column) for column in self._regrets.T]) / len(same)
        return Cases(self._messages[first], regrets)

    def _joined(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([old[: self._own], new, old[self._own :]])[: self.capacity]

    def _sample(self, visits: Visits, share: float) -> Ints:
        """Choose visits, so that an episode that dragged on does not crowd out the others."""
        counts = np.bincount(visits.episodes)
        quota = max(_LEAST_QUOTA, np.median(counts) / 2)
        chosen = np.flatnonzero(self._rng.random(len(visits.episodes)) * counts[visits.episodes] < quota)
        return self._rng.permutation(chosen)[: int(share * self.capacity)]

    def _ask(self, visits: Visits, chosen: Ints) -> tuple[Levels, Floats]:
        """Return the chosen messages, and how far each offer's bid is then below the winner's."""
        teacher, messages = self.teacher, visits.messages[chosen]
        barred = np.repeat(visits.forbidden[chosen], 1 << teacher.memory, axis=1).astype(bool)
        totals = np.zeros(barred.shape)
        appraise(teacher.bidders, teacher.auctioneer.floor, messages, totals)
        totals = np.where(barred, -np.inf, totals.clip(min=_NO_BID))
        gaps = totals.max(axis=1, keepdims=True) - totals
        if teacher.pooling == Pooling.BEST:  # its bids may be mere priorities
            gaps = np.where(barred, np.inf, gaps > 0)
        return messages, gaps

    def _regret(self, gaps: Floats) -> Floats:
        """Measure gaps by the usual one. An offer without a bid counts as usual, and a tie for a little."""
        usual = self._usual_gap
        regrets = (
            _LEAST_REGRET
            + np.minimum(np.where(gaps < -_NO_BID / 2, gaps, usual), _MOST_REGRET * usual) / usual
        )
        regrets[np.arange(len(gaps)), gaps.argmin(axis=1)] = 0
        return np.where(np.isinf(gaps), np.inf, regrets)
