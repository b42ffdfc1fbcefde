"""From the cells of a table to a model: boost many weak rules, and if asked, distil them into a few."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from ga.kernels import Rng, below, seeded, uniform
from ga.support.checks import check_integer
from ga.support.compiled import kernel
from lcs.arrays import Floats, Ints, Levels, Singles, Words
from lcs.detectors.detection import MAX_TOTAL_LEVELS, check_feature_count
from lcs.detectors.features import MAX_THRESHOLDS
from lcs.discovery.operators import Brood
from lcs.population import fingerprint, pack, unpack
from lcs.tables.boosting import (
    Booster,
    IndexedRows,
    RuleBreeder,
    RuleSearch,
    RuleSet,
    breed,
    differentiate,
    dispersion,
    find,
    index_rows,
    losses,
    merge,
    new_booster,
    new_breeder,
    padded,
    refit,
    refresh,
    remove_rules,
    sums,
)
from lcs.tables.columns import Categories, Cells, Column, fit_column, take, trim
from lcs.tables.model import Model

MAX_CLASSES = 1_000
MAX_RULES = 1_000  # that `max_rules` may ask for
_MAX_TARGETS = 100_000_000  # rows × classes
_INDEX_BITS = 3_200_000_000  # the index has one for each row and level, so a huge table gets fewer levels
_FEWEST_TO_HOLD_OUT = 50  # rows
_MOST_COUNTED = 1e7  # rows that weights may stand for, since the sums of boosting are float32

# Boosting
_SEARCH = RuleSearch(broods=1, brood_size=150, test_cost=0.5, learning_rate=0.35)
_MOST_BOOSTED = 20_000  # rules for each fold
_GENERATION = 20  # searches, and at least three for each output
_HELD_OUT = 2_000  # rows are enough to judge by. A fold is a fifth of the table, up to this many
_PATIENCE = 150  # searches without progress, and at least this share of those before:
_PATIENT_SHARE = 0.15
_PROGRESS = 0.005, 0.0002  # a fall in the loss by these shares of itself and of the baseline's loss
_UNDER_WAY = 0.9  # of the baseline's loss. Above it, patience grows with the table, to find a hidden pattern
_ON_ALL_ROWS = 0.25  # of the generations are bred again, with the fold taken in
_SCALES = np.geomspace(0.5, 2, 15, dtype=np.float32)  # to calibrate the totals by
_L1 = 0.3  # typical residuals
_L2 = 1e-3  # only keeps the points finite

# Distilling
_TRIALS = 400
_BROODS = 6
_BROOD_SIZE = 250
_TEST_COST = 0.08, 60.0  # shares of the loss, for all the rules or five: this, and this over the rows
_DEAREST = 100.0  # times that cost, in some broods
_PRUNING_RATE = 0.35
_SHORT_L2 = 0.01
_SMOOTHING = 5.0  # rows at the mean, so that a rare category is ranked near the middle
_CHANGING = ("totals", "odds", "all_odds", "baseline")  # the parts of a booster that follow the rules


class Task(NamedTuple):
    """A table to learn from. `targets` are places among the `classes`, or quantities if there are none."""

    names: Sequence[str]
    cells: Sequence[Cells]
    target: str
    classes: Sequence[Any]
    targets: Floats
    counts: Floats  # how many rows each stands for
    weights: Floats  # of which only the proportions matter

    def take(self, rows: Any) -> "Task":
        return self._replace(
            cells=[take(column, rows) for column in self.cells],
            targets=self.targets[rows],
            counts=self.counts[rows],
            weights=self.weights[rows],
        )


class UniqueRows(NamedTuple):
    """The different rows of a table, shuffled, so that their order in the table makes no difference."""

    messages: Levels
    targets: Floats
    weights: Floats  # whose sum is that of the counts
    counts: Ints


def learn(task: Task, max_rules: int | None, seed: int | None) -> Model:
    _check(task, max_rules)
    task = task if task.weights.all() else task.take(task.weights > 0)
    columns, messages, places = _detect(task)
    rows = _unique_rows(messages, task, np.random.default_rng(seed))
    del messages
    rng = seeded(seed)
    centre, scale = (0.0, 1.0) if task.classes else _spread(rows)
    has_one_output = len(task.classes) <= 2
    targets: Any
    if has_one_output:
        targets = (rows.targets[None] - centre) / scale
    else:
        targets = np.c_[: len(task.classes)] == rows.targets
    data = index_rows(columns, rows.messages)
    booster = new_booster(data, targets, rows.weights, linear=not task.classes)
    rules = _boost(columns, data, rows, booster, rng)
    if max_rules is not None and len(rules.points):
        del data
        targets = booster.targets[:, : len(rows.targets)]  # the large model's, which are less noisy
        if has_one_output:
            _rank_categories(columns, rows, targets[0])
        data = index_rows(columns, rows.messages)
        booster = new_booster(data, targets, rows.weights, booster.linear)
        rules = _distil(columns, data, booster, max_rules, rng)
    baseline = booster.baseline
    baseline = centre + scale * baseline if has_one_output else baseline - baseline.min()
    points, baseline = _rounded(rules.points * scale, baseline, 4 if max_rules is None else 3)
    model = _as_model(task, columns, data, rows, rules._replace(points=points).take(points != 0), baseline)
    conditions = np.ascontiguousarray(model.conditions[:, places])
    return replace(model, columns=tuple(model.columns[place] for place in places), conditions=conditions)


def as_counts(task: Task, weights: Floats) -> Floats:
    """Say how many rows each of a task's rows stands for, given these sample weights.

    Weights are frequencies in a table of counts, which is small, or has whole weights from 1 up, or lists
    most combinations of its values once each. Others, such as a survey's, say only how much each row matters.
    As frequencies they would put every row in every fold, and its noise would be learnt.
    """
    given = weights[weights > 0]
    shares = weights / given.max()
    rows = min(float(given.max()) * float(shares.sum()), _MOST_COUNTED)
    is_whole = given.min() == 1 and not (given % 1).any()
    if rows > len(given) and (is_whole or len(given) < _FEWEST_TO_HOLD_OUT or _is_contingency_table(task)):
        return weights if rows < _MOST_COUNTED else shares * (rows / shares.sum())
    return np.ones(len(weights))


def _is_contingency_table(task: Task) -> bool:
    rows = len(task.targets)
    combinations = 1
    codes = [task.targets]
    for cells in task.cells:
        values, places = np.unique(cells.codes if isinstance(cells, Categories) else cells, False, True)
        combinations *= len(values)
        if combinations > 4 * rows or (len(values) > rows / 2 and not isinstance(cells, Categories)):
            return False
        codes.append(places.astype(float))
    return len(np.unique(np.column_stack(codes), axis=0)) == rows


def _check(task: Task, max_rules: int | None) -> None:
    if max_rules is not None:
        check_integer("max_rules", max_rules, 1, MAX_RULES)
    check_feature_count(len(task.names))
    classes = len(task.classes)
    rows = len(task.targets)
    if classes == 1:
        raise ValueError(f"the target {task.target!r} has only one class, {task.classes[0]!r}")
    if classes > MAX_CLASSES or classes * rows > _MAX_TARGETS:
        raise ValueError(
            f"the target {task.target!r} has {classes:,} classes in {rows:,} rows; the limits are "
            f"{MAX_CLASSES:,} classes, and {_MAX_TARGETS:,} for classes times rows"
        )


def _detect(task: Task) -> tuple[list[Column], Levels, Ints]:
    """Fit the columns and read the rows, with the columns sorted by what they hold, not by where they stood.

    Return also the place that each of the table's columns then has.
    """
    room = min(_INDEX_BITS // len(task.targets), MAX_TOTAL_LEVELS // 2) // len(task.names)
    most = min(max(room, 8), MAX_THRESHOLDS)
    columns = [
        fit_column(name, cells, task.counts, task.weights, most)
        for name, cells in zip(task.names, task.cells, strict=True)
    ]
    levels = list(map(Column.levels, columns, task.cells))
    is_high = task.targets > task.targets.min() / 2 + task.targets.max() / 2

    def contents(place: int) -> tuple[Any, ...]:
        counts = np.bincount(2 * levels[place] + is_high, task.weights)
        return (counts / counts.sum()).round(9).tolist(), columns[place].thresholds or (), columns[place].name

    order = sorted(range(len(columns)), key=contents)
    return [columns[p] for p in order], np.column_stack([levels[p] for p in order]), np.argsort(order)


def _unique_rows(messages: Levels, task: Task, rng: np.random.Generator) -> UniqueRows:
    keys = np.zeros(len(messages), np.uint64)
    _write_keys(messages, (task.targets + 0.0).view(np.int64), keys)
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    order = rng.permutation(len(first))
    weights = np.bincount(places, task.weights).astype(float)
    counts = np.bincount(places, task.counts).round().clip(1).astype(np.int64)
    weights *= counts.sum() / weights.sum()
    return UniqueRows(messages[first[order]], task.targets[first[order]], weights[order], counts[order])


@kernel
def _write_keys(messages: Levels, targets: Ints, keys: Words) -> None:
    for row in range(len(keys)):
        keys[row] = fingerprint(messages[row], targets[row])


def _spread(rows: UniqueRows) -> tuple[float, float]:
    """Return the mean and the standard deviation of a quantity."""
    if not np.ptp(rows.targets):
        return float(rows.targets[0]), 1.0
    centre = float(np.average(rows.targets, weights=rows.weights))
    reach = float(np.abs(rows.targets - centre).max())  # keeps the squares finite
    return centre, reach * math.sqrt(np.average(((rows.targets - centre) / reach) ** 2, weights=rows.weights))


class _Fold:
    """Rules that are boosted without one fold of the rows, and the best of their states so far."""

    def __init__(
        self, columns: Sequence[Column], data: IndexedRows, whole: Booster, held: Floats, brood: Brood | None
    ) -> None:
        self._data = data
        self.rows = np.flatnonzero(held)
        self.weights = held[self.rows]
        others = np.maximum(whole.weights - padded(data, held), 0)
        self.booster = new_booster(data, whole.targets, others, whole.linear)
        self.breeder = new_breeder(columns, min(_MOST_BOOSTED, 1_000 + 10 * whole.targets.size), brood)
        self.keep_best()

    def breed(self, outputs: Ints, rng: Rng) -> None:
        breed(self._data, self.booster, self.breeder, _SEARCH, outputs, rng)
        refresh(self.booster)

    def keep_best(self) -> None:
        self._best = int(self.breeder.size[0]), self.booster.baseline.copy(), self.booster.totals.copy()

    def restore_best(self) -> None:
        """Rules bred since then stay as parents, without points."""
        size, self.booster.baseline[:], self.booster.totals[:] = self._best
        self.breeder.points[size:] = 0
        refresh(self.booster)


def _boost(
    columns: Sequence[Column], data: IndexedRows, rows: UniqueRows, whole: Booster, rng: Rng
) -> RuleSet:
    """Breed rules for a booster that has none, and replace its targets by their predictions.

    Cross-validation says when to stop. Then the rules of the folds are averaged, and pruned by an L1 penalty.
    """
    count = int(rows.counts.sum())
    outputs = np.arange(len(whole.baseline))
    generation = np.tile(outputs, max(3, _GENERATION // len(outputs)))
    holds_out = count >= _FEWEST_TO_HOLD_OUT
    parts = 5 if count < 5 * _HELD_OUT else 10 if count < 100 * _HELD_OUT else 50
    folds: list[_Fold] = []
    for turn in range(min(parts, math.ceil(_HELD_OUT * parts / count)) if holds_out else 1):
        held = _deal(rows, turn, parts, by_class=not whole.linear) * holds_out
        folds.append(_Fold(columns, data, whole, held, folds[0].breeder.brood if folds else None))
    more, scale, loss = _stop_early(folds, whole, generation, rng) if holds_out else (2, 1.0, 0.0)
    for fold in folds:
        fold.restore_best()
        fold.booster.weights[:] = whole.weights
        for _ in range(more):
            fold.breed(generation, rng)
    whole.totals[:] += scale * (sum(fold.booster.totals for fold in folds) / len(folds) - whole.totals)
    whole.baseline[:] += scale * (np.mean([fold.booster.baseline for fold in folds], axis=0) - whole.baseline)
    refresh(whole)
    whole.targets[:] = whole.totals if whole.linear else whole.odds / whole.all_odds
    bred = [fold.breeder.rules() for fold in folds]
    rules = merge(
        *(own._replace(points=scale / len(folds) * own.points).take(own.points != 0) for own in bred)
    )
    rules = refit(data, whole, rules, 2, _L2, _L1 * math.sqrt(min(2 * loss, 1)))
    return refit(data, whole, rules, 1, _L2)


def _deal(rows: UniqueRows, turn: int, parts: int, by_class: bool) -> Floats:
    """Deal the rows round, class by class. Return the weight of each that one fold gets."""
    order = np.argsort(rows.targets, kind="stable") if by_class else np.arange(len(rows.counts))
    ends = np.empty_like(rows.counts)
    ends[order] = rows.counts[order].cumsum()
    dealt = (ends + turn) // parts - (ends - rows.counts + turn) // parts
    return np.asarray(dealt * (rows.weights / rows.counts))


def _stop_early(folds: list[_Fold], whole: Booster, generation: Ints, rng: Rng) -> tuple[int, float, float]:
    """Breed until the loss on the rows held out no longer falls.

    Return the generations still to breed, the factor on points that calibrates them, and the least loss.
    """
    targets = np.hstack([whole.targets[:, fold.rows] for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])

    def held_totals() -> Singles:
        return np.hstack([fold.booster.totals[:, fold.rows] for fold in folds])

    def loss_of(totals: Singles) -> float:
        return float(np.average(losses(totals, targets, whole.linear), weights=weights))

    start = best_totals = held_totals()
    first = least = to_beat = loss_of(start)
    exploring = len(folds[0].breeder.best) * math.sqrt(len(whole.weights)) / 10
    searches = best_at = progress_at = 0
    while searches < _MOST_BOOSTED and searches - progress_at < max(
        _PATIENCE + exploring * (least > _UNDER_WAY * first),
        _PATIENT_SHARE * progress_at,
        2 * len(generation),
    ):
        searches += len(generation)
        for fold in folds:
            fold.breed(generation, rng)
        totals = held_totals()
        loss = loss_of(totals)
        if loss < least:
            least = loss
            best_totals = totals
            best_at = searches
            for fold in folds:
                fold.keep_best()
        if loss < to_beat - _PROGRESS[0] * loss - _PROGRESS[1] * first:
            to_beat = loss
            progress_at = searches
    scale = min(_SCALES, key=lambda scale: loss_of(start + scale * (best_totals - start)))
    return math.ceil(_ON_ALL_ROWS * best_at / len(generation)), float(scale), least


def _rank_categories(columns: list[Column], rows: UniqueRows, targets: Singles) -> None:
    """Line up each column's categories by their mean target, in place, so that rules can test sets."""
    excess = rows.weights * (targets - np.average(targets, weights=rows.weights))
    for place, column in enumerate(columns):
        if not column.ordered:
            levels = rows.messages[:, place]
            total, weight = (np.bincount(levels, each, column.size) for each in (excess, rows.weights))
            columns[place], ranks = column.in_order_of(total / (weight + _SMOOTHING))
            levels[:] = ranks[levels]


