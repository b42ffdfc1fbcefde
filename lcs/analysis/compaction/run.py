"""`compact`: the study of a teacher, the search, and the test of what it found."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from ga.support.checks import check_integer, check_number
from ga.support.progress import Status, watching
from lcs.analysis.compaction.arena import Arena
from lcs.analysis.compaction.budget import Budget, Spent
from lcs.analysis.compaction.examination import Candidate, examine, wanted_episodes
from lcs.analysis.compaction.front import Front
from lcs.analysis.compaction.report import Report
from lcs.analysis.compaction.search import Search
from lcs.analysis.compaction.study import Study, study
from lcs.analysis.compaction.teacher import Teacher
from lcs.analysis.compaction.trimming import tested_fields
from lcs.detectors.formulas import Kind
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.training.environment import Env
from lcs.training.evaluation import Evaluation
from lcs.training.intervals import mean_interval
from lcs.training.playing import Outcome

MOST_RULES = 2_000
_TEST_SHARE = 0.2  # of the budget, on top of it
_BRIEF_TEST = 3.0  # seconds, after Ctrl-C

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user may ask of a compaction.

    Attributes
    ----------
    max_rules
        The most rules that the result may have, the defaults included.
    target
        The mean return to reach. Default: about the teacher's own.
    steps, seconds
        The search's budget. Default: 3 million steps or 100 seconds, whichever comes first. Given only
        one of them, there is no other limit. The report takes up to a fifth as much again.
    episodes
        How many new episodes the report is made on. Default: as many as its verdict seems to need.
    seed
        Fixes the result, unless the time runs out. None draws one.
    """

    max_rules: int = 500
    target: float | None = None
    steps: int | None = None
    seconds: float | None = None
    episodes: int | None = None
    seed: int | None = 0
    progress_bar: bool = False

    def __post_init__(self) -> None:
        check_integer("max_rules", self.max_rules, 1, MOST_RULES)
        for name, least, most in (("steps", 1, math.inf), ("episodes", 1, 10**7), ("seed", 0, math.inf)):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), least, most)
        for name, lowest in (("target", -math.inf), ("seconds", 0.001)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), lowest)


@dataclass
class Compaction(Generic[Result]):
    """Finds a few exceptions above defaults that play as well as a teacher.

    Attributes
    ----------
    policy
        The teacher: rules, or any other kind of policy that `lcs.evaluate` takes.
    body
        That of the rules. For another kind of policy it is a new one, which is calibrated to `levels`.
    cap
        Where an episode is cut off.
    dress
        Makes the agent that the user gets, for each policy on the front.
    """

    policy: Any
    body: Body
    env: Env
    cap: int
    options: Options
    dress: Callable[[Policy, Report], Result]
    levels: int = 0

    def __post_init__(self) -> None:
        self._status: Callable[[], Status] = lambda: Status(None, "Watching the policy play")

    def run(self) -> Result:
        """Return the agent for the front's leader."""
        options, teacher = self.options, Teacher(self.policy, self.body, self.env.action_space)
        if options.max_rules < (lists := len(teacher.auctions.first) - 1):
            raise ValueError(f"max_rules must be at least {lists}: each part of the action needs a default")
        rng, budget = np.random.default_rng(options.seed), Budget.of(options.steps, options.seconds)
        first_seed = int(rng.integers(1 << 30, 1 << 31))
        with watching(lambda: self._status()) if options.progress_bar else nullcontext():
            arena = Arena(self.env, self.cap, first_seed)
            studied = study(teacher, arena, budget, rng, options.target, self.levels)
            search = Search(studied, arena, budget, rng)
            self._status = lambda: Status(budget.used, _standing(studied, search.front))
            with suppress(Spent, KeyboardInterrupt), budget.interrupts:
                try:
                    search.run(options.max_rules)
                except KeyboardInterrupt:
                    budget.interrupts.pressed = True
            return self._examine(studied, search.front, Arena(self.env, self.cap, first_seed), budget)

    def _examine(self, studied: Study, front: Front, arena: Arena, budget: Budget) -> Result:
        interrupted = budget.interrupts.pressed
        candidates = [Candidate(member, studied.lessons, arena) for member in front.members]
        place, share = front.members.index(front.leader), budget.part(_TEST_SHARE)
        if interrupted:
            share.seconds = min(share.seconds, _BRIEF_TEST)
        elif self.options.episodes:
            share = Budget(math.inf)
        episodes, chosen = self.options.episodes or wanted_episodes(studied, front.leader), candidates[place]
        self._status = lambda: Status(
            max(share.used, len(chosen.outcomes) / episodes), "Testing the best on new episodes"
        )
        before = examine(studied, arena, candidates, chosen, episodes, share)
        stopped = "interrupt" if interrupted else "clock" if budget.hurried or share.hurried else ""
        agents: list[Result] = []
        for candidate in candidates:
            policy = candidate.finished(studied.lessons)
            agents.append(self.dress(policy, _report(studied, candidate, policy, before, stopped, agents)))
        return agents[place]


def _standing(studied: Study, front: Front) -> str:
    leader, goal = front.leader, studied.goal
    unit = (
        "steps saved" if goal.prize else "against the policy" if goal.target is None else "against the target"
    )
    return f"Best so far: {leader.size} rule{'s' * (leader.size > 1)}, {leader.gain:+.3g} {unit}"


def _report(
    studied: Study, candidate: Candidate, policy: Policy, own: list[Outcome], stopped: str, front: list[Any]
) -> Report:
    goal, rules, after = studied.goal, studied.lessons.teacher.rules, candidate.outcomes
    before, features = own[: len(after)], policy.detectors.features
    read = set(np.flatnonzero(tested_fields(policy)).tolist())
    read |= {term.source for term in policy.detectors.terms if term.kind != Kind.STEPS}
    places = sorted(range(len(features)), key=lambda place: place not in read)
    return Report(
        rules_before=None if rules is None else len(rules),
        rules_after=len(policy),
        before=Evaluation.of(before),
        after=Evaluation.of(after),
        difference=mean_interval(goal.gains(np.array(after, float), np.array(before, float)).tolist()),
        allowance=goal.allowance,
        length_counts=bool(goal.prize),
        target=goal.target,
        lapses=candidate.entrant.lapses,
        needs_mask=policy.needs_mask,
        ranges={features[place].name: (*candidate.extremes[:, place].tolist(),) for place in places},
        stopped=stopped,
        front=front,
    )
