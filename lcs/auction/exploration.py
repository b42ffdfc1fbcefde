"""The random element of the auction, and the record of what has been tried on each message."""

from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, uniform
from lcs.arrays import Flags, Floats, Ints, Words
from lcs.auction.bidding import Bidding, gather_bids
from lcs.auction.decision import best_offer
from lcs.bucket_brigade.horizon import new_horizon, note_step
from lcs.experience import COUNT, ENDED, FIRST, MEMORY, Experience, Senses, perceive, row_of
from lcs.message_list import is_allowed, random_offer
from lcs.parameters import Terms
from lcs.population.store import Population, fingerprint

# The entries of `Explorer.counters`, and the columns of `Explorer.pairs`.
STREAK, STREAK_OFFER, PAIRS_SEEN, LAST_EPISODE_ENDED = range(4)
TRIES, LATEST, CURSOR = range(3)


class Explorer(NamedTuple):
    """A hash table of messages, with an entry for each offer. Times are stored plus one, so 0 is never.

    A message that takes another's place starts its counts afresh. Their lists of visits merge, which is
    harmless: a list only says which steps to settle again.
    """

    counters: Ints
    keys: Words  # (places,): the fingerprint of the message counted there
    pairs: Ints  # (places × offers, 3): tries, the latest visit, and the next visit to settle again
    seen: Ints  # the pairs visited, in order
    previous: Ints  # by row of experience: the pair's visit before this one
    horizon: Floats  # see `lcs.bucket_brigade.horizon`


def new_explorer(offers: int, rows: int) -> Explorer:
    places = max(1024, (1 << 17) >> (offers - 1).bit_length())
    pairs, seen, previous = (np.zeros(n, np.int64) for n in ((places * offers, 3), places * offers, rows))
    return Explorer(np.zeros(4, np.int64), np.zeros(places, np.uint64), pairs, seen, previous, new_horizon())


@kernel
def act(
    senses: Senses,
    experience: Experience,
    population: Population,
    bidding: Bidding,
    explorer: Explorer,
    terms: Terms,
    rng: Rng,
    reward: float,
    status: int,
) -> int:
    """Run a cycle up to the effectors: detect, post, match and hold the auction. Return the offer."""
    row = perceive(senses, experience, reward, status)
    if row >= ENDED:
        note_step(explorer.horizon, reward, status)
    if row < 0:
        return row
    offers, memory = len(bidding.totals), experience.clock[MEMORY]
    if status == FIRST:
        explorer.counters[STREAK] = 0
        explorer.counters[LAST_EPISODE_ENDED] = experience.terminal[row_of(experience, row - 1)]
    chance = random_offer(senses.forbidden, memory, rng)
    counting = terms.curiosity > 0.0 or terms.sweeps > 0
    first_pair = _look_up(explorer, fingerprint(experience.messages[row], 0), offers) if counting else 0
    offer = _streak(explorer.counters, chance, terms, rng)
    if offer < 0 and counting:
        tries = explorer.pairs[first_pair : first_pair + offers, TRIES]
        offer = _neglected(tries, senses.forbidden, memory, chance, terms.curiosity)
    if offer < 0 or not is_allowed(senses.forbidden, offer, memory):
        gather_bids(population, bidding, experience.messages[row])
        offer = best_offer(bidding.totals, senses.forbidden, memory)
        if bidding.totals[chance] == bidding.totals[offer]:
            offer = chance
    experience.offers[row] = offer
    if counting:
        _note_visit(explorer, first_pair + offer, row, experience.clock[COUNT])
    return offer


@inlined_kernel
def next_visit(explorer: Explorer, experience: Experience, oldest: int, rng: Rng) -> int:
    """Pick a pair of message and offer, and return the time of each of its visits in turn; -1 if too old."""
    pair = explorer.pairs[explorer.seen[below(rng, explorer.counters[PAIRS_SEEN])]]
    time: int = (pair[CURSOR] if pair[CURSOR] > oldest else pair[LATEST]) - 1
    if time < oldest:
        return -1
    pair[CURSOR] = explorer.previous[row_of(experience, time)]
    return time


@inlined_kernel
def _streak(counters: Ints, chance: int, terms: Terms, rng: Rng) -> int:
    """Go on with a streak of one offer or, at random, start one. Return -1 if there is none.

    A streak lasts n steps or more with probability 1/n, so some go far where single moves would dither.
    That costs precision, so streaks are long only while episodes fail to reach an end.
    """
    if counters[STREAK] <= 0:
        if uniform(rng) >= terms.exploration:
            return -1
        longest = 1 if counters[LAST_EPISODE_ENDED] else terms.longest_streak
        counters[STREAK] = min(longest, int(1.0 / (1.0 - uniform(rng))))
        counters[STREAK_OFFER] = chance
    counters[STREAK] -= 1
    return int(counters[STREAK_OFFER])


@inlined_kernel
def _neglected(tries: Ints, forbidden: Flags, memory: int, chance: int, curiosity: float) -> int:
    """Return the offer least tried on this message if it is owed another try, or else -1."""
    least, visits = chance, 0
    for offer in range(len(tries)):
        visits += tries[offer]
        if tries[offer] < tries[least] and is_allowed(forbidden, offer, memory):
            least = offer
    return least if tries[least] + 0.5 < curiosity * np.log2(1.0 + visits / len(tries)) else -1


@inlined_kernel
def _look_up(explorer: Explorer, key: np.uint64, offers: int) -> int:
    place = int(np.int64(key & np.uint64(len(explorer.keys) - 1)))
    if explorer.keys[place] != key:
        explorer.keys[place] = key
        for offer in range(offers):
            explorer.pairs[place * offers + offer, TRIES] = 0
    return place * offers


@inlined_kernel
def _note_visit(explorer: Explorer, pair: int, row: int, count: int) -> None:
    if explorer.pairs[pair, LATEST] == 0:
        explorer.seen[explorer.counters[PAIRS_SEEN]] = pair
        explorer.counters[PAIRS_SEEN] += 1
    explorer.previous[row] = explorer.pairs[pair, LATEST]
    explorer.pairs[pair, LATEST] = count
    explorer.pairs[pair, TRIES] += 1
