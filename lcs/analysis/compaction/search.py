"""The search for the smallest hierarchy that reaches the goal: imitate, tune, grow and prune."""

import functools
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lcs.analysis.compaction.arena import LENGTH, RESET_STEPS, Arena, OutOfSteps, Witness
from lcs.analysis.compaction.goal import find_haste, set_goal
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.imitation import Imitator
from lcs.analysis.compaction.lessons import Lessons, capacity
from lcs.analysis.compaction.race import Entrant, Race, stages
from lcs.analysis.compaction.tuning import GENERATIONS, Thresholds, tune
from lcs.arrays import Floats
from lcs.policy import Policy

_FEWEST_EPISODES, _MOST_EPISODES, _RACE_STEPS = 128, 4_096, 24_000  # of a full race
_LEAST_BUDGET, _MOST_BUDGET, _BUDGET_EPISODES = 1_000_000, 3_000_000, 10_000
_SCREENFUL = 20  # rules: more are tried only if this many will not do
_GENERATION_EPISODES, _GENERATION_STEPS = 48, 4_000  # at least
_GROUP = 16  # members that play the same episodes
_MOST_STINTS, _MOST_REFITS = 5, 5
_PROMISE = 0.6  # of the way to the aim: from here, a size is worked on before the next is tried
_NEAR, _PERSISTENCE = 0.8, 3  # this far to the aim, a spent default budget is multiplied by this
_PATIENCE = 3  # attempts in a row that fail, once the goal is reached; three times as many before


def default_budget(length: float) -> int:
    """Return the steps for a task whose episodes are this long."""
    return int(max(np.clip(_BUDGET_EPISODES * length, _LEAST_BUDGET, _MOST_BUDGET), 100 * length))


def race_episodes(length: float, budget: int | None) -> int:
    """Return how many episodes settle a race."""
    wanted = np.clip(_RACE_STEPS / length, _FEWEST_EPISODES, _MOST_EPISODES)
    return max(1, int(min(wanted, (budget or default_budget(length)) / 25 / length)))


