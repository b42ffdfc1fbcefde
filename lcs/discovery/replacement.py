"""How rules come and go: the tax, and the slots that new rules take.

The tax drives to zero any strength that the updates do not keep restoring. Redundant rules go
bankrupt, and their strength gathers in the few that are right, which the GA then breeds from.
"""

import math

import numpy as np

from ga.support.compiled import kernel, shared_inner_kernel
from lcs.arrays import Floats, Ints
from lcs.auction import Bidding
from lcs.bitsets import lowest_bit
from lcs.bucket_brigade import Brigade
from lcs.population import Population, fingerprint, gene_ends, information, is_alive, toggle


@kernel
def levy_tax(brigade: Brigade, tax: float, averaging: float) -> None:
    """Tax the rules by `tax`, an amount for each √win, remove the bankrupt, and update the records."""
    bids, records = brigade.bidding.bids, brigade.records
    exposure = brigade.batch.counts.exposure / brigade.batch.counts.untaxed
    for slot in range(brigade.bidding.extent[0] * 64):
        if not is_alive(brigade.population, slot):
            continue
        records.wins[slot] *= WINS_KEPT
        if not records.exact[slot]:
            wins = records.wins[slot] * (1.0 - WINS_KEPT) + 1e-9
            # Each win moves a bid by `exposure` × R² of the TD error, and all together by no more than it.
            due = tax * math.sqrt(wins) * min(1.0 / wins, records.shares[slot] * exposure)
            bids[slot] -= min(due, max(-due, bids[slot]))
            if bids[slot] == 0.0 and records.utility[slot] < NEWBORN and tax > 0.0:
                toggle(brigade.population, slot)
                continue
        records.mean_bids[slot] += averaging * (bids[slot] - records.mean_bids[slot])
        records.utility[slot] = abs(bids[slot]) * math.sqrt(records.wins[slot])
    brigade.batch.counts.untaxed = 0
    brigade.batch.counts.exposure = 0.0


@kernel
def describe_rules(brigade: Brigade, specificity_power: float, everyone: bool) -> None:
    """Work out what follows from the conditions of the newborn, or of everyone."""
    population, records = brigade.population, brigade.records
    brigade.bidding.extent[0] = 0
    for slot in range(len(population.offers)):
        if not is_alive(population, slot):
            continue
        brigade.bidding.extent[0] = slot // 64 + 1
        if not everyone and records.utility[slot] < NEWBORN:
            continue
        condition = population.conditions[slot]
        records.exact[slot] = True
        for field in range(brigade.own_fields):
            low, high = gene_ends(condition[field])
            records.exact[slot] &= low == high
        records.shares[slot] = (1.0 + information(population.fields, condition)) ** (2 * specificity_power)
        records.fingerprints[slot] = fingerprint(condition, population.offers[slot])
        if not everyone:
            records.mean_bids[slot] = 0.0


WINS_KEPT = 0.95  # from one generation to the next
_SPARE_BYTES = 1 << 27
NEWBORN = 1e300  # the utility of a rule that has had no time to earn


@shared_inner_kernel
def find_slot(population: Population, bidding: Bidding, utility: Floats, offer: int) -> int:
    """Return an empty slot for the offer. Rules of least utility make way; if all are newborn, return -1."""
    alive = population.alive
    empty = -1
    for word in range(len(alive) - 1, -1, -1):
        empty = empty if alive[word] else word
    for word in range(bidding.extent[0]):
        if alive[word] and ~alive[word] and bidding.word_offers[word] == offer:
            return word * 64 + lowest_bit(~alive[word])
    if empty < 0:
        weakest = -1
        least = NEWBORN
        has_word = False
        for word in range(len(alive)):
            if bidding.word_offers[word] == offer:
                has_word = True
                for slot in range(word * 64, word * 64 + 64):
                    if utility[slot] < least:
                        weakest = slot
                        least = utility[slot]
        if weakest >= 0:
            toggle(population, weakest)
        if has_word:
            return weakest
        empty = _evict(population, utility)
    if empty < 0:
        return -1
    bidding.word_offers[empty] = offer
    bidding.extent[0] = max(bidding.extent[0], empty + 1)
    return empty * 64


@shared_inner_kernel
def _evict(population: Population, utility: Floats) -> int:
    """Empty the word whose rules have the least utility, and return it; -1 if each holds a newborn."""
    weakest = -1
    least = NEWBORN
    for word in range(len(population.alive)):
        total = 0.0
        for slot in range(word * 64, word * 64 + 64):
            total += utility[slot] if is_alive(population, slot) else 0.0
        if total < least:
            weakest, least = word, total
    while weakest >= 0 and population.alive[weakest]:
        toggle(population, weakest * 64 + lowest_bit(population.alive[weakest]))
    return weakest


def spare_words(offers: int, features: int, levels: int) -> int:
    """Count the words to add to a population: one for each offer, as far as memory allows."""
    return min(offers, 1 + _SPARE_BYTES // (features * (8 * levels + 256)))


def assign_slots(offers: Ints, word_offers: Ints) -> Ints:
    """Give the words of an empty population to rules that make these offers, and return their slots."""
    kinds, counts = np.unique(offers, return_counts=True)
    words = -(-counts // 64)
    if words.sum() > len(word_offers):
        raise ValueError(f"these rules need a population_size of {len(offers)}")
    word_offers[: words.sum()] = np.repeat(kinds, words)
    slots = np.zeros(len(offers), np.int64)
    shifts = 64 * (np.cumsum(words) - words) - (np.cumsum(counts) - counts)
    slots[np.argsort(offers, kind="stable")] = np.arange(len(offers)) + np.repeat(shifts, counts)
    return slots
