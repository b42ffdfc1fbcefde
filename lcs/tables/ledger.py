"""A table as a ledger. Each different row is an entry, whose balance is the gradient of the loss.

With two classes or a quantity there is one offer. With more classes there is one for each.
"""

import math
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Money, Words
from lcs.discovery.screening import Evidence, index_entries, look_up
from lcs.population.bitsets import masked_add, masked_sum
from lcs.population.store import SIZE

_PAGE = 1 << 16  # entries. A brood is screened on one page, so its cost does not grow with the table
_UNSEEN = 0.01  # the weight that a class has before its first row


class Ledger(NamedTuple):
    """The messages of the entries, indexed page by page."""

    fields: Ints  # as in a population
    messages: Levels  # (entries, fields)
    up_to: Words  # (pages, levels, words); see `Evidence`
    filled: Words  # (pages, words): the places that hold an entry
    found: Words  # (pages, words)


class Books(NamedTuple):
    """How one set of rules stands with each entry. Rows are padded with zeros to whole pages."""

    linear: bool  # whether totals predict a quantity; if not, they are the logarithms of odds
    weights: Money
    payoffs: Money  # (offers, entries): the quantity, or the chance of the class
    totals: Money  # (offers, entries): the baseline and the strengths of the matching rules
    odds: Money  # (offers, entries)
    all_odds: Money  # of every class
    baseline: Floats  # by offer
    balances: Money  # for the offer at hand: the gradient,
    curvatures: Money  # and the second derivative


def new_ledger(fields: Ints, messages: Levels) -> Ledger:
    pages = -(-len(messages) // _PAGE)
    words = -(-len(messages) // (64 * pages))
    filled = np.packbits(np.arange(pages * words * 64) < len(messages), bitorder="little").view(np.uint64)
    up_to = np.zeros((pages, fields[:, SIZE].sum(), words), np.uint64)
    found = np.zeros((pages, words), np.uint64)
    for page in range(pages):
        rows = np.arange(page * words * 64, min((page + 1) * words * 64, len(messages)))
        index_entries(Evidence(fields, up_to[page], found[page]), messages, rows, np.arange(len(fields)))
    return Ledger(fields, messages, up_to, filled.reshape(pages, words), found)


def padded(ledger: Ledger, amounts: Floats | Ints | Money) -> Money:
    """Copy an amount for each entry, or rows of them, out to whole pages."""
    whole = np.zeros((*amounts.shape[:-1], 64 * ledger.filled.size), np.float32)
    whole[..., : amounts.shape[-1]] = amounts
    return whole


def open_books(payoffs: Money, weights: Money, linear: bool) -> Books:
    """Start from the baseline alone."""
    paid, weight = payoffs @ weights.astype(np.float64), weights.sum(dtype=np.float64)
    if linear:
        baseline = paid / weight
    else:
        baseline = np.log(
            (paid + _UNSEEN) / (max(weight - paid[0], 0) + _UNSEEN if len(paid) == 1 else weight)
        )
    totals = np.repeat(baseline.astype(np.float32)[:, None], len(weights), axis=1)
    all_odds, balances, curvatures = np.zeros((3, len(weights)), np.float32)
    books = Books(linear, weights, payoffs, totals, totals.copy(), all_odds, baseline, balances, curvatures)
    refresh(books)
    return books


def refresh(books: Books) -> None:
    """Work out the odds from the totals, which clears the rounding errors of many payments."""
    if not books.linear:
        is_pair = len(books.totals) == 1
        top = np.maximum(books.totals[0], 0) if is_pair else books.totals.max(axis=0)
        np.exp(np.maximum(books.totals - top, -40), out=books.odds)
        books.all_odds[:] = books.odds.sum(axis=0) + (np.exp(-np.minimum(top, 40)) if is_pair else 0)


def forecast(books: Books) -> Money:
    """Return the payoffs that the rules expect."""
    refresh(books)
    return books.totals.copy() if books.linear else books.odds / books.all_odds


def losses(totals: Money, payoffs: Money, linear: bool) -> Money:
    """Return each entry's log loss, or half its squared error."""
    if linear:
        return np.asarray((totals[0] - payoffs[0]) ** 2 / 2)
    if len(totals) == 1:
        return np.asarray(
            np.maximum(totals[0], 0) - totals[0] * payoffs[0] + np.log1p(np.exp(-abs(totals[0])))
        )
    behind = totals - totals.max(axis=0)
    return np.asarray(np.log(np.exp(np.maximum(behind, -40)).sum(axis=0)) - (behind * payoffs).sum(axis=0))


@kernel
def reckon(books: Books, offer: int) -> None:
    """Write each entry's balance and curvature for this offer."""
    weights, payoffs, balances, curvatures = (
        books.weights,
        books.payoffs[offer],
        books.balances,
        books.curvatures,
    )
    if books.linear:
        totals = books.totals[offer]
        for entry in range(len(weights)):
            balances[entry] = weights[entry] * (payoffs[entry] - totals[entry])
            curvatures[entry] = weights[entry]
        return
    odds, all_odds, one = books.odds[offer], books.all_odds, np.float32(1)
    for entry in range(len(weights)):
        chance = min(odds[entry] / all_odds[entry], one)
        balances[entry] = weights[entry] * (payoffs[entry] - chance)
        curvatures[entry] = weights[entry] * max(chance * (one - chance), np.float32(1e-7))


@kernel
def find(ledger: Ledger, condition: Genes) -> None:
    """Leave in `ledger.found` the entries on which a condition holds."""
    for page in range(len(ledger.found)):
        look_up(
            Evidence(ledger.fields, ledger.up_to[page], ledger.found[page]), condition, ledger.filled[page]
        )


@inlined_kernel
def page_sums(books: Books, entries: Words, page: int) -> tuple[float, float]:
    """Add up the balances and the curvatures of a set of entries on one page."""
    balance, curvature, first = np.float32(0), np.float32(0), page * len(entries)
    for word in range(len(entries)):
        balance += masked_sum(books.balances, first + word, entries[word])
        curvature += masked_sum(books.curvatures, first + word, entries[word])
    return float(balance), float(curvature)


@kernel
def sums(books: Books, entries: Words) -> tuple[float, float]:
    """Do the same over all the pages."""
    balance, curvature = 0.0, 0.0
    for page in range(len(entries)):
        more = page_sums(books, entries[page], page)
        balance, curvature = balance + more[0], curvature + more[1]
    return balance, curvature


@kernel
def noise(ledger: Ledger, books: Books, page: int) -> float:
    """Return the square of a typical balance on a page, for each unit of curvature."""
    total, size = 1e-12, 64 * ledger.filled.shape[1]
    balances, weights = books.balances[page * size :], books.weights[page * size :]
    for entry in range(size):
        total += balances[entry] * balances[entry] / (weights[entry] + np.float32(1e-30))
    return total / page_sums(books, ledger.filled[page], page)[1]


@kernel
def pay(books: Books, entries: Words, offer: int, amount: float) -> None:
    """Raise the totals of a set of entries for one offer."""
    step, growth = np.float32(amount), np.float32(math.expm1(amount))
    totals, odds, words = books.totals[offer], books.odds[offer], entries.shape[1]
    for page in range(len(entries)):
        for word in range(words):
            place, mask = page * words + word, entries[page, word]
            masked_add(totals, place, mask, step, None)
            if not books.linear:
                masked_add(books.all_odds, place, mask, growth, odds)
                masked_add(odds, place, mask, growth, odds)
