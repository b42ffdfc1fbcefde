"""A population of tours under edge assembly crossover, one generation at a time.

Each row of work has its own seed and reads only the last generation, so the tours do not depend on the
number of threads. A step that is abandoned can be taken again with the same outcome.
"""

import functools
from collections.abc import Callable

import numpy as np

from ga.arrays import Floats, Indices
from ga.kernels.sampling import numpy_generator
from ga.support.compiled import bind
from ga.support.rng import Rng
from ga.tsp.construction import construct
from ga.tsp.eax import Generation, blank_workspace, breed, replace_parents
from ga.tsp.entropy import blank_census, recount
from ga.tsp.local_search import blank_agenda, improve
from ga.tsp.neighbours import NeighbourSearch
from ga.tsp.network import NOBODY, Network, tour_cost
from ga.tsp.threads import Threads
from ga.tsp.tours import blank_tour, follow, link

_NODES_A_BATCH = 10_000  # about a millisecond of crossover
_NEIGHBOURS_A_BATCH = 200


class Evolution:
    """The tours, and the steps that make and breed them.

    Attributes
    ----------
    tours
        How many rows hold a tour: all of them once `populate` has finished.
    draft
        The order of the last tour started, which stands in until a row is filled.
    """

    def __init__(self, network: Network, size: int, rng: Rng, threads: Threads) -> None:
        self.network, self.size, self.rng, self._threads = network, size, rng, threads
        self.nodes = nodes = len(network.fixed)
        self.tours, self.costs = 0, np.zeros(size, np.int64)
        self.draft: Indices | None = None
        search = NeighbourSearch(network)
        threads.share([search.fill] * threads.count, nodes, _NEIGHBOURS_A_BATCH)
        self._neighbours = search.neighbours
        self._generation = Generation(
            parents=np.zeros((size, nodes, 2), np.int32),
            census=blank_census(size, nodes),
            mates=np.zeros(size, np.int64),
            seeds=np.zeros(size, np.uint64),
            offspring=np.zeros((size, nodes, 2), np.int32),
            gains=np.zeros(size, np.int64),
        )
        shared = network, self._neighbours, self._generation
        self._breeders = [
            bind(breed, *shared, blank_workspace(nodes), rest=(0, 0)) for _ in range(threads.count)
        ]
        # Binding compiles now, while Ctrl-C can still interrupt it and before any clock starts.
        tour = blank_tour(nodes)
        bind(construct, network, self._neighbours, tour, rng)
        bind(improve, network, self._neighbours, tour, blank_agenda(nodes, threads.halt))

    @property
    def lengths(self) -> Floats:
        """The length of each tour, as the search rounds it."""
        return self.costs[: self.tours] / self.network.scale

    def order(self, row: int) -> Indices:
        """Return the nodes of one tour in order."""
        tour = blank_tour(self.nodes)
        follow(self._generation.parents[row], tour)
        return tour.order

    def best(self) -> Indices:
        """Return the nodes of the shortest tour in order."""
        if not self.tours and self.draft is not None:
            return self.draft
        return self.order(int(np.argmin(self.costs[: self.tours])))

    def diversity(self) -> float:
        """Return the share of the population's distinct edges that any one tour lacks."""
        return 1.0 - self.nodes / max(int(self._generation.census.listed.sum()), self.nodes)

    def add(self, order: Indices) -> None:
        """Put a tour in the next empty row."""
        links = self._generation.parents[self.tours]
        link(order, links)
        recount(self._generation.census, np.full_like(links, NOBODY), links)
        self.costs[self.tours] = tour_cost(self.network, order)
        self.tours += 1

    def populate(self, abandon: Callable[[], bool]) -> bool:
        """Fill the empty rows with locally optimal tours, and say whether that was finished."""
        rng, finished = self.rng.copy(), dict[int, Indices]()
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
        self._generation.mates[ring] = np.roll(ring, 1)
        if not self._threads.share(self._breeders, self.size, max(_NODES_A_BATCH // self.nodes, 1), abandon):
            return False
        replace_parents(self._generation)
        self.costs -= self._generation.gains
        self.rng = rng
        return True

    def _draw_seeds(self, rng: Rng) -> np.random.Generator:
        generator = numpy_generator(rng)
        self._generation.seeds[:] = generator.integers(2**64, size=self.size, dtype=np.uint64)
        return generator

    def _start_tours(self, first: int, finished: dict[int, Indices], start: int, stop: int) -> None:
        agenda = blank_agenda(self.nodes, self._threads.halt)
        for row in range(first + start, first + stop):
            tour = blank_tour(self.nodes)
            construct(self.network, self._neighbours, tour, self._generation.seeds[row : row + 1].copy())
            improve(self.network, self._neighbours, tour, agenda)
            self.draft = tour.order
            if agenda.halt[0]:
                return
            finished[row] = tour.order
