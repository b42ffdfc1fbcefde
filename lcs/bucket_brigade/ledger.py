"""The ledger of recent settlements, in which discovery looks up what a new rule would have collected."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inner_kernel
from lcs.arrays import Floats, Ints, Money
from lcs.population.bitsets import money

GENERATION = 2048  # settlements between two levies of the tax
FILLED, UNTAXED = range(2)  # the entries of `Ledger.counts`


class Ledger(NamedTuple):
    counts: Ints
    rows: Ints  # of experience
    chosen: Ints  # (entries, auctions)
    top: Ints  # (entries, auctions)
    balances: Money
    worths: Floats  # the top bids
    exposure: Floats  # (1,): Σ c / Σ R² over the untaxed. Times R², it is how far one win moves a bid


def new_ledger(auctions: int, entries: int) -> Ledger:
    """Leave room for the batch that passes `entries`."""
    words = entries // 64 + 8
    chosen, top = np.zeros((2, words * 64, auctions), np.int64)
    return Ledger(
        np.zeros(2, np.int64),
        np.zeros(words * 64, np.int64),
        chosen,
        top,
        money(words),
        np.zeros(words * 64),
        np.zeros(1),
    )


@inner_kernel
def record(ledger: Ledger, row: int, chosen: Ints, top: Ints, balance: float, worth: float) -> None:
    entry = ledger.counts[FILLED]
    if entry < len(ledger.rows):
        ledger.rows[entry], ledger.balances[entry], ledger.worths[entry] = row, balance, worth
        for auction in range(len(chosen)):
            ledger.chosen[entry, auction], ledger.top[entry, auction] = chosen[auction], top[auction]
        ledger.counts[FILLED] += 1
