"""New rules for the classic systems: random ones, covering ones, and mutants that need match nothing."""

import numpy as np

from ga.kernels import Rng, below, next_site, uniform
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Genes, Ints, Levels
from lcs.classic.store import Store, admit
from lcs.discovery.variation import clear, is_wild
from lcs.population.store import ORDERED, SIZE, gene_ends, make_gene


@inlined_kernel
def _around(fields: Ints, field: int, level: int, rng: Rng) -> int:
    """Make a gene that accepts this level: alone, or in a random range if the field is ordered."""
    top = fields[field, SIZE] - 1
    if not fields[field, ORDERED] or top == 1:
        return int(make_gene(level, level))
    return int(make_gene(below(rng, level + 1), level + below(rng, top - level + 1)))


@kernel
def cover(fields: Ints, condition: Genes, message: Levels, wildcard_rate: float, rng: Rng) -> None:
    """Write a condition that matches the message, with # in each field by chance."""
    clear(fields, condition)
    for field in range(len(condition)):
        if uniform(rng) >= wildcard_rate:
            condition[field] = _around(fields, field, int(message[field]), rng)


@kernel
def fill_at_random(
    store: Store, count: int, offers: int, message: Levels, wildcard_rate: float, rng: Rng
) -> None:
    """Put a random rule in each of the first `count` slots. `message` is scratch space."""
    fields = store.population.fields
    for slot in range(count):
        for field in range(len(fields)):
            message[field] = below(rng, fields[field, SIZE])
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
def mutate_freely(fields: Ints, condition: Genes, rate: float, rng: Rng) -> None:
    """Change each field with probability `rate`: to any other symbol, or to a range that overlaps its own."""
    field = next_site(-1, rate, rng)
    while field < len(condition):
        size, ends = fields[field, SIZE], gene_ends(condition[field])
        low, high = np.int64(ends[0]), np.int64(ends[1])
        if fields[field, ORDERED] and size > 2:
            condition[field] = _around(fields, field, int(low) + below(rng, int(high - low + 1)), rng)
        else:  # the symbols are the levels, and then #
            old = size if is_wild(fields, condition, field) else low
            new = (old + 1 + below(rng, size)) % (size + 1)
            condition[field] = size - 1 if new == size else make_gene(new, new)
        field = next_site(field, rate, rng)


@kernel
def confine(fields: Ints, condition: Genes, message: Levels, spread: float, rng: Rng) -> None:
    """Draw again each end of a range that lies more than this share of its field from the message."""
    for field in range(len(condition)):
        size, level, ends = fields[field, SIZE], np.int64(message[field]), gene_ends(condition[field])
        if fields[field, ORDERED] and size > 2:
            reach, low, high = int(spread * size), np.int64(ends[0]), np.int64(ends[1])
            if low < level - reach:
                low = level - below(rng, reach + 1)
            if high > level + reach:
                high = level + below(rng, reach + 1)
            condition[field] = make_gene(low, high)
