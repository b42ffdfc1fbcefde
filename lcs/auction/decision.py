"""The auctions that every kind of agent holds once it has stopped exploring.

Matched rules bid for their offers. In each auction the choice with the best pooled bid wins, which
settles any conflict at its effectors.
"""

import enum
from typing import NamedTuple

import numpy as np

from ga.support.compiled import Held, contents_of, inner_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Words
from lcs.auction.choices import Auctions, Menu, find_winners, write_settings
from lcs.message_list import Board, post
from lcs.population.store import Population, list_slots, match

REFUSED = -3  # in place of a setting, when the detectors refuse a reading


class Pooling(enum.IntEnum):
    """How the bids for one choice combine."""

    SUM = 0  # they add up; a choice without bids stands at 0
    MEAN = 1  # their mean, weighted; a choice without bids cannot win against one with
    BEST = 2  # the highest stands alone; a choice without bids cannot win against one with


class Bidders(NamedTuple):
    """A fixed set of rules, ready to bid. The population's offers are places in the menu."""

    population: Population
    auctions: Auctions
    menu: Menu
    bids: Floats  # (rules,)
    weights: Floats  # (rules,), for `Pooling.MEAN`
    pooling: int


class Floor(NamedTuple):
    """Where one cycle's auctions take place. Afterwards it shows what happened."""

    board: Board
    forbidden: Flags
    messages: Levels  # (fields,)
    matched: Words
    slots: Ints  # the matched rules, first to last
    totals: Floats  # (2, choices): pooled bids, and their weights
    chosen: Ints  # by auction


@inner_kernel
def pool_bids(
    pooling: int, slots: Ints, offers: Ints, menu: Menu, bids: Floats, weights: Floats, totals: Floats
) -> None:
    """Write each choice's pooled bid into `totals[0]`. Rules that bid for any action cancel out."""
    for choice in range(totals.shape[1]):
        totals[0, choice], totals[1, choice] = -np.inf if pooling == Pooling.BEST else 0.0, 0.0
    for slot in slots:
        for place in range(menu.ends[offers[slot]], menu.ends[offers[slot] + 1]):
            choice = menu.choices[place]
            if pooling == Pooling.SUM:
                totals[0, choice] += bids[slot]
            elif pooling == Pooling.BEST:
                totals[0, choice] = max(totals[0, choice], bids[slot])
            else:
                totals[0, choice] += bids[slot] * weights[slot]
                totals[1, choice] += weights[slot]
    if pooling == Pooling.MEAN:
        for choice in range(totals.shape[1]):
            totals[0, choice] = totals[0, choice] / totals[1, choice] if totals[1, choice] > 0 else -np.inf


@kernel
def decide(held: Held[tuple[Bidders, Floor]]) -> int:
    """Detect, post, match and hold the auctions. Return the first output's setting, or `REFUSED`."""
    bidders, floor = contents_of(held)
    if not post(floor.board, floor.messages):
        return REFUSED
    match(bidders.population, floor.messages, floor.matched)
    slots, offers = floor.slots[: list_slots(floor.matched, 0, 1, floor.slots)], bidders.population.offers
    pool_bids(bidders.pooling, slots, offers, bidders.menu, bidders.bids, bidders.weights, floor.totals)
    find_winners(bidders.auctions, floor.totals[0], floor.forbidden, floor.chosen)
    write_settings(bidders.auctions, floor.chosen, floor.board.settings)
    return int(floor.board.settings[0])


@kernel
def decide_batch(
    held: Held[tuple[Bidders, Floor]], readings: Floats, forbidden: Flags, recall: Floats, settings: Levels
) -> int:
    """Take each row's recall and settings one cycle on. Return the first row that is refused, or -1."""
    floor = contents_of(held)[1]
    for row in range(len(readings)):
        _copy(readings[row], floor.board.readings)
        _copy(forbidden[row], floor.forbidden)
        _copy(recall[row], floor.board.recall)
        _copy(settings[row], floor.board.settings)
        if decide(held) == REFUSED:
            return row
        _copy(floor.board.recall, recall[row])
        _copy(floor.board.settings, settings[row])
    return -1


@inner_kernel
def _copy(source: Floats | Flags | Levels, target: Floats | Flags | Levels) -> None:
    for place in range(len(source)):
        target[place] = source[place]
