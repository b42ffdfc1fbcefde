"""Fitting a decision list to cases by local search, so that the teacher would regret its choices least."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Structs
from lcs.auction import Auctions, choice_owners
from lcs.compaction.decision_list import DecisionList, complexities, first_best
from lcs.compaction.parameters import CONSTANTS, Budget
from lcs.compaction.teacher import Cases, Teacher, matching
from lcs.population import gene_ends, gene_without, make_gene, new_population, pack


class Fit(NamedTuple):
    """Some rules, and how they fare. The arrays are (auctions, cases)."""

    rules: DecisionList
    deciders: Ints  # the rule that decides; `len(rules)` if all that match are forbidden
    choices: Ints
    regrets: Floats
    fallback_regrets: Floats  # what they would be without the rule that decides
    total: float

    def by_rule(self, amounts: Floats, auction: Any = slice(None)) -> Any:
        """Sum, for each rule, the amounts of the cases that it decides."""
        size = len(self.rules)
        return np.bincount(self.deciders[auction].ravel(), amounts.ravel(), size)[:size].astype(float)


class Stakes(NamedTuple):
    """What a rule would gain, or lose, by deciding each of some cases."""

    cases: Ints
    gains: Floats


@dataclass
class Imitator:
    """Fits lists, one for each of these `auctions`, to some cases.

    A loss counts `caution` times as much as a gain. With much caution, every exception must be nearly always
    right, which finds the smallest list for logic. Without, one may be broad and get exceptions of its own,
    which suits control.
    """

    teacher: Teacher
    cases: Cases
    auctions: Auctions
    rng: np.random.Generator
    budget: Budget
    caution: float = 1.0

    def __post_init__(self) -> None:
        interface = self.teacher.interface
        self._fields = new_population(interface.fields, 0).fields
        self._general = interface.always
        self._complexities = complexities(interface)
        self._owners = choice_owners(self.auctions)
        self._messages = self.cases.messages
        self._regrets = self.teacher.regrouped(self.cases.regrets, self.auctions)  # (choices, cases)
        # Where no rule decides, the first choice that is allowed wins.
        self._undecided = first_best(self.auctions, np.isfinite(self._regrets))

    def defaults(self) -> DecisionList:
        """Return the best single rule for each auction."""
        auctions = self.auctions
        conditions = np.tile(self._general, (len(auctions.first) - 1, 1))
        rules = DecisionList(self.teacher.interface, auctions, conditions, auctions.first[:-1])
        return self._polished(self.fit(rules)).rules

    def fit(self, rules: DecisionList) -> Fit:
        deciders = np.full_like(self._undecided, len(rules))
        choices = np.array([self._undecided] * 2)
        tests = rules.tests
        tested = np.flatnonzero(tests) % len(self._general)
        listed = rules.conditions, rules.choices, rules.owners, tests.sum(axis=1), tested
        _decide(listed, self._messages, self._regrets, deciders, choices)
        regrets, fallback_regrets = self._regrets[choices, np.arange(len(self._messages))]
        self._charge(len(self._messages) * (len(rules) + len(tested)))
        return Fit(rules, deciders, choices[0], regrets, fallback_regrets, regrets.sum())

    def resized(self, rules: DecisionList, size: int) -> DecisionList:
        """Return a good list of at most `size` rules: grow or shrink this one, and then exchange rules."""
        fit = self.fit(rules)
        if rules.tests.any():  # a default on its own is left as it was chosen
            fit = self._polished(fit)
        for _ in range(size - len(rules)):
            fit = self._grown(fit)
        best = self.shrunk(self._polished(fit), size)
        failures = 0
        while failures < CONSTANTS.patience and best.total:
            fit = self._grown(self._grown(best) if failures % 2 else best)
            fit = self._polished(self.shrunk(fit, size))
            if fit.total < 0.99 * best.total:
                best = fit
            else:
                failures += 1
        return self.shrunk(best, size).rules

    def plainer(self, rules: DecisionList) -> DecisionList:
        """Fit the rules again without their most complex bred detector, or any other that is as complex."""
        costs = self._complexities
        highest = costs[rules.tests.any(axis=0)].max(initial=1)
        if highest == 1:
            return rules
        costs[costs >= highest] = 1e12
        return self.resized(rules, len(rules))

    def shrunk(self, fit: Fit, size: int) -> Fit:
        """Drop the least useful rules: all that save nothing, and as many more as the size demands."""
        while True:
            savings = fit.by_rule(fit.fallback_regrets - fit.regrets)
            is_default = fit.rules.is_default
            is_needed = np.roll(is_default, 1) | (fit.by_rule(np.ones(fit.regrets.shape)) > 0)
            savings[is_default & is_needed] = np.inf  # a default goes only if exceptions leave it no case
            if savings.min() > 0 and len(savings) <= size:
                return fit
            fit = self.fit(fit.rules.take(np.arange(len(savings)) != savings.argmin()))

    def simplified(self, rules: DecisionList, price: float) -> DecisionList:
        """Return the plainest rules that decide as these do.

        Each case must weigh the same for every choice that is allowed. A bound is kept only if the cases
        that it decides weigh more than `price`. A test of a bred detector gives way to plainer ones that do
        its work.
        """
        np.put_along_axis(self._regrets, self.fit(rules).choices, 0, axis=0)
        fit = self.shrunk(self.fit(rules), len(rules))
        prices = price * self._complexities
        for place in np.flatnonzero(~fit.rules.is_default).tolist():
            stakes = self._stakes(fit, place, fit.rules.choices[place])
            best, condition = self._climb(fit.rules.conditions[place], stakes, prices)
            for field in np.flatnonzero((condition != self._general) & (prices > price)):
                start = condition.copy()
                start[field] = self._general[field]
                is_barred = (start == self._general) & (prices >= prices[field])
                gain, plainer = self._climb(start, stakes, np.where(is_barred, 1e9, prices))
                if gain > best + price / 100:
                    best = gain
                    condition = plainer
            fit = self.fit(fit.rules.changing(place, condition))
        return self.shrunk(fit, len(rules)).rules

    def _polished(self, fit: Fit) -> Fit:
        """Fit each exception's condition anew, given all the other rules, and then each rule's choice."""
        for place in self.rng.permutation(np.flatnonzero(~fit.rules.is_default)).tolist():
            old = fit.rules.conditions[place]
            stakes = self._stakes(fit, place, fit.rules.choices[place])
            _, new = self._climb(old, stakes, self._prices(fit, fit.rules.owners[place]))
            if (new != old).any():
                fit = self.fit(fit.rules.changing(place, new))
        passed_on = np.where(np.isinf(self._regrets), fit.fallback_regrets[self._owners], self._regrets)
        losses = list(map(fit.by_rule, passed_on, self._owners))
        choices = np.where(self._owners[:, None] == fit.rules.owners, losses, np.inf).argmin(axis=0)
        self._charge(4 * passed_on.size)
        if (choices == fit.rules.choices).all():
            return fit
        return min(fit, self.fit(replace(fit.rules, choices=choices)), key=lambda one: one.total)

    def _grown(self, fit: Fit) -> Fit:
        """Add the best of several exceptions, each of which begins as the cure for one mistake."""
        if not fit.total:
            return fit
        best = 0.0
        grown = None
        for drawn in self.rng.choice(fit.regrets.size, CONSTANTS.restarts, p=fit.regrets.ravel() / fit.total):
            auction, case = divmod(drawn, len(self._messages))
            choice = int(np.where(self._owners == auction, self._regrets[:, case], np.inf).argmin())
            above = np.flatnonzero(fit.rules.owners[: fit.deciders[auction, case] + 1] == auction)
            place = self.rng.choice(above)
            stakes = self._stakes(fit, place - 0.5, choice)
            gain, condition = self._climb(self._first_guess(case), stakes, self._prices(fit, auction))
            if gain > best:
                best = gain
                grown = fit.rules.inserting(place, condition, choice)
        return self.fit(grown) if grown else fit

    def _first_guess(self, case: int) -> Genes:
        """Return a condition that matches a case: that of one of the teacher's rules, or a random one."""
        rules = self.teacher.rules
        rng = self.rng
        general = self._general
        if rules is not None and rng.random() < 0.5:
            weights = np.abs(rules.bids) * matching(rules, self._messages[case, None])
            if weights.any():
                condition = rng.choice(rules.conditions, p=weights / weights.sum())
                return np.append(condition, general[len(condition) :])
        message = self._messages[case]
        below, above = rng.integers(0, general // 2 + 1, (2, len(general))) * self._fields.ordered
        near = pack(np.maximum(message - below, 0), np.minimum(message + above, general))
        return np.where(rng.random(len(general)) < 2 / len(general), near, general).astype(np.uint32)

    def _stakes(self, fit: Fit, place: float, choice: int) -> Stakes:
        """Return the stakes of the rule in this place or, if that is a fraction, of one between two."""
        auction = self._owners[choice]
        deciders = fit.deciders[auction]
        without = np.where(deciders == place, fit.fallback_regrets[auction], fit.regrets[auction])
        gains = without - self._regrets[choice]
        cases = np.flatnonzero((deciders >= place) & (gains != 0) & (gains > -np.inf))
        return Stakes(cases, np.minimum(gains, self.caution * gains)[cases])

    def _prices(self, fit: Fit, auction: int) -> Any:
        """Return the regret that a bound on each field must save."""
        regret = fit.regrets[auction].sum() / np.sqrt((fit.rules.owners == auction).sum())
        return (CONSTANTS.bound_price * regret + 1e-8) * self._complexities

    def _climb(self, start: Genes, stakes: Stakes, prices: Floats) -> tuple[float, Genes]:
        """Change a condition, one field at a time, to cover the most gain less the price of its bounds.

        Return that amount, and the new condition.
        """
        condition = start.copy()
        while True:
            sums = np.zeros(self._fields.levels.sum())
            self._charge(len(stakes.cases) * len(condition) + len(sums))
            tested = np.flatnonzero(condition != self._general)
            covered = _tally(self._fields, self._messages, stakes, condition, tested, sums)
            gain, has_changed = _improve(self._fields, sums, covered, condition, prices)
            if not has_changed:
                return gain, condition

    def _charge(self, numbers: int) -> None:
        """A call takes about as long as two steps of an environment, and 10,000 numbers as long as one."""
        self.budget.charge(2 + numbers / 10_000)


@inner_kernel
def _misses(condition: Genes, tested: Ints, message: Levels) -> tuple[int, int]:
    """Count the tests that a message fails. If it fails one, the second number is that field."""
    count = missed = 0
    for field in tested:
        low, high = gene_ends(condition[field])
        below = message[field] < low
        above = message[field] > high
        fails = below & above if low > high else below | above
        count += fails
        missed += fails * field
    return count, missed


@kernel
def _decide(rules: Any, messages: Levels, regrets: Floats, deciders: Ints, best_two: Ints) -> None:
    """Let each rule, from the last to the first, take over the cases where it matches and is allowed.

    `rules` holds their conditions, choices, auctions, numbers of tests, and the tested fields end to end.
    """
    conditions, choices, owners, counts, fields = rules
    end = len(fields)
    for rule in range(len(choices) - 1, -1, -1):
        condition = conditions[rule]
        auction = owners[rule]
        tested = fields[end - counts[rule] : end]
        end -= counts[rule]
        for case in range(len(messages)):
            if _misses(condition, tested, messages[case])[0] == 0 and regrets[choices[rule], case] < np.inf:
                deciders[auction, case] = rule
                best_two[1, auction, case] = best_two[0, auction, case]
                best_two[0, auction, case] = choices[rule]


@kernel
def _tally(
    fields: Structs, messages: Levels, stakes: Stakes, condition: Genes, tested: Ints, sums: Floats
) -> float:
    """Add to `sums`, for each level of each field, the gains that pass every test on the other fields.

    Return the sum of the gains that pass every test.
    """
    covered = 0.0
    for place in range(len(stakes.cases)):
        message = messages[stakes.cases[place]]
        gain = stakes.gains[place]
        count, missed = _misses(condition, tested, message)
        if count == 1:
            sums[fields[missed].first_row + message[missed]] += gain
        elif count == 0:
            covered += gain
            for field in range(len(fields)):
                sums[fields[field].first_row + message[field]] += gain
    return covered


@kernel
def _improve(
    fields: Structs, sums: Floats, covered: float, condition: Genes, prices: Floats
) -> tuple[float, bool]:
    """Replace the gene whose best rival gains most. Return the net gain before that, and whether one did."""
    net = covered
    rise = 0.0
    chosen = gene = -1
    for field in range(len(fields)):
        size = fields[field].levels
        first = fields[field].first_row
        ordered = fields[field].ordered
        low, high = gene_ends(int(condition[field]))
        cost = prices[field] * _bounds(low, high, size, ordered)
        net -= cost
        value, rival = _best_gene(sums[first : first + size], ordered, prices[field])
        if value - covered + cost > max(rise, 1e-3 * prices[field]):  # and not by rounding alone
            rise = value - covered + cost
            chosen, gene = field, rival
    if chosen >= 0:
        condition[chosen] = gene
    return net, chosen >= 0


@inner_kernel
def _bounds(low: int, high: int, size: int, ordered: int) -> int:
    """Count the ends of a range that exclude something. A test of equality counts once."""
    ends = int(low > 0) + int(high < size - 1)
    return ends if ordered and low <= high else min(ends, 1)


@inner_kernel
def _best_gene(sums: Floats, ordered: int, price: float) -> tuple[float, int]:
    """Return the highest sum, less its price, over the levels that one gene can accept, and that gene."""
    size = len(sums)
    total = run = 0.0
    for amount in sums:
        total += amount
    best = total
    gene = size - 1
    start = 0
    for level in range(size):
        if level and (not ordered or run < -price * (start == 0)):  # Kadane's algorithm
            run, start = 0.0, level
        run += sums[level]
        value = run - price * _bounds(start, level, size, ordered)
        if value > best:
            best = value
            gene = make_gene(start, level)
    for level in range(0 if ordered or size < 3 else size):
        if total - sums[level] - price > best + 1e-3 * price:
            best = total - sums[level] - price
            gene = gene_without(level, size)
    return best, gene
