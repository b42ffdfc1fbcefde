"""The rules' money, and how the bids of matched rules add up.

Slots are let to the offers 64 at a time, as they need them. Each word of the match set then belongs to
one offer, and is summed in one vector operation.
"""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Money, Words
from lcs.auction.choices import Auctions, Menu
from lcs.auction.offers import ANY
from lcs.population.bitsets import masked_sum, money
from lcs.population.store import Population, match


class Bidding(NamedTuple):
    """What an auction among learning rules reads and writes."""

    auctions: Auctions
    menu: Menu
    covers: Flags  # (offers, the most choices in an auction), counting from the first of its auction
    tenants: Ints  # by word: the offer that its rules make
    bids: Money  # by slot: specificity weight × strength
    extent: Ints  # (1,): the words up to the last rule
    matched: Words
    totals: Floats  # by choice
    top: Ints  # by auction: the choice with the highest total


def new_bidding(words: int, auctions: Auctions, menu: Menu) -> Bidding:
    covers = np.zeros((len(menu.auctions), np.diff(auctions.first).max()), np.uint8)
    offers = np.repeat(np.arange(len(covers)), np.diff(menu.ends))
    covers[offers, menu.choices - auctions.first[menu.auctions[offers]]] = True
    return Bidding(
        auctions=auctions,
        menu=menu,
        covers=covers,
        tenants=np.zeros(words, np.int64),
        bids=money(words),
        extent=np.zeros(1, np.int64),
        matched=np.zeros(words, np.uint64),
        totals=np.zeros(auctions.first[-1]),
        top=np.zeros(len(auctions.first) - 1, np.int64),
    )


@inner_kernel
def match_set(population: Population, bidding: Bidding, messages: Levels) -> None:
    """Match the message list into `bidding.matched`, as far as there are rules."""
    match(population, messages, bidding.matched[: bidding.extent[0]])


@inner_kernel
def gather_bids(population: Population, bidding: Bidding, messages: Levels) -> float:
    """Match the message list, and write each choice's total. Return the common bid, for any action."""
    match_set(population, bidding, messages)
    totals, menu, common = bidding.totals, bidding.menu, 0.0
    for choice in range(len(totals)):
        totals[choice] = 0.0
    for word in range(np.uint64(bidding.extent[0])):
        offer, total = np.uint64(bidding.tenants[word]), masked_sum(bidding.bids, word, bidding.matched[word])
        common += float(total) if offer == ANY else 0.0
        for place in range(np.uint64(menu.ends[offer]), np.uint64(menu.ends[offer + np.uint64(1)])):
            totals[np.uint64(menu.choices[place])] += total
    return common


@inner_kernel
def wins(bidding: Bidding, offer: int, chosen: Ints) -> bool:
    """Say whether the rules that make this offer are among the winners, given each auction's choice."""
    if offer == ANY:
        return True
    auction = np.uint64(bidding.menu.auctions[np.uint64(offer)])
    return bool(
        bidding.covers[np.uint64(offer), np.uint64(chosen[auction] - bidding.auctions.first[auction])]
    )
