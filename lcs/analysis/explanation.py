"""Why an agent acts as it does on one observation: its messages, matches, bids and winner."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ga.support.checks import check_integer
from lcs.analysis.rules import RuleSet, describe_offer, name_offer, record
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.auction.decision import Pooling
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decision:
    """One cycle's auction.

    Attributes
    ----------
    readings
        The observation, as one number a feature.
    levels
        The message list: each feature's level, then any internal message.
    matched
        The ids of the rules that match.
    pooled
        Each offer's pooled bid, without the rules that bid for any action; -inf if it has no bid.
    forbidden
        1 for each action that the mask rules out.
    offer
        The winning offer's number.
    """

    policy: Policy
    readings: Floats
    levels: Levels
    matched: Ints
    pooled: Floats
    forbidden: Flags
    offer: int

    @property
    def action(self) -> Any:
        """The action, as `predict` returns it."""
        return self.policy.auctioneer.action(self.offer)

    @property
    def state(self) -> int | None:
        """The internal message posted for the next cycle, as `predict` returns it."""
        return self.offer % (1 << self.policy.memory) if self.policy.memory else None

    @property
    def winner(self) -> str:
        """The winning offer, in words."""
        return describe_offer(self.policy, self.offer)

    @property
    def message(self) -> str:
        """The detectors' message in bits, spaced like `Rule.ternary`."""
        fields = zip(self.policy.fields, self.levels.tolist(), strict=True)
        bits = [feature.ternary(level, level) for feature, level in fields]
        return (" " if max(map(len, bits)) > 1 else "").join(filter(None, bits[: len(self.readings)]))

    @property
    def internal_message(self) -> str | None:
        """The bits that the last cycle posted, in an agent with memory."""
        return self.policy.fields[-1].label(int(self.levels[-1])) if self.policy.memory else None

    @property
    def matches(self) -> RuleSet:
        """The matching rules: the winner's first, each offer's by the size of their bids."""
        policy, offers = self.policy, self.policy.offers[self.matched]
        standing = np.append(np.argsort(self.ranking), len(self.pooled))[offers]  # any action last
        return RuleSet(policy).take(self.matched[np.lexsort((-self.sway(self.matched), standing))])

    @cached_property
    def winner_ids(self) -> Ints:
        """The rules that pay for the winning offer. Where the best bid stands alone, there is one."""
        policy, offers = self.policy, self.policy.offers[self.matched]
        shared = (offers == ANY_OFFER) & (policy.pooling == Pooling.SUM)
        ids: Ints = self.matched[(offers == self.offer) | shared]
        return ids[[policy.bids[ids].argmax()]] if policy.pooling == Pooling.BEST and len(ids) else ids

    @cached_property
    def common_bid(self) -> float:
        """What the rules that bid for any action add to every total."""
        shared = self.matched[self.policy.offers[self.matched] == ANY_OFFER]
        return float(self.policy.bids[shared].sum()) if self.policy.pooling == Pooling.SUM else 0.0

    @cached_property
    def allowed(self) -> Any:
        """Whether the mask allows each offer."""
        return np.repeat(self.forbidden == 0, 1 << self.policy.memory)

    @cached_property
    def ranking(self) -> Ints:
        """The offers from the winner down, with those that are masked last."""
        return np.lexsort((-self.pooled, ~self.allowed))

    @cached_property
    def bidders(self) -> Ints:
        """The number of matching rules for each offer."""
        return np.bincount(self.policy.offers[self.matched] + 1, minlength=len(self.pooled) + 1)[1:]

    @property
    def bids(self) -> dict[str, float | None]:
        """Each offer's total bid by name, in the order of `ranking`. None if it has no bid."""
        return {describe_offer(self.policy, offer): self.total(offer) for offer in self.ranking.tolist()}

    @property
    def runner_up(self) -> str | None:
        """The best of the other offers that are allowed and have a bid."""
        return None if self.margin is None else describe_offer(self.policy, int(self.ranking[1]))

    @property
    def margin(self) -> float | None:
        """The winner's lead over `runner_up`. None if there is no rival."""
        if self.allowed.sum() < 2 or self.total(self.ranking[1]) is None:
            return None
        return float(self.pooled[self.offer] - self.pooled[self.ranking[1]])

    def total(self, offer: int) -> float | None:
        return float(self.pooled[offer]) + self.common_bid if np.isfinite(self.pooled[offer]) else None

    def sway(self, ids: Ints) -> Floats:
        """Rate rules by how much they move their offer's total."""
        policy = self.policy
        if policy.pooling == Pooling.MEAN:
            return policy.weights[ids]
        return np.abs(policy.bids[ids]) if policy.pooling == Pooling.SUM else policy.bids[ids]

    def to_json(self, matches: bool = True) -> dict[str, Any]:
        policy = self.policy
        names = (feature.name for feature in policy.detectors.features)
        readings = [value if math.isfinite(value) else str(value) for value in self.readings.tolist()]
        return {
            "observation": dict(zip(names, readings, strict=True)),
            "message": self.message,
            "internal_message": self.internal_message,
            "action": np.asarray(self.action).tolist(),
            "posts": name_offer(policy, self.offer)[1],
            **{name: getattr(self, name) for name in ("winner", "runner_up", "margin", "bids")},
            "masked": [policy.effectors.names[action] for action in np.flatnonzero(self.forbidden)],
            **({"matches": [record(rule) for rule in self.matches]} if matches else {}),
        }


def explain(policy: Policy, observation: Any, state: Any = None, action_mask: Any = None) -> Decision:
    """Hold the auction that `Agent.predict` would, for one observation, and keep its record."""
    auctioneer = policy.auctioneer
    if auctioneer.read(observation) is not None:
        raise ValueError(f"explain takes one observation, not a batch: {observation!r:.80}")
    return explain_readings(policy, auctioneer.floor.readings, state, action_mask)


def explain_readings(policy: Policy, readings: Any, state: Any = None, action_mask: Any = None) -> Decision:
    """As `explain`, for an observation that is already one number a feature."""
    internal = state if state is not None and policy.memory else 0
    check_integer("state", internal, 0, (1 << policy.memory) - 1)
    auctioneer = policy.auctioneer
    auctioneer.floor.readings[:] = readings
    return last_decision(policy, auctioneer.offer(int(internal), action_mask))


def last_decision(policy: Policy, offer: int) -> Decision:
    """Record the auction that this thread has just held, which `offer` won."""
    floor = policy.auctioneer.floor
    return Decision(
        policy=policy,
        readings=floor.readings.copy(),
        levels=floor.messages.copy(),
        matched=floor.slots[: int(np.bitwise_count(floor.matched).sum())].copy(),
        pooled=floor.totals[0].copy(),
        forbidden=floor.forbidden.copy(),
        offer=offer,
    )
