"""A decision list (Rivest, 1987): exceptions above a default, of which the first to match decides.

In Holland's words it is a default hierarchy. This module also makes one fit to be read and handed over.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lcs.arrays import Floats, Genes, Ints
from lcs.auction import Auctions, choice_owners, settings_of
from lcs.detectors.formulas import TermKind
from lcs.effectors import is_quantity
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import accepts, pack, unpack
from lcs.rules import overlap

_MEMORY_COSTS = {
    TermKind.FIRST: 1,
    TermKind.LATEST: 1,
    TermKind.TALLY: 3,
    TermKind.TOTAL: 3,
    TermKind.EARLIER: 7,
    TermKind.MEAN: 7,
    TermKind.STEPS: 7,
}


@dataclass(frozen=True, eq=False)
class DecisionList:
    """One list for each auction, laid end to end. The last rule of each is its default, and tests nothing."""

    interface: Interface
    auctions: Auctions
    conditions: Genes  # (rules, fields)
    choices: Ints  # (rules,), numbered through all the auctions

    def __len__(self) -> int:
        return len(self.choices)

    @cached_property
    def owners(self) -> Ints:
        """Each rule's auction."""
        return choice_owners(self.auctions)[self.choices]

    @property
    def is_default(self) -> Any:
        return np.diff(self.owners, append=-1) != 0

    @property
    def tests(self) -> Any:
        """(rules, fields): whether the rule tests the field."""
        return self.conditions != self.conditions[-1]

    @property
    def key(self) -> bytes:
        """What is equal for equal lists."""
        return self.conditions.tobytes() + self.choices.tobytes()

    def take(self, rows: Any) -> Self:
        """Keep some rules. Where a default is left out, the last exception takes its place."""
        taken = replace(self, conditions=self.conditions[rows], choices=self.choices[rows])
        taken.conditions[taken.is_default] = self.conditions[-1]
        return taken

    def inserting(self, place: int, condition: Genes, choice: int) -> Self:
        conditions = np.insert(self.conditions, place, condition, 0)
        return replace(self, conditions=conditions, choices=np.insert(self.choices, place, choice))

    def changing(self, place: int, condition: Genes) -> Self:
        conditions = self.conditions.copy()
        conditions[place] = condition
        return replace(self, conditions=conditions)

    @cached_property
    def policy(self) -> Policy:
        """The rules, with their priorities as bids: the last bids 1, the one before it 2, and so on."""
        outputs = self.auctions.outputs
        settings = settings_of(self.auctions, self.choices[:, None]).astype(np.int64)
        is_named = self.owners[:, None] == outputs.auction
        priorities = np.arange(len(self), 0.0, -1)
        offers = np.where(is_named, pack(settings, settings), outputs.settings - 1)
        return Policy.of(self.interface, Pooling.BEST, self.conditions, offers, priorities)


def first_best(auctions: Auctions, merits: Any) -> Any:
    """Return, for each auction and each column of (choices, columns), the first choice of highest merit."""
    return auctions.first[:-1, None] + [own.argmax(axis=0) for own in np.split(merits, auctions.first[1:-1])]


def quantities(interface: Interface, auctions: Auctions) -> Floats:
    """Return each choice's place, from 0 to 1, in the range of the quantity that it alone sets; else NaN."""
    owners = choice_owners(auctions)
    places = np.full(len(owners), np.nan)
    for part, auction in zip(interface.effectors.parts, auctions.outputs.auction, strict=False):
        if is_quantity(part) and (owners == auction).sum() == part.size:
            places[owners == auction] = np.subtract(part.values, part.values[0]) / np.ptp(part.values)
    return places


