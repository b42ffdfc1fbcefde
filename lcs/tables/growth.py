"""The default model: many weak rules, bred for as long as they help on rows that they have not seen.

Each of a few islands breeds without one fold of the rows. Their loss on those folds says when to stop, and
how far to trust the totals. Then each takes in its fold, their rules are pooled, and a tax removes the idle.
"""

import math
from collections.abc import Sequence

import numpy as np

from ga.support.rng import Rng
from lcs.arrays import Floats, Ints
from lcs.detectors.features import Feature
from lcs.discovery.conception import Brood
from lcs.tables.breeding import Terms, breed, new_stock
from lcs.tables.entries import FEWEST_TO_HOLD_OUT, Entries, deal
from lcs.tables.ledger import Books, Ledger, forecast, losses, open_books, padded, refresh
from lcs.tables.tax import Bids, merge, settle

TERMS = Terms(broods=1, brood_size=150, test_cost=0.5, endowment=0.35)
MOST_RULES = 20_000  # on an island
_GENERATION = 20  # births, and at least three for each offer
_HELD = 2_000  # rows are enough to judge by. A fold is a fifth of the table, up to this many
_PATIENCE = 150  # births without progress, and at least this share of those before:
_PATIENT_SHARE = 0.15
_PROGRESS = 0.005, 0.0002  # a fall in the loss by these shares of itself and of the baseline's loss
_UNDER_WAY = 0.9  # of the baseline's loss. Above it, patience grows with the table, to find a hidden pattern
_LAST_STRETCH = 0.25  # of the generations again, on all the rows
_TRUSTS = np.geomspace(0.5, 2, 15, dtype=np.float32)
_TAX = 0.3  # typical balances
_SLIGHT = 1e-3  # a prior that only keeps strengths finite


class Island:
    """A stock of rules, and books in which the weights of one fold are left out."""

    def __init__(
        self, fields: Sequence[Feature], ledger: Ledger, whole: Books, fold: Floats, brood: Brood | None
    ) -> None:
        self._ledger, self.held, self.held_weights = ledger, np.flatnonzero(fold), fold[fold > 0]
        self.books = open_books(
            whole.payoffs, np.maximum(whole.weights - padded(ledger, fold), 0), whole.linear
        )
        self.stock = new_stock(fields, min(MOST_RULES, 1_000 + 10 * whole.payoffs.size), brood)
        self.mark()

    def breed(self, offers: Ints, rng: Rng) -> None:
        breed(self._ledger, self.books, self.stock, TERMS, offers, rng)
        refresh(self.books)

    def mark(self) -> None:
        self._mark = int(self.stock.born[0]), self.books.baseline.copy(), self.books.totals.copy()

    def go_back(self) -> None:
        """Return to the mark. Rules born since stay as parents, without strength."""
        born, self.books.baseline[:], self.books.totals[:] = self._mark
        self.stock.strengths[born:] = 0
        refresh(self.books)

    def bids(self, scale: float) -> Bids:
        population, strengths = self.stock.population, self.stock.strengths
        return Bids(population.conditions, population.offers, scale * strengths).take(strengths != 0)


def grow(fields: Sequence[Feature], ledger: Ledger, entries: Entries, whole: Books, rng: Rng) -> Bids:
    """Breed rules for books that have none. Their payoffs are replaced by those that the rules expect."""
    rows, offers = int(entries.copies.sum()), np.arange(len(whole.baseline))
    generation, holds_out = np.tile(offers, max(3, _GENERATION // len(offers))), rows >= FEWEST_TO_HOLD_OUT
    folds = 5 if rows < 5 * _HELD else 10 if rows < 100 * _HELD else 50
    islands: list[Island] = []
    for turn in range(min(folds, math.ceil(_HELD * folds / rows)) if holds_out else 1):
        fold = deal(entries, turn, folds, by_class=not whole.linear) * holds_out
        islands.append(Island(fields, ledger, whole, fold, islands[0].stock.brood if islands else None))
    more, trust, loss = _scout(islands, whole, generation, rng) if holds_out else (2, 1.0, 0.0)
    for island in islands:
        island.go_back()
        island.books.weights[:] = whole.weights
        for _ in range(more):
            island.breed(generation, rng)
    whole.totals[:] += trust * (sum(island.books.totals for island in islands) / len(islands) - whole.totals)
    whole.baseline[:] += trust * (np.mean([i.books.baseline for i in islands], axis=0) - whole.baseline)
    whole.payoffs[:] = forecast(whole)
    bids = merge(*(island.bids(trust / len(islands)) for island in islands))
    bids = settle(ledger, whole, bids, 2, _SLIGHT, _TAX * math.sqrt(min(2 * loss, 1)))
    return settle(ledger, whole, bids, 1, _SLIGHT)


def _scout(islands: list[Island], whole: Books, generation: Ints, rng: Rng) -> tuple[int, float, float]:
    """Breed until the held rows gain no more, and mark the best moment.

    Return the generations still to breed, the factor on strengths that suits the held rows, and their loss.
    """
    payoffs = np.hstack([whole.payoffs[:, island.held] for island in islands])
    weights = np.concatenate([island.held_weights for island in islands])
    start = kept = np.hstack([island.books.totals[:, island.held] for island in islands])
    first = record = bar = float(np.average(losses(start, payoffs, whole.linear), weights=weights))
    searching = len(islands[0].stock.champion) * math.sqrt(len(whole.weights)) / 10
    births = best = progressed = 0
    while births < MOST_RULES and births - progressed < max(
        _PATIENCE + searching * (record > _UNDER_WAY * first),
        _PATIENT_SHARE * progressed,
        2 * len(generation),
    ):
        births += len(generation)
        for island in islands:
            island.breed(generation, rng)
        totals = np.hstack([island.books.totals[:, island.held] for island in islands])
        loss = float(np.average(losses(totals, payoffs, whole.linear), weights=weights))
        if loss < record:
            record, kept, best = loss, totals, births
            for island in islands:
                island.mark()
        if loss < bar - _PROGRESS[0] * loss - _PROGRESS[1] * first:
            bar, progressed = loss, births
    tried = [losses(start + trust * (kept - start), payoffs, whole.linear) @ weights for trust in _TRUSTS]
    return math.ceil(_LAST_STRETCH * best / len(generation)), float(_TRUSTS[np.argmin(tried)]), record
