"""The cycle of `lcs.ClassifierSystem`, in the order of Holland's diagram.

`act` runs on every step. `pay`, the bucket brigade, runs after every `STRETCH` of them, and
`lcs.market.Market` then lets discovery run when the ledger is full.
"""

import math
from typing import NamedTuple

from ga.kernels import Rng, uniform
from ga.support.compiled import Held, contents_of, inner_kernel, kernel
from lcs.arrays import Ints
from lcs.auction.atlas import (
    PAIRS_SEEN,
    locate,
    next_visit,
    note_arrival,
    note_choices,
    note_visit,
    pass_novelty_back,
)
from lcs.auction.bidding import gather_bids
from lcs.auction.choices import find_winners
from lcs.auction.exploration import (
    RECURRENCE,
    Explorer,
    add_noise,
    bid_novelty,
    is_travelling,
    note_payoff,
    note_recurrence,
)
from lcs.bucket_brigade.futility import note_move
from lcs.bucket_brigade.gauges import (
    DARING,
    DISCOUNT,
    PACE,
    PAR,
    REWARDS,
    ROUGHNESS,
    note_reward,
    says_nothing,
    usual_worth,
)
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
NOTED, FORGOTTEN = range(2)  # the entries of `System.times`
_NOVELTIES = 8 * STRETCH  # pairs whose novelty is passed back after a batch


class System(NamedTuple):
    senses: Senses
    experience: Experience
    economy: Economy
    explorer: Explorer
    terms: Terms
    rng: Rng
    times: Ints  # up to which outcomes have been noted, and from which stretches may be settled again
    clock: Ints  # the learner's. A collector has its own senses and experience; see `lcs.collector`


@kernel
def act(held: Held[System], reward: float, status: int) -> int:
    """Run a cycle up to the effectors. Return what `commit` does, or `perceive`'s code."""
    senses, experience, economy, explorer, terms, rng, _, clock = contents_of(held)
    bidding, gauges, atlas = economy.bidding, economy.gauges, explorer.atlas
    last, begins = experience.chosen[row_of(experience, experience.clock[COUNT] - 1)], status == FIRST

    # 1. The detectors post their messages on the list, beside those in the registers.
    row = perceive(senses, experience, reward, status)
    if row < ENDED:
        return row
    count = max(1, clock[COUNT])
    messages = experience.messages[row_of(experience, experience.clock[COUNT] - 1)]
    cell = -1 if status == TERMINATED else locate(atlas, explorer.bands, senses.board.readings, messages)
    if not begins:
        note_arrival(atlas, last, cell, rng)
    if row == ENDED:
        return row

    # 2. The rules that the list satisfies bid. On a journey, novelty bids in their place.
    horizon, is_lost = 1.0 / (1.0 - gauges[DISCOUNT]), terms.journeys > 0 and says_nothing(gauges)
    explorer.away[row] = is_lost or is_travelling(explorer, terms.journeys, count, begins, horizon, rng)
    if explorer.away[row]:
        bid_novelty(explorer, bidding.totals, cell, last, begins, rng)
    else:
        gather_bids(economy.population, bidding, messages)
        add_noise(bidding, terms.exploration * gauges[DARING], gauges[ROUGHNESS], rng)

    # 3. In each auction the highest total wins. The winners set the effectors, and post to the registers.
    find_winners(bidding.auctions, bidding.totals, senses.forbidden, experience.chosen[row])
    note_recurrence(explorer, note_choices(atlas, cell, experience.chosen[row], senses.forbidden), count)
    if len(atlas.previous):  # a collector's visits are noted when it hands them in
        note_visit(atlas, cell, experience.chosen[row, 0], row, count)
    return commit(senses, experience, row)


@kernel
def pay(held: Held[System]) -> None:
    """4. The bucket brigade settles the latest steps, then some earlier stretches, then some single steps."""
    system = contents_of(held)
    _, experience, economy, explorer, terms, rng, times, _ = system
    _note_outcomes(system)
    newest = experience.clock[COUNT] - 1
    oldest = max(times[FORGOTTEN], newest + 1 - min(terms.replay_span, len(experience.rewards)))
    sweeps = int(terms.sweeps * explorer.shares[RECURRENCE]) if explorer.atlas.counters[PAIRS_SEEN] else 0
    replays = int(terms.replays / math.sqrt(economy.gauges[PACE]))  # a faint pattern needs more evidence
    for turn in range(1 + replays + sweeps if economy.gauges[REWARDS] else 0):
        if turn <= replays:
            last = newest - int(uniform(rng) ** 2 * (newest - oldest)) if turn else newest
            first = max(oldest, last - STRETCH)
        else:
            first = next_visit(explorer.atlas, experience, oldest, rng)
            last = first if experience.terminal[row_of(experience, first)] else min(newest, first + 1)
        if first >= 0:
            settle(economy, experience, terms, first, last)
    pass_novelty_back(explorer.atlas, _NOVELTIES)


@inner_kernel
def _note_outcomes(system: System) -> None:
    """Take note of the steps whose outcomes have come. The first rewards of all set par."""
    _, experience, economy, explorer, _, _, times, _ = system
    newest, gauges = experience.clock[COUNT] - 1, economy.gauges
    is_first = gauges[REWARDS] == 0 and not economy.bidding.extent[0]
    oldest = max(times[NOTED], newest + 1 - len(experience.rewards))
    for time in range(oldest, newest + experience.terminal[row_of(experience, newest)]):
        row, times[NOTED] = row_of(experience, time), time + 1
        note_move(economy.futility, experience, time)
        if experience.chosen[row, 0] != NO_CHOICE:
            note_reward(gauges, experience.rewards[row], experience.terminal[row] != 0)
            note_payoff(explorer, experience.chosen[row, 0], experience.rewards[row])
    if is_first:
        gauges[PAR] = usual_worth(gauges)