def _distil(columns: Sequence[Column], data: IndexedRows, booster: Booster, size: int, rng: Rng) -> RuleSet:
    """Find at most `size` rules for a booster that has none, by adding them one by one, and by local search.

    Every test costs a share of the loss that is left, which keeps the rules short.
    """
    breeder = new_breeder(columns, size + 3 * _TRIALS)
    floor = 0.0  # the loss of rules that give exactly the targets
    if not booster.linear:
        chances = np.vstack([booster.targets, 1 - booster.targets.sum(axis=0)]).clip(0, 1)
        floor = float(np.sum(entr(chances) * booster.weights, dtype=np.float64))
    share = (_TEST_COST[0] + _TEST_COST[1] / float(booster.weights.sum())) / max(size, 5)
    wild = data.fields.levels - 1
    lowest = np.array([column.gaps for column in columns], np.int64)

    def penalty(rules: RuleSet, test_cost: float) -> float:
        low, high = unpack(rules.conditions)  # a test costs half, and each of its thresholds another half
        tests = (np.sum(rules.conditions != wild) + np.sum(low > lowest) + np.sum(high < wild)) / 2
        return float(_SHORT_L2 * rules.points @ rules.points / 2 + test_cost * tests)

    rules = breeder.rules()
    loss = _loss(booster)
    for turn in range(size + _TRIALS):
        trial = booster._replace(**{name: getattr(booster, name).copy() for name in _CHANGING})
        test_cost = share * max(loss - floor, 0.0)
        if turn >= size and len(rules.points) and uniform(rng) < _PRUNING_RATE:
            rivals = _pruned(data, trial, rules, lowest, rng)
        else:
            leaving = 0 if turn < size else max(below(rng, 4), len(rules.points) == size)
            rivals = _replaced(data, trial, rules, breeder, leaving, test_cost, rng)
        if (new_loss := _loss(trial)) + penalty(rivals, test_cost) < loss + penalty(rules, test_cost):
            rules, loss = rivals, new_loss
            for name in _CHANGING:
                getattr(booster, name)[:] = getattr(trial, name)
    return refit(data, booster, rules, 10, _SHORT_L2)


