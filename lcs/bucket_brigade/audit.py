"""Settling the latest steps afresh without paying anyone, to see what the rules make of them now."""

from typing import NamedTuple

import numpy as np

from lcs.arrays import Flags, Floats, Ints, Money
from lcs.bucket_brigade.gauges import DISCOUNT, PAR, usual_worth
from lcs.bucket_brigade.horizon import next_discount
from lcs.bucket_brigade.ledger import FILLED, new_ledger
from lcs.bucket_brigade.settlement import Economy, settle
from lcs.experience import Experience, stored_times
from lcs.parameters import Terms

HORIZON_STEPS = 4_096  # audited to find the horizon


class Audit(NamedTuple):
    """One entry for each step that had an outcome, oldest first."""

    times: range  # of all the steps covered
    rows: Ints  # of experience
    worths: Floats  # the top bids
    balances: Money  # of that step alone


def audit(economy: Economy, past: Experience, terms: Terms, bids: Money, steps: int) -> Audit:
    """Settle this many steps by these bids."""
    times, ledger = stored_times(past)[-steps:], new_ledger(len(economy.bidding.top), steps)
    unpaid = terms._replace(learning_rate=0.0, trace_decay=0.0, futility=0.0)
    economy = economy._replace(bidding=economy.bidding._replace(bids=bids), ledger=ledger)
    settle(economy, past, unpaid, times.start, times.stop - 1)
    filled = ledger.counts[FILLED]
    return Audit(
        times, ledger.rows[:filled][::-1], ledger.worths[:filled][::-1], ledger.balances[:filled][::-1]
    )


def balances_by_step(found: Audit, past: Experience) -> Floats:
    """Return a balance for each step covered, or NaN where there is none."""
    balances = np.full(len(found.times), np.nan)
    balances[(found.rows - found.times.start) % len(past.rewards)] = found.balances
    return balances


def move_horizon(gauges: Floats, found: Audit, past: Experience, away: Flags) -> None:
    """Move the discount by the steps that were not on a journey, and par with it."""
    at_home = away[found.rows] == 0
    if at_home.sum() < HORIZON_STEPS // 8:
        return
    rows, before = found.rows[at_home], usual_worth(gauges)
    terminal = past.terminal[rows] != 0
    last = terminal | (np.diff(rows, append=-1) != 1)
    gauges[DISCOUNT] = next_discount(
        gauges[DISCOUNT], found.worths[at_home], past.rewards[rows], terminal, last
    )
    gauges[PAR] += usual_worth(gauges) - before
