"""Which rules are exceptions to which.

An exception makes another offer than its default, outbids it, and matches only part of what the
default matches. Where the best bid stands alone, it is enough that their conditions overlap, since
the higher bid then decides all that they share. Where bids add up, only a rule with a positive bid
backs its offer, so no other is a default.
"""

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Genes, Ints
from lcs.auction.decision import Pooling
from lcs.policy import Policy
from lcs.population.store import ANY_OFFER, unpack

_BLOCK = 1 << 16  # genes compared at once


def exceptions_to(policy: Policy, rule: int, among: Ints) -> Ints:
    higher = policy.bids[among] > policy.bids[rule]
    rivals = _rivals(policy, rule, among[higher & _backs(policy, rule)])
    return _related(policy, rule, rivals, is_default=True)


def defaults_of(policy: Policy, rule: int, among: Ints) -> Ints:
    lower = policy.bids[among] < policy.bids[rule]
    rivals = _rivals(policy, rule, among[lower & _backs(policy, among)])
    return _related(policy, rule, rivals, is_default=False)


def within(inner: Genes, outer: Genes) -> NDArray[np.bool_]:
    """Tell, along the last axis, whether `outer` accepts all that `inner` does."""
    (low, high), (floor, ceiling) = unpack(inner), unpack(outer)
    return np.asarray(((low >= floor) & (high <= ceiling)).all(axis=-1))


def _overlap(one: Genes, other: Genes) -> NDArray[np.bool_]:
    (low, high), (floor, ceiling) = unpack(one), unpack(other)
    return np.asarray(((low <= ceiling) & (high >= floor)).all(axis=-1))


def _backs(policy: Policy, rules: int | Ints) -> NDArray[np.bool_]:
    return np.asarray((policy.bids[rules] > 0) | (policy.pooling != Pooling.SUM))


def _rivals(policy: Policy, rule: int, among: Ints) -> Ints:
    offer, offers = policy.offers[rule], policy.offers[among]
    rivals: Ints = among[(offers != offer) & (offers != ANY_OFFER) & (offer != ANY_OFFER)]
    return rivals


def _related(policy: Policy, rule: int, rivals: Ints, is_default: bool) -> Ints:
    """Narrow the rivals down a block of fields at a time, since the first few rule out most."""
    fits = _overlap if policy.pooling == Pooling.BEST else within
    covers = np.ones(len(rivals), np.bool_)  # whether the exception takes all that the default matches
    start = 0
    while len(rivals) and start < len(policy.fields):
        block = slice(start, start := start + max(8, _BLOCK // len(rivals)))
        own, theirs = policy.conditions[rule, block], policy.conditions[rivals, block]
        exception, default = (theirs, own) if is_default else (own, theirs)
        kept = fits(exception, default)
        rivals, covers = rivals[kept], (covers & within(default, exception))[kept]
    return rivals[~covers]
