"""Noisy objectives: score the leaders again, so that one lucky draw does not rule a run."""

import numpy as np

from ga.arrays import Indices
from ga.population import SAMPLES, Population


def elites(population: Population, children: int) -> Indices:
    """Return the best members: one for every four children, and at least one."""
    return population.ranking()[: max(children // 4, 1)]


def finalists(population: Population, budget: int | None, spent: int) -> Indices:
    """Return the members to score again, in place of breeding, once the budget is nearly spent.

    Fewer stay in this race as it goes on, so the winner is chosen, and valued, on many samples.
    """
    race = min((budget or 0) // 10, 40 * population.size)
    if budget is None or not 0 < budget - spent <= race:
        return np.empty(0, np.int64)
    return population.ranking()[: max(round(population.size ** ((budget - spent) / race)), 2)]


def averaged(population: Population, members: Indices, again: Population) -> Population:
    """Return the population with new scores folded into the means of `members`."""
    scores = population.scores.copy()
    samples = (
        scores[SAMPLES, members] - 1
    )  # the first sample is left out: members are here because it was lucky
    with np.errstate(invalid="ignore"):
        means = (scores[:SAMPLES, members] * samples + again.scores[:SAMPLES]) / (samples + 1)
    scores[:SAMPLES, members] = np.where(np.isnan(means), np.inf, means)
    scores[SAMPLES, members] += 1
    return Population(population.genes, scores)


def most_trusted(population: Population) -> int:
    """Return the best member among those scored more than half as often as any other."""
    samples, ranking = population.scores[SAMPLES], population.ranking()
    return int(ranking[(2 * samples[ranking] > samples.max()).argmax()])
