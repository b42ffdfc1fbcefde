"""Gene-pool optimal mixing over a linkage tree: GOMEA (Thierens and Bosman, 2011).

It learns which bits belong together, wherever they lie. An epoch goes in rounds. In each generation of a
round, every member takes one group of bits from another, and keeps it unless it is worse for that. The first
round's groups are the single bits. Each later round's are the clusters of bits that vary together.
"""

import numpy as np

from ga.arrays import Genes, Indices
from ga.kernels import Rng, below, numpy_generator
from ga.methods import EvaluatedOffspring, Memory, Method, Proposal, SearchState, one_blas_thread
from ga.support.compiled import kernel

_FIRST_SIZE = 24
_MAX_DOUBLINGS = 6  # of the population, one at each restart


class GOMEA(Method):
    name = "linkage learning"

    def initial_memory(self) -> Memory:
        return {
            "leaves": np.empty(0, np.int64),  # the bits, in the order of the linkage tree
            "groups": np.empty((0, 2), np.int64),  # the start and stop of each among the leaves
            "round": np.ones(1, np.int64),  # the generation at which the round began
        }

    def start(self, state: SearchState) -> None:
        super().start(state)
        places = np.arange(self.length)
        state.memory["leaves"] = numpy_generator(state.rng).permutation(places)
        state.memory["groups"] = np.column_stack((places, places + 1))

    def breed(self, state: SearchState) -> Proposal:
        epoch = state.epoch
        if epoch.generation == 0:
            size = self.settings.population_size or _FIRST_SIZE << min(epoch.restarts, _MAX_DOUBLINGS)
            return self.genome.random(size, state.rng), None
        members = state.population.genes
        groups = state.memory["groups"]
        # Each member starts the round at its own place among the groups.
        places = np.arange(len(members)) * len(groups) // len(members) + epoch.generation
        children = members.copy()
        _mix(members, state.memory["leaves"], groups.take(places, axis=0, mode="wrap"), children, state.rng)
        return children, None

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        epoch = state.epoch
        if epoch.generation == 0:
            state.population = offspring.children
            return
        everyone = state.population.join(offspring.children)
        before, after = everyone.standing().reshape(2, -1)
        state.population = everyone.take(np.arange(len(before)) + len(before) * (after <= before))
        idle = epoch.count_idle((after < before).any())
        played = epoch.generation + 1 - state.memory["round"].item()
        if played < len(state.memory["groups"]):
            return
        epoch.finished = idle >= played or self.length < 3
        if not epoch.finished:
            leaves, groups = _linkage_tree(state.population.genes)
            groups = numpy_generator(state.rng).permutation(groups)
            state.memory |= {"leaves": leaves, "groups": groups, "round": np.array([epoch.generation + 1])}
            epoch.finished = not len(groups)

    def can_converge(self, state: SearchState) -> bool:
        return state.epoch.finished


def _linkage_tree(genes: Genes) -> tuple[Indices, Indices]:
    """Cluster the bits that vary. Return an order of them in which clusters are stretches, and those.

    Two bits are as close as they are correlated. Parts that always vary together count only as a whole.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    varying = np.flatnonzero(np.ptp(genes, axis=0))
    if (count := len(varying)) < 2:
        return varying, np.empty((0, 2), np.int64)
    with one_blas_thread():
        distances = 1.0 - abs(np.corrcoef(genes[:, varying], rowvar=False))
    merges = linkage(distances[np.triu_indices(count, 1)], "average")
    order = leaves_list(merges)
    groups = [(place, place + 1) for place in order.argsort().tolist()]
    useful = np.ones(2 * count - 1, np.bool_)
    for one, other, distance, _ in merges.tolist():
        ends = groups[int(one)] + groups[int(other)]
        groups.append((min(ends), max(ends)))
        useful[[int(one), int(other)]] = distance > 1e-9
    return varying[order], np.array(groups)[:-1][useful[:-1]]


@kernel
def _mix(members: Genes, leaves: Indices, groups: Indices, children: Genes, rng: Rng) -> None:
    """Give each child, a copy of its member, one group's genes from a random member that differs there.

    A single bit needs no donor, and is flipped.
    """
    size = len(members)
    for row in range(len(children)):
        child = children[row]
        group = leaves[groups[row, 0] : groups[row, 1]]
        first = below(rng, size)
        if len(group) == 1:
            child[group[0]] ^= 1
            continue
        for offset in range(size):
            donor = members[(first + offset) % size]
            changed = False
            for gene in group:
                changed |= child[gene] != donor[gene]
                child[gene] = donor[gene]
            if changed:
                break
