"""The distance between two cities, under TSPLIB's rules or exactly."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel

EARTH_RADIUS = 6371.0088  # the mean radius, in kilometres
_TSPLIB_RADIUS = 6378.388
_TSPLIB_PI = 3.141592


class Metric(IntEnum):
    """How a distance is measured. From `EUC` on, these are TSPLIB's whole-number rules."""

    MATRIX = 0
    EUCLIDEAN = 1
    GREAT_CIRCLE = 2
    EUC = 3
    CEIL = 4
    ATT = 5
    MAN = 6
    MAX = 7
    GEO = 8


ON_GLOBE = (Metric.GREAT_CIRCLE, Metric.GEO)


class Distances(NamedTuple):
    """A `Metric` and what it measures: a square matrix, or one row of coordinates a city."""

    metric: int
    values: NDArray[np.float64]


def prepare(metric: Metric, values: NDArray[np.float64]) -> Distances:
    """Put a matrix or coordinates in the form that `distance` reads, with angles in radians."""
    if metric is Metric.GREAT_CIRCLE:
        values = np.radians(values)
    elif metric is Metric.GEO:  # written as degrees.minutes
        degrees = np.trunc(values)
        values = _TSPLIB_PI * (degrees + 5.0 * (values - degrees) / 3.0) / 180.0
    return Distances(int(metric), np.require(values, np.float64, ["C", "W"]))


@inlined_kernel
def distance(distances: Distances, one: int, other: int) -> float:
    """Measure the way from one city to another."""
    metric, values = distances
    if metric == Metric.MATRIX:
        return float(values[one, other])
    if metric == Metric.GREAT_CIRCLE or metric == Metric.GEO:
        return _on_globe(distances, one, other)
    squares, total, largest = 0.0, 0.0, 0.0
    for axis in range(values.shape[1]):
        gap = abs(values[one, axis] - values[other, axis])
        squares, total, largest = squares + gap * gap, total + gap, max(largest, gap)
    if metric == Metric.EUCLIDEAN:
        return math.sqrt(squares)
    if metric == Metric.CEIL or metric == Metric.ATT:
        return float(np.ceil(math.sqrt(squares / 10.0 if metric == Metric.ATT else squares)))
    exact = math.sqrt(squares) if metric == Metric.EUC else total if metric == Metric.MAN else largest
    return float(np.floor(exact + 0.5))


@kernel
def _on_globe(distances: Distances, one: int, other: int) -> float:
    metric, angles = distances
    north, east = angles[one, 0] - angles[other, 0], angles[one, 1] - angles[other, 1]
    if metric == Metric.GEO:
        q1, q2, q3 = math.cos(east), math.cos(north), math.cos(angles[one, 0] + angles[other, 0])
        cosine = max(-1.0, min(1.0, 0.5 * ((1.0 + q1) * q2 - (1.0 - q1) * q3)))
        return float(np.floor(_TSPLIB_RADIUS * math.acos(cosine) + 1.0))
    parallels = math.cos(angles[one, 0]) * math.cos(angles[other, 0])
    haversine = math.sin(north / 2) ** 2 + parallels * math.sin(east / 2) ** 2
    return 2.0 * EARTH_RADIUS * math.asin(math.sqrt(min(haversine, 1.0)))


@kernel
def measure(
    distances: Distances, tours: NDArray[np.int64], closed: bool, lengths: NDArray[np.float64]
) -> None:
    """Write the length of each row of `tours`, with the way home if `closed`."""
    cities = tours.shape[1]
    for row in range(len(tours)):
        length = 0.0
        for stop in range(cities if closed and cities > 1 else cities - 1):
            following = stop + 1 if stop + 1 < cities else 0
            length += distance(distances, tours[row, stop], tours[row, following])
        lengths[row] = length


def embedding(distances: Distances) -> NDArray[np.float64]:
    """Return a point for each city, no further from another than the cities are. Not for a matrix."""
    if distances.metric == Metric.ATT:
        return distances.values / math.sqrt(10.0)
    if distances.metric not in ON_GLOBE:
        return distances.values
    north, east = distances.values.T
    axes = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return np.column_stack([EARTH_RADIUS * axis for axis in axes])


def upper_bound(distances: Distances) -> float:
    """Return a size that no finite distance exceeds."""
    metric, values = distances
    if metric == Metric.MATRIX:
        return float(np.max(np.abs(values), where=np.isfinite(values), initial=0.0))
    if metric in ON_GLOBE:
        return math.pi * _TSPLIB_RADIUS + 1.0
    return float(np.ptp(values, axis=0).sum()) + (metric != Metric.EUCLIDEAN)
