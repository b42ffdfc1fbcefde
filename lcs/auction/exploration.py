"""The random element of the auction: noise on the bids, and journeys to what has not been tried."""

import math
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel
from ga.support.rng import Rng, uniform
from lcs.arrays import Flags, Floats, Ints
from lcs.auction.atlas import LAST_CELL, TRIES, Atlas, new_atlas, novelty_of
from lcs.auction.bidding import Bidding
from lcs.parameters import Terms

JOURNEY, TRAVELLED, HELD = range(3)  # the entries of `Explorer.counters`: steps left, and steps on all journeys
_OVERRIDING = 1e200


class Explorer(NamedTuple):
    counters: Ints
    atlas: Atlas
    bands: Floats  # see `lcs.auction.atlas.bands_of`
    noise: Floats  # by choice
    payoffs: Floats  # by choice
    away: Flags  # by row of experience: whether it was on a journey
    home: Floats  # the mean of the top bid when not on a journey, and its mean distance from that


def new_explorer(choices: int, rows: int) -> Explorer:
    empty = np.zeros(0)
    return Explorer(
        np.zeros(3, np.int64),
        new_atlas(choices, rows),
        empty,
        np.zeros(choices),
        np.zeros(choices),
        np.zeros(rows, np.uint8),
        np.zeros(2),
    )


@inlined_kernel
def note_payoff(explorer: Explorer, choice: int, reward: float) -> None:
    """Follow how often a reward only repeats what the same choice earned last time."""
    explorer.home[0] += ((reward == explorer.payoffs[choice]) - explorer.home[0]) / 1000
    explorer.payoffs[choice] = reward


@inlined_kernel
def is_travelling(
    explorer: Explorer, terms: Terms, rng: Rng, count: int, begins: bool, horizon: float, is_lost: bool
) -> bool:
    """Go on with a journey, or set out on one. An agent that `is_lost` has no bids to follow instead."""
    counters = explorer.counters
    if begins:
        counters[JOURNEY] = 0
    if is_lost and terms.curiosity > 0:
        return True
    share = terms.curiosity * max(0.0, 2 * explorer.home[0] - terms.roam) / (2 - terms.roam)
    if counters[JOURNEY] <= 0 and counters[TRAVELLED] < share * min(
        count, math.sqrt(terms.journey_fade * count)
    ):
        if uniform(rng) < (0.5 if begins else 1.0 / horizon):
            counters[JOURNEY] = int(terms.journey_length * max(50.0, horizon))
    if counters[JOURNEY] <= 0:
        return False
    counters[JOURNEY] -= 1
    counters[TRAVELLED] += 1
    return True


@inlined_kernel
def bid_novelty(explorer: Explorer, bidding: Bidding, cell: int, last: Ints, begins: bool, rng: Rng, stay: float) -> None:
    """Replace the totals with each choice's novelty.

    A cell may take many steps to cross, so while it stays the same, the choices are held: for n steps or
    more with chance 1 / n.
    """
    totals, counters = bidding.totals, explorer.counters
    for choice in range(len(totals)):
        totals[choice] = novelty_of(explorer.atlas, cell * len(totals) + choice) * (1.0 + 1e-6 * uniform(rng))
    holds = not begins and cell == explorer.atlas.counters[LAST_CELL] and uniform(rng) * (counters[HELD] + 2) > 1 and stay > 0
    counters[HELD] = counters[HELD] + 1 if holds else 0
    for auction in range(0 if begins else len(last)):
        totals[last[auction]] *= _OVERRIDING if holds else 1.0 + 2e-6


@inlined_kernel
def add_noise(
    explorer: Explorer, bidding: Bidding, terms: Terms, rng: Rng, roughness: float, cell: int
) -> None:
    """Disturb the totals a little, and now and then leave an auction to chance."""
    first, totals, noise = bidding.auctions.first, bidding.totals, explorer.noise
    auctions = len(first) - 1
    for auction in range(auctions):
        if uniform(rng) * terms.hold < 1.0:
            is_random = uniform(rng) < terms.exploration / auctions**terms.eps_power
            for choice in range(first[auction], first[auction + 1]):
                draw = uniform(rng)
                if is_random:
                    noise[choice] = _OVERRIDING * draw
                else:
                    noise[choice] = (
                        1e-6 * draw
                        if terms.noise == 0.0
                        else -terms.noise * math.log(-math.log(draw + 1e-300))
                    )
        for choice in range(first[auction], first[auction + 1]):
            totals[choice] += noise[choice] * (roughness + 1e-100)
    if terms.local > 0 and not explorer.bands.any():
        visits, least = 0, int(uniform(rng) * first[1])
        pairs = explorer.atlas.pairs[cell * len(totals) :]
        for choice in range(first[1]):
            if pairs[choice, TRIES] < 1 << 40:
                visits += pairs[choice, TRIES]
            if pairs[choice, TRIES] < pairs[least, TRIES]:
                least = choice
        if pairs[least, TRIES] + 0.5 < terms.local * math.log2(1.0 + visits / first[1]):
            totals[least] = _OVERRIDING
