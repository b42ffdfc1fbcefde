"""Detectors turn an observation into a message: one level for each feature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ga.support.compiled import inlined_kernel
from lcs.arrays import Floats, Ints, Levels
from lcs.detectors.features import Feature
from lcs.detectors.formulas import MAX_TERMS, Term, TermKind
from lcs.detectors.grid import Grid, find_grid
from lcs.detectors.layout import Layout

MAX_FEATURES = 5_000
MAX_BRED = 512
MAX_TOTAL_LEVELS = 250_000


class Scales(NamedTuple):
    """Features, as kernels see them."""

    measured: Ints  # the places of those that have thresholds
    starts: Floats  # by feature: the reading on its lowest level
    tops: Floats  # by feature: its highest level, or -1 if it is measured
    thresholds: Floats  # (features, a power of two), padded with infinity


@dataclass(frozen=True)
class Detectors:
    """The features of an observation, in the order of its layout, and those that are `bred` from them."""

    features: tuple[Feature, ...]
    layout: Layout
    bred: tuple[Feature, ...] = ()

    def __post_init__(self) -> None:
        check_feature_count(len(self.features))
        if len(self.features) != self.layout.size:
            raise ValueError(f"the observation has {self.layout.size} numbers, not {len(self.features)}")
        check_total_levels(sum(feature.size for feature in self.features + self.bred))
        if len(self.bred) > MAX_BRED or not all(0 < len(f.formula) <= MAX_TERMS for f in self.bred):
            raise ValueError(f"there may be {MAX_BRED} bred detectors, each of 1 to {MAX_TERMS} terms")
        for term in self.terms:
            layers = {term.source, term.anchor} if term.kind >= TermKind.CELL else {term.source}
            if term.source < 0 or (term.kind.looks and not layers <= set(self.grid.corners())):
                raise ValueError("a bred detector reads a part of the observation that does not exist")

    @cached_property
    def measured(self) -> list[int]:
        """The positions of the observation's features that have thresholds."""
        return [place for place, feature in enumerate(self.features) if feature.thresholds is not None]

    @cached_property
    def grid(self) -> Grid:
        return find_grid(self.layout)

    @property
    def terms(self) -> list[Term]:
        """The terms of all the bred detectors, in order."""
        return [term for feature in self.bred for term in feature.formula]

    @cached_property
    def remembers(self) -> bool:
        """Whether any bred detector reads the episode so far."""
        return any(term.kind.remembers or term.source >= len(self.features) for term in self.terms)

    def refusal(self, readings: Floats) -> ValueError:
        """Explain why `detect` refused these readings."""
        own = np.array(readings)
        level = np.zeros(1, np.uint16)
        place, feature = next(
            (place, feature)
            for place, feature in enumerate(self.features)
            if not detect(scales_of([feature]), own[place : place + 1], level)
        )
        wanted = f"an integer from {feature.start} to {feature.start + feature.size - 1}"
        return ValueError(
            f"the observation's {feature.name!r} is {readings[place]:g}, "
            f"but must be {wanted if feature.thresholds is None else 'a number'}"
        )


def scales_of(features: Sequence[Feature]) -> Scales:
    width = 1 << max((len(feature.thresholds or ()) for feature in features), default=0).bit_length()
    thresholds = np.full((len(features), width), np.inf)
    for row, feature in zip(thresholds, features, strict=True):
        if feature.thresholds:
            row[: feature.size - 1] = feature.cuts
    tops = np.array([f.size - 1 if f.thresholds is None else -1 for f in features], np.float64)
    return Scales(
        np.flatnonzero(tops < 0), np.array([f.start for f in features], np.float64), tops, thresholds
    )


def check_feature_count(count: int) -> None:
    if not 1 <= count <= MAX_FEATURES:
        raise ValueError(f"an observation must hold from 1 to {MAX_FEATURES:,} numbers, not {count:,}")


def check_total_levels(count: int) -> None:
    if count > MAX_TOTAL_LEVELS:
        raise ValueError(f"the features have {count:,} levels in all; the limit is {MAX_TOTAL_LEVELS:,}")


@inlined_kernel
def measure(thresholds: Floats, reading: float) -> int:
    """Count the thresholds that a reading exceeds, by a binary search without branches."""
    level = 0
    stride = len(thresholds) >> 1
    while stride:
        level += stride * (reading > thresholds[level + stride - 1])
        stride >>= 1
    return level


@inlined_kernel
def detect(scales: Scales, readings: Floats, message: Levels) -> bool:
    """Write each feature's level into `message`. Return whether all the readings are possible."""
    starts = scales.starts
    tops = scales.tops
    faults = 0
    for place in range(len(tops) if len(scales.measured) < len(tops) else 0):  # no branch, so it vectorises
        level = readings[place] - starts[place]
        whole = np.int32(level if (level >= 0.0) & (level <= tops[place]) else 0.0)
        faults += (whole != level) & (tops[place] >= 0.0)
        message[place] = whole
    for place in scales.measured:
        faults += math.isnan(readings[place])
        message[place] = measure(scales.thresholds[place], readings[place])
    return not faults
