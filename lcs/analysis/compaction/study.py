"""Watching the teacher play, which gives the fields to test, the first lessons and the goal."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcs.analysis.compaction.arena import LENGTH, RESET_STEPS, Arena, Visits, Witness
from lcs.analysis.compaction.budget import Budget
from lcs.analysis.compaction.goal import Goal, find_prize, set_goal
from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.imitation import Imitator
from lcs.analysis.compaction.lessons import Lessons, regrets_of, sample, usual_gap
from lcs.analysis.compaction.teacher import Teacher
from lcs.analysis.compaction.timer import Timer
from lcs.analysis.compaction.vocabulary import calibrated, find_sums, with_ranges, with_sums
from lcs.arrays import Floats
from lcs.training.playing import Player

_SHARE = 0.04  # of the budget: the most that watching, and so each full race, may take
_EPISODES, _STEPS = 128, 24_000  # watching ends sooner, once it has had both


class Study(NamedTuple):
    """`own` holds the teacher's outcomes on the episodes of a full race, and `single` those of `default`."""

    lessons: Lessons
    goal: Goal
    own: Floats
    default: Hierarchy
    single: Floats


def study(
    teacher: Teacher,
    arena: Arena,
    budget: Budget,
    rng: np.random.Generator,
    target: float | None,
    levels: int,
) -> Study:
    """`levels` is the most that a feature is given, if the teacher has no detectors of its own."""
    witness = teacher.witness(teacher.policy, 2 * teacher.capacity)
    own = _watch(teacher, arena, witness, budget)
    prize = 0.0 if target is not None else find_prize(own, arena.pays_midway)
    teacher, visits = _equipped(teacher, witness.visits(), levels, rng)
    lessons, half = Lessons(teacher, visits, rng), len(own) // 2
    default = Imitator(lessons, teacher.groupings[0], rng, lambda _: None).default()
    arena.cap = min(arena.cap, 3 * int(own[:, LENGTH].max()) + 10)  # a longer episode has gone wrong
    single = arena.play(default.policy(teacher.body), range(math.ceil(len(own) / 4)))
    timed = own[:0]
    if half and (earlier := visits.episodes < half).any():
        timed = arena.play(Timer(teacher, visits.take(earlier)), range(half, len(own)))
    threshold = arena.env.spec.reward_threshold if arena.env.spec else None
    goal = set_goal(Goal(prize=prize, cap=arena.cap, target=target), own, single, timed, threshold)
    return Study(lessons, goal, own, default, single)


def _watch(teacher: Teacher, arena: Arena, witness: Witness, budget: Budget) -> Floats:
    player = Player(teacher.policy, arena.env)
    own = [arena.episode(player, 0, witness)]
    share = budget.part(_SHARE)  # only now, since the first episode may have had to compile
    while True:
        share.spent += own[-1].length + RESET_STEPS
        if (len(own) >= _EPISODES and share.spent >= _STEPS) or share.has_used(1):
            budget.hurried |= share.hurried
            return np.array(own, np.float64)
        own.append(arena.episode(player, len(own), witness))


def _equipped(
    teacher: Teacher, visits: Visits, levels: int, rng: np.random.Generator
) -> tuple[Teacher, Visits]:
    body = with_ranges(teacher.body)
    if teacher.rules is None:
        body, visits = calibrated(body, visits, levels)
    some = sample(visits, teacher, rng)
    gaps = teacher.gaps(some)
    sums = find_sums(body, some.readings, regrets_of(gaps, usual_gap(gaps)), teacher.auctions.first)
    body, visits = with_sums(body, visits, sums)
    return replace(teacher, body=body), visits
