"""Which rules are exceptions to which.

An exception bids for other settings of an effector or register than its default does, outbids it, and
matches only part of what the default matches. Where the best bid stands alone, any overlap of conditions
and any difference of ranges is enough, since the higher bid then decides all that they share.
Where bids add up, only a rule with a positive bid backs its offer, so no other is a default.
"""

import numpy as np
from numpy.typing import NDArray

from lcs.analysis.rules import general_condition
from lcs.arrays import Genes, Ints
from lcs.auction.decision import Pooling
from lcs.policy import Policy
from lcs.population.store import accepts, unpack

_BLOCK = 1 << 16  # genes compared at once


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
        block = slice(start, start := start + max(8, _BLOCK // len(rivals)))
        own, theirs = policy.conditions[rule, block], policy.conditions[rivals, block]
        exception, default = (theirs, own) if is_default else (own, theirs)
        kept = overlap(exception, default) if stands_alone else within(exception, default, general[block])
        rivals, covers = rivals[kept], (covers & within(default, exception, general[block]))[kept]
    return rivals[~covers]
