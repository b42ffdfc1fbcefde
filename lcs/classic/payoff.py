"""Rewards of any scale and sign, made into the payoffs that strength needs: from 0 to 1."""

import numpy as np

from ga.support.compiled import inlined_kernel
from lcs.arrays import Floats

LIFT, LARGEST = range(2)  # the entries of a gauge


def new_gauge() -> Floats:
    return np.zeros(2)


@inlined_kernel
def payoff(gauge: Floats, reward: float, final: bool, discount: float) -> float:
    """Lift a reward until none seen so far is negative, and divide it by the largest.

    A lift of K on an episode's last reward and of (1 - γ) K on the others raises every discounted
    return by K. An equal lift on all would instead pay the agent to prolong its episodes.
    """
    share = 1.0 if final else 1.0 - discount
    gauge[LIFT] = max(gauge[LIFT], -reward / share)
    lifted = max(0.0, share * (reward / share + gauge[LIFT]))
    gauge[LARGEST] = max(gauge[LARGEST], lifted)
    return float(lifted / gauge[LARGEST]) if lifted > 0.0 else 0.0
