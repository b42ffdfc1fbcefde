"""Edge assembly crossover (EAX), with the single strategy of Nagata and Kobayashi (2013).

1. The edges that only one of parents A and B has are split into *AB-cycles*: closed walks that take an
   edge of A and an edge of B in turn.
2. An *E-set* is chosen. Under the single strategy it is one AB-cycle.
3. The E-set's A-edges are taken out of A and its B-edges put in. Every node of this *intermediate
   solution* has two edges, but they may form several subtours.
4. The subtours are merged, smallest first, each by its cheapest 2-opt move.

The offspring is held as a few edits to parent A, so making one costs far less than copying a tour. The
edges taken out cut A's order into segments. A subtour is a set of segments, so finding the subtours takes
time in the number of cuts, not of nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Indices
from ga.kernels import Rng, below, bits
from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.local_search import Links, Tour, beyond, empty_tour, is_linked, step
from ga.tsp.network import FORBIDDEN, NO_NODE, Network, cost, is_fixed

_NEAREST = 7  # neighbours tried first in a merge; the rest only for a subtour that holds all of these


class ABCycles(NamedTuple):
    """Cycle i is `nodes[bounds[i]:bounds[i + 1]]`; its first edge is A's. The rest is scratch space."""

    nodes: Indices
    bounds: Indices
    unused: NDArray[np.int32]  # (nodes, parent, 2): the edges not walked yet, then NO_NODE
    origins: Indices  # nodes that may still have unused edges
    walk: Indices
    reached: Indices  # (nodes, parent): where the walk left a node by that parent's edge


@kernel
def find_ab_cycles(a: Links, b: Links, cycles: ABCycles, wanted: int, rng: Rng) -> int:
    """Trace random cycles until there are `wanted` or no more, and return how many."""
    nodes, bounds, unused, origins, walk, reached = cycles
    count = _list_differences(a, b, cycles)
    found = 0
    depth = 0
    while found < wanted and count:
        if depth == 0:
            slot = below(rng, count)
            walk[0] = origins[slot]
            if unused[walk[0], 0, 0] == NO_NODE:
                count -= 1
                origins[slot] = origins[count]
                continue
        node = walk[depth]
        parent = depth & 1
        reached[node, parent] = depth
        depth += 1
        walk[depth] = node = _take_edge(unused[:, parent], node, rng)
        start = reached[node, depth & 1]
        if start != NO_NODE:  # move the loop into the list, turned so that it starts with an A-edge
            offset = bounds[found] - start
            for at in range(start, depth):
                reached[walk[at], at & 1] = NO_NODE
                nodes[offset + at] = walk[at + (start & 1)]
            found += 1
            bounds[found] = offset + depth
            depth = start
    return found


@inlined_kernel
def _list_differences(a: Links, b: Links, cycles: ABCycles) -> int:
    """Note the edges that only one parent has, and return how many nodes may have one."""
    _, _, unused, origins, _, reached = cycles
    count = 0
    for node in range(len(a)):
        origins[count] = node
        count += (a[node, 0] != b[node, 0]) | (a[node, 1] != b[node, 1])
    for node in origins[:count]:
        for parent in range(2):
            own, other = (b, a) if parent else (a, b)
            first, second = own[node, 0], own[node, 1]
            if is_linked(other, node, second):
                second = NO_NODE
            if is_linked(other, node, first):
                first, second = second, NO_NODE
            unused[node, parent, 0], unused[node, parent, 1] = first, second
            reached[node, parent] = NO_NODE
    return count


@inlined_kernel
def _take_edge(unused: Links, node: int, rng: Rng) -> int:
    """Use up one of a parent's edges at `node`, and return its other end."""
    side = 1 if unused[node, 1] != NO_NODE and bits(rng) & np.uint64(1) else 0
    other = unused[node, side]
    unused[node, 0] = unused[node, 1 - side]
    unused[other, 0] = beyond(unused, other, node)
    unused[node, 1] = unused[other, 1] = NO_NODE
    return int(other)


class Offspring(NamedTuple):
    """An intermediate solution or an offspring: its links, and where they may differ from parent A's."""

    parent: Tour
    links: Links
    is_edited: NDArray[np.bool_]
    edited: Indices  # the first `edits[0]` entries are the edited nodes
    edits: Indices


@inlined_kernel
def relink(child: Offspring, node: int, old: int, new: int) -> None:
    """Join `node` to `new` instead of `old`, at this end of the edges only."""
    _, links, is_edited, edited, edits = child
    links[node, 0 if links[node, 0] == old else 1] = new
    if not is_edited[node]:
        is_edited[node] = True
        edited[edits[0]] = node
        edits[0] += 1


@kernel
def apply_e_set(network: Network, child: Offspring, cycle: Indices) -> int:
    """Make the intermediate solution: replace an AB-cycle's A-edges with its B-edges. Return the saving."""
    saving = 0
    for index in range(0, len(cycle), 2):
        before = cycle[index - 1]
        one = cycle[index]
        other = cycle[index + 1]
        relink(child, one, other, before)
        relink(child, other, one, cycle[index + 2 - len(cycle)])
        saving += cost(network, one, other) - cost(network, before, one)
    return saving


@kernel
def revert(child: Offspring, parent: Links) -> None:
    """Undo every edit."""
    for node in child.edited[: child.edits[0]]:
        child.links[node, 0], child.links[node, 1] = parent[node, 0], parent[node, 1]
        child.is_edited[node] = False
    child.edits[0] = 0


