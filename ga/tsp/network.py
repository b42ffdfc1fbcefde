"""Every problem restated as the one kind that the search solves: a closed tour with symmetric costs.

An open path gains a depot, at no distance from any city, where the tour is cut afterwards. In an
asymmetric problem each city is two nodes, the way in and the way out, joined by a fixed edge, after
Jonker and Volgenant (1983). Costs are whole numbers, so that a sum of gains never drifts.

Each node has a list of its nearest nodes, from which local search and crossover take their new edges.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats, Indices
from ga.support.checks import check_integer
from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.problem import EARTH_RADIUS, ON_GLOBE, Distances, Metric, Problem, distance, upper_bound

NO_NODE = -1
FORBIDDEN = 1 << 56  # between two ways in, or two ways out
_NO_ROAD = 1 << 48  # an infinite distance: a tour may start with one, and is then bred out of it
_COST_BITS = 40  # of the longest finite distance
_MOST_TABULATED = 2_500  # with more nodes, each cost is worked out when it is needed
_NEIGHBOURS = 40


class Ends(NamedTuple):
    """A closed tour returns to its first city. An open path may have a given first or last city."""

    closed: bool
    start: int | None
    end: int | None = None

    @classmethod
    def read(cls, cities: int, closed: bool | None, start: int | None, end: int | None) -> "Ends":
        for name, city in ("start", start), ("end", end):
            if city is not None:
                check_integer(name, city, 0, cities - 1)
        if end is None:
            return cls(closed in (None, True), start)
        if closed not in (None, start == end):
            raise ValueError("a route is closed if it ends at its start, and open if it ends elsewhere")
        return cls(True, start) if start == end else cls(False, start, end)

    def __str__(self) -> str:
        """The given cities, as a checkpoint names them."""
        return f"{self.start}" if self.end is None else f"{self.start} to {self.end}"

    def arranged(self, orders: Indices) -> Indices:
        """Rotate each row of cities to begin at the start, and move the given end, if any, to its end."""
        cities = orders.shape[1]
        is_start = orders == (self.start or 0 if self.closed else self.start)
        turns = (np.arange(cities) - is_start.argmax(axis=1, keepdims=True)) % cities
        turns[orders == self.end] = cities
        return np.take_along_axis(orders, turns.argsort(), axis=1)


class Network(NamedTuple):
    """The nodes that a tour must visit, and the cost of each edge."""

    distances: Distances
    scale: float  # cost per unit of distance, a power of two
    exits: int  # node `exits + c` is the way out of city c; 0 in a symmetric problem
    fixed: Indices  # (nodes, 2): the nodes that each must be next to, then NO_NODE
    table: Indices  # (nodes, nodes) costs, or empty where that would be large
    neighbours: Indices  # one row a node, nearest first, once `neighbour_search` has filled it
    neighbour_costs: Indices


def to_network(problem: Problem, ends: Ends) -> Network:
    """Build the network whose shortest closed tour solves `problem`."""
    depot = len(problem)
    stops = depot + (not ends.closed)
    exits = 0 if problem.symmetric else stops
    for city in chain(*problem.fixed_edges):
        check_integer("a fixed edge's city", city, 0, depot - 1)
    edges = [(one + exits, other) for one, other in problem.fixed_edges]
    edges += [(city, city + exits) for city in range(exits)]
    if not ends.closed and ends.start is not None:
        edges.append((depot + exits, ends.start))
    if ends.end is not None:
        edges.append((ends.end + exits, depot))
    nodes = stops + exits
    fixed = np.full((nodes, 2), NO_NODE)
    far_end: dict[int, int] = {}  # the other end of each path of fixed edges so far
    for one, other in edges:
        first = far_end.pop(one, one)
        last = far_end.pop(other, other)
        if other in (one, first) or (fixed[[one, other], 1] != NO_NODE).any():
            raise ValueError(
                "the fixed edges, with any start and end of an open path, branch or close a loop"
            )
        far_end[first], far_end[last] = last, first
        for node, partner in (one, other), (other, one):
            fixed[node, int(fixed[node, 0] != NO_NODE)] = partner
    scale = math.ldexp(1.0, min(_COST_BITS - math.frexp(upper_bound(problem.distances))[1], 1000))
    side = nodes if nodes <= _MOST_TABULATED else 0
    table = np.empty((side, side), int)
    neighbours = np.zeros((nodes, min(_NEIGHBOURS, nodes - 1)), int)
    costs = np.full_like(neighbours, np.iinfo(int).max)
    network = Network(problem.distances, scale, exits, fixed, table, neighbours, costs)
    _tabulate(network)
    return network


def cities_along(network: Network, order: Indices, ends: Ends) -> Indices:
    """Turn a closed tour of the nodes back into a tour or an open path of the cities."""
    if network.exits:
        forwards = order[order.argmin() + 1 - len(order)] == network.exits
        order = order[order < network.exits][:: 1 if forwards else -1]
    if ends.closed:
        return ends.arranged(order[None]).ravel()
    path = np.roll(order, -order.argmax())[1:]  # cut at the depot
    return path if ends.start in (None, path[0]) and ends.end in (None, path[-1]) else path[::-1].copy()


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


def neighbour_search(network: Network) -> Callable[[int, int], None]:
    """Return a function that fills a range of the neighbour lists, so that threads can share the work.

    Nodes are sorted along a line, and each looks both ways only as far as a nearer node could lie.
    """
    places = _places(network)
    line = places.argsort(kind="stable")
    return partial(_sweep, network, line, places[line])


def _places(network: Network) -> Floats:
    """Place the cities on a line, no further apart than their cost. A matrix puts all at one spot."""
    metric, points = network.distances
    if metric == Metric.MATRIX:
        return np.zeros(len(network.fixed))
    if metric == Metric.ATT:
        points = points / math.sqrt(10.0)
    if metric in ON_GLOBE:
        north, east = points.T
        axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
        points = EARTH_RADIUS * np.column_stack(axes)
    points = (points - points.min(axis=0)) * network.scale
    return np.resize(points[:, points.std(axis=0).argmax()], len(network.fixed))


@kernel
def _sweep(network: Network, line: Indices, places: Floats, start: int, stop: int) -> None:
    """Fill the lists of the nodes from `start` to `stop` on the line."""
    metric, values = network.distances
    depot = len(line) if network.exits else len(values)
    for rank in range(start, stop):
        node = line[rank]
        nodes = network.neighbours[node]
        costs = network.neighbour_costs[node]
        if node != depot < len(line):  # near to all, wherever it is on the line
            _offer(nodes, costs, depot, 0)
        left = rank - 1
        right = rank + 1
        for _ in range(len(line) - 1):
            behind = places[rank] - places[left] if left >= 0 else np.inf
            ahead = places[right] - places[rank] if right < len(line) else np.inf
            if metric != Metric.MATRIX and min(behind, ahead) >= costs[-1]:
                break
            if behind <= ahead:
                other = line[left]
                left -= 1
            else:
                other = line[right]
                right += 1
            if other != depot:
                _offer(nodes, costs, other, cost(network, node, other))


@inlined_kernel
def _offer(nodes: Indices, costs: Indices, other: int, price: int) -> None:
    """Insert `other` in a node's sorted list, if it is nearer than the last one there."""
    slot = len(nodes) - 1
    if price >= costs[slot]:
        return
    while slot > 0 and costs[slot - 1] > price:
        nodes[slot] = nodes[slot - 1]
        costs[slot] = costs[slot - 1]
        slot -= 1
    nodes[slot] = other
    costs[slot] = price
