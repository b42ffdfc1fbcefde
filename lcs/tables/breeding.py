"""Discovery on a table. Each birth is the best of a brood, raised around an entry with a large balance.

A gain is the squared balance that a rule would explain, in units of the square of a typical balance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ga.kernels.selection import roulette
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, uniform
from lcs.arrays import Floats, Genes, Ints, Levels, Words
from lcs.detectors.features import Feature
from lcs.discovery.conception import Brood, conceive, new_brood
from lcs.discovery.screening import Evidence, look_up
from lcs.discovery.variation import clear, copy_condition, is_wild, mutate_field
from lcs.population.store import (
    ORDERED,
    SIZE,
    Population,
    gene_ends,
    list_slots,
    make_gene,
    match,
    new_population,
    place,
)
from lcs.tables.ledger import Books, Ledger, find, noise, page_sums, pay, reckon, sums

_PRIOR = 2.0  # curvature without balance, so that a few lucky entries count for less
_LARGEST_STEP = 3.0  # in the logarithm of the odds, beyond which a Newton step is not to be trusted
_CONVINCING = 30.0  # a gain that chance rarely gives the best of a brood
_FOUNDERS = 0.1  # of a brood come from parents; the rest vary its best so far
_MOST_PAIRS = 300
_FEWEST_SITES = 64
_STRETCH = 1_024  # entries
_MOST_GENES = 20_000_000


class Terms(NamedTuple):
    """How a birth is sought, and what it is given."""

    broods: int  # each around another entry
    brood_size: int
    test_cost: float  # the gain that each test must bring
    endowment: float  # the share of its best strength that a child gets
    adoption_rate: float = 0.3  # of broods are founded by rules that need not match their entry


class Stock(NamedTuple):
    """The rules born so far, in the first slots of a population, and room to breed more."""

    population: Population
    strengths: Floats
    gains: Floats  # at birth
    born: Ints  # (1,)
    brood: Brood
    champion: Genes  # the best of this birth's broods
    matched: Words
    stakes: Floats  # by entry of a stretch


def new_stock(fields: Sequence[Feature], slots: int, brood: Brood | None = None) -> Stock:
    """Stocks that share a `brood` learn together which fields to mutate."""
    population = new_population(fields, min(slots, _MOST_GENES // len(fields)))
    useful = [place for place, field in enumerate(fields) if field.size > 1] or [0]
    sites = np.tile(useful, 2 * math.ceil(_FEWEST_SITES / len(useful)))
    return Stock(
        population=population,
        strengths=np.zeros(len(population.offers)),
        gains=np.zeros(len(population.offers)),
        born=np.zeros(1, np.int64),
        brood=brood or new_brood(population, sites, crossover_rate=0.1, covering_rate=0.02),
        champion=np.zeros(len(fields), np.uint32),
        matched=np.zeros_like(population.alive),
        stakes=np.zeros(_STRETCH),
    )


@kernel
def breed(ledger: Ledger, books: Books, stock: Stock, terms: Terms, offers: Ints, rng: Rng) -> None:
    """Try one birth for each of these offers."""
    for offer in offers:
        if stock.born[0] == len(stock.strengths):
            return
        reckon(books, offer)
        gain = _raise_broods(ledger, books, stock, terms, offer, rng)
        if gain > 0.0:
            stock.gains[stock.born[0]] = gain
            _admit(ledger, books, stock, offer, terms.endowment)
        if gain > _CONVINCING:  # half of the sites of mutation follow the fields of such children
            for field in range(len(stock.champion)):
                if not is_wild(ledger.fields, stock.champion, field):
                    stock.brood.sites[below(rng, len(stock.brood.sites) // 2)] = field


@inlined_kernel
def _admit(ledger: Ledger, books: Books, stock: Stock, offer: int, endowment: float) -> None:
    """Give the champion a slot, and its share of the balance. The baseline makes room for it."""
    find(ledger, stock.champion)
    balance, curvature = sums(books, ledger.found)
    all_balance, all_curvature = sums(books, ledger.filled)
    share = curvature / all_curvature
    best = (balance - share * all_balance) / (curvature * (1.0 - share) + _PRIOR)
    strength = endowment * (best if books.linear else min(max(best, -_LARGEST_STEP), _LARGEST_STEP))
    shift = endowment * all_balance / (all_curvature + _PRIOR) - share * strength
    pay(books, ledger.found, offer, strength)
    pay(books, ledger.filled, offer, shift)
    books.baseline[offer] += shift
    place(stock.population, stock.born[0], stock.champion, offer)
    stock.strengths[stock.born[0]] = strength
    stock.born[0] += 1


@kernel
def _raise_broods(ledger: Ledger, books: Books, stock: Stock, terms: Terms, offer: int, rng: Rng) -> float:
    """Leave the best candidate in `stock.champion`, and return its gain."""
    brood, page, record = stock.brood, below(rng, len(ledger.found)), 0.0
    evidence = Evidence(ledger.fields, ledger.up_to[page], ledger.found[page])
    whole, typical = page_sums(books, ledger.filled[page], page), noise(ledger, books, page)
    founders, pairs = int(_FOUNDERS * terms.brood_size), min(2 * len(ledger.fields), _MOST_PAIRS)
    for _ in range(terms.broods):
        message = ledger.messages[_draw_entry(ledger, books, stock, page, rng)]
        parents, best = _list_parents(stock, message, offer), -math.inf
        adopts = stock.born[0] > 0 and uniform(rng) < terms.adoption_rate
        clear(ledger.fields, brood.best)
        for number in range(-pairs, terms.brood_size):
            if number < 0:
                if best > _CONVINCING:
                    continue
                _cover_pair(ledger.fields, brood, message, rng)
            elif adopts and number < founders:
                _adopt(stock, message, rng)
            else:
                conceive(stock.population, brood, message, parents, number >= founders, rng)
            look_up(evidence, brood.child, ledger.filled[page])
            gain = _explained(page_sums(books, evidence.found, page), whole) / typical
            if gain > best and (gain := gain - terms.test_cost * _tests(ledger.fields, brood.child)) > best:
                best = gain
                copy_condition(brood.child, brood.best)
        if best > record and _tests(ledger.fields, brood.best):
            record = best
            copy_condition(brood.best, stock.champion)
    return record


@inlined_kernel
def _explained(own: tuple[float, float], whole: tuple[float, float]) -> float:
    """From sums of balance and curvature, find the squared balance explained beyond the baseline's."""
    share = own[1] / whole[1]
    return (own[0] - share * whole[0]) ** 2 / (own[1] * (1.0 - share) + _PRIOR)


