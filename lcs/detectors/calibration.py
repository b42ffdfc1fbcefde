"""Fitting thresholds to the readings seen, whatever their scale and offset."""

import math
import warnings
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from lcs.arrays import Floats, Genes, Ints
from lcs.detectors.features import MAX_THRESHOLDS, Feature, midpoints
from lcs.population import accepts, all_but, pack, unpack

FIRST_CALIBRATION = 64  # messages
Measured = TypeVar("Measured", bound=Feature)
SAMPLE = 8_192  # readings suffice to place the thresholds
_EVEN_SHARE = 0.3  # of the thresholds are spread evenly over the range, so that the tails get some
_OUTLIERS = 0.002  # of the readings, at each end, lie outside that range
_ENOUGH_TO_WARN = 2_000
_LARGEST = 1e300  # so that a threshold beyond every reading is still finite
_DIGITS = 12  # readings that agree to this many differ by rounding alone


def next_calibration(count: int) -> int:
    """Calibrate again when the number of messages has grown by half."""
    return count + min(count // 2, 250_000)


def calibrate(feature: Feature, readings: Floats, levels: int, typical: Floats | None = None) -> Feature:
    """Refit a measured feature's thresholds to its readings. NaNs are passed over.

    If it takes many values, the thresholds follow the `typical` readings, by default all of them.
    """
    finite = readings[np.isfinite(readings)].clip(-_LARGEST, _LARGEST)
    if not feature.calibrates:
        _warn_if_blind(feature, finite)
        return feature
    below, above = (len(finite) < len(readings) and end in readings for end in (-np.inf, np.inf))
    if not len(finite) and not (below and above):
        return feature
    finite = finite if len(finite) else np.zeros(1)
    typical = finite if typical is None else typical[np.isfinite(typical)].clip(-_LARGEST, _LARGEST)
    cuts, values = _fit(feature, finite, typical if len(typical) else finite, max(1, levels - below - above))
    if not feature.ordered and not (below or above):
        return _coded(feature, values)
    if below or above:  # an infinite reading gets a level of its own
        low, high = float(finite.min()), float(finite.max())
        room = max(high - low, abs(low), abs(high)) or 1.0
        cuts = [readable(low - room, room)] * below + cuts + [readable(high + room, room)] * above
        values = ()
    return replace(feature, size=len(cuts) + 1, thresholds=tuple(cuts), values=values, value_names=())


def carry_over(conditions: Genes, old: Sequence[Feature], new: Sequence[Feature]) -> None:
    """Move the ends of each condition, in place, to the nearest of the new thresholds."""
    for place, (before, after) in enumerate(zip(old, new, strict=True)):
        if before is after or before == after:
            continue
        cuts = np.array(after.thresholds)
        nearest = np.searchsorted(midpoints(cuts), before.thresholds or ()) + 1
        edges = np.concatenate([[0], np.minimum(nearest, after.size - 1), [after.size]])
        genes, rules = np.unique(conditions[:, place], return_inverse=True)
        homes = edges[:-1].copy()  # the level that takes the place of each old one
        for level, value in enumerate(before.values):
            if bisect_left(before.thresholds or (), value) == level:  # and not a gap between codes
                homes[level] = bisect_left(after.thresholds or (), value)
        low, high = unpack(genes)
        moved = pack(edges[low], np.maximum(edges[low], edges[high + 1] - 1))
        if not after.ordered:
            moved = np.where(genes == before.size - 1, moved, pack(homes[low], homes[low]))
        for gene in np.flatnonzero((low > high) | (not after.ordered)).tolist():
            if (left_out := before.left_out(*unpack(int(genes[gene])))) is not None:
                moved[gene] = all_but(homes[left_out], after.size)
        conditions[:, place] = moved[rules]


def _fit(
    feature: Feature, readings: Floats, typical: Floats, levels: int
) -> tuple[list[float], tuple[float, ...]]:
    """Return the thresholds, and each level's value if there are few enough to have one each."""
    levels = levels if feature.ordered else min(levels, MAX_THRESHOLDS // 2)
    values = _distinct(readings[:: len(readings) // SAMPLE + 1])
    if len(values) <= levels:  # the sample may have missed a rare one
        values = _distinct(np.concatenate([np.unique(readings), feature.values]))
    if len(values) <= levels:
        cuts = midpoints(values)
        room = np.diff(values)
    elif not feature.ordered:
        raise ValueError(f"categorical {feature.name!r} has over {levels} values: raise levels= or unmark it")
    else:
        cuts, room = _quantiles(np.sort(typical[:: len(typical) // SAMPLE + 1]), values, levels)
        values = values[:0]
    rounded = sorted({readable(cut, gap) for cut, gap in zip(cuts.tolist(), room.tolist(), strict=True)})
    return rounded, tuple(values.tolist()) if len(values) == len(rounded) + 1 else ()


def _coded(feature: Feature, codes: tuple[float, ...]) -> Feature:
    """Give each code a level, and so too each gap between them, where a code not yet seen would fall."""
    gap = min(np.diff(codes).tolist(), default=1.0)
    margin = 0.5 if all(code.is_integer() for code in codes) else min(gap, 1.0) / 1_000
    cuts = sorted({readable(code + side, margin) for code in codes for side in (-margin, margin)})
    owners = np.searchsorted(codes, [-np.inf, *cuts]).clip(max=len(codes) - 1)
    names = [f"under {codes[0]:.7g}"]
    for low, high, owner in zip(cuts, cuts[1:], owners[1:].tolist(), strict=False):
        names.append(f"{codes[owner]:.7g}" if codes[owner] <= high else f"between {low:.7g} and {high:.7g}")
    values = tuple(codes[owner] for owner in owners)
    names = [*names, f"over {codes[-1]:.7g}"]
    return replace(feature, size=len(names), thresholds=tuple(cuts), values=values, value_names=tuple(names))


def _quantiles(sample: Floats, values: Floats, levels: int) -> tuple[Floats, Floats]:
    """Return cuts between the quantiles of a sorted sample, and the room around each."""
    outliers = int(_OUTLIERS * len(sample))
    sample = sample.clip(sample[outliers], sample[-1 - outliers])
    if len(_distinct(sample[[0, -1]])) < 2:  # nearly all are alike, so the few others matter
        sample = values
    spread = (sample / 2 - sample[0] / 2) / (sample[-1] / 2 - sample[0] / 2)
    position = (1 - _EVEN_SHARE) * np.linspace(0, 1, len(sample)) + _EVEN_SHARE * spread
    edges = _distinct(np.interp(np.linspace(0, 1, levels + 1), position, sample))
    cuts = edges[1:-1]
    room = np.minimum(np.diff(edges)[:-1], np.diff(edges)[1:])
    if (values == values.round()).all():  # whole numbers need no threshold between two neighbours
        return np.floor(cuts) + 0.5, np.ones(len(cuts))
    return cuts, room


def _distinct(readings: Floats) -> Floats:
    values = np.unique(readings)
    size = np.maximum(
        np.abs(values[1:]), 1e-3 * np.abs(values[len(values) // 4 : 1 + 3 * len(values) // 4]).max()
    )
    apart: Floats = values[np.append(True, values[1:] / 2 - values[:-1] / 2 > size * 10.0**-_DIGITS)]
    return apart


def readable(cut: float, room: float) -> float:
    """Drop the digits that move a threshold by no more than a quarter of the room around it."""
    return round(cut, math.ceil(math.log10(2) - math.log10(room))) + 0.0


def _warn_if_blind(feature: Feature, readings: Floats) -> None:
    if len(readings) >= _ENOUGH_TO_WARN and (low := readings.min()) < (high := readings.max()):
        first, last = np.searchsorted(feature.thresholds or (), [low, high])
        if first == last:
            warnings.warn(
                f"the range or thresholds given for {feature.name!r} put all its readings on one level, "
                "so no rule can use it",
                stacklevel=2,
            )


def coarsen(feature: Measured, genes: Genes, kept: int = 0) -> tuple[Measured, Genes, Ints]:
    """Merge the neighbouring levels that no gene tells apart, but keep the first `kept` thresholds.

    Return also the genes that suit the new feature, and the level that each old one has become.
    """
    distinct, rules = np.unique(genes, return_inverse=True)
    accepted = accepts(distinct[:, None], np.arange(feature.size))
    tested = (accepted[:, 1:] != accepted[:, :-1]).any(axis=0)
    tested[:kept] = True
    levels = np.append(0, np.cumsum(tested))
    cuts = tuple(np.array(feature.thresholds)[tested].tolist())
    merged = replace(feature, size=len(cuts) + 1, thresholds=cuts, values=(), value_names=())
    moved = [
        all_but(levels[high + 1], merged.size) if low > high else pack(levels[low], levels[high])
        for low, high in map(unpack, distinct.tolist())
    ]
    if cuts and not feature.ordered:
        merged = _with_codes(merged, feature, levels)
    return merged, np.array(moved, np.uint32)[rules], levels


def _with_codes(merged: Measured, feature: Feature, levels: Ints) -> Measured:
    """Keep the name and code of each level that stands alone. The others are named by their ends."""
    names = []
    values = []
    cuts = merged.thresholds or ()
    for level, (low, high) in enumerate(pairwise((-np.inf, *cuts, np.inf))):
        first, *more = np.flatnonzero(levels == level).tolist()
        ends = f"between {low:.7g} and {high:.7g}"
        ends = f"under {high:.7g}" if not level else f"over {low:.7g}" if level == len(cuts) else ends
        is_code = not more and bool(feature.values) and low < feature.values[first] <= high
        names.append(feature.label(first) if is_code else ends)
        values.append(feature.values[first] if is_code else None)
    if not (codes := [value for value in values if value is not None]):
        return replace(merged, value_names=tuple(names))
    filled = tuple(codes[0] if value is None else value for value in values)
    return replace(merged, values=filled, value_names=tuple(names))
