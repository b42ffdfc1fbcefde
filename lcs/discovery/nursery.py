"""The ledger, indexed for discovery: where each condition holds, and where each offer won."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import kernel, shared_inner_kernel
from lcs.arrays import Floats, Genes, Ints, Words
from lcs.auction.choices import Menu
from lcs.auction.offers import ANY
from lcs.bucket_brigade.ledger import FILLED, Ledger
from lcs.bucket_brigade.settlement import Economy
from lcs.discovery.conception import Brood, new_brood
from lcs.discovery.screening import Evidence, look_up, new_evidence
from lcs.parameters import Terms
from lcs.population.bitsets import bit, count_bits, masked_add, masked_sum


class Nursery(NamedTuple):
    evidence: Evidence
    won: Words  # (offers, words): the entries in which each offer won
    led: Words  # and those in which it covered a top choice
    covering: Ints  # by choice: the number of offers that cover it, then those offers, the narrowest first
    own_fields: int  # those before the bred detectors'
    entry_costs: Floats  # by entry: minus the size of its balance
    worth: Floats  # by slot: the least goes first when there is no room
    brood: Brood


def new_nursery(economy: Economy, worth: Floats, sites: Ints, own_fields: int, terms: Terms) -> Nursery:
    population, bidding, entries = economy.population, economy.bidding, len(economy.ledger.rows)
    won, led = np.zeros((2, len(bidding.covers), entries // 64), np.uint64)
    return Nursery(
        evidence=new_evidence(population.fields, entries),
        won=won,
        led=led,
        covering=_covering(bidding.menu, len(bidding.totals)),
        own_fields=own_fields,
        entry_costs=np.zeros(entries),
        worth=worth,
        brood=new_brood(population, sites, terms.crossover_rate, terms.covering_rate),
    )


def _covering(menu: Menu, choices: int) -> Ints:
    widths = np.diff(menu.ends)
    offers = np.repeat(np.arange(len(widths)), widths)
    order, counts = np.lexsort((widths[offers], menu.choices)), np.bincount(menu.choices, minlength=choices)
    covering = np.full((choices, 2 + counts.max()), ANY)
    covering[:, 0] = counts
    places = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    covering[menu.choices[order], 1 + places] = offers[order]
    return covering


@kernel
def index_offers(ledger: Ledger, covering: Ints, choices: Ints, sets: Words) -> None:
    """Enter each entry in the set of every offer that covers one of its `choices`. They start empty."""
    for entry in range(ledger.counts[FILLED]):
        word, mask = entry >> 6, bit(entry)
        for choice in choices[entry]:
            for place in range(1, 1 + covering[choice, 0]):
                sets[covering[choice, place], word] |= mask


@shared_inner_kernel
def collect(
    ledger: Ledger, nursery: Nursery, condition: Genes, offer: int, contrast: float
) -> tuple[float, float]:
    """Return the balance that a rule would have collected from the ledger, and in how many wins.

    Under `contrast`, it also gives up a part wherever it bid for the top choice.
    """
    look_up(nursery.evidence, condition, nursery.won[ANY if contrast else offer])
    total, count, found = np.float32(0.0), 0.0, nursery.evidence.found
    for word in range(len(found)):
        won = found[word] & nursery.won[offer, word]
        total += masked_sum(ledger.balances, word, won)
        count += count_bits(won)
        if contrast:
            led = found[word] & nursery.led[offer, word]
            total -= np.float32(contrast) * masked_sum(ledger.balances, word, led)
            count += contrast * (contrast * count_bits(led) - 2 * count_bits(led & won))
    return float(total), count


@shared_inner_kernel
def claim(ledger: Ledger, nursery: Nursery, offer: int, bid: float, contrast: float) -> None:
    """Take a bid off the entries that `collect` last found, so later children get no credit for them."""
    found = nursery.evidence.found
    for word in range(len(found)):
        masked_add(ledger.balances, word, found[word] & nursery.won[offer, word], np.float32(-bid), None)
        masked_add(
            ledger.balances, word, found[word] & nursery.led[offer, word], np.float32(contrast * bid), None
        )
