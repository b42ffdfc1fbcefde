"""A population of tours under edge assembly crossover, one generation at a time.

It is the GA of Nagata and Kobayashi (2013). The tours stand in a random ring, where each is parent A and
its neighbour parent B. Of a pair's offspring, the one that replaces A saves the most length for each unit
of edge entropy that the population loses, which keeps rare edges alive.

Each row of work has its own seed and reads only the last generation, so the tours do not depend on the
number of threads. A step that is abandoned can be taken again with the same outcome.
"""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Indices
from ga.kernels import Rng, numpy_generator
from ga.support.compiled import bind, inlined_kernel, kernel
from ga.tsp.eax import (
    ABCycles,
    Offspring,
    Subtours,
    apply_e_set,
    empty_ab_cycles,
    empty_offspring,
    empty_subtours,
    find_ab_cycles,
    merge_subtours,
    revert,
)
from ga.tsp.local_search import (
    Links,
    construct,
    copy_links,
    empty_tour,
    follow,
    improve,
    link,
    no_active_nodes,
)
from ga.tsp.network import NO_NODE, Neighbours, Network, cost, neighbour_search, tour_cost

_OFFSPRING_PER_PAIR = 30  # at most; N_ch in Nagata and Kobayashi (2013)
_LEAST_LOSS = 1e-9  # stands in for the entropy lost by a child that loses none
_POLL_SECONDS = 0.02
_NODES_A_BATCH = 10_000  # about a millisecond of crossover
_NEIGHBOURS_A_BATCH = 200


class EdgeFrequencies(NamedTuple):
    """How many tours hold each edge: for each node, a short list of the higher nodes joined to it."""

    edges: NDArray[np.int32]  # (slot, node, 2): the higher node, and the number of tours
    listed: Indices  # the slots in use at each node
    terms: NDArray[np.float64]  # −p log p for an edge that 0, 1, 2... tours hold


def empty_frequencies(tours: int, nodes: int) -> EdgeFrequencies:
    """Allocate the table of a population that has no tour yet."""
    shares = np.arange(1, tours + 2) / tours
    terms = np.concatenate([[0.0], -shares * np.log(shares)])
    # Slots come first so that the pages of those never used are never touched.
    return EdgeFrequencies(np.zeros((2 * tours + 2, nodes, 2), np.int32), np.zeros(nodes, np.int64), terms)


@kernel
def recount(frequencies: EdgeFrequencies, old: Links, new: Links) -> None:
    """Count one tour in place of another, whose links are all NO_NODE if there was none."""
    for node in range(len(new)):
        if old[node, 0] == new[node, 0] and old[node, 1] == new[node, 1]:
            continue
        for links, change in ((new, 1), (old, -1)):
            for side in range(2):
                if links[node, side] > node:
                    _add(frequencies, node, links[node, side], change)


@kernel
def entropy_change(frequencies: EdgeFrequencies, parent: Links, child: Offspring) -> float:
    """Return how the entropy would change if the child took its parent's place."""
    total = 0.0
    for node in child.edited[: child.edits[0]]:
        for links, others, change in ((child.links, parent, 1), (parent, child.links, -1)):
            for side in range(2):
                other = links[node, side]
                if other > node and other != others[node, 0] and other != others[node, 1]:
                    slot = _slot(frequencies, node, other)
                    count = frequencies.edges[slot, node, 1] if slot < frequencies.listed[node] else 0
                    total += frequencies.terms[count + change] - frequencies.terms[count]
    return total


@inlined_kernel
def _slot(frequencies: EdgeFrequencies, node: int, other: int) -> int:
    """Find an edge in its node's list, or else the first free slot."""
    slot = 0
    while slot < frequencies.listed[node] and frequencies.edges[slot, node, 0] != other:
        slot += 1
    return slot


@inlined_kernel
def _add(frequencies: EdgeFrequencies, node: int, other: int, change: int) -> None:
    edges = frequencies.edges
    slot = _slot(frequencies, node, other)
    if slot == frequencies.listed[node]:
        edges[slot, node, 0], edges[slot, node, 1] = other, 0
        frequencies.listed[node] += 1
    edges[slot, node, 1] += change
    if edges[slot, node, 1] == 0:
        frequencies.listed[node] -= 1
        last = frequencies.listed[node]
        edges[slot, node, 0], edges[slot, node, 1] = edges[last, node, 0], edges[last, node, 1]


