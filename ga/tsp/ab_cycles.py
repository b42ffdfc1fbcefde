"""AB-cycles: closed walks that take an edge of parent A and an edge of parent B in turn.

Every edge that only one parent has lies on exactly one cycle. Swapping a cycle's A-edges for its
B-edges leaves each node with two edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below, bits
from ga.tsp.network import NOBODY
from ga.tsp.tours import Links


class Cycles(NamedTuple):
    """Cycle i is `nodes[bounds[i]:bounds[i + 1]]`; its first edge is A's. The rest is scratch space."""

    nodes: NDArray[np.int64]
    bounds: NDArray[np.int64]
    unused: NDArray[np.int32]  # (nodes, parent, 2): the edges not walked yet, then NOBODY
    origins: NDArray[np.int64]  # nodes that may still have unused edges
    walk: NDArray[np.int64]
    reached: NDArray[np.int64]  # (nodes, parent): where the walk left a node by that parent's edge


def blank_cycles(nodes: int) -> Cycles:
    """Allocate room for all the cycles of two tours."""
    return Cycles(
        nodes=np.zeros(2 * nodes, np.int64),
        bounds=np.zeros(nodes + 1, np.int64),
        unused=np.zeros((nodes, 2, 2), np.int32),
        origins=np.zeros(nodes, np.int64),
        walk=np.zeros(2 * nodes + 1, np.int64),
        reached=np.zeros((nodes, 2), np.int64),
    )


@kernel
def find_cycles(a: Links, b: Links, cycles: Cycles, wanted: int, rng: Rng) -> int:
    """Trace random cycles until there are `wanted` or no more, and return how many."""
    origins = _list_differences(a, b, cycles)
    found, depth = 0, 0
    while found < wanted and origins:
        if depth == 0:
            slot = below(rng, origins)
            cycles.walk[0] = cycles.origins[slot]
            if cycles.unused[cycles.walk[0], 0, 0] == NOBODY:
                origins -= 1
                cycles.origins[slot] = cycles.origins[origins]
                continue
        node, parent = cycles.walk[depth], depth & 1
        cycles.reached[node, parent] = depth
        depth += 1
        cycles.walk[depth] = node = _take_edge(cycles, node, parent, rng)
        earlier = cycles.reached[node, depth & 1]
        if earlier != NOBODY:
            _cut_off(cycles, found, earlier, depth)
            found, depth = found + 1, earlier
    return found


@inlined_kernel
def _list_differences(a: Links, b: Links, cycles: Cycles) -> int:
    origins = 0
    for node in range(len(a)):
        cycles.origins[origins] = node
        origins += (a[node, 0] != b[node, 0]) | (a[node, 1] != b[node, 1])
    for node in cycles.origins[:origins]:
        for parent in range(2):
            own, other = (b, a) if parent else (a, b)
            first, second = own[node, 0], own[node, 1]
            if (second == other[node, 0]) | (second == other[node, 1]):
                second = NOBODY
            if (first == other[node, 0]) | (first == other[node, 1]):
                first, second = second, NOBODY
            cycles.unused[node, parent, 0], cycles.unused[node, parent, 1] = first, second
            cycles.reached[node, parent] = NOBODY
    return origins


@inlined_kernel
def _take_edge(cycles: Cycles, node: int, parent: int, rng: Rng) -> int:
    """Use up one of a parent's edges at `node`, and return its other end."""
    unused = cycles.unused
    side = 1 if unused[node, parent, 1] != NOBODY and bits(rng) & np.uint64(1) else 0
    other = unused[node, parent, side]
    unused[node, parent, 0], unused[node, parent, 1] = unused[node, parent, 1 - side], NOBODY
    kept = unused[other, parent, 0] + unused[other, parent, 1] - node
    unused[other, parent, 0], unused[other, parent, 1] = kept, NOBODY
    return int(other)


@inlined_kernel
def _cut_off(cycles: Cycles, index: int, start: int, stop: int) -> None:
    """Move the loop at the end of the walk into the list, turned so that it starts with an A-edge."""
    first = cycles.bounds[index]
    for depth in range(start, stop):
        cycles.reached[cycles.walk[depth], depth & 1] = NOBODY
        cycles.nodes[first + depth - start] = cycles.walk[depth + (start & 1)]
    cycles.bounds[index + 1] = first + stop - start
