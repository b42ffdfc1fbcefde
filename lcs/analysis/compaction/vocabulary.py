"""The fields that a hierarchy may test: the teacher's own, and a few sums of two features."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lcs.analysis.compaction.arena import Visits
from lcs.arrays import Flags, Floats, Ints, Levels
from lcs.detectors.calibration import calibrate
from lcs.detectors.features import MAX_THRESHOLDS, Feature
from lcs.detectors.formulas import Formula, Kind, Term
from lcs.detectors.naming import bred_feature
from lcs.message_list import Body

_MOST_PAIRED, _MOST_SUMS = 16, 6
_LEVELS, _BINS = 64, 12  # of a sum: when it is tested, and when it is screened
_WORTH = 0.04  # of the regret of the best single choice: how much more a sum must save than a plainer field


def with_ranges(body: Body) -> Body:
    """Let conditions take ranges of the discrete features that are plain numbers, such as a sum of cards."""
    features = tuple(
        replace(feature, ordered=True)
        if feature.thresholds is None and not feature.value_names and 2 < feature.size <= MAX_THRESHOLDS
        else feature
        for feature in body.detectors.features
    )
    return body.with_detectors(replace(body.detectors, features=features))


def calibrated(body: Body, visits: Visits, levels: int) -> tuple[Body, Visits]:
    """Fit the thresholds of a new body to the visits, and give those their messages."""
    features = tuple(
        feature if feature.thresholds is None else calibrate(feature, column, levels)
        for feature, column in zip(body.detectors.features, visits.readings.T, strict=True)
    )
    messages = np.column_stack(list(map(_levels, features, visits.readings.T)))
    return body.with_detectors(replace(body.detectors, features=features)), visits._replace(messages=messages)


def with_sums(body: Body, visits: Visits, sums: Sequence[Formula]) -> tuple[Body, Visits]:
    """Add the sums that the body lacks as its last fields, and their levels to the visits' messages."""
    taken, added, columns = {field.name for field in body.fields}, [], [visits.messages]
    for formula in sums:
        feature = bred_feature(formula, body.sources, body.detectors.grid)
        if feature.name not in taken:
            values = _compute(formula, visits.readings)
            added.append(calibrate(feature, values, _LEVELS))
            columns.append(_levels(added[-1], values))
    detectors = replace(body.detectors, bred=(*body.detectors.bred, *added))
    return body.with_detectors(detectors), visits._replace(messages=np.column_stack(columns))


def find_sums(body: Body, readings: Floats, regrets: Floats, first: Ints) -> list[Formula]:
    """Return the sums of two quantities that tell most more about the teacher's choices than either does.

    `regrets` is (cases, choices), and `first` holds each auction's first choice.
    """
    regrets = np.where(np.isinf(regrets), 0.0, regrets)

    def left(values: Floats) -> Floats:
        """Return, by auction, the regret that remains with the best choice for each bin of the values."""
        order = values.argsort(kind="stable")
        starts = np.unique(np.searchsorted(values[order], values[order[:: -(-len(order) // _BINS)]]))
        binned = np.add.reduceat(regrets[order], starts)
        least: Floats = np.minimum.reduceat(binned, first[:-1], axis=1).sum(axis=0)
        return least

    alone = {
        place: left(column)
        for place, (feature, column) in enumerate(zip(body.detectors.features, readings.T, strict=True))
        if feature.ordered and feature.size > 2 and np.isfinite(column).all() and column.std() > 0
    }
    blind = left(np.zeros(len(readings)))
    found: list[tuple[float, Formula]] = []
    for pair in itertools.combinations(sorted(sorted(alone, key=lambda p: alone[p].sum())[:_MOST_PAIRED]), 2):
        plain = np.minimum(alone[pair[0]], alone[pair[1]])
        best: tuple[float, Formula] = 0.0, ()
        for formula, toll in _pairings(pair, readings):
            gain = float((plain - toll * blind - left(_compute(formula, readings))).clip(min=0).sum())
            best = max(best, (gain, formula), key=lambda entry: entry[0])
        found += [best] * bool(best[1])
    return [formula for _, formula in sorted(found, key=lambda entry: -entry[0])[:_MOST_SUMS]]


def follow_sums(body: Body, visits: Visits, before: Levels, held: Flags) -> None:
    """Let the readings follow a change to the features' levels, and so too the sums that are not `held`."""
    features, messages = body.detectors.features, visits.messages
    for place in np.flatnonzero((messages != before)[:, : len(features)].any(axis=0)).tolist():
        moved = messages[:, place] != before[:, place]
        visits.readings[moved, place] = _typical_values(features[place])[messages[moved, place]]
    for place, field in enumerate(body.fields):
        if field.formula and all(t.kind == Kind.READING and t.source < len(features) for t in field.formula):
            free = ~held[:, place] if place < held.shape[1] else slice(None)
            messages[free, place] = _levels(field, _compute(field.formula, visits.readings[free]))


def _pairings(pair: tuple[int, int], readings: Floats) -> Iterator[tuple[Formula, float]]:
    """Yield the sum and difference of two features, then weighted ones, which must be better still."""
    ratio = readings[:, pair[0]].std() / readings[:, pair[1]].std()
    for weight in dict.fromkeys([1.0, *(float(f"{ratio * factor:.0e}") for factor in (0.5, 1, 2))]):
        for sign in (1, -1):
            formula = Term(Kind.READING, pair[0]), Term(Kind.READING, pair[1], weight=sign * weight)
            yield formula, _WORTH if weight == 1 else 2 * _WORTH


def _compute(formula: Formula, readings: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        total = np.sum([term.weight * readings[:, term.source] for term in formula], axis=0)
    return np.where(np.isnan(total), 0.0, total)


def _levels(feature: Feature, values: Floats) -> Levels:
    if feature.thresholds is None:
        return (values - feature.start).clip(0, feature.size - 1).astype(np.uint16)
    return np.searchsorted(feature.cuts, values).astype(np.uint16)


def _typical_values(feature: Feature) -> Floats:
    """Return a reading for each level."""
    if not feature.thresholds:
        return feature.start + np.arange(feature.size, dtype=np.float64)
    cuts = np.array([feature.cuts[0], *feature.cuts, np.nextafter(feature.cuts[-1], np.inf)])
    return np.array(feature.values) if feature.values else cuts[:-1] / 2 + cuts[1:] / 2
