"""Genetic algorithms: the textbook's with fixed operators, and one that restarts and adapts its operators."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga.arrays import Floats, Genes, Indices
from ga.genomes import Bits, Genome, Numbers, Permutation
from ga.kernels import Rng, below, numpy_generator, roulette, uniforms
from ga.methods import (
    Epoch,
    EvaluatedOffspring,
    Function,
    Memory,
    Method,
    Proposal,
    SearchSettings,
    SearchState,
)
from ga.population import History, Individuals, fingerprint
from ga.selection import (
    Crowding,
    Generational,
    Roulette,
    Scaling,
    Selection,
    Survival,
    Tournament,
    initial_credit,
    operator_shares,
    universal_sample,
    updated_credit,
)
from ga.support.checks import MAX_GENES, MAX_POPULATION
from ga.support.compiled import kernel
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

_ROLES = {"selection": Selection, "crossover": Crossover, "mutation": Mutation, "survival": Survival}


class TextbookGA(Method):
    """Select parents, cross them, mutate the children, and select the survivors."""

    reevaluates = True  # as the textbook's counts and De Jong's measures assume

    def __init__(self, genome: Genome, settings: SearchSettings) -> None:
        super().__init__(genome, settings)
        self.initial_size = self.size = settings.population_size or min(100, MAX_GENES // self.length)
        given = {role: _checked(role, operator, genome) for role, operator in settings.operators.items()}
        self.selection, self.crossover, self.mutation, self.survival = (self.defaults() | given).values()
        self.survival.offspring(self.size)  # refuses a population that is too small

    def defaults(self) -> dict[str, Any]:
        """Return the usual operator for each role, in order."""
        variation: Any = SBX(), Polynomial()
        if isinstance(self.genome, Bits):
            variation = Uniform(), BitFlip()
        elif isinstance(self.genome, Permutation):
            variation = Order(), Inversion()
        return dict(zip(_ROLES, (Tournament(), *variation, Generational(elites=1)), strict=True))

    def describe(self, state: SearchState) -> str:
        operators = f"{self.selection}, {self.crossover}, {self.mutation}, {self.survival}"
        return f"textbook GA: {self.size:,} members, {operators}"

    def breed(self, state: SearchState) -> Proposal:
        members = state.population
        count = self.survival.offspring(self.size) + max(self.size - members.size, 0)
        return self.reproduce(state, members.standing(), min(count, self.size))

    def reproduce(self, state: SearchState, standing: Floats, count: int) -> Proposal:
        parents = self.selection.select(standing, count + count % 2, state.history, state.rng)
        genes = state.population.genes.take(parents, axis=0)
        self.crossover.cross(genes, self.genome, state.rng)
        genes = genes[:count]
        self.mutation.mutate(genes, self.genome, state.rng)
        return genes, None

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        members = state.population
        children = offspring.children
        # A `control` function may have changed the size of the population.
        if (room := self.size - members.size) < 0:
            members = members.take(members.ranking()[: self.size])
        elif room:
            newcomers, children = children.split(room)
            members = members.join(newcomers)
        state.population = self.survival.survivors(members, children, self.genome, state.rng)

    def can_converge(self, state: SearchState) -> bool:
        return True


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

    Unpack the result into `minimize`, `maximize` or `GeneticAlgorithm`. The defaults are those of De Jong
    (1975). With a `crowding_factor`, a child replaces the most similar of so many members.
    """
    survival: Survival = Generational(gap=generation_gap, elites=elites)
    if crowding_factor is not None:
        if elites:
            raise ValueError("crowding keeps no elites: give crowding_factor or elites, not both")
        survival = Crowding(factor=crowding_factor, gap=generation_gap)
    return {
        "population_size": population_size,
        "selection": Roulette(scaling),
        "crossover": OnePoint(rate=crossover_rate),
        "mutation": BitFlip(mutation_rate),
        "survival": survival,
    }