class Mating(NamedTuple):
    """A generation's parents and offspring, one row a tour. Each thread writes only its own pairs' rows."""

    parents: NDArray[np.int32]  # (tours, nodes, 2) links
    frequencies: EdgeFrequencies  # of the parents
    mates: Indices  # parent B for each parent A
    seeds: NDArray[np.uint64]
    offspring: NDArray[np.int32]  # the child kept, where its gain is positive
    gains: NDArray[np.int64]


class Workspace(NamedTuple):
    """One thread's scratch space."""

    cycles: ABCycles
    child: Offspring
    subtours: Subtours
    rng: Rng


def empty_workspace(nodes: int) -> Workspace:
    return Workspace(
        empty_ab_cycles(nodes), empty_offspring(nodes), empty_subtours(nodes), np.zeros(1, np.uint64)
    )


@kernel
def breed(
    network: Network, neighbours: Neighbours, mating: Mating, space: Workspace, start: int, stop: int
) -> None:
    """Cross each tour in these rows with its mate, and write its best child and that child's gain."""
    cycles, child, subtours, rng = space
    for row in range(start, stop):
        a, b = mating.parents[row], mating.parents[mating.mates[row]]
        rng[0] = mating.seeds[row]
        mating.gains[row] = 0
        best = 0.0
        found = find_ab_cycles(a, b, cycles, _OFFSPRING_PER_PAIR, rng)
        if found:
            follow(a, child.parent)
            copy_links(a, child.links)
        for index in range(found):
            cycle = cycles.nodes[cycles.bounds[index] : cycles.bounds[index + 1]]
            apply_e_set(child, cycle)
            gain = _saving(network, cycle) - merge_subtours(network, neighbours, child, subtours)
            if gain > 0:
                # The entropy-preserving selection of Nagata and Kobayashi (2013).
                merit = gain / max(-entropy_change(mating.frequencies, a, child), _LEAST_LOSS)
                if merit > best:
                    best = merit
                    mating.gains[row] = gain
                    copy_links(child.links, mating.offspring[row])
            revert(child, a)


@kernel
def replace_parents(mating: Mating) -> None:
    """Put each child that was kept in its parent's place."""
    for row in range(len(mating.gains)):
        if mating.gains[row] > 0:
            recount(mating.frequencies, mating.parents[row], mating.offspring[row])
            copy_links(mating.offspring[row], mating.parents[row])


@inlined_kernel
def _saving(network: Network, cycle: Indices) -> int:
    """Return the cost of a cycle's A-edges less that of its B-edges."""
    saving = 0
    for at in range(0, len(cycle), 2):
        saving += cost(network, cycle[at], cycle[at + 1]) - cost(network, cycle[at - 1], cycle[at])
    return saving


Job: TypeAlias = Callable[[int, int], object]  # does the rows from its first argument up to its second


