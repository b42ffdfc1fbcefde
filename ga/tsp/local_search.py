"""3-opt local search over neighbour lists.

A move removes the edges t1–t2, t3–t4 and perhaps t5–t6, and adds t2–t3, t4–t5 and one back to t1. It is
followed only while the edges removed outweigh those added. t2 comes after t1 in the move's `direction`.

In a cluster of more nodes than a list holds, no list leads outside. So the gates, the nodes that have an
edge longer than any on their list, are candidates for each other too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.neighbours import Neighbours
from ga.tsp.network import NOBODY, Network, cost, is_fixed
from ga.tsp.tours import Tour, step

_THIRD_EDGES = 8  # how many neighbours are tried as t5


class Agenda(NamedTuple):
    """The nodes from which a move may still start."""

    waiting: NDArray[np.bool_]
    gates: NDArray[np.int64]  # as of the start of this pass, then NOBODY
    halt: NDArray[np.bool_]  # one flag, which another thread may raise to end the search early


def blank_agenda(nodes: int, halt: NDArray[np.bool_]) -> Agenda:
    """Allocate an agenda."""
    return Agenda(np.zeros(nodes, np.bool_), np.zeros(nodes + 1, np.int64), halt)


@kernel
def improve(network: Network, neighbours: Neighbours, tour: Tour, agenda: Agenda) -> None:
    """Shorten a tour in place until no move is found."""
    for node in range(len(tour.order)):
        agenda.waiting[node] = True
    moved = len(tour.order) > 3
    while moved:
        moved = False
        _list_gates(network, neighbours, tour, agenda)
        for t1 in range(len(tour.order)):
            while agenda.waiting[t1] and not agenda.halt[0]:
                agenda.waiting[t1] = False
                for direction in range(-1, 2, 2):
                    moved |= _move_from(network, neighbours, tour, agenda, t1, direction)


@inlined_kernel
def _list_gates(network: Network, neighbours: Neighbours, tour: Tour, agenda: Agenda) -> None:
    gates, behind = 0, cost(network, tour.order[-1], tour.order[0])
    for node in tour.order:
        ahead = cost(network, node, step(tour, node, 1))
        if max(behind, ahead) > neighbours.costs[node, -1]:
            agenda.gates[gates], agenda.waiting[node] = node, True
            gates += 1
        behind = ahead
    agenda.gates[gates] = NOBODY


@inlined_kernel
def _candidate(
    network: Network, neighbours: Neighbours, agenda: Agenda, node: int, rank: int, budget: int
) -> tuple[int, int]:
    """Return a node's neighbour, or past its list a gate, and what the edge leaves of `budget`.

    NOBODY means that no later rank leaves anything either.
    """
    listed = neighbours.nodes.shape[1]
    if rank < listed:
        left = budget - neighbours.costs[node, rank]
        return (neighbours.nodes[node, rank] if left > 0 else NOBODY), left
    gate = agenda.gates[rank - listed]
    return gate, 0 if gate in (NOBODY, node) else budget - cost(network, node, gate)


@inlined_kernel
def _move_from(
    network: Network, neighbours: Neighbours, tour: Tour, agenda: Agenda, t1: int, direction: int
) -> bool:
    """Make the first move found that shortens the tour, and say whether there was one."""
    t2 = step(tour, t1, direction)
    if is_fixed(network, t1, t2):
        return False
    removed = cost(network, t1, t2)
    for rank in range(2 * len(tour.order)):
        t3, gain = _candidate(network, neighbours, agenda, t2, rank, removed)
        if t3 == NOBODY:
            break
        if gain <= 0 or t3 == step(tour, t2, direction):
            continue
        for side in range(-1, 2, 2):
            t4 = step(tour, t3, side * direction)
            if is_fixed(network, t3, t4):
                continue
            opened = gain + cost(network, t3, t4)
            if side < 0 and opened > cost(network, t4, t1):
                _exchange(tour, agenda, t1, t2, t4, t3)
                return True
            if _third_edge(network, neighbours, tour, agenda, (t1, t2, t3, t4), opened):
                return True
    return False


@inlined_kernel
def _third_edge(
    network: Network,
    neighbours: Neighbours,
    tour: Tour,
    agenda: Agenda,
    ends: tuple[int, int, int, int],
    opened: int,
) -> bool:
    """Close a move that has gained `opened` so far by removing a third edge, if that pays."""
    t1, t2, t3, t4 = ends
    direction = 1 if step(tour, t1, 1) == t2 else -1
    split = t4 == step(tour, t3, direction)  # t2 to t3 is now a loop, which the third edge must open
    at_gate = cost(network, t3, t4) > neighbours.costs[t4, -1]
    for rank in range(2 * len(tour.order) if at_gate else _THIRD_EDGES):
        t5, gain = _candidate(network, neighbours, agenda, t4, rank, opened)
        if t5 == NOBODY:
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
                    _exchange(tour, agenda, t1, t2, t4, t3)
                    _exchange(tour, agenda, t1, t4, t6, t5)
                elif side < 0:
                    _exchange(tour, agenda, t1, t2, t6, t5)
                    _exchange(tour, agenda, t2, t5, t3, t4)
                else:
                    _exchange(tour, agenda, t1, t2, t3, t4)
                    _exchange(tour, agenda, t1, t3, t6, t5)
                    _exchange(tour, agenda, t3, t5, t2, t4)
                return True
    return False


@inlined_kernel
def _between(tour: Tour, first: int, node: int, last: int) -> bool:
    low, middle, high = tour.position[first], tour.position[node], tour.position[last]
    return bool(low <= middle <= high if low <= high else middle >= low or middle <= high)


@kernel
def _exchange(tour: Tour, agenda: Agenda, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges a–b and c–d, which point the same way, with a–c and b–d."""
    order, position = tour
    agenda.waiting[a] = agenda.waiting[b] = agenda.waiting[c] = agenda.waiting[d] = True
    nodes = len(order)
    left, right = (position[b], position[c]) if step(tour, a, 1) == b else (position[c], position[b])
    span = (right - left) % nodes + 1
    if 2 * span > nodes:  # reversing the rest gives the same cycle
        left, right, span = (right + 1) % nodes, (left - 1) % nodes, nodes - span
    for _ in range(span // 2):
        one, other = order[left], order[right]
        order[left], position[other], order[right], position[one] = other, left, one, right
        left = left + 1 if left + 1 < nodes else 0
        right = right - 1 if right > 0 else nodes - 1
