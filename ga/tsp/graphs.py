"""From roads, or a weighted networkx graph, to a distance matrix."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import networkx as nx


def distance_matrix(graph: nx.Graph[Any], weight: str) -> NDArray[np.float64]:
    """Return each edge's weight, and the shortest path's where there is no edge. Rows follow the nodes."""
    numbers = {node: number for number, node in enumerate(graph)}
    direct = np.full((len(graph), len(graph)), np.inf)
    for one, other, attributes in graph.edges(data=True):
        value = attributes.get(weight)
        if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
            raise ValueError(f"edge {one!r}–{other!r} needs a finite {weight!r} of 0 or more, not {value!r}")
        cell = numbers[one], numbers[other]
        direct[cell] = min(direct[cell], float(value))
    return with_detours(direct if graph.is_directed() else np.minimum(direct, direct.T), list(graph))


def with_detours(direct: NDArray[np.float64], names: Sequence[Hashable]) -> NDArray[np.float64]:
    """Return the roads' lengths, with that of the shortest path in place of each `inf`."""
    matrix = direct.copy()
    np.fill_diagonal(matrix, 0.0)
    lacking = np.flatnonzero(np.isinf(matrix).any(axis=1))
    if len(lacking):
        from scipy.sparse import csgraph

        paths = csgraph.dijkstra(csgraph.csgraph_from_dense(direct, null_value=np.inf), indices=lacking)
        matrix[lacking] = np.where(np.isinf(matrix[lacking]), paths, matrix[lacking])
    for one, other in np.argwhere(np.isinf(matrix))[:1]:
        raise ValueError(f"the graph has no path from {names[one]!r} to {names[other]!r}")
    # A path summed from its two ends can differ in the last digit.
    return np.minimum(matrix, matrix.T) if np.array_equal(direct, direct.T) else matrix
