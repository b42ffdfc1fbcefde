"""Tours, and how the first population's are made: by a randomised nearest-neighbour walk, and then 3-opt.

A tour has two forms: an order of the nodes, and the two links of each node.

A 3-opt move (Lin, 1965) removes the edges t1–t2, t3–t4 and perhaps t5–t6, and adds t2–t3, t4–t5 and one
back to t1. It is followed only while the edges removed outweigh those added. t2 comes after t1 in the
move's `direction`. New edges come from the neighbour lists. In a cluster of more nodes than a list holds,
no list leads outside, so the nodes that have a *long edge*, longer than any on their list, are candidates
for each other too.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Indices
from ga.kernels import Rng, below, uniform
from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.network import FORBIDDEN, NO_NODE, Network, cost, is_fixed

_SKIP_RATE = 0.7  # the chance of passing over a near node, which makes the first tours differ
_THIRD_EDGES = 8  # how many neighbours are tried as t5


# (nodes, 2): the nodes on either side of each. In a population, the lower comes first.
Links: TypeAlias = NDArray[np.int32]


class Tour(NamedTuple):
    """The node at each position, and the position of each node."""

    order: Indices
    position: Indices


def empty_tour(nodes: int) -> Tour:
    """Allocate a tour, for a kernel to fill."""
    return Tour(*np.zeros((2, nodes), int))


@inlined_kernel
def step(tour: Tour, node: int, direction: int) -> int:
    """Return the node after this one if `direction` is 1, or before it if -1."""
    position = tour.position[node] + direction
    return int(tour.order[position if position < len(tour.order) else 0])


@inlined_kernel
def beyond(links: NDArray[Any], node: int, previous: int) -> int:
    """Return the node that follows `node`, coming from `previous`."""
    return int(links[node, 0] + links[node, 1] - previous)


@inlined_kernel
def is_linked(links: Links, node: int, other: int) -> bool:
    return bool((links[node, 0] == other) | (links[node, 1] == other))


@kernel
def follow(links: Links, tour: Tour) -> None:
    """Write the tour that the links describe, from node 0."""
    node = 0
    previous = links[0, 0]
    for position in range(len(links)):
        tour.order[position] = node
        tour.position[node] = position
        node, previous = beyond(links, node, previous), node


@kernel
def link(order: Indices, links: Links) -> None:
    """Write the links of the tour that visits the nodes in this order."""
    for position in range(len(order)):
        before = order[position - 1]
        node = order[position]
        after = order[position + 1 - len(order)]
        links[node, 0], links[node, 1] = min(before, after), max(before, after)


@kernel
def copy_links(source: Links, target: Links) -> None:
    """Overwrite `target`, with each node's lower link first, so that a tour has only one form."""
    for node in range(len(source)):
        one, other = source[node, 0], source[node, 1]
        target[node, 0], target[node, 1] = min(one, other), max(one, other)


@kernel
def construct(network: Network, tour: Tour, rng: Rng) -> None:
    """Write a tour that keeps every fixed edge."""
    order, position = tour
    nodes = len(order)
    for node in range(nodes):
        order[node] = position[node] = node
    node = below(rng, nodes)
    while network.fixed[node, 1] != NO_NODE:
        node = (node + 1) % nodes
    previous = NO_NODE
    for visited in range(nodes):  # the unvisited nodes stay behind the visited ones in `order`
        _swap(tour, visited, position[node])
        node, previous = beyond(network.fixed, node, previous), node
        if node == NO_NODE:
            node = _near(network, tour, visited, rng)
            previous = NO_NODE


@inlined_kernel
def _swap(tour: Tour, left: int, right: int) -> None:
    """Swap the nodes at two positions."""
    order, position = tour
    one, other = order[left], order[right]
    order[left], order[right] = other, one
    position[other], position[one] = left, right


@inlined_kernel
def _near(network: Network, tour: Tour, last: int, rng: Rng) -> int:
    """Choose a node to follow position `last`, among those not inside a run of fixed edges."""
    node = tour.order[last]
    chosen = NO_NODE
    for rank in range(network.neighbours.shape[1]):
        other = network.neighbours[node, rank]
        free = tour.position[other] > last and network.fixed[other, 1] == NO_NODE
        if free and network.neighbour_costs[node, rank] < FORBIDDEN:
            chosen = other
            if uniform(rng) >= _SKIP_RATE:
                break
    if chosen != NO_NODE:
        return chosen
    cheapest = FORBIDDEN
    for other in tour.order[last + 1 :]:
        price = cost(network, node, other)
        if price < cheapest and network.fixed[other, 1] == NO_NODE:
            chosen = other
            cheapest = price
    return chosen


class ActiveNodes(NamedTuple):
    """The nodes from which a move may still start: the inverse of the usual don't-look bits."""

    waiting: NDArray[np.bool_]
    long_ends: Indices  # the nodes with a long edge at the start of this pass, then NO_NODE
    halt: NDArray[np.bool_]  # one flag, which another thread may raise to end the search early


def all_active(nodes: int, halt: NDArray[np.bool_]) -> ActiveNodes:
    """Allocate the state of the local search of one tour."""
    return ActiveNodes(np.ones(nodes, bool), np.zeros(nodes + 1, int), halt)


