"""A learner's rules as they stood at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcs.arrays import Floats, Genes, Ints
from lcs.auction import Auctions
from lcs.learner import Learner
from lcs.message_list import Interface
from lcs.policy import STATISTICS, Policy, Pooling
from lcs.population import living
from lcs.rules import Rule
from lcs.views.table import Rules as RuleSet


@dataclass(frozen=True, eq=False, kw_only=True)
class _Seated(Policy):
    """Rules that keep their learner's auctions, even if none of them yet names all the parts of one."""

    arrangement: Auctions

    @cached_property
    def auctions(self) -> Auctions:
        return self.arrangement


class Setting(NamedTuple):
    """What gives a learner's genes their meaning."""

    interface: Interface
    pooling: Pooling
    auctions: Auctions

    def policy(self, conditions: Genes, offers: Genes, bids: Floats, weights: Floats | None = None) -> Policy:
        """Make a policy of these rules. It has no statistics."""
        return _Seated(
            interface=self.interface,
            pooling=self.pooling,
            arrangement=self.auctions,
            conditions=conditions,
            offers=offers,
            bids=bids,
            weights=np.ones(len(bids)) if weights is None else weights,
            statistics=dict.fromkeys(STATISTICS, np.zeros(len(bids))),
        )

    def gather(self, members: Sequence["Member"], bids: Floats, weights: Floats | None = None) -> Policy:
        conditions = np.array([member.condition for member in members], np.uint32)
        offers = np.array([member.offer for member in members], np.uint32)
        shapes = (len(members), len(self.interface.fields)), (len(members), len(self.interface.outputs))
        return self.policy(conditions.reshape(shapes[0]), offers.reshape(shapes[1]), bids, weights)


class Member(NamedTuple):
    """One rule of a population. It is put into words only on demand."""

    setting: Setting
    slot: int
    condition: Genes
    offer: Genes

    @property
    def rule(self) -> Rule:
        """Its words. The numbers of this record are all 0."""
        return RuleSet(self.setting.gather([self], np.zeros(1)))[0]

    def __str__(self) -> str:
        return str(self.rule)


class Census:
    """A copy of a population, to which a reader of the journal adds each birth in its turn.

    Attributes
    ----------
    slots
        Those that held a rule when the copy was made.
    """

    def __init__(self, learner: Learner) -> None:
        self.setting = Setting(learner.interface, learner.pooling, learner.auctions)
        self.slots: Ints = living(learner.population)
        stop = self.slots.max(initial=-1) + 1
        self.conditions = learner.population.conditions[:stop].copy()
        self.offers = learner.offers[learner.population.offers[:stop]]
        self._born: dict[int, Member] = {}

    def __getitem__(self, slot: int) -> Member:
        return self._born.get(slot) or Member(self.setting, slot, self.conditions[slot], self.offers[slot])

    def admit(self, slot: int, condition: Genes, offer: Genes) -> Member:
        self._born[slot] = Member(self.setting, slot, condition.copy(), offer)
        return self._born[slot]
