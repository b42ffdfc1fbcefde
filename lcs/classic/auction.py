"""The textbook auction, in which every rule bids alone for a place on a finite message list.

A rule may have several conditions, each to be met by some message on the list. They lie end to end
in its row of the population, each as wide as a message.
"""

from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng, normal
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Floats, Ints, Levels, Words
from lcs.classic.parameters import AuctionParameters
from lcs.classic.store import Store
from lcs.journal import BID, note
from lcs.population.store import SIZE, Population, list_slots, match

ENVIRONMENT = -1  # the poster of a message that no living rule posted
NO_ACTION = -1  # the offer of a rule whose message does not address the effectors
LISTED, BIDDERS, WINNERS = range(3)  # the entries of `Board.counts`


class AuctionTerms(NamedTuple):
    """`AuctionParameters`, as kernels see them."""

    least_ratio: float  # the share of its strength that a rule bids if it is all #
    ratio_per_bit: float  # and what each bit that it specifies adds
    bid_noise: float
    bid_tax: float
    life_tax: float
    list_size: int
    internal_messages: int  # so many neighbouring offers make the same action


class Board(NamedTuple):
    """The message list, and the latest auction held over it."""

    counts: Ints
    messages: Levels  # (places, width)
    posters: Ints  # (places,): the slot of the rule that posted each, or `ENVIRONMENT`
    required: Words  # (conditions, words): the rules that have a first, second, ... condition
    met: Words  # (places, conditions, words): the rules whose condition each message meets
    bids: Floats  # by slot
    effective_bids: Floats  # by slot: with noise
    winners: Ints  # highest bidder first


def auction_terms(parameters: AuctionParameters, population: Population, memory: int) -> AuctionTerms:
    least = parameters.bid_ratio * (parameters.base_weight if parameters.bid == "specific" else 1)
    bits = max(1.0, np.log2(population.fields[:, SIZE]).sum())
    per_bit = (parameters.bid_ratio - least) / bits
    return parameters.terms(
        AuctionTerms, least_ratio=least, ratio_per_bit=per_bit, internal_messages=1 << memory
    )


def bid_ratio(terms: AuctionTerms, specificity: Any) -> Any:
    """Return the share of its strength that a rule bids, or an array of them."""
    return terms.least_ratio + terms.ratio_per_bit * specificity


_bid_ratio = inlined_kernel(bid_ratio)


def new_board(population: Population, places: int, conditions: int = 1) -> Board:
    """Allocate an empty list, for rules that all have this many conditions."""
    slots, words = len(population.offers), len(population.alive)
    return Board(
        counts=np.zeros(3, np.int64),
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
    store: Store, strengths: Floats, board: Board, forbidden: Flags, terms: AuctionTerms, rng: Rng
) -> bool:
    """Match, bid and choose the winners. The bidders are left in `store.slots`. Return whether any bid."""
    _match_list(store, board)
    bidders = 0
    for slot in store.slots[: list_slots(store.matched, 0, 1, store.slots)]:
        offer = store.population.offers[slot]
        if offer == NO_ACTION or not forbidden[offer]:
            board.bids[slot] = strengths[slot] * _bid_ratio(terms, store.specificity[slot])
            board.effective_bids[slot] = board.bids[slot] + terms.bid_noise * normal(rng)
            note(store.journal, BID, slot, board.bids[slot], 1.0)
            store.slots[bidders] = slot
            bidders += 1
    board.counts[BIDDERS] = bidders
    _choose_winners(store, board, terms)
    return bidders > 0


@inlined_kernel
def _match_list(store: Store, board: Board) -> None:
    """Set `store.matched` to the rules whose every condition is met by some message."""
    population, width = store.population, board.messages.shape[1]
    for word in range(len(store.matched)):
        store.matched[word] = population.alive[word]
    for condition in range(len(board.required)):
        fields = population.fields[condition * width : (condition + 1) * width]
        part = Population(
            fields,
            population.conditions,
            population.offers,
            population.alive,
            population.refusing,
            population.refusals,
        )
        for place in range(board.counts[LISTED]):
            match(part, board.messages[place], board.met[place, condition])
        for word in range(len(store.matched)):
            satisfied = ~board.required[condition, word]
            for place in range(board.counts[LISTED]):
                board.met[place, condition, word] &= board.required[condition, word]
                satisfied |= board.met[place, condition, word]
            store.matched[word] &= satisfied


@inlined_kernel
def _choose_winners(store: Store, board: Board, terms: AuctionTerms) -> None:
    """Take the highest bidders in turn. The first to name an action shuts out those that name another."""
    bidders, ranks = store.slots[: board.counts[BIDDERS]], store.weights
    for position in range(len(bidders)):
        ranks[position] = board.effective_bids[bidders[position]]
    winners, action = 0, NO_ACTION
    while winners < terms.list_size:
        best, highest = -1, -np.inf
        for position in range(len(bidders)):
            if ranks[position] > highest and (
                action == NO_ACTION or _action_of(store, bidders[position], terms) in (action, NO_ACTION)
            ):
                best, highest = position, ranks[position]
        if best < 0:
            break
        board.winners[winners], ranks[best] = bidders[best], -np.inf
        action = max(action, _action_of(store, bidders[best], terms))
        winners += 1
    board.counts[WINNERS] = winners


@inlined_kernel
def _action_of(store: Store, slot: int, terms: AuctionTerms) -> int:
    return int(store.population.offers[slot] // terms.internal_messages)
