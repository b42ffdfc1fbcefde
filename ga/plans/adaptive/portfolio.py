"""A GA with competing operators, the strategy for bits and permutations.

Several crossovers, and several kinds or rates of mutation, compete for the children. Those whose children
beat both parents get more. No child repeats a member, and the best of members and children survive.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ga.arrays import Floats, Indices
from ga.genomes.kinds import Genome, Permutation
from ga.kernels import novelty
from ga.kernels.adaptation import SHARE, share_out
from ga.kernels.mating import tournaments
from ga.operators.crossover import PMX, Crossover, Cycle, Order, TwoPoint, Uniform
from ga.operators.selection import spin_once
from ga.plans.adaptive.evolution import Contest, first_credit
from ga.plans.plan import Brood, Memory
from ga.population import Population
from ga.support.rng import Rng

_FIRST_SIZE = 32
_FOR_BITS = (Uniform(rate=0), Uniform(rate=1), TwoPoint(rate=1))
_FOR_PERMUTATIONS = (Order(rate=0), Order(rate=1), PMX(rate=1), Cycle(rate=1))


class _Notes(NamedTuple):
    """Each child's parent, whose neighbour is its other parent, and its operators."""

    parents: Indices
    crossovers: Floats
    mutations: Floats


@dataclass(frozen=True)
class Portfolio:
    genome: Genome
    name = "a GA with competing operators"

    @property
    def crossovers(self) -> tuple[Crossover, ...]:
        return _FOR_PERMUTATIONS if isinstance(self.genome, Permutation) else _FOR_BITS

    def size(self, restarts: int, budget: int | None, spent: int) -> int:
        return _FIRST_SIZE << restarts

    def first_memory(self) -> Memory:
        return {
            "crossovers": first_credit(len(self.crossovers)),
            "mutations": first_credit(novelty.MUTATIONS),
        }

    def breed(self, members: Population, memory: Memory, rng: Rng) -> Brood:
        couples = (members.size + 1) // 2
        parents = np.empty(2 * couples, np.int64)
        tournaments(members.standing(), 2, parents, rng)
        genes = members.genes.take(parents, axis=0)
        crossovers = spin_once(memory["crossovers"][SHARE], couples, rng).repeat(2)
        edges = crossovers.searchsorted(np.arange(len(self.crossovers) + 1)).tolist()
        for crossover, start, stop in zip(self.crossovers, edges, edges[1:], strict=False):
            crossover.cross(genes[start:stop], self.genome, rng)
        seen, mutations = np.zeros(8 << members.size.bit_length(), np.uint64), np.empty(len(genes))
        novelty.enter(members.genes, seen)
        renew = novelty.renew_permutations if isinstance(self.genome, Permutation) else novelty.renew_bits
        renew(genes, memory["mutations"][SHARE], seen, mutations, rng)
        return Brood(genes[: members.size], _Notes(parents, crossovers.astype(np.float64), mutations))

    def survive(self, contest: Contest, memory: Memory) -> tuple[Population, Memory]:
        everyone, standing, members, notes, size, _ = contest
        parents = standing[notes.parents]
        to_beat = np.minimum(parents[::2], parents[1::2]).repeat(2)[: everyone.size - members]
        wins = (standing[members:] < to_beat).astype(np.float64)
        memory = {name: memory[name].copy() for name in ("crossovers", "mutations")}
        for name, credit in memory.items():
            share_out(getattr(notes, name), wins, credit)
        # Sorting from the back lets children win ties, so that the population can drift across a plateau.
        return everyone.take(everyone.size - 1 - standing[::-1].argsort(kind="stable")[:size]), memory

    def exhausted(self, members: Population, idle: int) -> bool:
        length = self.genome.length
        neighbours = length * length // 2 if isinstance(self.genome, Permutation) else length
        return idle > 30 and idle * members.size > 20 * neighbours
