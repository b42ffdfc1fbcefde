"""Wilson's zeroth-level classifier system (1994): no message list, and strength shared in action sets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, one_point, roulette, uniform
from ga.support.compiled import Held, contents_of, inlined_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Words
from lcs.auction.decision import Pooling
from lcs.classic.learner import StrengthLearner, positive
from lcs.classic.parameters import ZCSParameters, usual_wildcard_rate
from lcs.classic.payoff import payoff
from lcs.classic.store import Store, action_set, admit, match_set, note_birth, set_strength, vacancy
from lcs.classic.variation import cover, mutate_freely, mutate_offer, random_offer
from lcs.discovery.variation import copy_condition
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
from lcs.journal import BID, DIED, DRAWN_AS_WEAK, GIFT, INCOME, MATED, NOBODY, PAYMENT, REWARD, TAX, note
from lcs.learner import Equipment, precedence
from lcs.policy import Policy
from lcs.population.bitsets import bit
from lcs.population.store import list_slots, toggle

_FOOD = 1000.0  # the reward that Wilson's initial strength is in proportion to
_LEAST_STRENGTH = 1e-100  # keeps the inverse of a strength finite


class _Terms(NamedTuple):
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


class _System(NamedTuple):
    store: Store
    strengths: Floats
    active: Words  # the last action set
    payees: Ints  # scratch space, to list it in
    gauge: Floats
    terms: _Terms


@kernel
def _cycle(held: Held[tuple[Senses, Experience, Rng, _System]], reward: float, status: int) -> int:
    senses, experience, rng, system = contents_of(held)
    store, strengths, active, _, gauge, terms = system
    row = perceive(senses, experience, reward, status)
    if row < ENDED:
        return row
    if status != FIRST:
        gain = payoff(gauge, reward, status == TERMINATED, terms.discount)
        _share(system, terms.learning_rate * _FOOD * gain, REWARD)
    if status == TERMINATED:
        return ENDED
    if uniform(rng) < terms.birth_rate / 2:
        _breed(system, rng)
    message = experience.messages[row_of(experience, experience.clock[COUNT] - 1)]
    matches = _match_or_cover(system, message, senses.forbidden, rng)
    offer = int(store.population.offers[store.slots[roulette(store.weights[:matches], rng)]])
    winners, bucket = action_set(store, matches, offer), 0.0
    for position in range(matches):
        slot, won = store.slots[position], position < winners
        note(store.journal, BID, slot, strengths[slot], 1.0)
        bucket += won * terms.learning_rate * strengths[slot]
        if status != TRUNCATED:  # there, the action set only shows what it would have paid
            rate, reason = (terms.learning_rate, PAYMENT) if won else (terms.tax, TAX)
            set_strength(store, strengths, slot, strengths[slot] * (1.0 - rate), reason)
            store.wins[slot] += won
    if status != FIRST:
        _share(system, terms.discount * bucket, INCOME)
    if status == TRUNCATED:
        return ENDED
    for word in range(len(active)):
        active[word] = 0
    for slot in store.slots[:winners]:
        active[slot >> 6] |= bit(slot)
    experience.chosen[row, 0] = offer
    return commit(senses, experience, row)


@shared_inner_kernel
def _share(system: _System, amount: float, reason: int) -> None:
    """Divide an amount equally among the last action set."""
    count = list_slots(system.active, 0, 1, system.payees)
    for slot in system.payees[:count]:
        set_strength(system.store, system.strengths, slot, system.strengths[slot] + amount / count, reason)


@inlined_kernel
def _match_or_cover(system: _System, message: Levels, forbidden: Flags, rng: Rng) -> int:
    """List the match set, after adding a rule at the mean strength if it is empty or weak."""
    store, strengths, _, _, _, terms = system
    count = vacancy(store)
    mean, matches = strengths[:count].sum() / count, _allowed_matches(system, message, forbidden)
    if matches and store.weights[:matches].sum() >= terms.covering_threshold * mean:
        return matches
    cover(store.population.fields, store.children[0], message, terms.wildcard_rate, rng)
    note(store.journal, MATED, NOBODY, NOBODY)
    _insert(system, store.children[0], random_offer(forbidden, rng), mean, rng)
    return _allowed_matches(system, message, forbidden)


@kernel
def _allowed_matches(system: _System, message: Levels, forbidden: Flags) -> int:
    """List the matched rules whose action is allowed, with their strengths in `store.weights`."""
    store, count = system.store, 0
    for slot in store.slots[: match_set(store, message)]:
        if not forbidden[store.population.offers[slot]]:
            store.slots[count], store.weights[count] = slot, system.strengths[slot]
            count += 1
    return count


@kernel
def _breed(system: _System, rng: Rng) -> None:
    """Draw two parents by strength. Each gives half of it to a child; crossover evens out the gifts."""
    store, strengths, _, _, _, terms = system
    population, children, count = store.population, store.children, vacancy(store)
    mother, father = roulette(strengths[:count], rng), roulette(strengths[:count], rng)
    gifts = strengths[mother] / 2, strengths[father] / 2
    if mother == father:
        gifts = gifts[0] / 2, gifts[1] / 2
    note(store.journal, MATED, mother, father)
    set_strength(store, strengths, mother, strengths[mother] - gifts[0], GIFT)
    set_strength(store, strengths, father, strengths[father] - gifts[1], GIFT)
    offers = population.offers[mother], population.offers[father]
    copy_condition(population.conditions[mother], children[0])
    copy_condition(population.conditions[father], children[1])
    if uniform(rng) < terms.crossover_rate:
        one_point(children[0], children[1], rng)
        offers, gifts = (offers[1], offers[0]), ((gifts[0] + gifts[1]) / 2, (gifts[0] + gifts[1]) / 2)
    for child in range(2):
        mutate_freely(population.fields, children[child], terms.mutation_rate, rng)
        offer = mutate_offer(offers[child], terms.offers, terms.mutation_rate, rng)
        _insert(system, children[child], offer, gifts[child], rng)


@kernel
def _insert(system: _System, condition: Genes, offer: int, strength: float, rng: Rng) -> None:
    """Put a rule in a free slot, or else in place of one drawn by the inverse of its strength."""
    store, size, slot = system.store, system.terms.population_size, vacancy(system.store)
    if slot >= size:
        for rule in range(size):
            store.weights[rule] = 1.0 / max(system.strengths[rule], _LEAST_STRENGTH)
        slot = roulette(store.weights[:size], rng)
        note(store.journal, DIED, slot, DRAWN_AS_WEAK)
        toggle(store.population, slot)
        system.active[slot >> 6] &= ~bit(slot)
    admit(store, slot, condition, offer)
    system.strengths[slot] = strength
    note_birth(store, slot, strength)


class ZCSLearner(StrengthLearner):
    pooling = Pooling.SUM
    summed = ("copies", "strength")

    def __init__(self, equipment: Equipment, seed: np.random.SeedSequence, parameters: ZCSParameters) -> None:
        super().__init__(equipment, seed, parameters.population_size, parameters.initial_strength)
        usual = usual_wildcard_rate(0.33, len(self.population.fields))
        self._terms = parameters.terms(_Terms, offers=len(self.offers), wildcard_rate=usual)
        self.wildcard_rate, self._active = self._terms.wildcard_rate, np.zeros_like(self.population.alive)
        self.wire()

    def cycle(self) -> Callable[[float, int], int]:
        payees = np.zeros_like(self.store.slots)
        system = _System(self.store, self.strengths, self._active, payees, self.gauge, self._terms)
        return self.bound(_cycle, system)

    def rule_numbers(self, slots: Ints) -> dict[str, Floats]:
        strengths = self.strengths[slots]
        return {
            "bid": strengths,
            "strength": strengths,
            "use": self.use(slots),
            "copies": np.ones(len(slots)),
        }

    def seat(self, policy: Policy, offers: Ints) -> Ints:
        slots = np.arange(len(policy))
        if self.is_own(policy):
            self.strengths[slots] = policy.statistics["strength"]
        else:
            alone = policy.pooling == Pooling.BEST
            self.strengths[slots] = _FOOD * precedence(policy) if alone else positive(policy.bids)
        return slots
