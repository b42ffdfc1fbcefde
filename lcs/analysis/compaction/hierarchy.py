"""A default hierarchy: exceptions above one default, of which the first to match wins."""

import hashlib
from dataclasses import dataclass

import numpy as np

from lcs.analysis.compaction.kernels import find_deciders
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.auction.decision import Pooling
from lcs.policy import Policy
from lcs.population.store import information_of, new_population


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Rules from first to last. The last is the default, whose condition accepts everything."""

    conditions: Genes  # (rules, fields)
    offers: Ints  # (rules,)

    @classmethod
    def always(cls, offer: int, fields: Ints) -> "Hierarchy":
        return cls((fields[None, :, 0] - 1).astype(np.uint32), np.array([offer]))

    def __len__(self) -> int:
        return len(self.offers)

    @property
    def key(self) -> bytes:
        """A digest that is equal for equal hierarchies."""
        return hashlib.sha256(self.conditions.tobytes() + self.offers.tobytes()).digest()

    @property
    def general(self) -> Genes:
        """The condition that accepts everything."""
        condition: Genes = self.conditions[-1].copy()
        return condition

    @property
    def clauses(self) -> int:
        """How many tests on a feature the rules make in all."""
        return int(np.count_nonzero(self.conditions != self.conditions[-1]))

    def inserting(self, place: int, condition: Genes, offer: int) -> "Hierarchy":
        return Hierarchy(
            np.insert(self.conditions, place, condition, 0), np.insert(self.offers, place, offer)
        )

    def without(self, place: int) -> "Hierarchy":
        """Leave a rule out. If the default goes, the last exception becomes the default."""
        conditions = np.delete(self.conditions, place, 0)
        conditions[-1] = self.conditions[-1]
        return Hierarchy(conditions, np.delete(self.offers, place))

    def changing(self, place: int, condition: Genes) -> "Hierarchy":
        conditions = self.conditions.copy()
        conditions[place] = condition
        return Hierarchy(conditions, self.offers)

    def deciders(self, fields: Ints, messages: Levels, regrets: Floats) -> Ints:
        """Return, for each case, the rule that decides and the next that could; `len(self)` if there is none.

        A rule is passed over where the regret for its offer is infinite, which marks it as forbidden.
        """
        deciders, spare = np.zeros((2, len(messages)), np.int64), np.zeros(len(fields), np.int64)
        find_deciders(fields, self.conditions, self.offers, (messages, regrets), deciders, spare)
        return deciders

    def policy(self, like: Policy, use: Floats | None = None) -> Policy:
        """Give the rules the detectors and effectors of another policy, and their priorities as bids."""
        priorities = np.arange(len(self), 0, -1, dtype=np.float64)
        specificity = information_of(new_population(like.fields, 0).fields, self.conditions)
        use = np.zeros(len(self)) if use is None else use
        return Policy(
            detectors=like.detectors,
            effectors=like.effectors,
            memory=like.memory,
            pooling=Pooling.BEST,
            conditions=self.conditions,
            offers=self.offers,
            bids=priorities,
            weights=np.ones(len(self)),
            statistics={"strength": priorities, "specificity": specificity, "use": use},
        )
