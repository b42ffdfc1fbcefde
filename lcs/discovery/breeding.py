"""Rule discovery: the GA breeds among the winners of updates whose TD error was large.

Each birth is the best of a brood (Tackett, 1994): the candidate that would have explained most of the TD
errors in the latest batch.
"""

from ga.kernels import Rng, below, tournament, uniform
from ga.support.compiled import inner_kernel, kernel, shared_inner_kernel
from lcs.arrays import Genes, Levels, copy_into
from lcs.auction import ANY, match_set, wins
from lcs.bucket_brigade import GENERATION, Brigade
from lcs.discovery.operators import SIBLING_RATE, clear, make_child
from lcs.discovery.replacement import NEWBORN, WINS_KEPT, find_slot
from lcs.discovery.scoring import Scorer, claim, collect
from lcs.journal import BIRTH, NOBODY, PARENTS, note
from lcs.parameters import QConstants
from lcs.population import fingerprint, list_slots, make_gene, place

PRIOR_WINS = 2.0  # of no TD error, so that one lucky entry counts for less
_EVIDENCE = 2.0  # a child must explain this many times the square of a typical TD error
_EXACT_RATE = 0.25  # of births first try the rule with no #, if message lists recur
_ANY_OFFER_RATE = 0.2  # of candidates bid for any action
_SAME_OFFER_RATE = 0.5  # of those that vary the best so far keep its offer


@kernel
def breed(
    brigade: Brigade,
    scorer: Scorer,
    messages: Levels,
    constants: QConstants,
    rng: Rng,
    noise: float,
    recurrence: float,
) -> None:
    """Run one generation. `noise` is the square of a typical TD error."""
    batch, best = brigade.batch, scorer.brood.best
    for _ in range(constants.births):
        entry = tournament(scorer.entry_costs[: batch.counts.entries], 2, rng)
        message = messages[batch.rows[entry]]
        offer = ANY
        gain = 0.0
        parents = _list_parents(brigade, scorer, message, entry, constants.contrast)
        if uniform(rng) < _EXACT_RATE * recurrence:  # some tasks have no pattern to find
            clear(brigade.population.fields, best)
            scorer.brood.best_parents[:] = NOBODY
            for field in range(brigade.own_fields):
                best[field] = make_gene(int(message[field]), int(message[field]))
            offer = scorer.covering[batch.chosen[entry, below(rng, batch.chosen.shape[1])], 1]
            gain = _gain(brigade, scorer, best, offer, parents, constants.contrast, 0.0)
        if gain <= noise:
            offer, gain = _best_of_brood(brigade, scorer, entry, message, parents, constants, rng)
            gain /= _EVIDENCE
        if gain > noise:
            _admit(brigade, scorer, offer, constants)


@inner_kernel
def _list_parents(brigade: Brigade, scorer: Scorer, message: Levels, entry: int, contrast: float) -> int:
    """List the rules that had a part in this entry's update, and return how many there are."""
    bidding = brigade.bidding
    brood = scorer.brood
    batch = brigade.batch
    match_set(brigade.population, bidding, message)
    for word in range(bidding.extent[0]):
        offer = bidding.word_offers[word]
        if not (
            wins(bidding, offer, batch.chosen[entry]) or (contrast and wins(bidding, offer, batch.top[entry]))
        ):
            bidding.matched[word] = 0
    count = list_slots(bidding.matched[: bidding.extent[0]], brood.parents)
    for parent in range(count):
        brood.costs[parent] = -abs(bidding.bids[brood.parents[parent]])
    return count


@inner_kernel
def _best_of_brood(
    brigade: Brigade,
    scorer: Scorer,
    entry: int,
    message: Levels,
    parents: int,
    constants: QConstants,
    rng: Rng,
) -> tuple[int, float]:
    """Leave the best new candidate's condition in the brood, and return its offer and gain."""
    batch = brigade.batch
    brood = scorer.brood
    best_offer = ANY
    best_gain = 0.0
    for _ in range(constants.brood_size):
        is_sibling = best_gain > 0.0 and uniform(rng) < SIBLING_RATE
        offer = best_offer
        make_child(brigade.population, brood, message, parents, is_sibling, rng)
        if not is_sibling or uniform(rng) >= _SAME_OFFER_RATE:
            choices = batch.top if uniform(rng) < constants.contrast / 2 else batch.chosen
            offers = scorer.covering[choices[entry, below(rng, choices.shape[1])]]
            offer = ANY if uniform(rng) < _ANY_OFFER_RATE else offers[1 + below(rng, offers[0])]
        gain = _gain(brigade, scorer, brood.child, offer, parents, constants.contrast, best_gain)
        if gain > best_gain:
            best_offer, best_gain = offer, gain
            copy_into(brood.child, brood.best)
            copy_into(brood.child_parents, brood.best_parents)
    return best_offer, best_gain


@shared_inner_kernel
def _gain(
    brigade: Brigade,
    scorer: Scorer,
    condition: Genes,
    offer: int,
    parents: int,
    contrast: float,
    bar: float,
) -> float:
    """Return the squared TD error that a new rule would explain; 0 if it is under `bar`, or is not new."""
    total, count = collect(brigade.batch, scorer, condition, offer, contrast)
    gain = total * total / (count + PRIOR_WINS)
    if gain <= bar:
        return 0.0
    key = fingerprint(condition, offer)
    for slot in scorer.brood.parents[:parents]:  # a twin would match the same message
        if brigade.records.fingerprints[slot] == key:
            return 0.0
    return gain


@inner_kernel
def _admit(brigade: Brigade, scorer: Scorer, offer: int, constants: QConstants) -> None:
    batch, best = brigade.batch, scorer.brood.best
    total, count = collect(batch, scorer, best, offer, constants.contrast)
    mean = total / (count + PRIOR_WINS)
    claim(batch, scorer, offer, mean, constants.contrast)
    slot = find_slot(brigade.population, brigade.bidding, brigade.records.utility, offer)
    if slot >= 0:
        place(brigade.population, slot, best, offer)
        brigade.bidding.bids[slot] = 0.0
        brigade.records.utility[slot] = NEWBORN
        brigade.records.wins[slot] = count * GENERATION / batch.counts.entries / (1.0 - WINS_KEPT)
        brigade.records.fingerprints[slot] = fingerprint(best, offer)
        note(brigade.journal, PARENTS, scorer.brood.best_parents[0], scorer.brood.best_parents[1])
        note(brigade.journal, BIRTH, slot, brigade.bidding.bids[slot])
