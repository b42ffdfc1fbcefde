"""Covering, crossover and mutation of conditions. Every child matches the message at hand."""

from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, below, next_site, tournament, uniform
from ga.kernels.crossover import uniform_crossover
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels, Structs, copy_into
from lcs.journal import NOBODY
from lcs.population import Population, gene_ends, gene_without, make_gene, next_field

_DROP_RATE = 0.25  # the chance that a mutation drops a range, rather than moving one of its ends


@inlined_kernel
def is_wildcard(fields: Structs, condition: Genes, field: int) -> bool:
    return bool(condition[field] == fields[field].levels - 1)


@inlined_kernel
def clear(fields: Structs, condition: Genes) -> None:
    """Make a condition all #."""
    for field in range(len(condition)):
        condition[field] = fields[field].levels - 1


@inlined_kernel
def mutate_field(fields: Structs, condition: Genes, message: Levels, field: int, rng: Rng) -> None:
    """Switch a field between # and the message's level, or move one end of its range."""
    top = fields[field].levels - 1
    level = int(message[field])
    wild = is_wildcard(fields, condition, field)
    if not fields[field].ordered or top == 1:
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
def refuse_another(fields: Structs, condition: Genes, message: Levels, field: int, rng: Rng) -> None:
    """Make a field say "not this value", of any value but the message's."""
    size = fields[field].levels
    condition[field] = gene_without((message[field] + 1 + below(rng, size - 1)) % size, size)


@inlined_kernel
def mutate(fields: Structs, condition: Genes, message: Levels, rate: float, rng: Rng) -> None:
    """Mutate each field with probability `rate`. On a condition that is all #, this is covering."""
    field = next_site(-1, rate, rng)
    while field < len(condition):
        mutate_field(fields, condition, message, field, rng)
        field = next_site(field, rate, rng)


SIBLING_RATE = 0.5  # of candidates vary the brood's best so far
_TOURNAMENT = 8
_SPECIFIED_RATE = 0.25  # of mutations go to a field that is not #
_EXTRA_MUTATIONS = 0.1  # a candidate
_NOT_RATE = 0.15  # of the mutations of a field without order say "not this value"


class Brood(NamedTuple):
    """The parents of one birth, and room for its candidates."""

    sites: Ints  # the fields that mutation draws from; a field may be listed more than once
    parents: Ints  # slots
    costs: Floats  # by parent: the lowest wins a tournament
    child: Genes
    mate: Genes
    best: Genes  # the best candidate so far
    child_parents: Ints  # for the journal: the slots of the two parents of `child`
    best_parents: Ints
    crossover_rate: float
    covering_rate: float


def new_brood(population: Population, sites: Ints, crossover_rate: float, covering_rate: float) -> Brood:
    slots = len(population.offers)
    rates = (float(crossover_rate), float(covering_rate))
    child, mate, best = np.zeros((3, len(population.fields)), np.uint32)
    child_parents, best_parents = np.full((2, 2), NOBODY)
    parents = np.zeros(slots, np.int64)
    return Brood(sites, parents, np.zeros(slots), child, mate, best, child_parents, best_parents, *rates)


@kernel
def make_child(
    population: Population, brood: Brood, message: Levels, parents: int, is_sibling: bool, rng: Rng
) -> None:
    """Make `brood.child` by covering, or by crossover or mutation from the first so many parents."""
    fields = population.fields
    child = brood.child
    lineage = brood.child_parents
    lineage[:] = NOBODY
    mutations = 1
    if uniform(rng) < brood.covering_rate or not (parents or is_sibling):
        if brood.covering_rate == 1 and parents:  # without the GA, covering must supply the conjunctions
            model = population.conditions[brood.parents[below(rng, parents)]]
            mutations = below(rng, 2)
            for field in range(len(model)):
                mutations += not is_wildcard(fields, model, field)
        clear(fields, child)
    else:
        if is_sibling:
            copy_into(brood.best, child)
            copy_into(brood.best_parents, lineage)
        else:
            lineage[0] = _inherit(population, brood, parents, child, rng)
        if parents and uniform(rng) < brood.crossover_rate:
            lineage[1] = _inherit(population, brood, parents, brood.mate, rng)
            uniform_crossover(child, brood.mate, rng)
            return
    while True:
        field = _site(fields, child, brood.sites, rng)
        if not fields[field].ordered and fields[field].levels > 2 and uniform(rng) < _NOT_RATE:
            refuse_another(fields, child, message, field, rng)
        else:
            mutate_field(fields, child, message, field, rng)
        mutations -= 1
        if mutations <= 0 and uniform(rng) >= _EXTRA_MUTATIONS:
            return


@inlined_kernel
def _inherit(population: Population, brood: Brood, parents: int, heir: Genes, rng: Rng) -> int:
    slot = brood.parents[tournament(brood.costs[:parents], _TOURNAMENT, rng)]
    copy_into(population.conditions[slot], heir)
    return int(slot)


@inlined_kernel
def _site(fields: Structs, condition: Genes, sites: Ints, rng: Rng) -> int:
    """Draw the field to mutate."""
    field = int(sites[below(rng, len(sites))])
    tested = 0
    if uniform(rng) < _SPECIFIED_RATE:
        other = next_field(fields, -1)
        while other < len(fields):
            if not is_wildcard(fields, condition, other):
                tested += 1
                field = other if below(rng, tested) == 0 else field
            other = next_field(fields, other)
    return field
