"""Discovery in XCS: a GA within the action set, and subsumption."""

import math

from ga.kernels import Rng, roulette, tournament, two_point, uniform, uniform_crossover
from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Genes, Levels
from lcs.classic.macroclassifiers import (
    LEAST_FITNESS,
    System,
    add_copies,
    create,
    delete_down_to,
    tolerance,
    tuning,
)
from lcs.classic.store import note_birth
from lcs.classic.variation import confine, mutate_offer
from lcs.discovery.variation import copy_condition, mutate
from lcs.journal import COPIED, DIED, MATED, SUBSUMED, note
from lcs.population.store import fingerprint, gene_ends

_FITNESS_DISCOUNT = 0.1  # a child has yet to prove itself


@kernel
def run_ga(system: System, members: int, matches: int, message: Levels, time: int, rng: Rng) -> None:
    """Breed two children if the action set is due. It leads the match set in `store.slots`."""
    store, rules, terms = system.store, system.rules, system.terms
    waited = copies = 0.0
    for slot in store.slots[:members]:
        waited += (time - rules.time_stamp[slot]) * rules.numerosity[slot]
        copies += rules.numerosity[slot]
    if waited <= terms.ga_threshold * copies:
        return
    for slot in store.slots[:members]:
        rules.time_stamp[slot] = time
    parents = _select(system, members, rng)
    note(store.journal, MATED, parents[0], parents[1])
    for child in range(2):
        copy_condition(store.population.conditions[parents[child]], store.children[child])
    crossed = uniform(rng) < terms.crossover_rate
    if crossed and terms.crosses_uniformly:
        uniform_crossover(store.children[0], store.children[1], rng)
    elif crossed:
        two_point(store.children[0], store.children[1], rng)
    for child in range(2):
        condition, parent = store.children[child], parents[child]
        mutate(store.population.fields, condition, message, terms.mutation_rate, rng)
        confine(store.population.fields, condition, message, tuning(system).spread, rng)
        offer = mutate_offer(store.population.offers[parent], terms.offers, terms.mutation_rate, rng)
        slot = _absorber(system, parents, matches, condition, offer)
        if slot >= 0:
            add_copies(system, slot, 1.0)
            note(store.journal, COPIED, slot)
        else:
            slot = store.slots[matches] = create(system, condition, offer, time)
            matches += 1
            _inherit(system, slot, parent, parents[1 - child] if crossed else parent)
            note_birth(store, slot, rules.prediction[slot])
    delete_down_to(system, terms.population_size, rng)


@inlined_kernel
def _select(system: System, members: int, rng: Rng) -> tuple[int, int]:
    """Draw two parents. Every copy of a rule takes part, with its share of the rule's fitness."""
    store, rules, count = system.store, system.rules, 0
    by_roulette = system.terms.tournament_share == 0.0
    for slot in store.slots[:members]:
        fitness = rules.fitness[slot] / rules.numerosity[slot]
        for _ in range(int(rules.numerosity[slot])):
            system.entrants[count], store.weights[count] = slot, fitness if by_roulette else -fitness
            count += 1
    weights, size = store.weights[:count], math.ceil(system.terms.tournament_share * count)
    if by_roulette:
        return system.entrants[roulette(weights, rng)], system.entrants[roulette(weights, rng)]
    return system.entrants[tournament(weights, size, rng)], system.entrants[tournament(weights, size, rng)]


@inlined_kernel
def _inherit(system: System, child: int, parent: int, mate: int) -> None:
    rules = system.rules
    rules.prediction[child] = (rules.prediction[parent] + rules.prediction[mate]) / 2
    rules.error[child] = (rules.error[parent] + rules.error[mate]) / 2
    rules.niche_size[child] = rules.niche_size[parent]
    both = rules.fitness[parent] / rules.numerosity[parent] + rules.fitness[mate] / rules.numerosity[mate]
    rules.fitness[child] = max(LEAST_FITNESS, _FITNESS_DISCOUNT * both / 2)


@inlined_kernel
def _absorber(system: System, parents: tuple[int, int], matches: int, condition: Genes, offer: int) -> int:
    """Return the parent that subsumes a child, or else its twin, which must be in the match set; or -1."""
    store = system.store
    if system.terms.ga_subsumption:
        for parent in parents:
            able = store.population.offers[parent] == offer and _can_subsume(system, parent)
            if able and _covers(store.population.conditions[parent], condition):
                return parent
    key = fingerprint(condition, offer)
    for slot in store.slots[:matches]:
        if store.keys[slot] == key and system.rules.numerosity[slot] > 0:
            return int(slot)
    return -1


@kernel
def subsume_in_set(system: System, members: int) -> bool:
    """Let the most general rule that is accurate absorb the others that it covers. Say if it found any."""
    store, general, found = system.store, -1, False
    for slot in store.slots[:members]:
        if _can_subsume(system, slot) and (
            general < 0 or store.specificity[slot] < store.specificity[general]
        ):
            general = slot
    if general < 0:
        return False
    conditions = store.population.conditions
    for slot in store.slots[:members]:
        if store.specificity[slot] > store.specificity[general] and _covers(
            conditions[general], conditions[slot]
        ):
            copies, found = system.rules.numerosity[slot], True
            add_copies(system, general, copies)
            add_copies(system, slot, -copies)
            note(store.journal, DIED, slot, SUBSUMED)
    return found


@inlined_kernel
def _can_subsume(system: System, slot: int) -> bool:
    rules = system.rules
    return bool(
        rules.experience[slot] > system.terms.subsumption_age and rules.error[slot] < tolerance(system)
    )


@inlined_kernel
def _covers(general: Genes, specific: Genes) -> bool:
    for field in range(len(general)):
        (low, high), (inner_low, inner_high) = gene_ends(general[field]), gene_ends(specific[field])
        if inner_low < low or inner_high > high:
            return False
    return True
