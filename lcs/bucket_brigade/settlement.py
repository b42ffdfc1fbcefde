"""The bucket brigade: winners pay their bid, and are paid the reward and the next cycle's top bid.

Steps are settled from last to first, so that credit crosses a long chain in one pass.
"""

from typing import NamedTuple

from ga.support.compiled import inlined_kernel, kernel
from lcs.arrays import Flags, Floats, Ints
from lcs.auction.bidding import Bidding, gather_bids
from lcs.auction.choices import find_winners
from lcs.bucket_brigade.accounts import Accounts, pay_winners
from lcs.bucket_brigade.gauges import DISCOUNT, PAR, ROUGHNESS, STAKE, believed, ceiling, reward_scale
from lcs.bucket_brigade.ledger import UNTAXED, Ledger, record
from lcs.experience import NO_CHOICE, Experience, row_of
from lcs.parameters import Terms
from lcs.population.store import Population

_ROUGHNESS_SPAN = 1_000  # settlements, over which the size of the balance is averaged
_MASK_MARGIN = 0.05  # of the range of the rewards


class Economy(NamedTuple):
    population: Population
    bidding: Bidding
    accounts: Accounts
    ledger: Ledger
    gauges: Floats
    detour: Ints  # scratch space, by auction
    idle: Flags  # by row
    repeats: Floats  # (choices, 2)


@inlined_kernel
def is_trap(repeats: Floats) -> bool:
    return repeats[0] > 20 and repeats[1] < 0.005 * repeats[0]


@kernel
def settle(economy: Economy, experience: Experience, terms: Terms, first: int, last: int) -> None:
    """Settle the steps from `last` back to `first`. Unless it ended an episode, `last` only pays."""
    bidding, gauges = economy.bidding, economy.gauges
    payment, highest = 0.0, ceiling(gauges)
    for time in range(last, first - 1, -1):
        row = row_of(experience, time)
        chosen, ended = experience.chosen[row], experience.terminal[row]
        common = gather_bids(economy.population, bidding, experience.messages[row])
        find_winners(bidding.auctions, bidding.totals, experience.forbidden[row], bidding.top)
        best = total_of(bidding, bidding.top)
        top_bid = gauges[PAR] + common + (1.0 - terms.contrast) * best
        # Without a ceiling, the top bids' errors can feed on one another and inflate without end.
        worth = min(top_bid, highest)
        if chosen[0] == NO_CHOICE or (time == last and not ended):
            payment = worth
            continue
        income = believed(gauges, experience.rewards[row]) + (0.0 if ended else gauges[DISCOUNT] * payment)
        is_futile = terms.futility > 0 and not ended and economy.idle[row] and is_trap(economy.repeats[chosen[0]])
        if is_futile:
            reward = experience.rewards[row]
            loss = max(0.0, worth - reward / (1.0 - gauges[DISCOUNT]))
            income = reward + gauges[DISCOUNT] * worth - min(loss, terms.futility * gauges[ROUGHNESS])
        regret = best - total_of(bidding, chosen)
        balance = income - (top_bid - regret) - terms.regret_penalty * regret
        _book(economy, terms, row, chosen, balance, worth)
        gauges[PAR] += terms.par_rate * balance
        gauges[ROUGHNESS] += (abs(balance) - gauges[ROUGHNESS]) / _ROUGHNESS_SPAN
        gauges[STAKE] += (abs(top_bid - gauges[PAR]) - gauges[STAKE]) / _ROUGHNESS_SPAN
        if terms.learning_rate:
            _discourage_masked(economy, terms, row, experience.forbidden[row])
        # What followed a detour counts only as far as the bids are too rough to call it one.
        tolerated = terms.detour_tolerance * gauges[ROUGHNESS]
        trust = tolerated / (tolerated + regret) if regret > 0.0 else 1.0
        payment = worth + (not is_futile) * terms.trace_decay * trust * (
            income + terms.refund * (1 - terms.regret_penalty) * regret - worth
        )


@inlined_kernel
def total_of(bidding: Bidding, chosen: Ints) -> float:
    total = 0.0
    for choice in chosen:
        total += bidding.totals[choice]
    return total


@inlined_kernel
def _discourage_masked(economy: Economy, terms: Terms, row: int, forbidden: Flags) -> None:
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
                    _book(economy, terms, row, detour, lead - 2.0 * margin, 0.0)


@kernel
def _book(economy: Economy, terms: Terms, row: int, chosen: Ints, balance: float, worth: float) -> None:
    ledger = economy.ledger
    record(ledger, row, chosen, economy.bidding.top, balance, worth)
    ledger.counts[UNTAXED] += 1
    if terms.learning_rate:
        if terms.clip:
            balance = min(
                max(balance, -terms.clip * economy.gauges[ROUGHNESS]), terms.clip * economy.gauges[ROUGHNESS]
            )
        dilution = pay_winners(
            economy.bidding, economy.accounts, chosen, terms.learning_rate * balance, terms.contrast
        )
        ledger.exposure[0] += terms.learning_rate * dilution
