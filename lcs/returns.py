"""What the default learner knows of the returns as a whole: their baseline, bounds and horizon."""

from typing import Any

import numpy as np

from ga.support.compiled import inner_kernel
from lcs.arrays import Floats, Ints, Struct
from lcs.replay import ReplayBuffer

FIRST_HORIZON = 100.0
_REWARD_SPAN = 20_000  # steps, of the running means of the rewards
_OUTLIER = 10.0  # times the range of all the other rewards
_STEP_DECAY = 5_000  # steps, after which the step scale may have fallen by √2
_LEAST_STEP_SCALE = 0.15
_EPSILON_DECAY = 40_000  # steps, after which exploration has fallen by √2
_TAIL = 0.1  # the share of the values that should lie on each side of the baseline, at least
_BASELINE_RATE = 0.2  # the share of the way to that range that the baseline moves in a generation
_UNSEEN = 1e300

_LEAST_HORIZON, _MOST_HORIZON = 10.0, 250.0
_CORRELATION_TIMES = 5.0  # in a horizon
_WAITS = 3.0  # for a reward, in a horizon
_SHORT_WAIT = 0.25  # the quantile of the waits that counts
_CLEAR_CORRELATION = 0.1  # a weaker one is taken for noise
_HORIZON_RATE = 0.35  # the share of the way, on a log scale, that one estimate moves the horizon


class ReturnStatistics(Struct):
    """Running statistics of the rewards, the values and the TD errors. A value is a cycle's top bid."""

    discount: float
    baseline: float  # the usual value. Bids are counted from it, so a constant in the rewards cancels
    mean_baseline: float  # goes with the rules' mean bids
    mean_abs_value: float  # counted from the baseline
    mean_abs_td_error: float
    peak_td_error: float  # the most that the mean has been since the bids last started from 0
    step_scale: float  # the share of the learning rate that is in force
    epsilon_scale: float  # and that of the exploration
    rewards: int  # how many have been noted
    mean_reward: float
    end_rate: float  # the share of steps that terminate their episode
    highest: float  # of the rewards, as are the rest
    next_highest: float
    lowest: float
    next_lowest: float
    best_final: float
    best_other: float


def new_statistics(discount: float | None) -> ReturnStatistics:
    stats = ReturnStatistics(step_scale=1, epsilon_scale=1, lowest=_UNSEEN, next_lowest=_UNSEEN)
    stats.discount = 1 - 1 / FIRST_HORIZON if discount is None else discount
    stats.highest = stats.next_highest = stats.best_final = stats.best_other = -_UNSEEN
    return stats


def adapt(stats: ReturnStatistics, steps: int, td_errors: Floats, values: Floats) -> None:
    """Adjust the baseline, the learning rate and the exploration after a generation.

    The baseline follows the values if nearly all lie on one side, since rules that carry an offset are noisy.
    The learning rate falls for as long as the bids predict little, since a faint pattern needs the evidence
    of many steps. Exploration falls as the steps go by.
    """
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
    stats.baseline += _BASELINE_RATE * (min(max(stats.baseline, low), high) - stats.baseline)
    variance = float(np.var(td_errors + values))
    explained = 1 - float(np.var(td_errors)) / variance if variance else 1.0
    stats.step_scale = min(1.0, max(2 * explained, (1 + steps / _STEP_DECAY) ** -0.5, _LEAST_STEP_SCALE))
    stats.epsilon_scale = (1 + steps / _EPSILON_DECAY) ** -0.5


def has_calmed(stats: ReturnStatistics) -> bool:
    """Say whether the TD errors of a task that never terminates have halved, so that its bids are old noise.

    A regulator's first steps cost many times what its later ones do, and so do the errors in their bids.
    """
    stats.peak_td_error = max(stats.peak_td_error, stats.mean_abs_td_error)
    return stats.best_final == -_UNSEEN and 2 * stats.mean_abs_td_error < stats.peak_td_error


@inner_kernel
def note_reward(stats: ReturnStatistics, reward: float, ended: bool) -> None:
    stats.next_highest = max(stats.next_highest, min(stats.highest, reward))
    stats.next_lowest = min(stats.next_lowest, max(stats.lowest, reward))
    stats.highest = max(stats.highest, reward)
    stats.lowest = min(stats.lowest, reward)
    if ended:
        stats.best_final = max(stats.best_final, reward)
    else:
        stats.best_other = max(stats.best_other, reward)
    stats.rewards += 1
    rate = 1.0 / min(stats.rewards, _REWARD_SPAN)
    stats.mean_reward += rate * (clip_outlier(stats, reward) - stats.mean_reward)
    stats.end_rate += rate * (ended - stats.end_rate)


