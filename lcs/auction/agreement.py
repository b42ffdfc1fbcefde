"""How often a rule's offer wins where it matches. A large bid alone may only offset other bids."""

import numpy as np

from ga.support.compiled import kernel
from lcs.arrays import Floats, Money
from lcs.auction.bidding import Bidding, gather_bids, wins
from lcs.auction.choices import find_winners
from lcs.experience import COUNT, Experience, row_of
from lcs.population.bitsets import masked_add, money
from lcs.population.store import Population

_SAMPLES, _SPACING = 256, 17  # recent message lists, and the steps between them


def agreement(population: Population, bidding: Bidding, experience: Experience) -> Floats:
    """Return, by slot, the share of a rule's recent matches in which it is among the winners."""
    matches, won = money(len(population.alive)), money(len(population.alive))
    _count(population, bidding, experience, matches, won)
    return (won.astype(np.float64) + 0.5) / (matches + 1)


@kernel
def _count(
    population: Population, bidding: Bidding, experience: Experience, matches: Money, won: Money
) -> None:
    count = experience.clock[COUNT]
    for age in range(0, min(count, len(experience.rewards), _SAMPLES * _SPACING), _SPACING):
        row = row_of(experience, count - 1 - age)
        gather_bids(population, bidding, experience.messages[row])
        find_winners(bidding.auctions, bidding.totals, experience.forbidden[row], bidding.top)
        for word in range(bidding.extent[0]):
            masked_add(matches, word, bidding.matched[word], np.float32(1.0), None)
            if wins(bidding, bidding.tenants[word], bidding.top):
                masked_add(won, word, bidding.matched[word], np.float32(1.0), None)
