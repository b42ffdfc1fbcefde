"""The textbook cycle and its bucket brigade: winners pay their suppliers, and payoff goes to the last active.

`lcs trace` and `lcs.SCS` both run `run_cycle`. They differ only in what a winner's message says.
"""

import numpy as np

from ga.kernels import Rng
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Floats
from lcs.classic.auction import BIDDERS, ENVIRONMENT, LISTED, WINNERS, AuctionTerms, Board, hold_auction
from lcs.classic.store import Store, set_strength
from lcs.journal import INCOME, PAYMENT, REWARD, TAX
from lcs.population.bitsets import bit


@kernel
def run_cycle(
    store: Store,
    strengths: Floats,
    board: Board,
    forbidden: Flags,
    terms: AuctionTerms,
    rng: Rng,
    payments: Floats | None,
) -> float:
    """Hold the auction, settle it, and give the list's places to the winners. Return the taxes collected.

    The caller then writes the winners' messages. If no rule bids, the list and the strengths stay as they
    are. `payments`, if given, receives what each winner paid to the poster of each message.
    """
    if not hold_auction(store, strengths, board, forbidden, terms, rng):
        return 0.0
    taxes = _collect_taxes(store, strengths, board, terms)
    pay_suppliers(store, strengths, board, payments)
    for place in range(board.counts[WINNERS]):
        winner = board.posters[place] = board.winners[place]
        left = max(0.0, strengths[winner] - board.bids[winner])  # rounding leaves no debt
        set_strength(store, strengths, winner, left, PAYMENT)
        store.wins[winner] += 1.0
    board.counts[LISTED] = board.counts[WINNERS]
    return taxes


@kernel
def pay_suppliers(store: Store, strengths: Floats, board: Board, payments: Floats | None) -> None:
    """Divide each winner's bid equally among the posters of the messages that met its conditions."""
    for rank in range(board.counts[WINNERS]):
        winner, suppliers = board.winners[rank], 0
        for place in range(board.counts[LISTED]):
            suppliers += _supplies(board, place, winner)
        for place in range(board.counts[LISTED]):
            if _supplies(board, place, winner):
                share, poster = board.bids[winner] / suppliers, board.posters[place]
                if poster != ENVIRONMENT:
                    set_strength(store, strengths, poster, strengths[poster] + share, INCOME)
                if payments is not None:
                    payments[rank, place] = share


@kernel
def pay_off(store: Store, strengths: Floats, board: Board, payoff: float) -> None:
    """Divide a payoff equally among the rules that posted last."""
    for poster in board.posters[: board.counts[LISTED]]:
        if poster != ENVIRONMENT:
            set_strength(store, strengths, poster, strengths[poster] + payoff / board.counts[LISTED], REWARD)


@inlined_kernel
def _supplies(board: Board, place: int, slot: int) -> bool:
    met = np.uint64(0)
    for condition in range(len(board.required)):
        met |= board.met[place, condition, slot >> 6]
    return bool(met & bit(slot))


@inlined_kernel
def _collect_taxes(store: Store, strengths: Floats, board: Board, terms: AuctionTerms) -> float:
    """Both taxes fall on the strength that the cycle began with, as the bid does."""
    total = 0.0
    if terms.life_tax > 0.0:
        for slot in range(len(strengths)):
            total += terms.life_tax * strengths[slot]
            strengths[slot] *= 1.0 - terms.life_tax
    rate = min(1.0, terms.bid_tax / (1.0 - terms.life_tax))
    for slot in store.slots[: board.counts[BIDDERS]]:
        total += rate * strengths[slot]
        set_strength(store, strengths, slot, strengths[slot] * (1.0 - rate), TAX)
    return total
