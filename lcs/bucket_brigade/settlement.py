"""The bucket brigade: winners pay their bid, and are paid the reward and the next auction's top bid.

Steps are settled from last to first, so that credit crosses a long chain in one pass.
"""

from typing import NamedTuple

from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, uniform
from lcs.arrays import Floats
from lcs.auction.bidding import Accounts, Bidding, gather_bids, pay_winners
from lcs.auction.decision import best_offer
from lcs.auction.exploration import Explorer, next_visit
from lcs.bucket_brigade.horizon import current_discount
from lcs.bucket_brigade.ledger import Ledger, record
from lcs.experience import COUNT, MEMORY, NO_OFFER, Experience, row_of
from lcs.message_list import is_allowed
from lcs.parameters import Terms
from lcs.population.store import Population

STRETCH = 32  # steps in a batch, and in a replay
CEILING, LARGEST_REWARD, ROUGHNESS, DISCOUNT = range(4)  # the entries of `Economy.gauges`
_ROUGHNESS_SPAN = 1_000  # settlements, over which the size of the balance is averaged
_MASK_MARGIN = 0.05  # of the largest reward


class Economy(NamedTuple):
    population: Population
    bidding: Bidding
    accounts: Accounts
    ledger: Ledger
    gauges: Floats


@kernel
def settle_batch(
    economy: Economy, experience: Experience, explorer: Explorer, terms: Terms, rng: Rng
) -> None:
    """Settle the latest steps, then some earlier stretches, then some single steps."""
    economy.gauges[DISCOUNT] = current_discount(explorer.horizon, terms)
    newest = experience.clock[COUNT] - 1
    oldest = max(0, newest + 1 - min(terms.replay_span, len(experience.offers)))
    for turn in range(1 + terms.replays + terms.sweeps):
        if turn <= terms.replays:
            last = newest - int(uniform(rng) ** 2 * (newest - oldest)) if turn else newest
            first = max(oldest, last - STRETCH)
        else:
            first = next_visit(explorer, experience, oldest, rng)
            last = first if experience.terminal[row_of(experience, first)] else min(newest, first + 1)
        if first >= 0:
            settle(economy, experience, terms, first, last)


@inlined_kernel
def settle(economy: Economy, experience: Experience, terms: Terms, first: int, last: int) -> None:
    """Settle the steps from `last` back to `first`. Unless it ended an episode, `last` only pays."""
    totals, gauges, memory = economy.bidding.totals, economy.gauges, experience.clock[MEMORY]
    payment = 0.0
    for time in range(last, first - 1, -1):
        row = row_of(experience, time)
        offer, ended = experience.offers[row], experience.terminal[row]
        gather_bids(economy.population, economy.bidding, experience.messages[row])
        top = best_offer(totals, experience.forbidden[row], memory)
        # Without a ceiling, the top bids' errors can feed on one another and inflate without end.
        worth = min(totals[top], gauges[CEILING])
        if offer == NO_OFFER or (time == last and not ended):
            payment = worth
            continue
        reward = experience.rewards[row]
        income = reward if ended else reward + gauges[DISCOUNT] * payment
        regret = totals[top] - totals[offer]
        balance = income - totals[offer] - terms.regret_penalty * regret
        _book(economy, terms, row, offer, balance)
        _update_gauges(gauges, reward, reward if ended else reward / (1.0 - gauges[DISCOUNT]), balance)
        _discourage_masked(economy, experience, terms, row, top)
        # What followed a detour counts only as far as the bids are too rough to call it one.
        tolerated = terms.detour_tolerance * gauges[ROUGHNESS]
        trust = tolerated / (tolerated + regret) if regret > 0.0 else 1.0
        payment = worth + terms.trace_decay * trust * (income - worth)


@inlined_kernel
def _discourage_masked(economy: Economy, experience: Experience, terms: Terms, row: int, top: int) -> None:
    """Teach masked offers to lose, so that the rules also act well when they are given no mask."""
    totals, margin = economy.bidding.totals, _MASK_MARGIN * economy.gauges[LARGEST_REWARD]
    for offer in range(len(totals)):
        masked = not is_allowed(experience.forbidden[row], offer, experience.clock[MEMORY])
        if masked and totals[offer] > totals[top] - margin:
            _book(economy, terms, row, offer, totals[top] - 2.0 * margin - totals[offer])


@inlined_kernel
def _book(economy: Economy, terms: Terms, row: int, offer: int, balance: float) -> None:
    dilution = pay_winners(economy.bidding, economy.accounts, offer, terms.learning_rate * balance)
    record(economy.ledger, row, offer, balance, terms.learning_rate * dilution)


@inlined_kernel
def _update_gauges(gauges: Floats, reward: float, lasting_worth: float, balance: float) -> None:
    # No return can pass the best final reward, or the best other reward received for ever.
    gauges[CEILING] = max(gauges[CEILING], lasting_worth)
    gauges[LARGEST_REWARD] = max(gauges[LARGEST_REWARD], abs(reward))
    gauges[ROUGHNESS] += (abs(balance) - gauges[ROUGHNESS]) / _ROUGHNESS_SPAN
