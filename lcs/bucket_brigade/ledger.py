"""The ledger of recent settlements, in which discovery looks up what a new rule would have collected."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Money, Words
from lcs.population.bitsets import bit, count_bits, masked_sum, money
from lcs.population.store import FIRST_ROW, ORDERED, SIZE, gene_ends

GENERATION = 2048  # settlements between two runs of the GA
_WORDS = 40  # room for the batch that passes that mark


class Ledger(NamedTuple):
    filled: Ints  # (1,)
    rows: Ints  # of experience
    offers: Ints
    balances: Money
    exposure: Floats  # (1,): Σ c / Σ R² over the entries. Times R², it is how far one win moves a bid


class LedgerIndex(NamedTuple):
    """Sets of the ledger's entries."""

    by_level: Words  # (levels, words): those on this level or, in an ordered field, a lower one
    by_offer: Words  # (offers + 1, words); the last holds every entry
    found: Words


def new_ledger() -> Ledger:
    rows, offers = np.zeros((2, _WORDS * 64), np.int64)
    return Ledger(np.zeros(1, np.int64), rows, offers, money(_WORDS), np.zeros(1))


def new_ledger_index(levels: int, offers: int) -> LedgerIndex:
    return LedgerIndex(
        *(np.zeros(shape, np.uint64) for shape in ((levels, _WORDS), (offers + 1, _WORDS), _WORDS))
    )


@inlined_kernel
def record(ledger: Ledger, row: int, offer: int, balance: float, exposure: float) -> None:
    entry = ledger.filled[0]
    if entry < len(ledger.rows):
        ledger.rows[entry], ledger.offers[entry], ledger.balances[entry] = row, offer, balance
        ledger.exposure[0] += exposure
        ledger.filled[0] += 1


@kernel
def index_ledger(ledger: Ledger, fields: Ints, messages: Levels, index: LedgerIndex) -> None:
    """Fill an index that is all zeros."""
    for entry in range(ledger.filled[0]):
        word, mask, message = entry >> 6, bit(entry), messages[ledger.rows[entry]]
        index.by_offer[ledger.offers[entry], word] |= mask
        index.by_offer[-1, word] |= mask
        for field in range(len(fields)):
            index.by_level[fields[field, FIRST_ROW] + message[field], word] |= mask
    for field in range(len(fields)):
        if fields[field, ORDERED]:
            for row in range(fields[field, FIRST_ROW] + 1, fields[field, FIRST_ROW] + fields[field, SIZE]):
                for word in range(_WORDS):
                    index.by_level[row, word] |= index.by_level[row - 1, word]


@kernel
def look_up(
    index: LedgerIndex, balances: Money, fields: Ints, condition: Genes, group: int
) -> tuple[float, int]:
    """Find the entries in which a rule would have won. Return their total balance and their number."""
    found = index.found
    for word in range(_WORDS):
        found[word] = index.by_offer[group, word]
    for field in range(len(condition)):
        if condition[field] == fields[field, SIZE] - 1:
            continue
        low, high = gene_ends(condition[field])
        inside = index.by_level[fields[field, FIRST_ROW] + high]
        for word in range(_WORDS):
            found[word] &= inside[word]
        if low > 0 and fields[field, ORDERED]:
            beneath = index.by_level[fields[field, FIRST_ROW] + low - 1]
            for word in range(_WORDS):
                found[word] &= ~beneath[word]
    total, count = np.float32(0.0), 0
    for word in range(_WORDS):
        total += masked_sum(balances, word, found[word])
        count += count_bits(found[word])
    return float(total), count
