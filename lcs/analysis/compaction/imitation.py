"""Fitting a hierarchy to cases, so that the teacher would regret its choices least."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.compaction.hierarchy import Hierarchy, RuleList, fields_of, tolls_of
from lcs.analysis.compaction.kernels import Scratch, Stakes, climb
from lcs.analysis.compaction.lessons import Lessons, chosen_by
from lcs.arrays import Floats, Genes, Ints
from lcs.auction.choices import AUCTION, SETTINGS, STRIDE, arrange
from lcs.population.store import ORDERED, SIZE, accepts, list_slots, match, pack

_TRIES = 12  # for each new rule
_CAUTION = 4.0  # how much more a loss counts than a gain, when cautious
_NUMBERS_A_STEP, _STEPS_A_CALL = 10_000, 4
_BOUND_PRICE = 0.008  # of the regret that is left, for each bound in a condition


class Fit(NamedTuple):
    """One auction's rules, and how they fare on each case."""

    auction: int
    rules: RuleList
    deciders: Ints  # (2, cases): the rule that decides, and the one that would without it
    regrets: Floats  # (2, cases): of their choices
    regret: float

    def worth(self) -> Floats:
        """Return the regret that each exception saves."""
        saved = np.bincount(self.deciders[0], self.regrets[1] - self.regrets[0], len(self.rules))
        return saved[: len(self.rules) - 1].astype(np.float64)


