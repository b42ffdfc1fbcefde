"""A model of a few rules. They are born one by one, and then each is challenged by others bred in its place.

All the strengths are settled again after each birth. Every test has a price, a share of the loss that is
left, which keeps the rules short.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from ga.support.rng import Rng, below, uniform
from lcs.arrays import Ints
from lcs.population.store import ORDERED, SIZE, pack, unpack
from lcs.tables.breeding import Stock, Terms, breed, new_stock
from lcs.tables.columns import Column
from lcs.tables.ledger import Books, Ledger, losses, noise, reckon
from lcs.tables.tax import Bids, merge, settle, withdraw

_CHALLENGES = 400
_BROODS = 6
_BROOD_SIZE = 250
_PRICE = 0.08, 60.0  # shared among the rules, or five if they are fewer: this, and this over the rows
_DEAREST = 100.0  # times the price
_PRUNING_RATE = 0.35
_PRIOR = 0.01
_CHANGING = ("totals", "odds", "all_odds", "baseline")  # the parts of books that follow the rules


def shortlist(fields: Sequence[Column], ledger: Ledger, books: Books, size: int, rng: Rng) -> Bids:
    """Find at most `size` rules for books that have none, and leave the books with their baseline."""
    stock, floor, rows = (
        new_stock(fields, size + 3 * _CHALLENGES),
        _least_loss(books),
        float(books.weights.sum()),
    )
    share, wild = (_PRICE[0] + _PRICE[1] / rows) / max(size, 5), ledger.fields[:, SIZE] - 1
    bids, loss, lowest = _born(stock, 0), _loss(books), np.array([column.gaps for column in fields], np.int64)

    def cost(bids: Bids, price: float) -> float:
        low, high = unpack(bids.conditions)  # a test costs half, and each of its thresholds another half
        tests = np.sum(bids.conditions != wild) / 2 + np.sum(low > lowest) / 2 + np.sum(high < wild) / 2
        return float(_PRIOR * bids.strengths @ bids.strengths / 2 + price * tests)

    for turn in range(size + _CHALLENGES):
        trial = books._replace(**{name: getattr(books, name).copy() for name in _CHANGING})
        price = share * max(loss - floor, 0.0)
        if turn >= size and len(bids.offers) and uniform(rng) < _PRUNING_RATE:
            rivals = _pruned(ledger, trial, bids, lowest, rng)
        else:
            leaving = 0 if turn < size else max(below(rng, 4), len(bids.offers) == size)
            rivals = _replaced(ledger, trial, bids, stock, leaving, price, rng)
        if (new_loss := _loss(trial)) + cost(rivals, price) < loss + cost(bids, price):
            bids, loss = rivals, new_loss
            for name in _CHANGING:
                getattr(books, name)[:] = getattr(trial, name)
    return settle(ledger, books, bids, 10, _PRIOR)


def _replaced(
    ledger: Ledger, books: Books, bids: Bids, stock: Stock, leaving: int, price: float, rng: Rng
) -> Bids:
    """Breed rules in place of up to so many, or else one more."""
    leaves = np.zeros(len(bids.offers), np.bool_)
    leaves[[below(rng, len(leaves)) for _ in range(min(leaving, len(leaves)))]] = True
    withdraw(ledger, books, bids.take(leaves))
    rivals = settle(ledger, books, bids.take(~leaves), below(rng, 2), _PRIOR)
    for offer in bids.offers[leaves].tolist() or [_neediest(books, rng)]:
        offer = offer if below(rng, 2) else _neediest(books, rng)
        reckon(books, offer)
        # A rule that takes all it can get may block two simpler ones, so some broods pay more for tests.
        test_cost = price / len(ledger.filled) / noise(ledger, books, 0) * _DEAREST ** uniform(rng) ** 2
        slot = int(stock.born[0])
        breed(ledger, books, stock, Terms(_BROODS, _BROOD_SIZE, test_cost, 1.0), np.array([offer]), rng)
        rivals = settle(ledger, books, merge(rivals, _born(stock, slot)), 3, _PRIOR)
    return rivals


def _pruned(ledger: Ledger, books: Books, bids: Bids, lowest: Ints, rng: Rng) -> Bids:
    """Drop one test of one rule, or one end of its range. `lowest` is the first level that is no gap."""
    tests = np.argwhere(bids.conditions != ledger.fields[:, SIZE] - 1)
    rule, field = tests[below(rng, len(tests))]
    leaves, top = np.arange(len(bids.offers)) == rule, int(ledger.fields[field, SIZE]) - 1
    child, (low, high) = bids.take(leaves), unpack(int(bids.conditions[rule, field]))
    withdraw(ledger, books, child)
    genes = [top]
    if ledger.fields[field, ORDERED]:
        genes += {pack(min(low, int(lowest[field])), high), pack(low, top)} - {pack(low, high), top}
    child.conditions[0, field], child.strengths[0] = genes[below(rng, len(genes))], 0.0
    child = child.take(np.flatnonzero((child.conditions != ledger.fields[:, SIZE] - 1).any(axis=1)))
    return settle(ledger, books, merge(bids.take(~leaves), child), 4, _PRIOR)


def _born(stock: Stock, first: int) -> Bids:
    """Return the rules born into this slot and later ones."""
    return Bids(stock.population.conditions, stock.population.offers, stock.strengths).take(
        np.arange(first, stock.born[0])
    )


def _loss(books: Books) -> float:
    return float(np.sum(losses(books.totals, books.payoffs, books.linear) * books.weights, dtype=np.float64))


def _least_loss(books: Books) -> float:
    """Return the loss of rules that expect exactly the payoffs."""
    if books.linear:
        return 0.0
    chances = np.vstack([books.payoffs, 1 - books.payoffs.sum(axis=0)]).clip(0, 1)
    return float(np.sum(entr(chances) * books.weights, dtype=np.float64))


def _neediest(books: Books, rng: Rng) -> int:
    """Of a few offers drawn at random, return the one with the most balance left."""

    def left(offer: int) -> float:
        reckon(books, offer)
        return float(np.abs(books.balances).sum())

    return max((below(rng, len(books.baseline)) for _ in range(min(3, len(books.baseline)))), key=left)
