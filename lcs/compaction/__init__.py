"""Compaction: from any policy to a decision list of a few rules that plays as well.

The `teacher` labels states, `imitation` fits a `decision_list` to them, and `search` tunes and races such
lists in the environment. This module leads through that, and tests the best on new episodes for the `report`.
"""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from ga.support.terminal import Interrupts, Status, watching
from lcs.compaction.decision_list import (
    DecisionList,
    first_best,
    trimmed,
    with_staircases,
)
from lcs.compaction.imitation import Imitator
from lcs.compaction.parameters import CONSTANTS, Budget, Options, OutOfBudget
from lcs.compaction.report import Report
from lcs.compaction.search import Contender, Goal, ListSearch, Simulator
from lcs.compaction.teacher import Cases, Dataset, Demonstrator, Teacher, Transcript
from lcs.detectors.features import Feature
from lcs.detectors.formulas import Term, TermKind
from lcs.message_list import Interface
from lcs.policy import Policy
from lcs.population import pack
from lcs.text import count
from lcs.training import Env
from lcs.training.environment import time_limit
from lcs.training.evaluation import Evaluation, episode_cap, is_agent, mean_interval
from lcs.training.playing import Outcome, Player, RuleActor
from lcs.training.state import HORIZON, History

Result = TypeVar("Result")


@dataclass
class Compaction(Generic[Result]):
    """Finds a few exceptions above defaults that play as well as a teacher.

    Attributes
    ----------
    policy
        The teacher: rules, or any other kind of policy that `lcs.evaluate` takes.
    interface
        That of the rules. For another kind of policy it is a new one, which is calibrated to `levels`.
    cap
        Where an episode is cut off.
    make_agent
        Makes the agent that the user gets, for each policy on the front.
    """

    policy: Any
    interface: Interface
    env: Env
    cap: int
    options: Options
    make_agent: Callable[[Policy, Report], Result]
    levels: int = 0

    def run(self) -> Result:
        options = self.options
        teacher = Teacher(self.policy, self.interface, self.env.action_space)
        if options.max_rules < (lists := len(teacher.auctions.first) - 1):
            raise ValueError(f"max_rules must be at least {lists}: each part of the action needs a default")
        budget = Budget(CONSTANTS.steps, CONSTANTS.seconds)
        if options.steps or options.seconds:
            budget = Budget(options.steps or math.inf, options.seconds or math.inf)
        rng = np.random.default_rng(options.seed)
        simulator = Simulator(self.env, self.cap, int(rng.integers(1 << 30, 1 << 31)), budget)
        self._status: Callable[[], Status] = lambda: Status(None, "Watching the policy play")
        with watching(lambda: self._status()) if options.progress_bar else nullcontext():
            search = self._watch(teacher, simulator, rng)
            self._status = lambda: Status(budget.used, _best_so_far(search))
            with suppress(OutOfBudget, KeyboardInterrupt), budget.interrupts:
                try:
                    search.run(options.max_rules)
                except KeyboardInterrupt:
                    budget.interrupts.pressed = True
            return self._test(search, simulator)

    def _watch(self, teacher: Teacher, simulator: Simulator, rng: np.random.Generator) -> ListSearch:
        """Let the teacher play, which gives the fields to test, the first cases and the goal."""
        budget = simulator.budget
        share = simulator.budget = budget.part(CONSTANTS.race_share)
        recorder = Demonstrator(teacher, teacher.policy)
        own: list[Outcome] = []
        for outcome in simulator.play(teacher.policy, itertools.count(), recorder):
            if not own:  # the first episode may have had to compile
                share.start = time.monotonic()
            own.append(outcome)
            if (len(own) >= CONSTANTS.race_episodes and share.spent >= CONSTANTS.cases) or share.has_used():
                break
        budget.timed_out = share.timed_out
        teacher, steps = teacher.equipped(recorder.transcript(), self.levels, rng)
        dataset = Dataset(teacher, steps, rng)
        defaults = [
            Imitator(teacher, dataset.cases, way, rng, Budget()).defaults() for way in teacher.groupings
        ]

        returns, lengths, _ = zip(*own, strict=True)
        only_length_tells = len(set(returns)) == 1 and max(lengths) > 1 and not simulator.pays_midway
        prize = returns[0] if only_length_tells and self.options.target is None else 0.0
        simulator.cap = min(self.cap, 3 * max(lengths) + 10)  # a longer episode has gone wrong
        goal = Goal(target=self.options.target, prize=prize, cap=simulator.cap)
        first = range(math.ceil(len(own) / 4))
        timer = _timer(teacher, steps.take(steps.episodes >= len(first)))
        single, timed = (list(simulator.play(rules.policy, first)) for rules in (defaults[0], timer))
        goal.calibrate(own, single, timed, getattr(self.env.spec, "reward_threshold", None))
        simulator.budget = budget
        search = ListSearch(teacher, dataset, simulator, goal, rng, dict(enumerate(own)))
        search.begin(defaults, goal.gains(single, own))
        return search

    def _test(self, search: ListSearch, simulator: Simulator) -> Result:
        """Play new episodes, numbered downwards, and return the agent that they speak for.

        That is the search's leader if it keeps the return, or else the smallest that does, or else the best.
        """
        was_interrupted = simulator.budget.interrupts.pressed
        budget = simulator.budget.part(CONSTANTS.test_share)
        budget.timed_out = simulator.budget.timed_out
        if was_interrupted:
            budget.seconds = min(budget.seconds, 3.0)
        elif self.options.episodes:
            budget.steps = budget.seconds = math.inf
        wanted = self.options.episodes or _episodes_needed(search)
        simulator = replace(simulator, cap=self.cap, budget=budget)
        teacher_plays = simulator.play(self.policy, itertools.count(-1, -1))
        before: list[Outcome] = []
        finalists = [Finalist(member, search, simulator) for member in search.front]
        chosen = finalists[search.front.index(search.leader)]
        self._status = lambda: Status(max(budget.used, len(before) / wanted), "Testing on new episodes")
        with suppress(KeyboardInterrupt), Interrupts() as interrupts:
            # All play a race's worth, for half of the budget. The leader goes on.
            while not before or not (len(before) == wanted or interrupts.pressed or budget.has_used()):
                all_play = not before or (len(before) < search.episodes and not budget.has_used(0.5))
                before.append(next(teacher_plays))
                for finalist in finalists if all_play else [chosen]:
                    finalist.play()
                if len(before) < CONSTANTS.test_episodes:  # only the clock may end a test this short
                    budget.steps = max(budget.steps, budget.spent + 1)
            # Another that seems better must show it on all the same episodes.
            budget.steps = math.inf
            while not (interrupts.pressed or chosen.report(before).kept):
                rival = _preferred(finalists, before)
                if len(rival.outcomes) == len(before) or budget.has_used():
                    break
                while len(rival.outcomes) < len(before) and not (interrupts.pressed or budget.has_used()):
                    rival.play()
        if not finalists[-1].outcomes:
            raise KeyboardInterrupt
        if not chosen.report(before).kept:
            chosen = _preferred(finalists, before)
        stopped = "interrupt" if was_interrupted else "clock" if budget.timed_out else ""
        front: list[Result] = []
        for finalist in finalists:
            report = replace(finalist.report(before), stopped=stopped, front=front)
            front.append(self.make_agent(finalist.policy(), report))
        return front[finalists.index(chosen)]


