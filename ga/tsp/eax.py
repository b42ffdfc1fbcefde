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
from ga.tsp.local_search import Links, Tour, beyond, empty_tour, step
from ga.tsp.network import FORBIDDEN, NO_NODE, Neighbours, Network, cost, is_fixed

_NEAREST = 7  # neighbours tried first in a merge; the rest only for a subtour that holds all of these


class ABCycles(NamedTuple):
    """Cycle i is `nodes[bounds[i]:bounds[i + 1]]`; its first edge is A's. The rest is scratch space."""

    nodes: Indices
    bounds: Indices
    unused: NDArray[np.int32]  # (nodes, parent, 2): the edges not walked yet, then NO_NODE
    origins: Indices  # nodes that may still have unused edges
    walk: Indices
    reached: Indices  # (nodes, parent): where the walk left a node by that parent's edge


def empty_ab_cycles(nodes: int) -> ABCycles:
    """Allocate room for all the cycles of two tours."""
    return ABCycles(
        nodes=np.zeros(2 * nodes, np.int64),
        bounds=np.zeros(nodes + 1, np.int64),
        unused=np.zeros((nodes, 2, 2), np.int32),
        origins=np.zeros(nodes, np.int64),
        walk=np.zeros(2 * nodes + 1, np.int64),
        reached=np.zeros((nodes, 2), np.int64),
    )


@kernel
def find_ab_cycles(a: Links, b: Links, cycles: ABCycles, wanted: int, rng: Rng) -> int:
    """Trace random cycles until there are `wanted` or no more, and return how many."""
    origins = _list_differences(a, b, cycles)
    found = 0
    depth = 0
    while found < wanted and origins:
        if depth == 0:
            slot = below(rng, origins)
            cycles.walk[0] = cycles.origins[slot]
            if cycles.unused[cycles.walk[0], 0, 0] == NO_NODE:
                origins -= 1
                cycles.origins[slot] = cycles.origins[origins]
                continue
        node = cycles.walk[depth]
        parent = depth & 1
        cycles.reached[node, parent] = depth
        depth += 1
        cycles.walk[depth] = node = _take_edge(cycles, node, parent, rng)
        earlier = cycles.reached[node, depth & 1]
        if earlier != NO_NODE:
            _cut_off(cycles, found, earlier, depth)
            found += 1
            depth = earlier
    return found


@inlined_kernel
def _list_differences(a: Links, b: Links, cycles: ABCycles) -> int:
    """Note the edges that only one parent has, and return how many nodes may have one."""
    origins = 0
    for node in range(len(a)):
        cycles.origins[origins] = node
        origins += (a[node, 0] != b[node, 0]) | (a[node, 1] != b[node, 1])
    for node in cycles.origins[:origins]:
        for parent in range(2):
            own, other = (b, a) if parent else (a, b)
            first, second = own[node, 0], own[node, 1]
            if (second == other[node, 0]) | (second == other[node, 1]):
                second = NO_NODE
            if (first == other[node, 0]) | (first == other[node, 1]):
                first, second = second, NO_NODE
            cycles.unused[node, parent, 0], cycles.unused[node, parent, 1] = first, second
            cycles.reached[node, parent] = NO_NODE
    return origins


@inlined_kernel
def _take_edge(cycles: ABCycles, node: int, parent: int, rng: Rng) -> int:
    """Use up one of a parent's edges at `node`, and return its other end."""
    unused = cycles.unused
    side = 1 if unused[node, parent, 1] != NO_NODE and bits(rng) & np.uint64(1) else 0
    other = unused[node, parent, side]
    unused[node, parent, 0], unused[node, parent, 1] = unused[node, parent, 1 - side], NO_NODE
    kept = unused[other, parent, 0] + unused[other, parent, 1] - node
    unused[other, parent, 0], unused[other, parent, 1] = kept, NO_NODE
    return int(other)


@inlined_kernel
def _cut_off(cycles: ABCycles, index: int, start: int, stop: int) -> None:
    """Move the loop at the end of the walk into the list, turned so that it starts with an A-edge."""
    first = cycles.bounds[index]
    for depth in range(start, stop):
        cycles.reached[cycles.walk[depth], depth & 1] = NO_NODE
        cycles.nodes[first + depth - start] = cycles.walk[depth + (start & 1)]
    cycles.bounds[index + 1] = first + stop - start


class Offspring(NamedTuple):
    """An intermediate solution or an offspring: its links, and where they may differ from parent A's."""

    parent: Tour
    links: Links
    is_edited: NDArray[np.bool_]
    edited: Indices  # the first `edits[0]` entries are the edited nodes
    edits: Indices


def empty_offspring(nodes: int) -> Offspring:
    return Offspring(
        parent=empty_tour(nodes),
        links=np.zeros((nodes, 2), np.int32),
        is_edited=np.zeros(nodes, np.bool_),
        edited=np.zeros(nodes, np.int64),
        edits=np.zeros(1, np.int64),
    )


@inlined_kernel
def relink(child: Offspring, node: int, old: int, new: int) -> None:
    """Join `node` to `new` instead of `old`, at this end of the edges only."""
    child.links[node, 0 if child.links[node, 0] == old else 1] = new
    if not child.is_edited[node]:
        child.is_edited[node] = True
        child.edited[child.edits[0]] = node
        child.edits[0] += 1


