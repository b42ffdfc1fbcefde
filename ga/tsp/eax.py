"""Edge assembly crossover, and the choice of the child that replaces its parent.

A child is parent A with the edges of one AB-cycle swapped for parent B's, and its subtours joined.
Of a pair's children, the one kept saves the most length for each unit of edge entropy that it costs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng
from ga.tsp.ab_cycles import Cycles, blank_cycles, find_cycles
from ga.tsp.child import Child, blank_child, revert, swap_edges
from ga.tsp.entropy import Census, entropy_change, recount
from ga.tsp.neighbours import Neighbours
from ga.tsp.network import Network, cost
from ga.tsp.subtours import Subtours, blank_subtours, join
from ga.tsp.tours import copy_links, follow

_CHILDREN = 30  # the most tried for one pair
_LEAST_LOSS = 1e-9  # stands in for the entropy lost by a child that loses none


class Generation(NamedTuple):
    """One row a tour. Threads share it, and each writes only the rows of its own pairs."""

    parents: NDArray[np.int32]  # (tours, nodes, 2) links
    census: Census  # of the parents
    mates: NDArray[np.int64]  # parent B for each parent A
    seeds: NDArray[np.uint64]
    offspring: NDArray[np.int32]  # the child kept, where its gain is positive
    gains: NDArray[np.int64]


class Workspace(NamedTuple):
    """One thread's scratch space."""

    cycles: Cycles
    child: Child
    subtours: Subtours
    rng: Rng


def blank_workspace(nodes: int) -> Workspace:
    """Allocate a workspace."""
    return Workspace(blank_cycles(nodes), blank_child(nodes), blank_subtours(nodes), np.zeros(1, np.uint64))


@kernel
def breed(
    network: Network, neighbours: Neighbours, generation: Generation, space: Workspace, start: int, stop: int
) -> None:
    """Cross each tour in these rows with its mate, and write its best child and that child's gain."""
    cycles, child, subtours, rng = space
    for row in range(start, stop):
        a, b = generation.parents[row], generation.parents[generation.mates[row]]
        rng[0], generation.gains[row], best = generation.seeds[row], 0, 0.0
        found = find_cycles(a, b, cycles, _CHILDREN, rng)
        if found:
            follow(a, child.parent)
            copy_links(a, child.links)
        for index in range(found):
            cycle = cycles.nodes[cycles.bounds[index] : cycles.bounds[index + 1]]
            swap_edges(child, cycle)
            gain = _saving(network, cycle) - join(network, neighbours, child, subtours)
            if gain > 0:
                merit = gain / max(-entropy_change(generation.census, a, child), _LEAST_LOSS)
                if merit > best:
                    best, generation.gains[row] = merit, gain
                    copy_links(child.links, generation.offspring[row])
            revert(child, a)


@kernel
def replace_parents(generation: Generation) -> None:
    """Put each child that was kept in its parent's place."""
    for row in range(len(generation.gains)):
        if generation.gains[row] > 0:
            recount(generation.census, generation.parents[row], generation.offspring[row])
            copy_links(generation.offspring[row], generation.parents[row])


@inlined_kernel
def _saving(network: Network, cycle: NDArray[np.int64]) -> int:
    """Return the cost of a cycle's A-edges less that of its B-edges."""
    saving = 0
    for at in range(0, len(cycle), 2):
        saving += cost(network, cycle[at], cycle[at + 1]) - cost(network, cycle[at - 1], cycle[at])
    return saving
