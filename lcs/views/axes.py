"""The axes of a map: the cells along a field, over the range in which the policy lives."""

from typing import NamedTuple

import numpy as np

from lcs.arrays import Floats, Ints
from lcs.detectors.features import Feature
from lcs.views.text import printable

_MOST_LEVELS = 256  # on an axis; a discrete feature with more is sampled
_FEW_VALUES = 14  # up to here, each value has its label
_OUTLYING, _MARGIN = 0.005, 0.1  # the share of visits left out at each end, and the room added there


class Axis(NamedTuple):
    """The `edges` of a grid's cells along one field, and their `labels` if it is discrete.

    If it is `whole`, each cell holds one whole number.
    """

    name: str
    edges: Floats
    labels: tuple[str, ...] = ()
    whole: bool = False

    def fit(self, room: int) -> int:
        """Return how many points to `sample`, so that whole numbers get equal shares of the room."""
        cells = len(self.edges) - 1
        return room - room % cells if self.whole and cells <= room else room

    def sample(self, count: int) -> tuple[Ints, list[str]]:
        """Return the cells at evenly spaced points, and a name for each point."""
        points = np.interp((np.arange(count) + 0.5) / count, [0, 1], self.edges[[0, -1]])
        cells = np.searchsorted(self.edges[1:-1], points)
        if self.labels:
            return cells, [printable(self.labels[cell]) for cell in cells]
        if self.whole:
            return cells, [f"{self.edges[cell] + 0.5:z.0f}" for cell in cells]
        digits = 3 + int(np.log10(max(1, np.abs(points).max() / np.ptp(self.edges))))
        return cells, [f"{point:z.{digits}g}" for point in points]


def axis_of(feature: Feature, seen: Floats | None, cells: int = 1, cut: bool = True) -> tuple[Axis, Floats]:
    """Return an axis that spans the values `seen`, if they vary, with a reading in each cell.

    A measured feature's cells end at `cells` even steps and, if `cut`, at each threshold.
    """
    if feature.thresholds is None or 0 < len(feature.values) <= _FEW_VALUES:
        readings, first, last = readings_of(feature), 0, feature.size - 1
        if seen is not None and feature.size > _FEW_VALUES and np.ptp(seen):
            first, last = np.searchsorted(readings, [seen.min(), seen.max()]).clip(first, last)
        levels = np.linspace(first, last, min(last - first + 1, _MOST_LEVELS)).round().astype(int)
        labels = tuple(map(feature.label, levels.tolist()))
        return Axis(feature.name, np.arange(len(levels) + 1.0), labels), readings[levels]
    low, high = _edges(feature)[[0, -1]]
    if seen is not None and len(finite := seen[np.isfinite(seen)]):
        least, most = np.quantile(finite, [_OUTLYING, 1 - _OUTLYING])
        if least < most:
            low, high = least - _MARGIN * (most - least), most + _MARGIN * (most - least)
            if (finite == finite.round()).all():  # a count, such as an hour, may end where it was seen to
                low, high = max(np.floor(low), finite.min()), min(np.ceil(high), finite.max())
                if high - low < (_MOST_LEVELS if cut else 2 * cells):
                    return _whole_axis(feature.name, np.arange(low, high + 1))
    edges = np.union1d(
        np.linspace(low, high, cells + 1), np.clip(feature.thresholds if cut else (), low, high)
    )
    return Axis(feature.name, edges), edges[:-1] / 2 + edges[1:] / 2


def _whole_axis(name: str, numbers: Floats) -> tuple[Axis, Floats]:
    if len(numbers) <= _FEW_VALUES:
        return Axis(name, np.arange(len(numbers) + 1.0), tuple(f"{n:z.0f}" for n in numbers)), numbers
    return Axis(name, np.append(numbers, numbers[-1] + 1) - 0.5, whole=True), numbers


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
