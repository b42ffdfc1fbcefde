"""Which bred detectors live on, and the conditions that fit the list after some come and go."""

import os
from collections.abc import Sequence

import numpy as np

from lcs.arrays import Floats, Genes, Ints
from lcs.detectors.features import Feature
from lcs.population.store import SIZE, Population, living, toggle

_LEAST_CREDIT = float(os.environ.get("DEATH", 0.03))  # beside that of the field with the most


def survivors(population: Population, earnings: Floats, bred: int, newborn: int, room: int) -> Ints:
    """Return the places of those that stay, of the last `bred` fields. The last `newborn` are on trial.

    A field's credit is the `earnings` of the rules that test it, which are given by slot.
    """
    slots = living(population)
    credit = earnings[slots] @ (population.conditions[slots] != population.fields[:, SIZE] - 1)
    credit = credit[len(credit) - bred :] / (credit.max() or 1.0) + (np.arange(bred) >= bred - newborn)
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