@inner_kernel
def clip_outlier(stats: ReturnStatistics, reward: float) -> float:
    """Hold back a reward that lies far beyond all the others, until a second one confirms it."""
    low, high = stats.next_lowest, stats.next_highest
    if low <= reward <= high or low > high:
        return reward
    reach = _OUTLIER * (high - low or abs(high))
    return min(max(reward, low - reach), high + reach) if reach else reward


@inner_kernel
def reward_scale(stats: ReturnStatistics) -> float:
    """Return the range of the rewards, or their size if they are all alike."""
    low = clip_outlier(stats, stats.lowest)
    high = clip_outlier(stats, stats.highest)
    return max(0.0, high - low) or (abs(high) if stats.rewards else 0.0)


@inner_kernel
def return_bounds(stats: ReturnStatistics) -> tuple[float, float]:
    """Return the worst loss suffered for ever; and the best final reward, or the best other one for ever."""
    worst = clip_outlier(stats, stats.lowest) if stats.rewards else -_UNSEEN
    highest = clip_outlier(stats, stats.best_final) if stats.best_final > -_UNSEEN else -_UNSEEN
    if stats.best_other > -_UNSEEN:
        highest = max(highest, clip_outlier(stats, stats.best_other) / (1.0 - stats.discount))
    return min(0.0, worst) / (1.0 - stats.discount), highest


@inner_kernel
def are_values_flat(stats: ReturnStatistics) -> bool:
    """Say whether every step so far has paid just what the baseline predicted, so that all bids are alike."""
    return stats.mean_abs_td_error + stats.mean_abs_value <= 1e-9 * abs(stats.baseline)


@inner_kernel
def usual_value(stats: ReturnStatistics) -> float:
    """Return the value of a state that pays the mean reward, and ends at the mean rate."""
    return stats.mean_reward / (1.0 - stats.discount * (1.0 - stats.end_rate))


def move_horizon(stats: ReturnStatistics, replay: ReplayBuffer, rows: Ints, values: Floats) -> None:
    """Move the discount toward what these steps call for, and the baseline with it.

    A longer horizon adds to each state's value that of the states which follow it. Once those are no better
    or worse than any others, it adds only noise. So the horizon is a multiple of the values' correlation
    time. Only a long wait for a reward takes it past its first length.
    """
    rewards = replay.rewards[rows]
    terminal = replay.terminal[rows] != 0
    last = terminal | (np.diff(rows, append=-1) != 1)  # of a run of consecutive steps
    runs = np.cumsum(last) - last
    if terminal.any():  # an episode that goes round in circles says nothing of how far a good one must look
        returns = np.bincount(runs, rewards)
        is_good = (returns >= returns.mean() - 1e-9 * np.abs(returns).max())[runs]
        values, rewards, terminal, last, runs = (a[is_good] for a in (values, rewards, terminal, last, runs))
    lasting = _CORRELATION_TIMES * _correlation_time(values, runs, not terminal.any())
    if wanted := max(min(FIRST_HORIZON, lasting), _WAITS * _short_wait(rewards, terminal, last)):
        before = usual_value(stats)
        wanted = min(_MOST_HORIZON, max(_LEAST_HORIZON, wanted))
        stats.discount = 1 - (1 - stats.discount) ** (1 - _HORIZON_RATE) / wanted**_HORIZON_RATE
        stats.baseline += usual_value(stats) - before


def _correlation_time(values: Floats, runs: Ints, may_cycle: bool) -> float:
    """Add up the clear autocorrelations of the values. Return 0 if they never vary.

    A task that does not terminate may have a rhythm, such as a day's, whose swings count as well.
    """
    centred = values - values.mean()
    variance = float(centred @ centred)
    time, lag = 1.0, 1
    while variance and lag < min(len(values) // 4, FIRST_HORIZON):
        correlation = float(centred[lag:] @ (centred[:-lag] * (runs[lag:] == runs[:-lag]))) / variance
        if correlation < _CLEAR_CORRELATION and not may_cycle:
            break
        time += abs(correlation) * (1 + lag // 4) * (abs(correlation) >= _CLEAR_CORRELATION)
        lag += 1 + lag // 4
    return time if variance else 0.0


def _short_wait(rewards: Floats, terminal: Any, last: Any) -> float:
    """Return how many steps a short wait takes, until the reward changes or the episode terminates.

    The short waits show how long a reward must take. The long ones show only how poorly the agent plays.
    """
    begins = np.append(True, last[:-1])
    events = np.flatnonzero(terminal | (~begins & (rewards != np.roll(rewards, 1))))
    begun = np.maximum.accumulate(np.where(begins, np.arange(len(last)), 0))
    waits = events - np.maximum(np.append(-1, events[:-1]), begun[events] - 1)
    return float(np.quantile(waits, _SHORT_WAIT)) if len(waits) else 0.0
