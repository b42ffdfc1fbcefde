"""How far ahead the agent looks: no further than its good episodes need.

With a discount near 1, a wasted step costs less than the error in a bid, and the agent can walk in
circles. With a low one, it takes risks to finish sooner.
"""

import math

import numpy as np

from ga.support.compiled import inlined_kernel
from lcs.arrays import Floats
from lcs.experience import FIRST, MIDDLE, TERMINATED
from lcs.parameters import Terms

_TOTAL, _LENGTH, _MEAN_RETURN, _LOG_GOOD_LENGTH = range(4)
_RATE = 0.03  # of the running means, an episode
_LONG = 100.0  # steps


def new_horizon() -> Floats:
    return np.array([0.0, 0.0, 0.0, math.log(_LONG)])


@inlined_kernel
def note_step(horizon: Floats, reward: float, status: int) -> None:
    """Follow the usual length of the episodes that earn the mean return or more. Time-outs count as long."""
    if status == FIRST:
        horizon[_TOTAL] = horizon[_LENGTH] = 0.0
        return
    horizon[_TOTAL] += reward
    horizon[_LENGTH] += 1.0
    if status != MIDDLE:
        horizon[_MEAN_RETURN] += _RATE * (horizon[_TOTAL] - horizon[_MEAN_RETURN])
        if horizon[_TOTAL] >= horizon[_MEAN_RETURN]:
            length = horizon[_LENGTH] if status == TERMINATED else _LONG
            horizon[_LOG_GOOD_LENGTH] += _RATE * (math.log(length) - horizon[_LOG_GOOD_LENGTH])


@inlined_kernel
def current_discount(horizon: Floats, terms: Terms) -> float:
    """Look 20 steps ahead when good episodes take about 13, and 100 when they take about 28."""
    steps_ahead = math.exp(2.0 * horizon[_LOG_GOOD_LENGTH]) / 8.0
    return min(terms.discount, max(terms.least_discount, 1.0 - 1.0 / steps_ahead))
