"""A policy's rules as records that a person can read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Floats, Genes, Ints
from lcs.auction.decision import Pooling
from lcs.message_list import Body
from lcs.policy import Policy
from lcs.population.store import accepts, pack, unpack

WORDS = ("condition", "ternary", "action", "message")  # the attributes of a rule that are text
ANY_ACTION = "any action"


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One classifier.

    Attributes
    ----------
    id
        Its place among the agent's rules.
    conditions
        What must hold for it to match, in the environment's words. Empty if it always matches.
    ternary
        The same over {0, 1, #}, with a space between fields that are wider than a bit.
    action
        The action, or range of settings, that it bids for. None if it names no effector.
    message
        The internal message that it posts, if any.
    specificity
        The bits of information that its conditions specify.
    use
        The share of recent cycles in which it was among the winners.
    extra
        The statistics particular to its kind of agent.
    """

    id: int
    conditions: tuple[str, ...]
    ternary: str
    action: str | None
    message: str | None
    strength: float
    specificity: float
    bid: float
    use: float
    extra: Mapping[str, float]

    @property
    def condition(self) -> str:
        return " and ".join(self.conditions) or "always"

    @property
    def offer(self) -> str:
        return offer_text(self.action, self.message)

    def __str__(self) -> str:
        return f"if {self.condition} then {self.offer}" if self.conditions else f"always {self.offer}"


def record(rule: Rule) -> dict[str, Any]:
    """Return a rule as a flat dictionary."""
    names = ("id", *WORDS, "strength", "specificity", "bid", "use")
    return {**{name: getattr(rule, name) for name in names}, **rule.extra}


def general_condition(policy: Policy) -> Genes:
    """Return the condition that accepts every message."""
    condition: Genes = pack(0, np.array([feature.size - 1 for feature in policy.fields], np.uint32))
    return condition


def describe_offer(body: Body, offer: Genes) -> str:
    """Name a row of `Policy.offers` as `Rule.offer` does."""
    return offer_text(*body.describe_offer(offer))


def offer_text(action: str | None, message: str | None) -> str:
    return ", ".join(filter(None, (action, message and f"post {message}"))) or ANY_ACTION


ALIKE = 0.5  # of what either of two rules covers, the least that both do
_BLOCK = 1 << 12  # genes compared at once; the first few fields rule out most


def fold(policy: Policy, ids: Ints, count: int) -> tuple[Ints, Ints]:
    """Keep the first `count` rules that are like none kept before. Also count the others like each.

    Where the best bid stands alone, each rule has its own place in the order, and none is folded.
    """
    if policy.pooling == Pooling.BEST:
        return ids[:count], np.zeros(len(ids[:count]), np.int64)
    kept: list[int] = []
    alike: list[int] = []
    while len(ids) and len(kept) < count:
        rule, others = ids[0], ids[1:]
        same = likeness(policy, rule, others) >= ALIKE
        kept.append(rule)
        alike.append(same.sum())
        ids = others[~same]
    return np.array(kept, np.int64), np.array(alike, np.int64)