class Finalist:
    """A member of the front under test, in the form that is handed over. It observes its every step."""

    def __init__(self, member: Contender, search: ListSearch, simulator: Simulator) -> None:
        self._lapses = member.lapses
        self._search = search
        messages, regrets = search.dataset.cases
        rules = member.rules
        is_barred = np.isinf(search.teacher.regrouped(regrets, rules.auctions))
        # A forbidden choice falls to the next rule that matches, and a staircase would change which that is.
        if not (rules.interface.guards or is_barred.any()):
            rules = with_staircases(rules)
        policy = self._rules = trimmed(rules)
        self._auctioneer = policy.auctioneer
        self._unmasked = RuleActor(policy)
        self._plays = simulator.play(policy, itertools.count(-1, -1), self)
        self.outcomes: list[Outcome] = []
        self._lowest = np.full(len(policy.detectors.features), np.inf)
        self._highest = -self._lowest
        self._winning_bids: Counter[float] = Counter()
        self._was_masked = self._was_limited = False
        # Without guards, only a mask bars a choice in the dataset, which has the states of other lists too.
        unmasked = search.fit(rules, Cases(messages, np.zeros(regrets.shape))).choices
        would_ask = np.take_along_axis(is_barred, unmasked, axis=0).any()
        self._asked_for_forbidden = would_ask and not rules.interface.guards

    def play(self) -> None:
        self.outcomes.append(next(self._plays))

    def begin(self, seed: int) -> None:
        self._unmasked.begin(seed)

    def note(self, observation: Any, mask: Any, action: Any) -> None:
        auctioneer = self._auctioneer
        np.minimum(self._lowest, auctioneer.readings, out=self._lowest)
        np.maximum(self._highest, auctioneer.readings, out=self._highest)
        self._winning_bids.update(auctioneer.cycle.totals[0][auctioneer.cycle.chosen].tolist())
        if self._was_masked or mask is not None:
            flatten = self._rules.effectors.layout.flatten
            own = flatten(self._unmasked.act(observation, None))
            self._was_masked = True
            self._was_limited |= mask is not None and bool(auctioneer.masks.forbidden(mask).any())
            self._asked_for_forbidden |= (own != flatten(action)).any()

    @property
    def _needs_mask(self) -> bool:
        """Rules can do without a mask only if it did set limits, and they kept within those unaided."""
        return bool(self._asked_for_forbidden or (self._was_masked and not self._was_limited))

    def policy(self) -> Policy:
        policy = self._rules
        steps = sum(outcome.length for outcome in self.outcomes)
        use = np.minimum([self._winning_bids[bid] / steps for bid in policy.bids], 1)
        return replace(policy, statistics={**policy.statistics, "use": use}, needs_mask=self._needs_mask)

    def report(self, before: list[Outcome]) -> Report:
        goal = self._search.goal
        teacher = self._search.teacher.rules
        detectors = self._rules.detectors
        read = {*np.flatnonzero(self._rules.tests.any(axis=0)), *(term.source for term in detectors.terms)}
        places = sorted(range(len(detectors.features)), key=lambda place: place not in read)
        return Report(
            rules_before=None if teacher is None else len(teacher),
            rules_after=len(self._rules),
            before=Evaluation.of(before[: len(self.outcomes)]),
            after=Evaluation.of(self.outcomes),
            difference=mean_interval(goal.gains(self.outcomes, before).tolist()),
            allowance=goal.allowance,
            length_counts=bool(goal.prize),
            target=goal.target,
            lapses=self._lapses,
            needs_mask=self._needs_mask,
            ranges={
                detectors.features[p].name: (self._lowest.item(p), self._highest.item(p)) for p in places
            },
        )


