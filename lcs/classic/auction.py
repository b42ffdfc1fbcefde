"""The textbook cycle: every rule bids alone for a place on a finite message list, and pays its suppliers.

A rule may have several conditions, each to be met by some message on the list. They lie end to end
in its row of the population, each as wide as a message. `lcs trace` and `lcs.SCS` both run `run_cycle`.
"""

from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng, normal
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Struct, Words, copy_into
from lcs.bitsets import bit
from lcs.classic.parameters import AuctionParameters
from lcs.classic.store import ClassifierStore, set_strength
from lcs.journal import BID, INCOME, PAYMENT, REWARD, TAX, note
from lcs.population import Population, list_slots, match

ENVIRONMENT = -1  # the poster of a message that no living rule posted
NO_ACTION = -1  # the offer of a rule whose message does not address the effectors


class AuctionConstants(NamedTuple):
    """`AuctionParameters`, as kernels see them."""

    least_ratio: float  # the share of its strength that a rule bids if it is all #
    ratio_per_bit: float  # and what each bit that it specifies adds
    bid_noise: float
    bid_tax: float
    life_tax: float
    list_size: int
    internal_messages: int  # so many neighbouring offers make the same action


class BoardCounts(Struct):
    listed: int  # messages
    bidders: int
    winners: int


class BulletinBoard(NamedTuple):
    """A message list with many places, and the latest auction held over it."""

    counts: BoardCounts
    messages: Levels  # (places, width)
    posters: Ints  # (places,): the slot of the rule that posted each, or `ENVIRONMENT`
    required: Words  # (conditions, words): the rules that have a first, second, ... condition
    met: Words  # (places, conditions, words): the rules whose condition each message meets
    bids: Floats  # by slot
    effective_bids: Floats  # by slot: with noise
    winners: Ints  # highest bidder first


def auction_constants(parameters: AuctionParameters, population: Population, memory: int) -> AuctionConstants:
    least = parameters.bid_ratio * (parameters.base_weight if parameters.bid == "specific" else 1)
    bits = max(1.0, np.log2(population.fields.levels).sum())
    per_bit = (parameters.bid_ratio - least) / bits
    return parameters.fill(
        AuctionConstants, least_ratio=least, ratio_per_bit=per_bit, internal_messages=1 << memory
    )


def bid_ratio(constants: AuctionConstants, specificity: Any) -> Any:
    """Return the share of its strength that a rule bids, or an array of them."""
    return constants.least_ratio + constants.ratio_per_bit * specificity


_bid_ratio = inlined_kernel(bid_ratio)


