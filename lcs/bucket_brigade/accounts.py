"""Sharing a balance among the winners of a cycle."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel
from lcs.arrays import Ints, Money, Words
from lcs.auction.bidding import Bidding, wins
from lcs.auction.offers import ANY
from lcs.population.bitsets import masked_add, masked_sum, money


class Accounts(NamedTuple):
    """Each rule's record besides its bid, by slot."""

    shares: Money  # R²: its share of a balance, counted in bid
    wins: Money  # recent settlements among the winners
    keys: Words  # its fingerprint
    parts: Money  # scratch space, by word


def new_accounts(words: int) -> Accounts:
    return Accounts(money(words), money(words), np.zeros(words * 64, np.uint64), np.zeros(words, np.float32))


@inner_kernel
def pay_winners(bidding: Bidding, accounts: Accounts, chosen: Ints, amount: float, contrast: float) -> float:
    """Raise the winners' total bid by `amount`, shared by specificity. Return 1 / Σ R², or 0 if none won."""
    shares, matched = np.float32(0.0), bidding.matched
    for word in range(np.uint64(bidding.extent[0])):
        offer = bidding.tenants[word]
        part = np.float32(wins(bidding, offer, chosen))
        if contrast and offer != ANY and wins(bidding, offer, bidding.top):
            part -= np.float32(contrast)
        accounts.parts[word] = part
        if part:
            shares += part * part * masked_sum(accounts.shares, word, matched[word])
    if shares == 0.0:
        return 0.0
    step = np.float32(amount / shares)
    for word in range(np.uint64(bidding.extent[0])):
        part = accounts.parts[word]
        if part:
            masked_add(bidding.bids, word, matched[word], part * step, accounts.shares)
            masked_add(accounts.wins, word, matched[word], part * part, None)
    return 1.0 / float(shares)
