"""The search for the smallest decision list that keeps the return: imitate, race, tune, and shrink.

Episodes are numbered, and each number has its seed, so that policies are compared on the same luck.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lcs.arrays import Floats
from lcs.compaction.decision_list import (
    DecisionList,
    complexities,
    sorted_by_tests,
    tunable_numbers,
    with_numbers,
)
from lcs.compaction.imitation import Fit, Imitator
from lcs.compaction.parameters import CONSTANTS, Budget
from lcs.compaction.teacher import Cases, Dataset, Demonstrator, Teacher
from lcs.training import Env
from lcs.training.playing import Outcome, Player


@dataclass
class Simulator:
    """An environment whose episodes are cut off at `cap` steps, and charged to a budget."""

    env: Env
    cap: int
    first_seed: int
    budget: Budget
    pays_midway: bool = False  # whether any episode has had a reward before its last step

    def play(self, policy: Any, numbers: Iterable[int], observer: Any = None) -> Iterator[Outcome]:
        """Play these episodes, one at a time. An observer has a `Demonstrator`'s `begin` and `note`."""
        player = Player(policy, self.env, self.budget.interrupts)
        for number in numbers:
            seed = self.first_seed + int(number)
            if observer:
                observer.begin(seed)
            length = 0
            total = 0.0
            ending = ""
            for length, reward, total, ending in player.steps(seed, self.cap, observer and observer.note):  # noqa: B007
                if reward and not ending:
                    self.pays_midway = True
            self.budget.spent += length + 5  # a reset takes as long as a few steps
            yield Outcome(total, length, ending in ("terminated", "truncated"))


@dataclass(kw_only=True)
class Goal:
    """Judges an episode by its *gain*: its score less the teacher's on the same episode, or less the target.

    Attributes
    ----------
    prize, cap
        If `prize` is 0, the score is the return. Otherwise the teacher always earns just that, at the end,
        and the score is in steps: each one taken costs 1, and the prize is worth `cap`.
    allowance
        The score that may be lost while the return still counts as kept.
    aim
        The mean gain that the search asks for. It leaves room, since its own episodes flatter its winner.
    floor
        The mean gain of a hopeless list: that of a single rule, or twenty prices below the teacher.
    price
        The gain that is worth twice as many rules.
    margin
        By how much the teacher passes the environment's threshold; 0 if it does not.
    """

    target: float | None
    prize: float
    cap: int
    allowance: float = 0.0
    aim: float = 0.0
    floor: float = 0.0
    price: float = 0.0
    margin: float = 0.0

    def scores(self, outcomes: Sequence[Outcome]) -> Floats:
        returns, lengths, _ = np.array(outcomes, np.float64).T
        if self.prize:
            return np.asarray(np.sign(self.prize) * ((returns / self.prize - 1) * self.cap - lengths))
        return np.asarray(returns)

    def gains(self, after: Sequence[Outcome], before: Sequence[Outcome]) -> Floats:
        """Compare episodes with the same numbers. `before` may go on for longer."""
        baseline = self.scores(before[: len(after)]) if self.target is None else self.target
        return self.scores(after) - baseline

    def progress(self, gain: Any) -> Any:
        """Place a gain, or each of an array, between the floor, at 0, and the aim, at 1."""
        return (gain - self.floor) / (self.aim - self.floor) if self.aim > self.floor else np.ones_like(gain)

    def calibrate(
        self, own: list[Outcome], single: list[Outcome], timed: list[Outcome], threshold: float | None
    ) -> None:
        """Set the figures from the episodes of the teacher, of a single rule and of a timer.

        The task's scale is the size of the teacher's score, or the spread of its scores if that is more; or
        its lead over a single rule, if that is less.
        """
        scores = self.scores(own)
        lead, lead_over_timer = (
            leads.mean() if leads.mean() > 2 * standard_error(leads) else math.inf  # only a clear lead counts
            for leads in (scores[: len(trivial)] - self.scores(trivial) for trivial in (single, timed))
        )
        scale = min(lead, max(abs(scores.mean()), np.ptp(np.quantile(scores, [0.25, 0.75]))) or 1.0)
        margin = 0.0 if threshold is None or self.prize else max(0.0, scores.mean() - threshold)
        allowance = float(min(np.clip(margin, 0.02 * scale, 0.1 * scale), lead / 5, lead_over_timer / 5))
        # A gain within the noise buys no rules, but no noise makes rules so dear that none is worth having.
        self.price = max(allowance, min(2 * standard_error(scores), scale / 20))
        self.floor = max(self.gains(single, own).mean(), -20 * self.price)
        if self.target is None:
            self.allowance = allowance
            self.margin = margin
            self.aim = -min(allowance, margin or math.inf) / 2
        else:
            self.price /= 10


