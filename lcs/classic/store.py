"""The classifier store of the classic systems: a population, with what they all record of a rule."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, inner_kernel, kernel, shared_inner_kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Words
from lcs.journal import BORN, GENE, MOVED, OFFERED, is_open, note
from lcs.population.bitsets import lowest_bit
from lcs.population.store import Population, fingerprint, information, list_slots, match, place


class Store(NamedTuple):
    population: Population
    specificity: Floats  # by slot: the bits that the condition specifies
    keys: Words  # by slot: the fingerprint of condition and offer
    wins: Floats  # by slot: the cycles won, old ones counting for less
    journal: Floats  # its lines
    # Scratch space:
    matched: Words
    slots: Ints
    weights: Floats  # for selection
    children: Genes  # (2, fields)


def new_store(population: Population, wins: Floats, journal: Floats) -> Store:
    """Work out what follows from the conditions, and allocate the scratch space."""
    slots = len(population.offers)
    store = Store(
        population=population,
        specificity=np.zeros(slots),
        keys=np.zeros(slots, np.uint64),
        wins=wins,
        journal=journal,
        matched=np.zeros_like(population.alive),
        slots=np.zeros(slots, np.int64),
        weights=np.zeros(slots),
        children=np.zeros((2, len(population.fields)), np.uint32),
    )
    _describe(store, 0, slots)
    return store


@kernel
def _describe(store: Store, first: int, stop: int) -> None:
    population = store.population
    for slot in range(first, stop):
        store.specificity[slot] = information(population.fields, population.conditions[slot])
        store.keys[slot] = fingerprint(population.conditions[slot], population.offers[slot])


@kernel
def admit(store: Store, slot: int, condition: Genes, offer: int) -> None:
    """Put a new rule in an empty slot."""
    place(store.population, slot, condition, offer)
    _describe(store, slot, slot + 1)
    store.wins[slot] = 0.0


@inner_kernel
def set_strength(store: Store, strengths: Floats, slot: int, strength: float, reason: int) -> None:
    """Change a rule's strength, or prediction, and note why."""
    note(store.journal, MOVED, slot, strengths[slot], strength, reason)
    strengths[slot] = strength


@shared_inner_kernel
def note_birth(store: Store, slot: int, strength: float) -> None:
    """Spell the child out, since another may take its slot within the same step."""
    if is_open(store.journal):
        note(store.journal, OFFERED, store.population.offers[slot])
        for field in range(len(store.population.fields)):
            note(store.journal, GENE, field, store.population.conditions[slot, field])
        note(store.journal, BORN, slot, strength)


@inlined_kernel
def vacancy(store: Store) -> int:
    """Return the first empty slot, or the number of slots if there is none."""
    alive = store.population.alive
    for word in range(len(alive)):
        if ~alive[word]:
            return word * 64 + lowest_bit(~alive[word])
    return 64 * len(alive)


@kernel
def match_set(store: Store, message: Levels) -> int:
    """List the rules that match the message in `store.slots`, and return how many."""
    match(store.population, message, store.matched)
    return list_slots(store.matched, 0, 1, store.slots)


@inlined_kernel
def action_set(store: Store, matches: int, offer: int) -> int:
    """Move the matched rules that make this offer to the front of `store.slots`, and return how many."""
    slots, count = store.slots, 0
    for position in range(matches):
        slot = slots[position]
        slots[position], slots[count] = slots[count], slot
        count += store.population.offers[slot] == offer
    return count
