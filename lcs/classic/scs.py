"""Goldberg's simple classifier system, with the bucket brigade over a message list of any size.

Each place on the list holds the detectors' message and, with memory, the internal message that one of
the last winners posted. That winner is a supplier of the rules that the two together match.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng, roulette, tournament, uniform
from ga.kernels.crossover import one_point
from ga.support.compiled import Held, contents_of, inlined_kernel, kernel
from ga.support.files import PathLike
from lcs.arrays import Floats, Genes, Ints, Levels, copy_into
from lcs.classic.auction import (
    ENVIRONMENT,
    AuctionConstants,
    BulletinBoard,
    auction_constants,
    bid_ratio,
    hold_auction,
    new_bulletin_board,
    pay_off,
    pay_suppliers,
    run_cycle,
)
from lcs.classic.learner import ClassicAgent, RewardScale, StrengthLearner, payoff, positive
from lcs.classic.notation import STATED, has_notation, read_notation
from lcs.classic.parameters import SCSParameters, usual_wildcard_rate
from lcs.classic.store import (
    ClassifierStore,
    admit,
    cover,
    mutate_freely,
    mutate_offer,
    random_offer,
    vacancy,
)
from lcs.journal import BIRTH, NOBODY, PARENTS, note
from lcs.learner import LearnerSpec
from lcs.message_list import Interface
from lcs.policy import Policy, Pooling
from lcs.population import information_of, toggle
from lcs.replay import ENDED, FIRST, TERMINATED, TRUNCATED, Inputs, ReplayBuffer, commit, perceive, row_of
from lcs.training.state import AgentKind


class CrowdingConstants(NamedTuple):
    """The `SCSParameters` that concern new rules, as kernels see them."""

    population_size: int
    offers: int
    initial_strength: float
    wildcard_rate: float
    ga_period: int
    generation_gap: float
    crossover_rate: float
    mutation_rate: float
    crowding_factor: int
    crowding_sample: int


@kernel
def breed(
    store: ClassifierStore, strengths: Floats, board: BulletinBoard, constants: CrowdingConstants, rng: Rng
) -> None:
    """Run one generation. Parents are drawn by strength, and their children start at their mean."""
    population = store.population
    children = store.children
    count = vacancy(store)
    for _ in range(int(constants.generation_gap * count / 2 + 0.5)):
        mother = roulette(strengths[:count], rng)
        father = roulette(strengths[:count], rng)
        note(store.journal, PARENTS, mother, father)
        strength = (strengths[mother] + strengths[father]) / 2
        offers = population.offers[mother], population.offers[father]
        copy_into(population.conditions[mother], children[0])
        copy_into(population.conditions[father], children[1])
        if uniform(rng) < constants.crossover_rate:
            one_point(children[0], children[1], rng)
            offers = offers[1], offers[0]  # an offer ends its rule, so it goes with the tail
        for child in range(2):
            mutate_freely(population.fields, children[child], constants.mutation_rate, rng)
            offer = mutate_offer(offers[child], constants.offers, constants.mutation_rate, rng)
            slot = insert(store, strengths, board, children[child], offer, constants, rng)
            strengths[slot] = strength
            note(store.journal, BIRTH, slot, strength)


@kernel
def insert(
    store: ClassifierStore,
    strengths: Floats,
    board: BulletinBoard,
    condition: Genes,
    offer: int,
    constants: CrowdingConstants,
    rng: Rng,
) -> int:
    """Put a rule in a free slot, or else in place of a weak rule that resembles it. Return the slot."""
    slot = vacancy(store)
    if slot >= constants.population_size:
        closest = -1
        for _ in range(constants.crowding_factor):
            weak = tournament(strengths[: constants.population_size], constants.crowding_sample, rng)
            likeness = _likeness(store, weak, condition, offer)
            if likeness > closest:
                slot, closest = weak, likeness
        toggle(store.population, slot)
        for place in range(board.counts.listed):
            if board.posters[place] == slot:  # the newcomer is owed nothing for that message
                board.posters[place] = ENVIRONMENT
    admit(store, slot, condition, offer)
    return slot


@inlined_kernel
def _likeness(store: ClassifierStore, slot: int, condition: Genes, offer: int) -> int:
    same = 1 if store.population.offers[slot] == offer else 0
    for field in range(len(condition)):
        same += store.population.conditions[slot, field] == condition[field]
    return same


class _SCSState(NamedTuple):
    store: ClassifierStore
    strengths: Floats
    board: BulletinBoard
    payoffs: RewardScale
    auction: AuctionConstants
    breeding: CrowdingConstants
    discount: float  # not a parameter: what the taxes leave of a payoff as it passes one rule back
    register: int  # the field of the internal message, if there is one


@kernel
def _cycle(held: Held[tuple[Inputs, ReplayBuffer, Rng, _SCSState]], reward: float, status: int) -> int:
    inputs, replay, rng, state = contents_of(held)
    store, strengths, board, payoffs, constants, breeding, discount, _ = state
    row = perceive(inputs, replay, reward, status)
    if row < ENDED:
        return row
    if status != FIRST:
        pay_off(store, strengths, board, payoff(payoffs, reward, status == TERMINATED, discount))
    if status == TERMINATED:
        return ENDED
    time = replay.clock.count - 1
    _post(state, replay.messages[row_of(replay, time)], status == FIRST)
    # After a whole period, not in its last cycle: a run of whole periods must not end on untried children.
    if time and breeding.ga_period and time % breeding.ga_period == 0:
        breed(store, strengths, board, breeding, rng)
    if status == TRUNCATED:  # the suppliers get what the next winners would have paid
        hold_auction(store, strengths, board, inputs.forbidden, constants, rng)
        pay_suppliers(store, strengths, board, None)
        return ENDED
    while True:
        run_cycle(store, strengths, board, inputs.forbidden, constants, rng, None)
        if board.counts.winners:
            replay.chosen[row, 0] = store.population.offers[board.winners[0]]
            return commit(inputs, replay, row)
        _cover(state, random_offer(inputs.forbidden, rng), rng)


@inlined_kernel
def _post(state: _SCSState, message: Levels, is_first: bool) -> None:
    board = state.board
    internal = state.auction.internal_messages
    if is_first or not board.counts.listed:
        board.counts.listed, board.posters[0] = 1, ENVIRONMENT
    for place in range(board.counts.listed):
        copy_into(message, board.messages[place])
        if internal > 1 and place:  # the highest bidder's internal message is there already
            board.messages[place, state.register] = (
                state.store.population.offers[board.posters[place]] % internal
            )


@inlined_kernel
def _cover(state: _SCSState, offer: int, rng: Rng) -> None:
    store, strengths, board, _, _, breeding, _, _ = state
    cover(store.population.fields, store.children[0], board.messages[0], breeding.wildcard_rate, rng)
    note(store.journal, PARENTS, NOBODY, NOBODY)
    slot = insert(store, strengths, board, store.children[0], offer, breeding, rng)
    strengths[slot] = breeding.initial_strength
    note(store.journal, BIRTH, slot, strengths[slot])


class SCSLearner(StrengthLearner):
    pooling = Pooling.BEST
    summed = ("copies", "use")

    def __init__(self, spec: LearnerSpec, seed: np.random.SeedSequence, parameters: SCSParameters) -> None:
        super().__init__(spec, seed, parameters.population_size, parameters.initial_strength)
        self._parameters = parameters
        self._board = new_bulletin_board(self.population, parameters.list_size)
        usual = usual_wildcard_rate(0.5, len(self.population.fields))
        self._breeding = parameters.fill(CrowdingConstants, offers=len(self.offers), wildcard_rate=usual)
        self.wildcard_rate = self._breeding.wildcard_rate
        self.bind()

    def cycle(self) -> Callable[[float, int], int]:
        given = self._parameters
        self._constants = constants = auction_constants(given, self.population, self.interface.memory)
        discount = min(0.99, given.bid_ratio / (given.bid_ratio + given.bid_tax + given.life_tax))
        state = _SCSState(
            self.store,
            self.strengths,
            self._board,
            self.payoffs,
            constants,
            self._breeding,
            discount,
            len(self.detectors.features),
        )
        return self.bound(_cycle, state)

    def rule_numbers(self, slots: Ints) -> dict[str, Any]:
        strengths = self.strengths[slots]
        bids = strengths * bid_ratio(self._constants, self.store.specificity[slots])
        return {"bids": bids, "strength": strengths, "use": self.use(slots), "copies": np.ones(len(slots))}

    def place_rules(self, policy: Policy, offers: Ints) -> Ints:
        slots = np.arange(len(policy))
        if self.is_own(policy):
            self.strengths[slots] = policy.statistics["strength"]
        elif STATED in policy.statistics:
            stated = policy.statistics[STATED]
            self.strengths[slots] = np.where(stated, policy.statistics["strength"], self.initial_strength)
        else:
            ratios = bid_ratio(self._constants, information_of(self.interface.fields, policy.conditions))
            self.strengths[slots] = positive(policy.bids) / ratios.clip(min=1e-9)
        return slots


class SCS(ClassicAgent):
    """Goldberg's simple classifier system: rules bid alone, and a periodic GA replaces by crowding.

    `LearningAgent` describes the arguments, and `SCSParameters` the further options. `rules` may name a
    file in the books' notation.

    Examples
    --------
    >>> agent = SCS("envs:lcs/Multiplexer-v0", seed=0).learn(50_000)
    """

    kind = AgentKind("SCS", SCSParameters, SCSLearner)

    @staticmethod
    def read_start(path: PathLike, interface: Interface) -> Policy:
        return (read_notation if has_notation(path) else ClassicAgent.read_start)(path, interface)
