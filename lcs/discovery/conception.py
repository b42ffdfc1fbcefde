"""The GA's operators on conditions. Every candidate matches the message list at hand, as its parents do."""

from typing import NamedTuple

import numpy as np

from ga.kernels import Rng, below, tournament, uniform, uniform_crossover
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.discovery.variation import clear, copy_condition, is_wild, mutate_field, refuse_another
from lcs.journal import NOBODY
from lcs.population.store import ORDERED, SIZE, Population, next_field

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
    lineage: Ints  # (2, 2), for the journal: the slots of the two parents of `child`, then of `best`
    crossover_rate: float
    covering_rate: float


def new_brood(population: Population, sites: Ints, crossover_rate: float, covering_rate: float) -> Brood:
    slots, (child, mate, best) = len(population.offers), np.zeros((3, len(population.fields)), np.uint32)
    lineage, rates = np.full((2, 2), NOBODY), (float(crossover_rate), float(covering_rate))
    return Brood(sites, np.zeros(slots, np.int64), np.zeros(slots), child, mate, best, lineage, *rates)


@kernel
def conceive(
    population: Population, brood: Brood, message: Levels, parents: int, is_sibling: bool, rng: Rng
) -> None:
    """Make `brood.child` by covering, or by crossover or mutation from the first so many parents."""
    fields, child, lineage = population.fields, brood.child, brood.lineage
    lineage[0, 0] = lineage[0, 1] = NOBODY
    mutations = 1
    if uniform(rng) < brood.covering_rate or not (parents or is_sibling):
        if brood.covering_rate == 1 and parents:  # without the GA, covering must supply the conjunctions
            model, mutations = population.conditions[brood.parents[below(rng, parents)]], below(rng, 2)
            for field in range(len(model)):
                mutations += not is_wild(fields, model, field)
        clear(fields, child)
    else:
        if is_sibling:
            copy_condition(brood.best, child)
            lineage[0, 0], lineage[0, 1] = lineage[1, 0], lineage[1, 1]
        else:
            lineage[0, 0] = _inherit(population, brood, parents, child, rng)
        if parents and uniform(rng) < brood.crossover_rate:
            lineage[0, 1] = _inherit(population, brood, parents, brood.mate, rng)
            uniform_crossover(child, brood.mate, rng)
            return
    while True:
        field = _site(fields, child, brood.sites, rng)
        if not fields[field, ORDERED] and fields[field, SIZE] > 2 and uniform(rng) < _NOT_RATE:
            refuse_another(fields, child, message, field, rng)
        else:
            mutate_field(fields, child, message, field, rng)
        mutations -= 1
        if mutations <= 0 and uniform(rng) >= _EXTRA_MUTATIONS:
            return


@inlined_kernel
def _inherit(population: Population, brood: Brood, parents: int, heir: Genes, rng: Rng) -> int:
    slot = brood.parents[tournament(brood.costs[:parents], _TOURNAMENT, rng)]
    copy_condition(population.conditions[slot], heir)
    return int(slot)


@inlined_kernel
def _site(fields: Ints, condition: Genes, sites: Ints, rng: Rng) -> int:
    """Draw the field to mutate."""
    field, tested = int(sites[below(rng, len(sites))]), 0
    if uniform(rng) < _SPECIFIED_RATE:
        other = next_field(fields, -1)
        while other < len(fields):
            if not is_wild(fields, condition, other):
                tested += 1
                field = other if below(rng, tested) == 0 else field
            other = next_field(fields, other)
    return field
