"""The settings of a search, and the plan that they call for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from ga.genomes.kinds import Genome
from ga.operators.crossover import Crossover
from ga.operators.mutation import Mutation
from ga.operators.selection import Selection
from ga.operators.survival import Survival
from ga.plans.adaptive.default import default_plan
from ga.plans.adaptive.method import Terms
from ga.plans.classic import OPERATORS, Classic
from ga.plans.plan import Plan
from ga.support.checks import MAX_GENES, MAX_POPULATION, check_integer, check_names


class SearchOptions(TypedDict, total=False):
    """The keywords that `Settings` takes, for type checkers."""

    population_size: int | None
    selection: Selection | Callable[..., Any] | None
    crossover: Crossover | Callable[..., Any] | None
    mutation: Mutation | Callable[..., Any] | None
    survival: Survival | Callable[..., Any] | None
    control: Callable[[Any], Mapping[str, Any] | None] | None
    repair: Callable[[Any], Any] | None
    x0: Any
    noisy: bool
    nan: Literal["raise", "worst"]
    seed: int | None
    label: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of a `GeneticAlgorithm`, which describes them."""

    population_size: int | None = None
    selection: Selection | Callable[..., Any] | None = None
    crossover: Crossover | Callable[..., Any] | None = None
    mutation: Mutation | Callable[..., Any] | None = None
    survival: Survival | Callable[..., Any] | None = None
    control: Callable[[Any], Mapping[str, Any] | None] | None = None
    repair: Callable[[Any], Any] | None = None
    x0: Any = field(default=None, repr=False)
    noisy: bool = False
    nan: Literal["raise", "worst"] = "raise"
    seed: int | None = None
    label: str = ""

    def __post_init__(self) -> None:
        if self.population_size is not None:
            check_integer("population_size", self.population_size, 2, MAX_POPULATION)
        if self.seed is not None:
            check_integer("seed", self.seed, 0)
        for name in ("control", "repair"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise ValueError(f"{name} must be a function, not {getattr(self, name)!r}")
        check_names("treatment of NaN", [self.nan], ("raise", "worst"))

    def plan(self, genome: Genome, budget: int | None) -> Plan:
        """Return the textbook cycle if any operator was chosen, and otherwise a plan that adapts."""
        if (self.population_size or 0) * genome.length > MAX_GENES:
            raise ValueError(
                f"{self.population_size:,} members of {genome.length:,} genes pass the limit of "
                f"{MAX_GENES:,} genes in a population"
            )
        operators = {role: getattr(self, role) for role in OPERATORS if getattr(self, role) is not None}
        if operators or self.control:
            return Classic.build(
                genome, self.population_size or min(100, MAX_GENES // genome.length), operators
            )
        return default_plan(genome, Terms(self.population_size, budget, self.noisy, self.x0 is not None))


SETTINGS = tuple(setting.name for setting in fields(Settings))
