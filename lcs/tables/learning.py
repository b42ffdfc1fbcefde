"""From the cells of a table to a model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ga.support.checks import check_integer
from ga.support.rng import Rng, seeded
from lcs.arrays import Floats, Ints, Levels, Money
from lcs.detectors.detection import MAX_TOTAL_LEVELS, check_feature_count
from lcs.detectors.features import MAX_THRESHOLDS
from lcs.population.store import new_population
from lcs.tables.columns import Cells, Column, fit_column, take, trim
from lcs.tables.entries import Entries, gather
from lcs.tables.growth import grow
from lcs.tables.ledger import Ledger, find, new_ledger, open_books, padded, sums
from lcs.tables.model import Model, general
from lcs.tables.shortlist import shortlist
from lcs.tables.tax import Bids

MAX_CLASSES = 1_000
MAX_RULES = 1_000  # that `max_rules` may ask for
_MAX_PAYOFFS = 100_000_000  # rows × classes
_INDEX_BITS = 3_200_000_000  # the ledger has one for each row and level, so a huge table gets fewer levels
_RANKING_PRIOR = 5.0  # rows at the mean, so that a rare category is ranked near the middle


class Task(NamedTuple):
    """A table to learn from. `targets` are places among the `classes`, or quantities if there are none."""

    names: Sequence[str]
    cells: Sequence[Cells]
    target: str
    classes: Sequence[Any]
    targets: Floats
    weights: Floats

    def take(self, rows: Any) -> "Task":
        cells = [take(column, rows) for column in self.cells]
        return self._replace(cells=cells, targets=self.targets[rows], weights=self.weights[rows])


def learn(task: Task, max_rules: int | None, seed: int | None) -> Model:
    _check(task, max_rules)
    task = task if task.weights.all() else task.take(task.weights > 0)
    columns, messages, places = _detect(task)
    entries, rng = gather(messages, task.targets, task.weights, np.random.default_rng(seed)), seeded(seed)
    del messages
    linear, (centre, scale) = not task.classes, (0.0, 1.0) if task.classes else _spread(entries)
    ledger = new_ledger(new_population(columns, 0).fields, entries.messages)
    is_single = len(task.classes) <= 2
    known = (
        (entries.targets[None] - centre) / scale
        if is_single
        else np.c_[: len(task.classes)] == entries.targets
    )
    books = open_books(padded(ledger, known), padded(ledger, entries.weights), linear)
    bids = grow(columns, ledger, entries, books, rng)
    if max_rules is not None and len(bids.offers):
        del ledger
        # What the large model expects is less noisy than what happened.
        payoffs = books.payoffs[:, : len(entries.targets)]
        ledger, bids, baseline = _shorten(columns, entries, payoffs, linear, max_rules, rng)
    else:
        baseline = books.baseline
    baseline = centre + scale * baseline if is_single else baseline - baseline.min()
    points, baseline = _rounded(bids.strengths * scale, baseline, 4 if max_rules is None else 3)
    model = _present(
        task, columns, ledger, entries, bids._replace(strengths=points).take(points != 0), baseline
    )
    conditions = np.ascontiguousarray(model.conditions[:, places])
    return replace(model, columns=tuple(model.columns[place] for place in places), conditions=conditions)


def _check(task: Task, max_rules: int | None) -> None:
    if max_rules is not None:
        check_integer("max_rules", max_rules, 1, MAX_RULES)
    check_feature_count(len(task.names))
    classes, rows = len(task.classes), len(task.targets)
    if classes == 1:
        raise ValueError(f"the target {task.target!r} has only one class, {task.classes[0]!r}")
    if classes > MAX_CLASSES or classes * rows > _MAX_PAYOFFS:
        raise ValueError(
            f"the target {task.target!r} has {classes:,} classes in {rows:,} rows; the limits are "
            f"{MAX_CLASSES:,} classes, and {_MAX_PAYOFFS:,} for classes times rows"
        )


def _detect(task: Task) -> tuple[list[Column], Levels, Ints]:
    """Fit the columns and read the rows, with the columns sorted by what they hold, not by where they stood.

    Return also the place that each of the table's columns then has.
    """
    room = min(_INDEX_BITS // len(task.targets), MAX_TOTAL_LEVELS // 2) // len(task.names)
    most = min(max(room, 8), MAX_THRESHOLDS)
    columns = [fit_column(*named, task.weights, most) for named in zip(task.names, task.cells, strict=True)]
    levels = [column.levels(cells) for column, cells in zip(columns, task.cells, strict=True)]
    is_high = task.targets > task.targets.min() / 2 + task.targets.max() / 2

    def contents(place: int) -> tuple[Any, ...]:
        counts = np.bincount(2 * levels[place] + is_high, task.weights)
        return (counts / counts.sum()).round(9).tolist(), columns[place].thresholds or (), columns[place].name

    order = sorted(range(len(columns)), key=contents)
    return [columns[p] for p in order], np.column_stack([levels[p] for p in order]), np.argsort(order)


def _spread(entries: Entries) -> tuple[float, float]:
    """Return the mean and the standard deviation of a quantity."""
    centre = float(np.average(entries.targets, weights=entries.weights))
    if not np.ptp(entries.targets):
        return float(entries.targets[0]), 1.0
    reach = float(np.abs(entries.targets - centre).max())
    return centre, reach * math.sqrt(
        np.average(((entries.targets - centre) / reach) ** 2, weights=entries.weights)
    )


def _shorten(
    columns: list[Column], entries: Entries, payoffs: Money, linear: bool, size: int, rng: Rng
) -> tuple[Ledger, Bids, Floats]:
    """With one offer, first line up the categories by their payoff, in place, so that rules test sets."""
    paid = entries.weights * (payoffs[0] - np.average(payoffs[0], weights=entries.weights))
    for place, column in enumerate(columns):
        if len(payoffs) == 1 and not column.ordered:
            total, weight = (
                np.bincount(entries.messages[:, place], w, column.size) for w in (paid, entries.weights)
            )
            columns[place], levels = column.in_order_of(total / (weight + _RANKING_PRIOR))
            entries.messages[:, place] = levels[entries.messages[:, place]]
    ledger = new_ledger(new_population(columns, 0).fields, entries.messages)
    books = open_books(padded(ledger, payoffs), padded(ledger, entries.weights), linear)
    return ledger, shortlist(columns, ledger, books, size, rng), books.baseline


def _rounded(points: Floats, baseline: Floats, digits: int) -> tuple[Floats, Floats]:
    """Give the largest points so many digits, and the rest as many decimals, so that they print exactly."""
    decimals = digits - 1 - math.floor(math.log10(np.abs(points).max())) if points.any() else None
    decimals = decimals if decimals is None else max(decimals, 0) if abs(decimals) < 4 else decimals
    return _round(points, decimals), _round(baseline, decimals)


def _round(numbers: Floats, decimals: int | None) -> Floats:
    return numbers if decimals is None else np.array([round(n, decimals) for n in numbers.tolist()])


def _present(
    task: Task, columns: list[Column], ledger: Ledger, entries: Entries, bids: Bids, baseline: Floats
) -> Model:
    """Count each rule's rows, put the weightiest first and the baseline last, and trim the columns."""
    size, always = len(bids.offers), np.tile(general(columns), (len(baseline), 1))
    conditions, points = np.vstack([bids.conditions, always]), np.append(bids.strengths, baseline)
    offers = np.append(bids.offers, np.arange(len(baseline)))
    if len(task.classes) == 2:  # points against one class are points for the other
        offers, points = (points > 0).astype(np.int64), np.abs(points)
    rows, hits = np.zeros((2, len(points)))
    counts = open_books(padded(ledger, entries.copies[None]), padded(ledger, entries.weights), True)
    counts.curvatures[:] = counts.payoffs[0]
    mean = _spread(entries)[0]
    for offer in np.unique(offers).tolist():
        agrees = entries.targets == offer if task.classes else entries.targets > mean
        counts.balances[:] = padded(ledger, entries.copies * agrees)
        for rule in np.flatnonzero(offers == offer):
            find(ledger, conditions[rule])
            hits[rule], rows[rule] = sums(counts, ledger.found)
    right = np.where(points > 0, hits, rows - hits) / np.maximum(rows, 1)
    weight = np.abs(points) * np.sqrt(rows * (rows.max() - rows))
    order = np.r_[np.argsort(-weight[:size], kind="stable"), size : len(points)]
    trimmed, genes = zip(*map(trim, columns, conditions[order].T), strict=True)
    return Model(
        columns=trimmed,
        target=task.target,
        classes=tuple(task.classes),
        header=tuple(task.names),
        conditions=np.ascontiguousarray(np.column_stack(genes)),
        offers=offers[order],
        points=points[order],
        rows=rows[order],
        right=right[order],
    )
