"""Which rules say nearly the same. Where bids are pooled, a population holds many such near-duplicates."""

import numpy as np

from lcs.arrays import Floats, Genes, Ints
from lcs.auction.decision import Pooling
from lcs.policy import Policy
from lcs.population.store import accepts, unpack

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
