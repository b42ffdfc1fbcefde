"""A policy's tests as plain numbers, from which an export in any language is written."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lcs.detectors.features import Feature
from lcs.policy import Policy
from lcs.population.store import unpack


class Comparison(NamedTuple):
    """Holds when `above` < a field's value <= `top`; or, if `negated`, when that is not so.

    An infinite end is no end, so a value of minus infinity passes it.
    """

    field: int
    above: float
    top: float
    negated: bool


def comparisons(policy: Policy) -> Iterator[tuple[int, list[Comparison]]]:
    """Yield each rule that can tip an auction, with its tests."""
    general = np.array([feature.size - 1 for feature in policy.fields], np.uint32)
    cuts = functools.cache(lambda field: _cuts(policy.fields[field]))

    @functools.cache
    def comparison(field: int, gene: int) -> Comparison:
        low, high = unpack(gene)
        first, last = (high + 1, high + 1) if low > high else (low, high)
        above, top = cuts(field)[first], cuts(field)[last + 1]
        if first == last and policy.fields[field].thresholds is None:
            top = policy.fields[field].start + first
            above = math.nextafter(top, -math.inf)
        return Comparison(field, float(above), float(top), low > high)

    for rule in np.flatnonzero(~policy.bids_for_any).tolist():
        tested = np.flatnonzero(policy.conditions[rule] != general)
        yield rule, list(map(comparison, tested.tolist(), policy.conditions[rule, tested].tolist()))


def _cuts(feature: Feature) -> tuple[float, ...]:
    whole = range(feature.start, feature.start + feature.size - 1)
    return (-math.inf, *(whole if feature.thresholds is None else feature.cuts), math.inf)
