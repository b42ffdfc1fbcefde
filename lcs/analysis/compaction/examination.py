"""Testing the front on episodes that the search never played, and making each member fit to hand over."""

import itertools
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ga.support.interrupts import Interrupts
from lcs.analysis.compaction.arena import RESET_STEPS, Arena, Visits, Witness
from lcs.analysis.compaction.budget import Budget
from lcs.analysis.compaction.front import Entrant
from lcs.analysis.compaction.goal import CLEARLY
from lcs.analysis.compaction.hierarchy import fields_of
from lcs.analysis.compaction.lessons import Lessons
from lcs.analysis.compaction.ordering import in_order
from lcs.analysis.compaction.report import FEWEST_EPISODES
from lcs.analysis.compaction.study import Study
from lcs.analysis.compaction.teacher import unmasked_settings
from lcs.analysis.compaction.trimming import trimmed
from lcs.policy import Policy
from lcs.training.playing import Outcome, Player


class Candidate(Witness):
    """A member of the front under test. Every one of its steps is accounted for.

    Attributes
    ----------
    extremes
        (2, features): the lowest and highest readings that it met.
    """

    def __init__(self, entrant: Entrant, lessons: Lessons, arena: Arena) -> None:
        self.entrant = entrant
        self._teacher = teacher = lessons.teacher
        self._hierarchy = in_order(entrant.hierarchy, teacher.body, is_masked=lessons.forbidden.shape[1] > 0)
        self._policy = self._hierarchy.policy(teacher.body)
        super().__init__(self._policy, teacher.body, teacher.masks, teacher.capacity)
        self.player = Player(self._policy, arena.env)
        self.outcomes: list[Outcome] = []
        self.extremes = np.full((2, len(teacher.body.detectors.features)), [[np.inf], [-np.inf]])
        self._wins = np.zeros(len(self._policy))
        self._masked = self._limited = self._leans = False

    def finished(self, lessons: Lessons) -> Policy:
        """Return the rules with their use, in a trimmed body.

        They need no mask only if there was none, or if it did set limits and they kept within those, both
        in the test and in the cases that other hierarchies led to.
        """
        self._make_room()
        self._try_without_mask(lessons)
        use = self._wins / sum(outcome.length for outcome in self.outcomes)
        needs_mask = self._leans or (self._masked and not self._limited)
        statistics = {**self._policy.statistics, "use": use.clip(max=1)}
        return trimmed(replace(self._policy, statistics=statistics, needs_mask=needs_mask))

    def _make_room(self) -> None:
        if self._notes:
            visits, self._notes = self.visits(), []
            readings = visits.readings
            self.extremes[0] = np.minimum(self.extremes[0], readings.min(axis=0))
            self.extremes[1] = np.maximum(self.extremes[1], readings.max(axis=0))
            self._try_without_mask(visits)
            self._count_wins(visits)

    def _count_wins(self, visits: Visits) -> None:
        teacher, hierarchy, wins = self._teacher, self._hierarchy, []
        barred = teacher.barred(visits.readings, visits.forbidden)[:, : teacher.masks.choices]
        tables = teacher.divided(np.where(barred, np.inf, 0.0).T, hierarchy.grouping)
        for rules, table in zip(hierarchy.lists, tables, strict=True):
            deciders = rules.deciders(fields_of(teacher.body), visits.messages, table)[0]
            wins.append(np.bincount(deciders, minlength=len(rules))[: len(rules)])
        self._wins += np.concatenate(wins)

    def _try_without_mask(self, cases: Visits | Lessons) -> None:
        self._masked |= cases.forbidden.shape[1] > 0
        if cases.forbidden.any():
            settings = unmasked_settings(self._policy, cases.readings, cases.messages)
            self._limited = True
            self._leans |= bool(self._teacher.forbids(settings, cases.forbidden).any())


def wanted_episodes(study: Study, chosen: Entrant) -> int:
    """Return how many episodes should settle whether the chosen hierarchy keeps the return."""
    usual, room = max(len(study.own), FEWEST_EPISODES), abs(chosen.gain + study.goal.allowance)
    needed = (2 * CLEARLY * chosen.gains.std() / room) ** 2 if room else 0.0
    return int(np.clip(needed, usual, 16 * usual))


def examine(
    study: Study, arena: Arena, candidates: list[Candidate], chosen: Candidate, episodes: int, budget: Budget
) -> list[Outcome]:
    """Let the teacher and the candidates take turns at each new episode, and return the teacher's outcomes.

    The chosen one plays `episodes`, unless the budget or Ctrl-C ends the test. The others stop after a
    race's worth, or when half of the budget is used.
    """
    teacher, before = Player(study.lessons.teacher.policy, arena.env), []
    with suppress(KeyboardInterrupt), Interrupts() as interrupts:
        for number in itertools.count(1):
            everyone = number == 1 or (number <= len(study.own) and not budget.has_used(0.5))
            playing = candidates if everyone else [chosen]
            own, *outcomes = [
                arena.episode(teacher, -number),
                *(arena.episode(candidate.player, -number, candidate) for candidate in playing),
            ]
            before.append(own)
            for candidate, outcome in zip(playing, outcomes, strict=True):
                candidate.outcomes.append(outcome)
            budget.spent += sum(outcome.length + RESET_STEPS for outcome in (own, *outcomes))
            if number < FEWEST_EPISODES:  # only the clock may end a test that is too short to count
                budget.steps = max(budget.steps, budget.spent + 1)
            if number == episodes or interrupts.pressed or budget.has_used(1):
                break
    if not before:
        raise KeyboardInterrupt
    return before
