"""Which methods the default search uses on each kind of genome, and how they share the evaluations."""

from dataclasses import replace

from ga.genomes.kinds import Bits, Genome, Numbers, Permutation
from ga.plans.adaptive import covariance, mixing, polish
from ga.plans.adaptive.annealing import Annealing
from ga.plans.adaptive.climbing import Climbing
from ga.plans.adaptive.coordinates import Coordinates
from ga.plans.adaptive.differential import Differential
from ga.plans.adaptive.evolution import Evolution
from ga.plans.adaptive.method import Epoch, Terms
from ga.plans.adaptive.portfolio import Portfolio
from ga.plans.adaptive.turns import Adaptive, Turn

_SAMPLE = 12  # the first population, when all that it gives is a place to start


def default_plan(genome: Genome, terms: Terms) -> Adaptive:
    strategy = Differential(genome) if isinstance(genome, Numbers) else Portfolio(genome)
    evolution = Evolution(genome, strategy, terms)
    turns = [Turn(evolution)]
    if not terms.noisy:  # the other methods trust single evaluations
        if isinstance(genome, Numbers):
            turns = _for_numbers(genome, turns[0], terms)
        elif isinstance(genome, Bits):
            turns = _for_bits(genome, turns[0], terms)
        elif isinstance(genome, Permutation) and genome.length > 1:
            turns = [Turn(evolution, 0.0, 0.0), Turn(Annealing(genome, terms))]
    size = evolution.wanted(Epoch(), 0)
    evolves_first = turns[0].share and not (turns[0].wait or terms.warm)
    return Adaptive(turns, size if evolves_first or terms.size else min(size, _SAMPLE), terms)


def _for_numbers(genome: Numbers, evolution: Turn, terms: Terms) -> list[Turn]:
    length = genome.length
    if not len(genome.free) or length > polish.MOST_GENES:
        return [evolution]
    descents = Turn(polish.Polish(genome, terms.warm), 0.15, 2.0, fee=10 * length)
    if genome.whole.any():
        return [evolution, replace(descents, constrained_share=0.5)]
    turns = [replace(evolution, wait=1), descents, Turn(Coordinates(genome), 0.1, 0.0, fee=100 * length)]
    if length <= covariance.MOST_GENES:
        turns[0] = replace(evolution, share=0.5, wait=1_000 * length)
        turns.append(Turn(covariance.Covariance(genome, terms), 1.0, 0.0))
    return turns


def _for_bits(genome: Bits, evolution: Turn, terms: Terms) -> list[Turn]:
    turns = [replace(evolution, wait=1), Turn(Climbing(genome), 0.01, 0.01)]
    if genome.length <= mixing.MOST_GENES:
        turns.append(Turn(mixing.Mixing(genome, terms.size), wait=20 * genome.length))
    return turns
