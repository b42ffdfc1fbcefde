"""A population of tours under edge assembly crossover, one generation at a time.

It is the GA of Nagata and Kobayashi (2013). The tours stand in a random ring, where each is parent A and
its neighbour parent B. Of a pair's offspring, the one that replaces A saves the most length for each unit
of edge entropy that the population loses, which keeps rare edges alive.

Each row of work has its own seed and reads only the last generation, so the tours do not depend on the
number of threads. A step that is abandoned can be taken again with the same outcome.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Indices
from ga.kernels import Rng, numpy_generator
from ga.support.compiled import bind, inlined_kernel, kernel
from ga.tsp.eax import (
    Offspring,
    Workspace,
    apply_e_set,
    empty_workspace,
    find_ab_cycles,
    merge_subtours,
    revert,
)
from ga.tsp.local_search import (
    Links,
    all_active,
    construct,
    copy_links,
    empty_tour,
    follow,
    improve,
    is_linked,
    link,
)
from ga.tsp.network import NO_NODE, Network, neighbour_search, tour_cost

_OFFSPRING_PER_PAIR = 30  # at most; N_ch in Nagata and Kobayashi (2013)
_LEAST_LOSS = 1e-9  # stands in for the entropy lost by a child that loses none
_POLL_SECONDS = 0.02
_NODES_A_BATCH = 10_000  # about a millisecond of crossover
_NEIGHBOURS_A_BATCH = 200


class EdgeFrequencies(NamedTuple):
    """How many tours hold each edge: for each node, a short list of the higher nodes joined to it."""

    edges: NDArray[np.int32]  # (slot, node, 2): the higher node, and the number of tours
    listed: Indices  # the slots in use at each node
    terms: Floats  # −p log p for an edge that 0, 1, 2... tours hold


def empty_frequencies(tours: int, nodes: int) -> EdgeFrequencies:
    """Allocate the table of a population that has no tour yet."""
    shares = np.arange(1, tours + 2) / tours
    terms = np.concatenate([[0.0], -shares * np.log(shares)])
    # Slots come first so that the pages of those never used are never touched.
    return EdgeFrequencies(np.zeros((2 * tours + 2, nodes, 2), np.int32), np.zeros(nodes, int), terms)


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
    edges, listed, terms = frequencies
    total = 0.0
    for node in child.edited[: child.edits[0]]:
        for links, others, change in (child.links, parent, 1), (parent, child.links, -1):
            for side in range(2):
                other = links[node, side]
                if other > node and not is_linked(others, node, other):
                    slot = _slot(frequencies, node, other)
                    count = edges[slot, node, 1] if slot < listed[node] else 0
                    total += terms[count + change] - terms[count]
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
    edges, listed, _ = frequencies
    slot = _slot(frequencies, node, other)
    edge = edges[slot, node]
    if slot == listed[node]:
        edge[0], edge[1] = other, 0
        listed[node] += 1
    edge[1] += change
    if edge[1] == 0:
        listed[node] -= 1
        edge[0], edge[1] = edges[listed[node], node]


class Mating(NamedTuple):
    """A generation's parents and offspring, one row a tour. Each thread writes only its own pairs' rows."""

    parents: Links  # (tours, nodes, 2) links
    frequencies: EdgeFrequencies  # of the parents
    mates: Indices  # parent B for each parent A
    seeds: Rng
    offspring: Links  # the child kept, where its gain is positive
    gains: Indices


@kernel
def breed(network: Network, mating: Mating, space: Workspace, start: int, stop: int) -> None:
    """Cross each tour in these rows with its mate, and write its best child and that child's gain."""
    parents, frequencies, mates, seeds, offspring, gains = mating
    cycles, child, subtours, rng = space
    for row in range(start, stop):
        a = parents[row]
        rng[0] = seeds[row]
        gains[row] = 0
        best = 0.0
        found = find_ab_cycles(a, parents[mates[row]], cycles, _OFFSPRING_PER_PAIR, rng)
        if found:
            follow(a, child.parent)
            copy_links(a, child.links)
        for index in range(found):
            cycle = cycles.nodes[cycles.bounds[index] : cycles.bounds[index + 1]]
            gain = apply_e_set(network, child, cycle) - merge_subtours(network, child, subtours)
            if gain > 0:
                # The entropy-preserving selection of Nagata and Kobayashi (2013).
                merit = gain / max(-entropy_change(frequencies, a, child), _LEAST_LOSS)
                if merit > best:
                    best = merit
                    gains[row] = gain
                    copy_links(child.links, offspring[row])
            revert(child, a)


