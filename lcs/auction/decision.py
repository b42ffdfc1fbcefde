"""The auction that every kind of agent holds once it has stopped exploring.

Matched rules bid for their offers. The offer with the best pooled bid wins, which also settles any
conflict at the effectors: only its rules post.
"""

import enum
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Words
from lcs.detectors.detection import Scales
from lcs.experience import REFUSED
from lcs.message_list import is_allowed, post
from lcs.population.store import list_slots, match


class Pooling(enum.IntEnum):
    """How the bids for one offer combine."""

    SUM = 0  # they add up; an offer without bids stands at 0
    MEAN = 1  # their mean, weighted; an offer without bids cannot win against one with
    BEST = 2  # the highest stands alone; an offer without bids cannot win against one with


class Bidders(NamedTuple):
    """A fixed set of rules, ready to bid."""

    fields: Ints
    accepting: Words
    offers: Ints  # (rules,)
    bids: Floats  # (rules,)
    weights: Floats  # (rules,), for `Pooling.MEAN`
    pooling: int
    memory: int


class Floor(NamedTuple):
    """Where one auction takes place. Afterwards it shows what happened."""

    readings: Floats  # (features,)
    forbidden: Flags  # (actions,)
    messages: Levels  # (fields,)
    matched: Words
    slots: Ints  # the matched rules, first to last
    totals: Floats  # (2, offers): pooled bids, and their weights


@inlined_kernel
def best_offer(totals: Floats, forbidden: Flags, memory: int) -> int:
    """Return the allowed offer with the highest total; the first of equals."""
    best = -1
    for offer in range(len(totals)):
        if is_allowed(forbidden, offer, memory) and (best < 0 or totals[offer] > totals[best]):
            best = offer
    return best


@inlined_kernel
def pool_bids(pooling: int, slots: Ints, offers: Ints, bids: Floats, weights: Floats, totals: Floats) -> None:
    """Write each offer's pooled bid into `totals[0]`. Rules that bid for any offer cancel out."""
    for offer in range(totals.shape[1]):
        totals[0, offer], totals[1, offer] = -np.inf if pooling == Pooling.BEST else 0.0, 0.0
    for slot in slots:
        offer = offers[slot]
        if offer < 0:
            continue
        if pooling == Pooling.SUM:
            totals[0, offer] += bids[slot]
        elif pooling == Pooling.BEST:
            totals[0, offer] = max(totals[0, offer], bids[slot])
        else:
            totals[0, offer] += bids[slot] * weights[slot]
            totals[1, offer] += weights[slot]
    if pooling == Pooling.MEAN:
        for offer in range(totals.shape[1]):
            totals[0, offer] = totals[0, offer] / totals[1, offer] if totals[1, offer] > 0 else -np.inf


@kernel
def decide(scales: Scales, bidders: Bidders, floor: Floor, internal: int) -> int:
    """Detect, post, match and hold the auction. Return the winning offer, or `REFUSED`."""
    if not post(scales, floor.readings, internal, floor.messages):
        return REFUSED
    match(bidders.fields, bidders.accepting, floor.messages, floor.matched)
    slots = floor.slots[: list_slots(floor.matched, 0, 1, floor.slots)]
    pool_bids(bidders.pooling, slots, bidders.offers, bidders.bids, bidders.weights, floor.totals)
    return best_offer(floor.totals[0], floor.forbidden, bidders.memory)


@kernel
def decide_batch(
    scales: Scales, bidders: Bidders, floor: Floor, readings: Floats, forbidden: Flags, offers: Ints
) -> None:
    """Replace each internal message in `offers` with its row's winning offer."""
    for row in range(len(offers)):
        for place in range(len(floor.readings)):
            floor.readings[place] = readings[row, place]
        for action in range(len(floor.forbidden)):
            floor.forbidden[action] = forbidden[row, action]
        offers[row] = decide(scales, bidders, floor, offers[row])
