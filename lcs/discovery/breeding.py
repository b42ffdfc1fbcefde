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
from lcs.arrays import Floats, Genes, Ints, Levels
from lcs.auction.bidding import match_set
from lcs.bucket_brigade.ledger import LedgerIndex, look_up
from lcs.bucket_brigade.settlement import Economy
from lcs.discovery.variation import clear, copy_condition, is_wild, mutate, mutate_field
from lcs.parameters import Terms
from lcs.population.bitsets import lowest_bit, masked_add
from lcs.population.store import ANY_OFFER, fingerprint, list_slots, make_gene, place, toggle

WINS_KEPT = 0.95  # from one generation to the next
NEWBORN = 1e300  # the worth of a rule that has had no time to earn
_TOURNAMENT = 8
_EXACT_RATE = 0.25  # of births first try the rule with no #
_ANY_OFFER_RATE = 0.2  # of candidates bid for any offer
_SIBLING_RATE = 0.5  # of candidates vary the brood's best so far
_SPECIFIED_RATE = 0.25  # of mutations go to a field that is not #
_EXTRA_MUTATIONS = 0.1  # a candidate
_PRIOR_WINS = 2.0  # of no balance, so that one lucky entry counts for less
CHILD, MATE, BEST = range(3)  # the rows of `Nursery.conditions`


class Nursery(NamedTuple):
    """Scratch space, and the slots filled in this generation."""

    entries: LedgerIndex
    varied: Ints  # the fields that have more than one level
    entry_costs: Floats  # by entry of the ledger: minus the size of its balance
    worth: Floats  # by slot: the least goes first when an offer has no room
    parents: Ints
    parent_costs: Floats
    conditions: Genes


@kernel
def breed(economy: Economy, nursery: Nursery, messages: Levels, terms: Terms, rng: Rng, noise: float) -> None:
    """Run one generation. A child is admitted if it explains more than `noise`, a typical entry's square."""
    ledger, fields, best = economy.ledger, economy.population.fields, nursery.conditions[BEST]
    for _ in range(terms.births):
        entry = tournament(nursery.entry_costs[: ledger.filled[0]], 2, rng)
        message, offer = messages[ledger.rows[entry]], ledger.offers[entry]
        parents = _list_parents(economy, nursery, message, offer)
        if uniform(rng) < _EXACT_RATE and _cover_exactly(economy, nursery, message, offer, parents) > noise:
            group = offer
        else:
            group, gain = _raise_brood(economy, nursery, entry, message, parents, terms, rng)
            group = group if gain > noise else -1
        if group >= 0:
            total, wins = look_up(nursery.entries, ledger.balances, fields, best, group)
            mean = total / (wins + _PRIOR_WINS)
            for word in range(
                len(nursery.entries.found)
            ):  # later children get no credit for the same balance
                masked_add(ledger.balances, word, nursery.entries.found[word], np.float32(-mean), None)
            _admit(economy, nursery, group, terms.endowment * mean, wins / (1.0 - WINS_KEPT))


@inlined_kernel
def _list_parents(economy: Economy, nursery: Nursery, message: Levels, offer: int) -> int:
    """List the rules that win with this offer on this message, and return how many there are."""
    match_set(economy.population, economy.bidding, message)
    matched, offers = economy.bidding.matched[: economy.bidding.extent[0]], len(economy.bidding.totals)
    count = list_slots(matched, offer, offers + 1, nursery.parents)
    count += list_slots(matched, offers, offers + 1, nursery.parents[count:])
    for parent in range(count):
        nursery.parent_costs[parent] = -abs(economy.bidding.bids[nursery.parents[parent]])
    return count


@inlined_kernel
def _cover_exactly(economy: Economy, nursery: Nursery, message: Levels, offer: int, parents: int) -> float:
    """Propose the rule for this message alone, and return its gain. Some tasks have no pattern to find."""
    best = nursery.conditions[BEST]
    for field in range(len(best)):
        best[field] = make_gene(int(message[field]), int(message[field]))
    return _gain(economy, nursery, best, offer, parents, 0.0)


