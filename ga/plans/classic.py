"""The textbook cycle with fixed operators: select, cross, mutate, survive."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ga.arrays import Floats, Genes
from ga.genomes.kinds import Bits, Genome, Permutation
from ga.operators.crossover import SBX, Crossover, Order, Uniform
from ga.operators.custom import CustomCrossover, CustomMutation, CustomSelection, CustomSurvival
from ga.operators.mutation import BitFlip, Inversion, Mutation, Polynomial
from ga.operators.selection import Selection, Tournament
from ga.operators.survival import Generational, Survival
from ga.plans.plan import Brood, Memory, Plan, Scored, State
from ga.population import Population
from ga.support.rng import Rng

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
