"""A feature is one field of a message: what its levels mean, in bits and in the environment's words."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ga.support.checks import check_integer
from lcs.arrays import Floats, Levels
from lcs.detectors.formulas import Formula

MAX_LEVELS = 65_535
MAX_THRESHOLDS = 255


@dataclass(frozen=True, kw_only=True)
class Feature:
    """One number, observed or computed, and how it becomes a level from 0 to `size` - 1.

    Attributes
    ----------
    thresholds
        A measured feature's level is the number of thresholds that it exceeds. With None, the
        feature is discrete, and its level is its value less `start`.
    ordered
        Whether a condition may accept a range of levels. If not, it accepts one level, all but one, or all.
    calibrates
        Whether the thresholds follow the observations.
    values
        Each level's value, for a measured feature that has taken only a few.
    value_names
        Each level's name, if any.
    single
        Whether its readings are float32, in which a number such as 0.3 lies a little off its digits.
    formula
        How a bred detector computes it. Empty for a number of the observation.
    """

    name: str
    size: int
    start: int = 0
    thresholds: tuple[float, ...] | None = None
    ordered: bool = False
    calibrates: bool = False
    values: tuple[float, ...] = ()
    value_names: tuple[str, ...] = ()
    single: bool = False
    formula: Formula = ()

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, *self.value_names)):
            raise ValueError(
                f"the names of features and values must be text, as those of {self.name!r} are not"
            )
        check_integer(f"the number of values of {self.name!r}", self.size, 1, MAX_LEVELS)
        check_integer(f"the first value of {self.name!r}", self.start, -(2**52), 2**52)
        if {len(self.values), len(self.value_names)} - {0, self.size}:
            raise ValueError(f"{self.name!r} has {self.size} values, and needs a name for each")
        if (cuts := self.thresholds) is not None:
            rising = all(map(math.isfinite, cuts)) and all(a < b for a, b in pairwise(cuts))
            if not rising or len(cuts) > MAX_THRESHOLDS or len(cuts) != self.size - 1:
                raise ValueError(
                    f"the thresholds of {self.name!r} must be at most {MAX_THRESHOLDS} finite, rising numbers"
                )

    @property
    def remembers(self) -> bool:
        """Whether its formula reads the episode so far."""
        return any(term.kind.remembers for term in self.formula)

    @property
    def cuts(self) -> tuple[float, ...]:
        """What readings are compared with. A float32 counts as equal to the number that it prints as."""
        if not self.single:
            return self.thresholds or ()
        cuts = np.array(self.thresholds or (), np.float64)
        with np.errstate(over="ignore"):
            nearest = cuts.astype(np.float32)
            printed = nearest.astype(str).astype(np.float64)
            exact = nearest.astype(np.float64)
            at_most = printed == cuts
            under = np.nextafter(printed, -np.inf) == cuts
            cuts[at_most] = np.maximum(cuts, exact)[at_most]
            cuts[under] = np.minimum(cuts, np.nextafter(exact, -np.inf))[under]
        return tuple(np.maximum.accumulate(cuts).tolist())

    def label(self, level: int) -> str:
        """Name the value of a level, for a feature that is discrete or has `values`."""
        if self.value_names:
            return self.value_names[level]
        return f"{self.values[level]:.7g}" if self.values else str(self.start + level)

    def describe(self, low: int, high: int) -> str:
        """Say which values a gene's ends stand for; "" if they stand for all."""
        if (left_out := self.left_out(low, high)) is not None:
            low = high = left_out
        elif (low, high) == (0, self.size - 1):
            return ""
        if low == high and (self.thresholds is None or self.values):
            return f"{self.name} {'=' if left_out is None else '!='} {self.label(low)}"
        return "not " * (left_out is not None) + describe_range(self.name, *self.ends(low, high, True))

    def ends(self, low: int, high: int, as_written: bool = False) -> tuple[float, float]:
        """Return the number that a range of levels lies above, and the highest in it. See `cuts`."""
        cuts = (self.thresholds if as_written else self.cuts) or range(self.start, self.start + self.size)
        return cuts[low - 1] if low else -math.inf, cuts[high] if high < self.size - 1 else math.inf

    def levels_of(self, readings: Floats) -> Levels:
        if self.thresholds is None:
            return (readings - self.start).clip(0, self.size - 1).astype(np.uint16)
        return np.searchsorted(self.cuts, readings).astype(np.uint16)

    def typical_readings(self) -> Floats:
        """Return a reading on each level."""
        if self.thresholds is None:
            return self.start + np.arange(self.size, dtype=np.float64)
        cuts = self.thresholds or (0.0,)
        reach = (cuts[-1] - cuts[0]) / 5 or abs(cuts[0]) or 1  # for the outer levels, which have no end
        return np.array(self.values or midpoints(np.array([cuts[0] - reach, *cuts, cuts[-1] + reach])))

    def left_out(self, low: int, high: int) -> int | None:
        """Return the one level that a gene refuses, if it says "not this value"."""
        if low > high:
            return high + 1
        return (
            None
            if self.ordered or self.size < 3 or high - low != self.size - 2
            else self.size - 1 - low * high
        )

    def ternary(self, low: int, high: int) -> str:
        """Write a range of levels over {0, 1, #}: in thermometer code if ordered, else in binary."""
        if self.ordered:
            return "1" * low + "#" * (high - low) + "0" * (self.size - 1 - high)
        width = (self.size - 1).bit_length()
        if (left_out := self.left_out(low, high)) is not None:
            return f"~{left_out:0{width}b}"
        return f"{low:0{width}b}" if low == high and width else "#" * width


def midpoints(numbers: Floats) -> Floats:
    return numbers[:-1] / 2 + numbers[1:] / 2


def describe_range(name: str, above: float, top: float) -> str:
    """Say exactly, and in the fewest digits, that `above` < a number <= `top`."""
    floor, floor_is_next = _shorter(above)
    ceiling, ceiling_is_next = _shorter(top)
    if math.nextafter(above, math.inf) == top and math.isfinite(above) and math.isfinite(top):
        return f"{name} = {exactly(top)}"
    if top == math.inf:
        return f"{name} {'>=' if floor_is_next else '>'} {floor}"
    start = "" if above == -math.inf else f"{floor} {'<=' if floor_is_next else '<'} "
    return f"{start}{name} {'<' if ceiling_is_next else '<='} {ceiling}"


def exactly(value: float) -> str:
    """Print a number so that it reads back the same."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _shorter(threshold: float) -> tuple[str, bool]:
    """Print a threshold, or the next number up if that is much shorter, and say whether it is the next."""
    own = exactly(threshold)
    following = exactly(math.nextafter(threshold, math.inf))
    return (following, True) if len(following) + 2 < len(own) and following != "inf" else (own, False)