def _preferred(finalists: list[Finalist], before: list[Outcome]) -> Finalist:
    """Return the smallest that keeps the return, or else the best."""
    reports = {finalist: finalist.report(before) for finalist in finalists}
    kept = [finalist for finalist in finalists if reports[finalist].kept]
    return kept[0] if kept else max(finalists, key=lambda finalist: reports[finalist].standing)


def _episodes_needed(search: ListSearch) -> int:
    """Return how many episodes should settle the leader's verdict.

    Two standard errors would do, but this asks for six, since the search's own episodes flatter its leader.
    """
    usual = max(search.episodes, CONSTANTS.test_episodes)
    room = search.leader.gain + search.goal.allowance
    needed = (6 * search.leader.gains.std() / room) ** 2 if room else 0.0
    return int(np.clip(needed, usual, 16 * usual))


def _timer(teacher: Teacher, steps: Transcript) -> DecisionList:
    """Return the trivial policy that ignores the observation, and does what is usual at each step."""
    size = min(steps.times.max(initial=1) + 1, HORIZON)
    clock = Feature(name="timer", size=int(size), formula=(Term(TermKind.STEPS),))
    interface = teacher.interface.with_detectors(bred=(clock,))
    votes = np.zeros((size, teacher.masks.choices))
    np.add.at(votes, steps.times.clip(max=size - 1), teacher.gaps(steps) == 0)
    choices = first_best(teacher.auctions, votes.T)
    conditions = np.tile(interface.always, (choices.size, 1))
    conditions[:, -1] = pack(0, np.arange(choices.size) % size)
    return DecisionList(interface, teacher.auctions, conditions, choices.ravel())


def _best_so_far(search: ListSearch) -> str:
    leader = search.leader
    unit = "steps saved" if search.goal.prize else "against the return to reach"
    return f"Best so far: {count(leader.size, 'rule')}, {leader.gain:+.3g} {unit}"


def horizons(policy: Any, env: Env) -> tuple[int, int, int]:
    """Return where to cut an episode off, and the `longest` and `horizon` of a `History` that says so.

    If nothing is known of the task's episodes, one is played. Unless it ends, the task counts as endless.
    """
    cap = episode_cap(policy, env)
    history = policy.history if is_agent(policy) else History()
    if time_limit(env) or history.longest or history.horizon or Player(policy, env).play(0, cap).finished:
        return cap, history.longest, history.horizon
    return HORIZON, 0, HORIZON