def standard_error(values: Floats) -> float:
    return float(values.std() / math.sqrt(max(1, len(values) - 1)))


@dataclass(eq=False)
class Contender:
    """A decision list, and its gain on each episode that it has played, by number."""

    rules: DecisionList
    lapses: int  # the grave cases that it gets wrong
    penalty: float  # for those, and a little for its tests
    record: dict[int, float] = field(default_factory=dict)
    is_confirmed: bool = False  # to reach the goal

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def gains(self) -> Floats:
        return np.array(list(self.record.values()))

    @property
    def gain(self) -> float:
        return float(self.gains.mean())

    @property
    def fitness(self) -> float:
        return self.gain - self.penalty

    def bound(self, errors: float) -> float:
        """Return the mean gain plus this many standard errors."""
        return self.gain + errors * standard_error(self.gains)


@dataclass
class ListSearch:
    """Fills a Pareto front of size against return. `run` may be stopped at any time.

    Attributes
    ----------
    own
        The teacher's outcomes, by number. At first they are those of a race, which are numbered from 0.
    front
        Each list that beats all those with no more rules, the smallest first. It is replaced as a whole,
        so that a display may read it at any time.
    """

    teacher: Teacher
    dataset: Dataset
    simulator: Simulator
    goal: Goal
    rng: np.random.Generator
    own: dict[int, Outcome]

    def begin(self, defaults: list[DecisionList], gains: Floats) -> None:
        """Start from each grouping's best list without exceptions, and the gains of the first so far."""
        self.front = [self._contender(defaults[0], dict(enumerate(gains)))]
        self._defaults = defaults
        self.episodes = len(self.own)
        self._raced: dict[bytes, float] = {}

    @property
    def leader(self) -> Contender:
        """The best once each pays for its size, of the confirmed if any is. A target is not worth passing."""
        confirmed = [member for member in self.front if member.is_confirmed]
        if confirmed and self.goal.target is not None:
            return confirmed[0]
        price = self.goal.price
        return max(
            confirmed or self.front, key=lambda member: member.fitness - price * math.log2(member.size)
        )

    def run(self, max_rules: int) -> None:
        """Go past a screenful of rules, or eight for each auction, only if so many will not do."""
        self._confirm(self.leader)
        size = self.leader.size
        screenful = min(max_rules, max(CONSTANTS.screenful, 8 * size))
        for least, most, share in ((size, screenful, 0.75), (screenful, max_rules, 1.0)):
            self._grow(least, most)
            if most == max_rules or self._is_promising(self.leader.gain):
                self._refine(most, share)
            if self._will_do():
                return

    def fit(self, rules: DecisionList, cases: Cases) -> Fit:
        """Say how some rules fare on some cases. The budget is not charged."""
        return Imitator(self.teacher, cases, rules.auctions, self.rng, Budget()).fit(rules)

    def _grow(self, size: int, most: int) -> None:
        """Imitate the teacher with ever more rules, until more could not pay for themselves."""
        rules = self.front[-1].rules
        while size < most and not self.leader.is_confirmed:
            size = min(most, size + max(1, size // 3))
            if self._shortfall(self.leader) <= self.goal.price * math.log2(size / self.leader.size / 2):
                return
            rules, fitness = self._best(itertools.islice(self._drafts(rules, size), 1 + len(self._defaults)))
            if self._is_promising(fitness) and not self.leader.is_confirmed:
                rules = self._attempt(rules, size)

    def _refine(self, most: int, share: float) -> None:
        """Try sizes near the leader's, smaller ones if it is confirmed, for as long as that replaces it.

        Unless the leader will do, this ends when a share of the budget is used.
        """
        failures = 0
        while failures < (4 if self.leader.is_confirmed else 9):
            if not self._will_do() and self.simulator.budget.has_used(share):
                return
            leader = self.leader
            size = leader.size
            changes = (-max(1, size // 5), -1, -1, 0) if leader.is_confirmed else (1 + size // 3, 0, -1)
            size = min(most, size + changes[failures % len(changes)])
            if size > leader.rules.owners[-1]:
                self._attempt(leader.rules, size)
            failures = failures + 1 if self.leader is leader else 0

    def _attempt(self, rules: DecisionList, size: int) -> DecisionList:
        """Race drafts of this size, and return the best. Tune it, unless they gave a new confirmed leader."""
        leader = self.leader
        best, fitness = self._best(self._drafts(rules, size))
        if self.leader is leader or not self.leader.is_confirmed:
            self._tune(best, fitness)
        return best

    def _best(self, drafts: Iterable[DecisionList]) -> tuple[DecisionList, float]:
        return max(((draft, self._enter(draft)) for draft in drafts), key=lambda entry: entry[1])

    def _drafts(self, rules: DecisionList, size: int) -> Iterator[DecisionList]:
        """Yield lists of at most this size: these rules pruned, made plainer or fitted again, and new ones.

        Each is fitted to a dataset that has grown by the races of those before it.
        """
        if size < len(rules):
            imitator = self._imitator(self.dataset.cases, rules)
            yield imitator.shrunk(imitator.fit(rules), size).rules
        defaults = [default for default in self._defaults if len(default) <= size]
        rarer = rules.take(np.roll(rules.is_default, 1))  # a rarer default may need fewer exceptions
        if size > CONSTANTS.screenful:  # a long list is too dear to build anew
            rarer = rules
            defaults = [rules]
        caution = CONSTANTS.caution
        for start, weight in [
            (rules, 1),
            *((one, caution) for one in defaults),
            (rules, caution),
            (rarer, 1),
        ]:
            yield self._imitator(self.dataset.cases, start, weight).resized(start, size)
        if size == len(rules):
            yield self._imitator(self.dataset.cases, rules).plainer(rules)

    def _tune(self, rules: DecisionList, fitness: float) -> None:
        """Move bounds and quantities against real returns, for as long as that helps.

        This is a (μ/μ, λ) evolution strategy. No member survives, so luck is never kept, and the mean of the
        best averages out the noise that a single member would carry.
        """
        centre, lowest, highest = tunable_numbers(rules)
        count = (lowest < highest).sum()
        generations = 6 * math.ceil(count / 8)
        if not 0 < count <= CONSTANTS.tuned_numbers or 6 * generations > self.episodes:
            return
        sigma = self.rng.choice([0.025, 0.04, 0.07]) * (highest - lowest)
        failures = 0
        for _ in range(2 * CONSTANTS.patience):
            for _ in range(generations):
                offspring = self.rng.normal(centre, sigma, (16, *centre.shape)).clip(lowest, highest)
                # All play the same few episodes, with numbers that no race uses.
                episodes = self.rng.integers(1 << 24, 1 << 30, 1 + self.episodes // 16 // generations)
                scores = [
                    self.goal.scores(self._play(member.rules.policy, episodes)).mean() - member.penalty
                    for member in (self._contender(with_numbers(rules, child), {}) for child in offspring)
                ]
                centre = offspring[np.argsort(scores, kind="stable")[-5:]].mean(axis=0)
            was_confirmed = self.leader.is_confirmed
            found = self._enter(with_numbers(rules, centre))
            failures += found <= fitness
            fitness = max(fitness, found)
            if failures == 2 or self.leader.is_confirmed > was_confirmed:
                return

    def _enter(self, rules: DecisionList) -> float:
        """Race a list, unless it has raced before, and return an estimate of its fitness."""
        if rules.key not in self._raced:
            self._raced[rules.key] = self._race(rules)
        return self._raced[rules.key]

    def _race(self, rules: DecisionList) -> float:
        """Play the same episodes as the best list with no more rules, in heats, until it is clearly behind.

        If it never is, it joins the front, in the plainest form that would have played the same. Each race
        starts at another episode, which varies the dataset and evens out the rival's luck.
        """
        challenger = self._contender(rules, {})
        rival = [member for member in self.front if member.size <= challenger.size][-1]
        counts = sorted({max(self.episodes >> heat, min(2, self.episodes)) for heat in range(5)})
        order = np.roll(np.arange(self.episodes), -len(self._raced) * counts[0]).tolist()
        met = []
        for start, stop in itertools.pairwise([0, *counts]):
            recorder = Demonstrator(self.teacher, rules.policy)
            gains = self._gains(challenger, order[start:stop], recorder)
            steps = recorder.transcript()
            self.dataset.add(steps, np.clip(5 - 4 * self.goal.progress(gains), 1, 3))  # failures count more
            barred = self.teacher.barred(steps)[:, : self.teacher.masks.choices]
            met.append(Cases(steps.messages, np.where(barred, np.inf, 1.0)))
            leads = challenger.gains - challenger.penalty - self._gains(rival, order[:stop]) + rival.penalty
            if leads.mean() + standard_error(leads) <= 0:
                return float(rival.fitness + leads.mean())
            if start and self.goal.progress(challenger.bound(2)) < 0.8:  # too weak to be worth a full race
                break
        rules = sorted_by_tests(rules)  # beforehand, since another order may need fewer tests
        grave = self.dataset.grave
        cases = Cases.joined(*met).merged().joined(Cases(grave.messages, grave.regrets.clip(min=1)))
        challenger = self._contender(self._imitator(cases, rules).simplified(rules, 1e-8), challenger.record)
        self._raced[challenger.rules.key] = challenger.fitness
        if challenger.fitness > rival.fitness:
            self._confirm(challenger)
        self._admit(challenger)
        if challenger.is_confirmed:
            # Rules that decide a little differently may play as well: without the bounds that settle under
            # one step in a thousand, or with plainer detectors.
            self._enter(self._imitator(cases, rules).simplified(rules, 1e-3))
            self._enter(self._imitator(self.dataset.cases, rules).plainer(challenger.rules))
        return challenger.fitness

    def _admit(self, challenger: Contender) -> None:
        front: list[Contender] = []
        for member in sorted([*self.front, challenger], key=lambda member: member.size):
            if not front or (member.is_confirmed, member.fitness) > (
                front[-1].is_confirmed,
                front[-1].fitness,
            ):
                front = [*(other for other in front if other.size < member.size), member]
        self.front = front

    def _confirm(self, member: Contender) -> None:
        """Among many lists one is bound to be lucky, so one that seems to reach the goal plays on."""
        for races in (1, 2, 4):
            if self._shortfall(member):
                return
            self._gains(member, range(races * self.episodes))
            if races > 1 and member.bound(-2) >= self.goal.aim:
                break
        member.is_confirmed = not self._shortfall(member)

    def _shortfall(self, member: Contender) -> float:
        """How far it is from the aim, or from being clearly within the allowance after four races."""
        least = max(self.goal.aim, member.gains.std() / math.sqrt(self.episodes) - self.goal.allowance)
        return max(0.0, float(least - member.gain)) + self._lapse_penalty(member.lapses)

    def _will_do(self) -> bool:
        """Say whether the leader is confirmed, or clearly passes a threshold that the teacher passes."""
        leader = self.leader
        passes = self.goal.margin > 0 and leader.bound(-2) >= -self.goal.margin
        return leader.is_confirmed or (passes and not leader.lapses)

    def _is_promising(self, gain: float) -> bool:
        """Say whether a size is worth working on before the next is tried."""
        return bool(self.goal.progress(gain) > 0.6)

    def _lapse_penalty(self, lapses: int) -> float:
        """Getting any grave case wrong is worse than four times the rules."""
        return self.goal.price * math.log2(4 + 4 * lapses) if lapses else 0.0

    def _contender(self, rules: DecisionList, record: dict[int, float]) -> Contender:
        grave = self.dataset.grave
        lapses = int(self.fit(rules, grave).regrets.any(axis=0).sum()) if len(grave.messages) else 0
        complexity = (rules.tests @ complexities(rules.interface)).sum()
        penalty = self._lapse_penalty(lapses) + self.goal.price / 20 * math.log2(1 + complexity)
        return Contender(rules, lapses, penalty, record)

    def _gains(
        self, member: Contender, numbers: Sequence[int], recorder: Demonstrator | None = None
    ) -> Floats:
        """Return its gains on these episodes. It and the teacher play those that they have not yet."""
        if new := [number for number in numbers if number not in member.record]:
            unplayed = [number for number in new if number not in self.own]
            self.own.update(zip(unplayed, self._play(self.teacher.policy, unplayed), strict=True))
            gains = self.goal.gains(
                self._play(member.rules.policy, new, recorder), [self.own[n] for n in new]
            )
            member.record = member.record | dict(zip(new, gains, strict=True))
        return np.array([member.record[number] for number in numbers])

    def _play(
        self, policy: Any, numbers: Iterable[int], recorder: Demonstrator | None = None
    ) -> list[Outcome]:
        outcomes = []
        for outcome in self.simulator.play(policy, numbers, recorder):
            self.simulator.budget.charge()
            outcomes.append(outcome)
        return outcomes

    def _imitator(self, cases: Cases, rules: DecisionList, caution: float = 1.0) -> Imitator:
        return Imitator(self.teacher, cases, rules.auctions, self.rng, self.simulator.budget, caution)
