"""The search for the smallest hierarchy that reaches the goal: imitate, tune, grow and prune."""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from lcs.analysis.compaction.arena import Arena
from lcs.analysis.compaction.budget import Budget
from lcs.analysis.compaction.front import Front
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.imitation import Imitator
from lcs.analysis.compaction.study import Study
from lcs.analysis.compaction.tuning import GENERATIONS, GROUP, Genome, tune
from lcs.arrays import Floats

_PROMISE = 0.6  # of the way to the aim: from here, a size is worked on before the next is tried
_SCREENFUL, _LIST = 20, 8  # rules: in all, or else for each auction if that is more
_FIRST_SHARE = 0.75  # of the budget, which may be spent on a screenful that does not yet do
_STINT = 2.5  # races' worth of episodes: the most that one stint of tuning may take
_PATIENCE = 3  # attempts in a row that fail


class Search:
    """Fills a front. `run` may be stopped at any time, and raises `Spent` when the budget stops it."""

    def __init__(self, study: Study, arena: Arena, budget: Budget, rng: np.random.Generator) -> None:
        self._lessons, self._goal, self._teacher = study.lessons, study.goal, study.lessons.teacher
        self._arena, self._budget, self._rng = arena, budget, rng
        self._episodes = len(study.own)
        self._fresh = itertools.count(1 << 24)  # the numbers of the episodes that tuning plays
        self._defaults = itertools.cycle((0, 1, 1, 0))  # a rarer default may need fewer exceptions
        self.front = Front(study, arena, budget)

    def run(self, max_rules: int) -> None:
        """Go past a screenful of rules only if so many will not do."""
        self.front.confirm(self.front.leader)
        size = self.front.leader.size
        for most in sorted({min(max_rules, max(_SCREENFUL, _LIST * size)), max_rules}):
            self._grow(size, most)
            if most == max_rules or self._goal.progress(self.front.leader.gain) > _PROMISE:
                self._refine(most, share=1.0 if most == max_rules else _FIRST_SHARE)
            if self.front.will_do:
                return self._surpass(most)
            size = most
        return None

    def _grow(self, size: int, most: int) -> None:
        """Imitate the teacher with ever more rules, until more could not pay for themselves."""
        front, groupings = self.front, self._teacher.groupings
        lines = {(way, cautious): self._imitator(way).default() for way in groupings for cautious in (0, 1)}

        lines[front.leader.hierarchy.grouping, False] = front.leader.hierarchy

        def draft(way: tuple[int, ...], cautious: bool) -> Hierarchy:
            lines[way, cautious] = self._imitator(way, cautious).resized(lines[way, cautious], size)
            return lines[way, cautious]

        while size < most and not front.leader.reaches:
            size = _next_size(size, most)
            if front.shortfall(front.leader) <= self._goal.price * math.log2(size / front.leader.size / 2):
                return
            ways = [way for way in groupings if max(way) < size]
            score, best = self._best(
                draft(way, cautious) for way in ways for cautious in (False, True, False)
            )
            if (
                not front.leader.reaches
                and self._goal.progress(score) > _PROMISE
                and not self._tune(score, best)
            ):
                self._best(draft(best.grouping, False) for _ in range(_PATIENCE))

    def _refine(self, most: int, share: float) -> None:
        """Try for fewer rules if the goal is reached, and otherwise for better ones.

        Unless the leader will do, this ends when a share of the budget is used.
        """
        front, failures = self.front, 0
        while failures < (_PATIENCE if front.leader.reaches else 3 * _PATIENCE):
            if not front.will_do and self._budget.has_used(share):
                return
            leader, size = front.leader, front.leader.size
            if leader.reaches:
                size -= 1 if failures else max(1, size // 5)
            else:
                size = min(most, size + (1 + size // 3, 0, -1)[failures % 3])
            if size >= len(leader.hierarchy.lists):
                score, best = self._best(self._drafts(leader.hierarchy, size))
                if front.leader is leader or not front.leader.reaches:
                    self._tune(score, best)
            failures = failures + 1 if front.leader is leader else 0

    def _surpass(self, most: int) -> None:
        """Tune the leader and try up to twice its rules, for as long as that brings a better one.

        This is not tried if the leader does just as well as the teacher on every episode.
        """
        front, leader = self.front, None
        while front.leader is not leader and front.leader.reaches and front.leader.gains.any():
            leader, size = front.leader, front.leader.size
            self._tune(leader.score, leader.hierarchy)
            while size < min(most, 2 * leader.size):
                size = _next_size(size, most)
                best = [member for member in front.members if member.size <= size][-1].hierarchy
                self._tune(*self._best(self._drafts(best, size)))
            if front.leader.size > leader.size:
                self._refine(most, share=1.0)

    def _best(self, drafts: Iterable[Hierarchy]) -> tuple[float, Hierarchy]:
        """Enter each draft in a race, and return the one with the highest score."""
        return max(((self.front.enter(draft), draft) for draft in drafts), key=lambda entry: entry[0])

    def _drafts(self, leader: Hierarchy, size: int) -> Iterator[Hierarchy]:
        """Yield hierarchies of at most this size: the leader pruned or fitted again, and new ones."""
        if size < len(leader):
            yield from self._imitator(leader.grouping).pruned(leader, size)
        for cautious in (False, True):
            yield self._imitator(leader.grouping, cautious).resized(leader, size)
            imitator = self._imitator(leader.grouping, cautious)
            yield imitator.resized(imitator.default(next(self._defaults)), size, exchanges=8)

    def _tune(self, score: float, hierarchy: Hierarchy) -> bool:
        """Move the thresholds for as long as that helps. Return False if they are not worth trying."""
        genome, failures = Genome(hierarchy, self._teacher.body), 0
        if not genome.population or GENERATIONS * genome.population > _STINT * self._episodes:
            return False
        costs = partial(self._costs, episodes=max(1, self._episodes // (3 * genome.population)))
        for centre in itertools.islice(tune(genome, costs, self._rng), 2 * _PATIENCE):
            had_reached, found = self.front.leader.reaches, self.front.enter(centre)
            failures, score = failures + (found <= score), max(score, found)
            if failures == 2 or (self.front.leader.reaches and not had_reached):
                break
        return True

    def _costs(self, generation: list[Hierarchy], episodes: int) -> Floats:
        """Judge each group of members against each other, on new episodes that they share."""
        costs = []
        for start in range(0, len(generation), GROUP):
            numbers = list(itertools.islice(self._fresh, episodes))
            merits = np.array([self._merit(member, numbers) for member in generation[start : start + GROUP]])
            costs.append(merits.mean() - merits)
        return np.concatenate(costs)

    def _merit(self, hierarchy: Hierarchy, numbers: list[int]) -> float:
        outcomes = self._arena.play(hierarchy.policy(self._teacher.body), numbers, budget=self._budget)
        return float(self._goal.merits(outcomes).mean()) - self.front.penalty(self._lessons.lapses(hierarchy))

    def _imitator(self, grouping: tuple[int, ...], cautious: bool = False) -> Imitator:
        return Imitator(self._lessons, grouping, self._rng, self._budget.charge, cautious)


def _next_size(size: int, most: int) -> int:
    return min(most, size + max(1, size // 3))
