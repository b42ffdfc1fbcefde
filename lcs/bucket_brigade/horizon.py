"""How far ahead the agent looks: as far as looking further would still change its bids.

A longer horizon adds to each situation's worth that of the situations which follow it. Once those are no
better or worse than any others, it adds only noise. So the horizon is a multiple of the time for which
the top bid stays above or below its mean. Only a long wait for a reward takes it past its first value.
"""

from typing import Any

import numpy as np

from lcs.arrays import Floats, Ints

FIRST_HORIZON = 100.0
_LEAST, _MOST = 10.0, 250.0
_MULTIPLE = 5.0  # of the time for which the top bid lasts
_WAIT = 3.0  # the multiple of the wait for a reward
_SHORT = 0.25  # the quantile of the waits that counts
_CLEAR = 0.1  # an autocorrelation below this is taken for noise
_RATE = 0.35  # the share of the way, on a log scale, that one estimate moves the horizon


def next_discount(discount: float, worths: Floats, rewards: Floats, terminal: Any, last: Any) -> float:
    """Move the discount toward what consecutive steps call for. `last` marks the ends of their runs."""
    runs = np.cumsum(last) - last
    if terminal.any():  # an episode that goes round in circles says nothing of how far a good one must look
        returns = np.bincount(runs, rewards)
        is_good = (returns >= returns.mean() - 1e-9 * np.abs(returns).max())[runs]
        worths, rewards, terminal, last, runs = (a[is_good] for a in (worths, rewards, terminal, last, runs))
    wanted = max(
        min(FIRST_HORIZON, _MULTIPLE * _lasting(worths, runs, not terminal.any())),
        _WAIT * _wait(rewards, terminal, last),
    )
    if not wanted:
        return discount
    return float(1 - (1 - discount) ** (1 - _RATE) / min(_MOST, max(_LEAST, wanted)) ** _RATE)


def _lasting(worths: Floats, runs: Ints, may_cycle: bool) -> float:
    """Add up the top bid's clear autocorrelations. Return 0 if it never varies.

    A task that does not terminate may have a rhythm, such as a day's, whose swings count as well.
    """
    centred = worths - worths.mean()
    spread, lasting, lag = float(centred @ centred), 1.0, 1
    while spread and lag < min(len(worths) // 4, FIRST_HORIZON):
        likeness = float(centred[lag:] @ (centred[:-lag] * (runs[lag:] == runs[:-lag]))) / spread
        if likeness < _CLEAR and not may_cycle:
            break
        lasting += abs(likeness) * (1 + lag // 4) * (abs(likeness) >= _CLEAR)
        lag += 1 + lag // 4
    return lasting if spread else 0.0


def _wait(rewards: Floats, terminal: Any, last: Any) -> float:
    """Return how many steps a short wait takes, until the reward changes or the episode terminates.

    The short waits show how long a reward must take. The long ones show only how poorly the agent plays.
    """
    begins = np.append(True, last[:-1])
    events = np.flatnonzero(terminal | (~begins & (rewards != np.roll(rewards, 1))))
    begun = np.maximum.accumulate(np.where(begins, np.arange(len(last)), 0))
    waits = events - np.maximum(np.append(-1, events[:-1]), begun[events] - 1)
    return float(np.quantile(waits, _SHORT)) if len(waits) else 0.0
