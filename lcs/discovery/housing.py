"""Finding a slot for a new rule. All the rules in a word make the same offer."""

import numpy as np

from ga.support.compiled import shared_inner_kernel
from lcs.arrays import Floats, Ints
from lcs.auction.bidding import Bidding
from lcs.population.bitsets import bit, lowest_bit
from lcs.population.store import Population, toggle

WINS_KEPT = 0.95  # from one generation to the next
_SPARE_BYTES = 1 << 27
NEWBORN = 1e300  # the worth of a rule that has had no time to earn


@shared_inner_kernel
def vacancy(population: Population, bidding: Bidding, worth: Floats, offer: int) -> int:
    """Return an empty slot for the offer. Rules of least worth make way; if all are newborn, return -1."""
    alive, empty = population.alive, -1
    for word in range(len(alive) - 1, -1, -1):
        empty = empty if alive[word] else word
    for word in range(bidding.extent[0]):
        if alive[word] and ~alive[word] and bidding.tenants[word] == offer:
            return word * 64 + lowest_bit(~alive[word])
    if empty < 0:
        weakest, least, housed = -1, NEWBORN, False
        for word in range(len(alive)):
            if bidding.tenants[word] == offer:
                housed = True
                for slot in range(word * 64, word * 64 + 64):
                    if worth[slot] < least:
                        weakest, least = slot, worth[slot]
        if weakest >= 0:
            toggle(population, weakest)
        if housed:
            return weakest
        empty = _evict(population, worth)
    if empty < 0:
        return -1
    bidding.tenants[empty], bidding.extent[0] = offer, max(bidding.extent[0], empty + 1)
    return empty * 64


@shared_inner_kernel
def _evict(population: Population, worth: Floats) -> int:
    """Empty the word whose rules are worth least together, and return it; -1 if each holds a newborn."""
    poorest, least = -1, NEWBORN
    for word in range(len(population.alive)):
        total = 0.0
        for slot in range(word * 64, word * 64 + 64):
            total += worth[slot] if population.alive[word] & bit(slot) else 0.0
        if total < least:
            poorest, least = word, total
    while poorest >= 0 and population.alive[poorest]:
        toggle(population, poorest * 64 + lowest_bit(population.alive[poorest]))
    return poorest


def spare_words(offers: int, features: int, levels: int) -> int:
    """Count the words to add to a population: one for each offer, as far as memory allows."""
    return min(offers, 1 + _SPARE_BYTES // (features * (8 * levels + 256)))


def house(offers: Ints, tenants: Ints) -> Ints:
    """Let the words of an empty population to rules that make these offers, and return their slots."""
    kinds, counts = np.unique(offers, return_counts=True)
    words = -(-counts // 64)
    if words.sum() > len(tenants):
        raise ValueError(f"these rules need a population_size of {len(offers)}")
    tenants[: words.sum()] = np.repeat(kinds, words)
    slots = np.zeros(len(offers), np.int64)
    shifts = 64 * (np.cumsum(words) - words) - (np.cumsum(counts) - counts)
    slots[np.argsort(offers, kind="stable")] = np.arange(len(offers)) + np.repeat(shifts, counts)
    return slots