@kernel
def replace_parents(mating: Mating) -> None:
    """Put each child that was kept in its parent's place."""
    parents, frequencies, _, _, offspring, gains = mating
    for row, gain in enumerate(gains):
        if gain > 0:
            recount(frequencies, parents[row], offspring[row])
            copy_links(offspring[row], parents[row])


Job: TypeAlias = Callable[[int, int], object]  # does the rows from its first argument up to its second


class Threads(ThreadPoolExecutor):
    """A pool whose work can be abandoned. Kernels release the GIL, and a long one watches `halt`."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count
        self.halt = np.zeros(1, bool)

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
        The last tour started, which stands in until a row is filled.
    """

    def __init__(self, network: Network, size: int, rng: Rng, threads: Threads) -> None:
        self.network = network
        self.size = size
        self.rng = rng
        self._threads = threads
        self.nodes = nodes = len(network.fixed)
        self.tours = 0
        self.costs, mates, gains = np.zeros((3, size), int)
        self._links, offspring = np.zeros((2, size, nodes, 2), np.int32)
        self._frequencies = empty_frequencies(size, nodes)
        self._seeds = np.zeros(size, np.uint64)
        self._mating = Mating(self._links, self._frequencies, mates, self._seeds, offspring, gains)
        threads.share([neighbour_search(network)] * threads.count, nodes, _NEIGHBOURS_A_BATCH)
        # Binding compiles now, while Ctrl-C can still interrupt it and before any clock starts.
        self._breeders = [
            bind(breed, network, self._mating, empty_workspace(nodes), rest=(0, 0))
            for _ in range(threads.count)
        ]
        self.draft = tour = empty_tour(nodes)
        bind(construct, network, tour, rng)
        bind(improve, network, tour, all_active(nodes, threads.halt))

    @property
    def lengths(self) -> Floats:
        """The length of each tour, as the search rounds it."""
        return self.costs[: self.tours] / self.network.scale

    def order(self, row: int) -> Indices:
        """Return the nodes of one tour in order."""
        tour = empty_tour(self.nodes)
        follow(self._links[row], tour)
        return tour.order

    def best(self) -> Indices:
        """Return the nodes of the shortest tour in order."""
        return self.order(int(self.costs[: self.tours].argmin())) if self.tours else self.draft.order

    def diversity(self) -> float:
        """Return the share of the population's distinct edges that any one tour lacks."""
        return 1.0 - self.nodes / max(int(self._frequencies.listed.sum()), self.nodes)

    def add(self, order: Indices) -> None:
        """Put a tour in the next empty row."""
        links = self._links[self.tours]
        link(order, links)
        recount(self._frequencies, np.full_like(links, NO_NODE), links)
        self.costs[self.tours] = tour_cost(self.network, order)
        self.tours += 1

    def populate(self, abandon: Callable[[], bool]) -> bool:
        """Fill the empty rows with locally optimal tours, and say whether that was finished."""
        rng = self.rng.copy()
        finished = dict[int, Indices]()
        self._draw_seeds(rng)
        job = partial(self._start_tours, finished)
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
        self._seeds[:] = generator.integers(2**64, size=self.size, dtype=np.uint64)
        return generator

    def _start_tours(self, finished: dict[int, Indices], start: int, stop: int) -> None:
        halt = self._threads.halt
        for row in range(self.tours + start, self.tours + stop):
            tour = empty_tour(self.nodes)
            construct(self.network, tour, self._seeds[[row]])
            improve(self.network, tour, all_active(self.nodes, halt))
            self.draft = tour
            if halt[0]:
                return
            finished[row] = tour.order
