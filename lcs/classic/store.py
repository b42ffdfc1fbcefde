"""The classifier store of the classic systems: what they all record of a rule, and how they make new ones."""

from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, below, next_site, uniform
from ga.support.compiled import inlined_kernel, inner_kernel, kernel
from lcs.arrays import Flags, Floats, Genes, Ints, Levels, Structs, Words
from lcs.bitsets import lowest_bit
from lcs.discovery.operators import clear, is_wildcard
from lcs.journal import CHANGE, note
from lcs.population import (
    Population,
    fingerprint,
    gene_ends,
    information,
    list_slots,
    make_gene,
    match,
    place,
)


class ClassifierStore(NamedTuple):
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


def new_store(population: Population, wins: Floats, journal: Floats) -> ClassifierStore:
    """Work out what follows from the conditions, and allocate the scratch space."""
    slots = len(population.offers)
    store = ClassifierStore(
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
    _describe_rules(store, 0, slots)
    return store


@kernel
def _describe_rules(store: ClassifierStore, first: int, stop: int) -> None:
    population = store.population
    for slot in range(first, stop):
        store.specificity[slot] = information(population.fields, population.conditions[slot])
        store.keys[slot] = fingerprint(population.conditions[slot], population.offers[slot])


@kernel
def admit(store: ClassifierStore, slot: int, condition: Genes, offer: int) -> None:
    """Put a new rule in an empty slot."""
    place(store.population, slot, condition, offer)
    _describe_rules(store, slot, slot + 1)
    store.wins[slot] = 0.0


@inner_kernel
def set_strength(store: ClassifierStore, strengths: Floats, slot: int, strength: float, reason: int) -> None:
    """Change a rule's strength, or prediction, and note why."""
    note(store.journal, CHANGE, slot, strengths[slot], strength, reason)
    strengths[slot] = strength


@inlined_kernel
def vacancy(store: ClassifierStore) -> int:
    """Return the first empty slot, or the number of slots if there is none."""
    alive = store.population.alive
    for word in range(len(alive)):
        if ~alive[word]:
            return word * 64 + lowest_bit(~alive[word])
    return 64 * len(alive)


@kernel
def match_set(store: ClassifierStore, message: Levels) -> int:
    """List the rules that match the message in `store.slots`, and return how many."""
    match(store.population, message, store.matched)
    return list_slots(store.matched, store.slots)


@inlined_kernel
def action_set(store: ClassifierStore, matches: int, offer: int) -> int:
    """Move the matched rules that make this offer to the front of `store.slots`, and return how many."""
    slots, count = store.slots, 0
    for position in range(matches):
        slot = slots[position]
        slots[position], slots[count] = slots[count], slot
        count += store.population.offers[slot] == offer
    return count


@inlined_kernel
def _around(fields: Structs, field: int, level: int, rng: Rng) -> int:
    """Make a gene that accepts this level: alone, or in a random range if the field is ordered."""
    top = fields[field].levels - 1
    if not fields[field].ordered or top == 1:
        return int(make_gene(level, level))
    return int(make_gene(below(rng, level + 1), level + below(rng, top - level + 1)))


@kernel
def cover(fields: Structs, condition: Genes, message: Levels, wildcard_rate: float, rng: Rng) -> None:
    """Write a condition that matches the message, with # in each field by chance."""
    clear(fields, condition)
    for field in range(len(condition)):
        if uniform(rng) >= wildcard_rate:
            condition[field] = _around(fields, field, int(message[field]), rng)


@kernel
def fill_at_random(
    store: ClassifierStore, count: int, offers: int, message: Levels, wildcard_rate: float, rng: Rng
) -> None:
    """Put a random rule in each of the first `count` slots. `message` is scratch space."""
    fields = store.population.fields
    for slot in range(count):
        for field in range(len(fields)):
            message[field] = below(rng, fields[field].levels)
        cover(fields, store.children[0], message, wildcard_rate, rng)
        admit(store, slot, store.children[0], below(rng, offers))


@inlined_kernel
def random_offer(forbidden: Flags, rng: Rng) -> int:
    """Draw one of the offers that are allowed."""
    while True:
        offer = below(rng, len(forbidden))
        if not forbidden[offer]:
            return offer


@inlined_kernel
def mutate_offer(offer: int, offers: int, rate: float, rng: Rng) -> int:
    """Return the offer or, with probability `rate`, any other."""
    return (offer + 1 + below(rng, offers - 1)) % offers if uniform(rng) < rate else offer


@kernel
def mutate_freely(fields: Structs, condition: Genes, rate: float, rng: Rng) -> None:
    """Change each field with probability `rate`: to any other symbol, or to a range that overlaps its own."""
    field = next_site(-1, rate, rng)
    while field < len(condition):
        size = fields[field].levels
        ends = gene_ends(condition[field])
        low, high = np.int64(ends[0]), np.int64(ends[1])
        if fields[field].ordered and size > 2:
            condition[field] = _around(fields, field, int(low) + below(rng, int(high - low + 1)), rng)
        else:  # the symbols are the levels, and then #
            old = size if is_wildcard(fields, condition, field) else low
            new = (old + 1 + below(rng, size)) % (size + 1)
            condition[field] = size - 1 if new == size else make_gene(new, new)
        field = next_site(field, rate, rng)


@kernel
def confine(fields: Structs, condition: Genes, message: Levels, spread: float, rng: Rng) -> None:
    """Draw again each end of a range that lies more than this share of its field from the message."""
    for field in range(len(condition)):
        size = fields[field].levels
        level = np.int64(message[field])
        ends = gene_ends(condition[field])
        if fields[field].ordered and size > 2:
            reach = int(spread * size)
            low = np.int64(ends[0])
            high = np.int64(ends[1])
            if low < level - reach:
                low = level - below(rng, reach + 1)
            if high > level + reach:
                high = level + below(rng, reach + 1)
            condition[field] = make_gene(low, high)
