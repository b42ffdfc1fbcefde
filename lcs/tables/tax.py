"""Settling the strengths of rules that are already born, under a tax that bankrupts the idle ones."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import kernel
from lcs.arrays import Floats, Genes, Ints
from lcs.population.bitsets import masked_add
from lcs.tables.ledger import Books, Ledger, find, pay, reckon, refresh, sums

_SWEEPS = 6  # over the rules, between two reckonings of the balances
_LARGEST_STEP = 2.0  # in the logarithm of the odds


class Bids(NamedTuple):
    """Rules, one to a row."""

    conditions: Genes
    offers: Ints
    strengths: Floats

    def take(self, which: Ints | NDArray[np.bool_]) -> "Bids":
        return Bids(self.conditions[which], self.offers[which], self.strengths[which])


def merge(*sets: Bids) -> Bids:
    """Put rules together. Twins become one rule, with the sum of their strengths."""
    conditions, offers, strengths = (np.concatenate(arrays) for arrays in zip(*sets, strict=True))
    keys = np.column_stack([conditions, offers.astype(np.uint32)])
    _, first, twins = np.unique(keys.view(f"V{keys.shape[1] * 4}").ravel(), True, True)
    return Bids(
        conditions[first], offers[first], np.bincount(twins, strengths, len(first)).astype(np.float64)
    )


@kernel
def _pay_all(ledger: Ledger, books: Books, bids: Bids) -> None:
    """Add the strengths to the totals of the entries that the rules match."""
    for rule in range(len(bids.offers)):
        find(ledger, bids.conditions[rule])
        pay(books, ledger.found, bids.offers[rule], bids.strengths[rule])


def withdraw(ledger: Ledger, books: Books, bids: Bids) -> None:
    """Take rules out of the books. The baseline takes over what they paid on average."""
    before = books.totals @ books.weights
    _pay_all(ledger, books, bids._replace(strengths=-bids.strengths))
    shifts = (before - books.totals @ books.weights) / books.weights.sum()
    books.totals[:] += shifts[:, None]
    books.baseline[:] += shifts
    refresh(books)


def settle(ledger: Ledger, books: Books, bids: Bids, rounds: int, prior: float, tax: float = 0.0) -> Bids:
    """Take Newton steps on all the strengths and the baseline, and return the rules that are left.

    `prior` draws each strength towards 0. `tax` is an amount of balance for each √curvature.
    """
    for _ in range(rounds):
        for offer in range(len(books.baseline)):
            own = np.flatnonzero(bids.offers == offer)
            steps = bids.take(own)
            shift = _descend(ledger, books, steps, offer, prior, tax)
            moves = steps.strengths - bids.strengths[own]
            trust = 1.0 if books.linear else _LARGEST_STEP / np.abs([*moves, shift, _LARGEST_STEP]).max()
            _pay_all(ledger, books, steps._replace(strengths=trust * moves))
            pay(books, ledger.filled, offer, trust * shift)
            books.baseline[offer] += trust * shift
            bids.strengths[own] += trust * moves
        refresh(books)
        bids = bids.take(bids.strengths != 0)
    return bids


@kernel
def _descend(ledger: Ledger, books: Books, bids: Bids, offer: int, prior: float, tax: float) -> float:
    """Move each strength in turn, with the baseline, on a quadratic loss. Return the baseline's change."""
    reckon(books, offer)
    all_balance, all_curvature = sums(books, ledger.filled)
    shift, words = all_balance / all_curvature, ledger.found.shape[1]
    for _ in range(_SWEEPS):
        for rule in range(len(bids.offers)):
            old = bids.strengths[rule]
            find(ledger, bids.conditions[rule])
            balance, curvature = sums(books, ledger.found)
            spread = max(curvature * (1.0 - curvature / all_curvature), 0.0)
            claim = balance - shift * curvature + spread * old
            new = math.copysign(max(abs(claim) - tax * math.sqrt(spread + prior), 0.0), claim) / (
                spread + prior
            )
            bids.strengths[rule], step = new, np.float32(old - new)
            shift += (old - new) * curvature / all_curvature
            for page in range(len(ledger.found) if step else 0):
                for word in range(words):
                    mask = ledger.found[page, word]
                    masked_add(books.balances, page * words + word, mask, step, books.curvatures)
    return shift
