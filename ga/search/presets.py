"""Named settings, to be unpacked into `minimize`, `maximize` or `GeneticAlgorithm`."""

from typing import Any

from ga.operators.crossover import OnePoint
from ga.operators.mutation import BitFlip
from ga.operators.scaling import Scaling
from ga.operators.selection import Roulette
from ga.operators.survival import Crowding, Generational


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
