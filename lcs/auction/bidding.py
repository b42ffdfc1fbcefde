"""The rules' money, and how the bids of matched rules add up.

Slots are dealt to the offers 64 at a time, in turn, with one more turn for the rules that bid for
any offer. Each word of the match set then belongs to one offer, and is summed in one vector operation.
"""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel
from lcs.arrays import Floats, Ints, Levels, Money, Words
from lcs.population.bitsets import masked_add, masked_sum, money
from lcs.population.store import Population, match


class Bidding(NamedTuple):
    """What an auction among learning rules reads and writes."""

    bids: Money  # by slot: specificity weight × strength
    extent: Ints  # (1,): the words up to the last rule
    matched: Words
    totals: Floats  # (offers,)


class Accounts(NamedTuple):
    """The rest of each rule's record, by slot."""

    shares: Money  # R²: its share of a balance, counted in bid
    wins: Money  # recent settlements among the winners
    keys: Words  # its fingerprint


def count_slots(population_size: int, offers: int) -> int:
    return 64 * (offers + 1) * max(2, -(-population_size // (64 * (offers + 1))))


def new_bidding(words: int, offers: int) -> Bidding:
    return Bidding(money(words), np.zeros(1, np.int64), np.zeros(words, np.uint64), np.zeros(offers))


def new_accounts(words: int) -> Accounts:
    return Accounts(money(words), money(words), np.zeros(words * 64, np.uint64))


@inlined_kernel
def match_set(population: Population, bidding: Bidding, messages: Levels) -> None:
    """Match the message list into `bidding.matched`, as far as there are rules."""
    match(population.fields, population.accepting, messages, bidding.matched[: bidding.extent[0]])


@inlined_kernel
def group_sum(amounts: Money, bidding: Bidding, group: int) -> float:
    """Add up the amounts of the matched rules of one offer. The last group bids for any offer."""
    total, word = np.float32(0.0), group
    while word < bidding.extent[0]:
        total += masked_sum(amounts, word, bidding.matched[word])
        word += len(bidding.totals) + 1
    return float(total)


@inlined_kernel
def gather_bids(population: Population, bidding: Bidding, messages: Levels) -> None:
    """Match the message list, and write each offer's total bid into `bidding.totals`."""
    match_set(population, bidding, messages)
    common = group_sum(bidding.bids, bidding, len(bidding.totals))
    for offer in range(len(bidding.totals)):
        bidding.totals[offer] = common + group_sum(bidding.bids, bidding, offer)


@inlined_kernel
def pay_winners(bidding: Bidding, accounts: Accounts, offer: int, amount: float) -> float:
    """Raise the winners' total bid by `amount`, shared by specificity. Return 1 / Σ R², or 0 if none won."""
    offers = len(bidding.totals)
    shares = group_sum(accounts.shares, bidding, offer) + group_sum(accounts.shares, bidding, offers)
    if shares == 0.0:
        return 0.0
    for word in (offer, offers):
        while word < bidding.extent[0]:
            masked_add(
                bidding.bids, word, bidding.matched[word], np.float32(amount / shares), accounts.shares
            )
            masked_add(accounts.wins, word, bidding.matched[word], np.float32(1.0), None)
            word += offers + 1
    return 1.0 / shares
