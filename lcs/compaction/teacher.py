"""The policy that is imitated, and the dataset of states that it has labelled.

A *case* is one message list. Its label is the teacher's *regret* for each choice: 0 for its own, more for
those that it bids less for, and infinite for those that a mask or a guard forbids. Weighing mistakes in
this way follows VIPER (Bastani, Pu and Solar-Lezama, 2018).
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ga.support.compiled import kernel
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction import Auctions, arrange, auctions_for, choice_owners, choices_of, find_winners
from lcs.compaction.decision_list import quantities
from lcs.compaction.parameters import CONSTANTS
from lcs.detectors.calibration import calibrate
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.detectors.formulas import Formula, Term, TermKind
from lcs.detectors.naming import bred_feature
from lcs.masks import Masks
from lcs.message_list import Interface
from lcs.policy import Bidders, CycleState, Policy, Pooling, pool_bids
from lcs.population import accepts, list_slots, match, unpack
from lcs.shield import Shield
from lcs.training.playing import actor_for

_TIE = 1e-300  # the gap of a choice that loses only because it comes later


class Transcript(NamedTuple):
    """Some steps of a policy, one to a row."""

    forbidden: Flags  # the mask, as the teacher's auctions read it
    readings: Floats  # (steps, features)
    messages: Levels  # (steps, fields); no fields if the policy is not one of rules
    actions: Floats  # (steps, effectors): what a teacher without rules would do
    episodes: Ints  # counted from 0
    times: Ints  # the steps taken before, in the episode

    def take(self, rows: Any) -> "Transcript":
        return Transcript(*(column[rows] for column in self))


@dataclass(frozen=True)
class Teacher:
    """Rules, whose bids can be read, or any other kind of policy, which can only be asked to act.

    `interface` is that of its imitators. If the teacher is rules, their fields come first in it.
    """

    policy: Any
    interface: Interface
    action_space: Any

    @property
    def rules(self) -> Policy | None:
        return self.policy if isinstance(self.policy, Policy) else None

    @cached_property
    def auctions(self) -> Auctions:
        sizes = self.interface.effectors.sizes
        return arrange(sizes, range(len(sizes))) if self.rules is None else self.rules.auctions

    @cached_property
    def groupings(self) -> list[Auctions]:
        """Ways to share the outputs among lists: as the teacher does, and one each if no guard ties two."""
        sizes = self.interface.sizes
        apart = auctions_for(self.interface.guarded_offers, sizes)
        differs = len(self.auctions.first) < len(apart.first) == len(sizes) + 1
        return [self.auctions, apart] if differs else [self.auctions]

    def regrouped(self, regrets: Floats, auctions: Auctions) -> Floats:
        """Turn (cases, choices) into a grouping's (choices, cases). A setting has its best combination's."""
        if auctions is self.auctions:
            return regrets.T.copy()
        joint = np.split(regrets.T, self.auctions.first[1:-1])
        return np.vstack(
            [
                joint[auction].reshape(-1, size, stride, len(regrets)).min(axis=(0, 2))
                for auction, stride, size in self.auctions.outputs
            ]
        ).copy(order="C")

    @cached_property
    def masks(self) -> Masks:
        return Masks(self.interface.effectors, self.auctions)

    @cached_property
    def capacity(self) -> int:
        """How many cases are kept: fewer if each takes much memory."""
        return min(CONSTANTS.cases, 3_000_000 // (len(self.interface.fields) + self.masks.choices))

    def barred(self, steps: Transcript) -> Flags:
        """Return the flags of the mask together with those of the guards."""
        if not self.interface.guards:
            return steps.forbidden
        return Shield(self.interface, self.auctions).restrain(steps.readings, steps.forbidden, strict=False)

    def gaps(self, steps: Transcript) -> Floats:
        """Return (steps, choices): how far each bid is below the winner's. Only a winner has 0.

        A forbidden choice has infinity, and one without a bid has NaN. Where bids are mere priorities,
        or unknown, the gap is 1, or for a quantity the square of the miss as a share of its range.
        """
        rules = self.rules
        owners = choice_owners(self.auctions)
        barred = self.barred(steps)
        if rules is None:
            chosen = choices_of(self.auctions, self.interface.effectors.nearest_settings(steps.actions))
        else:
            totals = np.zeros((len(barred), len(owners)))
            chosen = np.zeros((len(barred), owners[-1] + 1), np.int64)
            _hold_auctions(rules.bidders, rules.auctioneer.cycle, steps.messages, barred, totals, chosen)
        if rules is None or rules.pooling == Pooling.BEST:
            places = quantities(self.interface, self.auctions)
            gaps = np.nan_to_num((places - places[chosen[:, owners]]) ** 2, nan=1.0)
        else:
            totals[np.isinf(totals)] = np.nan
            gaps = (np.take_along_axis(totals, chosen[:, owners], axis=1) - totals).clip(min=_TIE)
        np.put_along_axis(gaps, chosen, 0.0, axis=1)
        return np.where(barred[:, : len(owners)], np.inf, gaps)

    def sample(self, steps: Transcript, rng: np.random.Generator) -> Transcript:
        """Choose a quarter of the capacity, so that no episode that dragged on crowds out the others."""
        counts = np.bincount(steps.episodes)
        quota = max(50, np.median(counts) / 2)
        chosen = np.flatnonzero(rng.random(len(steps.episodes)) * counts[steps.episodes] < quota)
        return steps.take(rng.permutation(chosen)[: self.capacity // 4])

    def equipped(self, steps: Transcript, levels: int, rng: np.random.Generator) -> tuple[Self, Transcript]:
        """Give the imitators their fields, going by the teacher's own steps, and those their messages.

        A discrete feature that is a plain number, such as a sum of cards, may be tested by a range. A teacher
        without rules has its features cut into `levels`. The most telling sums of two features are added.
        """
        features = [
            replace(feature, ordered=True)
            if feature.thresholds is None and not feature.value_names and 2 < feature.size <= MAX_THRESHOLDS
            else feature
            for feature in self.interface.detectors.features
        ]
        columns = [steps.messages]
        if self.rules is None:
            for place, readings in enumerate(steps.readings.T):
                if features[place].thresholds is not None:
                    features[place] = calibrate(features[place], readings, levels)
                columns.append(features[place].levels_of(readings))
        detectors = self.interface.detectors
        bred = list(detectors.bred)
        some = self.sample(steps, rng)
        gaps = self.gaps(some)
        for formula in _find_sums(features, some.readings, _regrets(gaps, _usual_gap(gaps)), self.auctions):
            feature = bred_feature(formula, self.interface.sources, detectors.grid)
            if all(feature.name != field.name for field in self.interface.fields):
                values = _compute(formula, steps.readings)
                bred.append(calibrate(feature, values, 64))
                columns.append(bred[-1].levels_of(values))
        interface = self.interface.with_detectors(features=tuple(features), bred=tuple(bred))
        return replace(self, interface=interface), steps._replace(messages=np.column_stack(columns))


@kernel
def _hold_auctions(
    bidders: Bidders, cycle: CycleState, messages: Levels, forbidden: Flags, totals: Floats, chosen: Ints
) -> None:
    """For each row of messages and flags, write the pooled bids into `totals` and the winners to `chosen`."""
    offers = bidders.population.offers
    for case in range(len(messages)):
        match(bidders.population, messages[case], cycle.matched)
        slots = cycle.slots[: list_slots(cycle.matched, cycle.slots)]
        pool_bids(
            bidders.pooling, slots, offers, bidders.coverage, bidders.bids, bidders.weights, cycle.totals
        )
        find_winners(bidders.auctions, cycle.totals[0], forbidden[case], chosen[case])
        for choice in range(totals.shape[1]):
            totals[case, choice] = cycle.totals[0, choice]


def matching(rules: Policy, messages: Levels) -> Any:
    """Say, for each rule, whether it matches any of these rows of messages."""
    matched = np.zeros_like(rules.bidders.population.alive)
    either = matched.copy()
    for message in messages:
        match(rules.bidders.population, message, matched)
        either |= matched
    return np.unpackbits(either.view(np.uint8), count=len(rules), bitorder="little").astype(bool)


class Demonstrator:
    """Notes evenly spaced steps of a policy, at most twice the teacher's capacity, for it to label.

    A teacher without rules is asked at every step what it would do, since it may have a state to keep.
    """

    def __init__(self, teacher: Teacher, policy: Any) -> None:
        self._teacher = teacher
        self._cycle = policy.auctioneer.cycle if isinstance(policy, Policy) else None
        asks = teacher.rules is None and policy is not teacher.policy
        self._adviser = actor_for(teacher.policy, teacher.action_space) if asks else None
        self._rows: list[tuple[Any, ...]] = []
        self._stride = 1
        self._steps = 0
        self._episode = -1

    def begin(self, seed: int) -> None:
        self._episode += 1
        self._start = self._steps
        if self._adviser:
            self._adviser.begin(seed)

    def note(self, observation: Any, mask: Any, action: Any) -> None:
        teacher = self._teacher
        if self._adviser:
            action = self._adviser.act(observation, mask)
        if self._steps % self._stride == 0:
            if len(self._rows) >= 2 * teacher.capacity:
                self._rows = self._rows[::3]  # an even stride would see only one half of a back-and-forth
                self._stride *= 3
            flags = () if mask is None else teacher.masks.forbidden(mask)
            readings = teacher.interface.detectors.layout.flatten(observation).copy()
            messages = np.zeros(0, np.uint16) if self._cycle is None else self._cycle.messages.copy()
            numbers = (
                teacher.interface.effectors.layout.flatten(action).copy() if teacher.rules is None else ()
            )
            self._rows.append((flags, readings, messages, numbers, self._episode, self._steps - self._start))
        self._steps += 1

    def transcript(self) -> Transcript:
        flags, *others = zip(*self._rows, strict=True)
        forbidden = np.zeros((len(flags), max(self._teacher.masks.choices, *map(len, flags))), np.uint8)
        for row, given in enumerate(flags):
            if len(given):
                forbidden[row, : len(given)] = given
        return Transcript(forbidden, *map(np.array, others))


class Cases(NamedTuple):
    messages: Levels  # (cases, fields)
    regrets: Floats  # (cases, choices)

    def joined(self, *others: "Cases") -> "Cases":
        return Cases(*map(np.vstack, zip(self, *others, strict=True)))

    def merged(self) -> "Cases":
        """Merge equal cases, of which a task with few states has many, and weigh each by its share."""
        rows = np.hstack([self.messages.view(np.uint8), np.packbits(np.isinf(self.regrets), axis=1)])
        _, first, same = np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], True, True)
        sums = np.column_stack([np.bincount(same, column) for column in self.regrets.T])
        return Cases(self.messages[first], sums / len(same))


class Dataset:
    """The teacher's own cases, and the latest that its imitators led to, as in DAgger (Ross et al., 2011).

    Attributes
    ----------
    grave
        The rare cases in which a wrong choice would cost far more than usual, with 1 for each such choice.
    cases
        What to fit rules to. The grave ones weigh as much as all the others.
    """

    def __init__(self, teacher: Teacher, steps: Transcript, rng: np.random.Generator) -> None:
        self.teacher = teacher
        self._rng = rng
        self.grave = _grave_cases(teacher, steps, rng)
        steps = teacher.sample(steps, rng)
        gaps = teacher.gaps(steps)
        self._usual_gap = _usual_gap(gaps)
        self._batches = [Cases(steps.messages, _regrets(gaps, self._usual_gap))]

    def add(self, steps: Transcript, weights: Floats) -> None:
        """Have the teacher label some steps. `weights` has an entry for each episode."""
        steps = self.teacher.sample(steps, self._rng)
        regrets = _regrets(self.teacher.gaps(steps), self._usual_gap)
        self._batches.append(Cases(steps.messages, regrets * weights[steps.episodes, None]))
        while sum(len(batch.messages) for batch in self._batches) > self.teacher.capacity:
            del self._batches[1]
        vars(self).pop("cases", None)

    @cached_property
    def cases(self) -> Cases:
        messages, regrets = self.grave
        return Cases.joined(*self._batches).merged().joined(Cases(messages, regrets / max(1, len(regrets))))


def _usual_gap(gaps: Floats) -> float:
    telling = gaps[(gaps > _TIE) & (gaps < np.inf)]
    return float(np.median(telling)) if telling.size else 1.0


def _regrets(gaps: Floats, usual: float) -> Floats:
    """Measure gaps by the usual one, up to 50. A choice without a bid counts 1, and a tie a little."""
    regrets = 0.02 + np.nan_to_num(gaps / usual, nan=1.0).clip(max=50)
    return np.where((gaps == 0) | np.isinf(gaps), gaps, regrets)


def _grave_cases(teacher: Teacher, steps: Transcript, rng: np.random.Generator) -> Cases:
    """Episodes cannot vouch for what they never meet, so grave cases are also sought in the rules."""
    rules = teacher.rules
    seen = teacher.gaps(steps)
    if rules is None:
        return Cases(steps.messages[:0], seen[:0])
    unmet = _unmet_steps(teacher, rules, steps, rng)
    unseen = teacher.gaps(unmet)
    gaps = np.vstack([seen, unseen])
    widest = np.where(np.isfinite(seen), seen, 0).max(axis=1)
    is_costly = gaps > CONSTANTS.grave_gap * np.quantile(widest, 0.9)
    if rules.pooling == Pooling.BEST and np.array_equal(rules.bids, np.arange(len(rules), 0, -1)):
        # A list has no bids to weigh, but its author had a reason for each rule. Any other choice is
        # costly, and so is a quantity that misses by over a tenth of its range.
        is_costly[len(seen) :] = unseen > 0.1**2
    rows = np.flatnonzero((is_costly & np.isfinite(gaps)).any(axis=1))
    messages, first = np.unique(np.vstack([steps.messages, unmet.messages])[rows], True, axis=0)
    return Cases(messages, np.where(np.isinf(gaps), np.inf, is_costly)[rows[first]])


def _unmet_steps(teacher: Teacher, rules: Policy, steps: Transcript, rng: np.random.Generator) -> Transcript:
    """For each rule that matched no step, move four steps just far enough to meet its condition."""
    unmet = np.flatnonzero(~matching(rules, steps.messages) & ~rules.bids_for_any)
    unmet = unmet[np.argsort(-np.abs(rules.bids[unmet]), kind="stable")].repeat(4)[: teacher.capacity]
    steps = steps.take(rng.integers(len(steps.messages), size=len(unmet)))
    general = teacher.interface.always
    genes = np.tile(general, (len(unmet), 1))
    genes[:, : len(rules.fields)] = rules.conditions[unmet]
    low, high = unpack(genes)
    moved = ~accepts(genes, steps.messages)
    steps.messages[moved] = np.where(low > high, low, steps.messages.clip(low, high))[moved]
    # The readings follow the messages, for the guards' sake, and the sums follow the readings.
    observed = steps.readings.shape[1]
    for place, field in enumerate(teacher.interface.fields):
        if place < observed:
            rows = moved[:, place]
            steps.readings[rows, place] = field.typical_readings()[steps.messages[rows, place]]
        elif field.formula and all(t.kind == TermKind.READING and t.source < observed for t in field.formula):
            rows = genes[:, place] == general[place]
            steps.messages[rows, place] = field.levels_of(_compute(field.formula, steps.readings[rows]))
    return steps


def _find_sums(
    features: list[Feature], readings: Floats, regrets: Floats, auctions: Auctions
) -> list[Formula]:
    """Return the sums of two quantities that tell more about the teacher's choices than either does."""
    regrets = np.nan_to_num(regrets, posinf=0.0)

    def regret_left(values: Floats) -> Any:
        """Return, by auction, the regret that remains with the best choice for each of 12 bins."""
        order = values.argsort(kind="stable")
        starts = np.unique(np.searchsorted(values[order], values[order[:: 1 + len(order) // 12]]))
        binned = np.add.reduceat(regrets[order], starts)
        return np.minimum.reduceat(binned, auctions.first[:-1], axis=1).sum(axis=0)

    alone = {
        place: regret_left(column)
        for place, column in enumerate(readings.T)
        if features[place].ordered and features[place].size > 2 and np.isfinite(column).all() and column.std()
    }
    least_gain = CONSTANTS.sum_gain * regret_left(np.zeros(len(readings)))
    most_telling = sorted(alone, key=lambda place: alone[place].sum())[:16]
    found = []
    for one, other in itertools.combinations(sorted(most_telling), 2):
        ratio = readings[:, one].std() / readings[:, other].std()
        weights = [1.0, *(float(f"{ratio * factor:.0e}") for factor in (0.5, 1, 2))]
        gains = {}
        for weight, sign in itertools.product(weights, (1, -1)):
            formula = Term(TermKind.READING, one), Term(TermKind.READING, other, weight=sign * weight)
            gain = np.minimum(alone[one], alone[other]) - regret_left(_compute(formula, readings))
            gains[formula] = (gain - least_gain * (1 if weight == 1 else 2)).clip(min=0).sum()
        found.append(max(gains.items(), key=lambda item: item[1]))
    found.sort(key=lambda item: -item[1])
    return [formula for formula, gain in found[: CONSTANTS.sums] if gain]


def _compute(formula: Formula, readings: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        total = np.sum([term.weight * readings[:, term.source] for term in formula], axis=0)
    return np.where(np.isnan(total), 0.0, total)
