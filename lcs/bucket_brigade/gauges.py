"""What the bucket brigade knows of the rewards as a whole."""

import numpy as np

from ga.support.compiled import inner_kernel
from lcs.arrays import Floats

# The entries of the gauges.
(
    DISCOUNT,
    PAR,  # the usual worth of a situation. Bids are counted from it, so a constant in the rewards cancels
    ROUGHNESS,  # the usual size of a balance
    REWARDS,  # how many have been noted
    MEAN_REWARD,
    MEAN_END,  # the share of steps that terminate their episode
    HIGHEST,
    NEXT_HIGHEST,
    LOWEST,
    NEXT_LOWEST,
    BEST_FINAL,
    BEST_OTHER,
    STAKE,  # the usual distance of a top bid from par
    PACE,  # the share of the learning rate that is in force
    DARING,  # and of the exploration
    ROUGHEST,  # the most that the roughness has been since the bids last started from nothing
) = range(16)
_SPAN = 20_000  # steps, of the running means
_FREAK = 10.0  # times the range of all the other rewards
_SLOWING, _LEAST_PACE = 5_000, 0.15
_CALMING = 40_000  # steps
_FEW, _FOLLOWING = 0.1, 0.2  # the share of the top bids, and of the way that par moves in a generation
_CALMER = 2
_NONE = 1e300


def new_gauges(discount: float) -> Floats:
    gauges = np.zeros(16)
    gauges[[DISCOUNT, PACE, DARING]] = discount, 1, 1
    gauges[[HIGHEST, NEXT_HIGHEST, BEST_FINAL, BEST_OTHER]], gauges[[LOWEST, NEXT_LOWEST]] = -_NONE, _NONE
    return gauges


def follow_the_bids(gauges: Floats, worths: Floats) -> None:
    """Move par toward the top bids if nearly all lie on one side. Rules that carry an offset are noisy."""
    low, high = np.quantile(worths, [_FEW, 1 - _FEW])
    gauges[PAR] += _FOLLOWING * (min(max(gauges[PAR], low), high) - gauges[PAR])


def is_outgrown(gauges: Floats) -> bool:
    """Say whether a task that never terminates has calmed so much that its bids are mostly old noise.

    A regulator's first steps cost many times what its later ones do, and so do the errors in their bids.
    """
    gauges[ROUGHEST] = max(gauges[ROUGHEST], gauges[ROUGHNESS])
    return bool(gauges[BEST_FINAL] == -_NONE and _CALMER * gauges[ROUGHNESS] < gauges[ROUGHEST])


def set_pace(gauges: Floats, steps: int, balances: Floats, worths: Floats) -> None:
    """Explore less as the steps go by. And settle more gently for as long as the bids foretell little.

    A faint pattern needs the evidence of many steps, which a high learning rate would wash away.
    """
    spread = float(np.var(balances + worths))
    foretold = 1 - float(np.var(balances)) / spread if spread else 1.0
    gauges[PACE] = min(1.0, max(2 * foretold, (1 + steps / _SLOWING) ** -0.5, _LEAST_PACE))
    gauges[DARING] = (1 + steps / _CALMING) ** -0.5


@inner_kernel
def note_reward(gauges: Floats, reward: float, ended: bool) -> None:
    gauges[NEXT_HIGHEST] = max(gauges[NEXT_HIGHEST], min(gauges[HIGHEST], reward))
    gauges[NEXT_LOWEST] = min(gauges[NEXT_LOWEST], max(gauges[LOWEST], reward))
    gauges[HIGHEST], gauges[LOWEST] = max(gauges[HIGHEST], reward), min(gauges[LOWEST], reward)
    best = BEST_FINAL if ended else BEST_OTHER
    gauges[best] = max(gauges[best], reward)
    gauges[REWARDS] += 1
    rate = 1.0 / min(gauges[REWARDS], _SPAN)
    gauges[MEAN_REWARD] += rate * (believed(gauges, reward) - gauges[MEAN_REWARD])
    gauges[MEAN_END] += rate * (ended - gauges[MEAN_END])


@inner_kernel
def believed(gauges: Floats, reward: float) -> float:
    """Hold back a reward that lies far beyond all the others, until a second shows that it was no freak."""
    low, high = gauges[NEXT_LOWEST], gauges[NEXT_HIGHEST]
    if low <= reward <= high or low > high:
        return reward
    reach = _FREAK * (high - low or abs(high))
    return float(min(max(reward, low - reach), high + reach)) if reach else reward


@inner_kernel
def reward_scale(gauges: Floats) -> float:
    """Return the range of the rewards, or their size if they are all alike."""
    high, low = believed(gauges, gauges[HIGHEST]), believed(gauges, gauges[LOWEST])
    return max(0.0, high - low) or (abs(high) if gauges[REWARDS] else 0.0)


@inner_kernel
def ceiling(gauges: Floats) -> float:
    """No return can pass the best final reward, or the best other reward received for ever."""
    final, other = gauges[BEST_FINAL], gauges[BEST_OTHER]
    lasting = believed(gauges, other) / (1.0 - gauges[DISCOUNT]) if other > -_NONE else -_NONE
    return max(believed(gauges, final) if final > -_NONE else -_NONE, lasting)


@inner_kernel
def floor(gauges: Floats) -> float:
    """No return can fall below the worst loss suffered for ever."""
    worst = believed(gauges, gauges[LOWEST]) if gauges[REWARDS] else -_NONE
    return float(min(0.0, worst) / (1.0 - gauges[DISCOUNT]))


@inner_kernel
def says_nothing(gauges: Floats) -> bool:
    """Say whether every step so far has paid just what par foretold, so that all bids are alike."""
    return bool(gauges[ROUGHNESS] + gauges[STAKE] <= 1e-9 * abs(gauges[PAR]))


@inner_kernel
def usual_worth(gauges: Floats) -> float:
    """Return what a situation is worth if it pays the mean reward, and ends at the mean rate."""
    return float(gauges[MEAN_REWARD] / (1.0 - gauges[DISCOUNT] * (1.0 - gauges[MEAN_END])))
