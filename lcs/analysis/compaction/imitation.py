"""Fitting a hierarchy to cases, so that the agent would regret its choices least."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.compaction.hierarchy import Hierarchy
from lcs.analysis.compaction.kernels import Scratch, Stakes, climb
from lcs.analysis.compaction.lessons import Cases
from lcs.arrays import Floats, Genes, Ints
from lcs.policy import Policy
from lcs.population.store import ORDERED, list_slots, match, pack

_TRIES = 12  # for each new rule
_CAUTION = 4.0  # how much more a loss counts than a gain, when cautious
_NUMBERS_A_STEP, _STEPS_A_CALL = 20_000, 2
_BOUND_PRICE = 0.008  # of the regret that is left, for each bound in a condition


class Fit(NamedTuple):
    """A hierarchy and how it fares on each case."""

    hierarchy: Hierarchy
    deciders: Ints  # (2, cases): the rule that decides, and the one that would without it
    regrets: Floats  # (2, cases): of their offers

    @property
    def regret(self) -> float:
        return float(self.regrets[0].sum())

    def worth(self) -> Floats:
        """Return the regret that each exception saves."""
        saved = np.bincount(self.deciders[0], self.regrets[1] - self.regrets[0], len(self.hierarchy))
        return saved[: len(self.hierarchy) - 1].astype(np.float64)


class Imitator:
    """Local search among hierarchies, on fixed cases.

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
        teacher: Policy,
        cases: Cases,
        rng: np.random.Generator,
        charge: Callable[[float], None],
        cautious: bool = False,
    ) -> None:
        self._teacher, self._cases, self._rng = teacher, cases, rng
        self._charge, self._cautious, self._fields = charge, cautious, teacher.bidders.fields
        levels = len(teacher.bidders.accepting)
        self._scratch = Scratch(np.zeros(levels), np.zeros(len(self._fields), np.int64))
        self._everyone = np.arange(len(cases.messages))
        self._first_allowed = np.isfinite(cases.regrets).argmax(axis=0)  # wins when no rule can

    def default(self) -> Hierarchy:
        """Return the best single rule."""
        regrets = self._cases.regrets
        usual = np.where(np.isinf(regrets), regrets[self._first_allowed, self._everyone], regrets)
        return Hierarchy.always(int(usual.sum(axis=1).argmin()), self._fields)

    def fit(self, hierarchy: Hierarchy) -> Fit:
        messages, regrets = self._cases
        deciders, offers = hierarchy.deciders(self._fields, messages, regrets), hierarchy.offers
        chosen = np.where(deciders < len(offers), offers.take(deciders, mode="clip"), self._first_allowed)
        self._note_work(len(messages) * (len(offers) + hierarchy.clauses))
        return Fit(hierarchy, deciders, regrets[chosen, self._everyone])

    def resized(self, hierarchy: Hierarchy, size: int, exchanges: int = 3) -> Hierarchy:
        """Return a good hierarchy of at most `size` rules, starting from this one."""
        fit = self._polished(self.fit(hierarchy))
        for _ in range(size - len(fit.hierarchy)):
            fit = self._grown(fit)
        best = self._shrunk(self._polished(fit), size)
        failures = 0
        while failures < exchanges and best.regret > 0:
            fit = self._grown(self._grown(best)) if failures % 2 else self._grown(best)
            fit = self._polished(self._shrunk(fit, size))
            if fit.regret < 0.99 * best.regret:
                best = fit
            else:
                failures += 1
        return best.hierarchy

    def pruned(self, hierarchy: Hierarchy, size: int) -> list[Hierarchy]:
        """Return a few ways to bring a hierarchy down to `size` rules, leaving the others as they are."""
        if len(hierarchy) <= size:
            return [hierarchy]
        fit = self._shrunk(self.fit(hierarchy), size + 1)
        places = [*fit.worth().argsort(kind="stable")[:2].tolist(), len(fit.hierarchy) - 1]
        return [
            fit.hierarchy.without(place) if len(fit.hierarchy) > size else fit.hierarchy for place in places
        ]

    def _shrunk(self, fit: Fit, size: int) -> Fit:
        """Drop the least useful exceptions: all that save nothing, and as many more as the size demands."""
        while len(worth := fit.worth()) and (len(worth) >= size or worth.min() <= 0):
            fit = self.fit(fit.hierarchy.without(int(worth.argmin())))
        return fit

    def _polished(self, fit: Fit) -> Fit:
        """Fit each exception's condition anew, given all the other rules."""
        for place in self._rng.permutation(len(fit.hierarchy) - 1).tolist():
            hierarchy, (first, _) = fit.hierarchy, fit.deciders
            without = np.where(first == place, fit.regrets[1], fit.regrets[0])
            condition = hierarchy.conditions[place].copy()
            stakes = self._stakes(first >= place, without, hierarchy.offers[place])
            self._climb(condition, stakes, fit, self._cautious)
            if (condition != hierarchy.conditions[place]).any():
                fit = self.fit(hierarchy.changing(place, condition))
        return fit

    def _grown(self, fit: Fit) -> Fit:
        """Add the best of several exceptions, each of which begins as the cure for one mistake."""
        if fit.regret == 0:
            return fit
        best, hierarchy = 0.0, fit.hierarchy
        for case in self._rng.choice(self._everyone, _TRIES, p=fit.regrets[0] / fit.regret).tolist():
            offer = int(self._cases.regrets[:, case].argmin())
            lowest = min(int(fit.deciders[0, case]), len(fit.hierarchy) - 1)
            place = min(lowest, int(self._rng.integers(2 * lowest + 1)))
            stakes = self._stakes(fit.deciders[0] >= place, fit.regrets[0], offer)
            condition = self._first_guess(case, offer, hierarchy.general)
            if self._rng.random() < 0.5:  # a start of the other temper gets out of more dead ends
                self._climb(condition, stakes, fit, not self._cautious)
            if (gain := self._climb(condition, stakes, fit, self._cautious)) > best:
                best, hierarchy = gain, fit.hierarchy.inserting(place, condition, offer)
        return self.fit(hierarchy)

    def _first_guess(self, case: int, offer: int, general: Genes) -> Genes:
        """Return a condition that matches a case: that of one of the agent's rules, or a random one."""
        teacher, message, rng = self._teacher, self._cases.messages[case].astype(np.int64), self._rng
        if rng.random() < 0.5 and len(backers := self._backers(case, offer)):
            drawn = rng.choice(backers, 1 + len(backers) // 3)
            condition: Genes = teacher.conditions[drawn[teacher.bids[drawn].argmax()]].copy()
            return condition
        reach = rng.integers(0, general // 2 + 1, (2, len(general))) * self._fields[:, ORDERED]
        near = pack(np.maximum(message - reach[0], 0), np.minimum(message + reach[1], general))
        return np.where(rng.random(len(general)) < 2 / len(general), near, general).astype(np.uint32)

    def _backers(self, case: int, offer: int) -> Ints:
        """Return the agent's rules that match a case and bid for this offer."""
        bidders, floor = self._teacher.bidders, self._teacher.auctioneer.floor
        match(bidders.fields, bidders.accepting, self._cases.messages[case], floor.matched)
        slots = floor.slots[: list_slots(floor.matched, 0, 1, floor.slots)]
        backers: Ints = slots[bidders.offers[slots] == offer]
        return backers

    def _stakes(self, reached: NDArray[np.bool_], regrets: Floats, offer: int) -> Stakes:
        gains = regrets - self._cases.regrets[offer]
        cases = np.flatnonzero(reached & (gains != 0) & (gains > -np.inf))
        return Stakes(cases, gains[cases])

    def _climb(self, condition: Genes, stakes: Stakes, fit: Fit, cautious: bool) -> float:
        if cautious:
            stakes = stakes._replace(gains=np.where(stakes.gains < 0, _CAUTION, 1.0) * stakes.gains)
        price = _BOUND_PRICE * fit.regret / len(fit.hierarchy) ** 0.5 + 1e-9
        gain, passes = climb(self._fields, self._cases.messages, stakes, condition, price, self._scratch)
        self._note_work(passes * (len(stakes.cases) * len(condition) + len(self._scratch.sums)))
        return gain

    def _note_work(self, numbers: int) -> None:
        self._charge(_STEPS_A_CALL + numbers / _NUMBERS_A_STEP)
