"""A child, held as a few edits to parent A, so that making one costs far less than copying a tour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.tours import Links, Tour, blank_tour


class Child(NamedTuple):
    """The child's links, and where they may differ from those of its `parent`."""

    parent: Tour
    links: Links
    is_edited: NDArray[np.bool_]
    edited: NDArray[np.int64]  # the first `edits[0]` entries are the edited nodes
    edits: NDArray[np.int64]


def blank_child(nodes: int) -> Child:
    """Allocate a child."""
    links, flags = np.zeros((nodes, 2), np.int32), np.zeros(nodes, np.bool_)
    return Child(blank_tour(nodes), links, flags, np.zeros(nodes, np.int64), np.zeros(1, np.int64))


@inlined_kernel
def relink(child: Child, node: int, old: int, new: int) -> None:
    """Join `node` to `new` instead of `old`, at this end of the edges only."""
    child.links[node, 0 if child.links[node, 0] == old else 1] = new
    if not child.is_edited[node]:
        child.is_edited[node] = True
        child.edited[child.edits[0]] = node
        child.edits[0] += 1


@kernel
def swap_edges(child: Child, cycle: NDArray[np.int64]) -> None:
    """Replace an AB-cycle's A-edges with its B-edges."""
    for index in range(0, len(cycle), 2):
        one, other = cycle[index], cycle[index + 1]
        relink(child, one, other, cycle[index - 1])
        relink(child, other, one, cycle[index + 2 - len(cycle)])


@kernel
def revert(child: Child, parent: Links) -> None:
    """Undo every edit."""
    for node in child.edited[: child.edits[0]]:
        child.links[node, 0], child.links[node, 1] = parent[node, 0], parent[node, 1]
        child.is_edited[node] = False
    child.edits[0] = 0
