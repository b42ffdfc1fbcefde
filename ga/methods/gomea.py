"""Groups of genes that belong together, and their passing from one member to another."""

from dataclasses import dataclass

import numpy as np

from ga.arrays import Genes, Indices
from ga.genomes import Bits
from ga.kernels.sampling import numpy_generator
from ga.methods import Brood, Epoch, Memory, Method, Outcome, Scored, State, one_thread
from ga.support.compiled import kernel
from ga.support.rng import Rng, below


@kernel
def donate(members: Genes, leaves: Indices, groups: Indices, children: Genes, rng: Rng) -> None:
    """Give each child, a copy of its member, one group's genes from a random member that differs there.

    A child's row of `groups` is a stretch of `leaves`. A single bit needs no donor, and is flipped.
    """
    size = len(members)
    for row in range(size):
        child, group, first = children[row], leaves[groups[row, 0] : groups[row, 1]], below(rng, size)
        if len(group) == 1:
            child[group[0]] ^= 1
            continue
        for offset in range(size):
            donor, changed = members[(first + offset) % size], False
            for gene in group:
                changed |= child[gene] != donor[gene]
                child[gene] = donor[gene]
            if changed:
                break


MOST_GENES = 2_000  # clustering takes a table of every pair
_FIRST_SIZE, _MAX_DOUBLINGS = 24, 6


@dataclass(frozen=True)
class Mixing(Method):
    """The memory's "groups" are stretches of its "leaves". Its "round" holds the generation at which the
    round began, and each member starts at its own place among the groups.
    """

    genome: Bits
    size: int | None
    name = "linkage learning"

    def first_memory(self) -> Memory:
        return {
            "leaves": np.empty(0, np.int64),
            "groups": np.empty((0, 2), np.int64),
            "round": np.ones(1, np.int64),
        }

    def begin(self, state: State, epoch: Epoch, rng: Rng) -> Memory:
        places = np.arange(self.genome.length)
        leaves = numpy_generator(rng).permutation(places)
        return self.first_memory() | {"leaves": leaves, "groups": np.column_stack((places, places + 1))}

    def breed(self, state: State, epoch: Epoch, rng: Rng) -> Brood:
        if epoch.generation == 0:
            return Brood(
                self.genome.random(self.size or _FIRST_SIZE << min(epoch.restarts, _MAX_DOUBLINGS), rng)
            )
        members, groups = state.population.genes, state.memory["groups"]
        places = np.arange(len(members)) * len(groups) // len(members) + epoch.generation
        children, leaves = members.copy(), state.memory["leaves"] % self.genome.length
        donate(members, leaves, groups.take(places, axis=0, mode="wrap"), children, rng)
        return Brood(children)

    def survive(self, state: State, epoch: Epoch, scored: Scored, rng: Rng) -> Outcome:
        if epoch.generation == 0:
            return Outcome(scored.children, {}, 0, False)
        everyone, places = state.population.join(scored.children), np.arange(state.population.size)
        before, after = everyone.standing().reshape(2, -1)
        population = everyone.take(np.where(after <= before, places + len(places), places))
        idle = epoch.idle_after(bool((after < before).any()))
        played = epoch.generation + 1 - state.memory["round"].item()
        if played < len(state.memory["groups"]):
            return Outcome(population, {}, idle, False)
        if idle >= played or self.genome.length < 3:
            return Outcome(population, {}, idle, True)
        leaves, groups = linkage_tree(population.genes)
        groups = numpy_generator(rng).permutation(groups)
        memory = {"leaves": leaves, "groups": groups, "round": np.array([epoch.generation + 1])}
        return Outcome(population, memory, idle, not len(groups))

    def judged(self, state: State, epoch: Epoch) -> bool:
        return bool(epoch.finished)


def linkage_tree(genes: Genes) -> tuple[Indices, Indices]:
    """Cluster the bits that vary. Return an order of them in which clusters are stretches, and those.

    Two bits are as close as they are correlated. Parts that always vary together count only as a whole.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    varying = np.flatnonzero(genes.min(axis=0) < genes.max(axis=0))
    if (count := len(varying)) < 2:
        return varying, np.empty((0, 2), np.int64)
    with one_thread():
        distances = 1.0 - np.abs(np.corrcoef(genes[:, varying], rowvar=False))
    merges = linkage(distances[np.triu_indices(count, 1)], "average")
    order = leaves_list(merges)
    groups = [(place, place + 1) for place in order.argsort().tolist()]
    useful = np.ones(2 * count - 1, np.bool_)
    for (one, other), distance in zip(merges[:, :2].astype(np.int64).tolist(), merges[:, 2], strict=True):
        groups.append((min(groups[one][0], groups[other][0]), max(groups[one][1], groups[other][1])))
        useful[[one, other]] = distance > 1e-9
    return varying[order], np.array(groups)[:-1][useful[:-1]]
