"""Tournaments for a whole mating pool."""

from ga.arrays import Floats, Indices
from ga.kernels.selection import tournament
from ga.support.compiled import kernel
from ga.support.rng import Rng, below


@kernel
def tournaments(costs: Floats, size: int, winners: Indices, rng: Rng) -> None:
    """Fill `winners`, each from a tournament of its own."""
    for place in range(len(winners)):
        winners[place] = tournament(costs, size, rng)


@kernel
def best_pairs(costs: Floats, size: int, members: Indices, pairs: Indices, rng: Rng) -> None:
    """Fill each row of `pairs` with the best two of `size` different members. Reorders `members`."""
    for pair in range(len(pairs)):
        first = second = -1
        for place in range(min(size, len(members))):
            other = place + below(rng, len(members) - place)
            members[place], members[other] = members[other], members[place]
            rival = members[place]
            if first < 0 or costs[rival] < costs[first]:
                first, second = rival, first
            elif second < 0 or costs[rival] < costs[second]:
                second = rival
        pairs[pair, 0], pairs[pair, 1] = first, second if second >= 0 else first
