"""The bucket brigade: winners pay their bid, and are paid the reward and the next cycle's top bid.

Steps are settled from last to first, so that credit crosses a long chain in one pass.
"""

from typing import NamedTuple

import numpy as np

from ga.kernels import scramble
from ga.support.compiled import inner_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Ints, Money, Words
from lcs.auction.bidding import Bidding, gather_bids
from lcs.auction.choices import find_winners
from lcs.bucket_brigade.accounts import Accounts, pay_winners
from lcs.bucket_brigade.futility import Futility, is_futile
from lcs.bucket_brigade.gauges import (
    DISCOUNT,
    PACE,
    PAR,
    ROUGHNESS,
    STAKE,
    believed,
    ceiling,
    floor,
    reward_scale,
)
from lcs.bucket_brigade.ledger import UNTAXED, Ledger, record
from lcs.experience import NO_CHOICE, Experience, row_of
from lcs.journal import BOOKED, SETTLED, SHARED, is_open, note
from lcs.parameters import Terms
from lcs.population.bitsets import bit
from lcs.population.store import Population

PAR_SHARE = 1 / 15  # par moves by this times the share of a balance that the winners get
_SPAN = 1_000  # settlements, over which the gauges are averaged
_MASK_MARGIN = 0.05  # of the range of the rewards


class Economy(NamedTuple):
    population: Population
    bidding: Bidding
    accounts: Accounts
    ledger: Ledger
    gauges: Floats
    futility: Futility
    detour: Ints  # scratch space, by auction
    journal: Floats  # its lines


@kernel
def settle(economy: Economy, experience: Experience, terms: Terms, first: int, last: int) -> None:
    """Settle the steps from `last` back to `first`. Unless it ended an episode, `last` only pays.

    With a learning rate of 0, the balances are only entered in the ledger.
    """
    bidding, gauges = economy.bidding, economy.gauges
    is_watched = is_open(economy.journal) and terms.learning_rate > 0
    payment, discount = 0.0, gauges[DISCOUNT]
    # Every target is kept within what the rewards could add up to. Errors in the bids could otherwise
    # feed on one another and grow without end.
    lowest, highest = floor(gauges), ceiling(gauges)
    most_regret = (max(highest, 0.0) - lowest) / (1.0 - terms.regret_penalty)
    for time in range(last, first - 1, -1):
        row = row_of(experience, time)
        chosen, ended = experience.chosen[row], experience.terminal[row]
        common = gather_bids(economy.population, bidding, experience.messages[row])
        find_winners(bidding.auctions, bidding.totals, experience.forbidden[row], bidding.top)
        best = _total(bidding, bidding.top)
        top_bid = gauges[PAR] + common + (1.0 - terms.contrast) * best
        worth = min(max(top_bid, lowest), highest)
        if chosen[0] == NO_CHOICE or (time == last and not ended):
            payment = worth
            continue
        reward, regret = believed(gauges, experience.rewards[row]), best - _total(bidding, chosen)
        income = reward if ended else reward + discount * payment
        # What followed a detour counts only as far as the bids are too rough to call it one.
        tolerated = terms.detour_tolerance * gauges[ROUGHNESS]
        trust = tolerated / (tolerated + regret) if regret > 0.0 else 1.0
        if terms.futility and is_futile(economy.futility, row, chosen[0]):
            loss = max(0.0, worth - reward / (1.0 - discount))  # of repeating it for ever
            income, trust = reward + discount * worth - min(loss, terms.futility * gauges[ROUGHNESS]), 0.0
        balance = income - (top_bid - regret) - terms.regret_penalty * min(regret, most_regret)
        _book(economy, terms, row, chosen, balance, worth)
        if is_watched:
            note(economy.journal, SETTLED, time, reward, income, top_bid - regret, balance)
            _note_booking(economy, row, balance)
        if terms.learning_rate:
            _update_gauges(gauges, terms.learning_rate, balance, top_bid)
            _discourage_masked(economy, terms, row, experience.forbidden[row], worth, top_bid)
        payment = worth + terms.trace_decay * trust * (income - worth)


@inner_kernel
def _total(bidding: Bidding, chosen: Ints) -> float:
    total = 0.0
    for choice in chosen:
        total += bidding.totals[choice]
    return total


@inner_kernel
def _update_gauges(gauges: Floats, learning_rate: float, balance: float, top_bid: float) -> None:
    gauges[STAKE] += (abs(top_bid - gauges[PAR]) - gauges[STAKE]) / _SPAN
    gauges[ROUGHNESS] += (abs(balance) - gauges[ROUGHNESS]) / _SPAN
    gauges[PAR] += PAR_SHARE * learning_rate * gauges[PACE] * balance


@inner_kernel
def _discourage_masked(
    economy: Economy, terms: Terms, row: int, forbidden: Flags, worth: float, top_bid: float
) -> None:
    """Teach a masked choice to lose, so that the rules also act well when they are given no mask.

    The choices take turns, one to a settlement. A choice is so corrected no more often than random play
    would try it, and what it earns where it is allowed is not drowned out.
    """
    bidding, detour = economy.bidding, economy.detour
    choice = np.int64(
        scramble(np.uint64(row + economy.ledger.counts[UNTAXED])) % np.uint64(len(bidding.totals))
    )
    if not forbidden[choice]:
        return
    for auction in range(len(detour)):
        is_own = bidding.auctions.first[auction] <= choice < bidding.auctions.first[auction + 1]
        detour[auction] = choice if is_own else bidding.top[auction]
    margin = _MASK_MARGIN * reward_scale(economy.gauges)
    lead = worth - (top_bid - _total(bidding, bidding.top) + _total(bidding, detour))
    if lead < margin:
        _book(economy, terms, row, detour, lead - 2.0 * margin, worth)
        if is_open(economy.journal):
            _note_booking(economy, row, lead - 2.0 * margin)


@inner_kernel
def _book(economy: Economy, terms: Terms, row: int, chosen: Ints, balance: float, worth: float) -> None:
    """This must be inlined: passing the whole economy to a call takes longer than a settlement does."""
    ledger, rate = economy.ledger, terms.learning_rate * economy.gauges[PACE]
    record(ledger, row, chosen, economy.bidding.top, balance, worth)
    ledger.counts[UNTAXED] += 1
    if rate:
        dilution = pay_winners(economy.bidding, economy.accounts, chosen, rate * balance, terms.contrast)
        ledger.exposure[0] += rate * dilution


@inner_kernel
def _note_booking(economy: Economy, row: int, balance: float) -> None:
    bidding = economy.bidding
    note(economy.journal, BOOKED, row, balance, economy.gauges[PAR])
    _note_winners(economy.journal, bidding.matched[: bidding.extent[0]], economy.accounts.parts, bidding.bids)


@shared_inner_kernel
def _note_winners(journal: Floats, matched: Words, parts: Money, bids: Money) -> None:
    for slot in range(64 * len(matched)):
        if parts[slot >> 6] and matched[slot >> 6] & bit(slot):
            note(journal, SHARED, slot, bids[slot])
