"""How often a rule's offer wins where it matches. A large bid alone may only offset other bids."""

import numpy as np

from ga.support.compiled import kernel
from lcs.arrays import Floats, Money
from lcs.auction.bidding import Bidding, gather_bids, new_bidding
from lcs.auction.decision import best_offer
from lcs.experience import COUNT, MEMORY, Experience, row_of
from lcs.population.bitsets import masked_add, money
from lcs.population.store import Population

_SAMPLES, _SPACING = 256, 17  # recent message lists, and the steps between them


def agreement(population: Population, bids: Money, experience: Experience, offers: int) -> Floats:
    """Return, by slot, the share of a rule's recent matches in which it is among the winners."""
    words = len(population.alive)
    bidding, matches, wins = new_bidding(words, offers)._replace(bids=bids), money(words), money(words)
    bidding.extent[0] = words
    _count(population, bidding, experience, matches, wins)
    return (wins.astype(np.float64) + 0.5) / (matches + 1)


@kernel
def _count(
    population: Population, bidding: Bidding, experience: Experience, matches: Money, wins: Money
) -> None:
    offers, count = len(bidding.totals), experience.clock[COUNT]
    for age in range(0, min(count, len(experience.offers), _SAMPLES * _SPACING), _SPACING):
        row = row_of(experience, count - 1 - age)
        gather_bids(population, bidding, experience.messages[row])
        winner = best_offer(bidding.totals, experience.forbidden[row], experience.clock[MEMORY])
        for word in range(len(bidding.matched)):
            masked_add(matches, word, bidding.matched[word], np.float32(1.0), None)
            if word % (offers + 1) in (winner, offers):
                masked_add(wins, word, bidding.matched[word], np.float32(1.0), None)
