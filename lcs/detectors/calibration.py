"""Fitting thresholds to the readings seen, whatever their scale and offset."""

import math
import warnings
from dataclasses import replace

import numpy as np

from lcs.arrays import Floats, Genes
from lcs.detectors.detection import Detectors
from lcs.detectors.features import Feature
from lcs.population.store import pack, unpack

FIRST_CALIBRATION = 64  # messages
_SAMPLE = 8_192
_EVEN_SHARE = 0.3  # of the thresholds are spread evenly over the range, so that the tails get some
_ENOUGH_TO_WARN = 2_000


def next_calibration(count: int) -> int:
    """Calibrate again when the number of messages has grown by half."""
    return count + min(count // 2, 250_000)


def calibrate(detectors: Detectors, readings: Floats, levels: int) -> Detectors:
    """Refit the detectors to `readings`, which has a column for each measured feature."""
    features = list(detectors.features)
    for column, place in zip(readings.T, detectors.measured, strict=True):
        finite = column[np.isfinite(column)]
        if not features[place].calibrates:
            _warn_if_blind(features[place], finite)
        elif len(finite):
            features[place] = _fitted(features[place], finite, levels)
    return replace(detectors, features=tuple(features))


def carry_over(conditions: Genes, old: Detectors, new: Detectors) -> None:
    """Move the ends of each condition, in place, to the nearest of the new thresholds."""
    for place in old.measured:
        before, after = old.features[place], new.features[place]
        if before == after:
            continue
        cuts = np.array(after.thresholds)
        nearest = np.searchsorted(cuts[:-1] / 2 + cuts[1:] / 2, before.thresholds or ()) + 1
        edges = np.concatenate([[0], np.minimum(nearest, after.size - 1), [after.size]])
        low, high = unpack(conditions[:, place])
        low, high = edges[low], np.maximum(edges[low], edges[high + 1] - 1)
        if not after.ordered:
            high = np.where(high - low == after.size - 1, high, low)
        conditions[:, place] = pack(low, high)


def _fitted(feature: Feature, readings: Floats, levels: int) -> Feature:
    ends = [readings.min(), readings.max()]
    sample = np.sort(np.concatenate([readings[:: len(readings) // _SAMPLE + 1], ends]))
    values = np.unique(sample)
    if len(values) <= levels:  # the sample may have missed a rare one
        values = np.union1d(readings, feature.values)
    if len(values) <= levels:
        cuts, room = values[:-1] / 2 + values[1:] / 2, np.diff(values)
    elif not feature.ordered:
        raise ValueError(f"categorical {feature.name!r} has over {levels} values: raise levels= or unmark it")
    else:
        spread = (sample / 2 - sample[0] / 2) / (sample[-1] / 2 - sample[0] / 2)
        position = (1 - _EVEN_SHARE) * np.linspace(0, 1, len(sample)) + _EVEN_SHARE * spread
        edges = np.unique(np.interp(np.linspace(0, 1, levels + 1), position, sample))
        cuts, room, values = edges[1:-1], np.minimum(np.diff(edges)[:-1], np.diff(edges)[1:]), values[:0]
    rounded = sorted({_readable(cut, gap) for cut, gap in zip(cuts.tolist(), room.tolist(), strict=True)})
    few = tuple(values.tolist()) if len(values) == len(rounded) + 1 else ()
    return replace(feature, size=len(rounded) + 1, thresholds=tuple(rounded), values=few)


def _readable(cut: float, room: float) -> float:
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