@kernel
def improve(network: Network, tour: Tour, active: ActiveNodes) -> None:
    """Shorten a tour in place until no move is found."""
    moved = len(tour.order) > 3
    while moved:
        moved = False
        _list_long_ends(network, tour, active)
        for t1 in range(len(tour.order)):
            while active.waiting[t1] and not active.halt[0]:
                active.waiting[t1] = False
                for direction in range(-1, 2, 2):
                    moved |= _move_from(network, tour, active, t1, direction)


@inlined_kernel
def _list_long_ends(network: Network, tour: Tour, active: ActiveNodes) -> None:
    count = 0
    behind = cost(network, tour.order[-1], tour.order[0])
    for node in tour.order:
        ahead = cost(network, node, step(tour, node, 1))
        if max(behind, ahead) > network.neighbour_costs[node, -1]:
            active.long_ends[count] = node
            active.waiting[node] = True
            count += 1
        behind = ahead
    active.long_ends[count] = NO_NODE


@inlined_kernel
def _candidate(network: Network, active: ActiveNodes, node: int, rank: int, budget: int) -> tuple[int, int]:
    """Return a node's candidate of this rank, and what the edge to it leaves of `budget`.

    Its neighbours come first, and then the nodes with a long edge.
    NO_NODE means that no later rank leaves anything either.
    """
    listed = network.neighbours.shape[1]
    if rank < listed:
        left = budget - network.neighbour_costs[node, rank]
        return (network.neighbours[node, rank] if left > 0 else NO_NODE), left
    other = active.long_ends[rank - listed]
    return other, 0 if other in (NO_NODE, node) else budget - cost(network, node, other)


@inlined_kernel
def _move_from(network: Network, tour: Tour, active: ActiveNodes, t1: int, direction: int) -> bool:
    """Make the first move found that shortens the tour, and say whether there was one."""
    t2 = step(tour, t1, direction)
    if is_fixed(network, t1, t2):
        return False
    removed = cost(network, t1, t2)
    for rank in range(2 * len(tour.order)):
        t3, gain = _candidate(network, active, t2, rank, removed)
        if t3 == NO_NODE:
            break
        if gain <= 0 or t3 == step(tour, t2, direction):
            continue
        for side in range(-1, 2, 2):
            t4 = step(tour, t3, side * direction)
            if is_fixed(network, t3, t4):
                continue
            opened = gain + cost(network, t3, t4)
            if side < 0 and opened > cost(network, t4, t1):
                _exchange(tour, active, t1, t2, t4, t3)
                return True
            if _third_edge(network, tour, active, (t1, t2, t3, t4), opened):
                return True
    return False


@inlined_kernel
def _third_edge(
    network: Network,
    tour: Tour,
    active: ActiveNodes,
    ends: tuple[int, int, int, int],
    opened: int,
) -> bool:
    """Close a move that has gained `opened` so far by removing a third edge, if that pays."""
    t1, t2, t3, t4 = ends
    direction = 1 if step(tour, t1, 1) == t2 else -1
    split = t4 == step(tour, t3, direction)  # t2 to t3 is now a loop, which the third edge must open
    is_long = cost(network, t3, t4) > network.neighbour_costs[t4, -1]
    for rank in range(2 * len(tour.order) if is_long else _THIRD_EDGES):
        t5, gain = _candidate(network, active, t4, rank, opened)
        if t5 == NO_NODE:
            break
        inside = _between(tour, t2, t5, t3) if direction > 0 else _between(tour, t3, t5, t2)
        if gain <= 0 or t5 in (t1, t3) or (split and not inside):
            continue
        for side in range(-1, 2, 2):
            t6 = step(tour, t5, side * direction)
            if t6 in (t1, t4) or (not split and inside != (side > 0)):
                continue
            if gain + cost(network, t5, t6) > cost(network, t6, t1) and not is_fixed(network, t5, t6):
                if not split:
                    _exchange(tour, active, t1, t2, t4, t3)
                    _exchange(tour, active, t1, t4, t6, t5)
                elif side < 0:
                    _exchange(tour, active, t1, t2, t6, t5)
                    _exchange(tour, active, t2, t5, t3, t4)
                else:
                    _exchange(tour, active, t1, t2, t3, t4)
                    _exchange(tour, active, t1, t3, t6, t5)
                    _exchange(tour, active, t3, t5, t2, t4)
                return True
    return False


@inlined_kernel
def _between(tour: Tour, first: int, node: int, last: int) -> bool:
    low = tour.position[first]
    middle = tour.position[node]
    high = tour.position[last]
    return bool(low <= middle <= high if low <= high else middle >= low or middle <= high)


@kernel
def _exchange(tour: Tour, active: ActiveNodes, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges a–b and c–d, which point the same way, with a–c and b–d."""
    order, position = tour
    waiting = active.waiting
    waiting[a] = waiting[b] = waiting[c] = waiting[d] = True
    nodes = len(order)
    left, right = (position[b], position[c]) if step(tour, a, 1) == b else (position[c], position[b])
    span = (right - left) % nodes + 1
    if 2 * span > nodes:  # reversing the rest gives the same cycle
        left, right = (right + 1) % nodes, (left - 1) % nodes
        span = nodes - span
    for _ in range(span // 2):
        _swap(tour, left, right)
        left = left + 1 if left + 1 < nodes else 0
        right = right - 1 if right > 0 else nodes - 1
