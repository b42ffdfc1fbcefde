"""A feature is one field of a message: what its levels mean, in bits and in the environment's words."""

import math
from dataclasses import dataclass
from itertools import pairwise

from ga.support.checks import check_integer

MAX_LEVELS = 65_535
MAX_THRESHOLDS = 255


@dataclass(frozen=True, kw_only=True)
class Feature:
    """One number of the observation, and how it becomes a level from 0 to `size` - 1.

    Attributes
    ----------
    thresholds
        A measured feature's level is the number of thresholds that it exceeds. With None, the
        feature is discrete, and its level is its value less `start`.
    ordered
        Whether a condition may accept a range of levels. If not, it accepts one level or all.
    calibrates
        Whether the thresholds follow the observations.
    values
        Each level's value, for a measured feature that has taken only a few.
    value_names
        Each level's name, if any.
    """

    name: str
    size: int
    start: int = 0
    thresholds: tuple[float, ...] | None = None
    ordered: bool = False
    calibrates: bool = False
    values: tuple[float, ...] = ()
    value_names: tuple[str, ...] = ()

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

    def label(self, level: int) -> str:
        """Name the value of a level, for a feature that is discrete or has `values`."""
        if self.value_names:
            return self.value_names[level]
        return f"{self.values[level]:.7g}" if self.values else str(self.start + level)

    def describe(self, low: int, high: int) -> str:
        """Say which values the levels from `low` to `high` stand for; "" if they stand for all."""
        has_floor, has_ceiling = low > 0, high < self.size - 1
        if not (has_floor or has_ceiling):
            return ""
        if low == high and (self.thresholds is None or self.values):
            return f"{self.name} = {self.label(low)}"
        cuts = self.thresholds or [self.start + level for level in range(self.size)]
        if not has_ceiling:
            return f"{self.name} > {_number(cuts[low - 1])}"
        floor = f"{_number(cuts[low - 1])} < " if has_floor else ""
        return f"{floor}{self.name} <= {_number(cuts[high])}"

    def ternary(self, low: int, high: int) -> str:
        """Write a range of levels over {0, 1, #}: in thermometer code if ordered, else in binary."""
        if self.ordered:
            return "1" * low + "#" * (high - low) + "0" * (self.size - 1 - high)
        width = (self.size - 1).bit_length()
        return f"{low:0{width}b}" if low == high and width else "#" * width


def _number(value: float) -> str:
    """Print a threshold exactly."""
    return repr(value).removesuffix(".0")