def _loss(booster: Booster) -> float:
    each = losses(booster.totals, booster.targets, booster.linear)
    return float(np.sum(each * booster.weights, dtype=np.float64))


def _replaced(
    data: IndexedRows,
    booster: Booster,
    rules: RuleSet,
    breeder: RuleBreeder,
    leaving: int,
    cost: float,
    rng: Rng,
) -> RuleSet:
    """Breed rules in place of up to so many, or else one more."""
    leaves = np.zeros(len(rules.points), np.bool_)
    leaves[[below(rng, len(leaves)) for _ in range(min(leaving, len(leaves)))]] = True
    remove_rules(data, booster, rules.take(leaves))
    rivals = refit(data, booster, rules.take(~leaves), below(rng, 2), _SHORT_L2)
    for output in rules.outputs[leaves].tolist() or [_worst_output(booster, rng)]:
        output = output if below(rng, 2) else _worst_output(booster, rng)
        differentiate(booster, output)
        # A rule that takes all it can get may block two simpler ones, so tests cost more in some broods.
        test_cost = cost / len(data.filled) / dispersion(data, booster, 0) * _DEAREST ** uniform(rng) ** 2
        slot = int(breeder.size[0])
        breed(
            data, booster, breeder, RuleSearch(_BROODS, _BROOD_SIZE, test_cost, 1.0), np.array([output]), rng
        )
        rivals = refit(data, booster, merge(rivals, breeder.rules(slot)), 3, _SHORT_L2)
    return rivals


