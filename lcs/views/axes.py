"""The axes of a map: the cells along a field, over the range in which the policy lives."""

from typing import NamedTuple

import numpy as np

from lcs.arrays import Floats, Ints
from lcs.detectors.features import Feature
from lcs.views.text import printable

_MOST_LEVELS = 256  # on an axis; a discrete feature with more is sampled
_OUTLYING, _MARGIN = 0.005, 0.1  # the share of visits left out at each end, and the room added there


class Axis(NamedTuple):
    """The `edges` of a grid's cells along one field, and their `labels` if it is discrete."""

    name: str
    edges: Floats
    labels: tuple[str, ...] = ()

    def sample(self, count: int) -> tuple[Ints, list[str]]:
        """Return the cells at evenly spaced points, and a name for each point."""
        points = np.interp((np.arange(count) + 0.5) / count, [0, 1], self.edges[[0, -1]])
        cells = np.searchsorted(self.edges[1:-1], points)
        if self.labels:
            return cells, [printable(self.labels[cell]) for cell in cells]
        digits = 3 + int(np.log10(max(1, np.abs(points).max() / np.ptp(self.edges))))
        return cells, [f"{point:z.{digits}g}" for point in points]


def axis_of(feature: Feature, seen: Floats | None, cells: int = 1) -> tuple[Axis, Floats]:
    """Return an axis with a reading in each cell. A measured one spans the values `seen`, if they vary.

    Its cells end at each threshold, and also at `cells` even steps.
    """
    if feature.thresholds is None or feature.values:
        levels = np.linspace(0, feature.size - 1, min(feature.size, _MOST_LEVELS)).round().astype(int)
        labels = tuple(map(feature.label, levels.tolist()))
        return Axis(feature.name, np.arange(len(levels) + 1.0), labels), readings_of(feature)[levels]
    low, high = _edges(feature)[[0, -1]]
    if seen is not None and len(finite := seen[np.isfinite(seen)]):
        least, most = np.quantile(finite, [_OUTLYING, 1 - _OUTLYING])
        if least < most:
            low, high = least - _MARGIN * (most - least), most + _MARGIN * (most - least)
    edges = np.union1d(np.linspace(low, high, cells + 1), np.clip(feature.thresholds, low, high))
    return Axis(feature.name, edges), edges[:-1] / 2 + edges[1:] / 2


def readings_of(feature: Feature) -> Floats:
    """Return a reading on each level."""
    if feature.thresholds is None:
        return feature.start + np.arange(feature.size, dtype=np.float64)
    edges = _edges(feature)
    return np.array(feature.values) if feature.values else edges[:-1] / 2 + edges[1:] / 2


def _edges(feature: Feature) -> Floats:
    """Bound a measured feature's levels. The outer ones are endless, and are drawn like their neighbours."""
    cuts = np.array(feature.thresholds or [0.0])
    gaps = np.diff(cuts) if len(cuts) > 1 else [abs(cuts[0]) or 1.0]
    reach = max(gaps[0], gaps[-1], np.ptp(cuts) / 10)
    return np.concatenate([[cuts[0] - reach], feature.thresholds or (), [cuts[-1] + reach]])