class Search:
    """Watches the agent play, sets the goal, and then spends the budget in `run`."""

    def __init__(
        self, teacher: Policy, arena: Arena, rng: np.random.Generator, steps: int | None, target: float | None
    ) -> None:
        self._teacher, self._arena, self._rng, self._steps = teacher, arena, rng, steps
        witness = Witness(arena.env, teacher, 2 * capacity(teacher))
        own = self._watch(witness, steps)
        self._lessons = Lessons(teacher, witness.visits(), rng)
        self.length = float(own[:, LENGTH].mean()) + RESET_STEPS
        arena.cap = min(arena.cap, 3 * int(own[:, LENGTH].max()) + 10)  # a longer episode has gone wrong
        leader = Entrant(self._imitator().default())
        single = arena.play(leader.hierarchy.policy(teacher), range(stages(len(own))[0]))
        threshold = arena.env.spec.reward_threshold if arena.env.spec else None
        haste = 0.0 if target is not None else find_haste(own, witness.pays_midway, arena.cap)
        self.goal = set_goal(own, single, haste, threshold, target)
        leader.record = dict(enumerate(self.goal.merits(single).tolist()))
        self.race = Race(arena, self._lessons, self.goal, len(own), leader)
        self._fresh = itertools.count(len(own))  # the numbers of the episodes that tuning plays
        arena.spent, arena.budget = 0, steps or default_budget(self.length)

    def run(self, max_rules: int) -> Hierarchy:
        race, few = self.race, min(max_rules, _SCREENFUL)
        with suppress(OutOfSteps):
            race.confirm()
            self._grow(_sizes(1, few))
            if few == max_rules or self.goal.progress(race.leader.mean) > _PROMISE:
                self._refine(few, share=1.0 if few == max_rules else 0.75)
                self._persist(few)
            if few < max_rules and not race.is_passable:
                self._arena.budget = self._steps or max(self._arena.budget, _MOST_BUDGET)
                self._grow(_sizes(few, max_rules))
                self._refine(max_rules, share=1.0)
        return race.leader.hierarchy

    def _watch(self, witness: Witness, steps: int | None) -> Floats:
        """Play the episodes of a full race with the agent. Their length decides how many those are."""
        own = self._arena.play(self._teacher, range(1), witness)
        while (wanted := race_episodes(own[:, LENGTH].mean() + RESET_STEPS, steps)) > len(own):
            more = range(len(own), min(wanted, 2 * len(own)))
            own = np.vstack([own, self._arena.play(self._teacher, more, witness)])
        return own

    def _grow(self, sizes: Iterator[int]) -> None:
        """Imitate the agent with ever more rules, until more could not pay for themselves."""
        race, arena = self.race, self._arena
        lines = dict.fromkeys((False, True), race.leader.hierarchy)

        def draft(size: int, cautious: bool) -> Hierarchy:
            lines[cautious] = self._imitator(cautious).resized(lines[cautious], size)
            return lines[cautious]

        for size in sizes:
            if race.shortfall <= self.goal.price * math.log2(size / len(race.leader.hierarchy)):
                return
            merit, best = self._best(draft(size, cautious) for cautious in (False, True, False))
            promising = self.goal.progress(merit) > _PROMISE and arena.spent < arena.budget / 2
            if race.shortfall and promising and not self._tune(best, merit):
                self._best(draft(size, False) for _ in range(_MOST_REFITS))

    def _refine(self, most: int, share: float) -> None:
        """Try for fewer rules if the goal is reached, and otherwise for better ones.

        Until the leader is passable, this takes no more than a share of the budget.
        """
        race, arena, failures = self.race, self._arena, 0
        while failures < (3 * _PATIENCE if race.shortfall else _PATIENCE):
            leader, size = race.leader, len(race.leader.hierarchy)
            if race.shortfall:
                size = min(most, max(2, size + (1 + size // 3, 0, -1)[failures % 3]))
            else:
                size -= 1 if failures else max(1, size // 5)
            if size < 1 or (arena.spent > share * arena.budget and not race.is_passable):
                return
            merit, best = self._best(self._drafts(size))
            if race.leader is leader or race.shortfall:
                self._tune(best, merit)
            failures = failures + 1 if race.leader is leader else 0

    def _persist(self, most: int) -> None:
        """Go on with a larger budget if noise has used this one up, and many rules are nearly enough."""
        race, arena = self.race, self._arena
        near = self.goal.progress(race.leader.mean) > _NEAR and len(race.leader.hierarchy) > _SCREENFUL // 4
        if self._steps or race.is_passable or not near or arena.spent < arena.budget / 2:
            return
        arena.budget *= _PERSISTENCE
        for _ in range(2 * _PERSISTENCE):
            if race.is_passable or arena.spent > 0.9 * arena.budget:
                return
            self._refine(most, share=0.9)

    def _best(self, drafts: Iterator[Hierarchy]) -> tuple[float, Hierarchy]:
        """Enter each draft in the race, and return the one with the highest merit."""
        return max(((self.race.enter(draft), draft) for draft in drafts), key=lambda entry: entry[0])

    def _drafts(self, size: int) -> Iterator[Hierarchy]:
        """Yield hierarchies of at most this size: the leader pruned or fitted again, and new ones."""
        leader = self.race.leader.hierarchy
        yield from self._imitator().pruned(leader, size)
        for cautious in (False, True):
            yield self._imitator(cautious).resized(leader, size)
            imitator = self._imitator(cautious)
            yield imitator.resized(imitator.default(), size, exchanges=8)

    def _tune(self, hierarchy: Hierarchy, merit: float) -> bool:
        """Move the thresholds for as long as that helps. Return False if they are not worth trying."""
        thresholds, race, failures = Thresholds(hierarchy, self._teacher), self.race, 0
        episodes = max(_GENERATION_EPISODES, _GENERATION_STEPS / self.length, thresholds.population)
        if not thresholds.population or GENERATIONS * episodes * self.length > self._arena.budget / 15:
            return False
        costs = functools.partial(self._costs, episodes=round(episodes / thresholds.population))
        for centre in itertools.islice(tune(thresholds, costs, self._rng), _MOST_STINTS):
            leader, found = race.leader, race.enter(centre)
            failures, merit = failures + (found <= merit), max(merit, found)
            if failures == 2 or (race.leader is not leader and not race.shortfall):
                break
        return True

    def _costs(self, generation: list[Hierarchy], episodes: int) -> Floats:
        """Judge each group of members against each other, on new episodes that they share."""
        costs = []
        for start in range(0, len(generation), _GROUP):
            numbers = list(itertools.islice(self._fresh, episodes))
            group = (member.policy(self._teacher) for member in generation[start : start + _GROUP])
            merits = np.array(
                [self.goal.merits(self._arena.play(policy, numbers)).mean() for policy in group]
            )
            costs.append(merits.mean() - merits)
        return np.concatenate(costs)

    def _imitator(self, cautious: bool = False) -> Imitator:
        return Imitator(self._teacher, self._lessons.cases(), self._rng, self._arena.charge, cautious)


def _sizes(size: int, most: int) -> Iterator[int]:
    """Yield the sizes after this one, each a third larger than the last."""
    while size < most:
        size = min(most, size + max(1, size // 3))
        yield size
