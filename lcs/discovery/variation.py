"""Covering and mutation of conditions. Both keep a condition matching the message at hand."""

from ga.kernels import Rng, below, next_site, uniform
from ga.support.compiled import inlined_kernel
from lcs.arrays import Genes, Ints, Levels
from lcs.population.store import ORDERED, SIZE, gene_ends, gene_without, make_gene

_DROP_RATE = 0.25  # the chance that a mutation drops a range, rather than moving one of its ends


@inlined_kernel
def is_wild(fields: Ints, condition: Genes, field: int) -> bool:
    return bool(condition[field] == fields[field, SIZE] - 1)


@inlined_kernel
def clear(fields: Ints, condition: Genes) -> None:
    """Make a condition all #."""
    for field in range(len(condition)):
        condition[field] = fields[field, SIZE] - 1


@inlined_kernel
def copy_condition(source: Genes, target: Genes) -> None:
    for field in range(len(source)):
        target[field] = source[field]


@inlined_kernel
def mutate_field(fields: Ints, condition: Genes, message: Levels, field: int, rng: Rng) -> None:
    """Switch a field between # and the message's level, or move one end of its range."""
    top, level, wild = fields[field, SIZE] - 1, int(message[field]), is_wild(fields, condition, field)
    if not fields[field, ORDERED] or top == 1:
        condition[field] = make_gene(level, level) if wild else top
    elif not wild and uniform(rng) < _DROP_RATE:
        condition[field] = top
    else:
        low, high = gene_ends(condition[field])
        if uniform(rng) < 0.5:
            condition[field] = make_gene(below(rng, level + 1), high)
        else:
            condition[field] = make_gene(low, level + below(rng, top - level + 1))


@inlined_kernel
def refuse_another(fields: Ints, condition: Genes, message: Levels, field: int, rng: Rng) -> None:
    """Make a field say "not this value", of any value but the message's."""
    size = fields[field, SIZE]
    condition[field] = gene_without((message[field] + 1 + below(rng, size - 1)) % size, size)


@inlined_kernel
def mutate(fields: Ints, condition: Genes, message: Levels, rate: float, rng: Rng) -> None:
    """Mutate each field with probability `rate`. On a condition that is all #, this is covering."""
    field = next_site(-1, rate, rng)
    while field < len(condition):
        mutate_field(fields, condition, message, field, rng)
        field = next_site(field, rate, rng)