def likeness(policy: Policy, rule: int, others: Ints) -> Floats:
    """Return the share of the cases that either rule covers which both do; 0 if their bids differ in sign.

    A case is a message list with a setting of each output, and all cases count alike. A share below
    `ALIKE` is only known to be so.
    """
    of_theirs = (np.sign(policy.bids[others]) == np.sign(policy.bids[rule])).astype(np.float64)
    of_own = of_theirs.copy()
    for genes, sizes in ((policy.offers, policy.sizes), (policy.conditions, [f.size for f in policy.fields])):
        start = 0
        while start < len(sizes) and len(left := np.flatnonzero(np.minimum(of_theirs, of_own) >= ALIKE)):
            block = slice(start, start := start + max(1, _BLOCK // len(left)))
            own, theirs, size = genes[rule, block], genes[others[left], block], np.array(sizes[block])
            both = _shared(own, theirs, size)
            of_theirs[left] *= (both / _shared(theirs, theirs, size)).prod(axis=1)
            of_own[left] *= (both / _shared(own, own, size)).prod(axis=1)
    whole = of_theirs + of_own - of_theirs * of_own
    return np.asarray(np.divide(of_theirs * of_own, whole, out=np.zeros(len(others)), where=whole > 0))


def _shared(one: Genes, other: Genes, size: Ints) -> Ints:
    """Count the levels that both genes accept."""
    (low, high), (floor, ceiling) = unpack(one.astype(np.int64)), unpack(other.astype(np.int64))
    gapped, other_gapped = low > high, floor > ceiling
    first = np.maximum(np.where(gapped, 0, low), np.where(other_gapped, 0, floor))
    last = np.minimum(np.where(gapped, size - 1, high), np.where(other_gapped, size - 1, ceiling))
    gaps = (gapped & accepts(other, high + 1)).astype(np.int64)
    gaps += other_gapped & (first <= ceiling + 1) & (ceiling + 1 <= last)
    return np.asarray(np.maximum(0, last - first + 1) - gaps)


_WIDE_BLOCK = 1 << 16  # genes compared at once


def exceptions_to(policy: Policy, rule: int, among: Ints) -> Ints:
    higher = policy.bids[among] > policy.bids[rule]
    rivals = _rivals(policy, rule, among[higher & _backs(policy, rule)])
    return _related(policy, rule, rivals, is_default=True)


def defaults_of(policy: Policy, rule: int, among: Ints) -> Ints:
    lower = policy.bids[among] < policy.bids[rule]
    rivals = _rivals(policy, rule, among[lower & _backs(policy, among)])
    return _related(policy, rule, rivals, is_default=False)


def within(inner: Genes, outer: Genes, general: Genes) -> NDArray[np.bool_]:
    """Tell, along the last axis, whether `outer` accepts all that `inner` does. `general` accepts all."""
    (low, high), (floor, ceiling) = unpack(inner), unpack(outer)
    in_range = np.where(low > high, outer == general, (low >= floor) & (high <= ceiling))
    return np.asarray(np.where(floor > ceiling, ~accepts(inner, ceiling + 1), in_range).all(axis=-1))


def overlap(one: Genes, other: Genes) -> NDArray[np.bool_]:
    """Two genes share a level if either accepts an end of the other."""
    (low, high), (floor, ceiling) = unpack(one), unpack(other)
    ends = accepts(one, floor) | accepts(one, ceiling) | accepts(other, low) | accepts(other, high)
    return np.asarray(ends.all(axis=-1))


def _backs(policy: Policy, rules: int | Ints) -> NDArray[np.bool_]:
    return np.asarray((policy.bids[rules] > 0) | (policy.pooling != Pooling.SUM))


def _rivals(policy: Policy, rule: int, among: Ints) -> Ints:
    offer, offers, anything = policy.offers[rule], policy.offers[among], np.array(policy.sizes) - 1
    if policy.pooling == Pooling.BEST:
        differs = ((offers != offer) & (offers != anything) & (offer != anything)).any(axis=1)
    else:
        differs = ~overlap(offers, offer)
    rivals: Ints = among[differs]
    return rivals


def _related(policy: Policy, rule: int, rivals: Ints, is_default: bool) -> Ints:
    """Narrow the rivals down a block of fields at a time, since the first few rule out most."""
    general, stands_alone = general_condition(policy), policy.pooling == Pooling.BEST
    covers = np.ones(len(rivals), np.bool_)  # whether the exception takes all that the default matches
    start = 0
    while len(rivals) and start < len(policy.fields):
        block = slice(start, start := start + max(8, _WIDE_BLOCK // len(rivals)))
        own, theirs = policy.conditions[rule, block], policy.conditions[rivals, block]
        exception, default = (theirs, own) if is_default else (own, theirs)
        kept = overlap(exception, default) if stands_alone else within(exception, default, general[block])
        rivals, covers = rivals[kept], (covers & within(default, exception, general[block]))[kept]
    return rivals[~covers]
