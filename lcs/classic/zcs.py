"""Wilson's zeroth-level classifier system (1994): no message list, and strength shared in action sets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ga.kernels import Rng, roulette, uniform
from ga.kernels.crossover import one_point
from ga.support.compiled import Held, contents_of, inlined_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Words, copy_into
from lcs.bitsets import bit
from lcs.classic.learner import ClassicAgent, RewardScale, StrengthLearner, payoff, positive
from lcs.classic.parameters import ZCSParameters, usual_wildcard_rate
from lcs.classic.store import (
    ClassifierStore,
    action_set,
    admit,
    cover,
    match_set,
    mutate_freely,
    mutate_offer,
    random_offer,
    set_strength,
    vacancy,
)
from lcs.journal import BID, BIRTH, GIFT, INCOME, NOBODY, PARENTS, PAYMENT, REWARD, TAX, note
from lcs.learner import LearnerSpec, precedence
from lcs.policy import Policy, Pooling
from lcs.population import list_slots, toggle
from lcs.replay import ENDED, FIRST, TERMINATED, TRUNCATED, Inputs, ReplayBuffer, commit, perceive, row_of
from lcs.training.state import AgentKind

_FOOD = 1000.0  # the reward that Wilson's initial strength is in proportion to
_LEAST_STRENGTH = 1e-100  # keeps the inverse of a strength finite


class _ZCSConstants(NamedTuple):
    population_size: int
    offers: int
    learning_rate: float
    discount: float
    tax: float
    birth_rate: float
    crossover_rate: float
    mutation_rate: float
    covering_threshold: float
    wildcard_rate: float


class _ZCSState(NamedTuple):
    store: ClassifierStore
    strengths: Floats
    active: Words  # the last action set
    payees: Ints  # scratch space, to list it in
    payoffs: RewardScale
    constants: _ZCSConstants


@kernel
def _cycle(held: Held[tuple[Inputs, ReplayBuffer, Rng, _ZCSState]], reward: float, status: int) -> int:
    inputs, replay, rng, state = contents_of(held)
    store, strengths, active, _, payoffs, constants = state
    row = perceive(inputs, replay, reward, status)
    if row < ENDED:
        return row
    if status != FIRST:
        gain = payoff(payoffs, reward, status == TERMINATED, constants.discount)
        _pay_action_set(state, constants.learning_rate * _FOOD * gain, REWARD)
    if status == TERMINATED:
        return ENDED
    if uniform(rng) < constants.birth_rate / 2:
        _breed(state, rng)
    message = replay.messages[row_of(replay, replay.clock.count - 1)]
    matches = _match_or_cover(state, message, inputs.forbidden, rng)
    offer = int(store.population.offers[store.slots[roulette(store.weights[:matches], rng)]])
    winners = action_set(store, matches, offer)
    bucket = 0.0
    for position in range(matches):
        slot = store.slots[position]
        won = position < winners
        note(store.journal, BID, slot, strengths[slot], 1.0)
        bucket += won * constants.learning_rate * strengths[slot]
        if status != TRUNCATED:  # there, the action set only shows what it would have paid
            rate, reason = (constants.learning_rate, PAYMENT) if won else (constants.tax, TAX)
            set_strength(store, strengths, slot, strengths[slot] * (1.0 - rate), reason)
            store.wins[slot] += won
    if status != FIRST:
        _pay_action_set(state, constants.discount * bucket, INCOME)
    if status == TRUNCATED:
        return ENDED
    active[:] = 0
    for slot in store.slots[:winners]:
        active[slot >> 6] |= bit(slot)
    replay.chosen[row, 0] = offer
    return commit(inputs, replay, row)


@shared_inner_kernel
def _pay_action_set(state: _ZCSState, amount: float, reason: int) -> None:
    """Divide an amount equally among the last action set."""
    count = list_slots(state.active, state.payees)
    for slot in state.payees[:count]:
        set_strength(state.store, state.strengths, slot, state.strengths[slot] + amount / count, reason)


@inlined_kernel
def _match_or_cover(state: _ZCSState, message: Levels, forbidden: Flags, rng: Rng) -> int:
    """List the match set, after adding a rule at the mean strength if it is empty or weak."""
    store, strengths, _, _, _, constants = state
    count = vacancy(store)
    mean = strengths[:count].sum() / count
    matches = _allowed_matches(state, message, forbidden)
    if matches and store.weights[:matches].sum() >= constants.covering_threshold * mean:
        return matches
    cover(store.population.fields, store.children[0], message, constants.wildcard_rate, rng)
    note(store.journal, PARENTS, NOBODY, NOBODY)
    _insert(state, store.children[0], random_offer(forbidden, rng), mean, rng)
    return _allowed_matches(state, message, forbidden)


@kernel
def _allowed_matches(state: _ZCSState, message: Levels, forbidden: Flags) -> int:
    """List the matched rules whose action is allowed, with their strengths in `store.weights`."""
    store, count = state.store, 0
    for slot in store.slots[: match_set(store, message)]:
        if not forbidden[store.population.offers[slot]]:
            store.slots[count] = slot
            store.weights[count] = state.strengths[slot]
            count += 1
    return count


@kernel
def _breed(state: _ZCSState, rng: Rng) -> None:
    """Draw two parents by strength. Each gives half of it to a child; crossover evens out the gifts."""
    store, strengths, _, _, _, constants = state
    population = store.population
    children = store.children
    count = vacancy(store)
    mother = roulette(strengths[:count], rng)
    father = roulette(strengths[:count], rng)
    gifts = strengths[mother] / 2, strengths[father] / 2
    if mother == father:
        gifts = gifts[0] / 2, gifts[1] / 2
    note(store.journal, PARENTS, mother, father)
    set_strength(store, strengths, mother, strengths[mother] - gifts[0], GIFT)
    set_strength(store, strengths, father, strengths[father] - gifts[1], GIFT)
    offers = population.offers[mother], population.offers[father]
    copy_into(population.conditions[mother], children[0])
    copy_into(population.conditions[father], children[1])
    if uniform(rng) < constants.crossover_rate:
        one_point(children[0], children[1], rng)
        offers = (offers[1], offers[0])
        gifts = ((gifts[0] + gifts[1]) / 2, (gifts[0] + gifts[1]) / 2)
    for child in range(2):
        mutate_freely(population.fields, children[child], constants.mutation_rate, rng)
        offer = mutate_offer(offers[child], constants.offers, constants.mutation_rate, rng)
        _insert(state, children[child], offer, gifts[child], rng)


@kernel
def _insert(state: _ZCSState, condition: Genes, offer: int, strength: float, rng: Rng) -> None:
    """Put a rule in a free slot, or else in place of one drawn by the inverse of its strength."""
    store = state.store
    size = state.constants.population_size
    slot = vacancy(state.store)
    if slot >= size:
        for rule in range(size):
            store.weights[rule] = 1.0 / max(state.strengths[rule], _LEAST_STRENGTH)
        slot = roulette(store.weights[:size], rng)
        toggle(store.population, slot)
        state.active[slot >> 6] &= ~bit(slot)
    admit(store, slot, condition, offer)
    state.strengths[slot] = strength
    note(store.journal, BIRTH, slot, strength)


class ZCSLearner(StrengthLearner):
    pooling = Pooling.SUM
    summed = ("copies", "strength")

    def __init__(self, spec: LearnerSpec, seed: np.random.SeedSequence, parameters: ZCSParameters) -> None:
        super().__init__(spec, seed, parameters.population_size, parameters.initial_strength)
        usual = usual_wildcard_rate(0.33, len(self.population.fields))
        self._constants = parameters.fill(_ZCSConstants, offers=len(self.offers), wildcard_rate=usual)
        self.wildcard_rate = self._constants.wildcard_rate
        self._active = np.zeros_like(self.population.alive)
        self.bind()

    def cycle(self) -> Callable[[float, int], int]:
        payees = np.zeros_like(self.store.slots)
        state = _ZCSState(self.store, self.strengths, self._active, payees, self.payoffs, self._constants)
        return self.bound(_cycle, state)

    def rule_numbers(self, slots: Ints) -> dict[str, Any]:
        return {"bids": self.strengths[slots], "use": self.use(slots), "copies": np.ones(len(slots))}

    def place_rules(self, policy: Policy, offers: Ints) -> Ints:
        slots = np.arange(len(policy))
        if self.is_own(policy):
            self.strengths[slots] = policy.statistics["strength"]
        else:
            alone = policy.pooling == Pooling.BEST
            self.strengths[slots] = _FOOD * precedence(policy) if alone else positive(policy.bids)
        return slots


class ZCS(ClassicAgent):
    """Wilson's ZCS: actions drawn in proportion to strength, an implicit bucket brigade, and a panmictic GA.

    `LearningAgent` describes the arguments, and `ZCSParameters` the further options.

    Examples
    --------
    >>> agent = ZCS("envs:lcs/Woods1-v0", seed=0).learn(30_000)
    """

    kind = AgentKind("ZCS", ZCSParameters, ZCSLearner)
