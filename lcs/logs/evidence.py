"""How often a log has tried each choice in situations like a given one.

Situations are alike in two ways, and the lower count holds. They may share a level of some feature. Or
they may share a *region*: a leaf of a tree that splits the log wherever its choices clearly differ.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lcs.arrays import Floats, Ints, Levels
from lcs.detectors.calibration import calibrate
from lcs.detectors.features import Feature

_ROWS_A_PAIR = 20  # on average, of a quantity's level with a choice
_FEWEST_LEVELS, _MOST_LEVELS = 4, 64
_DEEPEST = 16
_ENOUGH_TRIES = 10


def coarse_levels(features: Sequence[Feature], readings: Floats, choices: int) -> Levels:
    """Give each quantity only as many levels as the log can fill. The result has a row for each feature."""
    most = min(max(len(readings) // (2 * _ROWS_A_PAIR * choices), _FEWEST_LEVELS), _MOST_LEVELS)
    levels = np.zeros(readings.shape[::-1], np.uint16)
    for row, feature, column in zip(levels, features, readings.T, strict=True):
        if feature.thresholds is None or not feature.ordered:
            row[:] = np.unique(column, return_inverse=True)[1]
        else:
            free = replace(feature, calibrates=True, values=(), value_names=())
            row[:] = np.searchsorted(calibrate(free, column, most).cuts, column)
    return levels


def count_tries(levels: Levels, chosen: Ints, choices: int) -> Ints:
    """Return (situations, choices) counts. The first situations are those in which `chosen` was chosen."""
    tries = np.zeros((levels.shape[1], choices), np.int32)
    for members in _regions(levels, chosen, choices):
        tries[members] = np.bincount(chosen[members[members < len(chosen)]], minlength=choices)
    for row in levels:
        table = _tally(row[: len(chosen)], chosen, int(row.max()) + 1, choices)
        np.minimum(tries, table.astype(np.int32)[row], out=tries)
    return tries  # type: ignore[return-value]


def supported(tries: Ints, chosen: Ints, kinds: Ints) -> NDArray[np.bool_]:
    """Mark the choices whose bids the log can check, in each situation. Equal situations share a kind.

    Rules can tell a few steps apart by features that do not matter. A bid that rests on so few is then
    unchecked everywhere but in those very situations, and would inflate the bids that lead to it.
    """
    taken = np.zeros((kinds.max() + 1, tries.shape[1]), bool)
    taken[kinds[: len(chosen)], chosen] = True
    marks: NDArray[np.bool_] = taken[kinds] | (tries >= _ENOUGH_TRIES)
    lost = ~marks.any(axis=1)
    marks[lost] = tries[lost] == tries[lost].max(axis=1, keepdims=True)
    return marks


def _regions(levels: Levels, chosen: Ints, choices: int) -> Iterator[Ints]:
    pending = [(np.arange(levels.shape[1]), 0)]
    while pending:
        members, depth = pending.pop()
        own = members[members < len(chosen)]
        split = _best_split(levels[:, own], chosen[own], choices) if depth < _DEEPEST else None
        if split is None:
            yield members
        else:
            below = levels[split[0], members] <= split[1]
            pending += [(members[below], depth + 1), (members[~below], depth + 1)]


def _best_split(levels: Levels, chosen: Ints, choices: int) -> tuple[int, int] | None:
    """Return the feature and level that best foretell the choices, if they do better than luck would."""
    whole = np.bincount(chosen, minlength=choices)
    if (kinds := np.count_nonzero(whole)) < 2:
        return None
    best, highest = None, _likelihood(whole) + kinds + math.log(len(levels) * len(chosen))
    for feature, row in enumerate(levels):
        below = _tally(row, chosen, int(row.max()) + 1, choices).cumsum(axis=0)
        scores = _likelihood(below) + _likelihood(whole - below)
        if scores.max() > highest:
            best, highest = (feature, int(scores.argmax())), scores.max()
    return best


def _tally(row: Levels, chosen: Ints, size: int, choices: int) -> Ints:
    return np.bincount(row.astype(np.int64) * choices + chosen, minlength=size * choices).reshape(size, -1)


def _likelihood(counts: Ints) -> Floats:
    """Return the log-likelihood of each row of counts under its own shares."""
    shares = np.maximum(counts, 1) / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray((counts * np.log(shares)).sum(axis=-1))
