"""A default hierarchy: for each auction, exceptions above one default, of which the first to match wins."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcs.analysis.compaction.kernels import find_deciders
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.auction.choices import AUCTION, SETTINGS, STRIDE, arrange
from lcs.auction.decision import Pooling
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.population.store import information_of, new_population, pack


@dataclass(frozen=True, eq=False)
class RuleList:
    """One auction's rules, from first to last. The last is the default, which accepts everything."""

    conditions: Genes  # (rules, fields)
    choices: Ints  # (rules,), counted from the auction's first

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def general(self) -> Genes:
        """The condition that accepts everything."""
        condition: Genes = self.conditions[-1].copy()
        return condition

    @cached_property
    def tests(self) -> Ints:
        """How many of the rules test each field."""
        counts: Ints = (self.conditions != self.conditions[-1]).sum(axis=0)
        return counts

    def inserting(self, place: int, condition: Genes, choice: int) -> "RuleList":
        return RuleList(
            np.insert(self.conditions, place, condition, 0), np.insert(self.choices, place, choice)
        )

    def without(self, place: int) -> "RuleList":
        """Leave a rule out. If the default goes, the last exception becomes the default."""
        conditions = np.delete(self.conditions, place, 0)
        conditions[-1] = self.conditions[-1]
        return RuleList(conditions, np.delete(self.choices, place))

    def changing(self, place: int, condition: Genes) -> "RuleList":
        conditions = self.conditions.copy()
        conditions[place] = condition
        return RuleList(conditions, self.choices)

    def deciders(self, fields: Ints, messages: Levels, regrets: Floats) -> Ints:
        """Return, for each case, the rule that decides and the next that could; `len(self)` if there is none.

        A rule is passed over where the regret for its choice is infinite, which marks it as forbidden.
        """
        deciders, spare = np.zeros((2, len(messages)), np.int64), np.zeros(len(fields), np.int64)
        find_deciders(fields, self.conditions, self.choices, (messages, regrets), deciders, spare)
        return deciders


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A list of rules for each auction. `grouping` gives each output's auction."""

    grouping: tuple[int, ...]
    lists: tuple[RuleList, ...]

    def __len__(self) -> int:
        return sum(map(len, self.lists))

    @cached_property
    def key(self) -> bytes:
        """A digest that is equal for equal hierarchies."""
        parts = (array.tobytes() for rules in self.lists for array in (rules.conditions, rules.choices))
        return hashlib.sha256(b"/".join(parts)).digest()

    def changing(self, auction: int, rules: RuleList) -> "Hierarchy":
        return replace(self, lists=(*self.lists[:auction], rules, *self.lists[auction + 1 :]))

    def policy(self, body: Body) -> Policy:
        """Give the rules a body, and their priorities as bids."""
        outputs = arrange([output.size for output in body.outputs], self.grouping).outputs
        owners = np.repeat(np.arange(len(self.lists)), list(map(len, self.lists)))[:, None]
        choices = np.concatenate([rules.choices for rules in self.lists])[:, None]
        settings = choices // outputs[:, STRIDE] % outputs[:, SETTINGS]
        offers = np.where(owners == outputs[:, AUCTION], pack(settings, settings), outputs[:, SETTINGS] - 1)
        conditions = np.concatenate([rules.conditions for rules in self.lists])
        priorities = np.arange(len(self), 0, -1, dtype=np.float64)
        specificity = information_of(fields_of(body), conditions)
        return Policy(
            body=body,
            pooling=Pooling.BEST,
            conditions=conditions,
            offers=offers.astype(np.uint32),
            bids=priorities,
            weights=np.ones(len(self)),
            statistics={"strength": priorities, "specificity": specificity, "use": np.zeros(len(self))},
        )


def fields_of(body: Body) -> Ints:
    """Return the fields as kernels see them."""
    return new_population(body.fields, 0).fields


def tolls_of(body: Body) -> Floats:
    """Return how much a test of each field asks of a reader: 1, and more for terms and weights."""
    words = [sum(1 + (abs(term.weight) != 1) for term in field.formula) or 1 for field in body.fields]
    return np.asarray(1 + np.log2(words) / 2)
