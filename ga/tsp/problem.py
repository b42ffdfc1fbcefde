"""A travelling salesman problem: cities, their names, and the distances between them."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import acos, asin, cos, inf, pi, sin, sqrt
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ga.arrays import Floats, Indices
from ga.support.compiled import inlined_kernel, kernel
from ga.support.tables import LARGEST_NUMBER

if TYPE_CHECKING:
    import networkx as nx


EARTH_RADIUS = 6371.0088  # the mean radius, in kilometres
_TSPLIB_RADIUS = 6378.388
_TSPLIB_PI = 3.141592
_PLACEHOLDER_RATIO = 1 << 24  # a distance that is this many times any other stands for no road
MOST_CITIES = 100_000
MOST_MATRIX_CITIES = 5_000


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
    values: Floats


@inlined_kernel
def distance(distances: Distances, one: int, other: int) -> float:
    """Measure the way from one city to another."""
    metric, values = distances
    if metric == Metric.MATRIX:
        return float(values[one, other])
    if metric in ON_GLOBE:
        return _on_globe(distances, one, other)
    squares = 0.0
    total = 0.0
    largest = 0.0
    for axis in range(values.shape[1]):
        gap = abs(values[one, axis] - values[other, axis])
        squares += gap * gap
        total += gap
        largest = max(largest, gap)
    if metric == Metric.EUCLIDEAN:
        return sqrt(squares)
    if metric in (Metric.CEIL, Metric.ATT):
        return float(np.ceil(sqrt(squares / 10.0 if metric == Metric.ATT else squares)))
    exact = sqrt(squares) if metric == Metric.EUC else total if metric == Metric.MAN else largest
    return float(np.floor(exact + 0.5))


@kernel
def _on_globe(distances: Distances, one: int, other: int) -> float:
    metric, angles = distances
    first, second = angles[one, 0], angles[other, 0]  # the latitudes
    north = first - second
    east = angles[one, 1] - angles[other, 1]
    if metric == Metric.GEO:
        q1 = cos(east)
        q2 = cos(north)
        q3 = cos(first + second)
        cosine = max(-1.0, min(1.0, 0.5 * ((1.0 + q1) * q2 - (1.0 - q1) * q3)))
        return float(np.floor(_TSPLIB_RADIUS * acos(cosine) + 1.0))
    parallels = cos(first) * cos(second)
    haversine = sin(north / 2) ** 2 + parallels * sin(east / 2) ** 2
    return 2.0 * EARTH_RADIUS * asin(sqrt(min(haversine, 1.0)))


@kernel
def measure(distances: Distances, tours: Indices, closed: bool, lengths: Floats) -> None:
    """Add to `lengths` the length of each row of `tours`, with the way home if `closed`."""
    for row, tour in enumerate(tours):
        cities = len(tour)
        for stop in range(cities if closed and cities > 1 else cities - 1):
            lengths[row] += distance(distances, tour[stop], tour[stop + 1 - cities])


def upper_bound(distances: Distances) -> float:
    """Return a length that no real distance exceeds.

    A matrix often has one huge number, such as 1e18, where there is no road. That does not count: on its
    scale, every real distance would round to nothing.
    """
    metric, values = distances
    if metric == Metric.MATRIX:
        sizes = abs(values)
        largest = sizes.max(where=sizes < inf, initial=0.0)
        others = sizes.max(where=values < largest, initial=0.0)
        return float(others if 0 < others * _PLACEHOLDER_RATIO < largest else largest)
    if metric in ON_GLOBE:
        return pi * _TSPLIB_RADIUS + 1.0
    return float(np.ptp(values, axis=0).sum()) + (metric != Metric.EUCLIDEAN)


def check_size(cities: int, matrix: bool = False) -> None:
    """Raise `ValueError` unless a problem may have this many cities."""
    limit = MOST_MATRIX_CITIES if matrix else MOST_CITIES
    if not 1 <= cities <= limit:
        raise ValueError(f"a problem of this kind takes 1 to {limit:,} cities, not {cities:,}")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Problem:
    """Cities numbered from 0. Build one with `ga.tsp.load` or a `from_` method.

    Attributes
    ----------
    metric, values
        How to measure, and what: a matrix, or one row of coordinates a city.
    names
        One label a city. The default is each city's number.
    fixed_edges
        Pairs of cities that every tour must join; in that direction if the problem is asymmetric.
    display
        Where to draw the cities of a matrix, if known.
    """

    metric: Metric
    values: Floats
    name: str = ""
    names: Sequence[Hashable] = ()
    fixed_edges: Sequence[tuple[int, int]] = ()
    display: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _checked_values(self.metric, self.values))
        object.__setattr__(self, "names", tuple(self.names) or tuple(range(len(self))))
        if len(self.names) != len(self):
            raise ValueError(f"there are {len(self.names)} names for {len(self)} cities")

    @classmethod
    def from_coordinates(
        cls, coordinates: ArrayLike, names: Iterable[Hashable] = (), *, geographic: bool = False
    ) -> Problem:
        """Take one row a city, in any number of dimensions, and measure exact straight lines.

        With `geographic`, a row is a latitude and a longitude in degrees, and distances are
        great-circle kilometres.
        """
        metric = Metric.GREAT_CIRCLE if geographic else Metric.EUCLIDEAN
        return cls(metric=metric, values=np.asarray(coordinates), names=tuple(names))

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, names: Iterable[Hashable] = ()) -> Problem:
        """Take the distance from each row's city to each column's; `inf` means that there is no road."""
        return cls(metric=Metric.MATRIX, values=np.asarray(matrix), names=tuple(names))

    @classmethod
    def from_graph(cls, graph: nx.Graph[Any], weight: Any = "weight") -> Problem:
        """Take a networkx graph, directed or not, whose nodes become the cities' names.

        Two nodes with no edge are as far apart as the shortest path between them.
        """
        edges = list(graph.to_directed(as_view=True).edges(data=weight))
        for one, other, value in edges:
            if not isinstance(value, Real) or not 0 <= float(value) < inf:
                raise ValueError(
                    f"edge {one!r}–{other!r} needs a finite {weight!r} of 0 or more, not {value!r}"
                )
        return from_roads(edges, list(graph))

    @classmethod
    def random(cls, cities: int, seed: int | None = None) -> Problem:
        """Scatter cities evenly over a square of side 1,000."""
        check_size(cities)
        points = np.random.default_rng(seed).uniform(0, 1000, (cities, 2))
        return cls(metric=Metric.EUCLIDEAN, values=points, name=f"random{cities}")

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Problem(name={self.name!r}, cities={len(self)}, metric={self.metric.name})"

    @cached_property
    def distances(self) -> Distances:
        """The matrix or coordinates in the form that `distance` reads, with angles in radians."""
        values = self.values
        if self.metric is Metric.GREAT_CIRCLE:
            values = np.radians(values)
        elif self.metric is Metric.GEO:  # written as degrees.minutes
            degrees = np.trunc(values)
            values = _TSPLIB_PI * (degrees + 5.0 * (values - degrees) / 3.0) / 180.0
        return Distances(int(self.metric), values)

    @cached_property
    def symmetric(self) -> bool:
        """Whether every way is as long as the way back."""
        return self.metric is not Metric.MATRIX or bool(np.array_equal(self.values, self.values.T))

    @property
    def geographic(self) -> bool:
        """Whether the coordinates are latitudes and longitudes."""
        return self.metric in ON_GLOBE

    @cached_property
    def digest(self) -> str:
        """A short text that differs between problems whose distances or fixed edges do."""
        digest = hashlib.sha256(repr((self.metric.name, self.values.shape, list(self.fixed_edges))).encode())
        digest.update(self.values.data)
        return f"{len(self)} cities #{digest.hexdigest()[:12]}"

    @property
    def positions(self) -> Floats | None:
        """The x and y at which to draw each city, or None for a bare matrix."""
        if self.display is not None or self.metric is Metric.MATRIX:
            return self.display
        if self.geographic:
            return self.values[:, ::-1]
        return np.column_stack([self.values, np.zeros(len(self))])[:, :2]

    def check_drawable(self) -> Floats:
        """Return `positions`, or raise `ValueError` if there are none."""
        if self.positions is None:
            raise ValueError("there is no map to draw: this problem has distances but no coordinates")
        return self.positions

    def length(self, tour: ArrayLike, *, closed: bool = True) -> float:
        """Measure a tour, which lists each city once. An open one does not return to its first city."""
        return float(self.lengths(np.asarray(tour)[None], closed=closed)[0])

    def lengths(self, tours: ArrayLike, *, closed: bool = True) -> Floats:
        """Measure each row of `tours`. This is a vectorised objective for a `ga.Permutation`."""
        rows = np.asarray(tours)
        if rows.shape[1:] != (len(self),) or (np.sort(rows) != np.arange(len(self))).any():
            raise ValueError(f"a tour must list each of the cities 0 to {len(self) - 1} once")
        lengths = np.zeros(len(rows))
        measure(self.distances, np.array(rows, np.int64, order="C"), closed, lengths)
        return lengths


def _checked_values(metric: Metric, given: Floats) -> Floats:
    """Return a copy of a matrix or of coordinates that kernels can trust."""
    matrix = metric is Metric.MATRIX
    if given.ndim != 2 or given.shape[1] == 0 or (matrix and given.shape[0] != given.shape[1]):
        expected = "a matrix must be square" if matrix else "coordinates need one row a city"
        raise ValueError(f"{expected}, not the shape {given.shape}")
    check_size(len(given), matrix)
    values = np.array(given, float, order="C")
    if matrix:
        np.fill_diagonal(values, 0.0)
    usable = (abs(values) <= LARGEST_NUMBER) | (matrix & (values == inf))
    for row, column in np.argwhere(~usable):
        raise ValueError(f"row {row}, column {column} is {values[row, column]}, not a number within ±1e100")
    if metric is Metric.GREAT_CIRCLE:
        for place in values.tolist():
            if len(place) != 2 or abs(place[0]) > 90 or abs(place[1]) > 360:
                raise ValueError(f"{place} is not a latitude and a longitude in degrees")
    return values


def from_roads(roads: Iterable[tuple[Any, Any, float]], names: Sequence[Hashable]) -> Problem:
    """Make a problem of one-way roads. Two cities with no road are as far apart as the shortest path."""
    from scipy.sparse import csgraph

    check_size(len(names), matrix=True)
    numbers = {name: number for number, name in enumerate(names)}
    direct = np.full((len(names), len(names)), inf)
    np.fill_diagonal(direct, 0.0)
    for one, other, length in roads:
        cell = numbers[one], numbers[other]
        direct[cell] = min(direct[cell], length)
    gaps = np.isinf(direct)
    lacking = gaps.any(axis=1)
    paths = csgraph.dijkstra(
        csgraph.csgraph_from_dense(direct, null_value=inf), indices=np.flatnonzero(lacking)
    )
    matrix = direct.copy()
    matrix[gaps] = paths[gaps[lacking]]
    for one, other in np.argwhere(np.isinf(matrix)):
        raise ValueError(f"the graph has no path from {names[one]!r} to {names[other]!r}")
    if np.array_equal(direct, direct.T):  # a path summed from its two ends can differ in the last digit
        matrix = np.minimum(matrix, matrix.T)
    return Problem.from_matrix(matrix, names)
