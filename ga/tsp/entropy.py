"""How many tours hold each edge, and the entropy of those shares: the population's diversity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.tsp.child import Child
from ga.tsp.tours import Links


class Census(NamedTuple):
    """A short list for each node of the higher nodes that it is joined to in some tour."""

    edges: NDArray[np.int32]  # (slot, node, 2): the higher node, and the number of tours
    listed: NDArray[np.int64]  # the slots in use at each node
    terms: NDArray[np.float64]  # −p log p for an edge that 0, 1, 2... tours hold


def blank_census(tours: int, nodes: int) -> Census:
    """Allocate the census of a population that has no tour yet."""
    shares = np.arange(1, tours + 2) / tours
    terms = np.concatenate([[0.0], -shares * np.log(shares)])
    # Slots come first so that the pages of those never used are never touched.
    return Census(np.zeros((2 * tours + 2, nodes, 2), np.int32), np.zeros(nodes, np.int64), terms)


@kernel
def recount(census: Census, old: Links, new: Links) -> None:
    """Count one tour in place of another, whose links are all NOBODY if there was none."""
    for node in range(len(new)):
        if old[node, 0] == new[node, 0] and old[node, 1] == new[node, 1]:
            continue
        for links, change in ((new, 1), (old, -1)):
            for side in range(2):
                if links[node, side] > node:
                    _add(census, node, links[node, side], change)


@kernel
def entropy_change(census: Census, parent: Links, child: Child) -> float:
    """Return how the entropy would change if the child took its parent's place."""
    total = 0.0
    for node in child.edited[: child.edits[0]]:
        for links, others, change in ((child.links, parent, 1), (parent, child.links, -1)):
            for side in range(2):
                other = links[node, side]
                if other > node and other != others[node, 0] and other != others[node, 1]:
                    slot = _slot(census, node, other)
                    count = census.edges[slot, node, 1] if slot < census.listed[node] else 0
                    total += census.terms[count + change] - census.terms[count]
    return total


@inlined_kernel
def _slot(census: Census, node: int, other: int) -> int:
    """Find an edge in its node's list, or else the first free slot."""
    slot = 0
    while slot < census.listed[node] and census.edges[slot, node, 0] != other:
        slot += 1
    return slot


@inlined_kernel
def _add(census: Census, node: int, other: int, change: int) -> None:
    edges, slot = census.edges, _slot(census, node, other)
    if slot == census.listed[node]:
        edges[slot, node, 0], edges[slot, node, 1] = other, 0
        census.listed[node] += 1
    edges[slot, node, 1] += change
    if edges[slot, node, 1] == 0:
        census.listed[node] -= 1
        last = census.listed[node]
        edges[slot, node, 0], edges[slot, node, 1] = edges[last, node, 0], edges[last, node, 1]