class Subtours(NamedTuple):
    """Segment s runs from position `starts[s]` of the parent up to `starts[s + 1]`."""

    starts: Indices
    labels: Indices  # each segment's subtour
    sizes: Indices  # each subtour's nodes
    segment_of: Indices  # the segment of each node that ends one
    members: Indices  # the nodes of the subtour being joined
    marks: Indices  # equal to `mark[0]` at the members, which saves clearing it
    mark: Indices


class Workspace(NamedTuple):
    """One thread's scratch space."""

    cycles: ABCycles
    child: Offspring
    subtours: Subtours
    rng: Rng


def empty_workspace(nodes: int) -> Workspace:
    """Allocate room for all the cycles of two tours, and for a tour cut at every edge."""
    cycle_nodes, bounds, origins, walk = np.zeros((4, 2 * nodes + 1), int)
    edited, edits, *segments = np.zeros((9, nodes + 1), int)
    unused = np.zeros((nodes, 2, 2), np.int32)
    links = np.zeros((nodes, 2), np.int32)
    return Workspace(
        ABCycles(cycle_nodes, bounds, unused, origins, walk, reached=np.zeros_like(links, int)),
        Offspring(empty_tour(nodes), links, np.zeros(nodes, bool), edited, edits),
        Subtours(*segments),
        rng=np.zeros(1, np.uint64),
    )


@kernel
def merge_subtours(network: Network, child: Offspring, subtours: Subtours) -> int:
    """Make the child one tour and return the cost added, or FORBIDDEN if no near edge can join it."""
    order, position = child.parent
    starts, labels, sizes, _, members, marks, mark = subtours
    segments = _cut(child, starts)
    count = _label(child, subtours, segments)
    added = 0
    while count > 1:
        smallest = int(sizes[:count].argmin())
        size = 0
        mark[0] += 1
        for segment in range(segments):
            if labels[segment] == smallest:
                for node in order[starts[segment] : starts[segment + 1]]:
                    members[size] = node
                    marks[node] = mark[0]
                    size += 1
        price, a, b, c, d = _cheapest_merge(network, child.links, members[:size], marks, mark[0])
        if a == NO_NODE:
            return FORBIDDEN
        for node, old, new in (a, b, c), (b, a, d), (c, d, a), (d, c, b):
            relink(child, node, old, new)
        added += price
        count -= 1
        segment = 0
        while starts[segment + 1] <= position[c]:
            segment += 1
        _relabel(labels[:segments], sizes, smallest, labels[segment], count)
    return added


@inlined_kernel
def _cut(child: Offspring, starts: Indices) -> int:
    """List the segments in order, and return how many. One always starts at position 0."""
    segments = 1
    for node in child.edited[: child.edits[0]]:
        position = child.parent.position[node]
        if position > 0 and not is_linked(child.links, node, step(child.parent, node, -1)):
            slot = segments
            while starts[slot - 1] > position:
                starts[slot] = starts[slot - 1]
                slot -= 1
            starts[slot] = position
            segments += 1
    starts[segments] = len(child.links)
    return segments


@inlined_kernel
def _label(child: Offspring, subtours: Subtours, segments: int) -> int:
    """Follow the child from segment to segment, label each with its subtour, and return how many."""
    order = child.parent.order
    starts, labels, sizes, segment_of = subtours[:4]
    for segment in range(segments):
        labels[segment] = NO_NODE
        segment_of[order[starts[segment]]] = segment_of[order[starts[segment + 1] - 1]] = segment
    count = 0
    for first in range(segments):
        if labels[first] != NO_NODE:
            continue
        segment = first
        node = order[starts[first]]
        previous = child.links[node, 0]
        sizes[count] = 0
        while labels[segment] == NO_NODE:
            low = starts[segment]
            high = starts[segment + 1] - 1
            labels[segment] = count
            sizes[count] += high - low + 1
            if low < high:
                forwards = node == order[low]
                node, previous = (order[high], order[high - 1]) if forwards else (order[low], order[low + 1])
            node, previous = beyond(child.links, node, previous), node
            segment = segment_of[node]
        count += 1
    return count


@inlined_kernel
def _cheapest_merge(
    network: Network, links: Links, members: Indices, marks: Indices, mark: int
) -> tuple[int, int, int, int, int]:
    """Return the price of replacing a–b, in the subtour, and c–d, outside it, with a–c and b–d."""
    best = FORBIDDEN // 2, NO_NODE, 0, 0, 0
    listed = network.neighbours.shape[1]
    for reach in min(_NEAREST, listed), listed:
        for a in members:
            for rank in range(reach):
                c = network.neighbours[a, rank]
                if marks[c] == mark:
                    continue
                for own in range(2):
                    b: Any = np.int64(links[a, own])
                    opened = network.neighbour_costs[a, rank] - cost(network, a, b)
                    for theirs in range(2):
                        d: Any = np.int64(links[c, theirs])
                        price = opened + cost(network, b, d) - cost(network, c, d)
                        if price < best[0] and not is_fixed(network, a, b) and not is_fixed(network, c, d):
                            best = price, a, b, c, d
        if best[1] != NO_NODE:
            break
    return best


@inlined_kernel
def _relabel(labels: Indices, sizes: Indices, joined: int, host: int, last: int) -> None:
    """Move subtour `joined` into `host`, and hand its label on to subtour `last`."""
    sizes[host] += sizes[joined]
    sizes[joined] = sizes[last]
    for segment in range(len(labels)):
        label = host if labels[segment] == joined else labels[segment]
        labels[segment] = joined if label == last else label