def new_bulletin_board(population: Population, places: int, conditions: int = 1) -> BulletinBoard:
    """Allocate an empty list, for rules that all have this many conditions."""
    slots = len(population.offers)
    words = len(population.alive)
    return BulletinBoard(
        counts=BoardCounts(),
        messages=np.zeros((places, len(population.fields) // conditions), np.uint16),
        posters=np.full(places, ENVIRONMENT, np.int64),
        required=~np.zeros((conditions, words), np.uint64),
        met=np.zeros((places, conditions, words), np.uint64),
        bids=np.zeros(slots),
        effective_bids=np.zeros(slots),
        winners=np.zeros(places, np.int64),
    )


@kernel
def hold_auction(
    store: ClassifierStore,
    strengths: Floats,
    board: BulletinBoard,
    forbidden: Flags,
    constants: AuctionConstants,
    rng: Rng,
) -> bool:
    """Match, bid and choose the winners. The bidders are left in `store.slots`. Return whether any bid."""
    _match_list(store, board)
    bidders = 0
    for slot in store.slots[: list_slots(store.matched, store.slots)]:
        offer = store.population.offers[slot]
        if offer == NO_ACTION or not forbidden[offer]:
            board.bids[slot] = strengths[slot] * _bid_ratio(constants, store.specificity[slot])
            board.effective_bids[slot] = board.bids[slot] + constants.bid_noise * normal(rng)
            note(store.journal, BID, slot, board.bids[slot], 1.0)
            store.slots[bidders] = slot
            bidders += 1
    board.counts.bidders = bidders
    _choose_winners(store, board, constants)
    return bidders > 0


@inlined_kernel
def _match_list(store: ClassifierStore, board: BulletinBoard) -> None:
    """Set `store.matched` to the rules whose every condition is met by some message."""
    population = store.population
    width = board.messages.shape[1]
    copy_into(population.alive, store.matched)
    for condition in range(len(board.required)):
        fields: Any = population.fields[condition * width : (condition + 1) * width]
        part = Population(fields, *population[1:])
        for place in range(board.counts.listed):
            match(part, board.messages[place], board.met[place, condition])
        for word in range(len(store.matched)):
            satisfied = ~board.required[condition, word]
            for place in range(board.counts.listed):
                board.met[place, condition, word] &= board.required[condition, word]
                satisfied |= board.met[place, condition, word]
            store.matched[word] &= satisfied


@inlined_kernel
def _choose_winners(store: ClassifierStore, board: BulletinBoard, constants: AuctionConstants) -> None:
    """Take the highest bidders in turn. The first to name an action shuts out those that name another."""
    bidders = store.slots[: board.counts.bidders]
    ranks = store.weights
    for position in range(len(bidders)):
        ranks[position] = board.effective_bids[bidders[position]]
    winners, action = 0, NO_ACTION
    while winners < constants.list_size:
        best, highest = -1, -np.inf
        for position in range(len(bidders)):
            if ranks[position] > highest and (
                action == NO_ACTION or _action_of(store, bidders[position], constants) in (action, NO_ACTION)
            ):
                best = position
                highest = ranks[position]
        if best < 0:
            break
        board.winners[winners] = bidders[best]
        ranks[best] = -np.inf
        action = max(action, _action_of(store, bidders[best], constants))
        winners += 1
    board.counts.winners = winners


@inlined_kernel
def _action_of(store: ClassifierStore, slot: int, constants: AuctionConstants) -> int:
    return int(store.population.offers[slot] // constants.internal_messages)


@kernel
def run_cycle(
    store: ClassifierStore,
    strengths: Floats,
    board: BulletinBoard,
    forbidden: Flags,
    constants: AuctionConstants,
    rng: Rng,
    payments: Floats | None,
) -> float:
    """Hold the auction, settle it, and give the list's places to the winners. Return the taxes collected.

    The caller then writes the winners' messages. If no rule bids, the list and the strengths stay as they
    are. `payments`, if given, receives what each winner paid to the poster of each message.
    """
    if not hold_auction(store, strengths, board, forbidden, constants, rng):
        return 0.0
    taxes = _collect_taxes(store, strengths, board, constants)
    pay_suppliers(store, strengths, board, payments)
    for place in range(board.counts.winners):
        winner = board.posters[place] = board.winners[place]
        left = max(0.0, strengths[winner] - board.bids[winner])  # rounding leaves no debt
        set_strength(store, strengths, winner, left, PAYMENT)
        store.wins[winner] += 1.0
    board.counts.listed = board.counts.winners
    return taxes


@kernel
def pay_suppliers(
    store: ClassifierStore, strengths: Floats, board: BulletinBoard, payments: Floats | None
) -> None:
    """Divide each winner's bid equally among the posters of the messages that met its conditions."""
    for rank in range(board.counts.winners):
        winner = board.winners[rank]
        suppliers = 0
        for place in range(board.counts.listed):
            suppliers += _supplies(board, place, winner)
        for place in range(board.counts.listed):
            if _supplies(board, place, winner):
                share = board.bids[winner] / suppliers
                poster = board.posters[place]
                if poster != ENVIRONMENT:
                    set_strength(store, strengths, poster, strengths[poster] + share, INCOME)
                if payments is not None:
                    payments[rank, place] = share


@kernel
def pay_off(store: ClassifierStore, strengths: Floats, board: BulletinBoard, payoff: float) -> None:
    """Divide a payoff equally among the rules that posted last."""
    for poster in board.posters[: board.counts.listed]:
        if poster != ENVIRONMENT:
            set_strength(store, strengths, poster, strengths[poster] + payoff / board.counts.listed, REWARD)


@inlined_kernel
def _supplies(board: BulletinBoard, place: int, slot: int) -> bool:
    met = np.uint64(0)
    for condition in range(len(board.required)):
        met |= board.met[place, condition, slot >> 6]
    return bool(met & bit(slot))


@inlined_kernel
def _collect_taxes(
    store: ClassifierStore, strengths: Floats, board: BulletinBoard, constants: AuctionConstants
) -> float:
    """Both taxes fall on the strength that the cycle began with, as the bid does."""
    total = 0.0
    if constants.life_tax > 0.0:
        for slot in range(len(strengths)):
            total += constants.life_tax * strengths[slot]
            strengths[slot] *= 1.0 - constants.life_tax
    rate = min(1.0, constants.bid_tax / (1.0 - constants.life_tax))
    for slot in store.slots[: board.counts.bidders]:
        total += rate * strengths[slot]
        set_strength(store, strengths, slot, strengths[slot] * (1.0 - rate), TAX)
    return total
