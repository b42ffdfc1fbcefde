"""A travelling salesman problem: cities, their names, and the distances between them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ga.support.tables import LARGEST_NUMBER
from ga.tsp.distances import ON_GLOBE, Distances, Metric, measure, prepare
from ga.tsp.graphs import distance_matrix

if TYPE_CHECKING:
    import networkx as nx

MOST_CITIES = 100_000
MOST_MATRIX_CITIES = 5_000


def check_size(cities: int, matrix: bool = False) -> None:
    """Raise `ValueError` unless a problem may have this many cities."""
    limit, form = (MOST_MATRIX_CITIES, "a matrix") if matrix else (MOST_CITIES, "coordinates")
    if not 1 <= cities <= limit:
        raise ValueError(f"a problem given by {form} takes 1 to {limit:,} cities, not {cities:,}")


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
    values: NDArray[np.float64]
    name: str = ""
    names: Sequence[Hashable] = ()
    fixed_edges: Sequence[tuple[int, int]] = ()
    display: NDArray[np.float64] | None = None
    distances: Distances = field(init=False)

    def __post_init__(self) -> None:
        values = _checked_values(self.metric, self.values)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "distances", prepare(self.metric, values))
        object.__setattr__(self, "names", tuple(self.names) or tuple(range(len(values))))
        if len(self.names) != len(self):
            raise ValueError(f"there are {len(self.names)} names for {len(self)} cities")
        self._check_fixed_edges()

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
    def from_graph(cls, graph: nx.Graph[Any], weight: str = "weight") -> Problem:
        """Take a networkx graph, directed or not, whose nodes become the cities' names.

        Two nodes with no edge are as far apart as the shortest path between them.
        """
        check_size(len(graph), matrix=True)
        return cls.from_matrix(distance_matrix(graph, weight), names=graph)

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
    def positions(self) -> NDArray[np.float64] | None:
        """The x and y at which to draw each city, or None for a bare matrix."""
        if self.display is not None or self.metric is Metric.MATRIX:
            return self.display
        if self.geographic:
            return self.values[:, ::-1]
        return np.column_stack([self.values[:, :2], np.zeros(len(self))])[:, :2]

    def length(self, tour: ArrayLike, *, closed: bool = True) -> float:
        """Measure a tour, which lists each city once. An open one does not return to its first city."""
        return float(self.lengths(np.asarray(tour)[np.newaxis], closed=closed)[0])

    def lengths(self, tours: ArrayLike, *, closed: bool = True) -> NDArray[np.float64]:
        """Measure each row of `tours`. This is a vectorised objective for a `ga.Permutation`."""
        rows = np.asarray(tours)
        if rows.shape[1:] != (len(self),) or (np.sort(rows) != np.arange(len(self))).any():
            raise ValueError(f"a tour must list each of the cities 0 to {len(self) - 1} once")
        lengths = np.empty(len(rows))
        measure(self.distances, np.array(rows, np.int64, order="C"), closed, lengths)
        return lengths

    def _check_fixed_edges(self) -> None:
        """Refuse fixed edges that no tour could keep: a branch, or a loop that leaves cities out."""
        ends = [(side and not self.symmetric, e[side]) for e in self.fixed_edges for side in (0, 1)]
        for (_, city), count in Counter(ends).items():
            if city not in range(len(self)):
                raise ValueError(f"a fixed edge names city {city}, outside 0 to {len(self) - 1}")
            if count > 1 + self.symmetric:
                raise ValueError(f"city {self.names[city]} has more fixed edges than a tour can keep")
        far_end: dict[int, int] = {}
        for one, other in self.fixed_edges:
            first, last = far_end.pop(one, one), far_end.pop(other, other)
            if first == other or one == other:
                raise ValueError(f"the fixed edges close a loop at city {self.names[one]}")
            far_end[first], far_end[last] = last, first


def _checked_values(metric: Metric, given: NDArray[Any]) -> NDArray[np.float64]:
    """Return a copy of a matrix or of coordinates that kernels can trust."""
    matrix = metric is Metric.MATRIX
    if given.ndim != 2 or given.shape[1] == 0 or (matrix and given.shape[0] != given.shape[1]):
        expected = "a matrix must be square" if matrix else "coordinates need one row a city"
        raise ValueError(f"{expected}, not the shape {given.shape}")
    check_size(len(given), matrix)
    values = np.array(given, np.float64, order="C")
    if matrix:
        np.fill_diagonal(values, 0.0)
    usable = (np.abs(values) <= LARGEST_NUMBER) | (matrix & (values == np.inf))
    if metric in ON_GLOBE and values.shape[1] != 2:
        raise ValueError(f"a place is a latitude and a longitude, not {values.shape[1]} numbers")
    if not usable.all():
        row, column = np.argwhere(~usable)[0]
        raise ValueError(f"row {row}, column {column} is {values[row, column]}, not a number within ±1e100")
    if metric is Metric.GREAT_CIRCLE and (outside := (np.abs(values) > (90, 360)).any(axis=1)).any():
        row = np.argmax(outside)
        raise ValueError(f"row {row} is {values[row].tolist()}, not a latitude and a longitude in degrees")
    return values
