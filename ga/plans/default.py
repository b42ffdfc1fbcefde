"""Which methods the default search uses on each kind of genome."""

from ga.genomes.kinds import Genome, Numbers
from ga.methods.differential import Differential
from ga.methods.evolution import Evolution
from ga.methods.method import Epoch
from ga.methods.portfolio import Portfolio
from ga.plans.adaptive import Adaptive, Turn


def default_plan(genome: Genome, size: int | None, budget: int | None, noisy: bool) -> Adaptive:
    strategy = Differential(genome) if isinstance(genome, Numbers) else Portfolio(genome)
    evolution = Evolution(genome, strategy, size, budget, noisy)
    return Adaptive([Turn(evolution)], evolution.wanted(Epoch(), 0), noisy)
