"""Rule discovery: the GA breeds among the winners of settlements whose balance was large.

Each birth is the best of a brood. The ledger says how much of the unexplained balance every candidate
would have collected, which is far cheaper than letting each of them live.
"""

import numpy as np

from ga.kernels import Rng, below, tournament, uniform
from ga.support.compiled import inner_kernel, kernel, shared_inner_kernel
from lcs.arrays import Genes, Levels
from lcs.auction.bidding import match_set, wins
from lcs.auction.offers import ANY
from lcs.bucket_brigade.ledger import FILLED, GENERATION
from lcs.bucket_brigade.settlement import Economy
from lcs.discovery.conception import SIBLING_RATE, conceive
from lcs.discovery.housing import NEWBORN, WINS_KEPT, vacancy
from lcs.discovery.nursery import Nursery, claim, collect, index_offers
from lcs.discovery.screening import index_entries
from lcs.discovery.variation import clear, copy_condition
from lcs.journal import BORN, MATED, NOBODY, note
from lcs.parameters import Terms
from lcs.population.store import fields_in_use, fingerprint, list_slots, make_gene, place

PRIOR_WINS = 2.0  # of no balance, so that one lucky entry counts for less
_EVIDENCE = 2.0  # a child must explain this many times the square of a typical balance
_EXACT_RATE = 0.25  # of births first try the rule with no #, if message lists recur
_ANY_OFFER_RATE = 0.2  # of candidates bid for any action
_SAME_OFFER_RATE = 0.5  # of those that vary the best so far keep its offer


def index_ledger(economy: Economy, nursery: Nursery, messages: Levels, contrast: float) -> None:
    """Make the nursery ready for a generation."""
    ledger, entries = economy.ledger, int(economy.ledger.counts[FILLED])
    nursery.entry_costs[:entries] = -np.abs(ledger.balances[:entries])
    nursery.won.fill(0)
    index_offers(ledger, nursery.covering, ledger.chosen, nursery.won)
    nursery.won[ANY] = np.packbits(np.arange(len(ledger.rows)) < entries, bitorder="little").view(np.uint64)
    if contrast:
        nursery.led.fill(0)
        index_offers(ledger, nursery.covering, ledger.top, nursery.led)
    index_entries(nursery.evidence, messages, ledger.rows[:entries], fields_in_use(economy.population))


@kernel
def breed(
    economy: Economy,
    nursery: Nursery,
    messages: Levels,
    terms: Terms,
    rng: Rng,
    noise: float,
    recurrence: float,
) -> None:
    """Run one generation. `noise` is the square of a typical balance."""
    ledger, best = economy.ledger, nursery.brood.best
    for _ in range(terms.births):
        entry = tournament(nursery.entry_costs[: ledger.counts[FILLED]], 2, rng)
        message, offer, gain = messages[ledger.rows[entry]], ANY, 0.0
        parents = _list_parents(economy, nursery, message, entry, terms.contrast)
        if uniform(rng) < _EXACT_RATE * recurrence:  # some tasks have no pattern to find
            clear(economy.population.fields, best)
            nursery.brood.lineage[1, 0] = nursery.brood.lineage[1, 1] = NOBODY
            for field in range(nursery.own_fields):
                best[field] = make_gene(int(message[field]), int(message[field]))
            offer = nursery.covering[ledger.chosen[entry, below(rng, ledger.chosen.shape[1])], 1]
            gain = _gain(economy, nursery, best, offer, parents, terms.contrast, 0.0)
        if gain <= noise:
            offer, gain = _raise_brood(economy, nursery, entry, message, parents, terms, rng)
            gain /= _EVIDENCE
        if gain > noise:
            _admit(economy, nursery, offer, terms)


@inner_kernel
def _list_parents(economy: Economy, nursery: Nursery, message: Levels, entry: int, contrast: float) -> int:
    """List the rules that had a part in this entry's settlement, and return how many there are."""
    bidding, brood, ledger = economy.bidding, nursery.brood, economy.ledger
    match_set(economy.population, bidding, message)
    for word in range(bidding.extent[0]):
        offer = bidding.tenants[word]
        if not (
            wins(bidding, offer, ledger.chosen[entry])
            or (contrast and wins(bidding, offer, ledger.top[entry]))
        ):
            bidding.matched[word] = 0
    count = list_slots(bidding.matched[: bidding.extent[0]], 0, 1, brood.parents)
    for parent in range(count):
        brood.costs[parent] = -abs(bidding.bids[brood.parents[parent]])
    return count


@inner_kernel
def _raise_brood(
    economy: Economy, nursery: Nursery, entry: int, message: Levels, parents: int, terms: Terms, rng: Rng
) -> tuple[int, float]:
    """Leave the best new candidate's condition in the brood, and return its offer and gain."""
    ledger, brood, best_offer, best_gain = economy.ledger, nursery.brood, ANY, 0.0
    for _ in range(terms.brood_size):
        is_sibling, offer = best_gain > 0.0 and uniform(rng) < SIBLING_RATE, best_offer
        conceive(economy.population, brood, message, parents, is_sibling, rng)
        if not is_sibling or uniform(rng) >= _SAME_OFFER_RATE:
            choices = ledger.top if uniform(rng) < terms.contrast / 2 else ledger.chosen
            offers = nursery.covering[choices[entry, below(rng, choices.shape[1])]]
            offer = ANY if uniform(rng) < _ANY_OFFER_RATE else offers[1 + below(rng, offers[0])]
        gain = _gain(economy, nursery, brood.child, offer, parents, terms.contrast, best_gain)
        if gain > best_gain:
            best_offer, best_gain = offer, gain
            copy_condition(brood.child, brood.best)
            brood.lineage[1, 0], brood.lineage[1, 1] = brood.lineage[0, 0], brood.lineage[0, 1]
    return best_offer, best_gain


@shared_inner_kernel
def _gain(
    economy: Economy,
    nursery: Nursery,
    condition: Genes,
    offer: int,
    parents: int,
    contrast: float,
    bar: float,
) -> float:
    """Return the squared balance that a new rule would explain; 0 if it is under `bar`, or is not new."""
    total, count = collect(economy.ledger, nursery, condition, offer, contrast)
    gain = total * total / (count + PRIOR_WINS)
    if gain <= bar:
        return 0.0
    key = fingerprint(condition, offer)
    for slot in nursery.brood.parents[:parents]:  # a twin would match the same message
        if economy.accounts.keys[slot] == key:
            return 0.0
    return gain


@inner_kernel
def _admit(economy: Economy, nursery: Nursery, offer: int, terms: Terms) -> None:
    ledger, best = economy.ledger, nursery.brood.best
    total, count = collect(ledger, nursery, best, offer, terms.contrast)
    mean = total / (count + PRIOR_WINS)
    claim(ledger, nursery, offer, mean, terms.contrast)
    slot = vacancy(economy.population, economy.bidding, nursery.worth, offer)
    if slot >= 0:
        place(economy.population, slot, best, offer)
        economy.bidding.bids[slot], nursery.worth[slot] = 0.0, NEWBORN
        economy.accounts.wins[slot] = count * GENERATION / ledger.counts[FILLED] / (1.0 - WINS_KEPT)
        economy.accounts.keys[slot] = fingerprint(best, offer)
        note(economy.journal, MATED, nursery.brood.lineage[1, 0], nursery.brood.lineage[1, 1])
        note(economy.journal, BORN, slot, economy.bidding.bids[slot])
