"""A user's plain functions as operators. What they return is checked before any kernel sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Bits, Genome, Permutation
from ga.kernels.sampling import numpy_generator
from ga.kernels.selection import roulette
from ga.methods import Brood, Contest, Memory, Plan, Scored, State, first_credit
from ga.population import History, Population, fingerprint
from ga.selection import (
    SHARE,
    Crowding,
    Generational,
    Roulette,
    Scaling,
    Selection,
    Survival,
    Tournament,
    share_out,
    spin_once,
    tournaments,
)
from ga.support.compiled import inlined_kernel, kernel
from ga.support.rng import Rng, below
from ga.variation import (
    PMX,
    SBX,
    BitFlip,
    Crossover,
    Cycle,
    Inversion,
    Mutation,
    OnePoint,
    Order,
    Polynomial,
    TwoPoint,
    Uniform,
    flip_bits,
    rearrange,
)


@dataclass(frozen=True, repr=False)
class _Custom:
    function: Callable[..., Any]

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def _indices(self, costs: Floats, count: int, rng: Rng) -> Indices:
        chosen = np.asarray(self.function(costs.copy(), count, numpy_generator(rng)))
        if (
            chosen.shape != (count,)
            or chosen.dtype.kind not in "iu"
            or not (0 <= chosen.min() <= chosen.max() < len(costs))
        ):
            raise ValueError(f"{self!r} must return {count} indices from 0 to {len(costs) - 1}")
        return chosen.astype(np.int64)


class CustomSelection(_Custom, Selection):
    """`function(costs, count, rng)` returns the indices of `count` parents."""

    def select(self, costs: Floats, count: int, history: History, rng: Rng) -> Indices:
        return self._indices(costs, count, rng)


class CustomSurvival(_Custom, Survival):
    """`function(costs, count, rng)` returns the indices of `count` survivors among members, then children."""

    def survivors(self, members: Population, children: Population, genome: Genome, rng: Rng) -> Population:
        everyone = members.join(children)
        return everyone.take(self._indices(everyone.standing(), members.size, rng))


class CustomCrossover(_Custom, Crossover):
    """`function(first, second, rng)` returns two children."""

    suits = (Genome,)

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        generator, children = numpy_generator(rng), []
        for first, second in zip(genes[::2], genes[1::2], strict=True):
            couple = self.function(first, second, generator)
            if not hasattr(couple, "__len__") or len(couple) != 2:
                raise ValueError(f"{self!r} must return two children")
            children.extend(couple)
        genes[:] = genome.repaired(children, f"the children from {self!r}")


class CustomMutation(_Custom, Mutation):
    """`function(genes, rng)` returns one mutated genome, or changes it in place and returns `None`."""

    suits = (Genome,)

    def mutate(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        generator = numpy_generator(rng)
        mutants = [row if (mutant := self.function(row, generator)) is None else mutant for row in genes]
        genes[:] = genome.repaired(mutants, f"the genomes from {self!r}")


OPERATORS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "selection": (Selection, CustomSelection),
    "crossover": (Crossover, CustomCrossover),
    "mutation": (Mutation, CustomMutation),
    "survival": (Survival, CustomSurvival),
}


@dataclass(frozen=True)
class Classic(Plan):
    genome: Genome
    size: int
    selection: Selection
    crossover: Crossover
    mutation: Mutation
    survival: Survival

    @classmethod
    def build(cls, genome: Genome, size: int, operators: dict[str, Any]) -> "Classic":
        """Check the operators that were given, and choose the others to suit the genome."""
        chosen = _defaults(genome) | {
            role: _checked(role, given, genome) for role, given in operators.items()
        }
        chosen["survival"].brood(size)  # refuses a population that is too small
        return cls(genome, size, **chosen)

    @property
    def repeats(self) -> bool:
        """Every child is evaluated, as the textbook's counts and De Jong's measures assume."""
        return True

    def describe(self, state: State) -> str:
        return f"textbook GA: {self.size:,} members, " + ", ".join(
            repr(getattr(self, role)) for role in OPERATORS
        )

    def first_size(self) -> int:
        return self.size

    def breed(self, state: State, rng: Rng) -> Brood:
        members = state.population
        count = self.survival.brood(self.size) + max(self.size - members.size, 0)
        return Brood(self.offspring(state, members.standing(), min(count, self.size), rng))

    def offspring(self, state: State, standing: Floats, count: int, rng: Rng) -> Genes:
        """Select parents by their standing, cross them, and mutate the children."""
        parents = self.selection.select(standing, count + count % 2, state.history, rng)
        genes = state.population.genes.take(parents, axis=0)
        self.crossover.cross(genes, self.genome, rng)
        genes = genes[:count]
        self.mutation.mutate(genes, self.genome, rng)
        return genes

    def survive(self, state: State, scored: Scored, rng: Rng) -> tuple[Population, Memory]:
        members, children = state.population, scored.children
        if members.size > self.size:
            members = members.take(members.ranking()[: self.size])
        elif (room := self.size - members.size) > 0:
            newcomers, children = children.split(room)
            members = members.join(newcomers)
        return self.survival.survivors(members, children, self.genome, rng), state.memory


def _defaults(genome: Genome) -> dict[str, Any]:
    shared = {"selection": Tournament(), "survival": Generational(elites=1)}
    if isinstance(genome, Bits):
        return shared | {"crossover": Uniform(), "mutation": BitFlip()}
    if isinstance(genome, Permutation):
        return shared | {"crossover": Order(), "mutation": Inversion()}
    return shared | {"crossover": SBX(), "mutation": Polynomial()}


def _checked(role: str, operator: Any, genome: Genome) -> Any:
    kind, custom = OPERATORS[role]
    if isinstance(operator, type):
        raise ValueError(f"{role} must be an instance: write {operator.__name__}() with its parentheses")
    if callable(operator):
        return custom(operator)
    if not isinstance(operator, kind):
        raise ValueError(f"{role} must be a {role} operator or a function, not {operator!r}")
    if not isinstance(genome, getattr(operator, "suits", Genome)):
        raise ValueError(f"{type(operator).__name__} {role} does not work on {type(genome).__name__} genomes")
    return operator


MUTATIONS = 5  # counting none
_ATTEMPTS = 8  # a tiny space may have nothing new left


@kernel
def is_new(genome: Genes, seen: NDArray[np.uint64]) -> bool:
    """Enter a genome in the table, and tell whether it was absent. The table may forget a few."""
    key = fingerprint(genome)
    slot = key & np.uint64(len(seen) - 1)
    absent: bool = seen[slot] != key
    seen[slot] = key
    return absent


@kernel
def enter(genes: Genes, seen: NDArray[np.uint64]) -> None:
    for row in range(len(genes)):
        is_new(genes[row], seen)


@inlined_kernel
def _choose(shares: Floats, attempt: int, rng: Rng) -> int:
    return roulette(shares, rng) if attempt == 0 else 1 + roulette(shares[1:], rng)


@kernel
def renew_bits(genes: Genes, shares: Floats, seen: NDArray[np.uint64], mutations: Floats, rng: Rng) -> None:
    """Mutation k flips one bit, and on average 2^(k − 1) − 1 more."""
    length = genes.shape[1]
    for row in range(len(genes)):
        for attempt in range(_ATTEMPTS):
            mutations[row] = mutation = _choose(shares, attempt, rng)
            if mutation:
                genes[row, below(rng, length)] ^= 1
                flip_bits(genes[row], min(((1 << (mutation - 1)) - 1) / length, 0.5), rng)
            if is_new(genes[row], seen):
                break


@kernel
def renew_permutations(
    genes: Genes, shares: Floats, seen: NDArray[np.uint64], mutations: Floats, rng: Rng
) -> None:
    """The mutations are swap, insert, inversion and scramble."""
    for row in range(len(genes)):
        for attempt in range(_ATTEMPTS):
            mutations[row] = mutation = _choose(shares, attempt, rng)
            if mutation and genes.shape[1] > 1:
                rearrange(genes[row : row + 1], 1.0, mutation - 1, rng)
            if is_new(genes[row], seen):
                break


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
            "mutations": first_credit(MUTATIONS),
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
        enter(members.genes, seen)
        renew = renew_permutations if isinstance(self.genome, Permutation) else renew_bits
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


def simple_ga(
    *,
    population_size: int = 50,
    crossover_rate: float = 0.6,
    mutation_rate: float = 0.001,
    generation_gap: float = 1.0,
    elites: int = 0,
    crowding_factor: int | None = None,
    scaling: Scaling | None = None,
) -> dict[str, Any]:
    """Holland's simple GA on bits: roulette, one-point crossover, bit flips, and children replace parents.

    The defaults are the ones that De Jong recommended. With a `crowding_factor`, a child replaces the most
    similar of so many members.
    """
    if crowding_factor is not None and elites:
        raise ValueError("crowding keeps no elites: give crowding_factor or elites, not both")
    survival = Generational(gap=generation_gap, elites=elites)
    return {
        "population_size": population_size,
        "selection": Roulette(scaling),
        "crossover": OnePoint(rate=crossover_rate),
        "mutation": BitFlip(mutation_rate),
        "survival": survival
        if crowding_factor is None
        else Crowding(factor=crowding_factor, gap=generation_gap),
    }
