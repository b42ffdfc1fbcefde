"""Discovery in SCS: a GA that runs now and then over all the rules, and replaces by crowding."""

from typing import NamedTuple

from ga.kernels import Rng, one_point, roulette, tournament, uniform
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes
from lcs.classic.auction import ENVIRONMENT, LISTED, Board
from lcs.classic.store import Store, admit, note_birth, vacancy
from lcs.classic.variation import mutate_freely, mutate_offer
from lcs.discovery.variation import copy_condition
from lcs.journal import CROWDED_OUT, DIED, MATED, note
from lcs.population.store import toggle


class Breeding(NamedTuple):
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
def breed(store: Store, strengths: Floats, board: Board, terms: Breeding, rng: Rng) -> None:
    """Run one generation. Parents are drawn by strength, and their children start at their mean."""
    population, children, count = store.population, store.children, vacancy(store)
    for _ in range(int(terms.generation_gap * count / 2 + 0.5)):
        mother, father = roulette(strengths[:count], rng), roulette(strengths[:count], rng)
        note(store.journal, MATED, mother, father)
        strength = (strengths[mother] + strengths[father]) / 2
        offers = population.offers[mother], population.offers[father]
        copy_condition(population.conditions[mother], children[0])
        copy_condition(population.conditions[father], children[1])
        if uniform(rng) < terms.crossover_rate:
            one_point(children[0], children[1], rng)
            offers = offers[1], offers[0]  # an offer ends its rule, so it goes with the tail
        for child in range(2):
            mutate_freely(population.fields, children[child], terms.mutation_rate, rng)
            offer = mutate_offer(offers[child], terms.offers, terms.mutation_rate, rng)
            slot = insert(store, strengths, board, children[child], offer, terms, rng)
            strengths[slot] = strength
            note_birth(store, slot, strength)


@kernel
def insert(
    store: Store, strengths: Floats, board: Board, condition: Genes, offer: int, terms: Breeding, rng: Rng
) -> int:
    """Put a rule in a free slot, or else in place of a weak rule that resembles it. Return the slot."""
    slot = vacancy(store)
    if slot >= terms.population_size:
        closest = -1
        for _ in range(terms.crowding_factor):
            weak = tournament(strengths[: terms.population_size], terms.crowding_sample, rng)
            likeness = _likeness(store, weak, condition, offer)
            if likeness > closest:
                slot, closest = weak, likeness
        note(store.journal, DIED, slot, CROWDED_OUT)
        toggle(store.population, slot)
        for place in range(board.counts[LISTED]):
            if board.posters[place] == slot:  # the newcomer is owed nothing for that message
                board.posters[place] = ENVIRONMENT
    admit(store, slot, condition, offer)
    return slot


@inlined_kernel
def _likeness(store: Store, slot: int, condition: Genes, offer: int) -> int:
    same = 1 if store.population.offers[slot] == offer else 0
    for field in range(len(condition)):
        same += store.population.conditions[slot, field] == condition[field]
    return same