@inlined_kernel
def _raise_brood(
    economy: Economy, nursery: Nursery, entry: int, message: Levels, parents: int, terms: Terms, rng: Rng
) -> tuple[int, float]:
    """Leave the best new candidate in the nursery, and return its group and gain."""
    child, best_group, best_gain = nursery.conditions[CHILD], -1, 0.0
    for _ in range(terms.brood_size):
        _conceive(economy, nursery, message, parents, best_group >= 0, terms, rng)
        group = (
            len(economy.bidding.totals) if uniform(rng) < _ANY_OFFER_RATE else economy.ledger.offers[entry]
        )
        gain = _gain(economy, nursery, child, group, parents, best_gain)
        if gain > best_gain:
            best_group, best_gain = group, gain
            copy_condition(child, nursery.conditions[BEST])
    return best_group, best_gain


@inlined_kernel
def _gain(
    economy: Economy, nursery: Nursery, condition: Genes, group: int, parents: int, bar: float
) -> float:
    """Return the squared balance that a new rule would explain; 0 if it is under `bar`, or is not new."""
    total, wins = look_up(
        nursery.entries, economy.ledger.balances, economy.population.fields, condition, group
    )
    gain = total * total / (wins + _PRIOR_WINS)
    if gain <= bar:
        return 0.0
    key = fingerprint(condition, group)
    for slot in nursery.parents[:parents]:  # a twin would match the same message
        if economy.accounts.keys[slot] == key:
            return 0.0
    return gain


@inlined_kernel
def _conceive(
    economy: Economy, nursery: Nursery, message: Levels, parents: int, has_best: bool, terms: Terms, rng: Rng
) -> None:
    """Make a candidate by covering, crossover or mutation. It matches the message, as its parents do."""
    fields, child, mate = economy.population.fields, nursery.conditions[CHILD], nursery.conditions[MATE]
    if parents == 0 or uniform(rng) < terms.covering_rate:
        clear(fields, child)
    else:
        if has_best and uniform(rng) < _SIBLING_RATE:
            copy_condition(nursery.conditions[BEST], child)
        else:
            _inherit(economy, nursery, parents, child, rng)
        if uniform(rng) < terms.crossover_rate:
            _inherit(economy, nursery, parents, mate, rng)
            uniform_crossover(child, mate, rng)
            return
    field = nursery.varied[below(rng, len(nursery.varied))]
    if uniform(rng) < _SPECIFIED_RATE:
        for _ in range(len(nursery.varied)):
            if not is_wild(fields, child, field):
                break
            field = nursery.varied[below(rng, len(nursery.varied))]
    mutate_field(fields, child, message, field, rng)
    mutate(fields, child, message, _EXTRA_MUTATIONS / len(nursery.varied), rng)


@inlined_kernel
def _inherit(economy: Economy, nursery: Nursery, parents: int, heir: Genes, rng: Rng) -> None:
    slot = nursery.parents[tournament(nursery.parent_costs[:parents], _TOURNAMENT, rng)]
    copy_condition(economy.population.conditions[slot], heir)


@inlined_kernel
def _admit(economy: Economy, nursery: Nursery, group: int, bid: float, wins: float) -> None:
    population, offers, best = economy.population, len(economy.bidding.totals), nursery.conditions[BEST]
    slot = _vacancy(economy, nursery.worth, group)
    if slot >= 0:
        place(population, slot, best, ANY_OFFER if group == offers else group)
        economy.bidding.bids[slot], economy.accounts.wins[slot], nursery.worth[slot] = bid, wins, NEWBORN
        economy.accounts.keys[slot] = fingerprint(best, group)
        economy.bidding.extent[0] = max(economy.bidding.extent[0], slot // 64 + 1)


@inlined_kernel
def _vacancy(economy: Economy, worth: Floats, group: int) -> int:
    """Return the group's first empty slot, or else empty that of its least worth; -1 if all are newborn."""
    alive, stride = economy.population.alive, len(economy.bidding.totals) + 1
    for word in range(group, len(alive), stride):
        if ~alive[word]:
            return word * 64 + lowest_bit(~alive[word])
    weakest, least = -1, NEWBORN
    for word in range(group, len(alive), stride):
        for slot in range(word * 64, word * 64 + 64):
            if worth[slot] < least:
                weakest, least = slot, worth[slot]
    if weakest >= 0:
        toggle(economy.population, weakest)
    return weakest
