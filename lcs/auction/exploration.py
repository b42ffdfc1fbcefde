"""The random element of the auction: a choice left to chance now and then, and journeys.

On a *journey*, choices bid their novelty instead of their rules' strength, so the agent makes for what it
has tried least; see `lcs.auction.atlas`. It travels as long as its bids say nothing, and after that for a
share of its steps. The share is small where each step's reward is news, since single steps then show the
way, and a journey would only drive the agent far from where its policy lives.
"""

import math
from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, uniform
from ga.support.compiled import inner_kernel
from lcs.arrays import Flags, Floats, Ints
from lcs.auction.atlas import LAST_CELL, Atlas, new_atlas, novelty_of
from lcs.auction.bidding import Bidding

JOURNEY, TRAVELLED, HELD = range(3)  # of `Explorer.counters`: steps left, steps in all, and in this cell
MONOTONY, RECURRENCE = range(2)  # of `Explorer.shares`
_SPAN = 1_000  # steps, over which those are averaged
_LEAST_MONOTONY = 0.2  # rewards repeat this often by chance
_FADING = 20_000  # steps, after which journeys grow only with the square root of the steps
_SHORTEST_JOURNEY, _HORIZONS = 100, 2  # a journey lasts to the episode's end, or this long
_OVERRIDING, _SLIGHT = 1e200, 1e-6


class Explorer(NamedTuple):
    counters: Ints
    shares: Floats  # of steps whose reward is what their choice earned last time, and whose pair recurs
    payoffs: Floats  # by choice: that last reward
    away: Flags  # by row of experience: whether it was on a journey
    atlas: Atlas
    bands: Floats  # see `lcs.auction.atlas.bands_of`


def new_explorer(choices: int, rows: int) -> Explorer:
    records = np.zeros(3, np.int64), np.zeros(2), np.zeros(choices), np.zeros(rows, np.uint8)
    return Explorer(*records, new_atlas(choices, rows), np.zeros(0))


@inner_kernel
def note_payoff(explorer: Explorer, choice: int, reward: float) -> None:
    explorer.shares[MONOTONY] += ((reward == explorer.payoffs[choice]) - explorer.shares[MONOTONY]) / _SPAN
    explorer.payoffs[choice] = reward


@inner_kernel
def note_recurrence(explorer: Explorer, is_known: bool, count: int) -> None:
    """Only a message list without quantities can recur, whatever its cell does."""
    for width in explorer.bands:
        if width:
            is_known = False
            break
    explorer.shares[RECURRENCE] += (is_known - explorer.shares[RECURRENCE]) / min(count, _SPAN)


@inner_kernel
def is_travelling(
    explorer: Explorer, share: float, count: int, begins: bool, horizon: float, rng: Rng
) -> bool:
    """Go on with a journey, or set out on one if journeys have had less than their share of the steps."""
    counters = explorer.counters
    if begins or counters[JOURNEY] <= 0:
        share *= max(0.0, explorer.shares[MONOTONY] - _LEAST_MONOTONY) / (1.0 - _LEAST_MONOTONY)
        is_owed = counters[TRAVELLED] < share * min(count, math.sqrt(_FADING * count))
        sets_out = is_owed and uniform(rng) < (0.5 if begins else 1.0 / horizon)
        counters[JOURNEY] = max(_SHORTEST_JOURNEY, int(_HORIZONS * horizon)) if sets_out else 0
    if counters[JOURNEY] <= 0:
        return False
    counters[JOURNEY] -= 1
    counters[TRAVELLED] += 1
    return True


@inner_kernel
def bid_novelty(explorer: Explorer, totals: Floats, cell: int, last: Ints, begins: bool, rng: Rng) -> None:
    """Replace the totals with each choice's novelty.

    A cell may take many steps to cross, so while it stays the same, the last choices are held: for n steps
    or more with chance 1 / n.
    """
    counters = explorer.counters
    for choice in range(len(totals)):
        novelty = novelty_of(explorer.atlas, cell * len(totals) + choice)
        totals[choice] = novelty * (1.0 + _SLIGHT * uniform(rng))
    holds = (
        not begins and cell == explorer.atlas.counters[LAST_CELL] and uniform(rng) * (counters[HELD] + 2) > 1
    )
    counters[HELD] = counters[HELD] + 1 if holds else 0
    for auction in range(0 if begins else len(last)):
        totals[last[auction]] *= _OVERRIDING if holds else 1.0 + 2 * _SLIGHT


@inner_kernel
def add_noise(bidding: Bidding, chance: float, roughness: float, rng: Rng) -> None:
    """Break ties between the totals, and with this chance let noise decide one of the auctions."""
    first = bidding.auctions.first
    for auction in range(len(first) - 1):
        size = _OVERRIDING if uniform(rng) * (len(first) - 1) < chance else _SLIGHT * roughness + 1e-100
        for choice in range(first[auction], first[auction + 1]):
            bidding.totals[choice] += size * uniform(rng)
