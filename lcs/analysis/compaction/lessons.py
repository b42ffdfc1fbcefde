"""The cases that policies have met, each with the teacher's regret for every choice."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.compaction.arena import Visits
from lcs.analysis.compaction.hierarchy import Hierarchy, fields_of
from lcs.analysis.compaction.rare import grave_cases
from lcs.analysis.compaction.teacher import TIE, Teacher, widened
from lcs.arrays import Floats, Ints, Levels

_SHARE = 0.25  # of the capacity: the teacher's own cases, and the most from one batch of episodes
_LEAST_REGRET, _MOST_REGRET = 0.02, 50.0  # in usual gaps between bids
_FAILURE_WEIGHT = 3.0
_LEAST_QUOTA = 50  # cases from one episode


class Cases(NamedTuple):
    """For each auction, (choices, cases): what a choice loses, times the case's share; infinite if barred."""

    messages: Levels  # (cases, fields)
    regrets: list[Floats]


class Lessons:
    """A bounded store of cases: the teacher's own, its grave ones, and the latest that hierarchies led to.

    A hierarchy that is fitted to the teacher's visits alone cannot recover from its own mistakes, so the
    teacher is also asked about the hierarchies' visits (DAgger). Those of failed episodes count for more.

    Attributes
    ----------
    readings, messages, forbidden
        Of the cases that were really met.
    """

    def __init__(self, teacher: Teacher, own: Visits, rng: np.random.Generator) -> None:
        self.teacher, self._rng, self._fields = teacher, rng, fields_of(teacher.body)
        self._grave_messages, self._grave = grave_cases(teacher, own, rng)
        own = sample(own, teacher, rng)
        gaps = teacher.gaps(own)
        self._usual_gap, self._own = usual_gap(gaps), len(gaps)
        self.readings, self.messages, self.forbidden = own.readings, own.messages, own.forbidden
        self._regrets = regrets_of(gaps, self._usual_gap)
        self._merged: tuple[Levels, Floats] | None = None

    def add(self, visits: Visits, failures: Floats) -> None:
        """Ask the teacher about some visits. `failures` says, from 0 to 1, how badly each episode went."""
        visits = sample(visits, self.teacher, self._rng)
        weights = 1 + (_FAILURE_WEIGHT - 1) * failures[visits.episodes, None]
        regrets = weights * regrets_of(self.teacher.gaps(visits), self._usual_gap)
        flags = max(self.forbidden.shape[1], visits.forbidden.shape[1])
        self.readings, self.messages, self.forbidden, self._regrets, self._merged = (
            self._joined(self.readings, visits.readings),
            self._joined(self.messages, visits.messages),
            self._joined(widened(self.forbidden, flags), widened(visits.forbidden, flags)),
            self._joined(self._regrets, regrets),
            None,
        )

    def cases(self, grouping: tuple[int, ...]) -> Cases:
        """Return the cases for lists with this grouping. The grave ones weigh as much as all the others."""
        if self._merged is None:
            self._merged = _merged(self.messages, self._regrets)
        messages, regrets = self._merged
        regrets = np.hstack([regrets, self._grave / max(1, len(self._grave_messages))])
        return Cases(np.vstack([messages, self._grave_messages]), self.teacher.divided(regrets, grouping))

    def lapses(self, hierarchy: Hierarchy) -> int:
        """Count the grave cases on which a hierarchy makes a choice that the teacher dreads."""
        lapsed = np.zeros(len(self._grave_messages), bool)
        tables = self.teacher.divided(self._grave, hierarchy.grouping) if len(lapsed) else ()
        for rules, table in zip(hierarchy.lists, tables, strict=False):
            deciders = rules.deciders(self._fields, self._grave_messages, table)[0]
            lapsed |= table[chosen_by(rules.choices, deciders, table), np.arange(len(lapsed))] > 0
        return int(lapsed.sum())

    def _joined(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([old[: self._own], new, old[self._own :]])[: self.teacher.capacity]


def sample(visits: Visits, teacher: Teacher, rng: np.random.Generator) -> Visits:
    """Choose visits, so that an episode that dragged on does not crowd out the others."""
    counts = np.bincount(visits.episodes)
    quota = max(_LEAST_QUOTA, np.median(counts) / 2)
    chosen = np.flatnonzero(rng.random(len(visits.episodes)) * counts[visits.episodes] < quota)
    return visits.take(rng.permutation(chosen)[: int(_SHARE * teacher.capacity)])


def usual_gap(gaps: Floats) -> float:
    telling = gaps[(gaps > TIE) & (gaps < np.inf)]
    return float(np.median(telling)) if telling.size else 1.0


def regrets_of(gaps: Floats, usual: float) -> Floats:
    """Measure gaps by the usual one. A choice without a bid counts as usual, and a tie for a little."""
    regrets = _LEAST_REGRET + np.minimum(np.where(np.isnan(gaps), usual, gaps), _MOST_REGRET * usual) / usual
    return np.where((gaps == 0) | np.isinf(gaps), gaps, regrets)


def chosen_by(choices: Ints, deciders: Ints, regrets: Floats) -> Ints:
    """Return the deciders' choices. Where no rule decides, the first choice that is allowed wins."""
    chosen: Ints = choices.take(deciders, mode="clip")
    if (undecided := deciders == len(choices)).any():
        chosen[undecided] = np.isfinite(regrets[:, np.nonzero(undecided)[-1]]).argmax(axis=0)
    return chosen


def _merged(messages: Levels, regrets: Floats) -> tuple[Levels, Floats]:
    """Merge equal cases, of which a task with few states has many. The regrets come back by choice."""
    rows = np.hstack([messages.view(np.uint8), np.packbits(np.isinf(regrets), axis=1)])
    _, first, same = np.unique(rows.view(f"V{rows.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return messages[first], np.array([np.bincount(same, column) for column in regrets.T]) / len(same)
