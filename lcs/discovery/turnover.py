"""What each field is worth to the rules, and so where mutation looks, and which bred detectors live on."""

from collections.abc import Sequence

import numpy as np

from lcs.arrays import Floats, Genes, Ints
from lcs.detectors.features import Feature
from lcs.population.store import SIZE, Population, fields_in_use, living, toggle

_LEAST_CREDIT = 0.01  # of a bred detector, beside that of the field with the most
_FEW_BRED = 4  # fewer than this do not get a whole share of the mutations


def credit_of(population: Population, earnings: Floats) -> Floats:
    """Add up, for each field, the earnings of the rules that test it. These are given by slot."""
    slots = living(population)
    used, credit = fields_in_use(population), np.zeros(len(population.fields))
    tests = population.conditions.take(used, axis=1)[slots] != population.fields[used, SIZE] - 1
    credit[used] = np.einsum("i,ij->j", earnings[slots], tests)
    credit /= credit.max() or 1.0
    return credit


def mutation_sites(population: Population, credit: Floats, bred: int, hidden: Ints, count: int) -> Ints:
    """List fields for mutation to draw from: some evenly, some by credit, and some among the last `bred`.

    Among many fields, the few that matter would otherwise seldom meet in one rule. The `hidden`
    ones are left out.
    """
    even = (population.fields[:, SIZE] > 1) + 1e-9
    even[hidden] = 0
    chances = even / even.sum() + credit / (credit.sum() or 1.0)
    if 0 < 2 * bred < len(chances) - len(hidden):
        chances[-bred:] += 1 / max(bred, _FEW_BRED)
    chances[hidden] = 0
    sites: Ints = np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count * chances.sum())
    return sites


def survivors(credit: Floats, bred: int, newborn: int, room: int) -> Ints:
    """Return the places of those that stay, of the last `bred` fields. The last `newborn` are on trial."""
    credit = credit[len(credit) - bred :] + (np.arange(bred) >= bred - newborn)
    best = np.argsort(-credit, kind="stable")[: max(0, room)]
    return np.sort(best[credit[best] >= _LEAST_CREDIT])


def rebuild(population: Population, kept: Ints, born: Sequence[Feature]) -> Genes:
    """Remove the rules that test any field but the `kept`, and return conditions over those and the born."""
    slots, lost = living(population), np.delete(np.arange(len(population.fields)), kept)
    tests = population.conditions[slots][:, lost] != population.fields[lost, SIZE] - 1
    for slot in slots[tests.any(axis=1)].tolist():
        toggle(population, slot)
    wild = np.tile(np.array([feature.size - 1 for feature in born], np.uint32), (len(population.offers), 1))
    return np.ascontiguousarray(np.hstack([population.conditions[:, kept], wild]))
