"""Joining the subtours that swapped edges leave, smallest first, each by its cheapest 2-opt move.

The edges taken from parent A cut its order into segments. A subtour is a set of segments, so finding
the subtours takes time in the number of cuts, not of nodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.child import Child, relink
from ga.tsp.neighbours import Neighbours
from ga.tsp.network import FORBIDDEN, NOBODY, Network, cost, is_fixed
from ga.tsp.tours import beyond, step

_NEAREST = 7  # neighbours tried first; the rest only for a subtour that holds all of these


class Subtours(NamedTuple):
    """Segment s runs from position `starts[s]` of the parent up to `starts[s + 1]`."""

    starts: NDArray[np.int64]
    label: NDArray[np.int64]  # each segment's subtour
    sizes: NDArray[np.int64]  # each subtour's nodes
    segment: NDArray[np.int64]  # the segment of each node that ends one
    members: NDArray[np.int64]  # the nodes of the subtour being joined
    marks: NDArray[np.int64]  # equal to `mark[0]` at the members, which saves clearing it
    mark: NDArray[np.int64]


def blank_subtours(nodes: int) -> Subtours:
    """Allocate room for a tour cut at every edge."""
    starts, label, sizes, segment, members, marks = np.zeros((6, nodes + 1), np.int64)
    return Subtours(starts, label, sizes, segment, members, marks, np.zeros(1, np.int64))


@kernel
def join(network: Network, neighbours: Neighbours, child: Child, subtours: Subtours) -> int:
    """Make the child one tour and return the cost added, or FORBIDDEN if no near edge can join it."""
    segments = _cut(child, subtours)
    count, added = _label(child, subtours, segments), 0
    while count > 1:
        smallest = _mark_smallest(child, subtours, segments, count)
        price, a, b, c, d = _cheapest_join(network, neighbours, child, subtours, subtours.sizes[smallest])
        if a == NOBODY:
            return FORBIDDEN
        for node, old, new in ((a, b, c), (b, a, d), (c, d, a), (d, c, b)):
            relink(child, node, old, new)
        added, count = added + price, count - 1
        host = _label_at(subtours, segments, child.parent.position[c])
        _relabel(subtours, segments, smallest, host, count)
    return added


@inlined_kernel
def _cut(child: Child, subtours: Subtours) -> int:
    """List the segments in order, and return how many. One always starts at position 0."""
    starts, segments = subtours.starts, 1
    for node in child.edited[: child.edits[0]]:
        position, before = child.parent.position[node], step(child.parent, node, -1)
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
def _label(child: Child, subtours: Subtours, segments: int) -> int:
    """Follow the child from segment to segment, label each with its subtour, and return how many."""
    order, starts = child.parent.order, subtours.starts
    for segment in range(segments):
        subtours.label[segment] = NOBODY
        subtours.segment[order[starts[segment]]] = subtours.segment[order[starts[segment + 1] - 1]] = segment
    count = 0
    for first in range(segments):
        if subtours.label[first] != NOBODY:
            continue
        segment, node, size = first, order[starts[first]], 0
        previous = child.links[node, 0]
        while subtours.label[segment] == NOBODY:
            low, high = starts[segment], starts[segment + 1] - 1
            subtours.label[segment], size = count, size + high - low + 1
            if low < high:
                forwards = node == order[low]
                node, previous = (order[high], order[high - 1]) if forwards else (order[low], order[low + 1])
            node, previous = beyond(child.links, node, previous), node
            segment = subtours.segment[node]
        subtours.sizes[count] = size
        count += 1
    return count


@inlined_kernel
def _mark_smallest(child: Child, subtours: Subtours, segments: int, count: int) -> int:
    """Make the nodes of the smallest subtour the members, and return its label."""
    smallest, size = 0, 0
    for label in range(count):
        if subtours.sizes[label] < subtours.sizes[smallest]:
            smallest = label
    subtours.mark[0] += 1
    for segment in range(segments):
        if subtours.label[segment] == smallest:
            for node in child.parent.order[subtours.starts[segment] : subtours.starts[segment + 1]]:
                subtours.members[size], subtours.marks[node] = node, subtours.mark[0]
                size += 1
    return smallest


@inlined_kernel
def _cheapest_join(
    network: Network, neighbours: Neighbours, child: Child, subtours: Subtours, size: int
) -> tuple[int, int, int, int, int]:
    """Return the price of replacing a–b, in the subtour, and c–d, outside it, with a–c and b–d."""
    best = (FORBIDDEN // 2, NOBODY, 0, 0, 0)
    listed, mark = neighbours.nodes.shape[1], subtours.mark[0]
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
        if best[1] != NOBODY:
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
