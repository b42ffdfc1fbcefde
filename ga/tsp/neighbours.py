"""Each node's nearest nodes: the only new edges that local search and crossover consider."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.distances import Metric, embedding
from ga.tsp.network import Network, cost

_LISTED = 40
_FAR = np.iinfo(np.int64).max


class Neighbours(NamedTuple):
    """One row a node, cheapest edge first."""

    nodes: NDArray[np.int64]
    costs: NDArray[np.int64]


class NeighbourSearch:
    """Fills `neighbours` some rows at a time, so that threads can share the work.

    Nodes are sorted along a line, and each looks both ways only as far as a nearer node could lie.
    """

    def __init__(self, network: Network) -> None:
        nodes = len(network.fixed)
        shape = (nodes, min(_LISTED, nodes - 1))
        self.neighbours = Neighbours(np.zeros(shape, np.int64), np.full(shape, _FAR))
        self._network = network
        places = _places(network)
        self._line = np.argsort(places, kind="stable")
        self._places = places[self._line]

    def fill(self, start: int, stop: int) -> None:
        """Find the neighbours of the nodes from `start` to `stop` on the line."""
        _sweep(self._network, self._line, self._places, self.neighbours, start, stop)


def _places(network: Network) -> NDArray[np.float64]:
    """Place the cities on a line, no further apart than their cost. A matrix puts all at one spot."""
    if network.distances.metric == Metric.MATRIX:
        return np.zeros(len(network.fixed))
    points = embedding(network.distances)
    points = (points - points.min(axis=0)) * network.scale
    return np.resize(points[:, np.argmax(points.std(axis=0))], len(network.fixed))


@kernel
def _sweep(
    network: Network,
    line: NDArray[np.int64],
    places: NDArray[np.float64],
    neighbours: Neighbours,
    start: int,
    stop: int,
) -> None:
    depot = len(network.distances.values) if network.exits == 0 else len(line)
    for rank in range(start, stop):
        node = line[rank]
        if node != depot < len(line):  # near to all, wherever it is on the line
            _offer(neighbours, node, depot, 0)
        left, right = rank - 1, rank + 1
        while left >= 0 or right < len(line):
            behind = places[rank] - places[left] if left >= 0 else np.inf
            ahead = places[right] - places[rank] if right < len(line) else np.inf
            if behind <= ahead:
                other, gap, left = line[left], behind, left - 1
            else:
                other, gap, right = line[right], ahead, right + 1
            if network.distances.metric != Metric.MATRIX and gap >= neighbours.costs[node, -1]:
                break
            if other != depot:
                _offer(neighbours, node, other, cost(network, node, other))


@inlined_kernel
def _offer(neighbours: Neighbours, node: int, other: int, price: int) -> None:
    nodes, costs = neighbours
    slot = nodes.shape[1] - 1
    if price >= costs[node, slot]:
        return
    while slot > 0 and costs[node, slot - 1] > price:
        nodes[node, slot], costs[node, slot] = nodes[node, slot - 1], costs[node, slot - 1]
        slot -= 1
    nodes[node, slot], costs[node, slot] = other, price
