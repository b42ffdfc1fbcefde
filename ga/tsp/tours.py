"""The two forms of a closed tour: an order of nodes, and the two links of each node."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel

Links: TypeAlias = NDArray[
    np.int32
]  # (nodes, 2): the nodes on either side of each; in a population, lower first


class Tour(NamedTuple):
    """The node at each position, and the position of each node."""

    order: NDArray[np.int64]
    position: NDArray[np.int64]


def blank_tour(nodes: int) -> Tour:
    """Allocate a tour, for a kernel to fill."""
    return Tour(np.zeros(nodes, np.int64), np.zeros(nodes, np.int64))


@inlined_kernel
def step(tour: Tour, node: int, direction: int) -> int:
    """Return the node after this one if `direction` is 1, or before it if -1."""
    position = tour.position[node] + direction
    return int(tour.order[position if position < len(tour.order) else 0])


@inlined_kernel
def beyond(links: NDArray[Any], node: int, previous: int) -> int:
    """Return the node that follows `node`, coming from `previous`."""
    return int(links[node, 0] + links[node, 1] - previous)


@kernel
def follow(links: Links, tour: Tour) -> None:
    """Write the tour that the links describe, from node 0."""
    node, previous = 0, links[0, 0]
    for position in range(len(links)):
        tour.order[position], tour.position[node] = node, position
        node, previous = beyond(links, node, previous), node


@kernel
def link(order: NDArray[np.int64], links: Links) -> None:
    """Write the links of the tour that visits the nodes in this order."""
    for position in range(len(order)):
        before, node, after = order[position - 1], order[position], order[position + 1 - len(order)]
        links[node, 0], links[node, 1] = min(before, after), max(before, after)


@kernel
def copy_links(source: Links, target: Links) -> None:
    """Overwrite `target`, with each node's lower link first, so that a tour has only one form."""
    for node in range(len(source)):
        one, other = source[node, 0], source[node, 1]
        target[node, 0], target[node, 1] = min(one, other), max(one, other)
