"""Every problem restated as the one kind that the search solves: a closed tour with symmetric costs.

An open path gains a depot, at no distance from any city, where the tour is cut afterwards. In an
asymmetric problem each city is two nodes, the way in and the way out, joined by a fixed edge, after
Jonker and Volgenant (1983). Costs are whole numbers, so that a sum of gains never drifts.

Each node has a list of its nearest nodes, from which local search and crossover take their new edges.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Indices
from ga.support.checks import check_integer
from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.problem import Distances, Metric, Problem, distance, embedding, upper_bound

NO_NODE = -1
FORBIDDEN = 1 << 56  # between two ways in, or two ways out
_NO_ROAD = 1 << 48  # an infinite distance: a tour may start with one, and is then bred out of it
_COST_BITS = 40  # of the longest finite distance
_MOST_TABULATED = 2_500  # with more nodes, each cost is worked out when it is needed
_NEIGHBOURS = 40


@dataclass(frozen=True)
class Ends:
    """A closed tour returns to its first city. An open path may have a given first or last city."""

    closed: bool
    start: int | None
    end: int | None = None

    @classmethod
    def read(cls, cities: int, closed: bool | None, start: int | None, end: int | None) -> "Ends":
        for name, city in (("start", start), ("end", end)):
            if city is not None:
                check_integer(name, city, 0, cities - 1)
        if end is None:
            return cls(closed is None or bool(closed), start)
        if closed is not None and bool(closed) != (start == end):
            raise ValueError("a route is closed if it ends at its start, and open if it ends elsewhere")
        return cls(True, start) if start == end else cls(False, start, end)

    def __str__(self) -> str:
        """The given cities, as a checkpoint names them."""
        return f"{self.start}" if self.end is None else f"{self.start} to {self.end}"

    def arranged(self, orders: Indices) -> Indices:
        """Rotate each row of cities to begin at the start, and move the given end, if any, to its end."""
        if self.closed or self.start is not None:
            first = np.argmax(orders == (self.start or 0), axis=1)[:, np.newaxis]
            cities = orders.shape[1]
            orders = np.take_along_axis(orders, (first + np.arange(cities)) % cities, axis=1)
        if self.end is not None:
            orders = np.take_along_axis(orders, (orders == self.end).argsort(axis=1, kind="stable"), axis=1)
        return orders


class Network(NamedTuple):
    """The nodes that a tour must visit, and the cost of each edge."""

    distances: Distances
    scale: float  # cost per unit of distance, a power of two
    exits: int  # node `exits + c` is the way out of city c; 0 in a symmetric problem
    fixed: Indices  # (nodes, 2): the nodes that each must be next to, then NO_NODE
    table: NDArray[np.int64]  # (nodes, nodes) costs, or empty where that would be large


def to_network(problem: Problem, ends: Ends) -> Network:
    """Build the network whose shortest closed tour solves `problem`."""
    depot = len(problem)
    stops = depot + (not ends.closed)
    exits = 0 if problem.symmetric else stops
    edges = [(one + exits, other) for one, other in problem.fixed_edges]
    edges += [(city, city + exits) for city in range(exits)]
    if not ends.closed and ends.start is not None:
        edges.append((depot + exits, ends.start))
    if ends.end is not None:
        edges.append((ends.end + exits, depot))
    nodes = stops + exits
    fixed = np.full((nodes, 2), NO_NODE)
    for edge in edges:
        for node, partner in (edge, edge[::-1]):
            if fixed[node, 1] != NO_NODE:
                raise ValueError("an open path cannot start or end in the middle of a run of fixed edges")
            fixed[node, int(fixed[node, 0] != NO_NODE)] = partner
    if ends.end is not None and _loop_length(fixed, depot) < nodes:
        raise ValueError("the fixed edges lead from the start to the end, and leave cities out")
    scale = math.ldexp(1.0, min(_COST_BITS - math.frexp(upper_bound(problem.distances))[1], 1000))
    side = nodes if nodes <= _MOST_TABULATED else 0
    network = Network(problem.distances, scale, exits, fixed, np.empty((side, side), np.int64))
    _tabulate(network)
    return network


def _loop_length(fixed: Indices, first: int) -> float:
    """Count the nodes on the loop of fixed edges through one of them; infinity if there is none."""
    previous = first
    node = int(fixed[first, 0])
    count = 1
    while node not in (first, NO_NODE):
        previous, node = node, int(fixed[node].sum()) - previous
        count += 1
    return count if node == first else math.inf


def cities_along(network: Network, order: Indices, ends: Ends) -> Indices:
    """Turn a closed tour of the nodes back into a tour, or an open path, of the cities."""
    depot = len(network.distances.values)
    if network.exits:
        forwards = order[(np.argmin(order) + 1) % len(order)] == network.exits
        order = order[order < network.exits][:: 1 if forwards else -1]
    if len(order) == depot:
        return np.roll(order, -int(np.argmax(order == (ends.start or 0))))
    path = np.roll(order, -int(np.argmax(order)))[1:]
    return path if ends.start in (None, path[0]) and ends.end in (None, path[-1]) else path[::-1].copy()


def is_feasible(network: Network, order: Indices) -> bool:
    """Say whether an order lists each node once, keeps the fixed edges and has no forbidden one."""
    if not np.array_equal(np.sort(order), np.arange(len(network.fixed))):
        return False
    before = np.roll(order, 1)
    after = np.roll(order, -1)
    fixed = network.fixed[order].T
    alternates = not network.exits or ((order < network.exits) != (after < network.exits)).all()
    return bool(alternates and ((fixed == NO_NODE) | (fixed == before) | (fixed == after)).all())


@inlined_kernel
def cost(network: Network, one: int, other: int) -> int:
    """Return the cost of the edge between two nodes."""
    if len(network.table):
        return int(network.table[one, other])
    return _edge_cost(network.distances, network.scale, network.exits, one, other)


@inlined_kernel
def is_fixed(network: Network, one: int, other: int) -> bool:
    """Say whether every tour must keep this edge."""
    return bool(network.fixed[one, 0] == other or network.fixed[one, 1] == other)


@kernel
def tour_cost(network: Network, order: Indices) -> int:
    """Return the cost of visiting the nodes in this order."""
    total = 0
    for position in range(len(order)):
        total += cost(network, order[position - 1], order[position])
    return total


@kernel
def _edge_cost(distances: Distances, scale: float, exits: int, one: int, other: int) -> int:
    origin, destination = max(one, other), min(one, other)
    if exits and not destination < exits <= origin:
        return FORBIDDEN
    origin -= exits
    if origin == destination or max(origin, destination) == len(distances.values):
        return 0
    return int(min(distance(distances, origin, destination) * scale, _NO_ROAD))


@kernel
def _tabulate(network: Network) -> None:
    for one in range(len(network.table)):
        for other in range(one + 1):
            price = _edge_cost(network.distances, network.scale, network.exits, one, other)
            network.table[one, other] = network.table[other, one] = price


class Neighbours(NamedTuple):
    """One row a node, cheapest edge first."""

    nodes: Indices
    costs: NDArray[np.int64]


def neighbour_search(network: Network) -> tuple[Neighbours, Callable[[int, int], None]]:
    """Return empty lists, and a function that fills a range of them, so that threads can share the work.

    Nodes are sorted along a line, and each looks both ways only as far as a nearer node could lie.
    """
    nodes = len(network.fixed)
    shape = nodes, min(_NEIGHBOURS, nodes - 1)
    neighbours = Neighbours(np.zeros(shape, np.int64), np.full(shape, np.iinfo(np.int64).max))
    places = _places(network)
    line = np.argsort(places, kind="stable")
    return neighbours, functools.partial(_sweep, network, line, places[line], neighbours)


def _places(network: Network) -> Floats:
    """Place the cities on a line, no further apart than their cost. A matrix puts all at one spot."""
    if network.distances.metric == Metric.MATRIX:
        return np.zeros(len(network.fixed))
    points = embedding(network.distances)
    points = (points - points.min(axis=0)) * network.scale
    return np.resize(points[:, np.argmax(points.std(axis=0))], len(network.fixed))


@kernel
def _sweep(
    network: Network,
    line: Indices,
    places: Floats,
    neighbours: Neighbours,
    start: int,
    stop: int,
) -> None:
    """Fill the lists of the nodes from `start` to `stop` on the line."""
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
                other = line[left]
                gap = behind
                left -= 1
            else:
                other = line[right]
                gap = ahead
                right += 1
            if network.distances.metric != Metric.MATRIX and gap >= neighbours.costs[node, -1]:
                break
            if other != depot:
                _offer(neighbours, node, other, cost(network, node, other))


@inlined_kernel
def _offer(neighbours: Neighbours, node: int, other: int, price: int) -> None:
    """Insert `other` in the sorted list of `node`, if it is nearer than the last one there."""
    nodes, costs = neighbours
    slot = nodes.shape[1] - 1
    if price >= costs[node, slot]:
        return
    while slot > 0 and costs[node, slot - 1] > price:
        nodes[node, slot] = nodes[node, slot - 1]
        costs[node, slot] = costs[node, slot - 1]
        slot -= 1
    nodes[node, slot] = other
    costs[node, slot] = price