@inlined_kernel
def _tests(fields: Ints, condition: Genes) -> int:
    tests = 0
    for field in range(len(condition)):
        tests += not is_wild(fields, condition, field)
    return tests


@inlined_kernel
def _draw_entry(ledger: Ledger, books: Books, stock: Stock, page: int, rng: Rng) -> int:
    """Draw, from a stretch of the shuffled entries on a page, one in proportion to its balance."""
    size = 64 * ledger.found.shape[1]
    count = min(len(ledger.messages) - page * size, size)
    stakes = stock.stakes[: min(count, len(stock.stakes))]
    first = page * size + below(rng, count - len(stakes) + 1)
    for entry in range(len(stakes)):
        stakes[entry] = abs(books.balances[first + entry])
    return int(first) + roulette(stakes, rng)


@inlined_kernel
def _list_parents(stock: Stock, message: Levels, offer: int) -> int:
    """List the rules for this offer that match the message, and return how many there are."""
    brood, matched, parents = stock.brood, stock.matched[: (stock.born[0] + 63) // 64], 0
    match(stock.population, message, matched)
    for number in range(list_slots(matched, 0, 1, brood.parents)):
        slot = brood.parents[number]
        if stock.population.offers[slot] == offer:
            brood.parents[parents], brood.costs[parents] = slot, -abs(stock.strengths[slot])
            parents += 1
    return parents


@inlined_kernel
def _cover_pair(fields: Ints, brood: Brood, message: Levels, rng: Rng) -> None:
    """Cover two fields at once, since mutation does not find those that matter only together."""
    clear(fields, brood.child)
    for _ in range(2):
        field = brood.sites[below(rng, len(brood.sites))]
        for _ in range(4):  # a mutation of a short range often leaves it whole
            if is_wild(fields, brood.child, field):
                mutate_field(fields, brood.child, message, field, rng)


@inlined_kernel
def _adopt(stock: Stock, message: Levels, rng: Rng) -> None:
    """Make the child a copy of any good rule, with each test that refuses the message turned round."""
    fields, child = stock.population.fields, stock.brood.child
    one, other = below(rng, stock.born[0]), below(rng, stock.born[0])
    copy_condition(
        stock.population.conditions[one if stock.gains[one] > stock.gains[other] else other], child
    )
    for field in range(len(child)):
        (low, high), level = gene_ends(np.int64(child[field])), np.int64(message[field])
        if (level != high + 1) if low > high else low <= level <= high:
            continue
        if not fields[field, ORDERED]:
            child[field] = make_gene(level, level)
        elif level < low:
            child[field] = make_gene(0, low - 1)
        else:
            child[field] = make_gene(high + 1, fields[field, SIZE] - 1)
