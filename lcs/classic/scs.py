"""Goldberg's simple classifier system, with the bucket brigade over a message list of any size.

Each place on the list holds the detectors' message and, with memory, the internal message that one of
the last winners posted. That winner is a supplier of the rules that the two together match.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ga.kernels import Rng
from ga.support.compiled import Held, contents_of, inlined_kernel, kernel
from lcs.arrays import Floats, Ints, Levels
from lcs.auction.decision import Pooling
from lcs.classic.auction import (
    ENVIRONMENT,
    LISTED,
    WINNERS,
    AuctionTerms,
    Board,
    auction_terms,
    bid_ratio,
    hold_auction,
    new_board,
)
from lcs.classic.bucket_brigade import pay_off, pay_suppliers, run_cycle
from lcs.classic.crowding import Breeding, breed, insert
from lcs.classic.learner import StrengthLearner, positive
from lcs.classic.parameters import SCSParameters, usual_wildcard_rate
from lcs.classic.payoff import payoff
from lcs.classic.start import STATED
from lcs.classic.store import Store, note_birth
from lcs.classic.variation import cover, random_offer
from lcs.experience import (
    COUNT,
    ENDED,
    FIRST,
    TERMINATED,
    TRUNCATED,
    Experience,
    Senses,
    commit,
    perceive,
    row_of,
)
from lcs.journal import MATED, NOBODY, note
from lcs.learner import Equipment
from lcs.policy import Policy
from lcs.population.store import information_of


class _System(NamedTuple):
    store: Store
    strengths: Floats
    board: Board
    gauge: Floats
    auction: AuctionTerms
    breeding: Breeding
    discount: float  # not a parameter: what the taxes leave of a payoff as it passes one rule back
    register: int  # the field of the internal message, if there is one


@kernel
def _cycle(held: Held[tuple[Senses, Experience, Rng, _System]], reward: float, status: int) -> int:
    senses, experience, rng, system = contents_of(held)
    store, strengths, board, gauge, terms, breeding, discount, _ = system
    row = perceive(senses, experience, reward, status)
    if row < ENDED:
        return row
    if status != FIRST:
        pay_off(store, strengths, board, payoff(gauge, reward, status == TERMINATED, discount))
    if status == TERMINATED:
        return ENDED
    time = experience.clock[COUNT] - 1
    _post(system, experience.messages[row_of(experience, time)], status == FIRST)
    # After a whole period, not in its last cycle: a run of whole periods must not end on untried children.
    if time and breeding.ga_period and time % breeding.ga_period == 0:
        breed(store, strengths, board, breeding, rng)
    if status == TRUNCATED:  # the suppliers get what the next winners would have paid
        hold_auction(store, strengths, board, senses.forbidden, terms, rng)
        pay_suppliers(store, strengths, board, None)
        return ENDED
    while True:
        run_cycle(store, strengths, board, senses.forbidden, terms, rng, None)
        if board.counts[WINNERS]:
            experience.chosen[row, 0] = store.population.offers[board.winners[0]]
            return commit(senses, experience, row)
        _cover(system, random_offer(senses.forbidden, rng), rng)


@inlined_kernel
def _post(system: _System, message: Levels, is_first: bool) -> None:
    board, internal = system.board, system.auction.internal_messages
    if is_first or not board.counts[LISTED]:
        board.counts[LISTED], board.posters[0] = 1, ENVIRONMENT
    for place in range(board.counts[LISTED]):
        for field in range(len(message)):
            board.messages[place, field] = message[field]
        if internal > 1 and place:  # the highest bidder's internal message is there already
            board.messages[place, system.register] = (
                system.store.population.offers[board.posters[place]] % internal
            )


@inlined_kernel
def _cover(system: _System, offer: int, rng: Rng) -> None:
    store, strengths, board, _, _, breeding, _, _ = system
    cover(store.population.fields, store.children[0], board.messages[0], breeding.wildcard_rate, rng)
    note(store.journal, MATED, NOBODY, NOBODY)
    slot = insert(store, strengths, board, store.children[0], offer, breeding, rng)
    strengths[slot] = breeding.initial_strength
    note_birth(store, slot, strengths[slot])


class SCSLearner(StrengthLearner):
    pooling = Pooling.BEST
    summed = ("copies", "use")

    def __init__(self, equipment: Equipment, seed: np.random.SeedSequence, parameters: SCSParameters) -> None:
        super().__init__(equipment, seed, parameters.population_size, parameters.initial_strength)
        self._parameters, self._board = parameters, new_board(self.population, parameters.list_size)
        usual = usual_wildcard_rate(0.5, len(self.population.fields))
        self._breeding = parameters.terms(Breeding, offers=len(self.offers), wildcard_rate=usual)
        self.wildcard_rate = self._breeding.wildcard_rate
        self.wire()

    def cycle(self) -> Callable[[float, int], int]:
        given = self._parameters
        self._terms = terms = auction_terms(given, self.population, self.body.memory)
        discount = min(0.99, given.bid_ratio / (given.bid_ratio + given.bid_tax + given.life_tax))
        system = _System(
            self.store,
            self.strengths,
            self._board,
            self.gauge,
            terms,
            self._breeding,
            discount,
            len(self.detectors.features),
        )
        return self.bound(_cycle, system)

    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        strengths = self.strengths[slots]
        bids = strengths * bid_ratio(self._terms, self.store.specificity[slots])
        return {"bid": bids, "strength": strengths, "use": self.use(slots), "copies": np.ones(len(slots))}

    def seat(self, policy: Policy, offers: Ints) -> Ints:
        slots = np.arange(len(policy))
        if self.is_own(policy):
            self.strengths[slots] = policy.statistics["strength"]
        elif STATED in policy.statistics:
            stated = policy.statistics[STATED]
            self.strengths[slots] = np.where(stated, policy.statistics["strength"], self.initial_strength)
        else:
            ratios = bid_ratio(self._terms, information_of(self.population.fields, policy.conditions))
            self.strengths[slots] = positive(policy.bids) / ratios.clip(min=1e-9)
        return slots
