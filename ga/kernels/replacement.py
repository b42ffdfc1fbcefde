"""Survival of children one at a time.

`costs` and `genes` hold the members and then the children. `places` names who holds each place in the
population: the members at first, and the survivors on return.
"""

import math

from ga.arrays import Floats, Genes, Indices
from ga.support.compiled import kernel
from ga.support.rng import Rng, below


@kernel
def replace_worst(costs: Floats, places: Indices) -> None:
    """Put each child in the place of the worst, unless it is worse still."""
    for child in range(len(places), len(costs)):
        worst = 0
        for place in range(len(places)):
            if costs[places[place]] > costs[places[worst]]:
                worst = place
        if costs[child] <= costs[places[worst]]:
            places[worst] = child


@kernel
def replace_first_worse(costs: Floats, places: Indices) -> None:
    """Put each child in the place of the best among those that it beats."""
    for child in range(len(places), len(costs)):
        chosen = -1
        for place in range(len(places)):
            cost = costs[places[place]]
            if cost > costs[child] and (chosen < 0 or cost < costs[places[chosen]]):
                chosen = place
        if chosen >= 0:
            places[chosen] = child


@kernel
def replace_nearest(genes: Genes, scales: Floats, factor: int, places: Indices, rng: Rng) -> None:
    """Put each child in the place of the most similar of `factor` drawn at random.

    Two genes are their difference times the gene's scale apart, and at most 1.
    """
    for child in range(len(places), len(genes)):
        nearest, least = 0, math.inf
        for _ in range(factor):
            place, distance = below(rng, len(places)), 0.0
            for gene in range(len(scales)):
                distance += min(abs(genes[child, gene] - genes[places[place], gene]) * scales[gene], 1.0)
            if distance < least:
                nearest, least = place, distance
        places[nearest] = child


@kernel
def make_way(
    genes: Genes, scores: Floats, leaving: int, their_genes: Genes, their_scores: Floats, arriving: int
) -> None:
    """Drop one member by moving those before it back a place, and put one of another population first."""
    for member in range(leaving, -1, -1):
        source, column = (genes, scores) if member else (their_genes, their_scores)
        origin = member - 1 if member else arriving
        row, earlier = genes[member], source[origin]
        for gene in range(len(row)):
            row[gene] = earlier[gene]
        for score in range(len(scores)):
            scores[score, member] = column[score, origin]