def _worst_output(booster: Booster, rng: Rng) -> int:
    """Of a few outputs drawn at random, return the one with the largest residuals."""

    def residual(output: int) -> float:
        differentiate(booster, output)
        return float(np.abs(booster.residuals).sum())

    outputs = len(booster.baseline)
    return max((below(rng, outputs) for _ in range(min(3, outputs))), key=residual)


def _pruned(data: IndexedRows, booster: Booster, rules: RuleSet, lowest: Ints, rng: Rng) -> RuleSet:
    """Drop one test of one rule, or one end of its range. `lowest` is the first level that is no gap."""
    wild = data.fields.levels - 1
    tests = np.argwhere(rules.conditions != wild)
    rule, field = tests[below(rng, len(tests))]
    leaves = np.arange(len(rules.points)) == rule
    child = rules.take(leaves)
    remove_rules(data, booster, child)
    low, high = unpack(int(rules.conditions[rule, field]))
    top = int(wild[field])
    genes = [top]
    if data.fields[field].ordered:
        genes += {pack(min(low, int(lowest[field])), high), pack(low, top)} - {pack(low, high), top}
    child.conditions[0, field] = genes[below(rng, len(genes))]
    child.points[0] = 0.0
    child = child.take((child.conditions != wild).any(axis=1))
    return refit(data, booster, merge(rules.take(~leaves), child), 4, _SHORT_L2)