class Threads(ThreadPoolExecutor):
    """A pool whose work can be abandoned. Kernels release the GIL, and a long one watches `halt`."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count
        self.halt = np.zeros(1, np.bool_)

    def share(self, jobs: Sequence[Job], rows: int, batch: int, abandon: Callable[[], bool] = bool) -> bool:
        """Run one job a thread over batches of rows. Say whether all were done before `abandon` held.

        At least the first batch is started, and no thread is at work when this returns or raises.
        """
        starts = iter(range(0, rows, batch))

        def work(job: Job) -> None:
            for start in starts:
                job(start, min(start + batch, rows))
                if self.halt[0]:
                    break

        self.halt[0] = False
        futures = [self.submit(work, job) for job in jobs[: -(-rows // batch)]]
        try:
            while (unfinished := wait(futures, _POLL_SECONDS).not_done) and not abandon():
                pass
        finally:
            self.halt[0] = True
            for future in futures:
                future.result()
        return not unfinished


class TourPopulation:
    """The tours, and the steps that make and breed them.

    Attributes
    ----------
    tours
        How many rows hold a tour: all of them once `populate` has finished.
    draft
        The order of the last tour started, which stands in until a row is filled.
    """

    def __init__(self, network: Network, size: int, rng: Rng, threads: Threads) -> None:
        self.network = network
        self.size = size
        self.rng = rng
        self._threads = threads
        self.nodes = nodes = len(network.fixed)
        self.tours = 0
        self.costs = np.zeros(size, np.int64)
        self.draft: Indices | None = None
        self._neighbours, fill = neighbour_search(network)
        threads.share([fill] * threads.count, nodes, _NEIGHBOURS_A_BATCH)
        self._mating = Mating(
            parents=np.zeros((size, nodes, 2), np.int32),
            frequencies=empty_frequencies(size, nodes),
            mates=np.zeros(size, np.int64),
            seeds=np.zeros(size, np.uint64),
            offspring=np.zeros((size, nodes, 2), np.int32),
            gains=np.zeros(size, np.int64),
        )
        shared = network, self._neighbours, self._mating
        self._breeders = [
            bind(breed, *shared, empty_workspace(nodes), rest=(0, 0)) for _ in range(threads.count)
        ]
        # Binding compiles now, while Ctrl-C can still interrupt it and before any clock starts.
        tour = empty_tour(nodes)
        bind(construct, network, self._neighbours, tour, rng)
        bind(improve, network, self._neighbours, tour, no_active_nodes(nodes, threads.halt))

    @property
    def lengths(self) -> Floats:
        """The length of each tour, as the search rounds it."""
        return self.costs[: self.tours] / self.network.scale

    def order(self, row: int) -> Indices:
        """Return the nodes of one tour in order."""
        tour = empty_tour(self.nodes)
        follow(self._mating.parents[row], tour)
        return tour.order

    def best(self) -> Indices:
        """Return the nodes of the shortest tour in order."""
        if not self.tours and self.draft is not None:
            return self.draft
        return self.order(int(np.argmin(self.costs[: self.tours])))

    def diversity(self) -> float:
        """Return the share of the population's distinct edges that any one tour lacks."""
        return 1.0 - self.nodes / max(int(self._mating.frequencies.listed.sum()), self.nodes)

    def add(self, order: Indices) -> None:
        """Put a tour in the next empty row."""
        links = self._mating.parents[self.tours]
        link(order, links)
        recount(self._mating.frequencies, np.full_like(links, NO_NODE), links)
        self.costs[self.tours] = tour_cost(self.network, order)
        self.tours += 1

    def populate(self, abandon: Callable[[], bool]) -> bool:
        """Fill the empty rows with locally optimal tours, and say whether that was finished."""
        rng = self.rng.copy()
        finished = dict[int, Indices]()
        self._draw_seeds(rng)
        job = functools.partial(self._start_tours, self.tours, finished)
        batch = max(_NODES_A_BATCH // 10 // self.nodes, 1)
        self._threads.share([job] * self._threads.count, self.size - self.tours, batch, abandon)
        while self.tours in finished:
            self.add(finished.pop(self.tours))
        if self.tours == self.size:
            self.rng = rng
        return self.tours == self.size

    def advance(self, abandon: Callable[[], bool]) -> bool:
        """Cross each tour with the next in a random ring, and say whether that was finished."""
        rng = self.rng.copy()
        ring = self._draw_seeds(rng).permutation(self.size)
        self._mating.mates[ring] = np.roll(ring, 1)
        if not self._threads.share(self._breeders, self.size, max(_NODES_A_BATCH // self.nodes, 1), abandon):
            return False
        replace_parents(self._mating)
        self.costs -= self._mating.gains
        self.rng = rng
        return True

    def _draw_seeds(self, rng: Rng) -> np.random.Generator:
        generator = numpy_generator(rng)
        self._mating.seeds[:] = generator.integers(2**64, size=self.size, dtype=np.uint64)
        return generator

    def _start_tours(self, first: int, finished: dict[int, Indices], start: int, stop: int) -> None:
        active = no_active_nodes(self.nodes, self._threads.halt)
        for row in range(first + start, first + stop):
            tour = empty_tour(self.nodes)
            construct(self.network, self._neighbours, tour, self._mating.seeds[row : row + 1].copy())
            improve(self.network, self._neighbours, tour, active)
            self.draft = tour.order
            if active.halt[0]:
                return
            finished[row] = tour.order
