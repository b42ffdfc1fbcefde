"""Confidence intervals of a mean, from Student's t distribution."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """A mean and the ends of its 95% confidence interval. What too few values cannot tell is NaN."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        margin = self.high - self.mean
        if math.isnan(self.mean):
            return "-"
        return _short(self.mean, 4) + ("" if math.isnan(margin) else f" ± {_short(margin, 2)}")


def mean_interval(values: Sequence[float]) -> Interval:
    count = len(values)
    mean = statistics.mean(values) if count else math.nan
    margin = critical_t(count - 1) * statistics.stdev(values) / math.sqrt(count) if count > 1 else math.nan
    return Interval(mean, mean - margin, mean + margin)


def critical_t(degrees: int) -> float:
    """Return the t that |T| stays under with chance `CONFIDENCE`, for these degrees of freedom."""
    from scipy.special import stdtrit  # far quicker to import than scipy.stats

    return float(stdtrit(degrees, (1 + CONFIDENCE) / 2))


def _short(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"