def _rounded(points: Floats, baseline: Floats, digits: int) -> tuple[Floats, Floats]:
    """Give the largest points so many digits, and the rest as many decimals, so that they print exactly."""
    if not points.any():
        return points, baseline
    decimals = digits - 1 - math.floor(math.log10(np.abs(points).max()))
    if -4 < decimals < 0:
        decimals = 0
    rounded = np.array([round(number, decimals) for number in [*points.tolist(), *baseline.tolist()]])
    return rounded[: len(points)], rounded[len(points) :]


def _as_model(
    task: Task, columns: list[Column], data: IndexedRows, unique: UniqueRows, rules: RuleSet, baseline: Floats
) -> Model:
    """Count each rule's rows, put the weightiest first and the baseline last, and trim the columns."""
    size = len(rules.points)
    always = np.tile(data.fields.levels - 1, (len(baseline), 1)).astype(np.uint32)
    conditions = np.vstack([rules.conditions, always])
    points = np.append(rules.points, baseline)
    offers = np.append(rules.outputs, np.arange(len(baseline)))
    if len(task.classes) == 2:  # points against one class are points for the other
        offers = (points > 0).astype(np.int64)
        points = np.abs(points)
    rows, hits = np.zeros((2, len(points)))
    tally = new_booster(data, unique.counts[None], unique.weights, True)  # only so that `sums` can count
    tally.hessians[:] = tally.targets[0]
    mean = _spread(unique)[0]
    for offer in np.unique(offers).tolist():
        agrees = unique.targets == offer if task.classes else unique.targets > mean
        tally.residuals[:] = padded(data, unique.counts * agrees)
        for rule in np.flatnonzero(offers == offer):
            find(data, conditions[rule])
            hits[rule], rows[rule] = sums(tally, data.found)
    right = np.where(points > 0, hits, rows - hits) / np.maximum(rows, 1)
    importance = np.abs(points) * np.sqrt(rows * (rows.max() - rows))
    order = np.r_[np.argsort(-importance[:size], kind="stable"), size : len(points)]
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