@kernel
def apply_e_set(child: Offspring, cycle: Indices) -> None:
    """Make the intermediate solution: replace an AB-cycle's A-edges with its B-edges."""
    for index in range(0, len(cycle), 2):
        one, other = cycle[index], cycle[index + 1]
        relink(child, one, other, cycle[index - 1])
        relink(child, other, one, cycle[index + 2 - len(cycle)])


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
    label: Indices  # each segment's subtour
    sizes: Indices  # each subtour's nodes
    segment: Indices  # the segment of each node that ends one
    members: Indices  # the nodes of the subtour being joined
    marks: Indices  # equal to `mark[0]` at the members, which saves clearing it
    mark: Indices


def empty_subtours(nodes: int) -> Subtours:
    """Allocate room for a tour cut at every edge."""
    starts, label, sizes, segment, members, marks = np.zeros((6, nodes + 1), np.int64)
    return Subtours(starts, label, sizes, segment, members, marks, np.zeros(1, np.int64))


@kernel
def merge_subtours(network: Network, neighbours: Neighbours, child: Offspring, subtours: Subtours) -> int:
    """Make the child one tour and return the cost added, or FORBIDDEN if no near edge can join it."""
    segments = _cut(child, subtours)
    count = _label(child, subtours, segments)
    added = 0
    while count > 1:
        smallest = _mark_smallest(child, subtours, segments, count)
        price, a, b, c, d = _cheapest_merge(network, neighbours, child, subtours, subtours.sizes[smallest])
        if a == NO_NODE:
            return FORBIDDEN
        for node, old, new in ((a, b, c), (b, a, d), (c, d, a), (d, c, b)):
            relink(child, node, old, new)
        added += price
        count -= 1
        host = _label_at(subtours, segments, child.parent.position[c])
        _relabel(subtours, segments, smallest, host, count)
    return added


@inlined_kernel
def _cut(child: Offspring, subtours: Subtours) -> int:
    """List the segments in order, and return how many. One always starts at position 0."""
    starts = subtours.starts
    segments = 1
    for node in child.edited[: child.edits[0]]:
        position = child.parent.position[node]
        before = step(child.parent, node, -1)
        if position > 0 and child.links[node, 0] != before and child.links[node, 1] != before:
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
    starts = subtours.starts
    for segment in range(segments):
        subtours.label[segment] = NO_NODE
        subtours.segment[order[starts[segment]]] = subtours.segment[order[starts[segment + 1] - 1]] = segment
    count = 0
    for first in range(segments):
        if subtours.label[first] != NO_NODE:
            continue
        segment = first
        node = order[starts[first]]
        size = 0
        previous = child.links[node, 0]
        while subtours.label[segment] == NO_NODE:
            low, high = starts[segment], starts[segment + 1] - 1
            subtours.label[segment] = count
            size += high - low + 1
            if low < high:
                forwards = node == order[low]
                node, previous = (order[high], order[high - 1]) if forwards else (order[low], order[low + 1])
            node, previous = beyond(child.links, node, previous), node
            segment = subtours.segment[node]
        subtours.sizes[count] = size
        count += 1
    return count


@inlined_kernel
def _mark_smallest(child: Offspring, subtours: Subtours, segments: int, count: int) -> int:
    """Make the nodes of the smallest subtour the members, and return its label."""
    smallest = 0
    size = 0
    for label in range(count):
        if subtours.sizes[label] < subtours.sizes[smallest]:
            smallest = label
    subtours.mark[0] += 1
    for segment in range(segments):
        if subtours.label[segment] == smallest:
            for node in child.parent.order[subtours.starts[segment] : subtours.starts[segment + 1]]:
                subtours.members[size] = node
                subtours.marks[node] = subtours.mark[0]
                size += 1
    return smallest


@inlined_kernel
def _cheapest_merge(
    network: Network, neighbours: Neighbours, child: Offspring, subtours: Subtours, size: int
) -> tuple[int, int, int, int, int]:
    """Return the price of replacing a–b, in the subtour, and c–d, outside it, with a–c and b–d."""
    best = (FORBIDDEN // 2, NO_NODE, 0, 0, 0)
    listed = neighbours.nodes.shape[1]
    mark = subtours.mark[0]
    for reach in (min(_NEAREST, listed), listed):
        for a in subtours.members[:size]:
            for rank in range(reach):
                c = neighbours.nodes[a, rank]
                if subtours.marks[c] == mark:
                    continue
                for own in range(2):
                    b: Any = np.int64(child.links[a, own])
                    opened = neighbours.costs[a, rank] - cost(network, a, b)
                    for theirs in range(2):
                        d: Any = np.int64(child.links[c, theirs])
                        price = opened + cost(network, b, d) - cost(network, c, d)
                        if price < best[0] and not is_fixed(network, a, b) and not is_fixed(network, c, d):
                            best = (price, a, b, c, d)
        if best[1] != NO_NODE:
            break
    return best


@inlined_kernel
def _label_at(subtours: Subtours, segments: int, position: int) -> int:
    segment = 0
    while subtours.starts[segment + 1] <= position:
        segment += 1
    return int(subtours.label[segment])


@inlined_kernel
def _relabel(subtours: Subtours, segments: int, joined: int, host: int, last: int) -> None:
    """Move subtour `joined` into `host`, and hand its label on to subtour `last`."""
    subtours.sizes[host] += subtours.sizes[joined]
    subtours.sizes[joined] = subtours.sizes[last]
    for segment in range(segments):
        label = host if subtours.label[segment] == joined else subtours.label[segment]
        subtours.label[segment] = joined if label == last else label
