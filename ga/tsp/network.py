"""Every problem restated as the one kind that the search solves: a closed tour with symmetric costs.

An open path gains a depot, at no distance from any city, where the tour is cut afterwards. In an
asymmetric problem each city is two nodes, the way in and the way out, joined by a fixed edge. Costs
are whole numbers, so that a sum of gains never drifts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.distances import Distances, distance, upper_bound
from ga.tsp.ends import Ends
from ga.tsp.problem import Problem

NOBODY = -1
FORBIDDEN = 1 << 56  # between two ways in, or two ways out
_NO_ROAD = 1 << 48  # an infinite distance: a tour may start with one, and is then bred out of it
_COST_BITS = 40
_MOST_TABULATED = 2_500


class Network(NamedTuple):
    """The nodes that a tour must visit, and the cost of each edge."""

    distances: Distances
    scale: float  # cost per unit of distance, a power of two
    exits: int  # node `exits + c` is the way out of city c; 0 in a symmetric problem
    fixed: NDArray[np.int64]  # (nodes, 2): the nodes that each must be next to, then NOBODY
    table: NDArray[np.int64]  # (nodes, nodes) costs, or empty where that would be large


def restate(problem: Problem, ends: Ends) -> Network:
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
    fixed = np.full((nodes, 2), NOBODY)
    for edge in edges:
        for node, partner in (edge, edge[::-1]):
            if fixed[node, 1] != NOBODY:
                raise ValueError("an open path cannot start or end in the middle of a run of fixed edges")
            fixed[node, int(fixed[node, 0] != NOBODY)] = partner
    if ends.end is not None and _loop_length(fixed, depot) < nodes:
        raise ValueError("the fixed edges lead from the start to the end, and leave cities out")
    scale = math.ldexp(1.0, min(_COST_BITS - math.frexp(upper_bound(problem.distances))[1], 1000))
    side = nodes if nodes <= _MOST_TABULATED else 0
    network = Network(problem.distances, scale, exits, fixed, np.empty((side, side), np.int64))
    _tabulate(network)
    return network


def _loop_length(fixed: NDArray[np.int64], first: int) -> float:
    """Count the nodes on the loop of fixed edges through one of them; infinity if there is none."""
    previous, node, count = first, int(fixed[first, 0]), 1
    while node not in (first, NOBODY):
        previous, node, count = node, int(fixed[node].sum()) - previous, count + 1
    return count if node == first else math.inf


def cities_along(network: Network, order: NDArray[np.int64], ends: Ends) -> NDArray[np.int64]:
    """Turn a closed tour of the nodes back into a tour, or an open path, of the cities."""
    depot = len(network.distances.values)
    if network.exits:
        forwards = order[(np.argmin(order) + 1) % len(order)] == network.exits
        order = order[order < network.exits][:: 1 if forwards else -1]
    if len(order) == depot:
        return np.roll(order, -int(np.argmax(order == (ends.start or 0))))
    path = np.roll(order, -int(np.argmax(order)))[1:]
    return path if ends.start in (None, path[0]) and ends.end in (None, path[-1]) else path[::-1].copy()


def allows(network: Network, order: NDArray[np.int64]) -> bool:
    """Say whether an order lists each node once, keeps the fixed edges and has no forbidden one."""
    if not np.array_equal(np.sort(order), np.arange(len(network.fixed))):
        return False
    before, after, fixed = np.roll(order, 1), np.roll(order, -1), network.fixed[order].T
    alternates = not network.exits or ((order < network.exits) != (after < network.exits)).all()
    return bool(alternates and ((fixed == NOBODY) | (fixed == before) | (fixed == after)).all())


@inlined_kernel
def cost(network: Network, one: int, other: int) -> int:
    """Return the cost of the edge between two nodes."""
    if len(network.table):
        return int(network.table[one, other])
    return _price(network.distances, network.scale, network.exits, one, other)


@inlined_kernel
def is_fixed(network: Network, one: int, other: int) -> bool:
    """Say whether every tour must keep this edge."""
    return bool(network.fixed[one, 0] == other or network.fixed[one, 1] == other)


@kernel
def tour_cost(network: Network, order: NDArray[np.int64]) -> int:
    """Return the cost of visiting the nodes in this order."""
    total = 0
    for position in range(len(order)):
        total += cost(network, order[position - 1], order[position])
    return total


@kernel
def _price(distances: Distances, scale: float, exits: int, one: int, other: int) -> int:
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
            price = _price(network.distances, network.scale, network.exits, one, other)
            network.table[one, other] = network.table[other, one] = price