def _checked(role: str, operator: Any, genome: Genome) -> Any:
    if isinstance(operator, type):
        raise ValueError(f"{role} must be an instance: write {operator.__name__}() with its parentheses")
    if callable(operator):
        return _UserOperator(operator)
    if not isinstance(operator, _ROLES[role]):
        raise ValueError(f"{role} must be a {role} operator or a function, not {operator!r}")
    if not isinstance(genome, getattr(operator, "suits", Genome)):
        raise ValueError(f"{type(operator).__name__} {role} does not work on {type(genome).__name__} genomes")
    return operator


@dataclass
class _UserOperator(Survival):
    """A plain function in any of the four roles. What it returns is checked before a kernel sees it."""

    function: Function

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def select(self, costs: Floats, count: int, history: History | None, rng: Rng) -> Indices:
        """`function(costs, count, rng)` returns the indices of `count` parents."""
        chosen = np.asarray(self.function(costs.copy(), count, numpy_generator(rng)))
        listed = chosen.shape == (count,) and chosen.dtype.kind in "iu"
        if not (listed and 0 <= chosen.min() <= chosen.max() < len(costs)):
            raise ValueError(f"{self} must return {count} indices from 0 to {len(costs) - 1}")
        return chosen.astype(np.int64)

    def cross(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        """`function(first, second, rng)` returns two children."""
        generator = numpy_generator(rng)
        children = []
        for row in range(0, len(genes), 2):
            couple = self.function(genes[row], genes[row + 1], generator)
            if not hasattr(couple, "__len__") or len(couple) != 2:
                raise ValueError(f"{self} must return two children")
            children.extend(couple)
        genes[:] = genome.checked(children, f"the children from {self}", nearest=True)

    def mutate(self, genes: Genes, genome: Genome, rng: Rng) -> None:
        """`function(genes, rng)` returns one mutated genome, or changes it in place and returns `None`."""
        generator = numpy_generator(rng)
        mutants = [row if (mutant := self.function(row, generator)) is None else mutant for row in genes]
        genes[:] = genome.checked(mutants, f"the genomes from {self}", nearest=True)

    def survivors(self, members: Individuals, children: Individuals, genome: Genome, rng: Rng) -> Individuals:
        """`function(costs, count, rng)` returns the indices of survivors among members, then children."""
        everyone = members.join(children)
        return everyone.take(self.select(everyone.standing(), members.size, None, rng))


_MAX_DOUBLINGS = 5  # of the population, one at each restart
_EXCUSED_EVALUATIONS = 2_500  # a gene, and at most half of the budget
_TIGHTENING = 0.9


class RestartingEvolution(Method):
    """A population that evolves until it has converged, and starts afresh at twice the size.

    Constraints are handled by the ε-constrained method (Takahama and Sakai, 2006). The memory's "tolerance"
    is the violation that an epoch excuses at first, or −1 until that is chosen. It fades to none, so that the
    population can line up along a thin feasible region, such as an equality's, before it is held to it.
    """

    @abstractmethod
    def population_size(self, doublings: int, budget: int | None, spent: int) -> int:
        """Return the size for an epoch that has spent so much of its budget."""

    @abstractmethod
    def reproduce(self, state: SearchState, members: Individuals) -> Proposal:
        """Return a child for each member, with notes that are not `None`."""

    @abstractmethod
    def select(self, state: SearchState, everyone: Individuals, standing: Floats, notes: Any) -> None:
        """Choose the state's population from `everyone`, its members and then the children, and learn."""

    @abstractmethod
    def converged(self, members: Individuals, idle: int) -> bool:
        """Tell whether to give up on members whose best has not improved for `idle` generations."""

    def initial_memory(self) -> Memory:
        return {"tolerance": np.full(1, -1.0)}

    def target_size(self, epoch: Epoch, spent: int) -> int:
        settings = self.settings
        if settings.population_size:
            return settings.population_size
        paced = not settings.noisy and settings.remaining(spent) < np.inf
        budget = int(settings.remaining(epoch.start)) if paced else None
        size = self.population_size(min(epoch.restarts, _MAX_DOUBLINGS), budget, spent - epoch.start)
        return min(size, MAX_POPULATION, MAX_GENES // self.length)

    def breed(self, state: SearchState) -> Proposal:
        epoch = state.epoch
        missing = self.target_size(epoch, state.history.evaluated)
        if epoch.generation or not epoch.restarts:  # the first epoch takes over the search's population
            missing -= state.population.size
        if missing <= 0:
            return self.reproduce(state, state.population.excusing(self._tolerance(state)))
        genes = self.genome.random(missing, state.rng)
        if self.warm_start and not epoch.restarts and isinstance(self.genome, Numbers):
            # Draw around the user's start, at distances of every order of size.
            start = state.best.genes
            genes = start + (genes - start) * 1e-3 ** uniforms((missing, 1), state.rng)
            genes = self.genome.nearest(genes)
        return genes, None

    def survive(self, state: SearchState, offspring: EvaluatedOffspring) -> None:
        members = state.population
        epoch = state.epoch
        memory = state.memory
        everyone = offspring.children
        if epoch.generation or not epoch.restarts:
            everyone = members.join(everyone)
        if offspring.notes is None:  # random newcomers
            state.population = everyone
            epoch.idle = 0
            return
        if memory["tolerance"][0] < 0:
            violations = np.sort(np.nan_to_num(members.violations, posinf=0.0))
            memory["tolerance"] = violations[[members.size // 5]]
        tolerance = self._tolerance(state)
        standing = everyone.excusing(tolerance).standing()
        self.select(state, everyone, standing, offspring.notes)
        survivors = state.population
        # Tighten sooner while most are excused, or they would converge on a point that is not feasible.
        if tolerance and 2 * np.count_nonzero(survivors.violations <= tolerance) > survivors.size:
            memory["tolerance"] = _TIGHTENING * memory["tolerance"]
        idle = epoch.count_idle(tolerance or standing.argmin() >= members.size)
        # Under noise a restart would throw away the evidence that says which member is best.
        epoch.finished = not self.settings.noisy and self.converged(survivors, idle)

    def can_converge(self, state: SearchState) -> bool:
        """Members that have closed in on an infeasible point call for a restart, not for the end."""
        can_restart = state.epoch.restarts < _MAX_DOUBLINGS and not self.settings.noisy
        return not ((can_restart and state.population.violations.min() > 0) or self._tolerance(state))

    def _tolerance(self, state: SearchState) -> float:
        if (first := float(state.memory["tolerance"][0])) <= 0:
            return 0.0
        start = state.epoch.start
        horizon = min(_EXCUSED_EVALUATIONS * self.length, self.settings.remaining(start) / 2)
        return first * max(1 - (state.history.evaluated - start) / max(horizon, 1), 0.0) ** 5


_FIRST_SIZE = 32
_BINARY_TOURNAMENT = Tournament(2)
_BIT_CROSSOVERS = Uniform(rate=0), Uniform(rate=1), TwoPoint(rate=1)
_PERMUTATION_CROSSOVERS = Order(rate=0), Order(rate=1), PMX(rate=1), Cycle(rate=1)
_MUTATIONS = 5  # kinds, counting none
_ATTEMPTS = 8  # to make a child new; a tiny space may have nothing new left


class AdaptiveGA(RestartingEvolution):
    """A (μ + λ) GA for bits and permutations, with adaptive operator selection.

    Several crossovers, and several kinds or rates of mutation, compete for the children. Those whose children
    beat both parents get more. No child repeats a member.
    """

    name = "a GA with competing operators"

    def __init__(self, genome: Genome, settings: SearchSettings) -> None:
        super().__init__(genome, settings)
        self.ordered = isinstance(genome, Permutation)
        self.crossovers = _PERMUTATION_CROSSOVERS if self.ordered else _BIT_CROSSOVERS

    def population_size(self, doublings: int, budget: int | None, spent: int) -> int:
        return _FIRST_SIZE << doublings

    def initial_memory(self) -> Memory:
        credit = {"crossovers": initial_credit(len(self.crossovers)), "mutations": initial_credit(_MUTATIONS)}
        return super().initial_memory() | credit

    def reproduce(self, state: SearchState, members: Individuals) -> Proposal:
        rng = state.rng
        couples = (members.size + 1) // 2
        parents = _BINARY_TOURNAMENT.select(members.standing(), 2 * couples, state.history, rng)
        genes = members.genes.take(parents, axis=0)
        crossovers = universal_sample(operator_shares(state.memory["crossovers"]), couples, rng).repeat(2)
        edges = crossovers.searchsorted(np.arange(len(self.crossovers) + 1)).tolist()
        for kind, crossover in enumerate(self.crossovers):
            crossover.cross(genes[edges[kind] : edges[kind + 1]], self.genome, rng)
        seen = np.zeros(8 << members.size.bit_length(), np.uint64)
        _enter(members.genes, seen)
        mutations = np.empty_like(parents)
        _mutate_until_new(
            genes, self.ordered, operator_shares(state.memory["mutations"]), seen, mutations, rng
        )
        return genes[: members.size], (parents, crossovers, mutations)

    def select(self, state: SearchState, everyone: Individuals, standing: Floats, notes: Any) -> None:
        parents, crossovers, mutations = notes
        children = standing[state.population.size :]
        parents = standing[parents]
        succeeded = children < np.minimum(parents[::2], parents[1::2]).repeat(2)[: len(children)]
        for name, kinds in ("crossovers", crossovers), ("mutations", mutations):
            state.memory[name] = updated_credit(state.memory[name], kinds[: len(children)], succeeded)
        size = self.target_size(state.epoch, state.history.evaluated)
        # Sorting from the back lets children win ties, so that the population can drift across a plateau.
        state.population = everyone.take(everyone.size - 1 - standing[::-1].argsort(kind="stable")[:size])

    def converged(self, members: Individuals, idle: int) -> bool:
        neighbours = self.length * self.length // 2 if self.ordered else self.length
        return idle > 30 and idle * members.size > 20 * neighbours


@kernel
def _enter(genes: Genes, seen: NDArray[np.uint64]) -> bool:
    """Enter genomes in a table of fingerprints, and tell whether the last was absent.

    The table's length is a power of two. It may forget a few.
    """
    absent = False
    for row in range(len(genes)):
        key = fingerprint(genes[row])
        slot = key & np.uint64(len(seen) - 1)
        absent = seen[slot] != key
        seen[slot] = key
    return absent


@kernel
def _mutate_until_new(
    genes: Genes, ordered: bool, shares: Floats, seen: NDArray[np.uint64], mutations: Indices, rng: Rng
) -> None:
    """Mutate each child until it repeats neither a member nor a sibling, and note its last mutation.

    Mutation 0 is none. On a permutation, 1 to 4 are swap, insert, inversion and scramble. On bits, mutation k
    flips one bit, and on average 2^(k − 1) − 1 more.
    """
    length = genes.shape[1]
    for row in range(len(genes)):
        child = genes[row : row + 1]
        for attempt in range(_ATTEMPTS):
            least = min(attempt, 1)
            mutations[row] = mutation = least + roulette(shares[least:], rng)
            if mutation and ordered:
                rearrange(child, 1.0, mutation - 1, rng)
            elif mutation:
                genes[row, below(rng, length)] ^= 1
                flip_bits(genes[row], min(((1 << (mutation - 1)) - 1) / length, 0.5), rng)
            if _enter(child, seen):
                break
