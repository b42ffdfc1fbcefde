"""The best hierarchy of each size. A challenger races on the same episodes for as long as there is doubt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from lcs.analysis.compaction.arena import Arena
from lcs.analysis.compaction.budget import Budget
from lcs.analysis.compaction.goal import CLEARLY, standard_error
from lcs.analysis.compaction.hierarchy import Hierarchy, tolls_of
from lcs.analysis.compaction.study import Study
from lcs.arrays import Floats
from lcs.training.racing import race

_HEATS = 5  # of a race, each as long as all those before it
_CONFIRMING = (2, 4)  # races' worth of episodes: among many entrants, one is bound to be lucky
_NEAR = 0.8  # of the way to the aim: below it, a hierarchy is not worth a full race
_TEST_PRICE = 0.05  # of the price of twice the rules, for twice the tests


@dataclass(eq=False)
class Entrant:
    """A hierarchy, and its gain on each episode that it has played, by number.

    Attributes
    ----------
    lapses
        The grave cases that it gets wrong.
    handicap
        What is taken off its gain for those, and for its tests.
    reaches
        Whether it has been confirmed to reach the goal.
    """

    hierarchy: Hierarchy
    lapses: int
    handicap: float
    record: dict[int, float] = field(default_factory=dict)
    reaches: bool = False

    @property
    def size(self) -> int:
        return len(self.hierarchy)

    @property
    def gains(self) -> Floats:
        return np.fromiter(self.record.values(), np.float64)

    @property
    def gain(self) -> float:
        return float(self.gains.mean())

    @property
    def score(self) -> float:
        return self.gain - self.handicap

    @property
    def rank(self) -> tuple[bool, float]:
        return self.reaches, self.score


class Front:
    """Keeps each hierarchy that beats all those with no more rules. What they meet goes into the lessons.

    Attributes
    ----------
    members
        By rising size. The list is replaced as a whole, so that a display may read it at any time.
    """

    def __init__(self, study: Study, arena: Arena, budget: Budget) -> None:
        self._lessons, self._goal, self._arena, self._budget = study.lessons, study.goal, arena, budget
        self._teacher, self._episodes = study.lessons.teacher, len(study.own)
        self._own = dict(enumerate(study.own))
        self._tolls = tolls_of(self._teacher.body)
        self._scores: dict[bytes, float] = {}
        self.members = [self._entrant(study.default)]
        gains = study.goal.gains(study.single, study.own[: len(study.single)])
        self.members[0].record = dict(enumerate(gains.tolist()))

    @property
    def leader(self) -> Entrant:
        """The best once each pays for its size, of those that reach the goal if any does.

        What lies beyond a target is worth nothing.
        """
        members, goal = self.members, self._goal
        if reaching := [member for member in members if member.reaches]:
            members = reaching if goal.target is None else reaching[:1]
        return max(members, key=lambda member: member.score - goal.price * math.log2(member.size))

    @property
    def will_do(self) -> bool:
        """Whether the leader reaches the goal, or else clearly passes a threshold that the teacher passes."""
        leader, margin = self.leader, self._goal.margin
        solves = margin > 0 and leader.gain - CLEARLY * standard_error(leader.gains) >= -margin
        return leader.reaches or (solves and not leader.lapses)

    def shortfall(self, entrant: Entrant) -> float:
        """How far it is from the goal, if it goes on as it has through all the episodes that it may play."""
        error = float(entrant.gains.std()) / math.sqrt(_CONFIRMING[-1] * self._episodes)
        return self._goal.shortfall(entrant.gain, error) + self.penalty(entrant.lapses)

    def penalty(self, lapses: int) -> float:
        """Getting any grave case wrong is worse than four times the rules."""
        return self._goal.price * (2 + math.log2(1 + lapses)) if lapses else 0.0

    def enter(self, hierarchy: Hierarchy) -> float:
        """Let a hierarchy join if it can. Return an estimate of its score."""
        if hierarchy.key not in self._scores:
            self._scores[hierarchy.key] = self._challenge(self._entrant(hierarchy))
        return self._scores[hierarchy.key]

    def confirm(self, entrant: Entrant) -> None:
        """Give it ever more episodes, while it seems to reach the goal and there is doubt that it does."""
        for races in (1, *_CONFIRMING):
            if self.shortfall(entrant):
                return
            self._gains(entrant, range(races * self._episodes))
            if races > 1 and entrant.gain - CLEARLY * standard_error(entrant.gains) >= self._goal.aim:
                break
        entrant.reaches = not self.shortfall(entrant)

    def _challenge(self, entrant: Entrant) -> float:
        """Each race starts at another episode: that varies the lessons, and evens out the rival's luck."""
        rival = [member for member in self.members if member.size <= entrant.size][-1]
        counts = sorted({max(self._episodes >> heat, min(2, self._episodes)) for heat in range(_HEATS)})
        order = np.roll(np.arange(self._episodes), -len(self._scores) * counts[0]).tolist()
        heats = (order[start:stop] for start, stop in pairwise([0, *counts]))
        for lead in race(partial(self._gains, entrant), partial(self._gains, rival), heats):
            edge = lead.mean + rival.handicap - entrant.handicap
            if edge + lead.error <= 0:
                return rival.score + edge
            hope = entrant.gain + CLEARLY * standard_error(entrant.gains)
            if lead.count > counts[0] and self._goal.progress(hope) < _NEAR:
                break
        if entrant.score > rival.score:
            self.confirm(entrant)
        members = sorted([*self.members, entrant], key=lambda member: member.size)
        self.members = [
            member
            for place, member in enumerate(members)
            if all(member.rank > other.rank for other in members[:place])
            and all(member.rank >= other.rank for other in members[place:] if other.size == member.size)
        ]
        return entrant.score

    def _entrant(self, hierarchy: Hierarchy) -> Entrant:
        lapses, tests = self._lessons.lapses(hierarchy), sum(r.tests @ self._tolls for r in hierarchy.lists)
        handicap = self.penalty(lapses) + _TEST_PRICE * self._goal.price * math.log2(1 + tests)
        return Entrant(hierarchy, lapses, handicap)

    def _gains(self, entrant: Entrant, numbers: Sequence[int]) -> Floats:
        if missing := [number for number in numbers if number not in entrant.record]:
            teacher, play = self._teacher, partial(self._arena.play, budget=self._budget)
            if unplayed := [number for number in missing if number not in self._own]:
                self._own.update(zip(unplayed, play(teacher.policy, unplayed), strict=True))
            policy = entrant.hierarchy.policy(teacher.body)
            witness = teacher.witness(policy) if len(entrant.record) < self._episodes / 2 else None
            gains = self._goal.gains(
                play(policy, missing, witness), np.array([self._own[n] for n in missing])
            )
            entrant.record = entrant.record | dict(zip(missing, gains.tolist(), strict=True))
            if witness is not None:
                self._lessons.add(witness.visits(), np.clip(2 * (1 - self._goal.progress(gains)), 0, 1))
        return np.array([entrant.record[number] for number in numbers])
