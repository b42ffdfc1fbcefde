"""A policy is a frozen set of rules with their detectors and effectors. Every kind of agent yields one."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ga.support.compiled import bind
from lcs.arrays import Floats, Genes, Ints
from lcs.auction.decision import Bidders, Floor, Pooling, decide, decide_batch
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.effectors import Effectors
from lcs.message_list import count_offers, list_fields
from lcs.population.store import check_rules, enter, new_population

STATISTICS = ("strength", "specificity", "use")


@dataclass(frozen=True, eq=False, kw_only=True)
class Policy:
    """Rules that act without learning or exploring.

    Attributes
    ----------
    conditions
        (rules, fields) genes; see `lcs.population.store`.
    offers
        Each rule's action and internal message; see `lcs.message_list`.
    bids
        What each rule bids when it matches.
    weights
        Each bid's weight under `Pooling.MEAN`.
    statistics
        Further numbers for each rule, by name. Always there: "strength"; "specificity", the bits that
        the condition specifies; and "use", the share of recent cycles in which the rule won.
    """

    detectors: Detectors
    effectors: Effectors
    memory: int
    pooling: Pooling
    conditions: Genes
    offers: Ints
    bids: Floats
    weights: Floats
    statistics: Mapping[str, Floats]
    _local: threading.local = field(default_factory=threading.local, init=False, repr=False)

    def __post_init__(self) -> None:
        columns = [self.bids, self.weights, *self.statistics.values()]
        shapes_agree = self.conditions.shape == (len(self), len(self.fields))
        if not shapes_agree or any(column.shape != self.offers.shape for column in columns):
            raise ValueError("the rules' arrays differ in length")
        if not all(np.isfinite(column).all() for column in columns) or set(STATISTICS) - set(self.statistics):
            raise ValueError("a rule's bid or statistic is missing or not finite")
        check_rules(self.fields, self.conditions, self.offers, count_offers(self.effectors, self.memory))

    def __len__(self) -> int:
        return len(self.offers)

    @cached_property
    def fields(self) -> tuple[Feature, ...]:
        """The features that conditions range over: the detectors', then the internal message."""
        return list_fields(self.detectors, self.memory)

    @cached_property
    def bidders(self) -> Bidders:
        population = new_population(self.fields, len(self))
        population.conditions[: len(self)] = self.conditions
        enter(population, np.arange(len(self)))
        bids, weights = np.array([self.bids, self.weights], np.float64)
        offers, pooling = np.array(self.offers, np.int64), int(self.pooling)
        return Bidders(population.fields, population.accepting, offers, bids, weights, pooling, self.memory)

    @property
    def auctioneer(self) -> "Auctioneer":
        """This thread's auctioneer."""
        try:
            return self._local.auctioneer  # type: ignore[no-any-return]
        except AttributeError:
            self._local.auctioneer = Auctioneer(self)
            return self.auctioneer


class Auctioneer:
    """Holds a policy's auctions. After one, `floor` shows its messages, matches and totals."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        words = policy.bidders.accepting.shape[1]
        self.floor = Floor(
            readings=np.zeros(len(policy.detectors.features)),
            forbidden=np.zeros(len(policy.effectors), np.uint8),
            messages=np.zeros(len(policy.fields), np.uint16),
            matched=np.zeros(words, np.uint64),
            slots=np.zeros(words * 64, np.int64),
            totals=np.zeros((2, len(policy.effectors) << policy.memory)),
        )
        self._arguments = policy.detectors.scales(), policy.bidders, self.floor
        self._decide = bind(decide, *self._arguments, rest=(0,))
        self._masked = False
        self.read = policy.detectors.layout.reader(self.floor.readings)
        self.action = policy.effectors.actor(policy.memory)
        self.internal_bits = (1 << policy.memory) - 1

    def offer(self, internal: int, action_mask: Any = None) -> int:
        """Return the winning offer for the observation last passed to `read`."""
        if action_mask is not None or self._masked:
            self._masked = action_mask is not None
            self.floor.forbidden[:] = self._policy.effectors.forbidden(action_mask) if self._masked else 0
        offer = self._decide(internal & self.internal_bits)
        if offer < 0:
            raise self._policy.detectors.refusal(self.floor.readings)
        return offer

    def offers(self, readings: Floats, internal: Ints, action_mask: Any = None) -> Ints:
        """Return the winning offer for each row of readings."""
        effectors = self._policy.effectors
        mask = np.ones(len(effectors)) if action_mask is None else action_mask
        forbidden = np.ascontiguousarray(effectors.forbidden(mask, (len(readings),)))
        offers = np.array(np.broadcast_to(internal, len(readings)) & self.internal_bits, np.int64)
        self._masked = True
        decide_batch(*self._arguments, np.array(readings, np.float64, order="C"), forbidden, offers)
        if (offers < 0).any():
            raise self._policy.detectors.refusal(np.array(readings[offers.argmin()]))
        return offers
