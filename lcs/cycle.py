"""The cycle of `lcs.ClassifierSystem`, in the order of Holland's diagram."""

from typing import NamedTuple

from ga.support.compiled import kernel
from ga.support.held import Held, contents_of
from ga.support.rng import Rng, uniform
from lcs.arrays import Ints
from lcs.auction.atlas import PAIRS_SEEN, locate, next_visit, note_arrival, note_choices, pass_novelty_back
from lcs.auction.bidding import gather_bids
from lcs.auction.choices import find_winners
from lcs.auction.exploration import Explorer, add_noise, bid_novelty, is_travelling, note_payoff
from lcs.bucket_brigade.gauges import DISCOUNT, PAR, REWARDS, ROUGHNESS, STAKE, note_reward, usual_worth
from lcs.bucket_brigade.settlement import Economy, settle
from lcs.experience import (
    COUNT,
    ENDED,
    FIRST,
    NO_CHOICE,
    TERMINATED,
    Experience,
    Senses,
    commit,
    perceive,
    row_of,
)
from lcs.parameters import Terms

STRETCH = 32  # steps in a batch, and in a replay


class System(NamedTuple):
    senses: Senses
    experience: Experience
    economy: Economy
    explorer: Explorer
    terms: Terms
    rng: Rng
    noted: Ints  # (1,): the steps whose rewards the gauges have seen


@kernel
def act(held: Held[System], reward: float, status: int) -> int:
    """Run a cycle up to the effectors. Return what `commit` does, or `perceive`'s code."""
    senses, experience, economy, explorer, terms, rng, _ = contents_of(held)
    bidding, gauges, atlas = economy.bidding, economy.gauges, explorer.atlas
    last = experience.chosen[row_of(experience, experience.clock[COUNT] - 1)]
    # The detectors post their messages on the list.
    row = perceive(senses, experience, reward, status)
    if row < ENDED:
        return row
    count, begins = experience.clock[COUNT], status == FIRST
    messages = experience.messages[row_of(experience, count - 1)]
    cell = -1 if status == TERMINATED else locate(atlas, explorer.bands, senses.board.readings, messages)
    if not begins:
        note_arrival(atlas, last, cell, rng)
        note_payoff(explorer, last[0], reward)
    if not begins:
        before = row_of(experience, count - (1 if status == TERMINATED else 2))
        idle = status != TERMINATED and cell == atlas.counters[3]
        for column in range(experience.readings.shape[1] if idle else 0):
            idle &= (
                experience.readings[before, column]
                == experience.readings[row_of(experience, count - 1), column]
            )
        economy.idle[before] = idle
        earlier = row_of(experience, before - 1)
        if economy.idle[earlier] and experience.chosen[earlier, 0] == last[0]:
            economy.repeats[last[0], 0] += 1
            economy.repeats[last[0], 1] += not idle
    if status != TERMINATED:
        economy.idle[row_of(experience, count - 1)] = False
    if row == ENDED:
        return row
    # The rules that the list satisfies bid.
    gather_bids(economy.population, bidding, messages)
    horizon, is_lost = (
        1.0 / (1.0 - gauges[DISCOUNT]),
        gauges[ROUGHNESS] + gauges[STAKE] <= 1e-9 * abs(gauges[PAR]),
    )
    explorer.away[row] = is_travelling(explorer, terms, rng, count, begins, horizon, is_lost)
    if explorer.away[row]:
        bid_novelty(explorer, bidding, cell, last, begins, rng, terms.x2)
    else:
        add_noise(explorer, bidding, terms, rng, gauges[ROUGHNESS], cell)
    # The highest bidders win, and post to the effectors and the registers.
    find_winners(bidding.auctions, bidding.totals, senses.forbidden, experience.chosen[row])
    recurs = (
        atlas.pairs[cell * len(bidding.totals) + experience.chosen[row, 0], 0] > 0
        and not explorer.bands.any()
    )
    explorer.home[1] += (recurs - explorer.home[1]) / min(count, 1000)
    note_choices(atlas, cell, experience.chosen[row], senses.forbidden, row, count)
    return commit(senses, experience, row)


@kernel
def pay(held: Held[System]) -> None:
    """Run the bucket brigade over the latest steps, then some earlier stretches, then some single steps."""
    _, experience, economy, explorer, terms, rng, noted = contents_of(held)
    newest, gauges = experience.clock[COUNT] - 1, economy.gauges
    is_first = gauges[REWARDS] == 0 and not economy.bidding.extent[0]
    for time in range(noted[0], newest + experience.terminal[row_of(experience, newest)]):
        row, noted[0] = row_of(experience, time), time + 1
        if experience.chosen[row, 0] != NO_CHOICE:
            note_reward(gauges, experience.rewards[row], experience.terminal[row] != 0)
    if is_first:
        gauges[PAR] = usual_worth(gauges) if terms.par_rate > 0 else 0.0
    oldest = max(0, newest + 1 - min(terms.replay_span, len(experience.rewards)))
    for turn in range(
        1
        + terms.replays
        + (
            int(terms.sweeps * (explorer.home[1] if terms.recur_sweeps else 1))
            if explorer.atlas.counters[PAIRS_SEEN]
            else 0
        )
    ):
        if turn <= terms.replays:
            last = (
                newest - int(uniform(rng) ** terms.recency * (newest - max(oldest, terms.forget * newest)))
                if turn
                else newest
            )
            first = max(oldest, last - STRETCH)
        else:
            first = next_visit(explorer.atlas, experience, oldest, rng)
            last = first if experience.terminal[row_of(experience, first)] else min(newest, first + 1)
        if first >= 0 and gauges[REWARDS]:
            settle(economy, experience, terms, first, last)
    pass_novelty_back(explorer.atlas, 16 * STRETCH)