class Imitator:
    """Local search among hierarchies with one grouping, on the cases as they stand.

    Parameters
    ----------
    charge
        Is told the cost of each piece of work, in steps.
    cautious
        Whether every exception must be nearly always right. Otherwise it may be broad, and get exceptions
        of its own. Caution finds the smallest hierarchy for logic, and boldness that for control.
    """

    def __init__(
        self,
        lessons: Lessons,
        grouping: tuple[int, ...],
        rng: np.random.Generator,
        charge: Callable[[float], None],
        cautious: bool = False,
    ) -> None:
        body = lessons.teacher.body
        self._teacher, self._grouping, self._rng = lessons.teacher.rules, grouping, rng
        self._charge, self._cautious, self._fields = charge, cautious, fields_of(body)
        self._messages, self._tables = lessons.cases(grouping)
        self._outputs = arrange([output.size for output in body.outputs], grouping).outputs
        sums = np.zeros(self._fields[:, SIZE].sum())
        self._scratch = Scratch(sums, np.zeros(len(self._fields), np.int64), tolls_of(body))
        self._everyone = np.arange(len(self._messages))

    def default(self, place: int = 0) -> Hierarchy:
        """Return the best single rule for each auction, or the one in a later place."""
        general, lists = (self._fields[None, :, SIZE] - 1).astype(np.uint32), []
        for table in self._tables:
            usual = np.where(np.isinf(table), table[np.isfinite(table).argmax(axis=0), self._everyone], table)
            lists.append(RuleList(general, usual.sum(axis=1).argsort(kind="stable")[[place % len(table)]]))
        return Hierarchy(self._grouping, tuple(lists))

    def resized(self, hierarchy: Hierarchy, size: int, exchanges: int = 3) -> Hierarchy:
        """Return a good hierarchy of at most `size` rules, starting from this one."""
        fits = [self._polished(fit) if len(fit.rules) > 1 else fit for fit in self._fits(hierarchy)]
        for _ in range(size - len(hierarchy)):
            fits = self._grown(fits)
        best, failures = self._shrunk([self._polished(fit) for fit in fits], size), 0
        while failures < exchanges and _regret(best) > 0:
            fits = self._shrunk(self._grown(self._grown(best)) if failures % 2 else self._grown(best), size)
            fits = [fit if fit is old else self._polished(fit) for fit, old in zip(fits, best, strict=True)]
            if _regret(fits) < 0.99 * _regret(best):
                best = fits
            else:
                failures += 1
        return self._hierarchy(self._shrunk(best, size))

    def pruned(self, hierarchy: Hierarchy, size: int) -> list[Hierarchy]:
        """Return a few ways to bring a hierarchy down to `size` rules, leaving the others as they are."""
        fits = self._shrunk(self._fits(hierarchy), size + 1)
        hierarchy = self._hierarchy(fits)
        if len(hierarchy) <= size:
            return [hierarchy]
        least = [(auction, place) for _, auction, place in _exceptions(fits)[:2]]
        least += [(auction, len(hierarchy.lists[auction]) - 1) for auction, _ in least[:1]]
        return [hierarchy.changing(auction, hierarchy.lists[auction].without(at)) for auction, at in least]

    def _hierarchy(self, fits: list[Fit]) -> Hierarchy:
        return Hierarchy(self._grouping, tuple(fit.rules for fit in fits))

    def _fits(self, hierarchy: Hierarchy) -> list[Fit]:
        return [self._fit(auction, rules) for auction, rules in enumerate(hierarchy.lists)]

    def _fit(self, auction: int, rules: RuleList) -> Fit:
        table = self._tables[auction]
        deciders = rules.deciders(self._fields, self._messages, table)
        regrets = table[chosen_by(rules.choices, deciders, table), self._everyone]
        self._note_work(len(self._everyone) * (len(rules) + rules.tests.sum()))
        return Fit(auction, rules, deciders, regrets, float(regrets[0].sum()))

    def _shrunk(self, fits: list[Fit], size: int) -> list[Fit]:
        """Drop the least useful exceptions: all that save nothing, and as many more as the size demands."""
        fits = fits.copy()
        while (least := _exceptions(fits)) and (len(least) + len(fits) > size or least[0][0] <= 0):
            _, auction, place = least[0]
            fits[auction] = self._fit(auction, fits[auction].rules.without(place))
        return fits

    def _polished(self, fit: Fit) -> Fit:
        """Fit each exception's condition anew, given all the other rules, and then each rule's choice."""
        for place in self._rng.permutation(len(fit.rules) - 1).tolist():
            rules, first = fit.rules, fit.deciders[0]
            without = np.where(first == place, fit.regrets[1], fit.regrets[0])
            condition = rules.conditions[place].copy()
            stakes = self._stakes(fit, first >= place, without, rules.choices[place])
            self._climb(condition, stakes, fit, self._cautious)
            if (condition != rules.conditions[place]).any():
                fit = self._fit(fit.auction, rules.changing(place, condition))
        table, count = self._tables[fit.auction], len(fit.rules)
        passed_on = np.where(np.isinf(table), fit.regrets[1], table)
        losses = np.array([np.bincount(fit.deciders[0], row, count)[:count] for row in passed_on])
        self._note_work(4 * table.size)
        if (losses.argmin(axis=0) == fit.rules.choices).all():
            return fit
        changed = self._fit(fit.auction, RuleList(fit.rules.conditions, losses.argmin(axis=0)))
        return changed if changed.regret < fit.regret else fit

    def _grown(self, fits: list[Fit]) -> list[Fit]:
        """Add the best of several exceptions, each of which begins as the cure for one mistake."""
        if _regret(fits) == 0:
            return fits
        best, grown, regrets = 0.0, None, np.concatenate([fit.regrets[0] for fit in fits])
        for drawn in self._rng.choice(len(regrets), _TRIES, p=regrets / regrets.sum()).tolist():
            auction, case = divmod(drawn, len(self._everyone))
            fit, choice = fits[auction], int(self._tables[auction][:, case].argmin())
            lowest = min(int(fit.deciders[0, case]), len(fit.rules) - 1)
            place = min(lowest, int(self._rng.integers(2 * lowest + 1)))
            stakes = self._stakes(fit, fit.deciders[0] >= place, fit.regrets[0], choice)
            condition = self._first_guess(fit, case, choice)
            if self._rng.random() < 0.5:  # a start of the other temper gets out of more dead ends
                self._climb(condition, stakes, fit, not self._cautious)
            if (gain := self._climb(condition, stakes, fit, self._cautious)) > best:
                best, grown = gain, (auction, fit.rules.inserting(place, condition, choice))
        return [self._fit(*grown) if grown and fit.auction == grown[0] else fit for fit in fits]

    def _first_guess(self, fit: Fit, case: int, choice: int) -> Genes:
        """Return a condition that matches a case: that of one of the teacher's rules, or a random one."""
        teacher, general, rng = self._teacher, fit.rules.general, self._rng
        if teacher is not None and rng.random() < 0.5 and len(backers := self._backers(fit, case, choice)):
            drawn = rng.choice(backers, 1 + len(backers) // 3)
            general[: len(teacher.fields)] = teacher.conditions[drawn[teacher.bids[drawn].argmax()]]
            return general
        message = self._messages[case].astype(np.int64)
        reach = rng.integers(0, general // 2 + 1, (2, len(general))) * self._fields[:, ORDERED]
        near = pack(np.maximum(message - reach[0], 0), np.minimum(message + reach[1], general))
        return np.where(rng.random(len(general)) < 2 / len(general), near, general).astype(np.uint32)

    def _backers(self, fit: Fit, case: int, choice: int) -> Ints:
        """Return the teacher's rules that match a case and bid for this choice."""
        teacher, own = self._teacher, self._outputs[:, AUCTION] == fit.auction
        assert teacher is not None
        floor, (stride, size) = teacher.auctioneer.floor, self._outputs[own][:, [STRIDE, SETTINGS]].T
        match(teacher.bidders.population, self._messages[case], floor.matched)
        slots = floor.slots[: list_slots(floor.matched, 0, 1, floor.slots)]
        offers = teacher.offers[slots][:, own]
        backers: Ints = slots[
            accepts(offers, choice // stride % size).all(axis=1) & (offers != size - 1).any(1)
        ]
        return backers

    def _stakes(self, fit: Fit, reached: NDArray[np.bool_], regrets: Floats, choice: int) -> Stakes:
        gains = regrets - self._tables[fit.auction][choice]
        cases = np.flatnonzero(reached & (gains != 0) & (gains > -np.inf))
        return Stakes(cases, gains[cases])

    def _climb(self, condition: Genes, stakes: Stakes, fit: Fit, cautious: bool) -> float:
        if cautious:
            stakes = stakes._replace(gains=np.where(stakes.gains < 0, _CAUTION, 1.0) * stakes.gains)
        price = _BOUND_PRICE * fit.regret / len(fit.rules) ** 0.5 + 1e-9
        gain, passes = climb(self._fields, self._messages, stakes, condition, price, self._scratch)
        self._note_work(passes * (len(stakes.cases) * len(condition) + len(self._scratch.sums)))
        return gain

    def _note_work(self, numbers: int) -> None:
        self._charge(_STEPS_A_CALL + numbers / _NUMBERS_A_STEP)


def _regret(fits: list[Fit]) -> float:
    return sum(fit.regret for fit in fits)


def _exceptions(fits: list[Fit]) -> list[tuple[float, int, int]]:
    """List each exception's worth, auction and place, the least useful first."""
    return sorted((worth, fit.auction, at) for fit in fits for at, worth in enumerate(fit.worth().tolist()))