def complexities(interface: Interface) -> Floats:
    """Return what a test of each field costs. The plainest, of a number as it is observed, costs 1.

    A sum costs more for each term and weight, and so does a memory. A count or a window of so many steps can
    serve as a timer that happens to fit the episodes seen, so each costs more than a plainer memory and an
    observed number together. Arithmetic on a category means nothing, and costs more again.
    """
    costs = []
    for field in interface.fields:
        terms = field.formula
        words = sum(1 + (abs(term.weight) != 1) for term in terms) or 1
        memory = sum(_MEMORY_COSTS.get(term.kind, 0) for term in terms)
        added = (
            interface.sources[t.source]
            for t in terms
            if t.kind in (TermKind.READING, TermKind.MEAN, TermKind.TOTAL)
        )
        adds_categories = any(not source.ordered and source.size > 2 for source in added)
        costs.append(1 + np.log2(words) / 2 + memory + 2 * adds_categories)
    return np.array(costs)


def tunable_numbers(rules: DecisionList) -> tuple[Any, Any, Any]:
    """Return a table with each rule's low ends, high ends and choice, and how low and high each may go.

    What may move are the bounds on ordered fields, and the quantities that rules set.
    """
    low, high = unpack(rules.conditions)
    top = high[-1]
    is_range = [field.ordered and field.size > 2 for field in rules.interface.fields] & (low <= high)
    is_quantity = np.isfinite(quantities(rules.interface, rules.auctions))[rules.choices]
    is_free = np.column_stack([is_range & (low > 0), is_range & (high < top), is_quantity])
    first = rules.auctions.first
    tops = np.broadcast_to(top, low.shape)
    numbers = np.column_stack([low, high, rules.choices])
    lowest = np.column_stack([0 * low, 0 * high, first[rules.owners]])
    highest = np.column_stack([tops, tops, first[rules.owners + 1] - 1])
    return numbers, np.where(is_free, lowest, numbers), np.where(is_free, highest, numbers)


def with_numbers(rules: DecisionList, numbers: Floats) -> DecisionList:
    """Build the list from such a table, without the rules whose bounds have newly crossed."""
    whole = np.rint(numbers).astype(np.int64)
    low, high = np.hsplit(whole[:, :-1], 2)
    conditions = pack(low, high).astype(np.uint32)
    is_possible = ((low <= high) | (conditions == rules.conditions)).all(axis=1)
    return replace(rules, conditions=conditions, choices=whole[:, -1]).take(is_possible)


def with_staircases(rules: DecisionList) -> DecisionList:
    """Give each rule one threshold, where a list tests one ordered field and that takes no more rules."""
    conditions = rules.conditions.copy()
    choices = rules.choices.copy()
    for auction in set(rules.owners):
        own = rules.owners == auction
        tested = np.flatnonzero(rules.tests[own].any(axis=0))
        if own.sum() > 2 and len(tested) == 1 and (field := rules.interface.fields[tested[0]]).ordered:
            by_level = choices[own][accepts(conditions[own][:, tested], np.arange(field.size)).argmax(axis=0)]
            ends = np.flatnonzero(np.diff(by_level, append=-1))
            if len(ends) == own.sum():
                conditions[own, tested] = pack(0, ends)
                choices[own] = by_level[ends]
    return replace(rules, conditions=conditions, choices=choices)


def sorted_by_tests(rules: DecisionList) -> DecisionList:
    """Sort by insertion, but move no rule past a default, or past one that overrules it."""
    keys = [[(f, row[f]) for f in np.flatnonzero(row != rules.conditions[-1])] for row in rules.conditions]
    order: list[int] = []
    for rule, key in enumerate(keys):
        overrules = overlap(rules.conditions, rules.conditions[rule]) & (rules.choices != rules.choices[rule])
        stays_above = overrules | rules.is_default | rules.is_default[rule]
        place = rule
        while place and keys[order[place - 1]] > key and not stays_above[order[place - 1]]:
            place -= 1
        order.insert(place, rule)
    return rules.take(order)


def trimmed(rules: DecisionList) -> Policy:
    """Keep only the bred detectors and thresholds that a rule tests, and so no other trace of the data."""
    policy = rules.policy.without_idle_detectors()
    return policy.coarsened(
        place for place, field in enumerate(policy.fields) if field.thresholds is not None
    )
