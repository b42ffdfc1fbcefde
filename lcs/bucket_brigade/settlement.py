"""The bucket brigade: winners pay their bid, and are paid the reward and the next cycle's top bid.

Steps are settled from last to first, so that credit crosses a long chain in one pass.
"""

from typing import NamedTuple

from ga.support.compiled import inner_kernel, kernel, shared_inner_kernel
from lcs.arrays import Flags, Floats, Ints, Money, Words
from lcs.auction.bidding import Bidding, gather_bids
from lcs.auction.choices import find_winners
from lcs.bucket_brigade.accounts import Accounts, pay_winners
from lcs.bucket_brigade.futility import Futility, is_futile
from lcs.bucket_brigade.gauges import DISCOUNT, PACE, PAR, ROUGHNESS, STAKE, believed, ceiling, reward_scale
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
    payment, highest, discount = 0.0, ceiling(gauges), gauges[DISCOUNT]
    for time in range(last, first - 1, -1):
        row = row_of(experience, time)
        chosen, ended = experience.chosen[row], experience.terminal[row]
        common = gather_bids(economy.population, bidding, experience.messages[row])
        find_winners(bidding.auctions, bidding.totals, experience.forbidden[row], bidding.top)
        best = _total(bidding, bidding.top)
        top_bid = gauges[PAR] + common + (1.0 - terms.contrast) * best
        # Without a ceiling, the top bids' errors can feed on one another and inflate without end.
        worth = min(top_bid, highest)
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
        balance = income - (top_bid - regret) - terms.regret_penalty * regret
        _book(economy, terms, row, chosen, balance, worth)
        if is_watched:
            note(economy.journal, SETTLED, time, reward, income, top_bid - regret, balance)
            _note_booking(economy, row, balance)
        if terms.learning_rate:
            _update_gauges(gauges, terms.learning_rate, balance, top_bid)
            _discourage_masked(economy, terms, row, experience.forbidden[row], worth)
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
def _discourage_masked(economy: Economy, terms: Terms, row: int, forbidden: Flags, worth: float) -> None:
    """Teach masked choices to lose, so that the rules also act well when they are given no mask."""
    bidding, detour = economy.bidding, economy.detour
    for auction in range(len(detour)):
        for choice in range(bidding.auctions.first[auction], bidding.auctions.first[auction + 1]):
            if forbidden[choice]:
                lead = bidding.totals[bidding.top[auction]] - bidding.totals[choice]
                margin = _MASK_MARGIN * reward_scale(economy.gauges)
                if lead < margin:
                    for other in range(len(detour)):
                        detour[other] = choice if other == auction else bidding.top[other]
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
