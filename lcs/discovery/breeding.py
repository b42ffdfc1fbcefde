"""Rule discovery: the GA breeds among the winners of settlements whose balance was large.

Each birth is the best of a brood. The ledger says how much of the unexplained balance every candidate
would have collected, which is far cheaper than letting each of them live.
"""

from typing import NamedTuple

import numpy as np

from ga.kernels.crossover import uniform_crossover
from ga.kernels.selection import tournament
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, uniform
from lcs.arrays import Floats, Genes, Ints, Levels, Words
from lcs.auction.bidding import match_set, wins
from lcs.auction.offers import ANY
from lcs.bucket_brigade.ledger import FILLED, GENERATION
from lcs.bucket_brigade.settlement import Economy
from lcs.discovery.housing import NEWBORN, WINS_KEPT, vacancy
from lcs.discovery.screening import Evidence, look_up
from lcs.discovery.variation import clear, copy_condition, is_wild, mutate_field, refuse_another
from lcs.parameters import Terms
from lcs.population.bitsets import bit, count_bits, masked_add, masked_sum
from lcs.population.store import ORDERED, SIZE, fingerprint, list_slots, make_gene, place

_TOURNAMENT = 8
_ANY_OFFER_RATE = 0.2  # of candidates bid for any action
_SIBLING_RATE = 0.5  # of candidates vary the brood's best so far
_SPECIFIED_RATE = 0.25  # of mutations go to a field that is not #
_EXTRA_MUTATIONS = 0.1  # a candidate
_NOT_RATE = 0.15  # of the mutations of a field without order say "not this value"
_PRIOR_WINS = 2.0  # of no balance, so that one lucky entry counts for less
CHILD, MATE, BEST = range(3)  # the rows of `Nursery.conditions`


class Nursery(NamedTuple):
    """The ledger's index, and scratch space."""

    evidence: Evidence
    won: Words  # (offers, words): the entries in which each offer won
    led: Words  # and those in which it covered a top choice
    covering: Ints  # (choices, the most offers that cover one + 1): their number, then the offers
    sites: Ints  # the fields that mutation draws from, with repeats
    own_fields: int  # those before the bred detectors'
    entry_costs: Floats  # by entry of the ledger: minus the size of its balance
    worth: Floats  # by slot: the least goes first when there is no room
    parents: Ints
    parent_costs: Floats
    conditions: Genes


@kernel
def index_offers(economy: Economy, nursery: Nursery) -> None:
    """Fill `won` and `led`, which are all zeros."""
    ledger = economy.ledger
    for entry in range(min(ledger.counts[FILLED], 64 * nursery.won.shape[1])):
        word, mask = entry >> 6, bit(entry)
        nursery.won[ANY, word] |= mask
        for auction in range(ledger.chosen.shape[1]):
            offers = nursery.covering[ledger.chosen[entry, auction]]
            for place_ in range(1, 1 + offers[0]):
                nursery.won[offers[place_], word] |= mask
            offers = nursery.covering[ledger.top[entry, auction]]
            for place_ in range(1, 1 + offers[0]):
                nursery.led[offers[place_], word] |= mask


@kernel
def breed(
    economy: Economy,
    nursery: Nursery,
    messages: Levels,
    terms: Terms,
    rng: Rng,
    noise: float,
    recurrence: float,
) -> float:
    """Run one generation. A child is admitted if it explains more than `noise`, a typical entry's square."""
    ledger, best, total_gain = economy.ledger, nursery.conditions[BEST], 0.0
    entries = min(ledger.counts[FILLED], len(nursery.entry_costs))
    for _ in range(terms.births):
        entry = tournament(nursery.entry_costs[:entries], 2, rng)
        message, chosen = messages[ledger.rows[entry]], ledger.chosen[entry]
        parents, offer, gain = (
            _list_parents(economy, nursery, message, chosen, ledger.top[entry], terms),
            ANY,
            0.0,
        )
        if uniform(rng) < terms.exact_rate * recurrence:
            offer, gain = _cover_exactly(economy, nursery, message, chosen, parents, terms, rng)
        if gain <= noise:
            offer, gain = _raise_brood(economy, nursery, entry, message, parents, terms, rng)
            total_gain += gain
        if gain > noise * terms.evidence:
            total, count = _collect(economy, nursery, best, offer, terms.contrast)
            mean, found = total / (count + _PRIOR_WINS), nursery.evidence.found
            for word in range(len(found)):  # later children get no credit for the same balance
                won, led = found[word] & nursery.won[offer, word], found[word] & nursery.led[offer, word]
                masked_add(ledger.balances, word, won, np.float32(-mean), None)
                masked_add(ledger.balances, word, led, np.float32(terms.contrast * mean), None)
            recent_wins = count * GENERATION / entries / (1.0 - WINS_KEPT)
            _admit(economy, nursery, offer, terms.endowment * mean, recent_wins)
    return total_gain / max(1, terms.births)


@inlined_kernel
def _list_parents(
    economy: Economy, nursery: Nursery, message: Levels, chosen: Ints, top: Ints, terms: Terms
) -> int:
    """List the rules that win with these choices on this message list, and return how many there are."""
    bidding = economy.bidding
    match_set(economy.population, bidding, message)
    for word in range(bidding.extent[0]):
        if not (
            wins(bidding, bidding.tenants[word], chosen)
            or (terms.contrast and wins(bidding, bidding.tenants[word], top))
        ):
            bidding.matched[word] = 0
    count = list_slots(bidding.matched[: bidding.extent[0]], 0, 1, nursery.parents)
    for parent in range(count):
        nursery.parent_costs[parent] = -abs(bidding.bids[nursery.parents[parent]])
    return count


