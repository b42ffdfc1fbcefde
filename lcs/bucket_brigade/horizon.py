"""How far ahead the agent looks: as far as looking further would still change its bids.

A longer horizon adds to each situation's worth that of the situations which follow it. Once those are no
better or worse than any others, it adds only noise. So the horizon is a multiple of the time for which
the top bid stays above or below its mean. It also spans the usual wait for a reward.
"""

import os

import numpy as np

from lcs.arrays import Floats

FIRST_HORIZON = 100.0
_LEAST, _MOST = float(os.environ.get("HMIN", 10)), float(os.environ.get("HMAX", 1000))
_MULTIPLE = float(os.environ.get("HMULT", 8))
_WAIT = float(os.environ.get("HWAIT", 1))
_RATE = 0.3  # the share of the way, on a log scale, that one estimate moves the horizon


def next_discount(discount: float, worths: Floats, rewards: Floats, terminal: Floats, last: Floats) -> float:
    """Move the discount toward what consecutive steps call for. `last` marks the ends of their runs."""
    centred = worths - worths.mean()
    spread = float(centred @ centred)
    if spread == 0:
        return discount
    runs, lasting, lag = np.cumsum(last) - last, 1.0, 1
    while lag < len(worths) // 4:
        likeness = float(centred[lag:] @ (centred[:-lag] * (runs[lag:] == runs[:-lag]))) / spread
        if likeness < 0.05:
            break
        lasting += likeness * (1 + lag // 4)
        lag += 1 + lag // 4
    events = np.flatnonzero(terminal[1:] | (rewards[1:] != rewards[:-1]) & ~last[:-1] & ~last[1:]) + 1
    begun = np.maximum.accumulate(np.where(np.append(True, last[:-1]), np.arange(len(last)) - 1, -1))
    waits = events - np.maximum(np.append(-1, events[:-1]), begun[events])
    wait = float(waits @ waits / waits.sum()) if len(waits) else 1 / (1 - discount)
    wanted = min(_MOST, max(_LEAST, _MULTIPLE * lasting, _WAIT * wait))
    return float(1 - (1 - discount) ** (1 - _RATE) / wanted**_RATE)
