"""What happens to every rule once a generation: it is taxed, and its bid joins a running mean.

The tax drives to zero any strength that the settlements do not keep restoring. Redundant rules go
bankrupt, and their strength gathers in the few that are right, which the GA then breeds from.
"""

import math
from typing import NamedTuple

from ga.support.compiled import kernel
from lcs.arrays import Flags, Floats, Money
from lcs.bucket_brigade.ledger import UNTAXED
from lcs.bucket_brigade.settlement import Economy
from lcs.discovery.housing import NEWBORN, WINS_KEPT
from lcs.population.bitsets import bit
from lcs.population.store import fingerprint, gene_ends, information, toggle


class Standing(NamedTuple):
    """By slot."""

    mean_bids: Money  # the bids that the trained agent uses: steadier than the latest
    worth: Floats  # |bid| × √wins; `NEWBORN` for a rule born in the last generation
    exact: Flags  # whether it has no #. It speaks of one message alone, and pays no tax


@kernel
def levy(economy: Economy, standing: Standing, tax: float, averaging: float) -> None:
    """Tax the rules by `tax`, an amount of money a √win, remove the bankrupt, and update the records."""
    bids, accounts = economy.bidding.bids, economy.accounts
    exposure = economy.ledger.exposure[0] / economy.ledger.counts[UNTAXED]
    for slot in range(economy.bidding.extent[0] * 64):
        if not economy.population.alive[slot >> 6] & bit(slot):
            continue
        accounts.wins[slot] *= WINS_KEPT
        if not standing.exact[slot]:
            wins = accounts.wins[slot] * (1.0 - WINS_KEPT) + 1e-9
            # Each win moves a bid by `exposure` × R² of the balance, and all together by no more than it.
            due = tax * math.sqrt(wins) * min(1.0 / wins, accounts.shares[slot] * exposure)
            bids[slot] -= min(due, max(-due, bids[slot]))
            if bids[slot] == 0.0 and standing.worth[slot] < NEWBORN and tax > 0.0:
                toggle(economy.population, slot)
                continue
        standing.mean_bids[slot] += averaging * (bids[slot] - standing.mean_bids[slot])
        standing.worth[slot] = abs(bids[slot]) * math.sqrt(accounts.wins[slot])


@kernel
def enrol(
    economy: Economy, standing: Standing, specificity_power: float, own_fields: int, everyone: bool
) -> None:
    """Work out what follows from the conditions of the newborn, or of everyone."""
    population = economy.population
    economy.bidding.extent[0] = 0
    for slot in range(len(population.offers)):
        if not population.alive[slot >> 6] & bit(slot):
            continue
        economy.bidding.extent[0] = slot // 64 + 1
        if not everyone and standing.worth[slot] < NEWBORN:
            continue
        condition, standing.exact[slot] = population.conditions[slot], True
        for field in range(own_fields):
            low, high = gene_ends(condition[field])
            standing.exact[slot] &= low == high
        economy.accounts.shares[slot] = (1.0 + information(population.fields, condition)) ** (
            2 * specificity_power
        )
        economy.accounts.keys[slot] = fingerprint(condition, population.offers[slot])
        if not everyone:
            standing.mean_bids[slot] = 0.0