@inlined_kernel
def _cover_exactly(
    economy: Economy, nursery: Nursery, message: Levels, chosen: Ints, parents: int, terms: Terms, rng: Rng
) -> tuple[int, float]:
    """Propose the rule for this message and choice alone. Some tasks have no pattern to find."""
    best = nursery.conditions[BEST]
    clear(economy.population.fields, best)
    for field in range(nursery.own_fields):
        best[field] = make_gene(int(message[field]), int(message[field]))
    offer = nursery.covering[chosen[below(rng, len(chosen))], 1]  # the narrowest
    return offer, _gain(economy, nursery, best, offer, parents, terms, 0.0)


@inlined_kernel
def _raise_brood(
    economy: Economy, nursery: Nursery, entry: int, message: Levels, parents: int, terms: Terms, rng: Rng
) -> tuple[int, float]:
    """Leave the best new candidate's condition in the nursery, and return its offer and gain."""
    child, best_offer, best_gain = nursery.conditions[CHILD], ANY, 0.0
    for _ in range(terms.brood_size):
        is_sibling = best_gain > 0.0 and uniform(rng) < _SIBLING_RATE
        _conceive(economy, nursery, message, parents, is_sibling, terms, rng)
        if is_sibling and uniform(rng) < terms.keep_offer:
            offer = best_offer
        else:
            auction = below(rng, economy.ledger.chosen.shape[1])
            choices = economy.ledger.top if uniform(rng) < terms.contrast / 2 else economy.ledger.chosen
            offers = nursery.covering[choices[entry, auction]]
            offer = ANY if uniform(rng) < terms.any_rate else offers[1 + below(rng, offers[0])]
        gain = _gain(economy, nursery, child, offer, parents, terms, best_gain)
        if gain > best_gain:
            best_offer, best_gain = offer, gain
            copy_condition(child, nursery.conditions[BEST])
    return best_offer, best_gain


@kernel
def _collect(
    economy: Economy, nursery: Nursery, condition: Genes, offer: int, contrast: float
) -> tuple[float, float]:
    """Return the total balance of the entries in which a rule would have won, and their number."""
    look_up(nursery.evidence, condition, nursery.won[ANY if contrast else offer])
    total, count, found = np.float32(0.0), 0.0, nursery.evidence.found
    for word in range(len(found)):
        won = found[word] & nursery.won[offer, word]
        total += masked_sum(economy.ledger.balances, word, won)
        count += count_bits(won)
        if contrast:
            led = found[word] & nursery.led[offer, word]
            total -= np.float32(contrast) * masked_sum(economy.ledger.balances, word, led)
            count += contrast * (contrast * count_bits(led) - 2 * count_bits(led & won))
    return float(total), count


@inlined_kernel
def _gain(
    economy: Economy, nursery: Nursery, condition: Genes, offer: int, parents: int, terms: Terms, bar: float
) -> float:
    """Return the squared balance that a new rule would explain; 0 if it is under `bar`, or is not new."""
    total, count = _collect(economy, nursery, condition, offer, terms.contrast)
    gain = total * total / (count + _PRIOR_WINS)
    if gain <= bar:
        return 0.0
    key = fingerprint(condition, offer)
    for slot in nursery.parents[:parents]:  # a twin would match the same message
        if economy.accounts.keys[slot] == key:
            return 0.0
    return gain


@inlined_kernel
def _conceive(
    economy: Economy,
    nursery: Nursery,
    message: Levels,
    parents: int,
    is_sibling: bool,
    terms: Terms,
    rng: Rng,
) -> None:
    """Make a candidate by covering, crossover or mutation. It matches the message, as its parents do."""
    fields, child, mate = economy.population.fields, nursery.conditions[CHILD], nursery.conditions[MATE]
    if parents == 0 or uniform(rng) < terms.covering_rate:
        clear(fields, child)
    else:
        if is_sibling:
            copy_condition(nursery.conditions[BEST], child)
        else:
            _inherit(economy, nursery, parents, child, rng)
        if uniform(rng) < terms.crossover_rate:
            _inherit(economy, nursery, parents, mate, rng)
            uniform_crossover(child, mate, rng)
            return
    while True:
        field = _site(fields, child, nursery.sites, rng)
        if not fields[field, ORDERED] and fields[field, SIZE] > 2 and uniform(rng) < terms.not_rate:
            refuse_another(fields, child, message, field, rng)
        else:
            mutate_field(fields, child, message, field, rng)
        if uniform(rng) >= _EXTRA_MUTATIONS:
            return


@inlined_kernel
def _site(fields: Ints, condition: Genes, sites: Ints, rng: Rng) -> int:
    """Draw the field to mutate."""
    field, tested = int(sites[below(rng, len(sites))]), 0
    if uniform(rng) < _SPECIFIED_RATE:
        for other in range(len(condition)):
            if not is_wild(fields, condition, other):
                tested += 1
                field = other if below(rng, tested) == 0 else field
    return field


@inlined_kernel
def _inherit(economy: Economy, nursery: Nursery, parents: int, heir: Genes, rng: Rng) -> None:
    slot = nursery.parents[tournament(nursery.parent_costs[:parents], _TOURNAMENT, rng)]
    copy_condition(economy.population.conditions[slot], heir)


@inlined_kernel
def _admit(economy: Economy, nursery: Nursery, offer: int, bid: float, recent_wins: float) -> None:
    slot = vacancy(economy.population, economy.bidding, nursery.worth, offer)
    if slot >= 0:
        place(economy.population, slot, nursery.conditions[BEST], offer)
        economy.bidding.bids[slot], economy.accounts.wins[slot], nursery.worth[slot] = (
            bid,
            recent_wins,
            NEWBORN,
        )
        economy.accounts.keys[slot] = fingerprint(nursery.conditions[BEST], offer)
