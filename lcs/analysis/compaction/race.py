"""Hierarchies challenge the leader on the same episodes, for as long as the outcome is in doubt."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from lcs.analysis.compaction.arena import Arena, Witness
from lcs.analysis.compaction.goal import Goal
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.lessons import Lessons
from lcs.arrays import Floats
from lcs.training.racing import race

_STAGES = 5  # each with twice the episodes of the one before
_HOPE, _CERTAINTY, _NARROW = 1.0, 2.0, 7.0  # standard errors
_FAR_SHORT = 0.8  # of the way to the aim: below it, a clear winner is not worth a full race


class Entrant:
    """A hierarchy, and its merit on each episode that it has played, by number."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self.hierarchy = hierarchy
        self.record: dict[int, float] = {}

    @property
    def merits(self) -> Floats:
        return np.fromiter(self.record.values(), np.float64)

    @property
    def mean(self) -> float:
        return float(self.merits.mean())


def stages(episodes: int) -> list[int]:
    """Return the numbers of episodes after which a race may end."""
    return sorted({max(episodes >> stage, 1) for stage in range(_STAGES)})


class Race:
    """Keeps the hierarchy with the highest utility. What the entrants meet goes into the lessons."""

    def __init__(self, arena: Arena, lessons: Lessons, goal: Goal, episodes: int, leader: Entrant) -> None:
        self._arena, self._lessons, self._goal, self._episodes = arena, lessons, goal, episodes
        self._known: dict[bytes, float] = {}
        self.leader = leader

    @property
    def shortfall(self) -> float:
        """How far the leader is from the goal."""
        return self._goal.shortfall(self.leader.mean, self._error(self.leader))

    @property
    def is_passable(self) -> bool:
        return self._goal.is_passable(self.leader.mean, self._error(self.leader))

    def confirm(self) -> None:
        """Give the leader all the episodes, if it seems to reach the goal."""
        if not self.shortfall:
            self._merits(self.leader, range(self._episodes))

    def enter(self, hierarchy: Hierarchy) -> float:
        """Let a hierarchy take the lead if it can. Return an estimate of its mean merit."""
        if hierarchy.key not in self._known:
            self._known[hierarchy.key] = self._challenge(Entrant(hierarchy))
        return self._known[hierarchy.key]

    def _challenge(self, entrant: Entrant) -> float:
        """Each race starts at another episode: that varies the lessons, and evens out the leader's luck."""
        leader, counts = self.leader, stages(self._episodes)
        order = np.roll(np.arange(self._episodes), -len(self._known) * counts[0]).tolist()
        heats = (order[start:stop] for start, stop in pairwise([0, *counts[:-1]]))
        for lead in race(partial(self._merits, entrant), partial(self._merits, leader), heats):
            mean, doubt = leader.mean + lead.mean, lead.error
            to_beat = self._utility(leader, leader.mean)
            if self._utility(entrant, mean + _HOPE * doubt) <= to_beat:
                return mean
            far_short = self._goal.progress(max(mean, entrant.mean) + _CERTAINTY * doubt) < _FAR_SHORT
            if far_short and self._utility(entrant, mean - _CERTAINTY * doubt) > to_beat:
                self.leader = entrant
                return mean
        self._merits(leader, order)
        self._merits(entrant, order)
        # Among many entrants, one is bound to be lucky.
        for count in (2 * self._episodes, 4 * self._episodes):
            if self._leads(entrant) and self._is_narrow(entrant):
                self._merits(entrant, range(count))
        if self._leads(entrant):
            self.leader = entrant
        return entrant.mean

    def _leads(self, entrant: Entrant) -> bool:
        return self._utility(entrant, entrant.mean) > self._utility(self.leader, self.leader.mean)

    def _is_narrow(self, entrant: Entrant) -> bool:
        """Say whether it passes the task's threshold so narrowly that luck could be the cause."""
        margin = entrant.mean - self._goal.threshold
        return 0 < margin < _NARROW * self._error(entrant)

    def _merits(self, entrant: Entrant, numbers: Sequence[int]) -> Floats:
        if missing := [number for number in numbers if number not in entrant.record]:
            arena, policy = self._arena, entrant.hierarchy.policy(self._lessons.teacher)
            witness = Witness(arena.env, policy, self._lessons.capacity)
            merits = self._goal.merits(arena.play(policy, missing, witness))
            entrant.record.update(zip(missing, merits.tolist(), strict=True))
            self._lessons.add(witness.visits(), np.clip(2 * (1 - self._goal.progress(merits)), 0, 1))
        return np.array([entrant.record[number] for number in numbers])

    def _utility(self, entrant: Entrant, mean: float) -> float:
        return self._goal.utility(entrant.hierarchy, mean, self._error(entrant))

    def _error(self, entrant: Entrant) -> float:
        """Foresee the standard error of its mean over all the episodes."""
        return float(entrant.merits.std() / max(self._episodes, len(entrant.record)) ** 0.5)
