"""Detectors turn an observation into a message: one level for each feature."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel
from lcs.arrays import Floats, Ints, Levels
from lcs.detectors.features import Feature
from lcs.detectors.layout import Layout

MAX_FEATURES = 5_000
MAX_TOTAL_LEVELS = 250_000


class Scales(NamedTuple):
    """The detectors, as kernels see them."""

    ranges: Ints  # (features, 3): whether measured, first value, number of levels
    thresholds: Floats  # (features, a power of two), padded with infinity


@dataclass(frozen=True)
class Detectors:
    """The features of an observation, in the order of its layout."""

    features: tuple[Feature, ...]
    layout: Layout

    def __post_init__(self) -> None:
        check_feature_count(len(self.features))
        if len(self.features) != self.layout.size:
            raise ValueError(f"the observation has {self.layout.size} numbers, not {len(self.features)}")
        check_total_levels(sum(feature.size for feature in self.features))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Detectors":
        features = (Feature(**{key: _frozen(value) for key, value in f.items()}) for f in data["features"])
        return cls(tuple(features), Layout.from_json(data["layout"]))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def measured(self) -> list[int]:
        """The positions of the features that have thresholds."""
        return [place for place, feature in enumerate(self.features) if feature.thresholds is not None]

    def scales(self) -> Scales:
        width = 1 << max(len(feature.thresholds or ()) for feature in self.features).bit_length()
        thresholds = np.full((len(self.features), width), np.inf)
        for row, feature in zip(thresholds, self.features, strict=True):
            row[: len(feature.thresholds or ())] = feature.thresholds or ()
        ranges = [(f.thresholds is not None, f.start, f.size) for f in self.features]
        return Scales(np.array(ranges, np.int64), thresholds)

    def refusal(self, readings: Floats) -> ValueError:
        """Explain why `detect` refused these readings."""
        place = detect(self.scales(), readings, np.zeros(len(self.features), np.uint16))
        feature = self.features[place]
        wanted = f"an integer from {feature.start} to {feature.start + feature.size - 1}"
        return ValueError(
            f"the observation's {feature.name!r} is {readings[place]:g}, "
            f"but must be {wanted if feature.thresholds is None else 'a number'}"
        )


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def check_feature_count(count: int) -> None:
    if not 1 <= count <= MAX_FEATURES:
        raise ValueError(f"an observation must hold from 1 to {MAX_FEATURES:,} numbers, not {count:,}")


def check_total_levels(count: int) -> None:
    if count > MAX_TOTAL_LEVELS:
        raise ValueError(f"the features have {count:,} levels in all; the limit is {MAX_TOTAL_LEVELS:,}")


@inlined_kernel
def measure(thresholds: Floats, reading: float) -> int:
    """Count the thresholds that a reading exceeds, by a binary search without branches."""
    level, stride = 0, len(thresholds) >> 1
    while stride:
        level += stride * (reading > thresholds[level + stride - 1])
        stride >>= 1
    return level


@inlined_kernel
def detect(scales: Scales, readings: Floats, message: Levels) -> int:
    """Write each reading's level into `message`. Return the first impossible reading's place, or -1."""
    for place in range(len(readings)):
        reading = readings[place]
        if scales.ranges[place, 0]:
            if math.isnan(reading):
                return place
            message[place] = measure(scales.thresholds[place], reading)
        else:
            level = reading - scales.ranges[place, 1]
            if not (0 <= level < scales.ranges[place, 2] and level == int(level)):
                return place
            message[place] = int(level)
    return -1
